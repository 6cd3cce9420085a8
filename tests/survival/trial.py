"""Drives chats, tasks, dispatches and approvals through a host while things break.

The seed fixes the messages, the faults and their order. Where in a turn each fault lands is up to the machine.
"""

import os
import random
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter, deque
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import timedelta
from http.client import HTTPException
from pathlib import Path

import psutil

from nanoclaw.cli.setup import Setup
from nanoclaw.core.channels.local import OWNER_HANDLE
from nanoclaw.core.clock import Clock
from nanoclaw.core.commands.call import Call
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import agents, chats, users
from nanoclaw.gateway.models.choice import store_key
from tests.fakes.vendor import Break, Error, Vendor
from tests.install import MODELS, Install
from tests.survival.host import SharedClock
from tests.survival.people import ADMINS_CHAT, CHAT_LIFE, MEMBERS_CHAT, ROLES, chat_of, is_over_http, people_in
from tests.survival.world import Model, Platform, Service

KINDS = {"say": 95, "act": 2.5, "ask": 0.4, "wish": 0.4, "post": 0.4, "keep": 0.5, "look": 0.6, "plan": 0.2}
TROUBLES = ("channel drop", "vendor error", "vendor hang", "full disk", "clock forward", "clock back", "persona edit")
TOKEN = "canary-7f3a9c1e5b2d8046"
TASK_EVERY = 500
LONGEST_BURST = 40
WINDOW_TOKENS = 16_000  # So that the chats that last are compacted again and again.
STUCK_SECONDS = 180  # It only turns a hang into a failure.
UNSETTLED = """SELECT (SELECT count(*) FROM requests WHERE outcome IS NULL) + (SELECT count(*) FROM outbox)
    + (SELECT count(*) FROM errands WHERE NOT done) + (SELECT count(*) FROM approvals WHERE NOT told)"""


class NoDiskError(Exception):
    pass


@contextmanager
def small_disk(path, megabytes):
    path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", path], check=False).returncode:
        raise NoDiskError("mounting a small file system needs root")
    try:
        yield path
    finally:
        subprocess.run(["umount", "-l", path], check=True)


def _is_runner(process):
    with suppress(psutil.Error):
        return process.name() != "bwrap" and "".join(process.cmdline()[-1:]).endswith("runner")
    return False


