"""The checks behind `ncl health` and `ncl doctor`: each feature's manifest names its own.

None calls a model. The detail of any trouble names its remedy.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import DatabaseFaultError, UserError
from nanoclaw.core.feature import hooks


class State(StrEnum):
    """A finding's severity, worst first."""

    BROKEN = "broken"
    DEGRADED = "degraded"
    HEALTHY = "healthy"


@dataclass(frozen=True)
class Finding:
    """What is `ok` still works. If it is `degraded` too, it needs a look."""

    check: str
    ok: bool
    detail: str
    degraded: bool = False

    @property
    def state(self) -> State:
        return State.BROKEN if not self.ok else State.DEGRADED if self.degraded else State.HEALTHY


Check = Callable[[Call], Iterator[Finding]]


def examine(call: Call, *overriding: Check) -> list[Finding]:
    """Run the health checks, and return their findings with the worst first.

    Of the findings with one name, all that are broken are kept, or else the worst one.
    """
    with suppress(UserError):  # The checks name the cause.
        call.features()
    first = _run(call, overriding)
    findings = [*first, *(each for each in _run(call, _every_check()) if all(each.check != o.check for o in first))]
    worst: dict[str, Finding] = {}
    ordered = sorted(dict.fromkeys(findings), key=lambda each: list(State).index(each.state))
    return [each for each in ordered if worst.setdefault(each.check, each) is each or not each.ok]


def _run(call: Call, checks: Iterable[Check]) -> list[Finding]:
    findings: list[Finding] = []
    for check in checks:
        try:
            findings.extend(check(call))
        except DatabaseFaultError as fault:
            findings.append(Finding("database", False, str(fault)))
        except Exception as error:  # Whatever is broken, the other checks must still be heard.
            cause = str(error) if isinstance(error, UserError | OSError) else f"It could not be checked: {error!r}"
            if all(cause != each.detail for each in findings):  # One cause that breaks several is named once.
                findings.append(Finding(check.__name__.strip("_").replace("_", " "), False, cause))
    return findings


def _every_check() -> Iterator[Check]:
    return (check for checks in hooks("checks") for check in checks)
