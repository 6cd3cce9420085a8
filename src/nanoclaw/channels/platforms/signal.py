"""Signal, as a linked device run by signal-cli. Messages wait in a spool folder until the host has stored them."""

import asyncio
import json
import mimetypes
import re
import shutil
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nanoclaw import net
from nanoclaw.channels import expiry, jsonrpc
from nanoclaw.channels.gaps import Gaps, mark_receiving
from nanoclaw.channels.jsonrpc import ExitedError, RpcError
from nanoclaw.channels.platform import USUAL_MARKS, Json, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._linked_phone import NUMBER, is_personal, text_to_send
from nanoclaw.channels.platforms._signal_text import SignalMarkup, with_names, with_ranges, words_of
from nanoclaw.channels.protocol import (
    Attachment,
    FatalError,
    Inbox,
    Incoming,
    Outgoing,
    RetryAfterError,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate
from nanoclaw.channels.spool import Spool
from nanoclaw.support import qr

GROUP = "group."
ME = "me"
USER_ERROR, UNTRUSTED_KEY, RATE_LIMIT = -1, -4, -5
VERIFY_EVERY = timedelta(minutes=10)
LIFETIME = timedelta(days=90)
INSTALL = "Install its newest release from https://github.com/AsamK/signal-cli."
UNLINKED = "The link to the phone is lost: the device was removed, or the phone was not used for a long time."
LOGGED_OUT = re.compile(r"User \S+ is not registered|Authorization failed")
OUTDATED = re.compile(r"DeprecatedVersion|\[499\]|StatusCode: 499")


class Signal(PlatformChannel):
    instructions = """\
1. Install signal-cli from https://github.com/AsamK/signal-cli, so that it is on the PATH.
2. On the phone, open Signal's settings, then Linked devices, then Link new device.
On your personal number you talk to the assistant in Note to Self, and your other direct chats are left alone. On a
number dedicated to it, people write to it like to anyone else."""
    fields = (NUMBER,)
    links = True
    traits = Traits(
        SignalMarkup(pings=False), text_limit=2000, file_limit=95_000_000, marks=USUAL_MARKS, pace=(Rate(3, 3),)
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._personal = is_personal(setup)
        self._data = setup.folder / "signal-cli"
        self._account = setup.state.get("account") or ""

    async def check(self, say: Callable[[str], None]) -> str:
        say("Starting signal-cli.")
        if not (self._account and await self._still_linked()):
            shutil.rmtree(self._data, ignore_errors=True)  # It would refuse to link a number that it has keys for.
            async with self._start() as client:
                link = (await client.call("startLink"))["deviceLinkUri"]
                say(f"Scan this under Linked devices.\n{qr.drawn(link)}")
                linked = await client.call("finishLink", deviceLinkUri=link, deviceName="NanoClaw")
            self._account = linked["number"]
            self.setup.state.set("account", self._account)
        return "Talk to it in Note to Self." if self._personal else f"People can write to it at {self._account}."

    async def _still_linked(self) -> bool:
        try:
            async with self._start("--account", self._account) as client:
                await client.call("listDevices")
        except (ExitedError, RpcError) as error:
            if LOGGED_OUT.search(str(error)):
                return False
            raise _fatal(error) or error from None
        return True

    def _start(self, *options: str, relayed: bool = False) -> AbstractAsyncContextManager[jsonrpc.Client]:
        program, env = jsonrpc.find_program("signal-cli", self.setup.state, INSTALL), jsonrpc.environment()
        expiry.record(self.setup.state, _expires(Path(program)), f"The client is signal-cli. {INSTALL}")
        command = [program]
        if properties := proxy_properties(net.proxy_for("chat.signal.org")):
            with Path(program).open("rb") as file:
                if file.read(2) == b"#!":  # The script that starts Java. The native build takes them as arguments.
                    env["JAVA_TOOL_OPTIONS"] = " ".join([*properties, env.get("JAVA_TOOL_OPTIONS", "")]).strip()
                else:
                    command += properties
        # Like Signal's own apps, it goes on talking to someone who has a new phone.
        command += ["--config", str(self._data), "--trust-new-identities", "always", *options, "jsonRpc"]
        command += ["--receive-mode=manual", "--ignore-stories"]
        if relayed:
            mark = mark_receiving(self.setup.folder)
            command = [sys.executable, "-P", "-m", f"{__package__}._signal_relay", str(mark), str(self._data), *command]
        return jsonrpc.running(command, self.setup.folder / "signal-cli.log", env)

    async def run(self, inbox: Inbox) -> None:
        self._gaps, self._spool = Gaps(self.setup, inbox, "Signal"), Spool(self.setup.folder)
        self._verified = self.setup.clock.now()
        await self._gaps.report()
        if not self._account:
            raise FatalError("No phone is linked yet.")
        await self._drain(inbox)  # What is on disk does not wait for a connection.
        try:
            async with self._start("--account", self._account, relayed=True) as self._client:
                await self._client.call("subscribeReceive")
                self._gaps.connected()
                inbox.connected()
                while True:
                    await self._drain(inbox)
                    await self._client.notification()
        except ExitedError as error:
            await self._gaps.report()
            raise _fatal(error) or error from None

    async def ping(self) -> None:
        """Ask the program, and now and then Signal: a device that is removed learns of it in no other way."""
        if due := self.setup.clock.now() - self._verified > VERIFY_EVERY:
            self._verified = self.setup.clock.now()
        await self._call("listDevices" if due else "version")
        await self._gaps.alive()

    async def send(self, message: Outgoing) -> str:
        target = self._target(message.chat)
        if self._personal and "recipient" in target:
            target["notifySelf"] = True  # Otherwise the phone shows a note to self without a sound.
        if message.files:
            (file,) = message.files
            with TemporaryDirectory(dir=self.setup.folder) as folder:  # It names an attachment after its path.
                named = await asyncio.to_thread(shutil.copyfile, file.path, Path(folder, Path(file.name).name))
                sent = await self._call("send", **target, attachments=[str(named)])
        else:
            text, styles = with_ranges(text_to_send(message, personal=self._personal))
            sent = await self._call("send", **target, message=text, textStyle=styles)
        return f"{sent['timestamp']}:{ME}"

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        timestamp, _, author = message_id.partition(":")
        message = {"targetAuthor": self._account if author == ME else author, "targetTimestamp": int(timestamp)}
        await self._call("sendReaction", **self._target(chat), **message, emoji=emoji, remove=not on)

    async def typing(self, chat: str, thread: str) -> None:
        await self._call("sendTyping", **self._target(chat))

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        groups = await self._call("listGroups", **self._target(chat))
        if not (groups and groups[0]["isMember"]):
            return Membership.UNKNOWN
        for member in groups[0]["members"]:
            if member["uuid"] in accounts:
                muted = groups[0]["permissionSendMessage"] == "ONLY_ADMINS" and not member.get("isAdmin")
                return Membership.READER if muted else Membership.WRITER
        return Membership.ABSENT

    def _target(self, chat: str) -> Json:
        if chat.startswith(GROUP):
            return {"groupId": chat.removeprefix(GROUP)}
        if not re.fullmatch(r"[0-9a-f-]{36}", chat):
            raise UndeliverableError("that is not a Signal chat.")
        return {"recipient": [chat]}

    async def _call(self, method: str, **params: object) -> Any:
        try:
            return await self._client.call(method, **params)
        except RpcError as error:
            raise _fatal(error) or _trouble(error) from None

    async def _drain(self, inbox: Inbox) -> None:
        for path in self._spool.files():
            files = []
            with inbox.one_update():
                event = json.loads(path.read_text())
                files = [self._path_of(each) for each in _content(event.get("envelope", {})).get("attachments", ())]
                await self._take(inbox, event)
            path.unlink()
            for file in filter(Path.is_file, files):  # signal-cli downloads everything, and never tidies up.
                file.unlink()

    async def _take(self, inbox: Inbox, event: Json) -> None:
        envelope = event.get("envelope", {})
        message, sender = _content(envelope), envelope.get("sourceUuid")
        if "exception" in event and not message:
            if not sender or inbox.expects(sender, direct=False):  # A sealed sender is not known before decryption.
                name = envelope.get("sourceName") or envelope.get("sourceNumber") or "someone"
                self._gaps.undecryptable(str(envelope.get("timestamp")), name)
            return
        self._gaps.arrived(str(envelope.get("timestamp")))
        group, from_me = message.get("groupInfo"), envelope.get("sourceNumber") == self._account
        if from_me:
            to_self = message.get("destinationNumber") == self._account
            heard = self._personal and "syncMessage" in envelope and (group or to_self)
        else:
            heard = group or not self._personal
        if not (heard and sender and message.get("timestamp")):
            return
        incoming = Incoming(
            chat=GROUP + group["groupId"] if group else sender,
            id=f"{message['timestamp']}:{ME if from_me else sender}",
            sender=sender,
            text=words_of(message, self._account),
            sender_name=envelope.get("sourceName") or "",
            direct=not group,
            chat_name=(group and group.get("groupName")) or "",
            attachments=tuple(map(self._attachment, message.get("attachments", ()))),
            sent_at=datetime.fromtimestamp(
                (envelope.get("serverReceivedTimestamp") or message["timestamp"]) / 1e3, UTC
            ),
        )
        if reaction := message.get("reaction"):
            if not reaction["isRemove"] and reaction["targetAuthorNumber"] == self._account:
                target = f"{reaction['targetSentTimestamp']}:{ME}"
                await inbox.choose(replace(incoming, text=reaction["emoji"], reply_to=target))
            return
        # On a personal number, it is the owner whom people mention.
        mentioned = not self._personal and any(each["number"] == self._account for each in message.get("mentions", ()))
        if quote := message.get("quote"):
            author = ME if quote["authorNumber"] == self._account else quote["authorUuid"]
            quoted = with_names(quote.get("text"), quote.get("mentions"), self._account)
            incoming = replace(incoming, reply_to=f"{quote['id']}:{author}", quoted=quoted)
        if incoming.text or incoming.attachments or mentioned:
            await inbox.receive(replace(incoming, mentioned=mentioned))

    def _attachment(self, attachment: Json) -> Attachment:
        kind, name = attachment.get("contentType") or "", attachment.get("filename")
        voice = kind.startswith("audio/") and not name  # The JSON lacks the flag, but only a recording has no name.
        usual = ("voice" if voice else "file") + (mimetypes.guess_extension(kind) or "")
        return Attachment(name or usual, partial(_chunks, self._path_of(attachment)), attachment.get("size"), voice)

    def _path_of(self, attachment: Json) -> Path:
        return self._data / "attachments" / re.sub(r"[^A-Za-z0-9_.-]", "_", attachment.get("id") or "")


def proxy_properties(proxy: net.Proxy | None) -> list[str]:
    """Return the system properties that send Java's connections through a proxy."""
    if proxy is None:
        return []
    if proxy.user or proxy.scheme == "https":
        raise FatalError("signal-cli cannot use a proxy that needs a login or TLS. Name a local relay to it instead.")
    prefix = "socksProxy" if proxy.scheme == "socks5" else "https.proxy"
    return [f"-D{prefix}Host={proxy.host}", f"-D{prefix}Port={proxy.port}"]


def _content(envelope: Json) -> Json:
    """Return what someone sent, or what the owner sent from another device."""
    return dict(envelope.get("dataMessage") or envelope.get("syncMessage", {}).get("sentMessage") or {})


async def _chunks(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := await asyncio.to_thread(file.read, 2**20):
            yield chunk


def _expires(program: Path) -> date | None:
    """Return when Signal may refuse this release, going by the file's date, unless a packager has blanked that."""
    built = datetime.fromtimestamp(program.stat().st_mtime, UTC)
    return (built + LIFETIME).date() if built.year > 2020 else None


def _fatal(error: Exception) -> FatalError | None:
    if OUTDATED.search(str(error)):
        return FatalError(f"Signal refuses this signal-cli as outdated. {INSTALL}")
    return FatalError(UNLINKED) if LOGGED_OUT.search(str(error)) else None


def _trouble(error: RpcError) -> Exception:
    results = error.data.get("response", {}).get("results", []) if isinstance(error.data, dict) else []
    failures = {each["type"] for each in results}
    if error.code == RATE_LIMIT or "RATE_LIMIT_FAILURE" in failures:
        return RetryAfterError(max((each.get("retryAfterSeconds") or 0 for each in results), default=0) or 60)
    # It reports a network failure with the same code as an unknown recipient.
    if error.code in (USER_ERROR, UNTRUSTED_KEY) and "NETWORK_FAILURE" not in failures:
        gone = "UNREGISTERED_FAILURE" in failures
        return UndeliverableError("they are no longer on Signal." if gone else str(error))
    return ConnectionError(f"Signal: {error}")


CHANNEL = Signal
