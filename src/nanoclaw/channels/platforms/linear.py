"""Comments on Linear's issues. A team is a chat, and each comment with its replies a thread.

Comments are always read through the API. A webhook only says that it is time to look.
"""

import asyncio
import hmac
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial

from yarl import URL

from nanoclaw.channels import rest
from nanoclaw.channels.backlog import Bookmark
from nanoclaw.channels.outsiders import Outsiders
from nanoclaw.channels.platform import Field, Json, Mark, Membership, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._commonmark import NOT_SPOKEN, CommonMark
from nanoclaw.channels.protocol import (
    MAX_FETCHED,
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

POLL_SECONDS = 15
REST_SECONDS = 3  # Between two polls, however many deliveries come. A key may make a few thousand calls an hour.
FRESH_SECONDS = 60
PASSING = ("internal error", "network error", "lock timeout")
PROFILE = r"https://linear\.app/[\w-]+/profiles/"  # Such an address in a comment is a mention.

USER = "id name displayName app guest"
COMMENTS = f"""
query($filter: CommentFilter, $after: String) {{
  comments(filter: $filter, first: 50, after: $after) {{
    nodes {{
      id body createdAt quotedText
      user {{ {USER} }} botActor {{ name }} externalUser {{ id name }}
      externalThread {{ type }} parent {{ id user {{ id }} externalThread {{ type }} }}
      issue {{ id identifier title url team {{ id name visibility }} }}
    }}
    pageInfo {{ hasNextPage endCursor }}
  }}
}}"""
ISSUE = f"""
query($id: String!) {{
  issue(id: $id) {{
    id title description createdAt team {{ id }}
    user: creator {{ {USER} }} botActor {{ name }} externalUser: externalUserCreator {{ id name }}
  }}
}}"""
VIEWER = "{ viewer { id displayName organization { id name } } }"
TEAMS = "{ teams(first: 20) { nodes { id name } } }"
MEMBERS = """
query($team: String!, $ids: [ID!]) { team(id: $team) { members(filter: {id: {in: $ids}}) { nodes { id } } } }"""
GUESTS = """
query($team: String!, $after: String) {
  team(id: $team) { members(first: 250, after: $after) { nodes { guest app } pageInfo { hasNextPage endCursor } } }
}"""
REACTIONS = "query($id: String!) { comment(id: $id) { reactions { id emoji user { id } } } }"
COMMENT = "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }"
REACT = "mutation($input: ReactionCreateInput!) { reactionCreate(input: $input) { success } }"
UNREACT = "mutation($id: String!) { reactionDelete(id: $id) { success } }"
UPLOAD = """
mutation($type: String!, $name: String!, $size: Int!) {
  fileUpload(contentType: $type, filename: $name, size: $size) {
    uploadFile { uploadUrl assetUrl headers { key value } }
  }
}"""


class LinearMarkup(CommonMark):
    def _quiet_address(self, url: str) -> str:
        quiet = super()._quiet_address(url)
        return quiet.replace("/profiles/", "/%70rofiles/", 1) if re.match(PROFILE, quiet) else quiet


class Linear(PlatformChannel):
    instructions = """\
1. Invite an account for the bot to your workspace and its teams. What that account writes is never answered.
2. As that account, make a personal API key under Settings, Security & access, with read and write access.
3. A webhook is optional, and makes answers up to 15 seconds quicker. An admin adds one under Settings, API, for
   Comments. Linear then shows its signing secret."""
    fields = (
        Field("key", "the API key", secret=True),
        Field("secret", "the webhook's signing secret, if there is one", secret=True, default=""),
    )
    traits = Traits(
        LinearMarkup(),
        text_limit=20_000,
        file_limit=10_000_000,
        marks={
            Mark.WAITING: "hourglass_flowing_sand",
            Mark.SEEN: "+1",
            Mark.DONE: "white_check_mark",
            Mark.PARTIAL: "warning",
            Mark.FAILED: "x",
        },
        pace=(Rate(3, 3),),
    )
    hooked = True
    pairs = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        server = setup.api_url
        self._url = f"{server or 'https://api.linear.app'}/graphql"
        self._uploads = f"{server}/uploads/" if server else "https://uploads.linear.app/"
        self._headers = {"Authorization": setup.values["key"]}
        self._hint = asyncio.Event()
        self._guests = Outsiders(setup.clock, self._has_guests)
        self._deliveries: dict[bytes, float] = {}  # When each of those that are still fresh was signed.

    async def check(self, say: Callable[[str], None]) -> str:
        me, teams = (await self._call(VIEWER))["viewer"], (await self._call(TEAMS))["teams"]["nodes"]
        if not teams:
            raise FatalError(f"{me['displayName']} can see no team. Add that account to one.")
        wirings = (f"  {each['name']}: ncl wirings create {self.name}:{each['id']} --session thread" for each in teams)
        lead = (
            f"It answers to @{me['displayName']} in {me['organization']['name']}. After a first comment, wire a team:"
        )
        return "\n".join([lead, *wirings])

    async def run(self, inbox: Inbox) -> None:
        clock, bookmark = self.setup.clock, Bookmark(self.setup)
        self._me = (await self._call(VIEWER))["viewer"]
        taken: set[str] = set()
        async with inbox.listening(self, per_minute=600) if self.setup.values.get("secret") else nullcontext():
            inbox.connected()
            while True:
                began = clock.now()
                comments = await self._comments({"createdAt": {"gte": bookmark.get().isoformat()}})
                for comment in (each for each in comments if each["id"] not in taken):
                    with inbox.one_update():
                        await self._receive(inbox, comment)
                taken = {each["id"] for each in comments}
                bookmark.move(began)
                await clock.sleep(REST_SECONDS - abs(clock.now() - began).total_seconds())
                await clock.sleep(POLL_SECONDS - abs(clock.now() - began).total_seconds(), self._hint)

    async def send(self, message: Outgoing) -> str:
        issue_id, _, parent = message.thread.partition("/")
        if not issue_id:
            raise UndeliverableError("a comment has to answer one on an issue")
        if (issue := (await self._call(ISSUE, id=issue_id))["issue"])["team"]["id"] != message.chat:
            raise UndeliverableError("the issue has moved to another team, which has other readers")
        body = "\n\n".join([message.text, *[await self._upload(file) for file in message.files]]).strip()
        comment_id = rest.request_id(self.setup, message.key)
        comment = {"id": comment_id, "issueId": issue["id"], "parentId": parent or None, "body": body}
        try:
            await self._call(COMMENT, input=comment)
        except UndeliverableError:
            if not await self._comments({"id": {"eq": comment_id}}):  # An earlier attempt may have got through.
                raise
        return comment_id

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        there = (await self._call(REACTIONS, id=message_id))["comment"]["reactions"]
        ours = [each["id"] for each in there if (each["emoji"], each["user"]) == (emoji, {"id": self._me["id"]})]
        if on and not ours:
            await self._call(REACT, input={"commentId": message_id, "emoji": emoji})
        elif ours and not on:
            await self._call(UNREACT, id=ours[0])

    async def membership(self, chat: str, accounts: Sequence[str]) -> Membership:
        found = await self._call(MEMBERS, team=chat, ids=list(accounts))
        return Membership.WRITER if found["team"]["members"]["nodes"] else Membership.ABSENT

    def trusts(self, post: Post) -> bool | Answer:
        signature = hmac.new(self.setup.values["secret"].encode(), post.body, "sha256").hexdigest().encode()
        if not hmac.compare_digest(post.headers.get("Linear-Signature", "").encode(errors="replace"), signature):
            return False
        event, now = rest.json_object(post.body), self.setup.clock.now().timestamp()
        signed = stamp / 1000 if isinstance(stamp := event.get("webhookTimestamp"), int | float) else 0
        if not abs(now - signed) <= FRESH_SECONDS or event.get("organizationId") != self._me["organization"]["id"]:
            return False
        if signature in self._deliveries:
            return Answer(409, "That delivery has come before.\n")
        fresh = {each: time for each, time in self._deliveries.items() if now - time <= FRESH_SECONDS}
        self._deliveries = fresh | {signature: signed}
        return True

    async def take(self, post: Post) -> Answer:
        event = rest.json_object(post.body)
        if (event.get("type"), event.get("action")) == ("Comment", "create"):
            self._hint.set()
        return Answer()  # Linear takes any status but 200 for a failure.

    async def _receive(self, inbox: Inbox, comment: Json) -> None:
        if self._is_ours(comment):
            return
        if not (issue := comment["issue"]):
            if self._mentions_us(comment["body"]):
                raise UndeliverableError("the bot was mentioned outside an issue, where it cannot answer")
            return
        first = comment["parent"] or comment
        # A reply in a thread that is synced with Slack, GitHub or e-mail would be copied there.
        thread = issue["id"] if first["externalThread"] else f"{issue['id']}/{first['id']}"
        where = [f"{issue['identifier']} {issue['title']}", issue["url"], comment["quotedText"]]
        incoming = replace(
            self._incoming(issue["team"], thread, comment),
            reply_to=first["id"] if self._is_ours(first) else None,
            quoted="\n".join(filter(None, where)),
            earlier=partial(self._earlier, issue["team"], thread, comment["createdAt"]),
        )
        await inbox.receive(replace(incoming, external=incoming.external or await self._guests.are_in(incoming.chat)))

    async def _has_guests(self, team: str) -> bool:
        after = None
        while True:
            page = (await self._call(GUESTS, team=team, after=after))["team"]["members"]
            found = any(each["guest"] and not each["app"] for each in page["nodes"])
            if found or not page["pageInfo"]["hasNextPage"]:
                return found
            after = page["pageInfo"]["endCursor"]

    def _incoming(self, team: Json, thread: str, comment: Json) -> Incoming:
        author = comment["user"] or comment["externalUser"] or comment["botActor"] or {}
        uploads = re.findall(
            rf"\[((?:[^\]\\\n]|\\.){{0,255}})\]\(<?({re.escape(self._uploads)}[^\s)>]+)", comment["body"]
        )
        return Incoming(
            chat=team["id"],
            id=comment["id"],
            sender=author.get("id", "integration"),
            text=re.sub(rf"\A{PROFILE}", "@", comment["body"].strip()),
            sender_name=author.get("name") or "",
            direct=False,
            thread=thread,
            standing=SenderTrust.BOT if self._is_ours(comment) else _trust_in(comment),
            chat_name=team["name"],
            public=team["visibility"] == "public",
            external=_trust_in(comment) is SenderTrust.PERSON,  # A guest.
            mentioned=self._mentions_us(comment["body"]),
            attachments=tuple(
                Attachment(re.sub(r"\\(.)", r"\1", name) or "file", partial(rest.download, url, self._headers))
                for name, url in uploads
            ),
            sent_at=datetime.fromisoformat(comment["createdAt"]),
        )

    async def _earlier(self, team: Json, thread: str, before: str) -> list[Incoming]:
        issue = (await self._call(ISSUE, id=thread.partition("/")[0]))["issue"]
        comments = await self._comments({"issue": {"id": {"eq": issue["id"]}}, "createdAt": {"lt": before}})
        opening = issue | {"body": f"{issue['title']}\n\n{issue['description'] or ''}"}
        return [self._incoming(team, thread, each) for each in (opening, *comments[-MAX_FETCHED:])]

    def _is_ours(self, comment: Json) -> bool:
        return bool(comment["user"] and comment["user"]["id"] == self._me["id"])

    def _mentions_us(self, body: str) -> bool:
        mention = rf"(?:(?<![\w/])@|{PROFILE}){re.escape(self._me['displayName'])}(?![\w-]|\.\w)"
        return bool(re.search(mention, NOT_SPOKEN.sub("", body), re.IGNORECASE))

    async def _upload(self, file: File) -> str:
        """Store a file in the workspace, and return the Markdown that shows it."""
        content = await asyncio.to_thread(file.path.read_bytes)
        found = await self._call(UPLOAD, type=file.media_type, name=file.name, size=len(content))
        place = found["fileUpload"]["uploadFile"]
        headers = {"Content-Type": file.media_type, "Cache-Control": "public, max-age=31536000"}
        headers |= {each["key"]: each["value"] for each in place["headers"]}
        url = URL(place["uploadUrl"], encoded=True)
        reply = await rest.call("Linear", "PUT", url, seconds=rest.UPLOAD_SECONDS, data=content, headers=headers)
        if not reply.ok:
            raise UndeliverableError(f"Linear's file store refused it ({reply.status})")
        link = self.traits.markup.link(self.traits.markup.escape(file.name), place["assetUrl"])
        return f"!{link}" if file.media_type.startswith("image/") else link

    async def _comments(self, wanted: Json) -> list[Json]:
        """Return the comments that pass a filter, oldest first."""
        found: list[Json] = []
        page: Json = {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            listing = (await self._call(COMMENTS, filter=wanted, after=page["endCursor"]))["comments"]
            found += listing["nodes"]
            page = listing["pageInfo"]
        return sorted(found, key=lambda each: each["createdAt"])

    async def _call(self, query: str, **variables: object) -> Json:
        body = {"query": query, "variables": variables}
        reply = await rest.call("Linear", "POST", self._url, json=body, headers=self._headers)
        if not (errors := reply.body.get("errors")) and reply.body.get("data"):
            return dict(reply.body["data"])
        about = errors[0].get("extensions", {}) if errors else {}
        if reply.status == 401 or about.get("type") == "authentication error":
            raise FatalError("Linear does not accept the API key. Make a new one.")
        if about.get("type") == "ratelimited" or about.get("code") == "RATELIMITED":  # It comes with status 400.
            raise RetryAfterError(rest.retry_after(reply.headers, 60))  # Its limits refill steadily.
        if not errors or about.get("type") in PASSING:
            raise ConnectionError(f"Linear is not answering properly ({reply.status})")
        raise UndeliverableError(about.get("userPresentableMessage") or errors[0]["message"])


def _trust_in(comment: Json) -> SenderTrust:
    if not (user := comment["user"]):
        return SenderTrust.UNPROVEN if comment["externalUser"] else SenderTrust.BOT
    if user["app"]:
        return SenderTrust.BOT
    if comment["botActor"]:  # An integration wrote it in this person's name.
        return SenderTrust.LIMITED
    return SenderTrust.PERSON if user["guest"] else SenderTrust.COLLEAGUE


CHANNEL = Linear
