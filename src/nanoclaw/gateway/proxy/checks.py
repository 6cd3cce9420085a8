"""Every secret has a value, search has what it needs, and requests get through."""

import os
import ssl
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from nanoclaw import net
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import UserError
from nanoclaw.core.health import Check, Finding
from nanoclaw.core.store import agents, audit
from nanoclaw.core.store.audit import Trouble
from nanoclaw.gateway.proxy.policy import Policy
from nanoclaw.gateway.proxy.search import endpoint
from nanoclaw.gateway.proxy.trust_bundle import authority_file
from nanoclaw.gateway.store import network
from nanoclaw.protocol.network import SEARCH_KEY

RECENT_REQUESTS = 20


def _secrets(call: Call) -> Iterator[Finding]:
    stored = call.vault.names()
    for name in stored:
        try:
            call.vault.get(name)
        except UserError as error:
            yield Finding("secrets", False, str(error))
    for agent in agents.every(call.db):
        for name in sorted({each.name for each in network.bindings(call.db, agent.id) if each.entry not in stored}):
            yield Finding("secrets", False, f"{name} has no value. Run `ncl secrets set {name} --group {agent.name}`.")


def _search(call: Call) -> Iterator[Finding]:
    if search := call.settings.search:
        _, site, _ = endpoint(search)
        bound = [Policy(bindings=network.bindings(call.db, each.id)).bound_to(site) for each in agents.every(call.db)]
        if search.service == "searxng" or any(each.name == SEARCH_KEY for own in bound for each in own):
            yield Finding("search", True, f"{search.service} at {site}")
        else:
            yield Finding("search", False, f"No agent has its key. Run `ncl secrets set {SEARCH_KEY} --host {site}`.")


def _gateway(call: Call) -> Iterator[Finding]:
    authority = authority_file(call.home)
    try:
        if authority.exists():
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(authority)
    except ssl.SSLError:
        raise UserError(f"{authority} is damaged. Delete it and restart the host, which makes a new one.") from None
    recent = audit.recent_requests(call.db, call.now - timedelta(days=1), RECENT_REQUESTS)
    made, failed = len(recent), recent.count(Trouble.FAILED)
    many = failed > 2 and 2 * failed >= made
    remedy = ". Check the network, and see `ncl audit list --kind request`." if many else ""
    yield Finding("gateway", True, f"{failed} of its last {made} requests failed{remedy}", degraded=many)


def _company_proxy(call: Call) -> Iterator[Finding]:
    variables = net.child_variables()
    proxies = {str(net.Proxy.parse(variables[name], name)) for name in variables.keys() & net.PROXY_VARIABLES}
    if proxies:
        yield Finding("proxy", True, f"outside hosts are reached through {', '.join(sorted(proxies))}")
    for name in sorted(variables.keys() & net.CA_VARIABLES):
        if not any(Path(each).exists() for each in variables[name].split(os.pathsep)):
            yield Finding("proxy", False, f"{name} names {variables[name]}, which does not exist. Mend or unset it.")


CHECKS: tuple[Check, ...] = (_secrets, _search, _gateway, _company_proxy)
