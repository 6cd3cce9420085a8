"""Search the archive."""

import textwrap
from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, command
from nanoclaw.core.errors import UsageError
from nanoclaw.features.recall import readers
from nanoclaw.features.recall.merging import merged
from nanoclaw.features.recall.store import archive, live
from nanoclaw.features.recall.store.archive import Passage, room_name
from nanoclaw.features.recall.store.meaning import Meaning
from nanoclaw.features.recall.store.scope import Filters
from nanoclaw.features.recall.store.search import fused, note_recalled, search
from nanoclaw.support.times import parse_span

MAX_WORDINGS = 6
SHOWN, SHOWN_AROUND = 2000, 200  # Characters. JSON has the whole text.


def _show(hits: list[dict[str, Any]]) -> str:
    """Show the hits, best first. Those whose surroundings overlap make one passage, with no message in it twice."""
    found = {_key(hit) for hit in hits}

    def quote(each: dict[str, Any]) -> str:
        mark, limit = ("> ", SHOWN) if _key(each) in found else ("  ", SHOWN_AROUND)
        text = each["text"] if len(each["text"]) <= limit else f"{each['text'][:limit]}…"
        said = f"{each['sender']}: {text}" if each["sender"] else text
        return mark + textwrap.indent(said, "    ").lstrip()  # So that no text can pass for another quote.

    def head(hit: dict[str, Any]) -> str:
        return " ".join(f"{hit['chat']} | {hit['time']} | {hit['link'] or hit['id']}".split())

    def block(lines: list[dict[str, Any]]) -> str:
        first, *others = (each for each in lines if _key(each) in found)
        quotes = (f"{head(each)}\n{quote(each)}" if each in others else quote(each) for each in lines)
        return "\n".join([head(first), *quotes])

    return "\n\n".join(map(block, merged([[*hit["before"], hit, *hit["after"]] for hit in hits], _key)))


def _key(passage: dict[str, Any]) -> tuple[object, ...]:
    return tuple(passage[name] for name in ("chat", "id", "time", "text"))


@command("recall", Access.ANYONE, reads=True, show=_show, console=True)
def recall(
    call: Call,
    query: Annotated[str, "any words; without them, the latest"] = "",
    *,
    also: Annotated[list[str] | None, "another wording of the query; may be repeated"] = None,
    person: Annotated[str | None, "who said it"] = None,
    chat: Annotated[str | None, "a chat, a source or a document"] = None,
    since: Annotated[str | None, "a date, a time, or a duration such as 3d"] = None,
    until: Annotated[str | None, "likewise, and included"] = None,
    limit: Annotated[int, "10 if left out"] = 10,
    around: Annotated[int, "messages to show on each side; 1 if left out"] = 1,
    group: Group = None,
) -> list[dict[str, object]]:
    """Search all that was said and written down. Best first."""
    if not (1 <= limit <= 200 and 0 <= around <= 20):
        raise UsageError("--limit must be from 1 to 200, and --around from 0 to 20.")
    wordings = list(dict.fromkeys(filter(None, map(str.strip, [query, *(also or ())])))) or [""]
    if len(wordings) > MAX_WORDINGS:
        raise UsageError(f"A search takes at most {MAX_WORDINGS} wordings.")
    live.catch_up(readers.archive_of(call))
    db, zone, scope, reader = call.db, call.settings.zone, call.caller.scope, readers.reader(call, group)
    start = parse_span("--since", since, zone, call.now).start if since else None
    end = parse_span("--until", until, zone, call.now).end if until else None
    filters = Filters(person, chat, start, end, asking=call.caller.actor.message_id)
    if meaning := Meaning.of(call.home):
        meaning.catch_up(db)
    now = call.now.astimezone(zone)
    found = fused(db, [search(db, reader, each, filters, limit, meaning, now) for each in wordings], limit)
    if not found:
        given = {"person": person, "chat": chat, "since": since, "until": until}
        only = ", ".join(f"{name} {value!r}" for name, value in given.items() if value)
        asked = f"The query was {' or '.join(map(repr, wordings))}{only and f', with {only}'}."
        call.if_empty = f"Nothing found. {asked} {readers.searched(call, reader)}"

    def readable(side: list[Passage]) -> list[Passage]:
        return [each for each in side if reader.was_there(each.room_id, each.time)]

    whole = [(each, *archive.around(db, each, around)) for each in found]
    hits = [(each, readable(before), readable(after)) for each, before, after in whole]
    if scope:
        note_recalled(db, scope.session.id, (each for hit, before, after in hits for each in (hit, *before, *after)))

    def view(passage: Passage) -> dict[str, object]:
        return {
            "id": passage.ref,
            "chat": passage.title or room_name(call.db, passage.room_id),
            "sender": passage.sender,
            "time": passage.time,
            "text": call.vault.redact(passage.text),
            # A path on the host opens nothing for a person in a chat, and is not theirs to know.
            "link": None if call.caller.scope and passage.link.startswith("file:") else passage.link or None,
        }

    return [
        view(hit) | {"before": [*map(view, before[::-1])], "after": [*map(view, after)]} for hit, before, after in hits
    ]
