"""Calendars over CalDAV (RFC 4791). Invitations and answers are sent by the server (RFC 6638)."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from urllib.parse import unquote, urljoin
from xml.etree.ElementTree import Element, ParseError
from zoneinfo import ZoneInfo

from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]

from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, UserError
from nanoclaw.features.accounts.store import Account
from nanoclaw.features.accounts.web import Web
from nanoclaw.features.calendar import ical
from nanoclaw.features.calendar.events import Answer, Event, instant

NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMES.items())
MARGIN = timedelta(days=1)  # The server places all-day events, and times with no zone, in a zone of its own.
QUERY = """<c:calendar-query {xmlns}><d:prop><d:getetag/><c:calendar-data/></d:prop><c:filter>
<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
<c:time-range start="{start:%Y%m%dT%H%M%SZ}" end="{end:%Y%m%dT%H%M%SZ}"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""
PERSON = ("c:calendar-home-set", "c:calendar-user-address-set", "c:schedule-outbox-URL")
COLLECTION = ("d:displayname", "d:resourcetype", "c:supported-calendar-component-set", "d:current-user-privilege-set")
USUAL = ("personal", "default", "home", "calendar")  # What servers call a new account's calendar.
NO_SCHEDULING = "This calendar's server sends no invitations or answers, so nobody was told. Write to them by mail."


@dataclass(frozen=True)
class Collection:
    url: str
    name: str
    writable: bool


