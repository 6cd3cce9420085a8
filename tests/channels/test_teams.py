"""Against a fake of Bot Framework that signs its deliveries, and is checked against the Teams SDK's models."""

import html
import re
from types import SimpleNamespace
from typing import get_args

import jwt
import pytest
from microsoft_teams import api

from nanoclaw.channels.platform import Membership
from nanoclaw.channels.platforms.teams.trust import Trust
from nanoclaw.core.store import admissions, agents, users
from nanoclaw.testing.conformance import Conformance
from nanoclaw.testing.install import until
from nanoclaw.testing.rig import Post
from tests.channels.editing import shorten_a_long_question
from tests.fakes.rest_platform import RestRig
from tests.fakes.teams import APP, BOT, CHANNEL, DIRECT, SECRET, TENANT, Teams


class TeamsRig(RestRig):
    kind, secrets, wrong_secrets = "teams", SECRET, "the-id-of-the-secret"
    person, chat, group = "person", DIRECT, CHANNEL

    def __init__(self, fake):
        super().__init__(fake)
        self.arguments["set"] = [f"app_id={APP}", f"tenant={TENANT}"]

    def deliver(self, *conversation, **fields):
        self.last = self.fake.activity(*conversation, **fields)
        self.repeat()
        return self.last["id"]

    def repeat(self):
        assert self.fake.post(self.last) == 200

    def write(self, text):
        return self.deliver(text=text)

    def posts(self):
        return [self._post(each) for each in self.fake.sent.copy().values()]

    def _post(self, activity):
        chat, _, thread = activity["conversation"].partition(";messageid=")
        (attached,) = activity.get("attachments", [{}])
        card, name = attached.get("content", {}), attached.get("name")
        text = html.unescape(re.sub("<[^>]*>", "", activity.get("text", "").replace("<br>", "\n")))
        text += "\n".join(run["text"] for block in card.get("body", ()) for run in block["inlines"])
        files = ((name, self.fake.files[name]),) if "uniqueId" in card else ()
        return Post(activity["id"], chat, text, thread, files, tuple(each["title"] for each in card.get("actions", ())))

    def mention(self, text):
        entity = {"type": "mention", "mentioned": BOT, "text": "<at>Claw Bot</at>"}
        self.deliver(f"{CHANNEL};messageid=7", text=f"<at>Claw Bot</at>&nbsp;{text}", entities=[entity])
        return "7"

    def reply(self, post, text):
        entity = {"type": "quotedReply", "quotedReply": {"messageId": post.id, "preview": post.text[:20]}}
        self.deliver(text=f'<quoted messageId="{post.id}"/> {text}', entities=[entity])

    def attach(self, name, content):
        self.fake.files[name], link = content, {"downloadUrl": f"{self.fake.url}/drive/{name}"}
        self.deliver(attachments=[{"contentType": api.FILE_DOWNLOAD_INFO_CONTENT_TYPE, "name": name, "content": link}])

    def accept(self, post, upload_url=None, conversation=DIRECT):
        (offer,) = self.fake.sent[post.id]["attachments"]
        url = f"{self.fake.url}/drive/{offer['name']}"
        place = {"name": offer["name"], "uploadUrl": upload_url or url, "contentUrl": url}
        value = {"action": "accept", "context": offer["content"]["acceptContext"]}
        value["uploadInfo"] = place | {"uniqueId": "u", "fileType": "txt"}
        self.deliver(conversation, type="invoke", name="fileConsent/invoke", value=value)

    def reactions(self, message_id):
        return list(self.fake.reactions[message_id])

    def typing(self):
        return self.fake.typed

    def click(self, post, label):
        actions = self.fake.sent[post.id]["attachments"][0]["content"]["actions"]
        self.deliver(replyToId=post.id, value=next(each["data"] for each in actions if each["title"] == label))

    def react(self, post, emoji):
        self.deliver(
            type="messageReaction", replyToId=post.id, reactionsAdded=[{"type": {"👎": "no"}.get(emoji, "fire")}]
        )

    def revoke(self):
        self.fake.secret = "another"
        self.fake.tokens.clear()
        self.fake.clock.advance(hours=1)


@pytest.fixture
def rig(clock, monkeypatch):
    with Teams(clock) as fake:
        fake.follow_listener(monkeypatch)
        yield TeamsRig(fake)


def worked_off(stage):
    until(lambda: not list(stage.install.home.data.glob("channels/teams/spool/*")))


class TestTeams(Conformance):
    def test_what_came_while_the_host_was_down_is_answered(self, stage):
        """Teams keeps nothing, so the admins learn when it was, however short."""
        assert "I was away" not in stage.stored_text()
        stage.restart()
        until(lambda: "I was away from Microsoft Teams between" in stage.stored_text())

    def test_a_file_goes_out_and_one_over_the_limit_is_named(self, stage, rig):
        """A file goes out once the person has accepted it: only once, only from its chat, and only to Microsoft."""
        files = [("huge.bin", stage.traits.file_limit + 1), ("notes.txt", b"attached")]
        posts = stage.say("two files", files=files)
        assert any("huge.bin could not be sent" in post.text for post in posts)
        (offer,) = [post for post in posts if not post.text]
        stage.restart()
        rig.accept(offer, conversation=CHANNEL), rig.accept(offer, upload_url="file:///elsewhere")
        worked_off(stage)
        assert not rig.fake.files
        rig.accept(offer), rig.repeat()
        worked_off(stage)
        assert [file for post in rig.posts() for file in post.files] == [("notes.txt", b"attached")]


