"""What every home begins with, whether `ncl init` or `ncl apply` makes it."""

from pathlib import Path

from nanoclaw.core.channels.local import LOCAL_CHANNELS, OWNER_HANDLE
from nanoclaw.core.commands.call import Call
from nanoclaw.core.home import read_text, replace_file
from nanoclaw.core.store import users
from nanoclaw.core.store.database import Database
from nanoclaw.http.token import api_token

# What git is told to leave out of a home.
PRIVATE = (
    "/data/",
    "/memory/people/",
    "/memory/chats/",
    "/groups/*/private-tasks/",
    "/groups/*/files/",
    "/.restoring/",
)
DERIVED = ("/nanoclaw.toml", "/groups/*/AGENTS.md", "/groups/*/memory/MEMORY.md", "/memory/organisation/MEMORY.md")


def init_home(call: Call) -> None:
    """Create the store, the API's token and the owner. What is there already stays."""
    call.home.create()
    Database(call.home.database).close()
    call.features()
    write_gitignore(call.home.root)
    api_token(call.vault)
    with call.db.transaction():
        if not users.owner(call.db):
            owner = users.add(call.db, users.UNNAMED_OWNER, users.Role.OWNER, call.now)
            for channel in LOCAL_CHANNELS:
                users.link(call.db, owner.id, channel, OWNER_HANDLE)


def write_gitignore(folder: Path) -> None:
    """Add what is missing to a folder's .gitignore. Lines that are there stay."""
    path = folder / ".gitignore"
    text = read_text(path) if path.exists() else ""
    if missing := [line for line in (*PRIVATE, *DERIVED) if line not in text.splitlines()]:
        lines = [*text.splitlines(), "# Private, or made again by NanoClaw.", *missing]
        replace_file(path, "\n".join([*lines, ""]).encode())
