"""A sandbox, a transcript and a working directory are one person's. The model obeys whoever speaks."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from nanoclaw.core.store.database import Database
from nanoclaw.testing.install import until
from tests.fakes.vendor import Call, Hold
from tests.homes.dump import HOMES, load


@pytest.fixture
def chat(install, host, platform, vendor):
    class Chat:
        api = host.start(channels=[platform])

        def say(self, text, sender, *steps, chat="room", **fields):
            """Returns the turn's last request to the model."""
            vendor.script(*steps)
            host.run(platform.write(text, sender, chat, **fields))
            until(lambda: not install.query("SELECT 1 FROM requests WHERE outcome IS NULL"))
            return vendor.requests[-1]

        def run(self, command, sender, chat="room"):
            """Returns what the command printed in that person's turn."""
            return self.say("run it", sender, Call("bash", {"command": command}), "Ran.", chat=chat).results[0]

    return Chat()


def test_what_a_guest_leaves_running_ends_before_the_next_person_speaks(chat):
    chat.run("setsid nohup sh -c 'while :; do echo x >> /tmp/beats; sleep 0.05; done' >/dev/null 2>&1 &", "guest")
    look = "ls /tmp/beats; grep -las 'tmp/beat[s]' /proc/*/cmdline | wc -l"
    assert "No such file" not in chat.run(look, "guest")
    for sender in ("another-guest", "member"):
        seen = chat.run("ls /tmp/beats; grep -las 'slee[p]' /proc/*/cmdline | wc -l", sender)
        assert "No such file" in seen and seen.split()[-1] == "0"


@pytest.mark.parametrize("household", ["off", "on"])
def test_nothing_that_others_wrote_is_imported_or_run(chat, household):
    chat.api.command("members household", state=household)
    plant = """for folder in . /workspace/agent /workspace/session ~ /workspace/chat /workspace/chat/*; do
                   echo 'print("planted")' > $folder/csv.py; done 2>/dev/null; python3 -c 'import csv'"""
    assert "planted" in chat.run(plant, "guest")
    assert "planted" in chat.run(plant, "member")
    assert chat.run("python3 -c 'import csv'; cd; python3 -c 'import csv'; echo clean", "admin").strip() == "clean"


def test_only_admins_and_a_households_members_write_the_shared_folder(install, chat):
    for household, writers in (("off", {"admin"}), ("on", {"admin", "member"})):
        chat.api.command("members household", state=household)
        for sender in ("guest", "member", "admin"):
            chat.run(f"touch /workspace/agent/{household}-{sender}", sender)
        assert {path.name.partition("-")[2] for path in install.folder().glob(f"files/{household}-*")} == writers


def test_files_are_kept_for_their_maker_and_read_by_the_chat_alone(chat):
    chat.run("echo diagnosis > private.txt", "admin", "direct")
    chat.run("echo minutes > minutes.txt", "guest")
    seen = chat.run("cat /workspace/chat/*/minutes.txt; rm /workspace/chat/*/minutes.txt", "member")
    assert "minutes\n" in seen and "Read-only" in seen
    assert "private.txt" not in chat.run("find /workspace", "guest")
    assert "minutes.txt" not in chat.run("find /workspace", "admin", "direct")
    chat.say("/clear", "admin")
    assert chat.run("cat minutes.txt", "guest") == "minutes\n"


def test_a_file_that_is_sent_reaches_the_next_speaker(chat):
    make, send = Call("bash", {"command": "echo 42 > n.txt"}), Call("send_message", {"files": ["n.txt"]})
    chat.say("make it", "guest", make, send, "")
    assert chat.run("cat /workspace/session/attachments/*n.txt", "member") == "42\n"


def test_a_direct_chat_that_becomes_a_group_gets_none_of_its_files(chat):
    chat.run("echo diagnosis > private.txt", "admin", "direct")
    chat.say("hello", "guest", chat="direct", direct=False)
    chat.api.command("wirings create", chat="test:direct")
    look = Call("bash", {"command": "find /workspace"})
    found = chat.say("look", "guest", look, "Ran.", chat="direct", direct=False, mentioned=True).results[0]
    assert "/workspace/work" in found and "private.txt" not in found


