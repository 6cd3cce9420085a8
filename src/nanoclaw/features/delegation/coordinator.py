"""Puts a turn's questions, and gets each answer to its asker: to the call that waits, or else as a message."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile

import msgspec

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.core.host import Host
from nanoclaw.core.inbound.attachments import discard_files, offer_files
from nanoclaw.core.sessions.turn import Turn
from nanoclaw.core.store import agents, approvals, destinations, messages, outbox, requests, sessions
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import MessageId
from nanoclaw.core.store.messages import Role, StoredFile
from nanoclaw.core.store.requests import Outcome, Request
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.features.delegation import files, limits
from nanoclaw.features.delegation import store as delegations
from nanoclaw.features.delegation.agent_router import AgentRouter
from nanoclaw.features.delegation.lifecycle import TIME_UP, DelegationRequest, answer_to, requests_of, start_for
from nanoclaw.features.delegation.review import Reviews
from nanoclaw.features.delegation.store import Delegation, Kind, mark_heard
from nanoclaw.protocol.dispatch import ASK_TOOL, AskCall, AskResult
from nanoclaw.protocol.model import ModelReply

prompt = prompts_beside(__file__)


POLL_SECONDS = 1


class Coordinator:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._vault = host.vault
        self._changed = host.changed
        self._waits = host.waits

    def admit(self, turn: Turn) -> None:
        """Refuse a call on the link once all that follows from its message has spent its limit."""
        delegation = (
            delegations.get(self._db, turn.session_id) if turn.scope.session.kind is SessionKind.CHILD else None
        )
        if delegation and self._halt_if_overspent(delegation.origin_id):
            raise RefusedError("The spend limit has been reached.")

    async def ask(self, turn: Turn, arguments: msgspec.Raw) -> AskResult:
        """Answer the link's `ask` call."""
        call = msgspec.json.decode(arguments, type=AskCall)
        delegation = await self._put_with_files(turn, call)
        # A harness that makes its calls one by one then finds the next ones under way.
        for other in _asked_along(turn.reply, call):
            with suppress(UserError):  # Its own call says why.
                self._put(turn, other)
        if call.background or not (request := await self._waits.for_child(turn, delegation.request_id)):
            return AskResult(prompt("later").format(agent=call.agent))
        answer = answer_to(self._db, delegation, request)
        mark_heard(self._db, delegation, request)
        self._changed()
        paths = (path for each in answer.sent for path in offer_files(self._home, turn.session_id, each))
        text = "\n".join([answer.text or "(No text.)", *(f"Attached: {path}" for path in paths)])
        return AskResult(text, answer.ok)

    def step(self) -> float | None:
        """Pass on what has ended.

        It polls while one is open, since time passes and model calls are made unannounced.
        """
        delegations.close_abandoned(self._db)
        if not (open_ones := delegations.open_ones(self._db)):
            return None
        for origin_id in {each.origin_id for each in open_ones}:
            self._halt_if_overspent(origin_id)
        for delegation in delegations.open_ones(self._db):
            self._advance(delegation)
        return POLL_SECONDS

    async def _put_with_files(self, turn: Turn, call: AskCall) -> Delegation:
        taken, contents = await files.take(self._host, turn, call.files)
        kept: tuple[StoredFile, ...] = ()
        try:
            delegation = self._put(turn, call, taken, contents)
            kept = messages.get(self._db, delegation.message_id).files  # A repeated question has its copies already.
            return delegation
        finally:
            discard_files(self._home, [each for each in taken if each not in kept])

    def _put(self, turn: Turn, call: AskCall, taken: tuple[StoredFile, ...] = (), contents: str = "") -> Delegation:
        known = {each.name: each.target_id for each in destinations.of_agent(self._db, turn.scope.agent.id)}
        if not (target_id := known.get("-".join(call.agent.lstrip("@").lower().split()))):
            names = ", ".join(name for name, target in known.items() if target) or "nobody"
            raise RefusedError(f"You cannot ask {call.agent[:50]!r}. You can ask: {names}.")
        question = self._vault.redact(call.question)
        wanted = DelegationRequest(
            Kind.QUESTION, agents.get(self._db, target_id), question, files=taken, contents=contents
        )
        try:
            return start_for(self._db, self._clock.now(), turn.caller, wanted)
        finally:
            self._changed()  # A refusal may have left a notice.

    def _halt_if_overspent(self, origin_id: MessageId) -> bool:
        tree, now = delegations.of_origin(self._db, origin_id), self._clock.now()
        limit = limits.overspent(self._db, tree, delegations.limits(self._db))
        if not limit or not (working := [each for each in tree if requests.count_open(self._db, each.id)]):
            return False
        with self._db.transaction():
            words = limits.announce(self._db, now, origin_id, limit)
            for delegation in working:
                sessions.close(self._db, delegation.id, now, words)
                if delegation.posts:  # The chat has been told.
                    self._db.update("errands", delegation.id, done=True)
        self._changed()
        return True

    def _advance(self, delegation: Delegation) -> None:
        now = self._clock.now()
        if delegation.until and delegation.until <= now and _is_waiting(self._db, delegation):
            self._end_at_limit(delegation)
        own = requests_of(self._db, delegation)
        stops = [each for each in own if each.outcome is Outcome.STOPPED]
        for request in own:
            if request.id > delegation.heard:
                if request.outcome is None or self._may_be_fetched(delegation, request):
                    return
                with self._db.transaction():
                    if request not in stops[1:]:  # One stop ends all that waits, and is news only once.
                        self._pass_on(delegation, request)
                    mark_heard(self._db, delegation, request)
                self._changed()
        if not _is_waiting(self._db, delegation):
            with self._db.transaction(durable=False):
                self._db.update("errands", delegation.id, done=True, memory="")
                self._db.update("sessions", delegation.id, closed_at=now)
            self._changed()

    def _end_at_limit(self, job: Delegation) -> None:
        now, last, session = self._clock.now(), requests_of(self._db, job)[-1], sessions.get(self._db, job.id)
        with self._db.transaction():
            sessions.close(self._db, job.id, now, TIME_UP)
            if job.posts and last.outcome is Outcome.ANSWERED and session and not session.closed_at:
                # It was between turns, waiting for an answer, so no request of its own ends with the news.
                outbox.notify_private(self._db, now, last.answer_place, f"Job {job.id}: The job was stopped: {TIME_UP}")
        self._changed()

    def _may_be_fetched(self, delegation: Delegation, request: Request) -> bool:
        """Whether the asker may still call for the answer: it is at work on the same message, restarts included."""
        if delegation.posts or not delegation.asker_id or request.id != delegation.request_id:
            return False
        return any(
            each.message_id == delegation.cause_id for each in requests.all_open_in(self._db, delegation.asker_id)
        )

    def _pass_on(self, delegation: Delegation, request: Request) -> None:
        answer, now = answer_to(self._db, delegation, request), self._clock.now()
        first = request.id == delegation.request_id
        if delegation.posts:
            if not answer.ok or (first and request.outcome is Outcome.NOTHING_TO_SAY):
                text = f"Job {delegation.id}: {answer.text or 'It ended with no result.'}"
                outbox.notify_private(self._db, now, request.answer_place, text)
        elif (
            delegation.asker_id
            and sessions.get(self._db, delegation.asker_id)
            and (first or answer.text or answer.files)
        ):
            start = " ".join(messages.get(self._db, delegation.message_id).text[:200].split())
            message = messages.add(
                self._db,
                now,
                request.answer_place,
                Role.EVENT,
                answer.text or "(No text.)",
                author=delegation.agent,
                user_id=delegation.user_id,
                files=answer.files,
                remarks_json=[prompt("answer").format(kind=delegation.kind, start=start)],
            )
            requests.add(self._db, message.id, requests.Kind.EVENT, delegation.asker_id)


