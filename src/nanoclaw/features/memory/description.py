"""Keeps a note's description from saying what an edit has taken out of its body."""

import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher

from nanoclaw.core.errors import UserError
from nanoclaw.features.memory.note import PROVENANCE, Note, parse_note, write_note
from nanoclaw.support.frontmatter import Document

MAX_SWAP = 3  # Words in a row. More than that is a new sentence, and no correction.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\w")  # Chinese and Japanese have no spaces, so each sign counts.


def redescribed(earlier: str | None, note: Note) -> str | None:
    """Return the text to use in place of a note's own, if the edit of `earlier` has made its description untrue."""
    try:
        old = parse_note(note.name, (earlier or "").encode())
    except UserError:
        return None
    document, description = following_edit(old.document, note.document)
    if document is note.document and not description:
        return None
    return write_note(document, {"description": description} | {field: document.text(field) for field in PROVENANCE})


def following_edit(old: Document, new: Document) -> tuple[Document, str]:
    """Return the edited note, and the description to give it ('' for no change).

    A description that the writer left alone takes over the body's corrections, word for word. If it then still has a
    word that the edit took out, it is dropped, and the body's first line stands in for it.
    """
    description = new.text("description")
    if not description or description != old.text("description"):
        return new, ""
    before, after = _WORD.findall(old.body), _WORD.findall(new.body)
    gone = _taken_out(before, after)
    if not (stale := gone & {word.casefold() for word in _WORD.findall(description)}):
        return new, ""
    swaps = _swaps(before, after)
    if stale <= swaps.keys():
        return new, _WORD.sub(lambda word: swaps[key] if (key := word[0].casefold()) in stale else word[0], description)
    return replace(new, fields={name: value for name, value in new.fields.items() if name != "description"}), ""


def _taken_out(before: list[str], after: list[str]) -> set[str]:
    """Return the words that are gone, and the names and numbers that have become fewer."""
    fewer = {word for word in Counter(before) - Counter(after) if word[0].isupper() or word[0].isdigit()}
    return ({*map(str.casefold, before)} - {*map(str.casefold, after)}) | {*map(str.casefold, fewer)}


def _swaps(before: list[str], after: list[str]) -> dict[str, str]:
    swaps: dict[str, str] = {}
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if change == "replace" and end - start == new_end - new_start <= MAX_SWAP:
            swaps.update(zip(map(str.casefold, before[start:end]), after[new_start:new_end], strict=True))
    return swaps
