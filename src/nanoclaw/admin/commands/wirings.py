"""Choose which agents answer in which chats, and how."""

from typing import Annotated, Literal

from nanoclaw.admin.removal import archive_now, leave_chat
from nanoclaw.core.channels.local import LOCAL_CHANNELS
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Group, command
from nanoclaw.core.commands.labels import ensure_chat
from nanoclaw.core.errors import NotFoundError, RefusedError, UsageError
from nanoclaw.core.inbound.engagement import check_pattern
from nanoclaw.core.inbound.wiring import greet, unwire, wire
from nanoclaw.core.model_names import check_name
from nanoclaw.core.sessions.caller import kept_apart
from nanoclaw.core.store import chats, routing, users, wirings
from nanoclaw.core.store.messages import Place
from nanoclaw.core.store.wirings import Chatter, Engage, Isolation, Wiring

ChatName = Annotated[str, "CHANNEL:ID, as `ncl messaging-groups list` shows it"]
EngageFlag = Annotated[Engage | None, "on a mention (the default); also the rest of that thread; also on --pattern"]
PatternFlag = Annotated[str | None, "a regular expression, searched for without regard to case"]
ChatterFlag = Annotated[Chatter | None, "keep what is not addressed to the agent as context (the default), or drop it"]
SessionFlag = Annotated[Isolation | None, "one for the chat (the default), one per thread, or the agent's shared one"]
DefaultFlag = Annotated[bool, "this agent answers when no other is named"]


def _view(call: Call, wiring: Wiring) -> dict[str, object]:
    return {
        "chat": chats.get(call.db, wiring.chat_id).label,
        "group": wiring.agent,
        "engage": wiring.engage,
        "pattern": wiring.pattern or None,
        "chatter": wiring.chatter,
        "session": wiring.session,
        "default": wirings.of_chat(call.db, wiring.chat_id)[0].id == wiring.id,
        "route": "default" if routing.model_of(call.db, wiring.chat_id) is None else "description",
    }


