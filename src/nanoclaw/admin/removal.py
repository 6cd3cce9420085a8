"""Removes an agent, a person or an account, so that whoever comes next starts with nothing of theirs.

Files are set aside, and not erased.
"""

import errno
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path

from nanoclaw.core.agents.folder import AgentFolder
from nanoclaw.core.commands.call import Call
from nanoclaw.core.home import Home
from nanoclaw.core.store import agents, chats, retirement, revisions, sessions, users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.chats import Chat
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.retirement import Retirement
from nanoclaw.core.store.users import Role, User
from nanoclaw.core.vault import Vault
from nanoclaw.features.accounts import credentials
from nanoclaw.features.accounts import store as accounts
from nanoclaw.features.memory import folders
from nanoclaw.features.recall.readers import archive_of
from nanoclaw.features.recall.store import live
from nanoclaw.features.research import store as research
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.files import Diary
from nanoclaw.gateway.proxy.manage import erase, forget_unbound


def delete_agent(db: Database, home: Home, agent: Agent, now: datetime) -> list[Path]:
    """Delete an agent, and return where its folder and the notes for it are now. If one cannot be moved, none is."""
    # The notes stay apart from the folder, which may be brought back for everyone to read.
    notes = sorted(path for top in ("people", "chats") for path in home.root.glob(f"memory/{top}/*/{agent.name}"))
    name = f"{agent.name}-{agent.id}"
    connected = [each for each in accounts.every(db) if each.agent_id == agent.id]
    with ExitStack() as undo:
        with db.transaction():
            for session in sessions.open_ones(db, agent.id):
                sessions.close(db, session.id, now, "the agent was deleted")
            retirement.retire_agent(db, agent)
            _gather_records(db, home, undo, agent)
            agents.delete(db, agent.id)
            own = [AgentFolder.of(home, agent.name).root]
            kept = _set_aside(db, home, undo, own, lambda folder: _put_away(home, folder, name))
            kept += _set_aside(db, home, undo, notes, lambda folder: _hide(folder, name))
        undo.pop_all()
    forget_unbound(db, Vault(home))
    for account in connected:
        erase(Vault(home), account.entry)
    return kept


def leave_chat(db: Database, home: Home, agent: Agent, chat: Chat, now: datetime) -> list[Path]:
    """Have an agent start afresh if it is ever wired to this chat again. Return where the chat's notes are now."""
    taught = home.root.glob(f"memory/people/*/{agent.name}/{folders.part_for(chat)}")
    notes = [folders.of_chat(home, agent.name, chat.uid).root, *taught]
    with ExitStack() as undo:
        with db.transaction():
            retirement.retire_chat(db, Retirement(chat, agent.id, now, "the chat was unwired"))
            kept = _set_aside(db, home, undo, notes, lambda folder: _hide(folder, folder.name))
        undo.pop_all()
    return kept


def archive_now(call: Call) -> None:
    """Archive what waits, or it would later land in the rooms of the chat's next life."""
    live.catch_up(archive_of(call))


def remove_person(call: Call, person: User) -> None:
    """Retire a person's direct chats, notes and connected accounts."""
    archive_now(call)
    for chat in chats.direct_with(call.db, person.id):
        retirement.retire_direct_chat(call.db, call.now, chat, f"{person.name} was removed")
    credentials.disconnect(call, user_uid=person.uid)
    retirement.retire_person(call.db, person.id)


def hand_over_account(call: Call, channel: str, handle: str, heir: User | None) -> None:
    """Retire an account's direct chats if it passes from a member to someone else. A stranger keeps theirs."""
    earlier = users.identify(call.db, channel, handle)
    if earlier and earlier != heir and earlier.role is not Role.STRANGER:
        archive_now(call)
        for chat_id in retirement.direct_chats_of_account(call.db, channel, handle):
            retirement.retire_direct_chat(call.db, call.now, chats.get(call.db, chat_id), "the account changed hands")


def _gather_records(db: Database, home: Home, undo: ExitStack, agent: Agent) -> None:
    """Move an agent's diaries and findings into its folder, under a name that neither git nor a sandbox reads."""
    folder = AgentFolder.of(home, agent.name).root / "private-tasks"
    diaries = [Diary(home, task).path for task in tasks.visible(db, agent.id)]
    findings = [research.findings_file(home, item) for item in research.every(db, agent.id)]
    for path in filter(Path.exists, [*diaries, *findings]):
        folder.mkdir(parents=True, exist_ok=True)
        undo.callback(shutil.move, shutil.move(path, folder / path.name), path)


def _set_aside(
    db: Database, home: Home, undo: ExitStack, paths: list[Path], move: Callable[[Path], Path]
) -> list[Path]:
    kept = []
    for folder in filter(Path.exists, paths):
        kept.append(move(folder))
        undo.callback(kept[-1].rename, folder)
        revisions.follow(db, home, folder, kept[-1])
    return kept


def _unused(path: Path) -> Path:
    """Return a path that does not exist yet.

    An agent's number can come again in a rebuilt home, and a chat can be left twice.
    """
    names = (path.with_name(f"{path.name}.{number}") if number else path for number in count())
    return next(each for each in names if not each.exists())


def _put_away(home: Home, folder: Path, name: str) -> Path:
    (deleted := home.data / "deleted").mkdir(exist_ok=True)
    try:
        return folder.rename(_unused(deleted / name))
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return _hide(folder, name)  # A copy would miss what a sandbox still writes, and could stop halfway.


def _hide(folder: Path, name: str) -> Path:
    (deleted := folder.with_name(".deleted")).mkdir(exist_ok=True)
    (deleted / ".gitignore").write_text("*\n")  # groups/ may lie in a checkout, and holds private tasks' diaries.
    return folder.rename(_unused(deleted / name))
