"""GET /metrics."""

import asyncio
from contextlib import closing

from aiohttp import web

from nanoclaw.core.host import Host
from nanoclaw.core.store.database import Database
from nanoclaw.http.server import Api
from nanoclaw.tools.metrics import store

HEADERS = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}


def start(host: Host) -> None:
    def read() -> str:
        with closing(Database(host.home.database)) as db:
            return store.read(db)

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(text=await asyncio.to_thread(read), headers=HEADERS)

    host.part(Api).add_routes([web.get("/metrics", metrics)])
