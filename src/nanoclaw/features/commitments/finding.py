"""One batch of a chat's messages: the question about it, and what is kept of the answer."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from nanoclaw.core.errors import InvalidError
from nanoclaw.core.sessions.framing import frame
from nanoclaw.features.commitments.asking import Answer, Source, all_remain, framed, items
from nanoclaw.features.commitments.due import first_reminder, parse_due
from nanoclaw.features.commitments.store import backlog, commitments, decisions
from nanoclaw.features.commitments.store.commitments import Promise, line
from nanoclaw.features.commitments.store.decisions import MAX_PARTS, Dissent, Ruling
from nanoclaw.features.recall.store import archive as passages
from nanoclaw.features.recall.store.archive import Archive, Passage, Quote
from nanoclaw.features.recall.store.audience import in_chat_of, readable_by_all

CONTEXT_MESSAGES, CONTEXT_CHARACTERS = 6, 600
KEPT_COMMITMENTS, KEPT_DECISIONS = 40, 15


@dataclass(frozen=True)
class FoundCommitment:
    what: str
    source: Source
    who: str = ""
    whom: str = ""
    due: str = ""


@dataclass(frozen=True)
class FoundUpdate:
    commitment: int
    change: Literal["done", "dropped", "moved"]
    source: Source
    due: str = ""


@dataclass(frozen=True)
class FoundDissent:
    who: str
    why: str
    source: Source


@dataclass(frozen=True)
class FoundDecision:
    what: str
    source: Source
    why: str = ""
    assumptions: tuple[str, ...] = ()
    support: tuple[Source, ...] = ()
    dissent: tuple[FoundDissent, ...] = ()
    replaces: int = 0


class Finding:
    """The model sees nothing that a reader of the batch's room may not, so its words can keep that audience."""

    def __init__(self, archive: Archive, batch: list[Passage]) -> None:
        self._archive = archive
        self._db = db = archive.db
        self._batch = batch
        self._room_id = batch[0].room_id
        self._context = passages.around(db, batch[0], CONTEXT_MESSAGES)[0][::-1]
        here = in_chat_of(self._room_id) & readable_by_all(db, self._room_id)
        owed = commitments.matching(db, commitments.OPEN & commitments.seen_in(here))
        self._open = {each.id: each for each in sorted(owed, key=lambda each: each.id)[-KEPT_COMMITMENTS:]}
        standing = decisions.matching(db, decisions.STANDING & decisions.seen_in(here), KEPT_DECISIONS)
        self._standing = {each.id: each for each in standing}

    def question(self) -> str:
        zone = self._archive.zone
        return "\n".join(
            [
                *(
                    frame("earlier", each.what, commitment=str(key), who=each.who, due=str(each.due or ""))
                    for key, each in self._open.items()
                ),
                *(frame("earlier", each.what, decision=str(key)) for key, each in self._standing.items()),
                *(framed("earlier", each, each.text[:CONTEXT_CHARACTERS], zone) for each in self._context),
                *(framed("message", each, backlog.shown(each), zone) for each in self._batch),
            ]
        )

    def keep(self, answer: Answer, now: datetime) -> None:
        """Store the findings and mark the batch as read, in one transaction, so that each is kept exactly once."""
        with self._db.transaction():
            if all_remain(self._db, [*self._context, *self._batch]):
                self._keep_commitments(answer, now)
                self._keep_decisions(answer, now)
                for update in items(answer, "updates", FoundUpdate):
                    self._update(update, now)
                backlog.mark_read(self._db, self._batch)

    def _keep_commitments(self, answer: Answer, now: datetime) -> None:
        new = []
        for found in items(answer, "commitments", FoundCommitment):
            if line(found.what) and (source := found.source.among(self._batch)):
                due = self._due(found.due, source)
                promise = Promise(line(found.who) or source.passage.sender, found.what, found.whom, due)
                if not commitments.already_entered(self._db, promise, source):
                    new.append((promise, source))
        for promise, source in new:
            commitments.add(self._db, self._room_id, promise, source, now, self._archive.zone)

    def _update(self, update: FoundUpdate, now: datetime) -> None:
        known, source = self._open.get(commitments.CommitmentId(update.commitment)), update.source.among(self._batch)
        # What somebody has changed by hand since those words stays as they left it.
        if not (known and source and commitments.untouched_since(self._db, known.id, source.passage.time)):
            return
        who, time = source.passage.sender, source.passage.time
        if update.change != "moved":
            commitments.close(self._db, known.id, commitments.State(update.change), who, time)
        elif due := self._due(update.due, source):
            commitments.move(self._db, known.id, due, who, time, first_reminder(due, time, now, self._archive.zone))

    def _due(self, text: str, source: Quote) -> date | None:
        with suppress(InvalidError):
            return parse_due(text, source.passage.time.astimezone(self._archive.zone).date())
        return None

    def _keep_decisions(self, answer: Answer, now: datetime) -> None:
        new = [
            (found, source)
            for found in items(answer, "decisions", FoundDecision)
            if line(found.what)
            and (source := found.source.among(self._batch))
            and not decisions.already_entered(self._db, source)
        ]
        shown = [*self._context, *self._batch]
        for found, source in new:
            dissent = {each: quote for each in found.dissent[:MAX_PARTS] if (quote := each.source.among(shown))}
            support = [quote for each in found.support[:MAX_PARTS] if (quote := each.among(shown))]
            ruling = Ruling(
                line(found.what),
                line(found.why),
                dissent=tuple(Dissent(line(each.who), line(each.why)) for each in dissent),
                assumptions=tuple(filter(None, map(line, found.assumptions[:MAX_PARTS]))),
            )
            added = decisions.add(self._archive, self._room_id, ruling, [source, *support, *dissent.values()], now)
            old = self._standing.get(decisions.DecisionId(found.replaces))
            if old and old.id != added and old.made_at < source.passage.time:
                decisions.end(self._archive, old.id, decisions.State.REPLACED)
