"""Which notes a turn may read. Their section of AGENTS.md comes from `host.memory_news`."""

from nanoclaw.agents.memory import folders
from nanoclaw.agents.memory.folders import Folder
from nanoclaw.home import Home
from nanoclaw.host.caller import Scene
from nanoclaw.host.outfits.outfit import Outfit, Wearer
from nanoclaw.sandbox.spec import Mount
from nanoclaw.store import tasks
from nanoclaw.store.database import Database

IN_PUBLIC = "in-public"


def outfit(wearer: Wearer) -> Outfit:
    readable = session_folders(wearer.home, wearer.db, wearer.scene)
    for folder in readable:
        if not folder.root.is_dir():
            folder.root.mkdir(parents=True, exist_ok=True)
    return Outfit(tuple(Mount(folder.root, folder.inside) for folder in readable))


def session_folders(home: Home, db: Database, scene: Scene) -> list[Folder]:
    """Those in the session's prompt and in its sandbox."""
    private = [folder for folder in personal_folders(home, db, scene) if not folder.part]
    return [folders.of_organisation(home), folders.of_agent(home, scene.agent.name), *private]


def personal_folders(home: Home, db: Database, scene: Scene) -> list[Folder]:
    """Alone with a person, all their notes. Among others, those taught there or in public. The first takes new ones."""
    if scene.user is None:
        return []
    parts = [""] if _alone(db, scene) else [_own_part(db, scene), IN_PUBLIC]
    return [
        folders.of_person(home, scene.agent.name, scene.user.id, part)
        for part in (reversed(parts) if scene.chat.public else parts)
    ]


def _own_part(db: Database, scene: Scene) -> str:
    """A task that posts elsewhere must not carry along what was taught in the chat where it was made."""
    task = tasks.get(db, scene.root.session.task) if scene.root.session.task else None
    return f"in-task-{task.series_id}" if task and task.destination else f"in-chat-{scene.chat.id}"


def _alone(db: Database, scene: Scene) -> bool:
    """Whether nobody else reads the session's answers or shares its transcript."""
    if not (scene.chat.direct and scene.user and scene.chat.user_id == scene.user.id):
        return False
    if scene.session.task:
        task = tasks.get(db, scene.session.task)
        return bool(task and not task.destination)
    return scene.session.scope.partition("\t")[0] == scene.chat.label