class CalDav:
    def __init__(self, web: Web, account: Account, zone: ZoneInfo, now: datetime) -> None:
        self.problems: list[str] = []
        self._web = web
        self._account = account
        self._zone = zone
        self._now = now
        self._own = [account.address.lower()]
        self._schedules = False
        self._found: list[Collection] = []

    async def names(self) -> list[str]:
        return [each.name for each in await self._collections()]

    async def events(self, start: datetime, end: datetime) -> list[Event]:
        query, found = (
            QUERY.format(xmlns=XMLNS, start=start.astimezone(UTC) - MARGIN, end=end.astimezone(UTC) + MARGIN),
            [],
        )
        for collection in await self._collections():
            reader = ical.Reader(collection.name, self._own, self._zone, self.problems)
            for url, item in await self._ask("REPORT", collection.url, query, 1):
                try:
                    if data := item.findtext(".//c:calendar-data", "", NAMES):
                        etag = item.findtext(".//d:getetag", "", NAMES)
                        found += list(reader.events(ical.parse(data.encode()), start, end, url, etag))
                except InvalidError:
                    self.problems.append(f"An event in {collection.name} could not be read.")
        return found

    async def series_guests(self, event: Event) -> list[str]:
        return event.others if event.organizer else [each for each in ical.attendees(event) if each not in self._own]

    async def create(self, event: Event) -> Event:
        writable = [each for each in await self._collections() if each.writable]
        if not (named := [each for each in writable if event.calendar.casefold() in ("", each.name.casefold())]):
            raise NotFoundError(f"calendar: choose one that can be written: {', '.join(c.name for c in writable)}.")
        collection = min(named, key=lambda each: each.name.casefold() not in USUAL)
        address = next((each for each in self._own if "@" in each), "")
        if event.attendees and not address:
            raise InvalidError("The server knows no e-mail address of this person, so it cannot invite anyone.")
        uid, document = ical.new_document(event, address, self._now)
        url = f"{collection.url.rstrip('/')}/{uid}.ics"
        await self._put(event, url, document, {"If-None-Match": "*"})
        key = f"{url} {uid} {instant(event.start, UTC) if event.rule else ''}"
        return replace(event, calendar=collection.name, key=key, repeats=bool(event.rule))

    async def move(self, event: Event, start: date, end: date, *, series: bool) -> None:
        ical.move(event, start, end, self._zone, self._now, series=series)
        await self._store(event)

    async def cancel(self, event: Event, *, series: bool) -> None:
        if event.repeats and not series and ical.cancel_occurrence(event, self._zone, self._now):
            await self._store(event)
        else:
            await self._web.request("DELETE", event.source.url, _unchanged(event))
            self._note_untold(event)

    async def answer(self, event: Event, answer: Answer, *, series: bool) -> None:
        ical.answer(event, answer, self._own, self._now, series=series)
        await self._store(event)

    async def _store(self, event: Event) -> None:
        await self._put(event, event.source.url, event.source.document, _unchanged(event))

    async def _put(self, event: Event, url: str, document: object, condition: dict[str, str]) -> None:
        headers = {"Content-Type": "text/calendar; charset=utf-8", **condition}
        await self._web.request("PUT", url, headers, content=ical.serialised(document))
        self._note_untold(event)

    def _note_untold(self, event: Event) -> None:
        if event.others and not self._schedules:
            self.problems.append(NO_SCHEDULING)

    async def _collections(self) -> list[Collection]:
        if self._found:
            return self._found
        person = await self._properties(await self._principal(), 0, *PERSON)
        for _, item in person:
            links = (
                (each.text or "").strip().lower()
                for each in item.iterfind(".//c:calendar-user-address-set/d:href", NAMES)
            )
            self._own[:0] = [each[7:] for each in links if each.startswith("mailto:")]
            self._schedules = item.find(".//c:schedule-outbox-URL/d:href", NAMES) is not None
        self._own.sort(key=lambda each: each != self._account.address.lower() or "@" not in each)
        for url, item in await self._properties(_link(person, "c:calendar-home-set"), 1, *COLLECTION):
            holds = [each.get("name") for each in item.iterfind(".//c:supported-calendar-component-set/c:comp", NAMES)]
            if item.find(".//d:resourcetype/c:calendar", NAMES) is not None and (not holds or "VEVENT" in holds):
                rights = {each.tag.removeprefix("{DAV:}") for each in item.iterfind(".//d:privilege/*", NAMES)}
                path, name = unquote(url).rstrip("/"), item.findtext(".//d:displayname", "", NAMES)
                name = path.rpartition("/")[2] if path.endswith(name) else name  # Radicale names one by its path.
                self._found.append(Collection(url, name, not rights or bool(rights & {"all", "write", "bind"})))
        if not self._found:
            raise NotFoundError(f"{self._account.address} has no calendar on that server. Make one there first.")
        self._found.sort(key=lambda each: each.name)
        return self._found

    async def _principal(self) -> str:
        """Return the address of the logged-in person's own resource.

        Nextcloud's well-known address is often missing, or leads to http://, behind a proxy or in a subfolder.
        """
        name, given, errors = "d:current-user-principal", self._account.url, []
        for url in (given, f"{given.removesuffix('/.well-known/caldav').rstrip('/')}/remote.php/dav/"):
            try:
                return _link(await self._properties(url, 0, name), name)
            except RefusedError:
                raise
            except UserError as error:
                errors.append(error)
        raise errors[0]

    async def _properties(self, url: str, depth: int, *names: str) -> list[tuple[str, Element]]:
        wanted = "".join(f"<{name}/>" for name in names)
        return await self._ask("PROPFIND", url, f"<d:propfind {XMLNS}><d:prop>{wanted}</d:prop></d:propfind>", depth)

    async def _ask(self, method: str, url: str, body: str, depth: int) -> list[tuple[str, Element]]:
        """Return each resource of a multi-status answer, with its whole address."""
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        answer = await self._web.request(method, url, headers, content=f'<?xml version="1.0" encoding="utf-8"?>{body}')
        try:
            items = fromstring(answer.content).findall("d:response", NAMES)
        except (ParseError, ValueError):
            raise UserError(f"{answer.url.host} does not answer as a CalDAV server.") from None
        return [(urljoin(str(answer.url), item.findtext("d:href", "", NAMES).strip()), item) for item in items]


def _link(items: list[tuple[str, Element]], name: str) -> str:
    for url, item in items:
        if link := item.findtext(f".//{name}/d:href", "", NAMES).strip():
            return urljoin(url, link)
    raise UserError("The server names no calendars for this login. Check its CalDAV address.")


def _unchanged(event: Event) -> dict[str, str]:
    return {"If-Match": event.source.etag} if event.source.etag else {}
