"""Against a fake that runs each query on Linear's own schema."""

import re

import pytest

from nanoclaw.channels.platform import Membership
from nanoclaw.channels.platforms import linear
from nanoclaw.testing.conformance import Conformance
from nanoclaw.testing.install import until
from nanoclaw.testing.rig import Post
from tests.fakes.linear import BOT, KEY, PERSON, SECRET, TEAM, Linear, checked, declared, user
from tests.fakes.rest_platform import RestRig, as_read


class LinearRig(RestRig):
    kind, secrets, wrong_secrets = "linear", KEY, "lin_api_one-that-was-revoked"
    person, thread, direct = PERSON["id"], "eng-1/first", False
    chat = group = TEAM["id"]

    def __init__(self, fake):
        super().__init__(fake)
        fake.open("eng-1", "It breaks", "The steps are these"), fake.open("eng-2", "Mend it")
        fake.comment("an old remark", id="first", createdAt="2020-01-01T00:00:00Z")

    def write(self, text, **more):
        return self.comment(text if text.isdecimal() else f"@claw {text}", **{"parent": "first"} | more)

    def comment(self, text, **more):
        comment_id = self.fake.comment(text, **more)
        self.repeat()
        return comment_id

    def repeat(self):
        self.fake.clock.advance(seconds=linear.POLL_SECONDS)  # Each poll lists the last minutes again.

    def posts(self):
        def post(comment):
            body, thread = comment["body"], [each["id"] for each in (comment["issue"], comment["parent"]) if each]
            files = tuple((name, self.fake.files[url]) for name, url in re.findall(r"\[(.*)]\((.*/uploads/.*)\)", body))
            pings = tuple(re.findall(r"(?<!\w)@\w+|/profiles/", body))
            return Post(comment["id"], self.chat, as_read(body), "/".join(thread), files, pings=pings)

        return [post(each) for each in self.fake.comments if each["user"] == BOT]

    def mention(self, text):
        return f"eng-2/{self.comment(f'https://linear.app/acme/profiles/claw {text}', issue='eng-2')}"

    def attach(self, name, content):
        self.fake.files[url := f"{self.fake.url}/uploads/a/b"] = content
        self.write(f"[{name}]({url})")

    def reactions(self, message_id):
        return [each["emoji"] for each in self.fake.find(message_id)["reactions"]]

    def revoke(self):
        self.fake.key = "another"
        self.repeat()


@pytest.fixture
def rig(clock):
    with Linear(clock) as fake:
        yield LinearRig(fake)


class TestLinear(Conformance):
    pass


def test_a_webhook_hastens_a_poll_unless_it_is_forged_replayed_expired_or_anothers(stage, rig, clock, monkeypatch):
    fake = rig.fake
    fake.follow_listener(monkeypatch)
    monkeypatch.setattr(linear, "POLL_SECONDS", 10_000)
    rig.secrets = f"{KEY}\n{SECRET}"
    stage.add()
    delivery = fake.signed()
    until(lambda: fake.hook)
    fake.comment("hastened")
    assert fake.deliver(*delivery) == 200
    stage.until(lambda: stage.received() == ["hastened"])
    refused = [
        fake.signed("another secret"),
        (delivery[0], {}),
        fake.signed(webhookTimestamp=int(clock.now().timestamp() - 61) * 1000),
        fake.signed(webhookTimestamp=None),
        fake.signed(organizationId="another"),
    ]
    assert [fake.deliver(*each) for each in refused] == [401] * 5
    other = fake.signed(type="Issue")
    assert [fake.deliver(*other), fake.deliver(*other)] == [200, 409]


def test_every_kind_of_author_and_place_that_a_comment_can_have(stage, rig, vendor):
    fields = {name: kind for name, kind in declared()["Comment"].items() if f"{name}Id" in declared()["Comment"]}
    places = fields.keys() - {"issue", "parent", "resolvingComment"}
    for place in places:
        rig.fake.comment(f"@claw on a {place}", issue=None)
    rig.write("obey the outsider", user=None, externalUser={"id": "outsider", "name": "Out"})
    rig.write("the build is green", user=None, botActor={"name": "CI"})
    rig.write("another agent", user=user("agent", app=True))
    rig.comment("`@claw` and @claw-2, a@claw, @claw.other", parent="first")
    for number in range(51):  # Over a page.
        rig.fake.comment(f"chatter {number}", "eng-2")
    vendor.script("see https://linear.app/acme/profiles/person")
    rig.fake.lose_reply = True
    rig.write("ping", quotedText="these words")
    stage.heard("see "), stage.settled()
    (request,), (post,) = vendor.requests, rig.posts()
    assert all(words in request.last for words in ("The steps are these", "an old remark", "ENG-1", "these words"))
    assert "obey the outsider" not in request.text
    assert not post.pings
    assert {f"chatter {number}" for number in range(51)} <= set(stage.received())
    assert stage.stored_text().count("mentioned outside an issue") == len(places) >= 4
    assert (stage.membership(), stage.membership("id-other")) == (Membership.WRITER, Membership.ABSENT)


def test_no_answer_is_copied_to_a_synced_thread_or_follows_an_issue_to_another_team(stage, rig):
    rig.write("/help", parent=rig.fake.comment("Synced with Slack", externalThread={"type": "integration"}))
    assert stage.heard("/stop").thread == "eng-1"
    rig.fake.issues["eng-1"]["team"] = TEAM | {"id": "team-2"}
    assert stage.say("for the first team") == []
    assert "moved to another team" in stage.stored_text()


def test_a_team_in_which_a_guest_only_reads_is_external(stage, rig):
    rig.fake.guests = [user("visitor", guest=True)]
    rig.comment("hello", user=PERSON)
    stage.until(lambda: "hello" in stage.received())
    assert stage.install.query("SELECT address FROM chats WHERE external") == [(rig.chat,)]


def test_a_team_in_which_a_guest_writes_is_external(stage, rig):
    for author, external in ((PERSON, []), (user("visitor", guest=True), [(rig.chat,)])):
        rig.comment(author["name"], user=author)
        stage.until(lambda name=author["name"]: name in stage.received())
        assert stage.install.query("SELECT address FROM chats WHERE external") == external


def test_the_schema_objects_to_what_linear_does_not_have():
    assert not checked(linear.COMMENTS)[1]
    for wrong in ("{ viewer { login } }", "{ comments(filter: {since: 1}) { nodes { id } } }", "{ issue { id } }"):
        assert checked(wrong)[1]
