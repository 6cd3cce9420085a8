from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.errors import InvalidError
from nanoclaw.support.times import parse_span

NOW = datetime(2027, 1, 15, 20, 0, tzinfo=UTC)
ZONE = ZoneInfo("America/Los_Angeles")


@pytest.mark.parametrize(
    ("text", "start", "seconds"),
    [
        ("2027-01-15 17:00", "2027-01-16T01:00Z", 60),
        ("14:23 utc", "2027-01-15T14:23Z", 60),
        ("9:05", "2027-01-15T17:05Z", 60),
        ("2027-01-15T14:23:07+02:00", "2027-01-15T12:23:07Z", 1),
        ("2027-03-14", "2027-03-14T08:00Z", 23 * 3600),
        ("2h", "2027-01-15T18:00Z", 0),
    ],
)
def test_times_as_people_type_them(text, start, seconds):
    span = parse_span("since", text, ZONE, NOW)
    assert (span.start, span.end - span.start) == (datetime.fromisoformat(start), timedelta(seconds=seconds))


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("0123456789-:TZ +w."))
def test_anything_else_is_a_time_or_an_error_that_names_the_field(text):
    try:
        span = parse_span("since", text, ZONE, NOW)
    except InvalidError as error:
        assert str(error).startswith("since: ")
    else:
        assert span.start <= span.end
