"""Starting a delegation, and learning what came of it. All of it is in the store, so any process can do it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import sha256

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.channels.protocol import MAX_MESSAGE_BYTES
from nanoclaw.core.errors import InvalidError, RefusedError, TooLargeError
from nanoclaw.core.sessions.caller import Caller
from nanoclaw.core.settings import ShareSettings
from nanoclaw.core.store import audit, messages, requests, sessions, users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import UserId
from nanoclaw.core.store.messages import Message, Place, Role, StoredFile
from nanoclaw.core.store.requests import Outcome, Request
from nanoclaw.core.store.sessions import ReplyTo, SessionKind
from nanoclaw.features.delegation import limits
from nanoclaw.features.delegation import store as delegations
from nanoclaw.features.delegation.store import Delegation, Kind
from nanoclaw.support.shares import has_room, holder_of, tally

prompt = prompts_beside(__file__)

DEFAULT_SHARES = ShareSettings()
TIME_UP = "its time was up"
_HOW = {Outcome.FAILED: "failed", Outcome.STOPPED: "was stopped", Outcome.IGNORED: "was dropped", None: "is open"}


@dataclass(frozen=True)
class DelegationRequest:
    """`contents` tells it from another with the same text and other files. A job is admitted by `shares`."""

    kind: Kind
    agent: Agent
    text: str
    posts: bool = False
    hours: float | None = None
    files: tuple[StoredFile, ...] = ()
    contents: str = ""
    memory: str = ""
    shares: ShareSettings = DEFAULT_SHARES

    @property
    def digest(self) -> str:
        return sha256(f"{self.kind} {self.agent.id} {self.contents} {self.text}".encode()).hexdigest()


@dataclass(frozen=True)
class Answer:
    """A delegation's result. If it is not `ok`, `text` ends with why. `sent` are the messages that hold its files."""

    ok: bool
    text: str
    sent: list[Message]

    @property
    def files(self) -> tuple[StoredFile, ...]:
        return tuple(file for each in self.sent for file in each.files)


def start_for(db: Database, now: datetime, caller: Caller, wanted: DelegationRequest) -> Delegation:
    """Start a delegation for a turn, within its message's limits.

    One that it has asked for before is not started again.
    """
    session_id, message_id = caller.actor.session_id, caller.actor.message_id
    assert caller.scope and caller.place and session_id and message_id
    with db.transaction():
        if delegation := delegations.repeated(db, session_id, message_id, wanted.digest):
            return delegation
        if not any(each.message_id == message_id for each in requests.all_open_in(db, session_id)):
            raise RefusedError("The turn has ended.")
        lineage = delegations.lineage(db, message_id)
        if not (limit := limits.reached(db, lineage)):
            user = caller.scope.user
            return _start(db, now, wanted, caller.place, user.id if user else None, caller.actor)
    raise RefusedError(f"{limits.announce(db, now, lineage[-1], limit)} Finish with what you have.")


def start_job(
    db: Database,
    now: datetime,
    agent: Agent,
    text: str,
    hours: float,
    place: Place,
    user_id: UserId | None,
    *,
    posts: bool = False,
    shares: ShareSettings = DEFAULT_SHARES,
) -> Delegation:
    """Start a job for the host, with that person's rights and that chat's privacy.

    It joins the caller's transaction.
    """
    wanted = DelegationRequest(Kind.JOB, agent, text, posts=posts, hours=hours, shares=shares)
    with db.transaction():
        return _start(db, now, wanted, place, user_id, audit.Actor())


def result_of(db: Database, delegation_id: int) -> Answer | None:
    """Return a delegation's last word, once it has had answers to all that it asked in its turn. Until then, None."""
    if not ((delegation := delegations.get(db, delegation_id)) and delegation.done):
        return None
    answers = [answer_to(db, delegation, each) for each in requests_of(db, delegation)]
    return next((each for each in reversed(answers) if each.text or each.files), answers[0])


