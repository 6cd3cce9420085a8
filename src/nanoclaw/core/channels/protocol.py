"""What every channel is. A channel translates; storing, routing, retrying and reconnecting belong to the host."""

import mimetypes
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from nanoclaw.core.channels.hooks import Hook
from nanoclaw.core.errors import UserError

MAX_MESSAGE_BYTES = 128 * 1024
CHOICE = "choice:"  # Begins the id of a click or a reaction, which is no message on its platform.
MAX_FETCHED = 50  # `Incoming.earlier` need bring only the thread's first message and so many of its latest.


@dataclass(frozen=True)
class Attachment:
    """The host calls `download` only if it wants the file, and stops reading at its size limit."""

    name: str
    download: Callable[[], AsyncIterator[bytes]]
    size: int | None = None
    voice: bool = False

    @classmethod
    def of(cls, name: str, content: bytes) -> "Attachment":
        async def whole() -> AsyncIterator[bytes]:
            yield content

        return cls(name, whole, len(content))


class SenderTrust(StrEnum):
    """What the platform vouches for about a sender."""

    PERSON = "person"
    COLLEAGUE = "colleague"  # A full member of the workspace that the bot is installed in: no guest, no outsider.
    BOT = "bot"  # Its posts are context, and never start a turn.
    UNPROVEN = "unproven"  # Anyone could have claimed this id, as with a From line. It is treated as a stranger's.
    LIMITED = "limited"  # The id is proven, but its turns have no rights, as with signed e-mail.
    SYSTEM = "system"  # A caller that the operator gave a secret, such as a webhook. Admitted, with no rights.


@dataclass(frozen=True)
class Incoming:
    """A message as a channel received it.

    `chat`, `id`, `sender`, `thread` and `reply_to` are the platform's own ids.
    """

    chat: str
    id: str
    sender: str
    text: str
    sender_name: str = ""
    direct: bool = True
    thread: str = ""
    agent: str | None = None  # Set where the sender picks an agent outright.
    standing: SenderTrust = SenderTrust.PERSON
    aliases: tuple[str, ...] = ()  # Other ids of the same sender on this platform.
    chat_name: str = ""
    public: bool = False  # Everyone in the organisation may read this chat.
    external: bool = False  # People outside the organisation read it.
    mentioned: bool = False  # The platform says that the bot was mentioned, or replied to.
    reply_to: str | None = None
    quoted: str = ""  # The words replied to, if the platform sends them along.
    attachments: tuple[Attachment, ...] = ()
    sent_at: datetime | None = None  # By the platform's clock.
    # Fetches the thread's earlier messages. The host calls it when it is first drawn into a thread.
    earlier: Callable[[], Awaitable[Sequence["Incoming"]]] | None = None
    quoted_files: tuple[Attachment, ...] = ()  # Those of the message replied to. They are taken if the host lacks them.


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    voice_seconds: int = 0  # If not 0, send it as a voice note. Only for a platform with the trait `voice_notes`.

    @property
    def media_type(self) -> str:
        kind, packed = mimetypes.guess_type(self.name)  # For photo.png.gz it names what is inside.
        return kind if kind and not packed else "application/octet-stream"


@dataclass(frozen=True)
class Outgoing:
    """A message for a channel to send.

    `key` is the same on every attempt: hand it to the platform as its idempotency key, if it has one.

    A bare Channel gets a whole message, in Markdown. A PlatformChannel gets one piece at a time, in its own markup and
    within its limits, and gets `options` only to show as buttons.
    """

    key: str
    chat: str
    thread: str
    text: str
    author: str = ""
    reply_to: str | None = None
    files: tuple[File, ...] = ()
    options: tuple[str, ...] = ()
    icon: str = ""  # The author's: an emoji's :name: or an image's address.
    plain: str = ""  # `text` with no formatting.
    formatted: bool = True  # False after a MarkupRefusedError: `text` is then `plain`.
    number: int = 0  # Which piece of its message this is.
    notice: bool = False  # The host's own words, such as an approval card or an error.


class ActivityKind(StrEnum):
    TEXT = "text"  # The next piece of a reply that is being written.
    TOOL = "tool"  # One line on the tool in use.
    STATE = "state"  # A message of this chat got its outcome, or began to wait.


