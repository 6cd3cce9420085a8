"""Sort the files of sessions by person. Nothing that several people could write becomes one person's."""

import shutil
from contextlib import suppress
from itertools import islice
from pathlib import Path

from nanoclaw.core.store.database import Database

TRANSCRIPTS = ("transcript*.jsonl", "claude", "codex", "handover.json")
SESSIONS = """SELECT sessions.id, conversation_id, user_id IS NULL, role IN ('owner', 'admin'), agents.name,
                     scope = 'shared' OR scope IN (SELECT channel || ':' || address FROM chats WHERE direct)
              FROM sessions JOIN participants USING (conversation_id) JOIN agents ON agents.id = agent_id
              LEFT JOIN users ON users.id = user_id WHERE closed_at IS NULL"""
# Admins' chats and tasks with an agent whose shared files nobody else ever had the chance to write.
ADMINS_ALONE = """
    SELECT DISTINCT conversation_id, agents.name FROM sessions JOIN participants USING (conversation_id)
    JOIN agents ON agents.id = agent_id JOIN users ON users.id = user_id
    WHERE role IN ('owner', 'admin') AND sessions.id NOT IN (SELECT id FROM errands) AND agent_id NOT IN (
        SELECT agent_id FROM sessions JOIN agents ON agents.id = agent_id JOIN requests ON session_id = sessions.id
        JOIN messages ON messages.id = message_id JOIN chats ON chats.id = chat_id
        LEFT JOIN users ON users.id = messages.user_id
        WHERE (kind = 'gate' OR turn_id IN (SELECT turn_id FROM tool_calls)) AND (household OR NOT direct)
        AND coalesce(users.role, '') NOT IN ('owner', 'admin'))"""
MAX_LINKS = 200


def migrate(db: Database, root: Path) -> None:
    _sort_sessions(db, root)
    _link_shared_files(db, root)
    (root / "data/kept-before").touch()  # The transcripts that were set aside until now are never pruned.


def _link_shared_files(db: Database, root: Path) -> None:
    """Keep relative paths working where that is safe: the shared folder used to be the working directory."""
    for conversation_id, agent in db.run(ADMINS_ALONE).fetchall():
        work = root / f"data/work/{conversation_id}/1"
        work.mkdir(parents=True, exist_ok=True)
        for path in islice((root / "groups" / agent / "files").glob("[!.]*"), MAX_LINKS):
            with suppress(FileExistsError):
                (work / path.name).symlink_to(f"/workspace/agent/{path.name}")


def _sort_sessions(db: Database, root: Path) -> None:
    for session_id, conversation_id, mixed, admin, agent, direct in db.run(SESSIONS).fetchall():
        folder, work = root / f"data/sessions/{session_id}", root / f"data/work/{conversation_id}/1"
        scratch, others_home = folder / "session", folder / "others-home"
        if not scratch.is_dir():
            continue
        work.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # A sandbox may have locked its folder. Its files then stay where they are.
            if mixed:  # The chat's people can read these in /workspace/chat.
                for path in [*scratch.iterdir(), others_home]:
                    if not any(map(path.match, (*TRANSCRIPTS, "home", "attachments"))):
                        path.rename(work / path.name)
            elif not admin:
                if (scratch / "plugin-data").is_dir():
                    (scratch / "plugin-data").rename(work / "plugin-data")
                if others_home.is_dir():
                    others_home.replace(scratch / "home")  # That is the empty folder on which it was mounted.
            elif direct and not (shared := root / "groups" / agent / "files/plugin-data").is_symlink():
                shutil.copytree(shared, work / "plugin-data", symlinks=True)
