"""Discord, through its gateway. discord.py keeps the heartbeat, resumes a session and waits out rate limits."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import discord

from nanoclaw.channels import markup, rest
from nanoclaw.channels.backlog import Backlog
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.platform import USUAL_MARKS, Field, Json, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.protocol import (
    MAX_FETCHED,
    Attachment,
    FatalError,
    Inbox,
    Incoming,
    Outgoing,
    RetryAfterError,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate, Window
from nanoclaw.net import aio

INTENTS = discord.Intents(guilds=True, messages=True, reactions=True, message_content=True)
PERMISSIONS = discord.Permissions(
    view_channel=True,
    read_message_history=True,
    send_messages=True,
    send_messages_in_threads=True,
    attach_files=True,
    add_reactions=True,
)
BAD_TOKEN = "Discord does not accept the bot token. Get a new one on the application's Bot page."
NO_INTENT = "Turn on Message Content Intent on the application's Bot page. Without it, messages arrive empty."
OUTDATED = "Discord does not accept how this version connects. Update NanoClaw."
FATAL_CLOSINGS = {4004: BAD_TOKEN, 4014: NO_INTENT, **dict.fromkeys(range(4010, 4014), OUTDATED)}
SESSIONS = Rate(30, 3600)  # Discord resets the token of a bot that begins 1,000 in a day.
MAX_NONCE = 25
STARTER = discord.MessageType.thread_starter_message  # Empty: it stands for the message that a thread hangs on.


class Discord(PlatformChannel):
    instructions = """\
