"""What the scan for commitments and decisions has still to read, and what it may spend on that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate

from nanoclaw.core.model_names import LOCAL, is_small, vendor_of
from nanoclaw.core.settings import Settings
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId
from nanoclaw.features.commitments.store import decisions
from nanoclaw.features.recall.store.archive import Passage, PassageId
from nanoclaw.features.recall.store.audience import RoomId

TASK = "history scan"  # What its calls are booked to.
BATCH_PASSAGES, BATCH_CHARACTERS = 160, 24_000
SHOWN, SHOWN_OF_AGENT = 12_000, 300  # Characters of one message. An agent's words are only context.
MAX_FAILURES = 3
ROWS_AT_ONCE = 20_000

_AMONG = "passage_id IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Scanner:
    daily_tokens: int
    model: str
    asked: int
    served: int
    problem: str


def scanner(db: Database) -> Scanner:
    return db.all(Scanner, "SELECT * FROM scanner")[0]


def is_fit(model: str, settings: Settings) -> bool:
    return vendor_of(model) != LOCAL and not is_small(model, settings)


def model_for(db: Database, agent: Agent, settings: Settings) -> str:
    """Return the model that scans an agent's chats, or nothing if it is too small for that."""
    model = scanner(db).model or agent.model or settings.model
    return model if is_fit(model, settings) else ""


def tokens_used(db: Database, day: date) -> int:
    query = """SELECT total(input_tokens + output_tokens) FROM model_calls
               WHERE time >= date(?1, '-1 day') AND day = ?1 AND task = ?2"""
    return int(db.value(query, str(day), TASK))


def count(db: Database, state: str) -> int:
    return int(db.value("SELECT count(*) FROM scans WHERE state = ?", state))


def waiting_rooms(db: Database) -> dict[RoomId, PassageId]:
    """Return the rooms with unread passages, each with its newest. Live chats come first."""
    newest = "SELECT max(passage_id) FROM scans WHERE state = 'waiting' AND room_id = rooms.id"
    return dict(db.run(f"SELECT id, ({newest}) AS newest FROM rooms WHERE newest ORDER BY origin NOT LIKE 'live %'"))


def shown(passage: Passage) -> str:
    return passage.text[: SHOWN_OF_AGENT if passage.by_agent else SHOWN]


def next_batch(db: Database, room_id: RoomId) -> list[Passage]:
    """Return the next passages to scan, oldest first.

    After a failure there are fewer, in case the answer was too long.
    """
    waiting = "FROM scans CROSS JOIN passages ON id = passage_id WHERE state = 'waiting' AND scans.room_id = ?"
    share = 4 ** int(db.value(f"SELECT failures {waiting} ORDER BY passage_id LIMIT 1", room_id) or 0)
    found = db.all(
        Passage, f"SELECT passages.* {waiting} ORDER BY passage_id LIMIT ?", room_id, BATCH_PASSAGES // share
    )
    sizes = accumulate(len(shown(each)) for each in found)
    fitting = [each for each, size in zip(found, sizes, strict=True) if size <= BATCH_CHARACTERS // share]
    return sorted(fitting or found[:1], key=lambda each: each.time)


def mark_read(db: Database, batch: Sequence[Passage]) -> None:
    db.run(f"UPDATE scans SET state = 'read' WHERE {_AMONG}", [each.id for each in batch])


def mark_failed(db: Database, batch: Sequence[Passage]) -> None:
    query = f"UPDATE scans SET failures = failures + 1, state = iif(failures + 1 < ?, state, 'skipped') WHERE {_AMONG}"
    db.run(query, MAX_FAILURES, [each.id for each in batch])


def add_history(db: Database, agent_id: AgentId, since: datetime) -> None:
    """Queue imported and mirrored chats, in short transactions. What has been read is not read again."""
    query = f"""INSERT OR IGNORE INTO scans (passage_id, room_id) SELECT id, room_id FROM passages
                WHERE id BETWEEN ? AND ? AND +time >= ? AND message_id IS NULL AND NOT ({decisions.ENTRIES.sql})
                AND +room_id IN (SELECT rooms.id FROM rooms, json_each(agents_json) WHERE chat != '' AND value = ?)"""
    for start in range(0, (db.value("SELECT max(id) FROM passages") or 0) + 1, ROWS_AT_ONCE):
        db.run(query, start, start + ROWS_AT_ONCE, since, agent_id)


def ask_for_run(db: Database, now: datetime) -> int:
    """Ask for a run, and return its number. It also retries what was skipped, and reviews each decision."""
    with db.transaction():
        db.run("UPDATE scans SET state = 'waiting', failures = 0 WHERE state = 'skipped'")
        db.run("UPDATE decisions SET review_at = ? WHERE review_at IS NOT NULL", now)
        return int(db.value("UPDATE scanner SET asked = asked + 1 RETURNING asked"))


def count_entries(db: Database) -> dict[str, int]:
    return {table: db.value(f"SELECT count(*) FROM {table}") for table in ("commitments", "decisions", "flags")}


def switch_off(db: Database, now: datetime) -> None:
    db.run("UPDATE scanner SET daily_tokens = 0")
