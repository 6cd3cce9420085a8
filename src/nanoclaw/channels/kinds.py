"""Finds the kinds of channel: ours by module name under `platforms`, and others' by entry point."""

import importlib
import pkgutil
from contextlib import suppress
from importlib import metadata

from nanoclaw import extras
from nanoclaw.channels import platforms
from nanoclaw.channels.platform import PlatformChannel
from nanoclaw.core.errors import NotFoundError, UserError

ENTRY_POINTS = "nanoclaw.channels"


def names() -> list[str]:
    return sorted({*_built_in(), *metadata.entry_points(group=ENTRY_POINTS).names})


def install(kind: str) -> None:
    with suppress(NotFoundError):  # It needs no library of its own.
        if kind in _built_in():
            extras.require(kind)


def load(kind: str) -> type[PlatformChannel]:
    """Import the channel's class, which takes seconds with some libraries."""
    if kind not in names():
        raise NotFoundError(f"There is no kind of channel called {kind!r}. There are: {', '.join(names())}.")
    try:
        if kind in _built_in():
            found = importlib.import_module(f"{platforms.__name__}.{kind.replace('-', '_')}").CHANNEL
        else:
            found = metadata.entry_points(group=ENTRY_POINTS)[kind].load()
    except Exception as error:
        raise UserError(f"The {kind} channel cannot be loaded: {error}. Install it, and add it again.") from None
    if not (isinstance(found, type) and issubclass(found, PlatformChannel)):
        raise UserError(f"The entry point of the {kind} channel does not name a subclass of PlatformChannel.")
    return found


def _built_in() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(platforms.__path__))
    return [name.replace("_", "-") for name in modules if not name.startswith("_")]
