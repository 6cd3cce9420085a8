"""Finds the guests in a group who only read, so that the group counts as external before the agent answers there."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from nanoclaw.core.channels.protocol import UndeliverableError
from nanoclaw.core.clock import Clock

RECHECK = timedelta(minutes=1)


class Outsiders:
    """`look` asks the platform whether a chat has an outsider among its members."""

    def __init__(self, clock: Clock, look: Callable[[str], Awaitable[bool]]) -> None:
        self._clock = clock
        self._look = look
        self._answers: dict[str, tuple[datetime, bool]] = {}

    async def are_in(self, chat: str) -> bool:
        now = self._clock.now()
        if chat not in self._answers or abs(now - self._answers[chat][0]) > RECHECK:
            try:
                self._answers[chat] = now, await self._look(chat)
            except UndeliverableError:  # The platform will not tell, which must not cost the message.
                self._answers[chat] = now, False
        return self._answers[chat][1]
