"""Holds every model call, by any harness, to the budgets, prices it, and books it to whoever caused it."""

import asyncio
import logging
import math
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial

from nanoclaw.core.clock import Clock
from nanoclaw.core.errors import DatabaseBusyError, DiskFullError
from nanoclaw.core.model_names import SELF_HOSTED, vendor_of
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store import audit, spend
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.spend import Usage
from nanoclaw.gateway.budget import BudgetError, Caps, Claim, Cost, Part, Reservations
from nanoclaw.protocol.model import ModelError

log = logging.getLogger(__name__)

ASSUMED_REPLY = 1000  # In tokens, for a call whose end nobody saw.
ESTIMATE_STEP = 500  # Its prompt is rounded up to this, so that its price is seldom worked out anew.


@dataclass
class Booking:
    """A call in flight. Its caller sets `usage` as it learns it, and `outcome` for a failure that it does not raise."""

    actor: Actor
    model: str
    started: datetime
    caps: Caps = field(default_factory=Caps)
    usage: Usage = field(default_factory=Usage)
    outcome: str = "ok"


class Meter:
    def __init__(self, db: Database, clock: Clock, settings: SettingsFile) -> None:
        self._db = db
        self._clock = clock
        self._settings = settings
        self.on_stop: list[Callable[[BudgetError], None]] = []  # Told of each call that a budget refuses.
        self._reservations = Reservations(db, clock, settings)
        self._price = lru_cache(maxsize=64)(price)  # Call after call is reserved for with the same figures.

    @asynccontextmanager
    async def call(
        self, actor: Actor, model: str, prompt_tokens: int, *, subscription: bool = False, reply_first: bool = False
    ) -> AsyncIterator[Booking]:
        """Wait for room in the budgets, or raise BudgetError. `prompt_tokens` is the caller's estimate.

        Books the call however it ends: a vendor also charges for one that was cancelled or broke midway. It is noted
        before it is made, so that the next host books it if this one is killed. With `reply_first`, a call that
        succeeds is booked once the caller has yielded, so that it can pass the reply on.
        """

        def cost(usage: Usage) -> float | None:
            return (
                None if subscription else self._price(model, usage, self._clock.now().replace(second=0, microsecond=0))
            )

        claim, caps = await self._reserve(actor, model, prompt_tokens, cost)
        with ExitStack() as ending:
            ending.callback(self._reservations.release, claim)
            await self._db.writable()
            booking = Booking(actor, model, self._now(), caps)
            ending.callback(self._close, self._open(booking, prompt_tokens, cost), booking, cost)
            try:
                yield booking
            except ModelError as error:
                booking.outcome = error.fault
                raise
            except BaseException as error:
                booking.outcome = "failed" if isinstance(error, Exception) else "cancelled"
                raise
            if reply_first:
                asyncio.get_running_loop().call_soon(ending.pop_all().close)

    async def _reserve(self, actor: Actor, model: str, prompt_tokens: int, cost: Cost) -> tuple[Claim, Caps]:
        try:
            return await self._reservations.reserve(actor, prompt_tokens, cost)
        except BudgetError as error:
            await self._db.writable()
            part = "" if error.allowance.part is Part.WHOLE else f" ({error.allowance.part})"
            audit.record(self._db, self._clock.now(), actor, "budget", f"{model}: {error.budget}{part}", "stopped")
            for listener in self.on_stop:
                listener(error)
            raise

    def _now(self) -> datetime:
        return self._clock.now().astimezone(self._settings.current().zone)

    def _open(self, booking: Booking, prompt_tokens: int, cost: Cost) -> int:
        rounded = math.ceil(prompt_tokens / ESTIMATE_STEP) * ESTIMATE_STEP
        estimate = Usage(rounded, ASSUMED_REPLY if prompt_tokens else 0)
        try:
            return spend.open_call(self._db, booking.started, booking.actor, booking.model, estimate, cost(estimate))
        except (DiskFullError, DatabaseBusyError, sqlite3.OperationalError) as error:
            log.error("A model call was not noted ahead: %s", error)
            return 0

    def _close(self, call_id: int, booking: Booking, cost: Cost) -> None:
        self._db.write_soon(partial(self._book, call_id, booking, cost(booking.usage), self._clock.now()))

    def _book(self, call_id: int, booking: Booking, usd: float | None, now: datetime) -> None:
        usage = booking.usage
        seconds = (now - booking.started).total_seconds()
        cost = "no price" if usd is None else f"${usd:.4f}"
        detail = (
            f"{booking.model}: {usage.input_tokens} tokens in ({usage.cache_read_tokens} cached), "
            f"{usage.output_tokens} out, {cost}, {seconds:.2f} s"
        )
        try:
            with self._db.transaction(durable=False):
                spend.close_call(self._db, call_id)
                spend.record(
                    self._db, booking.started, booking.actor, booking.model, usage, usd, seconds, booking.outcome
                )
                audit.record(self._db, now, booking.actor, "model", detail, booking.outcome)
        except (DiskFullError, sqlite3.OperationalError) as error:
            # Raising would throw away a reply that is paid for, or swallow a cancellation.
            log.error("A model call was not booked (%s): %s", detail, error)


def price(model: str, usage: Usage, time: datetime) -> float | None:
    """Return a call's price in US dollars, from the list that ships with genai-prices.

    None for a model that is not on it.
    """
    vendor = vendor_of(model)
    if vendor in SELF_HOSTED or not usage.tokens:
        return 0.0

    import genai_prices

    try:
        counts = genai_prices.Usage(**vars(usage))
        name = model.partition(":")[2]
        return float(
            genai_prices.calc_price(counts, name, provider_id=vendor, genai_request_timestamp=time).total_price
        )
    except (LookupError, ValueError):  # ValueError: the vendor's counts contradict each other.
        return None
