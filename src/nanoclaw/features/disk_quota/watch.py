"""Holds one sandbox to its person's disk quota, from outside and so under every driver.

Asking how much of the disk is free costs microseconds, so that is done often. The sandbox's folders are measured only
when the answer has moved by more than the person has left, a while after it has worked, and at its start and end.
"""

import asyncio
import logging
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from nanoclaw.core.disk import MIN_FREE_BYTES, Owner
from nanoclaw.core.host import Host
from nanoclaw.core.sandbox.spec import Sandbox, Spec
from nanoclaw.core.sessions.additions import SandboxAdditions, TurnContext
from nanoclaw.core.sessions.live import LiveSandbox
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.participants import NOBODY
from nanoclaw.core.store.users import Rank
from nanoclaw.features.disk_quota.folder_size import Sizes, cut_back, measure
from nanoclaw.features.disk_quota.quota import (
    FIRST_SURVEY_SECONDS,
    MB,
    SURVEY_SECONDS,
    DiskQuota,
    Room,
    ledger_path,
    survey,
)
from nanoclaw.features.disk_quota.store import Entry
from nanoclaw.protocol import layout

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
DORMANT_POLL_SECONDS = 5
MEASURE_SECONDS = 10
REST_FACTOR = 20  # A large folder is measured less often, to keep that under a twentieth of a core.
FULL_SECONDS = 1
# What a turn may add past a limit, so that it can still be answered and can clean up.
GRACE_BYTES = MB
LAST_GRACE_BYTES = 128 * 1024  # For someone who is far past their own share.
FAR_BYTES = 4 * MB
MAX_NAMED = 5


class DiskWatch:
    """Call `begin` before the sandbox starts, `renew` at each turn, and `finish` once the sandbox is dead."""

    def __init__(self, quota: DiskQuota, session_id: SessionId, spec: Spec) -> None:
        writable = {m.target: m.source for m in spec.mounts if m.writable and not m.target.startswith(layout.EXTRA)}
        writable[layout.OUTBOUND] = writable[layout.OUTBOUND].parent  # With a mailbox that was set aside.
        self._quota = quota
        self._session_id = session_id
        self._shared = writable.get(layout.AGENT)
        self._sizes: dict[Path, Sizes] = {each: Sizes() for each in writable.values()}  # When last within the limits.
        self._since = time.time() - 2  # Some file systems keep coarse times.
        self._owner: Owner | None = None  # One that was started ahead has none yet.
        self._grace_used = 0
        self._renewed = asyncio.Event()
        self._problem = ""  # Why it was stopped.
        self._suspicion: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        self._sizes = await self._measure()

    def renew(self, owner: Owner) -> None:
        self._owner, self._grace_used = owner, 0
        self._renewed.set()

    async def run(self, live: LiveSandbox) -> None:
        """Stop the sandbox when it has gone past a limit."""
        await self._renewed.wait()
        sandbox = live.sandbox
        free, moved, room, worked = self._free(), 0, GRACE_BYTES, True
        due, had_space = time.monotonic() + MEASURE_SECONDS, time.monotonic()
        while sandbox.alive and (owner := self._owner):
            await self._pause(sandbox)
            earlier, free, now = free, self._free(), time.monotonic()
            moved += abs(earlier - free)
            worked = worked or not sandbox.watch.dormant
            had_space = now if free >= MIN_FREE_BYTES else had_space
            if moved > room or (worked and now > due):
                try:
                    left, exceeded = await self._check(owner, await self._measure())
                except Exception:
                    log.exception("Session %s: its disk use could not be checked", self._session_id)
                    continue
                if exceeded:
                    self._problem = left.problem
                    await sandbox.stop()
                moved, room, worked = 0, max(left.least, GRACE_BYTES), False
                due = now + max(MEASURE_SECONDS, REST_FACTOR * (time.monotonic() - now))
            elif now - had_space > FULL_SECONDS and owner.rank is not Rank.ADMINS:
                self._suspicion = asyncio.create_task(self._stop_on_suspicion(sandbox))
                await asyncio.shield(self._suspicion)

    async def finish(self, live: LiveSandbox) -> None:
        """Record what the sandbox leaves, after taking back what it wrote past a limit."""
        if not (owner := self._owner):
            return
        if self._suspicion:
            await self._suspicion
        sizes, cut = await self._measure(), list[str]()
        if _total(sizes) - _total(self._sizes) > LAST_GRACE_BYTES:
            room, exceeded = await self._check(owner, sizes)
            if exceeded:
                self._problem = room.problem
                cut = await asyncio.to_thread(self._cut_back, room)
                sizes = await self._measure()
        self._quota.record(self._entries(owner, sizes))
        if self._problem:
            self._quota.alert(owner, "A sandbox was stopped")
            live.sandbox.watch.exceeded = (
                f"The agent was stopped for lack of space: {self._problem}. {_losses(cut)} "
                "Ask it to delete files that you no longer need, and then try again."
            )

    async def _stop_on_suspicion(self, sandbox: Sandbox) -> None:
        """Stop the sandbox if the disk is still full, and blame it only if that frees the disk.

        A file that is deleted but still open is in no folder, so no measurement finds it.
        """
        async with self._quota.one_suspect:
            if self._free() < MIN_FREE_BYTES:
                await sandbox.stop()
                if self._free() >= MIN_FREE_BYTES:
                    self._problem = "it had filled the disk"

    async def _check(self, owner: Owner, sizes: dict[Path, Sizes]) -> tuple[Room, bool]:
        """Return the room that is left, and whether the sandbox has grown past it. If not, accept these sizes."""
        entries, growth = self._entries(owner, sizes), _total(sizes) - _total(self._sizes)
        room = self._quota.room(owner, entries)
        grace = (GRACE_BYTES if room.own > -FAR_BYTES else LAST_GRACE_BYTES) - self._grace_used
        if min(growth, -room.least) > max(0, grace):
            await self._quota.make_room(owner)
            room = self._quota.room(owner, entries)
            if min(growth, -room.least) > max(0, grace):
                return room, True
        self._grace_used += max(0, min(growth, -room.least))
        self._sizes = sizes
        self._quota.record(entries)
        return room, False

    def _cut_back(self, room: Room) -> list[str]:
        """Take back the excess, and return the names of the files that lost something."""
        personal = {folder: sizes for folder, sizes in self._sizes.items() if folder != self._shared}
        freed, names = cut_back(personal, -room.least, self._since)
        # The operator writes to the shared folder too, so it is cut only to save the host from a full disk.
        if self._shared and self._free() < MIN_FREE_BYTES and freed < -room.total:
            names += cut_back({self._shared: self._sizes[self._shared]}, 2 * MIN_FREE_BYTES, self._since)[1]
        return names

    async def _pause(self, sandbox: Sandbox) -> None:
        if sandbox.watch.dormant:
            self._renewed.clear()
            with suppress(TimeoutError):
                # All dormant sandboxes are looked at in the same moment, since waking the host is the dearer part.
                async with asyncio.timeout(DORMANT_POLL_SECONDS - time.monotonic() % DORMANT_POLL_SECONDS):
                    await self._renewed.wait()
        await asyncio.sleep(POLL_SECONDS)

    async def _measure(self) -> dict[Path, Sizes]:
        return await asyncio.to_thread(lambda: {folder: measure(folder) for folder in self._sizes})

    def _entries(self, owner: Owner, sizes: dict[Path, Sizes]) -> list[Entry]:
        entries = []
        for folder, each in sizes.items():
            user_id, session_id = (None, None) if folder == self._shared else (owner.user_id, self._session_id)
            entries.append(Entry(ledger_path(self._quota.home, folder), user_id, session_id, sum(each.values())))
        return entries

    def _free(self) -> int:
        return shutil.disk_usage(self._quota.home.data).free