def requests_of(db: Database, delegation: Delegation) -> list[Request]:
    """Return a delegation's first request, and the events that followed, such as the answer to an approval."""
    found = requests.all_in(db, delegation.id) or [requests.get(db, delegation.request_id)]
    # A job's turn has the job's limit for a deadline, so it is the same ending whichever is noticed first.
    return [
        replace(each, outcome=Outcome.STOPPED, reason=TIME_UP)
        if delegation.until and each.fault == "deadline"
        else each
        for each in found
    ]


def answer_to(db: Database, delegation: Delegation, request: Request) -> Answer:
    sent = messages.kept_words(db, delegation.id, request.message_id)
    ok = request.outcome in (Outcome.ANSWERED, Outcome.NOTHING_TO_SAY)
    ending = request.result if ok else f"The {delegation.kind} {_HOW[request.outcome]}: {request.reason}"
    return Answer(ok, "\n\n".join(filter(None, dict.fromkeys([*(each.text for each in sent), ending]))), sent)


def _start(
    db: Database, now: datetime, wanted: DelegationRequest, place: Place, user_id: UserId | None, asker: audit.Actor
) -> Delegation:
    _check(db, wanted, place, user_id)
    delegation_id, user = sessions.next_id(db), users.get(db, user_id)
    session = sessions.ensure(
        db,
        wanted.agent.id,
        f"errand {delegation_id}",
        now,
        kind=SessionKind.CHILD,
        parent_id=asker.session_id,
        cause_id=asker.message_id,
        deadline=now + timedelta(hours=wanted.hours) if wanted.hours else None,
        reply_to=ReplyTo.CHAT if wanted.posts else ReplyTo.PARENT,
        unattended=wanted.kind is Kind.JOB,
        sealed=wanted.kind is Kind.REVIEW,
    )
    facts = {"id": delegation_id, "asker": asker.agent, "person": f"{user.name} ({user.role})" if user else "nobody"}
    reader = "the chat" if wanted.posts else "whoever started the job"
    note = "" if wanted.kind is Kind.REVIEW else prompt(wanted.kind).format(**facts, hours=wanted.hours, reader=reader)
    message = messages.add(
        db,
        now,
        place,
        Role.EVENT,
        wanted.text,
        author=asker.agent if note else "",
        user_id=user_id,
        files=wanted.files,
        remarks_json=[note] if note else [],
    )
    db.insert(
        "errands",
        id=delegation_id,
        kind=wanted.kind,
        agent=wanted.agent.name,
        request_id=requests.add(db, message.id, requests.Kind.DELEGATION, session.id).id,
        asker_id=asker.session_id,
        cause_id=asker.message_id,
        origin_id=delegations.lineage(db, message.id)[-1],
        digest=wanted.digest,
        posts=wanted.posts,
        memory=wanted.memory,
    )
    delegation = delegations.get(db, delegation_id)
    assert delegation
    return delegation


def _check(db: Database, wanted: DelegationRequest, place: Place, user_id: UserId | None) -> None:
    if not wanted.text.strip():
        raise InvalidError(f"The {wanted.kind} is empty.")
    if len(wanted.text.encode()) > MAX_MESSAGE_BYTES:
        raise TooLargeError(f"The {wanted.kind} is over the limit of {MAX_MESSAGE_BYTES // 1024} KB. Shorten it.")
    if wanted.hours is not None:
        allowed = delegations.limits(db)
        if not 0 < wanted.hours <= allowed.hours:
            raise InvalidError(f"hours: give more than 0, and {allowed.hours:g} at most.")
        held = tally(db, ((each.user_id, each.chat_id) for each in delegations.open_ones(db) if each.kind is Kind.JOB))
        if not has_room(wanted.shares, allowed.jobs, held, who := holder_of(db, user_id, place.chat_id)):
            raise RefusedError(
                f"There is no room for another job of this person's: {held.total()} are running already, {held[who]} "
                "of them theirs. Wait for one to end, or cancel one."
            )
