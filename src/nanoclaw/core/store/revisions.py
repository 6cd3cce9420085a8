"""Changes to the files that instruct an agent: who asked, when, and what was there before."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.store.database import Database


@dataclass(frozen=True)
class Revision:
    id: int
    earlier: str | None
    later: str | None
    person: str
    time: datetime

    @property
    def change(self) -> str:
        return "removed" if self.later is None else "made" if self.earlier is None else "replaced"


def revise(db: Database, home: Home, path: Path, text: str | None, person: str, now: datetime) -> None:
    """Replace the file, or with None remove it. The earlier version is safe in the store before it is touched."""
    earlier = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
    with db.transaction():
        name = str(path.relative_to(home.root))
        db.insert("revisions", path=name, earlier=earlier, later=text, person=person, time=now)
    if text is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, text.encode())


def of_file(db: Database, home: Home, path: Path) -> list[Revision]:
    """Return a file's revisions, newest first."""
    return db.all(Revision, "SELECT * FROM revisions WHERE path = ? ORDER BY id DESC", str(path.relative_to(home.root)))


def follow(db: Database, home: Home, old: Path, new: Path) -> None:
    """Have the history of a file, or of all in a folder, follow it to its new place."""
    before, after = (str(path.relative_to(home.root)) for path in (old, new))
    query = "UPDATE revisions SET path = ?2 || substr(path, length(?1) + 1) WHERE instr(path || '/', ?1 || '/') = 1"
    db.run(query, before, after)


def erase(db: Database, pattern: str) -> None:
    """Delete the history of the files whose paths in the home match a GLOB pattern."""
    db.run("DELETE FROM revisions WHERE path GLOB ?", pattern)
