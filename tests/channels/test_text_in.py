"""Charsets, names and times, as people and their programs write them."""

import base64
from datetime import UTC, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
import webencodings
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.channels import charsets, options
from nanoclaw.channels.mail import reading
from nanoclaw.core.agents.folder import folder_name
from nanoclaw.core.errors import InvalidError
from nanoclaw.core.inbound.attachments import offer_files, safe_name
from nanoclaw.core.store.messages import StoredFile
from nanoclaw.features.recall.sources.documents import text_of
from nanoclaw.runner import charsets as in_sandbox
from nanoclaw.support.times import parse_span, parse_time

BERLIN, NOW = ZoneInfo("Europe/Berlin"), datetime(2026, 10, 23, 10, tzinfo=UTC)  # A Friday, before the clocks change.
quick = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gb18030", "朱镕基𠮷"),
        ("Shift_JIS", "cp932", "①髙橋"),
        ("Windows-31J", "cp932", "㈱"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("ISO-8859-1", "cp1252", "“5 €”"),
        ("latin1", "utf-16", "किराया"),
    ],
)
def test_a_label_means_what_it_means_to_a_browser(label, codec, text):
    content = text.encode(codec)
    assert charsets.decode(content, label) == in_sandbox.decode(content, label) == text
    if codec != "utf-16":
        word = f"=?{label}?B?{base64.b64encode(content).decode()}?="
        mail = reading.parse(f"Subject: {word}\nContent-Type: text/plain; name={chr(34)}{word}{chr(34)}\n\n".encode())
        assert reading.subject_of(mail) == mail.get_filename() == text


def test_the_runner_knows_every_label_that_the_library_does():
    for label, name in webencodings.LABELS.items():
        if name not in ("replacement", "x-user-defined") and "ascii" not in label:
            assert in_sandbox.codec_of(label) == charsets.encoding_of(label).codec_info.name, label


@pytest.mark.parametrize("label", [None, "", "us-ascii", "nonsense", "base64", "idna", "a\0"])
def test_with_no_usable_label_text_is_utf8(label):
    assert charsets.decode("für".encode(), label) == "für"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_sources_file_is_read_by_its_byte_order_mark(codec, tmp_path):
    (path := tmp_path / "a.txt").write_bytes("\ufeffMiete\r\n5 €".encode(codec))
    with path.open("rb") as file:
        assert text_of(file, "a.txt", ".txt", None) == "Miete\n5 €"


@quick
@given(st.lists(st.sampled_from(["किराया", "ใบเสร็จ", "வாடகை", "عَقْد", "账单", "für", "q3"]), min_size=1, max_size=4))
def test_a_name_in_any_script_is_kept(words):
    name = "-".join(words)
    assert safe_name(f"{name}.txt") == f"{name}.txt"
    assert folder_name(" ".join(words)) == name


def test_punctuation_in_a_name_is_passed_over():
    assert [*map(folder_name, ["Dr. Watson", "Notes (2026)", "R&D"])] == ["dr-watson", "notes-2026", "r-d"]


def test_files_of_one_name_all_keep_it(tmp_path):
    home = SimpleNamespace(files=tmp_path, sessions=tmp_path)
    (tmp_path / "1/attachments").mkdir(parents=True)
    for key in "abab":
        (tmp_path / key).write_text(key)
        (path,) = offer_files(home, 1, SimpleNamespace(files=[StoredFile(key, "redline.md")]))
        assert path.endswith("/redline.md")
        assert (tmp_path / "1" / path.removeprefix("/workspace/session/")).read_text() == key


def test_two_paths_are_no_card():
    assert options.is_card(["/approve 1", "/deny 1"])
    assert not options.is_card(["/var/log", "/tmp"])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("in 20 minutes", "2026-10-23T10:20Z"),
        ("in an hour", "2026-10-23T11:00Z"),
        ("half an hour from now", "2026-10-23T10:30Z"),
        ("1h30m", "2026-10-23T11:30Z"),
        ("in 2 hours and 5 mins", "2026-10-23T12:05Z"),
        ("tomorrow 9am", "2026-10-24T07:00Z"),
        ("Tomorrow at 9", "2026-10-24T07:00Z"),
        ("tomorrow at noon", "2026-10-24T10:00Z"),
        ("5pm", "2026-10-23T15:00Z"),
        ("11am", "2026-10-24T09:00Z"),
        ("next monday 9:30 am", "2026-10-26T08:30Z"),
        ("tomorrow 9am UTC", "2026-10-24T09:00Z"),
    ],
)
def test_a_time_to_come_may_be_in_words(typed, meant):
    assert parse_time("process-after", typed, BERLIN, NOW).start == datetime.fromisoformat(meant)


def test_words_also_name_the_past_and_a_doubtful_time_is_refused():
    assert parse_span("since", "yesterday", BERLIN, NOW).start == datetime(2026, 10, 21, 22, tzinfo=UTC)
    assert parse_span("since", "2 hours ago", BERLIN, NOW).start == datetime(2026, 10, 23, 8, tzinfo=UTC)
    for typed in ("soon", "01/02/2027", "sunday 2:30am"):
        with pytest.raises(InvalidError, match="process-after: "):
            parse_time("process-after", typed, BERLIN, NOW)
