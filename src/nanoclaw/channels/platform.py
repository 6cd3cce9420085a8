"""A channel that `ncl channels add` sets up. One subclass declares all that the host and the set-up need to know."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

from nanoclaw.channels import options as offering
from nanoclaw.channels.membership import Membership
from nanoclaw.channels.pieces import pieces_of, weight
from nanoclaw.channels.rates import Window
from nanoclaw.channels.traits import USUAL_MARKS, Mark, Traits
from nanoclaw.core.channels.protocol import Activity, Inbox, Outgoing, PiecewiseChannel, UndeliverableError
from nanoclaw.core.clock import Clock

__all__ = ["USUAL_MARKS", "Field", "Json", "Mark", "Membership", "PlatformChannel", "Setup", "State", "Traits"]

Json = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """A value that set-up asks for. A secret goes to the vault; any other can be given as `--set NAME=VALUE`."""

    name: str
    prompt: str
    secret: bool = False
    default: str | None = None  # None: it is required.
    generated: bool = False  # If none is given, a random one is made, and shown once. A short one is refused.


class State(Protocol):
    """Small values that outlast the host, such as how far the channel has read."""

    def get(self, key: str) -> str | None: ...

    def set(self, key: str, value: str | None) -> None: ...


@dataclass(frozen=True)
class Setup:
    name: str
    values: dict[str, str]  # Each field, and "api_url" if that was given. What `check` adds is kept as a secret.
    state: State
    folder: Path  # For this channel alone.
    clock: Clock

    @property
    def api_url(self) -> str:
        """The server that the operator named in place of the platform's, with no slash at the end, or ''."""
        return self.values.get("api_url", "").rstrip("/")


class PlatformChannel(PiecewiseChannel):
    """The base class of a platform's channel.

    The constructor must not connect. Raise the errors of `protocol`; after any other the host tries again.
    """

    traits: Traits
    instructions: ClassVar[str] = ""  # What to do on the platform first.
    fields: ClassVar[tuple[Field, ...]] = ()
    links: ClassVar[bool] = False  # `check` needs the folder to itself, so the running channel is stopped first.
    hooked: ClassVar[bool] = False  # It uses the webhook listener, and set-up shows its address there.
    pairs: ClassVar[bool] = True  # It has direct chats, in which a pairing code can be sent.
    only_chat: ClassVar[str] = ""  # It has one chat, where nobody reads: set-up wires it, and asks where answers go.

    def __init__(self, setup: Setup) -> None:
        self.name = setup.name
        self.setup = setup

    @abstractmethod
    async def check(self, say: Callable[[str], None]) -> str:
        """Try the values, or link a device, before anything is saved. Return what the operator should know."""

    @abstractmethod
    async def run(self, inbox: Inbox) -> None:
        """Connect, say so, pass on what came meanwhile and then what comes, until cancelled."""

    async def ping(self) -> None:
        """Make a round trip over the live connection.

        A channel that polls needs none, since a poll fails with no answer.
        """
        return

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        """Add or take back a reaction of the bot's. It may be there, or be gone, already."""
        return

    @property
    def edits(self) -> bool:
        return self.traits.edits

    async def edit(self, message_id: str, message: Outgoing) -> None:
        raise UndeliverableError("this channel cannot edit a message.")

    async def delete(self, chat: str, message_id: str) -> None:
        raise UndeliverableError("this channel cannot delete a message.")

    async def typing(self, chat: str, thread: str) -> None:
        """Show that the agent is typing. This is called every four seconds while it works on a message."""
        return

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        """Ask the platform whether a person is in a group now. `accounts` are all their ids on this platform.

        The answer decides what they may recall and where they may post, so it must not come from a stale cache. An
        error counts as UNKNOWN.
        """
        return Membership.UNKNOWN

    def show(self, activity: Activity) -> None:
        """Do nothing: platforms are not shown a turn's steps."""
        return

    def pieces_of(self, message: Outgoing) -> list[Outgoing]:
        return pieces_of(message, self.traits)

    def pace_for(self, *, direct: bool) -> Window:
        return Window(*self.traits.pace, *(() if direct else self.traits.group_pace))

    def check_files(self, piece: Outgoing) -> None:
        limit = self.traits.file_limit
        if piece.files and not limit:
            raise UndeliverableError("this channel takes no files.")
        if not all(file.path.exists() for file in piece.files):
            raise UndeliverableError("it is no longer stored.")
        if (size := weight(*piece.files)) > limit:
            raise UndeliverableError(f"it is {size / 1e6:.1f} MB, and the limit here is {limit / 1e6:.3g} MB.")

    async def offer_options(self, chat: str, message_id: str, options: Sequence[str]) -> None:
        for emoji in offering.as_reactions(options, self.traits):
            await self.react(chat, message_id, emoji, on=True)
