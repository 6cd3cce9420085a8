"""Fair shares of what is counted: jobs, tasks, runs and research."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nanoclaw.core.settings import ShareSettings
from nanoclaw.core.store import users
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import ChatId, UserId
from nanoclaw.core.store.users import Rank


class Holder(NamedTuple):
    """Whose share something counts against."""

    user_id: UserId | None
    rank: Rank


def holder_of(db: Database, user_id: UserId | None, chat_id: ChatId | None) -> Holder:
    """Return the holder for a person's work in a chat. Work with no chat and no person is the operator's."""
    if not (user_id or chat_id):
        return Holder(None, Rank.ADMINS)
    return Holder(user_id, users.rank_of(db, users.get(db, user_id), chat_id or ChatId(0)))


def tally(db: Database, work: Iterable[tuple[UserId | None, ChatId | None]]) -> Counter[Holder]:
    """Count pieces of work, each given as its person and its chat, by holder."""
    held = Counter[Holder]()
    for (user_id, chat_id), count in Counter(work).items():
        held[holder_of(db, user_id, chat_id)] += count
    return held


def has_room(shares: ShareSettings, whole: int, held: Mapping[Holder, int], who: Holder) -> bool:
    """Whether `who` may take one more of `whole`.

    All who are not admins leave the reserve to admins, and all guests leave a member's share to members. What someone
    holds beyond their share, as after a limit was lowered, counts against nobody else.
    """

    def share(rank: Rank) -> int:
        return max(1, int(shares.each(rank, whole) + 1e-9))

    taken = Counter[Rank]()
    for holder, count in held.items():
        taken[holder.rank] += min(count, share(holder.rank))
    non_admins, together = taken[Rank.MEMBERS] + taken[Rank.GUESTS], int(shares.together(whole) + 1e-9)
    if who.rank is Rank.ADMINS:
        return taken[Rank.ADMINS] + min(non_admins, together) < whole
    if who.rank is Rank.GUESTS and taken[Rank.GUESTS] >= max(1, together - share(Rank.MEMBERS)):
        return False
    own = sum(count for holder, count in held.items() if holder.user_id == who.user_id)
    return taken.total() < whole and own < share(who.rank) and non_admins < max(1, together)
