"""List, stop and clear conversations."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Group, command
from nanoclaw.core.errors import DiskFullError, InvalidError, NotFoundError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import agents, budget_stops, chats, messages, participants, requests, sessions, turns, users
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import Message
from nanoclaw.core.store.requests import Request
from nanoclaw.features.disk_quota.folder_size import measure
from nanoclaw.features.disk_quota.quota import MB, forget_missing
from nanoclaw.features.disk_quota.report import DiskReport
from nanoclaw.support.waiting import wait_for_sandbox

SHOWN = 200  # Characters of a message. `ncl trace` has them all.
STOP_SECONDS = 10


@command("sessions list", reads=True, console=True)
def list_sessions(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List the conversations, what each is doing, and the disk space that it takes."""
    only = call.only(group)
    hosted = HostLock(call.home).find() is not None
    working = {turn.session_id for turn in turns.running(call.db)} if hosted else set()
    names = {agent.id: agent.name for agent in agents.every(call.db)}

    usage = DiskReport(call.db, hosted=hosted)

    def state(session: sessions.Session) -> str:
        if session.id in working:
            return "working"
        if session.blocked or budget_stops.count_waiting(call.db, session.id):
            return "blocked"
        return "idle" if hosted and session.live else "asleep"

    return [
        {
            "id": session.id,
            "group": names[session.agent_id],
            "scope": session.scope,
            "state": state(session),
            "waiting": requests.count_open(call.db, session.id),
            **usage.of_session(session.id, session.conversation_id),
            "created_at": session.created_at,
        }
        for session in sessions.open_ones(call.db, only.id if only else None)
    ]


@command("sessions running", reads=True, console=True)
def running(call: Call) -> list[dict[str, object]]:
    """List the turns under way, each with its message and the tool in use."""
    return [
        {
            "session": session.id,
            "group": agents.get(call.db, session.agent_id).name,
            "task": session.task or None,
            **_brief(call, messages.get(call.db, requests.get(call.db, turn.request_id).message_id)),
            "started_at": turn.started_at,
            "doing": _doing(call, requests.get(call.db, turn.request_id)),
        }
        for turn in (turns.running(call.db) if HostLock(call.home).find() else [])
        if (session := sessions.get(call.db, turn.session_id))
    ]


@command("sessions messages", reads=True, console=True)
def latest_messages(call: Call, *, limit: Annotated[int, "20 if left out"] = 20) -> list[dict[str, object]]:
    """List what people wrote last, newest first, with the ids that `ncl trace` takes."""
    return [
        {
            "time": message.created_at,
            **_brief(call, message),
            "outcome": ", ".join(each.outcome or "open" for each in requests.of_message(call.db, message.id)),
        }
        for message in messages.latest(call.db, limit)
    ]


@command("sessions stop", console=True)
def stop(call: Call, id: SessionId) -> str:
    """Do what /stop does: end the session's turn, and drop what waits."""
    return f"Stopped {len(sessions.stop(call.db, _known(call, id), call.now, 'by the operator'))} message(s)."


@command("sessions clear")
def clear(
    call: Call,
    id: SessionId,
    *,
    person: Annotated[str | None, "delete only this person's files"] = None,
    keep_files: Annotated[bool, "delete nothing, as /clear does"] = False,
) -> str:
    """Start a conversation anew, and delete its transcripts and working directories to free their space."""
    session = sessions.get(call.db, _known(call, id))
    assert session
    folders = [] if keep_files else _folders(call, session, person)
    with suppress(DiskFullError):  # Then the files have to go first.
        sessions.close(call.db, id, call.now, "by the operator")
        wait_for_sandbox(call, id, STOP_SECONDS)
    freed = sum(sum(measure(folder).values()) for folder in folders)
    for folder in folders:
        remove_tree(folder)
    sessions.close(call.db, id, call.now, "by the operator")
    forget_missing(call.home, call.db)
    return "Cleared." if keep_files else f"Cleared. Deleted {freed / MB:,.1f} MB of files."


def _folders(call: Call, session: sessions.Session, person: str | None) -> list[Path]:
    """Return the folders of a conversation, or those of one person in it."""
    ids = sessions.in_conversation(call.db, session.conversation_id)
    if ids[-1] != session.id:
        raise InvalidError(f"Session {ids[-1]} has taken this conversation over, with its files. Clear that one.")
    if person is None:
        work = participants.conversation_folder(call.home, session.conversation_id)
        return [work, *(call.home.sessions / str(each) for each in ids)]
    user = users.named(call.db, person)
    theirs = [
        each for each in participants.of_user(call.db, user.id) if each.conversation_id == session.conversation_id
    ]
    return [folder for each in theirs for folder in participants.folders(call.db, call.home, each)]


def _doing(call: Call, request: Request) -> str | None:
    if not (calls := turns.calls_for(call.db, request.id)) or calls[-1].ok is not None:
        return None
    return f"{calls[-1].tool} {chats.for_operator(call.db, request.chat_id, calls[-1].summary)}"


def _brief(call: Call, message: Message) -> dict[str, object]:
    chat = chats.get(call.db, message.chat_id).label
    text = chats.for_operator(call.db, message.chat_id, message.text[:SHOWN])
    return {"id": message.platform_id, "chat": chat, "from": message.author, "text": text}


def _known(call: Call, session_id: SessionId) -> SessionId:
    if not (session := sessions.get(call.db, session_id)):
        raise NotFoundError(f"There is no session {session_id}. `ncl sessions list` shows them.")
    call.subjects.add(agents.get(call.db, session.agent_id).name)
    return session_id
