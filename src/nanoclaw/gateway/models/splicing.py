"""Reuses the JSON that earlier calls made of a conversation's older turns.

pydantic-ai and the SDK convert every message for every call. So they are given a stand-in and the last few turns, and
the older turns' JSON is spliced into the body on its way out. A property test holds the result equal to theirs.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import dropwhile

import msgspec

from nanoclaw.protocol.model import Message, Part

# Those that the test covers. Others may rewrite old messages, or sign the body.
VENDORS = frozenset({"anthropic", "openai", "ollama", "vllm"})
OPEN_TURNS = 2  # The latest are converted each time, since cache markers move through them.
STAND_IN = Message("user", (Part("text", "…"),))
PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

active: ContextVar["Splicer | None"] = ContextVar("splicer", default=None)


class _Item(msgspec.Struct):
    role: str = ""


class Splicer:
    """The settled start of one conversation: so many of our messages, as so many items of the vendor's JSON."""

    def __init__(self) -> None:
        self._key: Hashable = None
        self._is_chat = False
        self._reset()

    def _reset(self) -> None:
        self._settled, self._items, self._json = 0, 0, b""
        self._sent: list[msgspec.Raw] = []  # The latest body's items after the settled ones.
        self._turns: list[tuple[int, int]] = []  # How many messages and items each open turn's first call had.
        self._call_ids: set[str] = set()
        self._has_thinking = False

    def forget_from(self, count: int) -> None:
        """Note that only the first `count` messages stay as they were."""
        if self._settled and count <= self._settled:
            self._reset()
        self._turns = [turn for turn in self._turns if turn[0] <= count]

    @contextmanager
    def sending(self, messages: tuple[Message, ...], key: Hashable) -> Iterator[tuple[Message, ...]]:
        """Yield the messages to convert for one call. `key` is all else that shapes their JSON."""
        if key != self._key:
            self._key = key
            self._reset()
        if self._settled and self._needs_earlier(messages[self._settled :]):
            self._reset()
        self._sent, token = [], active.set(self)
        try:
            yield (STAND_IN, *messages[self._settled :]) if self._settled else messages
        finally:
            active.reset(token)
        self._settle(messages)

    def splice(self, path: str, body: bytes) -> bytes:
        """Return the body with the settled items in place of the stand-in, and of any instructions before it."""
        self._is_chat = path.endswith("/chat/completions")
        fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        name = "messages" if "messages" in fields else "input"
        self._sent = msgspec.json.decode(fields[name], type=list[msgspec.Raw])
        if not self._settled:
            return body
        self._sent = list(dropwhile(_is_prompt, self._sent))
        return msgspec.json.encode({**fields, name: [msgspec.Raw(self._json), *self._sent]})

    def _needs_earlier(self, messages: Sequence[Message]) -> bool:
        """Whether the conversion of these messages and that of the settled ones may bear on each other."""
        for message in messages:
            calls = [part.call_id for part in message.parts if part.kind == "tool_call"]
            if _bears_on_all(message) or self._call_ids.intersection(calls):
                return True
            # Some servers want an empty thought beside each call, once the model has had one.
            if calls and self._has_thinking and self._is_chat and not _thinks(message):
                return True
        return False

    def _settle(self, messages: tuple[Message, ...]) -> None:
        if not (self._sent and _opens_turn(messages[-1])):
            return
        self._turns.append((len(messages), self._items + len(self._sent)))
        if len(self._turns) <= OPEN_TURNS:
            return
        count, items = self._turns.pop(0)
        settling = messages[self._settled : count]
        if count >= len(messages) or not _replies(messages[count]) or any(map(_bears_on_all, settling)):
            return
        self._json = b",".join([self._json] * bool(self._json) + [*self._sent[: items - self._items]])
        self._settled, self._items = count, items
        self._call_ids.update(part.call_id for message in settling for part in message.parts if part.call_id)
        self._has_thinking = self._has_thinking or any(map(_thinks, settling))


def _is_prompt(item: msgspec.Raw) -> bool:
    return msgspec.json.decode(item, type=_Item).role in ("system", "developer", "user")


def _opens_turn(message: Message) -> bool:
    return message.role == "user" and any(part.kind == "text" and part.text.strip() for part in message.parts)


def _replies(message: Message) -> bool:
    said = (part.kind == "tool_call" or (part.kind == "text" and part.text.strip()) for part in message.parts)
    return message.role == "assistant" and any(said)


def _thinks(message: Message) -> bool:
    return any(part.kind == "thinking" for part in message.parts)


def _bears_on_all(message: Message) -> bool:
    """Whether a reply records a refusal that changes the whole request, or has an id that must be rewritten."""
    refused = message.vendor and (message.vendor.get("detail") or message.vendor.get("left_out"))
    return bool(refused) or any(part.call_id and not PLAIN_ID.fullmatch(part.call_id) for part in message.parts)
