"""Sessions: one agent's side of one conversation."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from nanoclaw.core.store import approvals, requests, turns
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId, ChatId, MessageId, SessionId, UserId


class SessionKind(StrEnum):
    CHAT = "chat"  # One chat, or one thread of it.
    SHARED = "shared"  # All the chats that are wired so.
    SCHEDULED = "scheduled"  # One run of a task.
    CHILD = "child"  # Work that another session, or the host, has handed over.
    EVENT = "event"  # Words from outside, such as an alert's, which stay out of people's conversations.


class ReplyTo(StrEnum):
    CHAT = "chat"
    PARENT = "parent"
    NOBODY = "nobody"  # Its parent was stopped.


@dataclass(frozen=True)
class Session:
    """A row of sessions. The migrations explain each field."""

    id: SessionId
    agent_id: AgentId
    scope: str
    task: str
    model: str | None
    acknowledged: int
    live: bool
    blocked: str | None
    blocked_at: datetime | None
    blocked_told: datetime | None
    created_at: datetime
    closed_at: datetime | None
    conversation_id: SessionId
    final: bool
    kind: SessionKind
    chat_id: ChatId | None
    thread: str
    parent_id: SessionId | None
    cause_id: MessageId | None
    deadline: datetime | None
    reply_to: ReplyTo
    destination: str
    footer: str
    unattended: bool
    sealed: bool
    effort: str | None = None

    @property
    def has_chat(self) -> bool:
        """Whether people talk to it, as opposed to a task's run or a child."""
        return self.kind not in (SessionKind.SCHEDULED, SessionKind.CHILD)


def get(db: Database, session_id: SessionId) -> Session | None:
    return db.one(Session, "SELECT * FROM sessions WHERE id = ?", session_id)


def ensure(db: Database, agent_id: AgentId, scope: str, now: datetime, **columns: object) -> Session:
    """Return the agent's open session with this label. A new one gets `columns`."""
    query = "SELECT * FROM sessions WHERE agent_id = ? AND scope = ? AND closed_at IS NULL"
    if session := db.one(Session, query, agent_id, scope):
        return session
    db.insert("sessions", agent_id=agent_id, scope=scope, created_at=now, **columns)
    return db.all(Session, query, agent_id, scope)[0]


def successor(db: Database, closed: Session, now: datetime) -> Session:
    """Return the session that carries on a closed one's conversation."""
    return ensure(
        db, closed.agent_id, closed.scope, now, kind=closed.kind, chat_id=closed.chat_id, thread=closed.thread
    )


def open_in_chat(db: Database, chat_id: ChatId, agent_id: AgentId | None = None) -> list[Session]:
    query = "SELECT * FROM sessions WHERE chat_id = ? AND agent_id = coalesce(?, agent_id) AND closed_at IS NULL"
    return db.all(Session, query, chat_id, agent_id)


def has_children(db: Database, session_id: SessionId, cause_id: MessageId) -> bool:
    return bool(db.value("SELECT 1 FROM sessions WHERE parent_id = ? AND cause_id = ?", session_id, cause_id))


def in_conversation(db: Database, conversation_id: SessionId) -> list[SessionId]:
    return [row[0] for row in db.run("SELECT id FROM sessions WHERE conversation_id = ? ORDER BY id", conversation_id)]


def finish(db: Database, agent_id: AgentId, scope: str, now: datetime) -> None:
    """Mark a session as closed. Unlike `close` this stops nothing, so what it asked an admin for is still answered."""
    query = "UPDATE sessions SET closed_at = ? WHERE agent_id = ? AND scope = ? AND closed_at IS NULL"
    db.run(query, now, agent_id, scope)


def shares_with_outsiders(db: Database, agent_id: AgentId) -> bool:
    """Whether outsiders read one of the chats in the agent's shared session."""
    query = """SELECT 1 FROM wirings JOIN chats ON chats.id = chat_id
               WHERE agent_id = ? AND session = 'shared' AND external"""
    return bool(db.value(query, agent_id))


