"""Decides when a tool call makes way, records it while it is in the background, and turns its result into an event.

The call itself stays in its person's sandbox. Here it is a request of the kind BACKGROUND, so that `/stop`, `/clear`
and a person's removal end it as they end any other.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import msgspec

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.errors import UserError
from nanoclaw.core.host import Host
from nanoclaw.core.sessions.approvals import lapse
from nanoclaw.core.sessions.batching import may_join
from nanoclaw.core.sessions.live import LiveSandbox
from nanoclaw.core.sessions.turn import QUEUE_WINDOW, Turn
from nanoclaw.core.store import approvals, audit, messages, requests, turns
from nanoclaw.core.store.approvals import Approval, State
from nanoclaw.core.store.ids import ApprovalId, RequestId
from nanoclaw.core.store.redaction import without_secrets
from nanoclaw.core.store.requests import Kind, Outcome, Request
from nanoclaw.core.text import fenced, shortened
from nanoclaw.features.background.status import status_lines
from nanoclaw.protocol.link import Detach, Detached, Finished, Overtaken, Wanted
from nanoclaw.support import shares

prompt = prompts_beside(__file__)

MAX_ASKED = 5  # In one sandbox. The rest of MAX_CALLS is kept for calls that a message overtakes.
MAX_CALLS = 8
MIN_SANDBOXES = 8
MAX_SUMMARY = 200
MAX_OUTPUT = 32_000
LONGEST = timedelta(hours=6, minutes=1)  # The runner's own limit comes first, and keeps the output.


@dataclass
class _Call:
    """What is known of a call beside its request. It need not outlast the host, since the call cannot."""

    started: timedelta
    approvals: set[ApprovalId] = field(default_factory=set)  # Those that it has waited for.


class Background:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._db = host.db
        self._clock = host.clock
        self._calls: dict[RequestId, _Call] = {}

    def overtaken(self, turn: Turn, arguments: msgspec.Raw) -> bool:
        return bool(self._waiting(turn, msgspec.json.decode(arguments, type=Overtaken)))

    def detach(self, turn: Turn, arguments: msgspec.Raw) -> Detached | None:
        wish = msgspec.json.decode(arguments, type=Detach)
        if wish.asked:
            if not (turn.open and turn.scope.session.has_chat and self._has_room(turn, asked=True)):
                return None
            number = self._record(turn, wish)
            return Detached(number, prompt("asked").format(number=number))
        if not (waiting := self._waiting(turn, wish)):
            return None
        ends_turn = not all(may_join(turn.opener, each) for each in waiting)
        room = self._has_room(turn, asked=False)
        taken = self._taken_approvals()
        waits = [each for each in self._host.waits.all if each.turn is turn and each.approval_id not in taken]
        # Another agent's answer comes as a message anyway, and so does an admin's when there is no room to wait on.
        if released := [each for each in waits if not (each.released or (each.approval_id and room))]:
            for wait in released:
                wait.released = True
            self._host.changed()
            return Detached(ends_turn=ends_turn)
        if not room:
            return None
        number = self._record(turn, wish)
        self._calls[number].approvals = {each.approval_id for each in waits if each.approval_id}
        held = "".join(f" It waits for approval {each.id} ({each.title})." for each in self._approvals_of(number))
        return Detached(number, prompt("overtaken").format(number=number, waits=held), ends_turn)

    def wanted(self, turn: Turn, arguments: msgspec.Raw) -> bool:
        number = msgspec.json.decode(arguments, type=Wanted).number
        return any(each.id == number for each in turn.background)

    def finished(self, turn: Turn, arguments: msgspec.Raw) -> bool:
        result = msgspec.json.decode(arguments, type=Finished)
        self.step()  # It may have ended only because its approval was withdrawn.
        for request in (each for each in turn.background if each.id == result.number):
            output = fenced(shortened(self._host.vault.redact(result.text), MAX_OUTPUT) or "(no output)")
            ending = "finished" if result.ok else "failed"
            self._end(request, Outcome.ANSWERED, ending, prompt("finished"), ending=ending, output=output)
        return True

    def interrupt(self, calls: list[Request], reason: str) -> None:
        for request in calls:
            self._end(request, Outcome.FAILED, reason, prompt("interrupted"), reason=reason)

    def busy(self) -> bool:
        return bool(self._calls)

    def step(self) -> None:
        """Keep each call and its approvals together: withdrawing or stopping the one ends the other."""
        now, running = self._clock.now(), {each.id: each for each in requests.in_background(self._db)}
        for wait in self._host.waits.all:
            own = [] if wait.turn.open else [each.id for each in wait.turn.background if each.id in self._calls]
            if own and wait.approval_id and wait.approval_id not in self._taken_approvals():
                self._calls[own[-1]].approvals.add(wait.approval_id)
        for number, call in list(self._calls.items()):
            asked = self._approvals_of(number)
            if number not in running:
                for approval in (each for each in asked if each.state is State.PENDING):
                    lapse(self._db, now, approval, State.WITHDRAWN)
                    self._db.update("approvals", approval.id, told=True)
                del self._calls[number]
            elif any(each.state is State.WITHDRAWN for each in asked):
                requests.end(self._db, now, [running[number]], Outcome.STOPPED, "its approval was withdrawn")
            elif self._clock.awake() > call.started + LONGEST:
                self.interrupt([running[number]], "It ran for too long.")
            else:
                continue
            self._host.changed()

    def _waiting(self, turn: Turn, call: Overtaken) -> list[Request]:
        """Return the messages that the model would get if the turn were not waiting."""
        if not (turn.id == call.turn and turn.scope.session.has_chat and turn.open):
            return []
        return [
            each
            for each in requests.open_in(self._db, turn.session_id, QUEUE_WINDOW)
            if each.kind is Kind.MESSAGE and not (each.turn_id == turn.id and each.id <= call.through)
        ]

    def _has_room(self, turn: Turn, *, asked: bool) -> bool:
        """Whether another call may go to the background. A call that a message waits behind gets more room."""
        if (own := len(turn.background)) or turn.caller.admin:
            return own < (MAX_ASKED if asked else MAX_CALLS)
        settings = self._host.settings.current()
        whole = max(MIN_SANDBOXES, settings.sandbox.max_live) * (1 if asked else 2)
        sandboxes = {(each.session_id, each.user_id): each.chat_id for each in requests.in_background(self._db)}
        held = shares.tally(self._db, ((user_id, chat_id) for (_, user_id), chat_id in sandboxes.items()))
        return shares.has_room(settings.shares, whole, held, shares.Holder(turn.opener.user_id, turn.scope.rank))

    def _record(self, turn: Turn, wish: Detach) -> RequestId:
        clean = without_secrets(self._host.vault.redact(wish.summary)[: audit.MAX_DETAIL])
        summary, now = shortened(" ".join(clean.split()), MAX_SUMMARY), self._clock.now()
        with self._db.transaction():
            cause = messages.get(self._db, turn.opener.message_id)
            request = requests.follow_up(self._db, now, turn.session_id, cause, summary, Kind.BACKGROUND)
            turns.end_call(self._db, turn.id, wish.call_id[:200], ok=True)
            audit.record(self._db, now, turn.actor, "tool", summary, f"carries on in the background as {request.id}")
        self._calls[request.id] = _Call(self._clock.awake())
        return request.id

    def _end(self, request: Request, outcome: Outcome, why: str, words: str, **blanks: str) -> None:
        """Record a call's outcome together with the event that tells its agent, in its person's name."""
        assert request.session_id
        now, message = self._clock.now(), messages.get(self._db, request.message_id)
        text = words.format(number=request.id, summary=message.text, **blanks)
        with self._db.transaction():
            if requests.get(self._db, request.id).outcome is None:
                requests.end(self._db, now, [request], outcome, why)
                cause = messages.get(self._db, message.reply_to or message.id)
                requests.follow_up(self._db, now, request.session_id, cause, text)
        self._calls.pop(request.id, None)  # An approval that it leaves behind can still be answered.
        self._host.changed()

    def _approvals_of(self, number: RequestId) -> list[Approval]:
        return [found for each in sorted(self._calls[number].approvals) if (found := approvals.get(self._db, each))]

    def _taken_approvals(self) -> set[ApprovalId]:
        return {approval_id for call in self._calls.values() for approval_id in call.approvals}


def start(host: Host) -> None:
    background = Background(host)
    calls = (background.overtaken, background.detach, background.wanted, background.finished)
    host.background_calls |= {call.__name__: call for call in calls}
    host.status_lines.append(partial(status_lines, host))

    @asynccontextmanager
    async def until_it_ends(live: LiveSandbox) -> AsyncIterator[None]:
        try:
            yield
        finally:
            with suppress(UserError):  # The next host finds what could not be recorded.
                if (turn := live.turn()) and (left := turn.background):
                    reason = live.sandbox.watch.exceeded or "Its sandbox was stopped."
                    host.db.write_soon(partial(background.interrupt, left, reason))

    host.companions.append(until_it_ends)
    left = requests.in_background(host.db)

    async def recover() -> None:
        await host.db.writable()
        background.interrupt(left, "The host was restarted.")

    host.supervisor.spawn("interrupted background calls", recover)
    host.supervisor.schedule("background calls", background.step, every=60, due=background.busy)
