"""The Telegram channel against a fake Bot API server."""

import itertools
import traceback
from importlib.util import find_spec

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from nanoclaw import extras
from nanoclaw.channels.platform import Setup
from nanoclaw.channels.platforms import telegram
from nanoclaw.channels.protocol import FatalError, RetryAfterError, UndeliverableError
from nanoclaw.core.inbound.router import Router
from nanoclaw.testing.conformance import Conformance
from nanoclaw.testing.install import until
from nanoclaw.testing.rig import Post, Rig
from tests.channels.voice_note import voice_note
from tests.fakes.telegram import BOT, TOKEN, Refusal, Telegram, person
from tests.fakes.vendor import Call, Hold
from tests.heavy import need

PERSON, GROUP, SUPERGROUP = 42, -77, -1000077


def ident(message):
    return f"{BOT['id']}:{message['chat']['id']}:{message['message_id']}"


class TelegramRig(Rig):
    kind = "telegram"
    secrets = TOKEN
    wrong_secrets = "7000001:a-token-that-was-revoked"
    person = chat = str(PERSON)
    group = str(GROUP)

    def __init__(self, fake):
        self.fake = fake
        self.arguments = {"api_url": fake.url}
        fake.chat(PERSON), fake.chat(GROUP)

    def write(self, text, **content):
        self._last = self.fake.write(PERSON, PERSON, text, **content)
        return ident(self._last)

    def posts(self):
        return [
            Post(
                *(ident(sent.message), str(sent.message["chat"]["id"]), sent.text),
                thread=str(sent.message.get("message_thread_id", "")),
                files=tuple(sent.files),
                buttons=tuple(sent.buttons),
                pings=tuple(sent.pings),
            )
            for sent in self.fake.sent
        ]

    def mention(self, text):
        self.fake.write(GROUP, PERSON, f"🎉 @Claw_bot {text}", message_thread_id=9, is_topic_message=True)
        return "9"

    def reply(self, post, text):
        self.write(text, reply_to_message=self._sent(post).message)

    def attach(self, name, content):
        self.write(None, document=self.fake.upload(content, file_name=name))

    def reactions(self, message_id):
        return self.fake.reactions[tuple(map(int, message_id.split(":")[1:]))]

    def typing(self):
        return any(method == "sendChatAction" for method, _ in self.fake.calls)

    def click(self, post, label, user=PERSON):
        sent = self._sent(post)
        click = {"id": f"{len(self.fake.calls)}{user}", "from": person(user), "chat_instance": "1"}
        self.fake.push(callback_query=click | {"message": sent.message, "data": sent.buttons[label]})

    def react(self, post, emoji):
        where = {key: self._sent(post).message[key] for key in ("chat", "message_id", "date")}
        change = {"old_reaction": [], "new_reaction": [{"type": "emoji", "emoji": emoji}]}
        self.fake.push(message_reaction=where | change | {"user": person(PERSON)})

    def repeat(self):
        self.fake.push(message=self._last)

    def fail_sends(self, after):
        sends = itertools.count()
        self.refuse("sendMessage", Refusal(502, "Bad Gateway"), lambda _: after is not None and next(sends) >= after)

    def throttle(self, seconds):
        sends, refusal = itertools.count(), Refusal(429, "Too Many Requests", retry_after=seconds)
        self.refuse("sendMessage", refusal, lambda _: not next(sends))

    def refuse_markup(self):
        self.refuse("sendMessage", Refusal(400, "Bad Request: can't parse entities"), lambda form: "parse_mode" in form)

    def refuse_posts(self):
        self.fake.blocked.add(PERSON)

    def disconnect(self):
        polls = itertools.count()
        self.refuse("getUpdates", Refusal(502, "Bad Gateway"), lambda _: not next(polls))
        until(lambda: self.fake.refusals)

    def revoke(self):
        self.fake.token = "another"

    def refuse(self, refused_method, refusal, when=lambda form: True):
        def interfere(method, form):
            if method == refused_method and when(form):
                raise refusal

        self.fake.interfere = interfere

    def _sent(self, post):
        return next(sent for sent in self.fake.sent if ident(sent.message) == post.id)


