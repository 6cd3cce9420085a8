"""Manage an agent's own skills, and the shared ones."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from nanoclaw.core.agents.folder import subfolders
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, Stdin, command
from nanoclaw.core.commands.render import table
from nanoclaw.core.errors import NotFoundError, RefusedError, TooLargeError, UsageError
from nanoclaw.core.home import read_text
from nanoclaw.core.sessions.approvals import MAX_CARD
from nanoclaw.core.store import agents, participants, revisions
from nanoclaw.core.store.agents import Agent
from nanoclaw.features.skills import built_in, collections, sources
from nanoclaw.features.skills import store as skills
from nanoclaw.features.skills.catalog import (
    SKILL_FILE,
    parse_skill,
    private_skills,
    shared_skills,
    skills_of,
)
from nanoclaw.features.skills.search import search  # noqa: F401  It is one of these commands.
from nanoclaw.features.skills.store import Event
from nanoclaw.features.skills.tree import File, Tree, listing, read_tree, refuse_credentials
from nanoclaw.features.skills.versions import SkillStore, kept_tree
from nanoclaw.protocol import layout
from nanoclaw.support.terminal import confirm

Shared = Annotated[bool, "the skills that any agent can be assigned"]
InScope = Annotated[Literal["chat", "agent"] | None, "chat: for this chat alone, as is usual; agent: for all its chats"]

MAX_PRIVATE = 20


def _show(rows: list[dict[str, str]]) -> str:
    problems = [f"{row['path']} is not in use. {row['problem']}" for row in rows if row["problem"]]
    listed = table(rows, {"NAME": "name", "PATH": "path", "DESCRIPTION": "description"}) if rows else "None."
    return "\n\n".join([listed, *problems])


@command("skills list", Access.ANYONE, reads=True, show=_show, console=True)
def list_skills(call: Call, *, group: Group = None, shared: Shared = False) -> list[dict[str, object]]:
    """List the skills, with the reason for any that did not load."""
    agent = _owner(call, group, shared)
    found = skills_of(call.home, call.db, agent, _private(call)) if agent else shared_skills(call.home)
    return [
        {
            "name": skill.name,
            "description": skill.description,
            "path": skill.inside if call.caller.scope else skill.path,
            "triggers": skill.triggers,
            "problem": skill.problem,
        }
        for skill in found
    ]


@command("skills show", reads=True, console=True)
def show(call: Call, name: str, *, group: Group = None) -> str:
    """Print a skill's SKILL.md."""
    return read_text(_skill_file(call, call.agent(group), name))


@command("skills save", console=True)
def save(call: Call, name: str, *, text: Annotated[str, Stdin("the whole SKILL.md")], group: Group = None) -> str:
    """Replace a skill's SKILL.md, and keep its other files. A shared skill changes for every agent that has it."""
    agent = call.agent(group)
    path, edited = _skill_file(call, agent, name), {SKILL_FILE: File(text.encode())}
    stores = _skill_store(call, agent), _skill_store(call, None)
    folder = stores[0].folder_for(edited, path.parent.name)  # Refuses a text that would not load.
    refuse_credentials(SKILL_FILE, text.encode())
    new_name = parse_skill(text.encode(), path.parent.name).name
    if path.parent in built_in.folders().values():
        _refuse_taken(call, agent, new_name, path)
        stores[1].put(path.parent.name, edited)
        return f"Saved as a shared skill. `ncl skills remove {new_name} --shared` brings the built-in one back."
    if new_name.casefold() != name.casefold():
        _refuse_taken(call, agent, new_name, path)
        if stores[0].root in path.parents and not stores[0].has(folder):  # Its old name is then free again.
            stores[0].put(folder, {**read_tree(path.parent), **edited})
            earlier = stores[0].retire(str(path.parent.relative_to(stores[0].root)), Event.REPLACED)
            return f"Saved as {new_name}. The earlier one is kept as version {earlier}."
    if skill_store := next((each for each in stores if each.root in path.parents), None):
        earlier = skill_store.put(str(path.parent.relative_to(skill_store.root)), {**read_tree(path.parent), **edited})
        return f"Saved. The earlier one is kept as version {earlier}."
    revisions.revise(call.db, call.home, path, text, call.caller.actor.person, call.now)
    return "Saved, as a local edit of the template's skill."


@command("skills create", console=True)
def create(call: Call, *, text: Annotated[str, Stdin("the whole SKILL.md")], group: Group = None) -> str:
    """Add a skill that is only a SKILL.md."""
    agent, tree = call.agent(group), {SKILL_FILE: File(text.encode())}
    skill_store = _skill_store(call, agent)
    folder = skill_store.folder_for(tree, "")
    refuse_credentials(SKILL_FILE, text.encode())
    _refuse_taken(call, agent, parse_skill(text.encode(), folder).name)
    if skill_store.has(folder):
        raise RefusedError(f"Another skill has the folder {folder}. Choose another name.")
    return _put(call, skill_store, folder, tree)


