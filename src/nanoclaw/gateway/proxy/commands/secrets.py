"""Store secrets that agents use without seeing them."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, Stdin, command
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import InvalidError, NotFoundError, UsageError
from nanoclaw.core.model_names import key_name, vendor_of
from nanoclaw.core.outbound.admins import notify_admins
from nanoclaw.core.store import outbox
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import Rank
from nanoclaw.core.text import fenced, inert
from nanoclaw.gateway.models.choice import check_vendor
from nanoclaw.gateway.proxy import manage
from nanoclaw.gateway.proxy.addresses import parse_site
from nanoclaw.gateway.store import network, secret_requests
from nanoclaw.gateway.store.network import Binding, Effect
from nanoclaw.support.terminal import ask_secret, at_terminal, say

Name = Annotated[str, "the variable that holds its placeholder, such as GITHUB_TOKEN"]
Hosts = Annotated[list[str] | str, "[http://]HOST[:PORT], once for each; leave out to change only the value"]
Groups = Annotated[list[str] | str, "the agent, once for each; may be left out when there is one"]
Paths = Annotated[str, "only these paths; * stands for anything"]
Writes = Annotated[Effect | None, "what happens to requests that write with it (default: hold)"]
Audience = Annotated[Rank | None, "who may use it without an approval (default: as before, or members)"]
Ca = Annotated[str, "a PEM file with the server's private CA"]


@command("secrets set", console=True)
def set_secret(
    call: Call,
    name: Name,
    *,
    value: Annotated[str, Stdin("the secret; nothing, to change only --for", secret=True, piped_only=True)] = "",
    host: Hosts = "",
    path: Paths = "",
    writes: Writes = None,
    ca: Ca = "",
    for_: Audience = None,
    group: Groups = "",
) -> str:
    """Store a secret, and bind it to hosts and agents. With only --for, change who may use it."""
    if for_ and not (host or value.strip()):
        return _set(call, name, host, path, writes, ca, for_, group, lambda _: None) + "\nIts value is unchanged."
    if not value and at_terminal(call):
        value = ask_secret("Paste the secret (hidden)")
    return _set(call, name, host, path, writes, ca, for_, group, lambda to: manage.store_value(call.vault, to, value))


@command("secrets set-file")
def set_file(
    call: Call,
    name: Annotated[str, "as for `set`; or model/VENDOR or channel/CHANNEL/FIELD for a key of the host's own"],
    file: Annotated[str, "holds only the value, and is read again when it changes"],
    *,
    host: Hosts = "",
    path: Paths = "",
    writes: Writes = None,
    ca: Ca = "",
    for_: Audience = None,
    group: Groups = "",
) -> str:
    """Take a secret's value from a file that a secrets manager renders."""
    rendered = typed_path(file)
    if name.startswith(("model/", "channel/", "host/")) and not (host or group):
        if for_:
            raise UsageError(f"{name} is a key of the host's own, which no agent uses. Leave out --for.")
        check_key_name(call, name)
        call.vault.set_file(name, rendered)
        return f"{name} is read from {rendered}."
    return _set(
        call, name, host, path, writes, ca, for_, group, lambda to: manage.store_value(call.vault, to, rendered)
    )


@command("secrets login")
def login(
    call: Call,
    name: Name,
    *,
    authorize_url: Annotated[str, "the provider's consent page, with any parameters of its own"],
    token_url: str,
    client_id: str,
    client_secret: Annotated[str, Stdin("the client secret, or nothing if there is none", secret=True)] = "",
    scope: Annotated[str, "with spaces between"] = "",
    port: Annotated[int, "of the redirect address, http://127.0.0.1:PORT/callback"] = 7449,
    host: Hosts = "",
    path: Paths = "",
    writes: Writes = None,
    ca: Ca = "",
    for_: Audience = None,
    group: Group = None,
) -> str:
    """Give an agent an OAuth login, which the host keeps fresh."""
    import asyncio

    from nanoclaw.gateway.proxy.consent import check_url, consent
    from nanoclaw.gateway.proxy.oauth import Login, obtain

    async def log_in(entry: str) -> None:
        form = await consent(authorize_url, client_id, scope, port, say)
        await obtain(call.vault, call.now, entry, Login(token_url, client_id), client_secret.strip(), form)

    check_url(authorize_url)
    check_url(token_url)
    if not 0 <= port < 2**16:
        raise UsageError(f"{port} is not a port.")
    return _set(
        call, name, host, path, writes, ca, for_, call.agent(group).name, lambda entry: asyncio.run(log_in(entry))
    )


