"""Cron lines, typed times, silence and gate scripts, without a host."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.errors import InvalidError
from nanoclaw.features.tasks import run_text as words
from nanoclaw.features.tasks import schedule
from nanoclaw.features.tasks.store import Task
from nanoclaw.protocol.silence import is_silence
from nanoclaw.runner.paths import Paths
from nanoclaw.runner.script import ScriptError, last_line
from nanoclaw.support.times import parse_time

BERLIN = ZoneInfo("Europe/Berlin")
at = datetime.fromisoformat
NOW = at("2026-10-23T10:00Z")
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

crons = st.tuples(
    st.sampled_from(["0", "30", "0,30", "*/20", "15-17"]),
    st.sampled_from(["*", "0", "1", "2", "2,3", "1-3", "9", "*/6"]),
    st.sampled_from(["*", "*", "25", "L"]),
    st.just("*"),
    st.sampled_from(["*", "*", "0", "1-5"]),
).map(" ".join)
CHANGES = [
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("America/Los_Angeles", "2026-11-01T09:00Z"),
    ("America/Los_Angeles", "2027-03-14T10:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("America/Santiago", "2027-09-05T04:00Z"),
]
near_a_clock_change = st.builds(
    lambda change, seconds: (ZoneInfo(change[0]), at(change[1]) + timedelta(seconds=seconds)),
    st.sampled_from(CHANGES),
    st.integers(-3 * 3600, 3 * 3600),
)


def times(cron, after, count):
    return list(islice(schedule.occurrences(schedule.parse_cron(cron), BERLIN, at(after)), count))


def test_nine_on_weekdays_stays_at_nine_when_the_clocks_change():
    assert times("0 9 * * 1-5", "2026-10-23T09:00+02:00", 1) == [at("2026-10-26T08:00Z")]


def test_half_past_two_comes_once_on_the_nights_that_have_two_of_it_or_none():
    assert times("30 2 * * *", "2026-10-24T12:00Z", 2) == [at("2026-10-25T00:30Z"), at("2026-10-26T01:30Z")]
    assert times("30 2 * * *", "2026-10-25T01:10Z", 1) == [at("2026-10-26T01:30Z")]
    assert times("30 2 * * *", "2027-03-27T12:00Z", 2) == [at("2027-03-28T01:00Z"), at("2027-03-29T00:30Z")]


@seeded
@given(crons, near_a_clock_change)
def test_working_out_each_run_from_the_last_neither_repeats_nor_drops_one(cron, start):
    zone, last = start
    for expected in islice(schedule.occurrences(cron, zone, last), 8):
        assert last < expected == next(schedule.occurrences(cron, zone, last))
        last = expected


@seeded
@given(crons, near_a_clock_change, st.integers(0, 3 * 24 * 60))
def test_missed_runs_collapse_into_the_last_that_was_due(cron, moment, minutes_asleep):
    zone, now = moment
    since = now - timedelta(minutes=minutes_asleep)
    if missed := list(takewhile(lambda time: time <= now, schedule.occurrences(cron, zone, since))):
        task = Task("t", 1, "t", NOW, "t", zone.key, recurrence=cron, next_run=missed[0])
        assert schedule.latest_due(task, now) == missed[-1]


@seeded
@given(crons)
def test_the_busiest_day_is_counted_whatever_day_it_is(cron):
    runs = list(islice(schedule.occurrences(cron, ZoneInfo("UTC"), at("2026-10-23T23:59Z")), 100))
    assert schedule.runs_on_busiest_day(cron) == sum(run.date() == runs[0].date() for run in runs)


@seeded
@given(st.lists(st.text("0123456789*/,-#LW?FRI@٣", min_size=1, max_size=4), min_size=4, max_size=6).map(" ".join))
def test_any_cron_line_runs_or_is_refused_by_name(line):
    try:
        assert times(line, "2026-10-23T10:00Z", 1)
    except InvalidError as error:
        assert str(error).startswith("recurrence:")


@seeded
@given(st.from_regex(r"(\d{4}-[01]\d-[0-3]\d)?[ T]?(\d\d?:\d\d)?(Z|[+-]\d\d)?|\d{1,8} ?[smhdwx]", fullmatch=True))
def test_any_typed_time_is_read_or_refused(text):
    with suppress(InvalidError):
        assert parse_time("after", text, BERLIN, NOW).start.tzinfo is UTC


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("20m", "2026-10-23T10:20Z"),
        ("in 2h", "2026-10-23T12:00Z"),
        ("17:00", "2026-10-23T15:00Z"),
        (" 9:00", "2026-10-24T07:00Z"),
        ("2026-10-25T02:30+01:00", "2026-10-25T01:30Z"),
        ("2027-03-28 02:30 UTC", "2027-03-28T02:30Z"),
        ("2027-01-15T17:00:30", "2027-01-15T16:00:30Z"),
    ],
)
def test_typed_times_lie_ahead(typed, meant):
    assert parse_time("process-after", typed, BERLIN, NOW).start == at(meant)


@pytest.mark.parametrize(
    ("typed", "said"),
    [("2027-03-28 02:30", "clocks skip"), ("2026-10-25 02:30", r"02:30\+02:00 or 2026-10-25T02:30\+01:00")],
)
def test_a_local_time_that_is_not_one_moment_is_never_guessed(typed, said):
    with pytest.raises(InvalidError, match=said):
        parse_time("process-after", typed, BERLIN, NOW)


def test_failures_back_off_and_never_bring_a_run_forward():
    often = Task("t", 1, "t", NOW, "t", "UTC", recurrence="* * * * *", next_run=NOW)
    assert [schedule.after_failure(replace(often, failures=n), NOW).minute for n in (1, 2)] == [3, 9]
    daily = replace(often, recurrence="0 10 * * *", failures=1)
    assert schedule.after_failure(daily, NOW) == NOW + timedelta(days=1)


@pytest.mark.parametrize("text", ["", "SILENT", "*(no reply)*", "NO_REPLY", "Nothing to report.", "…", "Fine.\nSILENT"])
def test_what_models_write_for_nothing_is_silence(text):
    assert is_silence(text)


@pytest.mark.parametrize(
    "text", ["SILENT\n\nNothing is on.", "**SILENT** (no events)", "[SILENT] none", "SILENT - none"]
)
def test_the_marker_with_a_note_after_it_is_silence(text):
    assert is_silence(text)


@pytest.mark.parametrize(
    "text",
    ["👍", "0", "None", "Nothing to report, except the fire.", "The alarm is now\nsilent", "SILENT alarm at the door"],
)
def test_a_short_answer_is_not_silence(text):
    assert not is_silence(text)


@pytest.mark.parametrize("line", ["", "ok", "[]", '{"data": 1}', '{"wakeAgent": "false"}', "[" * 30000])
def test_a_gate_without_a_verdict_has_not_said_no(line):
    with pytest.raises(InvalidError, match="last line"):
        words.read_verdict(line)


@pytest.mark.parametrize(
    "script", ["echo a; echo b; echo; echo c >&2; sleep 60 &", "#!/bin/sh\nprintf 'a\\r\\nb\\r\\n'"]
)
def test_a_gate_ends_with_its_last_line_of_output(tmp_path, script):
    assert last_line(script, Paths(tmp_path, tmp_path), 30) == b"b"


@pytest.mark.parametrize(
    ("script", "seconds", "said"),
    [("sleep 60", 0.2, "still running"), ("yes", 30, "1 MB"), ("echo oh >&2; exit 7", 30, "status 7. oh")],
)
def test_a_gate_that_hangs_floods_or_fails_is_a_failure(tmp_path, script, seconds, said):
    with pytest.raises(ScriptError, match=said):
        last_line(script, Paths(tmp_path, tmp_path), seconds)
