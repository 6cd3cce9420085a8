"""Microsoft Teams, as a single-tenant bot behind a public webhook.

Teams keeps nothing for a bot that is away. So each activity is written to disk before it is acknowledged, trouble
with one never closes the listener, and the admins are told of an absence.
"""

import asyncio
import base64
import json
import logging
import mimetypes
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from yarl import URL

from nanoclaw.channels import rest
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.outsiders import Outsiders
from nanoclaw.channels.platform import Field, Json, Mark, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms.teams import activities
from nanoclaw.channels.platforms.teams.trust import Trust
from nanoclaw.channels.protocol import (
    Answer,
    Attachment,
    FatalError,
    File,
    Inbox,
    Incoming,
    Outgoing,
    Post,
    RetryAfterError,
    SenderTrust,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate
from nanoclaw.channels.spool import Spool
from nanoclaw.core.errors import InvalidError
from nanoclaw.core.supervisor import retry_delay

log = logging.getLogger(__name__)

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
SCOPE = "https://api.botframework.com/.default"
PICTURES = ("image/png", "image/jpeg", "image/gif")
MAX_PICTURE = 1_000_000
MAX_PING_GAP = timedelta(minutes=1)
TYPING_EVERY = timedelta(seconds=7)  # It counts against the same limits as messages do.
SIGN_IN_SECONDS = 10


class Teams(PlatformChannel):
    instructions = """\
1. In the Azure portal create an Azure Bot of the type Single Tenant, and add the channel Microsoft Teams to it.
2. Its Configuration page shows the app id and the tenant id. Under Manage Password, make a client secret.
3. As its messaging endpoint, give a public https address that leads to the address which is printed at the end.
4. At https://dev.teams.microsoft.com make an app with that bot, for personal, team and group chats, with file
   uploads and downloads turned on. Publish it to your organisation."""
    fields = (
        Field("secret", "the client secret's value", secret=True),
        Field("app_id", "the app id"),
        Field("tenant", "the tenant id"),
    )
    traits = Traits(
        activities.TeamsMarkup(pings=False),
        text_limit=12_000,  # A whole activity may have some 80 KB, in UTF-16.
        file_limit=50_000_000,
        edits=True,
        buttons=6,
        marks={
            Mark.WAITING: "1f440_eyes",
            Mark.SEEN: "like",
            Mark.DONE: "2705_whiteheavycheckmark",
            Mark.PARTIAL: "26a0_warning",
            Mark.FAILED: "274c_crossmark",
        },
        pace=(Rate(5, 2), Rate(45, 30), Rate(1200, 3600)),
    )
    hooked = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._server = setup.api_url
        self._tenant = setup.values["tenant"].lower()
        self._trust = Trust(setup)
        self._client = rest.OAuthClient("Microsoft", setup.clock, self._sign_in)
        self._arrived = asyncio.Event()
        self._outsiders = Outsiders(setup.clock, self._has_outsiders)
        self._next_typing: dict[str, datetime] = {}

    async def check(self, say: Callable[[str], None]) -> str:
        for name in ("app_id", "tenant"):
            if not GUID.fullmatch(self.setup.values[name]):
                raise InvalidError(f"{name}: give the id from the bot's Configuration page. It has 36 characters.")
        await self._client.headers()
        await self._trust.fetch_keys()
        return "Microsoft accepts the secret. The bot's messaging endpoint must lead, over https, to the address below."

    async def run(self, inbox: Inbox) -> None:
        self._inbox, self._spool = inbox, Spool(self.setup.folder)
        async with inbox.listening(self, per_minute=1200):
            await self._try_sign_in()
            await self._report_absence(timedelta(0))
            inbox.connected()
            try:
                await self._work_off_spool()
            finally:
                self._note_listening()

    async def ping(self) -> None:
        await self._report_absence(MAX_PING_GAP)  # The machine may have slept.
        await self._try_sign_in()

    async def trusts(self, post: Post) -> bool | Answer:
        activity = rest.json_object(post.body)
        if not await self._trust.proves(post.headers.get("Authorization", ""), activity):
            return False
        tenant = activity.get("conversation", {}).get("tenantId")
        tenant = tenant or activity.get("channelData", {}).get("tenant", {}).get("id")
        return tenant == self._tenant or Answer(403, "This bot serves another organisation.\n")

    async def take(self, post: Post) -> Answer:
        activity = rest.json_object(post.body)
        if "id" not in activity.get("conversation", {}):
            raise InvalidError("That is not an activity.")
        if activity.get("type") == "invoke" and activity.get("name") != "fileConsent/invoke":
            return Answer(501)
        await asyncio.to_thread(self._spool.put, activity)
        self._arrived.set()
        return Answer()

    async def send(self, message: Outgoing) -> str | None:
        activity = activities.outgoing(message)
        if message.files:
            activity = await self._offer(message, *message.files)
        sent = await self._call("POST", message.chat, message.thread, "activities", json=activity)
        return activities.message_id(message.thread, sent["id"]) if "id" in sent else None

    async def edit(self, message_id: str, message: Outgoing) -> None:
        await self._on_message("PUT", message.chat, message_id, json=activities.outgoing(message))

    async def delete(self, chat: str, message_id: str) -> None:
        await self._on_message("DELETE", chat, message_id)

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        await self._on_message("PUT" if on else "DELETE", chat, message_id, f"/reactions/{emoji}")

    async def typing(self, chat: str, thread: str) -> None:
        now = self.setup.clock.now()
        if thread or now < self._next_typing.get(chat, now):  # A team's channel shows no typing.
            return
        self._next_typing[chat] = now + TYPING_EVERY
        try:
            await self._call("POST", chat, "", "activities", json={"type": "typing"})
        except RetryAfterError as error:  # Leave what there is of the limit to the reply.
            self._next_typing[chat] = now + timedelta(seconds=error.seconds, minutes=1)

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        for account in accounts:
            with suppress(rest.NotThereError):
                await self._member(chat, account)
                return Membership.WRITER
        return Membership.ABSENT

    async def _work_off_spool(self) -> None:
        """Hand over what is in the spool. Each chat keeps its order, and holds up no other."""
        turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        begun: set[Path] = set()

        async def work(path: Path) -> None:
            activity = json.loads(path.read_text())
            async with turns[activities.place(activity)[0]]:
                await self._handle_until_done(activity)
            path.unlink(missing_ok=True)
            begun.remove(path)

        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    for path in (each for each in self._spool.files() if each not in begun):
                        begun.add(path)
                        tasks.create_task(work(path))
                    await self._arrived.wait()
                    self._arrived.clear()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _handle_until_done(self, activity: Json) -> None:
        for failures in count(1):
            try:
                with self._inbox.one_update():
                    await self._handle(activity)
                return
            except FatalError:
                raise
            except Exception as error:  # `one_update` lets through only trouble that passes.
                log.warning("Channel %s will try an activity again: %s", self.name, type(error).__name__)
                asked = error.seconds if isinstance(error, RetryAfterError) else 0
                await self.setup.clock.sleep(max(asked, retry_delay(failures)))

    async def _handle(self, activity: Json) -> None:
        event, value = activities.incoming(activity), activity.get("value")
        reference = json.dumps({"service": activity["serviceUrl"], "direct": event.direct})
        if self.setup.state.get(f"chat {event.chat}") != reference:
            self.setup.state.set(f"chat {event.chat}", reference)
        if activity["type"] in ("message", "messageReaction"):
            event = await self._with_trust(event)
        if activity["type"] == "invoke":
            await self._take_consent(event.chat, activity["value"])
        elif activity["type"] == "messageReaction":
            for kind in (each["type"].partition("-")[0] for each in activity.get("reactionsAdded", ())):
                thumb = activities.THUMBS.get(kind, "")
                await self._inbox.choose(replace(event, id=f"{event.reply_to}-{event.sender}-{kind}", text=thumb))
        elif activity["type"] == "message" and isinstance(value, dict) and "option" in value:
            await self._inbox.choose(replace(event, text=str(value["option"])))
        elif activity["type"] == "message":
            await self._inbox.receive(self._with_files(event, activity))

    def _with_files(self, event: Incoming, activity: Json) -> Incoming:
        lines, files = [event.text], []
        for each in activity.get("attachments", ()):
            kind, url, name = each.get("contentType", ""), each.get("contentUrl", ""), each.get("name")
            if kind == activities.FILE and self._trust.is_storage(signed := each["content"].get("downloadUrl", "")):
                files.append(Attachment(name or "file", partial(rest.download, URL(signed, encoded=True))))
            elif kind.startswith("image/") and self._trust.is_service(url):  # A pasted picture.
                name = name or f"picture{mimetypes.guess_extension(kind) or '.png'}"
                files.append(Attachment(name, partial(self._client.download, url)))
            elif kind == activities.FILE or kind.startswith("image/"):
                lines.append(described("file that is kept elsewhere", [name, url]))
        text = "\n".join(filter(None, lines))
        return replace(event, text=text if text or files else described("message"), attachments=tuple(files))

    async def _with_trust(self, event: Incoming) -> Incoming:
        """Tell the organisation's members from guests and outsiders, which an activity does not."""
        outside = False
        if event.standing is SenderTrust.PERSON:
            with suppress(UndeliverableError):
                member = await self._member(event.chat, event.sender)
                outside = self._is_outsider(member)
                if (member.get("userRole"), member.get("tenantId")) == ("user", self._tenant):
                    event = replace(event, standing=SenderTrust.COLLEAGUE)
        if not event.direct and (outside or await self._outsiders.are_in(event.chat)):
            return replace(event, external=True)
        return event

    def _is_outsider(self, member: Json) -> bool:
        return member.get("userRole") not in (None, "user") or member.get("tenantId") not in (None, self._tenant)

    async def _has_outsiders(self, chat: str) -> bool:
        query: Json = {"pageSize": 500}
        while True:
            page = await self._call("GET", chat, "", "pagedMembers", params=query)
            found = any(map(self._is_outsider, page.get("members", ())))
            if found or not page.get("continuationToken"):
                return found
            query["continuationToken"] = page["continuationToken"]

    async def _offer(self, message: Outgoing, file: File) -> Json:
        """Return a small picture as an activity, or else the card that asks the person to accept the file."""
        size = file.path.stat().st_size
        if file.media_type in PICTURES and size <= MAX_PICTURE:
            content = base64.b64encode(await asyncio.to_thread(file.path.read_bytes)).decode()
            url = f"data:{file.media_type};base64,{content}"
            return activities.with_attachment(contentType=file.media_type, contentUrl=url, name=file.name)
        if not self._reference(message.chat).get("direct", message.chat.startswith("a:")):
            raise UndeliverableError("outside a direct chat, Teams lets a bot send only pictures of up to 1 MB.")
        if not size:
            raise UndeliverableError("Teams takes no empty file.")
        # The context comes back from the person's app, so it only names the offer.
        context = {"offer": rest.request_id(self.setup, message.key)}
        self.setup.state.set(f"offer {message.chat} {context['offer']}", str(file.path))
        card = {"description": file.name, "sizeInBytes": size, "acceptContext": context, "declineContext": context}
        kind = "application/vnd.microsoft.teams.card.file.consent"
        return activities.with_attachment(contentType=kind, name=file.name, content=card)

    async def _take_consent(self, chat: str, answer: Json) -> None:
        key = f"offer {chat} {answer['context']['offer']}"
        if (path := self.setup.state.get(key)) and answer["action"] == "accept":
            await self._call("POST", chat, "", "activities", json=await self._upload(Path(path), answer["uploadInfo"]))
            self.setup.state.set(key, None)

    async def _upload(self, path: Path, place: Json) -> Json:
        """Put a file in the person's OneDrive, and return the activity that says how that went."""
        if not self._trust.is_storage(place["uploadUrl"]):
            raise ValueError("a file was to be uploaded to a server that is not Microsoft's")
        if not path.exists():
            return {"type": "message", "text": "I no longer have that file. Please ask me for it again."}
        content = await asyncio.to_thread(path.read_bytes)
        headers = {"Content-Range": f"bytes 0-{len(content) - 1}/{len(content)}"}
        url = URL(place["uploadUrl"], encoded=True)
        if not (await rest.call("OneDrive", "PUT", url, seconds=rest.UPLOAD_SECONDS, data=content, headers=headers)).ok:
            return {"type": "message", "text": "Your OneDrive did not take that file. Please ask me for it again."}
        return activities.with_attachment(
            contentType="application/vnd.microsoft.teams.card.file.info",
            contentUrl=place["contentUrl"],
            name=place["name"],
            content={"uniqueId": place["uniqueId"], "fileType": place["fileType"]},
        )

    async def _report_absence(self, longer_than: timedelta) -> None:
        now, noted = self.setup.clock.now(), self.setup.state.get("listening at")
        if noted and now - (last := datetime.fromisoformat(noted)) > longer_than:
            await self._inbox.tell_admins(
                f"I was away from Microsoft Teams between {self._inbox.local_time(last)} and "
                f"{self._inbox.local_time(now + timedelta(seconds=59))}, and Teams keeps no messages for me. "
                "If one from that time got no answer, please send it again."
            )
        self._note_listening()

    def _note_listening(self) -> None:
        self.setup.state.set("listening at", self.setup.clock.now().isoformat())

    async def _try_sign_in(self) -> None:
        """Raise if the secret is refused. Other trouble is no reason to stop listening."""
        with suppress(ConnectionError, TimeoutError, RetryAfterError):
            async with asyncio.timeout(SIGN_IN_SECONDS):
                await self._client.headers()

    async def _sign_in(self) -> rest.Reply:
        url = f"{self._server or 'https://login.microsoftonline.com'}/{self._tenant}/oauth2/v2.0/token"
        login = {"client_id": self.setup.values["app_id"], "client_secret": self.setup.values["secret"]}
        return await rest.call(
            "Microsoft", "POST", url, data={"grant_type": "client_credentials", "scope": SCOPE, **login}
        )

    def _reference(self, chat: str) -> Json:
        return rest.json_object(self.setup.state.get(f"chat {chat}") or "")

    async def _member(self, chat: str, account: str) -> Json:
        return await self._call("GET", chat, "", f"members/{quote(account, safe='')}")

    async def _on_message(self, method: str, chat: str, message_id: str, below: str = "", **options: Any) -> None:
        thread, _, activity_id = message_id.rpartition("/")
        await self._call(method, chat, thread, f"activities/{quote(activity_id, safe='')}{below}", **options)

    async def _call(self, method: str, chat: str, thread: str, path: str, **options: Any) -> Json:
        service = self._reference(chat).get("service", f"{self._server or 'https://smba.trafficmanager.net'}/teams")
        url = f"{service.rstrip('/')}/v3/conversations/{quote(activities.conversation(chat, thread), safe='')}/{path}"
        reply = await self._client.call(method, url, **options)
        if reply.status == 412:  # Two changes to one conversation crossed.
            raise ConnectionError("Teams asks for another attempt")
        return reply.accepted(reply.body.get("error", reply.body).get("message"))


CHANNEL = Teams
