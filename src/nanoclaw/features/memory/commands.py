"""Read and change the notes that an agent was taught."""

import difflib
from typing import Annotated

from nanoclaw.core.commands.call import Call, HeldError
from nanoclaw.core.commands.declare import Access, Group, Stdin, command
from nanoclaw.core.errors import InvalidError, RefusedError, UsageError, UserError
from nanoclaw.core.home import read_text
from nanoclaw.core.store import chats, revisions, users
from nanoclaw.core.store.approvals import Approval
from nanoclaw.features.memory import folders, store, teaching
from nanoclaw.features.memory.description import redescribed
from nanoclaw.features.memory.folders import Contents, Folder, Scope
from nanoclaw.features.memory.hand_edits import with_true_descriptions
from nanoclaw.features.memory.note import PROVENANCE, Note, Type, file_name, parse_note, write_note
from nanoclaw.features.memory.note_files import (
    NoteFile,
    earlier_text,
    find_note,
    folder_for,
    in_wider_scope,
    visible_folders,
    write_file,
)
from nanoclaw.features.memory.section import budget_for, listing
from nanoclaw.features.memory.wording import READERS, announce, card

COLUMNS = {"NAME": "name", "SCOPE": "scope", "TAUGHT BY": "taught_by", "WHEN": "taught_at", "ABOUT": "description"}

Name = Annotated[str, "such as feedback_dates, or people/dana"]
InScope = Annotated[Scope | None, "person: theirs alone; chat: a group's; agent: its chats; organisation: all"]
Person = Annotated[str | None, "on the host: whose private notes, by name or number"]
InChat = Annotated[str | None, "on the host: which group's notes, as CHANNEL:ID"]


@command("memory save", Access.ANYONE, console=True)
def save(
    call: Call,
    name: Name,
    *,
    text: Annotated[str, Stdin("the note, in Markdown")],
    description: Annotated[str, "its line in the index; otherwise its first line"] = "",
    why: Annotated[str, "of a project: why it matters, in one line"] = "",
    scope: InScope = None,
    person: Person = None,
    chat: InChat = None,
    group: Group = None,
) -> str:
    """Save a note, or replace the one of that name (32 KB at most)."""
    name, turn_scope = file_name(name), call.caller.scope
    note, content = _draft(call, name, text, {"description": description, "why": why})
    readable = visible_folders(call, group, None, person, chat)
    if scope is None and turn_scope:
        existing = next((each.scope for each in readable if NoteFile(each, name).path.exists()), None)
        in_group = any(each.scope is Scope.CHAT for each in readable)
        scope = teaching.default_scope(turn_scope, note.type, existing, in_group=in_group)
    scope = scope or (Scope.PERSON if person else Scope.CHAT if chat else Scope.AGENT)
    if scope is Scope.PERSON and not (person or (turn_scope and turn_scope.user)):
        raise UsageError("No person asked for this turn." if turn_scope else "Say whose note it is with --person.")
    offered = scope.shared and turn_scope and turn_scope.user and not turn_scope.admin and not call.approved
    file = NoteFile(folder_for(call, group, Scope.PERSON if offered else scope, person, chat), name)
    _authorise(call, "memory save", file, text, note, text=text, description=description, why=why)
    with folders.changing(call.home, file.folder):
        write_file(call, file, content if description else _described(call, file, note) or content)
    if not offered:
        return announce(call, "Saved", file, binding=note.in_full)
    try:
        approval = _offer(call, file, scope, group)
    except UserError as error:
        return f"{announce(call, 'Saved', file, binding=note.in_full)} Admins were not asked to adopt it: {error}"
    return f"{announce(call, 'Saved', file, offered=True)} That is approval {approval.id}."


