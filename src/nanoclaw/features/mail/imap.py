"""A mailbox over IMAP and SMTP, with a password or with Microsoft's OAuth."""

import copy
import re
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import UTC, timedelta
from email.message import EmailMessage
from typing import Any

from imapclient import imap_utf7  # type: ignore[import-untyped]

from nanoclaw.channels.mail import reading
from nanoclaw.channels.mail.servers import IMAPS, Server, ask, imap, smtp
from nanoclaw.channels.protocol import FatalError, UndeliverableError
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, TooLargeError, UserError
from nanoclaw.features.accounts.credentials import secret_of, turned_away
from nanoclaw.features.accounts.store import Account, Provider
from nanoclaw.features.mail.mailbox import HEADERS, MAX_MAIL_BYTES, STARRED, UNREAD, Mail, Query, gone

SUBMISSION = 587
BATCH = 200
MAX_SCANNED = 2000  # Of a folder's newest matches, where the server's own search cannot settle it.
SEEN, FLAGGED, DRAFT = b"\\Seen", b"\\Flagged", b"\\Draft"
# The flag of RFC 6154 for each special folder, and its usual names on servers that set none.
SPECIAL = {
    "archive": (b"\\Archive", "archive|archives|archiv|archivo|archivio"),
    "all": (b"\\All", "all mail"),
    "drafts": (b"\\Drafts", "drafts?|entwürfe|brouillons|borradores|bozze"),
    "sent": (b"\\Sent", "sent|sent (items|mail|messages)|gesendet|gesendete (elemente|objekte)|envoyés|enviados"),
    "trash": (b"\\Trash", "trash|bin|deleted (items|messages)|papierkorb|gelöschte? ?\\w*|corbeille|papelera|cestino"),
    "spam": (b"\\Junk", "spam|junk|junk e-?mail|bulk|bulk mail"),
}


@asynccontextmanager
async def opened(call: Call, account: Account) -> AsyncIterator["Imap"]:
    secret, bearer = await secret_of(call, account), account.provider is Provider.MICROSOFT
    try:
        async with imap(Server.named(account.imap, IMAPS), account.login, secret, bearer=bearer) as client:
            yield Imap(client, account, secret, await ask(client.list_folders))
    except FatalError as error:
        raise turned_away(call, account, str(error).rstrip(".")) from None
    except (UndeliverableError, ConnectionError) as error:
        raise UserError(f"{account.address}: {error}") from None


