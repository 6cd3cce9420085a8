"""The OAuth log-in to a remote server. The tokens go to the vault, and the gateway adds and renews them."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import aiohttp
import msgspec
from yarl import URL

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import UsageError, UserError
from nanoclaw.features.mcp import discovery
from nanoclaw.features.mcp.discovery import Client, Discovery
from nanoclaw.gateway.proxy.consent import check_url, consent, redirect_address
from nanoclaw.gateway.proxy.oauth import CLIENT_SECRET, LOGIN, Login, obtain
from nanoclaw.net import aio
from nanoclaw.protocol.mcp import USER_AGENT
from nanoclaw.support import terminal

TIMEOUT_SECONDS = 15
USUAL_PORT = 7449  # For an app that was registered by hand, whose redirect address is fixed.
SECRET_VARIABLE = "MCP_CLIENT_SECRET"


class UnreachableError(UserError):
    """The server, or its provider, gave no answer."""


@dataclass(frozen=True)
class Options:
    client_id: str = ""
    scope: str = ""
    port: int | None = None


async def wanted_by(url: str) -> Discovery | None:
    """Return how to log in to a server, if it turns away those who have not."""
    with _reaching(url):
        async with _session() as http:
            challenge = await discovery.challenge_of(http, url)
            return None if challenge is None else await discovery.discover(http, url, challenge)


async def log_in(call: Call, entry: str, url: str, options: Options, found: Discovery | None = None) -> None:
    """Log in, and store the tokens under `entry`. The rights of an earlier log-in are asked for again."""
    check_url(url)
    if not 0 <= (options.port or 0) < 2**16:
        raise UsageError(f"port: {options.port} is not a port.")
    with _reaching(url):
        async with _session() as http:
            found = found or await discovery.discover(http, url, await discovery.challenge_of(http, url) or "")
            provider, earlier = found.provider, _earlier(call, entry, found)
            scopes = [*found.scopes, *(earlier.scope.split() if earlier else ()), *options.scope.split()]
            scope = " ".join(dict.fromkeys(scopes))
            if options.client_id:
                client = Client(options.client_id, _client_secret(call, options.client_id))
            elif earlier and not provider.registration_endpoint:
                client = Client(earlier.client_id, call.vault.get(entry + CLIENT_SECRET))
            else:
                client = None
            usual = USUAL_PORT if client or not provider.registration_endpoint else 0
            port = (usual if options.port is None else options.port) or _free_port()
            client = client or await discovery.register(http, provider, redirect_address(port), scope)
    page = URL(provider.authorization_endpoint).update_query(resource=found.resource)
    form = await consent(str(page), client.client_id, scope, port, terminal.say, provider.issuer)
    method = client.token_endpoint_auth_method or provider.auth_method(discovery.AUTH_METHODS[1:])
    login = Login(
        provider.token_endpoint,
        client.client_id,
        resource=found.resource,
        scope=scope,
        secret_in_form=method == "client_secret_post",
    )
    await obtain(call.vault, call.now, entry, login, "" if method == "none" else client.client_secret or "", form)


def _earlier(call: Call, entry: str, found: Discovery) -> Login | None:
    stored = call.vault.get(entry + LOGIN)
    login = msgspec.json.decode(stored, type=Login) if stored else None
    return login if login and login.token_url == found.provider.token_endpoint else None


def _client_secret(call: Call, client_id: str) -> str:
    if SECRET_VARIABLE in os.environ or "://" in client_id or not terminal.at_terminal(call):
        return os.environ.get(SECRET_VARIABLE, "")
    return terminal.ask_secret("Paste the app's client secret, or press Enter if it has none (hidden)")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _session() -> aiohttp.ClientSession:
    return aio.session(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS), headers={"User-Agent": USER_AGENT})


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise UnreachableError(f"{url} could not be asked about a log-in: {str(error) or 'timed out'}.") from None