@command("memory share", Access.ANYONE, console=True)
def share(
    call: Call,
    name: Name,
    *,
    to: Annotated[Scope, "chat, agent or organisation"] = Scope.AGENT,
    scope: Annotated[Scope | None, "where it is now"] = None,
    person: Person = None,
    chat: InChat = None,
    version: Annotated[str, "set by the host: the text that an admin saw"] = "",
    group: Group = None,
) -> str:
    """Move a note to a wider scope, or offer it to the admins, who then read it."""
    source = find_note(call, name, group, scope, person, chat)
    if list(Scope).index(to) <= list(Scope).index(source.folder.scope):
        raise UsageError(f"{source.name} is {READERS[source.folder.scope]} already. Give a wider scope with --to.")
    if call.caller.scope and not call.approved and (to is Scope.ORGANISATION or not call.caller.admin):
        raise HeldError(_offer(call, source, to, group))
    answer = teaching.answer_to(call.db, call.caller, version) if call.approved else None
    for_all = answer and answer.reason.lower().removeprefix("for ").rstrip(".") == teaching.FOR_ALL
    target = in_wider_scope(call, source, Scope.ORGANISATION if for_all else to, group)
    with folders.changing(call.home, source.folder, target.folder):
        text = read_text(source.path)
        if version and version != teaching.version_of(source.name, text, to):
            raise RefusedError(f"{source.name} has changed since it was offered. Offer it again.")
        document = _parsed(source.name, text).document
        fields = {field: document.text(field) for field in PROVENANCE}
        fields["approved_by"] = answer.decided_by if answer else call.caller.actor.person
        write_file(call, target, write_note(document, fields))
        write_file(call, source, None)
    return announce(call, "Adopted", target)


@command("memory list", Access.ANYONE, reads=True, columns=COLUMNS, console=True)
def list_notes(
    call: Call,
    *,
    match: Annotated[str, "only notes with this in their name or text"] = "",
    scope: InScope = None,
    person: Person = None,
    chat: InChat = None,
    group: Group = None,
) -> list[dict[str, object]]:
    """List the notes, with who taught each, where and when."""
    owners = None if call.caller.scope else _owners(call)
    if match:
        covered = dict.fromkeys(each.scope for each in visible_folders(call, group, scope, person, chat))
        call.if_empty = f"No note has {match!r} in it. Searched the notes of these scopes: {', '.join(covered)}."
    return [
        _row(folder, note, owners)
        for folder in visible_folders(call, group, scope, person, chat)
        for note in sorted(_read(call, folder).notes, key=lambda note: note.name)
        if match.casefold() in f"{note.name}\n{note.gist}\n{note.document.body}".casefold()
    ]


@command("memory show", Access.ANYONE, reads=True, console=True)
def show(
    call: Call, name: Name, *, scope: InScope = None, person: Person = None, chat: InChat = None, group: Group = None
) -> str:
    """Print a note."""
    return read_text(find_note(call, name, group, scope, person, chat).path)


@command("memory prompt", reads=True)
def in_prompt(call: Call, *, group: Group = None) -> str:
    """Print the shared notes as a new conversation would read them."""
    agent = call.agent(group)
    shared = folders.shared(call.home, agent.name)
    budget = budget_for(agent.model or call.settings.model, call.settings)
    return listing(tuple(_read(call, folder) for folder in shared), budget).text


@command("memory forget", Access.ANYONE, console=True)
def forget(
    call: Call, name: Name, *, scope: InScope = None, person: Person = None, chat: InChat = None, group: Group = None
) -> str:
    """Remove a note. It leaves every conversation's instructions at the next turn."""
    file = find_note(call, name, group, scope, person, chat)
    _authorise(call, "memory forget", file, None, None)
    with folders.changing(call.home, file.folder):
        write_file(call, file, None)
    return announce(call, "Forgot", file)


