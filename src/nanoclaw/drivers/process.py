"""A bubblewrap sandbox as a process of the host: its doorbell, its last words, and its end."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from nanoclaw.core.sandbox.limits import Watch
from nanoclaw.drivers.children import READ_BYTES, TAIL_BYTES, describe_end
from nanoclaw.protocol.usage import Usage

# A runner may ring this often for each ring of ours. Past that, and on standard error, it is heard at a slow pace.
FREE_RINGS = 8
PAUSE_SECONDS = 0.05

# The keeper leads the sandbox's process group, and kills it when the host's end of a pipe closes. It is there before
# the sandbox is, so unlike a parent-death signal it leaves no instant in which the host can die unnoticed.
# Its arguments are cgroups, which a process outside the group removes once they are empty.
KEEPER = (
    *("/bin/sh", "-c"),
    """trap '' HUP TERM; read _
    [ $# = 0 ] || setsid sh -c 'for pause in .1 1 5; do sleep $pause; rmdir "$@" && break; done &' sh "$@"
    kill -s KILL 0""",
    "keeper",
)


@dataclass(frozen=True)
class Launch:
    """How to start a sandbox's process.

    `confine` is called as soon as the program has been spawned, with the runner's standard streams. The program has
    them too, unless `instead` is given for its input and output.
    """

    executable: str
    argv: Sequence[str]
    descriptors: Sequence[int]
    confine: Callable[[Sequence[int]], None]
    usage: Callable[[], Usage]
    cgroups: Sequence[str]
    instead: int | None = None


class SandboxProcess:
    """Implements `Sandbox`.

    `launch` is entered and left on a thread of this sandbox's own, so it may block. It is left once the process group
    has been killed. The program gets no environment, and rings once when it is ready.
    """

    def __init__(self, launch: Callable[[], AbstractContextManager[Launch]], watch: Watch) -> None:
        self.watch = watch
        self._usage: Callable[[], Usage] = Usage
        self._loop = asyncio.get_running_loop()
        self._child: Popen[bytes] | None = None
        self._pipes: list[IO[bytes]] = []  # Our ends of the runner's standard streams.
        self._group: int | None = None
        self._group_lock = threading.Lock()
        self._stopping = False
        self._watching: asyncio.Task[None] | None = None
        self._failure: Exception | None = None
        self._ended = asyncio.Event()
        self._news = asyncio.Event()
        self._stdin = self._stdout = self._stderr = -1
        self._last_rings = b""
        self._tail = b""
        self._free_rings = FREE_RINGS
        self._deaf_until = 0.0
        threading.Thread(target=self._run, args=(launch,), name="sandbox", daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    async def ready(self) -> bool:
        """Wait for the first ring, and take no other. False if the process ended first; raises what `launch` did."""
        if await self._hear(1):
            self._watching = asyncio.create_task(self._keep_within_limits())
            return True
        if self._failure:
            raise self._failure
        return False

    def ring(self) -> None:
        self.watch.renew()
        self._free_rings = FREE_RINGS
        with suppress(OSError):  # A full pipe has rung already, and a closed one has nobody behind it.
            os.write(self._stdin, b".")

    async def listen(self) -> bool:
        if self.alive and self._free_rings <= 0:
            await asyncio.sleep(self._deaf_until - self._loop.time())
        heard = await self._hear(READ_BYTES)
        self._free_rings -= 1
        self._deaf_until = self._loop.time() + PAUSE_SECONDS
        return heard

    async def stop(self) -> None:
        self._stopping = True
        self._kill()
        await self._ended.wait()

    async def status(self) -> int:
        await self._ended.wait()
        assert self._child
        return self._child.returncode

    async def cause(self) -> str:
        return describe_end(await self.status(), self._tail)

    async def _keep_within_limits(self) -> None:
        while self.alive:
            await self.watch.until_next_look()
            with suppress(OSError):  # It has just ended, or we are short of descriptors for a moment.
                if not self.watch.within_limits(await asyncio.to_thread(self._usage)):
                    self._kill()

    def _run(self, launch: Callable[[], AbstractContextManager[Launch]]) -> None:
        """Start the process and watch it.

        The thread lasts as long as the process, since Linux sends a parent-death signal when the thread ends.
        """
        try:
            with launch() as program, ExitStack() as ending:
                command = (*KEEPER, *program.cgroups)
                keeper = Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, cwd="/", process_group=0)
                ending.enter_context(keeper)
                self._group = keeper.pid
                ending.callback(self._kill, last=True)
                with ExitStack() as theirs:
                    streams = [self._open_pipe(theirs, to_runner=number == 0) for number in range(3)]
                    self._child = Popen(
                        program.argv,
                        executable=program.executable,
                        pass_fds=program.descriptors,
                        stdin=program.instead or streams[0],
                        stdout=program.instead or streams[1],
                        stderr=streams[2],
                        env={},
                        cwd="/",
                        process_group=keeper.pid,
                    )
                    ending.callback(self._child.wait)
                    ending.callback(self._kill)
                    self._usage = program.usage
                    self._loop.call_soon_threadsafe(self._attach)
                    if self._stopping:
                        self._kill()
                    program.confine(streams)
                self._child.wait()
        except Exception as error:
            self._failure = error
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._detach)

    def _kill(self, last: bool = False) -> None:
        """Kill the process group.

        The group's number is ours until the keeper is reaped, and must not be used after that.
        """
        with self._group_lock:
            if self._group:
                os.killpg(self._group, signal.SIGKILL)
            if last:
                self._group = None

    def _open_pipe(self, theirs: ExitStack, *, to_runner: bool) -> int:
        """Keep our end of a new pipe, and return the runner's."""
        reading, writing = os.pipe()
        ours, other = (writing, reading) if to_runner else (reading, writing)
        self._pipes.append(os.fdopen(ours, "wb" if to_runner else "rb", buffering=0))
        theirs.callback(os.close, other)
        return other

    def _attach(self) -> None:
        self._stdin, self._stdout, self._stderr = (pipe.fileno() for pipe in self._pipes)
        for descriptor in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(descriptor, False)
        self._watch_errors()
        self._news.set()

    def _detach(self) -> None:
        if self._watching:
            self._watching.cancel()
        if self._child:
            self._read_errors()
            self._last_rings = _read(self._stdout, READ_BYTES) or b""
            self._loop.remove_reader(self._stdout)
            self._loop.remove_reader(self._stderr)
        for pipe in self._pipes:
            pipe.close()
        self._stdin = self._stdout = self._stderr = -1
        self._ended.set()
        self._news.set()

    async def _hear(self, size: int) -> bool:
        while self.alive:
            rings = _read(self._stdout, size) if self._stdout >= 0 else b""
            if rings:
                return True
            self._news.clear()
            if rings is None:
                self._loop.add_reader(self._stdout, self._news.set)
            try:
                await self._news.wait()
            finally:
                if self._stdout >= 0:
                    self._loop.remove_reader(self._stdout)
        rings, self._last_rings = self._last_rings[:size], self._last_rings[size:]
        return bool(rings)

    def _watch_errors(self) -> None:
        if self.alive:
            self._loop.add_reader(self._stderr, self._on_errors)

    def _on_errors(self) -> None:
        self._loop.remove_reader(self._stderr)
        if self._read_errors():
            self._loop.call_later(PAUSE_SECONDS, self._watch_errors)

    def _read_errors(self) -> bool:
        """Read standard error, and return False at its end."""
        words = _read(self._stderr, READ_BYTES)
        self._tail = (self._tail + (words or b""))[-TAIL_BYTES:]
        return words != b""


def _read(descriptor: int, size: int) -> bytes | None:
    """Read from the pipe: None if there is nothing yet, and no bytes if there never will be."""
    try:
        return os.read(descriptor, size)
    except BlockingIOError:
        return None
