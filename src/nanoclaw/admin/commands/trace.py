"""Show what happened to one message."""

from collections.abc import Iterator
from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.render import layout, table
from nanoclaw.core.errors import NotFoundError, UsageError
from nanoclaw.core.store import audit, chats, messages, requests, turns
from nanoclaw.core.store.ids import MessageId
from nanoclaw.core.store.messages import Message
from nanoclaw.core.store.requests import Outcome, Request
from nanoclaw.features.delegation import store as delegations
from nanoclaw.features.delegation.store import Work


def _show(trace: dict[str, Any]) -> str:
    head = {key: value for key, value in trace.items() if key not in ("events", "tree") and value}
    steps = {"TIME": "time", "+MS": "ms", "AGENT": "agent", "STEP": "kind", "DETAIL": "detail", "OUTCOME": "outcome"}
    parts = [layout(head), table(trace["events"], steps)]
    if len(trace["tree"]) > 1:
        rows = [each | {"who": _branch(each["depth"]) + each["agent"]} for each in trace["tree"]]
        columns = {"AGENT": "who", "ON": "kind", "+MS": "ms", "TOOK MS": "took_ms", "CALLS": "calls", "USD": "usd"}
        parts.insert(1, table(rows, columns | {"OUTCOME": "outcome"}))
    return "\n\n".join(parts)


def _branch(depth: int) -> str:
    return "│ " * (depth - 1) + "└ " if depth else ""


@command("trace", reads=True, show=_show, console=True)
def trace(
    call: Call,
    message_id: Annotated[str | None, "the id that its channel gave it; the latest message if left out"] = None,
    *,
    chat: Annotated[str | None, "needed when several chats have that id"] = None,
) -> dict[str, object]:
    """Show what happened to a message, and all that agents asked of each other for it, with times and cost."""
    message = _find(call, message_id, chat)
    made = requests.of_message(call.db, message.id)
    # A message that joined a turn shares the steps of the one that opened it.
    related = {message.id, *filter(None, (turns.opener(call.db, request.turn_id) for request in made))}
    followed = [each for start in related for each in delegations.consequences(call.db, start)]
    return {
        "id": message.platform_id,
        "chat": chats.get(call.db, message.chat_id).label,
        "from": message.author,
        "text": chats.for_operator(call.db, message.chat_id, message.text),
        "outcome": ", ".join(request.outcome or "open" for request in made),
        "reason": " ".join(_reason(call, request) for request in made).strip(),
        "usd": round(delegations.spent(call.db, "message_id", followed).usd, 6),
        "tree": _tree(call, message, followed),
        "events": [
            {**vars(entry), "ms": round((entry.time - message.created_at).total_seconds() * 1000)}
            for entry in audit.of_messages(call.db, followed)
        ],
    }


def _reason(call: Call, request: Request) -> str:
    """Return why a request ended. That of a failure may quote a script or the model, and so a person's mail."""
    failed = request.outcome is Outcome.FAILED
    return chats.for_operator(call.db, request.chat_id, request.reason) if failed else request.reason


def _tree(call: Call, message: Message, followed: list[MessageId]) -> list[dict[str, object]]:
    """Return each turn's work, with what it asked of others beneath it. Its cost leaves theirs out."""
    works = delegations.works(call.db, followed)

    def branch(work: Work, depth: int) -> Iterator[dict[str, object]]:
        yield {
            "depth": depth,
            **{name: getattr(work, name) for name in ("agent", "kind", "outcome", "calls")},
            "ms": round((work.created_at - message.created_at).total_seconds() * 1000),
            "took_ms": round(((work.ended_at or call.now) - work.created_at).total_seconds() * 1000),
            "usd": round(work.usd, 6),
        }
        for each in works:
            if (each.asker_id, each.cause_id) == (work.session_id, work.message_id):
                yield from branch(each, depth + 1)

    return [row for work in works if work.cause_id is None for row in branch(work, 0)]


def _find(call: Call, message_id: str | None, chat: str | None) -> Message:
    found = messages.latest(call.db) if message_id is None else messages.with_platform_id(call.db, message_id)
    places = {message: chats.get(call.db, message.chat_id) for message in found}
    found = [message for message, place in places.items() if chat in (None, place.address, place.label)]
    if not found and places:
        raise NotFoundError(f"That message is not in {chat}. `ncl sessions messages` lists the latest, with their ids.")
    if not found:
        raise NotFoundError(f"No message has the id {message_id!r}." if message_id else "There is no message yet.")
    if len(found) > 1:
        labels = ", ".join(places[message].label for message in found[-10:])
        raise UsageError(f"Several chats have a message {message_id!r}. Pick one with --chat: {labels}.")
    return found[0]