@dataclass(frozen=True)
class Activity:
    """A sign of life from a turn. It is never stored, and a channel may ignore it."""

    chat: str
    thread: str
    kind: ActivityKind
    text: str = ""


class UndeliverableError(Exception):
    """The platform refuses this message for good. After any other error the host tries again."""


class MarkupRefusedError(UndeliverableError):
    """The host sends the piece once more, as plain text."""


class TooPublicError(Exception):
    """A refusal to post in public. Anyone could read this notice there. The host sends it to the admins instead."""


class RetryAfterError(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__("the platform asks us to slow down")
        self.seconds = seconds


class FatalError(UserError):
    """A failure that only the operator can mend, such as a revoked token. Admins are told on their other channels."""


class Inbox(Protocol):
    """The host, as one channel sees it."""

    def connected(self) -> None: ...

    async def receive(self, message: Incoming) -> None:
        """Returns once the message is committed. Acknowledge the platform only then."""

    async def choose(self, event: Incoming) -> None:
        """Report a click or a reaction on the message `reply_to`.

        `text` is the button's number, from 1, or the emoji.
        """

    def moved(self, old: str, new: str) -> None:
        """Report that the platform has given a chat another id."""

    def expects(self, sender: str, *, direct: bool) -> bool:
        """Whether the sender is no stranger, or may be about to send a pairing code."""

    def wired(self) -> list[str]:
        """Return the chats that an agent is wired to."""

    async def tell_admins(self, text: str) -> None:
        """Return once a notice to the admins is committed, such as that messages may have been lost."""

    def local_time(self, time: datetime) -> str:
        """Return a day and minute as the owner would say it, for such a notice."""

    def one_update(self) -> AbstractContextManager[None]:
        """Wrap the handling of each update in this. An error that would only recur is recorded and goes no further.

        One that passes, such as a full disk, is raised: do not acknowledge the update then.
        """

    def listening(
        self, hook: Hook, *, per_minute: int = 60, routes: Sequence[str] = ("POST",)
    ) -> AbstractAsyncContextManager[None]:
        """Have the webhook listener hand /hooks/CHANNEL to `hook` while the block runs. A route may be `GET /path`."""


class Channel(Protocol):
    name: str

    async def run(self, inbox: Inbox) -> None:
        """Connect, say so, and pass messages on until cancelled. If it ends, the host runs it again."""

    async def ping(self) -> None:
        """Make a round trip over the live connection. If that fails or hangs, the host reconnects."""

    async def send(self, message: Outgoing) -> str | None:
        """Returns the platform's id for the message."""

    def show(self, activity: Activity) -> None:
        """Show a step of the turn, and return at once."""


class Pace(Protocol):
    def wait(self, now: datetime) -> float: ...

    def note(self, now: datetime) -> None: ...


class PiecewiseChannel(ABC):
    """A channel with a markup and limits of its own. It is handed a message piece by piece, and each is recorded."""

    name: str

    @abstractmethod
    async def send(self, message: Outgoing) -> str | None:
        """Post one piece, and return the platform's id for it."""

    @property
    @abstractmethod
    def edits(self) -> bool:
        """Whether the platform lets the bot change a message that it has sent."""

    @abstractmethod
    async def edit(self, message_id: str, message: Outgoing) -> None:
        """Make a text piece that was sent read as `message`, buttons included. It may read so already."""

    @abstractmethod
    async def delete(self, chat: str, message_id: str) -> None:
        """Take back a piece that was sent, when an edit has made its message shorter."""

    @abstractmethod
    def pieces_of(self, message: Outgoing) -> list[Outgoing]:
        """Render and split a message. The same message always gives the same pieces."""

    @abstractmethod
    def pace_for(self, *, direct: bool) -> Pace:
        """Return a new record of one chat's rate."""

    @abstractmethod
    def check_files(self, piece: Outgoing) -> None:
        """Raise UndeliverableError if the platform would not take the piece's files."""

    @abstractmethod
    async def offer_options(self, chat: str, message_id: str, options: Sequence[str]) -> None:
        """Put reactions to pick from on a message that was sent, if the platform has no buttons for them."""


def id_on_platform(platform_id: str | None) -> str | None:
    """Return a stored id, unless it is that of a click or a reaction."""
    return None if platform_id is None or platform_id.startswith(CHOICE) else platform_id
