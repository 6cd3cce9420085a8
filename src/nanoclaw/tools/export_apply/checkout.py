"""The folders that lie in git beside the file: what belongs there, and bringing them into a home."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from nanoclaw.admin.init_home import DERIVED, PRIVATE
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.sandbox.safe_dir import SafeDir, remove_tree
from nanoclaw.features.skills.tree import LITTER
from nanoclaw.features.templates.apply import Action, decide
from nanoclaw.tools.copying import MAX_FILE_BYTES, copy_file, digest, file_digest, files_under, skipping

SHARED = ("skills", "memory/organisation", "checks")
EXPORTED = "exported-files"
EXPORT_RECORD, APPLY_RECORD = "exported.json", "applied.json"  # Digests, by the path that each file has in the home.
MAX_EXPORTED_BYTES = 10 * 1024 * 1024


def export_work_files(home: Home, agents: Sequence[str]) -> list[str]:
    """Copy them to where only the host writes, without the hidden ones, which steer git. Return what was refused."""
    refused, written = [], {}
    for name in agents:
        safe_dir, skipped = SafeDir(home.groups / name), list[str]()
        remove_tree(safe_dir.root / EXPORTED)
        for path in files_under(safe_dir, "files", skipped, but=(*LITTER, ".packages")):
            if "/." not in path:
                with skipping(skipped):
                    content = safe_dir.read(path, MAX_EXPORTED_BYTES)
                    copy_file(safe_dir, path, safe_dir, path.replace("files", EXPORTED, 1), content)
                    written[f"groups/{name}/{path}"] = digest(content)
        refused += [f"{name}: {each}" for each in skipped]
    replace_file(home.data / EXPORT_RECORD, msgspec.json.encode(written))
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
        self._theirs, self._ours = SafeDir(root), SafeDir(home.root)
        self._record = home.data / APPLY_RECORD
        self._brought = _digests(self._record)
        self._in_place = root == home.root
        # In a home that is the checkout, what its own export wrote is no news.
        self._exported = _digests(home.data / EXPORT_RECORD) if self._in_place else {}
        self._offered: dict[str, str] = {}
        self.skipped: list[str] = []

    def plan(self, agents: Sequence[str], *, overwrite: bool) -> list[FileStep]:
        tops = self._tops(agents)
        found = (path for top in tops for path in files_under(self._theirs, top, self.skipped))
        sources = {_place_of(path): path for path in found if not _is_ignored(path) or self._is_plain_work(path)}
        within = tuple(_place_of(f"{top}/") for top in tops)
        earlier = self._exported or self._brought  # What an export left out was not removed by anyone.
        steps = []
        for path in sorted(sources.keys() | {path for path in earlier if path.startswith(within)}):
            with skipping(self.skipped):
                new = file_digest(self._theirs, sources[path]) if path in sources else None
                local, last = file_digest(self._ours, path), self._brought.get(path)
                if new:
                    self._offered[path] = new
                if (exported := self._exported.get(path)) and exported in (new, local):
                    last = exported
                if action := decide(local if overwrite else last, local, new):
                    steps.append(FileStep(action, sources.get(path, path)))
        return steps

    def bring(self, steps: Sequence[FileStep], *, prune: bool) -> None:
        brought = self._brought | self._offered
        for step in steps:
            if step.action is Action.KEEP:
                brought[step.path] = self._brought.get(step.path, "")
            elif step.action is not Action.REMOVE:
                content = self._theirs.read(step.source, MAX_FILE_BYTES)
                copy_file(self._theirs, step.source, self._ours, step.path, content)
            elif prune:
                self._ours.remove(step.path)
                brought.pop(step.path, None)
        if (brought := {path: digest for path, digest in brought.items() if digest}) != self._brought:
            replace_file(self._record, msgspec.json.encode(brought))

    def _tops(self, agents: Sequence[str]) -> list[str]:
        if self._in_place:
            tops = [f"groups/{name}/{EXPORTED}" for name in agents]
        else:
            tops = [*(f"groups/{name}" for name in agents), *SHARED]
        return [top for top in tops if (self._theirs.root / top).exists()]

    def _is_plain_work(self, path: str) -> bool:
        """Whether a path is a work file. A checkout may have its work files under their own name."""
        match = re.match(r"(groups/[^/]+)/files/", path)
        return match is not None and not (self._theirs.root / match[1] / EXPORTED).exists()


def _digests(record: Path) -> dict[str, str]:
    return msgspec.json.decode(record.read_bytes(), type=dict[str, str]) if record.exists() else {}


def _place_of(source: str) -> str:
    return re.sub(rf"^(groups/[^/]+)/{EXPORTED}/", r"\1/files/", source)


def _is_ignored(path: str) -> bool:
    parts = path.split("/")
    lines = (line.strip("/").split("/") for line in (*PRIVATE, *DERIVED))
    return any(len(parts) >= len(line) and all(map(fnmatchcase, parts, line)) for line in lines)
