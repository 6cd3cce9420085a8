"""Notes as the model reads them: rules in full and a line for each other note, within a budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.home import Home
from nanoclaw.core.model_names import LOCAL, is_small, vendor_of, vendor_settings
from nanoclaw.core.settings import Settings
from nanoclaw.core.text import inert, unframed
from nanoclaw.features.memory import folders
from nanoclaw.features.memory.folders import Contents, Folder, Scope
from nanoclaw.features.memory.note import HUB_FILE, Note

prompt = prompts_beside(__file__)

BUDGET = 96 * 1024
SMALL_BUDGET = 2 * 1024
RULES_SHARE = 0.75  # When not everything fits, the rest is kept for the index.
HEADINGS = {
    Scope.ORGANISATION: "The organisation's",
    Scope.AGENT: "Your own",
    Scope.CHAT: "This chat's, for its people alone",
    Scope.PERSON: "This person's, for them alone; the others outrank these",
}

_HEADING = re.compile(r"^( {0,3})(?=#{1,6}(?:\s|$)|[=-]+\s*$)")


@dataclass(frozen=True)
class Listing:
    """The notes as the prompt shows them.

    `cut` rules have only their line in the index, and `left_out` notes not even that.
    """

    text: str
    cut: int = 0
    left_out: int = 0


def standing_memory(home: Home, agent: str, budget: int = BUDGET) -> str:
    """Return the agent's and the organisation's notes as they are now, with nothing that is any one person's."""
    return listing(tuple(map(folders.read, folders.shared(home, agent))), budget).text


def budget_for(model: str, settings: Settings) -> int:
    """Return the notes' budget in bytes, at most a quarter of the model's window."""
    window = vendor_settings(model, settings).context_window
    if is_small(model, settings) or (vendor_of(model) in (LOCAL, "ollama") and not window):
        return SMALL_BUDGET
    return min(BUDGET, window * 3 // 4) if window else BUDGET


@lru_cache(maxsize=16)
def listing(memory: tuple[Contents, ...], budget: int) -> Listing:
    """List the notes within a budget.

    The budget is for the notes. Headings and the words on what was left out come on top.
    """
    shown = _fit(memory, budget)
    parts, cut, left_out = [], 0, 0
    for contents in memory:
        folder = contents.folder
        notes = sorted(contents.usable, key=lambda note: (not note.in_full, note.name))
        entries = [(note, shown[folder, note.name]) for note in notes if (folder, note.name) in shown]
        cut += sum(note.in_full and "\n" not in text for note, text in entries)
        left_out += len(notes) - len(entries)
        if entries:
            where = f" ({folder.inside})" if folder.inside else ""
            parts.append("\n".join([f"## {HEADINGS[folder.scope]}{where}", *(text for _, text in entries)]))
    if cut or left_out:
        parts.append(prompt("overflow").format(budget=budget // 1024, cut=cut, left_out=left_out))
    return Listing("\n\n".join(parts), cut, left_out)


def entry(note: Note) -> str:
    """Format a note for the prompt.

    Every line of a note's text is quoted, so it can neither start a section nor pass for another note.
    """
    if not note.in_full:
        return _line(note)
    text = "\n".join(filter(None, [note.document.text("description"), note.document.body]))
    lines = [_HEADING.sub(r"\1\\", line) for line in inert(text.encode(errors="replace").decode()).splitlines()]
    return unframed("\n".join([f"- {note.name}:", *(f"  > {line}" for line in lines if line.strip())]))


def _line(note: Note) -> str:
    return unframed(inert(f"- {note.name}: {note.gist}"))


def _fit(memory: Sequence[Contents], budget: int) -> dict[tuple[Folder, str], str]:
    """Choose the notes that fit.

    Folders take turns, so that none crowds out another. In each, rules come first, and newer before older.
    """
    ranked = [
        (not note.in_full, rank, contents.folder, note)
        for contents in memory
        for rank, note in enumerate(sorted(contents.usable, key=lambda note: (note.name != HUB_FILE, not note.in_full)))
    ]
    queue = [(folder, note) for _, _, folder, note in sorted(ranked, key=lambda each: each[:2])]
    rules = [(folder, note) for folder, note in queue if note.in_full]
    shown: dict[tuple[Folder, str], str] = {}
    size = 0
    for notes, form, limit in ((rules, entry, budget * RULES_SHARE), (queue, _line, budget), (rules, entry, budget)):
        for folder, note in notes:
            before = shown.get((folder, note.name), "")
            if "\n" not in before and size + (more := _size(text := form(note)) - _size(before)) <= limit:
                shown[folder, note.name] = text
                size += more
    return shown


def _size(text: str) -> int:
    return len(text.encode()) + 1 if text else 0
