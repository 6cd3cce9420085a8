"""Matrix, as one lasting device of the bot's account. The sync token moves only once what it covers is stored."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from nanoclaw.channels import markup
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.platform import USUAL_MARKS, Field, Json, Membership, PlatformChannel, Traits
from nanoclaw.channels.platforms.matrix.client import ENCRYPTED, Client
from nanoclaw.channels.protocol import (
    Attachment,
    FatalError,
    File,
    Inbox,
    Incoming,
    Outgoing,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate

POLL_MS = 15_000
GAP = "v3/rooms/{}/messages?dir=b&from={}&to={}&limit=100"
NOTHING = {"not_types": ["*"]}
FILTER = {"presence": NOTHING, "account_data": NOTHING, "room": {"ephemeral": NOTHING, "timeline": {"limit": 50}}}
KEY_SECONDS = 60
MAX_LOCKED = 100
HOUSEKEEPING = ("m.room.redaction", "m.reaction", "m.call.", "m.key.verification.")
JOIN_AGAIN = timedelta(minutes=10)
UNREADABLE = "[This message could not be decrypted. Its sender has to send it again.]"
# Bots usually send m.notice, but that notifies nobody, and a reminder must.
BY_A_BOT = "nanoclaw.automated"


class Matrix(PlatformChannel):
    instructions = "Register an account for the bot alone, with a password, on your homeserver."
    fields = (
        Field("api_url", "the homeserver's address, such as https://matrix.example.org"),
        Field("user", "the bot's user id, such as @assistant:example.org"),
        Field("password", "its password", secret=True, default=""),
    )
    traits = Traits(
        markup.Html(),
        # An event has 64 KB. A unit can take 6 bytes in JSON, is sent as HTML and as text, and encryption adds a third.
        text_limit=3800,
        file_limit=50_000_000,
        voice_notes=True,
        edits=True,
        reaction_options=True,
        marks=USUAL_MARKS,
        pace=(Rate(5, 5),),
    )

    async def check(self, say: Callable[[str], None]) -> str:
        """Prove the log-in. The password makes a new device, and only that device's token is kept."""
        values = self.setup.values
        async with self._new_client() as client:
            if values["password"]:
                client.user, client.access_token = values["user"], ""
                login = await client.login(values["password"], "NanoClaw")
                await client.keys_upload()  # So that what is written before the host starts can be read.
                values.update(token=login.access_token, password="")
            elif not client.access_token:
                raise FatalError("Give the bot's password on standard input.")
            return f"Start a direct chat with {(await client.whoami()).user_id}."

    async def run(self, inbox: Inbox) -> None:
        self._inbox, state = inbox, self.setup.state
        async with self._new_client() as client:
            self._client, me = client, await client.whoami()
            client.restore_login(me.user_id, me.device_id, client.access_token)
            cursor = f"since {me.user_id}"
            self._locked: list[tuple[str, float, Json]] = json.loads(state.get("locked") or "[]")
            self._reported_invitations: set[str] = set()
            self._postponed: dict[str, datetime] = {}
            since = state.get(cursor)  # With none, the first sync is the account's past, and nothing to answer.
            synced = await client.sync(0, FILTER, since, full_state=True)
            state.set(cursor, since or synced.next_batch)  # What is said from now on is caught up, even after a crash.
            inbox.connected()
            while True:
                await client.tend_keys()
                await self._retry_locked()
                for room, news in synced.rooms.join.items():
                    for event in await self._unseen(room, news.timeline, since) if since else ():
                        with inbox.one_update():
                            await self._take(room, client.opened(room, event))
                for room in synced.rooms.leave:
                    client.invited_rooms.pop(room, None)
                state.set(cursor, since := synced.next_batch)
                for room in list(client.invited_rooms.values()):
                    with inbox.one_update():
                        await self._consider(room)
                synced = await client.sync(POLL_MS, FILTER)

    async def send(self, message: Outgoing) -> str:
        if not (room := self._client.rooms.get(message.chat)):
            if message.chat in self._client.invited_rooms:
                raise ConnectionError("the bot has not joined that room yet")
            raise UndeliverableError("the bot is not in that room.")
        content: Json = {"m.mentions": {}, BY_A_BOT: True}
        if message.files:
            content |= await self._upload(message.files[0], room.encrypted)
        else:
            content |= _text(message)
        if message.thread:
            cause = {"m.in_reply_to": {"event_id": message.reply_to or message.thread}, "is_falling_back": True}
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": message.thread, **cause}
        elif message.reply_to and message.reply_to.startswith("$") and not (message.number or _is_direct(room)):
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": message.reply_to}}
        return str((await self._client.room_send(message.chat, "m.room.message", content, message.key)).event_id)

    async def edit(self, message_id: str, message: Outgoing) -> None:
        if message.chat not in self._client.rooms:
            raise UndeliverableError("the bot is not in that room.")
        marks: Json = {"m.mentions": {}, BY_A_BOT: True}
        # Only apps that know no edits show the outer text. It is short, so that the event stays within its size.
        content = marks | {"msgtype": "m.text", "body": f"* {message.plain[:200]}"}
        content["m.new_content"] = marks | _text(message)
        content["m.relates_to"] = {"rel_type": "m.replace", "event_id": message_id}
        await self._client.room_send(message.chat, "m.room.message", content)

    async def delete(self, chat: str, message_id: str) -> None:
        await self._client.room_redact(chat, message_id)

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        joined = (await self._client.get("v3/rooms/{}/joined_members", chat))["joined"]
        if not (present := [each for each in accounts if each in joined]):
            return Membership.ABSENT
        writes = any(map(self._client.rooms[chat].power_levels.can_user_send_message, present))
        return Membership.WRITER if writes else Membership.READER

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        client = self._client
        if not on:
            for each in await client.related(chat, message_id, "m.annotation"):
                if each["sender"] == client.user_id and _relation(each).get("key") == emoji:
                    await client.room_redact(chat, each["event_id"])
        elif chat in client.rooms:  # The homeserver refuses a second of the same.
            relation = {"rel_type": "m.annotation", "event_id": message_id, "key": emoji}
            await client.room_send(chat, "m.reaction", {"m.relates_to": relation})

    async def typing(self, chat: str, thread: str) -> None:
        await self._client.room_typing(chat, timeout=5000)

    def _new_client(self) -> aclosing[Client]:
        client = Client(self.setup.values["api_url"], self.setup.folder)
        client.access_token = self.setup.values.get("token", "")
        return aclosing(client)

    async def _upload(self, file: File, encrypt: bool) -> Json:
        size, kind = file.path.stat().st_size, "audio/ogg" if file.voice_seconds else file.media_type
        # Asked first, because a homeserver may just hang up on a file that is too large.
        if size > (limit := (await self._client.content_repository_config()).upload_size or size):
            raise UndeliverableError(f"the homeserver takes files of up to {limit / 1e6:.3g} MB.")
        upload, keys = await self._client.upload(lambda *_: file.path, kind, encrypt=encrypt, filesize=size)
        shown_as = family if (family := kind.partition("/")[0]) in ("image", "audio", "video") else "file"
        where = {"file": keys | {"url": upload.content_uri}} if keys else {"url": upload.content_uri}
        content: Json = {"msgtype": f"m.{shown_as}", "body": file.name, "info": {"mimetype": kind, "size": size}}
        if file.voice_seconds:
            content["info"] |= (length := {"duration": file.voice_seconds * 1000})
            content |= {"org.matrix.msc3245.voice": {}, "org.matrix.msc1767.audio": length}
        return content | where

    async def _consider(self, room: Any) -> None:
        """Accept an invitation, or leave it waiting.

        An invitation waits until its sender is expected. A stranger's to a direct chat is their first word.
        """
        direct, now = room.room_id in self._client.direct_invitations, self.setup.clock.now()
        if self._inbox.expects(room.inviter or "", direct=direct):
            try:
                if self._postponed.get(room.room_id, now) <= now:
                    await self._client.join(room.room_id)
            except (ConnectionError, TimeoutError):  # The room's own server is away. The other rooms must not wait.
                self._postponed[room.room_id] = now + JOIN_AGAIN
            except UndeliverableError:
                del self._client.invited_rooms[room.room_id]
                raise
        elif direct and room.room_id not in self._reported_invitations:
            self._reported_invitations.add(room.room_id)
            await self._inbox.receive(Incoming(room.room_id, "invitation", room.inviter, "[starts a direct chat]"))

    async def _unseen(self, room: str, timeline: Any, since: str) -> list[Json]:
        """Return a room's events since the bot was invited, with those that a long sync leaves out."""
        events, start = [each.source for each in timeline.events], timeline.limited and timeline.prev_batch
        while start:
            try:
                page = await self._client.get(GAP, room, start, since)
            except UndeliverableError:  # The bot has been put out of the room since.
                break
            events[:0] = reversed(page["chunk"])
            start = page.get("end") != start and page.get("end")
        changes = {_membership(each): at for at, each in enumerate(events) if each.get("state_key") == self._me}
        return events[changes.get("invite", changes.get("join", -1)) + 1 :]

    async def _take(self, room: str, event: Json) -> None:
        relation = _relation(event)
        if event["sender"] == self._me or relation.get("rel_type") == "m.replace":
            return
        if event["type"] == ENCRYPTED and event["content"]:
            if len(self._locked) >= MAX_LOCKED:
                await self._give_up(room, event)
            else:
                self._keep_locked([*self._locked, (room, self.setup.clock.now().timestamp(), event)])
        elif relation.get("rel_type") == "m.annotation":
            incoming = self._incoming(room, event)
            await self._inbox.choose(replace(incoming, text=relation["key"], reply_to=relation["event_id"]))
        elif _membership(event) == "invite":  # The host must know before it posts anything private here.
            news = replace(self._incoming(room, event), text=f"[invites {event['state_key']}]")
            await self._inbox.receive(replace(news, direct=False, standing=SenderTrust.BOT))
        elif _is_said(event):
            await self._inbox.receive(await self._with_quote(self._incoming(room, event)))

    async def _with_quote(self, incoming: Incoming) -> Incoming:
        """Add the words and files that a message replies to, which may be from before the bot came."""
        if incoming.reply_to:
            with suppress(UndeliverableError, LookupError, TypeError):  # It is deleted, or hidden from the bot.
                found = await self._client.get("v3/rooms/{}/event/{}", incoming.chat, incoming.reply_to)
                if (event := self._client.opened(incoming.chat, found))["type"] != ENCRYPTED and event["content"]:
                    cause = self._incoming(incoming.chat, event)
                    return replace(incoming, quoted=incoming.quoted or cause.text, quoted_files=cause.attachments)
        return incoming

    async def _retry_locked(self) -> None:
        """Try again to decrypt the messages that had no key.

        A message's key travels apart from it, and may come later.
        """
        for entry in self._locked:
            room, since, event = entry
            event = self._client.opened(room, event)
            if event["type"] == ENCRYPTED and self.setup.clock.now().timestamp() < since + KEY_SECONDS:
                continue
            with self._inbox.one_update():
                await (self._give_up if event["type"] == ENCRYPTED else self._take)(room, event)
            self._keep_locked([each for each in self._locked if each is not entry])

    def _keep_locked(self, locked: list[tuple[str, float, Json]]) -> None:
        self.setup.state.set("locked", json.dumps(locked))
        self._locked = locked

    async def _give_up(self, room: str, event: Json) -> None:
        incoming = replace(self._incoming(room, event), text=UNREADABLE)
        await self._inbox.receive(incoming)
        if not incoming.direct:  # Nobody knows whether it was for an agent, so none will answer.
            with suppress(UndeliverableError):
                await self.react(room, incoming.id, "🔒", on=True)

    def _incoming(self, room_id: str, event: Json) -> Incoming:
        room, content, relation = self._client.rooms[room_id], event["content"], _relation(event)
        thread = relation["event_id"] if relation.get("rel_type") == "m.thread" else ""
        cause = None if relation.get("is_falling_back") else relation.get("m.in_reply_to", {}).get("event_id")
        text, quoted, files = str(content.get("body", "")), "", []
        if cause and (fallback := re.match(r"> (\* )?<@.*\n(>.*\n)*\n", text)):  # Older apps repeat what is answered.
            text, quoted = text[fallback.end() :], re.sub(r"(?m)^> ?", "", fallback[0]).strip()
        if event["type"] == "m.sticker":
            text = f"[sticker {text}]"
        elif content.get("msgtype") in ("m.file", "m.image", "m.audio", "m.video"):
            name, voice = str(content.get("filename") or text), "org.matrix.msc3245.voice" in content
            files = [Attachment(name, partial(self._client.stream, content), voice=voice)]
            text = "" if text == name else text
        elif content.get("msgtype") == "m.location":
            text = f"{text}\n[location: {content.get('geo_uri')}]"
        elif event["type"] != "m.room.message" or not text:
            text = described(str(content.get("msgtype") or event["type"]), content)
        if "m.mentions" in content:
            mentioned = self._me in content["m.mentions"].get("user_ids", ()) or self._me in text
        else:
            mentioned = self._me in text + str(content.get("formatted_body", "")).rpartition("</mx-reply>")[2]
        if mentioned and (shown := room.user_name(self._me)):  # In the text, a mention is only the name shown.
            text = re.sub(rf"\A{re.escape(shown)}:? ", lambda _: f"{self._me} ", text)
        automated = content.get("msgtype") == "m.notice" or BY_A_BOT in content
        return Incoming(
            chat=room_id,
            id=event["event_id"],
            sender=event["sender"],
            text=text,
            sender_name=room.user_name(event["sender"]) or "",
            direct=_is_direct(room),
            thread=thread,
            standing=SenderTrust.BOT if automated else SenderTrust.PERSON,
            chat_name=room.name or "",
            mentioned=mentioned,
            reply_to=cause,
            quoted=quoted,
            sent_at=datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC),
            attachments=tuple(files),
            earlier=partial(self._earlier, room_id, thread) if thread else None,
        )

    async def _earlier(self, room: str, thread: str) -> list[Incoming]:
        root = await self._client.get("v3/rooms/{}/event/{}", room, thread)
        events = (
            self._client.opened(room, each) for each in [root, *await self._client.related(room, thread, "m.thread")]
        )
        found = [(self._incoming(room, each), each["type"] == ENCRYPTED) for each in events if each["content"]]
        return [replace(each, text="[not decrypted]") if locked else each for each, locked in found]

    @property
    def _me(self) -> str:
        return str(self._client.user_id)


def _text(message: Outgoing) -> Json:
    html = {"format": "org.matrix.custom.html", "formatted_body": message.text}
    return {"msgtype": "m.text", "body": message.plain, **html}


def _is_direct(room: Any) -> bool:
    return len(room.users) <= 2 and room.join_rule == "invite"


def _is_said(event: Json) -> bool:
    """Whether an event is a message, of whatever kind. A vote, for one, only refers to another."""
    aside = event["type"].startswith(HOUSEKEEPING) or _relation(event).get("rel_type") == "m.reference"
    said = event["type"] in ("m.room.message", "m.call.invite") or not ("state_key" in event or aside)
    return said and bool(event["content"])


def _relation(event: Json) -> Json:
    return dict(event.get("content", {}).get("m.relates_to") or {})


def _membership(event: Json) -> str | None:
    """Return what a member event changes someone's membership to. A new name or picture changes nothing."""
    if event.get("type") != "m.room.member":
        return None
    now, before = event["content"].get("membership"), event.get("unsigned", {}).get("prev_content", {})
    return None if now == before.get("membership") else str(now)


CHANNEL = Matrix
