"""What a driver declares of itself, so that nobody has to ask which driver it is."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from nanoclaw.core.sandbox import spec


class NoRoomError(spec.SandboxError):
    """A sandbox cannot be started until another has ended, or a machine has been added."""


@dataclass(frozen=True)
class Abilities:
    host_programs: bool = False  # Its sandboxes run the host's programs and Python, and so can load its libraries.
    adds_packages: bool = False  # It installs `Spec.packages`.
    own_kernel: bool = False  # Its sandboxes make no system calls to the host's kernel.
    slow: bool = False  # It emulates the processor, so work takes many times as long.
    detail: str = ""  # What `ncl doctor` says after the driver's name.


class Driver(spec.Driver, Protocol):
    """A driver as the registry holds it. Making one must be quick, and must not fail."""

    @property
    def name(self) -> str: ...

    async def abilities(self) -> Abilities:
        """Return what it can do on this machine. Raise SandboxError, with the remedy, if it cannot work here."""


@runtime_checkable
class LeavesOrphans(Protocol):
    """A driver whose sandboxes leave something behind when a host dies. The host calls it at start, and each minute."""

    async def remove_orphans(self) -> None: ...


@runtime_checkable
class Closable(Protocol):
    """A driver that keeps something running between sandboxes. The host closes it once they have all ended."""

    def close(self) -> None: ...
