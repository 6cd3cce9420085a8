"""Commits each message that a channel brings, and hands it to whoever deals with it."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from nanoclaw.core.channels.local import LOCAL_CHANNELS
from nanoclaw.core.channels.protocol import MAX_MESSAGE_BYTES, Attachment, Incoming, SenderTrust
from nanoclaw.core.disk import Owner
from nanoclaw.core.feature import hooks
from nanoclaw.core.inbound import pairing, people
from nanoclaw.core.inbound.arrival import Arrival, assess
from nanoclaw.core.inbound.attachments import Attachments, Downloaded, discard_files
from nanoclaw.core.inbound.chat_commands import UNWIRED
from nanoclaw.core.inbound.wiring import greet, session_of, wire
from nanoclaw.core.sessions.framing import delay_notes
from nanoclaw.core.sessions.prompt_builder import MAX_EARLIER, MAX_EARLIER_EACH
from nanoclaw.core.store import admissions, agents, audit, messages, outbox, requests, threads, users, wirings
from nanoclaw.core.store.admissions import Pairing
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import Message, Quote
from nanoclaw.core.store.requests import Kind, Outcome
from nanoclaw.core.store.users import Role
from nanoclaw.core.store.wirings import Chatter

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

log = logging.getLogger(__name__)

EARLIER_SECONDS = 20
LEFT = "was not downloaded"


class Router:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._vault = host.vault
        self._disk = host.disk
        self._changed = host.changed
        self._commands = host.chat_commands
        self._attachments = Attachments(host)
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def receive(self, channel: str, incoming: Incoming) -> None:
        """Store and route a message. A chat's messages go one at a time, so that none overtakes another's download."""
        incoming = self._without_secrets_in_names(incoming)
        async with self._queues.setdefault((channel, incoming.chat), asyncio.Lock()):
            await self._commands.rewired()
            self._disk.check()
            files, quotes = await self._fetch(channel, incoming)
            try:
                woken = await self._db.write(lambda: self._commit(channel, incoming, files, quotes))
            except BaseException:
                discard_files(self._home, files.stored)
                raise
        for session_id in woken:
            self._host.sessions.wake(session_id)
        self._changed()

    def _commit(self, channel: str, incoming: Incoming, files: Downloaded, quotes: Sequence[Quote]) -> list[SessionId]:
        arrival = assess(self._db, self._clock.now(), channel, incoming)
        return self._route(arrival, files, quotes) if arrival else []

    async def _fetch(self, channel: str, incoming: Incoming) -> tuple[Downloaded, list[Quote]]:
        """Return the files and the thread's earlier messages, if the message is one that we want them for."""
        if not (incoming.attachments or incoming.earlier):
            return Downloaded(), []
        arrival = await self._db.write(lambda: assess(self._db, self._clock.now(), channel, incoming), durable=False)
        if not (arrival and arrival.kept):
            return Downloaded(), []
        quotes, opening_files = await self._earlier(arrival)
        owner = Owner.of(self._db, arrival.user.id if arrival.user else None, arrival.chat.id)
        return await self._attachments.download([*incoming.attachments, *opening_files], owner), quotes

    async def _earlier(self, arrival: Arrival) -> tuple[list[Quote], list[Attachment]]:
        """Return the thread's earlier messages, and the files of its first, which it is likely to be about."""
        incoming, chat = arrival.incoming, arrival.chat
        asked = threads.last_agent(self._db, chat.id, incoming.thread, asked=True)
        if not (incoming.earlier and any(w.chatter is Chatter.KEEP and w.agent != asked for w in arrival.engaged)):
            return [], []
        try:
            async with asyncio.timeout(EARLIER_SECONDS):
                found = [
                    self._without_secrets_in_names(each) for each in await incoming.earlier() if each.id != incoming.id
                ]
        except Exception as error:
            log.warning("The earlier messages in %s: %s", chat.label, self._vault.redact(repr(error)))
            return [Quote("(The thread's earlier messages could not be fetched.)")], []
        quotes, files = [], []
        for each in [*found[:1], *found[1:][1 - MAX_EARLIER :]]:
            stored = messages.find(self._db, chat.id, each.id)
            if each.standing is not SenderTrust.UNPROVEN and not (stored and self._shown(arrival, stored)):
                person = each.standing in (SenderTrust.PERSON, SenderTrust.COLLEAGUE)
                user = users.identify(self._db, chat.channel, each.sender) if person else None
                if opens := each.id in (incoming.thread, incoming.reply_to) and not incoming.quoted_files:
                    files += [replace(file, voice=False) for file in each.attachments]
                text = self._clean(_with_file_names(each, "is attached" if opens else LEFT), MAX_EARLIER_EACH)
                name = people.plain_name(each.sender_name)
                quotes.append(Quote(text, name, user.id if user else None, each.sender, each.standing))
        return quotes, files

    def _shown(self, arrival: Arrival, stored: Message) -> bool:
        """Whether the prompt's builder will take it from the store."""
        return bool(stored.text or stored.files) and all(stored.id > each.since for each in arrival.engaged)

    def _route(self, arrival: Arrival, files: Downloaded, quotes: Sequence[Quote]) -> list[SessionId]:
        incoming, chat, now = arrival.incoming, arrival.chat, self._clock.now()
        if chat.direct and arrival.admitted and arrival.sender:
            self._db.update("chats", chat.id, user_id=arrival.user.id if arrival.user else chat.user_id, active_at=now)
        if pairing.looks_like_code(incoming.text) and self._took_code(arrival):
            return []
        if arrival.command or arrival.engaged:
            return self._hand_over(arrival, files, quotes)
        self._ignore(arrival, files)
        return []

    def _hand_over(self, arrival: Arrival, files: Downloaded, quotes: Sequence[Quote]) -> list[SessionId]:
        incoming, chat, command, now = arrival.incoming, arrival.chat, arrival.command, self._clock.now()
        if (size := len(incoming.text.encode(errors="replace"))) > MAX_MESSAGE_BYTES:
            limit = MAX_MESSAGE_BYTES // 1024
            words = f"That message is {size // 1024 + 1} KB, over the limit of {limit} KB. Send it as a file."
            self._answer(self._store(arrival, "", files), words, Outcome.FAILED)
            return []
        targets = [session_of(self._db, now, each, chat, incoming.thread, arrival.user) for each in arrival.engaged]
        message = self._store(arrival, command or arrival.text, files, quotes)
        if command:
            self._commands.take(message, arrival.user, targets)
        elif message.text.strip() or message.files or message.remarks:
            for session in targets:
                requests.add(self._db, message.id, Kind.MESSAGE, session.id, unrouted=arrival.unrouted)
            if files.problems:
                outbox.notify_public(self._db, now, message.answer_place, "\n".join(files.problems))
        else:
            requests.settle(self._db, now, message.id, Outcome.IGNORED, "it has neither words nor files")
        return [session.id for session in targets]

    def _ignore(self, arrival: Arrival, files: Downloaded) -> None:
        now = self._clock.now()
        message = self._store(arrival, arrival.text if arrival.kept else "", files)
        requests.settle(self._db, now, message.id, Outcome.IGNORED, arrival.why_ignored)
        if arrival.sender and not arrival.admitted:
            words = self._clean(_with_file_names(arrival.incoming))
            people.request_access(self._db, now, arrival.sender, arrival.chat, message, words)
        elif arrival.user and arrival.chat.direct and not arrival.wired:
            outbox.notify_public(self._db, now, message.answer_place, UNWIRED)

    def _took_code(self, arrival: Arrival) -> bool:
        """Whether the message was a pairing code, or a stranger's try at one, and so is dealt with."""
        text, sender, now = arrival.incoming.text, arrival.sender, self._clock.now()
        if not arrival.chat.direct or arrival.chat.channel in LOCAL_CHANNELS:
            pairing.void(self._db, text)
            return False
        if sender and (found := pairing.redeem(self._db, now, sender.id, text)):
            self._pair(arrival, found)
        elif not arrival.admitted and (admissions.any_code_live(self._db, now) or self._holds_code(text)):
            requests.settle(self._db, now, self._store(arrival, "").id, Outcome.IGNORED, "a pairing code was refused")
        elif arrival.user and self._holds_code(text):
            self._answer(self._store(arrival, ""), "That code no longer works. `ncl pair` makes a new one.")
        else:
            return False
        return True

    def _holds_code(self, text: str) -> bool:
        return pairing.without_codes(self._db, text) != text

    def _pair(self, arrival: Arrival, found: Pairing) -> None:
        incoming, chat, now = arrival.incoming, arrival.chat, self._clock.now()
        user = users.get(self._db, found.user_id)
        assert user and arrival.sender
        known_as = user.name
        if known_as == users.UNNAMED_OWNER and (name := people.plain_name(incoming.sender_name)):
            self._db.update("users", user.id, name=name)
            user = replace(user, name=name)
        agent = agents.get(self._db, found.agent_id) if found.agent_id else agents.first(self._db)
        admissions.drop_access_request(self._db, arrival.sender.id)
        with ExitStack() as stack:
            for track in hooks("track_changes"):
                stack.enter_context(
                    track(lambda: self._db, self._vault, "with a pairing code", by_operator=True, routine=True)
                )
            for handle in (incoming.sender, *incoming.aliases):
                people.link(self._db, user, chat.channel, handle)
        arrival = replace(arrival, sender=user)
        self._db.update("users", user.id, talks_to=agent.id)
        self._db.update("chats", chat.id, user_id=user.id if arrival.user else None, active_at=now)
        wiring = wire(self._db, chat, agent.id)
        wirings.make_default(self._db, wiring)
        message = self._store(arrival, "")
        who = "the owner" if user.role is Role.OWNER else f"{user.name} ({user.role})"
        called = f" You will be called {user.name}." if user.name != known_as else ""
        self._answer(message, f"Paired. You are {who}, and this chat is wired to {agent.name}.{called}")
        if arrival.user:
            greet(self._db, self._home, now, wiring, message.answer_place)

    def _answer(self, message: Message, words: str, outcome: Outcome = Outcome.ANSWERED) -> None:
        outbox.notify_public(self._db, self._clock.now(), message.answer_place, words)
        requests.settle(self._db, self._clock.now(), message.id, outcome, words)

    def _store(
        self, arrival: Arrival, text: str, files: Downloaded | None = None, quotes: Sequence[Quote] = ()
    ) -> Message:
        incoming, now, files = arrival.incoming, self._clock.now(), files or Downloaded()
        if incoming.quoted and arrival.engaged and not (arrival.answers and arrival.answers.text):
            quotes = [*quotes, Quote(self._clean(incoming.quoted, MAX_EARLIER_EACH))]
        late = delay_notes(now - incoming.sent_at) if incoming.sent_at and (text.strip() or files.stored) else []
        author = arrival.sender.name if arrival.sender else people.plain_name(incoming.sender_name or incoming.sender)
        message = messages.add(
            self._db,
            now,
            arrival.place,
            messages.Role.USER,
            self._clean(text),
            author=author,
            user_id=arrival.user.id if arrival.user else None,
            platform_id=incoming.id,
            sender=incoming.sender,
            standing=incoming.standing,
            files=files.stored,
            quotes_json=quotes,
            remarks_json=[*files.problems, *late],
            unread=any(map(self._host.needs_reading, files.stored)),
        )
        actor = audit.Actor(person=author, message_id=message.id)
        for agent in [wiring.agent for wiring in arrival.engaged] or [""]:
            detail = f"{incoming.id} in {arrival.chat.label}"
            audit.record(self._db, now, replace(actor, agent=agent), "message", detail, "received")
        return message

    def _without_secrets_in_names(self, incoming: Incoming) -> Incoming:
        """Redact the names of sender, chat and files, before anything shortens or respells them."""
        redact = self._vault.redact
        files = tuple(replace(each, name=redact(each.name)) for each in incoming.attachments)
        return replace(
            incoming, sender_name=redact(incoming.sender_name), chat_name=redact(incoming.chat_name), attachments=files
        )

    def _clean(self, text: str, limit: int = MAX_MESSAGE_BYTES) -> str:
        """Return a text that may be stored: within the limit, and without secrets, pairing codes or lone surrogates.

        Platforms that count in UTF-16 can hand over half a character.
        """
        return pairing.without_codes(self._db, self._vault.redact(text))[:limit].encode(errors="replace").decode()


def _with_file_names(incoming: Incoming, fate: str = LEFT) -> str:
    notes = (f"(The file {people.plain_name(each.name)} {fate}.)" for each in incoming.attachments)
    return "\n".join([incoming.text, *notes]).strip()
