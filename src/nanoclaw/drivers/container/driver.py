"""From a spec to a container."""

import asyncio
import csv
import fcntl
import hashlib
import io
import os
import sys
import uuid
import weakref
from asyncio.subprocess import PIPE
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox import inside
from nanoclaw.core.sandbox.spec import Announce, Sandbox, SandboxError, Spec, to_terminal
from nanoclaw.core.settings import SandboxSettings
from nanoclaw.drivers import as_root
from nanoclaw.drivers.abilities import Abilities
from nanoclaw.drivers.children import kill
from nanoclaw.drivers.container import runtimes
from nanoclaw.drivers.container.attached import AttachedClient
from nanoclaw.drivers.container.engine import Engine, Traits
from nanoclaw.drivers.container.images import Images
from nanoclaw.drivers.runtime import RELAY, Runtime, relay_files
from nanoclaw.drivers.starting import starting
from nanoclaw.drivers.streamed import StreamedSandbox, folders
from nanoclaw.protocol.tunnel import Isolation

ISOLATION = (
    *("--rm", "--interactive", "--pull=never", "--network=none", "--read-only", "--stop-timeout=0", "--workdir=/"),
    f"--hostname={inside.HOSTNAME}",
    "--log-driver=none",  # The output is the link's traffic.
    "--security-opt=label=disable",  # Or SELinux would have us relabel the operator's folders.
)
PODMAN = ("--http-proxy=false", "--read-only-tmpfs=false")


class Containers:
    def __init__(self, home: Home, engine: str, base_image: str, runtime: str = "") -> None:
        self.name = engine
        self._home = home
        self._engine = Engine(engine)
        self._base_image = base_image
        self._oci_runtime = runtime
        self._runtime_options: runtimes.Options | None = None if runtime else ()
        self._trying_runtime = asyncio.Lock()
        self._label = f"nanoclaw.home={hashlib.sha256(bytes(home.root.resolve())).hexdigest()[:16]}"
        self._connected: tuple[Traits, Images] | None = None
        self._connecting = asyncio.Lock()

    async def connect(self) -> tuple[Traits, Images]:
        async with self._connecting:
            if not self._connected:
                traits = await self._engine.traits()
                await self._remove_orphans()
                self._connected = traits, Images(self._engine, traits, self._base_image)
            return self._connected

    async def abilities(self) -> Abilities:
        await self.connect()
        return Abilities(
            adds_packages=True,
            own_kernel=runtimes.has_own_kernel(self._oci_runtime),
            detail=self._oci_runtime and f"with the runtime {self._oci_runtime}",
        )

    async def start(self, spec: Spec, announce: Announce = to_terminal) -> Sandbox:
        traits, images = await self.connect()
        image = await images.ensure(spec.packages, announce)
        async with self._trying_runtime:
            if self._runtime_options is None:
                start = partial(self._start, image)
                self._runtime_options = await runtimes.safe_options(
                    self._home, self._oci_runtime, start, podman=traits.podman
                )
        return await self._start(image, spec, self._runtime_options)

    async def _start(self, image: str, spec: Spec, runtime_options: runtimes.Options) -> Sandbox:
        traits, images = await self.connect()
        name = f"nanoclaw-{spec.name}-{uuid.uuid4().hex[:8]}"
        inside.environment(spec)  # Refuses a NUL before the engine meets it.
        async with starting() as on_failure:
            options = await asyncio.to_thread(lambda: [*runtime_options, *self._options(spec, traits)])
            # `env -i` drops whatever variables the engine and the image add.
            command = ("run", f"--name={name}", *options, "--entrypoint=/usr/bin/env", image, "-i", RELAY)
            # Under gVisor the agent can suspend the relay, which then neither measures nor notices the host's death.
            keeper = await self._engine.keeper(name) if self._oci_runtime else None
            if keeper:
                on_failure.push_async_callback(kill, keeper)
            client = await self._engine.spawn(*command, stdin=PIPE)
            stream = AttachedClient(client, partial(self._remove, [name]), keeper)
            if self._oci_runtime:
                container = StreamedSandbox(spec, stream, (), Isolation(lease_seconds=runtimes.LEASE_SECONDS))
            else:
                container = StreamedSandbox(spec, stream, traits.controllers, Isolation())
            on_failure.push_async_callback(container.stop)
            if not await container.ready():
                images.known.clear()  # Somebody may have removed the image.
                raise self._engine.failure("cannot start the sandbox", await container.cause())
        return container

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self._home.data / "runtime", relay_files())

    def _options(self, spec: Spec, traits: Traits) -> Iterator[str]:
        yield from (*ISOLATION, *(PODMAN if traits.podman else ()), *traits.identity(), *traits.ulimits())
        yield f"--label={self._label}"
        if traits.podman and os.geteuid() == 0 and sys.platform == "linux":
            yield f"--security-opt=mask={':'.join(map(str, as_root.private_in_proc()))}"
        memory_mb, processes = spec.limits.memory_mb, spec.limits.processes
        if self._oci_runtime:
            memory_mb, processes = (2 * limit + runtimes.ALLOWANCE for limit in (memory_mb, processes))
        if "memory" in traits.controllers:
            yield from (f"--memory={memory_mb}m", f"--memory-swap={memory_mb}m")
        if "pids" in traits.controllers:
            yield f"--pids-limit={processes}"

        self._runtime.install()
        needed = folders(spec, self._home)
        mounts, scratch = [*needed.mounts, *self._runtime.mounts()], needed.scratch
        yield from (f"--tmpfs={path}:rw,exec,nosuid,nodev,mode=1777,size={size}" for path, size in scratch.items())
        # Docker makes what is mounted within a read-only folder read-only too. Podman can only leave it out.
        read_only = ("readonly", "bind-nonrecursive") if traits.podman else ("readonly",)
        for mount in mounts:
            yield _bind(mount.source, mount.target, () if mount.writable else read_only)

    async def _remove_orphans(self) -> None:
        """Remove the containers that a dead host left.

        Every driver of this home shares a lock for as long as it lives. Whoever is alone finds only orphans.
        """
        self._home.data.mkdir(parents=True, exist_ok=True)
        lock = os.open(self._home.data / "containers.lock", os.O_RDONLY | os.O_CREAT, 0o600)
        weakref.finalize(self, os.close, lock)
        try:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                listed = await self._engine.ask("ps", "--all", "--quiet", f"--filter=label={self._label}")
                await self._remove(listed.split())
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_SH)

    async def _remove(self, containers: Sequence[str]) -> None:
        if containers:
            with suppress(SandboxError):  # They may be removing themselves.
                await self._engine.ask("rm", "--force", *containers)


def podman(home: Home, settings: SandboxSettings) -> Containers:
    return Containers(home, "podman", settings.base_image, settings.runtime)


def docker(home: Home, settings: SandboxSettings) -> Containers:
    return Containers(home, "docker", settings.base_image, settings.runtime)


def _bind(source: Path, target: str, options: Sequence[str]) -> str:
    """Return a mount's option. Both engines read the option as a line of CSV, so a path may hold commas and quotes."""
    line = io.StringIO()
    csv.writer(line).writerow(["type=bind", f"source={source.absolute()}", f"target={target}", *options])
    return f"--mount={line.getvalue().rstrip()}"
