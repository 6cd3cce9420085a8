"""Slack's Web API and Socket Mode on loopback, with their documented scopes, limits and errors."""

import json
import re
import uuid
from collections import defaultdict

from aiohttp import WSMsgType, web

from tests.fakes.loopback import Loopback

TOKEN, APP_TOKEN = "xoxb-1-made-up-for-the-fake", "xapp-1-made-up-for-the-fake"
TEAM, BOT_USER, BOT = "T1", "UBOT", "BCLAW"
EMOJI = {"hourglass_flowing_sand", "+1", "-1", "white_check_mark", "warning", "x", "one", "two", "three"}
NEEDS = {
    "chat.delete": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
    "users.info": "users:read",
    "users.list": "users:read",
}
KINDS = {"im": "im", "mpim": "mpim", "private_channel": "groups", "public_channel": "channels"}


class Refusal(Exception):
    def __init__(self, error, status=200, headers=None, **more):
        self.status, self.headers, self.body = status, headers, {"ok": False, "error": error, **more}


class Slack(Loopback):
    """It grants the scopes and sends the events that the app's manifest asks for, and no others."""

    def __init__(self, clock, manifest):
        self.clock = clock
        self.token, self.app_token = TOKEN, APP_TOKEN
        self.scopes = set(manifest["oauth_config"]["scopes"]["bot"])
        self.events = set(manifest["settings"]["event_subscriptions"]["bot_events"])
        self.users, self.chats, self.files = {}, {}, {}
        self.messages, self.reactions = defaultdict(list), defaultdict(list)
        self.sent, self.refusals, self.unacknowledged, self.fetched = [], [], {}, []
        self.socket, self.connections, self.deaf, self.page = None, 0, False, 1000
        self.interfere = lambda method, form: None  # May raise a Refusal.
        self._tickets, self._posted, self._last = set(), defaultdict(list), 0
        self.user(BOT_USER, "claw", is_bot=True)

    def routes(self):
        return [
            web.route("*", "/api/{method}", self._call),
            web.get("/link/{ticket}", self._link),
            web.get("/files/{id}", self._download),
            web.post("/upload/{id}", self._upload),
            web.get("/signin", self._sign_in_page),
        ]

    def user(self, user_id, name, **more):
        self.users[user_id] = {"id": user_id, "team_id": TEAM, "name": name, "profile": {"display_name": name}, **more}

    def chat(self, chat_id, kind, **more):
        named = {"name": "ops", "is_private": kind != "public_channel", "is_mpim": kind == "mpim"}
        self.chats[chat_id] = {"id": chat_id, "kind": kind, **({"is_im": True} if kind == "im" else named), **more}

    def stamp(self):
        self._last = max(self._last + 1, int(self.clock.now().timestamp() * 1e6))
        return f"{self._last // 10**6}.{self._last % 10**6:06}"

    def write(self, chat, text, *, quietly=False, **fields):
        message = {"type": "message", "ts": self.stamp(), "text": text, **fields}
        for parent in self.messages[chat]:
            if parent["ts"] == message.get("thread_ts"):
                parent.update(thread_ts=parent["ts"], latest_reply=message["ts"])
        self.messages[chat].append(message)
        if not quietly:
            self.announce(chat, message)
        return message

    def announce(self, chat, message):
        if f"<@{BOT_USER}>" in message.get("text", "") and "app_mention" in self.events:
            self.event(message | {"type": "app_mention", "channel": chat})
        if f"message.{KINDS[self.chats[chat]['kind']]}" in self.events:
            self.event(message | {"channel": chat})

    def event(self, event):
        self.push("events_api", {"type": "event_callback", "team_id": TEAM, "event": event})

    def push(self, kind, payload):
        """With no socket open it is lost, as on Slack after a few minutes."""
        if socket := self.socket:
            self.unacknowledged[envelope_id := uuid.uuid4().hex] = payload
            self.soon(socket.send_json({"type": kind, "envelope_id": envelope_id, "payload": payload}))

    def disconnect(self, reason):
        self.wait(self.socket.send_json({"type": "disconnect", "reason": reason}))

    def keep(self, name, content, **more):
        file_id = f"F{len(self.files)}"
        file = {"id": file_id, "name": name, "size": len(content), "url_private": f"{self.url}/files/{file_id}", **more}
        self.files[file_id] = file, content
        return file

    async def _link(self, request):
        self._tickets.remove(request.match_info["ticket"])
        await (socket := web.WebSocketResponse(autoping=False)).prepare(request)
        self.socket, self.connections = socket, self.connections + 1
        await socket.send_json({"type": "hello", "num_connections": 1})
        try:
            async for frame in socket:
                if frame.type is WSMsgType.PING and not self.deaf:
                    await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    del self.unacknowledged[frame.json()["envelope_id"]]
        finally:
            self.socket = None if self.socket is socket else self.socket
        return socket

    async def _download(self, request):
        self.fetched.append(request.headers.get("Authorization"))
        file, content = self.files[request.match_info["id"]]
        if request.headers.get("Authorization") != f"Bearer {self.token}" or file.get("locked"):
            raise web.HTTPFound("/signin")
        if "moved_to" in file:
            raise web.HTTPFound(file["moved_to"])
        return web.Response(body=content)

    async def _sign_in_page(self, request):
        return web.Response(text="<html>Sign in</html>", content_type="text/html")

    async def _upload(self, request):
        file, _ = self.files[request.match_info["id"]]
        self.files[file["id"]] = file, await request.read()
        return web.Response(text="OK")

    async def _call(self, request):
        method = request.match_info["method"]
        body = await request.json() if "json" in request.content_type else await request.post()
        form, token = {**request.query, **body}, request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            if token not in (self.token, self.app_token):
                raise Refusal("invalid_auth")
            if (token == self.app_token) != (method == "apps.connections.open"):
                raise Refusal("not_allowed_token_type")
            self._need(NEEDS.get(method))
            self.interfere(method, form)
            if not (handler := getattr(self, method.replace(".", "_"), None)):
                raise Refusal("unknown_method")
            return web.json_response({"ok": True, **handler(form)}, headers={"x-oauth-scopes": ",".join(self.scopes)})
        except Refusal as refusal:
            self.refusals.append((method, refusal.body["error"]))
            if refusal.status >= 500:
                return web.Response(status=refusal.status, text="<html>Trouble</html>", content_type="text/html")
            return web.json_response(refusal.body, status=refusal.status, headers=refusal.headers)

    def _need(self, scope):
        if scope and scope not in self.scopes:
            raise Refusal("missing_scope", needed=scope)

    def _chat(self, chat_id, right=None):
        if chat_id not in self.chats:
            raise Refusal("channel_not_found")
        self._need(right and f"{KINDS[self.chats[chat_id]['kind']]}:{right}")
        return self.chats[chat_id]

    def _paged(self, form, field, items, always=()):
        if int(form.get("limit", 100)) > 999:
            raise Refusal("invalid_limit")
        start = int(form.get("cursor", 0))
        end = start + min(int(form.get("limit", 100)), self.page)
        more = {"response_metadata": {"next_cursor": str(end)}} if end < len(items) else {}
        return {field: [*always, *items[start:end]], **more}

    def auth_test(self, form):
        return {"team": "Acme", "team_id": TEAM, "user": "claw", "user_id": BOT_USER, "bot_id": BOT}

    def apps_connections_open(self, form):
        self._tickets.add(ticket := uuid.uuid4().hex)
        return {"url": f"{self.url.replace('http', 'ws')}/link/{ticket}"}

    def users_info(self, form):
        if form["user"] not in self.users:
            raise Refusal("user_not_found")
        return {"user": self.users[form["user"]]}

    def users_list(self, form):
        return self._paged(form, "members", list(self.users.values()))

    def users_conversations(self, form):
        kinds = form.get("types", "public_channel").split(",")
        return self._paged(
            form, "channels", [self._chat(k, "read") for k, v in self.chats.items() if v["kind"] in kinds]
        )

    def conversations_info(self, form):
        return {"channel": self._chat(form["channel"], "read")}

    def conversations_members(self, form):
        return self._paged(form, "members", self._chat(form["channel"], "read").get("members", []))

    def conversations_history(self, form):
        every = self.messages[self._chat(form["channel"], "history")["id"]]
        return self._paged(form, "messages", [m for m in every[::-1] if m.get("thread_ts", m["ts"]) == m["ts"]])

    def conversations_replies(self, form):
        every = self.messages[self._chat(form["channel"], "history")["id"]]
        if not (thread := [each for each in every if form["ts"] in (each["ts"], each.get("thread_ts"))]):
            raise Refusal("thread_not_found")
        wanted = [each for each in thread[1:] if form.get("oldest", "0") < each["ts"] < form.get("latest", "9")]
        return self._paged(form, "messages", wanted, always=thread[:1])

    def reactions_add(self, form):
        if form["name"] in self._reactions(form):
            raise Refusal("already_reacted")
        self._reactions(form).append(form["name"])
        self.react(form["channel"], form["timestamp"], form["name"], BOT_USER)
        return {}

    def reactions_remove(self, form):
        if form["name"] not in self._reactions(form):
            raise Refusal("no_reaction")
        self._reactions(form).remove(form["name"])
        return {}

    def react(self, chat, ts, name, user):
        item = {"type": "message", "channel": chat, "ts": ts}
        if "reaction_added" in self.events:
            self.event(
                {"type": "reaction_added", "user": user, "reaction": name, "item": item, "event_ts": self.stamp()}
            )

    def _reactions(self, form):
        if form["name"] not in EMOJI:
            raise Refusal("invalid_name")
        if all(each["ts"] != form["timestamp"] for each in self.messages[form["channel"]]):
            raise Refusal("message_not_found")
        return self.reactions[form["timestamp"]]

    def files_info(self, form):
        return {"file": self.files[form["file"]][0]}

    def files_getUploadURLExternal(self, form):
        if not 0 < int(form["length"]) <= 2**30:
            raise Refusal("invalid_arguments")
        file = self.keep(form["filename"], b"")
        return {"file_id": file["id"], "upload_url": f"{self.url}/upload/{file['id']}"}

    def files_completeUploadExternal(self, form):
        files = [self.files[each["id"]][0] for each in json.loads(form["files"])]
        self._post(form["channel_id"], form, subtype="file_share", files=files, user=BOT_USER)
        return {"files": files}

    def chat_postMessage(self, form):
        if not form.get("text"):
            raise Refusal("no_text")
        if len(form["text"]) > 4000:  # Slack would cut it up itself, wherever the limit falls.
            raise Refusal("msg_too_long")
        for block in form.get("blocks", []):
            buttons = block.get("elements", [])
            labels_fit = all(0 < len(each["text"]["text"]) <= 75 for each in buttons)
            unique = len({each["action_id"] for each in buttons}) == len(buttons)
            if len(block.get("text", {}).get("text", "")) > 3000 or len(buttons) > 25 or not (labels_fit and unique):
                raise Refusal("invalid_blocks")
        sender = {"subtype": "bot_message"} if "username" in form else {"user": BOT_USER}
        return {"ts": self._post(form["channel"], form, bot_id=BOT, **sender)["ts"]}

    def chat_update(self, form):
        message = self._own(form)[1]
        message["text"] = form["text"]
        message["blocks"] = form.get("blocks", message.get("blocks", []))
        return {"ts": form["ts"]}

    def chat_delete(self, form):
        self.sent.remove(self._own(form))
        return {"ts": form["ts"]}

    def _own(self, form):
        for sent in self.sent:
            if (sent[0], sent[1]["ts"]) == (form["channel"], form["ts"]):
                return sent
        raise Refusal("message_not_found")

    def _post(self, chat, form, **fields):
        if self._chat(chat).get("is_archived"):
            raise Refusal("is_archived")
        if form.keys() & {"username", "icon_emoji", "icon_url"}:
            self._need("chat:write.customize")
        now = self.clock.now().timestamp()
        if sum(now - time < 3 for time in self._posted[chat]) >= 3:  # One a second, with short bursts let through.
            raise Refusal("ratelimited", 429, {"Retry-After": "3"})
        self._posted[chat].append(now)
        fields |= {name: form[name] for name in ("thread_ts", "blocks", "username") if name in form}
        message = self.write(chat, form.get("text", ""), **fields)
        self.sent.append((chat, message, form))
        return message


def pings(message):
    """A section that is not verbatim has its bare names looked up too."""
    texts = [block["text"] for block in message.get("blocks", []) if "text" in block]
    bare = [name for text in texts if not text.get("verbatim") for name in re.findall(r"@\w+", text["text"])]
    return [*re.findall(r"<[@!][^>]*>", message["text"]), *bare]
