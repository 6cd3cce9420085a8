"""Passages: putting them in, taking them out, and reading them in order."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import NewType
from zoneinfo import ZoneInfo

from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.ids import MessageId
from nanoclaw.core.vault import Vault
from nanoclaw.features.recall.store.audience import RoomId
from nanoclaw.features.recall.words import date_words, fold, words

PassageId = NewType("PassageId", int)

# A batch is one transaction, for which a running host may have to wait.
BATCH_PASSAGES = 250
BATCH_CHARACTERS = 100_000
MAX_QUOTE = 500


_SHOWN = ("text", "sender", "title", "link", "ref")  # The fields of a draft that a model may come to read.


@dataclass(frozen=True)
class Draft:
    """A passage on its way in. The fields are explained at the table `passages`."""

    room_id: RoomId
    key: str
    ref: str | int
    time: datetime
    text: str
    sender: str = ""
    handle: str = ""
    thread: str = ""
    title: str = ""
    link: str = ""
    message_id: MessageId | None = None
    item_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class Passage(Draft):
    id: PassageId
    words: str
    about: str

    @property
    def by_agent(self) -> bool:
        return self.handle.startswith("agent:")


@dataclass(frozen=True)
class Quote:
    """Words that really are in that passage."""

    passage: Passage
    text: str


@dataclass
class Tally:
    added: int = 0
    known: int = 0
    forgotten: int = 0


class Archive:
    def __init__(self, db: Database, vault: Vault, zone: ZoneInfo) -> None:
        self.db = db
        self.zone = zone
        self.vault = vault

    def add(self, drafts: Iterable[Draft]) -> Tally:
        """Add passages, in constant memory. A draft whose key is known replaces that passage if its text differs."""
        tally = Tally()
        for batch in _batches(each for each in drafts if each.text.strip()):
            self._add(self._redacted(batch), tally)
        return tally

    def _redacted(self, batch: list[Draft]) -> list[Draft]:
        texts = "\n".join(str(getattr(each, name)) for each in batch for name in _SHOWN)
        if self.vault.redact(texts) == texts:
            return batch
        return [
            replace(each, **{name: self.vault.redact(str(getattr(each, name))) for name in _SHOWN})  # type: ignore[arg-type]
            for each in batch
        ]

    def _add(self, batch: list[Draft], tally: Tally) -> None:
        query = "SELECT text FROM passages WHERE room_id = ? AND key = ?"
        stored = {(each.room_id, each.key): self.db.value(query, each.room_id, each.key) for each in batch}
        new = [each for each in batch if stored[each.room_id, each.key] != each.text]
        indexed = {each: self._indexed(each) for each in new}
        with self.db.transaction(durable=False):
            wanted = self._not_forgotten(new)
            for each in wanted:
                if stored[each.room_id, each.key] is not None:
                    self.db.run("DELETE FROM passages WHERE room_id = ? AND key = ?", each.room_id, each.key)
            added = self._insert([(*vars(each).values(), *indexed[each]) for each in wanted]) if wanted else 0
        tally.added += added
        tally.forgotten += len(new) - len(wanted)
        tally.known += len(batch) - len(new) + len(wanted) - added

    def _indexed(self, draft: Draft) -> tuple[str, str]:
        about = [*words(f"{draft.sender} {draft.title}"), *date_words(draft.time.astimezone(self.zone))]
        return " ".join(words(draft.text)), " ".join(about)

    def _not_forgotten(self, drafts: list[Draft]) -> list[Draft]:
        query = """SELECT kind, name, until FROM forgotten UNION ALL
                   SELECT 'room', id, until FROM forgotten AS f CROSS JOIN rooms ON kind = 'chat' AND chat = f.name"""
        until = {(kind, name): datetime.fromisoformat(time) for kind, name, time in self.db.run(query)}

        def is_forgotten(draft: Draft) -> bool:
            person = ("handle", draft.handle) if draft.handle else ("sender", fold(draft.sender))
            return any(key in until and draft.time <= until[key] for key in (person, ("room", draft.room_id)))

        return [each for each in drafts if not is_forgotten(each)]

    def _insert(self, rows: Sequence[Sequence[object]]) -> int:
        # One statement, because the index writes a new segment after each.
        columns = [*(field.name for field in fields(Draft)), "words", "about"]
        marks = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
        query = f"INSERT OR IGNORE INTO passages ({', '.join(columns)}) VALUES {marks}"
        return self.db.run(query, *(value for row in rows for value in row)).rowcount


def _batches(drafts: Iterable[Draft]) -> Iterator[list[Draft]]:
    batch: list[Draft] = []
    size = 0
    for draft in drafts:
        batch.append(draft)
        size += len(draft.text)
        if len(batch) == BATCH_PASSAGES or size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def remove(db: Database, which: Condition) -> int:
    """Remove passages, in short transactions. The search for each batch happens outside them."""
    ids = [row[0] for row in db.run(f"SELECT id FROM passages WHERE {which.sql}", *which.values)]
    for start in range(0, len(ids), BATCH_PASSAGES):
        db.run("DELETE FROM passages WHERE id IN (SELECT value FROM json_each(?))", ids[start : start + BATCH_PASSAGES])
    return len(ids)


def quote(passage: Passage, words: str) -> Quote | None:
    """Return the passage's own spelling of those words. Case, spacing and the shape of quotation marks may differ."""
    marks = "['\"\u2018\u2019\u201c\u201d]"
    pattern = r"\s+".join(re.sub(marks, marks, re.escape(word)) for word in words[:MAX_QUOTE].split())
    match = re.search(pattern, passage.text, re.IGNORECASE) if pattern else None
    return Quote(passage, match[0]) if match else None


