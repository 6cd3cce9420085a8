"""Scheduled tasks. The migration says what each field means."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

import msgspec

from nanoclaw.store.database import Database
from nanoclaw.store.ids import AgentId, ChatId, MessageId, RequestId, SessionId, UserId


class Status(StrEnum):
    PENDING = "pending"
    PAUSED = "paused"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


class Heading(msgspec.Struct, frozen=True, array_like=True):
    """As much of a task as a listing shows, made straight from a row. Thousands of whole tasks are slow to read."""

    series_id: str
    name: str
    status: Status
    recurrence: str
    timezone: str
    next_run: datetime | None
    last_run: datetime | None
    runs: int
    failed_runs: int


@dataclass(frozen=True)
class Task:
    series_id: str
    agent_id: AgentId
    name: str
    created_at: datetime
    family: str
    timezone: str
    by_agent: bool = False
    prompt: str = ""
    text: str = ""
    script: str = ""
    model: str = ""
    destination: str = ""
    recurrence: str = ""
    until: datetime | None = None
    grace: int | None = None
    user_id: UserId | None = None
    chat_id: ChatId | None = None
    thread: str = ""
    private: bool = False
    unclaimed: bool = False
    status: Status = Status.PENDING
    problem: str = ""
    next_run: datetime | None = None
    wanted_at: datetime | None = None
    last_run: datetime | None = None
    runs: int = 0
    failed_runs: int = 0
    failures: int = 0
    request_id: RequestId | None = None
    late: str = ""
    findings: tuple[str, ...] = ()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def live(self) -> bool:
        return self.status in (Status.PENDING, Status.PAUSED)

    @property
    def ungated(self) -> bool:
        """Every run calls a model."""
        return not (self.script or self.text)

    @property
    def scope(self) -> str:
        """Of its runs' sessions."""
        return f"task:{self.series_id}"


# Takes an agent and a chat, each None for any.
_VISIBLE = "agent_id = coalesce(?1, agent_id) AND (NOT private OR chat_id = coalesce(?2, chat_id))"
# The gateway's words for a request's outcome, or the status of a server that is down, busy or does not let us in.
_NO_ANSWER = re.compile(r"(?:^|; )(?:failed: |refused: |given up |(?:401|403|429|5\d\d)$)")


def add(db: Database, task: Task) -> None:
    db.insert("tasks", **_columns(task))


def save(db: Database, before: Task, after: Task) -> None:
    """Writes only what differs, since a command and the scheduler may each have read the task."""
    old = _columns(before)
    if changes := {name: value for name, value in _columns(after).items() if value != old[name]}:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        db.run(f"UPDATE tasks SET {assignments} WHERE series_id = ?", *changes.values(), before.series_id)


def delete(db: Database, task: Task) -> None:
    db.run("DELETE FROM tasks WHERE series_id = ?", task.series_id)


def get(db: Database, series_id: str) -> Task | None:
    return db.one(Task, "SELECT * FROM tasks WHERE series_id = ?", series_id)


def visible(db: Database, agent_id: AgentId | None = None, chat_id: ChatId | None = None) -> list[Task]:
    return db.all(Task, f"SELECT * FROM tasks WHERE {_VISIBLE} ORDER BY rowid", agent_id, chat_id)


def headings(db: Database, agent_id: AgentId | None, chat_id: ChatId | None, since: datetime | None) -> list[Heading]:
    """With `since`, only those that are live or were completed after it."""
    query = f"""SELECT {", ".join(Heading.__struct_fields__)} FROM tasks
                WHERE {_VISIBLE} AND (?3 IS NULL OR status IN ('pending', 'paused')
                                      OR status = 'completed' AND coalesce(last_run, created_at) > ?3)
                ORDER BY rowid"""
    return msgspec.convert(db.run(query, agent_id, chat_id, since).fetchall(), list[Heading])


def called(db: Database, agent_id: AgentId | None, chat_id: ChatId | None, name: str) -> list[Task]:
    query = f"SELECT * FROM tasks WHERE {_VISIBLE} AND (series_id = ?3 OR name = ?3 COLLATE NOCASE)"
    return db.all(Task, query, agent_id, chat_id, name)


def pending_in(db: Database, family: str) -> list[Task]:
    return db.all(Task, "SELECT * FROM tasks WHERE family = ? AND status = 'pending'", family)


def count_by_agent(db: Database, agent_id: AgentId, since: datetime) -> int:
    """Those that it made, and that are live or were made after `since`."""
    query = """SELECT count(*) FROM tasks
               WHERE agent_id = ? AND by_agent AND (status IN ('pending', 'paused') OR created_at > ?)"""
    return int(db.value(query, agent_id, since))


def count_model_runs(db: Database, family: str, since: datetime) -> int:
    query = """SELECT count(*) FROM tasks
               JOIN sessions ON sessions.agent_id = tasks.agent_id AND scope = 'task:' || series_id
               JOIN requests ON session_id = sessions.id
               WHERE family = ? AND sessions.created_at >= ? AND kind = 'task'"""
    return int(db.value(query, family, since))


def next_wake(db: Database, after: datetime | None = None) -> datetime | None:
    found = db.value("SELECT min(wake_at) FROM tasks WHERE wake_at > ?", after or "")
    return datetime.fromisoformat(found) if found else None


def due(db: Database, now: datetime, sandboxes: int) -> list[str]:
    """Oldest first: all that need no sandbox, then as many others as there are sandboxes for."""
    query = """SELECT series_id FROM tasks WHERE wake_at <= ? AND (text != '' AND script = '') = ?
               ORDER BY wake_at LIMIT ?"""
    return [row[0] for plain, limit in ((True, -1), (False, sandboxes)) for row in db.run(query, now, plain, limit)]


def count_running(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM tasks WHERE request_id IS NOT NULL"))


def past_a_step(db: Database) -> list[str]:
    """Those whose gate or turn has ended, and has not been booked."""
    query = """SELECT series_id FROM tasks CROSS JOIN requests ON requests.id = request_id
               WHERE request_id IS NOT NULL AND outcome IS NOT NULL"""
    return [row[0] for row in db.run(query)]


def spent_sessions(db: Database, task: Task, keep: int, limit: int = -1) -> list[SessionId]:
    """Of the runs before the last `keep`, those in which nothing more will happen. Newest first."""
    query = """SELECT id FROM (SELECT * FROM sessions WHERE agent_id = ? AND scope = ?
                               ORDER BY id DESC LIMIT ? OFFSET ?) AS old
               WHERE NOT live AND NOT EXISTS (SELECT 1 FROM requests WHERE session_id = old.id AND outcome IS NULL)
               AND NOT EXISTS (SELECT 1 FROM approvals WHERE session_id = old.id AND NOT told)"""
    return [row[0] for row in db.run(query, task.agent_id, task.scope, limit, keep)]


def unreached(db: Database, gate: MessageId) -> str | None:
    """If none of a gate's requests got an answer that it could learn from, what became of the last."""
    rows = db.run("SELECT detail, outcome FROM audit WHERE message_id = ? AND kind = 'request' ORDER BY id", gate)
    found = rows.fetchall()
    return " ".join(found[-1]) if found and all(_NO_ANSWER.search(outcome) for _, outcome in found) else None


def _columns(task: Task) -> dict[str, object]:
    return {f"{name}_json" if name == "findings" else name: value for name, value in vars(task).items()}
