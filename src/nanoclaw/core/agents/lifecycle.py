"""Making an agent: its row and its folder together."""

from datetime import datetime

from nanoclaw.core.agents.folder import AgentFolder, folder_name
from nanoclaw.core.agents.instructions import compose, prompt
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.store import agents
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database


def title_of(name: str) -> str:
    """Return what the agent calls itself."""
    return name.strip() if name != name.lower() else name.strip().title()


def create_agent(db: Database, home: Home, name: str, now: datetime) -> Agent:
    """Create an agent and its folder. A folder that is there already, from git or a backup, is taken as it is."""
    folder = AgentFolder.of(home, folder_name(name))
    with db.transaction():
        if agents.find(db, folder.root.name):
            raise RefusedError(f"There is already an agent named {folder.root.name!r}.")
        folder.make_folders()
        if not folder.persona():
            persona = prompt("persona").format(name=title_of(name))
            replace_file(folder.persona_file, f"{persona}\n".encode())
        replace_file(folder.instructions_file, compose(folder).encode())
        return agents.add(db, folder.root.name, now)
