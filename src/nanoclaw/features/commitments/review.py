"""Whether what was said since a decision contradicts its assumptions."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from nanoclaw.core.home import Home
from nanoclaw.core.sessions.framing import frame, local_time
from nanoclaw.core.store.database import Condition, Database
from nanoclaw.features.commitments.asking import Answer, Source, all_remain, framed, items
from nanoclaw.features.commitments.due import STALE
from nanoclaw.features.commitments.store import decisions
from nanoclaw.features.commitments.store.decisions import Decision
from nanoclaw.features.recall.store.archive import Archive, Passage
from nanoclaw.features.recall.store.audience import Reader, audience_of, readable_by_all
from nanoclaw.features.recall.store.meaning import Meaning
from nanoclaw.features.recall.store.scope import Filters
from nanoclaw.features.recall.store.search import search

HITS_EACH = 6
SHOWN = 1500  # Characters.


@dataclass(frozen=True)
class Contradiction:
    assumption: int
    source: Source


def evidence(home: Home, decision: Decision) -> list[Passage]:
    """Return the passages since a decision's last review that bear on an assumption. This blocks.

    It searches only what all the decision's readers may read.
    """
    with closing(Database(home.database)) as db:
        new = Condition(
            f"+id > ? AND +time > ? AND handle NOT LIKE 'agent:%' AND NOT ({decisions.ENTRIES.sql})",
            (decision.reviewed_to, decision.made_at),
        )
        filters = Filters(only=new & readable_by_all(db, decision.room_id))
        reader, meaning = Reader(audience_of(db, decision.room_id).agents[0]), Meaning.of(home)
        found = {
            hit
            for assumption in decisions.unflagged(db, decision)
            for hit in search(db, reader, assumption, filters, HITS_EACH, meaning)
        }
        return sorted(found, key=lambda each: each.time)


def question(archive: Archive, decision: Decision, later: list[Passage]) -> str:
    numbered = enumerate(decision.assumptions, 1)
    trusted = decisions.unflagged(archive.db, decision)
    return "\n".join(
        [
            frame("earlier", decision.what, decided=local_time(decision.made_at, archive.zone)),
            *(frame("earlier", each, assumption=str(number)) for number, each in numbered if each in trusted),
            *(framed("message", each, each.text[:SHOWN], archive.zone) for each in later),
        ]
    )


def keep(
    archive: Archive, decision: Decision, later: list[Passage], answer: Answer, newest: int, now: datetime
) -> None:
    db, numbered = archive.db, dict(enumerate(decision.assumptions, 1))
    with db.transaction():
        if decisions.matching(db, decisions.STANDING & Condition("id = ?", (decision.id,))) and all_remain(db, later):
            for found in items(answer, "contradicted", Contradiction):
                if found.assumption in numbered and (quote := found.source.among(later)):
                    recent = now - quote.passage.time < STALE
                    decisions.flag(archive, decision, numbered[found.assumption], quote, tell=recent)
            decisions.reviewed(db, decision, newest, now)
