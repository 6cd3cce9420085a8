"""Set-up, stopping, pruning and the service."""

import logging
import os
import plistlib
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from nanoclaw.cli import host_log
from nanoclaw.core.clock import Clock
from nanoclaw.core.commands.call import Call as CommandCall
from nanoclaw.core.commands.shell import run_words
from nanoclaw.core.home import Home
from nanoclaw.core.sessions import manager as sessions
from nanoclaw.testing.clock import MovableClock
from nanoclaw.testing.install import until
from nanoclaw.tools.maintenance import pruning
from nanoclaw.tools.maintenance.service import Systemd, service_for
from tests.fakes.vendor import Call, Hold
from tests.heavy import need
from tests.install import gone

DENIED = "permission denied while trying to connect to the Docker daemon socket"


def log(install):
    return (install.home.logs / "host.log").read_text()


@pytest.mark.heavy
def test_a_stop_finishes_the_running_turn_and_leaves_new_messages_to_the_next_start(install, vendor):
    api = install.serve()
    vendor.script(step := Hold(Call("bash", {"command": "echo finished"})), lambda request: request.results[0])
    api.post("work")
    assert step.reached.wait(60)
    install.process.terminate()
    until(lambda: "running turn" in log(install))
    late = api.post("meanwhile", "other")
    api.post("/compact")  # It waits behind the running turn, and cannot join it.
    step.release()
    assert install.process.wait(20) == 0
    assert install.query("SELECT outcome FROM requests WHERE session_id ORDER BY id") == [
        ("answered",),
        (None,),
        (None,),
    ]
    assert install.query("SELECT count(*) FROM turns") == [(1,)]
    assert install.query("SELECT count(*) FROM outbox") == [(0,)]

    api = install.serve()
    assert api.outcome(late, "other") == "answered"
    assert ["finished" in text for text in api.texts("agent")] == [True]

    vendor.default = lambda request: Hold("never")
    api.post("endless", "third")
    until(lambda: "endless" in vendor.requests[-1].last)
    install.process.terminate()
    until(lambda: log(install).count("running turn") == 2)
    install.process.terminate()
    assert install.process.wait(sessions.DRAIN_SECONDS / 2) == 0


def test_a_turn_that_outlasts_the_wait_resumes_at_the_next_start(install, host, vendor, monkeypatch):
    parts, start = [], sessions.Sessions.__init__
    monkeypatch.setattr(sessions.Sessions, "__init__", lambda self, *more: parts.append(self) or start(self, *more))
    monkeypatch.setattr(sessions, "DRAIN_SECONDS", 0.2)
    vendor.script(step := Hold("never"), "resumed")
    message = host.start().post("work")
    assert step.reached.wait(60)
    host.run(parts[0].drain())
    host.stop()
    api = host.start()
    assert api.outcome(message) == "answered"
    assert api.texts("agent") == ["resumed"]


def test_the_log_rotates_and_only_three_old_files_are_kept(install, monkeypatch):
    monkeypatch.setattr(host_log, "LOG_BYTES", 1000)
    monkeypatch.setattr(logging, "basicConfig", lambda level, handlers: made.extend(handlers))
    monkeypatch.setattr(logging, "raiseExceptions", True)
    monkeypatch.setattr(logging.getLogger("nanoclaw"), "setLevel", lambda level: None)
    made = []
    host_log.start_log(CommandCall(install.home, Clock()))
    with closing(made[0]) as file:
        for _ in range(100):
            file.handle(logging.makeLogRecord({"msg": "x" * 100, "levelname": "INFO"}))
    assert sorted(path.name for path in install.home.logs.iterdir()) == ["host.log", *(f"host.log.{n}" for n in "123")]


def age(*paths):
    for path in paths:
        os.utime(path, (then := time.time() - 40 * 86400, then), follow_symlinks=False)


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")
    return path


def test_pruning_takes_only_what_nothing_will_read_again(install, host, vendor, tmp_path):
    home, outside = install.home, made(tmp_path / "outside/file")
    api = host.start()
    api.command("groups create", name="gone")
    vendor.script(
        Call("bash", {"command": "echo hi > /tmp/kept.txt"}),
        Call("send_message", {"text": "Here.", "files": ["/tmp/kept.txt"]}),
        "sent",
    )
    api.ask("one", "open")
    vendor.script(
        Call("bash", {"command": f"cd /workspace/session; ln -s {outside.parent} out; mkdir -m 0 shut"}), "ok"
    )
    api.ask("two", "closed")
    api.ask("three", "just-closed")
    api.ask("four", "deleted", group="gone")
    api.ask("/clear", "closed")
    api.ask("/clear", "just-closed")
    api.command("groups delete", group="gone")
    api.command("memory save", name="rule", description="A rule", text="Be brief.", group="assistant")
    host.stop()
    with closing(CommandCall(home, Clock())) as call:
        call.db.run("UPDATE sessions SET closed_at = '2020-01-01T00:00:00+00:00' WHERE id = 2")
        call.db.run("UPDATE sessions SET created_at = '2020-01-01T00:00:00+00:00'")

    (sent,) = home.files.iterdir()
    doomed = [
        *(home.sessions / "2", home.sessions / "4", made(home.sessions / "1/mailbox/broken/outbound.db").parent),
        *(made(home.files / "orphan"), made(home.data / "runtime/old/bin/ncl").parents[1]),
        *(made(home.data / "migrated/format-1.db"), made(home.data / "tmpleft/snapshot").parent),
    ]
    doomed += [home.sessions / "5", home.work / "5/1"]  # Made ahead, for a conversation that never came.
    for session in (home.sessions / "1", home.sessions / "3"):  # A sandbox's start makes these anew.
        doomed += [session / name for name in ("link", "context", "mailbox", "attachments", "memory-before.md")]
        doomed += [session / "session/home", session / "session/attachments"]
    age(*home.root.rglob("*"))
    made(home.files / "still-arriving")
    (home.logs / pruning.SERVICE_LOG).write_bytes(bytes(pruning.LOG_BYTES + 1))
    kept = [path for path in home.root.rglob("*") if not any(map(path.is_relative_to, doomed))]
    assert {sent, home.sessions / "1/session/transcript.jsonl", home.sessions / "3"} <= set(kept)

    host.start(clock := MovableClock())
    until(lambda: clock.advance(minutes=1) or (home.logs / f"{pruning.SERVICE_LOG}.1").exists())
    assert [path for path in doomed if path.exists()] == []
    assert [path for path in (*kept, outside) if not os.path.lexists(path)] == []
    install.api.ask("again", "open")
    assert "kept.txt" in vendor.requests[-1].text


