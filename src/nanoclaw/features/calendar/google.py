"""Calendars over Google's API, which expands recurring events and sends the invitations."""

from collections.abc import AsyncIterator
from datetime import date, datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from icalendar import vRecur

from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.features.accounts.store import Account
from nanoclaw.features.accounts.web import Web
from nanoclaw.features.calendar import rules
from nanoclaw.features.calendar.events import Answer, Attendee, Event

API = "https://www.googleapis.com"
ANSWERS = {each.value: each for each in Answer}
Json = dict[str, Any]


class GoogleCalendar:
    def __init__(self, web: Web, account: Account, zone: ZoneInfo) -> None:
        self.problems: list[str] = []
        self._web = web
        self._own = {account.address.lower()}
        self._base = f"{account.url or API}/calendar/v3"
        self._zone = zone

    async def names(self) -> list[str]:
        return [_name(each) for each in await self._calendars()]

    async def events(self, start: datetime, end: datetime) -> list[Event]:
        span = {"timeMin": start.isoformat(), "timeMax": end.isoformat(), "timeZone": self._zone.key}
        return [
            self._event(calendar, item)
            for calendar in await self._calendars()
            if calendar.get("primary") or calendar.get("selected")  # Those that the person has switched on.
            async for item in self._pages(_path(calendar), span | {"singleEvents": "true", "orderBy": "startTime"})
            if item.get("status") != "cancelled"
        ]

    async def series_guests(self, event: Event) -> list[str]:
        _, item = await self._target(event, series=True)
        guests = (
            [] if event.organizer else [each["email"] for each in item.get("attendees", []) if not self._is_own(each)]
        )
        return list(dict.fromkeys([*event.others, *guests]))

    async def create(self, event: Event) -> Event:
        writable = [each for each in await self._calendars() if each.get("accessRole") in ("owner", "writer")]
        if not (named := [each for each in writable if event.calendar.casefold() in ("", _name(each).casefold())]):
            raise NotFoundError(f"calendar: choose one that can be written: {', '.join(map(_name, writable))}.")
        calendar = max(named, key=lambda each: bool(each.get("primary")))
        body = {
            "summary": event.title,
            "location": event.location,
            "description": event.notes,
            "attendees": [{"email": each.address} for each in event.attendees],
            "recurrence": [f"RRULE:{event.rule}"] if event.rule else [],
            "transparency": "transparent" if event.transparent else "opaque",
            **_times(event.start, event.end, self._zone),
        }
        given = {name: value for name, value in body.items() if value}
        return self._event(calendar, await self._change("POST", _path(calendar), event.others, json=given))

    async def move(self, event: Event, start: date, end: date, *, series: bool) -> None:
        path, item = await self._target(event, series)
        zone, body = ZoneInfo(item["start"].get("timeZone") or self._zone.key), {}
        if "recurrence" in item:
            first = self._time(item["start"], zone)
            shift = rules.shift_between(self._time(event.source[1]["originalStartTime"], zone), start, zone)
            if not all(line.startswith("RRULE:") for line in item["recurrence"]):
                raise InvalidError("That series lists dates of its own. Move its occurrences one by one.")
            moved = (rules.moved(vRecur.from_ical(line[6:]), first, shift, zone) for line in item["recurrence"])
            body["recurrence"] = [f"RRULE:{rules.written(each)}" for each in moved]
            start, end = first + shift, first + shift + (end - start)
        # A patch keeps what it does not name, so the other kind of time is cleared.
        times = {name: {"date": None, "dateTime": None} | each for name, each in _times(start, end, zone).items()}
        told = await self.series_guests(event) if series else event.others
        await self._change("PATCH", path, told, json=body | times, headers={"If-Match": item["etag"]})

    async def cancel(self, event: Event, *, series: bool) -> None:
        told = await self.series_guests(event) if series else event.others
        await self._change("DELETE", (await self._target(event, series))[0], told)

    async def answer(self, event: Event, answer: Answer, *, series: bool) -> None:
        path, item = await self._target(event, series)
        own = [{"email": each["email"], "responseStatus": answer} for each in item["attendees"] if self._is_own(each)]
        await self._change("PATCH", path, event.others, json={"attendees": own, "attendeesOmitted": True})

    async def _target(self, event: Event, series: bool) -> tuple[str, Json]:
        """Return the path and the fields of an occurrence, or of its series."""
        path, item = event.source
        if series and (master := item.get("recurringEventId")):
            item = await self._web.json("GET", f"{self._base}/{path}/{quote(master, safe='')}")
        return f"{path}/{quote(item['id'], safe='')}", item

    async def _change(self, method: str, path: str, told: list[str], **options: Any) -> Any:
        params = {"sendUpdates": "all" if told else "none"}
        return await self._web.json(method, f"{self._base}/{path}", params=params, **options)

    async def _calendars(self) -> list[Json]:
        found = [each async for each in self._pages("users/me/calendarList", {})]
        # Google names the person as their main calendar is named, whichever alias or spelling they gave.
        self._own |= {each["id"].lower() for each in found if each.get("primary")}
        return [each for each in found if each.get("accessRole") != "freeBusyReader"]

    async def _pages(self, path: str, params: Json) -> AsyncIterator[Json]:
        more: Json | None = {}
        while more is not None:
            page = await self._web.json("GET", f"{self._base}/{path}", params=params | more | {"maxResults": 250})
            for item in page.get("items", []):
                yield item
            more = {"pageToken": page["nextPageToken"]} if page.get("nextPageToken") else None

    def _event(self, calendar: Json, item: Json) -> Event:
        organizer = item.get("organizer", {})
        attendees = (
            Attendee(each.get("email", ""), ANSWERS.get(each.get("responseStatus"), Answer.OPEN), self._is_own(each))
            for each in item.get("attendees", [])
        )
        return Event(
            item.get("summary") or "",
            self._time(item["start"], self._zone),
            self._time(item["end"], self._zone),
            _name(calendar),
            item.get("location", ""),
            item.get("description", ""),
            tuple(attendees),
            "" if organizer.get("self") else organizer.get("email", ""),
            transparent=item.get("transparency") == "transparent",
            repeats="recurringEventId" in item or "recurrence" in item,
            key="" if "recurrence" in item else f"{calendar['id']} {item['id']}",
            source=(_path(calendar), item),
        )

    def _is_own(self, attendee: Json) -> bool:
        """Whether an attendee is the account's owner. Google's `self` means a colleague on that one's calendar."""
        return attendee.get("email", "").lower() in self._own

    def _time(self, field: Json, zone: ZoneInfo) -> date:
        if field.get("date"):
            return date.fromisoformat(field["date"])
        return datetime.fromisoformat(field["dateTime"]).astimezone(zone)


def _name(calendar: Json) -> str:
    return str(calendar.get("summaryOverride") or calendar.get("summary") or calendar["id"])


def _path(calendar: Json) -> str:
    return f"calendars/{quote(calendar['id'], safe='')}/events"


def _times(start: date, end: date, zone: ZoneInfo) -> dict[str, Json]:
    def field(when: date) -> Json:
        if isinstance(when, datetime):
            return {"dateTime": when.astimezone(zone).isoformat(), "timeZone": zone.key}
        return {"date": when.isoformat()}

    return {"start": field(start), "end": field(end)}
