"""E-mail through Resend. What it has received is polled, and read from the raw message like any other mail."""

import asyncio
import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from email.headerregistry import Address
from email.utils import getaddresses

import aiohttp
from yarl import URL

from nanoclaw.channels import rest
from nanoclaw.channels.mail import proof, reading
from nanoclaw.channels.mail.base import MailChannel, ancestors, loop_guards, one_line
from nanoclaw.channels.mail.reading import MAX_HEAD
from nanoclaw.channels.platform import Field, Json
from nanoclaw.channels.protocol import (
    FatalError,
    File,
    Inbox,
    Incoming,
    Outgoing,
    RetryAfterError,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.net import aio
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES

API_URL = "https://api.resend.com"
POLL_SECONDS = 10
REQUEST_SECONDS = 0.5  # Between requests while it catches up. The rate is shared by all of a team's keys.
OVERLAP_SECONDS = 600  # A mail may be listed later than one that came after it.
QUOTA_SECONDS = 3600
PAGE = 100
TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=60)
OUR_ID = re.compile(r"<nanoclaw\.[\w-]+@")


class AlreadySentError(Exception):
    """An earlier attempt with this idempotency key went through."""


class Resend(MailChannel):
    instructions = """\
1. At https://resend.com/domains, add a domain or subdomain, switch on receiving, and set the DNS records that it shows.
2. At https://resend.com/api-keys, make a key with full access. One that can only send cannot read mail."""
    fields = (
        Field("address", "the assistant's e-mail address, at that domain"),
        Field("checked_by", "the server named in Authentication-Results", default="amazonses.com"),
        Field("api_key", "the API key", secret=True),
    )

    async def check(self, say: Callable[[str], None]) -> str:
        name, domains = self._address.partition("@")[2], await self._request("GET", f"/domains?limit={PAGE}")
        domain = next((each for each in domains["data"] if each["name"].lower() == name), None)
        if not (domain or domains.get("has_more")):
            raise FatalError(f"This Resend account has no domain {name}. Add it at https://resend.com/domains.")
        if domain and domain["status"] not in ("verified", "partially_verified"):
            raise FatalError(f"Resend has not verified {name} yet. Set the DNS records that it shows, and try again.")
        if off := [what for what, state in (domain or {}).get("capabilities", {}).items() if state != "enabled"]:
            raise FatalError(f"Switch on {' and '.join(off)} for {name} at https://resend.com/domains.")
        await self._position()
        newest = (await self._request("GET", "/emails/receiving?limit=1"))["data"]
        mail = newest and await self._request("GET", f"/emails/receiving/{newest[0]['id']}")
        return self._outlook(await self._source(mail, MAX_HEAD) if mail else None)

    async def run(self, inbox: Inbox) -> None:
        floor, seen = await self._position()
        listed = await self._listed_since(floor)
        inbox.connected()
        while True:
            for mail_id, time in sorted(listed.items(), key=lambda each: each[1]):
                if mail_id not in seen:
                    with inbox.one_update():
                        await self._take(inbox, await self._request("GET", f"/emails/receiving/{mail_id}"))
                    floor = max(floor, time - OVERLAP_SECONDS)
                    seen = {key: at for key, at in seen.items() if at >= floor} | {mail_id: time}
                    self.setup.state.set("position", json.dumps([floor, seen]))
                    await self.setup.clock.sleep(REQUEST_SECONDS)
            await self.setup.clock.sleep(POLL_SECONDS)
            listed = await self._listed_since(floor)

    async def send(self, message: Outgoing) -> str:
        subject, line = self._subject_for(message), ancestors(message)
        # Resend replaces the Message-ID, so ours goes last in References, which a reply repeats.
        own_id = f"<nanoclaw.{message.key}@{self._address.partition('@')[2]}>"
        headers = loop_guards(answers=bool(line)) | {"References": " ".join([*line, own_id])}
        mail: Json = {
            "from": str(Address(one_line(message.author), addr_spec=self._address)),
            "to": [message.chat],
            "subject": subject,
            "text": message.plain or subject,
            "headers": headers | ({"In-Reply-To": line[-1]} if line else {}),
        }
        if message.text:
            mail["html"] = message.text
        if message.files:
            mail["attachments"] = [await asyncio.to_thread(_attachment, file) for file in message.files]
        with suppress(AlreadySentError):
            await self._request("POST", "/emails", mail, {"Idempotency-Key": message.key})
        return own_id

    async def _position(self) -> tuple[float, dict[str, float]]:
        """Return the time before which all is read, and the later mails that are. What is there at first is old."""
        if not (saved := self.setup.state.get("position")):
            old = _times((await self._request("GET", f"/emails/receiving?limit={PAGE}"))["data"])
            self.setup.state.set("position", saved := json.dumps([max(old.values(), default=0), old]))
        floor, seen = json.loads(saved)
        return floor, seen

    async def _listed_since(self, floor: float) -> dict[str, float]:
        found: dict[str, float] = {}
        query = f"limit={PAGE}"
        while True:
            page = await self._request("GET", f"/emails/receiving?{query}")
            times = _times(page["data"])
            found |= {mail_id: time for mail_id, time in times.items() if time >= floor}
            if not (page["has_more"] and times and min(times.values()) >= floor):
                return found
            query = f"limit={PAGE}&after={page['data'][-1]['id']}"
            await self.setup.clock.sleep(REQUEST_SECONDS)

    async def _take(self, inbox: Inbox, mail: Json) -> None:
        """Hand one mail to the host. The body is fetched only if a proven person wrote it."""
        recipients = [each for field in ("to", "cc", "bcc", "received_for") for each in mail.get(field) or ()]
        if self._address not in {address.lower() for each in recipients for _, address in getaddresses([each])}:
            return  # Resend receives for the whole domain.
        head = re.split(rb"\r?\n\r?\n", await self._source(mail, MAX_HEAD), maxsplit=1)[0]
        incoming = await asyncio.to_thread(_envelope, head, self._checker, self._address)
        if incoming.standing is SenderTrust.LIMITED:
            expected = inbox.expects(incoming.sender, direct=True)
            # Of a stranger's mail only the first words are wanted, for the admins' card.
            source = await self._source(mail, MAX_FILE_BYTES + 1 if expected else 2 * MAX_HEAD)
            incoming = await self._with_content(incoming, source, len(source), expected=expected)
        await inbox.receive(replace(incoming, sent_at=datetime.fromisoformat(mail["created_at"])))

    async def _source(self, mail: Json, limit: int) -> bytes:
        """Return the beginning of the raw message. Only that shows which header is the topmost."""
        if not mail.get("raw"):
            raise ValueError(f"Resend has no raw message for the mail {mail['id']}, so its sender cannot be proven.")
        async with aio.request("GET", URL(mail["raw"]["download_url"], encoded=True), timeout=TIMEOUT) as response:
            if response.status != 200:
                raise (ValueError if response.status == 404 else ConnectionError)(
                    f"the download of the mail {mail['id']} failed with {response.status}"
                )
            try:
                return await response.content.readexactly(limit)
            except asyncio.IncompleteReadError as shorter:
                return shorter.partial
            except aiohttp.ClientPayloadError as error:
                raise ConnectionError("the download of a mail was cut short") from error

    async def _request(
        self, method: str, path: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> Json:
        url, key = (self.setup.api_url or API_URL) + path, self.setup.values["api_key"]
        headers = {"Authorization": f"Bearer {key}", "User-Agent": "nanoclaw", **(headers or {})}
        async with aio.request(method, url, json=body, headers=headers, timeout=TIMEOUT) as response:
            try:
                reply: Json = await response.json()
            except (aiohttp.ContentTypeError, aiohttp.ClientPayloadError, ValueError):
                raise ConnectionError(f"Resend answered {response.status} with something other than JSON") from None
            if not response.ok:
                raise _trouble(response.status, reply, rest.retry_after(response.headers, 1))
        return reply


def _envelope(head: bytes, checker: str, own_address: str) -> Incoming:
    mail = reading.parse(head)
    # Amazon's header repeats the sender's own greeting before its verdicts, of which that on DMARC is the last.
    last = next((each.strip() for each in reversed(proof.verdicts(mail)[1]) if each.strip()), "")
    # Received-SPF has the same greeting, in the last of three fields. With a semicolon, it could pose as a verdict.
    posing = next(iter(proof.raw(mail, "received-spf")), "").count(";") > 3
    incoming = reading.envelope(head, "" if posing or last.startswith("dmarc=fail") else checker, own_address)
    match reading.MESSAGE_ID.findall(" ".join(proof.raw(mail, "references"))):
        case [*_, ours, theirs] if theirs == incoming.reply_to and OUR_ID.match(ours):
            return replace(incoming, reply_to=ours)
    return incoming


def _times(mails: list[Json]) -> dict[str, float]:
    return {each["id"]: datetime.fromisoformat(each["created_at"]).timestamp() for each in mails}


def _attachment(file: File) -> Json:
    content = base64.b64encode(file.path.read_bytes()).decode()
    return {"filename": one_line(file.name), "content": content, "content_type": file.media_type}


def _trouble(status: int, error: Json, retry_after: float) -> Exception:
    name, message = error.get("name", ""), error.get("message", "")
    if status == 401 or name.endswith("_api_key") or "API key" in message:
        return FatalError(f"Resend refuses the API key, which needs full access: {message}")
    if status == 429:
        return RetryAfterError(QUOTA_SECONDS if "quota" in name else retry_after)
    if name == "invalid_idempotent_request":
        return AlreadySentError()
    return (ConnectionError if status >= 500 or status in (408, 409) else UndeliverableError)(f"Resend: {message}")


CHANNEL = Resend
