"""Who gets in, and what a browser may do with an answer."""

import hmac
import logging
import re
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from nanoclaw.core.errors import NotFoundError, UserError
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.vault import Vault
from nanoclaw.http.origins import LOOPBACK, refuse_other_sites
from nanoclaw.http.replies import error_response
from nanoclaw.http.tickets import Ticket, Tickets
from nanoclaw.http.token import api_token
from nanoclaw.http.turnstile import Turnstile

log = logging.getLogger(__name__)

CONSOLE = "/api/console"
# For an answer that goes on and on: it must end when its credential does.
STILL_ALLOWED = web.RequestKey[Callable[[], bool]]("still_allowed")

_OPEN = re.compile(rf"/|/healthz|/static/.*|{CONSOLE}/login")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types markdown"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",  # Or nginx would hold back a chat's stream.
}


class UnauthorizedError(UserError):
    code = "unauthorized"


class MethodError(UserError):
    code = "method"


class InternalError(UserError):
    code = "internal"


def bearer(request: web.Request) -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" and secret.isascii() else ""


class Guard:
    """The API token opens every route, and a console's log-in only the console's. Neither is ever a cookie."""

    def __init__(self, vault: Vault, tickets: Tickets, settings: SettingsFile) -> None:
        self._settings = settings
        self._vault = vault
        self._tickets = tickets
        self._turnstile = Turnstile()
        self._more_checks: list[Callable[[web.Request], bool]] = []

    def also_admit(self, check: Callable[[web.Request], bool]) -> None:
        """Let in the requests that `check` accepts, too."""
        self._more_checks.append(check)

    def protect(self, app: web.Application) -> None:
        app.middlewares.append(self._check)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Checking a token costs as much as all else that a request needs before it can wait, so it too is spread out.
        if secret := bearer(request):
            await self._turnstile.enter((secret, request.method, request.match_info.route))
        try:
            if not self._is_program_on_the_network(request):
                refuse_other_sites(request.headers, self._settings.current().public_url)
            if not (_OPEN.fullmatch(request.path) or self._allowed(request)):
                raise UnauthorizedError("Send the header `Authorization: Bearer TOKEN`. `ncl token` prints the token.")
            request[STILL_ALLOWED] = lambda: self._allowed(request)
            return await handler(request)
        except web.HTTPNotFound:
            return error_response(NotFoundError(f"There is no endpoint {request.path}."))
        except web.HTTPMethodNotAllowed as refusal:
            allowed = refusal.headers["Allow"]
            response = error_response(MethodError(f"{request.path} takes {allowed}, and not {request.method}."))
            response.headers["Allow"] = allowed
            return response
        except UserError as error:
            response = error_response(error)
            if request.content.exception():  # Where the next request begins is unknown.
                response.force_close()
            return response
        except Exception as error:
            if isinstance(error, web.HTTPException | ConnectionError) or request.writer.output_size:
                raise
            log.exception("%s %r failed", request.method, request.path)
            return error_response(InternalError(f"The host failed ({type(error).__name__}). Run `ncl doctor`."))

    def _is_program_on_the_network(self, request: web.Request) -> bool:
        """Whether the request may call the host by any name: where `bind` is set, a probe or a token's holder may."""
        if self._settings.current().bind == LOOPBACK or "Origin" in request.headers:
            return False
        return request.path == "/healthz" or (not request.path.startswith(CONSOLE) and self._allowed(request))

    def _allowed(self, request: web.Request) -> bool:
        if hmac.compare_digest(secret := bearer(request), api_token(self._vault)):
            return True
        if any(check(request) for check in self._more_checks):
            return True
        return request.path.startswith(f"{CONSOLE}/") and self._tickets.valid(Ticket.LOGIN, secret)


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
