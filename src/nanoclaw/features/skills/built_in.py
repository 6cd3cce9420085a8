"""The skills that come with NanoClaw. Each lies in the `skills` folder of the feature that it explains."""

import importlib
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from nanoclaw.core import feature
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.spec import Mount
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId
from nanoclaw.features.skills import store

if TYPE_CHECKING:
    from nanoclaw.drivers.runtime import Runtime

INSIDE = "/opt/skills"


@cache
def folders() -> dict[str, Path]:
    """Return each built-in skill's folder, by its name."""
    packages = (Path(importlib.import_module(each.package).__path__[0]) for each in feature.installed())
    return {file.parent.name: file.parent for package in packages for file in sorted(package.glob("skills/*/SKILL.md"))}


def assign_all(db: Database, agent_id: AgentId) -> None:
    for name in folders():
        store.assign(db, agent_id, name)


def mount(home: Home) -> Mount:
    """Return the mount that holds them all. It is a copy inside the home, which every driver can reach."""
    copy = _copy(home)
    copy.install()
    return Mount(copy.folder, INSIDE)


@lru_cache(maxsize=1)
def _copy(home: Home) -> "Runtime":
    from nanoclaw.drivers.runtime import Runtime  # Only the host needs it.

    return Runtime(home.data / "runtime", _files())


def _files() -> dict[str, bytes]:
    return {
        f"{name}/{path.relative_to(folder)}": path.read_bytes()
        for name, folder in folders().items()
        for path in folder.rglob("*")
        if path.is_file()
    }
