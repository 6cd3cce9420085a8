"""One byte each way says "look at the mailbox"."""

import os
import select
import threading
from pathlib import Path


class Doorbell:
    """Takes over standard input and output, so that no child process and no stray print can touch them."""

    def __init__(self) -> None:
        self._from_host, self._to_host = os.dup(0), os.dup(1)
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._end_with_host, daemon=True).start()

    def ring(self) -> None:
        os.write(self._to_host, b"\n")

    def wait(self) -> None:
        if not os.read(self._from_host, 65536):
            os._exit(0)

    def _end_with_host(self) -> None:
        hang_up = select.poll()
        hang_up.register(self._from_host, select.POLLHUP)
        try:
            hang_up.poll()
        finally:
            # The host is gone, and nothing may go on without it, whatever the main thread is in the middle of.
            os._exit(0)
