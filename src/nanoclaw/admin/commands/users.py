"""Manage people, and their accounts on the platforms."""

from typing import Annotated

from nanoclaw.admin.removal import hand_over_account
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.labels import split_label
from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.core.inbound import people
from nanoclaw.core.store import users
from nanoclaw.core.store.users import Role, User

Who = Annotated[str, "a user's number, CHANNEL:ID or name"]
Identity = Annotated[str, "CHANNEL:ID, such as telegram:12345"]


def view(call: Call, user: User) -> dict[str, object]:
    return {"id": user.id, "name": user.name, "role": user.role, "identities": users.identities(call.db, user.id)}


@command("users list", reads=True, console=True)
def list_users(call: Call, *, all: Annotated[bool, "strangers too"] = False) -> list[dict[str, object]]:
    """List the people that are known."""
    return [view(call, user) for user in users.every(call.db) if all or user.role is not Role.STRANGER]


@command("users create", console=True)
def create(call: Call, name: str) -> dict[str, object]:
    """Make a member. `ncl pair --user` then gives them a way in."""
    return view(call, users.add(call.db, _name(name), Role.MEMBER, call.now))


@command("users update", console=True)
def update(call: Call, user: Who, *, name: str) -> str:
    """Change the name by which agents know someone."""
    call.db.update("users", users.named(call.db, user).id, name=_name(name))
    return f"They are now called {_name(name)}."


@command("users link", console=True, fresh_login=True)
def link(call: Call, user: Who, identity: Identity) -> dict[str, object]:
    """Say that an account is this user's."""
    with call.db.transaction():
        person, account = users.named(call.db, user), split_label(identity.strip())
        hand_over_account(call, *account, person)
        people.link(call.db, person, *account)
    return view(call, person)


@command("users unlink", console=True, fresh_login=True)
def unlink(call: Call, identity: Identity) -> str:
    """Make an account a stranger's again."""
    channel, _, handle = identity.strip().partition(":")
    with call.db.transaction():
        if not users.identify(call.db, channel, handle):
            raise NotFoundError(f"Nobody has the account {identity!r}. `ncl users list` shows them.")
        hand_over_account(call, channel, handle, None)
        people.link(call.db, None, channel, handle)
    return f"{identity} is a stranger now."


def _name(name: str) -> str:
    if plain := people.plain_name(name):
        return plain
    raise InvalidError("name: it is empty.")