def test_forged_replayed_expired_and_misaddressed_requests_wake_nobody(stage, rig, clock):
    fake, now = rig.fake, int(clock.now().timestamp())
    activity = fake.activity(text="/help")
    fake.keys["another"] = ["webchat"]
    tokens = [
        "nonsense",
        jwt.encode(jwt.decode(fake.token(), options={"verify_signature": False}), None, "none", {"kid": "microsoft"}),
        fake.token("another", kid="microsoft"),
        fake.token("another"),
        *(fake.token(kid=f"made-up-{number}") for number in range(3)),
        fake.token(exp=now - 400),
        fake.token(nbf=now + 4000),
        fake.token(aud="another bot"),
        fake.token(iss="https://sts.windows.test/"),
        fake.token(serviceurl=f"{fake.url}/another/"),
    ]
    fetches = fake.key_fetches
    assert [fake.post(activity, token) for token in tokens] == [401] * len(tokens)
    assert fake.key_fetches == fetches + 1
    assert fake.deliver(b"[]", {}) == 401
    assert fake.post(activity | {"channelId": "webchat"}) == 401
    assert fake.post(activity | {"serviceUrl": "elsewhere"}, fake.token(serviceurl="elsewhere")) == 401
    assert fake.post(activity | {"conversation": {"id": DIRECT, "tenantId": "another"}}) == 403
    worked_off(stage)
    assert stage.received() == []
    fake.keys["newer"] = ["msteams"]
    clock.advance(seconds=61)
    assert [fake.post(activity, fake.token("newer")) for _ in range(2)] == [200, 200]
    worked_off(stage)
    assert stage.received() == ["/help"]


def test_a_colleagues_click_counts_and_a_guest_makes_a_channel_external(stage, rig):
    with stage.db() as db:
        users.unlink(db, "teams", "person")
        admissions.admit_workspace(db, "teams", agents.first(db).id)
    (post,) = stage.say("Which?", options=("tea", "coffee"))
    rig.click(post, "tea"), rig.mention("/help")
    worked_off(stage)
    assert "tea" in stage.received()
    assert not stage.install.query(external := "SELECT address FROM chats WHERE external")
    rig.deliver(CHANNEL, text="hello", **{"from": {"id": "29:guest", "aadObjectId": "guest"}})
    worked_off(stage)
    assert stage.install.query(external) == [(CHANNEL,)]


def test_a_guest_who_only_reads_makes_a_channel_external(stage, rig):
    rig.fake.roles = ("user", "guest")
    rig.mention("/help"), rig.write("/help")
    worked_off(stage)
    assert stage.install.query("SELECT address FROM chats WHERE external") == [(CHANNEL,)]


def test_only_microsofts_hosts_get_the_token_or_a_file():
    trust = Trust(SimpleNamespace(api_url=""))
    assert trust.is_service("https://smba.trafficmanager.net/emea/")
    assert trust.is_storage("https://acme-my.sharepoint.com/personal/a")
    for url in (
        "https://mine.trafficmanager.net/",
        "http://smba.trafficmanager.net/",
        "https://smba.trafficmanager.net:8443/",
        "https://smba.trafficmanager.net@x.test/",
        "https://acme.sharepoint.com.x.test/",
        "https://notsharepoint.com/",
        "https://[",
    ):
        assert not (trust.is_service(url) or trust.is_storage(url))


def activity_types(kind):
    if hasattr(kind, "model_fields"):
        return set(get_args(kind.model_fields["type"].annotation))
    return {name for part in get_args(kind) for name in activity_types(part)}


def test_every_kind_of_activity_and_attachment(stage, rig):
    fake, types = rig.fake, activity_types(api.Activity)
    assert {"message", "messageUpdate", "conversationUpdate", "invoke"} <= types
    for kind in types:
        assert fake.post(fake.activity(text=kind) | {"type": kind}) == (501 if kind == "invoke" else 200)
    attachments = {
        "https://x.test/?a&b": {"contentType": "text/html", "content": '<a href="https://x.test/?a&amp;b">here</a>'},
        "on a card": {"contentType": "application/vnd.microsoft.card.hero", "content": {"title": "on a card"}},
        "Plan.docx": {"contentType": "reference", "name": "Plan.docx", "contentUrl": "https://x.test/plan"},
        "a.gif": {"contentType": "image/gif", "contentUrl": "https://x.test/a.gif"},
        "": {"contentType": "image/*", "contentUrl": f"{fake.url}/emea/v3/attachments/1/views/original"},
    }
    for each in attachments.values():
        rig.deliver(attachments=[each])
    rig.deliver()
    worked_off(stage)
    expected = ["message", *attachments, "cannot be read"]
    assert all(words in text for words, text in zip(expected, stage.received(), strict=True))
    assert [file.read_bytes() for file in stage.install.home.files.glob("[!.]*")] == [b"a pasted picture"]
    assert "skipped" not in stage.stored_text()


def test_editing_members_and_files_in_a_channel(stage, rig):
    before, (after,) = shorten_a_long_question(stage)
    assert (after.id, after.text[:7]) == (before[0].id, "Decided")
    assert (stage.membership(), stage.membership("other")) == (Membership.WRITER, Membership.ABSENT)
    rig.chat, rig.thread = rig.group, rig.mention("/help")
    stage.heard("/stop")
    posts = stage.say("files", files=[("a.png", b"picture"), ("a.txt", b"text")])
    picture = rig.fake.sent[posts[1].id]
    assert (picture["region"], picture["attachments"][0]["contentUrl"]) == (
        "emea",
        "data:image/png;base64,cGljdHVyZQ==",
    )
    assert "only pictures" in posts[2].text
    assert "36 characters" in rig.refused_set_up(stage, set=["tenant=acme.test"])