@command("secrets list", Access.ANYONE, reads=True, console=True)
def list_secrets(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List where each secret may go, and who may use it. Values are never shown."""
    stored = call.vault.names()

    def source(entry: str) -> str:
        if file := call.vault.file_of(entry):
            return "file" if call.caller.scope else str(file)
        return "login" if f"{entry}#login" in stored else "vault" if entry in stored else "missing"

    return [
        {"name": each.name, "group": agent.name, "host": manage.place_of(each).removesuffix(each.path)}
        | {"path": each.path or None, "writes": each.writes, "for": each.audience, "source": source(each.entry)}
        for agent in call.agents(group)
        for each in network.bindings(call.db, agent.id)
    ]


@command("secrets remove", console=True)
def remove(call: Call, name: Name, *, host: Annotated[str, "only from this host"] = "", group: Group = None) -> str:
    """Take a secret from an agent. Its value is deleted with its last host."""
    agent, site = call.agent(group), parse_site(host) if host else None
    found = _bound(call, agent, name)
    if not (found := [each for each in found if not site or (each.host == site.host and site.port in (0, each.port))]):
        raise NotFoundError(f"{agent.name} has no such secret. `ncl secrets list` shows them.")
    with call.db.transaction():
        for binding in found:
            network.remove_binding(call.db, agent.id, binding)
        manage.forget_unbound(call.db, call.vault)
    return f"{name} no longer goes to {', '.join(map(manage.place_of, found))}."


@command("secrets request", Access.ANYONE)
def request(
    call: Call, name: Name, *, host: Annotated[str, "[http://]HOST[:PORT]"], reason: Annotated[str, "what for"] = ""
) -> str:
    """Ask the admins for a secret. They supply it outside the chat."""
    if not (scope := call.caller.scope):
        raise UsageError("Only an agent asks, from its sandbox. Use `ncl secrets set`.")
    place = manage.place_of(manage.new_binding(scope.agent.id, name, host))
    words = shlex.join(["ncl", "secrets", "set", name, "--host", place, "--group", scope.agent.name])
    reason = inert(call.vault.redact(reason)[:1000])
    secret_requests.add(call.db, call.now, scope.agent.id, name, place, reason, call.caller.actor.person)
    why = f"Its reason:\n{fenced(reason)}\n" if reason else ""
    text = (
        f"{scope.agent.name} asks for a secret. {why}**Do not send it in a chat.** If you agree, and it belongs to "
        "that host, enter it under Secrets in the web console. "
        f"Or run this on the machine that NanoClaw runs on, and paste it there:\n{fenced(words)}"
    )
    if scope.admin and call.caller.place:
        outbox.notify_public(call.db, call.now, call.caller.place, text)
    else:
        notify_admins(call.db, call.now, text)
    return f"The admins were told how to supply it. Once they have, ${name} is set from your next turn on."


@command("secrets requests", reads=True, console=True)
def list_requests(call: Call) -> list[secret_requests.SecretRequest]:
    """List the secrets that agents have asked for, and not yet been given."""
    return secret_requests.every(call.db)


@command("secrets dismiss", console=True)
def dismiss(call: Call, id: Annotated[int, "of a request"]) -> str:
    """Take a request for a secret off the list, without supplying it."""
    if not secret_requests.dismiss(call.db, id):
        raise NotFoundError(f"There is no request {id}. `ncl secrets requests` lists them.")
    return f"Request {id} is dismissed."


def check_key_name(call: Call, name: str) -> None:
    """Refuse a name under which the host would never look for a key of its own."""
    settings = call.settings_file.read()
    kind, _, rest = name.partition("/")
    if kind == "model":
        check_vendor(rest, settings)
        if name != (proper := key_name(vendor_of(rest))):
            raise InvalidError(f"name: the key of {rest} is called {proper}.")
    elif kind == "channel" and not re.fullmatch(r"[\w-]+/\w+", rest):
        raise InvalidError("name: write channel/CHANNEL/FIELD, such as channel/telegram/token.")


def _set(
    call: Call,
    name: str,
    hosts: list[str] | str,
    path: str,
    writes: Effect | None,
    ca: str,
    audience: Rank | None,
    groups: list[str] | str,
    store: Callable[[str], None],
) -> str:
    """Store a secret. Everything is checked before the value is stored, and the value before any host is listed."""
    owners = [call.agent(group) for group in _each(groups)] or [call.agent(None)]
    if not hosts and (path or ca or writes or not all(_bound(call, each, name) for each in owners)):
        raise UsageError(f"Say where {name} may go, with --host.")
    pem = ca and manage.read_ca(typed_path(ca))
    audiences = {each.id: audience or network.audience_of(call.db, each.id, name) or Rank.MEMBERS for each in owners}
    bindings = [
        (
            agent,
            manage.new_binding(
                agent.id, name, host, path=path, writes=writes or Effect.HOLD, ca=pem, audience=audiences[agent.id]
            ),
        )
        for agent in owners
        for host in _each(hosts)
    ]
    for agent in owners:
        store(manage.entry_of(agent.id, name))
    with call.db.transaction():
        for agent in owners:
            network.set_audience(call.db, agent.id, name, audiences[agent.id])
            secret_requests.mark_supplied(call.db, agent.id, name)
        for agent, binding in bindings:
            network.put_binding(call.db, agent.id, binding)
    return "\n".join(
        f"{agent.name} can use ${name} at {manage.place_of(each)} (writes: {each.writes}), for {each.audience}."
        for agent in owners
        for each in _bound(call, agent, name)
    )


def _bound(call: Call, agent: Agent, name: str) -> list[Binding]:
    return [each for each in network.bindings(call.db, agent.id) if each.name == name]


def _each(given: list[str] | str) -> Sequence[str]:
    """Return the values as a list. Over HTTP, one may come without a list around it."""
    return given if isinstance(given, list) else given.split()