@command("wirings list", reads=True, console=True)
def list_wirings(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List which agent answers in which chat."""
    only = call.only(group)
    return [_view(call, each) for each in wirings.every(call.db) if only is None or each.agent_id == only.id]


@command("wirings create", console=True)
def create(
    call: Call,
    chat: ChatName,
    *,
    group: Group = None,
    engage: EngageFlag = None,
    pattern: PatternFlag = None,
    chatter: ChatterFlag = None,
    session: SessionFlag = None,
    default: DefaultFlag = False,
) -> str:
    """Wire a chat to an agent. Everyone in a wired group may talk to it there."""
    in_chat = bool(call.caller.actor.message_id)
    if in_chat and not group and len(known := call.agents(None)) > 1:
        raise UsageError(f"Say which agent: {' or '.join(f'`/wire {each.name}`' for each in known)}.")
    agent = call.agent(group)
    with call.db.transaction():
        try:
            place = chats.named(call.db, chat)
        except NotFoundError:
            if ":" not in chat:
                raise
            place = ensure_chat(call, chat)
        new = wirings.find(call.db, place.id, agent.id) is None
        wiring = _change(call, wire(call.db, place, agent.id), engage, pattern, chatter, session, default)
        if new:
            greet(call.db, call.home, call.now, wiring, Place(place.id))
    if not chats.heard_from(call.db, place.id):
        return f"{place.label} is wired to {agent.name}. No message has come from it yet, so check its id."
    who = "" if place.direct else f" Everyone in it may talk to @{agent.name}{'' if in_chat else ' there'}."
    if wiring.session is Isolation.SHARED:
        who += f" What is said and made there can now be read in {', '.join(_sharing(call, wiring))}."
    return f"{'This chat' if in_chat else place.label} is wired to {agent.name}.{who}"


@command("wirings update", console=True)
def update(
    call: Call,
    chat: ChatName,
    *,
    group: Group = None,
    engage: EngageFlag = None,
    pattern: PatternFlag = None,
    chatter: ChatterFlag = None,
    session: SessionFlag = None,
    default: DefaultFlag = False,
) -> dict[str, object]:
    """Change how an agent answers in a chat. Each session keeps its history, so a change can be undone."""
    with call.db.transaction():
        wiring = _change(call, _find(call, chat, group), engage, pattern, chatter, session, default)
    return _view(call, wiring) | ({"readable_in": _sharing(call, wiring)} if session is Isolation.SHARED else {})


@command("wirings route")
def route(
    call: Call,
    chat: ChatName,
    *,
    by: Annotated[Literal["description", "default"], "who gets a message for the bot that names no agent"],
    model: Annotated[str | None, "a cheap one to choose with; by default the one in nanoclaw.toml"] = None,
) -> str:
    """Have a model pick among a chat's agents by their descriptions, or go back to the default agent."""
    place = chats.named(call.db, chat)
    if model:
        if by == "default":
            raise UsageError("model: one is needed only to route by description.")
        check_name(model)
    routing.set_model(call.db, place.id, (model or "") if by == "description" else None)
    who = "the agent whose description fits" if by == "description" else "the default agent"
    return f"In {place.label}, a message that names no agent goes to {who}."


@command("wirings delete", console=True)
def delete(call: Call, chat: ChatName, *, group: Group = None) -> str:
    """Take an agent out of a chat. If it is wired there again, it starts afresh."""
    wiring = _find(call, chat, group)
    archive_now(call)
    with call.db.transaction():
        unwire(call.db, call.now, wiring, "the chat was unwired")
        kept = leave_chat(call.db, call.home, call.agent(wiring.agent), chats.get(call.db, wiring.chat_id), call.now)
    return "\n".join([f"{wiring.agent} no longer answers in {chat}.", *(f"Kept: {path}" for path in kept)])


def _sharing(call: Call, wiring: Wiring) -> list[str]:
    """Return the chats that are in the agent's shared session."""
    sharing = (w for w in wirings.every(call.db) if w.agent_id == wiring.agent_id and w.session is Isolation.SHARED)
    return [chats.get(call.db, each.chat_id).label for each in sharing]


def _find(call: Call, chat: str, group: str | None) -> Wiring:
    only = call.only(group)
    found = [w for w in wirings.of_chat(call.db, chats.named(call.db, chat).id) if not only or w.agent_id == only.id]
    if len(found) > 1 and call.caller.actor.message_id:
        raise UsageError(f"Say which agent: {' or '.join(f'`/unwire {each.agent}`' for each in found)}.")
    if len(found) > 1:
        raise UsageError(f"Say which agent with --group: {', '.join(each.agent for each in found)}.")
    if not found:
        raise NotFoundError(f"{chat} is not wired to {group or 'an agent'}. `ncl wirings list` shows what is.")
    call.subjects.add(found[0].agent)
    return found[0]


def _change(
    call: Call,
    wiring: Wiring,
    engage: Engage | None,
    pattern: str | None,
    chatter: Chatter | None,
    session: Isolation | None,
    default: bool,
) -> Wiring:
    engage = engage or (Engage.PATTERN if pattern else wiring.engage)
    if pattern is None and engage is Engage.PATTERN:
        pattern = wiring.pattern
    if bool(pattern) != (engage is Engage.PATTERN):
        raise UsageError("--engage pattern and --pattern go together.")
    check_pattern(pattern or "")
    chat = chats.get(call.db, wiring.chat_id)
    # A local chat is the owner's, even before anyone has written there.
    user = users.owner(call.db) if chat.channel in LOCAL_CHANNELS else users.get(call.db, chat.user_id)
    if session is Isolation.SHARED and kept_apart(chat, user, household=wiring.household):
        raise RefusedError(
            f"{chat.label} is a private chat, and a shared session would carry it into others. "
            "If its people trust each other, run `ncl members household on` first."
        )
    changes = {"chatter": chatter or wiring.chatter, "session": session or wiring.session}
    call.db.update("wirings", wiring.id, engage=engage, pattern=pattern or "", **changes)
    if default:
        wirings.make_default(call.db, wiring)
    return wirings.get(call.db, wiring.id) or wiring
