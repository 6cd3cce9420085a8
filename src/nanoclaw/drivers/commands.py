"""Choose and prepare the sandbox's driver."""

import asyncio
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.errors import UsageError
from nanoclaw.core.store import agents
from nanoclaw.drivers.probe import describe, probe
from nanoclaw.drivers.registry import factory
from nanoclaw.support.terminal import agrees, at_terminal

DEFAULT = "default"


@command("sandbox list", reads=True)
def list_drivers(call: Call) -> list[dict[str, object]]:
    """List the driver that makes each agent's sandboxes."""
    return [
        {"agent": each.name, "driver": call.settings.sandbox.driver_of(each.name)} for each in agents.every(call.db)
    ]


@command("sandbox use")
def use(
    call: Call,
    driver: Annotated[str, f"such as bubblewrap, podman or microvm; `{DEFAULT}` takes an agent's own choice back"],
    *,
    group: Annotated[str | None, "only for this agent"] = None,
) -> str:
    """Choose the driver of all sandboxes, or of one agent's, once a sandbox has started under it."""
    agent = group and call.agent(group).name
    if driver == DEFAULT:
        if not agent:
            raise UsageError(f"`{DEFAULT}` needs --group. For all agents, the default driver is `auto`.")
        call.settings_file.update({f"sandbox.agents.{agent}": None})
        return f"{agent} uses the default driver, {call.settings.sandbox.driver}, from its next turn on."
    chosen = factory(driver)(call.home, call.settings.sandbox)

    async def tried() -> str:
        await probe(chosen)
        return await describe(chosen)

    words = asyncio.run(tried())
    call.settings_file.update({f"sandbox.agents.{agent}" if agent else "sandbox.driver": driver})
    return f"From the next turn on, {agent or 'every agent with no driver of its own'} uses {words}."


@command("sandbox prepare")
def prepare(call: Call) -> str:
    """Fetch QEMU and a kernel for the microvm driver from the distribution's packages, or update that kernel."""
    from nanoclaw.drivers.microvm import prepare as microvm

    settings = call.settings.sandbox
    microvm.install_qemu(lambda question: at_terminal(call) and agrees(question))
    asyncio.run(microvm.prepare(call.home, settings.base_image))
    words = asyncio.run(describe(factory("microvm")(call.home, settings)))
    return f"Ready: {words}.\n`ncl sandbox use microvm [--group G]` turns it on."
