"""What a mail's headers prove about who sent it. All of it is pure."""

import re
from email.message import Message
from email.utils import getaddresses

from nanoclaw.channels.protocol import SenderTrust

ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[a-z0-9.-]{1,255}", re.ASCII)
ROBOT_HEADERS = ("list-id", "list-unsubscribe", "list-post", "x-autoreply", "x-autorespond", "x-failed-recipients")
ROBOT_SENDERS = re.compile(r"(mailer-daemon|postmaster|(do-?)?not?[-_.]?reply)[@+]")


def raw(mail: Message, name: str) -> list[str]:
    """Return a header's values, topmost first. They stay encoded, so that none turns into an address or a verdict."""
    return [" ".join(value.split()) for key, value in mail.raw_items() if key.lower() == name]


def sender_of(mail: Message) -> str:
    """Return the one address of the one From line, or nothing."""
    found = [address.lower() for _, address in getaddresses(raw(mail, "from"))]
    return found[0] if len(found) == 1 and ADDRESS.fullmatch(found[0]) else ""


def trust_in(mail: Message, checker: str, own_address: str) -> SenderTrust:
    sender = sender_of(mail)
    if not (sender and sender.partition("@")[2] in proven_domains(mail, checker)):
        return SenderTrust.UNPROVEN
    return SenderTrust.BOT if sender == own_address or is_automatic(mail) else SenderTrust.LIMITED


def is_automatic(mail: Message) -> bool:
    def says(name: str, pattern: str) -> bool:
        return any(re.search(pattern, value, re.IGNORECASE) for value in raw(mail, name))

    return (
        says("auto-submitted", r"^(?!no\b)")
        or says("precedence", "bulk|list|junk|auto_reply")
        or says("x-auto-response-suppress", "all|autoreply")
        or says("return-path", "^< ?>")
        or says("content-type", "^multipart/report")
        or any(raw(mail, name) for name in ROBOT_HEADERS)
        or bool(ROBOT_SENDERS.match(sender_of(mail)))
    )


def verdicts(mail: Message) -> tuple[str, list[str]]:
    """Return who wrote the topmost Authentication-Results header, and its results.

    Any lower one may be the sender's own.
    """
    header = next(iter(raw(mail, "authentication-results")), "")
    author, *results = _without_remarks(header).lower().split(";")
    return next(iter(author.split()), ""), results


def is_checker(author: str, checker: str) -> bool:
    """Whether a verdict's author is the server that checks senders, or lies in its domain."""
    return bool(checker) and f".{author}".endswith(f".{checker.lower()}")


def proven_domains(mail: Message, checker: str) -> set[str]:
    author, results = verdicts(mail)
    if not is_checker(author, checker):
        return set()
    proofs = (r"dmarc=pass\s(?:.*\s)?header\.from=(\S+)", r"dkim=pass\s(?:.*\s)?header\.(?:d=|i=[^@\s]*@)(\S+)")
    return {match[1] for result in results for proof in proofs if (match := re.match(proof, result.strip()))}


def _without_remarks(header: str) -> str:
    """Remove a header's comments and quoted strings.

    Comments and quoted strings repeat what the sender wrote. If they do not balance, nothing is left.
    """
    kept, depth, quoted = [], 0, False
    for token in re.findall(r'\\.|[()"]|[^()"\\]+', header):
        if token == '"':
            quoted = not quoted
        elif not quoted and token in ("(", ")"):
            depth += 1 if token == "(" else -1
            if depth < 0:
                return ""
        elif not (quoted or depth):
            kept.append(token)
    return "" if quoted or depth else "".join(kept)
