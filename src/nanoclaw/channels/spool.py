"""A folder of events that the platform will not send again, and that the host has not stored yet."""

import json
import os
import time
from pathlib import Path


class Spool:
    """A channel's spool. Delete an event's file once the host has stored it. Until then it outlasts a crash."""

    def __init__(self, channel_folder: Path) -> None:
        self._folder = channel_folder / "spool"
        self._folder.mkdir(exist_ok=True)

    def put(self, event: object) -> Path:
        """Write an event, and return once it is on the disk. Another thread or process may do so too."""
        draft = self._folder / f"{time.time_ns()}-{os.urandom(4).hex()}.draft"
        try:
            with draft.open("w") as file:
                print(json.dumps(event), file=file, flush=True)
                os.fsync(file.fileno())
            path = draft.rename(draft.with_suffix(".json"))
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(self._folder)
        return path

    def put_when_room(self, event: object) -> None:
        """Write an event, waiting for as long as the disk is full. Meanwhile its source backs up, and takes no more."""
        while True:
            try:
                self.put(event)
            except OSError:
                time.sleep(1)
            else:
                return

    def files(self) -> list[Path]:
        """Return the events' files, oldest first. Each holds JSON."""
        return sorted(self._folder.glob("*.json"))


def sync_folder(folder: Path) -> None:
    """Make the names in a folder outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
