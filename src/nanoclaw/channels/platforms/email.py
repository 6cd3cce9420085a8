"""E-mail: the inbox is polled over IMAP and left as it is, and answers leave over SMTP."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime, timedelta
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from typing import Any

from nanoclaw.channels.mail import reading
from nanoclaw.channels.mail.base import MailChannel, ancestors, loop_guards, one_line
from nanoclaw.channels.mail.reading import MAX_HEAD
from nanoclaw.channels.mail.servers import IMAPS, Server, ask, imap, smtp
from nanoclaw.channels.platform import Field, Setup
from nanoclaw.channels.protocol import Inbox, Outgoing, SenderTrust
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES

POLL_SECONDS = 5
# Python would refold a long message id into encoded words, which other programs do not match.
WIRE = policy.SMTP.clone(cte_type="7bit", refold_source="none")


@dataclass(frozen=True)
class Cursor:
    validity: int  # The server changes this when it numbers the mailbox anew.
    uid: int
    latest: int  # When the last mail that we read arrived.
    floor: int = 0  # What arrived before this is old, whatever its number.


class Email(MailChannel):
    instructions = """\
1. Make a mailbox for the assistant alone, and an app password for it if the provider has those.
2. Send it a mail from another provider and view that mail's source. The first word of the topmost
   Authentication-Results header names the server that checks senders, such as mx.google.com."""
    fields = (
        Field("address", "the assistant's e-mail address"),
        Field("imap", "the IMAP server, as HOST or HOST:PORT"),
        Field("smtp", "the SMTP server, as HOST or HOST:PORT"),
        Field("checked_by", "the server named in Authentication-Results"),
        Field("user", "the login, if it is not the address", default=""),
        Field("password", "the password", secret=True),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        values = setup.values
        self._login = values["user"] or values["address"], values["password"]
        self._imap, self._smtp = Server.named(values["imap"], IMAPS), Server.named(values["smtp"], 587)
        self._key = f"cursor {self._address}"

    async def check(self, say: Callable[[str], None]) -> str:
        async with smtp(self._smtp, *self._login), imap(self._imap, *self._login) as mailbox:
            await self._open(mailbox)
            newest = await ask(mailbox.search, "UID *")
            heads = [await _fetch(mailbox, uid, "HEADER", MAX_HEAD) for uid in newest]
        return self._outlook(next((head[b"BODY[HEADER]<0>"] for head in heads if head), None))

    async def run(self, inbox: Inbox) -> None:
        async with imap(self._imap, *self._login) as mailbox:
            cursor = await self._open(mailbox)
            inbox.connected()
            while True:
                await ask(mailbox.noop)
                since = ["SINCE", datetime.fromtimestamp(cursor.floor, UTC) - timedelta(days=1)] if cursor.floor else []
                found = await ask(mailbox.search, ["UID", f"{cursor.uid + 1}:*", *since])
                for uid in sorted(each for each in found if each > cursor.uid):  # "*" always matches the last one.
                    head = await _fetch(mailbox, uid, "HEADER", MAX_HEAD)
                    if head and (arrived := int(head[b"INTERNALDATE"].timestamp())) >= cursor.floor:
                        with inbox.one_update():
                            await self._take(inbox, mailbox, uid, head)
                        cursor = replace(cursor, latest=max(cursor.latest, arrived))
                    self._save(cursor := replace(cursor, uid=uid))
                await self.setup.clock.sleep(POLL_SECONDS)

    async def send(self, message: Outgoing) -> str:
        subject = self._subject_for(message)
        # The same on every attempt, so that a mail program can drop a repeat.
        own_id = f"<{message.key}@{self._address.partition('@')[2]}>"
        source = await asyncio.to_thread(self._compose, message, own_id, subject)
        async with smtp(self._smtp, *self._login) as server:
            await server.sendmail(self._address, [message.chat], source)
        return own_id

    def _compose(self, message: Outgoing, own_id: str, subject: str) -> bytes:
        mail = EmailMessage(WIRE)
        mail["From"], mail["To"] = Address(one_line(message.author), addr_spec=self._address), message.chat
        mail["Subject"] = subject
        mail["Date"] = self.setup.clock.now()
        mail.set_raw("Message-ID", own_id)
        if line := ancestors(message):
            mail.set_raw("In-Reply-To", line[-1])
            mail.set_raw("References", "\r\n ".join(line))
        for name, value in loop_guards(answers=bool(line)).items():
            mail[name] = value
        mail.set_content(message.plain, cte="quoted-printable")
        if message.text:
            mail.add_alternative(message.text, subtype="html", cte="quoted-printable")
        for file in message.files:
            family, _, subtype = file.media_type.partition("/")
            if family == "message":  # That type may not be sent as base64.
                family, subtype = "application", "octet-stream"
            mail.add_attachment(file.path.read_bytes(), family, subtype, filename=one_line(file.name))
        return mail.as_bytes()

    async def _open(self, mailbox: Any) -> Cursor:
        """Select the mailbox and return where to read from.

        A mailbox that is new to us is read from its end. One that is numbered anew, from our last mail's time.
        """
        status = await ask(mailbox.select_folder, "INBOX", readonly=True)
        validity, saved = status[b"UIDVALIDITY"], self.setup.state.get(self._key)
        if not saved:
            last = max(await ask(mailbox.search, "UID *"), default=0)
            return self._save(Cursor(validity, last, int(self.setup.clock.now().timestamp())))
        cursor = Cursor(*json.loads(saved))
        return cursor if cursor.validity == validity else self._save(Cursor(validity, 0, cursor.latest, cursor.latest))

    def _save(self, cursor: Cursor) -> Cursor:
        self.setup.state.set(self._key, json.dumps(astuple(cursor)))
        return cursor

    async def _take(self, inbox: Inbox, mailbox: Any, uid: int, head: dict[bytes, Any]) -> None:
        """Hand one mail to the host. The body is fetched only if a proven person wrote it."""
        source, size = head[b"BODY[HEADER]<0>"], head[b"RFC822.SIZE"]
        incoming = await asyncio.to_thread(reading.envelope, source, self._checker, self._address)
        if incoming.standing is SenderTrust.LIMITED:
            expected = inbox.expects(incoming.sender, direct=True)
            # Of a stranger's mail only the first words are wanted, for the admins' card.
            if not (body := await _fetch(mailbox, uid, "", MAX_FILE_BYTES if expected else 2 * MAX_HEAD)):
                return
            incoming = await self._with_content(incoming, body[b"BODY[]<0>"], size, expected=expected)
        await inbox.receive(replace(incoming, sent_at=head[b"INTERNALDATE"].astimezone(UTC)))


async def _fetch(mailbox: Any, uid: int, section: str, limit: int) -> dict[bytes, Any] | None:
    """Fetch one mail, or None if it has been deleted meanwhile."""
    found = await ask(mailbox.fetch, [uid], ["INTERNALDATE", "RFC822.SIZE", f"BODY.PEEK[{section}]<0.{limit}>"])
    return found[uid] if found.get(uid, {}).get(f"BODY[{section}]<0>".encode()) else None


CHANNEL = Email
