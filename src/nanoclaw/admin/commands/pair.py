"""Link a chat account to a user."""

from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.inbound.pairing import LIFETIME, new_code
from nanoclaw.core.store import agents, users


def _show(data: dict[str, Any]) -> str:
    return (
        f"Send this code to the bot in a direct chat, within {LIFETIME.seconds // 60} minutes:\n\n"
        f"    {data['code']}\n\nWhoever sends it is {data['user']} ({data['role']}), and talks to {data['group']}."
    )


@command("pair", reads=True, show=_show, console=True, fresh_login=True)
def pair(
    call: Call,
    *,
    user: Annotated[str | None, "whom the sender becomes; the owner if left out"] = None,
    group: Annotated[str | None, "the agent that the chat is wired to; the first if left out"] = None,
) -> dict[str, object]:
    """Make a code that links a chat account to the owner, or to another user."""
    person = users.owner(call.db) if user is None else users.named(call.db, user)
    if person is None or person.role is users.Role.STRANGER:
        raise RefusedError("Only a member can be paired. Make one with `ncl users create NAME`.")
    agent = call.only(group) or (agents.get(call.db, person.talks_to) if person.talks_to else agents.first(call.db))
    return {
        "code": new_code(call.db, call.now, person.id, agent.id),
        "user": person.name,
        "role": person.role,
        "group": agent.name,
        "expires_at": call.now + LIFETIME,
    }
