"""Reads events from iCalendar data, and changes them there. Properties that are not ours are left as they are."""

import copy
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

from nanoclaw.core.errors import InvalidError
from nanoclaw.features.accounts.text import one_line
from nanoclaw.features.calendar import rules
from nanoclaw.features.calendar.events import Answer, Attendee, Event, instant

ANSWERS = {"ACCEPTED": Answer.ACCEPTED, "TENTATIVE": Answer.TENTATIVE, "DECLINED": Answer.DECLINED}
ZONE_YEARS = date(2010, 1, 1), date(2070, 1, 1)  # What a zone's definition covers. The library stops at 2038.
RECURRENCE = ("RRULE", "RDATE", "EXDATE", "EXRULE")


@dataclass(frozen=True)
class Source:
    """Where an occurrence lies: `document` is all that is stored at `url`."""

    document: Any
    occurrence: Any
    url: str
    etag: str


def parse(data: bytes) -> Any:
    """Parse one calendar, or several in a row. Old programs write Windows' charset."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        unfolded = data.replace(b"\r\n ", b"")  # Some fold a line in the middle of a character.
        text = unfolded.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
        text = unfolded.decode("cp1252", "replace") if "\ufffd" in text else text
    try:
        if text.lstrip().upper().startswith("BEGIN:VCALENDAR"):
            first, *more = icalendar.Calendar.from_ical(text.strip().encode() + b"\r\n", multiple=True)
            first.subcomponents += [each for other in more for each in other.subcomponents]
            return first
    except ValueError as error:
        raise InvalidError(f"The calendar data is damaged: {one_line(error, 100)}") from None
    raise InvalidError("That is not calendar data in the iCalendar (.ics) format.")


class Reader:
    """Expands the events of one calendar. `own` are its owner's addresses, and `problems` gets what is unreadable."""

    def __init__(self, calendar: str, own: Collection[str], zone: ZoneInfo, problems: list[str]) -> None:
        self._calendar = calendar
        self._own = own
        self._zone = zone
        self._problems = problems

    def events(self, document: Any, start: datetime, end: datetime, url: str = "", etag: str = "") -> Iterator[Event]:
        by_uid = defaultdict(list)
        for number, part in enumerate(document.walk("VEVENT")):
            by_uid[str(part.get("UID") or number)].append(part)
        for uid, parts in by_uid.items():
            try:
                repeats = any(name in part for part in parts for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
                found = self._expanded(document, parts, start, end)
                yield from [self._event(uid, Source(document, each, url, etag), repeats) for each in found]
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
                self._problems.append(f"The event {one_line(parts[0].get('SUMMARY'), 60)!r} could not be read.")

    def _expanded(self, document: Any, parts: list[Any], start: datetime, end: datetime) -> list[Any]:
        if any(rules.too_dense(rule) for part in parts for rule in _every(part, "RRULE")):
            raise ValueError("it repeats too often")
        series = icalendar.Calendar()
        series.subcomponents = parts
        with suppress(
            KeyError, ValueError, OSError
        ):  # Google gives times in UTC, and here the zone that they repeat in.
            series["X-WR-TIMEZONE"] = ZoneInfo(str(document["X-WR-TIMEZONE"])).key
        found = recurring_ical_events.of(series).between(start.astimezone(self._zone), end.astimezone(self._zone))
        return [each for each in found if str(each.get("STATUS")).upper() != "CANCELLED"]

    def _event(self, uid: str, source: Source, repeats: bool) -> Event:
        part, organizer = source.occurrence, _address(source.occurrence.get("ORGANIZER", ""))
        start, end = (self._zoned(part[name].dt) for name in ("DTSTART", "DTEND"))
        all_day = not isinstance(start, datetime)
        attendees = (
            Attendee(
                _address(each),
                ANSWERS.get(str(each.params.get("PARTSTAT")).upper(), Answer.OPEN),
                _address(each) in self._own,
            )
            for each in _every(part, "ATTENDEE")
        )
        return Event(
            str(part.get("SUMMARY", "")),
            start,
            max(end, start + timedelta(days=1)) if all_day else end,
            self._calendar,
            str(part.get("LOCATION", "")),
            str(part.get("DESCRIPTION", "")),
            tuple(attendees),
            "" if organizer in self._own else organizer,
            # Birthdays and holidays rarely say that they leave the day free.
            transparent=str(part.get("TRANSP", "TRANSPARENT" if all_day else "")).upper() == "TRANSPARENT",
            repeats=repeats,
            key=f"{source.url} {uid} {instant(part['RECURRENCE-ID'].dt, UTC) if repeats else ''}",
            source=source,
        )

    def _zoned(self, when: date) -> date:
        return when.replace(tzinfo=self._zone) if isinstance(when, datetime) and not when.tzinfo else when


def new_document(event: Event, address: str, now: datetime) -> tuple[str, Any]:
    """Return a new event's UID and its data."""
    document, part, uid = icalendar.Calendar(), icalendar.Event(), str(uuid.uuid4())
    document.add("VERSION", "2.0")
    document.add("PRODID", "-//NanoClaw//EN")
    fields = {
        "UID": uid,
        "DTSTAMP": now,
        "SUMMARY": event.title,
        "LOCATION": event.location,
        "DESCRIPTION": event.notes,
    }
    for name, value in fields.items():
        if value:
            part.add(name, value)
    _set_times(part, event.start, event.end)
    part.add("TRANSP", "TRANSPARENT" if event.transparent else "OPAQUE")
    if event.rule:
        part.add("RRULE", icalendar.vRecur.from_ical(event.rule))
    if event.attendees:
        part.add("ORGANIZER", f"mailto:{address}")
        part.add("ATTENDEE", f"mailto:{address}", {"PARTSTAT": "ACCEPTED", "ROLE": "CHAIR"})
    for each in event.attendees:
        part.add("ATTENDEE", f"mailto:{each.address}", {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"})
    document.add_component(part)
    return uid, document


def serialised(document: Any) -> bytes:
    with suppress(KeyError):  # It fails on a zone that is defined and not used.
        document.add_missing_timezones(*ZONE_YEARS)
    document.pop("METHOD", None)  # CalDAV forbids it.
    return bytes(document.to_ical())


def move(event: Event, start: date, end: date, zone: ZoneInfo, now: datetime, *, series: bool) -> None:
    if not (series and (master := _master(event))):
        part = _own_part(event)
        _set_times(part, *(_like(each, part["DTSTART"].dt, zone) for each in (start, end)))
        _revise(part, now)
        return
    first = master["DTSTART"].dt
    own_zone = getattr(first, "tzinfo", None) or zone
    slot = event.source.occurrence["RECURRENCE-ID"].dt
    slot = instant(slot, zone) if isinstance(slot, datetime) else slot
    shift, length = rules.shift_between(slot, start, own_zone), end - start
    if "RRULE" in master:
        master["RRULE"] = [rules.moved(rule, first, shift, own_zone) for rule in _every(master, "RRULE")]
    for name in ("EXDATE", "RDATE"):
        times = [each.dt for line in _every(master, name) for each in line.dts]
        if any(isinstance(each, tuple) for each in times):
            raise InvalidError("That series has periods of its own. Move its occurrences one by one.")
        master.pop(name, None)
        for each in times:
            master.add(name, [rules.shifted(each, shift, own_zone)])
    _set_times(master, first + shift, first + shift + length)
    for part in _parts(event):
        if "RECURRENCE-ID" in part:
            if _is_occurrence(part, event):
                _set_times(part, *(_like(each, first, zone) for each in (start, end)))
            _replace(part, "RECURRENCE-ID", rules.shifted(part["RECURRENCE-ID"].dt, shift, own_zone))
        _revise(part, now)


def cancel_occurrence(event: Event, zone: ZoneInfo, now: datetime) -> bool:
    """Take one occurrence out. Return whether anything is left of the series."""
    document, master = event.source.document, _master(event)
    own = [
        part for part in _parts(event) if _is_occurrence(part, event) and "RANGE" not in part["RECURRENCE-ID"].params
    ]
    document.subcomponents = [each for each in document.subcomponents if all(each is not part for part in own)]
    if master:
        master.add("EXDATE", [_like(event.source.occurrence["RECURRENCE-ID"].dt, master["DTSTART"].dt, zone)])
        _revise(master, now)
    return bool(_parts(event))


def answer(event: Event, given: Answer, own: Collection[str], now: datetime, *, series: bool) -> None:
    for part in _parts(event) if series else [_own_part(event)]:
        _replace(part, "DTSTAMP", now)
        for attendee in _every(part, "ATTENDEE"):
            if _address(attendee) in own:
                attendee.params["PARTSTAT"] = given.upper()
                attendee.params.pop("RSVP", None)


def attendees(event: Event) -> list[str]:
    """Return everyone who is in any occurrence of the event's series."""
    return list(dict.fromkeys(_address(each) for part in _parts(event) for each in _every(part, "ATTENDEE")))


def _parts(event: Event) -> list[Any]:
    uid = event.source.occurrence.get("UID")
    return [part for part in event.source.document.walk("VEVENT") if part.get("UID") == uid]


def _master(event: Event) -> Any:
    return next((part for part in _parts(event) if "RECURRENCE-ID" not in part), None) if event.repeats else None


def _is_occurrence(part: Any, event: Event) -> bool:
    slot = instant(event.source.occurrence["RECURRENCE-ID"].dt, UTC)
    return "RECURRENCE-ID" in part and instant(part["RECURRENCE-ID"].dt, UTC) == slot


def _own_part(event: Event) -> Any:
    """Return the part that holds just this occurrence, made if the series had no exception for it."""
    for part in _parts(event):
        if not event.repeats or (_is_occurrence(part, event) and "RANGE" not in part["RECURRENCE-ID"].params):
            return part
    part = copy.deepcopy(event.source.occurrence)
    for name in RECURRENCE:
        part.pop(name, None)
    event.source.document.add_component(part)
    return part


def _like(when: date, model: date, zone: ZoneInfo) -> date:
    """Return a time in the zone of another, or with none if that has none."""
    if not (isinstance(when, datetime) and isinstance(model, datetime) and when.tzinfo):
        return when
    return when.astimezone(model.tzinfo) if model.tzinfo else when.astimezone(zone).replace(tzinfo=None)


def _set_times(part: Any, start: date, end: date) -> None:
    part.pop("DURATION", None)
    _replace(part, "DTSTART", start)
    _replace(part, "DTEND", end)


def _revise(part: Any, now: datetime) -> None:
    _replace(part, "SEQUENCE", int(part.get("SEQUENCE", 0)) + 1)
    _replace(part, "DTSTAMP", now)


def _replace(part: Any, name: str, value: object) -> None:
    part.pop(name, None)
    part.add(name, value)


def _every(part: Any, name: str) -> list[Any]:
    value = part.get(name, [])
    return value if isinstance(value, list) else [value]


def _address(value: Any) -> str:
    """Return a person's e-mail address. iCloud names people by a path, and gives the address beside it."""
    text = str(value).lower()
    return text[7:] if text.startswith("mailto:") else str(getattr(value, "params", {}).get("EMAIL", text)).lower()
