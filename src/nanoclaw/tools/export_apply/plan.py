"""What differs between a file and a home, and making that so."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from nanoclaw.admin.init_home import init_home
from nanoclaw.channels.config import Channel
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Work
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.core.store import audit
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.config import Task
from nanoclaw.features.templates.apply import Action
from nanoclaw.support.progress import bar
from nanoclaw.tools.export_apply.checkout import Checkout
from nanoclaw.tools.export_apply.document import KINDS, Position, fields_of, value_of
from nanoclaw.tools.export_apply.dry_run import Wanted
from nanoclaw.tools.export_apply.groups import Group
from nanoclaw.tools.export_apply.keys import Key


def present(call: Call) -> list[Entry]:
    call.features()
    return [each for kind in KINDS for each in kind.read(call)] if call.home.database.exists() else []


@dataclass(frozen=True)
class Change:
    new: Entry
    old: Entry | None
    position: Position

    def lines(self) -> Iterator[str]:
        yield f"{'change' if self.old else 'add':7}{self.new.heading}"
        before, after = fields_of(self.old) if self.old else {}, fields_of(self.new)
        if before == after and self.old:
            yield "         a new secret"
        for key in after | before if self.old else ():
            if before.get(key) != after.get(key):
                was, now = (value_of(each[key]) if key in each else "(not set)" for each in (before, after))
                yield textwrap.indent(f"{key}: {was} -> {now}", " " * 9)


class Plan:
    """The changes that would make a home match a file. `notes` say what it leaves as it is."""

    def __init__(self, call: Call, wanted: Wanted, beside: Path, *, prune: bool, overwrite: bool) -> None:
        self._call, self._prune = call, prune
        self._work = Work(call, call.home, beside, wanted.values)
        self._changes: list[Change] = []
        self._extra: list[str] = []
        self.notes: list[str] = []
        have = present(call)
        pairs = _paired(wanted, have)
        renewed = {new.label for new, old, _ in pairs if isinstance(new, Key) and old and self._has_new_value(new)}
        for new, old, position in pairs:
            self._consider(new, old, position, renewed)
        matched = {id(old) for _, old, _ in pairs}
        self._lacking = [
            each for each in have if id(each) not in matched and each.removable and each.belongs_in_file(call)
        ]
        self._checkout = Checkout(beside, call.home)
        groups = [new.name for new, _, _ in pairs if isinstance(new, Group)]
        self._files = self._checkout.plan(groups, overwrite=overwrite)
        self._note_what_stays()

    def _has_new_value(self, key: Key) -> bool:
        entry, vault = key.entry(self._call) or "", self._call.vault
        # A file is read at each use. An empty value was used up, as Matrix does with its password.
        return not (key.login or vault.file_of(entry)) and vault.get(entry) not in ("", self._work.values[key.name])

    def _consider(self, new: Entry, old: Entry | None, position: Position, renewed: set[str]) -> None:
        if isinstance(new, Key) and new.login:
            if not old:
                verb = "models" if new.name.startswith("plan/") else "secrets"
                self.notes.append(f"{new.name} is a log-in, which no file can hold. Make it with `ncl {verb} login`.")
            return
        if isinstance(new, Task) and new.is_over(self._call.now):
            self.notes.append(f"The time of the task {new.name} has passed, so it is left out.")
            return
        if isinstance(old, Task) and (task := tasks.get(self._call.db, old.id)) and task.private:
            self.notes.append(f"The task {old.id} has become someone's private one, so it stays as it is.")
            return
        if old:
            new = self._keeping_lists(new.keeping(old), old)
        secrets = new.secrets() if isinstance(new, Channel) else [new.name] if isinstance(new, Key) else []
        if new != old or renewed.intersection(secrets):
            self._changes.append(Change(new, old, position))

    def _keeping_lists(self, new: Entry, old: Entry) -> Entry:
        for field in () if self._prune else new.lists:
            extra = set(getattr(old, field)) - set(getattr(new, field))
            self._extra += [f"{new.heading}: {item} in {field}" for item in sorted(extra)]
            new = msgspec.structs.replace(new, **{field: tuple(sorted({*getattr(new, field), *extra}))})
        return new

    def _paths(self, action: Action) -> list[str]:
        return [step.path for step in self._files if step.action is action]

    @property
    def _removals(self) -> list[str]:
        return [*(each.heading for each in self._lacking), *self._extra, *self._paths(Action.REMOVE)]

    def _note_what_stays(self) -> None:
        for heading, items in (
            ("Here, but not in the file. --prune removes:", () if self._prune else self._removals),
            ("Changed both here and beside the file, and kept. --overwrite replaces:", self._paths(Action.KEEP)),
            ("Not brought in:", self._checkout.skipped),
        ):
            self.notes += [heading, *(f"  {item}" for item in items)] if items else []

    @property
    def steps(self) -> list[str]:
        added = Counter("/".join(path.split("/")[:2]) for path in self._paths(Action.ADD))
        return [
            *(f"add    {count} file(s) in {folder}" for folder, count in added.items()),
            *(f"change {path}" for path in self._paths(Action.UPDATE)),
            *(line for change in self._changes for line in change.lines()),
            *(f"remove {item}" for item in self._removals if self._prune),
        ]

    def carry_out(self) -> list[str]:
        """Make the changes, and return what failed. One platform that is down must not hold up the rest."""
        call = self._call
        problems: list[str] = []
        init_home(call)
        self._checkout.bring(self._files, prune=self._prune)
        with bar("Applying") as progress:
            for done, change in enumerate(self._changes):
                progress(done, len(self._changes))
                with change.position.noting(problems):
                    change.new.put(self._work, change.old)
                    self._record(f"{'changed' if change.old else 'added'} {change.new.heading}")
        for entry in reversed(self._lacking if self._prune and not problems else ()):
            try:
                entry.drop(call)
                self._record(f"removed {entry.heading}")
            except UserError as error:
                problems.append(f"{entry.heading} was not removed: {error}")
        return [call.vault.redact(problem) for problem in problems]

    def _record(self, what: str) -> None:
        audit.record(self._call.db, self._call.now, self._call.caller.actor, "apply", what, "succeeded")


def _paired(wanted: Wanted, have: Sequence[Entry]) -> list[tuple[Entry, Entry | None, Position]]:
    """Return each entry of the file, with the one here that it speaks of."""
    here = {(each.table, label): each for each in have for label in each.labels}
    pairs = []
    taken: set[int] = set()
    for new, position in wanted.entries:
        olds = {id(old): old for label in new.labels if (old := here.get((new.table, label)))}
        if len(olds) > 1 or taken & olds.keys():  # A guess might give one person the role of another.
            names = " and ".join(old.label for old in olds.values())
            raise RefusedError(
                position.naming(f"identities: here they are divided otherwise ({names}). Use `ncl users unlink` first.")
            )
        taken |= olds.keys()
        pairs.append((new, next(iter(olds.values()), None), position))
    return pairs
