"""What each participant of a session has been shown of memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec

from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import RequestId, SessionId
from nanoclaw.core.store.requests import Kind, Outcome

_OWN = "session_id = ? AND participant = ?"


@dataclass(frozen=True)
class View:
    """A row of memory_views, where its fields are explained."""

    basis: str
    version: str
    section: str
    told: dict[str, int] = field(default_factory=dict)
    told_bytes: int = 0
    repeat_in: int = 0
    renewed: bool = False
    request_id: RequestId | None = None
    news: str = ""


@dataclass(frozen=True)
class LastTurn:
    kind: Kind
    outcome: Outcome | None
    progress_at: datetime


def view(db: Database, session_id: SessionId, participant: int) -> View | None:
    columns = "basis, version, section, told_json, told_bytes, repeat_in, renewed, request_id, news"
    return db.one(View, f"SELECT {columns} FROM memory_views WHERE {_OWN}", session_id, participant)


def known(db: Database, session_id: SessionId, participant: int) -> dict[str, int]:
    """Return the notes that a session knows.

    They are kept apart from the view, since they are large and seldom needed.
    """
    stored = db.value(f"SELECT known_json FROM memory_views WHERE {_OWN}", session_id, participant)
    return msgspec.json.decode(stored, type=dict[str, int])


def news(db: Database, session_id: SessionId, request_id: RequestId) -> str:
    query = "SELECT news FROM memory_views WHERE session_id = ? AND request_id = ?"
    return str(db.value(query, session_id, request_id) or "")


def save(db: Database, session_id: SessionId, participant: int, view: View, checksums: Mapping[str, int]) -> None:
    columns = {"told_json" if name == "told" else name: value for name, value in vars(view).items()}
    with db.transaction(durable=False):
        db.run(
            f"""DELETE FROM memory_views WHERE {_OWN}
               OR (SELECT closed_at FROM sessions WHERE id = session_id) IS NOT NULL""",
            session_id,
            participant,
        )
        db.insert("memory_views", session_id=session_id, participant=participant, known_json=checksums, **columns)


def last_turn(db: Database, session_id: SessionId, participant: int) -> LastTurn | None:
    query = """SELECT kind, outcome, progress_at FROM turns JOIN requests ON requests.id = request_id
               WHERE turns.session_id = ? AND participant = ? ORDER BY turns.id DESC LIMIT 1"""
    return db.one(LastTurn, query, session_id, participant)


def revised_below(db: Database, folder: Path) -> list[str]:
    """Return the names, within a folder of the home, of the files that have a history."""
    query = "SELECT DISTINCT substr(path, length(?1) + 1) FROM revisions WHERE instr(path, ?1) = 1 ORDER BY 1"
    return [row[0] for row in db.run(query, f"{folder}/")]


def last_written(db: Database, file: Path) -> str | None:
    """Return what the host last wrote to a file of the home."""
    text: str | None = db.value("SELECT later FROM revisions WHERE path = ? ORDER BY id DESC LIMIT 1", str(file))
    return text


def uids_of(db: Database, accounts: Sequence[str]) -> list[str]:
    """Return the names of all the folders of notes that these people have had. An account is CHANNEL:ID."""
    query = """SELECT DISTINCT uids.value FROM users, json_each(json_insert(former_uids_json, '$[#]', uid)) AS uids
               WHERE users.id IN (
                   SELECT user_id FROM identities, json_each(?) WHERE channel || ':' || handle = value)"""
    return [row[0] for row in db.run(query, accounts)]


def drop_closed(db: Database) -> None:
    """Delete the views of closed sessions, which repeat notes."""
    db.run("DELETE FROM memory_views WHERE session_id IN (SELECT id FROM sessions WHERE closed_at IS NOT NULL)")
