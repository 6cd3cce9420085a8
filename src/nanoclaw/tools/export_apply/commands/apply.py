"""Make a home what a file says."""

from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.dispatch import ProblemsFoundError
from nanoclaw.core.commands.paths import real_path, typed_path
from nanoclaw.support.terminal import confirm


@command("apply")
def apply(
    call: Call,
    file: Annotated[str, "as `ncl export` writes it; groups/ and skills/ are taken from beside it"],
    *,
    secrets: Annotated[str | None, "a folder with a file for each secret, such as model/anthropic"] = None,
    prune: Annotated[bool, "also remove what the file lacks"] = False,
    overwrite: Annotated[bool, "also replace files that were changed here"] = False,
    yes: Annotated[bool, "do not ask first"] = False,
) -> str:
    """Make this home, or a new one, what a file says. Checks all of it, and shows the plan first."""
    from nanoclaw.tools.export_apply.dry_run import run_dry
    from nanoclaw.tools.export_apply.plan import Plan

    path = real_path(file)
    wanted = run_dry(call, path, typed_path(secrets) if secrets else None)
    plan = Plan(call, wanted, path.parent, prune=prune, overwrite=overwrite)
    shown = "\n".join([*plan.steps, *plan.notes])
    if plan.steps:
        confirm(call, shown, yes=yes)
    problems = plan.carry_out()
    report = shown if yes or not plan.steps else ""
    if problems:
        raise ProblemsFoundError(
            "\n".join([*problems, "The rest was done. Apply it again once that is mended."]), report
        )
    return f"{report}\n{'Done.' if plan.steps else 'Nothing to change.'}".lstrip()
