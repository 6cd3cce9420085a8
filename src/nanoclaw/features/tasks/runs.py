"""The steps of a run. Each is one transaction, so that it happens once however the host stops."""

import logging
from dataclasses import replace
from datetime import datetime, time, timedelta

from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.core.home import Home
from nanoclaw.core.outbound import external
from nanoclaw.core.outbound.admins import place_to_reach
from nanoclaw.core.sessions.caller import Caller
from nanoclaw.core.sessions.framing import local_time
from nanoclaw.core.settings import Settings
from nanoclaw.core.store import agents, audit, chats, messages, outbox, requests, sessions, users
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.messages import Place, Role
from nanoclaw.core.store.requests import Kind, Outcome, Request
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.core.store.users import Rank
from nanoclaw.core.text import fenced, inert
from nanoclaw.features.tasks import limits, schedule
from nanoclaw.features.tasks import run_text as words
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.create import destination_chat
from nanoclaw.features.tasks.files import Diary
from nanoclaw.features.tasks.rights import creator_is_gone
from nanoclaw.features.tasks.store import Status, Task
from nanoclaw.support import shares

log = logging.getLogger(__name__)

LATE = timedelta(minutes=5)
MAX_FAILURES = 3
FAULTS = {
    "key": "the model's key",
    "no_model": "an unknown model",
    "quota": "the model's quota",
    "budget": "the budget",
    "disk": "a full disk",
    "unavailable": "the model being unavailable",
    "too_long": "a request too long for the model",
    "rejected": "a request that the model refused",
    "gate": "its gate script",
    "destination": "its destination",
    "deadline": "the time limit",
    "sandbox": "its sandbox",
    "crash": "its sandbox",
}


def tell_owner(db: Database, now: datetime, task: Task, text: str) -> None:
    """Tell a task's owner, in a direct chat or else in the task's own.

    A watcher tells the other admins of a breaker.
    """
    own = _place(db, task)
    direct = None if chats.get(db, own.chat_id).direct else chats.latest_with(db, task.user_id)
    outbox.notify_private(db, now, Place(direct) if direct else own, text)


def _place(db: Database, task: Task) -> Place:
    """Return where a run takes place. It may post elsewhere."""
    if task.chat_id:
        return Place(task.chat_id, task.thread)
    owner = users.owner(db)
    return place_to_reach(db, owner.id if owner else None)


