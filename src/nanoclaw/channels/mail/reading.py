"""A mail as the host's message."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import replace
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from email.utils import parseaddr
from typing import Any

from markdownify import markdownify

from nanoclaw.channels import charsets
from nanoclaw.channels.mail import proof
from nanoclaw.channels.protocol import Attachment, Incoming, SenderTrust

MAX_HEAD = 64 * 1024
MAX_TEXT = 100_000
MAX_HTML = 1_000_000
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
_LABEL = re.compile(r"(?<==\?)[\w-]{1,40}(?=\?[BbQq]\?)|(?<=\*=)[\w-]{1,40}(?='[\w-]*')")
_FORWARD = re.compile(r"\s*(fwd?|wg|tr|rv|enc)\s*:", re.IGNORECASE)
# A signature begins, or our own mail follows under its headers, as Outlook puts it in any language.
_TAIL = r"(?im)^(-- $|([-_]{{3}}.{{0,80}}\n{{1,2}})?\w{{2,12}} ?: .{{0,100}}{address}.{{0,100}}\n\w{{2,12}} ?: )"


class _Policy(policy.EmailPolicy):
    """Reads the charsets that subjects, names and file names carry as it reads those of the text."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        if type(value) is str:  # Otherwise it is parsed already.
            value = _LABEL.sub(lambda label: charsets.encoding_of(label[0]).codec_info.name, value)
        return super().header_fetch_parse(name, value)


def parse(source: bytes) -> EmailMessage:
    return message_from_bytes(source, policy=_Policy())  # type: ignore[arg-type]


def envelope(head: bytes, checker: str, own_address: str) -> Incoming:
    """Build a message from the headers alone. Each sender is a chat, so that an answer can go to nobody else."""
    mail = parse(head)
    sender, standing = proof.sender_of(mail) or "unknown", proof.trust_in(mail, checker, own_address)
    if len(head) >= MAX_HEAD:  # It is cut short, perhaps before a second From line.
        standing = SenderTrust.UNPROVEN
    own, causes, line = (
        MESSAGE_ID.findall(" ".join(proof.raw(mail, name))) for name in ("message-id", "in-reply-to", "references")
    )
    made_up = f"<{hashlib.sha256(head).hexdigest()}@mail.invalid>"
    if standing is not SenderTrust.LIMITED:  # A forgery must not use up the id of a true mail.
        return Incoming(sender, made_up, sender, "", standing=standing)
    ids = [*line, *causes, *own[:1], made_up]
    return Incoming(
        chat=sender,
        id=own[0] if own else made_up,
        sender=sender,
        text="",
        sender_name=parseaddr(str(mail["from"]))[0],
        thread=ids[0],
        standing=standing,
        reply_to=next(iter(causes), None),
    )


def subject_of(mail: EmailMessage) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in str(mail["subject"] or "")[:200]).split())


def header(mail: EmailMessage, name: str) -> str:
    """Return a header decoded, or as it came if Python's parser trips over it."""
    try:
        text = str(mail[name] or "")
    except Exception:  # Malformed addresses raise errors of many kinds.
        text = " ".join(proof.raw(mail, name.lower()))
    return text.encode(errors="surrogateescape").decode(errors="replace")


def contents(mail: EmailMessage) -> tuple[str, list[tuple[str, bytes]]]:
    """Return a mail's text, and the name and content of each of its files."""
    parts = list(_parts(mail))
    text = "\n\n".join(filter(None, (_text(part) for part in parts if _is_text(part))))
    return text, [(_name(part), _content(part)) for part in parts if not _is_text(part)]


def with_content(incoming: Incoming, mail: EmailMessage, own_address: str) -> Incoming:
    text, attached = contents(mail)
    quoted, subject, files = "", subject_of(mail), [Attachment.of(*each) for each in attached]
    if incoming.reply_to and not _FORWARD.match(subject):
        text, quoted = trimmed(text, own_address)
    elif subject:
        text = f"Subject: {subject}\n\n{text}".strip()
    if len(whole := text.encode()) > MAX_TEXT:
        text = whole[:MAX_TEXT].decode(errors="ignore") + "\n[The whole text is in mail.txt.]"
        files.insert(0, Attachment.of("mail.txt", whole))
    return replace(incoming, text=text, quoted=quoted, attachments=tuple(files))


def trimmed(text: str, own_address: str) -> tuple[str, str]:
    """Return a reply's own words, and the old ones at its end.

    Quotations that it answers one by one, or pastes, stay.
    """
    end = tail.start() if (tail := re.search(_TAIL.format(address=re.escape(own_address)), text)) else len(text)
    lines = text[:end].rstrip().split("\n")
    last = max((at for at, line in enumerate(lines) if line.strip() and not line.startswith(">")), default=0)
    # "On DATE, NAME wrote:" in any language, which may be wrapped once.
    wrapped = last > 1 and not lines[last - 2].strip() and re.search(r"\d:\d\d", lines[last - 1])
    if lines[-1].startswith(">") and lines[last].rstrip().endswith(":") and re.search(r"\d:\d\d|\w@\w", lines[last]):
        del lines[last - 1 if wrapped and not re.search(r"\d:\d\d", lines[last]) else last :]
    own = "\n".join(lines).rstrip()
    return (own, text[len(own) :].strip()) if own else (text, "")


def _parts(part: MIMEPart) -> Iterator[MIMEPart]:
    """Yield the text once, in the plainest form that has words, and every file."""
    if not (part.get_content_maintype() == "multipart" and part.is_multipart()):
        if not part.get_content_subtype().endswith("-signature"):
            yield part
        return
    forms = [list(_parts(each)) for each in part.iter_parts()]
    chosen = forms
    if part.get_content_subtype() == "alternative":
        chosen = [form for form in forms if any(_is_text(each) and _content(each).strip() for each in form)][:1]
    for form in forms:
        yield from (each for each in form if not _is_text(each) or any(form is one for one in chosen))


def _is_text(part: MIMEPart) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not (part.is_attachment() or part.get_filename())


def _text(part: MIMEPart) -> str:
    text = charsets.decode(_content(part), part.get_content_charset()).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        cut = "\n[The rest was too long to read.]" if len(text) > MAX_HTML else ""
        plain = {"escape_asterisks": False, "escape_underscores": False, "strong_em_symbol": ""}
        text = markdownify(text[:MAX_HTML], strip=["img"], **plain).replace("  \n", "\n") + cut  # type: ignore[arg-type]
    return text.strip()


def _name(part: MIMEPart) -> str:
    return part.get_filename() or f"file{mimetypes.guess_extension(part.get_content_type()) or ''}"


def _content(part: MIMEPart) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b"".join(each.as_bytes() for each in part.get_payload())  # type: ignore[union-attr]
