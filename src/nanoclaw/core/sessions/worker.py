"""Serves one session: keeps a sandbox for it, runs its turns one after another, and copes when either fails."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from nanoclaw.core.disk import is_disk_full
from nanoclaw.core.errors import DatabaseBusyError, DiskFullError, UserError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.sandbox.mailbox import BrokenMailbox, Mailbox
from nanoclaw.core.sandbox.spec import Spec
from nanoclaw.core.sessions.additions import TurnContext
from nanoclaw.core.sessions.caller import Caller, caller_behind
from nanoclaw.core.sessions.live import LiveSandbox
from nanoclaw.core.sessions.pool import PoolSlot, SlotState
from nanoclaw.core.sessions.prompt_builder import PromptBuilder
from nanoclaw.core.sessions.turn import SandboxEndedError, Turn
from nanoclaw.core.sessions.workspace import Workspace, mailbox_folder
from nanoclaw.core.store import outbox, requests, sessions, turns, users
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import Place
from nanoclaw.core.store.participants import Participant
from nanoclaw.core.store.requests import Kind, Request
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.core.supervisor import retry_delay

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

log = logging.getLogger(__name__)

MAX_RETRY_DELAY = 300
PARKED_POLL_SECONDS = 1
CHILD_LINGERS = timedelta(seconds=0.3)


@dataclass(frozen=True)
class Beginning:
    """How a conversation began. The next one is likely to begin the same way."""

    workspace: Workspace
    spec: Spec
    caller: Caller


class Worker:
    def __init__(
        self, host: "Host", session_id: SessionId, began: Callable[[Beginning], None], like: Beginning | None
    ) -> None:
        """With `like`, the session does not exist yet, and gets a sandbox ahead of its first message."""
        self._like = like
        self._began = began
        self._nudged = False
        self._host = host
        self._db = host.db
        self._session_id = session_id
        self._wake = asyncio.Event()
        self._workspace: Workspace | None = None
        self._live: LiveSandbox | None = None
        self._slot: PoolSlot | None = None  # From when it is asked for until a sandbox has it.
        self._turn: Turn | None = None  # The latest, which may have ended.
        # Sandboxes that have no turn but carry on with background work, by the number of their participant.
        self._parked: dict[int, tuple[Workspace, LiveSandbox]] = {}

    def nudge(self) -> None:
        """Wake the worker for news from outside: a message, or a command that may have been a repair."""
        self._nudged = True
        self._wake.set()
        if self.queued:
            self._stay_queued()

    @property
    def queued(self) -> bool:
        return bool(self._slot and not self._slot.admitted.is_set())

    async def run(self) -> None:
        """Serve the session until it has neither work nor a sandbox. There is no await after the last look."""
        blocked, like, self._like = 0, self._like, None
        try:
            if like:
                await self._start_ahead(like)
            while (opener := self._next()) or self._live or self._parked:
                if not (opener or self._live):
                    await self._host.clock.sleep(MAX_RETRY_DELAY, self._wake)
                    continue
                patience = timedelta(minutes=self._host.settings.current().sandbox.idle_minutes)
                if not (opener := opener or await self._idle(patience)):
                    continue
                if await self._attempt(opener):
                    blocked = 0
                elif not self._nudged:
                    self._wake.clear()
                    blocked += 1
                    await self._host.clock.sleep(retry_delay(blocked, MAX_RETRY_DELAY), self._wake)
        finally:
            await self._retire()
            for _, parked in list(self._parked.values()):
                await parked.stop()

    def _next(self) -> Request | None:
        return next(iter(requests.open_in(self._db, self._session_id, limit=1)), None)

    async def _attempt(self, opener: Request) -> bool:
        """Run one turn. Return False if the request has to wait for a repair."""
        self._nudged = False
        try:
            await self._db.writable()
            await self._serve(opener)
            self._park()
        except DatabaseBusyError:  # The turn resumes once the lock has ended.
            await self._retire()
            return True
        except Exception as error:
            await self._retire()
            with suppress(UserError):  # On a full disk even the notice may have to wait.
                self._host.results.block(opener, self._explain(error), "disk" if is_disk_full(error) else "sandbox")
            return False
        finally:
            self._give_up_slot()
        session = sessions.get(self._db, self._session_id)
        if session and session.blocked:
            await self._retire_between_turns()
            return False
        return True

    def _explain(self, error: Exception) -> str:
        if is_disk_full(error):
            return str(self._host.disk.full())
        if isinstance(error, UserError):
            return str(error)
        log.exception("Session %s", self._session_id, exc_info=error)
        return f"The host could not run the agent ({type(error).__name__}: {error}). Run `ncl doctor`."

    async def _serve(self, opener: Request) -> None:
        self._host.disk.check()
        caller = caller_behind(self._db, self._session_id, opener.message_id)
        # Before all else, so that a session which waits for room holds next to nothing.
        if not (self._live or self._parked) and await self._wait_for_slot(self._slot_for(caller)):
            await self._serve_anew(opener)
            return
        assert caller.scope
        scope, settings = caller.scope, self._host.settings.current()
        is_child = scope.session.kind is SessionKind.CHILD
        context = TurnContext(self._host.home, self._db, settings, scope, opener)
        workspace = await self._workspace_of(context.participant)
        await self._db.writable()
        if scope.session.sealed:
            spec = workspace.build_sealed_spec(context, self._host.sealed_work.instructions(context))
        else:
            spec = workspace.build_spec(context)
        if not (self._live and self._live.suits(spec, scope)):
            await self._retire_between_turns()
        latest = turns.latest_participant(self._db, self._session_id)
        if not self._live or latest not in (None, context.participant.number):
            await self._recover(workspace, latest)
            if not self._live and self._next() == opener:
                if await self._wait_for_slot(self._slot_for(caller)):
                    await self._serve_anew(opener)
                    return
                await self._start(workspace, spec, caller)
                await self._db.writable()
            if not self._live or self._next() != opener:  # It was stopped or answered while we waited.
                return
        live = self._live
        if self._turn is None:
            live.record(live=True)  # A sandbox that was started ahead had no session to mark.
        host, first = (
            self._host,
            not (scope.session.acknowledged or scope.session.kind is SessionKind.SCHEDULED or scope.session.sealed),
        )
        caller, minutes = replace(caller, mounts=spec.mounts), settings.turn_minutes
        prompt_builder, workspace.blank = PromptBuilder(context, host.clock, host.vault, blank=workspace.blank), False
        with self._db.transaction(durable=False):
            if live.turn() and latest != context.participant.number:  # Its runner counts on from where it was parked.
                self._db.update("sessions", self._session_id, acknowledged=live.acknowledged)
            self._turn = Turn(self._db, host.clock, prompt_builder, host.results, opener, caller, minutes, live.mark)
        live.begin_turn(self._turn)
        await self._follow(self._turn, live, workspace)
        live.acknowledged = session.acknowledged if (session := sessions.get(self._db, self._session_id)) else 0
        first = first and self._live is not None and context.participant.number == 1
        if is_child and self._live:  # Its parent goes first: ending a sandbox and starting one would hold that up.
            await self._idle(CHILD_LINGERS)
        if first:
            self._began(Beginning(workspace, spec, caller))

    async def _serve_anew(self, opener: Request) -> None:
        """Begin again after a wait for room, in which rights and files may have changed, or the request have ended."""
        if self._next() == opener:
            await self._serve(opener)

    async def _workspace_of(self, participant: Participant) -> Workspace:
        """Return a person's folders. Another's idle sandbox ends first, and their own comes back if it was parked."""
        if participant.number in self._parked:
            await self._retire_between_turns()
            self._workspace, self._live = self._parked.pop(participant.number, (None, None))
        if not (self._workspace and self._workspace.serves(participant)):
            await self._retire_between_turns()
            self._workspace = Workspace(self._host.home, self._session_id, participant)
        return self._workspace

    def _park(self) -> None:
        """Set the sandbox aside if it has background work, so that it stays its person's while others take turns."""
        if self._workspace and self._live and self._live.has_background_work:
            number, parked = self._workspace.participant.number, (self._workspace, self._live)
            self._live.mark(SlotState.PARKED)
            self._parked[number], self._workspace, self._live = parked, None, None
            self._host.supervisor.spawn(
                f"background of session {self._session_id}", partial(self._mind, number, parked)
            )

    async def _mind(self, number: int, parked: tuple[Workspace, LiveSandbox]) -> None:
        """End a parked sandbox once its work is over or its person has lost rights, unless a turn takes it first."""
        live = parked[1]
        while self._parked.get(number) is parked:
            if not (live.has_background_work and live.worth_keeping()):
                await live.stop()
                if self._parked.get(number) is parked:
                    del self._parked[number]
                self._record_others()
                self._wake.set()
            await self._host.clock.sleep(PARKED_POLL_SECONDS)

    async def _start_ahead(self, like: Beginning) -> None:
        try:
            workspace = await self._workspace_of(Participant(self._session_id, 1, None))
            spec = workspace.spec_like(like.spec, like.workspace)
            await self._wait_for_slot(PoolSlot(self._wake, background=True))
            await self._start(workspace, spec, like.caller)
        except (UserError, OSError):  # The first message meets it again, and has someone to tell.
            await self._retire()
        finally:
            self._give_up_slot()

    async def _follow(self, turn: Turn, live: LiveSandbox, workspace: Workspace) -> None:
        try:
            if not await turn.run(live.sandbox, workspace.mailbox, self._wake):
                await self._retire_between_turns()
        except BrokenMailbox as error:
            await self._retire()
            workspace.mailbox.set_aside()
            if exceeded := live.sandbox.watch.exceeded:
                self._host.results.fail(turn.opener, exceeded, "limit")
            else:
                self._host.results.crash(turn.opener, str(error))
        except SandboxEndedError:
            await self._retire()
            self._host.disk.check()
            if exceeded := live.sandbox.watch.exceeded:  # Another try would only do the same.
                self._host.results.fail(turn.opener, exceeded, "limit")
            else:
                self._host.results.crash(turn.opener, await live.sandbox.cause())
        except (DiskFullError, OSError):
            await self._retire()  # If this sandbox filled the disk, that frees it again.
            if not (exceeded := live.sandbox.watch.exceeded):
                raise
            self._host.results.fail(turn.opener, exceeded, "limit")

    async def _recover(self, workspace: Workspace, latest: int | None) -> None:
        """Take what the runner of the latest turn left, which may finish a turn that the last host began.

        No other person's mailbox is read, since its rows could claim to be that turn's.
        """
        own = latest in (None, workspace.participant.number)
        mailbox = workspace.mailbox if own else Mailbox(mailbox_folder(workspace.root, latest or 1))
        if latest not in self._parked:
            try:
                for _ in range(5):  # A killed host's sandbox may hold its lock for a moment longer.
                    if await self._host.results.collect(self._session_id, mailbox) is not None:
                        break
                    await asyncio.sleep(0.05)
            except BrokenMailbox:
                mailbox.set_aside()
            if not own:
                mailbox.clear()
        if not (own or self._live):
            workspace.mailbox.clear()
        await self._db.write(lambda: turns.end_all(self._db, self._session_id, self._host.clock.now()), durable=False)

    async def _start(self, workspace: Workspace, spec: Spec, caller: Caller) -> None:
        assert self._slot
        workspace.link_agent_folders(spec)
        self._live, self._slot = LiveSandbox(self._host, self._session_id, spec, caller, self._slot), None
        await self._live.start(workspace, lambda text: self._tell(self._next(), text))

    def _slot_for(self, caller: Caller) -> PoolSlot:
        assert caller.scope
        scope = caller.scope
        unattended = scope.session.unattended or scope.root.session.kind is SessionKind.SCHEDULED
        delegated = scope.session.kind is SessionKind.CHILD
        return PoolSlot(self._wake, unattended, caller.actor.user_id, scope.rank, delegated, scope.chat.channel)

    async def _wait_for_slot(self, wanted: PoolSlot) -> bool:
        """Have the pool admit a slot, unless it has admitted that person's already. Return whether that took time."""
        if self._slot and (self._slot.user_id, self._slot.rank) == (wanted.user_id, wanted.rank):
            return False
        self._give_up_slot()
        self._slot = wanted
        self._host.pool.ask(wanted)
        if not self.queued:
            return False
        try:
            self._stay_queued()
            await wanted.admitted.wait()
        finally:
            self._record_queued([])
        return True

    def _stay_queued(self) -> None:
        """Mark what waits only for room as queued, and move to the admins' reserve if an admin's message is among it.

        What is still being read or routed stays unmarked, so that it wakes its session, which may be another by then.
        """
        assert self._slot
        self._record_queued(waiting := requests.open_in(self._db, self._session_id))
        askers = {each.user_id for each in waiting} - {self._slot.user_id}
        if any(user.admin for each in askers if (user := users.get(self._db, each))):
            self._host.pool.promote(self._slot)

    def _record_queued(self, queued: list[Request]) -> None:
        with suppress(UserError):  # The disk is full. The mark only saves work, and a sweep finds what it hides.
            self._db.write_soon(partial(requests.set_queued, self._db, self._session_id, queued))

    def _give_up_slot(self) -> None:
        if slot := self._slot:
            self._slot = None
            self._host.pool.leave(slot)

    async def _idle(self, longest: timedelta) -> Request | None:
        """Keep the sandbox until the next request, or until it is no longer worth keeping."""
        assert self._live
        clock = self._host.clock
        until = clock.awake() + longest
        self._live.mark(SlotState.IDLE)
        self._live.sandbox.watch.rest()
        while clock.awake() < until and self._live.worth_keeping():
            await clock.sleep((until - clock.awake()).total_seconds(), self._wake)
            if opener := self._next():
                return opener
        await self._retire_between_turns()
        return None

    async def _retire_between_turns(self) -> None:
        """Stop the sandbox if what the last turn left running has gone past a limit."""
        live = self._live
        await self._retire()
        if live and self._turn and live.sandbox.watch.exceeded:
            self._tell(self._turn.opener, live.sandbox.watch.exceeded)

    def _tell(self, request: Request | None, text: str) -> None:
        def write(place: Place) -> None:
            with self._db.transaction():
                outbox.notify_private(self._db, self._host.clock.now(), place, text)
            HostLock(self._host.home).ring()

        if request and not request.kind.scheduled and request.kind is not Kind.DELEGATION:
            with suppress(UserError):  # The disk is full, which the next turn says.
                self._db.write_soon(partial(write, request.answer_place))

    async def _retire(self) -> None:
        live, self._live = self._live, None
        if live:
            await live.stop()
            self._record_others()

    def _record_others(self) -> None:
        """Keep the session marked as live when one of its sandboxes has ended and another has not."""
        if other := self._live or next((parked for _, parked in self._parked.values()), None):
            other.record(live=True)
