"""The times that the calendar's commands take."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from nanoclaw.core.errors import InvalidError, UsageError
from nanoclaw.features.calendar.events import instant
from nanoclaw.support.times import DURATION, Span, in_digits, parse_duration, parse_span, parse_time

MAX_DAYS = 366
DAY = timedelta(days=1)


def window(start: str | None, end: str | None, days: int | None, zone: ZoneInfo, now: datetime) -> Span:
    """Return the span that a listing covers. It is one day unless it is given an end."""
    if end and days is not None:
        raise UsageError("Give either --to or --days.")
    if not 1 <= (days := 1 if days is None else days) <= MAX_DAYS:
        raise InvalidError(f"days: give a number from 1 to {MAX_DAYS}.")
    first = _span("from", start or "today", zone, now).start
    last = _span("to", end, zone, now).end if end else instant(first.astimezone(zone).date() + days * DAY, zone)
    if not first < last <= first + (MAX_DAYS + 1) * DAY:
        raise InvalidError(f"to: it must be after the start, by {MAX_DAYS} days at most.")
    return Span(first, last)


def _span(field: str, text: str, zone: ZoneInfo, now: datetime) -> Span:
    if text.strip().lower() == "now" or DURATION.fullmatch(text.strip().lower()):
        return parse_time(field, text, zone, now)
    return parse_span(field, _digits(text, zone, now), zone, now)


def _digits(text: str, zone: ZoneInfo, now: datetime) -> str:
    if text.strip().lower() == "today":  # The usual case, without the slow parser of words.
        return f"{now.astimezone(zone):%F}"
    return in_digits(text.strip(), now.astimezone(zone), "future")


def moment(field: str, text: str, zone: ZoneInfo, now: datetime, day: date | None = None) -> date:
    """Return a date, or a time in `zone`. A time of day alone is on `day`."""
    digits = _digits(text, zone, now)
    if day and re.fullmatch(r"\d\d?:\d\d", digits):
        digits = f"{day:%F} {digits}"
    when = parse_time(field, digits, zone, now).start.astimezone(zone)
    return when.date() if re.fullmatch(r"\d{4}-\d\d-\d\d", digits) else when


def ending(start: date, end: str | None, duration: str | None, usual: timedelta, zone: ZoneInfo, now: datetime) -> date:
    """Return an event's end. For an all-day event, `end` names its last day."""
    if end and duration:
        raise UsageError("Give either --end or --duration.")
    length = parse_duration("duration", duration) if duration else usual
    if end:
        last = moment("end", end, zone, now, start)
        if isinstance(last, datetime) != isinstance(start, datetime):
            raise InvalidError("end: give times for both the start and the end, or dates alone for an all-day event.")
        last = last if isinstance(last, datetime) else last + DAY
    elif isinstance(start, datetime):
        last = (start.astimezone(UTC) + length).astimezone(zone)
    elif length % DAY:
        raise InvalidError("start: a date alone makes an all-day event. Give a time too.")
    else:
        last = start + length
    if instant(last, zone) <= instant(start, zone):
        raise InvalidError("end: the event must end after it starts.")
    return last


def hours(text: str) -> tuple[timedelta, timedelta]:
    if match := re.fullmatch(r"(\d\d?)(?::([0-5]\d))? ?- ?(\d\d?)(?::([0-5]\d))?", text.strip()):
        first, last = (timedelta(hours=int(match[at]), minutes=int(match[at + 1] or 0)) for at in (1, 3))
        if first < last <= DAY:
            return first, last
    raise InvalidError("hours: write them as 9-17 or 08:30-24:00.")