class Imap:
    def __init__(self, client: Any, account: Account, secret: str, listing: Sequence[Any]) -> None:
        self._client = client
        self._account = account
        self._secret = secret
        self._flags = {str(name): flags for flags, _, name in listing if b"\\noselect" not in map(bytes.lower, flags)}
        self._delimiter = next((each.decode() for _, each, _ in listing if each), "/")
        self._is_gmail = client.has_capability("X-GM-EXT-1")

    async def check(self) -> None:
        await ask(self._client.select_folder, "INBOX", readonly=True)
        async with self._smtp():
            pass

    async def folders(self) -> list[str]:
        return list(self._flags)

    async def search(self, query: Query) -> list[Mail]:
        if self._is_gmail_archive(query.folder):
            folders = [self._named("all")]
        elif query.folder:
            folders = [self._named(query.folder)]
        elif everything := self._special("all"):
            folders = [everything]
        else:
            folders = [name for name in self._flags if not self._discards(name)]
        found = [mail for folder in folders for mail in await self._search(folder, query)]
        if query.label and not query.folder and (folder := self._find(query.label)):
            found += await self._search(folder, query, is_label=True)
        return sorted({each.ref: each for each in found}.values(), key=lambda each: each.time)[::-1][: query.limit]

    async def _search(self, folder: str, query: Query, *, is_label: bool = False) -> list[Mail]:
        status = await ask(self._client.select_folder, folder, readonly=True)
        terms = [("FROM", query.sender), ("TO", query.to), ("SUBJECT", query.subject)]
        terms = [(key, text) for key, text in (*terms, *(("TEXT", word) for word in query.words)) if text]
        foreign, ours = [each for each in terms if not each[1].isascii()], []
        criteria = _criteria(query, "" if is_label else query.label)
        criteria += ["X-GM-RAW", "-in:inbox"] if self._is_gmail_archive(query.folder) else []
        try:
            uids = await ask(self._client.search, [*criteria, *_flat(terms)], "UTF-8" if foreign else None)
        except ConnectionError:
            if not foreign:
                raise
            ours = foreign  # Exchange searches only in ASCII, so these are looked for in the headers.
            uids = await ask(self._client.search, [*criteria, *_flat([each for each in terms if each not in ours])])
        newest, found = sorted(uids, reverse=True)[:MAX_SCANNED], []
        for start in range(0, len(newest), BATCH):
            wanted = ["FLAGS", "INTERNALDATE", f"BODY.PEEK[HEADER.FIELDS ({' '.join(HEADERS)})]"]
            rows = await ask(self._client.fetch, newest[start : start + BATCH], wanted)
            mails = (_mail(folder, status, uid, row) for uid, row in rows.items() if b"INTERNALDATE" in row)
            found += [each for each in mails if query.spans(each.time) and _has(each.message, ours)]
            if len(found) >= query.limit:
                break
        return found

    async def fetch(self, ref: str) -> Mail:
        folder, status, uid, size = await self._select(ref, readonly=True)
        if size > MAX_MAIL_BYTES:
            raise TooLargeError(f"That mail is over {MAX_MAIL_BYTES >> 20} MB.")
        if not (row := (await ask(self._client.fetch, [uid], ["FLAGS", "INTERNALDATE", "BODY.PEEK[]"])).get(uid)):
            raise gone()
        return _mail(folder, status, uid, row)

    async def save_draft(self, message: EmailMessage, thread: str) -> None:
        await ask(self._client.append, await self._ensure("drafts"), message.as_bytes(), (DRAFT, SEEN))

    async def discard_draft(self, ref: str) -> None:
        await self._expunge((await self._select(ref))[2])

    async def send(self, message: EmailMessage, recipients: Sequence[str], thread: str) -> str:
        public = copy.deepcopy(message)
        del public["Bcc"]
        async with self._smtp() as server:
            try:
                refused, _ = await server.sendmail(self._account.address, recipients, public.as_bytes())
            except (ConnectionError, TimeoutError):
                raise UserError(
                    "The server fell silent, and may have sent the mail. Ask before you repeat it."
                ) from None
        problems = [f"The server refused {address}: {reply.message}" for address, reply in refused.items()]
        if not (self._is_gmail or self._account.provider is Provider.MICROSOFT):  # These keep a copy themselves.
            try:
                await ask(self._client.append, await self._ensure("sent"), message.as_bytes(), (SEEN,))
            except ConnectionError as error:
                problems.append(f"No copy could be kept among the sent mail: {error}")
        return " ".join(problems)

    async def archive(self, ref: str, folder: str) -> None:
        if not self._is_gmail:
            await self._move(ref, await self._kept(folder) if folder else await self._ensure("archive"))
            return
        # There a mail is archived by leaving the inbox, whichever folder shows it, and never leaves All Mail.
        target = await self._kept(folder) if folder and not self._is_gmail_archive(folder) else ""
        source, _, uid, _ = await self._select(ref)
        if target:
            await ask(self._client.copy, [uid], target)
        if target != "INBOX":
            await self._remove_gmail_label(source, uid, "INBOX")

    def _is_gmail_archive(self, folder: str) -> bool:
        return bool(self._is_gmail and folder.casefold() == "archive" and not self._find(folder))

    async def _remove_gmail_label(self, folder: str, uid: int, name: str) -> None:
        """Gmail ignores a request to remove the open folder's own label. Expunging the mail there does that."""
        label = self._find(name) or name
        if label != folder:
            await ask(self._client.remove_gmail_labels, [uid], ["\\Inbox" if label == "INBOX" else label])
        elif any(flag in self._flags[folder] for flag, _ in SPECIAL.values()):
            raise RefusedError("That would delete it. Use `ncl mail delete`, which asks the person.")
        else:
            await self._expunge(uid)

    async def label(self, ref: str, add: Sequence[str], remove: Sequence[str]) -> None:
        folder, status, uid, _ = await self._select(ref)
        keywords = b"\\*" in status.get(b"PERMANENTFLAGS", ()) and not self._is_gmail
        remove = sorted(remove, key=lambda name: self._find(name) == folder)  # After that one, the mail has left.
        for name, wanted in [*((each, True) for each in add), *((each, False) for each in remove)]:
            if name in (UNREAD, STARRED) or keywords:
                flag = {UNREAD: SEEN, STARRED: FLAGGED}.get(name) or _keyword(name)
                await ask(
                    self._client.add_flags if wanted != (name == UNREAD) else self._client.remove_flags, [uid], [flag]
                )
            elif wanted:
                await ask(self._client.copy, [uid], await self._kept(name))
            elif self._is_gmail:
                await self._remove_gmail_label(folder, uid, name)
            else:
                raise InvalidError("On this server a label is a copy in the folder of that name. Delete that copy.")

    async def trash(self, ref: str) -> None:
        await self._move(ref, await self._ensure("trash"))

    def _smtp(self) -> AbstractAsyncContextManager[Any]:
        account, bearer = self._account, self._account.provider is Provider.MICROSOFT
        return smtp(Server.named(account.smtp, SUBMISSION), account.login, self._secret, bearer=bearer)

    async def _select(self, ref: str, *, readonly: bool = False) -> tuple[str, Any, int, int]:
        """Open a mail's folder. Return its name and status, and the mail's number and size."""
        key, _, number = ref.partition(".")
        for folder in (name for name in self._flags if key.startswith(_digest(name))):
            status = await ask(self._client.select_folder, folder, readonly=readonly)
            if key == _key(folder, status) and re.fullmatch(r"[1-9][0-9]{0,9}", number):
                rows = await ask(self._client.fetch, [uid := int(number)], ["RFC822.SIZE"])
                if uid in rows:
                    return folder, status, uid, rows[uid][b"RFC822.SIZE"]
        raise gone()

    async def _move(self, ref: str, target: str) -> None:
        folder, _, uid, _ = await self._select(ref)
        if folder != target and self._client.has_capability("MOVE"):
            await ask(self._client.move, [uid], target)
        elif folder != target:
            await ask(self._client.copy, [uid], target)
            await self._expunge(uid)

    async def _expunge(self, uid: int) -> None:
        """Remove one mail. A plain EXPUNGE would also take those that the person has only marked as deleted."""
        await ask(self._client.delete_messages, [uid])
        if self._client.has_capability("UIDPLUS"):
            await ask(self._client.uid_expunge, [uid])

    def _leaf(self, name: str) -> str:
        return name.rpartition(self._delimiter)[2].casefold()

    def _special(self, role: str) -> str | None:
        flag, names = SPECIAL[role]
        flagged = [name for name, flags in self._flags.items() if flag in flags]
        usual = sorted((name for name in self._flags if re.fullmatch(names, self._leaf(name))), key=len)
        return next(iter(flagged + usual), None)

    def _discards(self, name: str) -> bool:
        """Whether the server may empty that folder by itself, or one that it lies in."""
        path = name.casefold() + self._delimiter
        around = (each for each in self._flags if path.startswith(each.casefold() + self._delimiter))
        flags, parts = [flag for each in around for flag in self._flags[each]], path.split(self._delimiter)
        return any(
            flag in flags or any(re.fullmatch(names, part) for part in parts)
            for flag, names in (SPECIAL["trash"], SPECIAL["spam"])
        )

    def _find(self, name: str) -> str | None:
        wanted = name.casefold()
        exact = (each for each in self._flags if wanted in (each.casefold(), self._leaf(each)))
        return (self._special(wanted) if wanted in SPECIAL else None) or min(exact, key=len, default=None)

    def _named(self, name: str) -> str:
        if found := self._find(name):
            return found
        raise NotFoundError(f"folder: there is none called {name!r}. `ncl mail folders` lists them.")

    async def _kept(self, name: str) -> str:
        """Return a folder in which mail is safe, made if need be."""
        if self._discards(self._find(name) or name.replace("/", self._delimiter)):
            raise RefusedError("That would delete it. Use `ncl mail delete`, which asks the person.")
        return self._find(name) or await self._create(name)

    async def _ensure(self, role: str) -> str:
        return self._special(role) or await self._create(role.title())

    async def _create(self, name: str) -> str:
        spaces = (await ask(self._client.namespace)).personal if self._client.has_capability("NAMESPACE") else None
        name = (spaces[0][0] if spaces else "") + name.replace("/", self._delimiter)
        await ask(self._client.create_folder, name)
        await ask(self._client.subscribe_folder, name)
        self._flags[name] = ()
        return name


