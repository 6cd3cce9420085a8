"""Slack, by Socket Mode.

The socket is read here. slack-sdk's own reader swallows every error and reconnects unseen, so that a revoked token
would go unreported and a gap would not be caught up.
"""

import asyncio
import copy
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from nanoclaw.channels import markup, options
from nanoclaw.channels.backlog import Backlog
from nanoclaw.channels.outsiders import Outsiders
from nanoclaw.channels.platform import USUAL_MARKS, Field, Json, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._slack_text import MENTION, is_said, readable, source_of
from nanoclaw.channels.protocol import (
    MAX_FETCHED,
    Attachment,
    FatalError,
    Inbox,
    Incoming,
    Outgoing,
    RetryAfterError,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate
from nanoclaw.net import aio

Method = Callable[..., Awaitable[AsyncSlackResponse]]

SCOPES = (
    *(f"{kind}:{right}" for kind in ("channels", "groups", "im", "mpim") for right in ("history", "read")),
    *("chat:write", "chat:write.customize", "files:read", "files:write"),
    *("reactions:read", "reactions:write", "users:read"),
)
MANIFEST = f"""\
display_information: {{name: NanoClaw}}
features:
  bot_user: {{display_name: nanoclaw, always_online: true}}
  app_home: {{messages_tab_enabled: true, messages_tab_read_only_enabled: false}}
oauth_config:
  scopes:
    bot: [{", ".join(f'"{scope}"' for scope in SCOPES)}]
settings:
  socket_mode_enabled: true
  interactivity: {{is_enabled: true}}
  event_subscriptions:
    bot_events: [message.channels, message.groups, message.im, message.mpim, reaction_added]"""
DIGITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
NAMES = {"⏳": "hourglass_flowing_sand", "👍": "+1", "👎": "-1", "✅": "white_check_mark", "⚠️": "warning", "❌": "x"}
NAMES |= dict(zip(options.KEYCAPS, DIGITS, strict=True))
EMOJI = {name: emoji for emoji, name in NAMES.items()} | {"thumbsup": "👍", "thumbsdown": "👎"}
REVOKED = ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired")
PASSING = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
PAGE = 500
LOOK_BACK = 300  # History has no replies, only their threads' first messages. So many older ones are looked at.
OWN_THREADS = 20  # So many threads of a chat in which the bot wrote last are caught up on, however old they are.
MAX_LISTED = 5000  # Of the workspace's people. Slack allows only some twenty pages a minute.
MAX_UNLISTED = 50  # Of a chat's members who are not among those, and are asked for one by one.
RELIST = timedelta(hours=1)


class _WebClient(AsyncWebClient):
    async def _request(self, **request: Any) -> dict[str, Any]:
        """Give each call a session of its own, as the SDK does, but one of ours."""
        caller = copy.copy(self)
        async with aio.session(timeout=aiohttp.ClientTimeout(self.timeout)) as caller.session:
            return await AsyncWebClient._request(caller, **request)


class Slack(PlatformChannel):
    instructions = f"""\
1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste this as YAML:

{MANIFEST}

2. Under Install App, install it to your workspace. That gives the bot token (xoxb-).
3. Under Basic Information, generate an app-level token (xapp-) with the scope connections:write."""
    fields = (Field("token", "the bot token", secret=True), Field("app_token", "the app-level token", secret=True))
    # 3,000 is the limit of a section, which a text has to be if it is to have buttons.
    traits = Traits(
        markup.Slack(),
        3000,
        file_limit=10**9,
        edits=True,
        buttons=25,
        reaction_options=True,
        marks=USUAL_MARKS,
        pace=(Rate(3, 3),),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._web = _WebClient(
            setup.values["token"], setup.values.get("api_url", AsyncWebClient.BASE_URL), retry_handlers=[]
        )
        self._web.proxy = None  # It took one from the environment, with no regard for NO_PROXY.
        self._known: dict[str, Json] = {}
        self._pong = asyncio.Event()
        self._outsiders = Outsiders(setup.clock, self._has_outsiders)
        self._people: dict[str, bool] = {}  # Whether each is an outsider.
        self._listed_at: datetime | None = None

    async def check(self, say: Callable[[str], None]) -> str:
        if not (self.setup.values["token"].startswith("xoxb-") and self.setup.values["app_token"].startswith("xapp-")):
            raise FatalError("Give the bot token (xoxb-...) first, and the app-level token (xapp-...) second.")
        await self._sign_in()
        await self._socket_url()
        return f"The bot is @{self._me['user']} in {self._me['team']}. Invite it to each channel that it should read."

    async def run(self, inbox: Inbox) -> None:
        self._inbox, self._backlog = inbox, Backlog(self.setup, inbox, self._catch_up, self._take)
        await self._sign_in()
        url = await self._socket_url()
        async with aio.session() as session, session.ws_connect(url, autoping=False) as self._socket:
            envelopes = self._envelopes()
            await anext(envelopes)  # Its hello. From here on events come, so the history leaves no gap.
            inbox.connected()
            async with self._backlog.working(self._chats):
                async for envelope in envelopes:
                    receipt = {"envelope_id": envelope.get("envelope_id")}
                    self._backlog.add_event(_chat_of(envelope), envelope, partial(self._socket.send_json, receipt))

    async def ping(self) -> None:
        self._known.clear()  # So that a new guest or a newly shared channel is soon known.
        self._pong.clear()
        await self._socket.ping()
        await self._pong.wait()
        await self._sign_in()  # The socket outlives the bot token, and merely falls silent.
        self._backlog.alive()

    async def send(self, message: Outgoing) -> str | None:
        face = {"username": message.author, "icon_url" if "/" in message.icon else "icon_emoji": message.icon}
        where: Json = {name: value for name, value in (face | {"thread_ts": message.thread}).items() if value}
        if message.thread and [message.thread] != (threads := self._own_threads(message.chat))[-1:]:
            threads = [*(each for each in threads if each != message.thread), message.thread]
            self.setup.state.set(f"threads {message.chat}", json.dumps(threads[-OWN_THREADS:]))
        with _errors():
            if message.files:
                await self._upload(message, where)
                return None  # Slack posts it later, and does not say as which message.
            sent = await self._web.chat_postMessage(
                channel=message.chat,
                text=message.text,
                blocks=_with_buttons(message) if message.options else None,
                # For a preview Slack would fetch an address that the agent chose, past the gateway's rules.
                unfurl_links=False,
                unfurl_media=False,
                **where,
            )
        return str(sent["ts"])

    async def edit(self, message_id: str, message: Outgoing) -> None:
        blocks = _with_buttons(message) if message.options else []  # Left out, the old ones would stay.
        with _errors():  # Unlike a new message, an edit would by default turn a bare @here into a ping.
            await self._web.chat_update(
                channel=message.chat, ts=message_id, text=message.text, blocks=blocks, parse="none", link_names=False
            )

    async def delete(self, chat: str, message_id: str) -> None:
        with _errors():
            await self._web.chat_delete(channel=chat, ts=message_id)

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        async for member in self._pages(self._web.conversations_members, "members", channel=chat):
            if (account := str(member)) in accounts:
                about = (await self._read(self._web.conversations_info, channel=chat))["channel"]
                return Membership.WRITER if _may_post(about, await self._about(account)) else Membership.READER
        return Membership.ABSENT

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        change = self._web.reactions_add if on else self._web.reactions_remove
        with _errors(harmless=("already_reacted", "no_reaction")):
            await change(channel=chat, timestamp=message_id, name=NAMES[emoji])

    async def _sign_in(self) -> None:
        with _errors():
            self._me = await self._web.auth_test()
        granted = re.split(r",\s*", self._me.headers.get("X-OAuth-Scopes", ""))
        if missing := ", ".join(scope for scope in SCOPES if scope not in granted):
            raise FatalError(f"The Slack app lacks {missing}. Add that under OAuth & Permissions, and reinstall it.")

    async def _socket_url(self) -> str:
        with _errors("app-level token"):
            return str((await self._web.apps_connections_open(app_token=self.setup.values["app_token"]))["url"])

    async def _envelopes(self) -> AsyncIterator[Json]:
        async for frame in self._socket:
            if frame.type is aiohttp.WSMsgType.PING:
                await self._socket.pong(frame.data)
            elif frame.type is aiohttp.WSMsgType.PONG:
                self._pong.set()
            elif frame.type is aiohttp.WSMsgType.TEXT and frame.data.startswith("{"):
                if (envelope := frame.json()).get("reason") == "link_disabled":
                    raise FatalError("Socket Mode is off. Turn it on in the Slack app's settings.")
                if envelope.get("type") == "disconnect":  # As it does every few hours.
                    break
                yield envelope
        raise ConnectionError("Slack ended the connection")

    async def _take(self, envelope: Json) -> None:
        with self._inbox.one_update():
            chat, payload = _chat_of(envelope), envelope["payload"]
            match payload.get("event", payload):
                case {"type": "message" | "app_mention"} as message:  # If both come, they have the same `ts`.
                    await self._receive(chat, message)
                case {"type": "reaction_added", "user": user, "reaction": name, "item": {"ts": ts}, "event_ts": time}:
                    if user != self._me["user_id"] and (emoji := EMOJI.get(name.partition("::")[0])):
                        await self._inbox.choose(replace(await self._event(chat, user, time, emoji), reply_to=ts))
                case {"type": "block_actions", "user": user, "actions": [click], "container": {"message_ts": ts}}:
                    event = await self._event(chat, user["id"], click["action_ts"], click["action_id"])
                    await self._inbox.choose(replace(event, reply_to=ts))

    async def _receive(self, chat: str, message: Json) -> None:
        ours = message.get("user") == self._me["user_id"] or message.get("bot_id") == self._me["bot_id"]
        if is_said(message) and not ours:
            await self._inbox.receive(await self._incoming(chat, message))

    async def _incoming(self, chat: str, message: Json) -> Incoming:
        ts, source, bot = message["ts"], source_of(message), message.get("bot_id")
        parent = None if message.get("thread_ts") == ts else message.get("thread_ts")
        # The brackets keep a person who shares an agent's name from waking it.
        names = {user: f"@[{_name(await self._about(user)) or user}]" for user in MENTION.findall(source)}
        text = readable(source, names | {self._me["user_id"]: f"@{self._me['user']}"})
        event = await self._event(chat, bot or message.get("user") or "USLACKBOT", ts, text)
        return replace(
            event,
            sender_name=event.sender_name or message.get("username") or message.get("bot_profile", {}).get("name", ""),
            thread=parent or ("" if event.direct else ts),  # In a channel, the answer opens a thread.
            mentioned=self._me["user_id"] in MENTION.findall(message.get("text") or ""),
            reply_to=parent,
            sent_at=datetime.fromtimestamp(float(ts), UTC),
            attachments=tuple(
                self._attachment(file) for file in message.get("files", []) if not file.get("is_external")
            ),
            earlier=partial(self._earlier, chat, parent, ts) if parent else None,
        )

    async def _event(self, chat: str, sender: str, event_id: str, text: str) -> Incoming:
        room, user = await self._about(chat), await self._about(sender)
        bot = sender.startswith("B") or sender == "USLACKBOT" or user.get("is_bot")
        colleague = self._is_colleague(user)
        shared = room.get("is_ext_shared") or room.get("is_pending_ext_shared")
        external = shared or (not bot and self._is_outsider(user))
        return Incoming(
            chat=chat,
            id=event_id,
            sender=sender,
            text=text,
            sender_name=_name(user),
            direct=chat.startswith("D"),
            standing=SenderTrust.BOT if bot else SenderTrust.COLLEAGUE if colleague else SenderTrust.PERSON,
            chat_name=room.get("name", ""),
            public=room.get("is_private") is False and not room.get("is_mpim"),
            external=bool(external or (not chat.startswith("D") and await self._outsiders.are_in(chat))),
        )

    def _is_colleague(self, user: Json) -> bool:
        teams = [user.get("team_id"), *user.get("enterprise_user", {}).get("teams", [])]
        guest = user.get("is_restricted") or user.get("is_ultra_restricted") or user.get("is_stranger")
        return self._me["team_id"] in teams and not guest

    def _is_outsider(self, user: Json) -> bool:
        reads = user and not (user.get("is_bot") or user.get("deleted") or user.get("id") == "USLACKBOT")
        return bool(reads) and not self._is_colleague(user)

    async def _has_outsiders(self, chat: str) -> bool:
        members = [str(each) async for each in self._pages(self._web.conversations_members, "members", channel=chat)]
        now = self.setup.clock.now()
        if members and (not self._listed_at or abs(now - self._listed_at) > RELIST):
            listed = {}
            async for user in self._pages(self._web.users_list, "members"):
                listed[user["id"]] = self._is_outsider(user)
                if len(listed) == MAX_LISTED:
                    break
            self._people, self._listed_at = listed, now
        for member in [each for each in members if each not in self._people][:MAX_UNLISTED]:
            self._people[member] = self._is_outsider(await self._about(member))
        return any(self._people.get(each) for each in members)

    def _own_threads(self, chat: str) -> list[str]:
        return list(json.loads(self.setup.state.get(f"threads {chat}") or "[]"))

    async def _about(self, some_id: str) -> Json:
        """Return a user or a conversation. Empty if Slack will not tell, which must not cost the message."""
        found = self._known.get(some_id, {})
        with suppress(UndeliverableError):
            if not found and some_id[0] in "UW":
                found = (await self._read(self._web.users_info, user=some_id))["user"]
            elif not found and some_id[0] in "CDG":
                found = (await self._read(self._web.conversations_info, channel=some_id))["channel"]
        self._known[some_id] = found
        return found

    async def _earlier(self, chat: str, thread: str, before: str) -> list[Incoming]:
        replies = self._pages(self._web.conversations_replies, "messages", channel=chat, ts=thread, latest=before)
        found = list({each["ts"]: each async for each in replies if is_said(each)}.values())
        return [await self._incoming(chat, each) for each in found[:1] + found[1:][-MAX_FETCHED:]]

    async def _chats(self) -> AsyncIterator[str]:
        kinds = "im,mpim,private_channel,public_channel"
        async for chat in self._pages(self._web.users_conversations, "channels", types=kinds, exclude_archived=True):
            yield chat["id"]

    async def _catch_up(self, chat: str, since: datetime) -> None:
        oldest, found, older = since.timestamp(), [], 0
        async for first in self._pages(self._web.conversations_history, "messages", channel=chat):
            found.append(first)
            if float(first.get("latest_reply", 0)) > oldest:
                found += await self._replies_since(chat, first["ts"], oldest)
            if float(first["ts"]) <= oldest:
                older += 1
            if older == LOOK_BACK:
                for thread in (each for each in self._own_threads(chat) if float(each) < float(first["ts"])):
                    found += await self._replies_since(chat, thread, oldest)
                break
        for message in sorted(found, key=lambda each: float(each["ts"])):
            if float(message["ts"]) > oldest:
                with self._inbox.one_update():
                    await self._receive(chat, message)

    async def _replies_since(self, chat: str, thread: str, oldest: float) -> list[Json]:
        which = {"channel": chat, "ts": thread, "oldest": f"{oldest:.6f}"}
        with suppress(UndeliverableError):  # It has been deleted.
            return [each async for each in self._pages(self._web.conversations_replies, "messages", **which)]
        return []

    async def _pages(self, method: Method, field: str, **arguments: object) -> AsyncIterator[Json]:
        cursor = None
        while cursor != "":
            page = await self._read(method, limit=PAGE, cursor=cursor, **arguments)
            for item in page[field]:
                yield item
            cursor = page.get("response_metadata", {"next_cursor": ""}).get("next_cursor") or ""

    async def _read(self, method: Method, **arguments: object) -> AsyncSlackResponse:
        """Call the API, waiting out a rate limit. To reconnect instead would begin the catching up all over."""
        while True:
            try:
                with _errors():
                    return await method(**arguments)
            except RetryAfterError as error:
                await self.setup.clock.sleep(error.seconds)

    def _attachment(self, file: Json) -> Attachment:
        voice = file.get("subtype") == "slack_audio"
        return Attachment(file.get("name") or file["id"], partial(self._download, file), file.get("size"), voice)

    async def _download(self, file: Json) -> AsyncIterator[bytes]:
        if "url_private" not in file:  # Slack Connect sends only a file's id.
            file = (await self._read(self._web.files_info, file=file["id"]))["file"]
        if not is_slacks(URL(file["url_private"]), URL(self._web.base_url)):
            raise UndeliverableError("it is not kept by Slack")
        # On a redirect to another origin, aiohttp leaves the token behind.
        token = {"Authorization": f"Bearer {self._web.token}"}
        async with aio.request("GET", file["url_private"], headers=token, raise_for_status=True) as response:
            if response.content_type == "text/html" and (response.history or file.get("filetype") != "html"):
                raise UndeliverableError("Slack sent its sign-in page instead")
            async for chunk in response.content.iter_any():
                yield chunk

    async def _upload(self, message: Outgoing, where: Json) -> None:
        """Upload a file in the steps of slack-sdk's files_upload_v2, which would hold the whole file in memory."""
        (file,) = message.files
        slot = await self._web.files_getUploadURLExternal(filename=file.name, length=file.path.stat().st_size)
        with file.path.open("rb") as content:
            async with aio.request("POST", slot["upload_url"], data=content) as response:
                if not response.ok:
                    raise ConnectionError(f"Slack answered {response.status} to an upload")
        files: list[dict[str, str | None]] = [{"id": slot["file_id"], "title": file.name}]
        await self._web.files_completeUploadExternal(files=files, channel_id=message.chat, **where)


def is_slacks(url: URL, api: URL) -> bool:
    return (url.scheme, url.port) == (api.scheme, api.port) and f".{url.host}".endswith(f".{api.host}")


def _chat_of(envelope: Json) -> str:
    match envelope.get("payload"):
        case {"event": {"channel": str(chat)} | {"item": {"channel": str(chat)}}} | {"channel": {"id": str(chat)}}:
            return chat
    return ""


def _may_post(chat: Json, user: Json) -> bool:
    """Whether a channel's member may post there. Posting can be kept to admins and named people, or from guests."""
    limit = chat.get("properties", {}).get("posting_restricted_to", {})
    if user.get("is_admin") or user.get("id") in limit.get("user", ()) or not limit.get("type"):
        return not chat.get("is_read_only")
    return "ra" in limit["type"] and not user.get("is_restricted")


def _name(user: Json) -> str:
    return str(user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name", ""))


def _with_buttons(message: Outgoing) -> list[Json]:
    buttons = [
        {"type": "button", "action_id": str(number), "text": {"type": "plain_text", "text": option}}
        for number, option in enumerate(message.options, 1)
    ]
    text = {"type": "mrkdwn", "text": message.text, "verbatim": True}  # Otherwise a bare @here would ping.
    return [{"type": "section", "text": text, "expand": True}, {"type": "actions", "elements": buttons}]


@contextmanager
def _errors(token: str = "bot token", harmless: tuple[str, ...] = ()) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        answer = error.response
        code = answer.data.get("error") if isinstance(getattr(answer, "data", None), dict) else None
        if getattr(answer, "status_code", None) == 429 or code in ("ratelimited", "rate_limited"):
            raise RetryAfterError(float(answer.headers.get("Retry-After", 30))) from None
        if code is None or code in PASSING:
            raise ConnectionError(f"Slack is in trouble: {code or 'its answer is not one of the Web API'}") from None
        if code in REVOKED:
            raise FatalError(f"Slack does not accept the {token} ({code}). Get a new one for the app.") from None
        if code == "missing_scope":
            raise FatalError(f"The {token} lacks the scope {answer.get('needed')}. Get one that has it.") from None
        if code not in harmless:
            raise UndeliverableError(code) from None


CHANNEL = Slack
