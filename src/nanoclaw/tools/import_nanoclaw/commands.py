"""Move in from the TypeScript NanoClaw."""

from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.paths import real_path


def _show(report: dict[str, Any]) -> str:
    counts = ", ".join(f"{kind}: {count}" for kind, count in report["imported"].items())
    parts = [f"Imported {counts or 'nothing new'}."]
    for heading, key in (("Left out", "left_out"), ("Different here", "check"), ("Next", "next_steps")):
        parts += ["\n  ".join([f"{heading}:", *report[key]])] if report[key] else []
    return "\n\n".join(parts)


@command("import-nanoclaw", show=_show)
def import_nanoclaw(call: Call, dir: Annotated[str, "its checkout, which holds data/v2.db and groups/"]) -> object:
    """Bring over the agents, people, chats, history and tasks of a TypeScript NanoClaw 2.x, without changing it."""
    from nanoclaw.tools.import_nanoclaw.run import run_import

    return run_import(call, real_path(dir))
