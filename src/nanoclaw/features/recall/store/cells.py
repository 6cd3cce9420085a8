"""An index of vectors, which finds those near a query without reading the others.

Each vector goes to the cell with the nearest centre, and a full cell is split in two. A search reads the sketches of
the cells nearest to the query, and then the whole vectors of the best of those. The index lives in the database, so
that transactions, backups and forgetting cover it. A library's index in a file of its own would escape all three.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from nanoclaw.core.store.database import Database
from nanoclaw.features.recall.models import DIMENSIONS
from nanoclaw.features.recall.store.archive import PassageId
from nanoclaw.features.recall.store.scope import Scope

Array = NDArray[Any]

SCALE = 127  # Vectors are stored as bytes.
MAX_CELL = 512
BATCH = 1000  # Vectors that are filed in one transaction.
MAX_SKETCHES = 128_000  # That a search reads at a time.
MAX_HINTED = 10_000  # If the index of words lists no more passages for the filters, all their sketches are read.
SHORTLIST = 600  # Whole vectors that a search reads at a time.
FEW_ROOMS = 16  # For more, reading a whole cell is quicker than looking up each room in it.
_AMONG = "IN (SELECT value FROM json_each(?))"
_SIGNS = numpy.unpackbits(numpy.arange(256, dtype="uint8")[:, None], axis=1).astype("float32") * 2 - 1  # Of each byte.


@dataclass(frozen=True)
class Cells:
    ids: Array
    centres: Array

    @classmethod
    def load(cls, db: Database) -> "Cells":
        rows = db.run("SELECT id, centre FROM cells ORDER BY id").fetchall()
        return cls(numpy.array([row[0] for row in rows]), unpacked([row[1] for row in rows]))

    def nearness(self, vectors: Array) -> Array:
        return numpy.asarray(vectors @ self.centres.T / numpy.linalg.norm(self.centres, axis=1).clip(1e-6))


def packed(vector: Array) -> bytes:
    return bytes((vector * SCALE).round().astype("int8").tobytes())


def unpacked(stored: Sequence[bytes]) -> Array:
    octets: Array = numpy.frombuffer(b"".join(stored), "int8").reshape(-1, DIMENSIONS)
    return numpy.asarray(octets * numpy.float32(1 / SCALE))


def file_more(db: Database, table: str) -> int:
    """File the next vectors of a table, and return how many. An index of another table is dropped first."""
    with db.transaction(durable=False):
        if db.value("SELECT vectors FROM cells LIMIT 1") not in (None, table):
            db.empty("sketches")
            db.empty("cells")
        query = f"""SELECT room_id, id, vector FROM {table} CROSS JOIN passages ON id = passage_id
                    WHERE passage_id > (SELECT coalesce(max(passage_id), 0) FROM sketches)
                    ORDER BY passage_id LIMIT ?"""
        if not (rows := db.run(query, BATCH).fetchall()):
            return 0
        if not len((cells := Cells.load(db)).ids):
            _make(db, table, rows)
            return len(rows)
        vectors = unpacked([row[2] for row in rows])
        nearest = cells.nearness(vectors).argmax(axis=1)
        _sketch(db, cells.ids[nearest].tolist(), rows, vectors - cells.centres[nearest])
        for cell_id, added in numpy.transpose(numpy.unique(cells.ids[nearest], return_counts=True)).tolist():
            if db.value("UPDATE cells SET size = size + ? WHERE id = ? RETURNING size", added, cell_id) > MAX_CELL:
                _remake(db, cell_id)
        return len(rows)


def remake_shrunken(db: Database) -> None:
    """Remake each cell that has lost a vector, so that nothing of that is left in its centre."""
    query = "SELECT id FROM cells WHERE size != (SELECT count(*) FROM sketches WHERE cell_id = cells.id)"
    with db.transaction(durable=False):
        for (cell_id,) in db.run(query).fetchall():
            _remake(db, cell_id)


def nearest(db: Database, table: str, vector: Array, scope: Scope, limit: int) -> list[PassageId]:
    """Return the passages in the scope that are nearest to a vector. Where there are very many, some may be missed."""
    allowed = scope.where
    query = f"""SELECT id, vector FROM (SELECT value AS wanted FROM json_each(?))
                CROSS JOIN passages NOT INDEXED ON id = wanted CROSS JOIN {table} ON passage_id = id
                WHERE {allowed.sql} LIMIT ?"""
    hinted = scope.hinted(db, MAX_HINTED)
    few = scope.listed(db, SHORTLIST) if hinted is None else None
    rows: list[tuple[PassageId, bytes]] = []
    for likely in _by_sketches(db, vector, scope, hinted) if few is None else [few]:
        rows += db.run(query, likely, *allowed.values, SHORTLIST).fetchall()
        if len(rows) >= limit:
            break
    return [rows[at][0] for at in numpy.argsort(-(unpacked([row[1] for row in rows]) @ vector))[:limit]]


def _by_sketches(db: Database, vector: Array, scope: Scope, hinted: list[int] | None) -> Iterator[list[int]]:
    """Yield the passages of the scope's rooms, best first: those of the nearest cells, then of the next nearest."""
    cells, rooms, size = Cells.load(db), list(scope.rooms), sum(scope.rooms.values())
    if not len(cells.ids):
        return
    of_centre = cells.centres @ vector
    # The mean distance from the centre in one dimension, since all vectors have the length 1.
    spread = 0.8 * numpy.sqrt((1 - numpy.square(cells.centres).sum(axis=1)).clip(0.01) / DIMENSIONS)
    of_byte = vector.reshape(-1, 8) @ _SIGNS.T

    def ranked(where: str, *values: object) -> Iterator[list[int]]:
        # As three long texts, since a row for each sketch would take several times as long.
        columns = "group_concat(passage_id), group_concat(cell_id), group_concat(hex(signs), '')"
        *numbers, signs = db.run(f"SELECT {columns} FROM sketches {where}", *values).fetchone()
        if not signs:
            return
        passages, cell_ids = (numpy.fromstring(each, "int64", sep=",") for each in numbers)
        at = numpy.searchsorted(cells.ids, cell_ids).clip(max=len(cells.ids) - 1)  # A cell may be newer than `cells`.
        octets = numpy.frombuffer(bytes.fromhex(signs), "uint8").reshape(len(passages), -1)
        guess = of_centre[at] + spread[at] * sum(map(numpy.take, of_byte, octets.T))
        best_first = passages[numpy.argsort(-guess)]
        for start in range(0, len(best_first), SHORTLIST):
            yield best_first[start : start + SHORTLIST].tolist()

    if hinted is not None:
        yield from ranked(f"WHERE passage_id {_AMONG} AND +room_id {_AMONG}", hinted, rooms)
        return
    if size <= MAX_SKETCHES:
        yield from ranked(f"WHERE room_id {_AMONG}", rooms)
        return
    order, step = cells.ids[numpy.argsort(-cells.nearness(vector))].tolist(), len(cells.ids) * MAX_SKETCHES // size + 1
    room = "room_id" if len(rooms) <= FEW_ROOMS else "+room_id"
    for start in range(0, len(order), step):
        yield from ranked(f"WHERE cell_id {_AMONG} AND {room} {_AMONG}", order[start : start + step], rooms)


