"""Skills: folders with a SKILL.md, in the Agent Skills format."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from nanoclaw.core.agents.folder import AgentFolder, subfolders
from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.errors import InvalidError, TooLargeError, UserError
from nanoclaw.core.home import Home
from nanoclaw.core.sessions.additions import TurnContext
from nanoclaw.core.sessions.caller import TurnScope
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.core.text import shortened
from nanoclaw.features.memory.readable_folders import own_folder
from nanoclaw.features.skills import built_in
from nanoclaw.features.skills import store as stored
from nanoclaw.protocol import layout
from nanoclaw.support import frontmatter

prompt = prompts_beside(__file__)

SKILL_FILE = "SKILL.md"
SHARED = "/workspace/skills"
PRIVATE = "/workspace/private-skills"
PRIVATE_FOLDER = ".skills"  # Among a person's or a group's notes, which pass over hidden folders.
MAX_SKILL_BYTES = 256 * 1024
MAX_NAME = 64
MAX_CATEGORIES = 4  # Levels of folders above a skill.
LIST_BYTES = 8 * 1024
DESCRIPTION_LENGTHS = (1024, 300, 100)  # The specification's limit, then what is tried to fit the list in.


@dataclass(frozen=True)
class Skill:
    """A skill as found on disk.

    `path` is its SKILL.md on the host, and `inside` the same in the sandbox. With a `problem` it is not in use.
    """

    name: str
    description: str = ""
    triggers: tuple[str, ...] = ()
    body: str = ""
    path: str = ""
    inside: str = ""
    problem: str | None = None

    @property
    def private(self) -> bool:
        """Whether it is one person's or one group's."""
        return self.inside.startswith(f"{PRIVATE}/")

    @property
    def is_built_in(self) -> bool:
        return self.inside.startswith(f"{built_in.INSIDE}/")


def parse_skill(content: bytes, folder: str) -> Skill:
    if len(content) > MAX_SKILL_BYTES:
        raise TooLargeError(f"it is over the limit of {MAX_SKILL_BYTES // 1024} KB. Move detail to other files.")
    document = frontmatter.parse(content)
    name, description = (" ".join(document.text(field).split()) for field in ("name", "description"))
    if not description:
        raise InvalidError("it has no description. Begin it with `name:` and `description:` between two lines of ---.")
    if len(name) > MAX_NAME:
        raise InvalidError(f"its name is over {MAX_NAME} characters long. Shorten it.")
    triggers = document.texts("triggers") or document.nested("metadata").texts("triggers")
    return Skill(name or folder, description, tuple(triggers), document.body)


def shared_folder(home: Home) -> Path:
    return home.root / "skills"


def skill_folders(root: Path, under: str = "") -> Iterator[str]:
    """Yield the folders that are meant as skills. One with no SKILL.md and with skills below it is a category."""
    for name in (under + each for each in subfolders(root / under)):
        path = f"{root}/{name}"
        own = os.path.lexists(f"{path}/{SKILL_FILE}") or os.path.islink(path)  # noqa: PTH114
        inner = [] if own or name.count("/") >= MAX_CATEGORIES else list(skill_folders(root, f"{name}/"))
        yield from inner or ([name] if own or not under else [])


def skills_in(folder: Path, inside: str, names: Sequence[str] | None = None) -> Iterator[Skill]:
    for name in skill_folders(folder) if names is None else names:
        path = f"{folder}/{name}/{SKILL_FILE}"  # Text, since making a Path costs more than the look at the disk.
        try:
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode) or os.path.islink(f"{folder}/{name}"):  # noqa: PTH114
                raise InvalidError("it is a link or not a plain file, which a sandbox cannot read. Copy it here.")
            if not name.isprintable():
                raise InvalidError("its folder's name is not printable text. Rename it.")
            yield _load(path, f"{inside}/{name}/{SKILL_FILE}", (status.st_ino, status.st_ctime_ns, status.st_size))
        except (UserError, OSError) as error:
            name, path = (os.fsencode(text).decode(errors="replace") for text in (name, path))
            reason = f"it cannot be read: {error.strerror}." if isinstance(error, OSError) else error
            yield Skill(name, path=path, inside=f"{inside}/{name}/{SKILL_FILE}", problem=f"{SKILL_FILE}: {reason}")


@lru_cache(maxsize=2048)
def _load(path: str, inside: str, _stamp: tuple[int, ...]) -> Skill:
    with Path(path).open("rb") as file:
        content = file.read(MAX_SKILL_BYTES + 1)
    name = Path(path).parent.name
    try:
        return replace(parse_skill(content, name), path=path, inside=inside)
    except UserError as error:
        return Skill(name, path=path, inside=inside, problem=f"{SKILL_FILE}: {error}")


def shared_skills(home: Home, names: Sequence[str] | None = None) -> Iterator[Skill]:
    """Yield the skills that an agent can be assigned. The operator's replaces a built-in one of its name."""
    root, shipped = shared_folder(home), built_in.folders()
    for name in dict.fromkeys([*skill_folders(root), *shipped]) if names is None else names:
        if name in shipped and not os.path.lexists(f"{root}/{name}/{SKILL_FILE}"):
            yield _load(f"{shipped[name]}/{SKILL_FILE}", f"{built_in.INSIDE}/{name}/{SKILL_FILE}", ())
        else:
            yield from skills_in(root, SHARED, [name])


