"""Real IMAPClient and aiosmtplib against a real Dovecot and aiosmtpd."""

import itertools
from contextlib import closing
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import make_msgid
from importlib.util import find_spec
from uuid import uuid4

import psutil
import pytest

from nanoclaw.testing.conformance import Conformance
from nanoclaw.testing.install import until
from nanoclaw.testing.rig import Post, Rig
from tests.channels import servers
from tests.fakes.vendor import Call
from tests.heavy import need

pytestmark = pytest.mark.heavy

PERSON, CHECKER = "admin@people.test", "mx.home.test"
PROVEN = f"{CHECKER}; spf=pass smtp.mailfrom={PERSON}; dmarc=pass (p=NONE) header.from=people.test"


class EmailRig(Rig):
    """It delivers as the receiving server would, with its verdict on top."""

    kind = "email"
    secrets = servers.MAIL_PASSWORD
    wrong_secrets = "not-the-mail-password"
    person = chat = PERSON
    help = "Commands are not taken"

    def __init__(self, dovecot):
        from aiosmtpd.controller import Controller
        from aiosmtpd.smtp import AuthResult

        def authenticate(_server, _session, _envelope, _mechanism, login):
            return AuthResult(success=login.password.decode() == self.secrets, handled=False)

        self.dovecot, self.address, self.mails, self.refusal = dovecot, f"{uuid4().hex}@home.test", [], lambda: None
        options = {"authenticator": authenticate, "auth_require_tls": False}
        self.smtp = Controller(self, "127.0.0.1", servers.free_port(), server_hostname="home.test", **options)
        self.smtp.start()
        self.close = self.smtp.stop
        places = [f"imap=127.0.0.1:{dovecot.port}", f"smtp=127.0.0.1:{self.smtp.port}"]
        self.arguments = {"set": [f"address={self.address}", f"checked_by={CHECKER}", *places]}
        self.write("old mail", arrived=datetime(2020, 1, 1, tzinfo=UTC))

    async def handle_DATA(self, _server, session, envelope):
        if not (refusal := self.refusal() if session.authenticated else "530 5.7.0 Log in first"):
            self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return refusal or "250 OK"

    def write(self, text, files=(), arrived=None, **headers):
        mail = EmailMessage(policy.SMTP)
        usual = {
            "Authentication-Results": PROVEN,
            "From": f"Admin <{PERSON}>",
            "Message-ID": make_msgid(domain="x.test"),
        }
        for name, value in (usual | headers).items():
            if value:
                mail.set_raw(name, value)
        mail.set_content(text)
        for name, content in files:
            mail.add_attachment(content, "application", "octet-stream", filename=name)
        self._last = mail.as_bytes(policy=policy.SMTP.clone(refold_source="none"))
        self.repeat(arrived)
        return (usual | headers)["Message-ID"]

    def repeat(self, arrived=None):
        from imapclient import IMAPClient

        with IMAPClient("127.0.0.1", self.dovecot.port, ssl=False) as client:
            client.login(self.address, self.secrets)
            client.append("INBOX", self._last, msg_time=arrived)

    def posts(self):
        return [
            Post(
                *(str(mail["Message-ID"]), to, mail.get_body("plain").get_content()),
                files=tuple((each.get_filename(), each.get_payload(decode=True)) for each in mail.iter_attachments()),
            )
            for (to,), mail in self.mails
        ]

    def reply(self, post, text):
        quotation = "On Mon, 1 Mar 2027 at 10:00, assistant wrote:\n> old words"
        self.write(f"{text}\n\n{quotation}", **{"In-Reply-To": post.id, "Subject": "Re: it"})

    def attach(self, name, content):
        self.write("", [(name, content)])

    def fail_sends(self, after):
        sends = itertools.count()
        self.refusal = lambda: after is not None and next(sends) >= after and "451 4.3.0 Try again later"

    def refuse_posts(self):
        self.refusal = lambda: "554 5.7.1 Rejected"

    def disconnect(self):
        for each in psutil.Process(self.dovecot.pid).children():
            if each.name() == "imap":
                each.terminate()

    def revoke(self):
        self.dovecot.deny(self.address)
        self.disconnect()


@pytest.fixture(scope="session")
def dovecot():
    need(all(map(find_spec, ("imapclient", "aiosmtplib"))), "the extra `email` is not installed")
    with servers.dovecot() as server:
        yield server


@pytest.fixture
def rig(dovecot, monkeypatch):
    monkeypatch.setattr("nanoclaw.channels.platforms.email.POLL_SECONDS", 0.1)
    with closing(EmailRig(dovecot)) as rig:
        yield rig


class TestEmail(Conformance):
    def test_an_option_can_be_picked(self, stage, rig):
        """A number counts only in a reply to the question."""
        (post,) = stage.say("Which?", options=("tea", "coffee"))
        assert "2. coffee" in post.text
        rig.reply(post, "2")
        stage.until(lambda: stage.received() == ["coffee"])


