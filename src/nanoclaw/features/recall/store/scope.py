"""The part of the archive that one search covers: what its reader may read, narrowed by its filters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.ids import MessageId
from nanoclaw.features.recall.store.audience import Reader, RoomId, readable, readable_rooms
from nanoclaw.features.recall.words import fold, words

EVERYTHING = Condition("TRUE")
MAX_LISTED = 500  # Rooms, or months, that are named to the index of words.


@dataclass(frozen=True)
class Filters:
    """What narrows a search. `asking` is the message that led to the search, which would be its own best answer."""

    person: str | None = None
    chat: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    asking: MessageId | None = None
    only: Condition = EVERYTHING


@dataclass(frozen=True)
class Scope:
    """`where` alone decides what may be found. The other fields let the indexes skip most of what it would refuse.

    `rooms` has each room's size. `in_rooms` and `hints` are expressions for the index of words, and `indexed` is how
    many passages meet the former. `partial` says that `where` may refuse most of what is in those rooms.
    """

    where: Condition
    rooms: Mapping[RoomId, int]
    in_rooms: tuple[str, ...]
    indexed: int
    hints: tuple[str, ...] = ()
    partial: bool = False

    def narrowed(self, condition: Condition, *hints: str) -> "Scope":
        return replace(self, where=self.where & condition, hints=(*self.hints, *filter(None, hints)), partial=True)

    def listed(self, db: Database, most: int) -> list[int] | None:
        """Return the ids of its passages, if filters leave no more than `most`."""
        if not self.partial:
            return None
        query = f"SELECT id FROM passages WHERE {self.where.sql} LIMIT ?"
        rows = db.run(query, *self.where.values, most + 1).fetchall()
        return [row[0] for row in rows] if len(rows) <= most else None

    def hinted(self, db: Database, most: int) -> list[int] | None:
        """Return the ids that meet its hints, if they are no more than `most`. This reads no passage."""
        if not self.hints:
            return None
        rows = db.run("SELECT rowid FROM passage_index(?) LIMIT ?", joined(self.hints), most + 1).fetchall()
        return [row[0] for row in rows] if len(rows) <= most else None

    def between(self, db: Database, start: datetime | None, end: datetime | None) -> "Scope":
        def month(time: datetime | None, otherwise: str) -> int:
            stored = db.value(f"SELECT {otherwise}(time) FROM passages") or "0001-01-01"
            at = time.astimezone(UTC) if time else datetime.fromisoformat(stored)
            return 12 * at.year + at.month - 1

        months = range(month(start, "min"), month(end, "max") + 1)
        hint = any_of(f"§§{each // 12:04}{each % 12 + 1:02}" for each in months) if len(months) <= MAX_LISTED else ""
        since = Condition("time >= ?", (start,)) if start else EVERYTHING
        return self.narrowed(since & Condition("time < ?", (end,)) if end else since, hint)

    def said_by(self, db: Database, name: str) -> "Scope":
        """Narrow it to a speaker. Any part of a name will do: "dana" is Dana Whitfield."""
        parts = set(words(name))
        names = [name, *(each for each in _senders(db) if parts and parts <= set(words(each)))]
        named = Condition("sender IN (SELECT value FROM json_each(?))", (names,))
        if ":" in name:
            return self.narrowed(named | Condition("handle = ?", (name,)))
        return self.narrowed(named, f"about: ({all_of(parts)})" if parts else "")


def scope_of(db: Database, reader: Reader, filters: Filters) -> Scope:
    """Return the scope for all the filters but `person`."""
    rooms, in_chat = readable_rooms(db, reader), None
    if filters.chat:
        named = _rooms_called(db, filters.chat)
        query = "SELECT DISTINCT room_id FROM passages WHERE title = ? AND title != ''"
        titled = {row[0] for row in db.run(query, filters.chat)}
        rooms = {key: size for key, size in rooms.items() if key in named or key in titled}
        if titled:
            in_chat = Condition("title = ? AND title != ''", (filters.chat,))
            in_chat = in_chat | _among(named) if named else in_chat
    where = _among(rooms) & readable(reader) if reader.joined else _among(rooms)
    if filters.asking is not None:
        where &= Condition("message_id IS NOT ?", (filters.asking,))
    size, total = sum(rooms.values()), db.value("SELECT sum(size) FROM rooms") or 0
    if 0 < len(rooms) <= MAX_LISTED and 2 * size < total:
        scope = Scope(where, rooms, (any_of(f"§{key}" for key in rooms),), size)
    else:
        scope = Scope(where, rooms, (), total)
    if in_chat:
        scope = scope.narrowed(in_chat)
    if filters.only is not EVERYTHING:
        scope = scope.narrowed(filters.only)
    return scope.between(db, filters.start, filters.end) if filters.start or filters.end else scope


def any_of(tokens: Iterable[str]) -> str:
    return " OR ".join(f'"{token}"' for token in tokens)  # Words hold no punctuation, and so no syntax.


def all_of(tokens: Iterable[str]) -> str:
    return " AND ".join(f'"{token}"' for token in tokens)


def joined(expressions: Iterable[str]) -> str:
    return " AND ".join(f"({each})" for each in expressions)


def _among(rooms: Iterable[RoomId]) -> Condition:
    return Condition("+room_id IN (SELECT value FROM json_each(?))", (list(rooms),))


def _rooms_called(db: Database, name: str) -> set[RoomId]:
    def plain(text: str) -> str:
        return fold(text).lstrip("#")

    rooms = db.run("SELECT id, name, chat FROM rooms")
    return {key for key, called, chat in rooms if plain(name) in map(plain, (called, chat, chat.partition(":")[2]))}


def _senders(db: Database) -> list[str]:
    """Return each sender once. Unlike DISTINCT, this skips from one to the next."""
    query = """WITH RECURSIVE each(name) AS (
                   SELECT '' UNION ALL
                   SELECT (SELECT min(sender) FROM passages WHERE sender > name) FROM each WHERE name IS NOT NULL)
               SELECT name FROM each WHERE name != ''"""
    return [row[0] for row in db.run(query)]
