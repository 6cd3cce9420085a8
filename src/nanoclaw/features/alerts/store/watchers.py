"""Trouble that shows in the store. Each watcher lists what is wrong now; `intake.reconcile` tells it once."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from nanoclaw.core.store import channel_health, chats, users
from nanoclaw.core.store.database import Database
from nanoclaw.features.alerts.intake import Draft
from nanoclaw.features.alerts.store import pages
from nanoclaw.features.alerts.store.alerts import Severity
from nanoclaw.features.tasks import store as tasks

FAILURES, FAILURE_WINDOW = 3, timedelta(minutes=30)
STUCK = timedelta(minutes=10)
SILENT_TURN = timedelta(hours=1)
DEAF = timedelta(minutes=5)
MESSAGES_CHECKED = 500
PAGE_ATTEMPTS = 3

_LABEL = "chats.channel || ':' || chats.address"

Watcher = Callable[[Database, datetime], Iterator[Draft]]


def _breakers(db: Database, now: datetime) -> Iterator[Draft]:
    for task in tasks.troubled(db):
        name = task.alias if task.confidential else task.series_id  # Not only admins read the admin chat.
        text, owner = f"The task is paused. {task.problem} See `ncl tasks get {name}`.", users.owner(db)
        told = task.user_id or (owner.id if owner else None)
        yield Draft(f"host/task/{name}", Severity.WARNING, text, told=told if task.failures else None)


def _failing_threads(db: Database, now: datetime) -> Iterator[Draft]:
    """Yield an alert for each conversation that keeps failing.

    A task has its breaker, and a budget an alert of its own.
    """
    query = f"""SELECT chat_id, {_LABEL}, thread, fault, count(*), max(message_id), reason
                FROM requests JOIN messages ON messages.id = message_id JOIN chats ON chats.id = chat_id
                WHERE outcome = 'failed' AND ended_at > ? AND fault != '' AND requests.kind NOT IN ('task', 'gate')
                AND NOT EXISTS (SELECT 1 FROM audit WHERE audit.message_id = messages.id AND audit.kind = 'budget')
                GROUP BY chat_id, thread, fault HAVING count(*) >= ?"""
    for chat_id, chat, thread, fault, count, _, said in db.run(query, now - FAILURE_WINDOW, FAILURES).fetchall():
        reason = chats.for_operator(db, chat_id, said)
        text = f"{count} turns failed in the same way ({fault}) within 30 minutes. The last: {reason}"
        yield Draft(f"host/thread/{chat}/{thread}".rstrip("/"), Severity.WARNING, text)


def _unanswered(db: Database, now: datetime) -> Iterator[Draft]:
    """Yield an alert for messages that wait too long.

    Waiting behind a turn that is at work, or that waits for an admin, is no trouble. A budget has its own alert.
    """
    query = f"""SELECT {_LABEL}, messages.id, coalesce(blocked, 'No turn is working on it.') FROM requests
                JOIN messages ON messages.id = message_id JOIN chats ON chats.id = messages.chat_id
                LEFT JOIN sessions ON sessions.id = session_id
                WHERE outcome IS NULL AND NOT over_budget AND requests.kind != 'background' AND messages.created_at < ?1
                AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND ended_at IS NULL
                                AND progress_at > ?2 AND blocked IS NULL)
                AND NOT EXISTS (SELECT 1 FROM approvals WHERE session_id = sessions.id AND state = 'pending')
                UNION ALL
                SELECT {_LABEL}, messages.id, 'It was never handed to an agent.'
                FROM messages JOIN chats ON chats.id = chat_id
                WHERE messages.id > (SELECT max(id) FROM messages) - ?3 AND role = 'user' AND created_at < ?1
                AND NOT EXISTS (SELECT 1 FROM requests WHERE message_id = messages.id)"""
    if found := db.run(query, now - STUCK, now - SILENT_TURN, MESSAGES_CHECKED).fetchall():
        chat, _, why = min(found, key=lambda row: row[1])
        text = f"{len(found)} message(s) have had no outcome for over 10 minutes, the first in {chat}. {why}"
        yield Draft("host/unanswered", Severity.CRITICAL, text)


def _stuck_outbox(db: Database, now: datetime) -> Iterator[Draft]:
    """Yield an alert for replies that are stuck on a connected channel.

    The other channels are deaf, or were removed.
    """
    query = f"""SELECT chats.channel, {_LABEL}, count(*), min(outbox.id), error FROM outbox
                JOIN messages USING (id) JOIN chats ON chats.id = outbox.chat_id
                JOIN channel_health USING (channel) WHERE NOT refused AND created_at < ? AND problem IS NULL
                GROUP BY chats.channel"""
    for channel, chat, count, _, error in db.run(query, now - STUCK).fetchall():
        text = f"{count} message(s) have waited over 10 minutes to be delivered, the first to {chat}. {error}"
        yield Draft(f"host/outbox/{channel}", Severity.CRITICAL, text)


def _deaf_channels(db: Database, now: datetime) -> Iterator[Draft]:
    for each in channel_health.every(db):
        if each.problem and now - each.since > DEAF:
            text = f"It has heard nothing for over 5 minutes: {each.problem}"
            yield Draft(f"host/channel/{each.channel}", Severity.CRITICAL, text)


def _failing_pagers(db: Database, now: datetime) -> Iterator[Draft]:
    for pager in pages.failing_pagers(db, PAGE_ATTEMPTS):
        text = f"It does not take its pages. The host keeps trying. Check it with `ncl alerts pagers test {pager}`."
        yield Draft(f"host/pager/{pager}", Severity.WARNING, text)


WATCHERS: dict[str, Watcher] = {
    "host/task/": _breakers,
    "host/thread/": _failing_threads,
    "host/unanswered": _unanswered,
    "host/outbox/": _stuck_outbox,
    "host/channel/": _deaf_channels,
    "host/pager/": _failing_pagers,
}
