"""Delegations: questions, jobs and reviews, each done by a fresh session. Those of one message form a tree."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import msgspec

from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import ChatId, MessageId, RequestId, SessionId, UserId
from nanoclaw.core.store.requests import Request
from nanoclaw.core.store.retirement import Retirement
from nanoclaw.features.recall.store.search import copy_recalled


class Kind(StrEnum):
    QUESTION = "question"
    JOB = "job"
    REVIEW = "review"


@dataclass(frozen=True)
class Delegation:
    """A row of the table `errands`, where its fields are explained, with those of the message that puts it."""

    id: SessionId
    kind: Kind
    agent: str
    request_id: RequestId
    asker_id: SessionId | None
    cause_id: MessageId | None
    origin_id: MessageId
    posts: bool
    until: datetime | None
    memory: str
    progress_id: MessageId | None
    heard: int
    done: bool
    retired: bool
    message_id: MessageId
    user_id: UserId | None
    chat_id: ChatId


@dataclass(frozen=True)
class Limits:
    """The limits on all that follows from one message. `jobs` counts those that run, and `hours` is a job's most."""

    hops: int = 6
    fan_out: int = 20
    usd: float = 5
    tokens: int = 10_000_000  # Of models that have no price.
    jobs: int = 8
    hours: float = 24


@dataclass(frozen=True)
class Spent:
    calls: int
    usd: float
    unpriced_tokens: int


@dataclass(frozen=True)
class Work:
    """One session's work on one message.

    If that session does a delegation, `asker_id` and `cause_id` are the delegation's.
    """

    session_id: SessionId
    message_id: MessageId
    asker_id: SessionId | None
    cause_id: MessageId | None
    agent: str
    kind: str
    outcome: str
    created_at: datetime
    ended_at: datetime | None
    calls: int
    usd: float


_SELECT = """SELECT errands.*, deadline AS until, message_id, user_id, messages.chat_id,
                    done OR sessions.reply_to IS 'nobody' AS done
             FROM errands JOIN requests ON requests.id = request_id JOIN messages ON messages.id = message_id
             LEFT JOIN sessions ON sessions.id = errands.id"""


def get(db: Database, delegation_id: int | None) -> Delegation | None:
    return db.one(Delegation, f"{_SELECT} WHERE errands.id = ?", delegation_id)


def repeated(db: Database, asker_id: SessionId, cause_id: MessageId, digest: str) -> Delegation | None:
    """Return the same delegation for the same message, unless the asker has heard that it came to nothing."""
    query = f"""{_SELECT} WHERE errands.cause_id = ? AND asker_id = ? AND digest = ?
                AND NOT (heard AND coalesce(outcome, '') IN ('failed', 'stopped'))"""
    return db.one(Delegation, query, cause_id, asker_id, digest)


def of_origin(db: Database, origin_id: MessageId) -> list[Delegation]:
    """Return the delegations that followed from a message, each after the one that asked for it."""
    return db.all(Delegation, f"{_SELECT} WHERE origin_id = ? ORDER BY errands.id", origin_id)


def any_open(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM errands WHERE NOT done LIMIT 1"))


def open_ones(db: Database, asker_id: SessionId | None = None) -> list[Delegation]:
    query = f"""{_SELECT} WHERE NOT errands.done AND sessions.reply_to IS NOT 'nobody'
                AND (?1 IS NULL OR asker_id = ?1) ORDER BY +errands.id"""
    return db.all(Delegation, query, asker_id)


def jobs(db: Database, agent: str | None, chat_id: ChatId | None, limit: int) -> list[Delegation]:
    """Return the jobs that run, and then the latest."""
    query = f"""{_SELECT} WHERE errands.kind = 'job' AND agent = coalesce(?, agent)
                AND messages.chat_id = coalesce(?, messages.chat_id)
                ORDER BY errands.done, errands.id DESC LIMIT ?"""
    return db.all(Delegation, query, agent, chat_id, limit)


def lineage(db: Database, message_id: MessageId) -> list[MessageId]:
    """Return the messages from this one back to its origin.

    Every event that follows from a message is a reply to it.
    """
    query = """WITH RECURSIVE line(id) AS (
                   VALUES (?)
                   UNION SELECT reply_to FROM line JOIN messages USING (id) WHERE role = 'event' AND reply_to)
               SELECT id FROM line ORDER BY id DESC"""
    return [row[0] for row in db.run(query, message_id)]


def consequences(db: Database, message_id: MessageId) -> list[MessageId]:
    """Return a message and all the events that followed from it."""
    query = """WITH RECURSIVE tree(id) AS (
                   VALUES (?) UNION SELECT messages.id FROM tree JOIN messages ON reply_to = tree.id AND role = 'event')
               SELECT id FROM tree"""
    return [row[0] for row in db.run(query, message_id)]


def spent(db: Database, column: str, ids: list[SessionId] | list[MessageId]) -> Spent:
    query = f"""SELECT count(*) AS calls, total(usd) AS usd,
                       coalesce(sum(iif(usd IS NULL, input_tokens + output_tokens, 0)), 0) AS unpriced_tokens
                FROM model_calls WHERE {column} IN (SELECT value FROM json_each(?))"""
    return db.all(Spent, query, ids)[0]


def works(db: Database, message_ids: list[MessageId]) -> list[Work]:
    query = """SELECT requests.session_id, requests.message_id, asker_id, errands.cause_id, agents.name AS agent,
                      iif(request_id = requests.id, errands.kind, requests.kind) AS kind,
                      coalesce(requests.outcome, 'open') AS outcome, messages.created_at, ended_at,
                      count(model_calls.id) AS calls, total(usd) AS usd
               FROM requests JOIN messages ON messages.id = requests.message_id
               JOIN sessions ON sessions.id = requests.session_id JOIN agents ON agents.id = agent_id
               LEFT JOIN errands ON errands.id = sessions.id
               LEFT JOIN model_calls ON (model_calls.session_id, model_calls.message_id) = (sessions.id, messages.id)
               WHERE messages.id IN (SELECT value FROM json_each(?)) GROUP BY requests.id ORDER BY requests.id"""
    return db.all(Work, query, message_ids)


def limits(db: Database) -> Limits:
    stored = db.value("SELECT limits_json FROM dispatch_limits")
    return msgspec.json.decode(stored, type=Limits) if stored else Limits()


def set_limits(db: Database, new: Limits) -> None:
    db.run("REPLACE INTO dispatch_limits VALUES (1, ?)", new)


def close_abandoned(db: Database) -> None:
    """Mark as done those whose asker was stopped, so that nothing is passed on."""
    query = "SELECT errands.id FROM errands JOIN sessions USING (id) WHERE NOT done AND reply_to = 'nobody'"
    for row in db.run(query).fetchall():
        db.update("errands", row[0], done=True, memory="")


def retire(db: Database, leaving: Retirement) -> None:
    """Hide a chat's jobs from its next life."""
    query = """UPDATE errands SET retired = 1 WHERE (SELECT chat_id FROM messages WHERE id = origin_id) = ?
               AND agent = coalesce((SELECT name FROM agents WHERE id = ?), agent)"""
    db.run(query, leaving.chat.id, leaving.agent_id)


def mark_heard(db: Database, delegation: Delegation, request: Request) -> None:
    """Record that the asker has an answer. What was recalled for it is then in the asker's transcript too."""
    db.run("UPDATE errands SET heard = max(heard, ?) WHERE id = ?", request.id, delegation.id)
    if delegation.asker_id:
        copy_recalled(db, delegation.id, delegation.asker_id)
