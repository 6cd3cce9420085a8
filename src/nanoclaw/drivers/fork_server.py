"""The host's side of the fork server, which spares a bubblewrap sandbox the start of Python and all imports.

bubblewrap still makes every sandbox, with a placeholder as its command. `runner/forker.py` then forks a runner into
it. A process may join only namespaces that were made below its own user namespace, so bubblewrap is started in the
server's. The server needs no capability for any of this.
"""

import fcntl
import json
import logging
import os
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from subprocess import DEVNULL, PIPE, Popen

from nanoclaw.drivers.children import describe_end
from nanoclaw.protocol.forking import NAMESPACES, OWNER

log = logging.getLogger(__name__)

ANSWER_SECONDS = 20
NS_GET_USERNS = 0xB701
# Says that the wall stands, and ends as the runner did. Without a status, the runner's waiter was killed.
PLACEHOLDER = ("/bin/sh", "-c", 'printf .; read status; exit "${status:-137}"')

# The program's path, its arguments and its descriptors.
Command = tuple[str, Sequence[str], Sequence[int]]


class ForkServer:
    """A running server. It ends when it is closed, or with the host. The runners that it has forked carry on."""

    def __init__(self, command: Callable[[], AbstractContextManager[Command]]) -> None:
        """Return once it is ready, or raise OSError. `command` is entered on a thread of the server's own."""
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(ANSWER_SECONDS)
        self.alive = True
        self._thread = threading.Thread(target=self._run, args=(command, theirs), name="fork server", daemon=True)
        self._thread.start()
        try:
            self.user_namespace = f"/proc/{_read_pid(self._socket)}/ns/user"
        except OSError:
            self._socket.close()
            raise

    def fork(self, files: ExitStack) -> "Fork":
        channel, theirs = socket.socketpair()
        files.enter_context(channel)
        with theirs:
            socket.send_fds(self._socket, [b"."], [theirs.fileno()])
        return Fork(channel, files)

    def close(self) -> None:
        self.alive = False
        self._socket.close()
        self._thread.join(1)

    def _run(self, command: Callable[[], AbstractContextManager[Command]], theirs: socket.socket) -> None:
        try:
            with theirs, command() as (executable, argv, descriptors):
                process = Popen(
                    argv,
                    executable=executable,
                    pass_fds=descriptors,
                    stdin=theirs.fileno(),
                    stdout=DEVNULL,
                    stderr=PIPE,
                    env={},
                    cwd="/",
                    start_new_session=True,
                )
        except Exception as error:
            log.info("The fork server did not start: %s", error)
            return
        words, self.alive = process.communicate()[1], False
        if process.returncode:
            log.info("The fork server has ended (%s)", describe_end(process.returncode, words))


class Fork:
    """One runner on its way into a sandbox. `placeholder` is for the standard input and output of PLACEHOLDER."""

    def __init__(self, channel: socket.socket, files: ExitStack) -> None:
        self._channel = channel
        self._channel.settimeout(ANSWER_SECONDS)
        self._report, self.placeholder = map(files.enter_context, socket.socketpair())

    def waiter(self) -> int:
        """Return the number of the process whose limits the runner will inherit. Call it once."""
        return _read_pid(self._channel)

    def enter(self, process: int, streams: Sequence[int], workdir: str, variables: Mapping[str, str]) -> None:
        """Send the runner in, once the wall stands. `process` is the open /proc folder of the sandbox's first."""
        self.placeholder.close()
        with ExitStack() as opened:
            if not self._report.recv(1):  # bubblewrap has failed, and says why.
                return
            namespaces = {}
            for name in (each for each in NAMESPACES if each != OWNER):
                namespaces[name] = os.open(f"ns/{name}", os.O_RDONLY, dir_fd=process)
                opened.callback(os.close, namespaces[name])
            namespaces[OWNER] = fcntl.ioctl(namespaces["mnt"], NS_GET_USERNS)
            opened.callback(os.close, namespaces[OWNER])
            descriptors = [*streams, self._report.fileno(), *(namespaces[name] for name in NAMESPACES)]
            socket.send_fds(self._channel, [b"."], descriptors)
            self._channel.sendall(json.dumps({"workdir": workdir, "variables": variables}).encode())

    def close(self) -> None:
        """Leave the rest to the waiter and the placeholder. If no runner was sent in, both end."""
        self._channel.close()
        self._report.close()


def _read_pid(source: socket.socket) -> int:
    if not (digits := source.recv(32)):
        raise ConnectionError("The fork server has ended")
    return int(digits)
