"""Read and change a person's own calendars."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, command
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, UserError
from nanoclaw.core.settings import parse_zone
from nanoclaw.core.text import inert, quoted, shortened
from nanoclaw.features.accounts import access, consent
from nanoclaw.features.accounts.store import Account, Provider, Service
from nanoclaw.features.accounts.text import UNTRUSTED, addresses, labelled, one_line, untrusted
from nanoclaw.features.calendar import times
from nanoclaw.features.calendar.events import Answer, Attendee, Calendar, Event, free_spans, in_words
from nanoclaw.features.calendar.opening import calendar_of
from nanoclaw.gateway.store import exposures
from nanoclaw.support.times import Span, parse_duration

MAX_EVENTS = 200
SHOWN_NOTES = 300
HOUR = timedelta(hours=1)
ANSWERS = {"yes": Answer.ACCEPTED, "maybe": Answer.TENTATIVE, "no": Answer.DECLINED}

Id = Annotated[str, "as `ncl calendar agenda` shows it"]
Which = Annotated[str | None, "the account's address, if the person has several"]
Zone = Annotated[
    str | None, "such as Europe/Berlin, for the times given and shown; by default the one in nanoclaw.toml"
]
From = Annotated[str | None, "a day or a time; today if left out"]
To = Annotated[str | None, "the last day, or a time"]
Days = Annotated[int | None, "in place of --to; 1 if left out"]
Start = Annotated[str, "2027-01-15 17:00 or tomorrow 9am; a date alone for an all-day event"]
End = Annotated[str | None, "a time, or an all-day event's last day"]
Duration = Annotated[str | None, "in place of --end, such as 30m"]
Series = Annotated[bool, "every occurrence, and not only this one"]


def _show_events(data: dict[str, Any]) -> str:
    events = [labelled({name: each[name] for name in each if name not in ("start", "end")}) for each in data["events"]]
    body = "\n\n".join([*events, *data["problems"]])
    return f"Times are in {data['timezone']}.\n{untrusted(body) if body else 'There are no events.'}"


def _show_free(data: dict[str, Any]) -> str:
    lines = [each["when"] for each in data["free"]] or ["There is no free time then."]
    return "\n".join([f"Times are in {data['timezone']}.", *lines, *data["problems"]])


@command("calendar agenda", Access.ANYONE, reads=True, show=_show_events)
def agenda(
    call: Call,
    words: Annotated[list[str] | None, "only events that hold all of these"] = None,
    *,
    from_: From = None,
    to: To = None,
    days: Days = None,
    timezone: Zone = None,
    account: Which = None,
) -> dict[str, object]:
    """List the events of all the person's calendars, by default today's."""
    zone = _zone(call, timezone)
    found, problems = gather(call, times.window(from_, to, days, zone, call.now), zone, account)
    wanted = [word.casefold() for word in words or ()]
    found = [(own, each) for own, each in found if all(word in _card(each, zone).casefold() for word in wanted)]
    if len(found) > MAX_EVENTS:
        problems.append(f"Only the first {MAX_EVENTS} of {len(found)} events are shown. Ask for fewer days.")
    return _listing(call, [_view(own, each, zone, SHOWN_NOTES) for own, each in found[:MAX_EVENTS]], zone, problems)


@command("calendar show", Access.ANYONE, reads=True, show=_show_events)
def show(call: Call, id: Id, *, timezone: Zone = None) -> dict[str, object]:
    """Show one event with all its notes."""
    zone, (account, ref) = _zone(call, timezone), access.account_of(call, Service.CALENDAR, id)
    event, _ = _with(call, account, zone, lambda calendar: _find(calendar, ref))
    return _listing(call, [_view(account, event, zone, 20_000)], zone, [])


@command("calendar free", Access.ANYONE, reads=True, show=_show_free)
def free(
    call: Call,
    *,
    from_: From = None,
    to: To = None,
    days: Days = None,
    hours: Annotated[str, "of each day; 9-17 if left out"] = "9-17",
    duration: Annotated[str, "the shortest gap; 30m if left out"] = "30m",
    timezone: Zone = None,
    account: Which = None,
) -> dict[str, object]:
    """List the person's free time. Declined events, and those marked as free, do not count."""
    zone, least, daily = _zone(call, timezone), parse_duration("duration", duration), times.hours(hours)
    span = times.window(from_, to, days, zone, call.now)
    found, problems = gather(call, span, zone, account)
    gaps = free_spans([event for _, event in found], max(span.start, call.now), span.end, daily, zone)
    return {
        "timezone": zone.key,
        "free": [
            {"when": in_words(start, end, zone), "start": start.astimezone(zone), "end": end.astimezone(zone)}
            for start, end in gaps
            if end - start >= least
        ],
        "problems": ["Some events could not be read, so this may be too much. See the agenda."] if problems else [],
    }


