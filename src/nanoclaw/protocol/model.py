"""The vendor-neutral model request and reply that the native harness and the model service exchange."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

FORGOTTEN = "forgotten"


@dataclass(frozen=True)
class Part:
    """One piece of a message.

    kind         text holds             also set
    text         the words
    image        the bytes, in base64   media_type
    thinking     the reasoning
    tool_call    arguments, as JSON     call_id, tool
    tool_result  the output             call_id, tool

    `vendor` is whatever the vendor needs to get back (signatures, item ids). The runner keeps it and never reads it.
    """

    kind: Literal["text", "image", "thinking", "tool_call", "tool_result"]
    text: str
    call_id: str = ""
    tool: str = ""
    media_type: str = ""
    vendor: dict[str, Any] | None = None


@dataclass(frozen=True)
class Message:
    """One message of a conversation.

    Tool results, and any images that tools return, are parts of a user message. Results come first.
    """

    role: Literal["user", "assistant"]
    parts: tuple[Part, ...]
    vendor: dict[str, Any] | None = None


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    """The host chooses the model. With `show`, it streams the reply's text to the chat as it comes.

    With `continues`, the `mark` of the latest reply, it stands for that reply's request with all but its first `kept`
    messages replaced by these, and with its `system` and `tools`. The error FORGOTTEN asks for the whole request.
    """

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    show: bool = True
    continues: int = 0
    kept: int = 0


@dataclass(frozen=True)
class ModelReply:
    """`tokens` is the size of the conversation with this reply; `cut_off` says that the output limit ended it."""

    message: Message
    tokens: int
    context_window: int
    cut_off: bool = False
    mark: int = 0  # 0 if the host does not keep the request.


class Fault(StrEnum):
    """Why a model call failed, after the model service's own retries."""

    KEY = "key"
    NO_MODEL = "no_model"
    QUOTA = "quota"
    UNAVAILABLE = "unavailable"
    TOO_LONG = "too_long"
    REJECTED = "rejected"

    @property
    def repairable(self) -> bool:
        """The same request can succeed later, so its message waits."""
        return self not in (Fault.TOO_LONG, Fault.REJECTED)


class ModelError(Exception):
    """The message is for the person in the chat: cause and remedy, and never a credential."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault
