"""The wire of a local channel: post a message, wait for messages, or follow a chat as it happens."""

import asyncio
import uuid
import zlib
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Annotated
from urllib.parse import quote

import msgspec
from aiohttp import web

from nanoclaw.core.channels.local import OWNER_HANDLE, LocalChannel
from nanoclaw.core.channels.protocol import MAX_MESSAGE_BYTES, Activity, ActivityKind, Attachment, Incoming
from nanoclaw.core.errors import DatabaseFaultError, InvalidError, NotFoundError, TooLargeError
from nanoclaw.core.home import Home
from nanoclaw.core.store import agents, chats, messages
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.messages import Message
from nanoclaw.http.feed import PAGE, Event, Feed, view
from nanoclaw.http.guard import STILL_ALLOWED, UnauthorizedError, bearer
from nanoclaw.http.replies import MAX_BODY_BYTES, json_response, read_body, read_query
from nanoclaw.http.turnstile import Turnstile
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES, MAX_FILES
from nanoclaw.support.request_body import reading_body

MAX_WAIT = 300
MAX_NAME = 200
FORM_SECONDS = 600
GATHER_SECONDS = 0.03
_LINES = msgspec.json.Encoder()


class Posted(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)] | int | None = None
    group: str | None = None


class Position(msgspec.Struct):
    after: Annotated[int, msgspec.Meta(ge=-1, lt=2**63 - 1)] = 0
    back: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    wait: Annotated[float, msgspec.Meta(ge=0)] = 0


class ChatRoutes:
    shows_paths = True  # Whether readers are on this machine, and are told where a file lies.

    def __init__(self, home: Home, db: Database, channel: LocalChannel) -> None:
        self._home = home
        self._db = db
        self._channel = channel
        self._turnstile = Turnstile()
        self._files = home.files if self.shows_paths else None

    def under(self, prefix: str) -> list[web.RouteDef]:
        return [
            web.post(prefix + "/{chat}/messages", self._post),
            web.get(prefix + "/{chat}/messages", self._poll),
            web.get(prefix + "/{chat}/events", self._follow),
            web.get(prefix + r"/{chat}/messages/{seq:\d{1,18}}/files/{index:\d{1,3}}", self._file),
        ]

    async def _post(self, request: web.Request) -> web.Response:
        address = self._address(request)
        self._db.require_writable()
        with ExitStack() as spooled:
            if request.content_type == "multipart/form-data":
                posted, files = await _read_form(request, spooled)
            else:
                posted, files = await read_body(request, Posted), ()
            if not (posted.text.strip() or files):
                raise InvalidError("The message is empty.")
            if (size := len(posted.text.encode(errors="replace"))) > MAX_MESSAGE_BYTES:
                raise TooLargeError(f"The message is {size} bytes, over the limit of {MAX_MESSAGE_BYTES // 1024} KB.")
            message_id = uuid.uuid4().hex[:16] if posted.id is None else str(posted.id)
            incoming = Incoming(address, message_id, OWNER_HANDLE, posted.text, agent=posted.group, attachments=files)
            await self.take_turn(request)
            await self._deliver(request, incoming)
        return json_response({"id": message_id}, 202)

    async def _poll(self, request: web.Request) -> web.Response:
        address, position = self._address(request), read_query(request, Position)
        await self.take_turn(request)
        self._db.require_writable()
        with self._channel.watch(address) as activities, suppress(TimeoutError):
            async with asyncio.timeout(min(position.wait, MAX_WAIT)):
                while not (found := self._after(address, position.after)):
                    while (await activities.get()).kind is not ActivityKind.STATE:
                        pass
        return json_response({"messages": [view(self._files, message) for message in found]})

    async def _follow(self, request: web.Request) -> web.StreamResponse:
        address, position = self._address(request), read_query(request, Position)
        await self.take_turn(request)
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        with self._channel.watch(address) as activities, suppress(ConnectionError), ExitStack() as begun:
            self._db.require_writable()
            after = position.after if position.after >= 0 else self._last(address, position.back)
            feed = Feed(self._files, self._db, self._channel.name, address, after)
            events: list[Event] = [{"type": "start", "seq": after}, *feed.news()]
            await response.prepare(request)
            begun.enter_context(suppress(DatabaseFaultError))  # The stream ends, and the client's next try is told why.
            while True:
                await response.write(_LINES.encode_lines(events))
                waiting = [] if feed.behind else await _gathered(activities)
                if not request[STILL_ALLOWED]():
                    break
                self._db.require_writable()
                events = []
                for activity in waiting:
                    stored = activity.kind is ActivityKind.STATE
                    events += feed.news() if stored else [{"type": activity.kind, "text": activity.text}]
                if feed.behind or len(waiting) >= activities.maxsize:  # A full queue has dropped some.
                    events += feed.news()
        return response

    async def _file(self, request: web.Request) -> web.FileResponse:
        seq, index = int(request.match_info["seq"]), int(request.match_info["index"])
        for message in self._after(self._address(request), seq - 1, limit=1):
            if message.id == seq and index < len(message.files):
                file = message.files[index]
                disposition = f"attachment; filename*=UTF-8''{quote(file.name)}"
                headers = {"Content-Disposition": disposition, "Content-Type": "application/octet-stream"}
                return web.FileResponse(self._home.files / file.key, headers=headers)
        raise NotFoundError("There is no such file in this chat.")

    async def take_turn(self, request: web.Request) -> None:
        """Wait behind the requests that came before. Admins wait only for admins, and readers for readers."""
        gate = request.method, self._is_admin(request)
        # Posts that piled up behind another's write lock would all be stored in one round.
        ready = self._db.writable if request.method == "POST" else None
        if await self._turnstile.enter(gate, bearer(request), ready) and not request[STILL_ALLOWED]():
            raise UnauthorizedError("The token was revoked while the request waited.")

    def _is_admin(self, request: web.Request) -> bool:
        return True

    def _address(self, request: web.Request) -> str:
        address = request.match_info["chat"]
        if len(address) > MAX_NAME or not address.isprintable():
            raise InvalidError(f"A chat's name is up to {MAX_NAME} printable characters.")
        return address

    async def _deliver(self, request: web.Request, incoming: Incoming) -> None:
        await self._channel.post(replace(incoming, agent=incoming.agent or self._agent_if_unwired(incoming.chat)))

    def _agent_if_unwired(self, address: str) -> str | None:
        """Return the agent for a chat that is not wired. In a wired chat the router decides, as on any channel."""
        return None if chats.is_wired(self._db, self._channel.name, address) else agents.first(self._db).name

    def _after(self, address: str, seq: int, limit: int = PAGE) -> list[Message]:
        return messages.after(self._db, self._channel.name, address, seq, limit)

    def _last(self, address: str, back: int) -> int:
        """Return the seq that `back` messages come after."""
        chat = chats.find(self._db, self._channel.name, address)
        return messages.before_last(self._db, chat.id, back) if chat else 0