@pytest.fixture
def rig(clock):
    need(find_spec("aiogram"), "aiogram, whose models check the fake, is not installed")
    with Telegram(clock) as fake:
        yield TelegramRig(fake)


@pytest.fixture
def seen(stage, monkeypatch):
    """What reaches the router, in place of it."""
    seen = []

    async def note(router, channel, incoming):
        seen.append(incoming)

    monkeypatch.setattr(Router, "receive", note)
    stage.restart()
    return seen


class TestTelegram(Conformance):
    pass


def test_the_token_comes_on_standard_input_and_a_running_host_connects_at_once(rig, install, api):
    done = install.run("channels", "add", "telegram", "--api-url", rig.fake.url, stdin=f"\ufeff{TOKEN} \r\n")
    assert "https://t.me/claw_bot" in done.stdout, done.stderr
    until(lambda: api.command("channels list")[0]["state"] == "connected")


def test_a_new_bots_messages_do_not_pass_for_repeats_of_the_old_ones(stage, rig, monkeypatch):
    rig.write("/help")
    stage.heard("/stop")
    stage.api.command("channels remove", name="telegram")
    monkeypatch.setitem(BOT, "id", 7000002)
    rig.fake.token = rig.secrets = TOKEN.replace("7000001", "7000002")
    rig.fake.updates.clear(), rig.fake._message_ids.clear()  # Each bot's direct chat counts from 1.
    stage.add()
    rig.write("/status")
    until(lambda: not rig.fake.updates)
    assert stage.received() == ["/help", "/status"]


def test_a_command_can_name_an_agent_and_a_path_is_no_command(rig, seen):
    texts = ["/stop@assistant", "/srv/me@home is full", "/help"]
    for text in texts:
        rig.write(text)
    until(lambda: seen and seen[-1].text == "/help")
    assert [each.text for each in seen] == texts


def test_a_mention_right_behind_wire_is_answered(stage, rig, vendor):
    vendor.script("pong")
    stage.host.stop()
    rig.fake.write(-88, PERSON, "/wire")
    rig.fake.write(-88, PERSON, "@claw_bot ping")
    stage.restart()
    assert stage.heard("pong").chat == "-88"


def test_a_group_that_becomes_a_supergroup_keeps_its_wiring_and_history(stage, rig, vendor):
    vendor.script("noted", "still here")
    rig.fake.write(GROUP, PERSON, "@claw_bot the code is 4711")
    stage.heard("noted")
    rig.fake.moved[GROUP] = SUPERGROUP
    rig.fake.write(SUPERGROUP, PERSON, "@claw_bot hello again")  # Its message id is 1 too, and it overtakes the news.
    rig.fake.write(SUPERGROUP, PERSON, migrate_from_chat_id=GROUP)
    rig.fake.write(GROUP, PERSON, migrate_to_chat_id=SUPERGROUP)
    rig.fake.write(SUPERGROUP, PERSON, "@claw_bot what was the code?")
    assert stage.heard("still here").chat == str(SUPERGROUP)
    assert "4711" in vendor.requests[-1].text


def test_a_reply_follows_a_group_that_moved_while_the_agent_worked(stage, rig, vendor):
    vendor.script(held := Hold("found you"))
    rig.mention("ping")
    until(lambda: vendor.requests)
    rig.fake.chat(SUPERGROUP)
    rig.fake.moved[GROUP] = SUPERGROUP
    held.release()
    assert stage.heard("found you").chat == str(SUPERGROUP)


