"""One note: a Markdown file, whose front matter says what it is about and who taught it."""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import PurePosixPath

from nanoclaw.core.errors import InvalidError, TooLargeError
from nanoclaw.core.text import shortened
from nanoclaw.support import frontmatter
from nanoclaw.support.frontmatter import Document

INDEX_FILE = "MEMORY.md"
HUB_FILE = "index.md"  # Templates keep their core facts here, with links to the other files.
MAX_NOTE_BYTES = 32 * 1024
MAX_DEPTH = 4
MAX_NAME_BYTES = 200
MAX_SUMMARY = 150
PROVENANCE = ("taught_by", "taught_in", "taught_at", "approved_by")

_WHY = re.compile(r"^[-*# \t]{0,9}why[*]{0,2}:[* \t]*(\S.*)", re.IGNORECASE | re.MULTILINE)


class Type(StrEnum):
    USER = "user"
    FEEDBACK = "feedback"
    PROJECT = "project"
    REFERENCE = "reference"
    OTHER = "other"


@dataclass(frozen=True)
class Note:
    """One file of memory. `name` is its path within its folder. With a `problem` it is not in use."""

    name: str
    type: Type = Type.OTHER
    summary: str = ""
    why: str = ""
    document: Document = field(default_factory=lambda: Document({}))
    checksum: int = 0
    problem: str | None = None

    @property
    def in_full(self) -> bool:
        return self.type is Type.FEEDBACK or self.name.lower() == HUB_FILE

    @property
    def gist(self) -> str:
        return f"{self.summary} (why: {self.why})" if self.why else self.summary


def file_name(name: str) -> str:
    """Return the file that a typed name means. Templates write `memory/index.md` for `index`."""
    name = re.sub(r"^(/workspace/agent/)?memory/", "", name.strip())
    name = name if name.lower().endswith(".md") else f"{name}.md"
    parts = name.split("/")
    if not name.isprintable() or re.search(r"[\\`<>]", name) or not all(part and part[0] != "." for part in parts):
        raise InvalidError(f"{name[:80]!r} cannot name a note. Use a name such as feedback_dates or people/dana.")
    if len(parts) > MAX_DEPTH or len(name.encode()) > MAX_NAME_BYTES:
        raise TooLargeError(f"A note's name may have {MAX_NAME_BYTES} bytes and {MAX_DEPTH} levels. Shorten it.")
    if parts[-1].lower() == INDEX_FILE.lower():
        raise InvalidError(f"{INDEX_FILE} is made from the notes. Save a note, and it is listed there.")
    return name


def parse_note(name: str, content: bytes) -> Note:
    """Parse a note's file. An error's message goes after the file's name."""
    if len(content) > MAX_NOTE_BYTES:
        raise TooLargeError(f"it is over the limit of {MAX_NOTE_BYTES // 1024} KB. Split it into several notes.")
    document = frontmatter.parse(content)
    lines = [line for line in document.body.splitlines() if line.strip()]
    prose = next((line for line in lines if not line.startswith("#")), "".join(lines[:1]).lstrip("# "))
    if not (summary := document.text("description") or prose):
        raise InvalidError("it is empty. Write something in it.")
    kind, why = _type_of(name, document), ""
    if kind is Type.PROJECT:
        why = document.text("why") or (found[1] if (found := _WHY.search(document.body)) else "")
    checksum = zlib.crc32(f"{document.text('description')}\n{why}\n{document.body}\n{kind}".encode(errors="replace"))
    return Note(name, kind, _one_line(summary), _one_line(why), document, checksum)


def write_note(document: Document, fields: Mapping[str, str]) -> str:
    """Return the file's text, with `fields` set. Of its provenance, only what is in `fields` remains."""
    ours = {name: _value(value) for name, value in fields.items() if value.strip()}
    theirs = {name: value for name, value in document.fields.items() if name not in (*ours, *PROVENANCE)}
    head = "\n".join(f"{name}:{value.rstrip()}" for name, value in (ours | theirs).items())
    return f"---\n{head}\n---\n{document.body}\n"


def _type_of(name: str, document: Document) -> Type:
    prefix = re.split("[-_ ]", PurePosixPath(name).stem)[0]
    for word in (prefix, document.text("type"), document.nested("metadata").text("type")):
        if word.lower() in list(Type):
            return Type(word.lower())
    return Type.OTHER


def _one_line(text: str) -> str:
    text = " ".join(text.encode(errors="replace").decode().split())  # A YAML escape can make a lone surrogate.
    return shortened(text, MAX_SUMMARY)


def _value(text: str) -> str:
    text = " ".join(text.split())
    plain = text[0].isalnum() and "#" not in text and ": " not in f"{text} "
    return " " + (text if plain else json.dumps(text, ensure_ascii=False))
