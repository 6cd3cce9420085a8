"""Real slack-sdk against a fake of the Web API and Socket Mode."""

import html
import itertools
from importlib.util import find_spec

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from nanoclaw.channels.platforms._slack_text import readable, source_of
from nanoclaw.core.inbound.router import Router
from nanoclaw.core.store import channels
from nanoclaw.testing.conformance import Conformance
from nanoclaw.testing.install import until
from nanoclaw.testing.rig import Post, Rig
from tests.channels.editing import shorten_a_long_question
from tests.fakes.slack import APP_TOKEN, TOKEN, Refusal, Slack, pings
from tests.fakes.vendor import Call
from tests.heavy import need

PERSON, DIRECT, ROOM = "U42", "D42", "C7"
ALERT = {"subtype": "bot_message", "bot_id": "BMON", "username": "Monitor"}


class SlackRig(Rig):
    kind = "slack"
    secrets = f"{TOKEN}\n{APP_TOKEN}"
    wrong_secrets = f"{TOKEN}\nxapp-1-one-that-was-revoked"
    person, chat, group = PERSON, DIRECT, ROOM

    def __init__(self, fake, module):
        self.fake, self.module = fake, module
        self.arguments = {"api_url": f"{fake.url}/api"}
        fake.user(PERSON, "Person"), fake.chat(DIRECT, "im"), fake.chat(ROOM, "public_channel")

    def write(self, text, chat=DIRECT, user=PERSON, **fields):
        self._last = self.fake.write(chat, text, user=user, **fields)
        return self._last["ts"]

    def posts(self):
        return [
            Post(
                *(message["ts"], chat, html.unescape(message["text"]), message.get("thread_ts", "")),
                files=tuple((file["name"], self.fake.files[file["id"]][1]) for file in message.get("files", [])),
                buttons=tuple(_buttons(message)),
                pings=tuple(pings(message)),
            )
            for chat, message, _ in self.fake.sent
        ]

    def mention(self, text, **fields):
        return self.write(f"<@UBOT> {text}", ROOM, **fields)

    def reply(self, post, text):
        self.write(text, post.chat, thread_ts=post.id)

    def attach(self, name, content):
        self.write("", subtype="file_share", files=[self.fake.keep(name, content)])

    def reactions(self, message_id):
        return [self.module.EMOJI[name] for name in self.fake.reactions[message_id]]

    def click(self, post, label):
        message = next(message for _, message, _ in self.fake.sent if message["ts"] == post.id)
        action = {"action_id": _buttons(message)[label], "action_ts": self.fake.stamp()}
        where = {"channel": {"id": post.chat}, "container": {"type": "message", "message_ts": post.id}}
        self.fake.push("interactive", {"type": "block_actions", "user": {"id": PERSON}, "actions": [action], **where})

    def react(self, post, emoji):
        self.fake.react(post.chat, post.id, {"👎": "-1::skin-tone-3", "🔥": "fire"}[emoji], PERSON)

    def repeat(self):
        self.fake.announce(DIRECT, self._last)

    def fail_sends(self, after):
        sends = itertools.count()
        self.refuse("chat.postMessage", Refusal("", 503), lambda: after is not None and next(sends) >= after)

    def throttle(self, seconds, method="chat.postMessage"):
        calls = itertools.count()
        self.refuse(method, Refusal("ratelimited", 429, {"Retry-After": str(seconds)}), lambda: not next(calls))

    def refuse_posts(self):
        self.fake.chats[DIRECT]["is_archived"] = True

    def disconnect(self):
        self.fake.disconnect("refresh_requested")

    def revoke(self):
        self.fake.token = "xoxb-another"

    def refuse(self, refused_method, refusal, when):
        def interfere(method, form):
            if method == refused_method and when():
                raise refusal

        self.fake.interfere = interfere


def _buttons(message):
    elements = [each for block in message.get("blocks", []) for each in block.get("elements", [])]
    return {each["text"]["text"]: each["action_id"] for each in elements}


@pytest.fixture
def rig(clock):
    need(find_spec("slack_sdk"), "the extra `slack` is not installed")
    from nanoclaw.channels.platforms import slack

    with Slack(clock, yaml.safe_load(slack.MANIFEST)) as fake:
        yield SlackRig(fake, slack)


@pytest.fixture
def seen(stage, rig, monkeypatch):
    """What reaches the router, in place of it."""
    seen = {}

    async def note(router, channel, incoming):
        seen[incoming.id] = incoming

    monkeypatch.setattr(Router, "receive", note)
    stage.restart()
    until(lambda: rig.fake.connections == 2)
    return seen