class Trial(ExitStack):
    def __init__(self, folder, messages, kills, seed, adapters=False):
        super().__init__()
        self._adapters = adapters
        self.folder, self.messages, self.kills = folder, messages, kills
        self.random, self.whim = random.Random(seed), random.Random(seed)  # The second, for what depends on timing.
        self._megabytes = 64 + messages // 30
        self.faults = Counter()
        self.problems = []
        self.items = {}  # By the id of its message.
        self.sources = {}  # The chat of each item.
        self.names = {}  # The trial's name of a platform's chat, by channel and address.
        self.tasks = []
        self.calm = []
        self.accepted_over_http = set()
        self._unsent = deque()
        self._mends = {}
        self.answers = {}
        self._host = self._api = self._db = None
        self._started_on_full_disk = False

    def prepare(self):
        self.disk = self.enter_context(small_disk(self.folder / "disk", self._megabytes))
        self.vendor, self.service = map(self.enter_context, (Vendor(), Service()))
        self.secrets = [self.vendor.key, TOKEN]
        self.model = Model(self.vendor, self.service, self.secrets, self.sources, self.problems)
        self.clock = SharedClock.create(self.folder / "clock")
        self.platform = self.enter_context(self._make_platform())
        self.install = Install(self.disk / "home", self.vendor)
        words = [self.install.home.root, self.folder / "clock", str(self.platform.port)]
        self._forker = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", "tests.survival.host", *words],
                cwd=Path(__file__).parents[2],
                env=self.install.env,
                bufsize=0,
                start_new_session=True,  # An interrupt is for the trial alone.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.enter_context((self.folder / "stderr").open("wb")),
            )
        )
        self.callback(self._end_host)
        with closing(Call(self.install.home, Clock())) as call:
            Setup(call, interactive=False).run(MODELS["anthropic"], self.vendor.url, "UTC", check=False)
            store_key(call.vault, "anthropic", self.vendor.key)
            self._add_people(call)
        self.install.configure(working_window=WINDOW_TOKENS, tasks__daily_runs=10**6, tasks__max_tasks=10**6)
        self.install.configure(sandbox__driver="bubblewrap")  # No fault may lead to an engine, which would pull.
        self._wait(lambda: self._api)
        self.secrets.append(self._api.token)
        self._api.command("budgets set", daily_usd="none", daily_tokens="none")
        self._api.command("secrets set", name="TOKEN", value=TOKEN, host=f"http://127.0.0.1:{self.service.port}")
        self._api.command("groups create", name="critic")
        self._api.command("destinations connect", agents=["assistant", "critic"])
        self._api.ask("/help")  # Tasks post in the owner's latest direct chat.
        self.platform.add_to(self._api)
        self._wait(lambda: not self.platform.behind(), hurry=False)

    def _add_people(self, call):
        known = {name: users.add(call.db, name, role, call.now) for name, role in ROLES.items()}
        known["owner"] = users.identify(call.db, "http", OWNER_HANDLE)
        numbers = range(0, self.messages + 2 * CHAT_LIFE, CHAT_LIFE)
        for chat in sorted(
            {chat_of(circle, number) for circle in range(1, self.platform.circles) for number in numbers}
        ):
            for person in people_in(chat):
                channel, address, account = self.platform.place(chat, person)
                if person in known and not users.identify(call.db, channel, account):
                    users.link(call.db, known[person].id, channel, account)
            self.names[channel, address] = chat
            made = chats.ensure(call.db, channel, address, direct=len(people_in(chat)) == 1)
            chats.wire(call.db, made.id, agents.first(call.db).id)

    def _make_platform(self):
        if not self._adapters:
            return Platform()
        from tests.survival.adapters import Adapters  # It needs the extras of its channels.

        return Adapters(self.clock, self.query)

    def run(self, progress=lambda number: True):
        """It ends early once `progress` returns false."""
        plan = ["host kill" if n % 3 == 0 else "runner kill" for n in range(self.kills)]
        plan += TROUBLES * max(1, self.kills // 25)
        self.random.shuffle(plan)
        due = deque(sorted(zip(self.random.choices(range(self.messages), k=len(plan)), plan, strict=True)))
        kinds = self.random.choices(list(KINDS), list(KINDS.values()), k=self.messages)
        for kind, number in zip(KINDS, self.random.sample(range(self.messages), len(KINDS)), strict=True):
            kinds[number] = kind
        longest = min(LONGEST_BURST, max(3, self.messages // 50))
        left = 0
        for number, kind in enumerate(kinds):
            if not progress(number):
                break
            if not left:  # One person sends some lines in a row.
                self._wait(lambda: self._backlog() < 3 * longest)
                chat = chat_of(self.random.randrange(self.platform.circles), number)
                person, left = self.random.choice(people_in(chat)), self.random.randint(1, longest)
            left -= 1
            self._write(kind, number, chat, person)
            if number % TASK_EVERY == 0:
                self._plan_task(number)
            while due and due[0][0] == number:
                self._break(due.popleft()[1])
        self.settle()
        self.calm = [self._write(kind, self.messages + n, ADMINS_CHAT, "admin") for n, kind in enumerate(KINDS)]
        self.calm.append(self._plan_task(self.messages + len(KINDS)))
        self._wait(lambda: self._settled(UNSETTLED), hurry=False)
        self.settle()
        self._look_at_processes()

    def settle(self):
        """Wait until the faults have ended and all is done."""
        self._wait(lambda: self._settled(f"{UNSETTLED} + (SELECT count(*) FROM tasks WHERE status = 'pending')"))

    def query(self, sql, *parameters):
        """The connection ends with each host, so that the next one has the write-ahead log to recover."""
        self._db = self._db or sqlite3.connect(f"file:{self.install.home.database}?mode=ro", uri=True)
        return self._db.execute(sql, parameters).fetchall()

    def _write(self, kind, number, chat, person):
        item = self.items[f"m{number}"] = f"{kind}-{number}"
        text = f"{item}. My key is {self.random.choice(self.secrets[:2])}" if number % 20 == 3 else f"{item}."
        self.sources[item] = chat
        if kind == "plan":
            self.sources[f"task-{number}"] = chat
        for _ in range(2 if self.random.random() < 0.05 else 1):  # Platforms and clients both repeat themselves.
            if is_over_http(chat):
                self._unsent.append(lambda: self._post(chat, f"m{number}", text))
            else:
                self.platform.waiting.append((chat, f"m{number}", text, person))
        return item

    def _post(self, chat, message_id, text):
        status, reply = self._api.request(f"/api/chats/{chat}/messages", {"text": text, "id": message_id})
        if status == 202:
            self.accepted_over_http.add(message_id)
        elif status != 507:
            self.problems.append(f"{message_id} got the status {status}: {reply}")
        return status == 202

    def _plan_task(self, number):
        def create():
            if self.query("SELECT 1 FROM tasks WHERE name = ?", name):
                return True
            when = (self.clock.now() + timedelta(seconds=2)).isoformat(timespec="seconds")
            task = {"name": name, "prompt": f"{name}.", "process_after": when, "group": "assistant"}
            return self._api.request("/api/commands/tasks/create", task)[1]["ok"]

        self.tasks.append(name := f"task-0{number}")
        self.sources[name] = chat_of(0, number)
        self._unsent.append(create)
        return name

    def _answer_approvals(self):
        """Each by two ways at once, as two admins might. One in five is denied, except at the calm end.

        A member says yes to those first.
        """
        for (number,) in self.query("SELECT id FROM approvals WHERE state = 'pending'"):
            if number not in self.answers:
                verb = self.answers[number] = "deny" if number % 5 == 0 and not self.calm else "approve"
                if verb == "deny":
                    self.platform.waiting.append((MEMBERS_CHAT, f"try{number}", f"/approve {number}", "member"))
                self.platform.waiting.append((ADMINS_CHAT, f"answer{number}", f"/{verb} {number}", "admin"))
                if number % 10:  # Otherwise the member's answer is sure to come first.
                    self._api.request(f"/api/commands/approvals/{verb}", {"id": number})

    def _break(self, fault):
        self._wait(lambda: self._api)
        lasts, pick = self.random.uniform(0.2, 0.8), self.random.random()
        match fault:
            case "host kill":
                time.sleep(pick / 10)
                self._look_at_processes()
                self._end_host()
            case "runner kill":
                self._wait(self._kill_runner)
            case "channel drop":
                self.platform.down = True
                self._mends["channel"] = (time.monotonic() + lasts, lambda: setattr(self.platform, "down", False))
            case "vendor error" | "vendor hang":
                errors = [Error(status, f"no luck with {self.vendor.key}") for status in (401, 429, 500, 529)]
                errors += [Break("Half an ans"), Break("Half an ans", quietly=True)]
                self.model.fault = "hang" if fault == "vendor hang" else errors[int(pick * len(errors))]
                self._mends["vendor"] = (time.monotonic() + lasts, self.model.mend)
            case "full disk":
                self._resize_disk(shutil.disk_usage(self.disk).used + 16 * 2**20)  # Less to fill.
                with (self.disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
                    os.posix_fallocate(filler.fileno(), 0, filler.tell() + shutil.disk_usage(self.disk).free - 2**20)
                    while True:
                        filler.write(bytes(4096))
                self._mends["disk"] = (time.monotonic() + lasts, self._empty_disk)
            case "persona edit" if "persona" not in self._mends:
                self._mends["persona"] = (time.monotonic() + lasts, self._begin_edit(in_place=pick < 0.5))
            case "clock forward":
                self.clock.jump(60 * 1500**pick)  # From a minute to 25 hours.
            case "clock back":
                self.clock.jump(-60 * 60**pick)
        self.faults[fault] += 1

    def _resize_disk(self, size):
        subprocess.run(["mount", "-o", f"remount,size={size}", self.disk], check=True)

    def _empty_disk(self):
        (self.disk / "filler").unlink()
        self._resize_disk(self._megabytes * 2**20)

    def _begin_edit(self, *, in_place):
        """Start to save the persona as editors do, by emptying the file or by moving it away. Return what ends that."""
        file = self.install.folder() / "instructions.prepend.md"
        backup = file.rename(file.with_suffix(".md~"))
        if in_place:
            file.touch()
        return lambda: backup.unlink() if file.exists() and file.stat().st_size else backup.replace(file)

    def _kill_runner(self):
        """With none alive and nothing to do, a message is made up to start one."""
        with suppress(psutil.Error):
            family = psutil.Process(self._host).children(recursive=True) if self._host else []
            runners = list(filter(_is_runner, family))
            if runners:
                self.whim.choice(runners).kill()
                return True
        if not self._backlog():
            self.platform.waiting.append((ADMINS_CHAT, f"wake{self.whim.random()}", "Anyone there?", "admin"))
        return False

    def _look_at_processes(self):
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self._host).children(recursive=True):
                with suppress(psutil.Error):
                    if any(secret in f"{process.cmdline()}{process.environ()}" for secret in self.secrets):
                        self.problems.append(f"a secret is in the arguments or variables of {process.name()}")

    def _backlog(self):
        with suppress(sqlite3.OperationalError):  # On a full disk, with no host, it cannot be opened.
            waiting = self.query("SELECT count(*) FROM requests WHERE outcome IS NULL")[0][0]
            return waiting + len(self._unsent) + self.platform.behind()
        return sys.maxsize

    def _settled(self, query):
        if self._mends or self._unsent or not self._api or self.platform.behind():
            return False
        return self.query(query) == [(0,)]

    def _wait(self, condition, *, hurry=True):
        """The longer nothing ends, the faster the host's clock runs, to get through back-offs."""
        began = moved = time.monotonic()
        backlog = None
        while self._tend() or not condition():
            if time.monotonic() - began > STUCK_SECONDS:
                waiting = self.query("SELECT id, kind, session_id, fault FROM requests WHERE outcome IS NULL LIMIT 9")
                raise AssertionError(f"Stuck, with {self.query(UNSETTLED)} things unsettled: {waiting}")
            time.sleep(0.03)
            if backlog != (backlog := self._backlog()):
                moved = time.monotonic()
            if hurry:
                self.clock.jump(min(0.2 + (time.monotonic() - moved) ** 2, 20))

    def _tend(self):
        """Ends faults, starts the host again as a service manager would, and sends what waits."""
        for name, (when, mend) in list(self._mends.items()):
            if when < time.monotonic():
                mend()
                del self._mends[name]
        self.model.release()
        self.platform.tend()
        if self._host and select.select([self._forker.stdout], [], [], 0)[0]:
            status, was_ready = int(self._forker.stdout.readline()), self._api
            self._host = self._api = None
            if was_ready or not self._started_on_full_disk:
                self.problems.append(f"the host ended by itself, with the status {status}")
        if not self._host:
            self._started_on_full_disk = False
            self._forker.stdin.write(b"\n")
            self._host = int(self._forker.stdout.readline())
        if not self._api:
            self._started_on_full_disk |= "disk" in self._mends
            if (found := HostLock(self.install.home).find()) and found.pid == self._host and found.port:
                self._api = self.install.connect(found.port)
            return
        with suppress(OSError, HTTPException, sqlite3.OperationalError):
            while self._unsent and self._unsent[0]():
                self._unsent.popleft()
            self._answer_approvals()

    def _end_host(self):
        if self._host:
            with suppress(ProcessLookupError):
                os.kill(self._host, signal.SIGKILL)
            self._forker.stdout.readline()
        if self._db:
            self._db.close()
        self._host = self._api = self._db = self.platform.listener = None
