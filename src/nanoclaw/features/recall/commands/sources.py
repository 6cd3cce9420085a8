"""Mirror folders and services into the archive."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import ValidationError

from nanoclaw.core.agents.folder import folder_name
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Stdin, command
from nanoclaw.core.commands.dispatch import ProblemsFoundError
from nanoclaw.core.commands.paths import real_path
from nanoclaw.core.errors import InvalidError, RefusedError, UserError
from nanoclaw.core.home import Home
from nanoclaw.core.store import agents
from nanoclaw.core.store.file_lock import FileLock
from nanoclaw.core.text import slug
from nanoclaw.features.recall import readers
from nanoclaw.features.recall.store import mirror
from nanoclaw.features.recall.store.mirror import Kind, Source
from nanoclaw.support.progress import bar

Name = Annotated[str | None, "what to call the source"]
Groups = Annotated[list[str] | None, "an agent that may search it; repeat for more"]
ApiUrl = Annotated[str, "the API's address, if it is not the usual one"]


@command("sources add folder")
def add_folder(call: Call, path: str, *, name: Name = None, group: Groups = None) -> object:
    """Mirror a folder of text, Markdown, PDF and Office files."""
    check_root(root := real_path(path), call.home)
    usual = slug(root.name).lstrip("_-")[:48] or "folder"
    return _add(call, Kind.FOLDER, name or usual, str(root), group)


@command("sources add notion")
def add_notion(
    call: Call,
    token: Annotated[str, Stdin("the connection's token", secret=True)],
    *,
    name: Name = None,
    group: Groups = None,
    api_url: ApiUrl = "https://api.notion.com",
) -> object:
    """Mirror the Notion pages that are shared with a connection."""
    return _add(call, Kind.NOTION, name or "notion", "", group, api_url, _token(token))


@command("sources add drive")
def add_drive(
    call: Call,
    folder: Annotated[str, "the link or id of a folder or a shared drive"],
    key: Annotated[str, Stdin("a service account's JSON key", secret=True)],
    *,
    name: Name = None,
    group: Groups = None,
    api_url: ApiUrl = "https://www.googleapis.com",
) -> object:
    """Mirror a Google Drive folder that is shared with a service account."""
    return _add(call, Kind.DRIVE, name or "drive", _id_in(folder), group, api_url, key)


@command("sources add slack")
def add_slack(
    call: Call,
    channel: Annotated[str, "the channel's link or id"],
    token: Annotated[str, Stdin("the token of an app that is in the channel", secret=True)],
    *,
    name: Name = None,
    group: Groups = None,
    api_url: ApiUrl = "https://slack.com/api",
) -> object:
    """Mirror a Slack channel's past. That of a private channel can be recalled only there."""
    channel = _id_in(channel)
    return _add(call, Kind.SLACK, name or f"slack-{channel}", channel, group, api_url, _token(token))


@command("sources list", reads=True)
def list_sources(call: Call) -> list[dict[str, object]]:
    """List the sources, and how their last sync went."""
    names = {agent.id: agent.name for agent in agents.every(call.db)}
    return [
        {
            "name": each.name,
            "kind": each.kind,
            "location": each.location,
            "groups": [names[agent_id] for agent_id in each.agents if agent_id in names],
            "items": mirror.count_items(call.db, each),
            "synced_at": each.synced_at,
            "problem": each.problem or None,
        }
        for each in mirror.every(call.db)
    ]


@command("sources sync", reads=True)
def sync(call: Call, name: Annotated[str | None, "all if left out"] = None) -> list[dict[str, object]]:
    """Bring sources up to date now. A running host does it every hour."""
    results = [_sync(call, each) for each in ([mirror.named(call.db, name)] if name else mirror.every(call.db))]
    if failed := [f"{each['name']}: {each['problem']}" for each in results if each["problem"]]:
        raise ProblemsFoundError("\n".join(failed), results)
    return results


@command("sources remove")
def remove(call: Call, name: str) -> str:
    """Take a source's text out of the archive, and its token out of the vault."""
    source = mirror.named(call.db, name)
    with _lock(call, source).hold():
        mirror.remove(call.db, source)
        call.vault.delete(source.secret)
    return f"Removed {name}."


def _token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise InvalidError("Standard input must hold the token, and nothing else.")
    return text.strip()


def _id_in(link: str) -> str:
    if match := re.fullmatch(r"(?:https://[^?#]*/)?([\w-]+)/?(?:\?.*)?", link.strip(), re.ASCII):
        return match[1]
    raise InvalidError(f"{link!r} is neither an id nor a link that ends in one.")


def _add(
    call: Call, kind: Kind, name: str, location: str, groups: list[str] | None, api_url: str = "", secret: str = ""
) -> object:
    with call.db.transaction():
        source = register(call, kind, name, location, groups, api_url)
        call.db.update("sources", source.id, tried_at=call.now)
    if secret:
        call.vault.set(source.secret, secret)
    return sync.function(call, source.name)


def check_root(root: Path, home: Home) -> None:
    if not root.is_dir():
        raise InvalidError(f"{root} is not a folder.")
    if root == home.root or root.is_relative_to(home.data):
        raise RefusedError(f"{root} holds NanoClaw's own data, private chats included. Choose another folder.")


def register(call: Call, kind: Kind, name: str, location: str, groups: list[str] | None, api_url: str) -> Source:
    """Store a source. Adding it again gives it new agents."""
    db, name, api_url = call.db, folder_name(name), api_url.rstrip("/")
    agent_ids = sorted({call.agent(group).id for group in groups}) if groups else [call.agent(None).id]
    if kind is not Kind.FOLDER and not re.fullmatch(r"https?://[\w.:\[\]-]+(/\S*)?", api_url):
        raise InvalidError(f"--api-url: {api_url!r} is not an address such as https://example.com.")
    with db.transaction():
        if name not in (each.name for each in mirror.every(db)):
            db.insert("sources", name=name, kind=kind, location=location, api_url=api_url, agents_json=agent_ids)
        source = mirror.named(db, name)
        if (source.kind, source.location, source.api_url) != (kind, location, api_url):
            raise RefusedError(f"Another source is called {name!r}. Give this one a --name.")
        mirror.set_agents(db, source, agent_ids)
    return source


def _sync(call: Call, source: Source) -> dict[str, object]:
    from nanoclaw.features.recall.sources.connect import connect  # Its HTTP client is slow to import.

    synced = mirror.Synced()
    with _lock(call, source).hold():
        try:
            with connect(call.home, call.vault, call.clock, source) as origin, bar(source.name) as progress:
                synced = mirror.sync(readers.archive_of(call), source, origin, progress)
            call.db.update("sources", source.id, synced_at=call.now)
            unread = synced.problems
            problem = (
                f"{mirror.PARTLY} {unread.count} could not be read. {' '.join(unread.first)}" if unread.count else ""
            )
        except (UserError, OSError, ValidationError) as error:
            problem = f"The sync stopped, and nothing was deleted. {error}"
        problem = call.vault.redact(problem)
        call.db.update("sources", source.id, tried_at=call.now, problem=problem)
    counts = {"changed": synced.changed, "unchanged": synced.unchanged, "deleted": synced.deleted}
    return {"name": source.name, **counts, "problem": problem or None}


def _lock(call: Call, source: Source) -> FileLock:
    refusal = f"{source.name} is being synced. Try again when that is done."
    return FileLock(call.home.data / f"source-{source.id}.lock", refusal)
