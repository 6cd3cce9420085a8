"""One import, from start to report."""

from dataclasses import dataclass
from pathlib import Path

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError
from nanoclaw.core.sandbox.safe_dir import SafeDir
from nanoclaw.core.settings import parse_zone
from nanoclaw.core.store import channels
from nanoclaw.support.progress import bar
from nanoclaw.tools.import_nanoclaw import files, groups, old, people
from nanoclaw.tools.import_nanoclaw.move import Move
from nanoclaw.tools.import_nanoclaw.sessions import OldSession

WAITING = ("pending_approvals", "pending_questions", "pending_sender_approvals", "pending_channel_approvals")
ALWAYS_LEFT = (
    "Secrets and log-ins: .env, OneCLI's vault, WhatsApp's link.",
    "Of sessions: their context, attachments and scratch files, messages between agents, and tasks that had ended.",
    f"Folders that can be made again: {', '.join(('.git', *files.INSTALLED))}.",
    "Changes to the old NanoClaw's own code.",
)


@dataclass(frozen=True)
class Report:
    imported: dict[str, int]
    check: list[str]
    left_out: list[str]
    next_steps: list[str]


def run_import(call: Call, root: Path) -> Report:
    call.settings_file.read()
    if not (root / old.CENTRAL).exists():
        raise NotFoundError(f"{root} has no {old.CENTRAL}. Give the folder of a NanoClaw 2.x; upgrade a 1.x first.")
    if call.home.root.is_relative_to(root):
        raise RefusedError(f"{call.home.root} lies within {root}, which must not change. Choose another NANOCLAW_HOME.")
    move = Move(call, old.OldInstall(SafeDir(root), list(ALWAYS_LEFT)))
    variables = move.old.variables()
    with move.old.database(old.CENTRAL) as tables:
        if not (agents := list(tables.rows("agent_groups", old.AgentGroup))):
            raise InvalidError(f"{root / old.CENTRAL} has no agents, so there is nothing to import.")
        configs = {each.agent_group_id: each for each in tables.rows("container_configs", old.ContainerConfig)}
        for group in agents:  # All before any file, so that each one's secrets are known by then.
            groups.report_config(move, group, configs.get(group.id))
            with move.trying(f"The agent {group.folder}"):
                groups.bring_agent(move, group)
        for step in (people.bring_chats, people.bring_people, people.bring_wirings, people.bring_destinations):
            step(move, tables)
        chat_ids = {each.id: each.messaging_group_id for each in tables.rows("sessions", old.Session)}
        if waiting := sum(map(tables.count, WAITING)):
            move.leave(f"{waiting} approval(s) and question(s) that were waiting.")
    for name in sorted(set(move.old.folders("groups")) - {group.folder for group in agents}):
        move.leave(f"groups/{name}: no agent has that folder.")
    homes = {session: move.old_chats[chat] for session, chat in chat_ids.items() if chat in move.old_chats}
    for group in (each for each in agents if each.id in move.agents):
        zone = _zone(move, configs[group.id].timezone if group.id in configs else "", variables.get("TZ", ""))
        _bring_contents(move, group, homes, zone)
    check, left_out = (list(dict.fromkeys(map(move.old.scrub, each))) for each in (move.check, move.old.skipped))
    return Report(dict(+move.added), check, left_out, _next_steps(move))


def _bring_contents(move: Move, group: old.AgentGroup, homes: dict[str, old.MessagingGroup], zone: str) -> None:
    agent, top = move.agents[group.id], f"{old.SESSIONS}/{group.id}"
    with bar(f"Files of {agent.name}") as progress:
        files.bring_files(move, group, agent, progress)
    with bar(f"Sessions of {agent.name}") as progress:
        sessions = move.old.folders(top)
        for done, name in enumerate(sessions):
            progress(done, len(sessions))
            OldSession(move, agent, f"{top}/{name}", homes, zone).bring()


def _zone(move: Move, *names: str) -> str:
    for name in filter(None, names):
        with move.trying("The old time zone"):
            return parse_zone(name).key
    return move.call.settings.timezone


def _next_steps(move: Move) -> list[str]:
    kinds = {chat.channel: move.old_chats[old_id].channel_type for old_id, chat in move.chats.items()}
    return [
        "Stop the old NanoClaw, so that the two do not both answer.",
        *(
            f"ncl channels add {kind}" + (f" --name {name}" if name != kind else "")
            for name, kind in sorted(kinds.items())
            if not channels.find(move.call.db, name)
        ),
        "Read `ncl tasks list`, and start those that you want with `ncl tasks resume`.",
    ]
