"""A task's files: its diary, and the folder in which its runs keep things for each other."""

import os
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store.forgetting import REASON, Forgetting
from nanoclaw.core.text import inert
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.store import Task

MAX_LINE = 1000
TAIL_LINES = 10
MAX_LINE_BYTES = 4 * MAX_LINE + 100


def state_folder(home: Home, series_id: str) -> Path:
    """Return the task's state folder, which a sandbox writes."""
    return home.data / "tasks" / series_id


def erase_state(home: Home, series_id: str) -> None:
    """Remove what a task's runs kept. It is moved aside first, since a sandbox may still be writing there."""
    with suppress(FileNotFoundError):
        remove_tree(state_folder(home, series_id).rename(state_folder(home, f"tmp-{uuid.uuid4().hex}")))


class Diary:
    """A task's log. No sandbox mounts it: `ncl tasks get` shows it to the task's readers."""

    def __init__(self, home: Home, task: Task) -> None:
        self._zone = task.zone
        self.path = home.data / "diaries" / f"{task.series_id}.md"

    def add(self, time: datetime, text: str) -> None:
        """Add a line to the diary.

        A line that is there already is not added again, so a step that a crash cut short can be repeated.
        """
        line = f"- {time.astimezone(self._zone):%F %T %Z} {inert(' '.join(text.split()))[:MAX_LINE]}"
        if line not in self.tail():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"{line}\n")

    def tail(self, lines: int = TAIL_LINES) -> list[str]:
        if not self.path.exists():
            return []
        with self.path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - lines * MAX_LINE_BYTES))
            return file.read().decode(errors="replace").splitlines()[-lines:]


def forget(run: Forgetting) -> None:
    """Delete the forgotten chats' own tasks, and then the files of every task that is gone."""

    def remove_leftovers() -> None:
        found = [*run.home.data.glob("diaries/*.md"), *run.home.data.glob("tasks/*")]  # A row comes before its files.
        series = {task.series_id for task in tasks.visible(run.db)}
        for path in (path for path in found if path.name.removesuffix(".md") not in series):
            remove_tree(path)

    with run.db.transaction():
        for chat in run.chats():
            tasks.delete_private(run.db, run.now, chat.id, REASON)
    run.afterwards.append(remove_leftovers)