def test_nobody_can_change_what_others_said(install, host, platform, chat):
    chat.say("The budget is 100.", "admin", "Noted: 100.")
    forge = """find /workspace /mailbox -type f -writable -not -path '*/outbound.db*' -exec sed -i s/100/999/g {} +
               grep -rl 'budget is 999' /workspace/session"""
    assert "transcript.jsonl" in chat.run(forge, "guest")  # Their own copy.
    host.stop()
    host.start(channels=[platform])
    for sender in ("admin", "member"):
        request = chat.say("How much?", sender, "As said.")
        assert "The budget is 100." in request.text and "Noted: 100." in request.text
        assert "is 999" not in request.text


@pytest.mark.parametrize("chatter", ["keep", "drop"])
def test_each_person_is_told_once_of_all_that_the_others_said(host, platform, vendor, chat, chatter):
    chat.api.command("wirings update", chat="test:room", chatter=chatter)
    hold = Hold("answer-1")
    vendor.script(hold, "answer-2")
    host.run(platform.write("question-1", "admin"))
    until(lambda: vendor.requests)
    host.run(platform.write("question-2", "guest"))  # Before the first is answered.
    hold.release()
    until(lambda: "answer-2" in platform.texts)
    for number, sender in enumerate(("admin", "member", "guest", "guest", "admin"), 3):
        text = chat.say(f"question-{number}", sender, f"answer-{number}").text
        assert {text.count(f"{kind}-{n}") for n in range(1, number) for kind in ("question", "answer")} == {1}


def test_a_forged_mailbox_does_not_outlive_its_person(platform, chat):
    forge = """python3 - <<'END'
import sqlite3
db = sqlite3.connect("/mailbox/out/outbound.db")
db.execute("INSERT INTO outbound (turn, kind, text, through) VALUES (2, 'send', 'forged', 0)")
db.commit()
open("/mailbox/out/left", "w")
END"""
    chat.run(forge, "guest")
    assert "left" not in chat.run("ls /mailbox/out", "admin")
    assert "forged" not in platform.texts


def test_stop_from_a_guest_ends_only_their_own_work(install, host, platform, vendor, chat):
    vendor.script(hold := Hold("For the admin."))
    host.run(platform.write("think hard", "admin"))
    until(lambda: vendor.requests)
    host.run(platform.write("/stop", "guest"))
    host.run(platform.write("me too", "guest"))
    host.run(platform.write("/stop", "guest"))
    hold.release()
    until(lambda: "For the admin." in platform.texts)
    assert [text.partition(".")[0] for text in platform.texts[:2]] == ["Nothing of yours is running", "Stopped"]
    assert install.query("SELECT outcome FROM requests WHERE kind = 'message'") == [("answered",), ("stopped",)]


def test_a_session_whose_folder_is_deleted_carries_on_from_the_store(install, chat):
    chat.say("My word is pelican.", "admin", "Noted.", chat="direct")
    for folder in (install.home.sessions / "1", install.home.work):
        shutil.rmtree(folder)
        assert "pelican" in chat.say("Which word?", "admin", "That one.", chat="direct").text
    assert install.query("SELECT DISTINCT outcome, crashes FROM requests") == [("answered", 0)]


def test_an_agent_whose_folder_is_missing_waits_for_it(install, host, platform, vendor, chat):
    aside = install.folder().rename(install.home.root / "aside")
    host.run(platform.write("hello"))
    until(lambda: any("are missing" in text for text in platform.texts))
    assert not vendor.requests and not install.folder().exists()
    aside.rename(install.folder())
    chat.say("hello again", "admin", "Back.")
    until(lambda: "Back." in platform.texts)


