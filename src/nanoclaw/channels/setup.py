"""Walks the operator through adding a channel. Nothing is saved until the channel's own check has passed."""

import asyncio
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from secrets import token_urlsafe
from urllib.parse import quote

from nanoclaw.channels import kinds
from nanoclaw.channels.listener import hook_url
from nanoclaw.channels.platform import Field, PlatformChannel
from nanoclaw.channels.storage import LINKING, folder_of, link_lock, secret_name, secrets_of, setup_for
from nanoclaw.core.channels.local import API, LOCAL_CHANNELS
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, UsageError, UserError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import channel_health, channels, chats, wirings
from nanoclaw.core.store.ids import ChatId
from nanoclaw.core.text import REDACTED
from nanoclaw.core.vault import MIN_REDACTED_LENGTH
from nanoclaw.support.terminal import ask, ask_secret, at_terminal, say
from nanoclaw.support.waiting import wait_for_host

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
STOP_SECONDS = 15
MIN_SECRET = 16  # Of one that callers prove themselves with, where the operator chooses it.


class ChannelSetup:
    """Adds, changes or removes one channel.

    Unless `guided` it asks nothing and wires nothing. Unless `checked` it does not reach the platform.
    """

    def __init__(self, call: Call, name: str, *, guided: bool = True, checked: bool = True) -> None:
        self._call = call
        self._guided = guided
        self._checked = checked
        self._name = name
        self._earlier = channels.find(call.db, name)
        self._made: dict[str, str] = {}
        self._at_terminal = guided and at_terminal(call)

    def add(
        self, kind_name: str, secrets: str, settings: Sequence[str], chat: str | None, group: str | None
    ) -> dict[str, object]:
        call, name = self._call, self._name
        if self._earlier and self._earlier.kind != kind_name:
            raise RefusedError(f"{name} is a {self._earlier.kind} channel. Pick another name with --name.")
        kinds.install(kind_name)
        kind = kinds.load(kind_name)
        if not NAME.fullmatch(name) or name in (*LOCAL_CHANNELS, API):
            raise InvalidError(f"name: {name!r} cannot name a channel. Use up to 32 of a-z, 0-9, - and _.")
        if (chat or group) and not kind.only_chat:
            raise UsageError("--chat and --group are for webhooks. `ncl pair` and `ncl wirings` connect other chats.")
        answers_to = self._answers_to(chat) if kind.only_chat else None
        agent = call.agent(group) if self._guided and kind.only_chat and (group or not self._earlier) else None
        values = self._gather(kind, _given_settings(kind, settings) | _given_secrets(kind, secrets))
        with self._paused() if kind.links and self._checked else nullcontext():
            found = self._check(kind, values) if self._checked else ""
            with call.db.transaction():
                channels.put(call.db, name, kind_name, self._keep_secrets(kind, values), answers_to)
                if traits := getattr(kind, "traits", None):  # Otherwise the host records it when it builds the channel.
                    channels.set_reaches_strangers(call.db, name, traits.reaches_strangers)
                if agent:
                    own = chats.ensure(call.db, name, kind.only_chat, direct=False)
                    for wiring in wirings.of_chat(call.db, own.id):
                        wirings.delete(call.db, wiring.id)
                    chats.wire(call.db, own.id, agent.id)
        url = hook_url(call.settings.webhooks.bind, call.settings.webhooks.port, name) if kind.hooked else None
        notes = [f"The channel {name} is set up. {found}"]
        notes += [f"Address: {url}"] if url else []
        notes += [f"The {field}, shown only now: {value}" for field, value in self._made.items()]
        notes += [] if HostLock(call.home).held() else ["It runs while the host does: `ncl serve`."]
        if kind.pairs and not (kind.only_chat or self._earlier):
            notes.append("Next, `ncl pair` gives you a code to send to it.")
        return {"name": name, "kind": kind_name, "url": url, **self._made, "notes": notes}

    def remove(self) -> None:
        """Remove a channel, or finish a removal that was cut short."""
        call, name = self._call, self._name
        secrets = [each for each in call.vault.names() if each.startswith(secret_name(name))]
        folder = folder_of(call.home, name)
        if not (self._earlier or secrets or (NAME.fullmatch(name) and folder.exists())):
            raise NotFoundError(f"There is no channel {name!r}. `ncl channels list` shows them.")
        channels.remove(call.db, name)
        self._wait_until_stopped()
        channels.State(call.db, name).clear()
        chats.forget_readers(call.db, name)
        call.vault.update(dict.fromkeys(secrets))
        shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _paused(self) -> Iterator[None]:
        with link_lock(self._call.home, self._name).hold():
            if earlier := self._earlier:  # Saved anew it is restarted, and then it waits for the lock.
                channels.put(self._call.db, earlier.name, earlier.kind, earlier.settings, earlier.answers_to)
                self._wait_until_stopped()
            yield

    def _wait_until_stopped(self) -> None:
        """Wait until a running host has let go of the channel's folder."""

        def stopped() -> bool:
            running = channel_health.every(self._call.db)
            return all(each.channel != self._name or each.problem == LINKING for each in running)

        wait_for_host(self._call, stopped, STOP_SECONDS)

    def _answers_to(self, chat: str | None) -> ChatId:
        if chat is None and self._earlier and self._earlier.answers_to:
            return self._earlier.answers_to
        if chat is None:
            raise UsageError("Say where the agent's answers go: --chat CHANNEL:ID, such as terminal:assistant.")
        channel, _, address = chat.partition(":")
        if channel in LOCAL_CHANNELS and address:
            return chats.ensure(self._call.db, channel, address, direct=True).id
        found = chats.named(self._call.db, chat)
        if found.channel == self._name or ((its := channels.find(self._call.db, found.channel)) and its.answers_to):
            raise InvalidError(f"Nobody reads {found.label}. Name a chat with people in it.")
        return found.id

    def _gather(self, kind: type[PlatformChannel], given: dict[str, str]) -> dict[str, str]:
        """Collect a channel's settings. What is not given is asked for at a terminal, and otherwise stays as it was."""
        kept = (self._earlier.settings if self._earlier else {}) | secrets_of(self._call.vault, self._name)
        values = kept | given
        wanted = [field for field in kind.fields if field.name not in given]
        if self._at_terminal and wanted and kind.instructions:
            say(kind.instructions)
        for field in wanted:
            value = (self._at_terminal and _ask(field, field.name in kept)) or kept.get(field.name, field.default)
            if value is None and field.generated:
                value = self._made[field.name] = token_urlsafe(32)
            if value is None:
                order = ", then ".join(each.prompt for each in kind.fields if each.secret)
                how = f"{order} on standard input" if field.secret else f"{field.prompt} as --set {field.name}=VALUE"
                raise UsageError(f"Give {how}.\n{kind.instructions}".strip())
            values[field.name] = value
        if any(field.generated and len(values[field.name]) < MIN_SECRET for field in kind.fields):
            raise InvalidError(f"A secret needs at least {MIN_SECRET} characters. Give none, and one is made.")
        return values

    def _check(self, kind: type[PlatformChannel], values: dict[str, str]) -> str:
        async def check() -> str:
            return await kind(setup_for(call.home, call.db, call.clock, self._name, values)).check(say)

        call = self._call
        try:
            return asyncio.run(check())
        except Exception as error:
            problem = str(error) or type(error).__name__
            for secret in filter(None, (values.get(field.name) for field in kind.fields if field.secret)):
                if len(secret) >= MIN_REDACTED_LENGTH:  # The vault does not know it yet.
                    problem = problem.replace(secret, REDACTED).replace(quote(secret, safe=""), REDACTED)
            raise UserError(f"The channel was not {'changed' if self._earlier else 'added'}. {problem}") from None

    def _keep_secrets(self, kind: type[PlatformChannel], values: dict[str, str]) -> dict[str, str]:
        """Store the secrets, and return the other values. One from a rendered file goes on being read from there."""
        public, kept = _setting_names(kind), secrets_of(self._call.vault, self._name)
        for field in values.keys() - public:
            if values[field] != kept.get(field):
                self._call.vault.set(secret_name(self._name, field), values[field])
        return {field: value for field, value in values.items() if field in public}


