"""Who gets a sandbox when there are too few."""

import asyncio
from unittest.mock import Mock

import pytest

from nanoclaw.core.sessions import pool as pool_module
from nanoclaw.core.sessions.pool import Pool, PoolSlot, SlotState
from nanoclaw.core.settings import Settings
from nanoclaw.core.store.users import Rank


@pytest.fixture
def pool():
    class Probe(Pool):
        def add(self, user_id, rank=Rank.GUESTS, times=1, **fields):
            slots = [PoolSlot(asyncio.Event(), user_id=user_id, rank=rank, **fields) for _ in range(times)]
            for slot in slots:
                self.ask(slot)
            return slots

    return Probe(lambda: Settings(model="a:b"))


def admitted(slots):
    return sum(slot.admitted.is_set() for slot in slots)


def test_each_has_a_share_and_forty_guests_leave_the_reserve(pool):
    assert admitted(pool.add(1, Rank.MEMBERS, times=20)) == 9
    assert admitted(pool.add(2, times=20)) == 3
    guests = [slot for number in range(10, 50) for slot in pool.add(number)]
    assert admitted(guests) == 12
    member = pool.add(3, Rank.MEMBERS)
    assert admitted(pool.add(4, Rank.ADMINS, times=8)) == 8
    pool.leave(guests[0])
    assert (admitted(member), admitted(guests)) == (1, 12)


def test_webhooks_borrow_all_the_room_and_admins_still_have_their_reserve(pool):
    hooks = pool.add(None, times=50)
    guest = pool.add(1)
    assert (admitted(hooks), admitted(guest)) == (32, 0)
    pool.leave(hooks[0])
    assert (admitted(hooks), admitted(guest)) == (32, 1)
    assert admitted(pool.add(2, Rank.ADMINS, times=20)) == 8


def test_a_full_share_retires_that_persons_own_idle_sandbox(pool):
    slots = [*pool.add(1), *pool.add(2, times=3)]
    for slot in slots:
        pool.mark(slot, SlotState.IDLE)
    (ahead,) = pool.add(None)
    assert not pool.assign(ahead, 2, Rank.GUESTS) and pool.assign(ahead, 1, Rank.GUESTS)
    fourth = pool.add(2)
    assert [slot.state is SlotState.EVICTED for slot in slots] == [False, True, False, False]
    assert not admitted(fourth)
    pool.leave(slots[1])
    assert admitted(fourth)


def test_waiting_counts_towards_a_share_but_never_starves_what_it_waits_for(pool):
    for slot in pool.add(1, times=3):
        pool.mark(slot, SlotState.WAITING)
    assert not admitted(pool.add(1))
    assert admitted(pool.add(1, times=5, delegated=True)) == 3


def test_people_and_channels_take_turns_however_long_one_line_is(pool):
    flood = pool.add(1, Rank.ADMINS, times=1000, channel="http")
    others = [*pool.add(1, Rank.ADMINS, channel="terminal"), *pool.add(2, Rank.ADMINS, channel="http")]
    for slot in flood[:3]:
        pool.leave(slot)
    assert (admitted(others), admitted(flood)) == (2, 33)


def test_a_slot_that_leaves_looks_at_few_of_those_that_wait(pool, monkeypatch):
    slots = [slot for number in range(2000) for slot in pool.add(number // 2, Rank.MEMBERS)]
    monkeypatch.setattr(pool_module, "_rivals", counted := Mock(wraps=pool_module._rivals))
    pool.leave(slots[0])
    assert admitted(slots) == 25 and counted.call_count < 10