def get(db: Database, passage_id: PassageId | None) -> Passage | None:
    return db.one(Passage, "SELECT * FROM passages WHERE id = ?", passage_id)


def after(db: Database, cursor: int, limit: int) -> list[Passage]:
    """Return the next passages, whoever may read them. This is for passes over the whole archive."""
    return db.all(Passage, "SELECT * FROM passages WHERE id > ? ORDER BY id LIMIT ?", cursor, limit)


def around(db: Database, passage: Passage, count: int) -> tuple[list[Passage], list[Passage]]:
    """Return what came before and after it in its thread, nearest first. They share its room, and so its audience."""

    def side(thread: str, sign: str, order: str) -> list[Passage]:
        return db.all(
            Passage,
            f"""SELECT * FROM passages WHERE room_id = ? AND thread = ? AND (time, id) {sign} (?, ?)
                ORDER BY time {order}, id {order} LIMIT ?""",
            passage.room_id,
            thread,
            passage.time,
            passage.id,
            count,
        )

    earlier = side(passage.thread, "<", "DESC")
    if not passage.thread:  # A thread is named after the message that opened it, which is in the main line.
        return earlier, side(passage.key, ">", "ASC") or side("", ">", "ASC")
    if len(earlier) < count:
        query = "SELECT * FROM passages WHERE room_id = ? AND key = ?"
        earlier += db.all(Passage, query, passage.room_id, passage.thread)
    return earlier, side(passage.thread, ">", "ASC")


def newest(db: Database) -> Passage | None:
    return db.one(Passage, "SELECT * FROM passages ORDER BY id DESC LIMIT 1")


def counts(db: Database) -> tuple[int, int]:
    """Return how many passages there are, and how many messages wait to become one."""
    return db.value("SELECT coalesce(sum(size), 0) FROM rooms"), db.value("SELECT count(*) FROM unarchived")


def of_message(db: Database, room_id: RoomId, message_id: MessageId | None) -> list[Passage]:
    return db.all(Passage, "SELECT * FROM passages WHERE message_id = ? AND +room_id = ?", message_id, room_id)


def latest_by_people(db: Database, room_id: RoomId, limit: int) -> list[Passage]:
    query = """SELECT * FROM passages WHERE room_id = ? AND message_id AND handle NOT LIKE 'agent:%'
               ORDER BY id DESC LIMIT ?"""
    return db.all(Passage, query, room_id, limit)


def room_name(db: Database, room_id: RoomId) -> str:
    return str(db.value("SELECT name FROM rooms WHERE id = ?", room_id))


def leave_out(db: Database, message_id: MessageId) -> None:
    """Keep a message out of the archive."""
    db.run("DELETE FROM unarchived WHERE message_id = ?", message_id)
