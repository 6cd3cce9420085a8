"""Works off the research queue, one job at a time. It files each item's findings, and delivers them in the morning."""

import logging
from contextlib import suppress
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.home import replace_file
from nanoclaw.core.host import Host
from nanoclaw.core.store import agents, messages, outbox
from nanoclaw.core.store.messages import Role
from nanoclaw.features.alerts import intake
from nanoclaw.features.alerts.store import alerts
from nanoclaw.features.alerts.store.alerts import Severity
from nanoclaw.features.delegation import store as delegations
from nanoclaw.features.delegation.lifecycle import Answer, result_of, start_job
from nanoclaw.features.research import store as research
from nanoclaw.features.research.store import Item, Status
from nanoclaw.features.tasks.schedule import occurrences
from nanoclaw.support.shares import has_room, holder_of, tally

prompt = prompts_beside(__file__)

log = logging.getLogger(__name__)

HOURS = 2
CEILING = "host/research/ceiling"
POLL_SECONDS = 60


def morning_after(ended: datetime, morning: time, zone: ZoneInfo) -> datetime:
    return next(occurrences(f"{morning.minute} {morning.hour} * * *", zone, ended))


class Research:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._settings = host.settings
        self._changed = host.changed

    def step(self) -> float | None:
        if items := research.open_ones(self._db):
            self._advance(items)
        return POLL_SECONDS if items else None

    def _advance(self, items: list[Item]) -> None:
        now, zone, terms = self._clock.now(), self._settings.current().zone, research.terms(self._db)
        for item in items:
            if item.ended_at and morning_after(item.ended_at, terms.morning, zone) <= now:
                self._deliver(item)
            elif item.status is Status.RUNNING and (answer := self._answer(item)):
                self._file(item, answer)
        queued = [item for item in items if item.status is Status.QUEUED]
        if queued and not any(item.status is Status.RUNNING for item in items):
            midnight = datetime.combine(now.astimezone(zone).date(), time(), zone)
            held, shares = tally(self._db, research.started_since(self._db, midnight)), self._settings.current().shares
            for item in queued if terms.daily else ():
                if has_room(shares, terms.daily, held, holder_of(self._db, item.user_id, item.chat_id)):
                    with suppress(RefusedError):  # Its person has no room for a job. The end of one brings us back.
                        self._start(item)
                        return
            if 0 < terms.daily <= held.total() and alerts.bookmark(self._db, CEILING) != midnight.isoformat():
                self._warn(midnight, terms.daily, len(queued))

    def _start(self, item: Item) -> None:
        db, now = self._db, self._clock.now()
        with db.transaction():
            if research.get(db, item.id) != item:  # It has just been cancelled.
                return
            text, hours = prompt("research").format(question=item.question), min(HOURS, delegations.limits(db).hours)
            agent, shares = agents.get(db, item.agent_id), self._settings.current().shares
            job = start_job(db, now, agent, text, hours, item.place, item.user_id, shares=shares)
            db.update("research", item.id, status=Status.RUNNING, job_id=job.id, started_at=now)
        self._changed()

    def _warn(self, midnight: datetime, daily: int, waiting: int) -> None:
        text = f"Research has reached its ceiling of {daily} a day, and {waiting} wait. `ncl research set` changes it."
        with self._db.transaction():
            alerts.set_bookmark(self._db, CEILING, midnight.isoformat())
            intake.send(self._db, self._clock.now(), intake.Draft(CEILING, Severity.WARNING, text, timedelta(), True))
        self._changed()

    def _answer(self, item: Item) -> Answer | None:
        return result_of(self._db, item.job_id) if item.job_id else None

    def _file(self, item: Item, answer: Answer) -> None:
        path = research.findings_file(self._home, item)
        try:
            path.parent.mkdir(exist_ok=True)
            replace_file(path, f"{_report(item, answer)}\n".encode())
        except OSError as error:  # The store has them too, so the queue goes on.
            log.warning("%s could not be written: %s", path, error)
        status = Status.DONE if answer.ok and (answer.text or answer.files) else Status.FAILED
        research.end(self._db, item, status, self._clock.now())
        self._changed()

    def _deliver(self, item: Item) -> None:
        answer = self._answer(item) or Answer(False, "", [])
        with self._db.transaction():
            if research.get(self._db, item.id) != item:  # It has just been forgotten.
                return
            message = messages.add(
                self._db,
                self._clock.now(),
                item.place,
                Role.AGENT,
                _report(item, answer),
                author=agents.get(self._db, item.agent_id).name,
                written_in=item.job_id,
                files=answer.files,
            )
            outbox.add(self._db, message)
            self._db.update("research", item.id, closed=True)
        self._changed()


def _report(item: Item, answer: Answer) -> str:
    return f"**Research {item.id}:** {item.question}\n\n{answer.text or 'It ended with no text.'}"


def start(host: Host) -> None:
    host.supervisor.schedule("research", Research(host).step, every=24 * 3600, due=lambda: research.any_open(host.db))
