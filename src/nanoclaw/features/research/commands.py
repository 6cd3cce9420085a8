"""Queue questions that can wait until morning."""

import re
import unicodedata
from dataclasses import replace
from datetime import time
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, Stdin, command
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError
from nanoclaw.core.outbound.admins import place_to_reach
from nanoclaw.core.sessions.viewer import viewer_of
from nanoclaw.core.store import agents, chats, sessions, users
from nanoclaw.features.delegation.lifecycle import result_of
from nanoclaw.features.research import store as research
from nanoclaw.features.research.store import Item, Status, Terms
from nanoclaw.support.shares import has_room, holder_of, tally

MAX_CHARACTERS = 8000
MAX_OPEN = 200
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)])\s+(?:\[([ xX])\]\s*)?(.*)")


def goals_in(text: str) -> list[str]:
    """Return the items of its lists that are not ticked off. With no list, each line that is not a heading."""
    lines = [line.strip() for line in text.splitlines()]
    if listed := [found for line in lines if (found := _BULLET.fullmatch(line))]:
        lines = [found[2] for found in listed if found[1] in (None, " ")]
    else:
        lines = [line for line in lines if not re.match(r"#+\s", line)]
    return list({key: line for line in lines if (key := _key(line))}.values())


def _key(goal: str) -> str:
    """Return a goal's identity. Case, spacing, emphasis and a full stop make no other goal."""
    return " ".join(re.sub(r"[*_`]", "", unicodedata.normalize("NFKC", goal)).casefold().split()).strip(".- ")


def _view(call: Call, item: Item) -> dict[str, object]:
    fields = {name: getattr(item, name) for name in ("id", "priority", "status", "goal", "question")}
    if not _readable(call, item):
        fields |= {"goal": "", "question": "(private)"}
    user = users.get(call.db, item.user_id)
    return fields | {"group": agents.get(call.db, item.agent_id).name, "acts_for": user.name if user else None}


def _readable(call: Call, item: Item) -> bool:
    viewer = viewer_of(call.db, call.caller)
    return viewer is None or viewer.chat_id == item.chat_id


def _of_agent(call: Call, group: str | None) -> list[Item]:
    only = call.only(group)
    return research.every(call.db, only.id if only else None)


def _seen(call: Call, group: str | None) -> list[Item]:
    """Return the items of the caller's chat, and for an admin also the open ones of the agent's other chats."""
    return [each for each in _of_agent(call, group) if _readable(call, each) or (call.caller.admin and not each.closed)]


def _known(call: Call, item_id: int) -> Item:
    if item := next((each for each in _seen(call, None) if each.id == item_id), None):
        return item
    raise NotFoundError(f"There is no research item {item_id}. `ncl research list` shows them.")


@command("research add", Access.ADMIN)
def add(
    call: Call,
    question: Annotated[str, "all that the job needs to know"],
    *,
    priority: Annotated[int, "from 1, which comes first, to 5; 3 if left out"] = 3,
    goal: Annotated[str, "the goal that it serves, as the list of goals has it"] = "",
    group: Group = None,
) -> dict[str, object]:
    """Queue a question. Its findings come to this chat in the morning; from the host, to the owner's."""
    agent, question, scope = call.agent(group), call.vault.redact(question.strip()), call.caller.scope
    if not question or len(question + goal) > MAX_CHARACTERS:
        raise InvalidError(f"Give a question. With its goal, it may have {MAX_CHARACTERS:,} characters.")
    if not 1 <= priority <= 5:
        raise InvalidError("priority: give 1, which comes first, to 5.")
    user = scope.user if scope else users.owner(call.db)
    user_id = user.id if user else None
    place = call.caller.place or place_to_reach(call.db, user_id)
    if call.caller.actor.task and chats.get(call.db, place.chat_id).external:
        raise RefusedError("A scheduled run cannot queue findings for an external chat.")
    same = {"agent_id": agent.id, "chat_id": place.chat_id, "question": question, "goal": call.vault.redact(goal)}
    with call.db.transaction():
        waiting = research.open_ones(call.db)
        for item in waiting:
            if item.status is not Status.FAILED and same.items() <= vars(item).items():
                call.db.update("research", item.id, priority=priority)
                return _view(call, replace(item, priority=priority))
        held = tally(call.db, ((each.user_id, each.chat_id) for each in waiting))
        if not has_room(call.settings.shares, MAX_OPEN, held, holder_of(call.db, user_id, place.chat_id)):
            raise RefusedError("There is no room for more open items. Cancel one, or wait for the morning.")
        item_id = call.db.insert("research", **same, thread=place.thread, user_id=user_id, priority=priority)
    added = research.get(call.db, item_id)
    assert added
    return _view(call, added)


@command("research list", Access.ANYONE, reads=True)
def list_items(call: Call, *, group: Group = None) -> list[dict[str, object]]:
    """List the items, open ones first. A chat sees its own, and an admin all open ones, without others' text."""
    return [_view(call, item) for item in _seen(call, group)]


@command("research get", Access.ANYONE, reads=True)
def get(call: Call, id: int) -> dict[str, object]:
    """Show one item, with its findings."""
    item = _known(call, id)
    answer = result_of(call.db, item.job_id) if item.job_id and _readable(call, item) else None
    path = research.findings_file(call.home, item)
    file = path if path.exists() and not call.caller.scope else None
    return _view(call, item) | {"job": item.job_id, "file": file, "findings": answer.text if answer else None}


@command("research cancel", Access.ADMIN)
def cancel(call: Call, id: int) -> str:
    """Take an item off the queue, or end its job."""
    with call.db.transaction():
        if (item := _known(call, id)).status not in (Status.QUEUED, Status.RUNNING):
            raise RefusedError(f"Research {item.id} has ended already.")
        call.db.update("research", item.id, status=Status.CANCELLED, closed=True)
        if item.job_id:
            sessions.close(call.db, item.job_id, call.now, "its research item was cancelled")
    return f"Research {item.id} is cancelled."


@command("research scan", Access.ANYONE, reads=True, show=lambda gaps: "\n".join(gaps) or "Every goal has an item.")
def scan(call: Call, *, goals: Annotated[str, Stdin("the goals, one on each line")], group: Group = None) -> list[str]:
    """List the goals that no item serves. An item that failed or was cancelled serves none."""
    if not goals.strip():
        raise InvalidError("There are no goals on standard input. Give one on each line.")
    scope = call.caller.scope
    items = [item for item in _of_agent(call, group) if not scope or item.chat_id == scope.chat.id]
    served = {_key(item.goal) for item in items if item.status not in (Status.FAILED, Status.CANCELLED)}
    return [goal for goal in goals_in(goals) if _key(goal) not in served]


@command("research set")
def set_terms(
    call: Call,
    *,
    daily: Annotated[int | None, "items that may start in a day; 0 pauses the queue"] = None,
    morning: Annotated[str | None, "when findings are delivered, such as 07:30"] = None,
) -> Terms:
    """Show or change the daily ceiling and the time of delivery."""
    old = research.terms(call.db)
    if daily is not None and daily < 0:
        raise InvalidError("daily: give 0 or more.")
    if morning is not None and not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", morning):
        raise InvalidError("morning: give a time of day such as 07:30.")
    new = Terms(old.daily if daily is None else daily, time.fromisoformat(morning.zfill(5)) if morning else old.morning)
    research.set_terms(call.db, new)
    return new
