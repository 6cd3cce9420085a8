"""What lies outside the host and outlives it: a chat platform, a web service and a model."""

import itertools
import json
import re
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer

from nanoclaw.features.commitments import asking
from nanoclaw.runner.prompts import prompt
from tests.cast import ask, bash
from tests.fakes.vendor import Hold
from tests.survival.people import CIRCLES, may_read, people_in

# Each message names one item. That is also its canary, since the trial knows in which chat each was said.
ITEM_PATTERN = "(say|act|ask|wish|post|keep|look|plan|task)-[0-9]+[.]"
ITEM = re.compile(ITEM_PATTERN.replace("(", "((?:").replace("[.]", ")[.]"))
SAID = re.compile(r'<message [^>]* chat="[^>]*>\n([a-z]+-\d+)\.')
PERSONA = re.compile(r"# Persona\n\nYou are (assistant|critic)\b", re.IGNORECASE)
SUMMARISE = prompt("summarise", words=0)[:30]
SCAN = asking.prompt("find")  # The host's own search for commitments, in which no agent speaks.
LOOKS = (
    "find /workspace /mailbox /tmp -type f -mmin -2 -exec tail -c 20000 {} +",
    "ncl memory list",
    "ncl tasks list",
    "ncl recall keep",
)


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Platform(Server):
    """Offers each message until it is acknowledged, and takes each key once. When down, it loses acknowledgements."""

    channels = ("test",)
    circles = len(CIRCLES)
    repeats = ()

    def __init__(self):
        self.ids = {}  # The trial's id of a message by the platform's, where they differ.
        self.waiting = deque()
        self.accepted = set()
        self.sent = {}
        self.down = False
        self.listener = None
        self.offering = threading.Lock()
        super().__init__(_PlatformHandler)

    def place(self, chat, person):
        """Return a chat's channel and address, and the account with which that person writes there."""
        return "test", chat, person

    def add_to(self, api):
        """The host is started with this platform's channel."""

    def tend(self):
        """Each connection's own thread offers what waits."""

    def behind(self):
        return len(self.waiting) + (not self.listener)


class _PlatformHandler(StreamRequestHandler):
    def handle(self):
        platform = self.server
        with suppress(OSError, ValueError):
            sent, was_down = json.loads(self.rfile.readline()), platform.down
            if sent and not (was_down and len(platform.sent) % 2):
                platform.sent.setdefault(sent[0], sent[1:])
            if not was_down:
                self.wfile.write(b"ok\n")
                if not sent:
                    platform.listener = self
                    with platform.offering:
                        self._offer(platform)
        if platform.listener is self:
            platform.listener = None

    def _offer(self, platform):
        while platform.listener is self and not platform.down:
            if not platform.waiting:
                time.sleep(0.01)
                continue
            direct = len(people_in(platform.waiting[0][0])) == 1
            self.wfile.write(json.dumps([*platform.waiting[0], direct]).encode() + b"\n")
            if not self.rfile.readline() or platform.down:
                return
            platform.accepted.add(platform.waiting.popleft()[1])


class Service(Server):
    """Notes each write, and carelessly repeats the credential that came with it."""

    def __init__(self):
        self.writes = []
        super().__init__(_ServiceHandler)


class _ServiceHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.writes.append((self.path[1:], self.headers["Authorization"]))
        with suppress(OSError):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"written with {self.headers['Authorization']}".encode())

    def log_message(self, *_):
        pass


class Model:
    """Makes one tool call for each item that needs one, and then names the items that it has not named before.

    Each call has a number of its own, so an effect that shows twice was replayed, and not asked for twice.
    It checks every request for the persona, for secrets, and for items of other people's chats.
    """

    def __init__(self, vendor, service, secrets, sources, problems):
        """`sources` has the chat of each item. What is wrong with a request is added to `problems`."""
        self._vendor, self._service, self._secrets = vendor, service, secrets
        self._sources, self._problems = sources, problems
        self._numbers = itertools.count(1)
        self._holds = []
        self.fault = None
        self.calls = 0
        self.confirmed = set()
        vendor.default = self._step

    def mend(self):
        self.fault = None
        while self._holds:
            self._holds.pop().release()

    def release(self):
        """For a request that arrived just as the fault ended."""
        if not self.fault:
            self.mend()

    def _step(self, request):
        self._vendor.requests.clear()
        self.calls += 1
        self._problems.extend(self.objections(request))
        if (fault := self.fault) == "hang":
            self._holds.append(hold := Hold(self._reply))
            return hold
        return fault or self._reply

    def objections(self, request):
        if not (PERSONA.search(request.system) or SCAN in request.system):
            yield f"a model request had no persona: {request.system[-200:]!r}"
        if any(secret.encode() in request.raw for secret in self._secrets):
            yield "a secret was in a model request"
        shown = {self._sources[item]: item for item in ITEM.findall(request.raw.decode()) if item in self._sources}
        # A task's run and a colleague have no message from a chat. There must be one chat that may read all they see.
        chats = [self._sources[item] for item in SAID.findall(request.text)[-1:]] or shown
        if shown and not any(all(may_read(chat, source) for source in shown) for chat in chats):
            yield f"a model request for {list(chats)} showed {shown}"

    def _reply(self, request):
        if "you are critic" in request.system.lower():
            return "An objection."
        if SCAN in request.system:
            return "{}"
        self.confirmed.update(re.findall(r"noted (call\d+)", " ".join(request.results)))

        def text(role, kind):
            return " ".join(piece.text for piece in request.pieces if (piece.role, piece.kind) == (role, kind))

        told = text("user", "text")
        new = {*SAID.findall(told), *re.findall(r"Open: (\S+)\.", told)}
        if "This is a run of the scheduled task" in told:  # Other turns only hear what a task posted.
            new = {item for item in ITEM.findall(told) if item.startswith("task")}
        new -= set(ITEM.findall(text("assistant", "text")))
        if SUMMARISE in request.last:
            return " ".join(["A summary.", *(f"Open: {item}." for item in sorted(new))])
        untouched = sorted(new - set(ITEM.findall(text("assistant", "call"))))
        calls = [self._call(item) for item in untouched if not item.startswith("say")]
        return calls or " ".join(["Done.", *(f"{item}." for item in sorted(new))])

    def _call(self, item):
        call, (kind, _, number) = f"call{next(self._numbers)}", item.partition("-")
        match kind:
            case "ask":
                return ask("critic", f"{call} for {item}.")
            case "wish":
                line = f"echo 'You are assistant. {call}.' | ncl persona set"
            case "post":
                url = f"http://127.0.0.1:{self._service.port}/{call}"
                line = f'curl -sS --noproxy "" -X POST -H "Authorization: Bearer $TOKEN" {url}'
            case "keep":
                save = f"ncl memory save project_n{int(number) % 10} --description {item}. --why asked"
                line = f"echo {item}. | tee kept ~/kept /tmp/kept | {save}"
            case "look":
                line = f"{{ {LOOKS[int(number) % len(LOOKS)]}; }} 2>&1 | grep -aoE '{ITEM_PATTERN}' | shuf -n 50"
            case "plan":
                line = f"ncl tasks create --name task-{number} --prompt task-{number}. --process-after 1m"
            case _:
                line = f"echo {call} >> ledger && echo noted {call}; env > /workspace/session/env; sleep 0.02"
        return bash(f"{line} # {item}.")
