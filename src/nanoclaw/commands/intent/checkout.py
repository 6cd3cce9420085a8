"""The folders that lie in git beside the file: what belongs there, and bringing them into a home."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from nanoclaw.agents.tree import LITTER
from nanoclaw.commands.copying import MAX_FILE_BYTES, copy_file, file_digest, files_under, skipping
from nanoclaw.home import Home, read_text, replace_file
from nanoclaw.host.stamping import Action, decide
from nanoclaw.sandbox.door import Door, remove_tree

SHARED = ("skills", "memory/organisation", "checks")
# Git must never enter files/, which sandboxes write: it runs the commands that a repository's own settings name.
PRIVATE = ("/data/", "/memory/people/", "/groups/*/private-tasks/", "/groups/*/files/")
DERIVED = ("/nanoclaw.toml", "/groups/*/AGENTS.md", "/groups/*/memory/MEMORY.md", "/memory/organisation/MEMORY.md")
EXPORTED = "exported-files"
MAX_EXPORTED_BYTES = 10 * 1024 * 1024


def write_gitignore(folder: Path) -> None:
    """Lines that are there stay."""
    path = folder / ".gitignore"
    text = read_text(path) if path.exists() else ""
    if missing := [line for line in (*PRIVATE, *DERIVED) if line not in text.splitlines()]:
        lines = [*text.splitlines(), "# Private, or made again by NanoClaw.", *missing]
        replace_file(path, "\n".join([*lines, ""]).encode())


def export_work_files(home: Home, agents: Sequence[str]) -> list[str]:
    """Copy them to where only the host writes, without the hidden ones, which steer git. Returns what was refused."""
    refused = []
    for name in agents:
        door, skipped = Door(home.groups / name), list[str]()
        remove_tree(door.root / EXPORTED)
        for path in files_under(door, "files", skipped, but=(*LITTER, ".packages")):
            if "/." not in path:
                with skipping(skipped):
                    copy_file(door, path, door, path.replace("files", EXPORTED, 1), door.read(path, MAX_EXPORTED_BYTES))
        refused += [f"{name}: {each}" for each in skipped]
    return refused


@dataclass(frozen=True)
class FileStep:
    action: Action
    source: str

    @property
    def path(self) -> str:
        return _place_of(self.source)


class Checkout:
    """A fresh clone's files are all new, so times tell nothing. Digests of what the last apply brought do."""

    def __init__(self, root: Path, home: Home) -> None:
        self._theirs, self._ours = Door(root), Door(home.root)
        self._record = home.data / "applied.json"
        self._brought = (
            msgspec.json.decode(self._record.read_bytes(), type=dict[str, str]) if self._record.exists() else {}
        )
        self._offered: dict[str, str] = {}
        self.skipped: list[str] = []

    def plan(self, agents: Sequence[str], *, overwrite: bool) -> list[FileStep]:
        if self._theirs.root == self._ours.root:
            tops = [f"groups/{name}/{EXPORTED}" for name in agents]
        else:
            tops = [*(f"groups/{name}" for name in agents), *SHARED]
        tops = [top for top in tops if (self._theirs.root / top).exists()]
        paths = {path for top in tops for path in files_under(self._theirs, top, self.skipped) if not _is_ignored(path)}
        paths |= {path for path in self._brought if path.startswith(tuple(f"{top}/" for top in tops))}
        steps = []
        for path in sorted(paths):
            with skipping(self.skipped):
                new, local = file_digest(self._theirs, path), file_digest(self._ours, _place_of(path))
                if new:
                    self._offered[path] = new
                if action := decide(local if overwrite else self._brought.get(path), local, new):
                    steps.append(FileStep(action, path))
        return steps

    def bring(self, steps: Sequence[FileStep], *, prune: bool) -> None:
        brought = self._brought | self._offered
        for step in steps:
            if step.action is Action.KEEP:
                brought[step.source] = self._brought.get(step.source, "")
            elif step.action is not Action.REMOVE:
                content = self._theirs.read(step.source, MAX_FILE_BYTES)
                copy_file(self._theirs, step.source, self._ours, step.path, content)
            elif prune:
                self._ours.remove(step.path)
                del brought[step.source]
        if (brought := {path: digest for path, digest in brought.items() if digest}) != self._brought:
            replace_file(self._record, msgspec.json.encode(brought))


def _place_of(source: str) -> str:
    return re.sub(rf"^(groups/[^/]+)/{EXPORTED}/", r"\1/files/", source)


def _is_ignored(path: str) -> bool:
    parts = path.split("/")
    lines = (line.strip("/").split("/") for line in (*PRIVATE, *DERIVED))
    return any(len(parts) >= len(line) and all(map(fnmatchcase, parts, line)) for line in lines)
