"""How well a passage answers a query: a weighted sum of a few signals, from it and the messages around it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import mul
from typing import NamedTuple

from nanoclaw.features.recall import english
from nanoclaw.features.recall.dates import Period
from nanoclaw.features.recall.store.archive import Passage, PassageId
from nanoclaw.features.recall.words import fold, query_words, words

# An answer often lacks the words of its question, which the messages beside it have. Nearest first.
EARLIER = (0.3, 0.4)
LATER = (0.25, 0.15)
ASKED_BEFORE = 0.6  # Added for the words of a question in the message before.
NEAR = len(EARLIER)
REACH = 6  # The messages on each side that tell what the talk is about.
SATURATION = 0.6
TYPICAL_WORDS = 30
LENGTH_EFFECT = 0.5
LEAST_LIKENESS = 0.3  # For a passage with none of the query's words to be a hit.
_SENTENCE = re.compile(r"[^.!?\n\u3002\uff01\uff1f\u061f]+([?\uff1f\u061f]?)")
_PROPER_NOUN = re.compile(r"(?<=[a-z,] )\"?([A-Z][a-z]+)")


class Signals(NamedTuple):
    words: float  # BM25 over the passage and, at a discount, its nearest neighbours.
    words_of_best: float  # The same, as a share of the best among the candidates.
    topic: float  # Likewise, over all the messages around it.
    speaker: float  # The query names its sender.
    subject: float  # And before any other sender.
    date: float  # It is from the period that the query names, or names that too.
    tells_when: float  # The query asks when, and it has a word of time.
    asking: float  # The share of it that is questions.
    names: float  # It names something other than a speaker.
    length: float
    meaning: float
    meaning_near: float  # The best among it and its nearest neighbours.
    exact: float  # It holds the whole query.


# All but the last were fitted to questions with known answers. docs/reference/benchmarks.md has the method.
BY_WORDS = Signals(0.46, 3.3, 1.7, 1.7, 0.9, 2.5, 2.5, -1.5, 0.7, 0.1, 0, 0, 4)
WITH_MEANING = Signals(0.48, 1.5, 0.5, 1.4, 0.9, 2.5, 2.4, -1.9, 0.7, 0.35, 1.5, 4.5, 4)


@dataclass(frozen=True)
class Window:
    """A passage with the messages around it, nearest first."""

    passage: Passage
    earlier: Sequence[Passage]
    later: Sequence[Passage]

    @cached_property
    def near(self) -> tuple[Passage, ...]:
        return self.passage, *self.earlier[:NEAR], *self.later[:NEAR]


@dataclass(frozen=True)
class Query:
    """`rarities` has those of its words that the archive holds."""

    text: str
    rarities: Mapping[str, float]
    period: Period | None = None


def rarity(matching: int, total: int) -> float:
    return math.log(1 + (max(total - matching, 0) + 0.5) / (matching + 0.5))


def scores(query: Query, windows: Sequence[Window], likeness: Mapping[PassageId, float]) -> dict[PassageId, float]:
    """Score the windows that have something of the query. `likeness` is empty in a search by words alone."""
    weights = WITH_MEANING if likeness else BY_WORDS
    return {key: sum(map(mul, weights, each)) for key, each in signals(query, windows, likeness).items()}


def signals(query: Query, windows: Sequence[Window], likeness: Mapping[PassageId, float]) -> dict[PassageId, Signals]:
    passages = {each.id: each for window in windows for each in (window.passage, *window.earlier, *window.later)}
    name_of = {sender: set(words(sender)) for sender in {each.sender for each in passages.values()}}
    named = [{each for each in name_of if word in name_of[each]} for word in query_words(query.text)]
    named = list(filter(None, named))
    speakers, all_names = set().union(*named), set().union(*name_of.values())
    matcher = _Matcher(query.rarities, passages.values(), {word for each in speakers for word in name_of[each]})
    matches = {window.passage.id: (matcher.near(window), matcher.around(window)) for window in windows}
    best, best_topic = (max((pair[side] for pair in matches.values()), default=0) or 1 for side in (0, 1))
    phrase, asks_when, period = fold(query.text).strip(' "'), english.asks_when(query.text), query.period
    period_words = set(words(period.words)) if period and period.certainty == 1 and not period.relative else None

    @cache
    def is_speaker(name: str) -> bool:  # "Mel" is Melanie.
        return any(each.startswith(stem) for stem in words(name) for each in all_names)

    def date(passage: Passage) -> float:
        if period_words and period_words.issubset(passage.words.split()):
            return 1
        return period.certainty * period.nearness(passage.time) if period else 0

    def of(window: Window) -> Signals:
        passage, (match, topic) = window.passage, matches[window.passage.id]
        return Signals(
            words=match,
            words_of_best=match / best,
            topic=topic / best_topic,
            speaker=passage.sender in speakers,
            subject=bool(named) and passage.sender in named[0],
            date=date(passage),
            tells_when=asks_when and english.tells_when(passage.text),
            asking=len(_questions(passage.text)) / len(passage.text),
            names=not all(map(is_speaker, _PROPER_NOUN.findall(passage.text))),
            length=math.log(min(passage.words.count(" ") + 2, 2 * TYPICAL_WORDS)),
            meaning=likeness.get(passage.id, 0),
            meaning_near=max(likeness.get(each.id, 0) for each in window.near),
            exact=bool(matcher.counts[passage.id]) and phrase in fold(passage.text),
        )

    found = {window.passage.id: of(window) for window in windows}
    return {key: each for key, each in found.items() if each.words or each.date > 0.5 or each.meaning > LEAST_LIKENESS}


class _Matcher:
    """Weighs the query's words in passages. A speaker's name beside a passage says nothing of it."""

    def __init__(self, rarities: Mapping[str, float], passages: Iterable[Passage], names: set[str]) -> None:
        self._rarities = rarities
        self._names = names
        self._word_of = {form: word for word in rarities for form in english.forms(word)}
        self._asked: dict[PassageId, set[str]] = {}
        self.counts = {passage.id: self._count(passage) for passage in passages}

    def near(self, window: Window) -> float:
        counts = dict(self.counts[window.passage.id])
        for weight, other in (*zip(EARLIER, window.earlier, strict=False), *zip(LATER, window.later, strict=False)):
            asked = self._asked_in(other) if window.earlier and other is window.earlier[0] else ()
            for word, count in self.counts[other.id].items():
                if word not in self._names:
                    counts[word] = counts.get(word, 0) + count * (weight + ASKED_BEFORE * (word in asked))
        shares = {word: count / (count + SATURATION) for word, count in counts.items()}
        shares |= dict.fromkeys(self._held(window.passage.about.split()), 1)
        return sum(self._rarities[word] * share for word, share in shares.items())

    def around(self, window: Window) -> float:
        counts: dict[str, float] = {}
        for each in (window.passage, *window.earlier[:REACH], *window.later[:REACH]):
            for word, count in self.counts[each.id].items():
                counts[word] = counts.get(word, 0) + count
        return sum(self._rarities[word] * each / (each + 1) for word, each in counts.items() if word not in self._names)

    def _held(self, stems: Iterable[str]) -> set[str]:
        return {self._word_of[form] for form in self._word_of.keys() & stems}

    def _count(self, passage: Passage) -> dict[str, float]:
        every = passage.words.split()
        length = 1 + LENGTH_EFFECT * (max(len(every) / TYPICAL_WORDS, 1) - 1)
        return {word: sum(map(every.count, english.forms(word))) / length for word in self._held(every)}

    def _asked_in(self, passage: Passage) -> set[str]:
        if passage.id not in self._asked:
            self._asked[passage.id] = self._held(words(_questions(passage.text))) if self.counts[passage.id] else set()
        return self._asked[passage.id]


def _questions(text: str) -> str:
    return "".join(match[0] for match in _SENTENCE.finditer(text) if match[1])
