"""The driver for Linux."""

import asyncio
import json
import logging
import os
import platform
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.inside import ENTRY, HOME, HOSTNAME, SHM_BYTES, UID, environment
from nanoclaw.core.sandbox.limits import Watch
from nanoclaw.core.sandbox.spec import Announce, SandboxError, Spec, enclosing, to_terminal
from nanoclaw.drivers import cgroups, seccomp
from nanoclaw.drivers.abilities import Abilities
from nanoclaw.drivers.fork_server import PLACEHOLDER, Command, ForkServer
from nanoclaw.drivers.mounts import prepare_mounts
from nanoclaw.drivers.process import Launch, SandboxProcess
from nanoclaw.drivers.remedies import INSTALL, remedy_here
from nanoclaw.drivers.runtime import FORKER, RUNNER
from nanoclaw.drivers.starting import StartQueue, starting
from nanoclaw.drivers.system import System
from nanoclaw.protocol.usage import Usage, measure, restrain

log = logging.getLogger(__name__)

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--uid", str(UID), "--gid", str(UID), "--hostname", HOSTNAME, "--die-with-parent", "--clearenv"),
)
# The fork server shares the host's PID namespace, since it can join only those below its own.
SERVER_ISOLATION = (
    *("--unshare-user", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"),
    *("--clearenv", "--setenv", "LANG", "C.UTF-8"),
)
# The command gets its new session from setsid. With --new-session the sandbox's first process would leave the keeper's
# group too, and killing that process is what ends all the others.
SHELL = ("setsid", "/bin/sh", "-c")


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, home: Home, devices: tuple[str, ...] = ()) -> None:
        self._devices = devices
        self._home = home
        self._prepared: tuple[System, dict[str, Path]] | None = None
        self._preparing = threading.Lock()
        self._server: ForkServer | None = None
        self._nsenter = shutil.which("nsenter")  # Without it, each runner starts by itself.
        self._has_forked = False
        self._queue = StartQueue()

    async def abilities(self) -> Abilities:
        return Abilities(host_programs=True)

    async def start(self, spec: Spec, announce: Announce = to_terminal) -> SandboxProcess:
        """Fork our own runner where the machine allows it, and otherwise start it like any other command."""
        if spec.command or not self._nsenter:
            return await self._start(spec, None)
        try:
            sandbox = await self._start(spec, self._nsenter)
            self._has_forked = True
        except SandboxError as error:
            sandbox = await self._start(spec, None)
            log.info("A runner could not be forked, and was started by itself. %s", error)
            self._nsenter = self._nsenter if self._has_forked else None
            asyncio.get_running_loop().run_in_executor(None, self.close)  # It may hang. The next start makes another.
        return sandbox

    def close(self) -> None:
        """End the fork server. Sandboxes carry on."""
        with self._preparing:
            if self._server:
                self._server.close()
            self._server = None

    async def _start(self, spec: Spec, nsenter: str | None) -> SandboxProcess:
        watch = Watch(spec.limits)
        async with self._queue.place(for_admin=spec.for_admin), starting() as on_failure:
            sandbox = SandboxProcess(lambda: self._launch(spec, watch, nsenter), watch)
            on_failure.push_async_callback(sandbox.stop)
            if not await sandbox.ready():
                complaint = await sandbox.cause()
                raise SandboxError(f"The sandbox cannot start ({complaint}). {remedy_here(complaint)}")
        return sandbox

    @contextmanager
    def _launch(self, spec: Spec, watch: Watch, nsenter: str | None) -> Iterator[Launch]:
        machine, bwrap = _requirements()
        with self._preparing:
            self._prepared = self._prepared or (System(self._home, self._devices), cgroups.find_parents())
            system, parents = self._prepared
            system.install()
            server = self._running_server(system) if nsenter else None
        cgroups.warm_up(parents)
        own = list(_arguments(spec, self._home))
        watch.controllers = parents.keys()
        with ExitStack() as files:
            first = _FirstProcess(files, spec, watch, cgroups.Cgroup(parents), server)
            info, block = first.descriptors
            arguments = [*ISOLATION, "--info-fd", str(info), "--block-fd", str(block), *system.arguments(), *own]
            options, descriptors = _options(files, machine, arguments)
            executable, argv = bwrap, ("bwrap", *options, *SHELL, ENTRY, *(spec.command or (RUNNER,)))
            if nsenter and server:
                entering = ("nsenter", f"--user={server.user_namespace}", "--preserve-credentials")
                executable, argv = nsenter, (*entering, bwrap, *options, *PLACEHOLDER)
            yield Launch(
                executable, argv, (*descriptors, info, block), first.confine, first.usage, first.cgroups, first.instead
            )

    def _running_server(self, system: System) -> ForkServer:
        @contextmanager
        def command() -> Iterator[Command]:
            machine, bwrap = _requirements()
            arguments = [*SERVER_ISOLATION, *system.arguments(only_programs=True), "--remount-ro", "/"]
            with ExitStack() as files:
                options, descriptors = _options(files, machine, arguments)
                yield bwrap, ("bwrap", *options, FORKER), descriptors

        if not (self._server and self._server.alive):
            if self._server:
                self._server.close()
            self._server = ForkServer(command)
        return self._server


