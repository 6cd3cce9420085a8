"""The home of each release opens whole. While a release is not out, `python -m tests.homes` writes its home anew."""

import os
import re
import sqlite3
import subprocess
import time
import tomllib
from contextlib import closing
from datetime import timedelta
from importlib.util import find_spec
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from nanoclaw.core.commands.registry import every_command
from nanoclaw.core.store.database import Database
from nanoclaw.core.vault import Vault
from nanoclaw.features.alerts.paging import PAGERS
from nanoclaw.features.packages import commands as packages
from nanoclaw.testing.clock import MovableClock
from nanoclaw.testing.host import ThreadedHost
from nanoclaw.testing.install import until
from nanoclaw.tools.maintenance import idle_sessions
from tests.fakes.platform import Platform
from tests.fakes.service import Service
from tests.fakes.telegram import Telegram
from tests.fakes.vendor import Call
from tests.heavy import need
from tests.homes.dump import (
    BACKUP,
    EXPORT,
    HOMES,
    MADE_AT,
    PASSPHRASE,
    TELEGRAM_USER,
    columns,
    empty_tables,
    load,
    tables,
)
from tests.in_process import Ncl, write


@pytest.fixture(params=sorted(folder.name for folder in HOMES.glob("[0-9]*")))
def earlier(request, bare, vendor):
    load(HOMES / request.param, bare.home)
    bare.configure(vendors__anthropic__base_url=vendor.url)
    for name in ("notes", "repository"):
        (bare.home.root.parent / name).mkdir()
    return bare


@pytest.fixture
def outside(earlier):
    """A clock, and new servers in place of the home's Telegram and pager."""
    need(find_spec("aiogram") and find_spec("apprise"), "aiogram or the extra `paging` is not installed")
    with Telegram(clock := MovableClock(MADE_AT.replace(hour=9))) as bot, Service() as pager:
        bot.chat(TELEGRAM_USER)
        Vault(earlier.home).set(f"{PAGERS}phone", f"json://{pager.host}/page")
        with closing(Database(earlier.home.database)) as db:
            query = "UPDATE channels SET settings_json = json_replace(settings_json, '$.api_url', ?) WHERE kind = ?"
            db.run(query, bot.url, "telegram")
        yield clock, bot, pager


def shape(path):
    with closing(sqlite3.connect(path)) as db:
        others = db.execute("SELECT name FROM sqlite_master WHERE type != 'table'").fetchall()
        return {(table, column) for table in tables(db) for column in columns(db, table)} | set(others)


def counts(path):
    with closing(sqlite3.connect(path)) as db:
        return {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables(db)}


def test_it_has_a_row_in_every_table_for_later_migrations_to_meet(earlier):
    assert empty_tables(earlier.home.database) == []


def test_migrations_bring_it_to_todays_schema_and_lose_no_row(earlier, tmp_path):
    before = counts(earlier.home.database)
    for path in (earlier.home.database, tmp_path / "new.db"):
        Database(path).close()
    assert shape(earlier.home.database) == shape(tmp_path / "new.db"), "a migration that was released has been edited"
    after = counts(earlier.home.database)
    assert [table for table, count in before.items() if after.get(table, 0) < count] == []
    assert earlier.query("PRAGMA integrity_check") == [("ok",)]
    assert earlier.query("PRAGMA foreign_key_check") == []


async def test_the_transcripts_that_the_first_release_set_aside_are_never_pruned(bare):
    load(HOMES / "0.1.0", home := bare.home)
    old, new = (home.sessions / f"1/session/transcript.{number}.jsonl" for number in (1, 2))
    for path, days in ((old, 400), (new, 40)):
        path.write_text("{}\n")
        os.utime(path, (time.time() - days * 86400,) * 2)
    with closing(Database(home.database)) as db:
        os.utime(home.data / idle_sessions.KEPT_BEFORE, (time.time() - 50 * 86400,) * 2)
        host = SimpleNamespace(home=home, db=db)
        await idle_sessions.tidy(host, timedelta(days=30))
    assert (old.exists(), new.exists()) == (True, False)


@pytest.mark.parametrize("earlier", ["0.1.0"], indirect=True)
def test_an_admins_task_from_a_direct_chat_becomes_private_and_diaries_leave_the_agents_folder(earlier):
    with closing(sqlite3.connect(earlier.home.database)) as db, db:
        db.execute("UPDATE tasks SET chat_id = (SELECT min(id) FROM chats WHERE direct)")
        db.execute("UPDATE tasks SET next_run = '2028-01-10T08:00:00.000000+00:00'")  # By a clock that was ahead.
    Database(earlier.home.database).close()
    ((series, private),) = earlier.query("SELECT series_id, private FROM tasks")
    assert private and "run 1" in (earlier.home.data / f"diaries/{series}.md").read_text()
    assert earlier.query("SELECT substr(planned_at, 1, 10) FROM tasks") == [("2028-01-03",)]
    assert "Which boiler" in (earlier.home.data / "research/1.md").read_text()
    assert not {"tasks", "research"} & {path.name for path in earlier.folder().iterdir()}


