"""Opens an account's mailbox."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.features.accounts.store import Account, Provider
from nanoclaw.features.mail.mailbox import Mailbox

EXTRA = "mail"


@asynccontextmanager
async def mailbox_of(call: Call, account: Account) -> AsyncIterator[Mailbox]:
    extras.require(EXTRA)
    from nanoclaw.features.accounts.web import web_of
    from nanoclaw.features.mail import gmail, imap

    if account.provider is Provider.GOOGLE:
        async with web_of(call, account) as web:
            yield gmail.Gmail(web, account)
    else:
        async with imap.opened(call, account) as mailbox:
            yield mailbox
