"""Which folders of notes a turn may read."""

from nanoclaw.core.home import Home
from nanoclaw.core.sessions.caller import TurnScope
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.features.memory import folders
from nanoclaw.features.memory.folders import Folder

IN_PUBLIC = "in-public"


def session_folders(home: Home, scope: TurnScope) -> list[Folder]:
    """Return those in the session's prompt."""
    own = own_folder(home, scope)
    return [*folders.shared(home, scope.agent.name), *([own] if own else [])]


def message_folders(home: Home, scope: TurnScope) -> list[Folder]:
    """Return those that go along with one message, since the session's other messages may not have them."""
    own = own_folder(home, scope)
    return [each for each in (*chat_folders(home, scope), *personal_folders(home, scope)) if each != own]


def own_folder(home: Home, scope: TurnScope) -> Folder | None:
    """Return the folder of exactly this session's readers: a group's, or a person's. A shared session has none."""
    if scope.root.session.kind is SessionKind.SHARED:
        return None
    whole = (each for each in (*chat_folders(home, scope), *personal_folders(home, scope)) if not each.part)
    return next(whole, None)


def chat_folders(home: Home, scope: TurnScope) -> list[Folder]:
    """Return a group's folder, unless the turn is in a direct chat or its answer is posted elsewhere."""
    if scope.chat.direct or _posting_task(scope):
        return []
    return [folders.of_chat(home, scope.agent.name, scope.chat.uid)]


def personal_folders(home: Home, scope: TurnScope) -> list[Folder]:
    """Return a person's folders: all of them when alone, else those taught there or in public.

    The first takes new notes.
    """
    if scope.user is None:
        return []
    parts = [""] if _alone(scope) else [_own_part(scope), IN_PUBLIC]
    return [
        folders.of_person(home, scope.agent.name, scope.user.uid, part)
        for part in (reversed(parts) if scope.chat.public else parts)
    ]


def _own_part(scope: TurnScope) -> str:
    """Return the folder for notes taught here.

    A task that posts elsewhere must not carry along what was taught in the chat where it was made.
    """
    return f"in-task-{series}" if (series := _posting_task(scope)) else folders.part_for(scope.chat)


def _posting_task(scope: TurnScope) -> str | None:
    """Return the series of the task behind this turn, if it has a destination of its own."""
    return scope.root.session.task if scope.root.session.destination else None


def _alone(scope: TurnScope) -> bool:
    """Whether nobody else reads the session's answers or shares its transcript."""
    if not (scope.chat.direct and scope.user and scope.chat.user_id == scope.user.id):
        return False
    if scope.session.kind is SessionKind.SCHEDULED:
        return not scope.session.destination
    return scope.session.chat_id == scope.chat.id
