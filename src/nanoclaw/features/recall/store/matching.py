"""Finds the passages that hold a query's words, reading a bounded part of the index."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, combinations

from nanoclaw.core.store.database import Database
from nanoclaw.features.recall.english import forms
from nanoclaw.features.recall.ranking import rarity
from nanoclaw.features.recall.store.archive import PassageId
from nanoclaw.features.recall.store.scope import Scope, any_of, joined

RAREST = 24  # Of a query's words, these many are used.
MAX_SCORED = 2000  # Matches of the rarest words that are all looked at.
MAX_COMMON = 400  # Matches of the other words that are.


def count(db: Database, scope: Scope, wanted: Sequence[str]) -> dict[str, int]:
    """Return about how many passages hold each word, rarest first. Words that none holds are left out."""

    def matches(word: str) -> int:
        expression = joined([any_of(forms(word)), *scope.in_rooms])
        query = """SELECT count(*), min(rowid), max(rowid)
                   FROM (SELECT rowid FROM passage_index(?) ORDER BY rowid DESC LIMIT ?)"""
        found, reached, newest = db.run(query, expression, MAX_SCORED + 1).fetchone()
        if found <= MAX_SCORED:
            return int(found)
        oldest = db.value("SELECT rowid FROM passage_index(?) ORDER BY rowid LIMIT 1", expression) or reached
        return int(max(found, min(found * (newest - oldest) // (newest - reached), scope.indexed)))

    counts = {word: matches(word) for word in wanted}
    return {word: counts[word] for word in sorted(filter(counts.get, counts), key=counts.__getitem__)[:RAREST]}


def candidates(db: Database, scope: Scope, counts: Mapping[str, int], limit: int) -> list[PassageId]:
    """Return the passages with the most and the rarest of the words that `count` returned."""
    weights = {form: (word, rarity(each, scope.indexed)) for word, each in counts.items() for form in forms(word)}
    query = f"""SELECT id, passages.words || ' ' || passages.about
                FROM passage_index(?) CROSS JOIN passages ON id = passage_index.rowid
                WHERE {scope.where.sql} ORDER BY passage_index.rowid DESC LIMIT ?"""

    def scored(expression: str, most: int) -> dict[PassageId, float]:
        rows = db.run(query, joined([expression, *scope.in_rooms, *scope.hints]), *scope.where.values, most)
        held = ((key, {weights[form] for form in weights.keys() & text.split()}) for key, text in rows.fetchall())
        return {key: round(sum(weight for _, weight in found), 6) for key, found in held}

    terms = [f"({any_of(forms(word))})" for word in counts]
    rare = sum(sofar <= MAX_SCORED for sofar in accumulate(counts.values()))
    of_common: dict[PassageId, float] = {}
    for expression in _ever_looser(terms[rare:]):
        of_common |= scored(expression, MAX_COMMON)
        if len(of_common) >= MAX_COMMON:
            break
    found = of_common | (scored(" OR ".join(terms[:rare]), MAX_SCORED) if rare else {})
    return sorted(found, key=lambda key: (found[key], key), reverse=True)[:limit]


def _ever_looser(terms: Sequence[str]) -> Iterator[str]:
    """Yield expressions for all the terms, for ever fewer of the rarest, and at last for each alone."""
    if len(terms) > 1:
        yield joined(terms)
    for size in range(min(len(terms) - 1, 5), 1, -1):
        yield " OR ".join(f"({joined(each)})" for each in combinations(terms[: size + 1], size))
    yield from terms
