"""What each session's two databases hold: history, and tasks."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec

from nanoclaw.core.channels.local import TERMINAL
from nanoclaw.core.errors import InvalidError, RefusedError
from nanoclaw.core.sandbox.safe_dir import MissingError
from nanoclaw.core.sessions.caller import kept_apart
from nanoclaw.core.store import admissions, chats, users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.messages import Place
from nanoclaw.features.recall.store.archive import Archive, Draft
from nanoclaw.features.recall.store.audience import Audience, RoomId, room
from nanoclaw.features.tasks import limits
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.create import TaskDraft, new_task
from nanoclaw.features.tasks.store import Status
from nanoclaw.tools.import_nanoclaw import ids
from nanoclaw.tools.import_nanoclaw.move import Move
from nanoclaw.tools.import_nanoclaw.old import Message, MessagingGroup
from nanoclaw.tools.import_nanoclaw.people import CLI, THREADED, channel_of

NOT_CHATS = ("agent", "system", "session-echo")
MAX_NAME = 60


class _Content(msgspec.Struct, rename="camel"):
    """The JSON of a message or a task. Adapters differ in where they put the sender."""

    text: str | None = None
    markdown: str | None = None
    sender: str | None = None
    sender_id: str | None = None
    sender_name: str | None = None
    prompt: str | None = None
    script: str | None = None
    origin_session_id: str | None = None


@dataclass(frozen=True)
class _Origin:
    kind: str
    channel: str
    address: str
    direct: bool
    name: str


class OldSession:
    """One old session to import. `homes` has the chat that each session of the install belonged to."""

    def __init__(self, move: Move, agent: Agent, path: str, homes: Mapping[str, MessagingGroup], zone: str) -> None:
        self._move, self._agent, self._path, self._homes, self._zone = move, agent, path, homes, zone
        self._home = homes.get(path.rpartition("/")[2])
        self._rooms: dict[_Origin, RoomId] = {}
        self._series: dict[str, Message] = {}

    def bring(self) -> None:
        move, call = self._move, self._move.call
        archive = Archive(call.db, call.vault, call.settings.zone)
        for file, table in (("inbound.db", "messages_in"), ("outbound.db", "messages_out")):
            with move.trying(self._path), suppress(MissingError), move.old.database(f"{self._path}/{file}") as tables:
                drafts = self._drafts(tables.rows(table, Message), own=table == "messages_out")
                move.added["messages"] += archive.add(drafts).added
        for series, row in self._series.items():
            key = f"task {self._agent.id} {series}"
            # Between a run and the sweep that follows it, a series has only its finished row.
            if (row.status in ("pending", "paused", "processing") or row.recurrence) and not move.taken(key):
                with move.trying(f"The task {series} of {self._agent.name}"), call.db.transaction():
                    move.take(key, "paused tasks", self._bring_task(series, row))

    def _origin(self, row: Message, home: MessagingGroup | None) -> _Origin | None:
        """Return where a message came from. A row names its own chat, since a shared session holds those of many."""
        kind, platform_id = row.channel_type, row.platform_id
        if not (home and platform_id in ("", home.platform_id)):
            home = self._move.by_address.get((kind, platform_id)) or MessagingGroup("", kind, platform_id)
        if kind in NOT_CHATS or not home.platform_id:
            return None
        if home.channel_type == CLI:
            return _Origin(CLI, TERMINAL, self._agent.name, True, home.name)
        # One of another platform keeps its id, which no chat here has: only the operator can recall it.
        found = ids.chat_of(home.channel_type, home.platform_id) or ids.Address("", home.platform_id, not home.is_group)
        channel = channel_of(home) if found.kind else f"old-{home.channel_type}"
        return _Origin(found.kind, channel, found.id, found.direct, home.name)

    def _drafts(self, rows: Iterator[Message], *, own: bool) -> Iterator[Draft]:
        for row in rows:
            if row.kind == "task" and not own:
                self._series[row.series_id or row.id] = row
            elif row.kind in ("chat", "chat-sdk") and (origin := self._origin(row, self._home)):
                with self._move.trying(f"{self._path}, message {row.id}"):
                    yield self._draft(row, origin, own)

    def _draft(self, row: Message, origin: _Origin, own: bool) -> Draft:
        content, name = _content(row), self._agent.name
        if origin not in self._rooms:
            label = f"{origin.channel}:{origin.address}"
            audience = Audience((self._agent.id,), label, origin.direct)
            self._rooms[origin] = room(
                self._move.call.db, f"moved {self._agent.id} {label}", origin.name or label, audience
            )
        account = ids.account_of(origin.kind, content.sender_id or content.sender or "")
        return Draft(
            self._rooms[origin],
            f"{'out' if own else 'in'} {row.id}",
            row.id,
            _time(row.timestamp),
            text=self._move.old.scrub(content.text or content.markdown or ""),
            sender=name if own else content.sender_name or content.sender or "",
            handle=f"agent:{name}" if own else f"{origin.channel}:{account.id}" if account else "",
            thread=row.thread_id if origin.kind in THREADED and not origin.direct else "",
        )

    def _bring_task(self, series: str, row: Message) -> str:
        """Import a task.

        Who made it was never recorded. In a private chat it is that person's; any other goes to who resumes it.
        """
        move, call, db, content = self._move, self._move.call, self._move.call.db, _content(row)
        prompt, script = (call.vault.redact(move.old.scrub(text or "")) for text in (content.prompt, content.script))
        origin = self._origin(row, self._homes.get(content.origin_session_id or "") or self._home)
        if origin and origin.direct and not origin.kind:
            raise RefusedError("it belongs to a direct chat that did not come over, and others would see it.")
        chat = (
            chats.ensure(db, origin.channel, origin.address, direct=origin.direct)
            if origin and origin.kind in ids.KINDS
            else None
        )
        user = users.get(db, chat.user_id) if chat else None
        private = bool(chat and chat.direct)
        theirs = bool(chat and kept_apart(chat, user, household=admissions.is_household(db, self._agent.id)))
        unnamed = re.fullmatch(r"task-\d+-\w+|t-[\da-f]{6}", series)
        name = " ".join(prompt.split())[:MAX_NAME] if unnamed else re.sub(r"-[\da-f]{4}$", "", series)[:MAX_NAME]
        cron = " ".join(row.recurrence.split()[-5:])  # It allowed a sixth field in front, for seconds.
        once = None if cron else max(_time(row.process_after or row.timestamp), call.now).isoformat()
        draft = TaskDraft(name, prompt, cron or None, once, self._zone, script)
        place, user_id = Place(chat.id) if chat else None, user.id if user and theirs else None
        task = new_task(db, call.home, call.now, self._agent, draft, user_id, place)
        tasks.add(db, replace(task, status=Status.PAUSED, private=private, unclaimed=not theirs))
        if (prompt, script) != (content.prompt, content.script or ""):
            move.check.append(f"A secret was cut out of the task {task.series_id}. Store it with `ncl secrets set`.")
        try:
            limits.check_frequency(task)
        except limits.TooFrequentError as error:
            move.check.append(f"Once resumed, the task {task.series_id} calls a model {error.runs} times a day.")
        return task.series_id


def _content(row: Message) -> _Content:
    try:
        return msgspec.json.decode(row.content, type=_Content) if row.content.startswith("{") else _Content(row.content)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidError(f"its content cannot be read ({error}).") from None


def _time(text: str) -> datetime:
    """Parse a stored time. SQLite's own times, which have no offset, are in UTC."""
    try:
        time = datetime.fromisoformat(text)
        if 1970 <= time.year < 9000:
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except ValueError:
        pass
    raise InvalidError(f"{text[:50]!r} is not a time.")
