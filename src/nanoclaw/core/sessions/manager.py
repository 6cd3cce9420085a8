"""Gives every session that has work a worker."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from nanoclaw.core.sessions.worker import Beginning, Worker
from nanoclaw.core.store import outbox, sessions, turns
from nanoclaw.core.store.ids import SessionId, TurnId

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

log = logging.getLogger(__name__)

WOKEN_AT_ONCE = 10
DRAIN_SECONDS = 30
DELIVERY_SECONDS = 3
DRAIN_POLL_SECONDS = 0.05


class Sessions:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._workers: dict[SessionId, Worker] = {}
        self._tasks: dict[SessionId, asyncio.Task[None]] = {}
        self._to_wake: dict[SessionId, None] = {}
        self._closed = False
        self._dismissed: set[SessionId] = set()
        self._finishing: dict[SessionId, TurnId] = {}
        self._last_beginning: datetime | None = None

    def wake(self, session_id: SessionId) -> None:
        if session_id in self._workers:
            self._workers[session_id].nudge()
        else:
            self._start_worker(session_id)

    def has_worker(self, session_id: SessionId) -> bool:
        """Whether the session has work or a sandbox. Nothing else uses its mailboxes and links."""
        return session_id in self._workers

    def wake_all(self) -> None:
        """Wake every worker after a command, which may have stopped a session or repaired what blocks one."""
        for worker in self._workers.values():
            if not worker.queued:  # It looks at everything anew when its turn comes.
                worker.nudge()

    def on_change(self) -> None:
        if self._closed:
            self._dismiss_finished()
        self._wake_each(sessions.ready_for_work(self._host.db))

    def resume(self) -> None:
        """Take up all that is open, blocked or not, unless a worker has it already."""
        self._wake_each(each for each in sessions.with_work(self._host.db) if each not in self._workers)

    async def drain(self) -> None:
        """Start no more turns. Give those that run a bounded time to end, and their replies a moment to leave."""
        db, clock = self._host.db, self._host.clock
        self._closed = True
        self._finishing = {turn.session_id: turn.id for turn in turns.running(db)}
        self._dismiss_finished()
        if not self._finishing:
            return
        log.info("Waiting up to %s s for %s running turn(s)", DRAIN_SECONDS, len(self._finishing))
        until = clock.now() + timedelta(seconds=DRAIN_SECONDS)
        while self._finishing and clock.now() < until:
            await clock.sleep(DRAIN_POLL_SECONDS)
            self._dismiss_finished()
        with suppress(TimeoutError):
            async with asyncio.timeout(DELIVERY_SECONDS):
                while any(not item.attempts for item in outbox.waiting(db)):
                    await clock.sleep(DRAIN_POLL_SECONDS)

    async def close(self) -> None:
        """Stop every sandbox. Open turns resume under the next host."""
        self._closed = True
        self._finishing = {}
        self._dismiss_finished()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _wake_each(self, session_ids: Iterable[SessionId]) -> None:
        """Wake sessions a few in each round of the loop, since a host may start with thousands that have work."""
        under_way = bool(self._to_wake)
        self._to_wake |= dict.fromkeys(session_ids)
        if not under_way:
            self._wake_next()

    def _wake_next(self) -> None:
        batch = list(islice(self._to_wake, WOKEN_AT_ONCE))
        for session_id in batch:
            del self._to_wake[session_id]
        if self._to_wake:
            asyncio.get_running_loop().call_soon(self._wake_next)
        for session_id in batch:
            self.wake(session_id)

    def _dismiss_finished(self) -> None:
        self._finishing = {
            session_id: turn_id
            for session_id, turn_id in self._finishing.items()
            if session_id in self._workers and turns.is_open(self._host.db, turn_id)
        }
        for session_id, task in self._tasks.items():
            # Only once, or its teardown is cut short. `cancelling()` cannot tell: a timeout of its own sets that too.
            if session_id not in self._finishing and session_id not in self._dismissed:
                self._dismissed.add(session_id)
                task.cancel()

    def _start_worker(self, session_id: SessionId, like: Beginning | None = None) -> None:
        def ended() -> None:
            del self._workers[session_id], self._tasks[session_id]

        if not self._closed:
            worker = self._workers[session_id] = Worker(self._host, session_id, self._began, like)
            self._tasks[session_id] = self._host.supervisor.spawn(f"session {session_id}", worker.run, ended)

    def _began(self, beginning: Beginning) -> None:
        """Start a spare sandbox when a conversation begins.

        Where conversations begin often, as with one per thread, the next finds its sandbox already running.
        """
        now, earlier = self._host.clock.now(), self._last_beginning
        self._last_beginning = now
        often = earlier and now - earlier < timedelta(minutes=self._host.settings.current().sandbox.idle_minutes)
        next_id = sessions.next_id(self._host.db)
        if often and self._host.pool.has_room() and next_id not in self._workers:
            self._start_worker(next_id, beginning)
