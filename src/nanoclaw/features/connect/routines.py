"""The two tasks that `ncl connect` offers."""

import re
from dataclasses import replace

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.channels.local import API
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.core.store import chats, users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.messages import Place
from nanoclaw.core.store.users import User
from nanoclaw.features.accounts.access import connect_command
from nanoclaw.features.tasks import rights
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.create import TaskDraft, new_task, revised

BRIEF, CHECK_IN = "Morning brief", "Check-in"
USUAL_TIME = "07:30"
prompt = prompts_beside(__file__)


def brief(at: str) -> TaskDraft:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3])(?:[:.]([0-5]\d))?", at.strip())):
        raise InvalidError(f"brief: {at[:20]!r} is not a time of day such as {USUAL_TIME}.")
    return TaskDraft(BRIEF, prompt("brief"), f"{int(match[2] or 0)} {int(match[1])} * * *")


def check_in() -> TaskDraft:
    return TaskDraft(CHECK_IN, prompt("check_in"), "*/15 7-21 * * *", script="ncl check-in", grace="10m")


def existing(call: Call, person: User, agent: Agent, name: str) -> tasks.Task | None:
    own = (each for each in tasks.visible(call.db, agent.id) if each.user_id == person.id and each.live)
    return next((each for each in own if each.name == name), None)


def schedule(call: Call, person: User, agent: Agent, draft: TaskDraft) -> str:
    """Make the task in the person's direct chat, or set anew the one that they have."""
    if old := existing(call, person, agent, draft.name or ""):
        tasks.save(call.db, old, task := replace(revised(call.db, old, draft, call.now), status=tasks.Status.PENDING))
    else:
        task = new_task(call.db, call.home, call.now, agent, draft, person.id, _place(call, person, agent, draft))
        tasks.add(call.db, task := rights.with_sharing(call.db, task, shared=False))
    assert task.next_run
    return f"{task.name}: next on {task.next_run.astimezone(task.zone):%a %H:%M}. It is the task {task.series_id}."


def _place(call: Call, person: User, agent: Agent, draft: TaskDraft) -> Place | None:
    if person == users.owner(call.db):
        return None  # It follows them to their latest direct chat.
    wired = [each for each in chats.direct_with(call.db, person.id) if agent in chats.wired_agents(call.db, each.id)]
    if found := [each for each in wired if each.direct and each.channel != API and each.active_at]:
        return Place(max(found, key=lambda each: each.active_at or call.now).id)
    again = connect_command(call, "brief" if draft.name == BRIEF else "check-in", person, agent)
    raise NotFoundError(
        f"{draft.name}: {person.name} has no direct chat with {agent.name} yet. Once they have: {again}"
    )
