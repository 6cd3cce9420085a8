"""Conversations that wait for a sandbox, and requests that come in a burst."""

import asyncio
import gc
import weakref

from nanoclaw.cli import collector
from nanoclaw.http.turnstile import Turnstile
from nanoclaw.testing.install import Api, until
from tests.cast import Cast
from tests.fakes.vendor import Hold


def test_those_that_wait_hold_nothing_and_are_served_as_things_stand_when_their_turn_comes(install, host, vendor):
    install.configure(sandbox__max_live=1)
    vendor.script(first := Hold("First."))
    vendor.default = "Later."
    api = host.start()
    api.post("hello", "first")
    first.reached.wait(60)
    api.command("users create", name="Ann")
    ann = Api(api.url, api.command("tokens create", name="ann", user="Ann"))
    for number in range(15):
        assert ann.request(f"/v1/chats/c{number}/messages", {"text": f"hello {number}"})[0] == 202
    until(lambda: install.query("SELECT sum(queued) FROM requests") == [(15,)])
    assert [each.name for each in install.home.sessions.iterdir()] == ["1"]

    for number in range(1, 15):
        ann.request(f"/v1/chats/c{number}/messages", {"text": "/stop"})
    until(lambda: install.query("SELECT count(*) FROM requests WHERE outcome = 'stopped'") == [(14,)])
    install.configure(timezone="Asia/Tokyo")
    first.release()
    until(lambda: not install.query("SELECT 1 FROM requests WHERE outcome IS NULL"))
    assert len(vendor.requests) == 2 and "hello 0" in vendor.requests[1].last
    assert "Asia/Tokyo" in vendor.requests[1].raw.decode()


def test_a_message_that_is_routed_away_from_a_waiting_session_is_answered(install, host, platform, vendor, monkeypatch):
    monkeypatch.setattr("nanoclaw.core.host.SWEEP_SECONDS", 3600)
    install.configure(sandbox__max_live=1)
    cast = Cast(api := host.start(channels=[platform]), vendor).hire("lawyer")
    api.command("wirings create", chat="test:room", group="lawyer")
    api.command("wirings route", chat="test:room", by="description")
    cast.script("assistant", first := Hold("First."))
    host.run(platform.write("hello", chat="direct"))
    first.reached.wait(60)
    host.run(platform.write("@assistant and me?", "member"))
    until(lambda: install.query("SELECT sum(queued) FROM requests") == [(1,)])
    cast.script("router", "lawyer")
    host.run(platform.write("is this contract fair?", "member"))
    until(lambda: cast.requests("router") and not install.query("SELECT 1 FROM requests WHERE unrouted"))
    first.release()
    until(lambda: cast.requests("lawyer"))


async def test_a_burst_passes_in_order_and_holds_up_no_other_caller_or_gate():
    turnstile, passed = Turnstile(), []

    async def enter(name, gate, caller):
        passed.append((name, await turnstile.enter(gate, caller)))

    burst = [enter(number, "members", "ann") for number in range(100)]
    await asyncio.gather(*burst, enter("ben", "members", "ben"), enter("admin", "admins", "cy"))
    assert passed[:4] == [(0, False), ("admin", False), (1, True), ("ben", True)]
    assert [name for name, _ in passed[4:]] == list(range(2, 100))


async def test_what_survives_a_slow_collection_is_passed_by_and_collected_later(monkeypatch, request):
    class Cycle:
        def __init__(self):
            self.itself = self

    thresholds, callbacks = gc.get_threshold(), [*gc.callbacks]

    def restore():
        gc.callbacks[:] = callbacks
        gc.set_threshold(*thresholds)
        gc.unfreeze()

    request.addfinalizer(restore)
    monkeypatch.setattr(collector, "LONGEST_SECONDS", -1)
    monkeypatch.setattr(collector, "THAW_SECONDS", 0)
    collector.Collector().start()
    alive = weakref.ref(cycle := Cycle())
    gc.collect()
    del cycle
    gc.collect()
    assert alive()
    await asyncio.sleep(0.01)
    assert not alive()
