"""A mailbox over Gmail's API."""

import asyncio
import json
import re
import uuid
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from email.message import EmailMessage
from typing import Any
from urllib.parse import quote

from nanoclaw.channels.mail import reading
from nanoclaw.core.errors import NotFoundError, RefusedError
from nanoclaw.features.accounts.store import Account
from nanoclaw.features.accounts.web import Web
from nanoclaw.features.mail.mailbox import HEADERS, Mail, Query, gone

API = "https://gmail.googleapis.com"
AT_ONCE = 5  # Gmail answers 429 to many requests at once.
MAX_INLINE_BYTES = 700_000  # In base64, under the 1 MB at which Gmail has refused requests that are no uploads.
DISCARDING = ("TRASH", "SPAM")


class Gmail:
    def __init__(self, web: Web, account: Account) -> None:
        self._web = web
        # With the address in place of "me", the log-in of another account is refused.
        path = f"gmail/v1/users/{quote(account.address, safe='@')}"
        self._base, self._uploads = f"{account.url or API}/{path}", f"{account.url or API}/upload/{path}"
        self._names: dict[str, str] = {}

    async def check(self) -> None:
        await self._labels()

    async def folders(self) -> list[str]:
        return list((await self._labels()).values())

    async def search(self, query: Query) -> list[Mail]:
        terms = [_phrase(word) for word in query.words] + (["is:unread"] if query.unread else [])
        fields = {"from": query.sender, "to": query.to, "subject": query.subject}
        terms += [f"{name}:{_phrase(text)}" for name, text in fields.items() if text]
        times = {"after": query.since, "before": query.until}
        terms += [f"{name}:{int(time.timestamp())}" for name, time in times.items() if time]
        archived = query.folder.casefold() == "archive"
        labels = [await self._known(name) for name in (query.label, "" if archived else query.folder) if name]
        params = {
            "q": " ".join([*terms, *(["-in:inbox"] if archived else [])]),
            "labelIds": labels,
            "maxResults": query.limit,
            "includeSpamTrash": any(each in DISCARDING for each in labels),
        }
        listed = (await self._call("GET", "messages", params=params)).get("messages", [])
        await self._labels()
        room = asyncio.Semaphore(AT_ONCE)

        async def head(ref: str) -> Mail:
            async with room:
                found = await self._message("GET", ref, params={"format": "metadata", "metadataHeaders": HEADERS})
            lines = (
                f"{each['name']}: {' '.join(each['value'].split())}\r\n" for each in found["payload"].get("headers", [])
            )
            return self._mail(found, "".join(lines).encode(errors="replace"))

        return await asyncio.gather(*(head(each["id"]) for each in listed))

    async def fetch(self, ref: str) -> Mail:
        await self._labels()
        found = await self._message("GET", ref, params={"format": "raw"})
        return self._mail(found, urlsafe_b64decode(found["raw"] + "=="))

    async def save_draft(self, message: EmailMessage, thread: str) -> None:
        await self._submit("drafts", message, thread)

    async def discard_draft(self, ref: str) -> None:
        for draft in (await self._call("GET", "drafts", params={"maxResults": 500})).get("drafts", []):
            if draft["message"]["id"] == ref:
                await self._call("DELETE", f"drafts/{draft['id']}")

    async def send(self, message: EmailMessage, recipients: Sequence[str], thread: str) -> str:
        await self._submit("messages/send", message, thread)  # Gmail reads and removes Bcc.
        return ""

    async def archive(self, ref: str, folder: str) -> None:
        await self.label(ref, [folder] if folder else [], [] if folder.upper() == "INBOX" else ["INBOX"])

    async def label(self, ref: str, add: Sequence[str], remove: Sequence[str]) -> None:
        added = [await self._find(name) or await self._create(name) for name in add]
        if any(each in DISCARDING for each in added):
            raise RefusedError("That would delete it. Use `ncl mail delete`, which asks the person.")
        removed = [await self._known(name) for name in remove]
        await self._message("POST", ref, "/modify", json={"addLabelIds": added, "removeLabelIds": removed})

    async def trash(self, ref: str) -> None:
        await self._message("POST", ref, "/trash")

    async def _submit(self, path: str, message: EmailMessage, thread: str) -> None:
        """Hand a mail over in JSON, or a large one as a multipart upload."""
        source, fields = message.as_bytes(), {"threadId": thread} if thread else {}
        if inline := len(source) <= MAX_INLINE_BYTES:
            fields["raw"] = urlsafe_b64encode(source).decode()
        body = {"message": fields} if path == "drafts" else fields
        if inline:
            await self._call("POST", path, json=body)
            return
        boundary = uuid.uuid4().hex
        head = f"--{boundary}\r\nContent-Type: application/json\r\n\r\n{json.dumps(body)}\r\n"
        head += f"--{boundary}\r\nContent-Type: message/rfc822\r\n\r\n"
        await self._web.request(
            "POST",
            f"{self._uploads}/{path}?uploadType=multipart",
            {"Content-Type": f"multipart/related; boundary={boundary}"},
            content=head.encode() + source + f"\r\n--{boundary}--\r\n".encode(),
        )

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        return await self._web.json(method, f"{self._base}/{path}", **options)

    async def _message(self, method: str, ref: str, action: str = "", **options: Any) -> Any:
        if not re.fullmatch(r"[\w-]{1,100}", ref, re.ASCII):
            raise gone()
        try:
            return await self._call(method, f"messages/{ref}{action}", **options)
        except NotFoundError:
            raise gone() from None

    async def _labels(self) -> dict[str, str]:
        """Return each label's name by its id."""
        if not self._names:
            for each in (await self._call("GET", "labels"))["labels"]:
                self._names[each["id"]] = each["name"].lower() if each.get("type") == "system" else each["name"]
        return self._names

    async def _find(self, name: str) -> str | None:
        wanted = "draft" if name.casefold() == "drafts" else name.casefold()
        return next((key for key, each in (await self._labels()).items() if each.casefold() == wanted), None)

    async def _known(self, name: str) -> str:
        if found := await self._find(name):
            return found
        raise NotFoundError(f"There is no label {name!r}. `ncl mail folders` lists them.")

    async def _create(self, name: str) -> str:
        made: str = (await self._call("POST", "labels", json={"name": name}))["id"]
        self._names[made] = name
        return made

    def _mail(self, found: dict[str, Any], source: bytes) -> Mail:
        time, labels = datetime.fromtimestamp(int(found["internalDate"]) / 1000, UTC), found.get("labelIds", [])
        names = tuple(self._names.get(each, each) for each in labels)
        return Mail(found["id"], time, names, reading.parse(source), found["threadId"], "DRAFT" in labels)


def _phrase(text: str) -> str:
    """Keep a term from being read as one of Gmail's operators."""
    plain = re.fullmatch(r"\w[\w.@+-]*", text) and text not in ("OR", "AND", "AROUND")
    return text if plain else '"{}"'.format(text.replace('"', " "))
