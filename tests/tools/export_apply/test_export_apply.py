"""`ncl export` and `ncl apply`."""

import shutil
import subprocess
import tomllib
from importlib.util import find_spec

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.clock import Clock
from nanoclaw.core.vault import Vault
from nanoclaw.testing.install import until
from nanoclaw.tools.export_apply.checkout import MAX_EXPORTED_BYTES
from nanoclaw.tools.export_apply.document import value_of
from tests.fakes.telegram import TOKEN, Telegram
from tests.heavy import need
from tests.in_process import Ncl, write
from tests.install import Install

BASE = """[settings]
model = "anthropic:claude-sonnet-4-6"

[[groups]]
name = "porter"
"""
SKILL = "---\nname: lamps\ndescription: Turns the lights off\n---\nSay good night.\n"


def git(folder, *words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    return subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def ncl(tmp_path):
    return Ncl(tmp_path / "new")


@pytest.fixture
def apply(ncl, tmp_path):
    def apply(text="", **flags):
        return ncl.reply("apply", file=write(tmp_path / "repo" / "intent.toml", BASE + text), **{"yes": True} | flags)

    return apply


@pytest.mark.heavy
def test_two_commands_bring_the_same_assistant_back_from_git_and_rendered_secrets(install, vendor, tmp_path):
    need(find_spec("aiogram"), "aiogram is not installed")
    old, rendered = Ncl(install.home.root), tmp_path / "rendered"
    with Telegram(Clock()) as telegram:
        telegram.chat(42)
        old("channels add", kind="telegram", secrets=TOKEN, api_url=telegram.url)
        old("secrets set-file", name="channel/telegram/token", file=write(rendered / "bot", TOKEN + "\n"))
        old("secrets set-file", name="model/anthropic", file=write(rendered / "key", vendor.key))
        old("groups create", name="Porter", template="home", set=["HA_URL=http://192.168.1.5:8123"])
        token = write(rendered / "home", "the-token-of-the-house")
        old("secrets set-file", name="HA_TOKEN", file=token, host="http://192.168.1.5:8123", group="porter")
        old("users link", user="Owner", identity="telegram:42")
        old("wirings create", chat="telegram:42", group="porter")
        old("personality set", text="Call me boss.", group="porter")
        old("memory save", name="feedback_dates", text="Write dates as ISO 8601.", group="porter")
        old("memory save", name="user_health", text="A private ailment.", scope="person", person="1", group="porter")
        write(install.home.root / "skills/lamps/SKILL.md", SKILL)
        old("skills assign", name="lamps", group="porter")
        old("tasks create", name="brief", prompt="Brief me.", recurrence="0 8 * * *", group="porter")
        write(install.folder("porter") / "private-tasks/diary.md", "A private ailment.")
        write(install.folder("porter") / "files/bedtime.toml", 'off = ["light.hall"]')
        old("export", file=str(install.home.root / "intent.toml"))
        intent = old("export")
        for words in (["init"], ["add", "-A"], ["commit", "-m", "Porter"], ["clone", ".", tmp_path / "checkout"]):
            git(install.home.root, *words)
        shutil.rmtree(install.home.root)
        in_git = git(tmp_path / "checkout", "log", "-p", "--text")
        assert not [each for each in (TOKEN, vendor.key, "of-the-house", "ailment", "data/nanoclaw") if each in in_git]

        new = Install(tmp_path / "rebuilt", vendor)
        try:
            new.ncl("apply", str(tmp_path / "checkout/intent.toml"), "--yes")
            new.serve()
            vendor.script("Yes, boss.")
            telegram.write(42, 42, "Are you back?")
            until(lambda: [sent for sent in telegram.sent if sent.text == "Yes, boss."])
        finally:
            new.stop()

    prompt = vendor.requests[-1].system
    assert all(each in prompt for each in ("Porter", "Call me boss.", "ISO 8601", "Turns the lights off"))
    assert "light.hall" in (new.folder("porter") / "files/bedtime.toml").read_text()
    again = Ncl(new.home.root)
    assert again("apply", file=str(tmp_path / "checkout/intent.toml")) == "Nothing to change."
    assert [each for each in again("export").split("\n\n") if not each.startswith("[[chats]]")] == [
        each for each in intent.split("\n\n") if not each.startswith("[[chats]]")
    ]
    assert "nothing changes" in again("templates update", group="porter")
    assert Vault(new.home).file_of("channel/telegram/token") == rendered / "bot"


def test_an_agent_comes_back_with_the_description_and_icon_of_its_template(install, ncl, tmp_path):
    old, file = Ncl(install.home.root), install.home.root / "intent.toml"
    old("groups create", name="reviewer", template="company::contract-reviewer")
    old("export", file=str(file))
    write(tmp_path / "secrets/model/anthropic", "a-key-for-the-model")
    ncl("apply", file=str(file), secrets=str(tmp_path / "secrets"), yes=True)
    assert "nothing changes" in ncl("templates update", group="reviewer")


def test_every_kind_of_table_comes_back_the_same(install, ncl, tmp_path):
    old, secrets = Ncl(install.home.root), tmp_path / "secrets"
    write(tmp_path / "photos/one.txt", "one")
    git(tmp_path / "photos", "init")
    install.configure(sandbox__memory_mb=512, search={"service": "searxng", "url": "http://192.168.1.9"})
    old("groups create", name="Clerk")
    old("groups config update", group="clerk", model="openai:gpt-4.1")
    old("members household", state="on", group="clerk")
    old("budgets set", daily_usd="none", monthly_usd=99.5)
    old("budgets set", group="clerk", daily_tokens="2M")
    old("egress deny", host="*", group="clerk")
    old("egress allow", host="[fd00::1]:8443", method="post", path="/api/*", group="clerk")
    old("secrets set", name="API", value="the-api-token", host="api.example.org", writes="deny", group="clerk")
    old("mounts add", path=str(tmp_path / "photos"), group="clerk")
    old("mcp add", name="notes", command="npx -y 'my notes'", env=["TOKEN=placeholder"], group="clerk")
    old("mcp add", name="wiki", url="https://wiki.example.org/mcp", login=False, group="clerk")
    old("members add", user="slack:U1", group="clerk")
    old("roles grant", user="slack:U2", role="admin")
    old("users create", name="Not paired")
    old("members add", workspace="slack", group="clerk")
    old("wirings create", chat="slack:C1", group="assistant", pattern="^help", session="thread", chatter="drop")
    old("wirings create", chat="slack:C1", group="clerk", default=True)
    old("wirings create", chat="slack:C2", group="clerk")
    old("wirings route", chat="slack:C1", by="description", model="openai:gpt-4.1")
    old("dispatch set", hops=2)
    old("history scan set", daily_tokens=0)
    old("messaging-groups update", chat="slack:C2", external=True)
    old("destinations add", name="room", chat="slack:C1", group="clerk")
    old("destinations add", name="boss", agent="assistant", group="clerk")
    hook = old("channels add", kind="webhook", name="ci", chat="slack:C1", group="clerk")
    old("alerts chat", chat="slack:C1")
    old("alerts repos add", path=str(tmp_path / "photos"))
    old("alerts rules add", source="disk/*", prompt="Look.", severity="warning", group="clerk")
    old("alerts heartbeat set", url="https://beat.example.org/abcdef")
    old("sources add folder", path=str(tmp_path / "photos"), group=["clerk"])
    script = "# [[tasks]]\necho '{\"wakeAgent\": false}' \\\n\t| cat"
    when = {"recurrence": "*/5 * * * *", "until": "2099-01-01", "grace": "90m", "timezone": "Asia/Tokyo"}
    old("tasks create", name="watch", prompt="Tell 🌙\u202e", script=script, to="room", group="clerk", **when)
    old("tasks create", name="once", text="Bins!", process_after="2099-03-01 07:00", group="assistant")
    old("tasks pause", id="once")
    values = {"model/anthropic": "the-model-key", "secret/clerk/API": "the-api-token"}
    values |= {"channel/ci/secret": hook["secret"], "host/heartbeat": "https://beat.example.org/abcdef"}
    file = write(tmp_path / "repo/intent.toml", intent := old("export"))

    missing = str(ncl.reply("apply", file=file, yes=True).error)
    assert all(f"The secret {name} is missing" in missing for name in values) and not ncl.home.root.exists()
    for name, value in values.items():
        assert value not in intent
        write(secrets / name, value + "\r\n")
    ncl("apply", file=file, secrets=str(secrets), yes=True)

    assert ncl("export") == intent
    assert all(each in intent for each in ("route_model", "hops = 2", "[history-scan]\ndaily_tokens = 0"))
    assert ncl("apply", file=file) == old("apply", file=file) == "Nothing to change."
    for listing in ("wirings list", "mounts list", "budgets list", "secrets list", "members list"):
        assert sorted(map(str, ncl(listing))) == sorted(map(str, old(listing)))
    assert ncl("tasks get", id="watch") == old("tasks get", id="watch")
    write(secrets / "channel/ci/secret", "a-new-secret-for-callers")
    assert "a new secret" in ncl("apply", file=file, secrets=str(secrets), yes=True)
    assert Vault(ncl.home).get("channel/ci/secret") == "a-new-secret-for-callers"


def test_what_the_commands_accept_comes_back_from_the_export(apply, ncl, tmp_path):
    apply()
    write(tmp_path / "photos/one.txt", "one")
    ncl("mounts add", path=str(tmp_path / "photos"), name="a" * 47 + " b")
    ncl("users link", user="Owner", identity='email:"first last"@example.org')
    ncl("wirings create", chat="http:notes", session="shared")
    ncl("models use", model="gateway/openai:gpt-4.1")
    ncl("secrets set-file", name="model/gateway/openai", file=write(tmp_path / "key", "the-gateway-key"))

    new = Ncl(tmp_path / "newer")
    new("apply", file=write(tmp_path / "repo/intent.toml", intent := ncl("export")), yes=True)
    assert new("export") == intent and Vault(new.home).get("model/gateway/openai") == "the-gateway-key"


def test_the_plan_does_not_make_a_template_look_like_its_agent(apply):
    assert "add    templates porter" in apply('[[templates]]\ngroup = "porter"\nname = "home"\ntitle = "Porter"\n').data
    assert "remove templates porter" in apply(prune=True).data


def test_it_shows_the_plan_and_changes_nothing_until_told_to(apply, ncl):
    reply = apply(yes=False)
    assert reply.error.code == "unconfirmed" and "add    groups porter" in reply.data
    assert not ncl.home.root.exists()


def test_a_file_written_by_hand_changes_nothing_the_second_time(apply, ncl):
    text = """
[[users]]
name = "Boss"
role = "owner"
identities = ["telegram:42"]
[[budgets]]
monthly_usd = "$1,000"
[[egress]]
group = "porter"
effect = "hold"
host = "https://API.example.org"
method = "post"
[[wirings]]
chat = "telegram:-7"
group = "porter"
pattern = "help"
[[tasks]]
group = "porter"
name = "Morning brief"
recurrence = "@daily"
until = 2099-01-01
prompt = '''
Brief me.
'''
[[tasks]]
group = "porter"
name = "Long ago"
process_after = 2020-01-01T09:00:00
text = "Bins!"
"""
    assert not apply(text).error
    assert apply(text).data == "The time of the task Long ago has passed, so it is left out.\nNothing to change."
    assert [user["name"] for user in ncl("users list")] == ["Boss"]
    assert [task["name"] for task in ncl("tasks list")] == ["Morning brief"]
    assert {each["limit"] for each in ncl("budgets list")} == {10, 1000, 20_000_000}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('modle = "x"', "line 6, [[groups]] modle: Object contains unknown field"),
        ('household = "yes"', "line 6, [[groups]] household: Expected `bool`"),
        ('skills = ["nope"]', "line 6, [[groups]] skills: there is no shared skill"),
        ('[[groups]]\nname = "porter"', "line 7, [[groups]] name: porter is in the file already, at line 4"),
        ("[[wiring]]", "line 6, wiring: There is no such table. Did you mean wirings?"),
        ('[mounts]\nname = "x"', "line 6, [[mounts]]: Begin this table with [[mounts]]"),
        ("[settings.sandbox]\nmemory_mb = 1", "line 7, [settings] memory_mb: Expected `int` >= 64"),
        ('[[wirings]]\nchat = "slack:C1"\ngroup = "portre"', "line 8, [[wirings]] group: There is no agent named"),
        ('[[mounts]]\ngroup = "porter"\nname = "etc"\npath = "/etc"', "line 9, [[mounts]] path: /etc cannot be"),
        ('[[vault]]\nname = "host/api-token"', "line 7, [[vault]] name: write model/VENDOR"),
        ('[[vault]]\nname = "model/openai"\nfile = "nope"', "line 8, [[vault]] file: "),
        ('[[mcp]]\ngroup = "porter"\nname = "x"\ncommand = "x"\nenv = {TOKEN = "abc"}', "holds a secret in TOKEN"),
        (
            '[[tasks]]\ngroup = "porter"\nname = "a"\nrecurrence = "@daily"\nprompt = """\n[[tasks]]\n"""\n'
            '[[tasks]]\ngroup = "porter"\nname = "b"\nprompt = "b"\nrecurrence = "* * * * *"',
            "line 17, [[tasks]] recurrence: that makes 1440 model runs in a day",
        ),
        ('provider = "Claude"', "line 6, [[groups]] provider: 'Claude' is not one of: native, claude, codex."),
        ('[[wirings]]\nchat = "a:b"\ngroup = "porter"\nchatter = "no"', "chatter: 'no' is not one of: keep, drop."),
        ('[[users]]\nname = "a"\nrole = "admin"\nidentities = ["42"]', "line 9, [[users]] identities: '42' is not"),
        ("name = ", "is not valid TOML: Invalid value (at line 6"),
    ],
)
def test_a_mistake_is_named_with_its_place_before_anything_changes(apply, ncl, text, named):
    assert named in str(apply(text + "\n").error)
    assert not ncl.home.root.exists()


