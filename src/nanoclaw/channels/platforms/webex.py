"""Webex, as a bot. Messages are read through the REST API.

Cisco's device socket is in no public spec, and can fall silent. So it only says that it is time to look.
"""

import asyncio
import html
import logging
import re
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from email.message import EmailMessage
from functools import partial
from typing import Any

import aiohttp

from nanoclaw.channels import rest
from nanoclaw.channels.backlog import Bookmark
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.pieces import pieces_of
from nanoclaw.channels.platform import Field, Json, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._commonmark import CommonMark
from nanoclaw.channels.protocol import (
    Attachment,
    FatalError,
    Inbox,
    Incoming,
    Outgoing,
    RetryAfterError,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate
from nanoclaw.core.channels.connections import first_of
from nanoclaw.core.supervisor import retry_delay
from nanoclaw.net import aio

log = logging.getLogger(__name__)

MAX_BYTES = 7439
POLL_SECONDS = 20
QUICK_POLL_SECONDS = 5  # While the socket is down or a file is being scanned, and once after each hint.
MAX_SCAN = timedelta(minutes=10)
DEVICE = "nanoclaw"
BOTS = ("@webex.bot", "@sparkbot.io")
NOT_GIVEN = {410: "Webex found malware in it", 423: "Webex is still scanning it", 428: "Webex could not scan it"}
MENTION = re.compile(r"<spark-mention[^<>]*>([^<]*)</spark-mention>|<@person\w+:[^<>|]*\|([^<>]*)>")


class ScanningError(Exception):
    """A message's file cannot be had until Webex has scanned it for malware."""


class Webex(PlatformChannel):
    instructions = """\
1. At https://developer.webex.com/my-apps choose Create a New App, and then Create a Bot.
2. Copy the bot's access token, which is shown once. Your own token from the documentation will not do."""
    fields = (Field("token", "the bot's access token", secret=True),)
    traits = Traits(CommonMark(pings=False), text_limit=7000, file_limit=100_000_000, pace=(Rate(3, 3),))

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        server = setup.api_url
        self._url = f"{server or 'https://webexapis.com'}/v1"
        self._catalog = f"{server or 'https://u2c.wbx2.com'}/u2c/api/v1/catalog"
        self._headers = {"Authorization": f"Bearer {setup.values['token']}"}
        self._hint = asyncio.Event()
        self._listening = False
        self._names: dict[str, str] = {}

    async def check(self, say: Callable[[str], None]) -> str:
        me = await self._call("GET", "people/me")
        if me["type"] != "bot":
            raise FatalError("That token is a person's. It would expire within hours, and answer all their chats.")
        return f"The bot is {me['displayName']}. People find it in Webex as {me['emails'][0]}."

    async def run(self, inbox: Inbox) -> None:
        self._inbox, self._bookmark = inbox, Bookmark(self.setup)
        self._taken: dict[str, set[str]] = {}  # For each room, the recent messages that the host has.
        self._me = await self._call("GET", "people/me")
        inbox.connected()
        await first_of(self._poll(), self._listen())

    def pieces_of(self, message: Outgoing) -> list[Outgoing]:
        """Split more finely where the script takes several bytes for a character, since Webex counts bytes."""
        pieces = super().pieces_of(message)
        if all(len(text.encode(errors="replace")) <= MAX_BYTES for each in pieces for text in (each.text, each.plain)):
            return pieces
        return pieces_of(message, replace(self.traits, text_limit=MAX_BYTES // 3))

    async def send(self, message: Outgoing) -> str:
        place = {"roomId": message.chat} | ({"parentId": message.thread} if message.thread else {})
        if not message.files:
            return str((await self._call("POST", "messages", json=place | {"markdown": message.text}))["id"])
        (file,) = message.files
        form = aiohttp.FormData(place, quote_fields=False)
        with file.path.open("rb") as content:
            form.add_field("files", content, filename=file.name, content_type=file.media_type)
            return str((await self._call("POST", "messages", data=form, seconds=rest.UPLOAD_SECONDS))["id"])

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        for account in accounts:
            if found := (await self._call("GET", "memberships", params={"roomId": chat, "personId": account}))["items"]:
                room = await self._call("GET", f"rooms/{chat}")
                silent = room.get("isReadOnly") or (room.get("isAnnouncementOnly") and not found[0].get("isModerator"))
                return Membership.READER if silent else Membership.WRITER
        return Membership.ABSENT

    async def _poll(self) -> None:
        """Read the rooms with recent activity. After a hint, skip those that look unchanged, and then look again."""
        clock, hinted = self.setup.clock, False
        activity: dict[str, str] = {}
        while True:
            began, since, complete = clock.now(), self._bookmark.get(), not hinted
            rooms = [each async for each in self._list("rooms", "lastActivity", since, sortBy="lastactivity")]
            for room in rooms:
                if not hinted or activity.get(room["id"]) != room["lastActivity"]:
                    complete &= await self._read(room, since)
            activity = {room["id"]: room["lastActivity"] for room in rooms}
            self._taken = {room: ids for room, ids in self._taken.items() if room in activity}
            if complete:
                self._bookmark.move(began)
            wait = POLL_SECONDS if complete and self._listening else QUICK_POLL_SECONDS
            await clock.sleep(wait, self._hint)
            # A stream of hints must not put the full round off for good.
            recently = clock.now() - self._bookmark.get() < MAX_SCAN
            hinted = recently and (clock.now() - began).total_seconds() < wait

    async def _read(self, room: Json, since: datetime) -> bool:
        """Pass on a room's new messages in order. Return False if some have to wait."""
        wanted = {"roomId": room["id"]} | ({} if room["type"] == "direct" else {"mentionedPeople": "me"})
        try:
            messages = [each async for each in self._list("messages", "created", since, **wanted)]
        except UndeliverableError as error:  # The bot has just been removed.
            log.warning("Channel %s cannot read a room: %s", self.name, error)
            return True
        taken = self._taken.setdefault(room["id"], set())
        taken &= {each["id"] for each in messages}
        new = [each for each in messages if each["id"] not in taken and each.get("personId") != self._me["id"]]
        external = bool(new) and room["type"] != "direct" and await self._has_outsiders(room)
        for message in reversed(new):
            with self._inbox.one_update():
                try:
                    incoming = await self._incoming(room, message)
                except ScanningError:
                    return False
                await self._inbox.receive(replace(incoming, external=external))
            taken.add(message["id"])
        return True

    async def _has_outsiders(self, room: Json) -> bool:
        """Whether the people in a space belong to more than one organisation."""
        organisations = set()
        with suppress(UndeliverableError):  # That must not cost the messages.
            async for member in self._list("memberships", "", None, roomId=room["id"]):
                if member.get("personOrgId") and not member.get("personEmail", "").endswith(BOTS):
                    organisations.add(member["personOrgId"])
                if len(organisations) > 1:
                    return True
        return False

    async def _incoming(self, room: Json, message: Json) -> Incoming:
        direct, sent_at = room["type"] == "direct", datetime.fromisoformat(message["created"])
        lines, files = [self._words(message)], []
        for url in message.get("files", ()):
            url = f"{self._url}/contents/{url.rpartition('/')[2]}"  # The token goes to no other server.
            reply = await rest.call("Webex", "HEAD", url, headers=self._headers)
            if reply.status == 423 and self.setup.clock.now() - sent_at < MAX_SCAN:
                raise ScanningError
            if reply.status < 400:
                download = partial(rest.download, url, self._headers)
                files.append(Attachment(_file_name(reply), download, voice=bool(message.get("isVoiceClip"))))
            else:
                lines.append(f"[a file is missing: {NOT_GIVEN.get(reply.status, 'Webex does not hand it out')}]")
        lines += [described("card", each.get("content")) for each in message.get("attachments", ())]
        text = "\n".join(filter(None, lines))
        return Incoming(
            chat=room["id"],
            id=message["id"],
            sender=message["personId"],
            text=text if text or files else described("message"),
            sender_name=await self._name(message),
            direct=direct,
            thread=message.get("parentId") or ("" if direct else message["id"]),
            standing=SenderTrust.BOT if message.get("personEmail", "").endswith(BOTS) else SenderTrust.PERSON,
            chat_name="" if direct else room.get("title", ""),
            public=bool(room.get("isPublic")),
            mentioned=self._me["id"] in message.get("mentionedPeople", ()),
            reply_to=message.get("parentId"),
            attachments=tuple(files),
            sent_at=sent_at,
        )

    def _words(self, message: Json) -> str:
        """Return a message's text. Webex writes a mention as a bare name, so a leading one of the bot gets its @."""
        text = MENTION.sub(lambda found: found[1] or found[2] or "", message.get("markdown") or message.get("text", ""))
        name = self._me["displayName"]
        if self._me["id"] in message.get("mentionedPeople", ()):
            labels = "|".join(map(re.escape, (name, name.split()[0])))  # People may shorten it to the first word.
            text = re.sub(rf"\A(?:{labels})(?!\w)", lambda _: f"@{''.join(name.split())}", text)
            text = re.sub(r"\A@\S+\s+(?=\d{1,2}\s*\Z)", "", text)  # In a group, even picking an option takes a mention.
        links = (html.unescape(url) for url in re.findall(r'<a [^<>]*?href="(http[^"]+)"', message.get("html", "")))
        return "\n".join([text, *(f"[link: {url}]" for url in links if url not in text)]).strip()

    async def _name(self, message: Json) -> str:
        if (person := message["personId"]) not in self._names:
            try:
                self._names[person] = (await self._call("GET", f"people/{person}"))["displayName"]
            except UndeliverableError:
                return str(message.get("personEmail", ""))
        return self._names[person]

    async def _listen(self) -> None:
        failures = 0
        while True:
            began = self.setup.clock.now()
            try:
                await self._take_hints()
            except (OSError, aiohttp.ClientError, KeyError, RetryAfterError, UndeliverableError) as error:
                log.warning("Channel %s polls until its socket is back: %s", self.name, type(error).__name__)
            finally:
                self._listening = False
            self._hint.set()
            failures = 1 if (self.setup.clock.now() - began).total_seconds() > 60 else failures + 1
            await self.setup.clock.sleep(retry_delay(failures, 900))

    async def _take_hints(self) -> None:
        device = await self._device()
        async with aio.session() as http:
            try:
                socket = await http.ws_connect(device["webSocketUrl"], heartbeat=30)
            except aiohttp.WSServerHandshakeError as error:
                if error.status == 404:  # The device has gone stale. The next attempt registers another.
                    await rest.call("Webex", "DELETE", device["url"], headers=self._headers)
                raise
            async with socket:
                token = {"token": self._headers["Authorization"]}
                await socket.send_json({"id": str(uuid.uuid4()), "type": "authorization", "data": token})
                self._listening = True
                self._hint.set()
                async for frame in socket:
                    event = {} if frame.type is aiohttp.WSMsgType.ERROR else rest.json_object(frame.data)
                    if "id" in event:
                        await socket.send_json({"type": "ack", "messageId": event["id"]})
                    if event.get("data", {}).get("activity", {}).get("verb") in ("post", "share", "update"):
                        self._hint.set()

    async def _device(self) -> Json:
        """Return the bot's device. A bot may have only so many, so one that is there is used again."""
        catalog = await self._request("GET", self._catalog, params={"format": "hostmap"})
        url = f"{catalog.body['serviceLinks']['wdm']}/devices"
        for device in (await rest.call("Webex", "GET", url, headers=self._headers)).body.get("devices", ()):
            if device.get("name") == DEVICE:
                return dict(device)
        names = dict.fromkeys(("name", "deviceName", "model", "localizedModel", "systemName"), DEVICE)
        return (await self._request("POST", url, json=names | {"deviceType": "DESKTOP", "systemVersion": "1"})).body

    async def _list(self, path: str, time: str, since: datetime | None, **query: str) -> AsyncIterator[Json]:
        """Yield a listing. With `since`, it must have the newest first, and is read only that far back."""
        query |= {"max": "100"}
        while True:
            reply = await self._request("GET", f"{self._url}/{path}", params=query)
            for item in reply.body["items"]:
                if since and datetime.fromisoformat(item[time]) < since:
                    return
                yield item
            if not reply.next_page:
                return
            query = dict(reply.next_page.query)

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        return (await self._request(method, f"{self._url}/{path}", **options)).body

    async def _request(self, method: str, url: str, **options: Any) -> rest.Reply:
        reply = await rest.call("Webex", method, url, headers=self._headers, **options)
        if reply.status == 401 and url.startswith(self._url):
            raise FatalError("Webex does not accept the access token. Regenerate it on the bot's page.")
        reply.accepted(reply.body.get("message"))
        return reply


def _file_name(reply: rest.Reply) -> str:
    parsed = EmailMessage()
    parsed["Content-Disposition"] = reply.headers.get("Content-Disposition", "attachment")
    return parsed.get_filename() or "file"


CHANNEL = Webex