def _is_waiting(db: Database, delegation: Delegation) -> bool:
    """Whether its session has work, or may get more."""
    asked = any(each.session_id == delegation.id for each in approvals.untold(db))
    return asked or bool(requests.count_open(db, delegation.id) or delegations.open_ones(db, delegation.id))


def _asked_along(reply: ModelReply | None, call: AskCall) -> Iterator[AskCall]:
    """Yield the questions that follow this one in the model's reply, up to its next call of another tool."""
    parts = [part for part in reply.message.parts if part.kind == "tool_call"] if reply and not reply.cut_off else []
    calls = (_parse(part.text) if part.tool == ASK_TOOL else None for part in parts)
    following = filter(None, takewhile(bool, dropwhile(lambda each: each != call, calls)))
    return (each for each in following if not each.files)  # Only the runner can hand files over.


def _parse(arguments: str) -> AskCall | None:
    try:
        given = msgspec.json.decode(arguments, type=dict[str, object])
        return msgspec.convert({name: value for name, value in given.items() if value is not None}, AskCall)
    except (msgspec.DecodeError, RecursionError):
        return None


def start(host: Host) -> None:
    coordinator = Coordinator(host)
    host.link_calls["ask"] = coordinator.ask
    host.call_guards.append(coordinator.admit)
    host.sealed_work = Reviews(host.home, host.db)
    host.supervisor.schedule("delegation", coordinator.step, every=3600, due=lambda: delegations.any_open(host.db))
    host.supervisor.on_change(AgentRouter(host).on_change)
