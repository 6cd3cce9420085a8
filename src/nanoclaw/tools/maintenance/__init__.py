"""Runs the host as a service, and prunes what nothing will read again."""

from nanoclaw.core.feature import Feature

FEATURE = Feature(
    __name__,
    commands={"service": "commands"},
    start="pruning:start",
    needs=("memory",),
)