1. At https://discord.com/developers/applications choose New Application, and open its Bot page.
2. Turn on Message Content Intent, without which the bot cannot read what is written in a server.
3. Choose Reset Token. That gives the bot token."""
    fields = (Field("token", "the bot token", secret=True),)
    traits = Traits(
        markup.Discord(),
        text_limit=2000,
        file_limit=discord.utils.DEFAULT_FILE_SIZE_LIMIT_BYTES,
        edits=True,
        buttons=25,
        reaction_options=True,
        marks=USUAL_MARKS,
        pace=(Rate(5, 5),),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._sessions = Window(SESSIONS)

    async def check(self, say: Callable[[str], None]) -> str:
        if "api_url" in self.setup.values:
            raise FatalError("Discord has no other API server. Leave --api-url out.")
        with _errors():
            async with _Client() as client:
                await client.login(self.setup.values["token"])
        flags = client.application_flags
        if not (flags.gateway_message_content_limited or flags.gateway_message_content):
            raise FatalError(NO_INTENT)
        invitation = discord.utils.oauth_url(client.application_id or 0, permissions=PERMISSIONS, scopes=["bot"])
        return f"The bot is {client.user}. Add it to your server, which direct messages need too: {invitation}"

    async def run(self, inbox: Inbox) -> None:
        if wait := self._sessions.wait(self.setup.clock.now()):
            raise RetryAfterError(wait)
        self._backlog = Backlog(self.setup, inbox, self._catch_up, self._take_click)
        self._inbox, self._client = inbox, _Client()
        for handler in (self.on_connect, self.on_message, self.on_raw_reaction_add, self.on_interaction):
            self._client.event(handler)
        with _errors():
            async with self._client, self._backlog.working(self._places):
                await self._client.start(self.setup.values["token"], reconnect=False)
                raise ConnectionError("Discord ended the session")

    async def ping(self) -> None:
        self._backlog.alive()  # A lost heartbeat ends the connection well within the bookmark's overlap.

    async def send(self, message: Outgoing) -> str:
        if not message.chat.isdecimal():
            raise UndeliverableError("that is not the id of a Discord channel.")
        place = self._client.get_partial_messageable(int(message.thread or message.chat))
        more: dict[str, Any] = {}
        cause = self._message(message.chat, message.reply_to) if message.reply_to and not message.number else None
        if cause and cause.channel == place:
            more["reference"] = cause.to_reference(fail_if_not_exists=False)
        if message.options:
            more["view"] = _buttons(message.options)
        with _errors():
            sent = await place.send(
                message.text,
                files=[discord.File(file.path, file.name) for file in message.files],
                nonce=hashlib.sha256(message.key.encode()).hexdigest()[:MAX_NONCE],
                allowed_mentions=discord.AllowedMentions.none(),
                # For a preview Discord would fetch an address that the agent chose, past the gateway's rules.
                suppress_embeds=True,
                **more,
            )
        return _id(message.thread, sent.id)

    async def edit(self, message_id: str, message: Outgoing) -> None:
        view = _buttons(message.options) if message.options else None
        with _errors():  # The flag that suppresses previews stays as it was sent.
            await self._message(message.chat, message_id).edit(
                content=message.text, view=view, allowed_mentions=discord.AllowedMentions.none()
            )

    async def delete(self, chat: str, message_id: str) -> None:
        with _errors():
            await self._message(chat, message_id).delete()

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        place = await self._place(int(chat))
        for account in map(int, accounts):
            with _errors(), suppress(discord.NotFound):
                allowed = place.permissions_for(await place.guild.fetch_member(account))
                if thread := isinstance(place, discord.Thread):
                    await place.fetch_member(account)
                if allowed.view_channel and allowed.read_message_history:
                    writes = allowed.send_messages_in_threads if thread else allowed.send_messages
                    return Membership.WRITER if writes else Membership.READER
        return Membership.ABSENT

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        message = self._message(chat, message_id)
        with _errors():
            await (message.add_reaction(emoji) if on else message.remove_reaction(emoji, self._me))

    async def typing(self, chat: str, thread: str) -> None:
        await self._client.get_partial_messageable(int(thread or chat)).typing()

    async def on_connect(self) -> None:
        self._sessions.note(self.setup.clock.now())
        if self._client.is_ready():  # The session could not be resumed. Begin again, so as to catch up.
            await self._client.close()
        else:
            await self._client.wait_until_ready()
            self._inbox.connected()

    async def on_message(self, message: discord.Message) -> None:
        self._backlog.add(str(message.channel.id), partial(self._receive, message))

    async def on_raw_reaction_add(self, reaction: discord.RawReactionActionEvent) -> None:
        if reaction.user_id != self._me.id and reaction.message_author_id in (None, self._me.id):
            self._backlog.add(str(reaction.channel_id), partial(self._take_reaction, reaction))

    async def on_interaction(self, click: discord.Interaction) -> None:
        async def acknowledge() -> None:
            with suppress(discord.HTTPException):  # It stops the button's spinner, unless the click is too old.
                await click.response.defer()

        if click.message and click.data:
            where = {"place": click.message.channel.id, "message": click.message.id}
            who = {"user": click.user.id, "name": click.user.display_name}
            facts = {"id": click.id, "button": str(click.data.get("custom_id")), **where, **who}
            self._backlog.add_event(str(click.channel_id), facts, acknowledge)

    @property
    def _me(self) -> discord.ClientUser:
        assert self._client.user
        return self._client.user

    async def _receive(self, message: discord.Message) -> None:
        with self._inbox.one_update(), _errors():
            if message.author != self._me and _is_said(message):
                incoming = await self._incoming(message)
                if incoming.text or incoming.attachments:
                    await self._inbox.receive(incoming)

    async def _take_reaction(self, reaction: discord.RawReactionActionEvent) -> None:
        with self._inbox.one_update(), _errors():
            user = reaction.member or await self._client.fetch_user(reaction.user_id)
            event_id = f"{reaction.message_id}-{user.id}-{reaction.emoji}"
            event = _event(await self._place(reaction.channel_id), user, event_id, str(reaction.emoji))
            await self._inbox.choose(replace(event, reply_to=_id(event.thread, reaction.message_id)))

    async def _take_click(self, click: Json) -> None:
        with self._inbox.one_update(), _errors():
            place = await self._place(click["place"])
            user = self._client.get_user(click["user"]) or await self._client.fetch_user(click["user"])
            event = replace(_event(place, user, str(click["id"]), click["button"]), sender_name=click["name"])
            await self._inbox.choose(replace(event, reply_to=_id(event.thread, click["message"])))

    async def _incoming(self, message: discord.Message) -> Incoming:
        place = await self._place(message.channel.id)
        role = message.guild and message.guild.self_role  # It has the bot's name, and people pick it by mistake.
        ours = {self._me.id, role.id if role else 0}
        # The brackets keep a person who shares an agent's name from waking it.
        names = {user.id: f"@[{user.display_name}]" for user in message.mentions}
        names |= {each.id: f"@[{each.name}]" for each in message.role_mentions}
        names |= {each.id: f"#{each.name}" for each in message.channel_mentions}
        names |= dict.fromkeys(ours, f"@{''.join(self._me.name.split())}")
        text = re.sub(r"<(?:@[!&]?|#)(\d{1,20})>", lambda match: names.get(int(match[1]), match[0]), _words(message))
        event = _event(place, message.author, "", text)
        replied = message.reference if message.type is discord.MessageType.reply else None
        cause = replied.resolved if replied and isinstance(replied.resolved, discord.Message) else None
        return replace(
            event,
            id=_id(event.thread, message.id),
            sent_at=message.created_at,
            standing=SenderTrust.BOT if message.webhook_id else event.standing,
            mentioned=bool(ours & {*message.raw_mentions, *message.raw_role_mentions}),
            # A thread has the id of the message that it hangs on.
            reply_to=_id(event.thread, replied.message_id) if replied else event.thread or None,
            quoted=_words(cause) if cause else "",
            attachments=_files(message),
            quoted_files=_files(cause) if cause else (),
            earlier=partial(self._earlier, place, message) if event.thread else None,
        )

    async def _earlier(self, thread: discord.Thread, before: discord.Message) -> list[Incoming]:
        found = [each async for each in thread.history(limit=MAX_FETCHED, before=before)]
        with suppress(discord.NotFound):  # It hangs on no message, or that was deleted.
            holder = thread.parent if isinstance(thread.parent, discord.TextChannel) else thread
            found.append(await holder.fetch_message(thread.id))
        said = {each.id: await self._incoming(each) for each in reversed(found) if _is_said(each)}
        return [each for each in said.values() if each.text or each.attachments]

    async def _places(self) -> AsyncIterator[str]:
        """Yield the wired chats, and their threads with anything new. A bot cannot list its direct chats."""
        for chat in filter(str.isdecimal, self._inbox.wired()):
            yield chat
            with suppress(UndeliverableError), _errors():
                if isinstance(place := await self._place(int(chat)), discord.TextChannel | discord.ForumChannel):
                    threads = place.threads
                    async for thread in place.archived_threads(limit=None):
                        if thread.archive_timestamp < self._backlog.since:
                            break
                        threads.append(thread)
                    for thread in threads:
                        if discord.utils.snowflake_time(thread.last_message_id or thread.id) > self._backlog.since:
                            yield str(thread.id)

    async def _catch_up(self, place_id: str, since: datetime) -> None:
        with _errors():
            if isinstance(place := await self._place(int(place_id)), discord.abc.Messageable):
                async for message in place.history(limit=None, after=since):
                    await self._receive(message)

    async def _place(self, place_id: int) -> Any:
        """Return a channel, a thread or a direct chat."""
        await self._client.wait_until_ready()
        return self._client.get_channel(place_id) or await self._client.fetch_channel(place_id)

    def _message(self, chat: str, message_id: str) -> discord.PartialMessage:
        thread, _, number = message_id.rpartition("/")
        return self._client.get_partial_messageable(int(thread or chat)).get_partial_message(int(number))


class _Client(discord.Client):
    def __init__(self) -> None:
        # Its warnings that voice is unsupported are about voice channels, and would mislead about voice notes.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(intents=INTENTS, max_messages=None)

    async def login(self, token: str) -> None:
        self.http.connector = aio.Connector(limit=0)  # It needs a running loop.
        await super().login(token)

    async def close(self) -> None:
        """Close, shielded from cancellation.

        Cut short, it would leave its connections open, and raise CancelledError in place of the real cause.
        """
        await asyncio.shield(super().close())


def _id(thread: str, message_id: int | None) -> str:
    """Return a message's id with its thread's, because a message can be reached only through that."""
    return f"{thread}/{message_id}" if thread else str(message_id)


def _event(place: Any, sender: discord.User | discord.Member, event_id: str, text: str) -> Incoming:
    # A private thread is a chat of its own, or it would share a session and an archive with those who cannot see it.
    thread = isinstance(place, discord.Thread) and not place.is_private()
    chat, guild = place.parent if thread else place, place.guild
    open_server = guild and "COMMUNITY" in guild.features and not isinstance(chat, discord.Thread)
    return Incoming(
        chat=str(chat.id),
        id=event_id,
        sender=str(sender.id),
        text=text,
        sender_name=sender.display_name,
        direct=isinstance(place, discord.DMChannel),
        thread=str(place.id) if thread else "",
        standing=SenderTrust.BOT if sender.bot else SenderTrust.PERSON,
        chat_name=chat.name if guild else "",
        external=bool(open_server and chat.permissions_for(guild.default_role).view_channel),
    )


def _words(message: discord.Message | discord.MessageSnapshot) -> str:
    """Return a message's text. What is not the sender's own is led in, so that it never passes for a command."""
    lines = [message.content, *(f"[sticker {sticker.name}]" for sticker in message.stickers)]
    for embed in (each for each in message.embeds if each.type == "rich"):  # The others are previews of links.
        fields = (f"{field.name}: {field.value}" for field in embed.fields)
        parts = (embed.author.name, embed.title, embed.url, embed.description, *fields, embed.footer.text)
        lines += ["[attached]", *filter(None, parts)]
    lines += [f"[forwarded]\n{_words(each)}" for each in getattr(message, "message_snapshots", ())]
    if poll := getattr(message, "poll", None):
        lines.append(described("poll", [poll.question, *(answer.text for answer in poll.answers)]))
    if message.components:
        lines.append(described("components", [each.to_dict() for each in message.components]))
    text = "\n".join(filter(None, lines))
    if _is_new_kind(message) or not (text or message.attachments or message.type is STARTER):
        return described(f"message of type {message.type.name}", text or [each.to_dict() for each in message.embeds])
    return text


def _is_new_kind(message: discord.Message | discord.MessageSnapshot) -> bool:
    return message.type.name not in discord.MessageType.__members__


def _is_said(message: discord.Message) -> bool:
    """Whether it may be somebody's words. Discord's own notes of joins, pins and boosts are not."""
    return not message.is_system() or _is_new_kind(message)


def _files(message: discord.Message) -> tuple[Attachment, ...]:
    files = message.attachments + [file for each in message.message_snapshots for file in each.attachments]
    return tuple(
        Attachment(file.filename, partial(rest.download, file.url), file.size, file.is_voice_message())
        for file in files
    )


def _buttons(options: tuple[str, ...]) -> discord.ui.View:
    view = discord.ui.View()
    for number, option in enumerate(options, 1):
        view.add_item(discord.ui.Button(label=option, custom_id=str(number)))
    view.stop()  # discord.py need not keep it: a click is traced through the store, after a restart too.
    return view


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise FatalError(BAD_TOKEN) from None
    except discord.ConnectionClosed as error:
        if error.code in FATAL_CLOSINGS:
            raise FatalError(FATAL_CLOSINGS[error.code]) from None
        raise ConnectionError(f"Discord closed the connection with code {error.code}") from None
    except discord.DiscordServerError as error:
        raise ConnectionError(f"Discord answered {error.status}") from None
    except discord.HTTPException as error:
        if error.status == 401:
            raise FatalError(BAD_TOKEN) from None
        if error.status == 429:
            raise RetryAfterError(float(error.response.headers.get("Retry-After", 60))) from None
        raise UndeliverableError(error.text) from None


CHANNEL = Discord
