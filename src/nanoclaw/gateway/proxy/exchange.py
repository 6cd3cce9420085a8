"""One request: judge it, have it approved if need be, add its secrets, send it, and record what came of it."""

from contextlib import closing
from dataclasses import replace

import aiohttp
from aiohttp import web
from yarl import URL

from nanoclaw import net
from nanoclaw.core.errors import InvalidError, RefusedError, TooLargeError, UserError
from nanoclaw.core.store.audit import Trouble
from nanoclaw.gateway.proxy import git, relay, swap
from nanoclaw.gateway.proxy.addresses import Site, is_address
from nanoclaw.gateway.proxy.card import ask_after_mail, ask_for
from nanoclaw.gateway.proxy.client import ProxyClient
from nanoclaw.gateway.proxy.context import PolicyChecker, ProxyContext, UpstreamError
from nanoclaw.gateway.proxy.paths import surely_matches
from nanoclaw.gateway.proxy.policy import READS, Attempt, Policy, reserved
from nanoclaw.gateway.proxy.request import Body, Request
from nanoclaw.gateway.proxy.upstream import Route, Upstream, speaks_plain, unjudged
from nanoclaw.gateway.store import network
from nanoclaw.gateway.store.network import Binding, Effect

STATUSES = {RefusedError: 403, InvalidError: 400, TooLargeError: 413}


def outcome_of(error: UserError) -> str:
    return f"{'refused' if isinstance(error, RefusedError) else 'failed'}: {str(error).removeprefix('Refused: ')}"


def explain(error: UserError) -> web.Response:
    text = f"NanoClaw gateway: {error}\n".encode(errors="backslashreplace").decode()
    response = web.Response(status=STATUSES.get(type(error), 502), text=text)
    # pip, npm and others show the reason phrase and drop the body.
    response.set_status(response.status, ascii(str(error))[1:-1][:500])
    response.force_close()
    return response


