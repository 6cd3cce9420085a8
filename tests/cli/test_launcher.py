"""nanoclaw.sh in a copy of the checkout, with uv, ncl and the system's tools replaced by ones that take notes."""

import os
import pty
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from nanoclaw.drivers.remedies import APPARMOR, remedy

ROOT = Path(__file__).parents[2]
TOOLS = ("bash", "sh", "dirname", "cat", "cksum", "rm", "mkdir", "cp", "awk", "sed", "tee", "realpath", "find")


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "my checkout"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        (self.root / "src/nanoclaw").mkdir(parents=True)
        for name in ("nanoclaw.sh", "pyproject.toml", "src/nanoclaw/pins.txt"):
            shutil.copy(ROOT / name, self.root / name)
        (folder / "bin").mkdir()
        for tool in TOOLS:
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        self.program("uname", "echo Linux")
        self.program("bwrap", "")
        self.program("python", "")
        self.program("ncl", 'echo "ncl [$*] in $PWD read [$(cat)]"')
        self.program(
            "uv",
            'echo "$*" >>"$HOME/uv.log"; mkdir -p .venv/bin; cp "$HOME/bin/python" "$HOME/bin/ncl" .venv/bin\n'
            '[ "$2" = list ] && echo mistralrs==0.1 || echo noise',
        )

    def program(self, name, body):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def run(self, *arguments, input=""):
        return subprocess.run(
            [self.root / "nanoclaw.sh", *arguments],
            input=input,
            cwd=self.folder,
            env={"PATH": os.fspath(self.folder / "bin"), "HOME": os.fspath(self.folder)},
            capture_output=True,
            text=True,
        )

    @property
    def installs(self):
        return (self.folder / "uv.log").read_text().count("pip install")


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_the_first_run_sets_up_and_leaves_input_output_and_directory_to_the_chat(checkout):
    result = checkout.run(input="hello")
    assert result.stdout == f"ncl [chat] in {checkout.folder} read [hello]\n"
    assert "ncl [init]" in result.stderr


def test_only_chat_and_serve_set_up_and_only_once(checkout):
    assert "[init]" not in checkout.run("doctor").stderr
    assert "[init]" in checkout.run("serve").stderr
    (checkout.folder / ".nanoclaw").mkdir()
    (checkout.folder / ".nanoclaw/nanoclaw.toml").touch()
    assert checkout.run("chat").stderr == ""


def test_it_installs_again_only_when_the_pins_change_and_then_updates_earlier_extras(checkout):
    checkout.run("status")
    checkout.run("status")
    assert checkout.installs == 1
    (checkout.root / "src/nanoclaw/pins.txt").write_text("mistralrs==99\nother==1\n")
    (dropped := checkout.root / "src/nanoclaw/dropped/__pycache__").mkdir(parents=True)
    (dropped / "module.pyc").touch()
    checkout.run("status")
    assert checkout.installs == 2 and not dropped.parent.exists()
    assert (checkout.root / ".venv/.present.txt").read_text() == "mistralrs==99\n"


def test_a_failed_installation_stops_and_is_tried_again(checkout):
    checkout.run("status")
    (checkout.root / "pyproject.toml").write_text("changed")
    checkout.program("uv", '[ "$2" = list ]')
    for result in (checkout.run("status"), checkout.run("status")):
        assert (result.returncode, result.stdout) == (1, "")
        assert "installation failed" in result.stderr


@pytest.mark.parametrize(
    ("user", "system", "installed", "advised"),
    [
        (0, "Linux", True, False),
        (1000, "Linux", False, True),
        (1000, "Darwin", False, False),
    ],
)
def test_without_a_terminal_bubblewrap_is_installed_only_by_root(checkout, user, system, installed, advised):
    (checkout.folder / "bin/bwrap").unlink()
    checkout.program("id", f"echo {user}")
    checkout.program("uname", f"echo {system}")
    checkout.program("apt-get", 'echo "ran apt-get $*"')
    checkout.program("sudo", "echo ran sudo")
    said = checkout.run("status", input="y\n").stderr
    assert "ran sudo" not in said
    assert ("ran apt-get install" in said, "Install it with: sudo" in said) == (installed, advised)


@pytest.mark.parametrize(
    ("restricted", "works", "answer", "mended"),
    [(1, False, "y", True), (1, False, "n", False), (1, True, None, False), (0, False, None, False)],
)
def test_where_apparmor_stops_bubblewrap_the_installer_offers_a_profile(checkout, restricted, works, answer, mended):
    checkout.program("id", "echo 1000")
    checkout.program("sysctl", f"echo {restricted}")
    checkout.program("bwrap", f"exit {int(not works)}")
    checkout.program("sudo", '"$@"')
    checkout.program("install", 'cat >"$HOME/profile"')
    checkout.program("apparmor_parser", 'echo "loaded $2"')
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    env = {"PATH": os.fspath(checkout.folder / "bin"), "HOME": os.fspath(checkout.folder)}
    subprocess.run([checkout.root / "scripts/install.sh"], stdin=theirs, stderr=theirs, env=env, check=True)
    os.close(theirs)
    screen = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:  # Linux reports the end as an error.
        while chunk := terminal.read(4096):
            screen += chunk
    assert (b"[y/N]" in screen, b"loaded /etc/apparmor.d/bwrap" in screen) == (bool(answer), mended)
    assert (b"Allow it with: sudo" in screen) == (answer == "n")
    assert not mended or (checkout.folder / "profile").read_text().strip() in remedy("uid map", {APPARMOR: "1"}, False)


def test_on_an_intel_mac_the_compiler_that_is_needed_is_named_before_anything_is_installed(checkout):
    checkout.program("uname", '[ "$1" = -sm ] && echo Darwin x86_64 || echo Darwin')
    result = checkout.run("status")
    assert (result.returncode, "brew install rust" in result.stderr) == (1, True)
    checkout.program("cargo", "")
    assert checkout.run("status").returncode == 0