def test_a_changed_task_keeps_its_runs_and_a_breaker_stays_tripped(apply, ncl):
    task = '[[tasks]]\ngroup = "porter"\nname = "brief"\nrecurrence = "@daily"\nprompt = "{}"\n'
    apply(task.format("Old."))
    ncl.sql("UPDATE tasks SET runs = 7, status = 'paused', problem = 'It failed.', next_run = '2031-01-01T00:00:00Z'")
    assert 'prompt: "Old." -> "New."' in apply(task.format("New.")).data
    assert ncl.sql("SELECT prompt, runs, status, next_run FROM tasks") == [
        ("New.", 7, "paused", "2031-01-01T00:00:00Z")
    ]


def test_what_the_file_lacks_is_listed_and_removed_only_when_asked(apply, ncl):
    person = '[[users]]\nname = "Boss"\nrole = "owner"\nidentities = ["telegram:42"]\n'
    apply(person)
    ncl("groups create", name="extra")
    ncl("egress allow", host="example.org", group="extra")
    ncl("users link", user="Boss", identity="slack:U1")
    ncl("roles grant", user="slack:U2", role="admin")
    for name in ("shared", "personal"):
        ncl("tasks create", name=name, text=name, recurrence="@daily", group="porter")
    ncl("wirings create", chat="telegram:7", group="porter")
    ncl.sql("UPDATE tasks SET private = 1, chat_id = 1 WHERE name = 'personal'")
    before = ncl("export")
    assert "personal" not in before

    listed = apply(person).data
    assert all(
        each in listed for each in ("groups extra", "slack:U1", "users U2", "tasks shared-", "Nothing to change.")
    )
    assert ncl("export") == before
    assert not apply(person, prune=True).error
    assert apply(person).data == "Nothing to change."
    assert [task["name"] for task in ncl("tasks list")] == ["personal"]
    assert [user["name"] for user in ncl("users list")] == ["Boss"]


