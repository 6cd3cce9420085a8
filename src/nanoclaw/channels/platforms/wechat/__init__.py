"""WeChat, through Tencent's iLink API for bots. It has direct chats only."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import ClassVar

import aiohttp

from nanoclaw.channels import markup
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.platform import Json, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms.wechat.api import Api, ApiError
from nanoclaw.channels.platforms.wechat.login import log_in
from nanoclaw.channels.protocol import Attachment, FatalError, File, Inbox, Incoming, Outgoing, UndeliverableError
from nanoclaw.channels.rates import Rate

TEXT, IMAGE, FILE, VIDEO = 1, 2, 4, 5
FROM_BOT, FINISHED, TYPING = 2, 2, 1
NOT_NOW = -2
FILE_NAMES = {"image_item": "photo.jpg", "voice_item": "voice.silk", "file_item": "file", "video_item": "video.mp4"}
HOLD = timedelta(minutes=15)
HELD = "WeChat takes no more messages for this person until they write again"
REST_SECONDS = 0.2  # Between polls, in case the server answers them at once.


class WeChatMarkup(markup.WhatsApp):
    """The part of Markdown that WeChat shows. It leaves the markers of italics standing around Chinese."""

    styles: ClassVar = {"bold": ("**", "**"), "strike": ("~~", "~~")}

    def markers(self, style: str, *, joined: bool) -> tuple[str, str]:
        return self.styles.get(style, ("", ""))


class WeChat(PlatformChannel):
    instructions = "Have WeChat ready on your phone, to scan a code. The assistant then appears there as a contact."
    links = True
    traits = Traits(WeChatMarkup(pings=False), text_limit=1800, file_limit=50_000_000, pace=(Rate(2, 3), Rate(20, 60)))

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._api = Api(setup.values.get("api_url"), setup.state.get("server"), setup.values.get("token", ""))
        self._held: dict[str, datetime] = {}
        self._tickets: dict[str, str] = {}

    async def check(self, say: Callable[[str], None]) -> str:
        with suppress(FatalError):
            await self._announce()
            return "It is still linked."
        self._api = Api(self.setup.values.get("api_url"), None, "")
        confirmation = await log_in(self._api, say)
        self._api.url, self._api.token = confirmation.get("baseurl") or self._api.url, confirmation["bot_token"]
        await self._announce()
        self.setup.values["token"] = self._api.token
        self.setup.state.set("server", self._api.url)
        self.setup.state.set("cursor", None)
        return "The assistant is now a contact in your WeChat."

    async def _announce(self) -> None:
        """Say that the bot is there. Only an ended session matters in the answer."""
        if not self._api.token:
            raise FatalError("No phone is linked yet.")
        with suppress(ApiError):
            await self._api.post("msg/notifystart")

    async def run(self, inbox: Inbox) -> None:
        await self._announce()
        inbox.connected()
        while True:
            try:
                updates = await self._api.post("getupdates", get_updates_buf=self.setup.state.get("cursor") or "")
            except aiohttp.SocketTimeoutError:
                continue
            for message in updates.get("msgs") or ():
                with inbox.one_update():
                    await self._take(inbox, message)
            if (cursor := updates.get("get_updates_buf")) and cursor != self.setup.state.get("cursor"):
                self.setup.state.set("cursor", cursor)
            await self.setup.clock.sleep(REST_SECONDS)

    async def send(self, message: Outgoing) -> str:
        chat, now = message.chat, self.setup.clock.now()
        if not re.fullmatch(r"[^\s@]+@im\.wechat", chat):
            raise UndeliverableError("that is not a WeChat chat.")
        if self._held.get(chat, now) > now:
            raise ConnectionError(HELD)
        item: Json = {"type": TEXT, "text_item": {"text": message.text}}
        if message.files:
            item = await self._uploaded(message.files[0], chat)
        header = {"from_user_id": "", "to_user_id": chat, "message_type": FROM_BOT, "message_state": FINISHED}
        client_id, context = f"nanoclaw-{message.key}", self._context(chat)
        body = header | context | {"client_id": client_id, "item_list": [item]}
        try:
            sent = await self._api.post("sendmessage", msg=body)
        except ApiError as error:
            if error.code != NOT_NOW:
                raise
            if context == self._context(chat):  # Otherwise they have written meanwhile.
                self._held[chat] = now + HOLD
            raise ConnectionError(HELD) from None
        return str(sent.get("message_id") or client_id)

    async def typing(self, chat: str, thread: str) -> None:
        if chat not in self._tickets:
            config = await self._api.post("getconfig", ilink_user_id=chat, **self._context(chat))
            self._tickets[chat] = config["typing_ticket"]
        await self._api.post("sendtyping", ilink_user_id=chat, typing_ticket=self._tickets[chat], status=TYPING)

    def _context(self, chat: str) -> dict[str, str]:
        """Return the token of the person's last message, with which the bot may send a few of its own."""
        return {"context_token": token} if (token := self.setup.state.get(f"context {chat}")) else {}

    async def _uploaded(self, file: File, chat: str) -> Json:
        if file.media_type in ("image/jpeg", "image/png", "image/gif"):
            media, size = await self._api.upload(file.path, 1, chat)
            return {"type": IMAGE, "image_item": {"media": media, "mid_size": size}}
        if file.media_type == "video/mp4":
            media, size = await self._api.upload(file.path, 2, chat)
            return {"type": VIDEO, "video_item": {"media": media, "video_size": size}}
        media, _ = await self._api.upload(file.path, 3, chat)
        length = str(file.path.stat().st_size)
        return {"type": FILE, "file_item": {"media": media, "file_name": file.name, "len": length}}

    async def _take(self, inbox: Inbox, message: Json) -> None:
        if message.get("message_type") == FROM_BOT or message.get("group_id"):
            return
        sender, items = message["from_user_id"], message.get("item_list") or []
        if token := message.get("context_token"):
            self.setup.state.set(f"context {sender}", token)
            self._held.pop(sender, None)
            self._tickets.pop(sender, None)
        reference: Json = next((item["ref_msg"] for item in items if item.get("ref_msg")), {})
        quoted = [reference["message_item"]] if reference.get("message_item") else []
        sent = message.get("create_time_ms")
        incoming = Incoming(
            chat=sender,
            id=str(message.get("message_id") or message["client_id"]),
            sender=sender,
            text="\n".join(filter(None, map(words_of, items))),
            reply_to=str(reference.get("svr_id") or "") or None,
            quoted="\n".join(filter(None, [reference.get("title"), *map(words_of, quoted)])),
            attachments=self._attachments(items),
            quoted_files=self._attachments(quoted),
            sent_at=datetime.fromtimestamp(sent / 1000, UTC) if sent else None,
        )
        if incoming.text or incoming.attachments:
            await inbox.receive(incoming)

    def _attachments(self, items: list[Json]) -> tuple[Attachment, ...]:
        return tuple(
            Attachment(content.get("file_name") or usual, partial(self._api.download, content), _size(content))
            for item in items
            for kind, usual in FILE_NAMES.items()
            if (content := item.get(kind)) and content.get("media") and not content.get("text")
        )


def words_of(item: Json) -> str:
    """Return an item's words. Those of a voice message are WeChat's own transcript."""
    if text := item.get("text_item", {}).get("text") or item.get("voice_item", {}).get("text"):
        return str(text)
    if item.get("type") == TEXT or any(item.get(kind, {}).get("media") for kind in FILE_NAMES):
        return ""
    contents = {kind: content for kind, content in item.items() if kind.endswith("_item")}
    return described(next(iter(contents), "a message of another kind").removesuffix("_item"), contents)


def _size(content: Json) -> int | None:
    return int(size) if (size := str(content.get("len", ""))).isdigit() else None


CHANNEL = WeChat
