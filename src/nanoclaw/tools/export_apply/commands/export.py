"""Write the set-up as a file for git."""

from typing import Annotated

from nanoclaw.admin.init_home import write_gitignore
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.paths import real_path
from nanoclaw.core.errors import InvalidError, RefusedError
from nanoclaw.core.home import replace_file
from nanoclaw.core.store import agents
from nanoclaw.support.terminal import say


@command("export", reads=True)
def export(call: Call, file: Annotated[str | None, "where to write it; standard output if left out"] = None) -> str:
    """Write the whole set-up as one TOML file, with no secret in it, and make the home ready for git."""
    from nanoclaw.features.skills.tree import refuse_credentials
    from nanoclaw.tools.export_apply.checkout import export_work_files
    from nanoclaw.tools.export_apply.document import dump
    from nanoclaw.tools.export_apply.plan import present

    call.settings_file.read()
    entries = [each for each in present(call) if each.belongs_in_file(call)]
    for entry in entries:
        refuse_credentials(entry.heading, (text := dump([entry])).encode())
        if call.vault.redact(text) != text:
            raise RefusedError(
                f"{entry.heading} holds a secret of the vault, which must not get into git. Take it out."
            )
    write_gitignore(call.home.root)
    for refusal in export_work_files(call.home, [agent.name for agent in agents.every(call.db)]):
        say(f"Left out of git, from {refusal}")
    if file is None:
        return dump(entries)
    if (path := real_path(file)) == call.home.settings:
        raise RefusedError(f"{path} holds the settings. Choose another name, such as intent.toml.")
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidError(f"{path} must be a file in a folder that exists, such as intent.toml.")
    replace_file(path, dump(entries).encode())
    write_gitignore(path.parent)
    return f"Wrote {path}. Keep it in git beside groups/, skills/, checks/ and memory/organisation/."
