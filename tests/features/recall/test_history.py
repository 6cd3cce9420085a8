"""What was imported can be found, whatever its script, its ids or its flaws."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from nanoclaw.features.recall.store import matching
from tests.archive import Archive, line


@pytest.fixture
def archive(install):
    return Archive(install)


def test_a_hit_is_an_exact_quote_with_its_speaker_time_chat_and_neighbours(archive):
    archive.load("Hello", {"text": "We ship on Friday.\n> Bo: no", "sender": "Bo Li", "id": 7}, "Good")
    hit = archive.ncl("recall", "when are we shipping?")[0]
    assert [hit[key] for key in ("id", "chat", "sender", "time")] == [
        7,
        "general",
        "Bo Li",
        "2024-03-01T10:01:00+00:00",
    ]
    assert [each["text"] for each in (*hit["before"], hit, *hit["after"])] == ["Hello", hit["text"], "Good"]
    assert "> Bo Li: We ship on Friday.\n    > Bo: no\n" in archive.run("recall", "ship").stdout


def test_what_follows_two_dashes_is_the_query(archive):
    archive.load("try --help first", "use -rf with care", "a -- b")
    assert archive.texts("--limit", "1", "--", "--help") == ["try --help first"]
    assert archive.texts("--limit", "1", "--", "-rf") == ["use -rf with care"]
    assert archive.texts("--limit", "1", "--", "--") == ["a -- b"]


def test_seconds_since_1970_may_be_in_quotes(archive):
    archive.load({"text": "one", "time": "1700000000.000"}, {"text": "two", "time": "20240301"})
    assert [hit["time"] for hit in archive.ncl("recall")] == ["2024-03-01T00:00:00+00:00", "2023-11-14T22:13:20+00:00"]


def test_an_answer_is_found_by_the_words_of_its_question(archive):
    archive.load("Which database did you pick?", {"text": "Postgres, in the end.", "sender": "Bo"}, *["lunch"] * 5)
    assert archive.texts("database", "--person", "bo") == ["Postgres, in the end."]


def test_filters_by_person_chat_and_date(archive):
    archive.load(
        {"text": "budget one", "sender": "Zoë Müller", "time": "2024-01-05 23:30"},
        {"text": "budget two", "chat": "Ops", "time": 1707000000},
        {"text": "budget three"},
    )
    assert archive.texts("budget", "--person", "zoe") == archive.texts("--until", "2024-01-05") == ["budget one"]
    assert archive.texts("budget", "--chat", "#ops") == ["budget two"]
    assert archive.texts("budget", "--since", "2024-03-01") == ["budget three"]
    assert archive.texts("budget", "--person", "nobody") == archive.texts("budget", "--chat", "none") == []


def test_any_script_and_any_query_text(archive):
    cases = {
        "预算": "我们下周讨论预算问题",
        "猫": "私の猫はかわいい",
        "サーバー": "新しいｻｰﾊﾞｰを買った",
        "회의": "내일 회의에서 봅시다",
        "ประชุม": "พรุ่งนี้มีการประชุมตอนเช้า",
        "ميزانية": "ناقشنا المِيزَانِيَّة أمس",
        "שלום": "שָׁלוֹם לכולם",
        "किताब": "मेरी किताबें कहाँ हैं",
        "бюджет": "Мы довольны бюджетом",
        "cafe strasse": "Im CAFÉ an der Straße",
        "lodz": "Jadę do Łódź",
        "🎉": "launched🎉",
        "C++": "we chose C++ for it",
        ":-)": "fine :-)",
        "to be": "to be",
        'NEAR("x" AND* -': "near x",
    }
    archive.load(*({"text": text, "chat": text} for text in [*cases.values(), "plan c"]))
    for query, text in cases.items():
        assert archive.texts(query)[0] == text, query
    for query in ('"', "'; DROP TABLE passages; --", "words:*", "\0", "^", "%", "y " * 50_000, "預" * 5000):
        assert archive.reply("recall", query)["ok"]


def test_words_too_common_to_score_still_find_an_old_message(archive, monkeypatch):
    monkeypatch.setattr(matching, "MAX_SCORED", 5)
    monkeypatch.setattr(matching, "MAX_COMMON", 5)
    archive.load({"text": "red green", "chat": "old"}, *["red", "green", "blue"] * 100)
    assert archive.texts("red green blue", "--chat", "old") == ["red green"]
    assert archive.texts("red green")[0] == "red green"
    archive.load({"text": "blue", "sender": "Bo", "time": "2020-02-02"}, *({"text": "blue", "id": n} for n in range(9)))
    assert archive.texts("blue", "--until", "2020-12-31") == ["blue"]
    assert [hit["sender"] for hit in archive.ncl("recall", "blue", "--person", "bo")] == ["Bo"]


def test_the_date_and_the_speaker_that_a_question_names_come_first(archive):
    days = [f"2023-{month:02}-04" for month in range(1, 13)]
    said = [(day, sender) for day in days for sender in ("Ann", "Bo")]
    archive.load(*({"text": "We bought paella", "time": day, "sender": sender} for day, sender in said))
    for query, expected in {
        "What did Ann buy on 3 June 2023?": ("2023-06-04", "Ann"),
        "¿Qué dijo Bo de la paella en marzo de 2023?": ("2023-03-04", "Bo"),
        "Ann 2023年8月4日": ("2023-08-04", "Ann"),
        "Что было 4 февраля 2023?": ("2023-02-04", "Bo"),
    }.items():
        first, second, *_ = ((hit["time"][:10], hit["sender"]) for hit in archive.ncl("recall", query))
        assert expected == first or (expected == second and expected[1] not in query), query
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    archive.load("We bought it yesterday", {"text": "We bought wine", "time": yesterday})
    assert archive.texts("What did we buy yesterday?")[0] == "We bought wine"
    assert set(archive.texts("buy", "--until", "2023-12-31")) == {"We bought paella"}


def test_several_wordings_are_searched_at_once(archive):
    archive.load(*({"text": text, "chat": text} for text in ("a sofa", "a couch", "a sofa or couch", "a bed")))
    first, *others = archive.texts("sofa", "--also", "couch", "--also", "settee")
    assert sorted([first, *others]) == ["a couch", "a sofa", "a sofa or couch"]
    assert "at most 6" in archive.run("recall", "a", *(f"--also={n}" for n in range(6))).stderr


def test_a_repeat_adds_nothing_and_a_reused_id_loses_nothing(archive):
    assert archive.load("plum one", {"id": "m0", "text": "plum two", "chat": "other"})["added"] == 2
    assert archive.load("plum one")["added"] == 0
    assert archive.load("plum three")["added"] == 1
    assert [hit["id"] for hit in archive.ncl("recall", "plum")] == ["m0"] * 3


def test_a_bad_line_is_named_and_the_rest_is_kept(archive):
    bad = ["{oops", line(0, {"text": "x", "time": "01/02/2024"}), line(0, {}), "[" * 9000, "x" * 2**21]
    path = archive.scratch / "mixed.jsonl"
    path.write_bytes(
        "\r\n".join(["\ufeff" + line(0, "pear"), "", *bad, ""]).encode() + b'"\xe9"\n' + line(1, "pear").encode()
    )
    reply = archive.reply("history", "import", path)
    assert not reply["ok"]
    assert [problem.split(":")[0] for problem in reply["data"]["problems"]] == [f"line {n}" for n in range(3, 9)]
    assert archive.texts("pear") == ["pear", "pear"]
    path.write_text(line(0, "pear"), encoding="utf-16")
    assert "UTF-8" in archive.reply("history", "import", path)["error"]["message"]


def test_history_belongs_to_one_agent_and_holds_no_secret(archive, vendor):
    archive.ncl("groups", "create", "--name", "other")
    archive.load(f"the key is {vendor.key}", flags=("--group", "other"))
    assert archive.texts("key", "--group", "assistant") == []
    assert archive.install.query("SELECT text FROM passages") == [("the key is [redacted]",)]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_slack_export_keeps_names_threads_and_privacy(archive, zipped):
    export = archive.scratch / "export" / "Team"
    for name, rows in {
        "users.json": [{"id": "U1", "name": "ann", "profile": {"real_name": "Ann Lee"}}],
        "channels.json": [{"id": "C1", "name": "général"}],
        "groups.json": [{"id": "G1", "name": "board"}],
        "dms.json": [{"id": "D1"}],
        "général/2024-01-01.json": [
            {"ts": "1704100000.000100", "user": "U1", "text": "Fig?", "thread_ts": "1704100000.000100"},
            {"ts": "1704100001.000100", "user": "U1", "text": "<@U1> has joined", "subtype": "channel_join"},
            {"ts": "1704100002.000100", "bot_id": "B1", "username": "mon", "attachments": [{"text": "disk full"}]},
            {"ts": "1704100003.000100", "user": "U1", "text": "Yes, <@U1>", "thread_ts": "1704100000.000100"},
        ],
        "board/2024-01-01.json": [{"ts": "1704100000.000100", "user": "U1", "text": "merger"}],
        "D1/2024-01-01.json": [{"ts": "1704100000.000100", "user": "U1", "text": "salary"}],
    }.items():
        (export / name).parent.mkdir(parents=True, exist_ok=True)
        (export / name).write_text(json.dumps(rows))
    path = shutil.make_archive(export, "zip", export.parent, "Team") if zipped else export
    assert [archive.ncl("history", "import", path)["added"] for _ in range(2)] == [5, 0]
    hit = archive.ncl("recall", "fig")[0]
    assert (hit["chat"], hit["sender"], hit["after"][0]["text"]) == ("général", "Ann Lee", "Yes, @Ann Lee")
    assert archive.ncl("recall", "disk")[0]["sender"] == "mon"
    marks = archive.install.query("SELECT chat, direct, public FROM audiences ORDER BY chat")
    assert marks == [("slack:C1", 0, 1), ("slack:D1", 1, 0), ("slack:G1", 0, 0)]


def test_a_slack_export_with_a_broken_list_of_people_is_refused_until_that_is_mended(archive):
    (export := archive.scratch / "export" / "general").mkdir(parents=True)
    (export / "2024-01-01.json").write_text(
        '[{"ts": "1704100000.1", "user": "U1", "text": "fig", "reply_count": null}]'
    )
    (export / "2024-01-02.json").write_text("")
    (export.parent / "channels.json").write_text('[{"id": "C1", "name": "general"}]')
    (users := export.parent / "users.json").write_text('[{"id": "U1", "profile": {"real_name": " Ann Lee "}},]')
    assert "users.json cannot be read" in archive.reply("history", "import", export.parent)["error"]["message"]
    users.write_text(users.read_text().replace(",]", "]"))
    (problem,) = archive.reply("history", "import", export.parent)["data"]["problems"]
    assert problem.startswith("general/2024-01-02.json")
    assert [hit["sender"] for hit in archive.ncl("recall", "fig")] == ["Ann Lee"]
