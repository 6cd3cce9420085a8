"""Track what was decided, why, against whose advice and on which assumptions."""

from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, command
from nanoclaw.core.errors import InvalidError, NotFoundError, UsageError
from nanoclaw.core.store.database import Condition
from nanoclaw.features.commitments.commands import entries
from nanoclaw.features.commitments.store import decisions
from nanoclaw.features.commitments.store.decisions import MAX_PARTS, Decision, Dissent, Ruling, State
from nanoclaw.features.recall import readers
from nanoclaw.features.recall.store import archive
from nanoclaw.features.recall.store.archive import Quote, room_name
from nanoclaw.features.recall.store.meaning import Meaning
from nanoclaw.features.recall.store.scope import Filters
from nanoclaw.features.recall.store.search import search

Id = Annotated[int, "its number"]


def _show(each: dict[str, Any]) -> str:
    def said(quote: dict[str, Any]) -> str:
        return f'{quote["sender"]}, {quote["chat"]}, {quote["time"][:10]}: "{quote["text"]}"'

    lines = [
        f"Decision {each['id']} ({each['state']}), {each['chat']}, {each['time'][:10]}: {each['what']}",
        f"Why: {each['why'] or 'not recorded'}",
        *(f"Dissent, {one['who']}: {one['why']}" for one in each["dissent"]),
        *(f"Assumes: {one}" for one in each["assumptions"]),
        *(f"IN DOUBT: {one['assumption']} Since then: {said(one['quote'])}" for one in each["flags"]),
        *(f"> {said(one)}" for one in each["quotes"]),
    ]
    return "\n  ".join(" ".join(line.split()) for line in lines)


def _show_all(found: list[dict[str, Any]]) -> str:
    return "\n\n".join(map(_show, found))


@command("decisions list", Access.ANYONE, reads=True, show=_show_all)
def list_decisions(
    call: Call,
    topic: Annotated[list[str] | None, "any words; without them, the latest"] = None,
    *,
    limit: Annotated[int, "10 if left out"] = 10,
    group: Group = None,
) -> list[dict[str, object]]:
    """List what was decided about a topic, with the reasons, dissent, assumptions and quotes.

    The best match is first.
    """
    if not 1 <= limit <= 200:
        raise UsageError("--limit must be from 1 to 200.")
    db, visible = call.db, entries.visible(call, group)
    if topic:
        filters = Filters(only=decisions.ENTRIES)
        hits = search(db, readers.reader(call, group), " ".join(topic), filters, limit, Meaning.of(call.home))
        found = [decisions.get(db, key) for hit in hits if (key := decisions.id_of(hit))]
    else:
        found = decisions.matching(db, decisions.seen_in(visible), limit)
    if not found:
        about = f" about {' '.join(topic)!r}" if topic else ""
        call.if_empty = f"No decision{about} is on record. {entries.searched(call, group)}"
        call.if_empty += " Try `ncl recall`, which searches what was said."
    return [_view(call, each) for each in found]


@command("decisions get", Access.ANYONE, reads=True, show=_show)
def get(call: Call, id: Id) -> dict[str, object]:
    """Show one decision."""
    return _view(call, _find(call, id))


@command("decisions add", Access.ANYONE, show=_show)
def add(
    call: Call,
    what: Annotated[str, "what was decided"],
    *,
    why: Annotated[str, "the rationale"] = "",
    dissent: Annotated[list[str] | None, '"NAME: their reason"; may be repeated'] = None,
    assumes: Annotated[list[str] | None, "a fact that it rests on; may be repeated"] = None,
    quote: Annotated[list[str] | None, "exact words from this chat, the deciding ones first; may be repeated"] = None,
    replaces: Annotated[int | None, "the decision that it overturns"] = None,
    chat: entries.Chat = None,
    group: Group = None,
) -> dict[str, object]:
    """Keep a decision. The host flags it if later messages contradict an assumption."""
    if max(len(each or ()) for each in (dissent, assumes, quote)) > MAX_PARTS:
        raise UsageError(f"Give --dissent, --assumes and --quote at most {MAX_PARTS} times each.")
    room_id, old = entries.room_for(call, group, chat), _find(call, replaces) if replaces else None
    ruling = Ruling(
        entries.clean(call, "what", what),
        entries.clean(call, "why", why, needed=False),
        dissent=tuple(_dissent(entries.clean(call, "dissent", each)) for each in dissent or ()),
        assumptions=tuple(entries.clean(call, "assumes", each) for each in assumes or ()),
    )
    sources = entries.sources(call, room_id, quote or ())
    given = {"what": what, "why": why, "dissent": dissent, "assumes": assumes, "quote": quote, "replaces": replaces}
    arguments = {name: value for name, value in given.items() if value}
    entries.need_a_say(call, old.room_id if old else room_id, "decisions add", arguments)
    with call.db.transaction():
        if old:
            decisions.end(readers.archive_of(call), old.id, State.REPLACED)
        added = decisions.add(
            readers.archive_of(call), room_id, ruling, sources, call.now, user_id=call.caller.actor.user_id
        )
    return _view(call, decisions.get(call.db, added))


@command("decisions drop", Access.ANYONE, show=_show)
def drop(call: Call, id: Id) -> dict[str, object]:
    """Drop a decision that no longer holds, or never did."""
    found = _find(call, id)
    entries.need_a_say(call, found.room_id, "decisions drop", {"id": id})
    with call.db.transaction():
        decisions.end(readers.archive_of(call), found.id, State.DROPPED)
    return _view(call, _find(call, id))


def _dissent(text: str) -> Dissent:
    who, _, why = map(str.strip, text.partition(":"))
    if not (who and why):
        raise InvalidError(f'dissent: write {text!r} as "NAME: their reason".')
    return Dissent(who, why)


def _find(call: Call, number: int) -> Decision:
    where = Condition("id = ?", (number,)) & decisions.seen_in(entries.visible(call, None))
    if not (found := decisions.matching(call.db, where)):
        raise NotFoundError(f"There is no decision {number} here. `ncl decisions list` shows them.")
    return found[0]


def _view(call: Call, each: Decision) -> dict[str, object]:
    visible = entries.visible(call, None, "(SELECT time FROM passages WHERE id = passage_id)")
    flags = decisions.flags(call.db, Condition("decision_id = ?", (each.id,)) & visible)
    quotes = decisions.quotes(call.db, each.id)
    if call.caller.scope:
        reader = readers.reader(call, None)
        quotes = [quote for quote in quotes if reader.was_there(quote.passage.room_id, quote.passage.time)]
    return {name: getattr(each, name) for name in ("id", "state", "what", "why", "dissent", "assumptions")} | {
        "chat": room_name(call.db, each.room_id),
        "time": each.made_at,
        "quotes": entries.shown(call, quotes),
        "flags": [
            {"assumption": flag.assumption, "quote": entries.shown(call, [Quote(passage, flag.quote)])[0]}
            for flag in flags
            if (passage := archive.get(call.db, flag.passage_id))
        ],
    }
