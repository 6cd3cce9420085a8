"""Scheduled tasks. The migration says what each field means."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from hashlib import sha256
from zoneinfo import ZoneInfo

import msgspec

from nanoclaw.core.sessions.viewer import Viewer
from nanoclaw.core.store import messages, sessions
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId, ChatId, MessageId, RequestId, SessionId, UserId
from nanoclaw.core.store.messages import Message
from nanoclaw.core.store.retirement import Retirement
from nanoclaw.core.store.users import Rank

ALIAS_PREFIX = "private-"


class Status(StrEnum):
    PENDING = "pending"
    PAUSED = "paused"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


class Heading(msgspec.Struct, frozen=True, array_like=True):
    """The part of a task that a listing shows, made straight from a row. Thousands of whole tasks are slow to read."""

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
    effort: str = ""
    destination: str = ""
    recurrence: str = ""
    until: datetime | None = None
    grace: int | None = None
    user_id: UserId | None = None
    chat_id: ChatId | None = None
    thread: str = ""
    private: bool = False
    shared: bool = False
    unclaimed: bool = False
    status: Status = Status.PENDING
    problem: str = ""
    next_run: datetime | None = None
    planned_at: datetime | None = None
    displaced_run: datetime | None = None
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
        """Whether the task has no gate script, so that every run calls a model."""
        return not (self.script or self.text)

    @property
    def scope(self) -> str:
        """The scope of its runs' sessions."""
        return f"task:{self.series_id}"

    @property
    def confidential(self) -> bool:
        """Whether it belongs to one chat, and so must not be named in reports to admins."""
        return self.private or (self.chat_id is not None and not self.shared)

    @property
    def alias(self) -> str:
        """An id for admins who may not read the task. The series id is made from its name, which may say too much."""
        return ALIAS_PREFIX + sha256(f"{self.series_id} {self.created_at}".encode()).hexdigest()[:8]


@dataclass(frozen=True)
class DailyRuns:
    """A row of task_runs."""

    user_id: UserId
    rank: Rank
    runs: int


_VISIBLE = """agent_id = coalesce(?1, agent_id) AND (
    ?2 OR shared OR series_id = ?7 OR user_id = ?5
    OR iif(chat_id IS NULL, unclaimed OR ?6, chat_id = ?3 AND (NOT private OR ?4 AND user_id IS NULL)))"""


def add(db: Database, task: Task) -> None:
    db.insert("tasks", **_columns(task))


def save(db: Database, before: Task, after: Task) -> None:
    """Write only what differs, since a command and the scheduler may each have read the task."""
    old = _columns(before)
    if changes := {name: value for name, value in _columns(after).items() if value != old[name]}:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        db.run(f"UPDATE tasks SET {assignments} WHERE series_id = ?", *changes.values(), before.series_id)


def delete(db: Database, task: Task) -> None:
    db.run("DELETE FROM tasks WHERE series_id = ?", task.series_id)


def get(db: Database, series_id: str) -> Task | None:
    return db.one(Task, "SELECT * FROM tasks WHERE series_id = ?", series_id)


def visible(db: Database, agent_id: AgentId | None = None, viewer: Viewer | None = None) -> list[Task]:
    return db.all(Task, f"SELECT * FROM tasks WHERE {_VISIBLE} ORDER BY rowid", *_sight(agent_id, viewer))


def hidden(db: Database, agent_id: AgentId, viewer: Viewer | None) -> list[Task]:
    """Return the tasks of an agent that the viewer may not read."""
    query = f"SELECT * FROM tasks WHERE agent_id = ?1 AND ({_VISIBLE}) IS NOT TRUE ORDER BY rowid"
    return db.all(Task, query, *_sight(agent_id, viewer))


def headings(db: Database, agent_id: AgentId | None, viewer: Viewer | None, since: datetime | None) -> list[Heading]:
    """List tasks in brief. With `since`, only those that are live or were completed after it."""
    query = f"""SELECT {", ".join(Heading.__struct_fields__)} FROM tasks
                WHERE {_VISIBLE} AND (?8 IS NULL OR status IN ('pending', 'paused')
                                      OR status = 'completed' AND coalesce(last_run, created_at) > ?8)
                ORDER BY rowid"""
    return msgspec.convert(db.run(query, *_sight(agent_id, viewer), since).fetchall(), list[Heading])


def called(db: Database, agent_id: AgentId | None, viewer: Viewer | None, name: str) -> list[Task]:
    query = f"SELECT * FROM tasks WHERE {_VISIBLE} AND (series_id = ?8 OR name = ?8 COLLATE NOCASE)"
    return db.all(Task, query, *_sight(agent_id, viewer), name)