class TestSlack(Conformance):
    pass


def test_set_up_names_missing_scopes_and_swapped_tokens(rig, api):
    def refusal(secrets):
        _, reply = api.request("/api/commands/channels/add", {"kind": "slack", "secrets": secrets, **rig.arguments})
        return reply["error"]["message"]

    assert "socket_mode_enabled: true" in refusal("")
    assert "(xoxb-...) first" in refusal(f"{APP_TOKEN}\n{TOKEN}")
    rig.fake.scopes -= {"chat:write", "im:history"}
    assert "lacks im:history, chat:write." in refusal(rig.secrets)


def test_an_event_is_acknowledged_only_once_it_is_stored(stage, rig, monkeypatch):
    receive, waiting = Router.receive, []

    async def watch(router, channel, incoming):
        await receive(router, channel, incoming)
        await stage.clock.sleep(0.2)
        waiting.append([each["event"].get("text") for each in rig.fake.unacknowledged.values()])

    monkeypatch.setattr(Router, "receive", watch)
    stage.restart()
    until(lambda: rig.fake.connections == 2)
    rig.write("chatter", ROOM)
    until(lambda: waiting and not rig.fake.unacknowledged)
    assert all(texts == ["chatter"] for texts in waiting)


def test_a_mention_that_comes_as_two_events_and_is_then_edited_is_one_turn(stage, rig, vendor):
    rig.fake.events.add("app_mention")
    vendor.script("pong")
    ts = rig.mention("ping")
    edited = {"user": PERSON, "ts": ts, "text": "<@UBOT> ping!"}
    rig.fake.announce(
        ROOM, {"type": "message", "subtype": "message_changed", "ts": rig.fake.stamp(), "message": edited}
    )
    rig.write("<@UBOT> has joined the channel", ROOM, subtype="channel_join")
    rig.mention("/help")
    stage.heard("/stop"), stage.heard("pong"), stage.settled()
    assert stage.received() == ["@claw ping", "/help"]


def test_the_agent_sees_an_alerts_attachments_and_the_rest_of_its_thread(stage, rig, vendor):
    rig.fake.page = 2
    attachment = {"title": "Disk full", "fields": [{"title": "host", "value": "db-3"}], "fallback": "x"}
    alert = rig.fake.write(ROOM, "", quietly=True, attachments=[attachment], **ALERT)["ts"]
    for number in range(3):
        rig.write(f"remark {number}", ROOM, thread_ts=alert, quietly=True)
    vendor.script("on it")
    rig.mention("what now?", thread_ts=alert)
    assert stage.heard("on it").thread == alert
    said = ("Disk full\nhost\ndb-3", "Monitor", "remark 0", "remark 2", "what now?")
    assert [vendor.requests[0].last.count(words) for words in said] == [1] * len(said)


def test_a_mention_in_a_thread_brings_the_unseen_file_that_it_began_with(stage, rig, vendor):
    first = rig.write("", ROOM, quietly=True, subtype="file_share", files=[rig.fake.keep("lease.txt", b"rent")])
    vendor.script("on it")
    rig.mention("sum this up", thread_ts=first)
    stage.heard("on it")
    assert "attachments/lease.txt" in vendor.requests[0].last


@pytest.mark.heavy
def test_a_plain_yes_in_a_thread_answers_the_card_only_while_that_is_the_last_word(stage, rig, vendor):
    def ask(voice, reply):
        vendor.script(Call("bash", {"command": f"echo '{voice}' | ncl persona set"}), reply)
        rig.mention("change yourself")
        card = stage.heard(voice)
        stage.settled()
        return card.thread

    thread = ask("Be shy.", "Shall I make tea meanwhile?")
    vendor.script("Brewing.")
    rig.mention("yes", thread_ts=thread)
    stage.heard("Brewing.")
    rig.write("yes", ROOM, thread_ts=ask("Be bold.", ""))
    stage.heard("Approved"), stage.settled()
    assert stage.install.query("SELECT state FROM approvals ORDER BY id") == [("pending",), ("approved",)]
    assert not [post for post in rig.posts() if "was approved" in post.text]  # The card says so.


