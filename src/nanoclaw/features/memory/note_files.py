"""Finds the note that a command means, among those that its caller may read, and changes its file."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import NotFoundError, RefusedError, TooLargeError, UsageError
from nanoclaw.core.store import chats, revisions, users
from nanoclaw.features.memory import folders
from nanoclaw.features.memory.folders import MAX_NOTES, Folder, Scope
from nanoclaw.features.memory.note import file_name
from nanoclaw.features.memory.readable_folders import chat_folders, personal_folders

MAX_PRIVATE_NOTES = 500


@dataclass(frozen=True)
class NoteFile:
    folder: Folder
    name: str

    @property
    def path(self) -> Path:
        return self.folder.path / self.name

    @property
    def text(self) -> str | None:
        return self.path.read_text(encoding="utf-8", errors="replace") if self.path.is_file() else None

    @property
    def arguments(self) -> dict[str, str]:
        return {"name": self.name, "scope": self.folder.scope}


def visible_folders(
    call: Call, group: str | None, scope: Scope | None, person: str | None, chat: str | None
) -> list[Folder]:
    """Return those that the caller may read, narrowest first."""
    agent, home, db = call.agent(group).name, call.home, call.db
    if turn_scope := call.caller.scope:
        if person or chat:
            raise RefusedError("An agent has only the notes of this person and chat. Leave out --person and --chat.")
        private = [*personal_folders(home, turn_scope), *chat_folders(home, turn_scope)]
    else:
        people = [users.named(db, person)] if person else [] if chat else users.every(db)
        groups = [chats.named(db, chat)] if chat else [] if person else chats.every(db)
        private = [folders.of_person(home, agent, each.uid) for each in people]
        private += [folders.of_chat(home, agent, each.uid) for each in groups if not each.direct]
    shared = [] if person or chat else [folders.of_agent(home, agent), folders.of_organisation(home)]
    return [folder for folder in (*private, *shared) if scope in (None, folder.scope)]


def folder_for(call: Call, group: str | None, scope: Scope, person: str | None, chat: str | None) -> Folder:
    """Return the folder that takes new notes of a scope."""
    if scope is Scope.CHAT and not (call.caller.scope or chat):
        raise UsageError("Say which group's note it is, with `ncl memory save --chat`.")
    if found := visible_folders(call, group, scope, person, chat):
        return found[0]
    raise UsageError(f"There is no scope `{scope}` here. Only a group has notes of its own; leave the scope out.")


def find_note(
    call: Call,
    name: str,
    group: str | None,
    scope: Scope | None,
    person: str | None,
    chat: str | None,
    *,
    past: bool = False,
) -> NoteFile:
    """Find a note by name. With `past`, a forgotten note is found too, if no present one has that name."""
    files = [NoteFile(folder, file_name(name)) for folder in visible_folders(call, group, scope, person, chat)]
    found = [file for file in files if file.path.is_file() and not _linked(file)]
    if past and not found:
        found = [file for file in files if revisions.of_file(call.db, call.home, file.path)]
    if not found:
        raise NotFoundError(f"There is no note {name!r}. `ncl memory list` shows them.")
    # In a chat the narrowest is meant: a private note may have the name of a shared one.
    if not call.caller.scope and len({file.folder.root for file in found}) > 1:
        scopes = ", ".join(file.folder.scope for file in found)
        raise UsageError(f"There are several notes {name!r} ({scopes}). Choose with --scope, --person or --chat.")
    if past and found[0].folder.scope is not Scope.PERSON and not call.caller.admin:
        raise RefusedError("Only an admin can see or restore what a shared note said before. Save a new text instead.")
    return found[0]


def in_wider_scope(call: Call, source: NoteFile, scope: Scope, group: str | None) -> NoteFile:
    """Return where a note lands in a wider scope, without the folder that said in which chat it was taught."""
    top, *rest = PurePosixPath(source.name).parts
    name = "/".join(rest) if rest and source.folder.scope is Scope.PERSON and top.startswith("in-") else source.name
    return NoteFile(folder_for(call, group, scope, None, None), name)


def earlier_text(call: Call, file: NoteFile, revision: int) -> str | None:
    changes = [each for each in revisions.of_file(call.db, call.home, file.path) if revision in (0, each.id)]
    if not changes:
        raise NotFoundError(f"The host has no {'such' if revision else 'earlier'} version of {file.name}.")
    by_hand = not revision and changes[0].later != file.text
    return changes[0].later if by_hand else changes[0].earlier


def write_file(call: Call, file: NoteFile, text: str | None) -> None:
    if _linked(file):
        raise RefusedError(f"{file.name} is a link, or lies behind one. Choose another name.")
    if text is not None and not file.path.exists():
        limit = MAX_NOTES if file.folder.scope.shared else MAX_PRIVATE_NOTES
        if len(folders.read(Folder(file.folder.scope, file.folder.root)).notes) >= limit:
            raise TooLargeError(f"That scope is at its limit of {limit:,} notes. Merge or forget some first.")
    revisions.revise(call.db, call.home, file.path, text, call.caller.actor.person, call.now)


def _linked(file: NoteFile) -> bool:
    return file.path.resolve() != file.folder.path.resolve() / file.name