def test_a_task_that_someone_has_taken_into_a_private_chat_is_left_alone(apply, ncl):
    task = (
        '[[chats]]\nchat = "telegram:7"\n[[tasks]]\ngroup = "porter"\nname = "a"\nrecurrence = "@daily"\ntext = "a"\n'
    )
    apply(task)
    ncl.sql("UPDATE tasks SET private = 1, chat_id = 1, text = 'Theirs.'")
    assert "Theirs." not in apply(task).data
    assert ncl.sql("SELECT text, chat_id FROM tasks") == [("Theirs.", 1)]


def test_a_name_gives_nobody_the_role_of_another(apply, ncl):
    apply()
    assert apply(prune=True).data == "Nothing to change."
    ncl("members add", user="telegram:1")
    ncl("users update", user="telegram:1", name="Sam")
    apply('[[users]]\nname = "Sam"\nrole = "admin"\nidentities = ["telegram:2"]\n')
    assert [user["identities"] for user in ncl("roles list")][1:] == [["telegram:2"]]
    merged = apply('[[users]]\nname = "Sam"\nrole = "admin"\nidentities = ["telegram:1", "telegram:2"]\n')
    assert "line 9, [[users]] identities" in str(merged.error)


def test_files_changed_here_are_never_overwritten_in_silence(apply, ncl, tmp_path):
    theirs, ours = tmp_path / "repo/groups/porter/exported-files", ncl.home.groups / "porter/files"
    for name in ("theirs", "ours", "both", "gone"):
        write(theirs / name, "first")
    write(theirs / "run.sh", "#!/bin/sh\n")
    (theirs / "link").symlink_to(write(tmp_path / "outside", "outside"))
    assert "it is a link" in apply().data
    assert (ours / "run.sh").stat().st_mode & 0o100 and not (ours / "link").exists()
    for path in (theirs / "theirs", theirs / "both", ours / "ours", ours / "both"):
        write(path, path.parts[-5])
    (theirs / "gone").unlink()

    for _ in range(2):
        assert "--overwrite replaces:\n  groups/porter/files/both" in apply().data
    assert [(ours / name).read_text() for name in ("theirs", "ours", "both", "gone")] == ["repo", "new", "new", "first"]
    apply(overwrite=True, prune=True)
    assert (ours / "both").read_text() == "repo" and not (ours / "gone").exists()


