"""Puts the past of a removed agent, chat or person out of reach of whoever later has that name or account."""

from dataclasses import dataclass
from datetime import datetime

from nanoclaw.core.feature import hooks
from nanoclaw.core.store import sessions
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.chats import Chat
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId, ChatId, UserId

_HIDE_MESSAGES = "UPDATE chats SET since = (SELECT coalesce(max(id), 0) FROM messages)"


def retire_agent(db: Database, agent: Agent) -> None:
    """Hide the messages of the chats that only it answered in. Call this while it has its wirings."""
    db.run(
        f"""{_HIDE_MESSAGES} WHERE (channel = 'terminal' AND address = ?2)
            OR id IN (SELECT chat_id FROM wirings GROUP BY chat_id HAVING min(agent_id) = ?1 AND max(agent_id) = ?1)""",
        agent.id,
        agent.name,
    )
    db.run("UPDATE chats SET name = '' WHERE channel = 'terminal' AND address = ?", agent.name)


@dataclass(frozen=True)
class Retirement:
    """A chat leaves one agent, or all.

    With `drop_work` its person has left it, and what they ordered there goes too.
    """

    chat: Chat
    agent_id: AgentId | None
    now: datetime
    reason: str
    drop_work: bool = False


def retire_chat(db: Database, leaving: Retirement) -> None:
    """End a chat's conversations, and have each feature put its past out of reach."""
    sessions.end_conversations(db, leaving.chat.id, leaving.agent_id, leaving.now, leaving.reason)
    for retire in hooks("retire"):
        retire(db, leaving)
    others = "SELECT 1 FROM wirings WHERE chat_id = ?1 AND agent_id != ?2"
    db.run(f"{_HIDE_MESSAGES} WHERE id = ?1 AND NOT EXISTS ({others})", leaving.chat.id, leaving.agent_id)


def retire_direct_chat(db: Database, now: datetime, chat: Chat, reason: str) -> None:
    """Retire the chat of someone who has left it, and drop the work that they had ordered there."""
    retire_chat(db, Retirement(chat, None, now, reason, drop_work=True))


def retire_person(db: Database, user_id: UserId) -> None:
    """Part someone from their notes, their standing grants, and their folders in every conversation."""
    db.run("DELETE FROM grants WHERE user_id = ?", user_id)
    db.run("UPDATE users SET former_uids_json = json_insert(former_uids_json, '$[#]', uid) WHERE id = ?", user_id)
    db.run("UPDATE users SET uid = lower(hex(randomblob(8))) WHERE id = ?", user_id)
    db.run("UPDATE participants SET user_id = NULL, former_user_id = user_id WHERE user_id = ?", user_id)


def direct_chats_of_account(db: Database, channel: str, handle: str) -> list[ChatId]:
    query = """SELECT id FROM chats WHERE direct AND channel = ?
               AND EXISTS (SELECT 1 FROM messages WHERE chat_id = chats.id AND sender = ?)"""
    return [row[0] for row in db.run(query, channel, handle)]
