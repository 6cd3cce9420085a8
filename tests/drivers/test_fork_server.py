"""A forked runner is behind the same walls as a command that bubblewrap starts itself."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import nanoclaw
from tests.heavy import need

# A host in a process of its own, which needs no library. It prints what the kernel says of two sandboxes' processes.
HOST = """
import asyncio, json, os, pathlib, signal, sqlite3, sys
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.spec import Mount, Spec
from nanoclaw.drivers.bubblewrap import Bubblewrap
from nanoclaw.protocol import layout, mailbox
from nanoclaw.protocol.usage import Limits

STATUS = ("Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp", "Umask", "SigBlk")
root = pathlib.Path(sys.argv[1])

def spec(name):
    (folder := root / name).mkdir()
    sqlite3.connect(folder / mailbox.INBOUND_FILE).executescript(mailbox.INBOUND_SCHEMA)
    sqlite3.connect(folder / mailbox.OUTBOUND_FILE).executescript(mailbox.OUTBOUND_SCHEMA)
    mounts = Mount(folder, layout.INBOUND), Mount(folder, layout.OUTBOUND, writable=True)
    return Spec(name, mounts, (("MARK", f"the-mark-of-{name}"),), workdir="/tmp", limits=Limits(file_mb=7))

def walls(process):
    files = ("cgroup", "limits", "mountinfo", "uid_map", "gid_map", "oom_score_adj")
    return {
        "status": [line for line in (process / "status").read_text().splitlines() if line.startswith(STATUS)],
        "namespaces": {each.name: os.readlink(each) for each in (process / "ns").iterdir()},
        "niceness": os.getpriority(os.PRIO_PROCESS, int(process.name)),
        "folders": [os.stat(process / each)[1:3] for each in ("root", "cwd")],
        "program_is_read_only": bool(os.statvfs(process / "exe").f_flag & os.ST_RDONLY),
    } | {name: (process / name).read_text() for name in files}

def memory(process):
    with open(process / "mem", "rb", 0) as file:
        for line in (process / "maps").read_text().splitlines():
            start, end = (int(each, 16) for each in line.split()[0].split("-"))
            if line.split()[1] == "rw-p":
                yield os.pread(file.fileno(), end - start, start)

def inside(name):
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if f"{root / name} /mailbox/in " in (process / "mountinfo").read_text():
                yield (process / "comm").read_text().strip(), process
        except OSError:
            pass

async def main():
    driver = Bubblewrap(Home(root / "home"))
    first, second = [await driver.start(spec(name)) for name in ("first", "second")]
    await second.listen()
    found = dict(inside("second"))
    runner, marks = found["runner"], (b"the-mark-of-first", b"the-mark-of-second", b"the-hosts-variable")
    said = {
        "runner": walls(runner),
        "placeholder": walls(found["sh"]),
        "waiter": walls(found["forker"]),
        "visible": sorted((each / "comm").read_text().strip() for each in (runner / "root/proc").glob("[0-9]*")),
        "descriptors": sorted(os.readlink(each).partition(":")[0] for each in (runner / "fd").iterdir()),
        "remembers": [mark.decode() for mark in marks if any(mark in part for part in memory(runner))],
    }
    os.kill(int(runner.name), signal.SIGTERM)
    os.kill(int(dict(inside("first"))["forker"].name), signal.SIGKILL)
    said["ends"] = [await second.status(), await first.status()]
    said["left"] = [name for each in ("first", "second") for name, _ in inside(each)]
    driver.close()
    print(json.dumps(said))

asyncio.run(main())
"""


@pytest.mark.parametrize("ordinary", [False, True], ids=["this user", "an ordinary user"])
def test_a_forked_runner_has_bubblewraps_walls_and_nothing_of_anyone_else(ordinary):
    python = "/usr/bin/python3" if ordinary else sys.executable
    need(shutil.which("bwrap") and shutil.which("nsenter"), "bubblewrap or nsenter is not installed")
    need(shutil.which(python) and not subprocess.call([python, "-c", "import tomllib"]), "no system Python 3.11")
    user = {"user": 65534, "group": 65534, "extra_groups": []} if ordinary and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        shutil.copytree(Path(nanoclaw.__file__).parent, Path(folder, "nanoclaw"))
        env = {"PATH": os.environ["PATH"], "SECRET": "the-hosts-variable"}
        said = json.loads(subprocess.check_output([python, "-c", HOST, folder], cwd=folder, env=env, **user))
    assert said["runner"] == said["placeholder"]
    assert {"CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} <= set(said["runner"]["status"])
    assert said["runner"]["program_is_read_only"]
    assert all(said["waiter"][each] == said["runner"][each] for each in ("status", "cgroup", "limits", "mountinfo"))
    assert said["visible"] == ["bwrap", "runner", "sh"]
    # The doorbell's two pipes, the output's two, and the port of the proxy.
    assert said["descriptors"] == [
        "/dev/null",
        "/mailbox/in/inbound.db",
        "/mailbox/out/outbound.db",
        *["pipe"] * 4,
        "socket",
    ]
    assert said["remembers"] == ["the-mark-of-second"]
    assert (said["ends"], said["left"]) == ([128 + 15, 128 + 9], [])


def _named(name):
    return [each for each in psutil.Process().children(recursive=True) if each.name() == name]


def test_conversations_outlive_the_server_and_the_next_gets_another(api, vendor):
    vendor.default = "Here."
    assert api.ask("Hello", "one") == "Here."
    (runner,) = _named("runner")
    server = runner.parent().parent()
    assert (server.name(), server.parent().name()) == ("forker", "bwrap")
    server.kill()
    assert [api.ask("Hello", chat) for chat in ("one", "two", "three")] == ["Here."] * 3
    assert runner.is_running() and any(each.parent().name() == "forker" for each in _named("runner"))


def test_where_no_runner_can_be_forked_each_starts_by_itself(install, vendor, tmp_path):
    (refusing := tmp_path / "nsenter").write_text(f"#!/bin/sh\necho tried >> {tmp_path}/tries; exit 1\n")
    refusing.chmod(0o755)
    install.env["PATH"] = f"{tmp_path}:{install.env['PATH']}"
    vendor.default = "Here."
    api = install.serve()
    assert [api.ask("Hello", chat) for chat in ("one", "two")] == ["Here."] * 2
    assert (tmp_path / "tries").read_text() == "tried\n"
