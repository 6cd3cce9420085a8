"""Keeps model calls within the budgets and within each person's share of them, those in flight included."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from nanoclaw.core.clock import Clock
from nanoclaw.core.errors import UserError
from nanoclaw.core.settings import SettingsFile, ShareSettings
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import UserId
from nanoclaw.core.store.spend import Usage
from nanoclaw.core.store.users import Rank
from nanoclaw.gateway.store import budgets
from nanoclaw.gateway.store.budgets import Budget, Period, Unit

# In tokens.
LONGEST_REPLY = 32_000
SHORTEST_REPLY_LIMIT = 2048  # A share that cannot pay for a reply of this length is used up.
SMALLEST_WINDOW = 32_000
PROMPT_STEP = 2048  # A claim's prompt is rounded up to this, so that its price is seldom worked out anew.

# A share alone would let a few heavy users shut out a whole class. So the last of the non-admins' part is kept for
# those who have used less than a starter: one for each other person, up to MAX_STARTERS.
STARTER = 1 / 40
MAX_STARTERS = 20

Cost = Callable[[Usage], float | None]


class Part(StrEnum):
    """Which part of a budget an allowance is."""

    WHOLE = "whole"
    NON_ADMINS = "non-admins"  # All but the admins' reserve.
    SHARE = "share"  # One person's.


@dataclass(frozen=True)
class Allowance:
    """One limit that a call must fit. Calls in flight may yet take `claimed` of what is `left`."""

    budget: Budget
    part: Part
    size: float
    left: float
    claimed: float


@dataclass(frozen=True)
class Claim:
    """The most that a call in flight may come to."""

    actor: Actor
    unit: Unit
    amount: float


@dataclass(frozen=True)
class Caps:
    """The sizes, in tokens, that keep a call within its payer's share. None: the model's own."""

    reply: int | None = None
    window: int | None = None  # So that a conversation is compacted before one prompt costs more than the share.


class BudgetError(UserError):
    """A budget is used up.

    It is not a ModelError: no retry or other model would help, and the conversation is sound.
    """

    code = "budget"

    def __init__(self, allowance: Allowance, actor: Actor, needed: float, today: date) -> None:
        self.allowance = allowance
        self.budget = allowance.budget
        self.actor = actor
        self.needed = needed
        self.start = self.budget.start(today)
        self._again = "tomorrow" if self.budget.period is Period.DAILY else "next month"
        self._too_small = allowance.size <= needed  # A new period would not help.
        super().__init__(self.for_admins if actor.rank is Rank.ADMINS else self._for_others)

    @property
    def for_admins(self) -> str:
        budget = self.budget
        group = f" --group {budget.agent}" if budget.agent else ""
        command = f"`ncl budgets set{group} --{budget.period}-{budget.unit} AMOUNT`"
        when = "once" if self._too_small else f"{self._again}, or once"
        if self.allowance.part is Part.WHOLE:
            again = f"Model calls work again {when} the operator raises it with {command}."
            return f"Stopped at the budget of {budget}. {again}"
        who = "Someone was" if self.allowance.part is Part.SHARE else "Members and guests were"
        return (
            f"{who} stopped at their share of the budget of {budget}. `ncl budgets list` shows who used what. "
            f"They go on {when} you raise the budget with {command} or change [shares] in nanoclaw.toml."
        )

    @property
    def _for_others(self) -> str:
        period = "today's" if self.budget.period is Period.DAILY else "this month's"
        own = self.allowance.part is Part.SHARE
        if self._too_small:
            return (
                f"This needs more than {'your share of ' if own else ''}{period} budget allows. An admin can raise it."
            )
        used = f"You have used your share of {period} budget" if own else f"{period.capitalize()} budget is used up"
        return f"{used}. There is more {self._again}, or sooner if an admin raises it."


def share_of(shares: ShareSettings, budget: Budget, user_id: UserId | None, rank: Rank) -> float:
    """Return one payer's share. Work that is nobody's, which an admin set up, has one member's share between it."""
    return shares.each(rank if user_id else Rank.MEMBERS, budget.amount)