def test_a_task_that_repeats_posts_in_the_channel_and_a_reminder_in_its_thread(stage, rig, vendor):
    create = "ncl tasks create --name {0} --text {0}-post {1}".format
    commands = [create("digest", "--recurrence '0 9 * * *'"), create("reminder", "--process-after 2099-01-01")]
    vendor.script([Call("bash", {"command": command}) for command in commands], "set")
    rig.mention("set them up")
    thread = stage.heard("set").thread
    assert thread
    for task in stage.api.command("tasks list"):
        stage.api.command("tasks run", id=task["series_id"])
    assert (stage.heard("digest-post").thread or "", stage.heard("reminder-post").thread) == ("", thread)


def test_replies_in_old_threads_and_new_direct_chats_are_caught_up_in_order(stage, rig, clock):
    old = rig.write("an old thread", ROOM)
    until(stage.received)
    clock.advance(minutes=20)
    stage.until(lambda: stage.install.query("SELECT 1 FROM channel_state WHERE key = 'read'"))
    stage.host.stop()
    rig.fake.page = 2
    rig.fake.chat("DNEW", "im")
    for number in range(6):
        rig.write(f"missed {number}", ROOM, **({"thread_ts": old} if number % 2 else {}))
    rig.write("/help", "DNEW")
    clock.advance(days=2)
    rig.throttle(5, "conversations.replies")
    stage.restart()
    until(lambda: rig.fake.refusals)
    rig.write("live", ROOM)
    assert stage.heard("/stop").chat == "DNEW"
    assert [text for text in stage.received() if text != "/help"][1:7] == [f"missed {n}" for n in range(6)]
    stage.until(lambda: "live" in stage.received())


def test_what_was_said_before_the_channel_was_added_starts_no_turn(rig, request):
    rig.write("/status")
    stage = request.getfixturevalue("stage")
    rig.write("/help")
    stage.heard("/stop")
    assert stage.received() == ["/help"]


def test_guests_outsiders_and_bots_are_told_from_colleagues(rig, seen):
    fake = rig.fake
    fake.user("UGUEST", "Guest", is_restricted=True), fake.user("UFAR", "Far", team_id="T2")
    fake.chat("CSHARED", "private_channel", is_ext_shared=True), fake.chat("CFEW", "mpim")
    asked = [
        rig.write("hi", ROOM),
        rig.write("hi", "CSHARED"),
        rig.write("hi", "CFEW"),
        rig.write("hi", ROOM, "UGUEST"),
        rig.write("hi", "CSHARED", "UFAR"),
        rig.write("hi", ROOM, "UUNKNOWN"),
        rig.write("<@UBOT> posted by an app in a person's name", ROOM, bot_id="BAPP"),
    ]
    until(lambda: len(seen) == len(asked))
    assert [(seen[ts].standing, seen[ts].public, seen[ts].external) for ts in asked] == [
        ("colleague", True, False),
        ("colleague", False, True),
        ("colleague", False, False),
        ("person", True, True),
        ("person", False, True),
        ("person", True, False),
        ("bot", True, False),
    ]
    assert not any(each.direct for each in seen.values())


def test_a_guest_who_only_reads_makes_a_channel_external(rig, seen, clock):
    fake = rig.fake
    fake.user("UGONE", "Gone", is_restricted=True, deleted=True)
    fake.chats[ROOM]["members"] = [rig.person, "UBOT", "UGONE"]

    def external():
        ts = rig.write("hi", ROOM)
        return until(lambda: seen.get(ts)).external

    assert not external()
    fake.user("UGUEST", "Guest", is_restricted=True)
    fake.chats[ROOM]["members"].append("UGUEST")
    clock.advance(minutes=2)
    assert external()


def test_a_reply_to_the_bot_is_caught_up_on_however_far_back_its_thread_began(stage, rig, clock, vendor, monkeypatch):
    monkeypatch.setattr("nanoclaw.channels.platforms.slack.LOOK_BACK", 2)
    vendor.script("pong")
    thread = rig.mention("ping")
    stage.heard("pong")
    for number in range(3):
        rig.write(f"chatter {number}", ROOM)
    stage.until(lambda: "chatter 2" in stage.received())
    stage.host.stop()
    clock.advance(minutes=20)
    with stage.db() as db:
        channels.State(db, "slack").set("read", clock.now().isoformat())
    clock.advance(minutes=1)
    rig.write("missed", ROOM, thread_ts=thread)
    stage.restart()
    stage.until(lambda: "missed" in stage.received())


def test_a_person_with_an_agents_name_does_not_wake_it(stage, rig):
    rig.fake.user("UNAME", "assistant")
    rig.write("ask <@UNAME> in <#C7|ops>, <!here>", ROOM)
    assert stage.until(stage.received) == ["ask @[assistant] in #ops, @here"]
    assert stage.install.query("SELECT outcome FROM requests") == [("ignored",)]