@command("calendar list", Access.ANYONE, reads=True)
def list_calendars(call: Call) -> list[dict[str, object]]:
    """List the person's calendars."""
    try:
        accounts = access.accounts_for(call, Service.CALENDAR)
    except NotFoundError as error:
        accounts, call.if_empty = [], str(error)
    else:  # Whoever shares a calendar names it.
        exposures.mark(call.db, call.now, call.caller.actor)
    return [
        {"calendar": one_line(name), "account": account.address}
        for account in accounts
        for name in _with(call, account, call.settings.zone, lambda calendar: calendar.names())[0]
    ]


@command("calendar create", Access.ANYONE)
def create(
    call: Call,
    title: str,
    *,
    start: Start,
    end: End = None,
    duration: Duration = None,
    location: str = "",
    notes: str = "",
    invite: Annotated[list[str] | None, "an address; may be repeated"] = None,
    repeat: Annotated[str | None, "daily, weekdays, weekly, monthly, yearly, or a rule: FREQ=WEEKLY;COUNT=4"] = None,
    busy: Annotated[bool | None, "whether it takes up the time; by default, unless it is all day"] = None,
    calendar: Annotated[str, "its name; by default the main one"] = "",
    timezone: Zone = None,
    account: Which = None,
) -> str:
    """Add an event, of an hour by default. One that invites others waits for the person's yes."""
    writable = [
        each for each in access.accounts_for(call, Service.CALENDAR, account) if each.provider is not Provider.ICS
    ]
    if not writable:
        raise RefusedError("That is a subscription, which can only be read. `ncl connect calendar` adds an account.")
    own = access.one_account(call, Service.CALENDAR, writable[0].address if len(writable) == 1 else account)
    if not (title := one_line(title)):
        raise InvalidError("title: give the event one.")
    zone = _zone(call, timezone)
    first = times.moment("start", start, zone, call.now)
    last = times.ending(first, end, duration, HOUR if isinstance(first, datetime) else times.DAY, zone, call.now)
    guests = tuple(Attendee(each) for each in addresses("invite", invite) if each.lower() != own.address.lower())
    event = Event(title, first, last, one_line(calendar), one_line(location), inert(notes), guests)
    event = replace(event, transparent=event.all_day if busy is None else not busy)

    async def work(calendars: Calendar) -> Event:
        from nanoclaw.features.calendar import rules

        new = replace(event, rule=rules.parse(repeat, first, zone) if repeat else "")
        if new.others:
            given = {
                "title": title,
                "location": location,
                "notes": notes,
                "invite": invite,
                "repeat": repeat,
                "busy": busy,
            }
            given |= {"calendar": calendar, "account": own.address, **_exactly(new, zone)}
            card = consent.Card(
                "send an invitation", f"invite {_some(new.others)} to {quoted(title)}", _card(new, zone)
            )
            consent.require(call, "calendar create", given, card)
        return await calendars.create(new)

    made, problems = _with(call, own, zone, work)
    known_as = f" Its id is {own.id}-{made.ref}." if made.key else ""
    return _done(
        call, f"Added to {one_line(made.calendar)}: {in_words(first, last, zone)} ({zone.key}).{known_as}", problems
    )


