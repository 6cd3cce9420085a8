"""The archive: its sources and its index."""

import time
from collections.abc import Iterator
from datetime import timedelta
from importlib.util import find_spec

from nanoclaw.core.commands.call import Call
from nanoclaw.core.health import Check, Finding
from nanoclaw.core.store import agents
from nanoclaw.features.recall.models import MULTILINGUAL
from nanoclaw.features.recall.store import mirror
from nanoclaw.features.recall.store.archive import counts, newest
from nanoclaw.features.recall.store.audience import Reader
from nanoclaw.features.recall.store.meaning import Meaning
from nanoclaw.features.recall.store.scope import Filters
from nanoclaw.features.recall.store.search import search

STALE_SOURCE = timedelta(days=1)
SLOW_SEARCH_SECONDS = 2
LEAST_COVERAGE, USUAL_LAG = 0.95, 100


def _sources(call: Call) -> Iterator[Finding]:
    for source in mirror.every(call.db):
        check, sync = f"source {source.name}", f"`ncl sources sync {source.name}`"
        if source.problem:
            works = source.problem.startswith(mirror.PARTLY)
            yield Finding(check, works, f"{source.problem} Mend that, and run {sync}.", degraded=works)
        elif not source.synced_at:
            yield Finding(check, False, f"Its first sync has not finished. If none is running, run {sync}.")
        else:
            when = f"{source.synced_at.astimezone(call.settings.zone):%F %R}"
            stale = call.now - source.synced_at > STALE_SOURCE
            yield Finding(
                check, True, f"Not synced since {when}. Run {sync}." if stale else f"synced {when}", degraded=stale
            )


def _embeddings(call: Call) -> Iterator[Finding]:
    if not (meaning := Meaning.of(call.home)):
        return
    if not find_spec("fastembed") or (MULTILINGUAL in meaning.models and not find_spec("ctranslate2")):
        yield Finding("embeddings", False, "Their optional part is missing. Run `ncl history embed`.")
    elif MULTILINGUAL not in meaning.models:
        yield Finding("embeddings", True, "English only. `ncl history embed` adds other languages.")


def _search_latency(call: Call) -> Iterator[Finding]:
    """Time a search for words that are known to be there, through the index of words."""
    query = last.text[:60] if (last := newest(call.db)) else "anything"
    began = time.perf_counter()
    search(call.db, Reader(agents.first(call.db).id), query, Filters(), 10)
    slow = (seconds := time.perf_counter() - began) > SLOW_SEARCH_SECONDS
    remedy = ". See what else keeps the machine and its disk busy." if slow else ""
    yield Finding("search latency", True, f"{1000 * seconds:,.0f} ms{remedy}", degraded=slow)


def _index_coverage(call: Call) -> Iterator[Finding]:
    stored, waiting = counts(call.db)
    missing = waiting + (models.backlog(call.db) if (models := Meaning.of(call.home)) else 0)
    share = 1 - missing / (stored + waiting or 1)
    behind = share < LEAST_COVERAGE and missing > USUAL_LAG
    remedy = ". A running host catches up by itself; if it does not, see its log." if behind else ""
    yield Finding("index coverage", True, f"{stored:,} passages, {missing:,} to do{remedy}", degraded=behind)


CHECKS: tuple[Check, ...] = (_sources, _embeddings, _search_latency, _index_coverage)
