"""Removes forgotten text from sessions' folders, and spares the files that other people made there."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import participants, sessions
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.forgetting import Target
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.participants import Participant
from nanoclaw.tools.backup.contents import SET_ASIDE

TRANSCRIPTS = ("transcript*.jsonl", "output", "claude", "codex", "handover.json", ".*.tmp")


def erase_session(db: Database, home: Home, target: Target, session_id: SessionId, now: datetime) -> None:
    """Remove the folder of a stopped session. Others keep their HOME and scratch files, without the transcript."""
    session, root = sessions.get(db, session_id), home.sessions / str(session_id)
    spared: dict[Path, Participant] = {}
    if session and session.has_chat and not session.final:
        others = set(participants.of_conversation(db, session.conversation_id)) - set(_theirs(db, target))
        spared = {each.session_folder(home, session_id): each for each in others if each.user_id is not None}
    for path in list(root.iterdir()) if root.is_dir() else []:
        if session and path in spared and _without_transcript(path):
            successor = sessions.successor(db, session, now)
            (home.sessions / str(successor.id)).mkdir(exist_ok=True)
            with suppress(OSError):  # They have spoken there since, so these stay where they are.
                path.rename(spared[path].session_folder(home, successor.id))
        else:
            remove_tree(path)
    with suppress(OSError):
        root.rmdir()


def erase_work(db: Database, home: Home, target: Target) -> None:
    """Remove the working directories of the person, or of everyone in the chat."""
    for participant in _theirs(db, target):
        remove_tree(participant.work_folder(home))


def erase_set_aside(home: Home) -> None:
    """Remove the session folders that a repair set aside. No working database says whose they are, so all go."""
    for folder in (home.root / SET_ASIDE).glob(f"*/{home.sessions.relative_to(home.root)}"):
        remove_tree(folder)


def _theirs(db: Database, target: Target) -> list[Participant]:
    return participants.matching(db, target.chats, target.handles)


def _without_transcript(folder: Path) -> bool:
    """Remove what a harness saved in a person's folder, and return whether a file of their own is left."""
    folder.chmod(0o700)
    for path in [path for pattern in TRANSCRIPTS for path in folder.glob(pattern)]:
        remove_tree(path)
    for name in ("home", "attachments"):
        with suppress(OSError):  # It is not empty.
            (folder / name).rmdir()
    return any(folder.iterdir())
