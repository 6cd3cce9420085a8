"""A mail that is being written: its fields, its card and its form on the wire."""

import mimetypes
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, getaddresses, make_msgid

from nanoclaw.channels.mail import proof, reading
from nanoclaw.core.errors import InvalidError, TooLargeError
from nanoclaw.core.text import quoted
from nanoclaw.features.accounts.text import addresses, labelled, one_line
from nanoclaw.features.mail.mailbox import Mail

MAX_ATTACHED_BYTES = 18_000_000  # Encoded, that is just under the usual 25 MB.
MAX_REFERENCES = 20
WIRE = policy.SMTP.clone(cte_type="7bit", refold_source="none")


@dataclass(frozen=True)
class Letter:
    """All that is sent. `files` are names with contents, and `draft` is the id of the draft that it replaces."""

    sender: str
    to: tuple[str, ...] = ()
    cc: tuple[str, ...] = ()
    bcc: tuple[str, ...] = ()
    subject: str = ""
    text: str = ""
    files: tuple[tuple[str, bytes], ...] = ()
    references: tuple[str, ...] = ()
    thread: str = ""
    draft: str = ""

    def __post_init__(self) -> None:
        if sum(len(content) for _, content in self.files) > MAX_ATTACHED_BYTES:
            raise TooLargeError(f"A mail's files may have {MAX_ATTACHED_BYTES // 10**6} MB together.")

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys((*self.to, *self.cc, *self.bcc)))

    @property
    def summary(self) -> str:
        first, *others = self.recipients
        return f"send an e-mail to {quoted(first)}" + (f" and {len(others)} more" if others else "")

    @property
    def card(self) -> str:
        files = [f"{name} ({len(content):,} bytes)" for name, content in self.files]
        head = {"From": self.sender, "To": self.to, "Cc": self.cc, "Bcc": self.bcc, "Subject": self.subject}
        return f"{labelled(head | {'Files': files})}\n\n{self.text}"

    def message(self, now: datetime, name: str = "") -> EmailMessage:
        message = EmailMessage(WIRE)
        message["From"] = Address(name.replace("=?", "= ?"), addr_spec=self.sender)
        for header, value in (("To", self.to), ("Cc", self.cc), ("Bcc", self.bcc)):
            if value:
                message[header] = ", ".join(value)
        message["Subject"] = self.subject.replace("=?", "= ?")  # Python would decode it, perhaps into a second header.
        message["Date"] = format_datetime(now)
        message.set_raw("Message-ID", make_msgid(domain=self.sender.partition("@")[2]))
        if self.references:
            message.set_raw("In-Reply-To", self.references[-1])
            message.set_raw("References", "\n ".join(self.references))
        message.set_content(self.text)
        for file, content in self.files:
            kind, packed = mimetypes.guess_type(file)
            plain = kind and not packed and not kind.startswith(("message/", "multipart/"))
            main, _, sub = (kind if kind and plain else "application/octet-stream").partition("/")
            message.add_attachment(content, maintype=main, subtype=sub, filename=file)
        return message


def reply_to(mail: Mail, sender: str, *, everyone: bool) -> Letter:
    """Begin an answer in a mail's thread. One to the person's own mail goes to those who got that."""
    message = mail.message

    def others(*headers: str) -> tuple[str, ...]:
        return tuple(each for each in _addresses(message, *headers) if each.casefold() != sender.casefold())

    to = (others("reply-to") or others("from")) if others("from") else others("to") or (sender,)
    cc = tuple(each for each in others("to", "cc") if everyone and each not in to)
    line = (_ids(message, "references") or _ids(message, "in-reply-to")) + _ids(message, "message-id")[:1]
    references = (*line[:1], *line[1:][1 - MAX_REFERENCES :])
    subject = "Re: " + re.sub(r"(?i)\A((re|aw|sv): *)+", "", _subject(message))
    return Letter(sender, to, cc, subject=subject, references=references, thread=mail.thread)


def forward_of(mail: Mail, sender: str, words: str) -> Letter:
    text, files = reading.contents(mail.message)
    head = labelled({name: one_line(reading.header(mail.message, name)) for name in ("From", "Date", "Subject", "To")})
    text = f"{words.rstrip()}\n\n---------- Forwarded message ----------\n{head}\n\n{text}".lstrip()
    return Letter(sender, subject=f"Fwd: {_subject(mail.message)}", text=text, files=_named(files))


def from_draft(mail: Mail, sender: str) -> Letter:
    """Return a draft as it is now. Only what a card can show is taken over, so its text is sent as plain text."""
    if not mail.draft:
        raise InvalidError("That is not a draft. `ncl mail search --folder drafts` lists them.")
    message, (text, files) = mail.message, reading.contents(mail.message)
    to, cc, bcc = (_addresses(message, name) for name in ("to", "cc", "bcc"))
    letter = Letter(sender, to, cc, bcc, _subject(message), text, _named(files), _ids(message, "references"))
    return replace(letter, thread=mail.thread, draft=mail.ref)


def _subject(message: EmailMessage) -> str:
    return one_line(reading.header(message, "subject"), 900)


def _ids(message: EmailMessage, header: str) -> tuple[str, ...]:
    return tuple(reading.MESSAGE_ID.findall(" ".join(proof.raw(message, header))))


def _addresses(message: EmailMessage, *headers: str) -> tuple[str, ...]:
    found: list[str] = []
    for _, address in getaddresses([value for name in headers for value in proof.raw(message, name)]):
        with suppress(InvalidError):  # Such as "undisclosed-recipients:;".
            found += addresses("", [address])
    return tuple(dict.fromkeys(found))


def _named(files: Sequence[tuple[str, bytes]]) -> tuple[tuple[str, bytes], ...]:
    return tuple((one_line(name, 200), content) for name, content in files)
