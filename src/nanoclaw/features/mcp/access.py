"""Gives a server that the operator adds what it needs of the gateway: its secrets, its log-in and leave to post."""

import shlex
import threading
from urllib.parse import urlsplit

from nanoclaw.core.commands.call import Call
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import Rank
from nanoclaw.features.mcp.entries import Http, Stdio, wanted_secrets
from nanoclaw.features.mcp.servers import bound_to, site_of
from nanoclaw.gateway.proxy import manage
from nanoclaw.gateway.store import network
from nanoclaw.gateway.store.network import Binding, Effect
from nanoclaw.support.terminal import ask_secret, at_terminal


def by_operator(call: Call) -> bool:
    return not (call.caller.scope or call.approved)


def in_shell(call: Call) -> bool:
    """Whether the command runs in the operator's own process, and so may read its input and wait for a browser."""
    return by_operator(call) and threading.current_thread() is threading.main_thread()


def bindings_at(call: Call, agent: Agent, config: Http) -> list[Binding]:
    return bound_to(config, network.bindings(call.db, agent.id))


def bind_variables(call: Call, agent: Agent, config: Http, *, older: bool, audience: Rank | None) -> str:
    """Bind a remote server's variables to it, and ask for their values at a terminal. Return what to tell.

    A secret that the agent has for another host is left alone: a pasted file must not be able to send it elsewhere.
    """
    taken = {each.name for each in network.bindings(call.db, agent.id)}
    if not (new := [name for name in wanted_secrets(config) if name not in taken]):
        return ""
    for name in new:
        if at_terminal(call) and (
            value := ask_secret(f"Paste {name} for {site_of(config.url)}, or press Enter (hidden)")
        ):
            manage.store_value(call.vault, manage.entry_of(agent.id, name), value)
    return open_gateway(call, agent, config, new, older=older, audience=audience)


def open_gateway(
    call: Call, agent: Agent, config: Http, secrets: list[str], *, older: bool, audience: Rank | None
) -> str:
    """Bind secrets to a server, and let its messages pass unless a rule says otherwise. Return what to tell."""
    site, path = site_of(config.url), urlsplit(config.url).path.rstrip("/")
    paths = [""] if older else [path or "/", f"{path}/"]  # Servers redirect from the one to the other.
    ruled = {(each.host, each.port, each.method, each.path) for each in network.rules(call.db, agent.id)}
    with call.db.transaction():
        for each in dict.fromkeys(paths):
            for name in secrets:
                manage.bind_secret(call.db, agent.id, name, str(site), path=each)
            if (site.host, site.port, "POST", each) not in ruled:
                manage.add_rule(call.db, agent.id, Effect.ALLOW, str(site), method="POST", path=each)
        for name in secrets if audience else ():
            network.set_audience(call.db, agent.id, name, audience or Rank.MEMBERS)
    allowed = network.audience_of(call.db, agent.id, secrets[0])
    return f"Its tools run without approval for {allowed}, with {', '.join(secrets)}, which goes only to {site}."


def missing_secrets(call: Call, agent: Agent, config: Stdio | Http) -> list[str]:
    """Return a sentence with the remedy for each variable that has no secret behind it."""
    remote = isinstance(config, Http)
    bindings = bindings_at(call, agent, config) if isinstance(config, Http) else network.bindings(call.db, agent.id)
    entries, stored = {each.name: each.entry for each in bindings}, call.vault.names()
    host = str(site_of(config.url)) if isinstance(config, Http) else "HOST"
    sentences = []
    for name in wanted_secrets(config):
        if entries.get(name) not in stored:
            words = [
                "ncl",
                "secrets",
                "set",
                name,
                *(() if name in entries else ("--host", host)),
                "--group",
                agent.name,
            ]
            plain = "" if remote else f" If it is no secret, add the server again with --env {name}=VALUE."
            sentences.append(f"It needs {name}: run `{shlex.join(words)}`.{plain}")
    return sentences
