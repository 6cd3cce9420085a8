"""The indexes pick a bounded set of candidates, and `ranking` orders them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from nanoclaw.core.feature import hooks
from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.ids import SessionId
from nanoclaw.features.recall import ranking
from nanoclaw.features.recall.dates import DAYS_AFTER, Period, named_period
from nanoclaw.features.recall.english import forms
from nanoclaw.features.recall.ranking import Query, Window
from nanoclaw.features.recall.store import matching
from nanoclaw.features.recall.store.archive import Passage, PassageId, around
from nanoclaw.features.recall.store.audience import Reader
from nanoclaw.features.recall.store.meaning import Meaning
from nanoclaw.features.recall.store.scope import Filters, Scope, scope_of
from nanoclaw.features.recall.words import query_words, words

MAX_WORDS = 200  # Of a query.
CANDIDATES = 60
OF_PERIOD = 30  # More candidates, from the period that a query names.
PAUSE = timedelta(days=1)  # After a longer one, a chat is about something else.
_AMONG = "id IN (SELECT value FROM json_each(?))"


def search(
    db: Database,
    reader: Reader,
    query: str,
    filters: Filters,
    limit: int,
    meaning: Meaning | None = None,
    now: datetime | None = None,
) -> list[Passage]:
    """Search the archive, best first. Given `now`, in the home's zone, a date that the query names counts too.

    A query with no words is looked for as it stands, and an empty one matches all.
    """
    if not (anyone := scope_of(db, reader, filters)).rooms:
        return []
    scope = anyone.said_by(db, filters.person) if filters.person else anyone
    if not (wanted := list(dict.fromkeys(forms(word)[0] for word in query_words(query)))[:MAX_WORDS]):
        return _distinct(db, _latest(db, scope.narrowed(Condition("instr(text, ?)", (query.strip(),))), 3 * limit))[
            :limit
        ]
    period = named_period(query, now) if now else None
    if period and period.relative and _latest(db, scope.between(db, period.start, period.end), 1):
        wanted = [word for word in wanted if word not in words(period.words)] or wanted
    counts = matching.count(db, scope, wanted)
    found = matching.candidates(db, scope, counts, CANDIDATES + limit)
    if filters.person:  # What a person answered is often found by the words of whoever asked.
        found += matching.candidates(db, anyone, counts, CANDIDATES + limit)
    if period:
        found += _from_period(db, scope, counts, period)
    likeness = meaning.likeness(db, query, _topic(db, query, found), scope, limit) if meaning else None
    windows = _windows(db, reader, [*found, *(likeness.best if likeness else ())], scope)
    rarities = {word: ranking.rarity(count, scope.indexed) for word, count in counts.items()}
    alike = likeness.of(db, (each for window in windows for each in window.near)) if likeness else {}
    scores = ranking.scores(Query(query, rarities, period), windows, alike)
    hits = [window.passage for window in windows if window.passage.id in scores]
    hits.sort(key=lambda each: (round(scores[each.id], 6), each.time), reverse=True)
    return _distinct(db, hits[: 3 * limit])[:limit]


def fused(db: Database, results: Sequence[Sequence[Passage]], limit: int) -> list[Passage]:
    """Merge the results for several wordings by their ranks. What several found comes before what one did."""
    scores: dict[Passage, float] = {}
    for result in results:
        for rank, passage in enumerate(result):
            scores[passage] = scores.get(passage, 0) + 1 / (rank + 3)
    return _distinct(db, sorted(scores, key=scores.__getitem__, reverse=True))[:limit]


def note_recalled(db: Database, session_id: SessionId, passages: Iterable[Passage]) -> None:
    """Record what a session recalled, so that forgetting finds its transcript.

    An entry stands for the words that it quotes.
    """
    shown = list(passages)
    shown += [each for sources_of in hooks("passage_sources") for each in sources_of(db, shown)]
    with db.transaction(durable=False):
        for each in {(each.room_id, each.sender, each.handle, each.message_id or 0) for each in shown}:
            db.run("INSERT OR IGNORE INTO recalled VALUES (?, ?, ?, ?, ?)", session_id, *each)


def _latest(db: Database, scope: Scope, limit: int) -> list[Passage]:
    query = f"SELECT * FROM passages WHERE {scope.where.sql} ORDER BY time DESC, id DESC LIMIT ?"
    return db.all(Passage, query, *scope.where.values, limit)


def _from_period(db: Database, scope: Scope, counts: dict[str, int], period: Period) -> list[PassageId]:
    """Return what matches best in and just after a period. Where little does, its last passages too."""
    found = matching.candidates(
        db, scope.between(db, period.start, period.end + timedelta(days=DAYS_AFTER)), counts, OF_PERIOD
    )
    if len(found) < OF_PERIOD:
        found += [each.id for each in _latest(db, scope.between(db, period.start, period.end), OF_PERIOD)]
    return found


def _topic(db: Database, query: str, found: Sequence[PassageId]) -> str:
    """Return the query without the speakers that it names. With them, it would be most like "Thanks, Dana!"."""
    senders = db.run(f"SELECT DISTINCT sender FROM passages NOT INDEXED WHERE {_AMONG}", found)
    names = {word for (sender,) in senders for word in words(sender)}
    return " ".join(part for part in query.split() if names.isdisjoint(words(part))) or query


def _windows(db: Database, reader: Reader, candidates: Sequence[PassageId], scope: Scope) -> list[Window]:
    """Return the windows of the candidates and their neighbours, which may hold the answer and none of the query's
    words.
    """

    def unbroken(passage: Passage, side: Sequence[Passage]) -> list[Passage]:
        """Return one side as far as the reader may read it, and up to a pause. An answer may come after one."""
        for at, (last, each) in enumerate(pairwise([passage, *side])):
            if (at and abs(each.time - last.time) > PAUSE) or not reader.was_there(each.room_id, each.time):
                return list(side[:at])
        return list(side)

    windows: dict[PassageId, Window] = {}
    for passage in db.all(Passage, f"SELECT * FROM passages WHERE {_AMONG}", candidates):
        earlier, later = around(db, passage, ranking.REACH + ranking.NEAR)
        line = [*earlier[::-1], passage, *later]
        for at in range(max(len(earlier) - ranking.NEAR, 0), min(len(earlier) + ranking.NEAR + 1, len(line))):
            if (each := line[at]) is passage or each.id not in windows:
                windows[each.id] = Window(each, unbroken(each, line[:at][::-1]), unbroken(each, line[at + 1 :]))
    query = f"SELECT id FROM passages NOT INDEXED WHERE {_AMONG} AND {scope.where.sql}"
    return [windows[row[0]] for row in db.run(query, list(windows), *scope.where.values)]


def _distinct(db: Database, passages: Sequence[Passage]) -> list[Passage]:
    """Drop repeats. One message may have come live, in an export and from a source."""
    first: dict[object, Passage] = {}
    for each in passages:
        chat = db.value("SELECT chat FROM rooms WHERE id = ?", each.room_id)
        first.setdefault((chat, each.ref, each.text, each.handle or each.id), each)
    return list(first.values())


def copy_recalled(db: Database, source: SessionId, target: SessionId) -> None:
    """Note that all which one session recalled may have reached another, where forgetting must find it."""
    query = """INSERT OR IGNORE INTO recalled
               SELECT ?, room_id, sender, handle, message_id FROM recalled WHERE session_id = ?"""
    db.run(query, target, source)
