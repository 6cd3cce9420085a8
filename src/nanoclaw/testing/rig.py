"""How a platform plugs into the conformance suite, and the host that the suite runs it in."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

import pytest

from nanoclaw.channels import kinds
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import agents, chats, messages, outbox, users
from nanoclaw.core.store.database import Database
from nanoclaw.testing.install import until


@dataclass(frozen=True)
class Post:
    """A message of the bot's, as people see it."""

    id: str
    chat: str
    text: str = ""  # With the platform's escapes undone. Markup may stay.
    thread: str = ""
    files: tuple[tuple[str, bytes], ...] = ()
    buttons: tuple[str, ...] = ()
    pings: tuple[str, ...] = ()  # Whom the platform would notify because of the text.


class Rig:
    """The platform's side. Ids are those that the channel gives the host. What a rig leaves out is skipped."""

    kind: str
    secrets = ""  # What `ncl channels add` gets on standard input.
    wrong_secrets = None  # The same, as the platform would refuse it.
    arguments = None  # Its other arguments, such as api_url and set.
    person: str  # Who writes. The suite makes them an admin.
    chat: str  # Where they write: their direct chat, if the platform has such. The suite wires it.
    thread = ""  # Where in that chat, if all talk there is in threads.
    direct = True
    group = None  # A group with the same person in it, also wired.
    help = "/stop"  # Words of what the host answers to /help there.

    def write(self, text):
        """Have the person write to the bot in `chat`, and return the message's id."""
        raise NotImplementedError

    def posts(self):
        """Return all that the bot has posted, oldest first."""
        raise NotImplementedError

    def mention(self, text):
        """Have the person mention the bot in `group`, in a thread if there are any. Return that thread, or ""."""
        pytest.skip("no groups")

    def reply(self, post, text):
        pytest.skip("no replies")

    def attach(self, name, content):
        """Have the person send a file, with as little text as the platform allows."""
        pytest.skip("no files")

    def reactions(self, message_id):
        """Return the bot's reactions on that message, as its `traits.marks` call them."""
        pytest.skip("no reactions")

    def typing(self):
        """Whether the bot has said that it is typing."""
        pytest.skip("no typing")

    def click(self, post, label):
        pytest.skip("no buttons")

    def react(self, post, emoji):
        pytest.skip("no reactions")

    def repeat(self):
        """Deliver the person's last message again."""
        pytest.skip("the platform repeats nothing")

    def catches_up(self):
        """Skip if what is written while the host is down never arrives."""

    def fail_sends(self, after):
        """Take `after` more posts, then answer with server errors. None ends that."""
        pytest.skip("no way to fail sends")

    def throttle(self, seconds):
        """Refuse the next post, asking for a wait of that long on the suite's clock."""
        pytest.skip("no retry-after that reaches the host")

    def refuse_markup(self):
        pytest.skip("the platform refuses no markup")

    def refuse_posts(self):
        """Refuse the bot's posts for good, as when it is blocked."""
        pytest.skip("no way to refuse posts")

    def disconnect(self):
        """Break the live connection, once."""
        pytest.skip("no connection")

    def revoke(self):
        pytest.skip("nothing to revoke")


class Stage:
    def __init__(self, rig, install, host, vendor, clock):
        self.rig, self.install, self.host, self.vendor, self.clock = rig, install, host, vendor, clock
        self.traits = kinds.load(rig.kind).traits

    def open(self):
        rig = self.rig
        self.install.configure(webhooks__port=0)
        with self.db() as db:
            admin = users.add(db, "Admin", users.Role.ADMIN, self.clock.now())
            users.link(db, admin.id, rig.kind, rig.person)
            for address, direct in [(rig.chat, rig.direct), *([(rig.group, False)] if rig.group else [])]:
                chats.wire(db, chats.ensure(db, rig.kind, address, direct=direct).id, agents.first(db).id)
        self.api = self.host.start(self.clock)
        self.add()
        return self

    def add(self):
        self.api.command("channels add", kind=self.rig.kind, secrets=self.rig.secrets, **self.rig.arguments or {})
        until(lambda: self.state() == "connected")

    def membership(self, account=None):
        """Return what the platform says of an account, by default the person's, and the group."""
        channel = self.host.running.channels.get(self.rig.kind)
        return self.host.run(channel.membership(self.rig.group, [account or self.rig.person]))

    def restart(self):
        self.host.stop()
        self.api = self.host.start(self.clock)

    def state(self):
        query = "SELECT coalesce(problem, 'connected') FROM channel_health WHERE channel = ?"
        return next((state for (state,) in self.install.query(query, self.rig.kind)), None)

    @contextmanager
    def db(self):
        with closing(Database(self.install.home.database)) as db:
            yield db

    def until(self, condition):
        """Wait with the clock running some ten times as fast, to get past pacing and back-off."""
        return until(lambda: condition() or self.clock.advance(seconds=0.2))

    def queue(self, text, files=(), options=(), role=messages.Role.AGENT):
        """Put a message for `chat` in the outbox, as a turn would."""
        stored = tuple(messages.StoredFile(f"key-{name}", name) for name, _ in files)
        for file, (_, content) in zip(stored, files, strict=True):
            with (self.install.home.files / file.key).open("wb") as opened:
                opened.truncate(content) if isinstance(content, int) else opened.write(content)
        with self.db() as db, db.transaction():
            place = messages.Place(chats.find(db, self.rig.kind, self.rig.chat).id, self.rig.thread)
            fields = {"author": "assistant", "files": stored, "options": options}
            outbox.add(db, messages.add(db, self.clock.now(), place, role, text, **fields))
        HostLock(self.install.home).ring()

    def delivered(self):
        """Return the posts, once the outbox is empty."""
        self.until(lambda: not self.install.query("SELECT 1 FROM outbox WHERE NOT refused"))
        return self.rig.posts()

    def say(self, text, **more):
        """Send a message through the outbox, and return the posts that it became."""
        before = len(self.rig.posts())
        self.queue(text, **more)
        return self.delivered()[before:]

    def heard(self, words):
        """Wait for a post with those words."""
        return self.until(lambda: next((post for post in self.rig.posts() if words in post.text), None))

    def received(self):
        return [text for (text,) in self.install.query("SELECT text FROM messages WHERE role = 'user' ORDER BY id")]

    def settled(self):
        """Wait until nothing is open, on its way or still to be marked."""
        busy = "SELECT 1 FROM requests WHERE outcome IS NULL UNION SELECT 1 FROM marks"
        self.until(lambda: not self.install.query(f"{busy} UNION SELECT 1 FROM outbox WHERE NOT refused"))

    def stored_text(self):
        """Return every row of the store, as text."""
        tables = self.install.query("SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'")
        return repr([self.install.query(f'SELECT * FROM "{name}"') for (name,) in tables])
