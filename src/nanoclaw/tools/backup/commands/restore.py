"""Bring a home back from its backup."""

from contextlib import closing
from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Stdin, command
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.store.database import Database
from nanoclaw.support.progress import bar
from nanoclaw.support.terminal import ask_secret, at_terminal, say
from nanoclaw.tools.backup.contents import LAST_BACKUP, TO_DO

PASSPHRASE = Stdin("the backup's passphrase, if it has one", secret=True, piped_only=True)


def _show(restored: dict[str, Any]) -> str:
    steps = [f"Still to do (also in {TO_DO} there):", *restored["to_do"]] if restored["to_do"] else []
    return "\n".join(
        [
            f"Restored the backup of {restored['made_at']} to {restored['home']}.",
            "\n  ".join(steps) or "Nothing has to be entered again.",
            "Now run `ncl doctor`."
            if restored["repaired"]
            else "Stop the old host for good, then run `ncl doctor` and `ncl service install`.",
        ]
    )


@command("restore", show=_show)
def restore(
    call: Call,
    file: str,
    *,
    passphrase: Annotated[str, PASSPHRASE] = "",
    without_secrets: Annotated[bool, "for when the passphrase is lost"] = False,
) -> dict[str, object]:
    """Make this home from a backup. It must be empty, or have a database that is missing or damaged."""
    from nanoclaw.tools.backup.post_restore import post_restore
    from nanoclaw.tools.backup.restore import keep_secrets, needs_repair, staged, staged_over, unpack

    def ask() -> str:
        return ask_secret("The backup's passphrase") if at_terminal(call) else passphrase.strip()

    repair = needs_repair(call.home)
    with staged_over(call.home, call.now, say) if repair else staged(call.home) as stage:
        with bar("Restoring") as progress:
            manifest = unpack(typed_path(file), stage, None if without_secrets else ask, progress)
        stage.create()
        if repair:
            keep_secrets(call.home, stage)
        with closing(Database(stage.database)) as db:
            to_do = post_restore(stage, db, manifest)
        (stage.root / LAST_BACKUP).write_text(f"{manifest.made_at.isoformat(timespec='seconds')}\n")
        (stage.root / TO_DO).unlink(missing_ok=True)
        if to_do:
            (stage.root / TO_DO).write_text("".join(f"{step}\n" for step in to_do), encoding="utf-8")
    return {"home": call.home.root, "made_at": manifest.made_at, "to_do": to_do, "repaired": repair}
