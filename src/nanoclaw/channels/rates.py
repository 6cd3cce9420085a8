"""Rate limits over a sliding window."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Rate:
    count: int
    seconds: float


class Window:
    def __init__(self, *rates: Rate) -> None:
        self._rates = rates
        self._times: deque[datetime] = deque(maxlen=max((rate.count for rate in rates), default=0))

    def wait(self, now: datetime) -> float:
        """Return the seconds until one more is within every rate. A clock that was set back adds nothing to them."""
        full = (rate for rate in self._rates if len(self._times) >= rate.count)
        return max([0, *(rate.seconds - abs(now - self._times[-rate.count]).total_seconds() for rate in full)])

    def note(self, now: datetime) -> None:
        self._times.append(now)
