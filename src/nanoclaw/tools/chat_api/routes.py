"""The endpoints under /v1, which are all that a chat token opens."""

from dataclasses import replace

from aiohttp import web

from nanoclaw.core.channels.local import API, LocalChannel
from nanoclaw.core.channels.protocol import Incoming
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.host import Host
from nanoclaw.core.inbound.wiring import wire
from nanoclaw.core.store import chats
from nanoclaw.http.chats import ChatRoutes
from nanoclaw.http.guard import bearer
from nanoclaw.http.replies import json_response, read_body
from nanoclaw.http.server import Api, add_channel
from nanoclaw.tools.chat_api.completions import Exchange
from nanoclaw.tools.chat_api.request import Completion
from nanoclaw.tools.chat_api.speakers import Speaker, operator, speaker_for

MAX_COMPLETION_BYTES = 32 * 2**20  # Every picture of the conversation comes again with each request.
SPEAKER = web.RequestKey[Speaker]("speaker")


class TokenChats(ChatRoutes):
    """The chats of one token, which no other token can name."""

    shows_paths = False

    def _address(self, request: web.Request) -> str:
        if SPEAKER not in request:
            raise RefusedError("These chats take a token of `ncl tokens create`. With the API token, use /api/chats.")
        return f"{request[SPEAKER].handle}/{super()._address(request)}"

    def _is_admin(self, request: web.Request) -> bool:
        return SPEAKER not in request or request[SPEAKER].admin

    async def _deliver(self, request: web.Request, incoming: Incoming) -> None:
        speaker = request[SPEAKER]

        def wire_chat() -> str | None:
            chat = chats.ensure(self._db, API, incoming.chat, direct=True)
            wired = [each.name for each in chats.wired_agents(self._db, chat.id)]
            for name in wired:  # A token that was made anew, or a former admin's, may no longer reach them.
                speaker.agent(name)
            if incoming.agent or not wired:
                return wire(self._db, chat, speaker.agent(incoming.agent).id).agent
            return None

        await self._channel.post(replace(incoming, sender=speaker.handle, agent=await self._db.write(wire_chat)))


def start(host: Host) -> None:
    api, channel = host.part(Api), LocalChannel(API)
    add_channel(host, channel)
    routes = TokenChats(host.home, host.db, channel)

    def admit(request: web.Request) -> bool:
        if speaker := request.path.startswith("/v1/") and speaker_for(host.db, bearer(request)):
            request[SPEAKER] = speaker
        return bool(speaker)

    def speaker_of(request: web.Request) -> Speaker:
        return request.get(SPEAKER) or operator(host.db)

    async def list_models(request: web.Request) -> web.Response:
        agents = speaker_of(request).agents
        models = [{"id": each.name, "object": "model", "created": 0, "owned_by": "nanoclaw"} for each in agents]
        return json_response({"object": "list", "data": models})

    async def complete(request: web.Request) -> web.StreamResponse:
        host.db.require_writable()
        completion = await read_body(request, Completion, MAX_COMPLETION_BYTES)
        await routes.take_turn(request)
        speaker = speaker_of(request)
        exchange = Exchange(host, channel if speaker.channel == API else api.http, speaker, completion)
        return await exchange.respond(request)

    api.guard.also_admit(admit)
    api.add_routes([web.get("/v1/models", list_models), web.post("/v1/chat/completions", complete)])
    api.add_routes(routes.under("/v1/chats"))
