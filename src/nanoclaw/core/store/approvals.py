"""Approvals, and the standing grants that spare people from giving the same one again."""

from dataclasses import astuple, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from nanoclaw.core.store import audit, requests
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId, ApprovalId, ChatId, MessageId, SessionId, UserId
from nanoclaw.core.store.messages import StoredFile
from nanoclaw.core.store.users import User


class Kind(StrEnum):
    COMMAND = "command"  # An `ncl` verb, which the host runs once it is approved.
    REQUEST = "request"  # An HTTP request, which the agent may then make once.
    QUESTION = "question"  # An agent's or a pipeline's question to an admin.
    SEND = "send"  # A message for outsiders, which the host sends once it is approved.


class State(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    DENIED = "denied"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Ask:
    """What an approval asks for.

    `title` is one line, and says what a standing grant would allow. `card` shows all that will take effect.

    `fingerprint` identifies exactly that. A grant covers later asks with the same `grant_key`; '' forbids one. `files`
    go with the card. `summary` ends the sentence "The agent wants to ..."; the host words it, never the agent.
    """

    kind: Kind
    title: str
    card: str
    fingerprint: str
    grant_key: str = ""
    payload: dict[str, Any] = field(default_factory=dict)
    files: tuple[StoredFile, ...] = ()
    summary: str = ""
    decider_id: UserId | None = None  # Only this person sees the card and answers it, in place of the admins.


@dataclass(frozen=True)
class Verdict:
    """`words` tell the agent what was decided, by whom and why, or that the answer is still to come."""

    allowed: bool
    words: str


@dataclass(frozen=True, kw_only=True)
class Approval(Ask):
    id: ApprovalId
    session_id: SessionId | None
    message_id: MessageId | None
    state: State
    decided_by: str
    reason: str
    used: bool
    result: str | None
    told: bool
    succeeded: bool  # The command that it held has run without an error.
    created_at: datetime
    expires_at: datetime

    @property
    def words(self) -> str:
        head = f"Approval {self.id} ({self.title})"
        if self.state is State.PENDING:
            who = "the person's own yes" if self.decider_id else "an admin"
            return f"{head} is waiting for {who}. You will be told the answer: do not try another way."
        if self.state in (State.EXPIRED, State.WITHDRAWN):
            return f"{head} {'has' if self.state is State.EXPIRED else 'was'} {self.state}, which means no."
        return f"{head} was {self.state} by {self.decided_by}{f': {self.reason}' if self.reason else '.'}"


@dataclass(frozen=True)
class Grantee:
    """Whose turns a standing grant covers. One field is set: the person, or else where turns without one come from."""

    user_id: UserId | None = None
    task: str = ""
    alerts: bool = False
    chat_id: ChatId | None = None


@dataclass(frozen=True)
class Grant:
    id: int
    group: str
    person: str | None
    job: str | None
    title: str
    granted_by: str
    created_at: datetime
    expires_at: datetime | None


def get(db: Database, approval_id: int) -> Approval | None:
    return db.one(Approval, "SELECT * FROM approvals WHERE id = ?", approval_id)


def may_decide(db: Database, approval_id: object, user: User) -> bool:
    decider_id = db.value("SELECT decider_id FROM approvals WHERE id = ?", approval_id)
    return bool(decider_id == user.id) if decider_id else user.admin


def pending(db: Database, now: datetime) -> list[Approval]:
    return db.all(Approval, "SELECT * FROM approvals WHERE NOT told AND state = 'pending' AND expires_at > ?", now)


def count_pending(db: Database, session_id: SessionId, user: User | None, now: datetime) -> int:
    """Return how many of one person's approvals wait in a session."""
    query = """SELECT count(*) FROM approvals JOIN messages ON messages.id = message_id
               WHERE session_id = ? AND user_id IS ? AND NOT told AND state = 'pending' AND expires_at > ?"""
    return int(db.value(query, session_id, user and user.id, now))


def recent(db: Database, limit: int) -> list[Approval]:
    return db.all(Approval, "SELECT * FROM approvals ORDER BY id DESC LIMIT ?", limit)


def untold(db: Database) -> list[Approval]:
    return db.all(Approval, "SELECT * FROM approvals WHERE NOT told ORDER BY id")


def standing(
    db: Database, session_id: SessionId, user: User | None, fingerprint: str, now: datetime
) -> Approval | None:
    """Return the pending approval, or the unused yes, that already covers this very ask of this person's."""
    return db.one(
        Approval,
        """SELECT approvals.* FROM approvals JOIN messages ON messages.id = message_id
           WHERE session_id = ? AND user_id IS ? AND fingerprint = ? AND expires_at > ?
           AND state IN ('pending', 'approved') AND NOT used""",
        session_id,
        user and user.id,
        fingerprint,
        now,
    )


def has_card_in(db: Database, approval_id: ApprovalId, chat_id: ChatId) -> bool:
    return bool(db.value("SELECT 1 FROM messages WHERE approval_id = ? AND chat_id = ?", approval_id, chat_id))


def was_asked(db: Database, session_id: SessionId | None, fingerprint: str) -> bool:
    return bool(db.value("SELECT 1 FROM approvals WHERE session_id = ? AND fingerprint = ?", session_id, fingerprint))


def use(db: Database, approval_id: ApprovalId) -> bool:
    """Use up a yes. This returns True for exactly one caller, who may then act."""
    with db.transaction():
        query = "UPDATE approvals SET used = 1 WHERE id = ? AND state = 'approved' AND NOT used"
        return bool(db.run(query, approval_id).rowcount)


def withdraw(db: Database, session_id: SessionId, now: datetime, reason: str, user_id: UserId | None = None) -> int:
    """Cancel what the session asked for, or only what it asked for one person. Returns how many that was."""
    unused = db.all(
        Approval,
        """SELECT approvals.* FROM approvals JOIN messages ON messages.id = message_id
           WHERE session_id = ? AND (? IS NULL OR user_id = ?) AND state IN ('pending', 'approved') AND NOT used""",
        session_id,
        user_id,
        user_id,
    )
    for approval in unused:
        assert approval.message_id
        db.update("approvals", approval.id, state=State.WITHDRAWN, told=True)
        asked = requests.of_message(db, approval.message_id)  # A message may have gone to several agents.
        actor = requests.actor_of(db, next((each for each in asked if each.session_id == session_id), asked[0]))
        audit.record(db, now, actor, "approval", f"{approval.id}: {approval.title}", f"withdrawn: {reason}")
    return len(unused)


def granted(db: Database, agent_id: AgentId, grantee: Grantee, job: str, key: str, now: datetime) -> int | None:
    grant_id: int | None = db.value(
        """SELECT id FROM grants WHERE agent_id = ? AND key = ? AND (user_id, task, alerts, chat_id) IS (?, ?, ?, ?)
           AND (job IS NULL OR job = ?) AND (expires_at IS NULL OR expires_at > ?)""",
        agent_id,
        key,
        *astuple(grantee),
        job,
        now,
    )
    return grant_id


def grants(db: Database, now: datetime) -> list[Grant]:
    return db.all(
        Grant,
        """SELECT grants.*, agents.name AS "group", coalesce(
                      users.name, '(no person, in ' || channel || ':' || address || ')',
                      iif(alerts, '(alert rules)', '(the task ' || task || ')')) AS person
           FROM grants JOIN agents ON agents.id = agent_id LEFT JOIN users ON users.id = grants.user_id
           LEFT JOIN chats ON chats.id = chat_id
           WHERE expires_at IS NULL OR expires_at > ? ORDER BY grants.id""",
        now,
    )


def revoke(db: Database, grant_id: int) -> bool:
    return bool(db.run("DELETE FROM grants WHERE id = ?", grant_id).rowcount)


def lapse(db: Database, approval_id: ApprovalId, state: State) -> bool:
    """End an approval without an answer. Return False if one has come."""
    return bool(
        db.run("UPDATE approvals SET state = ? WHERE id = ? AND state = 'pending'", state, approval_id).rowcount
    )


def last_used(db: Database, session_id: SessionId | None, fingerprint: str) -> Approval | None:
    query = "SELECT * FROM approvals WHERE session_id = ? AND fingerprint = ? AND used ORDER BY id DESC LIMIT 1"
    return db.one(Approval, query, session_id, fingerprint)


def use_up_all(db: Database, now: datetime) -> None:
    db.run("UPDATE approvals SET used = 1, told = 1")
