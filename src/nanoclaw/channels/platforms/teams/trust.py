"""Which requests come from Teams, and which addresses are Microsoft's."""

import asyncio
from datetime import datetime, timedelta

import jwt
from yarl import URL

from nanoclaw.channels import rest
from nanoclaw.channels.platform import Json, Setup

ISSUER = "https://api.botframework.com"
SERVICES = ("smba.trafficmanager.net", "smba.infra.gcc.teams.microsoft.com")  # Anyone can name other such hosts.
SKEW_SECONDS = 300
KEYS_LAST = timedelta(hours=24)
KEYS_REST = timedelta(minutes=1)  # A stranger who makes up key ids causes no more fetches than this allows.


class Trust:
    """Checks tokens and addresses. With an `api_url`, that one server stands for all of Microsoft's."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._server = setup.api_url
        self._keys: dict[str, Json] = {}
        self._fetched: datetime | None = None
        self._tried: datetime | None = None
        self._fetching = asyncio.Lock()

    def is_service(self, url: str) -> bool:
        """Whether the bot's token may be sent there."""
        return self._host(url) in SERVICES if not self._server else url.startswith(f"{self._server}/")

    def is_storage(self, url: str) -> bool:
        """Whether files may be fetched from there, and put there."""
        return self._host(url).endswith(".sharepoint.com") if not self._server else url.startswith(f"{self._server}/")

    async def proves(self, authorization: str, activity: Json) -> bool:
        """Whether Bot Framework has signed the token for this bot, for Teams and for the activity's service."""
        scheme, _, token = authorization.partition(" ")
        try:
            key = await self._key(str(jwt.get_unverified_header(token).get("kid")))
            if scheme.lower() != "bearer" or not key or "msteams" not in key.get("endorsements", ()):
                return False
            claims = jwt.decode(
                token,
                jwt.PyJWK(key, "RS256").key,
                ["RS256"],
                audience=self._setup.values["app_id"].lower(),
                issuer=ISSUER,
                # The library would use the system's clock for these.
                options={"require": ["exp"], "verify_exp": False, "verify_nbf": False, "verify_iat": False},
            )
        except (jwt.PyJWTError, UnicodeError):
            return False
        now, service = self._setup.clock.now().timestamp(), activity.get("serviceUrl")
        timely = claims.get("nbf", 0) - SKEW_SECONDS <= now <= claims["exp"] + SKEW_SECONDS
        # In the bot's other channels, such as Web Chat, callers choose their own ids.
        from_teams = activity.get("channelId") == "msteams" and isinstance(service, str) and self.is_service(service)
        return bool(timely and from_teams and claims.get("serviceurl") == service)

    async def fetch_keys(self) -> None:
        url = f"{self._server or 'https://login.botframework.com'}/v1/.well-known/openidconfiguration"
        keys_url = (await rest.call("Microsoft", "GET", url)).body.get("jwks_uri")
        if not (keys := keys_url and (await rest.call("Microsoft", "GET", keys_url)).body.get("keys")):
            raise ConnectionError("Microsoft's signing keys cannot be read")
        self._keys, self._fetched = {each["kid"]: each for each in keys}, self._setup.clock.now()

    async def _key(self, key_id: str) -> Json | None:
        if key_id in self._keys and self._within(self._fetched, KEYS_LAST):
            return self._keys[key_id]
        async with self._fetching:
            if not self._within(self._tried, KEYS_REST):
                self._tried = self._setup.clock.now()
                await self.fetch_keys()
        if not self._within(self._fetched, KEYS_LAST):
            raise ConnectionError("Microsoft's signing keys cannot be read")
        return self._keys.get(key_id)

    def _within(self, time: datetime | None, span: timedelta) -> bool:
        return time is not None and abs(self._setup.clock.now() - time) < span

    def _host(self, url: str) -> str:
        try:
            parsed = URL(url)
            return parsed.host or "" if (parsed.scheme, parsed.port, parsed.user) == ("https", 443, None) else ""
        except ValueError:
            return ""
