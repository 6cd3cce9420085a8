"""Erases the notes and skills that are a forgotten person's or group's own. Shared ones stay."""

from glob import escape

from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import revisions
from nanoclaw.core.store.forgetting import Forgetting
from nanoclaw.features.memory import folders, store


def forget(run: Forgetting) -> None:
    home = run.home
    people, chats = (each(home).relative_to(home.root) for each in (folders.people_folder, folders.chats_folder))
    patterns = [f"{people}/{escape(uid)}" for uid in store.uids_of(run.db, run.target.handles) if uid]
    for chat in (each for each in run.chats() if each.uid):
        patterns += [f"{chats}/{escape(chat.uid)}", f"{people}/*/*/{escape(folders.part_for(chat))}"]
        patterns += [f"{people}/*/*/.deleted/{escape(folders.part_for(chat))}*"]  # From when it was unwired.

    def erase() -> None:
        found = [path for pattern in patterns for path in home.root.glob(pattern)]
        # A person's index also lists what they saved for themselves in a group.
        indexed = {path.parent for path in found if path.parent.parent.parent == home.root / people}
        with folders.changing(home, *(folders.Folder(folders.Scope.PERSON, root) for root in indexed)):
            for pattern in patterns:
                revisions.erase(run.db, f"{pattern}/*")
            for path in found:
                remove_tree(path)
        store.drop_closed(run.db)

    run.afterwards.append(erase)
