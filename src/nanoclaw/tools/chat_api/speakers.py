"""Whom a token chats as, and which agents it reaches."""

import hashlib
from dataclasses import dataclass

from nanoclaw.core.channels.local import API, HTTP, OWNER_HANDLE
from nanoclaw.core.errors import NotFoundError
from nanoclaw.core.store import agents, users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.users import Role, User
from nanoclaw.tools.chat_api import store
from nanoclaw.tools.chat_api.store import Token


@dataclass(frozen=True)
class Speaker:
    """The account that a request chats from. The first of its `agents` is the default."""

    channel: str
    handle: str
    agents: list[Agent]
    admin: bool = True

    def agent(self, name: str | None) -> Agent:
        if found := next((each for each in self.agents if name is None or each.name == name.lower()), None):
            return found
        known = ", ".join(each.name for each in self.agents) or "none"
        raise NotFoundError(f"This token reaches no agent named {(name or '')[:80]!r}. It reaches: {known}.")


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def holder_of(db: Database, token: Token) -> User | None:
    """Return the token's person, unless they were removed or its account has passed to someone else."""
    user = users.identify(db, API, token.handle)
    return user if user and user.uid == token.user_uid and user.role is not Role.STRANGER else None


def speaker_for(db: Database, secret: str) -> Speaker | None:
    """Return who a chat token chats as. A member reaches the agent of their direct chats, and an admin all."""
    if not ((token := store.find_token(db, digest_of(secret))) and (user := holder_of(db, token))):
        return None
    reached = sorted(agents.every(db), key=lambda each: each.id != (token.agent_id or user.talks_to))
    return Speaker(API, token.handle, reached if user.admin and not token.agent_id else reached[:1], user.admin)


def operator(db: Database) -> Speaker:
    return Speaker(HTTP, OWNER_HANDLE, agents.every(db))
