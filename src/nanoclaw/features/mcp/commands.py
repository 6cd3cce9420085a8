"""Give an agent more tools, through MCP servers."""

import re
import shlex
import sys
from typing import Annotated

import msgspec

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, command
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import NotFoundError, RefusedError, UsageError, UserError
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import Rank
from nanoclaw.features.mcp import access, pasted
from nanoclaw.features.mcp import store as mcp
from nanoclaw.features.mcp.entries import Http, Stdio, wanted_secrets
from nanoclaw.features.mcp.pasted import Pasted
from nanoclaw.features.mcp.servers import Server, check, refuse_secrets, servers_of, site_of
from nanoclaw.gateway.proxy import manage
from nanoclaw.gateway.store import network
from nanoclaw.protocol.mcp import Report
from nanoclaw.support.terminal import at_terminal, say

Audience = Annotated[Rank | None, "who may use its secrets or its log-in without an approval (default: members)"]
ClientId = Annotated[str, "of an OAuth app that you registered, or the URL of its metadata; its secret is asked for"]
Port = Annotated[int | None, "of the log-in's redirect address, http://127.0.0.1:PORT/callback"]


@command("mcp list", Access.ANYONE, reads=True)
def list_servers(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List an agent's MCP servers, with the tools that its latest turn got and the reason for any that is missing."""
    agent = call.agent(group)
    reports = mcp.reports(call.db, agent.id)
    return [
        {"name": each.name, "template": each.plugin or None, "runs": _runs(each.config)}
        | {"tools": reports[each.name].tools if each.name in reports else None}
        | {"problem": _problem(call, agent, each, reports.get(each.name))}
        for each in servers_of(call.db, call.folder(agent), agent)
    ]


@command("mcp add", Access.HELD)
def add(
    call: Call,
    name: Annotated[str, "the server's name; or a SOURCE, to add all of its servers"] = "",
    source: Annotated[str, "a file such as .mcp.json, its JSON itself, - for standard input, or a URL"] = "",
    *,
    command: Annotated[str | None, "a stdio server's whole command line, in quotes"] = None,
    env: Annotated[
        list[str] | None, "NAME=VALUE, where ${SECRET} stands for one; with a SOURCE, a ${NAME}'s value"
    ] = None,
    url: Annotated[str | None, "a remote server's address"] = None,
    header: Annotated[list[str] | None, "'NAME: VALUE', where ${SECRET} stands for one"] = None,
    login: Annotated[bool, "log in to a remote server that wants OAuth (the default)"] = True,
    client_id: ClientId = "",
    port: Port = None,
    for_: Audience = None,
    group: Group = None,
) -> str:
    """Give an agent MCP servers, in place of any of the same names."""
    agent = call.agent(group)
    if re.match("https?://", source) and not url:
        source, url = "", source
    if command is not None or url or header:
        if source or not name:
            raise UsageError("With --command or --url, give the server's name and no file.")
        servers = {name: _from_flags(name, command, env, url, header)}
    else:
        servers = _from_source(call, name if source else "", source or name, _pairs("env", env, "="))
    with call.db.transaction():
        for each, server in servers.items():
            put_server(call, agent, each, server.config)
    lines = []
    for each, server in servers.items():
        call.tell_chat(f"The MCP server {each} was added for {call.caller.actor.person}.")
        notes = [f"{agent.name} has the tools of {each} from its next turn.", *server.notes]
        if isinstance(config := server.config, Http) and access.by_operator(call):
            notes.append(access.bind_variables(call, agent, config, older=server.older, audience=for_))
            if login and access.in_shell(call):
                options = (client_id or server.client_id, server.callback_port if port is None else port, for_)
                notes.append(_log_in_if_wanted(call, agent, each, config, server.older, *options))
        lines.append(" ".join(filter(None, [*notes, *access.missing_secrets(call, agent, config)])))
    return "\n".join(lines)


@command("mcp login")
def login(
    call: Call,
    name: str,
    *,
    scope: Annotated[str, "more rights than the server asks for at first, with spaces between"] = "",
    client_id: ClientId = "",
    port: Port = None,
    for_: Audience = None,
    group: Group = None,
) -> str:
    """Log in to a remote MCP server with OAuth. The token stays with the host, which keeps it fresh."""
    import asyncio

    from nanoclaw.features.mcp.login import Options, log_in

    agent = call.agent(group)
    if not access.in_shell(call):
        raise RefusedError("A log-in waits for a browser. Run `ncl mcp login` in a shell.")
    config = next((each.config for each in servers_of(call.db, call.folder(agent), agent) if each.name == name), None)
    if not isinstance(config, Http):
        raise NotFoundError(f"{agent.name} has no remote server {name!r}. `ncl mcp list` shows its servers.")
    asyncio.run(log_in(call, _login_entry(call, agent, name, config), config.url, Options(client_id, scope, port)))
    older = config.url.partition("?")[0].endswith("/sse")
    return (
        f"Logged in. {access.open_gateway(call, agent, config, [pasted.secret_name(name)], older=older, audience=for_)}"
    )


@command("mcp remove", Access.HELD)
def remove(call: Call, name: str, *, group: Group = None) -> str:
    """Take an MCP server away, with its log-in."""
    agent, secret = call.agent(group), pasted.secret_name(name)
    with call.db.transaction():
        if not mcp.remove(call.db, agent.id, name):
            raise NotFoundError(f"No server {name!r} was added. A template's are in its mcp.json, under plugins/.")
        if f"{manage.entry_of(agent.id, secret)}#login" in call.vault.names():
            for binding in network.bindings(call.db, agent.id):
                if binding.name == secret:
                    network.remove_binding(call.db, agent.id, binding)
            manage.forget_unbound(call.db, call.vault)
    call.tell_chat(f"The MCP server {name} was removed for {call.caller.actor.person}.")
    return f"Removed {name}."


def put_server(call: Call, agent: Agent, name: str, config: Stdio | Http) -> None:
    refuse_secrets(msgspec.json.encode(config))
    check(name, config, packaged=False)
    for secret in wanted_secrets(config) if isinstance(config, Http) else ():
        manage.entry_of(agent.id, secret)  # It refuses a name that no secret may have.
    mcp.put(call.db, agent.id, name, config)


def _from_flags(
    name: str, command: str | None, env: list[str] | None, url: str | None, header: list[str] | None
) -> Pasted:
    if url and not (command or env):
        return pasted.convert(name, {"url": url, "headers": _pairs("header", header, ":")})
    if not command or url or header:
        raise UsageError("Give either --command, with any --env, or --url, with any --header.")
    try:
        program, *arguments = shlex.split(command)
    except ValueError:
        raise UsageError("command: it is empty, or a quote in it is not closed.") from None
    return Pasted(Stdio(program, tuple(arguments), _pairs("env", env, "=")))


def _from_source(call: Call, name: str, source: str, values: dict[str, str]) -> dict[str, Pasted]:
    """Read the servers of a configuration. A `name` picks one of several, or names the only one."""
    entries = pasted.entries_in(_read(call, source), name)
    if name and name not in entries and len(entries) != 1:
        raise NotFoundError(f"It has no server {name!r}. It has: {', '.join(entries)}.")
    if not entries:
        raise UsageError("Each of its servers is switched off, so none was added.")
    servers = {}
    for each, entry in ({name: entries.get(name) or next(iter(entries.values()))} if name else entries).items():
        try:
            servers[each] = pasted.convert(each, entry, values)
            refuse_secrets(msgspec.json.encode(servers[each].config))
            check(each, servers[each].config, packaged=False)
        except UserError as error:
            raise type(error)(f"{each}: {error} Nothing was added.") from None
    return servers


def _read(call: Call, source: str) -> str:
    if source.lstrip().startswith(("{", '"', "`")):
        return source
    if source in ("", "-") and access.in_shell(call):
        if at_terminal(call):
            say("Paste the JSON, then press Ctrl-D.")
        return pasted.text_of(sys.stdin.buffer.read(pasted.MAX_BYTES + 1))
    if source and access.by_operator(call) and (path := typed_path(source)).exists():
        with (path / ".mcp.json" if path.is_dir() else path).open("rb") as file:
            return pasted.text_of(file.read(pasted.MAX_BYTES + 1))
    given = "a file such as .mcp.json" if access.by_operator(call) else "the JSON of an .mcp.json, in quotes"
    raise UsageError(f"Give NAME with --command or --url, or {given}. {source[:100]!r} is neither.")


def _log_in_if_wanted(
    call: Call,
    agent: Agent,
    name: str,
    config: Http,
    older: bool,
    client_id: str,
    port: int | None,
    audience: Rank | None,
) -> str:
    """Log in to a server that has no other credential and wants one. A failure leaves the server added."""
    import asyncio

    from nanoclaw.features.mcp.login import Options, log_in, wanted_by

    keyed = wanted_secrets(config) or "placeholder" in str(config.headers) or access.bindings_at(call, agent, config)
    if keyed:
        return ""
    try:
        if not (found := asyncio.run(wanted_by(config.url))):
            return ""
        if found.guessed:
            return f"It wants a key (see `ncl secrets set`), or else a log-in: `ncl mcp login {name}`."
        say(f"{name} wants a log-in.")
        entry = _login_entry(call, agent, name, config)
        asyncio.run(log_in(call, entry, config.url, Options(client_id, port=port), found))
    except UserError as error:
        return f"You are not logged in to it: {error} If it needs that, run `ncl mcp login {name}`."
    secrets = [pasted.secret_name(name)]
    return f"You are logged in. {access.open_gateway(call, agent, config, secrets, older=older, audience=audience)}"


def _login_entry(call: Call, agent: Agent, name: str, config: Http) -> str:
    """Return the vault's entry for a server's token, which must not be bound to any other host."""
    secret, site = pasted.secret_name(name), site_of(config.url)
    places = {(each.host, each.port) for each in network.bindings(call.db, agent.id) if each.name == secret}
    if places - {(site.host, site.port)}:
        raise RefusedError(f"{secret} goes to another host. Run `ncl secrets remove {secret}` first.")
    return manage.entry_of(agent.id, secret)


def _problem(call: Call, agent: Agent, server: Server, report: Report | None) -> str | None:
    sentences = access.missing_secrets(call, agent, server.config) if server.config else [server.problem or ""]
    if report and report.problem:  # A sandbox wrote it, perhaps in another chat.
        sentences.append("Tools are missing. The operator's list says why." if call.caller.scope else report.problem)
    return " ".join(sentences) or None


def _runs(config: Stdio | Http | None) -> str | None:
    return shlex.join([config.command, *config.args]) if isinstance(config, Stdio) else config.url if config else None


def _pairs(flag: str, given: list[str] | None, separator: str) -> dict[str, str]:
    pairs = [each.partition(separator) for each in given or ()]
    if not all(name.strip() and found for name, found, _ in pairs):
        raise UsageError(f"{flag}: write each as NAME{separator}VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}
