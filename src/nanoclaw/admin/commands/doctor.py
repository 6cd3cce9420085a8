"""Find what is wrong with the installation."""

from typing import Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.dispatch import ProblemsFoundError
from nanoclaw.core.health import Finding, examine
from nanoclaw.gateway.models.checks import model_calls


def _show(findings: list[dict[str, Any]]) -> str:
    def sign(finding: dict[str, Any]) -> str:
        return "PROBLEM" if not finding["ok"] else "warning" if finding["degraded"] else "ok"

    return "\n".join(f"{sign(each):7}  {each['check']}: {each['detail']}" for each in findings)


@command("doctor", show=_show)
def doctor(call: Call) -> list[Finding]:
    """Check the installation, and name the remedy for each problem. Makes one tiny call to each hosted model."""
    findings = examine(call, model_calls)
    if problems := sum(not finding.ok for finding in findings):
        raise ProblemsFoundError(f"{problems} problem(s) found.", findings)
    return findings
