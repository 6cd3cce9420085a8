"""WhatsApp, as a linked device. Messages wait in a spool folder until the host has stored them."""

import asyncio
import json
import mimetypes
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from nanoclaw.channels import expiry, markup, together
from nanoclaw.channels.gaps import Gaps
from nanoclaw.channels.platform import USUAL_MARKS, Field, Json, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._linked_phone import NUMBER, is_personal, text_to_send
from nanoclaw.channels.platforms.whatsapp import age
from nanoclaw.channels.platforms.whatsapp.link import Link, linked
from nanoclaw.channels.platforms.whatsapp.text import MEDIA, UNKNOWN, context_of, unwrapped, words_of
from nanoclaw.channels.protocol import Attachment, FatalError, Inbox, Incoming, Outgoing, UndeliverableError
from nanoclaw.channels.rates import Rate
from nanoclaw.channels.spool import Spool
from nanoclaw.support import qr

LINK_SECONDS = 160  # As long as WhatsApp's six QR codes last.
SETTLE_SECONDS = 5
CAUSE_SECONDS = 2
QUIET_SECONDS = 2  # An album's parts come one by one, as each is uploaded.
PHONE, OPAQUE, GROUP = "s.whatsapp.net", "lid", "g.us"
ME = "me"
UNLINKED = "The link to the phone is lost: the device was logged out, or the phone was not used for 14 days."
TOO_LATE = "No phone was linked in time. Run this again for a new code."
OUTDATED = f"WhatsApp refuses this client as outdated. {age.NEWER}"
PASSKEY = (
    f"WhatsApp asks for a passkey to link this account, and this client cannot give one. A later one may. {age.NEWER}"
)
FATAL = {
    "LoggedOut": UNLINKED,
    "QR": UNLINKED,
    "StreamReplaced": "Another program has connected as this WhatsApp device. Stop it.",
    "TemporaryBan": "WhatsApp has banned this number for a time. The phone says for how long.",
    "ClientOutdated": OUTDATED,
}
# Why linking stopped, by whatsmeow's word for it.
NOT_LINKED = {
    "timeout": TOO_LATE,
    "err-client-outdated": OUTDATED,
    "err-scanned-without-multidevice": "That phone's WhatsApp is too old to link a device. Update it, and try again.",
    "passkey-request": PASSKEY,
    "passkey-confirmation": PASSKEY,
}


