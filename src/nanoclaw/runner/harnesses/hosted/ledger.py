"""Where a conversation stands. The program keeps the conversation itself."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nanoclaw.protocol.mailbox import Extra, OutKind
from nanoclaw.runner.files import replace_file
from nanoclaw.runner.text import to_json
from nanoclaw.runner.turn import Ending

MAX_BYTES = 64 * 1024


@dataclass
class Ledger:
    conversation: str = ""
    answered: bool = False  # The conversation has a history that could be lost.
    open: list[int] = field(default_factory=list)  # Requests that the program was given and has not finished.
    undo: str = ""  # Names the latest attempt, for as long as it may be taken out of the conversation.
    note: str = ""  # For the model, with the next request.
    settled: list[int] = field(default_factory=list)  # The requests that `ending` is for.
    ending: Ending | None = None
    tokens: int = 0  # The size of the latest request that the model took.

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        """Load the ledger. Raise ValueError if the file is damaged."""
        try:
            ledger = cls(**(saved := _last_whole(path.read_bytes().split(b"\n"))))
            if end := saved.get("ending"):
                extra = Extra(options=tuple(end["extra"].get("options", ())), fault=end["extra"].get("fault", ""))
                ledger.ending = Ending(OutKind(end["kind"]), end["text"], end["through"], extra)
        except FileNotFoundError:
            return cls()
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(error) from None
        return ledger

    def save(self, path: Path) -> None:
        """Add its state as the file's last line. Replacing a file takes several times as long, so that is rare."""
        if path.is_file() and path.stat().st_size < MAX_BYTES:
            with path.open("ab") as file:
                file.write(b"\n" + to_json(self))
        else:
            replace_file(path, [to_json(self)])


def _last_whole(lines: list[bytes]) -> Any:
    """Return the last line that was written to its end. A kill or a full disk leaves the start of one."""
    for line in reversed(lines[1:]):
        with suppress(ValueError):
            return json.loads(line)
    return json.loads(lines[0])