def create(home: Home, _settings: object) -> Bubblewrap:
    return Bubblewrap(home)


class _FirstProcess:
    """The first process of a sandbox.

    bwrap tells us its number, and holds it back from running the command until the limits are set.
    """

    def __init__(
        self, files: ExitStack, spec: Spec, watch: Watch, cgroup: cgroups.Cgroup, server: ForkServer | None
    ) -> None:
        self._spec = spec
        self._watch = watch
        self._cgroup = cgroup
        self._pids: list[int] = []  # Its own, and that of a forked runner's waiter.
        self._info, self._their_info, their_block, self._block = (
            files.enter_context(os.fdopen(end, mode, buffering=0))
            for _ in range(2)
            for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)
        )
        self.descriptors = self._their_info.fileno(), their_block.fileno()
        self.cgroups = [str(folder) for folder in cgroup.folders.values()]
        files.callback(cgroup.remove)
        files.callback(self._wait_until_empty)
        self._fork = server.fork(files) if server else None
        self.instead = self._fork.placeholder.fileno() if self._fork else None

    def confine(self, streams: Sequence[int]) -> None:
        self._their_info.close()
        self._cgroup.make(self._watch.limits)
        with suppress(ValueError, ProcessLookupError, FileNotFoundError), ExitStack() as opened:
            if self._fork:
                opened.callback(self._fork.close)
            self._pids.append(json.loads(self._info.read())["child-pid"])  # None comes if bwrap has failed.
            process = os.open(f"/proc/{self._pids[0]}", os.O_RDONLY)  # Unlike the number, this never means another.
            opened.callback(os.close, process)
            if self._fork:
                self._pids.append(self._fork.waiter())
            for pid in self._pids:
                try:
                    self._cgroup.add(pid)
                    restrain(pid, self._watch.limits, self._watch.controllers)
                except OSError:
                    if not _ended(pid):
                        raise
            self._block.write(b".")
            if self._fork:
                self._fork.enter(process, streams, self._spec.workdir, environment(self._spec))

    def usage(self) -> Usage:
        first = self._pids[0] if self._pids else None
        return measure(self._watch.limits, Path(f"/proc/{first}/root/proc"), self._cgroup.folders)

    def _wait_until_empty(self) -> None:
        """Wait until the sandbox has no process left.

        The kernel lets a sandbox's first process end only after all the others have.
        """
        while not all(map(_ended, self._pids)):
            time.sleep(0.001)
        self._watch.within_limits(self.usage())  # A limit may be why it ended.


def _ended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def _requirements() -> tuple[seccomp.Machine, str]:
    if platform.system() != "Linux" or platform.machine() not in seccomp.MACHINES:
        raise SandboxError(
            f"The bubblewrap sandbox needs Linux on x86_64 or aarch64, and this is {platform.system()} on "
            f"{platform.machine()}. Install Docker or Podman, and set `sandbox.driver` to auto."
        )
    bwrap = shutil.which("bwrap")
    if not bwrap:
        raise SandboxError(f"The sandbox cannot start: bubblewrap (bwrap) is not installed. {INSTALL}")
    return seccomp.MACHINES[platform.machine()], str(Path(bwrap).absolute())


def _arguments(spec: Spec, home: Home) -> Iterator[str]:
    for name, value in environment(spec).items():
        yield from ("--setenv", name, value)
    mounts = prepare_mounts(spec, home)
    if not enclosing(HOME, mounts):
        yield from ("--size", str(SHM_BYTES), "--tmpfs", HOME)
    for mount in mounts:
        yield from ("--bind" if mount.writable else "--ro-bind", str(mount.source.absolute()), mount.target)
    yield from ("--remount-ro", "/", "--chdir", spec.workdir)


def _options(files: ExitStack, machine: seccomp.Machine, arguments: list[str]) -> tuple[list[str], list[int]]:
    """Return bwrap's options and their descriptors. They are in a file, since its command line can be read inside."""
    rules = _descriptor(files, seccomp.program(machine))
    words = [*arguments, "--seccomp", str(rules)]
    listed = _descriptor(files, b"".join(os.fsencode(word) + b"\0" for word in words))
    return ["--args", str(listed), "--"], [rules, listed]


def _descriptor(files: ExitStack, content: bytes) -> int:
    file = files.enter_context(os.fdopen(os.memfd_create("bwrap"), "w+b"))
    file.write(content)
    file.seek(0)
    return file.fileno()
