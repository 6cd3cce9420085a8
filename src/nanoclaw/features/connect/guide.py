"""Works out an account from what was given, what can be found and what the operator answers, and proves it."""

import re
import uuid
from dataclasses import dataclass, replace
from datetime import timedelta
from urllib.parse import urlsplit

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, UsageError
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import User
from nanoclaw.features.accounts import store
from nanoclaw.features.accounts.store import Account, Provider, Service
from nanoclaw.features.accounts.text import addresses, one_line
from nanoclaw.features.calendar.opening import calendar_of
from nanoclaw.features.connect import discovery, login
from nanoclaw.features.connect.discovery import Servers
from nanoclaw.features.mail.opening import mailbox_of
from nanoclaw.gateway.proxy.manage import erase
from nanoclaw.support import terminal

NO_CALENDAR = (
    "That provider has no CalDAV. Publish the calendar there as an ICS address, and run `ncl connect ics` to read it."
)


@dataclass(frozen=True)
class Given:
    """What the command line said. `secret` is the password, the client secret or the ICS address."""

    provider: Provider | None
    address: str
    secret: str
    login: str
    imap: str
    smtp: str
    url: str
    client_id: str
    issuer: str


class Guide:
    def __init__(self, call: Call, person: User, agent: Agent, service: Service, given: Given) -> None:
        self._call = call
        self._person = person
        self._agent = agent
        self._service = service
        self._given = given
        self._asks = terminal.at_terminal(call)
        entry = f"account/{service}-{uuid.uuid4().hex[:12]}"
        self._account = Account(person.uid, agent.id, service, Provider.IMAP, "", entry, call.now)

    async def run(self) -> str:
        """Connect the account, and say what was proved. An earlier one is replaced only by one that works."""
        vault = self._call.vault
        try:
            account = await self._account_with_secret()
            terminal.say("Trying the connection...")
            proof = await self._prove(account)
            known = store.of_person(self._call.db, self._person, self._agent.id)
            old = next(
                (each for each in known if (each.service, each.address) == (account.service, account.address)), None
            )
            store.save(self._call.db, replace(account, id=old.id, created_at=old.created_at) if old else account)
        except BaseException:
            erase(vault, self._account.entry)
            raise
        if old:
            erase(vault, old.entry)
        return (
            f"{account.address} is connected for {self._person.name}, in direct chats with {self._agent.name}. {proof}"
        )

    async def _account_with_secret(self) -> Account:
        given = self._given
        if given.provider is Provider.ICS:
            return self._subscription()
        address = self._answer(given.address, "The e-mail address", "--address")
        if self._service is Service.MAIL or not given.url:
            address = addresses("address", [address])[0]
        found = await self._find(address)
        account = replace(self._account, address=address.lower(), login=given.login or found.login or address)
        if provider := self._oauth_provider(found):
            return await self._logged_in(replace(account, provider=provider), found)
        if self._service is Service.MAIL:
            imap = self._answer(given.imap, "The IMAP server, as HOST or HOST:PORT", "--imap", found.imap)
            smtp = self._answer(given.smtp, "The SMTP server, as HOST or HOST:PORT", "--smtp", found.smtp)
            account = replace(account, imap=imap, smtp=smtp)
        else:
            url = self._answer(given.url, "The CalDAV server's address", "--url", found.caldav)
            account = replace(account, provider=Provider.CALDAV, url=url if url == found.caldav else _server_url(url))
        if found.advice and not given.secret:
            terminal.say(found.advice)
        self._call.vault.set(account.entry, self._secret("password, or an app password"))
        return account

    async def _find(self, address: str) -> Servers:
        given = self._given
        if given.provider:
            personal = given.provider is Provider.MICROSOFT and re.search(r"@(outlook|hotmail|live|msn)\.", address)
            return replace(discovery.MICROSOFT, smtp="smtp-mail.outlook.com:587") if personal else discovery.MICROSOFT
        if given.url or (given.imap and given.smtp):
            return Servers()
        terminal.say("Looking for its servers...")
        return await (discovery.mail_servers if self._service is Service.MAIL else discovery.calendar_servers)(address)

    def _oauth_provider(self, found: Servers) -> Provider | None:
        """Gmail also takes an app password, which is less work than registering an app."""
        provider = self._given.provider or found.oauth
        if provider is Provider.MICROSOFT and self._service is Service.CALENDAR:
            raise InvalidError(NO_CALENDAR)
        if provider is not Provider.GOOGLE or self._service is Service.CALENDAR or self._given.provider:
            return provider
        if self._given.client_id or (not self._given.secret and login.earlier_client(self._call, provider)[0]):
            return provider
        wanted = self._asks and terminal.agrees(
            "Log in through a Google Cloud app of yours, in place of an app password?"
        )
        return provider if wanted else None

    async def _logged_in(self, account: Account, found: Servers) -> Account:
        given, (earlier_id, secret) = self._given, login.earlier_client(self._call, account.provider)
        if not self._call.at_terminal:
            raise UsageError("A log-in needs `ncl connect` in a terminal on the host.")
        if not (given.client_id or earlier_id):
            terminal.say(login.APPS[account.provider].steps)
        client_id = self._answer(given.client_id, "The app's client ID", "--client-id", earlier_id)
        if given.secret or client_id != earlier_id:
            secret = self._secret("client secret") if account.provider is Provider.GOOGLE else given.secret
        await login.log_in(self._call, account, client_id, secret, given.issuer)
        if account.provider is Provider.GOOGLE:
            return replace(account, url=given.url.rstrip("/"))
        return replace(account, imap=given.imap or found.imap, smtp=given.smtp or found.smtp)

    def _subscription(self) -> Account:
        url = self._given.url or self._secret("calendar's ICS address")
        if not re.fullmatch(r"(?i)(https?|webcals?)://[^/\s]+\S*", url):
            raise InvalidError("An ICS address begins with https:// or webcal://.")
        self._call.vault.set(self._account.entry, url)
        # Two calendars of one server must not replace each other.
        usual = f"{url.split('/')[2].rpartition('@')[2]} {self._call.vault.fingerprint(url)[:4]}"
        name = self._answer(self._given.address, "A name for it", "--address", usual)
        return replace(self._account, provider=Provider.ICS, address=one_line(name, 60))

    async def _prove(self, account: Account) -> str:
        call = self._call
        if account.service is Service.MAIL:
            async with mailbox_of(call, account) as mailbox:
                await mailbox.check()
                return f"It has {len(await mailbox.folders())} folder(s). Nothing was sent or marked as read."
        async with calendar_of(call, account, call.settings.zone) as calendar:
            names, events = await calendar.names(), await calendar.events(call.now, call.now + timedelta(days=7))
        return f"The next 7 days have {len(events)} event(s), in: {one_line(', '.join(names))}."

    def _answer(self, given: str, question: str, flag: str, found: str = "") -> str:
        if not given and not self._asks and found:
            terminal.say(f"{question.partition(',')[0]}: {found}")
        if answer := given.strip() or (terminal.ask(question, found) if self._asks else found):
            return answer
        raise UsageError(f"{question.partition(',')[0]} is needed. Give it with {flag}.")

    def _secret(self, what: str) -> str:
        secret = self._given.secret or (terminal.ask_secret(f"Paste the {what} (hidden)") if self._asks else "")
        if not (secret and secret.isprintable()):
            raise UsageError(f"Give the {what} on standard input, on one line.")
        return secret


def _server_url(text: str) -> str:
    """Return where to begin. A server's bare name leads to its CalDAV address by the well-known path."""
    url = text if "://" in text else f"https://{text}"
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InvalidError(f"url: {text[:80]!r} is not an address.") from None
    if "@" in parts.netloc:
        raise InvalidError("url: leave the login out of it.")
    return url if parts.path.strip("/") else f"{url.rstrip('/')}/.well-known/caldav"
