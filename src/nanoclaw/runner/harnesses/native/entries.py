"""What a transcript is made of, and how its entries become a model's messages."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from nanoclaw.protocol.mailbox import Extra, OutKind
from nanoclaw.protocol.model import Message, Part, ToolSpec
from nanoclaw.runner.text import to_json
from nanoclaw.runner.turn import Ending

# Both err on the large side.
BYTES_PER_TOKEN = 3
TOKENS_PER_IMAGE = 1600


@dataclass(frozen=True)
class Entry:
    """One line of the transcript. What must survive a kill together is in one entry."""

    message: Message | None = None
    took: tuple[int, ...] = ()  # The inbound ids whose words this message holds.
    opens: bool = False  # A request begins here.
    resumes: bool = False  # This is the host's note on a request that came back.
    tokens: int = 0  # As in ModelReply, and so is `window`.
    window: int = 0
    ending: Ending | None = None
    settles: tuple[int, ...] = ()  # The inbound ids that `ending` is for.

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.message.parts if self.message else ()

    @property
    def from_model(self) -> bool:
        return self.message is not None and self.message.role == "assistant"

    @property
    def weight(self) -> int:
        """A guess at its size in tokens."""
        return sum(
            TOKENS_PER_IMAGE if part.kind == "image" else len(part.text.encode(errors="replace")) // BYTES_PER_TOKEN + 4
            for part in self.parts
        )


def user(*parts: Part) -> Message:
    return Message("user", parts)


def note(text: str) -> Message:
    return user(Part("text", text))


def result_of(call: Part, text: str) -> Part:
    return Part("tool_result", text if text.strip() else "(no output)", call.call_id, call.tool)


def text_of(message: Message) -> str:
    return "".join(part.text for part in message.parts if part.kind == "text").strip()


def calls_of(message: Message) -> list[Part]:
    return [part for part in message.parts if part.kind == "tool_call"]


def parse_message(data: dict[str, Any]) -> Message:
    return Message(data["role"], tuple(Part(**part) for part in data["parts"]), data.get("vendor"))


def parse_entry(line: bytes) -> Entry:
    data = json.loads(line)
    if "message" in data:
        data["message"] = parse_message(data["message"])
    if ending := data.get("ending"):
        extra = Extra(options=tuple(ending["extra"].get("options", ())), fault=ending["extra"].get("fault", ""))
        data["ending"] = Ending(OutKind(ending["kind"]), ending["text"], ending["through"], extra)
    return Entry(**data | {"took": tuple(data.get("took", ())), "settles": tuple(data.get("settles", ()))})


@dataclass
class Sent:
    """What the host has kept under `mark`: a request with this system prompt and tools, and so many of the messages."""

    mark: int
    system: str
    tools: tuple[ToolSpec, ...]
    count: int


class Messages:
    """The messages of a request, each encoded once. User entries in a row become one message, results first."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.encoded: list[bytes] = []
        self.sent: Sent | None = None
        self._last: Message | None = None
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        if not (message := entry.message):
            return
        if self._last and self._last.role == message.role == "user":
            message = user(*sorted(self._last.parts + message.parts, key=lambda part: part.kind != "tool_result"))
            self.encoded.pop()
            if self.sent:
                self.sent.count = min(self.sent.count, len(self.encoded))
        self.encoded.append(to_json(message))
        self._last = message
