"""Brings up what is due and what is in doubt, where it was said. No model is called."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from nanoclaw.core.store import chats, messages, outbox
from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.messages import Place, Role
from nanoclaw.core.store.threads import line_of
from nanoclaw.core.text import inert
from nanoclaw.features.commitments.due import is_civil, next_reminder
from nanoclaw.features.commitments.store import commitments, decisions
from nanoclaw.features.commitments.store.commitments import Commitment, line
from nanoclaw.features.recall.store import archive
from nanoclaw.features.recall.store.archive import Passage, PassageId
from nanoclaw.features.recall.store.audience import RoomId, audience_of, readable_by_all

MAX_LISTED = 20

Spot = tuple[Place, str]  # With the name of the agent that speaks there.


def bring_up(db: Database, now: datetime, zone: ZoneInfo) -> bool:
    """Post what is due, and return whether there was any. Each is committed with its mark, so it is posted once."""
    due, untold = Condition("remind_at <= ?", (now,)), Condition("untold")
    if not (is_civil(now, zone) and (commitments.matching(db, due) or decisions.flags(db, untold))):
        return False
    with db.transaction():
        batches: dict[Spot, list[Commitment]] = defaultdict(list)
        for each in commitments.matching(db, due):
            spot = spot_for(db, each.room_id, archive.get(db, each.passage_id))
            sent = each.reminders + bool(spot)
            db.update("commitments", each.id, reminders=sent, remind_at=next_reminder(sent, now, zone))
            if spot:
                batches[spot].append(each)
        for spot, batch in batches.items():
            _post(db, now, spot, _reminder(batch, now.astimezone(zone).date()), (each.passage_id for each in batch))
        for flag in decisions.flags(db, untold):
            db.update("flags", flag.id, untold=False)
            _tell(db, now, zone, flag)
    return True


def spot_for(db: Database, room_id: RoomId, source: Passage | None) -> Spot | None:
    """Return where to remind.

    That is nowhere for imported history, for a bot's or a webhook's words, and in a chat whose readers have changed.
    """
    audience = audience_of(db, room_id)
    channel, _, address = audience.chat.partition(":")
    chat = chats.find(db, channel, address)
    said = messages.get(db, source.message_id) if source and source.message_id else None
    if not chat or chat.external or (audience.direct and not chat.direct) or (source and not (said and said.user_id)):
        return None
    if chat.public and not chat.direct and not audience.public:
        return None
    agent = next((each for each in chats.wired_agents(db, chat.id) if each.id in audience.agents), None)
    return (Place(chat.id, line_of(said.thread, said.platform_id) if said else ""), agent.name) if agent else None


def _reminder(batch: Sequence[Commitment], today: date) -> str:
    lines = ["A reminder:"]
    for each in batch[:MAX_LISTED]:
        when = "due today" if each.due == today else f"was due {each.due:%a %Y-%m-%d}"
        whom = f" (for {_plain(each.whom)})" if each.whom else ""
        said = f' "{_plain(each.quote)}"' if each.quote else ""
        lines.append(f"- Commitment {each.id}, {_plain(each.who)}: {_plain(each.what)}{whom}, {when}.{said}")
    if len(batch) > MAX_LISTED:
        lines.append(f"- And {len(batch) - MAX_LISTED} more. Ask me for the list.")
    return "\n".join([*lines, "", "Tell me when it is done, or to move or drop it."])


def _tell(db: Database, now: datetime, zone: ZoneInfo, flag: decisions.Flag) -> None:
    decision, evidence = decisions.get(db, flag.decision_id), archive.get(db, flag.passage_id)
    sources = [each.passage for each in decisions.quotes(db, decision.id)]
    spot = spot_for(db, decision.room_id, sources[0] if sources else None)
    # Its chat may have been made private since the review.
    allowed = decisions.flags(db, Condition("id = ?", (flag.id,)) & readable_by_all(db, decision.room_id))
    if spot and evidence and allowed and decision.state is decisions.State.STANDING:
        text = (
            f"Decision {decision.id} may need another look: {_plain(decision.what)}\n"
            f"- It assumed: {_plain(flag.assumption)}\n"
            f"- {_plain(evidence.sender or evidence.title)}, {evidence.time.astimezone(zone):%Y-%m-%d}: "
            f'"{_plain(flag.quote)}"'
        )
        _post(db, now, spot, text, (each.id for each in (*sources, evidence)))


def _post(db: Database, now: datetime, spot: Spot, text: str, retold: Iterable[PassageId | None]) -> None:
    """Post a reminder in the agent's name, so that its next turn has it and knows what "done" refers to."""
    place, agent = spot
    message = messages.add(db, now, place, Role.AGENT, text, author=agent)
    outbox.add(db, message)
    archive.leave_out(db, message.id)  # A copy would outlive its source's audience.
    for passage_id in set(filter(None, retold)):
        db.insert("retold", passage_id=passage_id, message_id=message.id)


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_~\[\]<]", r"\\\g<0>", inert(line(text)))
