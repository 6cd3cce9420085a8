"""An agent's MCP servers: their entries as Agent Plugins 1.0.0 defines them, checked and made ready for a sandbox."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from nanoclaw.core.agents.folder import AgentFolder, subfolders
from nanoclaw.core.errors import InvalidError, RefusedError, TooLargeError, UserError
from nanoclaw.core.sandbox import inside
from nanoclaw.core.sessions.additions import SandboxAdditions, TurnContext
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.redaction import SECRET_NAME
from nanoclaw.features.mcp import pasted
from nanoclaw.features.mcp import store as mcp
from nanoclaw.features.mcp.entries import Http, Stdio, expand
from nanoclaw.features.skills.tree import refuse_credentials
from nanoclaw.gateway.proxy.addresses import Site, parse_site
from nanoclaw.gateway.proxy.paths import surely_matches
from nanoclaw.gateway.store import network
from nanoclaw.gateway.store.network import Binding
from nanoclaw.protocol import layout
from nanoclaw.protocol.layout import SERVERS_FILE
from nanoclaw.support.frontmatter import decode

MCP_FILE = "mcp.json"
MCP_FILES = (f".{MCP_FILE}", MCP_FILE)  # The first is that of a Claude plug-in.
SCHEMA = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json"
PLACEHOLDER = re.compile(r"(\w+ )?placeholder(?::(\w+))?")  # "placeholder", "Bearer placeholder:NOTION_TOKEN"

_SECRET_VALUE = re.compile(
    rf"\b(\w{{0,64}}{SECRET_NAME})"
    r'(?:"\s*:\s*"([^"]*)|=([^"&]*))',
    re.IGNORECASE,
)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    schema: str = msgspec.field(name="$schema")
    servers: dict[str, msgspec.Raw] = msgspec.field(name="mcpServers")


@dataclass(frozen=True)
class Server:
    """An MCP server of an agent.

    With a `problem` in place of its `config`, it is skipped. `plugin` is empty for one that was added by hand.
    """

    name: str
    plugin: str
    config: Stdio | Http | None = None
    problem: str | None = None

    @property
    def secret(self) -> str:
        """The one that is suggested for an HTTP server, and that it gets when its host has several."""
        return pasted.secret_name(self.name)


def parse_servers(content: bytes, plugin: str) -> list[Server]:
    """Parse an mcp.json of the specification, or one of another program.

    As the specification wants, a bad entry costs only itself. An embedded secret raises RefusedError.
    """
    refuse_secrets(content.replace(b"\0", b""))  # Or UTF-16 would hide them.
    try:
        if b"agent-plugins.org" not in content:
            entries = pasted.entries_in(pasted.text_of(content))
            return [_foreign_server(name, plugin, entry) for name, entry in entries.items()]
        file = msgspec.json.decode(decode(content), type=_File)
        if file.schema != SCHEMA:
            raise InvalidError(f"its $schema must be {SCHEMA}")
    except (msgspec.DecodeError, InvalidError, TooLargeError, RecursionError) as error:
        return [Server(MCP_FILE, plugin, problem=str(error))]
    return [_server(name, plugin, bytes(entry)) for name, entry in file.servers.items()]


def _foreign_server(name: str, plugin: str, entry: dict[str, object]) -> Server:
    try:
        return _server(name, plugin, msgspec.json.encode(pasted.convert(name, entry).config))
    except InvalidError as error:
        return Server(name, plugin, problem=str(error))


def _server(name: str, plugin: str, entry: bytes) -> Server:
    try:
        config = msgspec.json.decode(entry, type=Stdio | Http)
        check(name, config, packaged=bool(plugin))
    except (msgspec.DecodeError, InvalidError) as error:
        return Server(name, plugin, problem=str(error))
    return Server(name, plugin, config)


def refuse_secrets(entries: bytes) -> None:
    """Refuse a file that holds a secret.

    The JSON is read as text, so that an entry that will be skipped is covered too.
    """
    refuse_credentials("An MCP server's entry", entries)
    for key, field, parameter in _SECRET_VALUE.findall(entries.decode(errors="replace")):
        value = field or parameter
        harmless = value.lower() in ("", "true", "false", "0", "1") or value.startswith(("/", "./", "${"))
        if not (harmless or PLACEHOLDER.fullmatch(value) or re.fullmatch(r"\w+ \$\{[\w:-]+\}", value)):
            raise RefusedError(
                f"An MCP server's entry holds a secret in {key}. Write `placeholder` or ${{NAME}} there, and store the "
                "secret with `ncl secrets set`."
            )


def check(name: str, config: Stdio | Http, *, packaged: bool) -> None:
    """Check a server's entry. The operator may name any program or a plain-HTTP service; a package may not."""
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise InvalidError("A server's name is up to 64 letters, digits, ., - and _.")
    if isinstance(config, Http):
        _check_http(config, packaged)
    elif not config.command or (packaged and not re.fullmatch(r"\./.+|[^/\s]+", config.command)):
        raise InvalidError("The command must be one program's name, or a path that begins with ./")
    elif not re.match(r"\./|\$\{PLUGIN_(ROOT|DATA)\}(/|$)", config.cwd):
        raise InvalidError("cwd must begin with ./, ${PLUGIN_ROOT} or ${PLUGIN_DATA}.")
    elif ".." in f"{config.command}/{config.cwd}".split("/"):
        raise InvalidError("The command and cwd may not go through `..`.")
    elif config.env.keys() & {"PLUGIN_ROOT", "PLUGIN_DATA"}:
        raise InvalidError("env may not set PLUGIN_ROOT or PLUGIN_DATA.")