def _remake(db: Database, cell_id: int) -> None:
    if table := db.value("DELETE FROM cells WHERE id = ? RETURNING vectors", cell_id):
        query = f"SELECT room_id, passage_id, vector FROM sketches JOIN {table} USING (passage_id) WHERE cell_id = ?"
        rows = db.run(query, cell_id).fetchall()
        db.run("DELETE FROM sketches WHERE cell_id = ?", cell_id)
        if rows:
            _make(db, table, rows)


def _make(db: Database, table: str, rows: Sequence[Any]) -> None:
    """Put the rows, each a room, a passage and its vector, into as many new cells as they need."""
    vectors = unpacked([row[2] for row in rows])
    if len(rows) > MAX_CELL:
        for half in _halves(vectors):
            _make(db, table, [rows[at] for at in half])
        return
    centre = packed(vectors.mean(axis=0))
    cell_id = db.insert("cells", vectors=table, size=len(rows), centre=centre)
    _sketch(db, [cell_id] * len(rows), rows, vectors - unpacked([centre]))


def _halves(vectors: Array) -> list[Array]:
    """Return the positions of two groups of near vectors (2-means), of which neither is tiny."""
    centred = vectors - vectors.mean(axis=0)
    direction = centred[0]
    for _ in range(4):  # Towards the direction in which they differ most.
        direction = centred.T @ (centred @ direction)
    along, least = centred @ direction, len(vectors) // 8 + 1
    for _ in range(3):
        order = numpy.argsort(along)
        halves = numpy.split(order, [numpy.clip((along < 0).sum(), least, len(vectors) - least)])
        low, high = (centred[half].mean(axis=0) for half in halves)
        along = (centred - (low + high) / 2) @ (high - low)
    return halves


def _sketch(db: Database, cell_ids: Sequence[int], rows: Sequence[Any], offsets: Array) -> None:
    signs = map(bytes, numpy.packbits(offsets > 0, axis=1))
    values = [each for cell, row, bits in zip(cell_ids, rows, signs, strict=True) for each in (cell, *row[:2], bits)]
    db.run(f"INSERT INTO sketches VALUES {', '.join(['(?, ?, ?, ?)'] * len(rows))}", *values)
