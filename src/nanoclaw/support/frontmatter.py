"""Markdown files with fields at the top, as people really write them.

Few of those are valid YAML: `description: Use when: bedtime` is not, nor is `schedule: */5 * * * *`. So each field is
read by itself, when it is asked for, and YAML gets only the values that are written as YAML.
"""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from nanoclaw.core.errors import InvalidError, TooLargeError

MAX_HEAD = 64 * 1024
MAX_BRACKETS = 100  # YAML's parser takes quadratic time over nested ones.

_FENCE = re.compile(r"^-{3,}[^\S\n]*$", re.MULTILINE)
_FIELD = re.compile(r"""["']?(\w[\w.-]*)["']?\s*:(?!//)(.*)""")
_BLOCK = re.compile(r"[|>][-+\d]{0,2}\s*(#.*)?")
_COMMENT = re.compile(r"(?:^|\s)#(?:\s.*)?$")  # "#general" and "#12" are words.
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")


@dataclass(frozen=True)
class Document:
    """A file's fields and body.

    `fields` has each value as it was written, by its name in lower case. A missing field reads as empty.
    """

    fields: Mapping[str, str]
    body: str = ""

    def text(self, name: str) -> str:
        value = self.fields.get(name, "")
        first, _, rest = value.partition("\n")
        if _BLOCK.fullmatch(first.strip()):
            lines = textwrap.dedent(rest).strip()
            return lines if "|" in first.partition("#")[0] else re.sub(r"(?<!\n)\n(?!\n)", " ", lines)
        if value.lstrip().startswith(("'", '"')) and isinstance(quoted := _yaml(value), str):
            return quoted.strip()
        return _unquoted(" ".join(" ".join(_COMMENT.sub("", line) for line in value.split("\n")).split()))

    def texts(self, name: str) -> list[str]:
        """Return a list in either of YAML's forms, or a text with commas."""
        value = self.fields.get(name, "").strip()
        if bullets := re.split(r"(?m)^[ \t]*[-*] ", value)[1:]:
            items = [Document({name: item}).text(name) for item in bullets]
        elif not value.startswith("["):
            listed = _yaml(f"[{value}]") if re.match(r"""("[^"]*"|'[^']*')\s*,""", value) else None
            items = listed if isinstance(listed, list) else re.split("[,\n]", self.text(name))
        elif isinstance(listed := _yaml(value), list):
            items = listed
        else:
            raise InvalidError(f"its {name} are not a whole list. Write them as [one, two].")
        if not all(isinstance(item, str) for item in items):
            raise InvalidError(f"each of its {name} must be a text. Put those that hold a colon in quotes.")
        return [text for item in items if (text := _unquoted(item.strip()))]

    def nested(self, name: str) -> "Document":
        """Return the fields under a field."""
        value = self.fields.get(name, "")
        if value.lstrip().startswith("{"):
            value = "\n" + (yaml.safe_dump(inline) if isinstance(inline := _yaml(value), dict) else "")
        return Document(_fields(value.partition("\n")[2]))


def parse(content: bytes) -> Document:
    """Split a file into front matter and body.

    A file with no front matter is all body. An error's message goes after the file's name.
    """
    text = decode(content).lstrip()
    if not (opening := _FENCE.match(text)):
        return Document({}, text.rstrip())
    if not (closing := _FENCE.search(text, opening.end())):
        raise InvalidError("its front matter does not end. Add a line of --- below the fields.")
    if closing.start() > MAX_HEAD:
        raise TooLargeError(f"its front matter is over the limit of {MAX_HEAD // 1024} KB. Shorten it.")
    return Document(_fields(text[opening.end() : closing.start()]), text[closing.end() :].strip())


def decode(content: bytes) -> str:
    try:
        return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidError(f"it is not UTF-8 text (byte {error.start}). Save it again as UTF-8.") from None


def _fields(head: str) -> dict[str, str]:
    fields: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for line in textwrap.dedent(head).split("\n"):
        if field := _FIELD.fullmatch(line):
            if (name := field[1].lower()) in fields:
                raise InvalidError(f"it has the field {name!r} twice. Remove one.")
            lines = fields[name] = [field[2]]
        elif line.startswith("#"):
            continue
        elif lines is not None:
            lines.append(line)
        elif line.strip():
            raise InvalidError(f"{line[:60]!r} in its front matter is not a field. Write `name: value`.")
    return {name: "\n".join(lines) for name, lines in fields.items()}


def _yaml(value: str) -> object:
    """Parse YAML. Every scalar stays text: `no` is a word, and `1.10` a version. None if it is not YAML."""
    if value.count("[") + value.count("{") > MAX_BRACKETS:
        return None
    try:
        return yaml.load(value.strip(), yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return None


def _unquoted(text: str) -> str:
    """Remove quotes that YAML does not take: curly ones, or a pair with an apostrophe between them."""
    whole = len(text) > 1 and text[0] + text[-1] in _QUOTES and f"{text[-1]} " not in text
    return text[1:-1] if whole else text
