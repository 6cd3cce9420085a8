"""The folder of a conversation that stays open does not grow without bound."""

import os
import time

from nanoclaw.testing.clock import MovableClock
from nanoclaw.testing.install import until
from nanoclaw.tools.maintenance import idle_sessions, pruning
from tests.cast import bash, relay
from tests.in_process import write


def test_an_idle_group_keeps_only_what_its_people_stored_and_carries_on(
    install, host, platform, vendor, tmp_path, monkeypatch
):
    def say(person, chat, *steps, text="go"):
        vendor.script(*steps)
        count = len(platform.texts)
        host.run(platform.write(text, person, chat, direct=chat == "direct", mentioned=True))
        return until(lambda: platform.texts[count:])[0]

    def age(days, *paths):
        for path in paths:
            os.utime(path, (then := time.time() - days * 86400, then), follow_symlinks=False)

    host.start(channels=[platform])
    root = install.home.sessions / "1"
    until(lambda: platform.inbox)
    say("member", "room", "first")
    for _ in range(3):
        say("admin", "room", bash("echo mine > ~/mine"), "done")
        say("admin", "room", "a summary", text="/compact")
    say("admin", "direct", "busy")
    host.stop()

    own, outside = root / "session-2", tmp_path / "outside/0123abcd.txt"
    write(outside, "not ours")
    (root / "session/output").symlink_to(outside.parent)
    days = {"output/aaaaaaaa.txt": 0, "output/bbbbbbbb.txt": 2, "output/cccccccc.txt": 3, "output/notes.txt": 40}
    for name in (*days, ".0123456789abcdef.tmp"):
        write(own / name, "x" * 100)
    age(40, outside, *install.home.sessions.rglob("*"))
    for name, old in days.items():
        age(old, own / name)
    monkeypatch.setattr(idle_sessions, "MAX_KEPT_BYTES", 250)

    platform.inbox = None
    host.start(clock := MovableClock(), channels=[platform])
    until(lambda: platform.inbox)
    say("admin", "direct", "its sandbox runs")
    age(40, (busy := install.home.sessions / "2") / "link")
    log = install.home.logs / pruning.SERVICE_LOG  # It is rotated last.
    log.write_bytes(bytes(pruning.LOG_BYTES + 1))
    clock.advance(minutes=2)
    until(log.with_suffix(".log.1").exists)

    left = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}
    kept = ("transcript.jsonl", "transcript.3.jsonl", "home/mine", *days.keys() - {"output/cccccccc.txt"})
    assert left == {"session/transcript.jsonl", *(f"session-2/{name}" for name in kept)}
    assert sorted(path.name for path in root.iterdir()) == ["session", "session-2"]
    assert outside.exists() and (busy / "mailbox/in/inbound.db").exists()
    say("member", "room", "second")
    assert "first" in vendor.requests[-1].text
    assert "mine" in say("admin", "room", bash("cat ~/mine"), relay)