def allowances(
    db: Database, shares: ShareSettings, actor: Actor, unit: Unit, today: date, claims: Sequence[Claim] = ()
) -> Iterator[Allowance]:
    """Yield every limit that covers a call by this actor."""
    for budget in budgets.covering(db, actor.agent):
        if budget.unit is not unit:
            continue
        used, theirs = budgets.used_by_rank(db, budget, today)
        together = shares.together(budget.amount)
        flying = [each for each in claims if each.unit is unit and budget.agent in (None, each.actor.agent)]
        by_others = [each for each in flying if each.actor.rank is not Rank.ADMINS]
        claimed, claimed_by_others = _total(flying), _total(by_others)
        if actor.rank is Rank.ADMINS:
            # What the others took beyond their part, as with a call far dearer than its estimate, spares the reserve.
            left = budget.amount - used + max(0, theirs - together)
            claimed_by_admins = _total([each for each in flying if each.actor.rank is Rank.ADMINS])
            claimed = claimed_by_admins + min(claimed_by_others, max(0, together - theirs))
            yield Allowance(budget, Part.WHOLE, budget.amount, left, claimed)
            continue
        share = share_of(shares, budget, actor.user_id, actor.rank)
        own = budgets.used_by(db, budget, today, actor.user_id)
        own_claims = [each for each in by_others if each.actor.user_id == actor.user_id]
        yield Allowance(budget, Part.SHARE, share, share - own, _total(own_claims))
        starter, others = STARTER * together, max(0, budgets.count_non_admins(db, MAX_STARTERS + 1) - 1)
        if (unkept := together - theirs - others * starter) > starter - own:
            yield Allowance(budget, Part.SHARE, share, unkept, claimed_by_others)
        else:
            yield Allowance(budget, Part.SHARE, share, starter - own, _total(own_claims))
        yield Allowance(budget, Part.WHOLE, budget.amount, budget.amount - used, claimed)
        yield Allowance(budget, Part.NON_ADMINS, together, together - theirs, claimed_by_others)


def _duration_key(allowance: Allowance, needed: float) -> tuple[bool, bool, bool]:
    """Return the sort key of a limit that stops a call. The one that lasts longest is named, and then the wider."""
    return allowance.size <= needed, allowance.budget.period is Period.MONTHLY, allowance.part is not Part.SHARE


def _total(claims: Sequence[Claim]) -> float:
    return sum(each.amount for each in claims)


class _Estimate:
    """What a call may come to, in the unit that it is charged in."""

    def __init__(self, prompt_tokens: int, cost: Cost) -> None:
        self._prompt_tokens = prompt_tokens
        self._rounded = math.ceil(prompt_tokens / PROMPT_STEP) * PROMPT_STEP
        self._cost = cost
        self.unit = Unit.TOKENS if cost(self._uncached(LONGEST_REPLY)) is None else Unit.USD
        self.dearest = self._amount(self._uncached(LONGEST_REPLY))

    def needed(self, rank: Rank) -> float:
        """Return the amount of which more must be left. An admin's reply is not capped, and may pass the budget."""
        return self._amount(Usage(self._prompt_tokens) if rank is Rank.ADMINS else self._uncached(SHORTEST_REPLY_LIMIT))

    def caps(self, left: float, share: float) -> Caps:
        prompt = self._amount(self._uncached(0))
        reply = LONGEST_REPLY if left >= self.dearest else LONGEST_REPLY * (left - prompt) / (self.dearest - prompt)
        return Caps(int(reply), max(SMALLEST_WINDOW, int(self._rounded * share / 2 / prompt)) if prompt else None)

    def _uncached(self, reply: int) -> Usage:
        return Usage(self._rounded, reply, cache_write_tokens=self._rounded)

    def _amount(self, usage: Usage) -> float:
        return usage.tokens if self.unit is Unit.TOKENS else self._cost(usage) or 0


class Reservations:
    def __init__(self, db: Database, clock: Clock, settings: SettingsFile) -> None:
        self._db = db
        self._clock = clock
        self._settings = settings
        self._claims: list[Claim] = []
        self._settled = asyncio.Event()

    async def reserve(self, actor: Actor, prompt_tokens: int, cost: Cost) -> tuple[Claim, Caps]:
        """Hold back what a call may cost, or raise BudgetError. Book the call, and then `release` its claim."""
        estimate = _Estimate(prompt_tokens, cost)
        while not (admitted := self._admit(actor, estimate)):
            self._settled.clear()
            await self._settled.wait()
        amount, caps = admitted
        self._claims.append(claim := Claim(actor, estimate.unit, amount))
        return claim, caps

    def release(self, claim: Claim) -> None:
        self._claims.remove(claim)
        self._settled.set()

    def _admit(self, actor: Actor, estimate: _Estimate) -> tuple[float, Caps] | None:
        """Return the amount to hold back and the call's caps, or None if it has to wait for other calls to end.

        Most calls cost far less than they might, so one that others crowd out waits, and is not refused.
        """
        amount, caps, settings = estimate.dearest, Caps(), self._settings.current()
        today = self._clock.now().astimezone(settings.zone).date()
        limits = list(allowances(self._db, settings.shares, actor, estimate.unit, today, self._claims))
        if not (amount and limits):
            return amount, caps
        left = min(each.left for each in limits)
        if left < amount and left <= (needed := estimate.needed(actor.rank)):
            short = (each for each in limits if each.left <= needed)
            longest = max(short, key=lambda each: _duration_key(each, needed))
            raise BudgetError(longest, actor, needed, today)
        if actor.rank is not Rank.ADMINS:
            amount, caps = min(amount, left), estimate.caps(left, min(each.size for each in limits))
        crowded = any(each.claimed and each.left < each.claimed + amount for each in limits)
        return None if crowded else (amount, caps)