def confidential(db: Database) -> set[str]:
    """Return the series ids of the confidential tasks."""
    return {row[0] for row in db.run("SELECT series_id FROM tasks WHERE private OR chat_id AND NOT shared")}


def troubled(db: Database) -> list[Task]:
    """Return the tasks that the host has paused."""
    return db.all(Task, "SELECT * FROM tasks WHERE status = 'paused' AND problem != ''")


def pending_in(db: Database, family: str) -> list[Task]:
    return db.all(Task, "SELECT * FROM tasks WHERE family = ? AND status = 'pending'", family)


def made_by_agent(db: Database, but: Task, since: datetime) -> list[tuple[UserId | None, ChatId | None]]:
    """Return the person and chat of each other task that this one's agent made, if it is live or made after `since`."""
    query = """SELECT user_id, chat_id FROM tasks WHERE agent_id = ? AND series_id != ? AND by_agent
               AND (status IN ('pending', 'paused') OR created_at > ?)"""
    return db.run(query, but.agent_id, but.series_id, since).fetchall()


def daily_runs(db: Database, agent_id: AgentId, day: date) -> list[DailyRuns]:
    return db.all(DailyRuns, "SELECT * FROM task_runs WHERE agent_id = ? AND day = ?", agent_id, str(day))


def count_run(db: Database, task: Task, day: date, rank: Rank) -> None:
    db.run("DELETE FROM task_runs WHERE day != ?", str(day))
    query = """INSERT INTO task_runs (agent_id, day, user_id, rank, runs) VALUES (?, ?, ?, ?, 1)
               ON CONFLICT DO UPDATE SET runs = runs + 1"""
    db.run(query, task.agent_id, str(day), task.user_id or 0, rank)


def mark_told(db: Database, task: Task, day: date, rank: Rank) -> bool:
    """Record that the task's person is told of a used-up share. Returns whether that is the first time today."""
    query = """INSERT INTO task_runs (agent_id, day, user_id, rank, told) VALUES (?, ?, ?, ?, 1)
               ON CONFLICT DO UPDATE SET told = 1 WHERE NOT told"""
    return bool(db.run(query, task.agent_id, str(day), task.user_id or 0, rank).rowcount)


def count_model_runs(db: Database, family: str, since: datetime) -> int:
    query = """SELECT count(*) FROM tasks
               JOIN sessions ON sessions.task = series_id AND sessions.task != ''
               JOIN requests ON session_id = sessions.id
               WHERE family = ? AND sessions.created_at >= ? AND requests.kind = 'task'"""
    return int(db.value(query, family, since))


def next_wake(db: Database, after: datetime | None = None) -> datetime | None:
    found = db.value("SELECT min(wake_at) FROM tasks WHERE wake_at > ?", after or "")
    return datetime.fromisoformat(found) if found else None


def due_texts(db: Database, now: datetime) -> list[str]:
    """Return the due tasks that need no sandbox, oldest first."""
    query = "SELECT series_id FROM tasks WHERE wake_at <= ? AND text != '' AND script = '' ORDER BY wake_at"
    return [row[0] for row in db.run(query, now)]


def due_runs(db: Database, now: datetime, each: int) -> list[tuple[str, UserId | None, ChatId | None]]:
    """Return up to `each` due tasks of each person that need a sandbox: everyone's oldest, then their second."""
    query = """SELECT series_id, user_id, chat_id FROM (
                   SELECT series_id, user_id, chat_id, wake_at,
                          row_number() OVER (PARTITION BY user_id ORDER BY wake_at) AS position
                   FROM tasks WHERE wake_at <= ? AND (text = '' OR script != ''))
               WHERE position <= ? ORDER BY position, wake_at"""
    return db.run(query, now, each).fetchall()


def running(db: Database) -> list[tuple[UserId | None, ChatId | None]]:
    """Return the person and chat of each run that is under way, unless it waits for room in a budget."""
    query = """SELECT user_id, chat_id FROM tasks WHERE request_id IS NOT NULL
               AND request_id NOT IN (SELECT id FROM requests WHERE over_budget AND outcome IS NULL)"""
    return db.run(query).fetchall()


def planned_after(db: Database, time: datetime) -> list[Task]:
    """Return the tasks whose next run was worked out when the clock was past `time`, unless they are cancelled."""
    return db.all(Task, "SELECT * FROM tasks WHERE planned_at > ? AND status != 'cancelled'", time)


def end_conversation(db: Database, task: Task) -> None:
    """Have the task's next run begin with an empty working directory."""
    db.run("UPDATE sessions SET final = 1 WHERE agent_id = ? AND scope = ?", task.agent_id, task.scope)


