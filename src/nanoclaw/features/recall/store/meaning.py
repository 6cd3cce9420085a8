"""Search by meaning, beside that by words. It needs the `embeddings` extra, which is imported only when it is used."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from statistics import fmean
from typing import TYPE_CHECKING, Any

from nanoclaw.core.errors import UserError
from nanoclaw.core.home import Home
from nanoclaw.core.store.database import LOCK_POLL_SECONDS, Database
from nanoclaw.features.recall.english import is_english, may_be_english
from nanoclaw.features.recall.models import ENGLISH, MISSING_PART, MODELS, Model
from nanoclaw.features.recall.store import archive
from nanoclaw.features.recall.store.archive import Passage, PassageId
from nanoclaw.features.recall.store.scope import Scope

if TYPE_CHECKING:
    from numpy.typing import NDArray

BATCH = 32
CANDIDATES = 50


@dataclass(frozen=True)
class Likeness:
    """The passages' likeness to one query, of which each model has made a vector. `best` are those nearest to it."""

    home: Home
    vectors: dict[Model, NDArray[Any]]
    best: list[PassageId]

    def of(self, db: Database, passages: Iterable[Passage]) -> dict[PassageId, float]:
        """Return 0 for what is unrelated, and about 1 for a good match."""
        from nanoclaw.features.recall.store.cells import unpacked

        texts = {each.id: each.text for each in passages}
        opinions: dict[PassageId, list[float]] = {}
        for model, vector in self.vectors.items():
            query = f"SELECT passage_id, vector FROM {model.table} WHERE passage_id IN (SELECT value FROM json_each(?))"
            rows = db.run(query, list(texts)).fetchall()
            shares = (unpacked([row[1] for row in rows]) @ vector - model.unrelated(self.home, vector)) / model.gain
            for (key, _), share in zip(rows, shares.tolist(), strict=True):
                # To the English model, all texts of another language are much alike.
                if model is not ENGLISH or key not in opinions or is_english(texts[key]):
                    opinions.setdefault(key, []).append(share)
        return {key: max(fmean(shares), 0) for key, shares in opinions.items()}


@dataclass(frozen=True)
class Meaning:
    """The models that a home has. The vectors of the first are indexed, and the other helps to rank."""

    home: Home
    models: Sequence[Model]

    @classmethod
    def of(cls, home: Home) -> Meaning | None:
        """Return None until `ncl history embed` has been run."""
        return cls(home, models) if (models := [each for each in MODELS if each.folder(home).exists()]) else None

    def is_behind(self, db: Database) -> bool:
        return self._unfiled(db) or any(archive.after(db, _cursor(db, model), 1) for model in self.models)

    def backlog(self, db: Database) -> int:
        """Return how many passages lack a vector."""
        done = min(_cursor(db, model) for model in self.models)
        return int(db.value("SELECT count(*) FROM passages WHERE id > ?", done))

    def embed_more(self, db: Database) -> int:
        """Embed one batch and index one. Return how many passages were embedded."""
        if not find_spec("numpy"):
            raise UserError(MISSING_PART)
        from nanoclaw.features.recall.store import cells

        cursors = {model: _cursor(db, model) for model in self.models}
        passages = archive.after(db, min(cursors.values()), BATCH)
        rows = [
            (model.table, cells.packed(model.encode(self.home, _embedded_text(model, each))), each.id)
            for model, cursor in cursors.items()
            for each in passages
            if each.id > cursor
        ]
        if rows:
            with db.transaction(durable=False):
                for table, *values in rows:
                    db.run(f"INSERT OR IGNORE INTO {table} SELECT id, ? FROM passages WHERE id = ?", *values)
        if self._unfiled(db):
            cells.file_more(db, self.models[0].table)
        return len(passages)

    def catch_up(self, db: Database) -> None:
        """Get ready for a search: embed a batch of new passages, and index all the vectors that there are."""
        self.embed_more(db)
        from nanoclaw.features.recall.store import cells

        while self._unfiled(db) and cells.file_more(db, self.models[0].table):
            time.sleep(2 * LOCK_POLL_SECONDS)  # A running host must get its turn to write.

    def likeness(self, db: Database, query: str, topic: str, scope: Scope, limit: int) -> Likeness:
        """`topic` is the query without the speakers that it names."""
        first = self.models[0]
        used = self.models if may_be_english(query) else [first]
        vectors = {model: model.encode(self.home, topic if model is ENGLISH else query) for model in used}
        from nanoclaw.features.recall.store import cells

        return Likeness(
            self.home, vectors, cells.nearest(db, first.table, vectors[first], scope, max(limit, CANDIDATES))
        )

    def _unfiled(self, db: Database) -> bool:
        """Whether the index lacks some of the first model's vectors."""
        filed = "SELECT max(passage_id) FROM sketches WHERE (SELECT vectors FROM cells LIMIT 1) = ?"
        return _cursor(db, self.models[0]) > (db.value(filed, self.models[0].table) or 0)


def _cursor(db: Database, model: Model) -> int:
    return db.value(f"SELECT max(passage_id) FROM {model.table}") or 0


def _embedded_text(model: Model, passage: Passage) -> str:
    """Return what a passage's vector is made from. The English model would make too much of a name."""
    speaker = f"{passage.sender}: " if passage.sender and model is not ENGLISH else ""
    return f"{passage.title} {speaker}{passage.text}"


def any_embedded(db: Database) -> bool:
    return any(_cursor(db, model) for model in MODELS)


def forget_all(db: Database) -> None:
    with db.transaction():
        for table in ("sketches", "cells", *(model.table for model in MODELS)):
            db.empty(table)


def forget_traces(db: Database) -> None:
    """Take what is left of deleted vectors out of the index."""
    if find_spec("numpy") and db.value("SELECT 1 FROM cells LIMIT 1"):
        from nanoclaw.features.recall.store import cells

        cells.remake_shrunken(db)
    else:  # The index is made again when the optional part is back.
        with db.transaction():
            db.empty("sketches")
            db.empty("cells")