@command("calendar move", Access.ANYONE)
def move(
    call: Call,
    id: Id,
    *,
    start: Start,
    end: End = None,
    duration: Duration = None,
    series: Series = False,
    timezone: Zone = None,
) -> str:
    """Move an event, which keeps its length. One with others in it waits for the person's yes."""
    zone = _zone(call, timezone)

    async def work(calendar: Calendar, event: Event) -> str:
        if event.organizer:
            raise RefusedError("Only its organiser can move that event. Answer it with no, or write to them.")
        begins, ends = event.span(zone)
        first = times.moment("start", start, zone, call.now, begins.astimezone(zone))
        usual = event.end - event.start if event.all_day else ends - begins
        if isinstance(first, datetime) == event.all_day:
            usual = HOUR if event.all_day else times.DAY
        last = times.ending(first, end, duration, usual or HOUR, zone, call.now)
        when = f"{in_words(first, last, zone)} ({zone.key})"
        given = {"id": id, "series": series, **_exactly(replace(event, start=first, end=last), zone)}
        await _ask(call, calendar, event, "move", given, f"New time: {when}")
        await calendar.move(event, first, last, series=series)
        return f"Moved to {when}."

    return _change(call, id, zone, work)


@command("calendar cancel", Access.ANYONE)
def cancel(call: Call, id: Id, *, series: Series = False) -> str:
    """Remove an event. One with others in it waits for the person's yes."""

    async def work(calendar: Calendar, event: Event) -> str:
        await _ask(call, calendar, event, "cancel", {"id": id, "series": series})
        await calendar.cancel(event, series=series)
        return "Cancelled." if series or not event.repeats else "Cancelled this occurrence. The others stay."

    return _change(call, id, call.settings.zone, work)


@command("calendar answer", Access.ANYONE)
def answer(call: Call, id: Id, answer: Literal["yes", "no", "maybe"], *, series: Series = False) -> str:
    """Answer an invitation, once the person has said yes to the card."""

    async def work(calendar: Calendar, event: Event) -> str:
        if event.answer is None:
            raise InvalidError("That event is not an invitation to this person.")
        await _ask(call, calendar, event, "answer", {"id": id, "answer": answer, "series": series}, f"Answer: {answer}")
        await calendar.answer(event, ANSWERS[answer], series=series)
        return f"Answered {answer}."

    return _change(call, id, call.settings.zone, work)


def gather(
    call: Call, span: Span, zone: ZoneInfo, address: str | None
) -> tuple[list[tuple[Account, Event]], list[str]]:
    """Return the events of all accounts in order, and what could not be read. It fails only if every account does."""
    found, problems, failures = [], [], []
    accounts = access.accounts_for(call, Service.CALENDAR, address)
    for account in accounts:
        try:
            events, more = _with(call, account, zone, lambda calendar: calendar.events(span.start, span.end))
            found += [(account, event) for event in events]
            problems += more
        except UserError as error:
            failures.append(error)
            problems.append(f"{account.address} is missing from this: {error}")
    if len(failures) == len(accounts):
        raise failures[0]
    return sorted(found, key=lambda pair: pair[1].span(zone)), problems


def _with(
    call: Call, account: Account, zone: ZoneInfo, work: Callable[[Calendar], Awaitable[Any]]
) -> tuple[Any, list[str]]:
    async def run() -> tuple[Any, list[str]]:
        async with calendar_of(call, account, zone) as calendar:
            return await work(calendar), calendar.problems

    return asyncio.run(run())


async def _find(calendar: Calendar, ref: str) -> Event:
    try:
        day = datetime.strptime(ref[:8], "%Y%m%d").replace(tzinfo=UTC)
    except ValueError:
        raise NotFoundError("That is not an id that `ncl calendar agenda` has shown.") from None
    events = await calendar.events(day - times.DAY, day + 2 * times.DAY)
    calendar.problems.clear()  # They are about other events.
    if event := next((each for each in events if each.ref[8:] == ref[8:]), None):
        return event
    raise NotFoundError("That event is not there any more, or has moved. Look at the agenda again.")