def start(host: Host) -> None:
    quota = host.quota = DiskQuota(host.home, host.db, host.clock, host.settings, host.changed)

    @asynccontextmanager
    async def watching(live: LiveSandbox) -> AsyncIterator[None]:
        watch = DiskWatch(quota, live.session_id, live.spec)
        await watch.begin()
        live.on_turn.append(
            lambda: watch.renew(Owner(live.scope.user.id if live.scope.user else NOBODY, live.scope.rank))
        )
        task = host.supervisor.spawn(f"disk watch of session {live.session_id}", lambda: watch.run(live))
        try:
            yield
        finally:
            task.cancel()
            await watch.finish(live)

    host.companions.append(watching)
    measure_all = partial(asyncio.to_thread, survey, host.home)
    host.supervisor.schedule("disk survey", measure_all, every=SURVEY_SECONDS, first_after=FIRST_SURVEY_SECONDS)


def additions(context: TurnContext) -> SandboxAdditions:
    """Have the kernel refuse a file a little over the person's share, so that the next look stops the sandbox."""
    if context.scope.rank is Rank.ADMINS:
        return SandboxAdditions()
    whole = min(context.settings.sandbox.disk_mb, shutil.disk_usage(context.home.data).total // MB)
    return SandboxAdditions(largest_file_mb=int(context.settings.shares.each(context.scope.rank, whole)) + 3)


def _total(sizes: dict[Path, Sizes]) -> int:
    return sum(sum(each.values()) for each in sizes.values())


def _losses(names: list[str]) -> str:
    names = [name for name in names if not fnmatch(name, "transcript*.jsonl")]  # Ours, which nobody would know.
    if not names:
        return "What it was writing may be incomplete."
    shown = ", ".join(f"`{_printable(name)}`" for name in names[:MAX_NAMED])
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return f"What did not fit was cut off, so these files are incomplete or gone: {shown}{more}."


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() and each != "`" else "?" for each in name)
