"""Finds the day, week or month that a question names, such as "3 de junio de 2023" or "last week"."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from importlib import util
from pathlib import Path
from typing import Any

from nanoclaw.features.recall.words import fold

LANGUAGES = "en es pt fr it de nl sv da nb fi pl cs ro tr id ru uk el ar he hi th vi zh ja ko"
MAX_SEARCHED = 1000  # Characters of a query.
# People tell of a thing in the days after it, and less often just before.
DAYS_AFTER, DAYS_BEFORE = 7, 2
VAGUE = 0.25  # The share of a period's length by which its edges are in doubt.
DAY = timedelta(days=1)

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_IN_DIGITS = (
    rf"(?<!\d){_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)",
    rf"(?<![\w.])(?P<day>\d\d?)[./](?P<month>\d\d?)[./]{_YEAR}(?!\d)",
    rf"(?<![\w.])(?P<month>\d\d?)/(?P<day>\d\d?)/{_YEAR}(?!\d)",
    rf"(?<!\d)(?:{_YEAR} ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
)
_DAY_BEFORE = re.compile(r"(?<!\d)(\d\d?)(?:st|nd|rd|th|er|o|\.)? (?:of |de )?$")
_DAY_AND_YEAR_AFTER = re.compile(rf"\.?(?: (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:))?(?:,? (?:of |del? )?{_YEAR}\b)?")
_UNSPACED_FROM = "\u0e00"  # Thai, and the scripts of East Asia.
_SURELY_FRENCH = re.compile(r"\b(?:que?|quoi|qui|quel(?:le)?|dit|le|la|les|est|avons|soir|matin)\b")


@dataclass(frozen=True)
class Period:
    """`words` named it. A `yearly` one named no year. `certainty` is below 1 if the words may mean something else.

    A `relative` one, such as "yesterday", is not what the same words meant in an older message.
    """

    start: datetime
    end: datetime
    words: str
    yearly: bool = False
    certainty: float = 1
    relative: bool = False

    def nearness(self, time: datetime) -> float:
        """Return 1 for a time within it, and less the further off it is."""
        start = self.start
        if self.yearly:
            start += timedelta(days=round(365.25 * round((time - start) / DAY / 365.25)))
        days, since = (self.end - self.start) / DAY, (time - start) / DAY
        return math.exp(-max(-since / (DAYS_BEFORE + VAGUE * days), (since - days) / (DAYS_AFTER + VAGUE * days), 0))


def named_period(query: str, now: datetime) -> Period | None:
    """Return the first period that the query names. `now` has the zone of its days."""
    query = query[:MAX_SEARCHED]
    text = " ".join(fold(query).split())
    for pattern in _IN_DIGITS if re.search(r"\d", text) else ():
        for match in re.finditer(pattern, text):
            if found := _period(now, match[0], match["year"], int(match["month"]), match["day"]):
                return found
    return _with_month(query, text, now) or _relative(text, now)


def _with_month(query: str, text: str, now: datetime) -> Period | None:
    alone = None
    for match in re.finditer(r"[^\s\d!-/:-@¿؟]+", text):
        if not (month := _months().get(_without_case(name := match[0]))):
            continue
        before, after = _DAY_BEFORE.search(text[: match.start()]), _DAY_AND_YEAR_AFTER.match(text, match.end())
        assert after
        day, said = before[1] if before else after["day"], f"{before[0] if before else ''}{name}{after[0]}"
        # Short names, such as "ago", "set" and "may", are other words too.
        capital = bool(re.search(rf"\w {re.escape(name.title())}\b", query))
        sure = capital or len(name) > 3 or not name.isascii()
        if (after["year"] or (day and sure)) and (found := _period(now, said, after["year"], month, day)):
            return found
        if not alone and (capital or (len(name) > 3 and name != "march")):
            alone = _period(now, name, None, month, None, certainty=0.4)
    return alone


def _period(
    now: datetime, words: str, year: str | None, month: int, day: str | None, certainty: float = 1
) -> Period | None:
    with suppress(ValueError):
        start = datetime(int(year or now.year), month, int(day or 1), tzinfo=now.tzinfo)
        if not year and start > now:
            start = start.replace(year=start.year - 1)
        return Period(start, start + DAY if day else _next_month(start), words, not year, certainty)
    return None


def _relative(text: str, now: datetime) -> Period | None:
    for phrase, (count, unit) in _phrases().items():
        if phrase not in text or (phrase == "hier" and not _SURELY_FRENCH.search(text)):  # In German it is "here".
            continue
        if phrase[0] >= _UNSPACED_FROM or re.search(rf"\b{re.escape(phrase)}\b", text):
            start = now.replace(hour=0, minute=0, second=0, microsecond=0)
            if unit == "month":
                start = (start.replace(day=1) - count * DAY).replace(day=1)
                return Period(start, _next_month(start), phrase, relative=True)
            start -= (count if unit == "day" else start.weekday() + 7 * count) * DAY
            return Period(start, start + (1 if unit == "day" else 7) * DAY, phrase, relative=True)
    return None


def _without_case(name: str) -> str:
    """Take the ending off a Russian or Ukrainian name, whose every grammatical case has another."""
    return re.sub("(?<=[\u0430-\u044f]{4})[\u0430\u0435\u0456\u044c\u044f]$", "", name)


def _next_month(first: datetime) -> datetime:
    return (first + 31 * DAY).replace(day=1)


@cache
def _months() -> dict[str, int]:
    """Return the number of each month's name. If two languages disagree, the earlier has its way."""
    names = [key for key in _vocabularies()[0] if re.fullmatch(r"\w+(?:uary|ber)|march|april|may|ju..|august", key)]
    return {
        _without_case(fold(name)): number
        for vocabulary in reversed(_vocabularies())
        for number, key in enumerate(names, 1)
        for name in vocabulary[key]
        if len(name) > 2
    }


@cache
def _phrases() -> dict[str, tuple[int, str]]:
    """Return how many days, weeks or months ago each phrase is, longest first."""
    meanings = [(2, "day"), *((count, unit) for count in (0, 1) for unit in ("day", "week", "month"))]
    found = {
        fold(phrase): (count, unit)
        for vocabulary in _vocabularies()
        for count, unit in meanings
        for phrase in vocabulary["relative-type"].get(f"{count} {unit} ago", ())
    }
    return {key: found[key] for key in sorted(found, key=len, reverse=True) if len(key) > 3 or not key.isascii()}


@cache
def _vocabularies() -> list[dict[str, Any]]:
    """Read dateparser's words for each language. Importing it, and its own search, would take most of a second."""
    package = util.find_spec("dateparser")
    assert package and package.origin
    found = []
    for language in LANGUAGES.split():
        path = Path(package.origin).parent / "data" / "date_translation_data" / f"{language}.py"
        spec = util.spec_from_file_location(language, path)
        assert spec and spec.loader
        spec.loader.exec_module(module := util.module_from_spec(spec))
        found.append(module.info)
    return found
