"""When a task runs. All of it is pure, and every time that it returns is in UTC."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from nanoclaw.core.errors import InvalidError
from nanoclaw.features.tasks.store import Status, Task
from nanoclaw.support.times import DURATION, Span, in_digits, parse_duration, parse_span

RECURRING_GRACE = timedelta(hours=4)
ONE_OFF_GRACE = timedelta(hours=24)
MAX_CRON = 500
LAST_YEAR = 9000  # cronsim looks 50 years ahead, and a datetime ends with 9999.
NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_RELATIVE = re.compile(rf"(?:in |\+)?({DURATION.pattern})(?: from now)?")
_LOCAL_CLOCK = re.compile(r"(\d\d?):(\d\d)[:.\d]*$")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? *[+-]")


def parse_cron(text: str) -> str:
    """Parse a cron line into five fields."""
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


def parse_time(field: str, text: str, zone: ZoneInfo, now: datetime) -> Span:
    """Parse a time to come: a duration counts from now, and a time of day that has passed is tomorrow's."""
    text = text.strip()
    if relative := _RELATIVE.fullmatch("0s" if text.lower() == "now" else text.lower()):
        wait = min(parse_duration(field, relative[1]), timedelta(days=366 * (LAST_YEAR - now.year)))
        span = Span(now + wait, now + wait)
    else:
        text = in_digits(text, now.astimezone(zone), "future")
        span = parse_span(field, text, zone, now)
        if span.end <= now and re.match(r"\d\d?:", text):
            span = parse_span(field, text, zone, now.astimezone(zone) + timedelta(days=1))
    if not 1970 <= span.start.year < LAST_YEAR:
        raise InvalidError(f"{field}: {text!r} is too far off.")
    if (clock := _LOCAL_CLOCK.search(text)) and not _OFFSET.search(text):
        local = span.start.astimezone(zone)
        if (local.hour, local.minute) != (int(clock[1]), int(clock[2])):
            raise InvalidError(f"{field}: the clocks skip {text} in {zone.key}. Choose a time before or after that.")
        if local.utcoffset() != (second := local.replace(fold=1)).utcoffset():
            both = " or ".join(each.isoformat(timespec="minutes") for each in (local, second))
            raise InvalidError(f"{field}: {text} comes twice in {zone.key}, as the clocks go back. Write {both}.")
    return span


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