@command("skills add", Access.ANYONE, console=True, fresh_login=True)
def add(
    call: Call,
    source: Annotated[str, "a folder, a source that `ncl skills search` shows, or on the host a git URL[#FOLDER]"],
    *,
    group: Group = None,
    shared: Shared = False,
    scope: InScope = None,
    yes: Annotated[bool, "do not ask first"] = False,
) -> str:
    """Install a skill, or replace the one of that name.

    Its folder holds SKILL.md, and any scripts/ and references/. SKILL.md begins with these fields between two lines of
    ---: `name:`, `description:` (what it does, and when to use it), and if wanted `triggers: [phrase, phrase]`, which
    put the skill into any turn whose message has one. The steps follow in Markdown.
    """
    scope = scope or ("chat" if call.caller.scope else "agent")
    skill_store = _skill_store(call, _owner(call, group, shared), scope)
    listed = collections.resolve(call.settings.skill_collections, source)
    handed_over = call.caller.scope and not listed
    tree = _handed_over(call, source) if handed_over else sources.fetch(listed or source, SKILL_FILE)
    name = skill_store.folder_for(tree, PurePosixPath(source.removesuffix(SKILL_FILE).rpartition("#")[2]).stem)
    plan = f"{'Replace' if skill_store.has(name) else 'Add'} {name} in {skill_store.label}:\n\n{listing(tree)}"
    if not call.caller.scope:
        confirm(call, f"{plan}\n\nA skill can do all that its agent can. Install only what you trust.", yes=yes)
    elif not call.caller.admin:
        if unreadable := [path for path, file in tree.items() if file.text is None]:
            raise RefusedError(f"Only an admin can add a skill in which {unreadable[0]} is not text. Leave it out.")
        if len(plan) > MAX_CARD:
            raise TooLargeError(f"Only an admin can add a skill that is over {MAX_CARD // 1024} KB. Cut it.")
        if not (skill_store.private and call.caller.scope.private):  # There it runs for nobody but its author.
            call.need_approval("skills install", {"version": skill_store.offer(name, tree), "scope": scope}, plan)
    return _put(call, skill_store, name, tree)


@command("skills install", console=True)
def install(call: Call, version: Annotated[int, "from `ncl skills history`"], *, scope: InScope = None) -> str:
    """Install a version that was kept."""
    if not (kept := skills.version(call.db, version)):
        raise NotFoundError(f"There is no version {version}. `ncl skills history` lists them.")
    agent = agents.get(call.db, kept.agent_id) if kept.agent_id else None
    call.subjects.update([agent.name] if agent else [])
    return _put(call, _skill_store(call, agent, scope), kept.name, kept_tree(call.home, kept.id))


@command("skills remove", Access.ANYONE, console=True)
def remove(call: Call, name: str, *, group: Group = None, shared: Shared = False) -> str:
    """Take a skill out. Its last version is kept, unless it was one chat's."""
    agent, scope = _owner(call, group, shared), call.caller.scope
    own = _private(call) and _skill_store(call, agent, "chat").find(name)
    skill_store = _skill_store(call, agent, "chat" if own else None)
    if not (own and scope and scope.private):
        call.need_admin("skills remove", {"name": name})
    if not (folder := skill_store.find(name)):
        raise NotFoundError(
            f"There is no {name!r} among {skill_store.label}. A shared or built-in one goes with "
            "`ncl skills unassign`, and a template's by deleting its folder on the host."
        )
    version = skill_store.retire(folder, Event.REMOVED)
    if shared and folder not in built_in.folders():
        skills.unassign(call.db, None, folder)
    call.tell_chat(f"The skill {folder} was removed for {skill_store.person}.")
    return f"Removed {folder}." + (f" `ncl skills install {version}` on the host brings it back." if version else "")


@command(
    "skills history",
    reads=True,
    columns={"VERSION": "id", "NAME": "name", "EVENT": "event", "FOR": "person", "TIME": "time"},
    console=True,
)
def history(call: Call, *, group: Group = None, shared: Shared = False) -> list[skills.Version]:
    """List the versions that were replaced, removed or offered for approval."""
    agent = _owner(call, group, shared)
    return skills.versions(call.db, agent.id if agent else None)


