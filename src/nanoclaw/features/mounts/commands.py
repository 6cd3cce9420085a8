"""Show an agent folders of this machine."""

import re
from pathlib import Path
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Group, command
from nanoclaw.core.commands.paths import real_path
from nanoclaw.core.errors import NotFoundError, RefusedError, UsageError
from nanoclaw.core.store import agents
from nanoclaw.drivers.mount_rules import check_folder
from nanoclaw.features.mounts import store as mounts
from nanoclaw.features.mounts.store import ExtraMount
from nanoclaw.protocol import layout


@command("mounts list", reads=True)
def list_mounts(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List the folders that agents have been given."""
    return [
        {"group": agent.name, "name": each.name, "path": each.path, "writable": each.writable}
        for agent in call.agents(group)
        for each in mounts.of_agent(call.db, agent.id)
    ]


@command("mounts add")
def add(
    call: Call,
    path: str,
    *,
    name: Annotated[str | None, f"its name under {layout.EXTRA}; by default the folder's own"] = None,
    writable: Annotated[bool, "let the agent change and delete all in it, with no approval"] = False,
    group: Group = None,
) -> str:
    """Show an agent a folder of this machine, read-only unless asked."""
    agent, folder = call.agent(group), real_path(path)
    check_folder(folder, call.home.root, writable=writable, thorough=True)
    new = ExtraMount(agent.id, _plain_name(name or folder.name), str(folder), writable)
    with call.db.transaction():
        for other in mounts.every(call.db):
            _check_beside(new, other)
        mounts.put(call.db, new)
        agents.restart(call.db, agent.id)
    return f"{agent.name} finds {folder} at {layout.EXTRA}/{new.name}, {'writable' if writable else 'read-only'}."


@command("mounts remove")
def remove(call: Call, name: str, *, group: Group = None) -> str:
    """Take a folder away from an agent, once its running turns have ended."""
    agent = call.agent(group)
    with call.db.transaction():
        if not mounts.remove(call.db, agent.id, name):
            raise NotFoundError(f"{agent.name} has no mount {name!r}. `ncl mounts list` shows them.")
        agents.restart(call.db, agent.id)
    return f"Removed {name}."


def _plain_name(name: str) -> str:
    """Check a mount's name. It goes into a path and into the prompt."""
    if plain := "-".join(re.findall(r"\w+", name))[:48].rstrip("-"):
        return plain
    raise UsageError("Give the mount a name of letters and digits, with --name.")


def _check_beside(new: ExtraMount, other: ExtraMount) -> None:
    if (new.agent_id, new.name) == (other.agent_id, other.name) and new.path != other.path:
        raise RefusedError(f"The name {new.name} is taken by {other.path}. Choose another with --name.")
    for outer, inner in ((new, other), (other, new)):
        if outer.writable and Path(outer.path) in Path(inner.path).parents:
            raise RefusedError(
                f"{inner.path} lies within the writable mount {outer.path}, so an agent could swap it for a link to "
                "any folder. Mount only one of the two, or make the outer one read-only."
            )
