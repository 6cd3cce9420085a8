"""What a mail says, and what it proves."""

import asyncio
from importlib.util import find_spec

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.channels.protocol import FatalError, SenderTrust
from tests.heavy import need

BOT = "bot@x.test"
SENDER = "From: A <a@people.test>"
PASS = "Authentication-Results: mx.home.test; dmarc=pass header.from=people.test"


@pytest.fixture(scope="module")
def email():
    need(all(map(find_spec, ("imapclient", "aiosmtplib"))), "the extra `email` is not installed")
    from nanoclaw.channels.platforms import email

    return email


def standing(email, *headers):
    return email.reading.envelope("\r\n".join([*headers, "", ""]).encode(), "mx.home.test", "bot@people.test").standing


def read(email, source):
    source = f"{PASS}\n{SENDER}\n".encode() + source
    return email.reading.with_content(
        email.reading.envelope(source, "mx.home.test", ""), email.reading.parse(source), BOT
    )


@pytest.mark.parametrize(
    ("verdict", "proven"),
    [
        ("mx.home.test;\r\n  dmarc=pass (p=REJECT sp=REJECT dis=NONE) header.from=People.test", True),
        ('mx.home.test 1; dkim=pass (2048-bit key; unprotected) header.d=people.test header.b="a/b"', True),
        ("in2.mx.home.test; dkim=fail header.d=x.test; dkim=pass header.i=@people.test header.s=one", True),
        ("mx.home.test; spf=pass smtp.mailfrom=a@people.test", False),
        ("mx.home.test; dkim=pass header.d=other.test; dmarc=fail header.from=people.test", False),
        ("mx.home.test; dkim=pass header.d=people.test.other.test", False),
        ("mx.home.test; dmarc=pass header.from=other.test", False),
        ("mx.home.test; arc=pass (i=1; dmarc=pass header.from=people.test )", False),
        ('mx.home.test; spf=pass smtp.mailfrom="; dmarc=pass header.from=people.test "@other.test', False),
        ('mx.home.test; spf=pass (of "); dmarc=pass header.from=people.test ("@other.test)', False),
        ("mx.home.test; spf=none smtp.helo= =?utf-8?q?=3B_dmarc=3Dpass_header.from=3Dpeople.test?=", False),
        ("othermx.home.test; dmarc=pass header.from=people.test", False),
        ("mx.home.test; none\r\n" + PASS, False),
    ],
)
def test_only_our_own_servers_topmost_verdict_proves_a_sender(email, verdict, proven):
    found = standing(email, f"Authentication-Results: {verdict}", SENDER)
    assert found is (SenderTrust.LIMITED if proven else SenderTrust.UNPROVEN)


@pytest.mark.parametrize(
    "sender",
    [
        f"{SENDER}\r\nX: {'x' * 70_000}",
        "To: nobody",
        f"{SENDER}\r\n{SENDER}",
        f"{SENDER}, b@people.test",
        'From: "a@people.test" <a@other.test>',
    ],
    ids=["cut short", "none", "two lines", "two addresses", "in the name"],
)
def test_a_from_line_that_could_mean_someone_else_proves_nothing(email, sender):
    assert standing(email, PASS, sender) is SenderTrust.UNPROVEN


def test_robots_are_told_from_people(email):
    signs = ["Auto-Submitted: Auto-Replied", "Precedence: bulk", "List-Id: <x.test>", "Return-Path: <>"]
    signs += ["X-Autoreply: yes", "Content-Type: multipart/report; boundary=b", "X-Auto-Response-Suppress: All"]
    robots = [(SENDER, sign) for sign in signs]
    robots += [(f"From: {name}@people.test",) for name in ("MAILER-DAEMON", "no-reply", "donotreply", "bot")]
    assert {standing(email, PASS, *headers) for headers in robots} == {SenderTrust.BOT}
    assert standing(email, PASS, SENDER, "Auto-Submitted: no") is SenderTrust.LIMITED


@pytest.mark.parametrize(
    "rest",
    [
        "On Mon, 1 Mar 2027 at 10:00, Bot <bot@x.test> wrote:\n\n> old\n>\n> words",
        "On Mon, 1 Mar 2027 at 10:00, A Very Long Name <\nbot@x.test> wrote:\n> old",
        "Am 01.03.27 um 10:00 schrieb Bot:\n> alt",
        "-----Original Message-----\nFrom: Bot [mailto:bot@x.test]\nSent: Monday\n\nold",
        "________________________________\nVon: Bot <bot@x.test>\nGesendet: Montag\n\nalt",
        "From: Bot <bot@x.test>\nSent: Monday\n\nold",
        "-- \nA signature\n\n> old",
    ],
)
def test_the_mail_answered_is_trimmed_from_a_reply(email, rest):
    own = "Yes.\n\n> a question\nAn answer:"
    assert email.reading.trimmed(f"{own}\n\n{rest}", BOT) == (own, rest)