class WhatsApp(PlatformChannel):
    instructions = """\
On the phone, open WhatsApp's settings, then Linked devices, then Link a device.
On your personal number you talk to the assistant in your chat with yourself, and your other direct chats are left
alone. On a number dedicated to it, people write to it like to anyone else."""
    fields = (
        NUMBER,
        Field("phone", "the number with its country code, for a pairing code in place of a QR code", default=""),
    )
    links = True
    traits = Traits(
        markup.WhatsApp(),
        text_limit=4000,
        file_limit=50_000_000,
        voice_notes=True,
        marks=USUAL_MARKS,
        pace=(Rate(3, 3),),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._personal = is_personal(setup)
        self._groups: dict[str, str] = {}

    async def check(self, say: Callable[[str], None]) -> str:
        try:
            async with asyncio.timeout(LINK_SECONDS):
                # A device that finds itself logged out forgets its keys, and the next one can be linked.
                if not (await self._pair(say) or await self._pair(say)):
                    raise FatalError(UNLINKED)
        except TimeoutError:
            raise FatalError(TOO_LATE) from None
        self.setup.state.set("unlinked", None)
        expiry.record(self.setup.state, age.expires(), age.NEWER)
        return "Talk to it in your chat with yourself." if self._personal else "The phone is linked."

    async def _pair(self, say: Callable[[str], None]) -> bool:
        phone, asked = re.sub(r"\D", "", self.setup.values["phone"].replace("(0)", "")).removeprefix("00"), False
        async with linked(self.setup.folder) as link:
            while (news := await link.news.get())[0] != "Connected":
                if news[0] == "QR" and not phone:
                    say(f"Scan this under Linked devices. A new one comes when it runs out.\n{qr.drawn(news[1])}")
                elif news[0] == "QR" and not asked:
                    asked, code = True, await link.call("pairing_code", phone)
                    say(f"Choose 'Link with phone number instead', and enter {code}")
                elif news[0] == "LoggedOut":
                    return False
                elif news[0] == "Login":
                    raise FatalError(NOT_LINKED.get(news[1]) or f"Linking failed: {await _cause(link, news[1])}")
                elif news[0] not in ("QR", "Message", "Disconnected"):  # It reconnects once the phone has agreed.
                    raise _trouble(*news)
            await asyncio.sleep(SETTLE_SECONDS)  # The phone is still handing over its keys.
        return True

    async def run(self, inbox: Inbox) -> None:
        self._gaps, self._spool = Gaps(self.setup, inbox, "WhatsApp"), Spool(self.setup.folder)
        await self._gaps.report()
        expiry.record(self.setup.state, await asyncio.to_thread(age.expires), age.NEWER)
        if self.setup.state.get("unlinked"):  # Connecting would only ask WhatsApp for QR codes that nobody sees.
            raise FatalError(UNLINKED)
        async with linked(self.setup.folder) as self._link:
            while (news := await self._link.news.get())[0] in ("Connected", "Message"):
                if news[0] == "Connected":
                    self._gaps.connected()
                    inbox.connected()
                for path in filter(Path.exists, self._spool.files()):
                    taken = [path]
                    with inbox.one_update():
                        await self._take(inbox, taken)
                    for each in taken:
                        each.unlink()
        if FATAL.get(news[0]) == UNLINKED:
            self.setup.state.set("unlinked", "yes")
        await self._gaps.report()
        raise _trouble(*news)

    async def ping(self) -> None:
        """Ask the device. The library pings WhatsApp itself, and `run` ends when one goes unanswered."""
        if not await self._link.call("linked"):
            raise ConnectionError("the device is not logged in")
        await self._gaps.alive()

    async def send(self, message: Outgoing) -> str:
        if not re.fullmatch(rf"[\d-]+@({PHONE}|{OPAQUE}|{GROUP})", message.chat):
            raise UndeliverableError("that is not a WhatsApp chat.")
        if message.files and (seconds := message.files[0].voice_seconds):
            sent = await self._link.call("send_voice", message.chat, str(message.files[0].path), seconds)
        elif message.files:
            (file,) = message.files
            sent = await self._link.call("send_file", message.chat, str(file.path), file.name, file.media_type)
        else:
            text = text_to_send(message, personal=self._personal)
            sent = await self._link.call("send", message.chat, {"conversation": text})
        return f"{sent}:{ME}"

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        group = await self._link.call("group", chat)
        for each in group.get("Participants", ()):
            if set(accounts) & set(_addresses(each.get("JID"), each.get("LID"), each.get("PhoneNumber"))):
                muted = group.get("GroupAnnounce", {}).get("IsAnnounce") and not each.get("IsAdmin")
                return Membership.READER if muted else Membership.WRITER
        return Membership.ABSENT

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        number, _, author = message_id.rpartition(":")
        key = {"remoteJID": chat, "ID": number, "fromMe": author == ME}
        if "@" in author:
            key["participant"] = author
        now = int(self.setup.clock.now().timestamp() * 1000)
        reaction = {"key": key, "text": emoji if on else "", "senderTimestampMS": now}
        await self._link.call("send", chat, {"reactionMessage": reaction})

    async def typing(self, chat: str, thread: str) -> None:
        await self._link.call("typing", chat)

    async def _take(self, inbox: Inbox, taken: list[Path]) -> None:
        """Pass on the one message in `taken`, with the further parts that were sent with it, which are added there."""
        device, event = json.loads(taken[0].read_text())
        if not (first := await self._incoming(inbox, device, event)):
            return
        if "reactionMessage" in event.get("Message", {}):
            await inbox.choose(first)
            return
        parts = [first]
        while parts[-1].attachments and not parts[-1].attachments[0].voice:
            if _album_of(event) and not self._next_of(event, taken):
                await asyncio.sleep(QUIET_SECONDS)
            if not (found := self._next_of(event, taken)):
                break
            path, device, following = found
            part = None if "reactionMessage" in following["Message"] else await self._incoming(inbox, device, following)
            album = bool(_album_of(event)) and _album_of(event) == _album_of(following)
            if not (part and together.belongs(parts, part, same_album=album)):
                break
            taken.append(path)
            parts, event = [*parts, part], following
        await inbox.receive(together.joined(parts))

    def _next_of(self, event: Json, taken: list[Path]) -> tuple[Path, Json, Json] | None:
        """Return the next spooled message of the same sender in the same chat."""
        for path in (each for each in self._spool.files() if each > taken[-1]):
            with suppress(ValueError, LookupError):  # It is met again, and recorded, in its own turn.
                device, other = json.loads(path.read_text())
                if other["Message"] and other["Info"]["MessageSource"] == event["Info"]["MessageSource"]:
                    return path, device, other
        return None

    async def _incoming(self, inbox: Inbox, device: Json, event: Json) -> Incoming | None:
        info, message = event["Info"], unwrapped(event.get("Message", {}))
        source, own = info["MessageSource"], _addresses(device.get("JID"), device.get("LID"))
        chat = "{User}@{Server}".format_map(source["Chat"])
        in_group, from_me = chat.endswith(GROUP), source["IsFromMe"]
        replayed = "SourceWebMsg" in event and not event["UnavailableRequestID"]
        echo = from_me and (not self._personal or source["Sender"]["Device"] == device["JID"]["Device"])
        direct = (from_me and chat in own) if self._personal else chat.endswith((PHONE, OPAQUE))
        if replayed or echo or event.get("IsEdit") or not (in_group or direct):
            return None
        sender, *aliases = own if from_me else _addresses(source["Sender"], source["SenderAlt"])
        if "DecryptFailMode" in event:
            listened_to = chat in inbox.wired() if in_group else inbox.expects(sender, direct=False)
            if listened_to and event["DecryptFailMode"] == "DECRYPT_FAIL_SHOW":  # Not a reaction or the like.
                self._gaps.undecryptable(info["ID"], sender.partition("@")[0])
            return None
        self._gaps.arrived(info["ID"])
        for alias in [] if in_group else aliases:
            inbox.moved(alias, sender)

        def id_of(number: str, author: str) -> str:
            """Return a message's id with its author, which a reaction to it needs."""
            return f"{number}:{ME if author in own else author if in_group else ''}"

        incoming = Incoming(
            chat=chat if in_group else sender,
            id=id_of(info["ID"], _addresses(source["Sender"])[0]),
            sender=sender,
            # The library leaves out a kind that it does not know.
            text=words_of(message) if message.keys() - {"messageContextInfo"} else UNKNOWN,
            sender_name=info["Pushname"],
            direct=not in_group,
            aliases=tuple(aliases),
            sent_at=datetime.fromtimestamp(int(info["Timestamp"]) / 1000, UTC),
            attachments=self._attachments(message),
        )
        if reaction := message.get("reactionMessage"):
            target = id_of(reaction["key"]["ID"], own[0])
            return replace(incoming, text=reaction.get("text", ""), reply_to=target)
        if incoming.text or incoming.attachments:
            context = context_of(message)
            quoted_author = context.get("participant", "")
            # On a personal number, it is the owner whom people mention and answer.
            mentioned = not self._personal and bool({quoted_author, *context.get("mentionedJID", ())} & {*own})
            quoted = unwrapped(context.get("quotedMessage", {}))
            return replace(
                incoming,
                chat_name=await self._group_name(chat) if in_group else "",
                mentioned=mentioned,
                reply_to=id_of(context["stanzaID"], quoted_author) if "stanzaID" in context else None,
                quoted=words_of(quoted),
                quoted_files=self._attachments(quoted),
            )
        return None

    async def _group_name(self, chat: str) -> str:
        if chat not in self._groups:
            self._groups[chat] = ""
            with suppress(ConnectionError, UndeliverableError):
                self._groups[chat] = await self._link.call("group_name", chat)
        return self._groups[chat]

    def _attachments(self, message: Json) -> tuple[Attachment, ...]:
        for kind, stem in MEDIA.items():
            if media := message.get(f"{kind}Message"):
                voice, mime = media.get("PTT", False), media.get("mimetype", "").partition(";")[0]
                usual = "voice.ogg" if voice else stem + (mimetypes.guess_extension(mime) or "")
                name = media.get("fileName") or usual
                field = "videoMessage" if kind == "ptv" else f"{kind}Message"  # A round video is fetched like any.
                # The address is the sender's to choose. Without it the file comes from WhatsApp's own servers.
                wanted = {field: {key: value for key, value in media.items() if key != "URL"}}
                return (Attachment(name, partial(self._download, wanted), int(media.get("fileLength", 0)), voice),)
        return ()

    async def _download(self, message: Json) -> AsyncIterator[bytes]:
        with NamedTemporaryFile(dir=self.setup.folder) as file:
            await self._link.call("download", message, file.name)
            while chunk := file.read(2**20):
                yield chunk


def _album_of(event: Json) -> str:
    """Return the id of the album that a message is a part of, if any."""
    for message in (event.get("Message", {}), unwrapped(event.get("Message", {}))):
        match message.get("messageContextInfo"):
            case {"messageAssociation": {"associationType": "MEDIA_ALBUM", "parentMessageKey": {"ID": str(album)}}}:
                return album
    return ""


async def _cause(link: Link, status: str) -> str:
    """Return the library's own words for a failure to link, which follow its status if it has any."""
    with suppress(TimeoutError):
        async with asyncio.timeout(CAUSE_SECONDS):
            while (news := await link.news.get())[0] != "PairError":
                pass
            return news[1]
    return status


def _trouble(news: str, detail: str) -> Exception:
    if reason := FATAL.get(news) or (news == "Login" and NOT_LINKED.get(detail)):
        return FatalError(reason)
    return ConnectionError(f"WhatsApp: {news} {detail}".strip())


def _addresses(*jids: Json | None) -> list[str]:
    """Return an account's addresses without the device's number, the phone number first."""
    found = [f"{jid['User']}@{jid['Server']}" for jid in jids if jid and jid.get("User")]
    return sorted(found, key=lambda address: not address.endswith(PHONE))


CHANNEL = WhatsApp
