"""Keeps each live sandbox's latest model request, so that it need send only what is new."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count

import msgspec

from nanoclaw.core.errors import UserError
from nanoclaw.core.sessions.live import LiveSandbox
from nanoclaw.core.sessions.turn import Turn
from nanoclaw.gateway.models.conversation import Conversation
from nanoclaw.protocol.model import FORGOTTEN, ModelRequest

MAX_KEPT_BYTES = 2 * 1024 * 1024  # A full working window is a quarter of this. Pictures pass it.


class ForgottenError(UserError):
    code = FORGOTTEN


@dataclass
class Latest:
    """`size` is the bytes that the sandbox has sent for it."""

    conversation: Conversation
    size: int
    mark: int = 0


class LatestRequests:
    def __init__(self) -> None:
        self._kept: dict[tuple[int, int], Latest] = {}  # By session and participant.
        self._marks = count(1)

    def take(self, turn: Turn, arguments: msgspec.Raw) -> Latest:
        """Return the whole request that a call stands for. No other call can continue it until it is kept again."""
        request = msgspec.json.decode(arguments, type=ModelRequest)
        latest = self._kept.pop((turn.session_id, turn.participant), None)
        if not request.continues:
            return Latest(Conversation(request, awaited=True), len(arguments))
        if not latest or latest.mark != request.continues or latest.size + len(arguments) > MAX_KEPT_BYTES:
            raise ForgottenError("The host no longer has that request. Send the whole of it.")
        latest.conversation.continue_with(request)
        return Latest(latest.conversation, latest.size + len(arguments))

    def keep(self, turn: Turn, latest: Latest) -> int:
        """Return the mark by which the next call can continue it, or 0 if it is too large to keep."""
        if latest.size <= MAX_KEPT_BYTES:
            latest.mark, self._kept[turn.session_id, turn.participant] = next(self._marks), latest
        return latest.mark

    @asynccontextmanager
    async def while_live(self, live: LiveSandbox) -> AsyncIterator[None]:
        """Forget a sandbox's request when it ends."""
        try:
            yield
        finally:
            if turn := live.turn():
                self._kept.pop((turn.session_id, turn.participant), None)
