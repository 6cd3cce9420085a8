"""Starts tasks when they are due, and books how their runs ended."""

import asyncio
import logging
from datetime import datetime, timedelta

from nanoclaw.core.clock import EARLIEST
from nanoclaw.core.errors import DatabaseBusyError
from nanoclaw.core.host import Host
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import timers
from nanoclaw.core.store.users import Rank
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.runs import Step
from nanoclaw.support import shares

log = logging.getLogger(__name__)

# A timer stands still while the machine sleeps, and does not follow a clock that is set.
LONGEST_WAIT = timedelta(seconds=50)
SESSIONS_KEPT = 10


class Scheduler:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._settings = host.settings
        self._changed = host.changed
        self._alarm = host.clock.now()
        self._latest: datetime | None = None  # The furthest that the clock has been since the timers were checked.

    def has_news(self) -> bool:
        """Whether a task is due sooner than planned, or a run has moved on.

        Two index look-ups, however many there are.
        """
        first = tasks.next_wake(self._db)
        return bool(
            (first and first < self._alarm) or tasks.past_a_step(self._db) or self._was_set_back(self._clock.now())
        )

    async def step(self) -> float:
        """Advance every task that can be, and return the seconds until the next is due."""
        now = self._clock.now()
        self._alarm = now + LONGEST_WAIT
        self._follow_clock(now)
        for series_id in tasks.past_a_step(self._db):
            await self._advance(series_id)
        for series_id in tasks.due_texts(self._db, now):
            await self._advance(series_id)
        await self._start_runs(now)
        self._alarm = min(self._alarm, tasks.next_wake(self._db, now) or self._alarm)
        return min(self._alarm - self._clock.now(), LONGEST_WAIT).total_seconds()

    def _was_set_back(self, now: datetime) -> bool:
        return now > EARLIEST and (self._latest is None or now < self._latest - timers.TOLERANCE)

    def _follow_clock(self, now: datetime) -> None:
        """Correct all that was timed while the clock was ahead.

        This runs at the start, and when the clock goes back.
        """
        if not self._was_set_back(now):
            self._latest = self._latest and max(self._latest, now)
            return
        step = Step(self._home, self._db, self._settings.current(), now)
        with self._db.transaction(durable=False):
            planned = tasks.planned_after(self._db, now + timers.TOLERANCE)
            for task in planned:
                tasks.save(self._db, task, step.replan(task))
            count = len(planned) + timers.pull_back(self._db, now)
        self._latest = now
        if count:
            log.warning("The clock has been set back. %d schedules and timers were corrected", count)
            self._changed()

    async def _start_runs(self, now: datetime) -> None:
        """Start the due runs for which their person has room, admins' first."""
        settings = self._settings.current()
        slots = max(1, settings.sandbox.max_live // 2)  # The other half is left to people, however many fall due.
        due = [(row[0], shares.holder_of(self._db, row[1], row[2])) for row in tasks.due_runs(self._db, now, slots)]
        held = shares.tally(self._db, tasks.running(self._db))
        for series_id, who in sorted(due, key=lambda each: each[1].rank is not Rank.ADMINS):
            if shares.has_room(settings.shares, slots, held, who):
                await self._advance(series_id)
                held = shares.tally(self._db, tasks.running(self._db))

    async def _advance(self, series_id: str) -> None:
        await self._db.writable()
        try:
            with self._db.transaction():
                if not (before := tasks.get(self._db, series_id)):
                    return
                after = Step(self._home, self._db, self._settings.current(), self._clock.now()).take(before)
                tasks.save(self._db, before, after)
            self._changed()
            if before.request_id and not after.request_id:
                HostLock(self._home).ring()  # So that the run's worker sees its session closed, and ends the sandbox.
                for session_id in tasks.spent_sessions(self._db, after, SESSIONS_KEPT, limit=SESSIONS_KEPT):
                    if (folder := self._home.sessions / str(session_id)).exists():
                        await asyncio.to_thread(remove_tree, folder)
        except DatabaseBusyError:
            raise
        except Exception:  # One broken task must not hold up the others.
            log.exception("The task %s could not be advanced, and is tried again shortly", series_id)
        await asyncio.sleep(0)


def start(host: Host) -> None:
    scheduler = Scheduler(host)
    host.supervisor.schedule("scheduler", scheduler.step, every=LONGEST_WAIT.total_seconds(), due=scheduler.has_news)
