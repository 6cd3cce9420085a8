"""The stream's two ends when something is wrong: a silent peer, a network, a runner that breaks its mailbox."""

import asyncio
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.mailbox import BrokenMailbox, Mailbox
from nanoclaw.core.sandbox.spec import Mount, SandboxError, Spec
from nanoclaw.drivers import mailbox_copy
from nanoclaw.drivers.container import driver as containers
from nanoclaw.drivers.mailbox_copy import MailboxCopy
from nanoclaw.drivers.streamed import StreamedSandbox
from nanoclaw.protocol import layout
from nanoclaw.protocol.link import CALLS_SOCKET
from nanoclaw.protocol.mailbox import OutFile
from nanoclaw.protocol.tunnel import HEADER, Isolation, Kind
from nanoclaw.runner.relay_mailbox import RelayMailbox
from tests.containers import BASE, need_podman
from tests.heavy import need

SLEEPER = Spec("test", (), command=("sleep", "99"), workdir="/tmp")


@pytest.fixture
def podman(tmp_path):
    need_podman()
    return containers.Containers(Home(tmp_path), "podman", BASE)


def test_rows_and_files_cross_once_and_nothing_else_of_the_outbound_folder_does(tmp_path):
    (host := Mailbox(tmp_path)).prepare(7)
    copy, relay = MailboxCopy(host.inbound, host.outbound), RelayMailbox(tmp_path / "i", out := tmp_path / "o")
    relay.put_inbound(copy.inbound())
    relay.put_outbound(*copy.outbound())
    (out / "files/deep").mkdir()
    (out / "files/deep/sent").write_text("sent")
    (out / "files/unnamed").write_text("unnamed")
    (out / "files/link").symlink_to(out / "files/unnamed")
    files = [{"path": path, "name": "a"} for path in ("deep/sent", "link", "missing", "../outbound.db", "deep")]
    with closing(sqlite3.connect(out / "outbound.db")) as runner, runner:
        runner.execute("INSERT INTO outbound (turn, kind, extra) VALUES (1, 'end', ?)", [json.dumps({"files": files})])
    assert [copy.store(payload) for payload in relay.changes()] == [False, True]
    assert [row.seq for row in host.read(after=7)] == [8]
    assert [path.read_text() for path in (host.outbound / "files").rglob("*") if path.is_file()] == ["sent"]
    assert not list(relay.changes())

    copy.store(b"files/../../escaped\0x")
    assert not list(tmp_path.rglob("escaped"))
    with pytest.raises(ValueError, match="journal"):
        copy.store(b"outbound.db-journal\0x")
    (out / "outbound.db").write_text("rubbish" * 100)
    copy.store(*relay.changes())
    with pytest.raises(BrokenMailbox, match="not a database"):
        host.read(after=8)


@pytest.mark.heavy
async def test_a_relay_that_hears_nothing_for_its_lease_ends_its_sandbox(podman, monkeypatch):
    monkeypatch.setattr(containers, "Isolation", lambda: Isolation(lease_seconds=1))
    monkeypatch.setattr("nanoclaw.core.sandbox.limits.MEASURE_SECONDS", 99)
    monkeypatch.setattr(StreamedSandbox, "_keep_lease", lambda self: asyncio.Event().wait())
    assert await (await podman.start(SLEEPER)).cause() == "exit status 0"


async def test_a_host_that_hears_nothing_for_the_lease_gives_the_sandbox_up():
    ours, silent = socket.socketpair()
    reader, writer = await asyncio.open_unix_connection(sock=ours)
    stream = SimpleNamespace(reader=reader, writer=writer, end=lambda: asyncio.sleep(0, "ended"))
    with silent:
        sandbox = StreamedSandbox(SLEEPER, stream, (), Isolation(lease_seconds=0.1))
        assert not await sandbox.ready()
    assert "did not answer for 0.1 seconds" in await sandbox.cause()


@pytest.mark.heavy
async def test_a_sandbox_that_was_given_a_network_interface_does_not_start(podman, monkeypatch):
    """The interface lies in a network namespace of the test's own, and leads nowhere."""
    need(os.geteuid() == 0 and shutil.which("ip"), "making a network namespace takes root and iproute2")
    namespace = f"nanoclaw-{uuid.uuid4().hex[:8]}"
    subprocess.run(["ip", "netns", "add", namespace], check=True)
    try:
        subprocess.run(["ip", "-n", namespace, "link", "add", "stray", "up", "type", "bridge"], check=True)
        options = [each.replace("network=none", f"network=ns:/run/netns/{namespace}") for each in containers.ISOLATION]
        monkeypatch.setattr(containers, "ISOLATION", options)
        with pytest.raises(SandboxError, match="network interface stray"):
            await podman.start(SLEEPER)
    finally:
        subprocess.run(["ip", "netns", "delete", namespace], check=True)


@pytest.mark.parametrize(
    "paths", [[f"files/{n}" for n in range(40)], [f"files/{n}/{'a/' * 10}b" for n in range(4)]], ids=["many", "deep"]
)
def test_a_relay_may_send_any_number_of_files_but_not_pile_them_up(tmp_path, monkeypatch, paths):
    monkeypatch.setattr(mailbox_copy, "MAX_WAITING_BYTES", 20 * mailbox_copy.ENTRY_BYTES)
    monkeypatch.setattr(mailbox_copy, "MEASURE_AFTER_BYTES", 4 * mailbox_copy.ENTRY_BYTES)
    (host := Mailbox(tmp_path)).prepare(0)
    copy = MailboxCopy(host.inbound, host.outbound)
    for number in range(50):
        copy.store(b"files/%d\0x" % number)
        host.drop_file(OutFile(str(number), "taken"))
    with pytest.raises(ValueError, match="more files"):
        list(map(copy.store, (f"{path}\0x".encode() for path in paths)))
    with pytest.raises(ValueError, match="more files"):
        host.prepare(0) or copy.store(b"files/large\0" + bytes(mailbox_copy.MAX_WAITING_BYTES))


async def test_a_relay_that_gives_itself_credit_is_stopped(tmp_path):
    ours, relay = socket.socketpair()
    reader, writer = await asyncio.open_unix_connection(sock=ours)
    stream = SimpleNamespace(reader=reader, writer=writer, end=lambda: asyncio.sleep(0, "ended"))
    with relay, socket.socket(socket.AF_UNIX) as link, tempfile.TemporaryDirectory(dir="/tmp") as folder:
        link.bind(f"{folder}/{CALLS_SOCKET}")
        link.listen()
        sandbox = StreamedSandbox(replace(SLEEPER, mounts=(Mount(Path(folder), layout.LINK),)), stream, (), Isolation())
        relay.sendall(HEADER.pack(Kind.OPEN, 1, len(CALLS_SOCKET)) + CALLS_SOCKET.encode())
        relay.sendall(HEADER.pack(Kind.CREDIT, 1, 0) * 2 + HEADER.pack(Kind.EXIT, 0, 1) + b"0")
        assert "a credit for data that was never sent" in await sandbox.cause()
