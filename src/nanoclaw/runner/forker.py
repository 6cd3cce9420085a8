"""The fork server: imports the runner once, and forks a copy of itself into each new bubblewrap sandbox.

It runs under the sandboxes' system call filter, with their read-only system and nothing else. Standard input is a
socket on which the host sends only the descriptor of another, the *channel*. What concerns a session is read from that
after the fork, so the server's memory, which every runner starts with, never holds anything of anyone's.

    server   forks a waiter for each channel
    waiter   says its number, so that the host can put it under the sandbox's limits. It joins the sandbox's namespaces,
             gives up the capabilities which that brings, forks the runner, and tells the sandbox how the runner ended
    runner   is the first of the three that the sandbox can see, since only a child enters a joined PID namespace
"""

import ctypes
import gc
import json
import os
import signal
import socket
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from nanoclaw.protocol.forking import NAMESPACES
from nanoclaw.runner import confinement
from nanoclaw.runner.__main__ import run

STREAMS = 3
ARGUMENTS_IN_STAT = slice(45, 47)  # Counted after the name. proc_pid_stat(5) calls them arg_start and arg_end.


def main() -> None:
    with closing(sqlite3.connect(":memory:")) as first:  # The library sets itself up at its first use.
        first.execute("CREATE TABLE first (use)")
    gc.freeze()  # A collection would write to every object, and so copy every page.
    channel = _fork_for_each_channel()
    _fork_into_sandbox(channel)
    _take_the_runners_name()
    os.write(1, b".")  # The ring that says "ready".
    run()


def _fork_for_each_channel() -> socket.socket:
    """Serve until the host has gone. Only a waiter returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    confinement.adopt_orphans()  # A runner that nobody reaped would keep its sandbox from ending.
    with socket.socket(fileno=os.dup(0)) as host:
        host.send(b"%d" % os.getpid())
        while channels := socket.recv_fds(host, 1, 1)[1]:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return socket.socket(fileno=channels[0])
            os.close(channels[0])
    sys.exit()


def _fork_into_sandbox(channel: socket.socket) -> None:
    """Do the waiter's work. Only the runner returns."""
    for number in (0, 2):  # The host tells by these whether the server lives.
        os.dup2(1, number)
    with channel, channel.makefile("rb") as rest:
        channel.send(b"%d" % os.getpid())
        if not (descriptors := socket.recv_fds(channel, 1, STREAMS + 1 + len(NAMESPACES))[1]):
            os._exit(0)  # The sandbox did not start.
        request = json.loads(rest.read())
    streams, (report, *namespaces) = descriptors[:STREAMS], descriptors[STREAMS:]
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    confinement.join(namespaces)
    for descriptor in (*streams, *namespaces):
        os.close(descriptor)
    os.chdir(request["workdir"])
    os.environ.clear()
    os.environ.update(request["variables"], PWD=request["workdir"])
    time.tzset()
    if runner := os.fork():
        os.closerange(0, STREAMS)
        status = os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1])
        try:
            os.write(report, b"%d\n" % (status if status >= 0 else 128 - status))
        finally:
            os._exit(0)
    os.close(report)
    os.setsid()


def _take_the_runners_name() -> None:
    """Appear in `ps` as a runner that was started by itself. The two names are of one length."""
    confinement.rename(b"runner")
    _, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[ARGUMENTS_IN_STAT])
    if end and ctypes.string_at(name := end - len(b"forker\0")) == b"forker":
        ctypes.memmove(name, b"runner", len(b"runner"))


if __name__ == "__main__":
    main()
