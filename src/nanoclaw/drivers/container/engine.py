"""The command line of Docker or Podman, and what differs between the two."""

import asyncio
import json
import os
import resource
import shutil
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nanoclaw.core.sandbox.inside import UID
from nanoclaw.core.sandbox.spec import SandboxError
from nanoclaw.drivers.children import kill
from nanoclaw.drivers.remedies import engine_remedy

ANSWER_SECONDS = 60
ENOUGH = 32768  # Podman lowers its own limit to kernel.pid_max, which is at least this by default.
DOCKER_CONTROLLERS = {"memory": "MemoryLimit", "pids": "PidsLimit", "cpu": "CPUShares"}


@dataclass(frozen=True)
class Traits:
    """What an engine can do.

    `user` is who, in a container, owns the host user's files. `controllers` are the cgroups' that it can use.
    """

    podman: bool
    user: tuple[int, int]
    controllers: frozenset[str]

    @classmethod
    def of(cls, info: Mapping[str, Any], own_user: tuple[int, int]) -> "Traits":
        """Read the traits from `info` as JSON. Its shape says which engine this is, since `docker` may be Podman."""
        if host := info.get("host"):
            rootless, version_1 = host["security"]["rootless"], host["cgroupVersion"] == "v1"
            controllers = set() if rootless and version_1 else {*(host["cgroupControllers"] or ())}
        else:
            # Docker Desktop shows the person's files as root's too.
            rootless = "name=rootless" in (info["SecurityOptions"] or ()) or info["OperatingSystem"] == "Docker Desktop"
            controllers = {name for name, key in DOCKER_CONTROLLERS.items() if info.get(key)}
        if "cpu" in controllers:
            controllers.add("cpuacct")
        return cls(bool(host), (0, 0) if rootless else own_user, frozenset(controllers))

    def ulimits(self) -> list[str]:
        """Return the options without which Podman, run by root, asks for more files and processes than it may."""
        if not self.podman or os.geteuid():
            return []
        kinds = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        hard = {name: resource.getrlimit(kind)[1] for name, kind in kinds.items()}
        allowed = {name: most if 0 <= most < ENOUGH else ENOUGH for name, most in hard.items()}
        return [f"--ulimit={name}={most}:{most}" for name, most in allowed.items()]

    def identity(self) -> list[str]:
        """Return the options that set the container's user.

        Only Podman can map ids for one container, so the relay does it for both: see `runner.confinement`.
        """
        uid, gid = self.user
        options = [f"--user={uid}:{gid}", "--userns=host", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        if uid == 0:
            options.append("--cap-add=SETFCAP")  # The kernel asks for it to map uid 0. The command does not get it.
        if uid != UID and not self.podman:
            options.append("--security-opt=seccomp=unconfined")  # Docker's filter forbids it; the relay loads ours.
        return options


class Engine:
    def __init__(self, name: str) -> None:
        self.name = name

    async def traits(self) -> Traits:
        answer = await self.ask("info", "--format", "{{json .}}")
        try:
            info = json.loads(answer)
            if errors := info.get("ServerErrors"):  # Docker may report these with the status of success.
                raise self.failure("cannot be reached", " ".join(errors))
            return Traits.of(info, (os.geteuid(), os.getegid()))
        except (ValueError, KeyError) as error:
            raise SandboxError(f"`{self.name} info` gave an unknown answer ({error!r}). Upgrade {self.name}.") from None

    async def spawn(self, *arguments: str, stdin: int = DEVNULL, stderr: int = PIPE) -> Process:
        """Run the engine's client.

        The client gets our environment, which tells it where its engine is. None of that reaches a container.
        """
        if not (program := shutil.which(self.name)):
            raise SandboxError(f"{self.name} is not installed. Install it, or set `sandbox.driver` to another.")
        # In a session of its own, it outlives Ctrl-C long enough to remove its container.
        return await asyncio.create_subprocess_exec(
            program, *arguments, stdin=stdin, stdout=PIPE, stderr=stderr, start_new_session=True
        )

    async def keeper(self, container: str) -> Process:
        """Start a process that removes the container if its input ends without a line, as it does when we die."""
        command = ("/bin/sh", "-c", 'read _ || exec "$0" rm --force "$1"', self.name, container)
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )

    async def ask(self, *arguments: str) -> str:
        client = await self.spawn(*arguments)
        try:
            output, errors = await asyncio.wait_for(client.communicate(), ANSWER_SECONDS)
        except TimeoutError:
            raise SandboxError(f"{self.name} did not answer in {ANSWER_SECONDS} seconds. Restart it.") from None
        finally:
            await kill(client)
        if client.returncode:
            raise self.failure("cannot be used", errors.decode(errors="replace"))
        return output.decode(errors="replace")

    def failure(self, what: str, complaint: str) -> SandboxError:
        complaint = " ".join(complaint.split())[-600:]
        return SandboxError(f"{self.name.title()} {what} ({complaint}). {engine_remedy(self.name, complaint)}")