class Step:
    """Takes a task, as it is in the store, to what it is to be stored as."""

    def __init__(self, home: Home, db: Database, settings: Settings, now: datetime) -> None:
        self._home = home
        self._db = db
        self._settings = settings
        self._now = now
        self._today = now.astimezone(settings.zone).date()

    def take(self, task: Task) -> Task:
        after = self._next(task)
        return after if after.next_run == task.next_run else replace(after, planned_at=self._now)

    def replan(self, task: Task) -> Task:
        """Put right a schedule that was worked out while the clock was ahead."""
        after = schedule.replanned(task, self._now)
        if after.next_run and after.next_run != task.next_run:
            self._note(task, f"the clock was set back: the next run is on {local_time(after.next_run, task.zone)}")
        return after

    def _next(self, task: Task) -> Task:
        if task.request_id:
            request = requests.get(self._db, task.request_id)
            return self._book(task, request) if request.outcome else task
        due = task.status is Status.PENDING and task.next_run is not None and task.next_run <= self._now
        if not (due or task.wanted_at):
            return task
        if creator_is_gone(self._db, task):
            self._note(task, "paused: its creator has been removed")
            return replace(task, status=Status.PAUSED, problem="Its creator has been removed.", wanted_at=None)
        return self._fall_due(task) if due else self._begin(task)

    def _fall_due(self, task: Task) -> Task:
        assert task.next_run
        first, due = task.next_run, schedule.latest_due(task, self._now)
        task = replace(task, next_run=next(schedule.runs_after(task, self._now), None))
        when = local_time(due, task.zone)
        if first < due:
            self._note(task, f"skipped the runs missed between {local_time(first, task.zone)} and {when}")
        if task.wanted_at:
            return self._begin(task)
        if self._now - due <= max(schedule.grace(task), timedelta(minutes=1)):
            return self._begin(replace(task, late=when if self._now - due > LATE else ""))
        if task.displaced_run and task.displaced_run > due:  # It was moved by a clock that was behind.
            self._note(task, "goes back to the time that it had before the clock was set back")
            return replace(task, next_run=task.displaced_run, displaced_run=None)
        self._note(task, f"skipped the run due on {when}: later than its grace allows")
        if not task.recurrence:
            task = replace(task, displaced_run=due)
            text = f"The task {task.series_id} was due on {when}, and is too late to run. To run it all the same:"
            tell_owner(self._db, self._now, task, f"{text} `ncl tasks run {task.series_id}`.")
        return task if task.next_run else replace(task, status=Status.COMPLETED)

    def _begin(self, task: Task) -> Task:
        if postponed := self._postponed(task):
            return postponed
        task = replace(task, wanted_at=None, last_run=self._now, displaced_run=None)
        return self._ask(task, Kind.GATE, task.script) if task.script else self._wake(task)

    def _postponed(self, task: Task) -> Task | None:
        """If its person's share of the day's runs is used up, return the task as it waits for tomorrow."""
        who = shares.holder_of(self._db, task.user_id, task.chat_id)
        if limits.may_wake_model(self._db, self._settings, task, who, self._today):
            return None
        if tasks.mark_told(self._db, task, self._today, who.rank):
            text = "Your scheduled tasks have had all the runs that there is room for today. They go on after midnight."
            tell_owner(self._db, self._now, task, text)
        self._note(task, "waits for tomorrow: there is no room for more of this person's runs today")
        midnight = datetime.combine(self._today + timedelta(days=1), time(), self._settings.zone)
        # A task that repeats misses today's runs, and one that does not is late.
        later = next(schedule.runs_after(task, midnight - timedelta(seconds=1)), None) if task.recurrence else midnight
        task = replace(task, wanted_at=None, late="")
        if task.status is not Status.PENDING or (later and task.next_run and task.next_run >= later):
            return task
        return replace(task, next_run=later, status=Status.PENDING if later else Status.COMPLETED)

    def _wake(self, task: Task) -> Task:
        try:
            place = Place(destination_chat(self._db, task)) if task.destination else _place(self._db, task)
        except NotFoundError as error:
            return self._fail(task, "destination", str(error))
        if not task.text:
            if postponed := self._postponed(task):  # Other runs took the last of the share while its gate ran.
                return self._end(postponed, "found something, which is kept for the next run")
            if (rank := shares.holder_of(self._db, task.user_id, task.chat_id).rank) is not Rank.ADMINS:
                tasks.count_run(self._db, task, self._today, rank)
            user = users.get(self._db, task.user_id)
            person = f"{user.name} ({user.role})" if user else "nobody"
            return self._ask(task, Kind.TASK, words.run_prompt(task, person))
        text = f"{task.text}\n\n{words.late_note(task.late)}".strip()
        author = agents.get(self._db, task.agent_id).name
        asker = Caller(Actor(author, task=task.series_id))
        if external.holds(self._db, self._now, asker, external.Post(place, author, text)):
            return self._end(replace(task, failures=0, findings=()), "was held for approval")
        outbox.add(
            self._db, messages.add(self._db, self._now, place, Role.AGENT, text, author=author, task=task.series_id)
        )
        return self._end(replace(task, failures=0, findings=()), "posted")

    def _ask(self, task: Task, kind: Kind, text: str) -> Task:
        session = sessions.ensure(self._db, task.agent_id, task.scope, self._now, kind=SessionKind.SCHEDULED)
        replies = {"destination": task.destination, "footer": words.late_note(task.late), "unattended": True}
        self._db.update(
            "sessions", session.id, task=task.series_id, model=task.model or None, effort=task.effort or None, **replies
        )
        request = requests.tell_agent(self._db, self._now, session.id, _place(self._db, task), text, task.user_id, kind)
        return replace(task, request_id=request.id)

    def _book(self, task: Task, request: Request) -> Task:
        if request.outcome is Outcome.FAILED:
            return self._fail(task, request.fault, request.reason)
        if request.outcome is Outcome.STOPPED:
            return self._end(task, "was stopped")
        if request.kind is Kind.TASK:
            ending = "posted" if request.outcome is Outcome.ANSWERED else "had nothing to say"
            return self._end(replace(task, failures=0, findings=()), ending)
        try:
            verdict = words.read_verdict(request.result)
        except InvalidError as error:
            return self._fail(task, "gate", str(error))
        if not verdict.wake and (problem := audit.unanswered_requests(self._db, request.message_id)):
            return self._fail(task, "gate", f"The script said no, but could not check: {problem}")
        if verdict.wake and verdict.data not in task.findings:
            task = replace(task, findings=(*task.findings, verdict.data))
        if task.status is Status.CANCELLED:
            return self._end(task, "was stopped")
        return self._wake(task) if task.findings else self._end(replace(task, failures=0), "found nothing new")

    def _fail(self, task: Task, fault: str, reason: str) -> Task:
        task = replace(task, failures=task.failures + 1, failed_runs=task.failed_runs + 1)
        cause = FAULTS.get(fault, "the agent")
        if task.live:
            task = replace(task, next_run=schedule.after_failure(task, self._now))
        task = self._end(task, f"failed because of {cause}: {reason}")
        if task.status is not Status.PENDING or task.failures < MAX_FAILURES:
            return task
        problem = f"It failed {task.failures} times in a row, the last time because of {cause}."
        self._note(task, f"paused: {problem}")
        text = f"The task {task.series_id} is paused. {problem}\n{fenced(inert(reason))}"
        tell_owner(self._db, self._now, task, f"{text}\nOnce that is mended: `ncl tasks resume {task.series_id}`.")
        return replace(task, status=Status.PAUSED, problem=problem, wanted_at=None)

    def _end(self, task: Task, ending: str) -> Task:
        sessions.finish(self._db, task.agent_id, task.scope, self._now)
        late = f" (late: due on {task.late})" if task.late else ""
        self._note(task, f"run {task.runs + 1}{late} {ending}", task.last_run)
        status = Status.COMPLETED if task.live and task.next_run is None else task.status
        return replace(task, status=status, runs=task.runs + 1, request_id=None, late="")

    def _note(self, task: Task, text: str, when: datetime | None = None) -> None:
        try:
            Diary(self._home, task).add(when or self._now, text)
        except OSError as error:
            log.warning("The diary of %s could not be written: %s", task.series_id, error)
