"""Reading a template: an Agent Plugins 1.0.0 folder, with NanoClaw's extension folder."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

import msgspec

from nanoclaw.core.agents.folder import MAX_PERSONA_BYTES, check_size, folder_name
from nanoclaw.core.errors import InvalidError, NotFoundError, UserError
from nanoclaw.features.mcp.servers import MCP_FILES, parse_servers
from nanoclaw.features.skills import built_in, sources
from nanoclaw.features.skills.catalog import SKILL_FILE, parse_skill
from nanoclaw.features.skills.tree import Tree, read_tree
from nanoclaw.features.templates.needs import Service, parse_needs, services_of
from nanoclaw.support import frontmatter

SHIPPED = Path(__file__).resolve().parents[2] / "templates"
SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
MANIFEST = "plugin.json"
EXTENSION = "ai.nanoco.nanoclaw"
CONTEXT = f"{EXTENSION}/context"
PERSONA = f"{CONTEXT}/instructions.md"
NEEDS = f"{EXTENSION}/needs.toml"
CAST = f"{EXTENSION}/cast/"
MAX_CAST = 20

Parsed = TypeVar("Parsed")


class _Author(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    email: str = ""
    url: str = ""


class Manifest(msgspec.Struct, frozen=True):
    schema: str = msgspec.field(name="$schema")
    name: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9]+([.-][a-z0-9]+)*\Z", max_length=64)]
    version: str = ""
    description: str = ""
    author: _Author | None = None
    homepage: str = ""
    repository: str = ""
    license: str = ""
    keywords: tuple[str, ...] = ()
    extensions: Any = {}


@dataclass(frozen=True)
class TaskFile:
    name: str
    schedule: str
    prompt: str
    script: str = ""


@dataclass(frozen=True)
class Template:
    """A template as it was read.

    `ref` finds it again. `notes` name what is skipped or ignored. `cast` are the agents that come with it.
    """

    ref: str
    manifest: Manifest
    tree: Tree
    persona: str
    tasks: tuple[TaskFile, ...]
    services: tuple[Service, ...]
    notes: tuple[str, ...]
    cast: tuple["Template", ...] = ()

    @property
    def name(self) -> str:
        """The name for its agent, unless the operator gives another."""
        suggested = self._extension("agentName")
        return split_role(self.ref)[1] or (suggested if isinstance(suggested, str) else self.manifest.name)

    @property
    def built_in_skills(self) -> list[str]:
        """The built-in skills that it asks for, of those that this version has."""
        named = self._extension("builtInSkills")
        return [name for name in built_in.folders() if isinstance(named, list) and name in named]

    def _extension(self, key: str) -> object:
        ours = self.manifest.extensions.get(EXTENSION) if isinstance(self.manifest.extensions, dict) else None
        return ours.get(key) if isinstance(ours, dict) else None


def split_role(ref: str) -> tuple[str, str]:
    """Split a reference from its role.

    `company::hr` is the member hr of the template company. The template's own agent has no role.
    """
    found = re.fullmatch(r"(.+)::([\w-]+)", ref)
    return (found[1], found[2]) if found else (ref, "")


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def load_template(ref: str) -> Template:
    """Load a template by a shipped one's name, a path, or a git URL. `::ROLE` after it picks one member of its cast."""
    whole, role = split_role(ref)
    if not role:
        return _load(ref)
    members = {split_role(each.ref)[1]: each for each in _load(whole).cast}
    if role not in members:
        raise NotFoundError(f"{whole} has no {role!r} in its cast. It has: {', '.join(members) or 'nobody'}.")
    return members[role]


def _load(ref: str) -> Template:
    if ref in shipped_names():
        return read_template(read_tree(SHIPPED / ref), ref)
    try:
        tree = sources.fetch(ref, MANIFEST)
    except NotFoundError as error:
        raise NotFoundError(f"{error} The shipped templates are: {', '.join(shipped_names())}.") from None
    return read_template(tree, sources.absolute(ref))


def read_template(tree: Tree, ref: str) -> Template:
    """Read a template's folder.

    A member of the cast has the template's manifest and skills, and over them the files of its own folder.
    """
    lead = _read_one({path: file for path, file in tree.items() if not path.startswith(CAST)}, ref)
    shared = {path: file for path, file in tree.items() if path == MANIFEST or path.startswith("skills/")}
    roles = sorted({found[1] for path in tree if (found := re.match(f"{CAST}([^/]+)/", path))})
    if len(roles) > MAX_CAST:
        raise InvalidError(f"{CAST} has {len(roles)} members, and the limit is {MAX_CAST}.")
    cast = []
    for role in roles:
        top = f"{CAST}{role}/"
        own = {path.removeprefix(top): file for path, file in tree.items() if path.startswith(top)}
        try:
            cast.append(_read_one(shared | own, f"{ref}::{folder_name(role)}"))
        except UserError as error:
            raise type(error)(f"{top}{error}") from None
    notes = dict.fromkeys(note for each in (lead, *cast) for note in each.notes)
    return replace(lead, cast=tuple(cast), notes=tuple(notes))


def _read_one(tree: Tree, ref: str) -> Template:
    def read(path: str, parse: Callable[[bytes], Parsed]) -> Parsed:
        try:
            return parse(tree[path].content if path in tree else b"")
        except UserError as error:
            raise type(error)(f"{path}: {error}") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidError(f"{path}: {error}") from None

    manifest, notes = read(MANIFEST, _manifest)
    servers = [
        server
        for path in MCP_FILES
        if path in tree
        for server in read(path, lambda content: parse_servers(content, manifest.name))
    ]
    notes += [f"Skipped the MCP server {server.name}: {server.problem}" for server in servers if server.problem]
    persona = read(PERSONA, frontmatter.decode).strip()
    check_size(PERSONA, persona, MAX_PERSONA_BYTES)
    tasks = []
    for path in tree:
        if skill := re.fullmatch(f"skills/([^/]+)/{SKILL_FILE}", path):
            try:
                parse_skill(tree[path].content, skill[1])
            except UserError as error:
                notes.append(f"Skipped {path}: {error}")
        elif re.fullmatch(rf"{EXTENSION}/tasks/[^/.][^/]*\.md", path):
            tasks.append(TaskFile(PurePosixPath(path).stem, *read(path, _task)))
    services = services_of(read(NEEDS, parse_needs), servers)
    return Template(ref, manifest, tree, persona, tuple(tasks), services, tuple(notes))


def _manifest(content: bytes) -> tuple[Manifest, list[str]]:
    fields = msgspec.json.decode(frontmatter.decode(content), type=dict[str, Any])
    if fields.get("$schema") != SCHEMA:
        raise InvalidError(f"its $schema is {fields.get('$schema')!r}, and must be {SCHEMA}")
    manifest = msgspec.convert(fields, Manifest)
    ignored = sorted(fields.keys() - set(Manifest.__struct_encode_fields__))
    ignored += [] if isinstance(manifest.extensions, dict) else ["extensions"]
    return manifest, [f"Ignored the field {name!r} of {MANIFEST}." for name in ignored]


def _task(content: bytes) -> tuple[str, str, str]:
    document = frontmatter.parse(content)
    if unknown := document.fields.keys() - {"schedule", "script"}:
        raise InvalidError(f"it has the field {min(unknown)!r}. A task takes only schedule and script.")
    if not (schedule := document.text("schedule")) or not document.body:
        raise InvalidError("a task needs `schedule:` between two lines of ---, and its prompt below them.")
    return schedule, document.body, document.text("script")
