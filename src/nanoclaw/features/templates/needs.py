"""The services that a template's agent works with: where they are, which secret they take, and what it may do there."""

import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from nanoclaw.core.errors import InvalidError
from nanoclaw.core.store.users import Rank
from nanoclaw.features.mcp.entries import Http, Stdio, wanted_secrets
from nanoclaw.features.mcp.servers import PLACEHOLDER, Server
from nanoclaw.gateway.proxy.addresses import Site, parse_site
from nanoclaw.gateway.store.network import Effect
from nanoclaw.support.frontmatter import decode

Line = Annotated[str, msgspec.Meta(pattern=r"^[^\n\r]*\Z")]


class PathRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A rule for some of a service's paths. `path` follows that of the service's address."""

    effect: Effect
    method: Annotated[str, msgspec.Meta(pattern=r"^[A-Z]*\Z")] = ""
    path: Annotated[str, msgspec.Meta(pattern=r"^(/[^\s?#]*)?\Z")] = ""
    audience: Rank = msgspec.field(name="for", default=Rank.GUESTS)
    says: Line = ""


class Service(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A service that a template needs.

    With a `variable`, the operator is asked for the address, and `address` is only what is suggested.
    """

    name: Line
    about: Line = ""
    address: str = ""
    variable: Annotated[str, msgspec.Meta(pattern=r"^([A-Z][A-Z0-9_]*_URL)?\Z")] = ""  # So it steers no program.
    secret: Annotated[str, msgspec.Meta(pattern=r"^([A-Za-z][A-Za-z0-9_]*)?\Z")] = ""
    writes: Effect = Effect.HOLD
    audience: Rank = msgspec.field(name="for", default=Rank.MEMBERS)
    private_ca: bool = False
    rules: tuple[PathRule, ...] = ()


class _Needs(msgspec.Struct, forbid_unknown_fields=True):
    service: tuple[Service, ...] = ()


def parse_needs(content: bytes) -> tuple[Service, ...]:
    services = msgspec.toml.decode(decode(content), type=_Needs).service
    for service in services:
        if service.address:
            parse_address(service.address)
        elif not service.variable:
            raise InvalidError(f"{service.name} needs an address, or a variable to ask for one.")
        if service.secret and any(
            each.audience != service.audience for each in services if each.secret == service.secret
        ):
            raise InvalidError(f"Give every service that uses {service.secret} the same `for`.")
    return services


def parse_address(address: str) -> tuple[Site, str]:
    """Return its site, and its path without a slash at the end."""
    if not (url := re.fullmatch(r"(https?://[^\s/?#@]+)((?:/[^\s?#]*)?)", address.strip(), re.IGNORECASE)):
        raise InvalidError("An address looks like https://api.example.com or http://192.168.1.5:8123.")
    return parse_site(url[1]), url[2].rstrip("/")


def clean_address(address: str) -> str:
    return "".join(map(str, parse_address(address)))


def services_of(declared: Sequence[Service], servers: Sequence[Server]) -> tuple[Service, ...]:
    """Return the declared services, then one for each other secret that a server's `placeholder` stands for."""
    services = list(declared)
    for server in servers:
        for implied in _implied(server):
            if not any(each.secret == implied.secret or "" != each.address == implied.address for each in services):
                services.append(implied)
    return tuple(services)


def _implied(server: Server) -> list[Service]:
    name = f"the MCP server {server.name}"
    match server.config:
        case Stdio(env=env):
            about = "The template's README should name the service that it calls."
            wanted = [found[2] or key for key, value in env.items() if (found := PLACEHOLDER.fullmatch(value))]
            return [Service(name, about, secret=secret) for secret in (*wanted, *wanted_secrets(server.config))]
        case Http(url=url, headers=headers):
            about = "Every MCP message is a POST, so all its tools run without approval."
            parts = urlsplit(url)
            address, rules = f"{parts.scheme}://{parts.netloc}", (PathRule(Effect.ALLOW, "POST", parts.path or "/"),)
            wanted = [
                found[2] or server.secret for value in headers.values() if (found := PLACEHOLDER.fullmatch(value))
            ]
            return [
                Service(name, about, address, secret=secret, rules=rules)
                for secret in (*wanted, *wanted_secrets(server.config))
            ]
    return []
