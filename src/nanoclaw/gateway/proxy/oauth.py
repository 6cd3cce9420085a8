"""OAuth tokens: getting them from the provider, keeping them in the vault, and keeping them fresh."""

import asyncio
import uuid
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from urllib.parse import quote_plus

import aiohttp
import msgspec

from nanoclaw.core.clock import Clock
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.core.vault import Vault
from nanoclaw.net import aio

MARGIN = timedelta(minutes=1)
TIMEOUT_SECONDS = 30

# Beside the access token's entry. Each secret has one of its own, so that the vault can redact it.
LOGIN, REFRESH_TOKEN, CLIENT_SECRET = "#login", "#refresh", "#client"


@dataclass(frozen=True)
class Login:
    token_url: str
    client_id: str
    expires_at: datetime | None = None
    serial: str = ""  # Tells a new log-in from a renewal of the same.
    resource: str = ""  # The server that the token is for (RFC 8707).
    scope: str = ""
    secret_in_form: bool = False  # Whether the provider wants the client's secret there, and not as Basic auth.


@dataclass(frozen=True)
class _Answer:
    access_token: str = ""
    refresh_token: str | None = None
    expires_in: float | None = None
    error: object = None


async def obtain(vault: Vault, now: datetime, entry: str, login: Login, secret: str, form: Mapping[str, str]) -> None:
    """Trade a code or a refresh token for new tokens, and store them."""
    headers = {"Accept": "application/json"}
    form = {**form, **({"resource": login.resource} if login.resource else {})}
    if secret and login.secret_in_form:
        form = {**form, "client_id": login.client_id, "client_secret": secret}
    elif secret:
        client = f"{quote_plus(login.client_id)}:{quote_plus(secret)}"
        headers["Authorization"] = f"Basic {b64encode(client.encode()).decode()}"
    else:
        form = {**form, "client_id": login.client_id}
    try:
        async with (
            aio.session(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as http,
            http.post(login.token_url, data=form, headers=headers, allow_redirects=False) as response,
        ):
            answer = msgspec.json.decode(await response.read(), type=_Answer, strict=False)
    except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
        raise UserError(f"{login.token_url} gave no token ({type(error).__name__}). Try again later.") from None
    if not answer.access_token:
        cause = str(answer.error or response.status)[:200]
        if response.status >= 500 or response.status == 429:
            raise UserError(f"{login.token_url} gave no token ({cause}). Try again later.")
        again = "mcp" if login.resource else "secrets"
        raise RefusedError(f"{login.token_url} refused ({cause}). The operator must run `ncl {again} login` again.")
    login = replace(login, expires_at=now + timedelta(seconds=answer.expires_in) if answer.expires_in else None)
    if "refresh_token" not in form:
        login = replace(login, serial=uuid.uuid4().hex)
    vault.update(
        {
            entry: answer.access_token,
            entry + LOGIN: msgspec.json.encode(login).decode(),
            entry + REFRESH_TOKEN: answer.refresh_token or form.get("refresh_token"),
            entry + CLIENT_SECRET: secret or None,
        }
    )


class Refresher:
    """Renews OAuth tokens.

    One refresh at a time for each login, and never cut short: many providers accept a refresh token only once.
    """

    def __init__(self, vault: Vault, clock: Clock) -> None:
        self._vault = vault
        self._clock = clock
        self._running: dict[str, asyncio.Task[None]] = {}
        self._doubted: set[str] = set()

    async def freshen(self, entry: str) -> None:
        """Renew a login's token if it is due. Any other secret is left alone."""
        task = self._running.get(entry)
        if task is None or task.done():
            if not (token := self._vault.get(entry + REFRESH_TOKEN)):
                return
            login, now = msgspec.json.decode(self._vault.get(entry + LOGIN) or "", type=Login), self._clock.now()
            if entry not in self._doubted and (login.expires_at is None or now + MARGIN < login.expires_at):
                return
            self._doubted.discard(entry)
            form = {"grant_type": "refresh_token", "refresh_token": token}
            secret = self._vault.get(entry + CLIENT_SECRET) or ""
            task = self._running[entry] = asyncio.create_task(obtain(self._vault, now, entry, login, secret, form))
        await asyncio.shield(task)

    def doubt(self, entry: str) -> None:
        """Have the next request get a new token, since the server answered 401.

        Not every provider says when one expires.
        """
        self._doubted.add(entry)

    async def close(self) -> None:
        await asyncio.gather(*self._running.values(), return_exceptions=True)
