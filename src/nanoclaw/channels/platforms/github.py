"""Comments on GitHub's issues and pull requests. A repository is a chat, and each issue in it a thread.

GitHub never repeats a delivery that failed, so the comments are also read through the API every few minutes.
"""

import asyncio
import itertools
import json
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import parse_qs

from nanoclaw.channels import markup
from nanoclaw.channels.backlog import OVERLAP, Bookmark
from nanoclaw.channels.platform import Field, Json, Mark, PlatformChannel, Setup, Traits
from nanoclaw.channels.platforms._commonmark import NOT_SPOKEN
from nanoclaw.channels.protocol import (
    MAX_FETCHED,
    Answer,
    FatalError,
    Inbox,
    Incoming,
    Outgoing,
    Post,
    RetryAfterError,
    SenderTrust,
    TooPublicError,
    UndeliverableError,
)
from nanoclaw.channels.rates import Rate
from nanoclaw.core.errors import InvalidError
from nanoclaw.net import aio

log = logging.getLogger(__name__)


EVENTS = ("issue_comment", "pull_request_review_comment")
LISTS = ("issues/comments", "pulls/comments")
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
POLL_SECONDS = 300
CALL_SECONDS = 30
ANSWER_SECONDS = 8  # GitHub gives a delivery up after 10.
PAGE = 100
MAX_HUNK = 2000