def skills_of(home: Home, db: Database, agent: Agent, private: Path | None = None) -> list[Skill]:
    """Return a chat's `private` skills, the agent's own, its template's, then the shared ones assigned to it.

    Of two with one name, the first is used.
    """
    folder = AgentFolder.of(home, agent.name)
    found = list(skills_in(private, PRIVATE)) if private else []
    found += list(skills_in(folder.skills, f"{layout.AGENT}/skills"))
    for plugin in subfolders(folder.plugins):
        found += skills_in(folder.plugins / plugin / "skills", f"{layout.AGENT}/plugins/{plugin}/skills")
    if assigned := stored.assigned(db, agent.id):
        found += shared_skills(home, assigned)
    used: dict[str, Skill] = {}
    for index, skill in enumerate(found):
        if not skill.problem and (first := used.setdefault(skill.name.casefold(), skill)) is not skill:
            found[index] = replace(skill, problem=f"{first.inside} has the same name, and is used in its place.")
    return found


def usable(home: Home, db: Database, agent: Agent, private: Path | None = None) -> tuple[Skill, ...]:
    return tuple(skill for skill in skills_of(home, db, agent, private) if not skill.problem)


@lru_cache(maxsize=256)
def section(skills: tuple[Skill, ...]) -> str:
    """Return the part of AGENTS.md that all of the agent's chats get."""
    public = tuple(skill for skill in skills if not skill.private and not skill.is_built_in)
    shipped = "\n".join(f"- {skill.name}: {skill.description}" for skill in skills if skill.is_built_in)
    lists = [shipped and f"{prompt('skills_built_in')}\n{shipped}", _listed(public, prompt("skills_list"))]
    return "\n\n".join(filter(None, [prompt("skills"), *lists]))


def private_section(skills: tuple[Skill, ...]) -> str:
    return _listed(tuple(skill for skill in skills if skill.private), prompt("skills_private"))


def _listed(skills: tuple[Skill, ...], heading: str) -> str:
    """List skills under a heading. To fit LIST_BYTES, descriptions are shortened, then the last skills left out."""
    for length in DESCRIPTION_LENGTHS:
        lines = [f"- {skill.name} ({skill.inside}): {shortened(skill.description, length)}" for skill in skills]
        size = 0
        fitting = [line for line in lines if (size := size + len(line.encode()) + 1) <= LIST_BYTES]
        if len(fitting) == len(lines):
            break
    else:
        fitting.append(f"- {len(lines) - len(fitting)} more do not fit here: see `ncl skills list --json`.")
    return "\n".join([heading, *fitting]) if skills else ""


def private_skills(home: Home, scope: TurnScope) -> Path | None:
    """Return the folder of the skills that only this session's readers have."""
    own = own_folder(home, scope)
    return own.root / PRIVATE_FOLDER if own else None


def of_turn(context: TurnContext) -> tuple[Skill, ...]:
    """Return the skills that a turn can use."""
    return usable(context.home, context.db, context.scope.agent, private_skills(context.home, context.scope))