def _change(call: Call, event_id: str, zone: ZoneInfo, work: Callable[[Calendar, Event], Awaitable[str]]) -> str:
    account, ref = access.account_of(call, Service.CALENDAR, event_id)
    if account.provider is Provider.ICS:
        raise RefusedError(f"{account.address} is a subscription, which can only be read.")

    exposures.mark(call.db, call.now, call.caller.actor)  # A result or a refusal may quote the event.

    async def run(calendar: Calendar) -> str:
        return await work(calendar, await _find(calendar, ref))

    return _done(call, *_with(call, account, zone, run))


def _done(call: Call, words: str, problems: list[str]) -> str:
    """Return a change's result. After a card, only an error has the agent pass on what is left to do."""
    if problems and call.approval:
        raise UserError(" ".join([words, "Do not repeat it.", *problems]))
    return " ".join([words, *problems])


async def _ask(
    call: Call, calendar: Calendar, event: Event, verb: str, given: dict[str, Any], change: str = ""
) -> None:
    """Hold a change of which others are told."""
    series, zone = given["series"], _zone(call, given.get("timezone"))
    if not (told := await calendar.series_guests(event) if series else event.others) and not call.approval:
        return
    extent = ("For every occurrence" if series else "For this occurrence only") if event.repeats else ""
    text = "\n".join(filter(None, (change, extent, f"Who is told: {', '.join(told)}", "", _card(event, zone))))
    summary = f"{verb} {quoted(event.title)}, and tell {_some(told or ['nobody'])}"
    card = consent.Card(f"{verb} an event", summary, call.vault.redact(text))
    consent.require(call, f"calendar {verb}", given, card)


def _exactly(event: Event, zone: ZoneInfo) -> dict[str, Any]:
    """Return the flags for an event's times, which mean the same however late the yes comes."""
    last = event.end - times.DAY if event.all_day else event.end
    return {"start": event.start.isoformat(), "end": last.isoformat(), "timezone": zone.key}


def _card(event: Event, zone: ZoneInfo) -> str:
    fields = {
        "Event": one_line(event.title),
        "When": f"{in_words(event.start, event.end, zone)} ({zone.key})",
        "Repeats": event.rule,
        "Where": one_line(event.location),
        "Calendar": one_line(event.calendar),
        "Organiser": one_line(event.organizer),
        "Guests": [one_line(each.address) for each in event.attendees if not each.own],
    }
    return f"{labelled(fields)}\n\n{event.notes if not event.key else shortened(event.notes, 20_000)}".strip()


def _view(account: Account, event: Event, zone: ZoneInfo, notes: int) -> dict[str, object]:
    start, end = (each.astimezone(zone) if isinstance(each, datetime) else each for each in (event.start, event.end))
    return {
        "when": in_words(start, end, zone),
        "title": one_line(event.title),
        "id": f"{account.id}-{event.ref}",
        "start": start,
        "end": end,
        "calendar": one_line(event.calendar),
        "location": one_line(event.location),
        "repeats": event.repeats,
        "organizer": one_line(event.organizer),
        "answer": event.answer,
        "guests": [f"{one_line(each.address)} ({each.answer})" for each in event.attendees if not each.own][:50],
        "notes": one_line(event.notes, notes),
    }


def _listing(call: Call, events: list[dict[str, object]], zone: ZoneInfo, problems: list[str]) -> dict[str, object]:
    """Return events for the caller to read. Who wrote one cannot be told for sure, so each may be a stranger's."""
    if events or problems:
        exposures.mark(call.db, call.now, call.caller.actor)
    return {"notice": UNTRUSTED, "timezone": zone.key, "events": events, "problems": problems[:20]}


def _some(people: list[str]) -> str:
    return quoted(people[0]) + (f" and {len(people) - 1} more" if len(people) > 1 else "")


def _zone(call: Call, name: str | None) -> ZoneInfo:
    return parse_zone(name.strip()) if name else call.settings.zone