@command("memory forgotten", reads=True, console=True)
def list_forgotten(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List the forgotten notes, which `ncl memory undo` can bring back."""
    owners = _owners(call)

    def whose(folder: Folder) -> dict[str, str]:
        return {} if folder.scope.shared else owners[folder.root.parent.name]

    return [
        {"name": name, "scope": folder.scope, "person": None, "chat": None, **whose(folder)}
        for folder in visible_folders(call, group, None, None, None)
        for name in store.revised_below(call.db, folder.path.relative_to(call.home.root))
        if name.endswith(".md") and not (folder.path / name).exists()
    ]


@command("memory history", Access.ANYONE, reads=True, console=True)
def history(
    call: Call, name: Name, *, scope: InScope = None, person: Person = None, chat: InChat = None, group: Group = None
) -> list[dict[str, object]]:
    """List who changed a note and when, newest first."""
    file = find_note(call, name, group, scope, person, chat, past=True)
    return [
        {"revision": each.id, "time": each.time, "person": each.person, "change": each.change}
        for each in revisions.of_file(call.db, call.home, file.path)
    ]


@command("memory diff", Access.ANYONE, reads=True, console=True)
def diff(
    call: Call,
    name: Name,
    *,
    revision: Annotated[int, "compare with what it was before that one"] = 0,
    scope: InScope = None,
    person: Person = None,
    chat: InChat = None,
    group: Group = None,
) -> str:
    """Show the last change to a note, also one made by hand."""
    file = find_note(call, name, group, scope, person, chat, past=True)
    before, after = ((text or "").splitlines() for text in (earlier_text(call, file, revision), file.text))
    return "\n".join(difflib.unified_diff(before, after, f"{file.name} before", f"{file.name} now", lineterm=""))


@command("memory undo", Access.ANYONE, console=True)
def undo(
    call: Call,
    name: Name,
    *,
    revision: Annotated[int, "go back to what it was before that one"] = 0,
    version: Annotated[str, "set by the host: the text that an admin saw"] = "",
    scope: InScope = None,
    person: Person = None,
    chat: InChat = None,
    group: Group = None,
) -> str:
    """Take back the last change to a note, also a forgetting or an edit by hand."""
    file = find_note(call, name, group, scope, person, chat, past=True)
    text = earlier_text(call, file, revision)
    restored = teaching.version_of(file.name, text or "", file.folder.scope)
    if version and version != restored:
        raise RefusedError(f"{file.name} has changed since this was asked for. Ask again.")
    _authorise(call, "memory undo", file, text, None, revision=revision, version=restored)
    with folders.changing(call.home, file.folder):
        write_file(call, file, text)
    return announce(call, "Undid the last change to", file)


def _read(call: Call, folder: Folder) -> Contents:
    return with_true_descriptions(call.home, call.db, folders.read_and_index(call.home, folder))


def _parsed(name: str, text: str) -> Note:
    try:
        return parse_note(name, text.encode())
    except UserError as error:
        raise type(error)(f"{name}: {error}") from None


def _draft(call: Call, name: str, text: str, given: dict[str, str]) -> tuple[Note, str]:
    fields = {field: call.vault.redact(value) for field, value in given.items()}
    fields |= teaching.provenance(call.caller, call.now.astimezone(call.settings.zone))
    content = write_note(_parsed(name, call.vault.redact(text)).document, fields)
    note = _parsed(name, content)
    if note.type is Type.PROJECT and not note.why:
        raise InvalidError("A project note needs its reason, so that a reader can tell if it still matters. Add --why.")
    return note, content


def _described(call: Call, file: NoteFile, note: Note) -> str | None:
    """Return the note with its description corrected, for this edit or for an earlier one by hand."""
    written = store.last_written(call.db, file.path.relative_to(call.home.root))
    return redescribed(file.text, note) or redescribed(written, note)


def _authorise(call: Call, verb: str, file: NoteFile, outcome: str | None, new: Note | None, **more: object) -> None:
    scope = file.folder.scope
    free = scope is Scope.PERSON or (scope is Scope.AGENT and call.caller.admin)
    if scope is Scope.CHAT:
        present = [note for note in folders.read(file.folder).notes if note.name == file.name]
        free = teaching.may_change_in_chat(call.caller, *present, *([new] if new else []))
    if not free:
        shown = [f"{name}: {value}" for name, value in more.items() if name in ("description", "why") and value]
        text = card(file, outcome and "\n".join([*shown, outcome]), [file])
        summary = f"{'save' if outcome else 'remove'} a note {READERS[scope]}"
        call.need_approval(verb, {**file.arguments, **more}, text, summary)


def _offer(call: Call, source: NoteFile, to: Scope, group: str | None) -> Approval:
    text = read_text(source.path)
    targets = [in_wider_scope(call, source, scope, group) for scope in dict.fromkeys([to, Scope.ORGANISATION])]
    arguments = {**source.arguments, "to": to, "version": teaching.version_of(source.name, text, to)}
    return teaching.offer(call.db, call.now, call.caller, arguments, call.vault.redact(card(targets[0], text, targets)))


def _owners(call: Call) -> dict[str, dict[str, str]]:
    """Return what --person and --chat take, by the uid that names each folder."""
    people = {each.uid: {"person": str(each.id)} for each in users.every(call.db)}
    return people | {each.uid: {"chat": each.label} for each in chats.every(call.db)}


def _row(folder: Folder, note: Note, owners: dict[str, dict[str, str]] | None) -> dict[str, object]:
    about = f"Not in use: {note.problem}" if note.problem else note.gist
    row = {"name": note.name, "scope": folder.scope, "type": note.type, "description": about, "problem": note.problem}
    if owners is not None:
        whose = {} if folder.scope.shared else owners[folder.root.parent.name]
        row |= {"path": str(folder.path / note.name), "person": None, "chat": None, **whose}
    return {**row, **{field: note.document.text(field) or None for field in PROVENANCE}}
