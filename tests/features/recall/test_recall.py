"""An agent recalls only what all who read its answer may read, and what is forgotten is gone."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from nanoclaw.core.channels.protocol import Attachment, SenderTrust
from nanoclaw.core.clock import Clock
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store import agents, audit, chats, database, forgetting
from nanoclaw.core.store.database import EARLIER_FORMATS, Database, copy_database
from nanoclaw.features.recall.indexer import ArchiveIndexer
from nanoclaw.runner.tools import recall as tool
from nanoclaw.testing.clock import MovableClock
from nanoclaw.testing.install import until
from tests.archive import Archive, agent_recalls
from tests.cast import Cast, ask, bash
from tests.fakes.vendor import Call, Hold

CHATTER = {"direct": False, "mentioned": False}


@pytest.fixture
def archive(install, host, platform):
    with closing(Database(install.home.database)) as db:
        for address in ("town", "board", "guests"):
            chats.wire(db, chats.ensure(db, platform.name, address, direct=False).id, agents.first(db).id)
    host.start(channels=[platform])
    return Archive(install)


def fruit_in(text):
    return {word for word in ("apple", "banana", "cherry", "damson", "elder", "fig") if word in text}


def test_what_a_turn_may_recall_depends_on_who_reads_the_answer(archive, host, platform):
    host.run(platform.write("fruit apple", "member", "town", public=True, **CHATTER))
    host.run(platform.write("fruit banana", "admin", "board", **CHATTER))
    host.run(platform.write("fruit cherry", "admin", "direct"))
    until(lambda: platform.sent)
    host.run(platform.write("fruit damson", "member", "guests", external=True, **CHATTER))
    assert "all of assistant's chats" in archive.load("fruit elder")["readers"]
    archive.load({"text": "fruit fig", "chat": "test:board"}, flags=["--private"])

    def seen(*who, **fields):
        return fruit_in(agent_recalls(host, platform, "fruit", *who, **fields))

    assert seen("admin", "room") == {"apple", "elder"}
    assert seen("member", "board", direct=False) == {"apple", "banana", "elder", "fig"}
    assert seen("admin", "direct") == {"apple", "cherry", "elder"}
    assert seen("admin", "guests", direct=False) == {"damson"}
    assert seen("hook", "room", standing=SenderTrust.SYSTEM) == seen("passer-by", "room") == set()
    host.run(platform.write("now private", "member", "town", **CHATTER))
    assert seen("admin", "room") == {"elder"}


def test_an_agent_has_only_what_it_was_allowed_to_see(archive, host, platform):
    host.run(platform.write("fruit apple", "member", "town", **CHATTER))
    host.run(platform.write("fruit banana", "member", "unwired", **CHATTER))
    host.run(platform.write("fruit cherry", "passer-by", "knock"))
    for name in ("late", "deaf"):
        archive.ncl("groups", "create", "--name", name)
        archive.ncl("wirings", "create", "town", "--group", name, "--chatter", "drop" if name == "deaf" else "keep")
    host.run(platform.write("fruit damson", "member", "town", **CHATTER))
    seen = {name: fruit_in(str(archive.texts("fruit", "--group", name))) for name in ("assistant", "late", "deaf")}
    assert seen == {"assistant": {"apple", "damson"}, "late": {"damson"}, "deaf": set()}


def test_the_tool_takes_any_query_and_does_not_find_its_own_question(archive, host, platform, vendor, monkeypatch):
    archive.load("try --help first", {"text": "no help", "sender": "Bo", "chat": "other"})
    vendor.script(hold := Hold("done"))
    host.run(platform.write("who said help?"))
    until(lambda: vendor.requests)
    monkeypatch.chdir(archive.install.home.sessions / "1" / "link")
    monkeypatch.setattr(tool, "LINK", ".")
    context = SimpleNamespace(output_limit=10_000)
    found = tool.recall(context, "--help").text
    assert "> Ann: try --help first" in found
    assert "who said" not in found
    assert "Ann" not in tool.recall(context, "", person="bo").text
    assert "> Ann: try" in tool.recall(context, "assistance", also=["--first"]).text
    assert not tool.recall(context, "help", since="soon").ok
    hold.release()


def test_forgetting_a_person_leaves_their_words_in_no_file(archive, host, platform, vendor):
    async def content():
        yield b"a file about zebrafinch"

    history = ({"text": "zebrafinch imported", "sender": "Member"}, "an innocent neighbour")
    archive.load(*history)
    vendor.script(bash("echo zebrafinch"), "You said zebrafinch.")
    host.run(platform.write("zebrafinch live", "member", "direct", attachments=(Attachment("a.txt", content),)))
    until(lambda: platform.sent)
    host.run(platform.write("zebrafinch chatter", "member", "town", public=True, **CHATTER))
    vendor.script("A zebrafinch, you say?")
    host.run(platform.write("zebrafinch asked", "member", "board", direct=False, mentioned=True))
    until(lambda: len(platform.sent) == 2)
    assert "zebrafinch chatter" in agent_recalls(host, platform, "chatter", "admin")

    home = archive.install.home

    def holders():
        files = (path for path in home.root.rglob("*") if path.is_file())
        return {path.relative_to(home.data).parts[0] for path in files if b"ebrafinch" in path.read_bytes()}

    assert archive.reply("history", "forget", "--person", "member")["error"]["code"] == "unconfirmed"
    copy_database(home.database, home.data / EARLIER_FORMATS / "format-1.db")
    assert holders() >= {"sessions", "files", EARLIER_FORMATS}
    assert archive.ncl("history", "forget", "--person", "member", "--yes")["transcripts"] == 3
    assert holders() == set()
    assert archive.load(*history)["forgotten"] == 1
    assert archive.texts("innocent") == ["an innocent neighbour"]

    host.run(platform.write("a new start", "member", "town", **CHATTER))
    assert archive.texts("start") == ["a new start"]
    assert "innocent" in agent_recalls(host, platform, "innocent", "admin")


@pytest.mark.parametrize("whom", [("--person", "member"), ("--chat", "test:room")])
def test_forgetting_takes_research_errands_and_approvals_along(install, host, platform, vendor, whom):
    cast = Cast(api := host.start(clock := MovableClock(), channels=[platform]), vendor).hire("critic")
    cast.script("critic", "A zebrafinch is a bird.")
    commands = "ncl research add 'Why zebrafinch?'; ncl approvals ask 'A zebrafinch?'"
    cast.script("assistant", ask("critic", "What is a zebrafinch?"), bash(commands))
    cast.otherwise = lambda request: "Found a zebrafinch." if "Why zebrafinch" in request.last else "Done."
    host.run(platform.write("look into it", "member"))
    for number in (1, 2):
        until(lambda: [each["id"] for each in api.command("approvals list")] == [number])  # noqa: B023
        api.command("approvals approve", id=number)
    until((findings := install.home.data / "research/1.md").exists)
    until(lambda: not install.query("SELECT 1 FROM requests WHERE outcome IS NULL"))
    clock.advance(hours=25)
    until(lambda: any("Found a zebrafinch" in text for text in platform.texts))
    api.command("research set", daily=0)
    api.command("research add", question="Someone else's?", group="assistant")

    install.ncl("history", "forget", *whom, "--yes")
    with closing(sqlite3.connect(install.home.database)) as db:
        assert [row for row in db.iterdump() if "ebrafinch" in row] == []
    kept = {(each["detail"], each["outcome"]) for each in api.command("audit list")}
    assert kept >= {("bash [forgotten]", "started"), ("research add [forgotten]", "held")}
    assert not findings.exists()
    assert [each["question"] for each in api.command("research list")] == ["Someone else's?"]


@pytest.mark.parametrize(
    ("kind", "detail", "kept"),
    [
        ("tool", 'mcp__notes__add {"text": "plum\0"}', "mcp__notes__add"),
        ("command", "memory save name='plum' text='a plum'", "memory save"),
        ("request", "GET https://example.org:8443/plum?q=plum", "GET https://example.org:8443"),
    ],
)
def test_the_audit_loses_arguments_to_forgetting_and_allows_no_other_change(install, kind, detail, kept):
    with closing(Database(install.home.database)) as db:
        for message_id in (1, 2):
            audit.record(db, Clock().now(), audit.Actor(message_id=message_id), kind, detail, "refused: no plum")
        for _ in range(2):
            audit.forget_arguments(db, [1])
        rows = [(each.detail, each.outcome) for each in audit.of_messages(db, [1, 2])]
        assert rows == [(f"{kept} [forgotten]", "refused"), (detail, "refused: no plum")]
        for change in ("detail = ''", "detail = 'other [forgotten]'", "outcome = 'succeeded'", "person = 'other'"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                db.run(f"UPDATE audit SET {change} WHERE message_id = 1")


def test_forgetting_reaches_the_transcripts_of_a_deleted_agent(archive, host, platform, vendor):
    host.run(platform.write("zebrafinch", "member", "town", **CHATTER))
    host.run(platform.write("well?", "admin", "town", direct=False, mentioned=True))
    until(lambda: archive.install.query("SELECT 1 FROM requests WHERE outcome = 'answered'"))
    archive.ncl("groups", "create", "--name", "other")
    archive.ncl("groups", "delete", "assistant")
    host.stop()
    transcript = archive.install.home.sessions / "1/session/transcript.jsonl"
    assert "zebrafinch" in transcript.read_text()
    archive.ncl("history", "forget", "--person", "member", "--yes")
    assert not transcript.exists()


def test_forgetting_a_chat_and_asking_which_of_two_namesakes(archive, host, platform):
    for handle in ("one", "two"):
        host.run(platform.write(f"plum {handle}", handle, "town", sender_name="Sam", **CHATTER))
    host.run(platform.write("plum three", "member", "board", **CHATTER))
    assert "test:one, test:two" in archive.run("history", "forget", "--person", "Sam", "--yes").stderr
    archive.ncl("history", "forget", "--person", "test:one", "--yes")
    archive.ncl("history", "forget", "--chat", "board", "--yes")
    assert archive.texts("plum") == ["plum two"]
    assert archive.install.query("SELECT text FROM messages WHERE text LIKE 'plum%'") == [("plum two",)]


def test_the_host_archives_and_syncs_by_itself(archive, host, platform, vendor, tmp_path):
    (tmp_path / "handbook").mkdir()
    archive.ncl("sources", "add", "folder", tmp_path / "handbook")
    (tmp_path / "handbook" / "a.md").write_text("quince")
    host.run(platform.write("plum"))
    until(lambda: platform.sent)
    assert "handbook" in vendor.requests[0].system
    home, clock = archive.install.home, MovableClock()

    async def upkeep():
        with closing(Database(home.database)) as db:
            clock.advance(hours=2)
            keeper = ArchiveIndexer(
                SimpleNamespace(home=home, db=db, clock=clock, settings=SettingsFile(home.settings))
            )
            await keeper.archive()
            await keeper.sync()
            assert db.value("SELECT count(*) FROM passages WHERE text IN ('plum', 'quince')") == 2

    host.run(upkeep())


@pytest.mark.parametrize(("to", "expected"), [("board", {"apple"}), ("guests", set())])
def test_a_task_that_posts_elsewhere_recalls_nothing_private(archive, host, platform, vendor, to, expected):
    host.run(platform.write("fruit apple", "member", "town", public=True, **CHATTER))
    host.run(platform.write("fruit banana", "admin", "board", **CHATTER))
    host.run(platform.write("fruit damson", "member", "guests", external=True, **CHATTER))
    archive.ncl("destinations", "add", "there", "--chat", f"test:{to}")
    create = "ncl tasks create --name t --prompt report --recurrence @yearly --to there"
    vendor.script(Call("bash", {"command": f"{create}; ncl commitments add 'buy a fig'"}), "made")
    host.run(platform.write("fruit cherry", "admin", "direct"))
    until(lambda: "made" in platform.texts)
    vendor.script(Call("bash", {"command": "ncl recall fruit; ncl commitments list"}), "reported")
    archive.ncl("tasks", "run", archive.ncl("tasks", "list")[0]["series_id"])
    until(lambda: len(vendor.requests) == 4)  # The post itself waits for approval where outsiders read.
    assert fruit_in(vendor.requests[-1].results[-1]) == expected
    assert "cherry" not in vendor.requests[-1].text


def test_a_task_that_posts_elsewhere_gets_no_note_from_a_private_channel(archive, host, platform, vendor):
    archive.ncl("destinations", "add", "there", "--chat", "test:town")
    create = "ncl tasks create --name t --prompt report --recurrence @yearly --to there"
    vendor.script(Call("bash", {"command": f"echo banana | ncl memory save user_x --scope person; {create}"}), "made")
    host.run(platform.write("go", "admin", "board", direct=False, mentioned=True))
    until(lambda: "made" in platform.texts)
    vendor.script(Call("bash", {"command": "ncl memory list"}), "reported")
    archive.ncl("tasks", "run", archive.ncl("tasks", "list")[0]["series_id"])
    until(lambda: "reported" in platform.texts)
    assert "banana" in str(archive.ncl("memory", "list"))
    assert "banana" not in vendor.requests[-1].system + vendor.requests[-1].text + vendor.requests[-1].results[-1]


def test_forgetting_outwaits_whoever_keeps_the_log_busy(install, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    (archive := Archive(install)).load({"text": "zebrafinch", "chat": "old"})
    with closing(sqlite3.connect(install.home.database)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM passages;")
        monkeypatch.setattr(
            forgetting, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: reader.rollback())
        )
        archive.ncl("history", "forget", "--chat", "old", "--yes")
        assert not reader.in_transaction
    assert not any(b"ebrafinch" in path.read_bytes() for path in install.home.data.glob("nanoclaw.db*"))


def test_a_message_that_comes_while_forgetting_rewrites_the_store_is_answered(install, host, vendor, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 1)
    api, archive, posted = host.start(), Archive(install), []
    archive.load({"text": "fruit apple", "chat": "old"})
    vendor.script("Still here.")
    with ThreadPoolExecutor() as pool:

        def slow_scrub(db):
            with db.transaction():
                posted.append(pool.submit(api.post, "anyone there?"))
                time.sleep(3)

        monkeypatch.setattr("nanoclaw.tools.forgetting.commands.scrub", slow_scrub)
        archive.ncl("history", "forget", "--chat", "old", "--yes")
    assert api.outcome(posted[0].result()) == "answered"