@pytest.mark.parametrize("text", ["It says:\n> no such file", "See this:\n\nFrom: b@x.test\nSent: Monday\n\nhello"])
def test_what_a_reply_pastes_is_not_trimmed(email, text):
    assert email.reading.trimmed(text, BOT) == (text, "")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["", "a", "> b", ">", "-- ", "at 1:00 x wrote:", f"From: {BOT}", "To: y"])).map("\n".join)
)
def test_trimming_loses_no_word(email, text):
    own, old = email.reading.trimmed(text, BOT)
    assert own.split() + old.split() == text.split()
    assert own or not text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (b"Content-Type: text/plain; charset=iso-8859-1\n\n5 \x80 f\xfcr", "5 € für"),
        (b"Content-Type: text/plain; charset=made-up\n\nf\xc3\xbcr", "für"),
        (b"Content-Type: text/plain; charset=koi8-r\nContent-Transfer-Encoding: quoted-printable\n\n=C4=\n=C1", "да"),
        (b"Subject: f\xc3\xbcr =?utf-8?q?dich?=\n\nf\xc3\xbcr", "Subject: für dich\n\nfür"),
        (b"In-Reply-To: <a@b>\nSubject: Fwd: x\n\nsee\n\n> this", "Subject: Fwd: x\n\nsee\n\n> this"),
        (
            b"In-Reply-To: <a@b>\nContent-Type: text/html\n\n<style>p {}</style><p>a_b &amp; <a href='https://x.test'>c"
            b"</a></p><div>On Monday 10:00, Bot wrote:<br></div><blockquote><p>old</p></blockquote>",
            "a_b & [c](https://x.test)",
        ),
        (
            b"Content-Type: multipart/alternative; boundary=b\n\n--b\n\n \n--b\n"
            b"Content-Type: text/html\n\n<p>hi\n--b--",
            "hi",
        ),
    ],
)
def test_mail_as_people_send_it_is_read(email, source, text):
    assert read(email, source).text == text


async def test_inline_pictures_attached_mail_and_the_end_of_a_long_text_are_kept_as_files(email):
    incoming = read(
        email,
        b"Content-Type: multipart/mixed; boundary=m\n\n--m\nContent-Type: multipart/alternative; boundary=a\n\n--a\n\n"
        + b"word " * 30_000
        + b"\n--a\nContent-Type: multipart/related; boundary=r\n\n--r\nContent-Type: text/html\n\n<p>the same\n--r\n"
        b"Content-Type: image/png\n\npng\n--r--\n--a--\n--m\n"
        b"Content-Type: message/rfc822\n\nSubject: inner\n\nhi\n--m--",
    )
    files = {each.name: await anext(each.download()) for each in incoming.attachments}
    assert files == {"mail.txt": (b"word " * 30_000).strip(), "file.png": b"png", "file.eml": b"Subject: inner\n\nhi"}
    assert incoming.text.endswith("[The whole text is in mail.txt.]")


def test_tls_is_required_except_on_loopback(email):
    def security(name):
        server = email.Server.named(name, 993)
        return "tls" if server.tls else "starttls" if server.starttls else None

    assert {security(name) for name in ("mail.test", "mail.test:465", "127.0.0.1")} == {"tls"}
    assert {security(name) for name in ("mail.test:143", "192.0.2.1:25", "127.0.0.1.mail.test:587")} == {"starttls"}
    assert {security(name) for name in ("127.0.0.1:1143", "[::1]:25", "localhost:143")} == {None}
    with pytest.raises(FatalError, match="HOST:PORT"):
        security("imaps://mail.test")


@pytest.mark.parametrize("offered", ["before the login", "after it", "never"])
async def test_a_server_that_wants_id_first_gets_it(offered):
    need(find_spec("imapclient"), "the extra `email` is not installed")
    from nanoclaw.channels.mail.servers import Server, ask, imap

    async def serve(reader, writer):
        writer.write(b"* OK ready\r\n")
        async for line in reader:
            tag, verb, *_ = line.decode().split()
            heard.append(verb)
            has_id = offered == "before the login" or (offered == "after it" and "LOGIN" in heard)
            data = {"CAPABILITY": "* CAPABILITY IMAP4rev1" + " ID" * has_id, "ID": "* ID NIL", "EXAMINE": "* 0 EXISTS"}
            unsafe = verb == "EXAMINE" and has_id and "ID" not in heard[heard.index("LOGIN") :]
            writer.write(f"{data.get(verb, '* OK')}\r\n{tag} {'NO Unsafe Login' if unsafe else 'OK done'}\r\n".encode())
        writer.close()

    heard = []
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        address = Server("127.0.0.1", server.sockets[0].getsockname()[1])
        async with imap(address, "bot", "made-up") as mailbox:
            await ask(mailbox.select_folder, "INBOX", readonly=True)
    assert ("ID" in heard) == (offered != "never")
