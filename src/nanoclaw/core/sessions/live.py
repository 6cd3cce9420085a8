"""A session's running sandbox, with its slot in the pool, its link and its proxy."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nanoclaw.core.errors import UserError
from nanoclaw.core.sandbox.spec import Sandbox, Spec
from nanoclaw.core.sessions.caller import Caller, TurnScope
from nanoclaw.core.sessions.link import Link
from nanoclaw.core.sessions.pool import PoolSlot, SlotState
from nanoclaw.core.sessions.turn import Turn
from nanoclaw.core.sessions.workspace import Workspace
from nanoclaw.core.store import agents, sessions, users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.ids import SessionId, UserId
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.core.store.users import Rank

if TYPE_CHECKING:
    from nanoclaw.core.host import Host


class LiveSandbox:
    """A running sandbox, which is one person's for life.

    Its slot is woken when it rings or ends. Calls from it are made in its latest turn.
    """

    sandbox: Sandbox  # Once `start` has returned.
    link_folder: Path

    def __init__(
        self,
        host: "Host",
        session_id: SessionId,
        spec: Spec,
        caller: Caller,
        slot: PoolSlot,
    ) -> None:
        assert caller.scope
        self._host = host
        self.session_id = session_id
        self.spec = spec
        self._caller = caller
        self.scope = caller.scope
        self._slot = slot
        self._turn: Turn | None = None
        self._stopping = asyncio.Lock()
        self.acknowledged = 0  # How far its mailbox had been read when its latest turn ended.
        self._unclaimed = caller.scope.session.id != session_id  # It was started ahead, like another session's.
        self._teardown = AsyncExitStack()
        self.on_turn: list[Callable[[], None]] = []  # Called as each turn begins.

    async def start(self, workspace: Workspace, tell: Callable[[str], None]) -> None:
        """Start the sandbox, whose slot has been admitted. Call `stop` however it ends."""
        host, teardown, self.link_folder = self._host, self._teardown, workspace.link
        teardown.callback(host.pool.leave, self._slot)
        session = sessions.get(host.db, self.session_id)
        workspace.mailbox.prepare(session.acknowledged if session else 0)
        teardown.callback(workspace.mailbox.close)
        link = Link(workspace.link, lambda name, arguments: host.calls.answer(self.turn(), name, arguments))
        teardown.push_async_callback(link.close)
        await link.open()
        teardown.callback(self.record, live=False)
        for companion in host.companions:
            await teardown.enter_async_context(companion(self))
        spec = replace(self.spec, session_id=self.session_id, for_admin=self._slot.rank is Rank.ADMINS)
        self.sandbox = await host.driver.start(spec, tell)
        teardown.push_async_callback(self.sandbox.stop)
        teardown.callback(host.supervisor.spawn(f"doorbell of session {self.session_id}", self._listen).cancel)
        self.record(live=True)

    async def stop(self) -> None:
        async with self._stopping:
            await self._teardown.aclose()

    def turn(self) -> Turn | None:
        """Return its latest turn, which may have ended."""
        return self._turn

    @property
    def has_background_work(self) -> bool:
        return bool(self._turn and self._turn.background)

    def begin_turn(self, turn: Turn) -> None:
        self._turn = turn
        for listener in self.on_turn:
            listener()

    def serves(self, scope: TurnScope) -> bool:
        """Whether it is this person's, at this rank. One that was started ahead is nobody's until its first turn."""
        return self._unclaimed or _person(scope) == _person(self.scope)

    def suits(self, spec: Spec, scope: TurnScope) -> bool:
        """Whether the next turn can run in it. If so, one that was started ahead becomes that person's."""
        if not (spec == self.spec and self.serves(scope) and self._is_current(scope.agent)):
            return False
        if self._unclaimed:
            if not self._host.pool.assign(self._slot, *_person(scope)):
                return False
            self._adopt(scope)
        self.scope = scope
        return True

    def worth_keeping(self) -> bool:
        """Whether to keep it while it is idle."""
        db, user = self._host.db, self.scope.user
        session, turn = sessions.get(db, self.session_id), self.turn()
        if (
            session and session.closed_at and not (turn and session.kind is SessionKind.CHILD)
        ):  # A child's lingers for a moment.
            return False
        if user and not self._unclaimed and ((now := users.get(db, user.id)) is None or now.role is not user.role):
            return False  # What they left running must not keep rights that they lost.
        agent = agents.find(db, self.scope.agent.name)
        return agent is not None and self._is_current(agent)

    def mark(self, state: SlotState) -> None:
        self._host.pool.mark(self._slot, state)

    def record(self, *, live: bool) -> None:
        with suppress(UserError):  # Only `ncl status` reads it, so a full disk need not stop anything here.
            db = self._host.db
            db.write_soon(lambda: db.update("sessions", self.session_id, live=live))

    def _adopt(self, scope: TurnScope) -> None:
        user_id, rank = _person(scope)
        name = scope.user.name if scope.user else ""
        actor = replace(self._caller.actor, person=name, session_id=self.session_id, user_id=user_id, rank=rank)
        self._caller, self._unclaimed = Caller(actor, scope), False

    def _is_current(self, agent: Agent) -> bool:
        same = (agent.id, agent.restarts) == (self.scope.agent.id, self.scope.agent.restarts)
        ending = self._stopping.locked() or self._slot.state is SlotState.EVICTED
        return same and self.sandbox.alive and not ending

    @property
    def actor(self) -> Actor:
        """Who acts in it now. Between turns, that is the last turn's person."""
        return (self.turn() or self._caller).actor

    async def _listen(self) -> None:
        while await self.sandbox.listen():
            self._slot.wake.set()
        self._slot.wake.set()


def _person(scope: TurnScope) -> tuple[UserId | None, Rank]:
    return scope.user.id if scope.user else None, scope.rank
