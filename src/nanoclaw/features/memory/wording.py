"""What admins and the chat are told of a change to a note."""

from nanoclaw.core.commands.call import Call
from nanoclaw.features.memory.folders import Folder, Scope
from nanoclaw.features.memory.note_files import NoteFile
from nanoclaw.features.memory.readable_folders import IN_PUBLIC

READERS = {
    Scope.PERSON: "for this person only",
    Scope.CHAT: "for this chat only",
    Scope.AGENT: "for all of this agent's chats and tasks",
    Scope.ORGANISATION: "for all agents",
}


def card(file: NoteFile, text: str | None, replaced: list[NoteFile]) -> str:
    def indented(text: str) -> str:
        return "".join(f"\n    {line}" for line in text.splitlines())

    head = f"{file.name}, {READERS[file.folder.scope]}, " + (f"will say:{indented(text)}" if text else "is removed.")
    now = [
        f"The note of that name {READERS[each.folder.scope]} says:{indented(each.text)}"
        for each in replaced
        if each.text
    ]
    return "\n".join([head, *now])


def announce(call: Call, done: str, file: NoteFile, *, binding: bool = True, offered: bool = False) -> str:
    """Say what was done, and who can read the note now. A task keeps its records silently, but no rule."""
    readers = f", {READERS[file.folder.scope]}."
    if offered:
        readers = f" for {call.caller.actor.person}. Admins can read it too, to adopt it."
    elif file.path.exists():
        readers = f". {_readers(call, file.folder)}"
    if binding or not call.caller.actor.task:
        call.tell_chat(f"{done} a note{readers}")
    return f"{done} the note `{file.name}`{readers}"


def _readers(call: Call, folder: Folder) -> str:
    person = call.caller.actor.person if call.caller.scope else "that person"
    if folder.part == IN_PUBLIC:
        return f"It is for {person}, and can be read in any chat where they speak."
    if folder.part:
        return f"It is for {person}, and can be read only here and in their direct chat."
    return {
        Scope.PERSON: f"Only {person} can read it.",
        Scope.CHAT: f"Only the people in {'this' if call.caller.scope else 'that'} chat can read it.",
        Scope.AGENT: "Everyone who talks to this agent can read it.",
        Scope.ORGANISATION: "Everyone who talks to any agent can read it.",
    }[folder.scope]
