"""Requests: what is to be done about a message, and the one outcome that it ends in."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from nanoclaw.core.store import audit, messages, users
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import ChatId, MessageId, RequestId, SessionId, TurnId, UserId


class Kind(StrEnum):
    MESSAGE = "message"  # A person's words, for the agent.
    EVENT = "event"  # The host's words, for the agent.
    REFUSAL = "refusal"  # An event which says that something of the agent's was not delivered.
    COMPACT = "compact"
    TASK = "task"  # A scheduled run.
    GATE = "gate"  # The script that comes before one. Its output is the request's `result`.
    DELEGATION = "errand"  # Another session's question, a job or a review. Its final text is the request's `result`.
    BACKGROUND = "background"  # A tool call that outlasts its turn. No turn takes it; its result comes as an event.
    HOST = "host"  # Dealt with by the host alone.

    @property
    def scheduled(self) -> bool:
        """Whether it is a task's run.

        Nobody waits in a chat, so it waits for no repair, and the scheduler reports its failure.
        """
        return self in (Kind.TASK, Kind.GATE)


class Outcome(StrEnum):
    ANSWERED = "answered"
    NOTHING_TO_SAY = "nothing_to_say"
    IGNORED = "ignored"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True)
class Request:
    """A message's claim on a session, with enough of the message to decide which turn it belongs in."""

    id: RequestId
    message_id: MessageId
    session_id: SessionId | None
    kind: Kind
    turn_id: TurnId | None
    crashes: int
    outcome: Outcome | None
    reason: str
    chat_id: ChatId
    thread: str
    user_id: UserId | None
    size: int
    fault: str = ""
    result: str = ""
    sender: str = ""
    over_budget: bool = False
    budgets_spent: int = 0

    @property
    def answer_place(self) -> messages.Place:
        return messages.Place(self.chat_id, self.thread, self.message_id)


_SELECT = """SELECT requests.*, chat_id, thread, user_id, sender, length(text) AS size
             FROM requests JOIN messages ON messages.id = message_id"""
_UNROUTED = f"{_SELECT} WHERE unrouted AND outcome IS NULL"


def add(
    db: Database, message_id: MessageId, kind: Kind, session_id: SessionId | None = None, *, unrouted: bool = False
) -> Request:
    request_id = db.insert("requests", message_id=message_id, session_id=session_id, kind=kind, unrouted=unrouted)
    return get(db, RequestId(request_id))


def tell_agent(
    db: Database,
    now: datetime,
    session_id: SessionId,
    place: messages.Place,
    text: str,
    user_id: UserId | None,
    kind: Kind = Kind.EVENT,
) -> Request:
    """Start a turn with words of the host's. It has the rights of `user_id`, and its answer goes to `place`."""
    with db.transaction():
        return add(db, messages.add(db, now, place, messages.Role.EVENT, text, user_id=user_id).id, kind, session_id)


def follow_up(
    db: Database, now: datetime, session_id: SessionId, cause: messages.Message, text: str, kind: Kind = Kind.EVENT
) -> Request:
    """Tell the agent what came of something that it did for `cause`, in the same place and with the same rights."""
    return tell_agent(db, now, session_id, cause.answer_place, text, cause.user_id, kind)


def get(db: Database, request_id: RequestId) -> Request:
    return db.all(Request, f"{_SELECT} WHERE requests.id = ?", request_id)[0]


def of_message(db: Database, message_id: MessageId) -> list[Request]:
    return db.all(Request, f"{_SELECT} WHERE message_id = ? ORDER BY requests.id", message_id)


def open_in(db: Database, session_id: SessionId, limit: int = -1) -> list[Request]:
    """Return the requests that a turn may take.

    While a message is being read or routed, all after it in that chat wait.

    Those that wait for a budget are left out, and hold up nobody else's.
    """
    return db.all(
        Request,
        f"""{_SELECT} WHERE session_id = ? AND outcome IS NULL AND NOT over_budget AND kind != 'background'
            AND NOT EXISTS (
                SELECT 1 FROM messages AS other WHERE unread AND chat_id = messages.chat_id AND id <= messages.id)
            AND NOT EXISTS (SELECT 1 FROM ({_UNROUTED})
                            WHERE +chat_id = messages.chat_id AND +message_id <= messages.id)
            ORDER BY requests.id LIMIT ?""",
        session_id,
        limit,
    )


