"""The default driver: bubblewrap where it can run, else the first container engine that answers."""

import asyncio
import platform
import shutil

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.spec import Announce, Sandbox, SandboxError, Spec, to_terminal
from nanoclaw.core.settings import SandboxSettings
from nanoclaw.drivers.abilities import Abilities, Closable, Driver
from nanoclaw.drivers.probe import probe
from nanoclaw.drivers.registry import factory

ENGINES = ("podman", "docker")


class Automatic:
    """A choice that has worked is kept. Whoever sets `sandbox.runtime` wants containers, and gets nothing else."""

    def __init__(self, home: Home, settings: SandboxSettings) -> None:
        self._home = home
        self._settings = settings
        self._bubblewrap = None if settings.runtime else factory("bubblewrap")(home, settings)
        self._chosen: Driver | None = None
        self._choosing = asyncio.Lock()

    @property
    def name(self) -> str:
        return self._chosen.name if self._chosen else "auto"

    async def abilities(self) -> Abilities:
        return await (await self._driver()).abilities()

    async def start(self, spec: Spec, announce: Announce = to_terminal) -> Sandbox:
        if self._bubblewrap and not self._chosen:
            try:
                sandbox = await self._bubblewrap.start(spec, announce)  # Where it works, no probe delays it.
                self._chosen = self._bubblewrap
                return sandbox
            except SandboxError:
                pass
        return await (await self._driver()).start(spec, announce)

    def close(self) -> None:
        if isinstance(self._bubblewrap, Closable):
            self._bubblewrap.close()

    async def _driver(self) -> Driver:
        async with self._choosing:
            self._chosen = self._chosen or await self._choose()
        return self._chosen

    async def _choose(self) -> Driver:
        problems = []
        if self._bubblewrap:
            try:
                await probe(self._bubblewrap)
                return self._bubblewrap
            except SandboxError as error:
                problems = [str(error)] if platform.system() == "Linux" else []
        for name in filter(shutil.which, ENGINES):
            engine = factory(name)(self._home, self._settings)
            try:
                await engine.abilities()
                return engine
            except SandboxError as error:
                problems.append(str(error))
        why = "with `sandbox.runtime`" if self._settings.runtime else f"on {platform.system()}"
        raise SandboxError(
            "\n\n".join(problems)
            or f"The sandbox cannot start: {why} it needs Docker or Podman. Install one, and start it."
        )
