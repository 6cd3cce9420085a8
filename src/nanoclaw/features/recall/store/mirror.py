"""Keeps the archive in step with a source, whatever its kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from nanoclaw.core.errors import NotFoundError, UserError
from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.ids import AgentId
from nanoclaw.core.text import slug
from nanoclaw.features.recall.store import archive as passages
from nanoclaw.features.recall.store.archive import Archive, Draft
from nanoclaw.features.recall.store.audience import Audience, RoomId, room
from nanoclaw.support.progress import Problems, Progress

PARTLY = "Synced, but"  # Begins the problem of a sync that came to its end.


class Kind(StrEnum):
    FOLDER = "folder"
    NOTION = "notion"
    DRIVE = "drive"
    SLACK = "slack"


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    kind: Kind
    location: str
    api_url: str
    agents: tuple[AgentId, ...]
    synced_at: datetime | None
    problem: str

    @property
    def secret(self) -> str:
        """The name of its entry in the vault."""
        return f"source:{self.name}"

    @property
    def origin(self) -> str:
        return f"source {self.id}"


class UnreadableError(UserError):
    """A failure to read one item. Any other error ends the sync."""


@dataclass(frozen=True)
class Item:
    """One thing in a source. It is read when its `version` has changed. An empty one never counts as stored."""

    key: str
    version: str
    read: Callable[[RoomId, Sequence[str]], Iterable[Draft]]  # It is given the secrets to cut out.


class Origin(Protocol):
    def audience(self, agents: tuple[AgentId, ...]) -> Audience:
        return Audience(agents, public=True)

    def items(self, unseen: Callable[[], list[str]]) -> Iterator[Item]:
        """Yield all that exists, or raise. `unseen` gives the keys that are stored and have not been listed so far."""


@dataclass
class Synced:
    changed: int = 0
    unchanged: int = 0
    deleted: int = 0
    problems: Problems = field(default_factory=Problems)


def every(db: Database) -> list[Source]:
    return db.all(Source, "SELECT * FROM sources ORDER BY name")


def named(db: Database, name: str) -> Source:
    if source := db.one(Source, "SELECT * FROM sources WHERE name = ?", slug(name)):
        return source
    raise NotFoundError(f"There is no source {name!r}. `ncl sources list` shows them.")


def sync(archive: Archive, source: Source, origin: Origin, progress: Progress) -> Synced:
    """Mirror a source. Nothing is deleted unless the listing came to its end."""
    db, result = archive.db, Synced()
    room_id = room(db, source.origin, source.name, origin.audience(source.agents))
    this_round = db.value("UPDATE sources SET rounds = rounds + 1 WHERE id = ? RETURNING rounds", source.id)

    def unseen() -> list[str]:
        return [
            row[0] for row in db.run("SELECT key FROM items WHERE source_id = ? AND round < ?", source.id, this_round)
        ]

    for done, item in enumerate(origin.items(unseen)):
        progress(done, None)
        ((item_id, version),) = db.run(
            """INSERT INTO items (source_id, key, round) VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET round = excluded.round RETURNING id, version""",
            source.id,
            item.key,
            this_round,
        ).fetchall()
        if version and version == item.version:
            result.unchanged += 1
            continue
        try:
            _store(archive, item_id, item.version, list(item.read(room_id, archive.vault.spellings())))
            result.changed += 1
        except UnreadableError as error:
            result.problems.add(str(error))
    for key in unseen():
        _drop(db, db.value("SELECT id FROM items WHERE source_id = ? AND key = ?", source.id, key))
        result.deleted += 1
    return result


def remove(db: Database, source: Source) -> None:
    passages.remove(db, Condition("room_id = (SELECT id FROM rooms WHERE origin = ?)", (source.origin,)))
    with db.transaction():
        db.run("DELETE FROM items WHERE source_id = ?", source.id)
        db.run("DELETE FROM sources WHERE id = ?", source.id)


def _store(archive: Archive, item_id: int, version: str, drafts: list[Draft]) -> None:
    archive.db.update("items", item_id, version="")
    kept = "item_id = ? AND key NOT IN (SELECT value FROM json_each(?))"
    passages.remove(archive.db, Condition(kept, (item_id, [each.key for each in drafts if each.text.strip()])))
    archive.add(replace(each, item_id=item_id) for each in drafts)
    archive.db.update("items", item_id, version=version)


def _drop(db: Database, item_id: int) -> None:
    passages.remove(db, Condition("item_id = ?", (item_id,)))
    db.run("DELETE FROM items WHERE id = ?", item_id)


def set_agents(db: Database, source: Source, agent_ids: list[AgentId]) -> None:
    """Say which agents may search a source."""
    db.update("sources", source.id, agents_json=agent_ids)
    db.run("UPDATE rooms SET agents_json = ? WHERE origin = ?", agent_ids, source.origin)


def count_items(db: Database, source: Source) -> int:
    return int(db.value("SELECT count(*) FROM items WHERE source_id = ?", source.id))


def next_to_sync(db: Database, tried_before: datetime) -> Source | None:
    query = "SELECT * FROM sources WHERE coalesce(tried_at, '') < ? ORDER BY tried_at LIMIT 1"
    return db.one(Source, query, tried_before)


def names_for(db: Database, agent_id: AgentId) -> list[str]:
    """Return the first sources of documents that an agent may search."""
    query = """SELECT name FROM sources WHERE kind != 'slack' AND ? IN (SELECT value FROM json_each(agents_json))
               ORDER BY name LIMIT 20"""
    return [row[0] for row in db.run(query, agent_id)]


def postpone_all(db: Database, now: datetime) -> None:
    db.run("UPDATE sources SET tried_at = ?", now)