def test_what_telegram_says_of_a_message_reaches_the_router(rig, seen):
    fake = rig.fake
    topic = fake.message(GROUP, BOT, forum_topic_created={"name": "Ops", "icon_color": 1})
    fake.push(message={"message_id": "unreadable"}, malformed=True)
    fake.write(GROUP, PERSON, "chatter for @claw_bottle", reply_to_message=topic)
    fake.write(GROUP, PERSON, "/clear@other_bot")
    fake.write(GROUP, PERSON, "/clear@Claw_Bot")
    fake.write(GROUP, PERSON, new_chat_title="Renamed")
    fake.write(GROUP, PERSON, "as the group", sender_chat=fake.chat(GROUP))
    fake.write(PERSON, PERSON, "/approve 1", forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "X"})
    fake.write(PERSON, PERSON, "/start ABCD")
    fake.write(PERSON, PERSON, voice=fake.upload(b"OggS", duration=1))
    fake.write(PERSON, PERSON, photo=[fake.upload(b"s", width=1, height=1), fake.upload(b"large", width=9, height=9)])
    until(lambda: len(seen) == 7)
    chatter, command, anonymous, forwarded, start, voice, photo = seen
    assert (chatter.mentioned, chatter.reply_to, chatter.direct, chatter.chat_name) == (False, None, False, "Room")
    assert (command.text, command.mentioned) == ("/clear", True)
    assert (anonymous.sender, anonymous.standing) == (str(GROUP), "limited")
    assert (forwarded.text, start.text) == ("[forwarded]\n/approve 1", "ABCD")
    files = [(file.name, file.size, file.voice) for file in (*voice.attachments, *photo.attachments)]
    assert files == [("voice.ogg", 4, True), ("photo.jpg", 5, False)]


def test_a_failed_download_is_said_without_the_token_in_its_address(stage, rig, vendor):
    document = rig.fake.upload(b"gone", file_name="report.txt")
    rig.fake.files[document["file_id"]] = None
    rig.write(None, document=document)
    until(lambda: vendor.requests)
    assert "report.txt" in vendor.requests[0].last
    assert TOKEN.partition(":")[2] not in vendor.requests[0].text + stage.stored_text()


def test_many_pieces_for_a_group_stay_within_its_rate(stage, rig, clock):
    rig.chat = rig.group
    stage.queue("🎉" * 2048 * 22)
    until(lambda: not stage.install.query("SELECT 1 FROM outbox") or clock.advance(seconds=1))
    assert "".join(post.text for post in rig.posts()) == "🎉" * 2048 * 22
    assert rig.fake.refusals == []


def test_a_picture_goes_as_a_photo_and_what_only_looks_like_one_as_a_file(stage, rig):
    *_, notice = stage.say("", files=[("a.png", b"\x89PNG"), ("b.png", b"text"), ("empty.txt", b"")])
    assert ["photo" in sent.message for sent in rig.fake.sent if sent.files] == [True, False]
    assert "empty.txt could not be sent" in notice.text


def test_only_an_admins_click_runs_a_held_command(stage, rig, vendor):
    vendor.script(Call("bash", {"command": "echo 'Be bold.' | ncl persona set"}), "asked")
    rig.mention("change yourself")
    card = stage.heard("Be bold.")
    stage.settled()
    rig.click(card, "/approve 1", user=666)
    rig.write("/help")
    stage.heard("/stop")
    assert stage.install.query("SELECT state FROM approvals") == [("pending",)]
    rig.click(card, "/approve 1")
    stage.until(lambda: "Be bold." in (stage.install.folder() / "instructions.prepend.md").read_text())


def test_the_hourglass_goes_when_the_agent_speaks_and_a_lost_file_is_partial(stage, rig, vendor):
    empty = Call("write", {"path": "empty.txt", "content": ""})
    vendor.script(empty, Call("send_message", {"text": "on it", "files": ["empty.txt"]}), held := Hold("done"))
    asked = rig.write("go")
    stage.heard("empty.txt could not be sent")
    until(lambda: rig.reactions(asked) == [])
    held.release()
    stage.settled()
    assert rig.reactions(asked) == ["🤔"]
    assert "empty.txt could not be sent" in vendor.requests[-1].last


def test_failing_reactions_hold_up_no_reply_and_strand_no_hourglass(stage, rig, vendor):
    vendor.script(held := Hold("pong"))
    asked = rig.write("ping")
    until(lambda: rig.reactions(asked) == ["👀"])
    rig.refuse("setMessageReaction", Refusal(502, "Bad Gateway"))
    held.release()
    stage.heard("pong")
    stage.host.stop()
    assert rig.reactions(asked) == ["👀"]
    rig.refuse(None, None)
    rig.fake.allowed_reactions = {"👀"}
    stage.restart()
    stage.settled()
    assert rig.reactions(asked) == []


def test_removing_the_channel_takes_its_hourglasses_back(stage, rig, vendor):
    vendor.script(Hold("never"))
    asked = rig.write("ping")
    until(lambda: rig.reactions(asked) == ["👀"])
    stage.api.command("channels remove", name="telegram")
    assert rig.reactions(asked) == []


