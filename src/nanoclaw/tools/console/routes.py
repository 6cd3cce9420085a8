"""The web console's side of the host: its files, its log-in, and the commands that its pages run."""

import asyncio
from itertools import islice
from pathlib import Path

import msgspec
from aiohttp import web
from cronsim import CronSim

from nanoclaw.core.commands import registry
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.host import Host
from nanoclaw.core.sessions.caller import OPERATOR, Caller
from nanoclaw.core.settings import parse_zone
from nanoclaw.core.store import approvals, audit
from nanoclaw.core.store.audit import Actor
from nanoclaw.features.accounts.consent import for_operator
from nanoclaw.features.alerts.store import alerts
from nanoclaw.features.tasks import schedule
from nanoclaw.gateway.store import secret_requests
from nanoclaw.http.guard import CONSOLE, UnauthorizedError, bearer
from nanoclaw.http.replies import json_response, read_body, read_command, reply_response
from nanoclaw.http.server import Api
from nanoclaw.http.tickets import Ticket
from nanoclaw.support.times import parse_time
from nanoclaw.tools.console import proof, store
from nanoclaw.tools.console.chats import ConsoleChats
from nanoclaw.tools.console.forms import arguments_in, every_form
from nanoclaw.tools.console.login import Attempts, caller_address, device_name
from nanoclaw.tools.console.markdown import to_html

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

READER = Caller(Actor(person="console"))  # So that the audit log tells a page's look from a person's act.


class Login(msgspec.Struct):
    code: str


class Prose(msgspec.Struct):
    text: str
    breaks: bool = False


class Line(msgspec.Struct):
    line: str


class Schedule(msgspec.Struct):
    recurrence: str = ""
    process_after: str = ""
    timezone: str = ""


class Console:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._db = host.db
        self._clock = host.clock
        self._settings = host.settings
        self._commands = host.commands
        self._tickets = host.part(Api).tickets
        self._chats = ConsoleChats(host)
        self._attempts = Attempts()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", _file),
            web.get(r"/static/{name:((pages|chat)/)?[a-z]+\.(js|css|svg)}", _file),
            web.post(f"{CONSOLE}/login", self._login),
            web.post(f"{CONSOLE}/logout", self._logout),
            web.get(f"{CONSOLE}/pulse", self._pulse),
            web.get(f"{CONSOLE}/forms", _forms),
            web.post(f"{CONSOLE}/arguments", _arguments),
            web.post(f"{CONSOLE}/schedule", self._schedule),
            web.post(f"{CONSOLE}/markdown", _markdown),
            web.post(f"{CONSOLE}/commands/{{name:.+}}", self._command),
            *self._chats.under(f"{CONSOLE}/chats"),
        ]

    async def _login(self, request: web.Request) -> web.Response:
        code = (await read_body(request, Login)).code
        address = caller_address(request.remote, request.host, request.headers.getall("X-Forwarded-For", [""])[-1])
        self._attempts.check(now := self._clock.awake(), address)
        if not self._tickets.spend(Ticket.LINK, code):
            self._attempts.fail(now, address)
            raise UnauthorizedError("That link has been used, or is too old.")
        self._tickets.spend(Ticket.LOGIN, bearer(request))  # The same browser's earlier log-in.
        name = device_name(request.headers.get("User-Agent", ""))
        key = self._tickets.issue(Ticket.LOGIN, name)
        self._db.write_soon(
            lambda: audit.record(self._db, self._clock.now(), OPERATOR.actor, "login", name, "succeeded")
        )
        return json_response({"key": key})

    async def _logout(self, request: web.Request) -> web.Response:
        self._tickets.spend(Ticket.LOGIN, bearer(request))
        return json_response({"ok": True})

    async def _pulse(self, request: web.Request) -> web.Response:
        """Return what the frame shows, and values that change with the store.

        Pages look again only when this changes. Every command is audited, and an idle tab must not fill the log.
        """
        db, device = self._db, self._tickets.device_of(bearer(request))
        db.require_writable()
        return json_response(
            {
                "latest": [audit.latest_id(db, but=("console", "host")), store.last_message(db), alerts.latest_id(db)],
                "approvals": [each.id for each in approvals.pending(db, self._clock.now()) if for_operator(db, each)],
                "secrets": len(secret_requests.every(db)),
                "trouble": len(alerts.standing(db)),
                "conversations": self._chats.overview(),
                "zone": self._settings.current().zone.key,
                "device": device and device.id,
                "fresh": proof.is_fresh(self._host, request),
            }
        )

    async def _schedule(self, request: web.Request) -> web.Response:
        """Put a schedule in words, with its next runs. It is no command, since a form asks at every key."""
        asked, now = await read_body(request, Schedule), self._clock.now()
        zone = parse_zone(asked.timezone.strip()) if asked.timezone else self._settings.current().zone
        if not asked.recurrence:
            once = parse_time("process-after", asked.process_after, zone, now).start
            return json_response({"words": "Once", "runs": [once], "zone": zone.key})
        cron = schedule.parse_cron(asked.recurrence)
        runs = list(islice(schedule.occurrences(cron, zone, now), 3))
        return json_response({"words": CronSim(cron, now).explain(), "runs": runs, "zone": zone.key})

    async def _command(self, request: web.Request) -> web.Response:
        name, arguments = await read_command(request)
        # So that a log-in leads neither to the API token nor to what the vault holds.
        if not ((command := registry.find(name)) and command.console):
            raise RefusedError(f"The console does not run `ncl {name}`. Run it in a terminal.")
        proof.require(self._host, request, command.name, arguments)
        proof.refuse_redirection(self._host, command.name, arguments)
        only_looks = command.reads and not command.fresh_login
        return reply_response(await self._commands.run(name, arguments, READER if only_looks else OPERATOR))


async def _forms(request: web.Request) -> web.Response:
    return json_response(await asyncio.to_thread(every_form))


async def _arguments(request: web.Request) -> web.Response:
    return json_response(arguments_in((await read_body(request, Line)).line))


async def _file(request: web.Request) -> web.FileResponse:
    path = STATIC / request.match_info.get("name", "index.html")
    return web.FileResponse(path, headers={"Content-Type": f"{TYPES[path.suffix]}; charset=utf-8"})


async def _markdown(request: web.Request) -> web.Response:
    prose = await read_body(request, Prose)
    return json_response({"html": await asyncio.to_thread(to_html, prose.text, breaks=prose.breaks)})


def start(host: Host) -> None:
    host.part(Api).add_routes(Console(host).routes())
