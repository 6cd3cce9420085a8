"""Save the whole home."""

from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Stdin, command
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import InvalidError
from nanoclaw.support.progress import bar
from nanoclaw.support.terminal import ask_secret, at_terminal

PASSPHRASE = Stdin("a passphrase for the secrets; with none they are left out", secret=True, piped_only=True)


def _show(made: dict[str, Any]) -> str:
    secrets = "with its secrets under the passphrase" if made["secrets"] else "without secrets: no passphrase was given"
    skipped = [f"{made['skipped']} item(s) could not be saved:", *made["first_skipped"]] if made["skipped"] else []
    return "\n".join([f"Wrote {made['file']} ({made['bytes'] / 2**20:,.2f} MB), {secrets}.", *skipped])


@command("backup", reads=True, show=_show)
def backup(call: Call, file: str, *, passphrase: Annotated[str, PASSPHRASE] = "") -> dict[str, object]:
    """Save the home as one archive, whether or not the host runs."""
    from nanoclaw.tools.backup.archive import Backup

    db, path, passphrase = call.db, typed_path(file), passphrase.strip()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InvalidError(f"{path} must be a file in a folder that exists, such as ~/nanoclaw.tar.gz.")
    if at_terminal(call):
        passphrase = ask_secret("A passphrase for the secrets (or just Enter, to leave them out)")
        if passphrase and ask_secret("Once more") != passphrase:
            raise InvalidError("The two passphrases differ. Nothing was written.")
    with bar("Backing up") as progress:
        (made := Backup(call.home, db, call.vault, progress)).write(path, passphrase, call.now)
    return {
        "file": path,
        "bytes": path.stat().st_size,
        "secrets": bool(passphrase),
        "skipped": made.skipped.count,
        "first_skipped": made.skipped.first,
    }
