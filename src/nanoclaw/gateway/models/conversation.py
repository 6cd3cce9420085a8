"""A model request that the next one can continue, so that a call costs only what is new in it."""

from dataclasses import replace
from typing import NamedTuple

import msgspec

from nanoclaw.gateway.models.limits import check_pieces, check_tools
from nanoclaw.gateway.models.splicing import Splicer
from nanoclaw.protocol.model import Message, ModelRequest

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1500


class _Totals(NamedTuple):
    pieces: int = 0
    tokens: int = 0


class Conversation:
    """A whole request, with running totals over its messages. Raises ModelError if it is past a limit.

    `awaited` says that another process waits for the reply.
    """

    def __init__(self, request: ModelRequest, *, awaited: bool = False) -> None:
        self.awaited = awaited
        check_tools(request.tools)
        self.request = replace(request, messages=())
        self.fixed_tokens = (len(request.system) + len(msgspec.json.encode(request.tools))) // CHARACTERS_PER_TOKEN
        self.splicer = Splicer()
        self._totals = [_Totals()]  # Before the first message, and after each.
        self.continue_with(replace(request, kept=0))

    @property
    def tokens(self) -> int:
        """An estimate of the whole prompt."""
        return self.fixed_tokens + self._totals[-1].tokens

    def continue_with(self, request: ModelRequest) -> None:
        """Put the request's messages after the first `request.kept` of these."""
        kept = self.request.messages[: max(request.kept, 0)]
        check_pieces(self._totals[len(kept)].pieces + sum(1 + len(message.parts) for message in request.messages))
        del self._totals[len(kept) + 1 :]
        for message in request.messages:
            pieces, tokens = self._totals[-1]
            self._totals.append(_Totals(pieces + 1 + len(message.parts), tokens + estimate_tokens(message)))
        self.splicer.forget_from(len(kept))
        self.request = replace(self.request, messages=kept + request.messages, show=request.show)


def estimate_tokens(message: Message) -> int:
    return sum(
        TOKENS_PER_IMAGE if part.kind == "image" else len(part.text) // CHARACTERS_PER_TOKEN + 1
        for part in message.parts
    )