class GitHub(PlatformChannel):
    instructions = """\
1. Make a GitHub account for the bot, and add it to each repository. What that account writes is never answered.
2. As that account, make a personal access token that may read and write the issues and pull requests there."""
    fields = (
        Field("token", "the access token", secret=True),
        Field("secret", "the webhook's secret", secret=True, generated=True),
        Field("repositories", "the repositories (OWNER/NAME, with commas between)"),
    )
    traits = Traits(
        markup.GitHub(),
        text_limit=65_536,
        # There are only eight reactions.
        marks={Mark.WAITING: "eyes", Mark.SEEN: "+1", Mark.DONE: "rocket", Mark.PARTIAL: "confused", Mark.FAILED: "-1"},
        pace=(Rate(1, 1),),
    )
    hooked = True
    pairs = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        listed = re.findall(r"[^\s,]+", setup.values["repositories"].lower())
        self._repositories = [re.sub(r"^https://[^/]+/|(\.git)?/?$", "", each) for each in listed]
        self._in_order = asyncio.Lock()
        self._missed = asyncio.Event()

    async def check(self, say: Callable[[str], None]) -> str:
        if not self._repositories or not all(re.fullmatch(r"[\w-]+/[\w.-]+", each) for each in self._repositories):
            raise InvalidError("repositories: write each as OWNER/NAME, with commas between.")
        login = (await self._call("GET", "user"))["login"]
        for path in (f"repos/{name}/{kind}" for name in self._repositories for kind in LISTS):
            try:
                await self._call("GET", path, params={"per_page": 1})
            except UndeliverableError as error:
                raise FatalError(
                    f"{login} cannot read {path} ({error}). Check the name, and the token's rights."
                ) from None
        return (
            f"It answers to @{login}. Give each repository a webhook to the address below, with the secret, for "
            f"'Issue comments' and 'Pull request review comments'. After a first comment there, run "
            f"`ncl wirings create {self.name}:{self._repositories[0]} --session thread`."
        )

    async def run(self, inbox: Inbox) -> None:
        self._inbox, self._bookmark = inbox, Bookmark(self.setup)
        self._me = await self._call("GET", "user")
        async with inbox.listening(self, per_minute=600):
            inbox.connected()
            while True:
                began = self.setup.clock.now()
                async with self._in_order:
                    for name in self._repositories:
                        await self._poll(name, self._bookmark)
                self._bookmark.move(began)
                await self.setup.clock.sleep(POLL_SECONDS, self._missed)

    async def send(self, message: Outgoing) -> str:
        repository = f"repos/{message.chat}"
        if message.notice and not (await self._call("GET", repository))["private"]:
            raise TooPublicError
        if message.chat not in self._repositories or not re.fullmatch(r"\d+(/\d+)?", message.thread):
            raise UndeliverableError("a comment has to answer one in an issue or pull request of a listed repository")
        number, _, first = message.thread.partition("/")
        path = f"pulls/{number}/comments/{first}/replies" if first else f"issues/{number}/comments"
        return _id(await self._call("POST", f"{repository}/{path}", json={"body": message.text}))

    async def react(self, chat: str, message_id: str, emoji: str, *, on: bool) -> None:
        path = f"repos/{chat}/{message_id}/reactions"
        reaction = await self._call("POST", path, json={"content": emoji})  # If it is there already, this finds its id.
        if not on:
            await self._call("DELETE", f"{path}/{reaction['id']}")

    async def trusts(self, post: Post) -> bool:
        return post.signed_with(self.setup.values["secret"])

    async def take(self, post: Post) -> Answer | None:
        if post.headers.get("X-GitHub-Event") not in EVENTS:
            return None
        try:  # A webhook sends a form unless it is told otherwise.
            form = post.body.startswith(b"payload=")
            event = json.loads(parse_qs(post.body.decode())["payload"][0] if form else post.body)
            action, repository, comment = event["action"], event["repository"], event["comment"]
            name, written = repository["full_name"].lower(), datetime.fromisoformat(comment["created_at"])
        except (ValueError, KeyError, TypeError):
            raise InvalidError("That is not a delivery of a comment.") from None
        if name not in self._repositories:
            raise InvalidError(f"{name} is not among the repositories of the channel {self.name}.")
        if action != "created":
            return None
        if written < self._bookmark.get() - OVERLAP:  # No signature covers a delivery's own time.
            return Answer(409, "That comment is older than what the channel has read already.\n")
        try:
            async with asyncio.timeout(ANSWER_SECONDS), self._in_order:
                await self._receive(name, repository["private"], comment)
        except TimeoutError:
            self._missed.set()
            return Answer(503, "The comment will be read through the API instead.\n")
        except Exception:
            self._missed.set()
            raise
        return None

    async def _poll(self, name: str, bookmark: Bookmark) -> None:
        """Read one repository's new comments.

        One that cannot be read keeps its place, while the bookmark moves on for the others.
        """
        state, key = self.setup.state, f"behind {name}"
        since = state.get(key) or f"{bookmark.get():%Y-%m-%dT%H:%M:%SZ}"
        try:
            await self._catch_up(name, since, bookmark.began)
            state.set(key, None)
        except UndeliverableError as error:
            state.set(key, since)
            log.warning("Channel %s cannot read %s: %s", self.name, name, error)

    async def _catch_up(self, name: str, since: str, began: datetime) -> None:
        found = [each for kind in LISTS for each in await self._list(f"repos/{name}/{kind}", since=since)]
        private = bool(found) and (await self._call("GET", f"repos/{name}"))["private"]
        for comment in sorted(found, key=lambda each: each["created_at"]):
            if datetime.fromisoformat(comment["created_at"]) >= began.replace(microsecond=0):
                await self._receive(name, private, comment, edited=comment["updated_at"] != comment["created_at"])

    async def _receive(self, name: str, private: bool, comment: Json, *, edited: bool = False) -> None:
        with self._inbox.one_update():
            if comment["user"] and comment["user"]["id"] != self._me["id"]:
                incoming, hunk = await self._incoming(name, private, comment), comment.get("diff_hunk", "")
                # Anyone who may push can edit another's comment.
                if edited and incoming.standing is SenderTrust.PERSON:
                    incoming = replace(incoming, standing=SenderTrust.LIMITED)
                where = [comment["html_url"], comment.get("path"), hunk[-MAX_HUNK:]]
                earlier = partial(self._earlier, name, private, incoming.thread, comment["id"])
                await self._inbox.receive(replace(incoming, quoted="\n".join(filter(None, where)), earlier=earlier))

    async def _incoming(self, name: str, private: bool, comment: Json) -> Incoming:
        text, handle = (comment["body"] or "").replace("\r\n", "\n").strip(), re.escape(self._me["login"])
        return Incoming(
            chat=name,
            id=_id(comment),
            sender=str(comment["user"]["id"]),  # A login can be given up, and taken by another.
            text=text,
            sender_name=comment["user"]["login"],
            direct=False,
            thread=_thread(comment),
            standing=await self._trust_in(name, private, comment),
            chat_name=name,
            sent_at=datetime.fromisoformat(comment["created_at"]),
            external=not private,
            mentioned=bool(re.search(rf"(?<![\w/])@{handle}(?![\w/-])", NOT_SPOKEN.sub("", text), re.IGNORECASE)),
        )

    async def _trust_in(self, name: str, private: bool, comment: Json) -> SenderTrust:
        """Return how far a writer is trusted.

        Wiring admits all who write in a chat, and in a public repository anyone can.
        """
        user = comment["user"]
        if user["type"] == "Bot" or user["id"] == self._me["id"]:
            return SenderTrust.BOT
        if private or comment["author_association"] in INSIDERS:
            return SenderTrust.PERSON
        try:  # Someone whose membership of the organisation is concealed looks like an outsider.
            rights = await self._call("GET", f"repos/{name}/collaborators/{user['login']}/permission")
        except UndeliverableError:
            return SenderTrust.UNPROVEN
        return SenderTrust.PERSON if rights["permission"] in ("admin", "write") else SenderTrust.UNPROVEN

    async def _earlier(self, name: str, private: bool, thread: str, before: int) -> list[Incoming]:
        number, _, first = thread.partition("/")
        issue = await self._call("GET", f"repos/{name}/issues/{number}")
        comments = await self._list(f"repos/{name}/{'pulls' if first else 'issues'}/{number}/comments")
        said = [each for each in comments if _thread(each) == thread and each["id"] < before][-MAX_FETCHED:]
        opening = issue | {"body": f"{issue['title']}\n\n{issue['body'] or ''}", "issue_url": issue["url"], "id": 0}
        return [await self._incoming(name, private, each) for each in (opening, *said) if each["user"]]

    async def _list(self, path: str, **filters: str) -> list[Json]:
        found: list[Json] = []
        for number in itertools.count(1):
            found += (page := await self._call("GET", path, params={**filters, "per_page": PAGE, "page": number}))
            if len(page) < PAGE:
                break
        return found

    async def _call(self, method: str, path: str, **more: Any) -> Any:
        url = f"{self.setup.api_url or 'https://api.github.com'}/{path}"
        headers = {"Authorization": f"Bearer {self.setup.values['token']}", "X-GitHub-Api-Version": "2022-11-28"}
        async with asyncio.timeout(CALL_SECONDS), aio.request(method, url, headers=headers, **more) as response:
            if response.status == 204:
                return None
            if response.status >= 500 or response.content_type != "application/json":
                raise ConnectionError(f"GitHub's answer ({response.status}) is not one of its API")
            body = await response.json()
        if response.ok:
            return body
        if response.status == 401:
            raise FatalError("GitHub does not accept the access token. It may have expired: make a new one.")
        if response.status == 429 or "Retry-After" in response.headers or "rate limit" in body["message"]:
            spent = response.headers.get("X-RateLimit-Remaining") == "0"
            wait = int(response.headers["X-RateLimit-Reset"]) - self.setup.clock.now().timestamp() if spent else 60
            raise RetryAfterError(max(1, float(response.headers.get("Retry-After", wait))))
        raise UndeliverableError(body["message"])


def _id(comment: Json) -> str:
    """Return a comment's path in the API, since the two kinds are numbered apart."""
    return f"{'pulls' if 'pull_request_url' in comment else 'issues'}/comments/{comment['id']}"


def _thread(comment: Json) -> str:
    """Return the issue's number. A conversation about some lines of a pull request adds its first comment's id."""
    if pull := comment.get("pull_request_url"):
        return f"{pull.rpartition('/')[2]}/{comment.get('in_reply_to_id') or comment['id']}"
    return str(comment["issue_url"].rpartition("/")[2])


CHANNEL = GitHub