def all_open_in(db: Database, session_id: SessionId) -> list[Request]:
    return db.all(Request, f"{_SELECT} WHERE session_id = ? AND outcome IS NULL ORDER BY requests.id", session_id)


def in_background(db: Database) -> list[Request]:
    """Return the tool calls that carry on in the background, oldest first."""
    return db.all(
        Request, f"{_SELECT} WHERE outcome IS NULL AND kind = 'background' AND session_id ORDER BY +requests.id"
    )


def all_in(db: Database, session_id: SessionId) -> list[Request]:
    return db.all(Request, f"{_SELECT} WHERE session_id = ? ORDER BY requests.id", session_id)


def unrouted(db: Database) -> list[Request]:
    """Return the requests with no agent yet whose words are known: a voice note is transcribed first."""
    return db.all(Request, f"{_UNROUTED} AND NOT unread")


def over_budget(db: Database) -> list[Request]:
    """Return those that wait for room in a budget, oldest first."""
    return db.all(Request, f"{_SELECT} WHERE over_budget AND outcome IS NULL AND session_id ORDER BY +requests.id")


def open_of(db: Database, user_id: UserId) -> list[Request]:
    return db.all(Request, f"{_SELECT} WHERE outcome IS NULL AND user_id = ? AND session_id", user_id)


def open_for_host(db: Database) -> list[Request]:
    return db.all(Request, f"{_SELECT} WHERE outcome IS NULL AND kind = 'host' ORDER BY requests.id")


def offered_in(db: Database, session_id: SessionId, turn_id: TurnId) -> list[Request]:
    return db.all(
        Request,
        f"{_SELECT} WHERE session_id = ? AND outcome IS NULL AND turn_id = ? ORDER BY requests.id",
        session_id,
        turn_id,
    )


def count_open(db: Database, session_id: SessionId | None = None) -> int:
    query = "SELECT count(*) FROM requests WHERE outcome IS NULL AND kind != 'background'"
    if session_id:
        return int(db.value(f"{query} AND session_id = ?", session_id))
    return int(db.value(f"{query} AND session_id"))


def assign(db: Database, requests: Iterable[Request], turn_id: TurnId | None) -> None:
    for request in requests:
        db.update("requests", request.id, turn_id=turn_id)


def set_queued(db: Database, session_id: SessionId, queued: Iterable[Request]) -> None:
    """Mark these of a session's open requests as queued, and no others."""
    query = """UPDATE requests SET queued = id IN (SELECT value FROM json_each(?))
               WHERE session_id = ? AND outcome IS NULL"""
    db.run(query, [each.id for each in queued], session_id)


def end(db: Database, now: datetime, requests: Iterable[Request], outcome: Outcome, reason: str = "") -> None:
    """Record a request's outcome. The first outcome stands."""
    query = """UPDATE requests SET outcome = ?1, reason = ?2, ended_at = ?3, fault = iif(?1 = 'failed', fault, '')
               WHERE id = ?4 AND outcome IS NULL"""
    for request in requests:
        if db.run(query, outcome, reason, now, request.id).rowcount:
            audit.record(db, now, actor_of(db, request), "outcome", reason, outcome)


def settle(db: Database, now: datetime, message_id: MessageId, outcome: Outcome, reason: str) -> None:
    """Record what came of a message that no agent gets."""
    end(db, now, [add(db, message_id, Kind.HOST)], outcome, reason)


def actor_of(db: Database, request: Request) -> audit.Actor:
    user = users.get(db, request.user_id)
    return db.all(
        audit.Actor,
        """SELECT coalesce(agents.name, '') AS agent, ? AS person, ? AS user_id, ? AS rank,
                  coalesce(task, '') AS task, session_id, message_id
           FROM requests LEFT JOIN sessions ON sessions.id = session_id LEFT JOIN agents ON agents.id = agent_id
           WHERE requests.id = ?""",
        user.name if user else "",
        request.user_id,
        users.rank_of(db, user, request.chat_id),
        request.id,
    )[0]


def note_lost_file(db: Database, message_id: MessageId | None) -> None:
    """Record that a file of the answer to this message could not be sent."""
    db.run("UPDATE requests SET lost_file = 1 WHERE message_id = ?", message_id)