@command("skills assign", Access.HELD, console=True)
def assign(call: Call, name: str, *, group: Group = None) -> str:
    """Give an agent one of the shared or built-in skills."""
    agent = call.agent(group)
    if not (folder := _skill_store(call, None).find(name) or (name if name in built_in.folders() else None)):
        raise NotFoundError(f"There is no shared skill {name!r}. `ncl skills list --shared` shows them.")
    skills.assign(call.db, agent.id, folder)
    call.tell_chat(f"The shared skill {folder} was assigned for {call.caller.actor.person}.")
    return f"{agent.name} has {folder} from its next turn."


@command("skills unassign", Access.ADMIN, console=True)
def unassign(call: Call, name: str, *, group: Group = None) -> str:
    """Take a shared or built-in skill from an agent."""
    agent = call.agent(group)
    if not skills.unassign(call.db, agent.id, _skill_store(call, None).find(name) or name):
        raise NotFoundError(f"{agent.name} has no shared skill {name!r}. `ncl skills list` shows its skills.")
    call.tell_chat(f"The shared skill {name} was taken away for {call.caller.actor.person}.")
    return f"{agent.name} no longer has {name}."


def _owner(call: Call, group: str | None, shared: bool) -> Agent | None:
    if shared and call.caller.scope:
        raise RefusedError("Only the operator manages the shared skills, on the host.")
    if shared and group:
        raise UsageError("Give either --group or --shared.")
    return None if shared else call.agent(group)


def _skill_file(call: Call, agent: Agent, name: str) -> Path:
    for skill in skills_of(call.home, call.db, agent):
        if skill.name.casefold() == name.casefold():
            return Path(skill.path)
    raise NotFoundError(f"{agent.name} has no skill {name!r}. `ncl skills list` shows its skills.")


def _refuse_taken(call: Call, agent: Agent, name: str, path: Path | None = None) -> None:
    """Refuse a name that would put a skill out of use, for this agent or for any other that has the skill at `path`."""
    lists = [skills_of(call.home, call.db, each) for each in agents.every(call.db)]
    lists.append(list(shared_skills(call.home)))
    sharing = [skill for found in lists if any(Path(skill.path) == path for skill in found) for skill in found]
    for skill in (*skills_of(call.home, call.db, agent), *sharing):
        if skill.name.casefold() == name.casefold() and Path(skill.path) != path:
            raise RefusedError(f"There is already a skill called {skill.name}. Choose another name.")


def _private(call: Call) -> Path | None:
    return private_skills(call.home, call.caller.scope) if call.caller.scope else None


def _skill_store(call: Call, agent: Agent | None, scope: str | None = None) -> SkillStore:
    private = _private(call) if scope == "chat" else None
    if scope == "chat" and not private:
        raise UsageError("No skill can be kept private here. If it is meant for everyone, give --scope agent.")
    return SkillStore(call.db, call.home, agent, call.caller.actor.person, call.now, private)


def _handed_over(call: Call, source: str) -> Tree:
    scope = call.caller.scope
    assert scope
    path = PurePosixPath(source.removesuffix(SKILL_FILE))
    person = participants.ensure(call.db, scope.session.conversation_id, call.caller.actor.user_id)
    writable = {
        layout.WORK: person.work_folder(call.home),
        layout.SESSION: person.session_folder(call.home, scope.session.id),
        layout.AGENT: call.folder(scope.agent).files,
    }
    for inside, root in writable.items():
        if PurePosixPath(inside) in path.parents:
            return read_tree(root, str(path.relative_to(inside)))
    raise UsageError(f"Give the full path of a folder that you wrote under {' or '.join(writable)}.")


def _readers(call: Call, skill_store: SkillStore) -> str:
    if not skill_store.private:
        agent = skill_store.agent.name if skill_store.agent else "an agent that is given it"
        return f"Everyone who talks to {agent} can read it."
    alone = call.caller.scope and call.caller.scope.private
    return f"Only {skill_store.person if alone else 'the people in this chat'} can read it."


def _put(call: Call, skill_store: SkillStore, name: str, tree: Tree) -> str:
    done = "replaced" if skill_store.has(name) else "added"
    if skill_store.private and done == "added" and len(subfolders(skill_store.root)) >= MAX_PRIVATE:
        raise TooLargeError(f"This chat has {MAX_PRIVATE} skills of its own. Remove one first.")
    earlier = skill_store.put(name, tree)
    call.tell_chat(f"The skill {name} was {done} for {skill_store.person}. {_readers(call, skill_store)}")
    next_step = (
        "It applies from the next turn." if skill_store.agent else f"Give it to an agent: `ncl skills assign {name}`."
    )
    kept = f" The earlier one is kept as version {earlier}." if earlier else ""
    return f"Installed {name}. {_readers(call, skill_store)} {next_step}{kept}"