def test_the_answer_is_threaded_marked_as_automatic_and_goes_to_the_proven_sender_alone(stage, rig, vendor):
    vendor.script("pong")
    root, others = f"<{'long' * 30}@x.test>", dict.fromkeys(("Reply-To", "Cc", "Sender"), "other@people.test")
    subject = "=?utf-8?q?RE:_Gr=C3=BC=C3=9Fe=0D=0ABcc:_other@people.test_=3D=3Futf-8=3Fq=3F=3D0AX:_y=3F=3D?="
    asked = rig.write("ping", Subject=subject, References=f"{root} <second@x.test>", **others)
    stage.heard("pong")
    ((recipients, mail),) = rig.mails
    assert (recipients, mail["To"], mail["Cc"], mail["Bcc"], mail["X"]) == ([PERSON], PERSON, None, None, None)
    assert mail["Subject"].startswith("Re: Grüße Bcc: other@people.test")
    assert (mail["In-Reply-To"], dict(mail.raw_items())["References"].split()) == (asked, [root, asked])
    assert mail["Auto-Submitted"] == "auto-replied"
    assert "pong" in mail.get_body("html").get_content()


def test_only_the_subjects_of_the_threads_last_in_use_are_kept(stage, rig, vendor, monkeypatch):
    monkeypatch.setattr("nanoclaw.channels.mail.base.MAX_SUBJECTS", 2)
    vendor.default = "pong"
    for count, subject in enumerate(("one", "two", "one", "three"), 1):
        rig.write("ping", Subject=subject, References=f"<{subject}@x.test>")
        stage.until(lambda count=count: len(rig.mails) == count)
    kept = stage.install.query("SELECT value FROM channel_state WHERE key LIKE 'subject %' ORDER BY value")
    assert kept == [("Re: one",), ("Re: three",)]


def test_forgetting_a_chat_forgets_its_subjects(stage, rig, vendor):
    vendor.default = "pong"
    rig.write("ping", Subject="my diagnosis")
    stage.until(lambda: rig.mails)
    subjects = "SELECT value FROM channel_state WHERE value LIKE '%diagnosis%'"
    assert stage.install.query(subjects)
    stage.install.ncl("history", "forget", "--chat", rig.mails[0][1]["To"], "--yes")
    assert stage.install.query(subjects) == []


def test_a_mail_that_begins_with_an_empty_line_has_a_subject(stage, rig):
    stage.say("```\n\nThe report\n```")
    assert rig.mails[0][1]["Subject"] == "The report"


def test_forged_automatic_and_strangers_mail_starts_no_turn_and_gets_no_answer(stage, rig, vendor):
    rig.write("forged", **{"Authentication-Results": None, "Message-ID": "<true@x.test>"})
    rig.write("out of office", **{"Auto-Submitted": "auto-replied"})
    rig.write("knock knock " * 20_000, [("a.bin", b"a")], From="stranger@people.test")
    rig.write("/help", **{"Message-ID": "<true@x.test>"})
    stage.heard(rig.help)
    stage.settled()
    assert stage.received() == ["", "", "", "/help"]
    assert stage.stored_text().count("A stranger wrote") == 1
    assert (len(rig.mails), vendor.requests) == (1, [])


def test_no_approval_goes_out_by_mail_and_no_mail_decides_one(stage, rig, vendor):
    vendor.script(Call("bash", {"command": "echo Rhyme. | ncl personality set"}), "asked")
    rig.write("rhyme, please")
    stage.heard("asked")
    assert not [post for post in rig.posts() if "/approve" in post.text]
    rig.write("/approve 1")
    stage.heard(rig.help)
    (card,) = stage.say("forwarded by some other way", options=("/approve 1", "/deny 1"))
    vendor.script("")
    rig.reply(card, "1")
    until(lambda: len(stage.received()) == 3)
    stage.settled()
    assert len(stage.api.command("approvals list")) == 1


def test_a_mailbox_that_is_numbered_anew_loses_and_repeats_nothing(stage, rig, dovecot):
    rig.write("/help")
    stage.heard(rig.help)
    stage.host.stop()
    rig.write("/status")
    (before,) = stage.install.query("SELECT value ->> 0 FROM channel_state")
    for index in (dovecot.folder / rig.address).glob("dovecot[-.][ui][in]d*"):
        if not index.name.startswith("dovecot-uidvalidity"):
            index.unlink()
    stage.restart()
    stage.until(lambda: len(rig.mails) == 2)
    assert stage.received() == ["/help", "/status"]
    assert stage.install.query("SELECT value ->> 0 FROM channel_state") != [before]


def test_a_mail_over_the_limit_is_read_without_its_files(stage, rig, vendor, monkeypatch):
    for module in ("channels.platforms.email", "channels.mail.base", "core.inbound.attachments"):
        monkeypatch.setattr(f"nanoclaw.{module}.MAX_FILE_BYTES", 2000)
    vendor.script("")
    rig.write("see the file", [("big.bin", bytes(3000))])
    assert "over the limit" in stage.heard("mail.eml").text
    assert stage.received() == ["see the file"]


@pytest.mark.parametrize("protocol", ["imap", "smtp"])
async def test_no_password_goes_to_a_server_that_must_have_tls_and_has_none(rig, monkeypatch, protocol):
    from nanoclaw.channels.mail import servers as ours

    monkeypatch.setattr(ours.Server, "starttls", True)
    server = ours.Server("127.0.0.1", rig.dovecot.port if protocol == "imap" else rig.smtp.port)
    with pytest.raises(ConnectionError, match="STARTTLS"):
        async with getattr(ours, protocol)(server, rig.address, rig.secrets):
            pass
