"""Empties the outbox: in order per chat, piece by piece, with back-off, for as long as it takes."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from nanoclaw.core.agents.profile import ICON, read_line
from nanoclaw.core.channels.protocol import (
    Channel,
    File,
    MarkupRefusedError,
    Outgoing,
    Pace,
    PiecewiseChannel,
    RetryAfterError,
    TooPublicError,
    UndeliverableError,
    id_on_platform,
)
from nanoclaw.core.errors import DatabaseBusyError, DatabaseFaultError, DiskFullError
from nanoclaw.core.store import audit, channels, chats, messages, outbox, requests, sessions
from nanoclaw.core.store.chats import Chat
from nanoclaw.core.store.ids import ChatId
from nanoclaw.core.store.messages import Message, Place, Role
from nanoclaw.core.store.outbox import OutboxItem, SentPiece
from nanoclaw.core.supervisor import MAX_RETRY_DELAY, TaskSet, retry_delay

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

log = logging.getLogger(__name__)

SEND_TIMEOUT = 300
MAX_UNFORESEEN = 5  # Attempts at a message whose sending raises the same error of the program's own each time.


class Delivery:
    def __init__(self, host: "Host") -> None:
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._vault = host.vault
        self._channels = host.channels
        self._changed = host.changed
        self._senders = TaskSet[ChatId](host.supervisor, "delivery to chat")
        self._paces: dict[ChatId, Pace] = {}
        self._retries: dict[ChatId, tuple[OutboxItem, asyncio.Event]] = {}
        self._closing = False
        self.before_send: list[Callable[[Message], Awaitable[None]]] = []  # For messages that go piece by piece.

    def wake(self) -> None:
        for chat_id, channel in outbox.waiting_chats(self._db):
            if self._channels.get(channel):  # Its connecting wakes us.
                self._senders.start(chat_id, partial(self._send_all, chat_id))
        for chat_id, (item, wake) in self._retries.items():
            if (first := outbox.next_for(self._db, chat_id)) is None or first.id != item.id:  # It has been dropped.
                wake.set()

    async def close(self) -> None:
        """Give sends that are under way a moment, and begin no more, so that an orderly stop repeats none."""
        self._closing = True
        await self._senders.wait(2)

    def pace_of(self, channel: PiecewiseChannel, chat: Chat) -> Pace:
        return self._paces.setdefault(chat.id, channel.pace_for(direct=chat.direct))

    async def _send_all(self, chat_id: ChatId) -> None:
        while not self._closing and (item := outbox.next_for(self._db, chat_id)):
            chat = chats.get(self._db, chat_id)
            if not (channel := self._channels.get(chat.channel)):
                return
            if wait := await self._attempt(channel, chat, item):
                self._retries[chat_id] = item, asyncio.Event()
                try:
                    await self._clock.sleep(wait, self._retries[chat_id][1])
                finally:
                    del self._retries[chat_id]

    async def _attempt(self, channel: Channel, chat: Chat, item: OutboxItem) -> float:
        """Returns the seconds to wait before the chat's next attempt."""
        message = messages.get(self._db, item.id)
        try:
            if item.edit and not (
                isinstance(channel, PiecewiseChannel) and channel.edits and outbox.pieces(self._db, item.id)
            ):
                await self._record(lambda: outbox.delivered(self._db, item.id, None))
            elif not isinstance(channel, PiecewiseChannel):
                async with asyncio.timeout(SEND_TIMEOUT):
                    platform_id = await channel.send(self.outgoing(chat, message))
                await self._record(lambda: self._delivered(chat, message, platform_id))
            elif (added := channels.find(self._db, chat.channel)) and added.answers_to:
                self._forward(item, message, added.answers_to)
            else:
                await self._send_pieces(channel, chat, item, message)
        except UndeliverableError as error:
            self._refused(chat, item, message, self._vault.redact(str(error)))
        except TooPublicError:
            self._divert(chat, item, message)
        except RetryAfterError as error:
            return max(error.seconds, 0.1)
        except Exception as error:
            problem = self._vault.redact(str(error) or type(error).__name__)
            await self._db.writable()
            if _is_unforeseen(error) and item.attempts + 1 >= MAX_UNFORESEEN and problem == item.error:
                log.exception("Message %s is given up, so that its chat gets the next ones", item.id)
                self._give_up(chat, item, message, problem)
                return 0
            outbox.failed(self._db, item.id, problem, for_good=False)
            if problem != item.error:
                self._audit(chat, message, f"will be tried again: {problem}")
            return retry_delay(item.attempts + 1)
        return 0

    async def _send_pieces(self, channel: PiecewiseChannel, chat: Chat, item: OutboxItem, message: Message) -> None:
        for prepare in self.before_send:
            await prepare(message)
        pieces = await asyncio.to_thread(channel.pieces_of, self.outgoing(chat, message))
        pace = self.pace_of(channel, chat)
        shown = {each.number: each for each in outbox.pieces(self._db, message.id)}
        for number in range(max(len(pieces), max(shown, default=0) + 1)):
            piece, old = pieces[number] if number < len(pieces) else None, shown.get(number)
            if (piece and old and (old.digest == _digest(piece) or not channel.edits)) or not (piece or old):
                continue
            if wait := pace.wait(self._clock.now()):
                await self._clock.sleep(wait)
            if self._closing or not self._channels.is_connected(channel):
                return
            try:
                if not (old and await self._revise(channel, chat, item, old, piece)) and piece:
                    await self._send_piece(channel, chat, item, message, piece)
            finally:
                pace.note(self._clock.now())
        if messages.get(self._db, message.id).text != message.text:  # It was rewritten meanwhile.
            return
        sent = [each.platform_id for each in outbox.pieces(self._db, message.id)]
        await self._record(lambda: self._delivered(chat, message, next(filter(None, sent), None)))
        self._changed()
        if last_text := [each for each, piece in zip(sent, pieces, strict=False) if piece.text][-1:]:
            with suppress(Exception):  # They only save typing: the list is in the text too.
                async with asyncio.timeout(MAX_RETRY_DELAY):
                    await channel.offer_options(chat.address, last_text[0] or "", message.options)

    async def _revise(
        self, channel: PiecewiseChannel, chat: Chat, item: OutboxItem, old: SentPiece, piece: Outgoing | None
    ) -> bool:
        """Edit a piece that is out of date, or else take it back. Returns whether `piece` needs no sending."""
        if piece and not piece.files:
            try:
                await formatted_or_plain(partial(channel.edit, old.platform_id or ""), piece)
            except UndeliverableError:  # Someone has deleted it, or it is too old to edit.
                if item.edit:
                    return True
            else:
                await self._record(lambda: outbox.add_piece(self._db, item.id, replace(old, digest=_digest(piece))))
                return True
        with suppress(UndeliverableError):
            async with asyncio.timeout(SEND_TIMEOUT):
                await channel.delete(chat.address, old.platform_id or "")
        await self._record(lambda: outbox.remove_piece(self._db, item.id, old.number))
        return False

    async def _send_piece(
        self, channel: PiecewiseChannel, chat: Chat, item: OutboxItem, message: Message, piece: Outgoing
    ) -> None:
        platform_id, lost = None, ""
        try:
            channel.check_files(piece)
            platform_id = await formatted_or_plain(channel.send, piece)
        except UndeliverableError as error:
            if piece.text:
                raise
            lost = f"The agent's file {piece.files[0].name} could not be sent: {self._vault.redact(str(error))}"

        def note() -> None:
            outbox.add_piece(self._db, message.id, SentPiece(piece.number, platform_id, _digest(piece)))
            if lost:
                requests.note_lost_file(self._db, message.reply_to)
                outbox.notify_public(
                    self._db, self._clock.now(), Place(chat.id, message.thread, message.reply_to), lost
                )
                self._audit(chat, message, lost)
                self._tell_agent(item, message, lost)

        await self._record(note)

    async def _record(self, write: Callable[[], None]) -> None:
        while True:  # The platform has it: if the store fails, wait to record that rather than send it again.
            try:
                await self._db.writable()
                with self._db.transaction(durable=False):
                    return write()
            except DatabaseBusyError:
                continue
            except (DiskFullError, DatabaseFaultError):
                await self._clock.sleep(5)

    def _delivered(self, chat: Chat, message: Message, platform_id: str | None) -> None:
        outbox.delivered(self._db, message.id, platform_id)
        self._audit(chat, message, "delivered")

    def _forward(self, item: OutboxItem, message: Message, chat_id: ChatId) -> None:
        """Post a reply to another chat. It becomes a message of that chat, so that the people there can answer it."""
        same = {name: getattr(message, name) for name in ("author", "files", "options")}
        with self._db.transaction():
            place, now = Place(chat_id, reply_to=message.reply_to), self._clock.now()
            copy = messages.add(self._db, now, place, message.role, message.text, written_in=item.session_id, **same)
            outbox.add(self._db, copy, item.session_id)
            outbox.delivered(self._db, message.id, None)
        self._changed()

    def _divert(self, chat: Chat, item: OutboxItem, message: Message) -> None:
        with self._db.transaction():
            if not item.stand_in:  # They have the notice that it stands for.
                place = Place(chat.id, message.thread)
                outbox.divert(self._db, self._clock.now(), place, message.text, message.options)
            outbox.delivered(self._db, message.id, None)
            self._audit(chat, message, "sent to the admins instead")
        self._changed()

    def _refused(self, chat: Chat, item: OutboxItem, message: Message, reason: str) -> None:
        with self._db.transaction():
            outbox.failed(self._db, item.id, reason, for_good=True)
            self._audit(chat, message, f"failed: {reason}")
            text = f"{chat.channel} refused your message that began {message.text[:80]!r}: {reason}"
            self._tell_agent(item, message, text)
        self._changed()

    def _give_up(self, chat: Chat, item: OutboxItem, message: Message, reason: str) -> None:
        """Set a message aside, and tell its chat. It stays in `ncl outbox list`, and can be tried again."""
        with self._db.transaction():
            outbox.failed(self._db, item.id, reason, for_good=True)
            self._audit(chat, message, f"failed: {reason}")
            if message.role is Role.AGENT:  # Or a notice that cannot be sent would breed another.
                now, place = self._clock.now(), Place(chat.id, message.thread, message.reply_to)
                outbox.notify_public(
                    self._db, now, place, "One reply could not be sent here. An admin can send it again."
                )
        self._changed()

    def _tell_agent(self, item: OutboxItem, message: Message, text: str) -> None:
        session = sessions.get(self._db, item.session_id) if item.session_id else None
        if session and message.reply_to:
            cause = messages.get(self._db, message.reply_to)
            requests.follow_up(self._db, self._clock.now(), session.id, cause, text, requests.Kind.REFUSAL)

    def outgoing(self, chat: Chat, message: Message) -> Outgoing:
        cause = messages.get(self._db, message.reply_to) if message.reply_to else None
        return Outgoing(
            key=f"{message.id}-{message.created_at:%Y%m%d%H%M%S%f}",  # Ids alone would repeat in a new home.
            chat=chat.address,
            thread=message.thread,
            text=message.text,
            author=message.author,
            reply_to=id_on_platform(cause.platform_id) if cause and cause.chat_id == chat.id else None,
            files=tuple(File(self._home.files / file.key, file.name) for file in message.files),
            options=message.options,
            icon=read_line(self._home, message.author, ICON) if message.role is Role.AGENT else "",
            notice=message.role is Role.NOTICE,
        )

    def _audit(self, chat: Chat, message: Message, outcome: str) -> None:
        made = requests.of_message(self._db, message.reply_to) if message.reply_to else []
        actor = requests.actor_of(self._db, made[0]) if made else audit.Actor(message_id=message.id)
        actor = replace(actor, agent=message.author or actor.agent)
        audit.record(self._db, self._clock.now(), actor, "delivery", f"{message.role} to {chat.label}", outcome)


async def formatted_or_plain(post: Callable[[Outgoing], Awaitable[str | None]], piece: Outgoing) -> str | None:
    async with asyncio.timeout(SEND_TIMEOUT):
        try:
            return await post(piece)
        except MarkupRefusedError:
            return await post(replace(piece, text=piece.plain, formatted=False))


def _digest(piece: Outgoing) -> str:
    return hashlib.sha256(repr((piece.text, piece.options)).encode()).hexdigest()[:16]


def _is_unforeseen(error: Exception) -> bool:
    """Whether an error is a fault in the code. The network and the platforms' libraries raise other kinds."""
    return type(error).__module__ == "builtins" and not isinstance(error, OSError)