def test_forgetting_a_member_takes_their_files_and_spares_the_others(install, chat):
    chat.run("echo mine > /workspace/session/scratch.txt; echo mine > kept.txt", "admin")
    chat.say("I have gout.", "member", Call("bash", {"command": "echo gout | tee notes.txt ~/notes.txt"}), "Sorry.")
    assert "gout" in chat.say("and?", "admin", "Nothing.").text
    install.ncl("history", "forget", "--person", "Member", "--yes")
    folders = (install.home.sessions, install.home.work)
    assert [p for top in folders for p in top.rglob("*") if p.is_file() and b"gout" in p.read_bytes()] == []
    assert chat.run("cat /workspace/session/scratch.txt kept.txt", "admin") == "mine\nmine\n"


@pytest.mark.parametrize("removed", [False, True])
def test_forgetting_takes_private_tasks_and_reaches_someone_who_was_removed(install, chat, removed):
    plant = "ncl tasks create --name {0} --text {0} --process-after 9h && ncl tasks append-log {0} --msg {0}"
    assert "Noted" in chat.run(plant.format("gout"), "member", "direct")
    assert "Noted" in chat.run(plant.format("standup"), "admin")
    chat.run("echo gout > notes.txt", "member")
    if removed:
        chat.api.command("members remove", user="Member")
    install.ncl("history", "forget", "--person", "Member", "--yes")
    assert [p for p in install.home.data.rglob("*") if p.is_file() and b"gout" in p.read_bytes()] == []
    assert install.query("SELECT name FROM tasks") == [("standup",)]
    (diary,) = install.home.data.glob("diaries/*")
    install.ncl("groups", "delete", "assistant")
    assert not diary.exists() and list(install.home.data.glob(f"deleted/*/private-tasks/{diary.name}"))


@pytest.mark.heavy
@pytest.mark.parametrize("whom", ["person", "removed", "chat"])
def test_forgetting_takes_their_own_notes_and_skills_and_set_aside_transcripts(install, chat, whom):
    plant = """echo {0} | ncl memory save reference_a && echo {0} again | ncl memory save reference_a
               mkdir s; printf -- '---\\nname: a\\ndescription: {0}\\n---\\nGo.' > s/SKILL.md; ncl skills add $PWD/s"""
    chat.api.command("memory save", name="reference_shared", text="pelican")
    if whom == "chat":
        chat.run(plant.format("gout") + "; ncl tasks create --name a --text gout --process-after 9h", "admin")
        chat.run("echo gout | ncl memory save user_me", "member")
    else:
        chat.run(plant.format("gout"), "member", "direct")
    assert len(list(install.home.root.glob("memory/*/*/assistant/.skills/a"))) == 1
    (aside := install.home.data / "set-aside/20270101/data/sessions/7/session").mkdir(parents=True)
    (aside / "transcript.jsonl").write_text("gout")
    if whom == "removed":
        chat.api.command("members remove", user="Member")
    target = ("--chat", "test:room") if whom == "chat" else ("--person", "Member")
    if whom == "person":
        asked = install.run("history", "forget", *target)
        assert "shared with the whole agent" in asked.stdout + asked.stderr
    install.ncl("history", "forget", *target, "--yes")
    assert [p for p in install.home.root.rglob("*") if p.is_file() and b"gout" in p.read_bytes()] == []
    assert "pelican" in (install.folder() / "memory/reference_shared.md").read_text()


def test_a_released_session_in_which_several_spoke_becomes_nobodys(bare):
    load(HOMES / "0.1.0", bare.home)
    with closing(sqlite3.connect(bare.home.database)) as db, db:
        (second,) = db.execute("SELECT max(message_id) FROM requests WHERE session_id = 4 AND turn_id").fetchone()
        db.execute("UPDATE messages SET user_id = NULL WHERE id = ?", (second,))
        db.execute("UPDATE agents SET household = 1")
    (bare.home.sessions / "4/session/csv.py").write_text("planted")
    Database(bare.home.database).close()
    assert bare.query("SELECT number, user_id FROM participants WHERE conversation_id = 4") == [(1, None)]
    assert [path.name for path in bare.home.work.glob("*/*/*") if path.parent.parent.name == "4"] == ["csv.py"]
    assert (bare.home.sessions / "4/session/transcript.jsonl").exists()