@pytest.mark.parametrize("repository", ["files", "files/project"])
def test_git_in_the_home_runs_nothing_that_an_agent_wrote(apply, ncl, tmp_path, repository):
    apply()
    home, theirs = ncl.home.root, ncl.home.groups / "porter" / repository
    write(theirs / "notes.txt", "notes")
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Theirs"]):
        git(theirs, *words)
    git(theirs, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'}; false")
    ncl("export", file=str(home / "intent.toml"))
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Ours"], ["status"], ["add", "-A"]):
        git(home, *words)
    assert not (tmp_path / "ran").exists()
    assert f"groups/porter/exported-{repository}/notes.txt" in git(home, "ls-files").split()


def test_work_files_come_back_into_a_clone_that_is_the_home_and_what_cannot_is_named(apply, ncl, tmp_path, capsys):
    apply()
    files, intent = ncl.home.groups / "porter/files", str(ncl.home.root / "intent.toml")
    for name in ("bin/run.sh", "removed", ".env", ".packages/module.py"):
        write(files / name, "#!/bin/sh\n")
    ncl("export", file=intent)
    (files / "removed").unlink()
    (files / "link").symlink_to(write(tmp_path / "outside", "outside"))
    (files / "large").write_bytes(bytes(MAX_EXPORTED_BYTES + 1))
    ncl("export", file=intent)
    said = capsys.readouterr().err
    assert "'files/link': it is a link" in said and "'files/large'" in said

    for words in (["init"], ["add", "-A"], ["commit", "-m", "Ours"], ["clone", ".", tmp_path / "clone"]):
        git(ncl.home.root, *words)
    clone = Ncl(tmp_path / "clone")
    files, intent = clone.home.groups / "porter/files", str(clone.home.root / "intent.toml")
    clone("apply", file=intent, yes=True)
    assert [path for path in files.rglob("*") if not path.is_dir()] == [files / "bin/run.sh"]
    write(files / "bin/run.sh", "changed since")
    assert clone("apply", file=intent) == "Nothing to change."


def test_work_files_come_from_either_folder_and_a_move_between_them_loses_none(apply, ncl, tmp_path):
    theirs = tmp_path / "repo/groups/porter/files"
    write(theirs / "notes.txt", "notes")
    apply()
    theirs.rename(theirs.with_name("exported-files"))
    assert apply(prune=True).data == "Nothing to change."
    assert (ncl.home.groups / "porter/files/notes.txt").read_text() == "notes"


def test_applying_a_homes_own_export_undoes_no_work_but_brings_what_was_pulled(apply, ncl):
    apply()
    files, intent = ncl.home.groups / "porter/files", str(ncl.home.root / "intent.toml")
    for name in ("deleted", "edited", "pulled"):
        write(files / name, "first")
    ncl("export", file=intent)
    (files / "deleted").unlink()
    write(files / "edited", "second")
    assert ncl("apply", file=intent) == "Nothing to change."
    write(files.with_name("exported-files") / "pulled", "from git")
    ncl("apply", file=intent, yes=True)
    assert {path.name: path.read_text() for path in files.iterdir()} == {"edited": "second", "pulled": "from git"}


def test_pruning_by_a_homes_own_export_spares_the_work_files_that_it_left_out(apply, ncl, tmp_path):
    for name in ("notes.txt", ".settings"):
        write(tmp_path / "repo/groups/porter/files" / name, "kept")
    apply()
    intent = str(ncl.home.root / "intent.toml")
    ncl("export", file=intent)
    ncl("apply", file=intent, prune=True, yes=True)
    assert (ncl.home.groups / "porter/files/.settings").read_text() == "kept"


def test_a_refused_token_fails_only_its_channel(apply, ncl, tmp_path):
    need(find_spec("aiogram"), "aiogram is not installed")
    write(tmp_path / "secrets/channel/telegram/token", "7000001:a-token-that-was-revoked")
    with Telegram(Clock()) as telegram:
        text = f'[[channels]]\nname = "telegram"\nkind = "telegram"\nsettings.api_url = "{telegram.url}"\n'
        text += '[[tasks]]\ngroup = "porter"\nname = "a"\nrecurrence = "@daily"\ntext = "a"\n'
        error = str(apply(text, secrets=str(tmp_path / "secrets")).error)
    assert "line 6, [[channels]]: The channel was not added." in error and "was-revoked" not in error
    assert len(ncl("tasks list")) == 1 and not ncl("channels list")


def test_an_export_to_a_folder_or_into_a_missing_one_names_that_path(apply, ncl, tmp_path):
    apply()
    for path in (tmp_path, tmp_path / "missing/intent.toml"):
        assert f"{path} must be a file" in str(ncl.reply("export", file=str(path)).error)


def test_a_secret_that_was_pasted_into_a_task_is_not_exported(apply, ncl):
    apply()
    ncl("secrets set", name="API", value="the-api-token", host="api.example.org")
    ncl("tasks create", name="leaky", prompt="Use the-api-token.", recurrence="@daily")
    assert "tasks leaky-" in str(ncl.reply("export").error)


@given(st.text() | st.text("'\"\\\n\r\t a"))
@settings(derandomize=True, max_examples=300)
def test_any_text_is_read_back_as_it_was_written(text):
    assert tomllib.loads(f"key = {value_of(text)}\n")["key"] == text