def _setting_names(kind: type[PlatformChannel]) -> list[str]:
    return sorted({"api_url", *(field.name for field in kind.fields if not field.secret)})


def _given_settings(kind: type[PlatformChannel], settings: Sequence[str]) -> dict[str, str]:
    given = {}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or name not in _setting_names(kind):
            raise UsageError(f"--set takes NAME=VALUE, and the names are: {', '.join(_setting_names(kind))}.")
        if name == "api_url" and not re.fullmatch(r"https?://\S+", value):
            raise InvalidError("--api-url must begin with http:// or https://.")
        given[name] = value
    return given


def _given_secrets(kind: type[PlatformChannel], text: str) -> dict[str, str]:
    names = [field.name for field in kind.fields if field.secret]
    lines = [line.strip() for line in text.removeprefix("\ufeff").splitlines() if line.strip()]
    if len(names) == 1 and lines and lines[0].startswith("{"):  # A key file in JSON is one secret.
        lines = ["".join(lines)]
    if len(lines) > len(names):
        raise UsageError(f"Standard input has {len(lines)} line(s), and this channel takes {len(names)} secret(s).")
    return dict(zip(names, lines, strict=False))


def _ask(field: Field, kept: bool) -> str:
    otherwise = "keeps it" if kept else "makes one" if field.generated else field.default and f"means {field.default}"
    question = f"Enter {field.prompt}{f' (nothing {otherwise})' if otherwise else ''}"
    return ask_secret(question) if field.secret else ask(question)
