"""Telegram and Slack in place of the test platform: the real adapters and their libraries, against their fakes."""

from collections import deque
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import yaml

from nanoclaw.channels.platforms.slack import MANIFEST
from tests.fakes import slack, telegram
from tests.survival.people import DIRECT


class Adapters(ExitStack):
    """Each of the trial's chats is a direct chat on one of the two.

    Whatever was written on a platform counts as accepted, even if the host or the connection was down then.
    """

    channels = ("telegram", "slack")
    circles = DIRECT

    def __init__(self, clock, query):
        super().__init__()
        steady = SimpleNamespace(now=lambda: datetime.now(UTC) + clock.gained())  # Only the host's clock is set back.
        self._telegram = self.enter_context(telegram.Telegram(steady))
        self._slack = self.enter_context(slack.Slack(steady, yaml.safe_load(MANIFEST)))
        self._telegram.interfere = self._refusing(telegram.Refusal, 502, "Bad Gateway")
        self._slack.interfere = self._refusing(slack.Refusal, "", 503)
        self._query, self._written = query, {}
        self.waiting, self.ids, self.down, self.port = deque(), {}, False, 0

    def place(self, chat, person):
        if (number := int(chat[1:])) % 2 == 0:
            self._slack.user(f"U{number}", person)
            self._slack.chats.get(f"D{number}") or self._slack.chat(f"D{number}", "im")
            return "slack", f"D{number}", f"U{number}"
        self._telegram.chat(100 + number)
        return "telegram", str(100 + number), str(100 + number)

    def add_to(self, api):
        api.command("channels add", kind="telegram", secrets=telegram.TOKEN, api_url=self._telegram.url)
        secrets = f"{slack.TOKEN}\n{slack.APP_TOKEN}"
        api.command("channels add", kind="slack", secrets=secrets, api_url=f"{self._slack.url}/api")

    def tend(self):
        if self.down and self._slack.socket:
            with suppress(ConnectionError, AttributeError):  # It has just closed.
                self._slack.disconnect("refresh_requested")
        while self.waiting:
            self._write(*self.waiting.popleft())

    def behind(self):
        """Return how many messages the host has not stored, and how many channels it has not connected."""
        stored = {each for (each,) in self._query("SELECT platform_id FROM messages WHERE role = 'user'")}
        connected = {each for (each,) in self._query("SELECT channel FROM channel_health WHERE problem IS NULL")}
        return len(self.waiting) + len(self.ids.keys() - stored) + len({*self.channels} - connected)

    @property
    def accepted(self):
        return set(self.ids.values())

    @property
    def sent(self):
        """The posts that the host has a record of, in the order of their arrival, as the test platform keeps them."""
        recorded = self._recorded()
        return {recorded[post_id]: (chat, text) for post_id, chat, text in self._posts() if post_id in recorded}

    @property
    def repeats(self):
        """The other posts. Neither platform takes an idempotency key, so a crash just after a send leaves one."""
        recorded = self._recorded()
        return [(chat, text) for post_id, chat, text in self._posts() if post_id not in recorded]

    def _recorded(self):
        return dict(self._query("SELECT platform_id, message_id || iif(number, ':' || number, '') FROM pieces"))

    def _posts(self):
        for sent in self._telegram.sent:
            yield _telegram_id(sent.message), str(sent.message["chat"]["id"]), sent.text
        for chat, message, _ in self._slack.sent:
            yield message["ts"], chat, message["text"]

    def _write(self, chat, message_id, text, person):
        channel, address, account = self.place(chat, person)
        if (earlier := self._written.get(message_id)) and channel == "slack":
            self._slack.announce(address, earlier)
        elif earlier:
            self._telegram.push(message=earlier)
        elif channel == "slack":
            message = self._written[message_id] = self._slack.write(address, text, user=account)
            self.ids[message["ts"]] = message_id
        else:
            message = self._written[message_id] = self._telegram.write(int(address), int(account), text)
            self.ids[_telegram_id(message)] = message_id

    def _refusing(self, refusal, *arguments):
        def interfere(method, form):
            if self.down:
                raise refusal(*arguments)

        return interfere


def _telegram_id(message):
    return f"{telegram.BOT['id']}:{message['chat']['id']}:{message['message_id']}"
