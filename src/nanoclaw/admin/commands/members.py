"""Choose who may talk to an agent in a direct chat."""

from typing import Annotated, Literal

from nanoclaw.admin.commands.users import Who
from nanoclaw.admin.removal import remove_person
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Group, command
from nanoclaw.core.commands.labels import ensure_user, is_channel_name
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, UsageError
from nanoclaw.core.inbound import people
from nanoclaw.core.store import admissions, agents, users
from nanoclaw.core.store.users import Role
from nanoclaw.features.memory.folders import people_folder

Workspace = Annotated[str, "a channel, such as slack: all its full members, and no guest"]


@command("members list", reads=True, console=True)
def list_members(call: Call) -> list[dict[str, object]]:
    """List who is admitted, and the agent that their direct chats get."""
    names = {agent.id: agent.name for agent in agents.every(call.db)}
    admitted: list[dict[str, object]] = [
        {"id": user.id, "name": user.name, "role": user.role, "group": user.talks_to and names[user.talks_to]}
        for user in users.every(call.db)
        if user.role is not Role.STRANGER
    ]
    return admitted + [
        {"id": None, "name": channel, "role": "workspace", "group": names[agent_id]}
        for channel, agent_id in admissions.workspaces(call.db).items()
    ]


@command("members add", console=True)
def add(call: Call, user: Who = "", *, workspace: Workspace = "", group: Group = None) -> str:
    """Let a person, or a whole workspace, talk to an agent."""
    _need_one(user, workspace)
    agent = call.agent(group)
    if workspace:
        if not is_channel_name(workspace):
            raise InvalidError(f"workspace: {workspace!r} is not the name of a channel, such as slack.")
        admissions.admit_workspace(call.db, workspace, agent.id)
        return f"Every full member of {workspace} may now talk to {agent.name}."
    with call.db.transaction():
        people.let_in(call.db, call.now, person := ensure_user(call, user), agent)
    return f"User {person.id} may now talk to {agent.name}."


@command("members remove", console=True, fresh_login=True)
def remove(call: Call, user: Who = "", *, workspace: Workspace = "") -> str:
    """Make a person a stranger again, without their notes and conversations, or stop admitting a workspace."""
    _need_one(user, workspace)
    if workspace:
        if not admissions.drop_workspace(call.db, workspace):
            raise NotFoundError(f"The workspace {workspace!r} is not admitted. `ncl members list` shows who is.")
        return f"{workspace} is no longer admitted as a whole."
    with call.db.transaction():
        people.set_role(call.db, call.now, person := users.named(call.db, user), Role.STRANGER)
        remove_person(call, person)
    notes = people_folder(call.home) / person.uid
    said = f"{person.name} is a stranger now. A wired group or an admitted workspace still lets them in."
    return f"{said} If they are added again, they start afresh." + (f"\nKept: {notes}" if notes.exists() else "")


@command("members ignore", console=True)
def ignore(call: Call, user: Who) -> str:
    """Say no to a stranger's card. Their waiting message is forgotten, and they raise no other card."""
    with call.db.transaction():
        if (person := users.named(call.db, user)).role is not Role.STRANGER:
            raise RefusedError(f"User {person.id} has been let in. `ncl members remove {person.id}` undoes that.")
        if asked := admissions.access_request_of(call.db, person.id):
            admissions.put_access_request(
                call.db, person.id, admissions.AccessRequest(asked.message_id, "", asked.time)
            )
    return f"User {person.id} stays a stranger."


@command("members household", console=True, fresh_login=True)
def household(call: Call, state: Literal["on", "off"] | None = None, *, group: Group = None) -> str:
    """Show or set whether an agent's members trust each other, so that their direct chats are not kept private."""
    agent = call.agent(group)
    if state:
        call.db.update("agents", agent.id, household=state == "on")
    if admissions.is_household(call.db, agent.id):
        return f"{agent.name} serves a household: what members do in direct chats may show in its other chats."
    return f"{agent.name} keeps its members' direct chats private."


def _need_one(user: str, workspace: str) -> None:
    if bool(user) == bool(workspace):
        raise UsageError("Give either a user or --workspace.")
