"""An agent's persona, memory, skills and work files."""

import re
import stat
from collections.abc import Iterator

from nanoclaw.core.agents.folder import MAX_PERSONA_BYTES
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.file_secrets import redact_file
from nanoclaw.core.sandbox.safe_dir import SafeDir
from nanoclaw.core.store.agents import Agent
from nanoclaw.drivers.mount_rules import CREDENTIALS
from nanoclaw.features.mcp.servers import MCP_FILE, refuse_secrets
from nanoclaw.features.memory import folders as memory
from nanoclaw.features.skills.catalog import skills_of
from nanoclaw.features.skills.tree import LITTER, File
from nanoclaw.features.templates.apply import Action, decide
from nanoclaw.support.progress import Progress
from nanoclaw.tools.copying import MAX_FILE_BYTES, copy_file, digest, file_digest, files_under
from nanoclaw.tools.import_nanoclaw.ids import slug
from nanoclaw.tools.import_nanoclaw.move import Move
from nanoclaw.tools.import_nanoclaw.old import SESSIONS, AgentGroup

PERSONA = "instructions.prepend.md"
PERSONAS = (PERSONA, "CLAUDE.local.md", ".seed.md", "CLAUDE.md")  # Newest releases first.
GENERATED = ("AGENTS.md", "container.json", ".claude-fragments", ".claude-shared.md", ".claude-global.md")
LEFT = {
    "conversations": "transcripts of all its chats, private ones too, which every chat could read here",
    "tasks": "the logs of past runs",
    "memory/system": "it describes the old way of keeping notes",
}
# They explain the old host's tools.
STOCK_SKILLS = (
    *("agent-browser", "frontend-engineer", "memory-hygiene", "onecli-gateway", "self-customize"),
    *("slack-formatting", "vercel-cli", "welcome", "whatsapp-formatting"),
)
INSTALLED = ("node_modules", ".pnpm-store", ".venv")
_SECRET_FILE = re.compile(
    r"\.env(\..*)?|.*\.(env|pem|key|p12|pfx)|\.npmrc|kubeconfig.*"
    r"|(.*[\W_])?(token|secret|cred|credential|cookie|password|key)s?([-_][^.]*)?(\.(json|txt|ya?ml))?"
)


def file_key(agent: Agent, path: str) -> str:
    return f"file {agent.id} {path}"


def bring_files(move: Move, group: AgentGroup, agent: Agent, progress: Progress) -> None:
    call = move.call
    with memory.changing(call.home, notes := memory.of_agent(call.home, agent.name)):
        places: set[str] = set()
        files = [*_personas(move, group), *_work_files(move, group), *_claude_files(move, group)]
        for done, (path, to) in enumerate(files):
            progress(done, len(files))
            with move.trying(path):
                if to in places:
                    raise RefusedError(f"another of its files has become {to}")
                places.add(to)
                _bring_file(move, agent, path, to)
    unused = [(note.name, note.problem) for note in memory.read(notes).notes]
    unused += [(skill.name, skill.problem) for skill in skills_of(call.home, call.db, agent)]
    move.check += [f"{agent.name} has {name}, but cannot use it: {problem}" for name, problem in unused if problem]


def _personas(move: Move, group: AgentGroup) -> Iterator[tuple[str, str]]:
    """Yield a group's instruction files.

    The first is the persona, and any other a note. A CLAUDE.md that the old host composed is neither.
    """
    texts = {path: move.old.text(path).strip() for path in (f"groups/{group.folder}/{name}" for name in PERSONAS)}
    written = [path for path, text in texts.items() if text and not text.startswith("<!-- Composed")]
    for number, path in enumerate(written):
        fits = len(texts[path].encode()) <= MAX_PERSONA_BYTES
        yield path, PERSONA if fits and not number else f"memory/earlier-{slug(path.rpartition('/')[2][:-3])}.md"


def _work_files(move: Move, group: AgentGroup) -> Iterator[tuple[str, str]]:
    """Yield the work files, which keep their paths in the sandbox."""
    top = f"groups/{group.folder}"
    for path in files_under(move.old.safe_dir, top, move.old.skipped, (*LITTER, *INSTALLED)):
        inner = path.removeprefix(f"{top}/")
        first = inner.partition("/")[0]
        if left := next((each for each in LEFT if inner.startswith(f"{each}/")), None):
            move.leave(f"{top}/{left}: {LEFT[left]}.")
        elif first not in (*PERSONAS, *GENERATED):
            yield path, inner if first in ("memory", "skills", "plugins") else f"files/{inner}"


def _claude_files(move: Move, group: AgentGroup) -> Iterator[tuple[str, str]]:
    """Yield a group's skills, and the notes that Claude Code kept by itself."""
    old, shared = move.old, f"{SESSIONS}/{group.id}/.claude-shared"
    tops = {f"{shared}/projects/{name}/memory": "memory" for name in old.folders(f"{shared}/projects")}
    ours = old.listing("container/skills")
    for name, mode in old.listing(f"{shared}/skills").items():
        if not stat.S_ISLNK(mode):
            tops[f"{shared}/skills/{name}"] = f"skills/{name}"
        elif name in STOCK_SKILLS:
            move.leave(f"The skill {name}: it came with the old NanoClaw, and explains its tools.")
        elif name in ours:  # The link leads into the container, where that folder was mounted.
            tops[f"container/skills/{name}"] = f"skills/{name}"
        else:
            move.leave(f"{shared}/skills/{name}: it is a link.")
    for top, to in tops.items():
        for path in files_under(old.safe_dir, top, old.skipped, (*LITTER, *INSTALLED)):
            yield path, to + path.removeprefix(top)


def _bring_file(move: Move, agent: Agent, path: str, to: str) -> None:
    names = path.casefold().split("/")
    if CREDENTIALS.intersection(names) or _SECRET_FILE.fullmatch(names[-1]):
        raise RefusedError("by its name, it holds a secret")
    content = _without_secrets(move, path, move.old.safe_dir.read(path, MAX_FILE_BYTES))
    key, safe_dir = file_key(agent, to), SafeDir(move.call.folder(agent).root)
    action = decide(move.taken(key), file_digest(safe_dir, to), digest(content))
    if action is Action.KEEP:
        raise RefusedError(f"{agent.name} has a version of its own, which stays")
    if action:
        copy_file(move.old.safe_dir, path, safe_dir, to, content)
        kind = {PERSONA: "personas", "memory": "notes", "skills": "skill files"}.get(to.partition("/")[0], "work files")
        move.take(key, kind, digest(content))


def _without_secrets(move: Move, path: str, content: bytes) -> bytes:
    """Cut secrets out of a file. Prose is still of use with a secret cut out. A program or its data is not."""
    if path.endswith(MCP_FILE):
        refuse_secrets(content)
    text = content.decode(errors="replace")
    if (clean := move.call.vault.redact(move.old.scrub(text))) == text:
        return redact_file(content, move.call.vault.spellings())  # It may be in another encoding, or packed.
    if not path.endswith(".md") or File(content).text is None:
        raise RefusedError("it holds a secret. Take that out, and store it with `ncl secrets set`")
    move.check.append(f"A secret was cut out of {path}. Store it with `ncl secrets set`.")
    return clean.encode()
