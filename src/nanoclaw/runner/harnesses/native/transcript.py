"""The conversation on disk: JSON Lines that only grow, until they are replaced whole."""

import os
from collections.abc import Sequence
from pathlib import Path

from nanoclaw.protocol.model import Part
from nanoclaw.runner.files import open_regular, replace_file
from nanoclaw.runner.harnesses.native.entries import Entry, Messages, parse_entry
from nanoclaw.runner.text import to_json
from nanoclaw.runner.turn import Ending

TRANSCRIPT_FILE = "transcript.jsonl"
OUTPUT_FOLDER = "output"
# Assumed until a reply names the real one.
DEFAULT_WINDOW = 128_000


class Unreadable(Exception):
    """The file was set aside, so the next Transcript in that folder is empty."""


class Transcript:
    """The entries, and running totals over them so that a turn's cost does not grow with the history."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / TRANSCRIPT_FILE
        self.window = DEFAULT_WINDOW
        self._clear()
        try:
            self._load()
        except FileNotFoundError:
            pass
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            kept = self._path.rename(self.archive_path())
            os.utime(kept, follow_symlinks=False)  # The host counts its age from now.
            raise Unreadable(f"The saved conversation could not be read. It is kept as {kept}.") from error

    def append(self, entry: Entry) -> None:
        if not self._path.exists():  # Not made yet, or the agent tidied it away.
            _save(self._path, self.entries)
        with self._path.open("ab") as file:
            file.write(to_json(entry) + b"\n")
        self._add(entry)

    def sync(self) -> None:
        """Make the entries so far survive a power cut."""
        with self._path.open("ab") as file:
            os.fsync(file.fileno())

    def replace(self, entries: Sequence[Entry], archive: Path | None = None) -> None:
        if archive:
            _save(archive, self.entries)
        _save(self._path, entries)
        self._clear()
        for entry in entries:
            self._add(entry)

    def keep_output(self, text: str) -> Path:
        """Save a tool's output that is leaving the conversation, and return where the agent can read it."""
        (folder := self._path.with_name(OUTPUT_FOLDER)).mkdir(exist_ok=True)
        replace_file(path := folder / f"{os.urandom(4).hex()}.txt", [text.encode(errors="replace")])
        return path

    def archive_path(self) -> Path:
        """Return a name that no earlier transcript had, though the host has removed old ones."""
        numbers = (path.name.split(".")[1] for path in self._path.parent.glob("transcript.*.jsonl"))
        latest = max((int(each) for each in numbers if each.isdecimal()), default=0)
        return self._path.with_suffix(f".{latest + 1}.jsonl")

    def _clear(self) -> None:
        self.entries: list[Entry] = []
        self.messages = Messages()
        self.endings: dict[int, Ending] = {}
        self.open_ids: set[int] = set()  # Taken for the latest request, and without an ending.
        self.request_start = 0  # Where in `entries` the latest request begins.
        self.pending_calls: list[Part] = []  # Without a result yet, in the order in which they run.
        self.image_sizes: list[int] = []
        self.tokens = 0

    def _load(self) -> None:
        size = 0
        with open_regular(self._path) as file:
            for line in file:
                # A kill or a full disk leaves the start of a line; a power cut can leave zeros.
                if not line.endswith(b"\n") and line.startswith((b"{", b"\0")):
                    os.truncate(self._path, size)
                    break
                self._add(parse_entry(line))
                size += len(line)

    def _add(self, entry: Entry) -> None:
        if entry.opens:
            self.open_ids, self.request_start = set(), len(self.entries)
        self.entries.append(entry)
        self.messages.add(entry)
        self.open_ids = self.open_ids.union(entry.took).difference(entry.settles)
        if entry.ending:
            self.endings.update(dict.fromkeys(entry.settles, entry.ending))
        self.tokens = entry.tokens or self.tokens + entry.weight
        self.window = entry.window or self.window
        for part in entry.parts:
            if part.kind == "tool_call":
                self.pending_calls.append(part)
            elif part.kind == "tool_result":
                self.pending_calls.pop(0)
            elif part.kind == "image":
                self.image_sizes.append(len(part.text))


def _save(path: Path, entries: Sequence[Entry]) -> None:
    replace_file(path, (to_json(entry) + b"\n" for entry in entries))
