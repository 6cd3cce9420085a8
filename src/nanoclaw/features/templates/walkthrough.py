"""Connecting an agent to the services that its template needs. No host is opened without the operator's word."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, UsageError
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import Rank
from nanoclaw.features.templates import store as applied_templates
from nanoclaw.features.templates.needs import PathRule, Service, clean_address, parse_address
from nanoclaw.gateway.proxy import manage
from nanoclaw.gateway.proxy.addresses import Site
from nanoclaw.gateway.proxy.policy import describe
from nanoclaw.gateway.store import network
from nanoclaw.gateway.store.network import Effect, Rule
from nanoclaw.support.terminal import agrees, ask, ask_secret, at_terminal, say

Addresses = Annotated[list[str] | None, "VARIABLE=ADDRESS, for each address that the template asks for"]


def parse_addresses(services: Sequence[Service], given: Sequence[str] | None) -> dict[str, str]:
    known = [service.variable for service in services if service.variable]
    pairs = [each.partition("=")[::2] for each in given or ()]
    if any(variable not in known for variable, _ in pairs):
        raise UsageError(f"set: write VARIABLE=ADDRESS. The template's variables are: {', '.join(known) or 'none'}.")
    return {variable: clean_address(address) for variable, address in pairs}


@dataclass(frozen=True)
class Walkthrough:
    call: Call
    agent: Agent

    def run(self, services: Sequence[Service], addresses: dict[str, str]) -> list[str]:
        """Ask for what the template needs, at a terminal. Return the commands for whatever is left."""
        for variable, address in addresses.items():
            applied_templates.set_address(self.call.db, self.agent.id, variable, address)
        for service in services if at_terminal(self.call) else ():
            if self._commands(service, self._address(service)):
                say(f"\n{service.name}. {service.about}")
                while not self._attempt(service):
                    pass
        lines = []
        for service in services:
            if commands := self._commands(service, self._address(service)):
                ca = " If it has a private CA, add --ca FILE." if service.private_ca else ""
                lines += [f"# {service.name}. {service.about}".strip() + ca, *commands]
        return lines

    def _address(self, service: Service) -> str:
        return applied_templates.addresses(self.call.db, self.agent.id).get(service.variable, service.address)

    def _commands(self, service: Service, address: str) -> list[str]:
        group = shlex.join(["--group", self.agent.name])
        if not address and service.variable:
            return [f"ncl templates setup --set {service.variable}=ADDRESS {group}"]
        commands = [
            f"ncl egress {describe(rule)}{f' --says {shlex.quote(rule.says)}' if rule.says else ''} {group}"
            for rule in self._missing_rules(service, address)
        ]
        if self._lacks_secret(service, address):
            host = shlex.quote(str(parse_address(address)[0])) if address else "HOST"
            flags = f"--host {host} --writes {service.writes}"
            if service.audience is not Rank.MEMBERS and not network.audience_of(
                self.call.db, self.agent.id, service.secret
            ):
                flags += f" --for {service.audience}"
            commands.append(f"ncl secrets set {service.secret} {flags} {group}")
        return commands

    def _missing_rules(self, service: Service, address: str) -> list[Rule]:
        """Return the rules that are still to be added.

        A rule of the operator's for the same requests stands, whatever its effect.
        """
        if not address:
            return []
        site, prefix = parse_address(address)
        rules = service.rules or (() if service.secret else (PathRule(Effect.ALLOW),))
        wanted = [
            Rule(
                each.effect,
                site.host,
                site.port,
                each.method,
                each.path and prefix + each.path,
                audience=each.audience,
                says=each.says,
            )
            for each in rules
        ]
        there = {(each.host, each.port, each.method, each.path) for each in network.rules(self.call.db, self.agent.id)}
        return [each for each in wanted if (each.host, each.port, each.method, each.path) not in there]

    def _lacks_secret(self, service: Service, address: str) -> bool:
        bound = [each for each in network.bindings(self.call.db, self.agent.id) if each.name == service.secret]
        if address:
            site = parse_address(address)[0]
            bound = [each for each in bound if (each.host, each.port) == (site.host, site.port)]
        return bool(service.secret) and not bound

    def _attempt(self, service: Service) -> bool:
        try:
            self._connect(service)
        except (InvalidError, OSError) as error:
            say(str(error))
            return False
        return True

    def _connect(self, service: Service) -> None:
        db, agent_id, address = self.call.db, self.agent.id, self._address(service)
        if service.variable or not address:
            address = ask("Its address" if address else "Its address, or nothing to leave it for later", address)
            if not address:
                return
        address = clean_address(address)
        site = parse_address(address)[0]
        say("\n".join(f"  {command}" for command in self._commands(service, address)))
        secret = self._lacks_secret(service, address)
        entry = manage.entry_of(agent_id, service.secret) if secret else ""
        if known := entry in self.call.vault.names():
            say(f"{site} would get the value that {service.secret} has already.")
        if not agrees("Do this now?"):
            return
        if service.variable:  # Even if its secret is left for later.
            applied_templates.set_address(db, agent_id, service.variable, address)
        file = ask("The PEM file of its private CA, or nothing if it has none") if service.private_ca else ""
        ca = file and manage.read_ca(Path(file))
        if secret and not known:
            if not (value := ask_secret(f"{service.secret} for {site} (hidden), or nothing to leave it for later")):
                return
            manage.store_value(self.call.vault, entry, value)
        with db.transaction():
            for rule in self._missing_rules(service, address):
                host = str(Site(rule.host, rule.port))
                manage.add_rule(
                    db,
                    agent_id,
                    rule.effect,
                    host,
                    method=rule.method,
                    path=rule.path,
                    ca=ca,
                    audience=rule.audience,
                    says=rule.says,
                )
            if secret:
                manage.bind_secret(
                    db, agent_id, service.secret, str(site), writes=service.writes, ca=ca, audience=service.audience
                )
