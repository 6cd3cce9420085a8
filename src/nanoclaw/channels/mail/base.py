"""What the channels for e-mail share: their traits, a mail's content, and the headers that thread an answer."""

import asyncio
import json
import re
from dataclasses import replace

from nanoclaw.channels import markup
from nanoclaw.channels.mail import proof, reading
from nanoclaw.channels.platform import PlatformChannel, Setup, Traits
from nanoclaw.channels.protocol import Attachment, FatalError, Incoming, Outgoing, UndeliverableError
from nanoclaw.channels.rates import Rate
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES

MAX_SUBJECTS = 1000


class MailChannel(PlatformChannel):
    """The base class of a channel for e-mail. A subclass has the fields `address` and `checked_by`."""

    traits = Traits(
        markup.Html(pings=False),
        text_limit=50_000,
        file_limit=18_000_000,  # Encoded, that is just under the usual 25 MB.
        files_with_text=True,
        reaches_strangers=True,
        pace=(Rate(10, 60), Rate(60, 3600)),  # It also slows an exchange with a robot that does not say it is one.
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        values = setup.values
        self._address, self._checker = values["address"].lower(), values["checked_by"]
        if not proof.ADDRESS.fullmatch(self._address):
            raise FatalError(f"{values['address']!r} is not an e-mail address. Give it bare, as in bot@example.org.")

    def _outlook(self, newest_head: bytes | None) -> str:
        """Say whether mail will be heard, going by who checked the newest one."""
        if newest_head:
            author = proof.verdicts(reading.parse(newest_head))[0]
            if not proof.is_checker(author, self._checker):
                return f"But it would ignore its newest mail, checked by {author or 'nobody'} and not {self._checker}."
        return f"It reads what comes to {self._address} from now on."

    async def _with_content(self, incoming: Incoming, source: bytes, size: int, *, expected: bool) -> Incoming:
        """Add a proven mail's text and files to its envelope. `size` is that of the whole mail."""
        mail = await asyncio.to_thread(reading.parse, source)
        incoming = await asyncio.to_thread(reading.with_content, incoming, mail, self._address)
        if size > MAX_FILE_BYTES:  # Its files are cut short. The host says that this one is over its limit.
            incoming = replace(incoming, attachments=(replace(Attachment.of("mail.eml", b""), size=size),))
        if expected and (subject := reading.subject_of(mail)):
            subject = "Re: " + re.sub(r"(?i)\A(re: *)+", "", subject)
            self._keep_subject(f"subject {incoming.chat} {incoming.thread}", subject)
        return incoming

    def _subject_for(self, message: Outgoing) -> str:
        if not proof.ADDRESS.fullmatch(message.chat):
            raise UndeliverableError("that is not an e-mail address.")
        if subject := self.setup.state.get(key := f"subject {message.chat} {message.thread}"):
            self._keep_subject(key, subject)
        return one_line(subject or message.plain.strip().partition("\n")[0][:70] or message.files[0].name)

    def _keep_subject(self, key: str, subject: str) -> None:
        """Remember the subjects of the threads last in use.

        An answer in an older one takes its first line as its subject.
        """
        state = self.setup.state
        keys = [*(each for each in json.loads(state.get("subjects") or "[]") if each != key), key]
        for old in keys[:-MAX_SUBJECTS]:
            state.set(old, None)
        state.set("subjects", json.dumps(keys[-MAX_SUBJECTS:]))
        state.set(key, subject)


def ancestors(message: Outgoing) -> list[str]:
    """Return the ids for a mail's References header. The last is the one that it answers."""
    return list(dict.fromkeys(reading.MESSAGE_ID.findall(f"{message.thread} {message.reply_to}")))


def loop_guards(*, answers: bool) -> dict[str, str]:
    """Return the headers that keep other programs from answering a mail of ours."""
    return {"Auto-Submitted": "auto-replied" if answers else "auto-generated", "X-Auto-Response-Suppress": "All"}


def one_line(text: str) -> str:
    """Fit text for a header: one line, and with no encoded word that Python would turn into a second."""
    return " ".join(text.split()).replace("=?", "= ?")
