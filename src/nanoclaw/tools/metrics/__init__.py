"""Counters and gauges for Prometheus."""

from nanoclaw.core.feature import Feature

FEATURE = Feature(
    __name__,
    start="routes:start",
)