def test_each_agent_posts_under_its_name_and_icon_with_no_previews(stage, rig):
    for icon, field in [(":crab:", "icon_emoji"), ("https://x.test/a.png", "icon_url")]:
        (stage.install.folder() / "icon").write_text(f"{icon}\n")
        stage.say("hello")
        form = rig.fake.sent[-1][2]
        assert (form["username"], form[field]) == ("assistant", icon)
        assert form["unfurl_links"] is form["unfurl_media"] is False


def test_long_options_are_reactions_and_the_bots_own_pick_nothing(stage, rig):
    (post,) = stage.say("Which?", options=("tea " * 20, "coffee"))
    until(lambda: rig.fake.reactions[post.id] == ["one", "two"])
    rig.fake.react(DIRECT, post.id, "two", PERSON)
    assert stage.until(stage.received) == ["coffee"]


def test_the_token_goes_only_to_slack_and_a_sign_in_page_is_no_file(stage, rig, vendor, clock):
    fake = rig.fake
    with Slack(clock, yaml.safe_load(rig.module.MANIFEST)) as other:
        elsewhere = other.keep("elsewhere.txt", b"")
        files = [elsewhere, fake.keep("moved.txt", b"", moved_to=elsewhere["url_private"])]
        files += [fake.keep("locked.txt", b"", locked=True), {"id": fake.keep("shared.txt", b"by id")["id"]}]
        files += [{"id": "FDOC", "is_external": True, "url_private": "https://docs.test/1"}]
        rig.write("", subtype="file_share", files=files)
        until(lambda: vendor.requests)
        assert other.fetched == [None]
    assert [file.read_bytes() for file in stage.install.home.files.glob("[!.]*")] == [b"by id"]
    assert all(each in vendor.requests[0].last for each in ("elsewhere.txt", "locked.txt", "https://docs.test/1"))


def test_only_slacks_own_hosts_count_as_slack(rig):
    hosts = ["https://files.slack.com", "http://files.slack.com", "https://notslack.com", "https://slack.com.x.test"]
    assert [rig.module.is_slacks(URL(url), URL("https://slack.com/api/")) for url in hosts] == [True, *[False] * 3]


def test_a_socket_that_stops_answering_pings_is_replaced(stage, rig, clock):
    rig.fake.deaf = True
    until(lambda: rig.fake.connections >= 2 or clock.advance(seconds=1))


def test_socket_mode_switched_off_is_reported(stage, rig):
    rig.fake.disconnect("link_disabled")
    until(lambda: "Socket Mode is off" in stage.stored_text())


def test_blocks_and_links_are_read_and_anothers_words_are_no_command():
    def read(**message):
        return readable(source_of(message), {"U1": "@[A]"})

    words = [{"type": "text", "text": "a <b> "}, {"type": "user", "user_id": "U1"}]
    rich = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": words}]}
    section = {"type": "section", "fields": [{"type": "mrkdwn", "text": "*CPU* <https://x.test/?a&amp;b|graph>"}]}
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "1"}, rich]]}
    assert read(text="Alert", blocks=[rich, section]) == "Alert\n*CPU* graph (https://x.test/?a&b)"
    assert read(text="", blocks=[table]) == "1 | a <b> @[A]"
    assert read(text="<mailto:a@b.test|a@b.test> <http://setup.py|setup.py> <https://x.test>") == (
        "a@b.test setup.py https://x.test"
    )
    assert read(text="", attachments=[{"is_share": True, "text": "/approve 1"}]) == "[attached] /approve 1"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"<>&|@#!; a\n", "&amp;", "&lt;", "<@U1>"])).map("".join))
def test_typed_text_comes_back_as_it_was_typed(typed):
    assert readable(source_of({"text": html.escape(typed, quote=False)}), {"U1": "@[A]"}) == typed


def test_slack_says_who_is_in_a_channel_and_who_may_post(stage, rig):
    room = rig.fake.chats[ROOM]
    room["members"] = [f"W{number}" for number in range(rig.fake.page + 1)]
    assert stage.membership() == "absent"
    room["members"].append(PERSON)
    assert stage.membership() == "writer"
    room["properties"] = {"posting_restricted_to": {"type": ["admin"]}}
    assert stage.membership() == "reader"


def test_a_rewritten_message_is_edited_in_place(stage, rig):
    before, (post,) = shorten_a_long_question(stage)
    assert (post.id, post.text[:7], post.buttons, post.pings) == (before[0].id, "Decided", (), ())
