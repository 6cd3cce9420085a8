"""Which driver a sandbox gets."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.spec import Announce, Sandbox, Spec, to_terminal
from nanoclaw.core.settings import SandboxSettings, SettingsFile
from nanoclaw.drivers.abilities import Closable, Driver, LeavesOrphans
from nanoclaw.drivers.registry import factory

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

ORPHANS_SECONDS = 60


def sandbox_settings(home: Home) -> SandboxSettings:
    return SettingsFile(home.settings).read().sandbox if home.settings.exists() else SandboxSettings()


def choose_driver(home: Home, agent: str = "") -> Driver:
    """Choose the driver from the settings alone. One that cannot work says why when it is asked to start a sandbox."""
    settings = sandbox_settings(home)
    return factory(settings.driver_of(agent))(home, settings)


class Drivers:
    """The host's drivers. Each is made when it is first needed, and kept, since its sandboxes may still run."""

    def __init__(self, home: Home, settings: Callable[[], SandboxSettings]) -> None:
        self._home = home
        self._settings = settings
        self._made: dict[tuple[str, ...], Driver] = {}

    def named(self, name: str = "") -> Driver:
        settings = self._settings()
        name = name or settings.driver
        if (key := (name, settings.base_image, settings.runtime, repr(settings.kubernetes))) not in self._made:
            self._made[key] = factory(name)(self._home, settings)
        return self._made[key]

    async def start(self, spec: Spec, announce: Announce = to_terminal) -> Sandbox:
        return await self.named(spec.driver).start(spec, announce)

    def close(self) -> None:
        for driver in [each for each in self._made.values() if isinstance(each, Closable)]:
            driver.close()

    async def remove_orphans(self) -> None:
        for driver in [each for each in self._made.values() if isinstance(each, LeavesOrphans)]:
            await driver.remove_orphans()


def start(host: "Host") -> None:
    from nanoclaw.drivers.room import WaitingForRoom  # It needs asyncio, which commands do without.

    drivers = host.provide(Drivers(host.home, lambda: host.settings.current().sandbox))
    host.on_exit.callback(drivers.close)
    host.driver = WaitingForRoom(host, drivers)
    drivers.named()  # A misspelt name stops the host here, like any other mistake in the settings.
    host.supervisor.schedule("orphaned sandboxes", drivers.remove_orphans, every=ORPHANS_SECONDS)
