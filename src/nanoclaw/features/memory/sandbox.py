"""Mounts the notes that a turn may read. Their section of AGENTS.md comes from `news`."""

from nanoclaw.core.sandbox.spec import Mount
from nanoclaw.core.sessions.additions import SandboxAdditions, TurnContext
from nanoclaw.features.memory.readable_folders import session_folders


def additions(context: TurnContext) -> SandboxAdditions:
    mounted = [folder for folder in session_folders(context.home, context.scope) if folder.inside]
    for folder in mounted:
        if not folder.root.is_dir():
            folder.root.mkdir(parents=True, exist_ok=True)
    return SandboxAdditions(tuple(Mount(folder.root, folder.inside) for folder in mounted))
