"""List templates, and update the agents that were made from them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, command
from nanoclaw.core.errors import NotFoundError, RefusedError, UserError
from nanoclaw.core.store import agents
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import Rank
from nanoclaw.features.skills.tree import read_tree
from nanoclaw.features.templates import store as applied_templates
from nanoclaw.features.templates.apply import Action, Step, applying_templates, decide
from nanoclaw.features.templates.needs import Service
from nanoclaw.features.templates.store import AppliedTemplate
from nanoclaw.features.templates.template import load_template, read_template, shipped_names
from nanoclaw.features.templates.walkthrough import Addresses, Walkthrough, parse_addresses
from nanoclaw.gateway.store import network
from nanoclaw.support.terminal import confirm


@command("templates list", Access.ANYONE, reads=True, console=True)
def list_templates(call: Call) -> list[dict[str, object]]:
    """List the shipped templates, and the others that agents were made from."""
    own = call.only(None)
    made = [(agent, applied_templates.get(call.db, agent.id)) for agent in ([own] if own else agents.every(call.db))]
    rows: list[dict[str, object]] = []
    for name in shipped_names():
        manifest = load_template(name).manifest
        groups = [agent.name for agent, applied in made if applied and applied.ref == name]
        rows.append({"name": name, "version": manifest.version, "groups": groups, "description": manifest.description})
    for agent, applied in made:
        if applied and applied.ref not in shipped_names() and not own:
            about = f"From {applied.ref}"
            rows.append(
                {"name": applied.template, "version": applied.version, "groups": [agent.name], "description": about}
            )
    return rows


@command("templates update")
def update(
    call: Call,
    group: Group = None,
    *,
    template: Annotated[str | None, "a name, path or git URL; by default where it came from"] = None,
    yes: Annotated[bool, "do not ask first"] = False,
) -> str:
    """Bring an agent to a newer version of its template. Shows the plan first; memory and local edits stay."""
    agent = call.agent(group)
    applied = _applied_template(call, agent)
    new = load_template(template or applied.ref)
    if new.manifest.name != applied.template:
        raise RefusedError(f"{agent.name} was made from {applied.template}, not {new.manifest.name}. Make a new agent.")
    with applying_templates(call.db, call.home, call.now) as applier:
        steps = applier.plan(agent, applied, new)
    audience_steps = _audience_steps(call, agent, applied, new.services)
    steps += audience_steps
    versions = f"{applied.template} {applied.version or '(no version)'} to {new.manifest.version or '(no version)'}"
    lines = [f"  {step.action:7}{step.what}{' (changed here)' * (step.action is Action.KEEP)}" for step in steps]
    plan = "\n".join([f"{agent.name}, from {versions}:", *(lines or ["  nothing changes"]), *new.notes])
    changes = any(step.action is not Action.KEEP for step in steps)
    confirm(call, plan, yes=yes or not changes)
    with applying_templates(call.db, call.home, call.now) as applier:
        applier.apply(agent, _applied_template(call, agent), new)
        for step in audience_steps:
            step.run()
    left = Walkthrough(call, agent).run(new.services, {})
    return "\n".join([*([plan] if yes or not changes else []), f"{agent.name} is up to date.", *left])


@command("templates setup", console=True)
def setup(call: Call, *, set: Addresses = None, group: Group = None) -> list[str] | str:
    """Connect an agent to its template's services, or print the commands that do."""
    agent = call.agent(group)
    services = _services(call, agent, _applied_template(call, agent))
    return Walkthrough(call, agent).run(services, parse_addresses(services, set)) or "Nothing is left to set up."


def _services(call: Call, agent: Agent, applied: AppliedTemplate) -> Sequence[Service]:
    """Return the services of the template's version that the agent has now."""
    return read_template(read_tree(call.folder(agent).plugins / applied.template), applied.ref).services


def _audience_steps(call: Call, agent: Agent, applied: AppliedTemplate, services: Sequence[Service]) -> list[Step]:
    """Plan to follow the template where it has changed who may use one of its secrets, unless the operator has too."""
    supplied: dict[str, Rank] = {}
    with suppress(UserError, OSError):  # An update is also how a damaged copy is mended.
        supplied = {each.secret: each.audience for each in _services(call, agent, applied)}
    steps = []
    for name, new in {each.secret: each.audience for each in services if each.secret in supplied}.items():
        local = network.audience_of(call.db, agent.id, name)
        if local and (action := decide(supplied[name], local, new)):
            if action is Action.KEEP:
                steps.append(Step(action, f"secret {name}: for {local}"))
            else:
                change = partial(network.set_audience, call.db, agent.id, name, new)
                steps.append(Step(action, f"secret {name}: for {new}, no longer {local}", change))
    return steps


def _applied_template(call: Call, agent: Agent) -> AppliedTemplate:
    if applied := applied_templates.get(call.db, agent.id):
        return applied
    raise NotFoundError(f"{agent.name} was not made from a template. `ncl templates list` shows those that were.")
