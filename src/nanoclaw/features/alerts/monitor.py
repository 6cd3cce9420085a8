"""Once a minute: the watchers, the heartbeat, and whichever daily post is due."""

from collections.abc import Callable
from datetime import datetime, timedelta

from nanoclaw.channels import expiry
from nanoclaw.core.disk import Disk
from nanoclaw.core.health import State, examine
from nanoclaw.core.host import Host
from nanoclaw.core.sessions.caller import Caller
from nanoclaw.core.store import outbox
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.messages import Place
from nanoclaw.core.supervisor import on_thread
from nanoclaw.features.alerts import audience, changes, paging, repos, spending
from nanoclaw.features.alerts import health_post as health
from nanoclaw.features.alerts.intake import Draft, reconcile, send
from nanoclaw.features.alerts.pagers import ping
from nanoclaw.features.alerts.store import alerts, audit_review
from nanoclaw.features.alerts.store.alerts import Severity
from nanoclaw.features.alerts.store.watchers import WATCHERS
from nanoclaw.features.tasks import store as tasks

ROUND_SECONDS = 60
REPOS_EVERY = timedelta(minutes=15)
HOURS = {"spend": 8, "health": 9}


class Monitor:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._settings = host.settings
        self._vault = host.vault
        self._commands = host.commands
        self._changed = host.changed
        self._working = False
        self._repos_due = host.clock.awake()

    def begin(self) -> None:
        """Set when the reports are first due.

        A new install's first posts come at their hour, and not a minute after set-up.
        """
        now = self._local_now()
        for name, hour in HOURS.items():
            if not alerts.bookmark(self._db, name):
                alerts.set_bookmark(self._db, name, (now - timedelta(hours=hour)).date())

    async def watch(self) -> None:
        def look(db: Database, now: datetime) -> None:
            troubles = {prefix: list(watcher(db, now)) for prefix, watcher in WATCHERS.items()}
            for prefix, found in troubles.items():
                reconcile(db, now, prefix, found)
            old = [Draft(f"host/client/{name}", Severity.WARNING, text) for name, text in expiry.warnings(db, now)]
            reconcile(db, now, "host/client/", old)
            audit_review.review(db, now)
            changes.raise_alerts(db, self._vault, now)
            self._working = all(each.severity is not Severity.CRITICAL for own in troubles.values() for each in own)

        self._working = False
        await self._on_thread(look)
        await self._beat()

    async def _beat(self) -> None:
        """Send the heartbeat, after a round that found nothing critical and only if the store can still be written."""
        url = self._vault.get(paging.HEARTBEAT)
        if url and self._working:
            Disk(self._home).check()
            with self._db.transaction():
                alerts.set_bookmark(self._db, "working at", self._clock.now())
            problem = await ping(url)
            await self._db.write(lambda: alerts.set_bookmark(self._db, "heartbeat", problem), durable=False)

    async def watch_repos(self) -> None:
        if self._clock.awake() >= self._repos_due:
            self._repos_due = self._clock.awake() + REPOS_EVERY
            await self._on_thread(lambda db, now: reconcile(db, now, repos.PREFIX, repos.watch(db, now)))

    async def report_spend(self) -> None:
        if now := self._due("spend"):
            await self._on_thread(lambda db, _: _post_spend(db, now))

    async def report_health(self) -> None:
        if not (now := self._due("health")):
            return
        # A task's name may say what it is about, and not only admins read the admin chat.
        private = tasks.confidential(self._db)
        findings = await self._commands.in_thread(Caller(Actor(person="host")), examine)
        rows = [health.Row(each.state, each.check, each.detail).without(private) for each in findings]
        trouble = ", ".join(f"{row.check} {row.state}" for row in rows if row.state is not State.HEALTHY)
        with self._db.transaction():
            chat = audience.for_reports(self._db)
            if chat or trouble not in ("", alerts.bookmark(self._db, "trouble")):
                chat = chat or audience.terminal(self._db)
                outbox.notify_private(self._db, now, Place(chat.id), self._vault.redact(health.post(rows)))
            alerts.set_bookmark(self._db, "trouble", trouble)
            alerts.set_bookmark(self._db, "health", now.date())
        self._changed()

    def _due(self, name: str) -> datetime | None:
        now = self._local_now()
        return now if now.hour >= HOURS[name] and alerts.bookmark(self._db, name) != str(now.date()) else None

    def _local_now(self) -> datetime:
        return self._clock.now().astimezone(self._settings.current().zone)

    async def _on_thread(self, work: Callable[[Database, datetime], None]) -> None:
        await on_thread(self._home.database, lambda db: work(db, self._clock.now()))
        self._changed()


def _post_spend(db: Database, now: datetime) -> None:
    report = spending.report(db, now)
    with db.transaction():
        alerts.set_bookmark(db, "spend", now.date())
        if not report:
            return
        if report.red:
            send(db, now, Draft("host/spend", Severity.WARNING, report.text, once=True))
        chat = audience.for_reports(db)
        direct = audience.on_platforms(db)
        if chat and not (report.red and (chat in direct or not direct)):  # Or it gets the alert, which says the same.
            outbox.notify_private(db, now, Place(chat.id), report.text)
