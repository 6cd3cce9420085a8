"""The research queue."""

from dataclasses import dataclass
from datetime import datetime, time
from enum import StrEnum
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.store import sessions
from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.forgetting import REASON, Forgetting
from nanoclaw.core.store.ids import AgentId, ChatId, SessionId, UserId
from nanoclaw.core.store.messages import Place
from nanoclaw.core.store.retirement import Retirement


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Item:
    id: int
    agent_id: AgentId
    chat_id: ChatId
    thread: str
    user_id: UserId | None
    question: str
    goal: str
    priority: int
    status: Status
    job_id: SessionId | None
    ended_at: datetime | None
    closed: bool

    @property
    def place(self) -> Place:
        return Place(self.chat_id, self.thread)


@dataclass(frozen=True)
class Terms:
    """The queue's settings: `daily` items may start in a day, and findings come at `morning`, in the home's zone."""

    daily: int = 5
    morning: time = time(8)


def findings_file(home: Home, item: Item) -> Path:
    """Return where an item's findings are filed. It is in no sandbox and not in git, since they belong to one chat."""
    return home.data / "research" / f"{item.id}.md"


def get(db: Database, item_id: int) -> Item | None:
    return db.one(Item, "SELECT * FROM research WHERE id = ?", item_id)


def open_ones(db: Database) -> list[Item]:
    return db.all(Item, "SELECT * FROM research WHERE NOT closed ORDER BY priority, id")


def every(db: Database, agent_id: AgentId | None) -> list[Item]:
    query = "SELECT * FROM research WHERE agent_id = coalesce(?, agent_id) ORDER BY closed, priority, id"
    return db.all(Item, query, agent_id)


def started_since(db: Database, start: datetime) -> list[tuple[UserId | None, ChatId]]:
    """Return the person and chat of each item that has started since then."""
    return db.run("SELECT user_id, chat_id FROM research WHERE started_at >= ?", start).fetchall()


def terms(db: Database) -> Terms:
    return db.one(Terms, "SELECT daily, morning FROM research_terms") or Terms()


def set_terms(db: Database, new: Terms) -> None:
    db.run("REPLACE INTO research_terms VALUES (1, ?, ?)", new.daily, new.morning.isoformat())


def any_open(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM research WHERE NOT closed LIMIT 1"))


def end(db: Database, item: Item, status: Status, now: datetime) -> None:
    """Record how an item's job ended, unless the item was cancelled meanwhile."""
    db.run("UPDATE research SET status = ?, ended_at = ? WHERE id = ? AND NOT closed", status, now, item.id)


def retire(db: Database, leaving: Retirement) -> None:
    """Delete a chat's finished items or, if its person has left, all of them."""
    own = "chat_id = ? AND agent_id = coalesce(?, agent_id) AND (closed OR ?)"
    _delete(db, Condition(own, (leaving.chat.id, leaving.agent_id, leaving.drop_work)), leaving.now, leaving.reason)


def forget(run: Forgetting) -> None:
    """Delete the target's items, and the findings of every item that is gone."""
    _delete(run.db, run.target.own, run.now, REASON)
    filed = set(run.home.data.glob("research/*.md"))  # Listed first, since a row comes before its file.
    for path in filed - {findings_file(run.home, item) for item in every(run.db, None)}:
        path.unlink(missing_ok=True)


def _delete(db: Database, which: Condition, now: datetime, reason: str) -> None:
    with db.transaction():
        for item in db.all(Item, f"SELECT * FROM research WHERE {which.sql}", *which.values):
            if item.job_id and item.status is Status.RUNNING:
                sessions.close(db, item.job_id, now, reason)
            db.run("DELETE FROM research WHERE id = ?", item.id)