async def _gathered(activities: asyncio.Queue[Activity]) -> list[Activity]:
    """Return all that waits. A reply comes a few characters at a time, so its text is given a moment to add up."""
    waiting = [await activities.get()]
    with suppress(TimeoutError):
        async with asyncio.timeout(GATHER_SECONDS):
            while waiting[-1].kind is ActivityKind.TEXT:
                waiting.append(await activities.get())
    return [*waiting, *(activities.get_nowait() for _ in range(activities.qsize()))]


async def _read_form(request: web.Request, spooled: ExitStack) -> tuple[Posted, tuple[Attachment, ...]]:
    """Read a multipart post. The fields are those of the JSON form. A file in the field `voice` is a voice note."""
    try:
        async with reading_body(request, FORM_SECONDS):
            form = await request.clone(client_max_size=MAX_FILE_BYTES + MAX_BODY_BYTES).post()
        uploads = [each for each in form.values() if isinstance(each, web.FileField)]
        for upload in uploads:
            spooled.enter_context(upload.file)
        fields = {name: value for name, value in form.items() if not isinstance(value, web.FileField)}
        posted = msgspec.convert({"text": "", **fields}, Posted)
        posted.text = posted.text.replace("\r\n", "\n")  # A browser's form ends every line so.
    except web.HTTPRequestEntityTooLarge:
        raise TooLargeError(f"The files are over the limit of {MAX_FILE_BYTES // 2**20} MB.") from None
    # aiohttp's parser of forms has no error class of its own.
    except (ValueError, LookupError, RuntimeError, AssertionError, zlib.error, msgspec.ValidationError) as error:
        raise InvalidError(f"The form is not what is expected: {str(error) or 'a part is malformed'}") from None
    if len(uploads) > MAX_FILES:
        raise TooLargeError(f"A message takes up to {MAX_FILES} files.")
    return posted, tuple(map(_attachment, uploads))


def _attachment(upload: web.FileField) -> Attachment:
    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await asyncio.to_thread(upload.file.read, 2**20):
            yield chunk

    return Attachment(upload.filename, chunks, voice=upload.name == "voice")
