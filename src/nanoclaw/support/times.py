"""Times and durations as people type them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from nanoclaw.core.errors import InvalidError

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_AMOUNTS = {"a": "1", "h": "0.5"}  # "An hour" and "half an hour".
_UNIT = "s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?"
_PART = rf"(\d{{1,6}}(?:\.\d+)?|an? |half an? ) *({_UNIT})(?![a-z])"
DURATION = re.compile(rf"(?:{_PART}(?:,? (?:and )?)?){{1,5}}")
_TIME = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)?[T ]*(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?)?"
    r" *(?P<offset>Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
LAST_YEAR = 9000  # cronsim looks 50 years ahead, and a datetime ends with 9999.
_RELATIVE = re.compile(rf"(?:in |\+)?({DURATION.pattern})(?: from now)?")
_LOCAL_CLOCK = re.compile(r"(\d\d?):(\d\d)[:.\d]*$")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? *[+-]")


@dataclass(frozen=True)
class Span:
    """The whole day, minute or second that was named. `end` is just past it."""

    start: datetime
    end: datetime


def parse_duration(field: str, text: str) -> timedelta:
    if DURATION.fullmatch(words := text.strip().lower()):
        amounts = ((_AMOUNTS.get(number[0], number), _UNITS[unit[0]]) for number, unit in re.findall(_PART, words))
        return sum((timedelta(**{unit: float(amount)}) for amount, unit in amounts), timedelta())
    raise InvalidError(f"{field}: {text!r} is not a duration such as 90s, 15m, 2h, 3d or 1w.")


def in_digits(text: str, now: datetime, prefer: Literal["past", "future"]) -> str:
    """Rewrite a time in English words, such as "tomorrow 9am", in digits. Any other text comes back as it is."""
    if len(text) > 100 or _TIME.fullmatch(text.strip().upper()) or not re.search(r"(?i)[a-z]{3}|[ap]\.?m", text):
        return text
    from dateparser.date import DateDataParser  # It is slow to import.

    words = re.sub(r"\b(?:next|last|this) (?=[a-z]{3,6}day)", "", text.strip().lower())
    words = re.sub(r"(at|day|tomorrow) (\d\d?)$", r"\1 \2:00", words)  # It would pass over a bare hour.
    base = now.replace(tzinfo=None, microsecond=1)  # A time that equals the base would count as not given.
    settings = {"RELATIVE_BASE": base, "TIMEZONE": "UTC", "PREFER_DATES_FROM": prefer, "RETURN_TIME_AS_PERIOD": True}
    if not (found := DateDataParser(["en"], settings=settings).get_date_data(words)).date_obj:
        return text
    return f"{found.date_obj:%Y-%m-%d %H:%M%z}" if found.period in ("time", "part_of_day") else f"{found.date_obj:%F}"


def parse_span(field: str, text: str, zone: ZoneInfo, now: datetime) -> Span:
    """Parse a date, a time of today, both, or a duration before now. Without an offset it is in `zone`."""
    try:
        if DURATION.fullmatch(length_ago := text.strip().lower().removesuffix(" ago")):
            return Span(then := now - parse_duration(field, length_ago), then)
        match = _TIME.fullmatch(in_digits(text, now.astimezone(zone), "past").strip().upper())
        if not match or not (match["date"] or match["hour"]):
            raise ValueError("write it as tomorrow 9am or 2027-01-15 17:00, with an offset or UTC if you like")
        offset = (match["offset"] or "").replace("UTC", "Z")
        where = datetime.fromisoformat(f"2000-01-01T00:00{offset}").tzinfo or zone
        clock = f"{match['hour'] or '':0>2}:{match['minute'] or '00'}{match['second'] or ''}"
        start = datetime.fromisoformat(f"{match['date'] or now.astimezone(where).date()}T{clock}").replace(tzinfo=where)
        unit = "seconds" if match["second"] else "minutes" if match["hour"] else "days"
        length = timedelta(milliseconds=1) if "." in clock else timedelta(**{unit: 1})
        return Span(start.astimezone(UTC), (start + length).astimezone(UTC))
    except (ValueError, OverflowError) as error:
        raise InvalidError(f"{field}: {text!r} is not a time: {error}.") from None


def parse_time(field: str, text: str, zone: ZoneInfo, now: datetime) -> Span:
    """Parse a time to come: a duration counts from now, and a time of day that has passed is tomorrow's."""
    text = text.strip()
    if relative := _RELATIVE.fullmatch("0s" if text.lower() == "now" else text.lower()):
        wait = min(parse_duration(field, relative[1]), timedelta(days=366 * (LAST_YEAR - now.year)))
        span = Span(now + wait, now + wait)
    else:
        text = in_digits(text, now.astimezone(zone), "future")
        span = parse_span(field, text, zone, now)
        if span.end <= now and re.match(r"\d\d?:", text):
            span = parse_span(field, text, zone, now.astimezone(zone) + timedelta(days=1))
    if not 1970 <= span.start.year < LAST_YEAR:
        raise InvalidError(f"{field}: {text!r} is too far off.")
    if (clock := _LOCAL_CLOCK.search(text)) and not _OFFSET.search(text):
        local = span.start.astimezone(zone)
        if (local.hour, local.minute) != (int(clock[1]), int(clock[2])):
            raise InvalidError(f"{field}: the clocks skip {text} in {zone.key}. Choose a time before or after that.")
        if local.utcoffset() != (second := local.replace(fold=1)).utcoffset():
            both = " or ".join(each.isoformat(timespec="minutes") for each in (local, second))
            raise InvalidError(f"{field}: {text} comes twice in {zone.key}, as the clocks go back. Write {both}.")
    return span