def test_a_new_token_takes_effect_at_once(stage, rig):
    rig.secrets = rig.fake.token = "7000001:the-token-after-the-change"
    stage.add()
    assert stage.say("back again")


def test_a_slow_download_holds_up_only_its_own_chat_and_is_not_acknowledged(stage, rig):
    rig.fake.stalled = [b"large"]
    rig.attach("large.bin", b"large")
    rig.write("after the file")
    rig.mention("meanwhile")
    until(lambda: any(post.chat == rig.group for post in rig.posts()))
    assert len(stage.received()) == 1 and len(rig.fake.updates) == 3
    stage.restart()
    rig.fake.stalled = ()
    stage.until(lambda: not rig.fake.updates)
    assert stage.received()[1:] == ["", "after the file"]


def test_telegram_says_who_is_in_a_group_and_who_may_post(stage, rig):
    def ask(**member):
        rig.fake.members[GROUP, PERSON] = member
        return stage.membership()

    assert [ask(status=each) for each in ("creator", "member", "left", "kicked")] == ["writer"] * 2 + ["absent"] * 2
    assert ask(status="restricted", is_member=True, can_send_messages=False) == "reader"
    assert ask(status="restricted", is_member=False, can_send_messages=True) == "absent"
    rig.fake.chat(GROUP)["permissions"] = {"can_send_messages": False}
    assert (ask(status="member"), ask(status="administrator")) == ("reader", "writer")


def test_speech_goes_as_a_voice_note_unless_the_person_forbids_those(stage, rig):
    stage.say("", files=[voice_note(2), ("not.voice.ogg", b"OggS")])
    rig.refuse("sendVoice", Refusal(400, "Bad Request: VOICE_MESSAGES_FORBIDDEN"))
    stage.say("", files=[voice_note(2)])
    spoken, *others = (sent.message for sent in rig.fake.sent if sent.files)
    assert spoken["voice"]["duration"] == 2
    assert ["document" in each for each in others] == [True, True]


@pytest.mark.parametrize(
    ("answer", "raised", "words"),
    [
        (Refusal(429, "Too Many Requests", retry_after=7), RetryAfterError, "slow down"),
        (Refusal(401, "Unauthorized"), FatalError, "@BotFather"),
        (Refusal(409, "Conflict: can't use getUpdates method while webhook is active"), FatalError, "webhook"),
        (Refusal(409, "Conflict: terminated by other getUpdates request"), ConnectionError, "another program"),
        (Refusal(403, "Forbidden: bot was kicked"), UndeliverableError, "kicked"),
        (Refusal(404, "Not Found"), ConnectionError, "404"),
        (Refusal(502, "Bad Gateway"), ConnectionError, "Bad Gateway"),
        ({"status": 413, "text": "<h1>nginx</h1>"}, UndeliverableError, "too large"),
        ({"status": 403, "text": "<h1>Blocked by your proxy</h1>"}, ConnectionError, "not one of the Bot API"),
        ({"status": 307, "headers": {"Location": "getMe"}}, ConnectionError, "TooManyRedirects"),
        ({"body": b"not gzip", "headers": {"Content-Encoding": "gzip"}}, ConnectionError, "cannot be reached"),
    ],
)
async def test_each_failure_gets_its_meaning_and_none_shows_the_token(answer, raised, words, clock, tmp_path):
    async def respond(request):
        if isinstance(answer, Refusal):
            return web.json_response(answer.body, status=answer.body["error_code"])
        return web.Response(**answer)

    app = web.Application()
    app.router.add_post("/{path:.*}", respond)
    async with TestServer(app) as server:
        values = {"token": TOKEN, "api_url": str(server.make_url("/"))}
        with pytest.raises(raised, match=words) as caught:
            await telegram.Telegram(Setup("telegram", values, None, tmp_path, clock)).check(print)
    assert TOKEN.partition(":")[2] not in "".join(traceback.format_exception(caught.value))


def test_the_extra_that_the_first_release_named_can_still_be_added(install):
    assert extras.installed("telegram")
    assert "is installed" in install.run("extras", "add", "telegram", "--newest").stdout
