"""The cap on live sandboxes, and each person's share of it. Past either, work queues and idle sandboxes are retired."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from nanoclaw.core.settings import Settings
from nanoclaw.core.store.ids import UserId
from nanoclaw.core.store.users import Rank


class SlotState(Enum):
    BUSY = auto()
    WAITING = auto()  # For a person or another agent. It is outside the cap, so it cannot starve the one it waits for.
    PARKED = auto()  # It has background work and no turn. That has a cap and shares of its own.
    IDLE = auto()
    EVICTED = auto()


@dataclass(eq=False)
class PoolSlot:
    """One session's claim, for one person or for nobody. `wake` is set when it is evicted."""

    wake: asyncio.Event
    background: bool = False
    user_id: UserId | None = None
    rank: Rank = Rank.GUESTS
    delegated: bool = False  # It works for another slot, which may be waiting for it.
    channel: str = ""
    state: SlotState = SlotState.BUSY
    admitted: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def has_share(self) -> bool:
        """Whether shares limit it. Work for nobody, such as a webhook's, may borrow all the room that is free."""
        return self.user_id is not None and self.rank is not Rank.ADMINS


# The slots of one person on one channel, oldest first. Lines take turns, so that a long one holds up no other.
Line = dict[PoolSlot, None]


class Pool:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._taken: list[PoolSlot] = []  # Least recently used first.
        self._queue: dict[PoolSlot, Rank] = {}  # With the rank at which each waits.
        self._lines: dict[tuple[bool, int, bool], dict[object, Line]] = {}  # The same slots, by precedence.

    def has_room(self) -> bool:
        """Whether there is free room, or room that an idle sandbox can make."""
        busy = sum(slot.state is SlotState.BUSY for slot in self._taken)
        return not self._queue and busy + 1 < self._settings().sandbox.max_live

    def ask(self, slot: PoolSlot) -> None:
        """Queue a slot. Its `admitted` is set as soon as there is room, which may be at once."""
        self._enqueue(slot, slot.rank)
        self._balance()

    def promote(self, slot: PoolSlot) -> None:
        """Admit a queued slot as if it were an admin's, because an admin's message waits behind it."""
        if self._queue.get(slot, Rank.ADMINS) is not Rank.ADMINS:
            self._dequeue(slot)
            self._enqueue(slot, Rank.ADMINS)
            self._balance()

    def assign(self, slot: PoolSlot, user_id: UserId | None, rank: Rank) -> bool:
        """Give a slot that was nobody's to a person. Return False if their share has no room for it."""
        others = [each for each in self._taken if each is not slot]
        if _full_share(replace(slot, user_id=user_id, rank=rank), others, self._settings()) is not None:
            return False
        slot.user_id, slot.rank = user_id, rank
        return True

    def mark(self, slot: PoolSlot, state: SlotState) -> None:
        if slot in self._taken:
            slot.state = state
            self._taken.remove(slot)
            self._taken.append(slot)
            self._balance()

    def make_room(self) -> bool:
        """Evict an idle sandbox, for a driver that is full below the cap. Return whether one is on its way out."""
        return any(each.state is SlotState.EVICTED for each in self._taken) or _evict_one(self._taken, [*self._taken])

    def leave(self, slot: PoolSlot) -> None:
        if slot in self._taken:
            self._taken.remove(slot)
        if slot in self._queue:
            self._dequeue(slot)
        self._balance()

    def _enqueue(self, slot: PoolSlot, rank: Rank) -> None:
        self._queue[slot] = rank
        self._lines.setdefault(_precedence(slot, rank), {}).setdefault(_line(slot), {})[slot] = None

    def _dequeue(self, slot: PoolSlot) -> None:
        """Take a slot out of its line, and send the rest of that line to the back."""
        lines = self._lines[_precedence(slot, self._queue.pop(slot))]
        del (line := lines.pop(_line(slot)))[slot]
        if line:
            lines[_line(slot)] = line

    def _balance(self) -> None:
        settings = self._settings()
        staying = [slot for slot in self._taken if slot.state is not SlotState.EVICTED]
        for precedence in sorted(self._lines):
            while slot := self._next_with_room(self._lines[precedence].values(), staying, settings):
                staying.append(slot)
                if _rivals(slot, self._queue[slot], self._taken, settings) is None:  # Or an evicted one is still there.
                    self._dequeue(slot)
                    self._taken.append(slot)
                    slot.admitted.set()
        while len(_counted(staying)) > settings.sandbox.max_live and _evict_one(staying, staying):
            pass

    def _next_with_room(self, lines: Iterable[Line], staying: list[PoolSlot], settings: Settings) -> PoolSlot | None:
        """Return the first slot for which there is room, or for which an idle one is evicted.

        It looks no further than the room that is left, however many wait.
        """
        for line in lines:
            if slot := next((each for each in line if each not in staying), None):
                while (rivals := _rivals(slot, self._queue[slot], staying, settings)) and _evict_one(rivals, staying):
                    pass
                if rivals is None:
                    return slot
                if any(each.user_id != slot.user_id for each in rivals):  # What is full is not its own share.
                    break
        return None


def _precedence(slot: PoolSlot, rank: Rank) -> tuple[bool, int, bool]:
    """Return the queue's sort key: messages before tasks, then by rank, and people before webhooks."""
    return slot.background, list(Rank).index(rank), slot.user_id is None


def _line(slot: PoolSlot) -> object:
    return slot.user_id, slot.channel, slot.delegated


def _rivals(slot: PoolSlot, rank: Rank, taken: list[PoolSlot], settings: Settings) -> list[PoolSlot] | None:
    """Return the slots of which one must leave before this one enters, or None if there is room."""
    capacity, counted = settings.sandbox.max_live, _counted(taken)
    if rank is Rank.ADMINS:
        # Where others are at work in the admins' reserve, it is made good on top of the cap. No turn is cut short.
        busy = sum(each.state is SlotState.BUSY and each.rank is not Rank.ADMINS for each in counted)
        capacity += max(0, busy - max(1, int(settings.shares.together(capacity) + 1e-9)))
    elif (sharing := _full_share(slot, taken, settings)) is not None:
        return sharing
    return counted if len(counted) >= capacity else None


def _full_share(slot: PoolSlot, taken: list[PoolSlot], settings: Settings) -> list[PoolSlot] | None:
    """Return the slots that fill this person's share, or that of all non-admins. None if both have room."""
    if not slot.has_share:
        return None
    own = [
        each
        for each in taken
        if each.user_id == slot.user_id
        and each.state is not SlotState.PARKED
        and not (each.state is SlotState.WAITING and (slot.delegated or each.delegated))  # Jobs have their own shares.
    ]
    together = [each for each in _counted(taken) if each.has_share]
    if not settings.shares.allow_one_more(slot.rank, settings.sandbox.max_live, len(own), 0):
        return own
    return None if settings.shares.allow_one_more(slot.rank, settings.sandbox.max_live, 0, len(together)) else together


def _counted(slots: list[PoolSlot]) -> list[PoolSlot]:
    return [slot for slot in slots if slot.state not in (SlotState.WAITING, SlotState.PARKED)]


def _evict_one(candidates: list[PoolSlot], staying: list[PoolSlot]) -> bool:
    """Evict the candidate that has been idle longest, and return whether there was one."""
    if slot := next((each for each in candidates if each.state is SlotState.IDLE), None):
        slot.state = SlotState.EVICTED
        slot.wake.set()
        staying.remove(slot)
    return slot is not None
