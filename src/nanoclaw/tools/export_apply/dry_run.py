"""Applies a file to an empty scratch home. That finds its mistakes, and gives each entry as the store would hold it."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from nanoclaw.admin.init_home import init_home
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Work
from nanoclaw.core.commands.labels import OPERATOR_ACCOUNT
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.core.home import Home, read_text
from nanoclaw.core.text import REDACTED
from nanoclaw.core.vault import MAX_VALUE_BYTES, MIN_REDACTED_LENGTH, Entries, Vault
from nanoclaw.support.progress import MAX_PROBLEMS
from nanoclaw.tools.export_apply.document import KINDS, Position, parse
from nanoclaw.tools.export_apply.keys import Key
from nanoclaw.tools.export_apply.people import Chat, Person

Written = list[tuple[Entry, Position]]


@dataclass(frozen=True)
class Wanted:
    entries: Written
    values: Mapping[str, str]


class _UnwrittenVault(Vault):
    """Keeps a dry run's secrets off the disk."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._entries: Entries = {}

    def _read(self) -> Entries:
        return self._entries

    @contextmanager
    def _editing(self) -> Iterator[Entries]:
        yield self._entries


def run_dry(call: Call, path: Path, secrets: Path | None) -> Wanted:
    problems: list[str] = []
    written = _with_operator(parse(path, problems))
    _refuse_twins(written, problems)
    written = _with_needed_keys(written, problems)
    values = {}
    for key, position in written:
        if isinstance(key, Key) and not key.login:
            with position.noting(problems):
                values[key.name] = _value(call, key, path.parent, secrets)
    _stop_at(problems, values)
    with tempfile.TemporaryDirectory() as folder, closing(Call(Home(Path(folder)), call.clock)) as scratch:
        scratch.vault = _UnwrittenVault(call.home)
        init_home(scratch)
        # A channel may have used its secret up, as Matrix does with its password.
        work = Work(scratch, call.home, path.parent, {name: value or "spent" for name, value in values.items()}, True)
        with scratch.db.transaction(durable=False):
            for kind in KINDS:
                for entry, position in written:
                    if isinstance(entry, kind) and not (isinstance(entry, Key) and entry.login):
                        with position.noting(problems):
                            entry.put(work, None)
                _stop_at(problems, values)  # What comes later may need what failed.
        held = {(kind, label): each for kind in KINDS for each in kind.read(scratch) for label in each.labels}
    return Wanted([(_as_held(each, held), position) for each, position in written], values)


def _as_held(entry: Entry, held: Mapping[tuple[type[Entry], str], Entry]) -> Entry:
    stored = held.get((type(entry), entry.labels[0]), entry)
    # A uid that the scratch home made up means nothing in the real one.
    return msgspec.structs.replace(stored, uid=entry.uid) if isinstance(entry, Person | Chat) else stored


def _stop_at(problems: list[str], values: Mapping[str, str]) -> None:
    if problems:
        more = [f"... and {len(problems) - MAX_PROBLEMS} more."] if len(problems) > MAX_PROBLEMS else []
        text = "\n".join(["Nothing was changed.", *problems[:MAX_PROBLEMS], *more])
        for value in values.values():
            text = text.replace(value, REDACTED) if len(value) >= MIN_REDACTED_LENGTH else text
        raise InvalidError(text)


def _with_operator(written: Written) -> Written:
    """Give the terminal to a person. Unless the file says who uses the terminal, its first owner does."""
    persons = [each for each, _ in written if isinstance(each, Person)]
    first = next((each for each in persons if each.role == "owner"), None)
    if not first or any(OPERATOR_ACCOUNT in each.identities for each in persons):
        return written
    operator = msgspec.structs.replace(first, identities=(OPERATOR_ACCOUNT, *first.identities))
    return [(operator if each is first else each, position) for each, position in written]


def _refuse_twins(written: Written, problems: list[str]) -> None:
    seen: dict[tuple[str, str], Position] = {}
    for entry, position in written:
        for label in entry.labels:
            if (first := seen.setdefault((entry.table, label), position)) is not position:
                problems.append(position.naming(f"{label} is in the file already, at line {first.lines.get('', 1)}."))


def _with_needed_keys(written: Written, problems: list[str]) -> Written:
    """Add the secrets that entries need. A secret that has no table of its own is one with no file."""
    keys = {each.name: (each, position) for each, position in written if isinstance(each, Key)}
    for entry, position in written:
        with position.noting(problems):
            for name in entry.secrets():
                keys.setdefault(name, (Key(name), position))
    others = [(each, position) for each, position in written if not isinstance(each, Key)]
    return sorted([*others, *keys.values()], key=lambda pair: KINDS.index(type(pair[0])))


def _value(call: Call, key: Key, beside: Path, secrets: Path | None) -> str:
    file = typed_path(key.file, beside) if key.file else secrets and secrets / key.name
    if file and file.is_file():
        value = read_text(file).strip() if file.stat().st_size <= MAX_VALUE_BYTES else ""
        if not value or not (value.isprintable() or (key.whole_file and not key.file)):
            raise InvalidError(f"{file} must hold only the secret {key.name}, on one line.")
        return value
    if key.file:
        raise NotFoundError(f"file: {file} does not exist. Have the secret {key.name} rendered there.")
    if call.home.database.exists() and (entry := key.entry(call)) and (kept := call.vault.get(entry)) is not None:
        return kept
    where = file or f"DIR/{key.name}, and add --secrets DIR"
    raise NotFoundError(f"The secret {key.name} is missing. Put it in {where}.")