class Exchange:
    def __init__(
        self,
        context: ProxyContext,
        checker: PolicyChecker,
        upstream: Upstream,
        proxy_client: ProxyClient,
        incoming: web.BaseRequest,
    ) -> None:
        self._context = context
        self._checker = checker
        self._upstream = upstream
        self._proxy_client = proxy_client
        self._incoming = incoming
        self._body = Body(incoming.content, context.home.data)
        self._scrubber: swap.Scrubber | None = None
        self._detail = f"{incoming.method} {incoming.raw_path}"
        self._steps: list[str] = []
        self._recorded = False
        self._pushes = False

    async def run(self, tunnel: Site | None) -> web.StreamResponse:
        try:
            with closing(self._body):
                return await self._carry(Request.of(self._incoming, tunnel))
        except (UserError, aiohttp.ClientError, web.RequestPayloadError, OSError, ValueError) as error:
            words = self._context.vault.redact(self._scrubber.text(_words(error)) if self._scrubber else _words(error))
            failure = (type(error) if isinstance(error, UserError) else UpstreamError)(words)
            self._record(outcome_of(failure), Trouble.of(failure))
            if self._pushes and isinstance(failure, RefusedError):
                kind = f"application/x-{git.PUSH}-result"
                return web.Response(body=git.fatal(f"NanoClaw gateway: {failure}"), content_type=kind)
            return explain(failure)
        finally:
            self._record("given up before an answer came", Trouble.UNAVAILABLE)

    async def _carry(self, request: Request) -> web.StreamResponse:
        if self._incoming.headers.get("Expect", "").lower() == "100-continue":
            await self._incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        policy = self._context.policy(self._proxy_client)
        carried = _carried(policy, request)
        self._detail = f"{request.method} {request.url}"
        for binding in carried:
            self._detail = f"{self._detail.replace(binding.placeholder, f'${binding.name}')} with {binding.name}"
        route = await self._admit(policy, request, carried)
        # Whatever this request carries, the answer may repeat a secret that an earlier one left on that server.
        values = await self._context.values(policy.bound_to(request.site), carried)
        if values:
            self._scrubber = swap.Scrubber(values, request.headers)
            request = _filled(request, {each.placeholder: values[each.placeholder] for each in carried})
        session = await self._upstream.session(route)
        return await (self._converse if request.websocket else self._send)(session, request, carried)

    async def _admit(self, policy: Policy, request: Request, carried: tuple[Binding, ...]) -> Route:
        attempt = Attempt(request.site, request.method, request.path, carried)
        if self._context.needs_own_yes(self._proxy_client, policy, request.site):
            await self._ask_mailbox_owner(policy, request, attempt)
        await self._checker.admit(policy, [attempt])  # Before any of the body is taken.
        if not await self._checker.addresses(site := request.site):
            inner = net.in_own_domain(site.host, net.proxy_for(site.host, site.port, site.scheme))
            if not policy.trusts_name(site, inner=inner):
                raise unjudged(site)
        operation = None
        if request.method not in READS and (service := git.service(request.path)) and policy.inspects(request.site):
            await self._body.keep()
            operation = git.operation(service, self._body.head, request.header("content-encoding"))
            self._pushes = bool(operation.updates)
            attempt = replace(attempt, writes=operation.writes, risk=operation.risk)
        if operation is None or request.methods != ("POST",):
            attempt = replace(attempt, writes=request.websocket or not set(request.methods) <= set(READS))
        attempts = [replace(attempt, method=method) for method in request.methods]
        decision, addresses = await self._checker.admit(policy, attempts)
        if carried and request.site.scheme == "http":
            await self._check_plain(request.site, addresses, carried)
        closed = reserved(carried, self._proxy_client.actor.rank)
        if decision.effect is Effect.HOLD or closed:
            await self._body.keep()
            self._steps.append("held")
            rules, redact = network.rules(self._context.db, self._proxy_client.agent.id), self._context.vault.redact
            ask = ask_for(request, attempt, self._body, operation, decision, closed, rules, redact)
            if not (verdict := await self._proxy_client.approve(ask)).allowed:
                raise RefusedError(f"Not sent. {verdict.words}")
            self._steps.append(verdict.words.rstrip("."))
            policy = self._context.policy(self._proxy_client)  # It may have changed while we waited.
            _, addresses = await self._checker.admit(policy, attempts)
            if _carried(policy, request) != carried:
                raise RefusedError("Not sent: its secrets were changed while it waited. Make the request again.")
        tls = (
            self._context.authority.facing_upstream(policy.ca(request.site)) if request.site.scheme == "https" else None
        )
        return Route(request.site, addresses, tls, policy.trusts_name(request.site))

    async def _ask_mailbox_owner(self, policy: Policy, request: Request, attempt: Attempt) -> None:
        """Ask before the name is looked up, since a name can carry data too."""
        if policy.decide(attempt, request.site.host if is_address(request.site.host) else "").effect is Effect.DENY:
            return  # It is about to be refused.
        await self._body.keep()
        self._steps.append("held")
        ask = ask_after_mail(request, attempt, self._body, self._proxy_client.actor.user_id, self._context.vault.redact)
        if not (verdict := await self._proxy_client.approve(ask)).allowed:
            why = "mail has been read, or a calendar, and this host is not listed"
            raise RefusedError(f"Not sent: {why}. {verdict.words}")
        self._steps.append(verdict.words.rstrip("."))

    async def _check_plain(self, site: Site, addresses: tuple[str, ...], carried: tuple[Binding, ...]) -> None:
        """Refuse to send a secret unencrypted, unless the operator said so or the server knows no other way."""
        for binding in carried:
            if not binding.scheme and (site.loopback or site in self._context.plain_sites):
                continue
            if not binding.scheme and await speaks_plain(site, addresses):
                self._context.plain_sites.add(site)
            elif binding.scheme != "http":
                raise RefusedError(
                    f"Refused: {binding.name} is sent only over HTTPS. Use https://, or, if the server has none, "
                    f"ask for that: ncl secrets request {binding.name} --host {site}"
                )

    async def _send(
        self, session: aiohttp.ClientSession, request: Request, carried: tuple[Binding, ...]
    ) -> web.StreamResponse:
        async with session.request(
            request.method,
            URL(request.url, encoded=True),
            headers=request.headers,
            data=self._body.chunks() if self._incoming.body_exists else None,
            allow_redirects=False,
            auto_decompress=bool(self._scrubber),
        ) as answer:
            response = relay.response_for(answer, self._scrubber)
            if carried:  # A session cookie would let the next request write without the secret, and so unheld.
                response.headers.popall("Set-Cookie", None)
            self._record_status(answer.status)
            for binding in carried if answer.status == 401 else ():
                self._context.refresher.doubt(binding.entry)
            await relay.stream(answer, response, self._incoming, self._scrubber)
            return response

    async def _converse(
        self, session: aiohttp.ClientSession, request: Request, carried: tuple[Binding, ...]
    ) -> web.StreamResponse:
        protocols = request.header("sec-websocket-protocol").replace(",", " ").split()
        if not web.WebSocketResponse(protocols=self._offered()).can_prepare(self._incoming):
            raise InvalidError("That is not a WebSocket handshake.")
        try:
            server = await session.ws_connect(
                URL(request.url, encoded=True),
                headers=request.without("sec-websocket-", "content-length").headers,
                protocols=protocols,
                max_msg_size=relay.MAX_MESSAGE_BYTES,
            )
        except aiohttp.WSServerHandshakeError as error:
            self._record_status(error.status)
            return web.Response(status=max(error.status, 400), text=f"No WebSocket: the server said {error.status}.\n")
        async with server:
            self._record_status(101)
            chosen = [ours for ours, sent in zip(self._offered(), protocols, strict=False) if sent == server.protocol]
            client = web.WebSocketResponse(protocols=chosen, max_msg_size=relay.MAX_MESSAGE_BYTES, compress=False)
            await client.prepare(self._incoming)
            await relay.converse(server, client, self._scrubber, lambda: self._still_entitled(carried))
            return client

    def _still_entitled(self, carried: tuple[Binding, ...]) -> bool:
        """Whether a WebSocket may stay open: its secrets are still bound, and none has been closed to this person."""
        rank = self._proxy_client.actor.rank
        bound = self._context.policy(self._proxy_client).bindings if carried else ()
        audiences = {(each.name, each.host, each.port): each.audience for each in bound}
        return all(
            (audience := audiences.get((each.name, each.host, each.port)))
            and (audience is each.audience or rank.within(audience))
            for each in carried
        )

    def _offered(self) -> list[str]:
        return " ".join(self._incoming.headers.getall("Sec-WebSocket-Protocol", ())).replace(",", " ").split()

    def _record_status(self, status: int) -> None:
        self._record(str(status), Trouble.UNAVAILABLE if status in (401, 403, 429) or status >= 500 else Trouble.NONE)

    def _record(self, outcome: str, trouble: Trouble) -> None:
        if not self._recorded:
            self._recorded = True
            self._context.record(self._proxy_client, self._detail, "; ".join([*self._steps, outcome]), trouble)


