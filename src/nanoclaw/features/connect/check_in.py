"""Say whether there is new mail or a near event, as a task's gate."""

import asyncio
import json
from datetime import timedelta
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, command
from nanoclaw.features.accounts import access
from nanoclaw.features.accounts.store import Account, Service
from nanoclaw.features.calendar.events import Answer
from nanoclaw.features.calendar.opening import calendar_of
from nanoclaw.features.connect import store
from nanoclaw.features.mail.mailbox import Query
from nanoclaw.features.mail.opening import mailbox_of
from nanoclaw.support.times import parse_duration

MAX_MAILS = 50
LOOK_BACK = timedelta(days=3)


@command("check-in", Access.ANYONE, show=json.dumps)
def check_in(
    call: Call, *, within: Annotated[str, "how near an event must be; 30m if left out"] = "30m"
) -> dict[str, object]:
    """Print a gate's verdict: wake the agent for unread mail and near events that this task has not reported yet.

    Its data holds only ids, so that no stranger's words reach the agent unmarked.
    """
    ahead, task = parse_duration("within", within), call.caller.actor.task
    accounts = access.own_accounts(call)

    async def look() -> list[dict[str, str]]:
        looks = (
            _mails(call, each) if each.service is Service.MAIL else _events(call, each, ahead) for each in accounts
        )
        return await asyncio.gather(*looks)

    found = asyncio.run(look())
    data: dict[str, list[str]] = {}
    with call.db.transaction():
        for account, items in zip(accounts, found, strict=True):
            known = store.reported(call.db, account.id, task)
            if new := {key: ref for key, ref in items.items() if key not in known}:
                store.add_reported(call.db, account.id, task, list(new))
                kind = "new_mail" if account.service is Service.MAIL else "near_events"
                data.setdefault(kind, []).extend(f"{account.id}-{ref}" for ref in new.values())
    return {"wakeAgent": bool(data), "data": data}


async def _mails(call: Call, account: Account) -> dict[str, str]:
    since = max(account.created_at.replace(microsecond=0), call.now - LOOK_BACK)
    async with mailbox_of(call, account) as mailbox:
        return {
            each.ref: each.ref
            for each in await mailbox.search(Query(since=since, unread=True, folder="inbox", limit=MAX_MAILS))
        }


async def _events(call: Call, account: Account, ahead: timedelta) -> dict[str, str]:
    """Return each event under a key that has its time, so that one which was moved is reported again."""
    zone, now = call.settings.zone, call.now
    async with calendar_of(call, account, zone) as calendar:
        events = await calendar.events(now, now + ahead)
    coming = (each for each in events if not each.all_day and each.answer is not Answer.DECLINED)
    return {f"{each.ref} {each.span(zone)[0]}": each.ref for each in coming if each.span(zone)[0] >= now}
