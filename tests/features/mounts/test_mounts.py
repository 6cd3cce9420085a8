"""Which folders may be mounted, and how an agent sees them."""

import socket

import pytest

from nanoclaw.core.errors import RefusedError
from nanoclaw.core.home import CHECKOUT
from nanoclaw.drivers.mount_rules import check_folder
from nanoclaw.testing.install import until
from tests.sandboxes import findings, refusal, shell


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    folders = "me/.ssh me/.local/share me/dotfiles/gh me/notes/.git me/work/a/b/.AWS me/links state/nanoclaw/groups"
    for folder in folders.split():
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "me/.config").symlink_to("dotfiles")
    (tmp_path / "me/links/keys").symlink_to("../.ssh")
    (tmp_path / "me/notes/python").symlink_to("/usr/bin/python3")
    (tmp_path / "me/notes/loop").symlink_to("loop")
    return lambda path, writable=False: check_folder(
        tmp_path / path, tmp_path / "state/nanoclaw", writable=writable, thorough=True
    )


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/", "system"),
        ("/etc", "system"),
        ("/usr/share", "system"),
        ("/var", "system"),
        ("me", "credentials"),
        ("me/.ssh", "credentials"),
        ("me/.local/share", "credentials"),
        ("me/dotfiles/gh", "credentials"),
        ("me/work", "holds credentials"),
        ("me/links", "link to credentials"),
        ("state", "own home"),
        ("state/nanoclaw/groups", "own home"),
        ("me/missing", "no such folder"),
    ],
)
def test_a_folder_that_would_give_away_the_machine_is_refused(check, path, reason):
    with pytest.raises(RefusedError, match=reason):
        check(path)


def test_an_ordinary_folder_is_taken_until_it_holds_a_socket(check, tmp_path, monkeypatch):
    check("me/notes", writable=True)
    monkeypatch.chdir(tmp_path / "me/notes")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("agent.sock")
    with pytest.raises(RefusedError, match="socket"):
        check("me/notes")


def test_our_own_code_is_never_writable(check):
    with pytest.raises(RefusedError, match="the code"):
        check(CHECKOUT / "src", writable=True)


def test_a_mount_is_read_only_unless_asked_named_in_the_prompt_and_the_operators_alone(api, vendor, tmp_path):
    for name in ("My Notes", "drafts"):
        (tmp_path / name).mkdir()
    api.command("mounts add", path=f"{tmp_path}/My Notes/")
    api.command("mounts add", path=str(tmp_path / "drafts"), writable=True)
    output = shell(api, vendor, f"cd /workspace/extra; touch My-Notes/a drafts/a; ncl mounts add {tmp_path}")
    assert [path.parent.name for path in tmp_path.glob("*/a")] == ["drafts"]
    assert "Only the operator" in output
    assert "`/workspace/extra/My-Notes` (read-only)" in vendor.requests[-1].system

    (tmp_path / "drafts/inner").mkdir()
    assert "within the writable mount" in refusal(api, "mounts add", path=str(tmp_path / "drafts/inner"))
    assert "is taken" in refusal(api, "mounts add", path=str(tmp_path / "My Notes"), name="drafts")
    api.command("mounts remove", name="drafts")
    assert shell(api, vendor, "ls /workspace/extra").split() == ["My-Notes"]


def test_a_mount_that_has_become_a_link_keeps_the_message_until_it_is_removed(install, api, vendor, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    api.command("mounts add", path=str(folder))
    folder.rmdir()
    folder.symlink_to(install.home.root)
    message = api.post("hello")
    (notice,) = until(lambda: api.texts("notice"))
    assert "has become a link" in notice and "has become a link" in str(findings(api))
    api.command("mounts remove", name="notes")
    assert api.outcome(message) == "answered"
