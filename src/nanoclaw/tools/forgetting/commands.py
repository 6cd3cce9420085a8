"""Erase what a person or a chat has said."""

from collections.abc import Callable
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.errors import UsageError, UserError
from nanoclaw.core.store.forgetting import Forgetting, Target, scrub
from nanoclaw.core.store.ids import SessionId
from nanoclaw.features.recall import readers
from nanoclaw.features.recall.store import forgetting, live
from nanoclaw.support.progress import bar
from nanoclaw.support.terminal import confirm
from nanoclaw.support.waiting import wait_for_sandbox
from nanoclaw.tools.forgetting import folders

STOP_SECONDS = 30


NOT_REMOVED = (
    "in the audit, names and what was done for others",
    "backups, and the originals: the platform's copy, imported files, sources",
    "what others quoted, and what an agent wrote into its shared files or others' files",
    "notes, skills and tasks that were shared with the whole agent (`ncl memory`, `ncl skills`, `ncl tasks`)",
    "with --person, the notes, skills and tasks of their groups; with --chat, people's own notes from direct chats",
    "the databases, notes and work files in data/set-aside, and deleted agents' folders",
    "the folders named `earlier` in data/diaries and data/research",
)


@command("history forget")
def forget(
    call: Call,
    *,
    person: Annotated[str | None, "their whole name, or CHANNEL:ID"] = None,
    chat: Annotated[str | None, "its name, or CHANNEL:ID"] = None,
    yes: Annotated[bool, "do not ask first"] = False,
) -> dict[str, object]:
    """Remove a person's or a chat's text for good, from all agents."""
    db = call.db
    if bool(person) == bool(chat):
        raise UsageError("Give either --person or --chat.")
    live.catch_up(readers.archive_of(call))
    target = forgetting.person_called(db, person) if person else forgetting.chat_called(db, chat or "")
    removed = forgetting.count(db, target)
    what = f"{removed} archived message(s) of {person or chat}"
    also = "their working files and their own notes, skills, tasks and research"
    plan = (
        f"This erases {what} with {also}, and restarts each conversation that holds their text. It also erases all "
        "session folders in data/set-aside.\nIt does not remove:"
    )
    confirm(call, "\n- ".join([plan, *NOT_REMOVED]), yes=yes)
    run = Forgetting(db, call.home, target, call.now)
    with bar("Forgetting") as progress:
        progress(0, 3)
        with db.rewriting():
            for step in _steps(call):
                step(run)
        progress(1, 3)
        _remove_files(call, target, sorted(run.sessions))
        progress(2, 3)
        with db.rewriting():
            for finish in run.afterwards:
                finish()
            scrub(db)
    return {"removed": removed, "transcripts": len(run.sessions), "not_removed": NOT_REMOVED}


def _steps(call: Call) -> list[Callable[[Forgetting], None]]:
    """Return what the manifests name. The core's comes last, since the others find sessions for it to close."""
    core, *others = call.features()
    named = (each.load(table.forget) for each in (*others, core) for table in each.tables if table.forget)
    return list(dict.fromkeys(named))


def _remove_files(call: Call, target: Target, held: list[SessionId]) -> None:
    """Remove the files, once their sandboxes have stopped and cannot write them again."""
    for session_id in held:
        if not wait_for_sandbox(call, session_id, STOP_SECONDS):
            raise UserError(f"Session {session_id} has not stopped, so its transcript is left. Run this again.")
        folders.erase_session(call.db, call.home, target, session_id, call.now)
    folders.erase_work(call.db, call.home, target)
    folders.erase_set_aside(call.home)
