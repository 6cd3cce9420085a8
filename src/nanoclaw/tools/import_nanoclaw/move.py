"""What the steps of one import share."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import DiskFullError, UserError
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.chats import Chat
from nanoclaw.features.alerts.store import alerts
from nanoclaw.tools.import_nanoclaw.old import MessagingGroup, OldInstall


@dataclass
class Move:
    """The state of one import.

    `agents`, `chats` and `old_chats` go by their old ids. `check` has what came over, but works otherwise here.
    """

    call: Call
    old: OldInstall
    added: Counter[str] = field(default_factory=Counter)
    check: list[str] = field(default_factory=list)
    agents: dict[str, Agent] = field(default_factory=dict)
    chats: dict[str, Chat] = field(default_factory=dict)
    old_chats: dict[str, MessagingGroup] = field(default_factory=dict)
    by_address: dict[tuple[str, str], MessagingGroup] = field(default_factory=dict)

    def leave(self, what: str) -> None:
        self.old.skipped.append(what)

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """Report a failure and go on. A part that cannot come over costs only itself."""
        try:
            yield
        except DiskFullError:
            raise
        except UserError as error:
            self.leave(f"{what}: {error}")

    def taken(self, key: str) -> str | None:
        """Return what an earlier import made of it.

        So a repeat brings back nothing that was changed or removed here.
        """
        return alerts.bookmark(self.call.db, f"moved in: {key}") or None

    def note(self, key: str, value: str) -> None:
        alerts.set_bookmark(self.call.db, f"moved in: {key}", value)

    def take(self, key: str, kind: str, value: str = "yes") -> None:
        self.note(key, value)
        self.added[kind] += 1
