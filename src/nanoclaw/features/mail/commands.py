"""Search, read, sort and write a person's own mail."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Stdin, command
from nanoclaw.core.errors import InvalidError, UsageError
from nanoclaw.core.text import shortened
from nanoclaw.features.accounts import access, consent
from nanoclaw.features.accounts.store import Account, Service
from nanoclaw.features.accounts.text import UNTRUSTED, addresses, labelled, one_line, untrusted
from nanoclaw.features.mail.mailbox import STARRED, UNREAD, Mail, Mailbox, Query
from nanoclaw.features.mail.opening import EXTRA, mailbox_of
from nanoclaw.gateway.store import exposures
from nanoclaw.support.times import parse_span

if TYPE_CHECKING:  # Whatever reads or writes MIME needs the optional part, so is imported where it is used.
    from nanoclaw.features.mail.letter import Letter

MAX_RESULTS = 100
MAX_IDS = 50
PAGE = 20_000  # Characters of a mail's text. A tool's output is cut at 30 KB.
CARD_ROOM = 30_000

Id = Annotated[str, "as `ncl mail search` shows it"]
Ids = Annotated[list[str], "as `ncl mail search` shows them"]
Which = Annotated[str | None, "the mailbox's address, if the person has several"]
People = Annotated[list[str] | None, "an address; may be repeated"]
Files = Annotated[list[str] | None, "a file to attach, by its whole path; may be repeated"]
Text = Annotated[str, Stdin("the mail's text", piped_only=True)]
When = Annotated[str | None, "a date, a time, or a duration such as 3d"]


def _show_found(data: dict[str, Any]) -> str:
    return untrusted("\n\n".join(map(labelled, data["mails"]))) if data["mails"] else "No mail matches."


def _show_mail(data: dict[str, Any]) -> str:
    head = labelled({name: value for name, value in data.items() if name not in ("notice", "text", "more")})
    return "\n".join([untrusted(f"{head}\n\n{data['text']}"), data["more"]])


@command("mail search", Access.ANYONE, reads=True, show=_show_found)
def search(
    call: Call,
    words: Annotated[list[str] | None, "all must be in the mail; put a phrase in quotes"] = None,
    *,
    from_: Annotated[str, "a name or an address"] = "",
    to: str = "",
    subject: str = "",
    since: When = None,
    until: When = None,
    unread: bool = False,
    label: str = "",
    folder: Annotated[str, "inbox, archive, sent, drafts, trash, spam, or a name"] = "",
    limit: Annotated[int, "20 if left out"] = 20,
    account: Which = None,
) -> dict[str, object]:
    """List mail, newest first: the inbox, or with words, names or a label all but the trash and the spam."""
    if not 1 <= limit <= MAX_RESULTS:
        raise InvalidError(f"limit: give a number from 1 to {MAX_RESULTS}.")
    zone, terms = call.settings.zone, tuple(filter(None, map(one_line, words or ())))
    query = Query(
        terms,
        one_line(from_),
        one_line(to),
        one_line(subject),
        parse_span("since", since, zone, call.now).start if since else None,
        parse_span("until", until, zone, call.now).end if until else None,
        unread,
        label and _label(label),
        one_line(folder) or ("" if terms or from_ or to or subject or label else "inbox"),
        limit,
    )
    accounts = access.accounts_for(call, Service.MAIL, account)
    found = [(each, mail) for each in accounts for mail in _with(call, each, lambda mailbox: mailbox.search(query))]
    found.sort(key=lambda pair: pair[1].time, reverse=True)
    if found:
        exposures.mark(call.db, call.now, call.caller.actor)
    return {
        "notice": UNTRUSTED,
        "mails": [_head(call, each, mail, "from", "to", "subject") for each, mail in found[:limit]],
    }


@command("mail read", Access.ANYONE, reads=True, show=_show_mail)
def read(call: Call, id: Id, *, page: Annotated[int, "of a long text; 1 if left out"] = 1) -> dict[str, object]:
    """Show a mail, and save its attachments as files. It stays unread."""
    account, mail = _fetch(call, id)
    from nanoclaw.channels.mail import reading
    from nanoclaw.features.mail import files

    text, attached = reading.contents(mail.message)
    if not 1 <= page <= (pages := max(1, -(-len(text) // PAGE))):
        raise InvalidError(f"page: give a number from 1 to {pages}.")
    return {
        "notice": UNTRUSTED,
        **_head(call, account, mail, "from", "reply-to", "to", "cc", "subject"),
        "attachments": asyncio.run(files.offer(call, id, attached)) if page == 1 else [],
        "text": text[(page - 1) * PAGE : page * PAGE],
        "more": f"That was page {page} of {pages}. Read on with --page {page + 1}." if page < pages else "",
    }


@command("mail folders", Access.ANYONE, reads=True)
def folders(call: Call, *, account: Which = None) -> list[str]:
    """List a mailbox's folders, or Gmail's labels."""
    return list(_with(call, access.one_account(call, Service.MAIL, account), lambda mailbox: mailbox.folders()))


@command("mail send", Access.ANYONE)
def send(
    call: Call,
    text: Text = "",
    *,
    to: People = None,
    cc: People = None,
    bcc: People = None,
    subject: str = "",
    attach: Files = None,
    draft: Annotated[str | None, "send this draft as it is, by its id"] = None,
    account: Which = None,
) -> str:
    """Send a new mail, or a draft, once the person has said yes to its card."""
    if draft and (text.strip() or to or cc or bcc or subject or attach):
        raise UsageError("A draft is sent as it is. To change it, write a new one.")
    own, mail = _fetch(call, draft) if draft else (None, None)
    access.accounts_for(call, Service.MAIL)
    extras.require(EXTRA)
    from nanoclaw.features.mail import letter, sending

    if call.approval:
        return asyncio.run(sending.send_approved(call))
    if own and mail:
        return asyncio.run(sending.send(call, own, letter.from_draft(mail, own.address)))
    own = access.one_account(call, Service.MAIL, account)
    written = _completed(
        call, letter.Letter(own.address, subject=one_line(subject, 900), text=text), to, cc, bcc, attach
    )
    return asyncio.run(sending.send(call, own, written))


@command("mail reply", Access.ANYONE)
def reply(
    call: Call,
    id: Id,
    text: Text = "",
    *,
    all: Annotated[bool, "also to everyone else who got it"] = False,
    cc: People = None,
    bcc: People = None,
    attach: Files = None,
    draft: Annotated[bool, "only save it among the drafts"] = False,
) -> str:
    """Answer a mail in its thread, once the person has said yes to the card."""
    account, mail = _fetch(call, id)
    from nanoclaw.features.mail import letter

    begun = replace(letter.reply_to(mail, account.address, everyone=all), text=text)
    return _finish(call, account, _completed(call, begun, None, cc, bcc, attach), draft)


@command("mail forward", Access.ANYONE)
def forward(
    call: Call,
    id: Id,
    text: Text = "",
    *,
    to: People = None,
    cc: People = None,
    draft: Annotated[bool, "only save it among the drafts"] = False,
) -> str:
    """Pass a mail on with its attachments, once the person has said yes to the card."""
    account, mail = _fetch(call, id)
    from nanoclaw.features.mail import letter

    return _finish(call, account, _completed(call, letter.forward_of(mail, account.address, text), to, cc), draft)


@command("mail draft", Access.ANYONE)
def save_draft(
    call: Call,
    text: Text = "",
    *,
    to: People = None,
    cc: People = None,
    bcc: People = None,
    subject: str = "",
    attach: Files = None,
    account: Which = None,
) -> str:
    """Save a new mail among the drafts. Nothing is sent."""
    own = access.one_account(call, Service.MAIL, account)
    extras.require(EXTRA)
    from nanoclaw.features.mail.letter import Letter

    begun = Letter(own.address, subject=one_line(subject, 900), text=text)
    return _finish(call, own, _completed(call, begun, to, cc, bcc, attach), draft=True)


@command("mail archive", Access.ANYONE)
def archive(call: Call, ids: Ids, *, to: Annotated[str, "another folder than the archive, or inbox"] = "") -> str:
    """Move mail out of the inbox."""
    folder = to and _label(to)
    return f"Moved {len(_for_each(call, ids, lambda mailbox, ref: mailbox.archive(ref, folder)))}."


@command("mail label", Access.ANYONE)
def label(
    call: Call,
    ids: Ids,
    *,
    add: Annotated[list[str] | None, "any label, or unread or starred; may be repeated"] = None,
    remove: Annotated[list[str] | None, "likewise; removing unread marks it as read"] = None,
) -> str:
    """Add labels to mail, or take them off."""
    if not (add or remove):
        raise UsageError("Say what to change, with --add or --remove.")
    added, removed = ([_label(name) for name in names or ()] for names in (add, remove))
    return f"Changed {len(_for_each(call, ids, lambda mailbox, ref: mailbox.label(ref, added, removed)))}."


@command("mail delete", Access.ANYONE)
def delete(call: Call, ids: Ids) -> str:
    """Move mail to the trash, once the person has said yes to its card."""
    mails = _for_each(call, ids, lambda mailbox, ref: mailbox.fetch(ref))
    from nanoclaw.channels.mail import reading

    def shown(mail: Mail) -> str:
        head = {name: one_line(reading.header(mail.message, name), 150) for name in ("From", "To", "Date", "Subject")}
        return f"{labelled(head)}\n\n{shortened(reading.contents(mail.message)[0], CARD_ROOM // len(mails))}"

    text = "\n\n".join(f"--- {number} of {len(mails)} ---\n{shown(each)}" for number, each in enumerate(mails, 1))
    what = "delete an e-mail" if len(mails) == 1 else f"delete {len(mails)} e-mails"
    consent.require(call, "mail delete", {"ids": ids}, consent.Card(what, what, call.vault.redact(text)))
    return f"Moved {len(_for_each(call, ids, lambda mailbox, ref: mailbox.trash(ref)))} to the trash."


def _with(call: Call, account: Account, work: Callable[[Mailbox], Awaitable[Any]]) -> Any:
    async def run() -> Any:
        async with mailbox_of(call, account) as mailbox:
            return await work(mailbox)

    return asyncio.run(run())


def _fetch(call: Call, mail_id: str) -> tuple[Account, Mail]:
    account, ref = access.account_of(call, Service.MAIL, mail_id)
    mail = _with(call, account, lambda mailbox: mailbox.fetch(ref))
    exposures.mark(call.db, call.now, call.caller.actor)
    return account, mail


def _for_each(call: Call, ids: list[str], work: Callable[[Mailbox, str], Awaitable[Any]]) -> list[Any]:
    """Work on each mail in turn, with one connection to each account."""
    if len(ids) > MAX_IDS:
        raise InvalidError(f"Give {MAX_IDS} ids at most.")
    refs: dict[Account, list[str]] = {}
    for account, ref in (access.account_of(call, Service.MAIL, each) for each in dict.fromkeys(ids)):
        refs.setdefault(account, []).append(ref)

    async def run() -> list[Any]:
        results = []
        for account, own in refs.items():
            async with mailbox_of(call, account) as mailbox:
                results += [await work(mailbox, ref) for ref in own]
        return results

    return asyncio.run(run())


def _head(call: Call, account: Account, mail: Mail, *headers: str) -> dict[str, object]:
    from nanoclaw.channels.mail import reading

    time = f"{mail.time.astimezone(call.settings.zone):%a %Y-%m-%d %H:%M}"
    fields = {name: one_line(reading.header(mail.message, name)) for name in headers}
    return {"id": f"{account.id}-{mail.ref}", "time": time, **fields, "labels": mail.labels}


def _label(name: str) -> str:
    if not re.fullmatch(r"\w[\w /&.+-]{0,99}", name := name.strip()):
        raise InvalidError(f"{name[:50]!r}: a label or a folder has up to 100 letters, digits, spaces and / & . + -")
    return name.lower() if name.lower() in (UNREAD, STARRED) else name


def _completed(
    call: Call, begun: "Letter", to: People, cc: People, bcc: People = None, attach: Files = None
) -> "Letter":
    from nanoclaw.features.mail import files

    return replace(
        begun,
        to=(*begun.to, *addresses("to", to)),
        cc=(*begun.cc, *addresses("cc", cc)),
        bcc=addresses("bcc", bcc),
        text=begun.text.removeprefix("\ufeff").replace("\r\n", "\n"),
        files=(*begun.files, *files.take(call, attach or ())),
    )


def _finish(call: Call, account: Account, written: "Letter", draft: bool) -> str:
    from nanoclaw.features.mail import sending

    if not draft:
        return asyncio.run(sending.send(call, account, written))
    asyncio.run(sending.save_draft(call, account, written))
    return "Saved among the drafts. `ncl mail search --folder drafts` shows its id."
