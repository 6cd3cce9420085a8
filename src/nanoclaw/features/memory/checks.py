"""Notes that an agent does not get to read, and how much of its prompt the others fill."""

from collections.abc import Iterator

from nanoclaw.core.commands.call import Call
from nanoclaw.core.health import Check, Finding
from nanoclaw.core.store import agents, chats, users
from nanoclaw.features.memory import folders
from nanoclaw.features.memory.section import budget_for, listing, standing_memory

MAX_NAMED = 10
NEARLY_FULL = 0.9


def _memory(call: Call) -> Iterator[Finding]:
    for agent in agents.every(call.db):
        shared = tuple(map(folders.read, folders.shared(call.home, agent.name)))
        private = [folders.of_person(call.home, agent.name, user.uid) for user in users.every(call.db)]
        private += [folders.of_chat(call.home, agent.name, chat.uid) for chat in chats.every(call.db)]
        personal = list(map(folders.read, private))
        for contents in shared:
            for note in [note for note in contents.notes if note.problem][:MAX_NAMED]:
                yield Finding("memory", False, f"{contents.folder.path / note.name} is not in use: {note.problem}")
        for contents in personal:  # A private note's name says what it is about, and health is posted in a chat.
            if count := sum(bool(note.problem) for note in contents.notes):
                detail = f"{count} note(s) in {contents.folder.path} are not in use. `ncl memory list` says why."
                yield Finding("memory", False, detail)
        budget = budget_for(agent.model or call.settings.model, call.settings)
        for memory in (shared, *((*shared, contents) for contents in personal if contents.usable)):
            if (shown := listing(memory, budget)).cut or shown.left_out:
                loss = f"{shown.cut} rules are cut to one line and {shown.left_out} notes left out of the prompt"
                remedy = f"Merge or forget notes in {memory[-1].folder.path}."
                detail = f"It is over {budget // 1024} KB: {loss}. {remedy}"
                yield Finding(f"memory of {agent.name}", True, detail, degraded=True)
                break


def _memory_share(call: Call) -> Iterator[Finding]:
    for agent in agents.every(call.db):
        budget = budget_for(agent.model or call.settings.model, call.settings)
        share = len(standing_memory(call.home, agent.name, budget).encode()) / budget
        remedy = ". Merge or forget notes: `ncl memory list` shows them." if share > NEARLY_FULL else ""
        detail = f"{share:.0%} of its {budget // 1024} KB of the prompt{remedy}"
        yield Finding(f"memory of {agent.name}", True, detail, degraded=bool(remedy))


CHECKS: tuple[Check, ...] = (_memory, _memory_share)
