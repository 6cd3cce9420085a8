"""However many people take all that they can, those who rank above them still find room."""

from collections import Counter

import pytest

from nanoclaw.core.settings import ShareSettings
from nanoclaw.core.store.users import Rank
from nanoclaw.support.shares import Holder, has_room


def take_all(whole, held, who):
    while has_room(ShareSettings(), whole, held, who):
        held[who] += 1
    return held[who]


@pytest.mark.parametrize(("whole", "expected"), [(100, [45, 30, 25]), (8, [4, 2, 2]), (5, [2, 1, 2]), (1, [1, 0, 1])])
def test_forty_guests_leave_room_for_members_and_all_of_them_for_admins(whole, expected):
    held = Counter()
    taken = [sum(take_all(whole, held, Holder((rank, n), rank)) for n in range(40)) for rank in reversed(Rank)]
    assert taken == expected


def test_what_someone_holds_beyond_their_share_shuts_out_nobody_else():
    held = Counter({(hoarder := Holder(1, Rank.MEMBERS)): 100})
    assert take_all(100, held, hoarder) == 100
    assert take_all(100, held, Holder(2, Rank.MEMBERS)) == 30
    assert take_all(100, held, Holder(3, Rank.ADMINS)) == 40
