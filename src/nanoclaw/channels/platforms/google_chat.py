"""Google Chat, as an app. Its events are pulled from a Pub/Sub subscription, so it needs no public address."""

import asyncio
import base64
import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import jwt

from nanoclaw.channels import rest
from nanoclaw.channels.backlog import Backlog
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.platform import USUAL_MARKS, Field, Json, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._commonmark import CommonMark
from nanoclaw.channels.protocol import (
    Attachment,
    FatalError,
    File,
    Inbox,
    Incoming,
    Outgoing,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate

SCOPE = "https://www.googleapis.com/auth/"
APP_SCOPES = f"{SCOPE}chat.bot {SCOPE}pubsub"
USER_SCOPES = f"{SCOPE}chat.messages.create {SCOPE}chat.messages.reactions"
CONSUME = "pubsub.subscriptions.consume"
PULL_SECONDS = 120  # Pub/Sub holds a pull open while it has nothing.
MAX_KEY_BYTES = 16_384
NOT_A_KEY = "That is not the JSON key of a service account, or the path of such a file."
OTHER_CONTENT = {"attachedGifs": "GIF", "cards": "card", "cardsV2": "card", "accessoryWidgets": "buttons"}


class GoogleChat(PlatformChannel):
    instructions = """\
1. In a Google Cloud project of your Workspace, enable the Google Chat API and the Pub/Sub API.
2. Make a Pub/Sub topic with a pull subscription, and a service account with a JSON key. Give that account the role
   Pub/Sub Subscriber on the subscription.
3. On the Chat API's Configuration page, name the app, let it join spaces, and choose Cloud Pub/Sub with your topic.
4. Give the role Pub/Sub Publisher on the topic to the service account that this page shows, or if it shows none to
   chat-api-push@system.gserviceaccount.com. Give it to nobody else: a publisher can write in anyone's name."""
    fields = (
        Field("key", "the service account's JSON key, or the path of its file", secret=True),
        Field("subscription", "the subscription (projects/PROJECT/subscriptions/NAME)"),
        Field("user", "the address of a Workspace user who posts its files and reactions, if any", default=""),
    )
    # The limit is 32,000 bytes, and a character may take three. A space takes one write a second.
    traits = Traits(CommonMark(pings=False), text_limit=10_000, edits=True, pace=(Rate(1, 1),))

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        server = setup.api_url
        self._chat = server or "https://chat.googleapis.com"
        self._pubsub = server or "https://pubsub.googleapis.com"
        self._token_url = f"{server or 'https://oauth2.googleapis.com'}/token"
        self._app = rest.OAuthClient("Google", setup.clock, partial(self._sign_in, scope=APP_SCOPES))
        user = setup.values.get("user")
        self._user = rest.OAuthClient("Google", setup.clock, partial(self._sign_in, scope=USER_SCOPES, sub=user))
        if user:  # Google lets no app upload or react.
            self.traits = replace(self.traits, file_limit=50_000_000, marks=USUAL_MARKS)

    async def check(self, say: Callable[[str], None]) -> str:
        self.setup.values["key"] = json.dumps(_read_key(self.setup.values["key"]))
        await self._check_subscription()
        try:
            await self._call(self._app, "GET", "spaces", params={"pageSize": 1})
        except UndeliverableError as error:
            raise FatalError(f"The Chat app is not ready: {error}") from None
        if self.setup.values.get("user"):
            try:
                await self._user.headers()
            except FatalError as error:
                raise FatalError(f"{error} The service account needs domain-wide delegation of {USER_SCOPES}") from None
        return "In Google Chat, choose New chat and search for the app's name."

    async def run(self, inbox: Inbox) -> None:
        await self._check_subscription()
        backlog = Backlog(self.setup, inbox, take=partial(self._receive, inbox))
        async with backlog.working():
            inbox.connected()
            while True:
                pulled = await self._subscription("pull", {"maxMessages": 100}, seconds=PULL_SECONDS)
                received = pulled.get("receivedMessages", [])
                for each in sorted(received, key=lambda each: datetime.fromisoformat(each["message"]["publishTime"])):
                    event = _event(rest.json_object(base64.b64decode(each["message"].get("data", ""))))
                    backlog.add_event(event["chat"], event, partial(self._acknowledge, each["ackId"]))
                await self.setup.clock.sleep(0 if received else 1)

    async def send(self, message: Outgoing) -> str:
        if not re.fullmatch(r"spaces/[\w-]+", message.chat):
            raise UndeliverableError("that is not the name of a Google Chat space.")
        client, body = self._app, _text(message)
        if message.files:
            client, body = self._user, {"attachment": [await self._upload(message.chat, *message.files)]}
        query = {"requestId": rest.request_id(self.setup, message.key)}
        if message.thread:
            body["thread"] = {"name": message.thread}
            query["messageReplyOption"] = "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD"
        return str((await self._call(client, "POST", f"{message.chat}/messages", params=query, json=body))["name"])

    async def edit(self, message_id: str, message: Outgoing) -> None:
        await self._call(self._app, "PATCH", message_id, params={"updateMask": "text"}, json=_text(message))

    async def delete(self, chat: str, message_id: str) -> None:
        await self._call(self._app, "DELETE", message_id)

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        path = f"{message_id}/reactions"
        if on:
            await self._call(self._user, "POST", path, json={"emoji": {"unicode": emoji}})
            return
        found = await self._call(self._user, "GET", path, params={"filter": f'emoji.unicode = "{emoji}"'})
        for reaction in found.get("reactions", ()):
            with suppress(UndeliverableError):  # It is someone else's.
                await self._call(self._user, "DELETE", reaction["name"])

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        for account in accounts:
            with suppress(rest.NotThereError):
                member = await self._call(self._app, "GET", f"{chat}/members/{account.removeprefix('users/')}")
                if member.get("state") == "JOINED":
                    space = await self._call(self._app, "GET", chat)
                    posting = space.get("permissionSettings", {}).get("postMessages", {"membersAllowed": True})
                    writes = posting.get("membersAllowed") or member.get("role") == "ROLE_MANAGER"
                    return Membership.WRITER if writes else Membership.READER
        return Membership.ABSENT

    async def _receive(self, inbox: Inbox, event: Json) -> None:
        with inbox.one_update():
            if not event["chat"]:
                raise ValueError("something that is no event of Google Chat was published on the topic")
            if event["message"]:
                await inbox.receive(self._incoming(event["space"], event["message"]))

    def _incoming(self, space: Json, message: Json) -> Incoming:
        sender, quote = message["sender"], message.get("quotedMessageMetadata", {})
        direct = bool(space.get("singleUserBotDm"))  # An app can also be called into a chat between two people.
        threaded = space.get("spaceType") == "SPACE" and space.get("spaceThreadingState") != "UNTHREADED_MESSAGES"
        snapshot, forwarded = quote.get("quotedMessageSnapshot", {}), quote.get("quoteType") == "FORWARD"
        text = "\n".join(filter(None, [_words(message), f"[forwarded]\n{snapshot.get('text', '')}" * forwarded]))
        files, quoted_files = self._files(message.get("attachment", ())), self._files(snapshot.get("attachments", ()))
        return Incoming(
            chat=space["name"],
            id=message["name"],
            sender=sender["name"],
            text=text if text or files else described("message"),
            sender_name=sender.get("displayName", ""),
            direct=direct,
            thread=message.get("thread", {}).get("name", "") if threaded or message.get("threadReply") else "",
            standing=SenderTrust.BOT if sender.get("type") == "BOT" else SenderTrust.PERSON,
            chat_name=space.get("displayName", ""),
            external=not direct and bool(space.get("externalUserAllowed")),
            mentioned=not direct,  # Nothing else in a space is sent to an app.
            reply_to=None if forwarded else quote.get("name"),
            quoted="" if forwarded else snapshot.get("text", ""),
            attachments=files + quoted_files if forwarded else files,
            quoted_files=() if forwarded else quoted_files,
            sent_at=datetime.fromisoformat(message["createTime"]),
        )

    def _files(self, attachments: Sequence[Json]) -> tuple[Attachment, ...]:
        return tuple(
            Attachment(each.get("contentName", "file"), partial(self._download, resource))
            for each in attachments
            if (resource := each.get("attachmentDataRef", {}).get("resourceName"))
        )

    def _download(self, resource: str) -> AsyncIterator[bytes]:
        return self._app.download(f"{self._chat}/v1/media/{resource}?alt=media")

    async def _upload(self, space: str, file: File) -> Json:
        parts = aiohttp.MultipartWriter("related")
        parts.append_json({"filename": file.name})
        parts.append(await asyncio.to_thread(file.path.read_bytes), {"Content-Type": file.media_type})
        url = f"{self._chat}/upload/v1/{space}/attachments:upload?uploadType=multipart"
        reply = await self._user.call("POST", url, data=parts, seconds=rest.UPLOAD_SECONDS)
        if reply.status == 403:
            raise UndeliverableError(f"files can be sent only to spaces that {self.setup.values['user']} is in.")
        return _body(reply)

    async def _check_subscription(self) -> None:
        granted = await self._subscription("testIamPermissions", {"permissions": [CONSUME]})
        if CONSUME not in granted.get("permissions", ()):
            raise FatalError("The service account may not read that subscription. Make it a Pub/Sub Subscriber there.")

    async def _acknowledge(self, ack_id: str) -> None:
        await self._subscription("acknowledge", {"ackIds": [ack_id]})

    async def _subscription(self, verb: str, body: Json, **options: Any) -> Json:
        name = self.setup.values["subscription"].strip()
        if "/" not in name:
            name = f"projects/{rest.json_object(self.setup.values['key']).get('project_id')}/subscriptions/{name}"
        if not re.fullmatch(r"projects/[^/]+/subscriptions/[^/]+", name):
            raise FatalError("Write the subscription as projects/PROJECT/subscriptions/NAME. The topic will not do.")
        reply = await self._app.call("POST", f"{self._pubsub}/v1/{name}:{verb}", json=body, **options)
        try:
            return _body(reply)
        except UndeliverableError as error:
            kind = FatalError if reply.status in (403, 404) else ConnectionError
            raise kind(f"The subscription {name} cannot be read: {error}") from None

    async def _call(self, client: rest.OAuthClient, method: str, path: str, **options: Any) -> Json:
        return _body(await client.call(method, f"{self._chat}/v1/{path}", **options))

    async def _sign_in(self, **claims: object) -> rest.Reply:
        key, now = rest.json_object(self.setup.values["key"]), self.setup.clock.now()
        try:
            claims |= {"iss": key["client_email"], "aud": self._token_url, "iat": now, "exp": now + timedelta(hours=1)}
            assertion = jwt.encode(claims, key["private_key"], "RS256")
        except (KeyError, TypeError, ValueError, jwt.PyJWTError):
            raise FatalError(NOT_A_KEY) from None
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
        return await rest.call("Google", "POST", self._token_url, data=form)


def _read_key(given: str) -> Json:
    if not (key := rest.json_object(given)):
        with suppress(OSError, ValueError, RuntimeError), Path(given.strip("'\" ")).expanduser().open("rb") as file:
            key = rest.json_object(file.read(MAX_KEY_BYTES))
    if key.get("type") != "service_account":
        raise FatalError(NOT_A_KEY)
    return key


def _event(published: Json) -> Json:
    """Return an event's space and new message. An app that was made as a Workspace add-on gets them wrapped."""
    try:
        wrapper = published.get("chat", {})
        kind = next((name for name in wrapper if name.endswith("Payload")), published.get("type"))
        payload = wrapper.get(kind, published)
        space = payload.get("space") or wrapper["space"]
        # A click comes with the message that was clicked, which is no news.
        clicked = kind in ("CARD_CLICKED", "WIDGET_UPDATED", "buttonClickedPayload", "widgetUpdatedPayload")
        return {"chat": str(space["name"]), "space": space, "message": None if clicked else payload.get("message")}
    except (AttributeError, KeyError, TypeError):
        return {"chat": ""}


def _words(message: Json) -> str:
    # `argumentText` leaves out the mention of the app, and a slash command too.
    said = "" if "slashCommand" in message else message.get("argumentText", "").strip()
    lines = [said or message.get("text", "").strip()]
    links = (each.get("richLinkMetadata", {}).get("uri") for each in message.get("annotations", ()))
    lines += [f"[link: {url}]" for url in links if url and url not in lines[0]]
    lines += [
        f"[file in Drive: {each.get('contentName', '')} https://drive.google.com/open?id={drive['driveFileId']}]"
        for each in message.get("attachment", ())
        if (drive := each.get("driveDataRef"))
    ]
    lines += [described(kind, message[field]) for field, kind in OTHER_CONTENT.items() if message.get(field)]
    return "\n".join(filter(None, lines))


def _text(message: Outgoing) -> Json:
    return {"text": message.text, "markupSyntax": "MARKUP_SYNTAX_MARKDOWN"}


def _body(reply: rest.Reply) -> Json:
    return reply.accepted(reply.body.get("error", {}).get("message"))


CHANNEL = GoogleChat
