"""The period that a question names."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.features.recall.dates import named_period

NOW = datetime(2027, 1, 13, 15, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("start", "days", "queries"),
    [
        (
            "2023-06-03",
            1,
            "on June 3rd, 2023?|the 3rd of June 2023|el 3 de junio de 2023|am 3. Juni 2023|3 июня 2023 года|2023-06-03"
            "|3.6.2023|2023年6月3日に|2023년 6월 3일|3 czerwca 2023|3 Haziran 2023|3 يونيو 2023|3 जून 2023",
        ),
        ("2023-06-23", 1, "6/23/2023|23/6/2023"),
        ("2026-08-01", 1, "le 1er août|on Aug 1|8月1日"),
        ("2026-05-01", 31, "back in May|may 2026|im Mai 2026|em maio"),
        ("2027-01-12", 1, "yesterday|qu'a-t-il dit hier ?|was war gestern|что было вчера|昨日の会議"),
        ("2027-01-04", 7, "last week|la semana pasada|letzte Woche|上周的预算"),
        ("2026-12-01", 31, "last month|в декабре"),
    ],
)
def test_a_date_is_found_in_many_languages(start, days, queries):
    for query in queries.split("|"):
        period = named_period(query, NOW)
        assert period, query
        assert (f"{period.start:%F}", (period.end - period.start).days) == (start, days), query


def test_words_that_only_look_like_a_date_name_none():
    for query in ("May I go?", "we may 3 times", "a march", "set 2 up", "wer ist hier", "budget 2026", "v1.2.2024.1x9"):
        assert not named_period(query, NOW), query


def test_a_date_without_a_year_is_near_that_day_of_any_year():
    period = named_period("on 31 December", NOW)
    assert period.nearness(datetime(2020, 1, 2, tzinfo=UTC)) > 0.7 > period.nearness(datetime(2026, 12, 20, tzinfo=UTC))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(["31", "29", "0", "99", "2023", "٣", "February", "月", "日", "-", "/", ".", " "])))
def test_any_text_gives_a_period_or_none(parts):
    period = named_period("".join(parts), NOW)
    assert not period or 0 <= period.nearness(NOW) <= 1
