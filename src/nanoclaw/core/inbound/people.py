"""Recognising people, giving them roles, and letting strangers in."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from nanoclaw.core.channels.local import LOCAL_CHANNELS, OWNER_HANDLE
from nanoclaw.core.channels.protocol import SenderTrust
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.inbound.engagement import has_rights
from nanoclaw.core.inbound.wiring import session_of, wire
from nanoclaw.core.outbound.admins import notify_admins
from nanoclaw.core.store import admissions, agents, chats, messages, requests, turns, users, wirings
from nanoclaw.core.store.admissions import AccessRequest
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.chats import Chat
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.messages import Message, Place
from nanoclaw.core.store.requests import Kind, Outcome
from nanoclaw.core.store.users import Role, User
from nanoclaw.core.text import fenced, inert

CARDS_AN_HOUR = 5
WORDS_KEPT = timedelta(days=7)
MAX_EXCERPT = 300
MAX_AGENT_BUTTONS = 8
MAX_NAME = 100


def plain_name(name: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in name[:MAX_NAME]).split())


def recognise(db: Database, now: datetime, channel: str, handles: Sequence[str], name: str) -> User:
    """Return the user behind ids that the platform says are one person's. A new one is a stranger."""
    known = {handle: users.identify(db, channel, handle) for handle in handles}
    user = min(filter(None, known.values()), key=lambda each: (list(Role).index(each.role), each.id), default=None)
    user = user or users.add(db, plain_name(name) or plain_name(handles[0]), Role.STRANGER, now)
    for handle, linked in known.items():
        if linked != user:
            link(db, user, channel, handle)
    return user


def link(db: Database, user: User | None, channel: str, handle: str) -> None:
    """Give an identity to a user, or to nobody."""
    if channel in LOCAL_CHANNELS:
        raise RefusedError(f"Whoever uses the {channel} channel is the owner. That cannot be changed.")
    # Cards must not go on reaching a chat that is someone else's now. Their other chats come back as they write.
    if earlier := users.identify(db, channel, handle):
        chats.forget_reader(db, channel, earlier.id)
    if user:
        users.link(db, user.id, channel, handle)
    else:
        users.unlink(db, channel, handle)


def set_role(db: Database, now: datetime, user: User, role: Role) -> None:
    """Change a user's role.

    A turn that is running with rights that they lose is cut off, and starts again with those that are left.
    """
    if user.role is Role.OWNER and role is not Role.OWNER:
        heir = next((each for each in users.every(db) if each.role is Role.OWNER and each.id != user.id), None)
        if heir is None:
            raise RefusedError(f"{user.name} is the last owner. Make someone else an owner first.")
        for channel in LOCAL_CHANNELS:
            users.link(db, heir.id, channel, OWNER_HANDLE)
            chats.give_all(db, channel, heir.id)
    db.update("users", user.id, role=role)
    if role is Role.STRANGER or (user.admin and role is Role.MEMBER):
        waiting = requests.open_of(db, user.id)
        for request in waiting:
            if request.session_id and request.turn_id:
                turns.end_all(db, request.session_id, now)
        if role is Role.STRANGER:
            requests.end(db, now, waiting, Outcome.STOPPED, f"{user.name} was removed")
            admissions.put_access_request(db, user.id, AccessRequest(None, "", now))


def request_access(db: Database, now: datetime, user: User, chat: Chat, message: Message, text: str) -> None:
    """Ask the admins about a stranger, once. In a flood nobody is asked, and a later message may try again."""
    if (
        admissions.access_request_of(db, user.id)
        or admissions.access_requests_since(db, now - timedelta(hours=1)) >= CARDS_AN_HOUR
    ):
        return
    admissions.put_access_request(db, user.id, AccessRequest(message.id, text, now))
    names = list(dict.fromkeys(agent.name for agent in (*chats.wired_agents(db, chat.id), *agents.every(db))))
    allow = [f"/allow {user.id} {name}" for name in names[:MAX_AGENT_BUTTONS]]
    said = fenced(inert(f"{user.name} ({chat.channel}:{plain_name(message.sender)})\n\n{text[:MAX_EXCERPT]}"))
    how = f"Answer `/allow {user.id} AGENT` to let them talk to {' or '.join(names)}, or `/ignore {user.id}`."
    notify_admins(db, now, f"**A stranger wrote**\n{said}\n{how}", (*allow, f"/ignore {user.id}"))


def let_in(db: Database, now: datetime, user: User, agent: Agent) -> None:
    """Make them a member whose direct chats go to this agent, and hand it the message that they are waiting on."""
    if user.role is Role.STRANGER:
        set_role(db, now, user, Role.MEMBER)
    db.update("users", user.id, talks_to=agent.id)
    for chat in chats.direct_with(db, user.id):
        wirings.make_default(db, wire(db, chat, agent.id))
    waiting = admissions.access_request_of(db, user.id)
    admissions.drop_access_request(db, user.id)
    if waiting and waiting.message_id:
        first = messages.get(db, waiting.message_id)
        chat = chats.get(db, first.chat_id)
        wiring = wire(db, chat, agent.id)
        if chat.direct and has_rights(SenderTrust(first.standing)):
            wirings.make_default(db, wiring)
            db.update("chats", chat.id, user_id=user.id, active_at=first.created_at)
        if waiting.text:
            rights = user if has_rights(SenderTrust(first.standing)) else None
            session = session_of(db, now, wiring, chat, first.thread, rights)
            requests.add(db, _again(db, now, first, waiting.text, rights).id, Kind.MESSAGE, session.id)


def _again(db: Database, now: datetime, first: Message, text: str, user: User | None) -> Message:
    """Store an ignored message anew, with its words and its id on the platform. The old row keeps its outcome."""
    db.update("messages", first.id, platform_id=None)
    return messages.add(
        db,
        now,
        Place(first.chat_id, first.thread),
        messages.Role.USER,
        text,
        author=first.author,
        user_id=user.id if user else None,
        platform_id=first.platform_id,
        sender=first.sender,
        standing=first.standing,
    )
