"""Binding secrets and adding rules, from what a person wrote. Commands, templates and `ncl apply` all come here."""

import re
import ssl
from dataclasses import replace
from pathlib import Path

from nanoclaw import net
from nanoclaw.core.errors import InvalidError
from nanoclaw.core.home import read_text
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId
from nanoclaw.core.store.users import Rank
from nanoclaw.core.vault import MAX_VALUE_BYTES, Vault
from nanoclaw.gateway.proxy.addresses import Site, parse_site
from nanoclaw.gateway.proxy.paths import normalise
from nanoclaw.gateway.store import network
from nanoclaw.gateway.store.network import Binding, Effect, Rule

ENTRIES = "secret/"
MAX_WORDING = 200

_STEERS_PROGRAMS = re.compile(
    r"PATH|HOME|USER|LANG|TZ|TERM|SHELL|PWD|IFS|ENV|TMPDIR|KUBECONFIG|VIRTUAL_ENV|\w+_PROXY|(LD|NANOCLAW)_\w+"
    r"|(PYTHON|(BASH|CURL|GIT|LC|NODE|NPM_CONFIG|PIP|REQUESTS|SSL|UV|XDG)_)(?!\w*(TOKEN|KEY|PASSWORD|SECRET|PAT)$)\w+"
)


def add_rule(
    db: Database,
    agent_id: AgentId,
    effect: Effect,
    host: str,
    *,
    method: str = "",
    path: str = "",
    ca: str = "",
    audience: Rank = Rank.GUESTS,
    says: str = "",
) -> Rule:
    """Add a rule, in place of the agent's rule for the same requests. `ca` is PEM, as from `read_ca`."""
    site = parse_site(host, wildcard=True)
    if not re.fullmatch("[A-Za-z-]*", method):
        raise InvalidError(f"{method!r} is not one method, such as POST. Make a rule for each.")
    if audience is not Rank.GUESTS and effect is not Effect.ALLOW:
        raise InvalidError("for: only a rule that allows can be for some people. Hold or deny it for all first.")
    if len(says) > MAX_WORDING or not says.isprintable():
        raise InvalidError(f"says: write one line of up to {MAX_WORDING} characters, such as 'unlock {{entity_id}}'.")
    rule = Rule(effect, site.host, site.port, method.upper(), _glob(path), ca, audience=audience, says=says)
    network.put_rule(db, agent_id, rule)
    return rule


def bind_secret(
    db: Database,
    agent_id: AgentId,
    name: str,
    host: str,
    *,
    path: str = "",
    writes: Effect = Effect.HOLD,
    ca: str = "",
    audience: Rank = Rank.MEMBERS,
) -> Binding:
    """Let an agent's secret go to one more place. Its value may come later: see `store_value` and `entry_of`.

    A secret that is bound already keeps its audience.
    """
    audience = network.audience_of(db, agent_id, name) or audience
    binding = new_binding(agent_id, name, host, path=path, writes=writes, ca=ca, audience=audience)
    network.put_binding(db, agent_id, binding)
    return binding


def new_binding(
    agent_id: AgentId,
    name: str,
    host: str,
    *,
    path: str = "",
    writes: Effect = Effect.HOLD,
    ca: str = "",
    audience: Rank = Rank.MEMBERS,
) -> Binding:
    """Build and check a binding, without storing it."""
    site = parse_site(host)
    if not site.scheme and (ca or site.port in (0, 443)):
        site = replace(site, scheme="https", port=site.port or 443)
    entry, placeholder = entry_of(agent_id, name), f"ncl-{name}-placeholder"
    return Binding(name, placeholder, entry, site.scheme, site.host, site.port, _glob(path), writes, ca, audience)


def entry_of(agent_id: AgentId, name: str) -> str:
    """Return a secret's name in the vault. Each agent has its own, so that two can have different accounts."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InvalidError("A secret's name becomes a variable: use letters, digits and _, as in GITHUB_TOKEN.")
    if _STEERS_PROGRAMS.fullmatch(name.upper()):
        raise InvalidError(f"{name} is a variable that steers programs. Choose another name, such as {name}_TOKEN.")
    return f"{ENTRIES}{agent_id}/{name}"


def store_value(vault: Vault, entry: str, value: str | Path) -> None:
    """Store a secret's value, or the file that it is rendered to. It takes the place of an OAuth login too."""
    if isinstance(value, Path):
        vault.set_file(entry, value)
    elif (value := value.strip()) and value.isprintable() and len(value.encode()) <= MAX_VALUE_BYTES:
        vault.set(entry, value)
    else:
        raise InvalidError(f"The secret must be one line of up to {MAX_VALUE_BYTES // 1024} KB, on standard input.")
    if parts := [name for name in vault.names() if name.startswith(f"{entry}#")]:
        vault.update(dict.fromkeys(parts))


def erase(vault: Vault, entry: str) -> None:
    """Delete a value from the vault, with the parts of its log-in."""
    vault.update({name: None for name in vault.names() if name.partition("#")[0] == entry})


def forget_unbound(db: Database, vault: Vault) -> None:
    """Delete the values that no agent can use any more."""
    bound = network.bound_entries(db)
    vault.update({name: None for name in vault.names() if name.startswith(ENTRIES) and name.split("#")[0] not in bound})


def read_ca(path: Path) -> str:
    try:
        return parse_ca(read_text(path.expanduser()), str(path))
    except OSError as error:
        raise InvalidError(f"ca: {path} cannot be read: {error.strerror}.") from None


def parse_ca(text: str, where: str) -> str:
    pem = "".join(net.pem_certificates(text))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise InvalidError(f"{where} holds no certificate in PEM form (-----BEGIN CERTIFICATE-----).") from None
    return pem


def place_of(binding: Binding) -> str:
    return f"{Site(binding.host, binding.port, binding.scheme)}{binding.path}"


def _glob(path: str) -> str:
    if path and not (re.fullmatch(r"[/*][^?#]*", path) and path.isprintable()):
        raise InvalidError(f"{path!r} is not a path such as '/api/*'. It starts with /, and has no query.")
    return path and normalise(path)
