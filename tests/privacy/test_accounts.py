"""A member's mail is theirs alone: in other chats, on cards, in the console, the audit log and an export."""

import json
import re
from contextlib import closing

import pytest

from nanoclaw.core.commands import registry
from nanoclaw.core.store import chats
from nanoclaw.core.store.database import Database
from nanoclaw.core.vault import Vault
from nanoclaw.testing.install import until
from tests.accounts import People, post_office, written
from tests.channels.servers import MAIL_PASSWORD
from tests.fakes.vendor import Call
from tests.privacy import catalogue

CANARY = "canary7731"
ARGUMENTS = {
    "mail": "read {id}; reply {id}; forward {id} --to a@b.test; archive {id}; label {id} --add x; delete {id}",
    "calendar": "show {id}; create x --start 1h; move {id} --start 1h; cancel {id}; answer {id} yes",
}


def every_line(mail_id):
    """Return a well-formed line for each command that works on an account."""
    given = [f"{resource} {each}" for resource, lines in ARGUMENTS.items() for each in lines.split("; ")]
    names = [name for name, _ in catalogue.entries(catalogue.OWN_ACCOUNT)]
    return [next((each for each in given if each.startswith(name)), name).format(id=mail_id) for name in names]


@pytest.mark.heavy
def test_nobody_else_reads_a_members_mail_or_answers_for_them(install, host, platform, vendor, tmp_path):
    with post_office() as post:
        people = People(install, host, platform, vendor)
        people.say("/status")
        people.connect_mail(post, brief="7:30")
        post.deliver(written(CANARY, CANARY))
        mail_id = people.data("ncl mail search")["mails"][0]["id"]
        people.run(f"ncl mail reply {mail_id} --cc {CANARY}@people.test <<< {CANARY}; ncl mail read {CANARY}")
        vendor.script(Call("bash", {"command": f"ncl mail search {CANARY}"}), lambda request: request.results[0])
        (brief,) = people.ncl("tasks list")
        people.ncl("tasks run", id=brief["series_id"])
        until(lambda: any(each.chat == "member" and "UNTRUSTED" in each.text for each in platform.sent), 120)
        people.settle()

        script = "; ".join(f"ncl {line} --json < /dev/null" for line in every_line(mail_id))
        for sender, chat, code in (("admin", "admin", "not_found"), ("member", "room", "refused")):
            replies = [json.loads(line) for line in people.run(script, sender, chat).splitlines() if line[:1] == "{"]
            assert len(replies) == len(every_line(mail_id))
            assert {each["error"]["code"] for each in replies if not each["ok"]} == {code}
            assert all(each["data"] in ([], {"wakeAgent": False, "data": {}}) for each in replies if each["ok"])
        assert "ncl connect mail --user Admin" in people.run("ncl mail search", "admin")
        assert "No mailbox is connected" in str(people.ncl.reply("mail read", id=mail_id).error)

        # A task that others can read or reword has no mailbox.
        people.ncl("tasks update", id=brief["series_id"], shared=True)
        vendor.script(Call("bash", {"command": "ncl mail search"}), lambda request: request.results[0])
        people.ncl("tasks run", id=brief["series_id"])
        until(lambda: any("are not shared" in text for text in platform.texts), 120)

        assert people.say("/approve 1", "admin") == "Only the person who was asked can answer that approval."
        assert "Only they can answer it" in str(people.ncl.reply("approvals approve", id=1).error)
        assert post.sent == []
        assert not [each for each in platform.sent if each.chat != "member" and CANARY in each.text]

        with closing(Database(install.home.database)) as db:  # A gate's last words, or the model's, may be the mail's.
            theirs = "SELECT id FROM messages WHERE chat_id IN (SELECT id FROM confidential_chats)"
            fail = "UPDATE requests SET outcome = 'failed', reason = ? WHERE outcome NOTNULL"
            db.run(f"{fail} AND message_id IN ({theirs})", CANARY)

        def console():
            simple = [each for each in registry.every_command() if each.console and each.reads]
            lines = [(each.name, {}) for each in simple if not any(one.required for one in each.arguments)]
            lines += [(f"tasks {verb}", {"id": brief["series_id"]}) for verb in ("get", "runs")]
            lines += [("approvals list", {"all": True}), ("recall", {"limit": 200})]
            lines += [("trace", {"message_id": each["id"]}) for each in people.ncl("sessions messages") if each["id"]]
            replies = {
                f"{name} {given}": people.ncl.reply(name, **given) for name, given in lines if name != "skills search"
            }
            return [
                name for name, reply in replies.items() if re.search(f"{CANARY}|{MAIL_PASSWORD}", repr(reply.as_json()))
            ]

        assert console() == []
        assert CANARY in people.agree()
        assert len(post.sent) == 1
        assert console() == []
        assert install.query("SELECT detail FROM audit WHERE instr(detail || outcome, ?)", CANARY) == []
        assert ("mail reply [private]",) in install.query("SELECT detail FROM audit")
        people.ncl("tasks update", id=brief["series_id"], shared=False)
        people.ncl("export", file=str(tmp_path / "intent.toml"))
        assert not re.search(f"{CANARY}|{MAIL_PASSWORD}|home.test", (tmp_path / "intent.toml").read_text())
        assert not [each for each in vendor.requests if MAIL_PASSWORD in repr(vars(each))]

        with closing(Database(install.home.database)) as db:
            chat = chats.find(db, "test", "member")
            chats.forget_readers(db, "test")  # As the removal of a channel does.
            assert console() == []
            db.update("chats", chat.id, user_id=chat.user_id)

        people.ncl("members remove", user="member")
        assert console() == []
        assert people.ncl("accounts list") == []
        assert not [name for name in Vault(install.home).names() if name.startswith("account/")]
