"""The registry of drivers, and a driver for one agent."""

import asyncio
import errno
import os
import re
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from nanoclaw.core.sandbox.spec import Mount, SandboxError
from nanoclaw.core.settings import SandboxSettings
from nanoclaw.drivers import automatic
from nanoclaw.drivers.choice import choose_driver
from nanoclaw.drivers.microvm.confinement import seatbelt_options
from nanoclaw.drivers.microvm.qemu import Machine
from nanoclaw.drivers.probe import describe, probe
from nanoclaw.drivers.system import System
from nanoclaw.testing.install import until
from tests.in_process import write
from tests.sandbox_drivers import MICROVM
from tests.sandboxes import converse, findings, refusal, shell

OTHER_PACKAGE = """
from dataclasses import replace
from nanoclaw.drivers.bubblewrap import Bubblewrap

class Marked(Bubblewrap):
    name = "marked"

    def __init__(self, home, settings):
        super().__init__(home)

    async def start(self, spec, announce=print):
        return await super().start(replace(spec, env=(*spec.env, ("MARK", "marked"))), announce)
"""


def test_another_package_adds_a_driver_and_only_the_agent_that_is_given_it_uses_it(api, vendor, tmp_path, monkeypatch):
    write(tmp_path / "site/marked_driver.py", OTHER_PACKAGE)
    write(tmp_path / "site/marked-1.dist-info/METADATA", "Name: marked\nVersion: 1\n")
    write(tmp_path / "site/marked-1.dist-info/entry_points.txt", "[nanoclaw.drivers]\nmarked = marked_driver:Marked")
    monkeypatch.syspath_prepend(tmp_path / "site")
    api.command("groups create", name="door")
    assert shell(api, vendor, "echo [$MARK]", chat="front", group="door").strip() == "[]"

    api.command("sandbox use", driver="marked", group="door")
    assert shell(api, vendor, "echo [$MARK]", chat="front", group="door").strip() == "[marked]"
    assert shell(api, vendor, "echo [$MARK]").strip() == "[]"
    assert findings(api)["sandbox of door"] == "marked"

    assert "kubernetes, marked" in refusal(api, "sandbox use", driver="makred")
    assert "ncl sandbox prepare" in refusal(api, "sandbox use", driver="microvm", group="door")
    assert [each["driver"] for each in api.command("sandbox list")] == ["auto", "marked"]
    api.command("sandbox use", driver="default", group="door")
    assert shell(api, vendor, "echo [$MARK]", chat="front", group="door").strip() == "[]"


def test_a_misspelt_agent_is_named_by_doctor_and_a_misspelt_driver_keeps_its_agent_from_running(install, api):
    install.configure(sandbox__agents={"asistant": "microvm", "assistant": "microvn"})
    assert "no agent named 'asistant'" in findings(api)["sandbox of asistant"]
    api.post("hello")
    assert "no sandbox driver named 'microvn'" in until(lambda: api.texts("notice"))[0]


@pytest.mark.heavy
@pytest.mark.timeout(400)
def test_one_agent_converses_in_a_confined_virtual_machine(install, host, platform, vendor):
    MICROVM.provide(install.home)
    install.configure(sandbox__agents={"assistant": "microvm"})
    before = set(psutil.Process().children(recursive=True))
    host.start(channels=[platform])
    converse(host, platform, vendor, patience=300)
    (qemu,) = (each for each in set(psutil.Process().children(recursive=True)) - before if "qemu" in each.name())
    inside = Path(f"/proc/{qemu.pid}")
    assert (inside / "ns/net").readlink() != Path("/proc/self/ns/net").readlink()
    assert not (inside / "root" / install.home.root.relative_to("/")).exists()
    assert {"Seccomp:\t2", f"CapEff:\t{'0' * 16}"} <= set((inside / "status").read_text().splitlines())
    assert "slow" in asyncio.run(describe(choose_driver(install.home, "assistant")))


def test_on_a_mac_qemu_is_allowed_only_its_own_folders_and_no_path_becomes_a_rule(tmp_path):
    odd = tmp_path / 'a") (allow default) ("'
    shares = [Mount(odd, "/workspace/work", writable=True), Mount(tmp_path / "notes", "/workspace/context")]
    machine = Machine("hvf", 512, tmp_path / "parts", True, tmp_path / "stream", shares)
    _, profile, *parameters = seatbelt_options(machine, Path("/opt/homebrew/Cellar/qemu/bin/qemu"))
    assert "(deny default)" in profile and str(tmp_path) not in profile
    assert re.findall(r'file-write\* \(subpath \(param "(\w+)"', profile) == ["SHARE0"]
    assert {f"SHARE0={odd}", "PROGRAMS=/opt/homebrew"} <= set(parameters)


@pytest.mark.parametrize("trouble", [errno.ENOSPC, errno.ENOMEM], ids=["full disk", "no memory"])
async def test_passing_trouble_at_the_first_start_does_not_cost_the_host_bubblewrap(install, monkeypatch, trouble):
    asked = []

    async def no_image(*_):
        asked.append("start")
        raise SandboxError("There is no image.")

    def fail(_):
        raise OSError(trouble, os.strerror(trouble))

    engine = SimpleNamespace(name="podman", abilities=lambda: asyncio.sleep(0), start=no_image)
    driver = automatic.Automatic(install.home, SandboxSettings())
    monkeypatch.setattr(automatic, "ENGINES", ("sh",))
    monkeypatch.setattr(automatic, "factory", lambda _: lambda *_: engine)
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(System, "install", fail)
        with pytest.raises(SandboxError):
            await probe(driver)
    assert bool(asked) == (trouble != errno.ENOSPC)
    await probe(driver)
    assert driver.name == "bubblewrap"
