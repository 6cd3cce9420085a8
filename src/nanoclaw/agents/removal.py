"""Removing an agent. Its files are set aside, where no later agent of that name finds them, and never erased."""

import errno
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from nanoclaw.agents.folder import AgentFolder
from nanoclaw.gateway.proxy.manage import forget_unbound
from nanoclaw.gateway.vault import Vault
from nanoclaw.home import Home
from nanoclaw.store import agents, sessions
from nanoclaw.store.agents import Agent
from nanoclaw.store.database import Database


def delete_agent(db: Database, home: Home, agent: Agent, now: datetime) -> list[Path]:
    """Returns where its folder, and each person's notes for it, are now. If one cannot be moved, none is."""
    # The notes stay apart from the folder, which may be brought back for everyone to read.
    notes = sorted(home.root.glob(f"memory/people/*/{agent.name}"))
    name, kept = f"{agent.name}-{agent.id}", []
    with ExitStack() as undo:
        with db.transaction():
            for session in sessions.open_ones(db, agent.id):
                sessions.close(db, session.id, now, "the agent was deleted")
            agents.delete(db, agent.id)
            for folder in filter(Path.exists, [AgentFolder.of(home, agent.name).root, *notes]):
                kept.append(_hide(folder, name) if folder in notes else _put_away(home, folder, name))
                undo.callback(kept[-1].rename, folder)
        undo.pop_all()
    forget_unbound(db, Vault(home))
    return kept


def _put_away(home: Home, folder: Path, name: str) -> Path:
    (deleted := home.data / "deleted").mkdir(exist_ok=True)
    try:
        return folder.rename(deleted / name)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return _hide(folder, name)  # A copy would miss what a sandbox still writes, and could stop halfway.


def _hide(folder: Path, name: str) -> Path:
    (deleted := folder.with_name(".deleted")).mkdir(exist_ok=True)
    (deleted / ".gitignore").write_text("*\n")  # groups/ may lie in a checkout, and holds private tasks' diaries.
    return folder.rename(deleted / name)
