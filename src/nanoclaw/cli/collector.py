"""Keeps the pauses of Python's garbage collector short, however many objects the host holds."""

import asyncio
import gc
import time

LONGEST_SECONDS = 0.025
THAW_SECONDS = 3600
# New objects between collections. There are many, since a turn's objects nearly all go without one.
THRESHOLD, CROWDED_THRESHOLD = 10_000, 3000


class Collector:
    """Freezes whatever survives a slow collection, such as a crowd's connections, so that the next one passes it by.

    A frozen object is still freed with its last reference. Only cycles stay, so all is collected once an hour until
    the crowd has gone.
    """

    def __init__(self) -> None:
        self._began = 0.0
        self._usual = 0  # How many objects are frozen when there is no crowd.
        self._crowded = False

    def start(self) -> None:
        gc.freeze()  # The vendors' SDKs are a million objects that every full collection would walk.
        gc.collect()  # The next full one is due once what this one counts has grown by a quarter.
        gc.set_threshold(THRESHOLD, 0, 2)
        self._usual = gc.get_freeze_count()
        gc.callbacks.append(self._time)
        asyncio.get_running_loop().call_later(THAW_SECONDS, self._thaw)

    def _time(self, phase: str, facts: dict[str, int]) -> None:
        if phase == "start":
            self._began = time.thread_time()
        elif facts["generation"] == 2 and time.thread_time() - self._began > LONGEST_SECONDS:
            gc.freeze()
            gc.set_threshold(CROWDED_THRESHOLD)  # Most new objects are staying, so that each costs more.
            self._crowded = True

    def _thaw(self) -> None:
        if self._crowded:
            gc.unfreeze()
            gc.collect()
            gc.freeze()
            gc.collect()
            self._crowded = gc.get_freeze_count() > 2 * self._usual
            gc.set_threshold(CROWDED_THRESHOLD if self._crowded else THRESHOLD)
        asyncio.get_running_loop().call_later(THAW_SECONDS, self._thaw)
