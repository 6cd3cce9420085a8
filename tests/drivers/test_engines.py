"""The choice of a container engine, its errors, and its orphans."""

import gc
import uuid

import pytest

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.spec import SandboxError, Spec
from nanoclaw.drivers.choice import choose_driver
from nanoclaw.drivers.container.driver import Containers
from nanoclaw.drivers.container.engine import Traits
from nanoclaw.drivers.probe import probe
from tests.containers import BASE, need_podman, podman

pytestmark = pytest.mark.heavy

DENIED = "permission denied while trying to connect to the Docker daemon socket at unix:///var/run/docker.sock"
DOWN = "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?"


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "home")).create()
    home.settings.write_text(f'model = "a:b"\nsandbox.base_image = "{BASE}"\n')
    return home


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


async def test_where_bubblewrap_is_refused_an_engine_takes_over(home, tmp_path, monkeypatch):
    need_podman()
    program(tmp_path / "bwrap", "echo bwrap: No permissions to create new namespace >&2; exit 1")
    program(tmp_path / "docker", "exit 1")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    driver = choose_driver(home)
    await probe(driver)
    assert driver.name == "podman"


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        (f"echo '{DENIED}' >&2; exit 1", "usermod -aG docker"),
        (f"""echo '{{"ServerErrors": ["{DOWN}"]}}'""", "Start Docker Desktop"),
        (None, "needs Docker or Podman"),
    ],
)
async def test_on_a_mac_an_engine_that_cannot_be_used_gets_its_remedy(home, tmp_path, monkeypatch, script, remedy):
    if script:
        program(tmp_path / "docker", script)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    with pytest.raises(SandboxError, match=remedy) as raised:
        await probe(choose_driver(home))
    assert "bubblewrap" not in str(raised.value)


def docker(**changes):
    return {"SecurityOptions": ["name=seccomp"], "OperatingSystem": "Debian", "MemoryLimit": True} | changes


def podman_info(rootless, version):
    return {"host": {"security": {"rootless": rootless}, "cgroupVersion": version, "cgroupControllers": ["pids"]}}


@pytest.mark.parametrize(
    ("info", "user", "controllers"),
    [
        (docker(), (501, 20), {"memory"}),
        (docker(SecurityOptions=["name=rootless"], MemoryLimit=False), (0, 0), set()),
        (docker(OperatingSystem="Docker Desktop"), (0, 0), {"memory"}),
        (podman_info(rootless=False, version="v1"), (501, 20), {"pids"}),
        (podman_info(rootless=True, version="v1"), (0, 0), set()),
        (podman_info(rootless=True, version="v2"), (0, 0), {"pids"}),
    ],
)
def test_a_container_runs_as_whoever_owns_the_hosts_files_with_the_cgroups_that_work(info, user, controllers):
    traits = Traits.of(info, (501, 20))
    assert (traits.user, traits.controllers) == (user, controllers)


async def test_orphans_of_this_home_are_removed_and_nothing_else(home, tmp_path):
    need_podman()
    mark = uuid.uuid4().hex
    first = Containers(home, "podman", BASE)
    live = await first.start(Spec(mark, (), command=("sleep", "99"), workdir="/tmp"))
    label = podman("ps", f"--filter=name={mark}", '--format={{index .Labels "nanoclaw.home"}}')
    for name, value in (("ours", label), ("theirs", "another")):
        podman("create", f"--name={name}-{mark}", f"--label=nanoclaw.home={value}", "--network=none", BASE, "true")
    try:
        await Containers(home, "podman", BASE).connect()  # As `ncl doctor` does beside a running host.
        assert live.alive
        await live.stop()
        del first, live
        gc.collect()
        await Containers(home, "podman", BASE).connect()
        assert podman("ps", "--all", f"--filter=name={mark}", "--format={{.Names}}") == f"theirs-{mark}"
    finally:
        podman("rm", "--force", "--ignore", f"ours-{mark}", f"theirs-{mark}")
