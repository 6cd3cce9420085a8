"""The append-only record of what happened. `ncl trace` reads it by message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from nanoclaw.core.errors import RefusedError
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import MessageId, SessionId, UserId
from nanoclaw.core.store.redaction import without_secrets
from nanoclaw.core.store.users import Rank

MAX_DETAIL = 4000
# The kinds whose details may repeat what a person said, and the start of each that cannot.
_WITHOUT_ARGUMENTS = {
    "tool": re.compile(r"[\w.-]*"),  # Its name.
    "command": re.compile(r"(?:[a-z-]+(?: |$))*"),  # Its resource and verb.
    "request": re.compile(r"(?:\w+ (?:\w+://)?[\w.:-]*)?"),  # Its method and host.
}
_FILTERS = {
    "start": "time >= ?",
    "end": "time < ?",
    "agent": "? IN (SELECT agent UNION ALL SELECT value FROM json_each(subjects_json))",
    "kind": "kind = ?",
    "person": "person = ?",
    "without": "person != ?",
}


class Trouble(StrEnum):
    """Why a command, a request or an approval came to nothing."""

    NONE = ""
    REFUSED = "refused"  # By a rule or by an admin.
    FAILED = "failed"
    UNAVAILABLE = "unavailable"  # The server is down, busy or does not let us in, or its answer was not waited for.

    @classmethod
    def of(cls, error: Exception | None) -> "Trouble":
        return cls.NONE if error is None else cls.REFUSED if isinstance(error, RefusedError) else cls.FAILED


@dataclass(frozen=True)
class Actor:
    """Who acts, for whom, and because of which message. The host and the operator rank as admins."""

    agent: str = ""
    person: str = ""
    task: str = ""
    session_id: SessionId | None = None
    message_id: MessageId | None = None
    user_id: UserId | None = None
    rank: Rank = Rank.ADMINS

    @property
    def columns(self) -> dict[str, object]:
        """The fields that a log keeps."""
        return {name: getattr(self, name) for name in ("agent", "person", "task", "session_id", "message_id")}


@dataclass(frozen=True)
class Entry:
    time: datetime
    kind: str
    agent: str
    person: str
    task: str
    session_id: SessionId | None
    detail: str
    outcome: str


def record(
    db: Database,
    time: datetime,
    actor: Actor,
    kind: str,
    detail: str = "",
    outcome: str = "",
    trouble: Trouble = Trouble.NONE,
    subjects: Sequence[str] = (),
) -> None:
    """Append an entry. `subjects` are the agents that a command changed. Callers remove the vault's values."""
    detail, outcome = (without_secrets(text[: 2 * MAX_DETAIL])[:MAX_DETAIL] for text in (detail, outcome))
    confidential = "SELECT 1 FROM messages WHERE id = ? AND chat_id IN (SELECT id FROM confidential_chats)"
    if kind in _WITHOUT_ARGUMENTS and actor.message_id and db.value(confidential, actor.message_id):
        kept = _WITHOUT_ARGUMENTS[kind].match(detail)
        detail, outcome = f"{kept[0].rstrip() if kept else ''} [private]", outcome.partition(": ")[0]
    facts = {"kind": kind, "detail": detail, "outcome": outcome, "trouble": trouble, "subjects_json": subjects}
    db.insert("audit", time=time, **facts, **actor.columns)


def forget_arguments(db: Database, message_ids: list[MessageId]) -> None:
    """Erase the arguments of what these messages led to. Who did what and when stays, and how it ended."""
    query = "SELECT id, kind, detail, outcome FROM audit WHERE message_id IN (SELECT value FROM json_each(?))"
    for row_id, kind, detail, outcome in db.run(query, message_ids).fetchall():
        if kind in _WITHOUT_ARGUMENTS and (kept := _WITHOUT_ARGUMENTS[kind].match(detail)):
            db.update("audit", row_id, detail=f"{kept[0].rstrip()} [forgotten]", outcome=outcome.partition(": ")[0])


def of_messages(db: Database, message_ids: list[MessageId]) -> list[Entry]:
    return db.all(
        Entry, "SELECT * FROM audit WHERE message_id IN (SELECT value FROM json_each(?)) ORDER BY id", message_ids
    )


def search(db: Database, limit: int, **filters: object) -> list[Entry]:
    """Return the latest entries that meet every filter which is not None. `_FILTERS` names them."""
    given = {"?": True} | {_FILTERS[name]: value for name, value in filters.items() if value is not None}
    query = f"SELECT * FROM audit WHERE {' AND '.join(given)} ORDER BY time DESC, id DESC LIMIT ?"
    return db.all(Entry, query, *given.values(), limit)[::-1]


def has_entry(db: Database, message_id: MessageId, kind: str) -> bool:
    return bool(db.value("SELECT 1 FROM audit WHERE message_id = ? AND kind = ?", message_id, kind))


def unanswered_requests(db: Database, message_id: MessageId) -> str | None:
    """Return what became of a message's last HTTP request, if none of them got an answer to learn from."""
    query = "SELECT detail, outcome, trouble FROM audit WHERE message_id = ? AND kind = 'request' ORDER BY id"
    found = db.run(query, message_id).fetchall()
    return " ".join(found[-1][:2]) if found and all(trouble for *_, trouble in found) else None


def recent_requests(db: Database, since: datetime, limit: int) -> list[Trouble]:
    query = "SELECT trouble FROM audit WHERE time > ? AND kind = 'request' ORDER BY time DESC LIMIT ?"
    return [Trouble(row[0]) for row in db.run(query, since, limit)]


def latest_id(db: Database, but: Sequence[str] = ()) -> int:
    """Return the newest entry's id, leaving out those of some persons."""
    query = "SELECT id FROM audit WHERE person NOT IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT 1"
    return db.value(query, but) or 0