def past_a_step(db: Database) -> list[str]:
    """Return the tasks whose gate or turn has ended, and has not been booked."""
    query = """SELECT series_id FROM tasks CROSS JOIN requests ON requests.id = request_id
               WHERE request_id IS NOT NULL AND outcome IS NOT NULL"""
    return [row[0] for row in db.run(query)]


@dataclass(frozen=True)
class Run:
    """One run. One that posted a fixed text had no session, and `message_id` is that post."""

    time: datetime
    outcome: str
    reason: str
    session_id: SessionId | None
    message_id: MessageId | None


def latest_runs(db: Database, task: Task, limit: int) -> list[Run]:
    query = """SELECT created_at AS time, coalesce(outcome, 'open') AS outcome, reason, session_id, NULL AS message_id
               FROM sessions JOIN requests ON requests.id = (
                   SELECT max(id) FROM requests WHERE session_id = sessions.id AND kind IN ('task', 'gate'))
               WHERE agent_id = ? AND scope = ?
               UNION ALL SELECT created_at, 'answered', '', NULL, id FROM messages WHERE task = ?
               ORDER BY 1 DESC LIMIT ?"""
    return db.all(Run, query, task.agent_id, task.scope, task.series_id, limit)


def posts_of(db: Database, run: Run) -> list[Message]:
    if run.message_id:
        return [messages.get(db, run.message_id)]
    query = """SELECT * FROM messages WHERE id > (SELECT min(message_id) FROM requests WHERE session_id = ?1)
               AND written_in = ?1 AND role = 'agent' ORDER BY id"""
    return db.all(Message, query, run.session_id)


def spent_sessions(db: Database, task: Task, keep: int, limit: int = -1) -> list[SessionId]:
    """Return the sessions of the runs before the last `keep` in which nothing more will happen, newest first."""
    query = """SELECT id FROM (SELECT * FROM sessions WHERE agent_id = ? AND scope = ?
                               ORDER BY id DESC LIMIT ? OFFSET ?) AS old
               WHERE NOT live AND NOT EXISTS (SELECT 1 FROM requests WHERE session_id = old.id AND outcome IS NULL)
               AND NOT EXISTS (SELECT 1 FROM approvals WHERE session_id = old.id AND NOT told)"""
    return [row[0] for row in db.run(query, task.agent_id, task.scope, limit, keep)]


def _sight(agent_id: AgentId | None, viewer: Viewer | None) -> tuple[object, ...]:
    """Return the parameters of _VISIBLE. With no agent it covers all, and with no viewer it hides nothing."""
    seen = viewer or Viewer()
    return agent_id, viewer is None, seen.chat_id, seen.direct, seen.user_id, seen.owner, seen.run


def _columns(task: Task) -> dict[str, object]:
    return {f"{name}_json" if name == "findings" else name: value for name, value in vars(task).items()}


def models_in_use(db: Database) -> set[str]:
    return {row[0] for row in db.run("SELECT model FROM tasks WHERE status = 'pending'")}


def pause_all(db: Database, now: datetime) -> None:
    db.run("UPDATE tasks SET status = 'paused', wanted_at = NULL, request_id = NULL")


def delete_private(db: Database, now: datetime, chat_id: ChatId, reason: str) -> None:
    """Stop and delete the tasks that only this chat can read. Their files stay."""
    private = "SELECT series_id FROM tasks WHERE chat_id = ?1 AND (private OR NOT shared)"
    for row in db.run(f"SELECT id FROM sessions WHERE closed_at IS NULL AND task IN ({private})", chat_id).fetchall():
        sessions.close(db, row[0], now, reason)
    db.run(f"DELETE FROM tasks WHERE series_id IN ({private})", chat_id)


def retire(db: Database, leaving: Retirement) -> None:
    if leaving.drop_work:
        delete_private(db, leaving.now, leaving.chat.id, leaving.reason)


def note_warning(db: Database, message_id: MessageId, runs: int, *, fixed: bool) -> None:
    db.run("INSERT OR IGNORE INTO cost_warnings VALUES (?, ?, ?)", message_id, runs, fixed)


def answered_warning(db: Database, message: Message, runs: int, since: datetime, *, fixed: bool) -> bool:
    """Whether the message's person has written in its chat since a turn of theirs was told of such a cost."""
    query = """SELECT 1 FROM cost_warnings
               CROSS JOIN messages AS warned ON warned.id = message_id
               CROSS JOIN messages AS later ON later.chat_id = warned.chat_id AND later.user_id = warned.user_id
               WHERE runs >= ? AND fixed = ? AND warned.chat_id = ? AND warned.user_id = ? AND warned.created_at > ?
               AND later.role = 'user' AND later.id > warned.id AND later.id <= ?"""
    return bool(db.value(query, runs, fixed, message.chat_id, message.user_id, since, message.id))
