"""A task as the commands show it."""

from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from nanoclaw.core.commands.call import Call
from nanoclaw.core.store import agents, chats, users
from nanoclaw.features.tasks import rights, schedule
from nanoclaw.features.tasks.store import Heading, Status, Task

View = dict[str, object]


def summary(task: Task | Heading) -> View:
    return {
        "series_id": task.series_id,
        "name": task.name,
        "status": task.status,
        "schedule": task.recurrence or "once",
        "timezone": task.timezone,
        "next_run": _local(task, task.next_run if task.status is Status.PENDING else None),
        "last_run": _local(task, task.last_run),
        "runs": task.runs,
        "failed_runs": task.failed_runs,
    }


def outline(call: Call, task: Task) -> View:
    """Return what an admin may know of a task that they may not read."""
    user = users.get(call.db, task.user_id)
    whose = {"acts_for": user.name if user else None, "running": task.request_id is not None}
    return summary(task) | {"series_id": task.alias, "name": "(private)"} | whose


def confirmation(call: Call, task: Task) -> View:
    """Describe a task with its next runs. For a paused task, the runs are those that it would have."""
    times = islice(schedule.runs_after(task, call.now), 3) if task.status is Status.PAUSED and task.recurrence else None
    chat = chats.get(call.db, task.chat_id).label if task.chat_id else "the owner's latest direct chat"
    return summary(task) | {
        "next_runs": [_local(task, time) for time in times or schedule.upcoming(task, 3) if task.live],
        "posts_to": task.destination or chat,
        "readable_by": rights.readers(call.db, task),
    }


def details(call: Call, task: Task) -> View:
    user = users.get(call.db, task.user_id)
    return confirmation(call, task) | {
        "group": agents.get(call.db, task.agent_id).name,
        "acts_for": user.name if user else None,
        "running": task.request_id is not None,
        "until": _local(task, task.until),
        "grace": str(schedule.grace(task)),
        **{
            name: getattr(task, name) or None
            for name in ("problem", "recurrence", "model", "effort", "prompt", "text", "script")
        },
    }


def _local(task: Task | Heading, time: datetime | None) -> datetime | None:
    return time and datetime.fromtimestamp(time.timestamp() // 1, ZoneInfo(task.timezone))
