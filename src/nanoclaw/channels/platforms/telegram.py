"""Telegram, by long polling. It keeps each update until we ask past it, so there is no cursor to store."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec

from nanoclaw.channels import markup, together
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.platform import Field, Json, Mark, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms import _telegram_types as types
from nanoclaw.channels.platforms._telegram_api import ApiError, BotApi
from nanoclaw.channels.platforms._telegram_text import files_of, is_housekeeping, words_of
from nanoclaw.channels.protocol import (
    Attachment,
    FatalError,
    File,
    Inbox,
    Incoming,
    MarkupRefusedError,
    Outgoing,
    RetryAfterError,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate
from nanoclaw.core.supervisor import cancel

SLOW_SECONDS = 0.3
POLL_SECONDS = 25
MAX_PHOTO_BYTES = 10_000_000
# An app splits a paste at a break in the second half of the 4,096 characters that a message can have.
SPLIT_CHARACTERS = 2000
QUIET_POLLS = 4  # So many polls, SLOW_SECONDS apart, must bring no further part.
WANTED = ("message", "callback_query", "message_reaction")


class Telegram(PlatformChannel):
    instructions = """\
1. In Telegram, write /newbot to @BotFather and answer its two questions. It gives you a token.
2. For groups, also send it /setprivacy and choose Disable. Otherwise the bot sees only commands and replies there."""
    fields = (Field("token", "the bot token", secret=True),)
    traits = Traits(
        markup.Telegram(),
        text_limit=4096,
        file_limit=50_000_000,
        voice_notes=True,
        edits=True,
        buttons=20,
        # Bots may use only certain reactions, and the hourglass, the tick and the cross are not among them.
        marks={Mark.WAITING: "👀", Mark.SEEN: "👍", Mark.DONE: "👌", Mark.PARTIAL: "🤔", Mark.FAILED: "💔"},
        pace=(Rate(3, 3),),
        group_pace=(Rate(20, 60),),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._api = BotApi(setup.api_url or "https://api.telegram.org", setup.values["token"])

    async def check(self, say: Callable[[str], None]) -> str:
        with self._errors():
            me = await self._api.call("getMe")
        privacy = "" if me.get("can_read_all_group_messages") else " In groups it sees only commands and replies to it."
        return f"The bot is https://t.me/{me['username']}.{privacy}"

    async def run(self, inbox: Inbox) -> None:
        self._inbox = inbox
        async with self._api.session():
            with self._errors():
                self._handle = f"@{(await self._api.call('getMe'))['username']}".lower()
                updates = await self._updates(None, 0)
                inbox.connected()
                await self._poll(updates)

    async def _updates(self, offset: int | None, wait: int) -> list[Json]:
        return list(await self._api.call("getUpdates", offset=offset, timeout=wait, allowed_updates=WANTED))

    async def _poll(self, updates: list[dict[str, Any]]) -> None:
        """Take updates in order. One that is slow, as with a download, holds up only its own chat.

        An offset acknowledges all before it, so it stays at the oldest update that has not been stored.
        """
        taking: dict[int, tuple[object, asyncio.Task[None]]] = {}
        self._untaken: dict[int, Json] = {}
        self._polled = asyncio.Event()
        try:
            while True:
                self._untaken |= {each["update_id"]: each for each in updates if each["update_id"] not in taking}
                self._polled.set()
                self._polled.clear()
                for update in (each for each in updates if each["update_id"] not in taking):
                    chat = _chat_of(update)
                    ahead = [task for other, task in taking.values() if other == chat and not task.done()]
                    task = asyncio.create_task(self._take_after(ahead, update))
                    taking[update["update_id"]] = chat, task
                    if not ahead and (await asyncio.wait([task], timeout=SLOW_SECONDS))[0]:
                        task.result()
                if slow := [task for _, task in taking.values() if not task.done()]:
                    await asyncio.wait(slow, timeout=SLOW_SECONDS)
                for done in (task for _, task in taking.values() if task.done()):
                    done.result()  # After an error that passes, nothing more is acknowledged.
                unfinished = [number for number, (_, task) in taking.items() if not task.done()]
                offset = min(unfinished, default=max(taking) + 1 if taking else None)
                taking = {number: each for number, each in taking.items() if number >= (offset or 0)}
                wait = 0 if unfinished else POLL_SECONDS
                updates = await self._updates(offset, wait)
        finally:
            await cancel(*(task for _, task in taking.values()))

    async def _take_after(self, ahead: list[asyncio.Task[None]], update: dict[str, Any]) -> None:
        for task in ahead[-1:]:
            await task
        if self._untaken.pop(update["update_id"], None):  # Otherwise it was taken as a part of an earlier one.
            with self._inbox.one_update():
                if "message" in update:
                    await self._take_message(update["message"])
                else:
                    await self._take(msgspec.convert(update, types.Choice))

    async def _take_message(self, raw: Json) -> None:
        message = _modelled(raw)
        if message.migrate_to_chat_id or message.migrate_from_chat_id:
            old, new = message.migrate_from_chat_id, message.migrate_to_chat_id
            self._inbox.moved(str(old or message.chat.id), str(new or message.chat.id))
        elif incoming := self._incoming(raw):
            await self._inbox.receive(together.joined(await self._with_further_parts(raw, incoming)))

    async def _with_further_parts(self, last: Json, first: Incoming) -> list[Incoming]:
        """Wait for the rest of an album, a split paste or a batch of forwards. No other message waits."""
        parts, quiet = [first], 0
        while _may_go_on(last) and quiet < QUIET_POLLS:
            theirs = (each for each in self._untaken.values() if _writer(each.get("message")) == _writer(last))
            if not (update := next(theirs, None)):
                await self._polled.wait()
                quiet += 1
                continue
            following, part = update["message"], None
            with suppress(Exception):  # It is met again, and recorded, in its own turn.
                part = self._incoming(following)
            album = "media_group_id" in last and last["media_group_id"] == following.get("media_group_id")
            if not (part and together.belongs(parts, part, same_album=album)) or _is_command(following):
                break
            del self._untaken[update["update_id"]]
            parts, last, quiet = [*parts, part], following, 0
        return parts

    async def send(self, message: Outgoing) -> str:
        where: dict[str, Any] = {"chat_id": message.chat, "message_thread_id": int(message.thread or 0) or None}
        in_group = message.chat.startswith("-")
        if in_group and not message.number and (cause := self._number(message.chat, message.reply_to or "")):
            where["reply_parameters"] = {"message_id": cause, "allow_sending_without_reply": True}
        with self._errors():
            if message.files:
                return self._id(_modelled(await self._send_file(message.files[0], where)))
            return self._id(_modelled(await self._api.call("sendMessage", **_content(message), **where)))

    async def edit(self, message_id: str, message: Outgoing) -> None:
        number = self._own_number(message.chat, message_id)
        with self._errors():
            try:
                await self._api.call("editMessageText", chat_id=message.chat, message_id=number, **_content(message))
            except ApiError as error:
                if "message is not modified" not in str(error):
                    raise

    async def delete(self, chat: str, message_id: str) -> None:
        with self._errors():
            await self._api.call("deleteMessage", chat_id=chat, message_id=self._own_number(chat, message_id))

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        for account in filter(str.isdecimal, accounts):
            with self._errors():
                member = await self._api.call("getChatMember", chat_id=chat, user_id=int(account))
            if member["status"] in ("creator", "administrator"):
                return Membership.WRITER
            if member["status"] == "member" or member.get("is_member"):
                writes = member.get("can_send_messages", True) and await self._members_may_post(chat)
                return Membership.WRITER if writes else Membership.READER
        return Membership.ABSENT

    async def _members_may_post(self, chat: str) -> bool:
        with suppress(ApiError, ConnectionError):
            group = await self._api.call("getChat", chat_id=chat)
            return bool(group.get("permissions", {}).get("can_send_messages", True))
        return False

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        if number := self._number(chat, message_id):
            reaction = [{"type": "emoji", "emoji": emoji}] if on else []
            with self._errors():
                await self._api.call("setMessageReaction", chat_id=chat, message_id=number, reaction=reaction)

    async def typing(self, chat: str, thread: str) -> None:
        with self._errors():
            await self._api.call(
                "sendChatAction", chat_id=chat, action="typing", message_thread_id=int(thread or 0) or None
            )

    async def _send_file(self, file: File, where: dict[str, Any]) -> Any:
        if seconds := file.voice_seconds:
            with _unless_bad_request():  # A person can forbid voice notes.
                return await self._api.call("sendVoice", voice=file, duration=seconds, **where)
        if file.media_type in ("image/jpeg", "image/png") and file.path.stat().st_size <= MAX_PHOTO_BYTES:
            with _unless_bad_request():  # Too long or wide for a photo, or not a picture at all.
                return await self._api.call("sendPhoto", photo=file, **where)
        return await self._api.call("sendDocument", document=file, **where)

    async def _take(self, update: types.Choice) -> None:
        if (click := update.callback_query) and click.message:
            event = _event(click.message.chat, click.from_user, click.id, click.data)
            await self._inbox.choose(replace(event, reply_to=self._id(click.message)))
            with suppress(ApiError, ConnectionError):  # It stops the button's spinner, unless the click is too old.
                await self._api.call("answerCallbackQuery", callback_query_id=click.id)
        elif (reaction := update.message_reaction) and reaction.user:
            for added in reaction.new_reaction:
                if added.emoji and added not in reaction.old_reaction:
                    event = _event(reaction.chat, reaction.user, f"{update.update_id}{added.emoji}", added.emoji)
                    await self._inbox.choose(replace(event, reply_to=self._id(reaction)))

    def _incoming(self, raw: Json) -> Incoming | None:
        message, text, attachments = _modelled(raw), words_of(raw), self._attachments(raw)
        named = self._handle in (re.findall(r"@\w+", text.lower()) if "rich_message" in raw else _handles(message))
        # A bot's name ends in "bot". Any other name after a command may be an agent's.
        for_another_bot = re.match(r"(?i)/\w+@\w*bot\b", text) and not named
        if for_another_bot or is_housekeeping(raw) or not (sender := message.sender_chat or message.from_user):
            return None
        text = re.sub(rf"(?i)\A(/\w+){self._handle}(?![\w-])", r"\1", text)  # The host would take it for an agent's.
        text = text or ("" if attachments else described("message"))
        # In a topic, a message that answers nothing comes as a reply to the topic's creation.
        cause = {} if "forum_topic_created" in (cause := raw.get("reply_to_message", {})) else cause
        addressed = [cause.get("from", {}).get("id"), *(each.user.id for each in _marked(message) if each.user)]
        answered = cause or raw.get("external_reply", {})  # That is a message of another chat.
        return replace(
            _event(message.chat, sender, self._id(message), text.removeprefix("/start ")),  # t.me/BOT?start=CODE
            thread=str(message.message_thread_id) if message.is_topic_message else "",
            mentioned=named or self._api.bot_id in addressed,
            reply_to=self._id(_modelled(cause)) if cause else None,
            quoted=raw.get("quote", {}).get("text") or words_of(answered),
            attachments=attachments,
            quoted_files=self._attachments(answered),
            sent_at=datetime.fromtimestamp(message.date, UTC),
        )

    def _attachments(self, message: Json) -> tuple[Attachment, ...]:
        return tuple(
            Attachment(
                file.get("file_name") or usual_name,
                partial(self._download, file["file_id"]),
                file.get("file_size"),
                voice=file is message.get("voice"),
            )
            for usual_name, file in files_of(message)
        )

    async def _download(self, file_id: str) -> AsyncIterator[bytes]:
        with self._errors():
            file = await self._api.call("getFile", file_id=file_id)
        async for chunk in self._api.download(file.get("file_path", "")):
            yield chunk

    def _id(self, message: types.Message | types.ReactionChange) -> str:
        """Return a message's id, with its bot and chat.

        Numbers start from 1 again with a new bot, and in a group that becomes a supergroup.
        """
        return f"{self._api.bot_id}:{message.chat.id}:{message.message_id}"

    def _number(self, chat: str, message_id: str) -> int | None:
        written_in, _, number = message_id.rpartition(":")
        return int(number) if written_in == f"{self._api.bot_id}:{chat}" else None

    def _own_number(self, chat: str, message_id: str) -> int:
        if number := self._number(chat, message_id):
            return number
        raise UndeliverableError("it was sent by another bot, or before the group became a supergroup.")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.retry_after:
                raise RetryAfterError(error.retry_after) from None
            if error.moved_to:
                self._inbox.moved(error.chat, str(error.moved_to))
                raise RetryAfterError(0) from None
            raise _meaning_of(error) from None


def _meaning_of(error: ApiError) -> Exception:
    """Return the error that tells the host what to do about a refusal."""
    match error.status:
        case 401:
            return FatalError("Telegram does not accept the bot token. Get a new one from @BotFather.")
        case 409 if "webhook" in str(error):
            return FatalError("Another service gets this bot's messages by webhook. Use a bot of its own.")
        case 409:
            return ConnectionError("another program is polling with the same bot token")
        case 400 if "entit" in str(error).lower():
            return MarkupRefusedError(str(error))
        case 400 | 403 | 413:
            return UndeliverableError(str(error))
    return ConnectionError(f"Telegram answered {error.status}: {error}")


@contextmanager
def _unless_bad_request() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.is_bad_request:
            raise


def _content(message: Outgoing) -> dict[str, Any]:
    """Return the arguments that say what a text message shows."""
    buttons = [[{"text": option, "callback_data": str(number)}] for number, option in enumerate(message.options, 1)]
    return {
        "text": message.text,
        "parse_mode": "HTML" if message.formatted else None,
        # For a preview Telegram would fetch an address that the agent chose, past the gateway's rules.
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {"inline_keyboard": buttons} if buttons else None,
    }


def _modelled(message: Json) -> types.Message:
    return msgspec.convert(message, types.Message)


def _may_go_on(message: Json) -> bool:
    long = len(message.get("text", "")) >= SPLIT_CHARACTERS
    return long or "media_group_id" in message or "forward_origin" in message


def _is_command(message: Json) -> bool:
    """Whether it begins with a command, for whichever bot."""
    return "forward_origin" not in message and bool(re.match(r"/\w+(@\w+)?(\s|$)", message.get("text", "")))


def _writer(message: Any) -> object:
    match message:
        case {"chat": {"id": chat}, "from": {"id": sender}}:
            return chat, sender
    return object()  # Equal to no other.


def _chat_of(update: dict[str, Any]) -> object:
    with suppress(LookupError, TypeError, StopIteration):
        event = next(value for value in update.values() if isinstance(value, dict))
        return event.get("message", event)["chat"]["id"]
    return None


def _event(chat: types.Chat, sender: types.User | types.Chat, event_id: str, text: str) -> Incoming:
    # Whoever writes in the name of a group or channel may be any of several people.
    standing = (
        SenderTrust.LIMITED
        if isinstance(sender, types.Chat)
        else SenderTrust.BOT
        if sender.is_bot
        else SenderTrust.PERSON
    )
    return Incoming(
        chat=str(chat.id),
        id=event_id,
        sender=str(sender.id),
        text=text,
        sender_name=sender.title
        if isinstance(sender, types.Chat)
        else f"{sender.first_name} {sender.last_name}".strip(),
        direct=chat.type == "private",
        standing=standing,
        chat_name=chat.title,
    )


def _marked(message: types.Message) -> Sequence[types.Entity]:
    return message.entities or message.caption_entities


def _handles(message: types.Message) -> set[str]:
    """Return each @name that it mentions, or puts after a command."""
    naming = (each for each in _marked(message) if each.type in ("mention", "bot_command"))
    words = (each.part_of(message.text or message.caption).lower() for each in naming)
    return {word[word.index("@") :] for word in words if "@" in word}


CHANNEL = Telegram