def _criteria(query: Query, label: str) -> list[object]:
    """Return what needs no charset. The server compares whole days in its own zone, so the span is made wider."""
    criteria: list[object] = ["UNDELETED", *(["UNSEEN"] if query.unread or label == UNREAD else [])]
    if label and label != UNREAD:
        criteria += ["FLAGGED"] if label == STARRED else ["KEYWORD", _keyword(label)]
    if query.since:
        criteria += ["SINCE", (query.since - timedelta(days=1)).date()]
    if query.until:
        criteria += ["BEFORE", (query.until + timedelta(days=2)).date()]
    return criteria


def _flat(terms: Sequence[tuple[str, str]]) -> list[object]:
    """Return search keys with their texts. IMAPClient quotes none of these signs, so a text is split at them."""
    return [each for key, text in terms for part in re.split(r"[(){%*]", text) if part.strip() for each in (key, part)]


def _has(message: EmailMessage, terms: Sequence[tuple[str, str]]) -> bool:
    def text_of(key: str) -> str:
        return " ".join(reading.header(message, name) for name in HEADERS if key in ("TEXT", name.upper())).casefold()

    return all(text.casefold() in text_of(key) for key, text in terms)


def _keyword(label: str) -> bytes:
    return bytes(imap_utf7.encode(label.replace(" ", "_")))


def _digest(folder: str) -> str:
    return f"{zlib.crc32(folder.encode()):08x}"[:5]


def _key(folder: str, status: Any) -> str:
    """Name a folder and its numbering, so that an old id never means another mail."""
    numbering = f"{folder} {status[b'UIDVALIDITY']}"
    return f"{_digest(folder)}{zlib.crc32(numbering.encode()):08x}"


def _mail(folder: str, status: Any, uid: int, row: dict[bytes, Any]) -> Mail:
    flags = row.get(b"FLAGS", ())
    labels = [folder, *([] if SEEN in flags else [UNREAD]), *([STARRED] if FLAGGED in flags else [])]
    labels += [imap_utf7.decode(each) for each in flags if isinstance(each, bytes) and each[:1] not in b"\\$"]
    source = next((value for key, value in row.items() if key.startswith(b"BODY[") and value), b"")
    time = row[b"INTERNALDATE"].astimezone(UTC)
    return Mail(f"{_key(folder, status)}.{uid}", time, tuple(labels), reading.parse(source), draft=DRAFT in flags)
