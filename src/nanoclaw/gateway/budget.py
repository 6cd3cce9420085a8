"""Keeps model calls within the budgets, those in flight included."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, datetime

from nanoclaw.errors import UserError
from nanoclaw.store import budgets
from nanoclaw.store.budgets import Budget, Period, Unit
from nanoclaw.store.database import Database
from nanoclaw.store.spend import Usage

LONGEST_REPLY = 32_000  # In tokens.
PROMPT_STEP = 2048  # A claim's prompt is rounded up to this, so that its price is seldom worked out anew.

Cost = Callable[[Usage], float | None]


class BudgetError(UserError):
    """Not a ModelError: no retry or other model would help, and nothing is wrong with the conversation."""

    code = "budget"

    def __init__(self, budget: Budget, today: date) -> None:
        again = "tomorrow" if budget.period is Period.DAILY else "next month"
        group = f" --group {budget.agent}" if budget.agent else ""
        super().__init__(
            f"Stopped at the budget of {budget}. Model calls work again {again}, or once the operator "
            f"raises it with `ncl budgets set{group} --{budget.period}-{budget.unit} AMOUNT`."
        )
        self.budget = budget
        self.start = budget.start(today)


@dataclass(frozen=True)
class _Claim:
    """The most that a call in flight may come to."""

    agent: str
    unit: Unit
    amount: float


class Purse:
    def __init__(self, db: Database, local_now: Callable[[], datetime]) -> None:
        self._db = db
        self._local_now = local_now
        self._claims: list[_Claim] = []
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, agent: str, prompt_tokens: int, cost: Cost) -> AsyncIterator[None]:
        """Book the call before leaving this."""
        rounded = math.ceil(prompt_tokens / PROMPT_STEP) * PROMPT_STEP
        dearest = Usage(rounded, LONGEST_REPLY, cache_write_tokens=rounded)
        usd = cost(dearest)
        claim = _Claim(agent, Unit.TOKENS, dearest.tokens) if usd is None else _Claim(agent, Unit.USD, usd)

        def prompt_alone() -> float:
            return prompt_tokens if usd is None else cost(Usage(prompt_tokens)) or 0

        while claim.amount and self._crowded(claim, prompt_alone):
            self._settled.clear()
            await self._settled.wait()
        self._claims.append(claim)
        try:
            yield
        finally:
            self._claims.remove(claim)
            self._settled.set()

    def _crowded(self, claim: _Claim, prompt_alone: Callable[[], float]) -> bool:
        """Most calls cost far less than they might, so one that others crowd out waits, and is not refused."""
        today, crowded = self._local_now().date(), False
        for budget in budgets.covering(self._db, claim.agent):
            if budget.unit is not claim.unit:
                continue
            left = budget.amount - budgets.used(self._db, budget, today)
            if left < claim.amount and left <= prompt_alone():
                raise BudgetError(budget, today)
            others = (each for each in self._claims if each.unit is claim.unit and budget.agent in (None, each.agent))
            claimed = sum(each.amount for each in others)
            crowded |= bool(claimed) and left < claimed + claim.amount
        return crowded
