"""Runs QEMU, and with it the file server that is part of it, with no network and only the sandbox's folders.

Whoever breaks out of the guest is then still in a sandbox: bubblewrap's on Linux, and Seatbelt's on macOS.
"""

import asyncio
import math
import os
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox import inside
from nanoclaw.core.sandbox.spec import Mount, Spec
from nanoclaw.drivers.bubblewrap import Bubblewrap
from nanoclaw.drivers.children import describe_end, kill, read_tail
from nanoclaw.drivers.microvm import qemu
from nanoclaw.drivers.microvm.qemu import Machine
from nanoclaw.drivers.runtime import Runtime, relay_files
from nanoclaw.drivers.system import PROGRAM_FOLDERS
from nanoclaw.protocol import layout
from nanoclaw.protocol.usage import Limits

PARTS, SOCKET_FOLDER = "/run/microvm/parts", "/run/microvm/stream"
QEMU_MB = 1024  # What QEMU itself may use, with the guest's kernel.
SEATBELT = """(version 1)
(deny default)
(import "system.sb")
(allow file-read-metadata sysctl-read)
(allow process-exec (literal (param "QEMU")))
(allow file-read* file-map-executable (subpath (param "PROGRAMS")))
(allow file-read* (subpath (param "PARTS")))
(allow file-write-data (literal "/dev/stderr") (literal "/dev/fd/2"))
(allow network-outbound (literal (param "SOCKET")))
"""


class Running(Protocol):
    async def stop(self) -> None: ...

    async def cause(self) -> str: ...


class Confinement(Protocol):
    @property
    def owner(self) -> tuple[int, int]:
        """The user and group to whom the shared files belong, as the guest sees them."""

    def system(self, *, has_root: bool) -> tuple[list[Mount], dict[str, Path]]:
        """Return the shares and the links at the top of the guest's file system that give it its programs."""

    async def run(self, spec: Spec, machine: Machine, system: list[Mount]) -> Running:
        """Start QEMU, with `system` before the machine's own shares. The machine's paths are the host's."""


class InBubblewrap:
    """The guest is shown the folders of the bubblewrap sandbox in which QEMU runs, so both have the same programs."""

    owner = inside.UID, inside.UID

    def __init__(self, home: Home) -> None:
        self._plain, self._with_kvm = Bubblewrap(home), Bubblewrap(home, devices=(qemu.KVM,))

    def system(self, *, has_root: bool) -> tuple[list[Mount], dict[str, Path]]:
        programs = [] if has_root else [path for path in map(Path, PROGRAM_FOLDERS) if path.exists()]
        folders = [path for path in programs if not path.is_symlink()]
        folders += map(Path, (layout.RUNTIME, *(() if has_root else ("/etc", inside.PREFIX))))
        links = {str(path): path.readlink() for path in programs if path.is_symlink()}
        return [Mount(path, str(path)) for path in folders], links

    async def run(self, spec: Spec, machine: Machine, system: list[Mount]) -> Running:
        mounts = (*machine.shares, Mount(machine.parts, PARTS), Mount(machine.socket.parent, SOCKET_FOLDER))
        shares = [*system, *(replace(each, source=Path(each.target)) for each in machine.shares)]
        seen = replace(machine, parts=Path(PARTS), socket=Path(SOCKET_FOLDER, machine.socket.name), shares=shares)
        # The guest's kernel holds the sandbox to its limits. These are for QEMU.
        memory_mb = spec.limits.memory_mb + spec.limits.memory_mb // 16 + QEMU_MB
        limits = Limits(memory_mb, cpu_minutes=math.inf, file_mb=spec.limits.file_mb)
        driver = self._with_kvm if machine.accelerator == "kvm" else self._plain
        return await driver.start(Spec(spec.name, mounts, command=tuple(seen.command()), workdir="/", limits=limits))


class InSeatbelt:
    def __init__(self, home: Home) -> None:
        self.owner = os.geteuid(), os.getegid()
        self._home = home

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self._home.data / "runtime", relay_files())

    def system(self, *, has_root: bool) -> tuple[list[Mount], dict[str, Path]]:
        self._runtime.install()
        return [Mount(self._runtime.folder, layout.RUNTIME)], {}

    async def run(self, spec: Spec, machine: Machine, system: list[Mount]) -> Running:
        machine = replace(machine, shares=[*system, *machine.shares])
        command = ("/usr/bin/sandbox-exec", *seatbelt_options(machine, qemu.program()), *machine.command())
        return _Process(
            await asyncio.create_subprocess_exec(
                *command, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, env={}, cwd="/", start_new_session=True
            )
        )


def seatbelt_options(machine: Machine, program: Path) -> Iterator[str]:
    """Yield the profile, with each path as a parameter, so that no path is ever read as a rule."""
    programs = Path(*program.parts[:3])  # Homebrew's or MacPorts' whole folder, for QEMU's libraries.
    paths = {"QEMU": program, "PROGRAMS": programs, "PARTS": machine.parts, "SOCKET": machine.socket}
    profile = SEATBELT
    for number, share in enumerate(machine.shares):
        paths[f"SHARE{number}"] = share.source
        profile += f'(allow file-read*{" file-write*" if share.writable else ""} (subpath (param "SHARE{number}")))\n'
    yield from ("-p", f"{profile}(deny file-write-setugid)")
    for name, path in paths.items():
        yield from ("-D", f"{name}={path.resolve()}")


class _Process:
    def __init__(self, process: Process) -> None:
        assert process.stderr
        self._process = process
        self._tail = asyncio.create_task(read_tail(process.stderr))

    async def stop(self) -> None:
        await kill(self._process)

    async def cause(self) -> str:
        return describe_end(await self._process.wait(), await asyncio.shield(self._tail))
