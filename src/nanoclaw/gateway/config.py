"""Budgets in the export file."""

from collections.abc import Iterator
from typing import Self

import msgspec

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Stage, Work
from nanoclaw.core.store import agents
from nanoclaw.gateway.commands import budgets as budget_commands
from nanoclaw.gateway.store import budgets


class Budget(Entry, frozen=True):
    """The budgets of one agent, or of all together.

    One that is left out is as in a new home, so a lifted one is written as "none".
    """

    table = "budgets"
    stage = Stage.PERMISSIONS

    group: str | None = None
    daily_usd: float | str | None = None
    monthly_usd: float | str | None = None
    daily_tokens: float | str | None = None
    monthly_tokens: float | str | None = None

    @property
    def label(self) -> str:
        return self.group or "of all agents together"

    @property
    def removable(self) -> bool:
        return self.group is not None

    def belongs_in_file(self, call: Call) -> bool:
        return self.group is None or self != self._lifted(self.group)

    @classmethod
    def _lifted(cls, group: str | None) -> Self:
        return cls(group, "none", "none", "none", "none")

    @classmethod
    def read(cls, call: Call) -> Iterator[Self]:
        known = budgets.every(call.db)
        for group in (None, *(agent.name for agent in agents.every(call.db))):
            amounts = {f"{each.period}_{each.unit}": each.amount for each in known if each.agent == group}
            yield msgspec.structs.replace(cls._lifted(group), **amounts)

    def put(self, work: Work, old: Self | None) -> None:
        budget_commands.set_budgets.function(work.call, **msgspec.structs.asdict(self))

    def drop(self, call: Call) -> None:
        budget_commands.set_budgets.function(call, **msgspec.structs.asdict(self._lifted(self.group)))
