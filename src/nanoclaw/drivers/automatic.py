"""The default driver: bubblewrap where it can run, else the first container engine that answers."""

import asyncio
import platform
import shutil

from nanoclaw.core.disk import is_disk_full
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
        self._has_worked = False
        self._choosing = asyncio.Lock()

    @property
    def name(self) -> str:
        return self._chosen.name if self._chosen else "auto"

    async def abilities(self) -> Abilities:
        return await (await self._driver()).abilities()

    async def start(self, spec: Spec, announce: Announce = to_terminal) -> Sandbox:
        """Try bubblewrap first until some sandbox has started, since what kept it from working may have passed."""
        if self._bubblewrap and not self._has_worked:
            try:
                sandbox = await self._bubblewrap.start(spec, announce)  # Where it works, no probe delays it.
                self._chosen, self._has_worked = self._bubblewrap, True
                return sandbox
            except SandboxError as error:
                _raise_if_disk_full(error)
        sandbox = await (await self._driver()).start(spec, announce)
        self._has_worked = True
        return sandbox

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
                _raise_if_disk_full(error)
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


def _raise_if_disk_full(error: SandboxError) -> None:
    """Pass on an error that says nothing against bubblewrap, and that no engine would get round."""
    if error.__cause__ and is_disk_full(error.__cause__):
        raise error
