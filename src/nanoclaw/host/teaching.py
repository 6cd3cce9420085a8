"""Who comes to read a new note, and how an admin is asked to adopt one."""

from datetime import datetime
from hashlib import sha256

from nanoclaw.agents.memory.folders import Scope
from nanoclaw.agents.memory.note import Type
from nanoclaw.channels.local import LOCAL_CHANNELS
from nanoclaw.errors import RefusedError
from nanoclaw.host.caller import Caller, Scene
from nanoclaw.host.petitions import MAX_PENDING, petition
from nanoclaw.store import approvals
from nanoclaw.store.approvals import Approval, Ask, Kind
from nanoclaw.store.database import Database

SHARE = "memory share"
FOR_ALL = "all"
MAX_OFFERS = MAX_PENDING // 2  # So that a conversation can still ask for other things.


def default_scope(scene: Scene, kind: Type, existing: Scope | None) -> Scope:
    """Where a note goes when the agent names no scope. `existing` is that of the note that has its name now."""
    if scene.user is None:
        return Scope.AGENT
    if scene.private or (kind is Type.USER and (scene.chat.direct or not scene.admin)):
        return Scope.PERSON
    if scene.admin and existing:
        return existing
    about_work = kind in (Type.FEEDBACK, Type.REFERENCE)
    return Scope.AGENT if about_work or scene.household or not scene.chat.direct else Scope.PERSON


def provenance(caller: Caller, now: datetime) -> dict[str, str]:
    who, where = caller.actor.person, "the host"
    if scene := caller.scene:
        who = f"{who} (user {scene.user.id})" if scene.user else "nobody"
        # On many platforms a direct chat's address is a telephone number, and a note may be read by all.
        hidden = scene.chat.direct and scene.chat.channel not in LOCAL_CHANNELS
        chat = f"a direct chat on {scene.chat.channel}" if hidden else scene.chat.label
        where = f"{f'the task {scene.session.task}' if scene.session.task else chat}, message {caller.actor.message_id}"
    return {"taught_by": who, "taught_in": where, "taught_at": now.isoformat(timespec="seconds")}


def version_of(name: str, text: str, to: Scope) -> str:
    return sha256(f"{name}\n{to}\n{text}".encode()).hexdigest()


def offer(db: Database, now: datetime, caller: Caller, arguments: dict[str, str], card: str) -> Approval:
    """Ask the admins to run `memory share` with these arguments. No standing grant can cover it."""
    session_id = caller.actor.session_id
    waiting = [each for each in approvals.pending(db, now) if each.session_id == session_id]
    if sum(each.payload.get("command") == SHARE for each in waiting) >= MAX_OFFERS:
        raise RefusedError(f"{MAX_OFFERS} notes wait for an admin already. Offer it later with `ncl {SHARE}`.")
    title = "adopt a note for all agents"
    if arguments["to"] == Scope.AGENT:
        title = f"adopt a note for this agent or, approved with the reason `{FOR_ALL}`, for all agents"
    ask = Ask(Kind.COMMAND, title, card, arguments["version"], payload={"command": SHARE, "arguments": arguments})
    approval = petition(db, now, caller, ask)
    assert approval
    return approval


def answer_to(db: Database, caller: Caller, version: str) -> Approval | None:
    """The yes under which that offer is being carried out."""
    query = "SELECT * FROM approvals WHERE session_id = ? AND fingerprint = ? AND used ORDER BY id DESC LIMIT 1"
    return db.one(Approval, query, caller.actor.session_id, version)
