"""From what a person or a template wrote to a task."""

import re
import secrets
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from nanoclaw.core.agents.folder import check_size
from nanoclaw.core.errors import InvalidError, NotFoundError, UsageError
from nanoclaw.core.home import Home
from nanoclaw.core.model_names import check_effort, check_name
from nanoclaw.core.settings import SettingsFile, parse_zone
from nanoclaw.core.store import destinations
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import ChatId, UserId
from nanoclaw.core.store.messages import Place
from nanoclaw.features.tasks import limits, schedule
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.store import Status, Task
from nanoclaw.support.times import parse_duration, parse_time

MAX_NAME = 100
MAX_WORDS_BYTES = 24 * 1024  # A prompt and a script must fit on one approval card.
JUST_NOW = timedelta(minutes=1)


@dataclass(frozen=True)
class TaskDraft:
    """The flags of `ncl tasks create`, as typed. None leaves a field as it is, and '' clears it."""

    name: str | None = None
    prompt: str | None = None
    recurrence: str | None = None
    process_after: str | None = None
    timezone: str | None = None
    script: str | None = None
    text: str | None = None
    model: str | None = None
    to: str | None = None
    until: str | None = None
    grace: str | None = None
    dangerously_override_recurrence_limit: bool = False
    effort: str | None = None


def create_task(
    db: Database,
    home: Home,
    now: datetime,
    agent: Agent,
    draft: TaskDraft,
    *,
    user_id: UserId | None,
    place: Place | None,
    paused: bool,
) -> Task:
    """Create a task. One that is paused and has no place goes to whoever first resumes or updates it from a chat."""
    task = new_task(db, home, now, agent, draft, user_id, place)
    if not draft.dangerously_override_recurrence_limit:
        limits.check_frequency(task)
    if paused:
        task = replace(task, status=Status.PAUSED, unclaimed=place is None)
    tasks.add(db, task)
    return task


def new_task(
    db: Database, home: Home, now: datetime, agent: Agent, draft: TaskDraft, user_id: UserId | None, place: Place | None
) -> Task:
    """Build a task, which is not stored, and not yet held against any limit."""
    if not (draft.recurrence or draft.process_after):
        raise UsageError("Say when: --recurrence CRON, or --process-after TIME for a single run.")
    stem = "-".join(re.findall(r"[^\W_]+", (draft.name or "").lower()))[:40].strip("-") or "task"
    while tasks.get(db, series := f"{stem}-{secrets.token_hex(3)}"):
        pass
    zone = SettingsFile(home.settings).current().timezone
    blank = Task(series, agent.id, "", now, series, zone, user_id=user_id)
    return revised(db, replace(blank, chat_id=place.chat_id, thread=place.thread) if place else blank, draft, now)


def revised(db: Database, task: Task, draft: TaskDraft, now: datetime) -> Task:
    task = _retimed(_reworded(task, draft), draft, now)
    if draft.to:
        destination_chat(db, task)
    return task


def destination_chat(db: Database, task: Task) -> ChatId:
    destination = destinations.find(db, task.agent_id, task.destination)
    if destination and destination.chat_id:
        return destination.chat_id
    raise NotFoundError(f"to: {task.destination[:50]!r} is not a chat from `ncl destinations add`.")


def _reworded(task: Task, draft: TaskDraft) -> Task:
    def chosen(field: str, typed: str | None, kept: str) -> str:
        check_size(f"The {field}", typed or "", MAX_WORDS_BYTES)
        return kept if typed is None else typed.replace("\r\n", "\n").removeprefix("\ufeff").strip()

    script = chosen("script", draft.script, task.script)
    task = replace(
        task,
        name=" ".join(chosen("name", draft.name, task.name).split()),
        prompt=chosen("prompt", draft.prompt, "" if draft.text else task.prompt),
        text=chosen("text", draft.text, "" if draft.prompt else task.text),
        script=script,
        findings=task.findings if script == task.script else (),
        model=chosen("model", draft.model, task.model),
        effort=chosen("effort", draft.effort, task.effort).lower(),
        destination=chosen("destination", draft.to, task.destination),
    )
    if not 0 < len(task.name) <= MAX_NAME:
        raise InvalidError(f"name: give the task a name of up to {MAX_NAME} characters.")
    if bool(task.prompt) == bool(task.text):
        raise UsageError("Give either a --prompt for the agent, or --text to post as it is.")
    if task.model:
        check_name(task.model)
    if task.effort:
        check_effort(task.effort)
    return task


def _retimed(task: Task, draft: TaskDraft, now: datetime) -> Task:
    if draft.recurrence and draft.process_after:
        raise UsageError("Give either --recurrence or --process-after, not both.")
    zone = parse_zone((draft.timezone or task.timezone).strip())
    task = replace(task, timezone=zone.key)
    if draft.grace is not None:
        task = replace(task, grace=int(parse_duration("grace", draft.grace).total_seconds()) if draft.grace else None)
    if draft.until is not None:
        task = replace(task, until=parse_time("until", draft.until, zone, now).end if draft.until else None)
    if draft.process_after:
        when = parse_time("process-after", draft.process_after, zone, now).start
        if when < now - JUST_NOW:
            raise InvalidError(
                f"process-after: {draft.process_after} has passed. It is {now.astimezone(zone):%F %R} in {zone.key}."
            )
        task = replace(task, recurrence="", next_run=when, until=task.until if draft.until else None)
    elif draft.recurrence is not None:
        task = replace(task, recurrence=schedule.parse_cron(draft.recurrence))
    if task.recurrence and (draft.recurrence or draft.timezone or draft.until is not None):
        task = replace(task, next_run=next(schedule.runs_after(task, now), None))
    elif not (draft.process_after or draft.until):
        return task
    task = replace(task, planned_at=now, displaced_run=None)
    if task.next_run is None or (task.until and task.next_run >= task.until):
        raise InvalidError("until: the task would end before its next run. Give a later end.")
    return replace(task, status=Status.PENDING) if task.status is Status.COMPLETED else task
