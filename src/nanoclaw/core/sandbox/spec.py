"""What a sandbox is made of, and what every driver promises."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Protocol

from nanoclaw.core.errors import UserError
from nanoclaw.core.text import inert
from nanoclaw.protocol import layout
from nanoclaw.protocol.usage import Limits

if TYPE_CHECKING:  # It needs asyncio, and every `ncl` command imports this module.
    from nanoclaw.core.sandbox.limits import Watch

Announce = Callable[[str], None]


def to_terminal(words: str) -> None:
    print(inert(words), file=sys.stderr, flush=True)


class SandboxError(UserError):
    """A sandbox cannot be started. The message has the cause and the remedy."""

    code = "sandbox"


@dataclass(frozen=True)
class Mount:
    """A folder of the host, and where it appears inside."""

    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Spec:
    """An empty `command` runs our own runner. `packages` go into a container's image; bubblewrap has the host's."""

    name: str
    mounts: tuple[Mount, ...]
    env: tuple[tuple[str, str], ...] = ()
    command: tuple[str, ...] = ()
    workdir: str = layout.AGENT
    packages: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)
    driver: str = ""  # Empty for the one that `sandbox.driver` names.
    session_id: int | None = None  # Whose messages wait for it.
    for_admin: bool = False


class Sandbox(Protocol):
    @property
    def alive(self) -> bool: ...

    @property
    def watch(self) -> "Watch":
        """A sandbox that goes past a limit ends by itself, and this says which."""

    def ring(self) -> None:
        """Ring the runner's doorbell, and renew its CPU time. Never blocks or raises."""

    async def listen(self) -> bool:
        """Wait for the runner to ring; False once the sandbox has ended. One listener at a time; safe to cancel."""

    async def stop(self) -> None:
        """Stop the sandbox. On return every process inside is dead. It may be called again."""

    async def status(self) -> int:
        """Wait for the end, and return the command's exit status."""

    async def cause(self) -> str:
        """Wait for the end, and describe it: the exit status and the last of standard error."""


class Driver(Protocol):
    async def start(self, spec: Spec, announce: Announce = to_terminal) -> Sandbox:
        """Return once the wall stands and the command has been found inside. Otherwise raise SandboxError.

        `announce` is told if that will take minutes.
        """


def enclosing(path: str, mounts: Sequence[Mount]) -> Mount | None:
    """Return the innermost mount that holds a path of the sandbox, given outer mounts first."""
    names = _names(path)
    return next((each for each in reversed(mounts) if names[: len(outer := _names(each.target))] == outer), None)


@lru_cache(maxsize=512)
def _names(path: str) -> tuple[str, ...]:
    return PurePosixPath(path).parts
