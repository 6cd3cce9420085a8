"""When a task runs. All of it is pure, and every time that it returns is in UTC."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from nanoclaw.core.errors import InvalidError
from nanoclaw.features.tasks.store import Status, Task

RECURRING_GRACE = timedelta(hours=4)
ONE_OFF_GRACE = timedelta(hours=24)
MAX_CRON = 500
NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def parse_cron(text: str) -> str:
    """Check a cron line or a name such as @daily, and return it as five fields."""
    line = " ".join(text.split())
    line = NAMES.get(line.lower(), line)
    try:
        if len(line.split()) != 5 or len(line) > MAX_CRON:
            raise CronSimError("It needs five fields")
        next(CronSim(line, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise InvalidError(
            f"recurrence: {text[:100]!r} is not a cron line. {str(error) or 'No date matches it'}. "
            "Write minute, hour, day of month, month and day of week, such as '0 9 * * 1-5', or a name such as @daily."
        ) from None
    return line


def occurrences(cron: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    times = (each.astimezone(UTC) for each in CronSim(cron, after.astimezone(zone)))
    return (each for each in times if each > after)  # Within a repeated hour, cronsim goes back to its first pass.


def runs_after(task: Task, after: datetime) -> Iterator[datetime]:
    """Yield the later runs by the task's cron line, up to its end."""
    times = occurrences(task.recurrence, task.zone, after) if task.recurrence else ()
    return takewhile(lambda time: task.until is None or time < task.until, times)


def upcoming(task: Task, count: int) -> list[datetime]:
    return [task.next_run, *islice(runs_after(task, task.next_run), count - 1)] if task.next_run else []


def latest_due(task: Task, now: datetime) -> datetime:
    """Return the run that stands for all those that were missed."""
    assert task.next_run
    if not task.recurrence:
        return task.next_run
    # Going back finds where to start. Only going forward agrees with `runs_after` when the clocks change.
    end = min(now, task.until or now)
    before = next(CronSim(task.recurrence, end.astimezone(task.zone), reverse=True), end).astimezone(UTC)
    start = max(task.next_run, min(before, end) - timedelta(hours=2))
    return max(takewhile(lambda time: time <= now, runs_after(task, start)), default=task.next_run)


def grace(task: Task) -> timedelta:
    if task.grace is None:
        return RECURRING_GRACE if task.recurrence else ONE_OFF_GRACE
    return timedelta(seconds=task.grace)


def runs_on_busiest_day(cron: str) -> int:
    """Count a day's runs.

    A cron line has the same times on each of its days, so it does not matter what day it is now.
    """
    fields = CronSim(cron, datetime(2000, 1, 1, tzinfo=UTC))
    return len(fields.hours) * len(fields.minutes)


def after_failure(task: Task, now: datetime) -> datetime:
    """Return the next run, once `task.failures` counts this one. A task with no run left tries again."""
    earliest = now + timedelta(minutes=2 * 4 ** min(task.failures - 1, 3))
    return max(task.next_run or earliest, next(runs_after(task, earliest), earliest))


def replanned(task: Task, now: datetime) -> Task:
    """Return a task whose next run was worked out while the clock was ahead, with the run that it should have."""
    assert task.planned_at
    error, next_run, displaced = task.planned_at - now, task.next_run, task.displaced_run
    if task.recurrence:
        next_run = next(runs_after(task, now), None)
    elif displaced and now - displaced <= grace(task):
        next_run, displaced = displaced, None
    elif next_run and next_run - task.planned_at < error:  # Such as "in 20 minutes". A day further off stays.
        next_run, displaced = max(now, next_run - error), next_run
    status = Status.PENDING if next_run and task.status is Status.COMPLETED else task.status
    return replace(task, status=status, next_run=next_run, displaced_run=displaced, planned_at=now)
