"""The console's chats: the terminal's, with what a page needs beside their streams."""

from typing import Annotated

import msgspec
from aiohttp import web

from nanoclaw.core.channels.protocol import Incoming
from nanoclaw.core.errors import NotFoundError
from nanoclaw.core.host import Host
from nanoclaw.core.inbound.chat_syntax import command_in, parse_answer, parse_order
from nanoclaw.core.store import chats, messages, requests
from nanoclaw.core.store.ids import ChatId, MessageId
from nanoclaw.features.conversations import store as conversations
from nanoclaw.features.conversations.bookmark import Bookmark, count_unread
from nanoclaw.http.chats import ChatRoutes
from nanoclaw.http.feed import view
from nanoclaw.http.replies import json_response, read_body, read_query
from nanoclaw.http.server import Api
from nanoclaw.tools.console import proof, store

EARLIER = 50


class Mark(msgspec.Struct):
    seq: Annotated[int, msgspec.Meta(ge=0, lt=2**63 - 1)]


class ConsoleChats(ChatRoutes):
    shows_paths = False

    def __init__(self, host: Host) -> None:
        super().__init__(host.home, host.db, host.part(Api).terminal)
        self._host = host
        self._clock = host.clock

    def under(self, prefix: str) -> list[web.RouteDef]:
        return [
            *super().under(prefix),
            web.get(prefix + "/{chat}/status", self._status),
            web.get(prefix + "/{chat}/earlier", self._earlier),
            web.post(prefix + "/{chat}/seen", self._seen),
        ]

    def overview(self) -> list[dict[str, object]]:
        """Return every conversation, with how much of it is unread."""
        return [
            {"id": each.id, "group": each.group, "title": each.title}
            | {"unread": count_unread(self._home, self._db, each.id)}
            for each in conversations.every(self._db)
        ]

    async def _deliver(self, request: web.Request, incoming: Incoming) -> None:
        """Post a message. One that stands for a command, such as /allow, needs the same proof as its form."""
        text = command_in(incoming.text, addressed=True) or ""
        order = parse_answer(text) or parse_order(text, f"{self._channel.name}:{incoming.chat}")
        if order and order.arguments:
            proof.require(self._host, request, order.command, order.arguments)
        await super()._deliver(request, incoming)

    async def _status(self, request: web.Request) -> web.Response:
        """Say what goes on in the chat. The stream tells only of changes, and only of people's own messages."""
        chat_id, now = self._chat_id(request), self._clock.now()
        work, asked = store.open_work(self._db, chat_id), store.open_approvals(self._db, chat_id, now)
        calls = [each.message_id for each in requests.in_background(self._db) if each.chat_id == chat_id]
        return json_response(
            {
                "working": any(not blocked for blocked, _ in work) or any(state == "approved" for _, state in asked),
                "stoppable": bool(work or asked or calls),
                "background": [messages.get(self._db, each).text for each in calls],
                "tool": next((tool for _, tool in work if tool), None),
                "approvals": [number for number, state in asked if state == "pending"],
                "cards": store.card_states(self._db, chat_id, now),
            }
        )

    async def _earlier(self, request: web.Request) -> web.Response:
        before = MessageId(read_query(request, Mark).seq)
        found = store.messages_before(self._db, self._chat_id(request), before, EARLIER + 1)
        page = [
            view(None, message) | {"state": next((r.outcome for r in requests.of_message(self._db, message.id)), None)}
            for message in reversed(found[:EARLIER])
        ]
        return json_response({"messages": page, "more": len(found) > EARLIER})

    async def _seen(self, request: web.Request) -> web.Response:
        address, seq = self._address(request), (await read_body(request, Mark)).seq
        if all(each.id != address for each in conversations.every(self._db)):
            raise NotFoundError("There is no such conversation.")
        bookmark, last = Bookmark(self._home, address), store.last_message(self._db)
        if not seq <= bookmark.get() <= last:  # A tab that lags behind does not move it back.
            bookmark.set(min(seq, last))
        return json_response({"ok": True})

    def _chat_id(self, request: web.Request) -> ChatId:
        """Return the chat's id, or one that matches nothing if nobody has written there yet."""
        chat = chats.find(self._db, self._channel.name, self._address(request))
        return chat.id if chat else ChatId(0)