def site_of(url: str) -> Site:
    if not (whole := re.fullmatch(r"(https?://[^\s/?#]+)([/?][^\s#]*)?", url)):
        raise InvalidError("The URL must be a whole http or https address, with no #.")
    if "@" in whole[1]:
        raise RefusedError("A server's URL holds a secret, before its @. Store that with `ncl secrets set` instead.")
    return parse_site(whole[1])


def _check_http(config: Http, packaged: bool) -> None:
    site = site_of(config.url)
    if packaged and site.scheme == "http" and not site.loopback:
        raise InvalidError("The URL must be https, unless it is a loopback address.")
    names = {name.lower() for name in config.headers if re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)}
    if len(names) < len(config.headers) or not all(map(str.isprintable, config.headers.values())):
        raise InvalidError("Each header needs a valid name of its own, and a value of one line.")


def servers_of(db: Database, folder: AgentFolder, agent: Agent) -> list[Server]:
    """Return an agent's servers by name. One that was added by hand takes the place of a template's."""
    found: list[Server] = []
    for plugin in subfolders(folder.plugins):
        for path in filter(Path.is_file, (folder.plugins / plugin / name for name in MCP_FILES)):
            status = path.stat()
            found += _load(path, (status.st_ino, status.st_ctime_ns, status.st_size))
    for name, entry in mcp.of_agent(db, agent.id).items():
        found.append(Server(name, "", msgspec.json.decode(entry, type=Stdio | Http)))
    return sorted({server.name: server for server in found}.values(), key=lambda server: server.name)


@lru_cache(maxsize=256)
def _load(path: Path, _stamp: tuple[int, ...]) -> list[Server]:
    try:
        return parse_servers(path.read_bytes(), path.parent.name)
    except (UserError, OSError) as error:
        return [Server(MCP_FILE, path.parent.name, problem=str(error))]


def bound_to(config: Http, bindings: Sequence[Binding]) -> list[Binding]:
    """Return the bindings whose secrets may go to a server."""
    site, path = site_of(config.url), urlsplit(config.url).path or "/"
    return [
        each
        for each in bindings
        if (each.host, each.port) == (site.host, site.port) and surely_matches(path, each.path)
    ]


def fitted(server: Server, bindings: Sequence[Binding]) -> Stdio | Http:
    """Return a server's entry with the sandbox's paths, and the placeholders of the secrets that are bound."""
    config, placeholders = server.config, {each.name: each.placeholder for each in bindings}
    assert config

    def credential(value: str, default: str) -> str:
        match = PLACEHOLDER.fullmatch(value)
        placeholder = match and placeholders.get(match[2] or default)
        return f"{match[1] or ''}{placeholder}" if match and placeholder else value

    if isinstance(config, Http):
        bound = {each.name: each.placeholder for each in bound_to(config, bindings)}
        filled = {name.title(): expand(value, bound.get) for name, value in config.headers.items()}
        # Many servers answer a header that lacks its secret with an error, and a request without it with less.
        headers = {
            name: value for name, value in filled.items() if value.strip() not in ("", "Bearer") and "${" not in value
        }
        url, secret = expand(config.url, bound.get), min(bound) if len(bound) == 1 else server.secret
        in_use = any(map(PLACEHOLDER.fullmatch, headers.values())) or bound.get(secret, "") in f"{url} {headers}"
        if not in_use:
            headers["Authorization"] = "placeholder"
        if headers.get("Authorization", "").startswith("placeholder"):
            headers["Authorization"] = f"Bearer {headers['Authorization']}"
        return Http(url, {name: credential(value, secret) for name, value in headers.items()})

    root = f"{layout.AGENT}/plugins/{server.plugin}" if server.plugin else layout.AGENT
    folders = {"PLUGIN_ROOT": root, "PLUGIN_DATA": f"{layout.WORK}/plugin-data/{server.plugin or server.name}"}

    def expanded(text: str) -> str:
        return expand(text, (placeholders | folders | {"HOME": inside.HOME, "USER": "agent"}).get)

    return Stdio(
        f"{root}/{config.command[2:]}" if config.command.startswith("./") else expanded(config.command),
        tuple(map(expanded, config.args)),
        {name: credential(expanded(value), name) for name, value in config.env.items()} | folders,
        posixpath.normpath(posixpath.join(root if server.plugin else layout.WORK, expanded(config.cwd))),
    )


def additions(context: TurnContext) -> SandboxAdditions:
    """Give the runner the list of the agent's servers."""
    if not (servers := [each for each in servers_of(context.db, context.folder, context.scope.agent) if each.config]):
        return SandboxAdditions()
    bindings = network.bindings(context.db, context.scope.agent.id)
    entries = {server.name: fitted(server, bindings) for server in servers}
    return SandboxAdditions(files={SERVERS_FILE: msgspec.json.encode({"mcpServers": entries})})