def _carried(policy: Policy, request: Request) -> tuple[Binding, ...]:
    """Return the secrets that a request carries.

    Of a secret that is bound to several paths that match, the binding with the longest counts.
    """
    matching = [each for each in policy.bound_to(request.site) if surely_matches(request.path, each.path)]
    by_name = {each.name: each for each in sorted(matching, key=lambda each: len(each.path))}
    return tuple(each for each in by_name.values() if swap.carries(request.headers, request.query, each.placeholder))


def _filled(request: Request, values: swap.Values) -> Request:
    """Put the secrets into a request. An echo can be scrubbed only if it comes uncompressed and in one piece."""
    request = request.without("accept-encoding", *(("range", "if-range") if values else ()))
    headers = [(name, swap.fill_header(value, values)) for name, value in request.headers]
    query = swap.fill_query(request.query, values)
    return replace(request, headers=[*headers, ("Accept-Encoding", "identity")], query=query)


def _words(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return (
            f"The certificate of {error.host} is not trusted ({error.certificate_error}). For a private CA, the "
            f"operator runs: ncl egress allow {Site(error.host, error.port or 0)} --ca FILE"
        )
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"{Site(error.host, error.port or 0)} cannot be reached: {error.os_error}."
    # The HTTP client's own words can quote a piece of the server's answer, and a piece of a secret is not recognised.
    return str(error) if isinstance(error, UserError) else f"The request failed ({type(error).__name__})."
