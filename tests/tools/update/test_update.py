"""`ncl update` in a clone of a local repository, under a host that is at work."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from contextlib import closing
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from nanoclaw.core.clock import Clock
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.file_lock import UpdateLock
from nanoclaw.testing.install import until
from nanoclaw.tools.update.smoke_test import round_trip, trial_copy
from tests.archive import Archive
from tests.fakes.vendor import Call, Hold
from tests.in_process import Ncl, write
from tests.install import MODELS

ROOT = Path(__file__).parents[3]
MIGRATION = "src/nanoclaw/core/store/migrations/999_next.sql"
FIRST_RELEASE = "9229d428a19cdfad1a176de28d8756b5c3ebef22"
RUNNER = "src/nanoclaw/runner/__main__.py"
# In place of the real one, which would fetch every package: it installs one that names the commit, and like the
# real one does nothing if its stamp says that it has run.
INSTALLER = """#!/bin/sh
cd "$(dirname "$0")/.." && [ ! -s .venv/.installed ] || exit 0
echo done >.venv/.installed && cd .venv/lib/*/site-packages && rm -f package && git rev-parse HEAD >package
"""


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org", *words]
    env = {"PATH": os.environ["PATH"]}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout.strip()


class Clone:
    def __init__(self, install, folder, source=ROOT):
        self.install, self.upstream, self.root = install, folder / "upstream", folder / "my clone"
        self.take(source)
        (self.upstream / "scripts").mkdir()
        (self.upstream / "scripts/install.sh").touch(0o755)
        git(self.upstream, "init")
        self.first = self.release({"scripts/install.sh": INSTALLER})
        git(folder, "clone", self.upstream, self.root)
        venv.create(self.root / ".venv", symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": self.root / ".venv"}))
        libraries = [path for path in sys.path if path.endswith("site-packages")]
        (self.packages / "clone.pth").write_text("\n".join([str(self.root / "src"), *libraries]))
        (self.packages / "package").write_text(self.first)

    def take(self, source):
        shutil.rmtree(self.upstream / "src", ignore_errors=True)
        shutil.copytree(source / "src", self.upstream / "src", ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", ".gitignore"):
            shutil.copy(source / name, self.upstream)

    def release(self, files):
        for name, text in files.items():
            (self.upstream / name).write_text(text)
        git(self.upstream, "add", ".")
        git(self.upstream, "commit", "-m", "Release")
        return git(self.upstream, "rev-parse", "HEAD")

    def start(self, *words, **streams):
        command = [self.root / ".venv/bin/python", "-P", "-m", "nanoclaw", *words]
        return subprocess.Popen(command, env=self.install.env, stdin=subprocess.DEVNULL, text=True, **streams)

    def update(self):
        return self.start("update", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def host(self):
        found = until(HostLock(self.install.home).find)
        assert found.pid == self.install.process.pid
        return self.install.connect(found.port)

    @property
    def installed(self):
        return git(self.root, "rev-parse", "HEAD"), (self.packages / "package").read_text().strip()


@pytest.fixture
def clone(install, tmp_path):
    return Clone(install, tmp_path)


@pytest.mark.heavy
def test_a_broken_release_is_rolled_back_with_no_message_lost_and_the_next_is_taken(install, clone, vendor):
    install.process = clone.start("serve")
    api, (format_before,) = clone.host(), install.query("PRAGMA user_version")
    api.command("tasks create", name="later", prompt="Work.", recurrence="0 9 1 1 *")
    vendor.script(step := Hold("finished first"))
    api.post("running")
    assert step.reached.wait(60)

    clone.release({MIGRATION: "UPDATE messages SET text = 'ruined';", RUNNER: "raise SystemExit('out of cheese')"})
    update = clone.update()
    until(lambda: "running turn" in (install.home.logs / "host.log").read_text())
    meanwhile = api.post("accepted meanwhile", "other")
    step.release()
    said = update.communicate()[0]
    assert (update.returncode, "rolled back" in said, "out of cheese" in said) == (1, True, True), said
    assert clone.installed == (clone.first, clone.first)
    assert HostLock(install.home).find()
    api = clone.host()
    assert install.query("PRAGMA user_version") == [format_before]
    assert api.outcome(meanwhile, "other") == "answered"
    assert [each["text"] for each in api.messages()] == ["running", "finished first"]
    assert sum("accepted meanwhile" in request.last for request in vendor.requests) == 1

    good = clone.release({MIGRATION: "CREATE TABLE next (x);", RUNNER: (ROOT / RUNNER).read_text()})
    said = clone.update().communicate()[0]
    assert f"Updated to {good[:12]}. The host is running again." in said
    assert clone.installed == (good, good)
    assert install.query("PRAGMA user_version") == [(999,)]
    assert (install.home.data / f"migrated/format-{format_before[0]}.db").exists()
    assert [task["status"] for task in clone.host().command("tasks list")] == ["pending"]
    assert "hello" in install.api.ask("hello")
    assert not [*install.home.data.glob("tmp*"), *(clone.root / ".venv").rglob("*.before-update")]

    assert "nothing newer" in clone.update().communicate()[0]
    (clone.root / RUNNER).write_text("# mine")
    assert "not committed" in clone.update().communicate()[0]
    assert "in a shell" in install.api.request("/api/commands/update", {})[1]["error"]["message"]


def test_a_release_is_found_by_its_branch_upstream_and_an_unknown_one_is_named(clone):
    def update(*words):
        return clone.start("update", *words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).communicate()[0]

    git(clone.upstream, "branch", "stable")
    assert "nothing newer" in update("stable")
    assert "has no tag or branch 'v9'" in update("v9")
    git(clone.root, "checkout", "--detach")
    assert "follows no upstream branch" in update()


@pytest.mark.heavy
def test_the_trial_takes_up_no_waiting_work(install, vendor):
    Archive(install).ncl("research", "add", "Why zebrafinch?")
    with trial_copy(install.home, Clock().now()) as copy:
        round_trip(copy)
    assert ["zebrafinch" in request.text for request in vendor.requests] == [False, False]


def test_no_command_migrates_while_a_release_is_on_trial(install, tmp_path):
    (tmp_path / "999_next.sql").write_text("DELETE FROM agents;")
    with UpdateLock(install.home.data).hold():
        with pytest.raises(RefusedError, match="still checking"):
            Database(install.home.database, tmp_path)
        with closing(Database(install.home.database)) as db:
            assert db.value("SELECT count(*) FROM agents") == 1


@pytest.fixture
def first_release(tmp_path):
    """The files of 0.1.0, from this repository's history."""
    (folder := tmp_path / "0.1.0").mkdir()
    try:
        git(ROOT, "archive", "--output", tmp_path / "0.1.0.tar", FIRST_RELEASE, "src", "pyproject.toml", ".gitignore")
    except subprocess.CalledProcessError:
        pytest.skip("this checkout does not have the history of the repository")
    subprocess.run(["tar", "-xf", tmp_path / "0.1.0.tar", "-C", folder], check=True)
    return folder


@pytest.mark.heavy
@pytest.mark.timeout(600)
def test_the_first_release_updates_itself_to_this_one_which_takes_its_backup_and_export(
    bare, vendor, first_release, tmp_path
):
    clone, key = Clone(bare, tmp_path, first_release), write(tmp_path / "secrets/model/anthropic", vendor.key)
    bare.env["ANTHROPIC_API_KEY"] = vendor.key
    model = ("--model", MODELS["anthropic"], "--base-url", vendor.url)
    assert clone.start("init", "--yes", "--no-check", *model).wait() == 0
    del bare.env["ANTHROPIC_API_KEY"]
    bare.configure(port=0)
    bare.process = clone.start("serve")
    api = clone.host()
    taught = "echo milk > list.txt; echo The code is 9911. | ncl memory save reference_safe"
    vendor.script(Call("bash", {"command": taught}), "Done.")
    api.ask("My word is pelican.")
    api.command("tasks create", name="later", prompt="Work.", recurrence="0 9 1 1 *")
    api.command("groups create", template="company::hr")
    backup = str(tmp_path / "backup.tar.gz")
    assert clone.start("backup", backup).wait() == 0
    assert clone.start("export", bare.home.root / "intent.toml").wait() == 0
    shutil.copytree(bare.home.root, tmp_path / "exported", ignore=shutil.ignore_patterns("data"))

    clone.take(ROOT)
    new = clone.release({})
    said = clone.update().communicate()[0]
    assert f"Updated to {new[:12]}. The host is running again." in said
    vendor.script(Call("bash", {"command": "cat list.txt"}), lambda request: request.results[0])
    assert clone.host().ask("What is on the list?").startswith("milk")
    assert "pelican" in vendor.requests[-1].text and "9911" in vendor.requests[-1].system

    restored, applied = Ncl(tmp_path / "restored"), Ncl(tmp_path / "applied")
    restored("restore", file=backup)
    applied("apply", file=str(tmp_path / "exported/intent.toml"), secrets=str(Path(key).parents[1]), yes=True)
    for ncl in (Ncl(bare.home.root), restored, applied):
        assert [each["name"] for each in ncl("groups list")] == ["assistant", "hr"]
        assert [each["series_id"].split("-")[0] for each in ncl("tasks list")] == ["later"]
        assert (ncl.home.groups / "assistant/files/list.txt").read_text() == "milk\n"


def test_an_optional_part_of_the_first_release_needs_nothing_that_an_update_leaves_out(first_release):
    """An update installs what every installation needs, and otherwise only moves what is there to the new pins."""

    def needs(requirements):
        return {(each.name, extra) for each in map(Requirement, requirements) for extra in ("", *each.extras)}

    then, now = (tomllib.loads((root / "pyproject.toml").read_text())["project"] for root in (first_release, ROOT))
    # faster-whisper brings the first. Search works without the others, until `ncl history embed` installs them.
    spared = ["av", "ctranslate2", "safetensors", "sentencepiece"]
    for name, earlier in then["optional-dependencies"].items():
        assert needs(now["optional-dependencies"][name]) <= needs([*earlier, *now["dependencies"], *spared]), name