def next_id(db: Database) -> SessionId:
    return SessionId((db.value("SELECT seq FROM sqlite_sequence WHERE name = 'sessions'") or 0) + 1)


def open_ones(db: Database, agent_id: AgentId | None = None) -> list[Session]:
    return db.all(
        Session,
        "SELECT * FROM sessions WHERE closed_at IS NULL AND agent_id = coalesce(?, agent_id) ORDER BY id",
        agent_id,
    )


def with_work(db: Database) -> list[SessionId]:
    return [row[0] for row in db.run("SELECT DISTINCT session_id FROM requests WHERE outcome IS NULL AND session_id")]


def ready_for_work(db: Database) -> list[SessionId]:
    """Return the sessions with an open request that no turn has been offered yet, and that is not queued."""
    query = """SELECT DISTINCT session_id FROM requests INDEXED BY unqueued_requests
               CROSS JOIN sessions ON sessions.id = session_id
               WHERE outcome IS NULL AND NOT queued AND turn_id IS NULL AND blocked IS NULL AND NOT over_budget
               AND requests.kind != 'background'"""
    return [row[0] for row in db.run(query)]


def stop(
    db: Database, session_id: SessionId, now: datetime, reason: str, only_for: UserId | None = None
) -> list[requests.Request]:
    """End the running turn, what waits and its children, or of those only one person's.

    The host then kills the sandboxes.
    """
    with db.transaction():
        waiting = requests.all_open_in(db, session_id)
        stopped = [each for each in waiting if only_for in (None, each.user_id)]
        requests.end(db, now, stopped, requests.Outcome.STOPPED, reason)
        if only_for is None or any(each.turn_id and turns.is_open(db, each.turn_id) for each in stopped):
            turns.end_all(db, session_id, now)
        approvals.withdraw(db, session_id, now, reason, only_for)
        if stopped == waiting:
            unblock(db, session_id)
        query = """SELECT sessions.* FROM sessions JOIN messages ON messages.id = cause_id
                   WHERE parent_id = ?1 AND sessions.reply_to != 'nobody' AND (?2 IS NULL OR user_id = ?2)
                   AND (closed_at IS NULL OR sessions.reply_to = 'parent')"""
        for child in db.all(Session, query, session_id, only_for):
            if not child.closed_at:  # A closed one may still have an answer that its parent has not heard.
                stopped += close(db, child.id, now, reason)
            if child.reply_to is ReplyTo.PARENT:  # One that posts has yet to tell its chat.
                db.update("sessions", child.id, reply_to=ReplyTo.NOBODY)
    return stopped


def close(db: Database, session_id: SessionId, now: datetime, reason: str) -> list[requests.Request]:
    """Close a session. The conversation's next message starts a new session."""
    with db.transaction():
        db.update("sessions", session_id, closed_at=now)
        return stop(db, session_id, now, reason)


def end_conversations(db: Database, chat_id: ChatId, agent_id: AgentId | None, now: datetime, reason: str) -> None:
    """Close a chat's sessions with one agent, or with all. The next ones get none of the old working directories."""
    for session in open_in_chat(db, chat_id, agent_id):
        close(db, session.id, now, reason)
    db.run("UPDATE sessions SET final = 1 WHERE chat_id = ? AND agent_id = coalesce(?, agent_id)", chat_id, agent_id)


def unblock(db: Database, session_id: SessionId) -> None:
    db.update("sessions", session_id, blocked=None, blocked_at=None, blocked_told=None)


def none_live(db: Database) -> None:
    db.run("UPDATE sessions SET live = 0 WHERE live")
    db.run("UPDATE requests SET queued = 0 WHERE outcome IS NULL AND queued")


def close_all(db: Database, now: datetime) -> None:
    for session in open_ones(db):
        close(db, session.id, now, "this is only a copy")