def test_set_up_fails_with_the_remedy_when_the_engine_says_permission_denied(install, tmp_path):
    (docker := made(tmp_path / "bin/docker")).write_text(f"#!/bin/sh\necho '{DENIED}' >&2; exit 1\n")
    docker.chmod(0o755)
    install.configure(sandbox__driver="docker")
    done = install.run("init", "--yes", env={"PATH": str(docker.parent)})
    assert (done.returncode, "usermod -aG docker" in done.stderr, "It works" in done.stderr) == (1, True, False)


class Manager:
    """Stand-ins for systemctl, loginctl and launchctl that take notes, and start and stop a real host."""

    def __init__(self, install, folder):
        self.install, self.folder = install, folder
        self.pid = folder / "pid"
        start = f"{sys.executable} -m nanoclaw serve </dev/null >/dev/null 2>&1 & echo $! >{self.pid}"
        stop = f"[ -e {self.pid} ] && kill $(cat {self.pid}) && rm {self.pid}"
        self.program("systemctl", f"case $2 in restart) {start};; disable) {stop};; esac")
        self.program("launchctl", f"case $1 in bootstrap) {start};; bootout) {stop};; print) [ -e {self.pid} ];; esac")
        self.program("loginctl", "echo Linger=no")

    def program(self, name, script):
        (self.folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{self.folder}/notes\n{script}\n')
        (self.folder / name).chmod(0o755)

    def ncl(self, *words):
        assert service_for(self.install.home).file.is_relative_to(self.folder.parent)
        with closing(CommandCall(self.install.home, Clock())) as call:
            return run_words(words, call, lambda _: "")

    @property
    def notes(self):
        return (self.folder / "notes").read_text().splitlines()


@pytest.fixture
def manager(install, tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NANOCLAW_HOME", str(install.home.root))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-only-in-this-shell")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(os, "geteuid", lambda: 1234)
    yield (manager := Manager(install, folder))
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int(manager.pid.read_text()), signal.SIGINT)


@pytest.mark.parametrize("system", ["Linux", "Darwin"])
@pytest.mark.heavy
def test_the_service_is_installed_answers_and_is_removed(manager, install, vendor, monkeypatch, system):
    monkeypatch.setattr("platform.system", lambda: system)
    done, file = manager.ncl("service", "install"), service_for(install.home).file
    assert done.status == 0, done.stderr
    assert len(vendor.requests) == 2
    assert not any(key in file.read_text() for key in (vendor.key, "sk-only-in-this-shell"))
    if system == "Linux":
        assert "loginctl enable-linger" in done.stdout
        assert f"systemctl --user enable {file.name}" in manager.notes
    else:
        job = plistlib.loads(file.read_bytes())
        assert job["EnvironmentVariables"]["NANOCLAW_HOME"] == str(install.home.root)
        assert job["ExitTimeOut"] > sessions.DRAIN_SECONDS
        assert f"launchctl bootstrap gui/1234 {file}" in manager.notes

    running = psutil.Process(install.ncl("status")["pid"])
    assert running.pid == int(manager.pid.read_text())
    assert manager.ncl("service", "uninstall").status == 0
    until(lambda: gone([running]))
    assert not file.exists()
    assert "No service is installed" in manager.ncl("service", "uninstall").stderr


def test_a_service_that_cannot_be_installed_leaves_no_file(manager, install):
    manager.program("systemctl", "echo Failed to connect to bus >&2; exit 1")
    assert "Failed to connect to bus" in manager.ncl("service", "install").stderr
    assert not service_for(install.home).file.exists()


@pytest.mark.parametrize("system", [False, True])
def test_systemd_reads_the_unit_as_it_was_meant_whatever_the_paths(tmp_path, monkeypatch, system):
    need(shutil.which("systemd-analyze"), "systemd-analyze is not installed (Debian's systemd)")
    (python := tmp_path / "my 100% $HOME/python").parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr("nanoclaw.tools.maintenance.service.NCL", (str(python), "-m", "nanoclaw"))
    home = Home(Path('/srv/a "b" \\c %h $USER é'))
    (unit := tmp_path / "checked.service").write_bytes(Systemd(home, system).definition())

    def verify(level):
        env = {"PATH": os.defpath, "SYSTEMD_LOG_LEVEL": level, "SYSTEMD_UNIT_PATH": str(tmp_path)}
        return subprocess.run(["systemd-analyze", "verify", unit], env=env, capture_output=True, text=True)

    for target in ("sysinit", "network-online"):
        (tmp_path / f"{target}.target").write_text("[Unit]\n")
    assert ((done := verify("info")).returncode, done.stderr) == (0, "")
    understood = verify("debug").stdout
    assert all(line in understood for line in (f"NANOCLAW_HOME={home.root}\n", "Delegate: yes", "KillMode: mixed"))
