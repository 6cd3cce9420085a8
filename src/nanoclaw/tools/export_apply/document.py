"""The file as text: writing it, reading it, and finding the line that a mistake is on."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from enum import EnumType
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from nanoclaw.core.commands.config import Entry
from nanoclaw.core.errors import InvalidError, TooLargeError, UserError
from nanoclaw.core.feature import installed
from nanoclaw.core.home import read_text
from nanoclaw.tools.export_apply.settings import Configuration, chosen

KINDS: tuple[type[Entry], ...] = tuple(
    sorted((each.load(name) for each in installed() for name in each.config), key=lambda kind: kind.stage)
)
MAX_BYTES = 4 * 1024 * 1024
HEADING = "# A NanoClaw set-up. `ncl export` writes it, and `ncl apply` makes it so. It names secrets, and holds none."

# A header or a key that begins a line. Strings and comments are matched only to be passed over.
_TOKEN = re.compile(
    r"""^[ \t]*\[\[?[ \t]*["']?(?P<table>[\w-]+)["']?[ \t]*(?:\.["']?(?P<inner>[\w-]*)[^\n]*|\])"""
    r"""|^[ \t]*["']?(?P<key>[\w-]+)["']?[ \t]*[=.]"""
    r"""|'''.*?'{3,5}|\"\"\"(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*""",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Position:
    """Where a table stands in the file. `lines` has the line of each key, and under '' that of the table's header."""

    path: Path
    table: str
    lines: Mapping[str, int]
    given: Mapping[str, object]

    def naming(self, problem: object) -> str:
        """Locate a problem at the key that it names, or else at the one whose value it quotes."""
        text = str(problem)
        unknown, path = re.findall(r"unknown field `(.*?)`", text), re.findall(r"`\$(.*?)`", text)
        named = [*unknown, *re.findall(r"[a-z_]+", "".join(path))[::-1], text.partition(":")[0].strip("-")]
        quoted = [key for key, value in self.given.items() if _quotes(text, value)]
        spellings = (spelling for each in (*named, *quoted) for spelling in (each, each.replace("-", "_")))
        key = next((each for each in spellings if each and each in self.lines), "")
        words = re.sub(r" - at `[^`]*`( in `[^`]*`)?$", "", text).removeprefix(f"{key}: ")
        return f"{self.path}, line {self.lines.get(key, 1)}, {f'{self.table} {key}'.strip()}: {words}"

    @contextmanager
    def noting(self, problems: list[str]) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError, ValueError, OverflowError, RuntimeError) as error:
            problems.append(self.naming(error))


def _quotes(problem: str, value: object) -> bool:
    if isinstance(value, list):
        return any(_quotes(problem, each) for each in value)
    return repr(value) in problem or problem.startswith(f"{value} ")


def parse(path: Path, problems: list[str]) -> list[tuple[Entry, Position]]:
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
    try:
        tables = tomllib.loads(text := read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidError(f"{path} is not valid TOML: {error}") from None
    lines, known, found = _lines(text), [kind.table for kind in KINDS], []
    for name in tables:
        if name not in known:
            hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, 1))
            position = Position(path, name, next(iter(lines[name]), {}), {})
            problems.append(position.naming(f"There is no such table.{hint}"))
    if Configuration.table not in tables:
        problems.append(f"{path} has no [settings] table, with a model. `ncl export` writes a whole file.")
    for kind in (kind for kind in KINDS if kind.table in tables):
        header, given = f"[{kind.table}]" if kind.single else f"[[{kind.table}]]", tables[kind.table]
        for number, fields in enumerate(given if isinstance(given, list) else [given]):
            own = lines[kind.table][number : number + 1] or lines[kind.table] or [{}]
            position = Position(path, header, own[0], fields if isinstance(fields, dict) else {})
            with position.noting(problems):
                if isinstance(given, list) == kind.single or not isinstance(fields, dict):
                    raise InvalidError(f"Begin this table with {header}.")
                found.append((_entry(kind, fields), position))
    return found


def _entry(kind: type[Entry], fields: dict[str, Any]) -> Entry:
    # TOML has dates of its own, which people write without quotes.
    fields = {key: str(value) if isinstance(value, date) else value for key, value in fields.items()}
    try:
        entry = msgspec.convert({"values": fields} if kind is Configuration else fields, kind)
    except msgspec.ValidationError as error:
        raise InvalidError(_with_choices(kind, str(error))) from None
    entry.label  # noqa: B018 - working it out checks the fields that it is made of.
    return entry


def _with_choices(kind: type[Entry], problem: str) -> str:
    """Add the choices to an error. msgspec says that a value is none of the choices, but not what they are."""
    if match := re.fullmatch(r"Invalid enum value (.*) - at `\$\.(\w+)`", problem):
        return f"{match[2]}: {match[1]} is not one of: {', '.join(_choices(get_type_hints(kind)[match[2]]))}."
    return problem


def _choices(annotation: Any) -> list[str]:
    if isinstance(annotation, str):
        return [annotation]
    inner = annotation if isinstance(annotation, EnumType) else get_args(annotation)
    return [choice for each in inner for choice in _choices(each)]


def _lines(text: str) -> dict[str, list[dict[str, int]]]:
    """Return, for each table's name, the lines of the keys of each table that has it."""
    found: dict[str, list[dict[str, int]]] = defaultdict(list)
    line, position, current = 1, 0, None
    for match in _TOKEN.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if table := match["table"]:
            if match["inner"] is None or not found[table]:
                found[table].append({"": line})
            current = found[table][-1]
            current.setdefault(match["inner"] or "", line)
        elif match["key"] and current is None:
            found[match["key"]].append({"": line})
        elif match["key"] and current:
            current.setdefault(match["key"], line)
    return found


def fields_of(entry: Entry) -> dict[str, Any]:
    return dict(chosen(entry.values if isinstance(entry, Configuration) else entry))


def dump(entries: Sequence[Entry]) -> str:
    tables = (_table(each.table, fields_of(each), many=not each.single) for each in entries)
    return "\n\n".join([HEADING, *tables]) + "\n"


def _table(name: str, fields: Mapping[str, Any], *, many: bool = False) -> str:
    plain = [f"{_key(key)} = {value_of(value)}" for key, value in fields.items() if not isinstance(value, dict)]
    inner = [_table(f"{name}.{_key(key)}", value) for key, value in fields.items() if isinstance(value, dict)]
    header = [f"[[{name}]]" if many else f"[{name}]"] if plain or many or not inner else []
    return "\n".join([*header, *plain, *inner])


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _quoted(key)


def value_of(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(value_of, value))}]"
    if not isinstance(value, str):
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
    # A script stays as it was typed, a line for a line.
    literal = "\n" in value and "'''" not in value and re.sub("[\n\t]", "", value).isprintable()
    return f"'''\n{value}'''" if literal else _quoted(value)


def _quoted(text: str) -> str:
    return "".join(
        each if each.isprintable() else f"\\U{ord(each):08x}" for each in json.dumps(text, ensure_ascii=False)
    )