@pytest.mark.parametrize("backup", sorted(HOMES.glob(f"*/{BACKUP}")), ids=lambda path: path.parent.name)
def test_its_backup_is_restored_whole(backup, tmp_path):
    load(backup.parent, (saved := Ncl(tmp_path / "saved")).home)
    (restored := Ncl(tmp_path / "restored"))("restore", file=str(backup), passphrase=PASSPHRASE)
    before, after = counts(saved.home.database), counts(restored.home.database)
    assert [table for table, count in before.items() if after.get(table, 0) < count] == []
    assert Vault(restored.home).names() == Vault(saved.home).names()
    notes = [[each["description"] for each in ncl("memory list", group="assistant")] for ncl in (saved, restored)]
    assert sorted(notes[0]) == sorted(notes[1]) != []


@pytest.mark.heavy
@pytest.mark.parametrize("earlier", sorted(path.parent.name for path in HOMES.glob(f"*/{EXPORT}")), indirect=True)
def test_its_export_makes_the_same_set_up(earlier, outside, tmp_path):
    export, vault, (_, bot, _) = earlier.home.root / EXPORT, Vault(earlier.home), outside
    export.write_text(re.sub(r'(?<=api_url = ")[^"]+', bot.url, export.read_text()))
    subprocess.run(["git", "init", "-q", tmp_path / "repository"], check=True)
    for entry in tomllib.loads(export.read_text())["vault"]:
        write(tmp_path / "secrets" / entry["name"], vault.get(entry["name"]) or "another-made-up-secret")
    old, new = Ncl(earlier.home.root), Ncl(tmp_path / "applied")
    with patch.object(packages, "_add_to_image"):  # It would build one.
        new("apply", file=str(export), secrets=str(tmp_path / "secrets"), yes=True)
    for listing, key in {"groups": "name", "users": "name", "secrets": "name", "channels": "name"}.items():
        assert {each[key] for each in new(f"{listing} list")} == {each[key] for each in old(f"{listing} list")}
    assert "brief" in str(new("tasks list")) and "Tuesday" in str(new("memory list", group="assistant"))


@pytest.mark.heavy
def test_a_host_carries_on_with_everything_in_it(earlier, vendor, outside):
    clock, bot, pager = outside
    host, platform, own = ThreadedHost(earlier), Platform(), {"group": "assistant"}
    api = host.start(clock, [platform])
    try:
        assert api.token == "made-up-api-token"
        api.command("budgets set", group="critic", daily_usd="none")  # A message may be waiting for that.
        assert api.outcome("open-1", "open") == "answered"
        until(lambda: any("/stop" in text for text in platform.texts))
        until(lambda: any("So is this one." in each.text for each in bot.sent))
        until(lambda: any(b"The build is red." in each.body for each in pager.seen))
        until(lambda: any("Find the cause." in request.last for request in vendor.requests))
        until(lambda: not earlier.query("SELECT 1 FROM requests WHERE outcome IS NULL"))

        for command in every_command():
            if command.name.endswith(" list") and not any(each.required for each in command.arguments):
                api.command(command.name, **{each.name: "assistant" for each in command.arguments if each.name in own})
        assert api.command("alerts resolve", source="ci/build")["recovered"]  # It is critical, and still stands.
        assert [each for each in api.command("health") if each["state"] == "broken"] == []
        assert "made-up-secret-0123456789" in map(Vault(earlier.home).get, Vault(earlier.home).names())
        for query, found in {"gate code": "4711", "boiler": "March", "pelican": "shopping"}.items():
            assert any(found in each["text"] for each in api.command("recall", query=query, **own))
        until(lambda: [each["state"] for each in api.command("channels list")] == ["connected"] * 2)
        assert [len(each["flags"]) for each in api.command("decisions list", **own)] == [1]

        vendor.script(Call("bash", {"command": "cat list.txt"}), lambda request: request.results[0])
        assert api.ask("What is on the list?").startswith("milk")
        assert "pelican" in vendor.requests[-1].text
        assert all(words in vendor.requests[-1].system for words in ("Dry and short.", "Tuesday", "office", "tea"))
        assert [path.read_text() for path in earlier.home.files.iterdir()] == ["milk\n"]

        (approval,) = api.command("approvals list")
        api.command("approvals approve", id=approval["id"])
        assert "Be bold." in (earlier.folder() / "instructions.prepend.md").read_text()
        clock.advance(days=7)
        until(lambda: earlier.query("SELECT runs, failed_runs FROM tasks WHERE name = 'brief'") == [(2, 0)])
        until(lambda: earlier.query("SELECT 1 FROM messages WHERE role = 'agent' AND text LIKE '%Which boiler%'"))
    finally:
        host.stop()
