"""Opens an account's calendars."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from zoneinfo import ZoneInfo

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.features.accounts.credentials import secret_of
from nanoclaw.features.accounts.store import Account, Provider
from nanoclaw.features.calendar.events import Calendar

EXTRA = "calendar"


@asynccontextmanager
async def calendar_of(call: Call, account: Account, zone: ZoneInfo) -> AsyncIterator[Calendar]:
    """Open an account's calendars. `zone` is that of times which have none, and of new events."""
    extras.require(EXTRA)
    from nanoclaw.features.accounts.web import web_of
    from nanoclaw.features.calendar import caldav, google, subscription

    if account.provider is Provider.ICS:
        yield subscription.Subscription(await secret_of(call, account), account.address, zone)
        return
    async with web_of(call, account) as web:
        if account.provider is Provider.GOOGLE:
            yield google.GoogleCalendar(web, account, zone)
        else:
            yield caldav.CalDav(web, account, zone, call.now)
