"""What a runner is told of a request: the message in its frame, and what it needs to know around it."""

from datetime import timedelta
from itertools import accumulate

from nanoclaw.core.agents.instructions import prompt
from nanoclaw.core.clock import Clock
from nanoclaw.core.feature import hooks
from nanoclaw.core.inbound.attachments import offer_files
from nanoclaw.core.model_names import is_small
from nanoclaw.core.sessions.additions import TurnContext
from nanoclaw.core.sessions.framing import LATE, frame, frame_message, frame_plainly, local_time, resume_note, speaker
from nanoclaw.core.store import chats, messages, recent, sessions, threads, turns, users, wirings
from nanoclaw.core.store.ids import TurnId
from nanoclaw.core.store.messages import Message, Quote, Role
from nanoclaw.core.store.requests import Kind, Request
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.core.vault import Vault
from nanoclaw.protocol.mailbox import Inbound, InKind

MAX_EARLIER = 30
# In characters.
MAX_EARLIER_EACH = 8000
MAX_EARLIER_IN_ALL = 24_000
MAX_ANSWERED = 1000
KINDS = {Kind.COMPACT: InKind.COMPACT, Kind.GATE: InKind.SCRIPT}


class PromptBuilder:
    """The builder of the prompts for one turn's requests."""

    def __init__(self, context: TurnContext, clock: Clock, vault: Vault, *, blank: bool = False) -> None:
        """`blank` says that the person has no transcript in this session, whatever turns they have had."""
        self.participant = context.participant.number
        self._blank = blank
        self._context = context
        self._home = context.home
        self._db = context.db
        self._scope = context.scope
        self._clock = clock
        self._vault = vault

    def row(self, request: Request, turn_id: TurnId) -> Inbound:
        message, scope, settings = messages.get(self._db, request.message_id), self._scope, self._context.settings
        if scope.chat.direct and scope.admin and is_small(scope.model(settings.model), settings):
            parts = [frame_plainly(message, settings.zone)]
        elif message.role is Role.EVENT and message.author:  # An agent's words do not have the host's weight.
            time = local_time(message.created_at, settings.zone)
            parts = [frame("message", message.text, **{"from": message.author}, role="agent", time=time)]
        else:
            parts = [frame_message(message, scope.user, scope.chat, settings.zone)]
        added = [] if scope.session.sealed else [hook(self._context, request, message) for hook in hooks("message")]
        parts[:0] = [frame("host", text) for each in added for text in each.before]
        parts += self._about_files(message)
        files = self._offer(message)
        if request.kind is Kind.MESSAGE and (answered := self._answered(message)):
            parts.insert(0, self._earlier(answered, MAX_ANSWERED, replied_to="by the next message"))
            files += self._offer(answered)
        parts += [frame("host", text) for each in added for text in each.after]
        if request.kind not in KINDS:
            parts[:0] = self._unseen(request, message)
        age = self._clock.now() - message.created_at
        resumed = request.id == self._context.opener.id and (request.turn_id or age > LATE)
        return Inbound(
            id=request.id,
            turn=turn_id,
            kind=KINDS.get(request.kind, InKind.MESSAGE),
            text=self._vault.redact(message.text),  # It may be older than the secret.
            prompt=self._vault.redact("\n".join(parts)),
            files=files,
            resume=self._resume(request, age) if resumed else "",
        )

    def _resume(self, request: Request, age: timedelta) -> str:
        note = resume_note(age, turns.calls_for(self._db, request.id))
        if sessions.has_children(self._db, self._scope.session.id, request.message_id):
            return f"{note}\n{frame('host', prompt('resumed'))}"
        return note

    def _missed(self) -> list[Message]:
        """Return what the session's other turns said. Each person has a transcript of their own, which lacks that."""
        session_id = self._scope.session.id
        if self._blank:
            return recent.missed(self._db, session_id, 0, None, MAX_EARLIER)
        after = recent.last_answered(self._db, session_id, self.participant)
        return recent.missed(self._db, session_id, after, self.participant, MAX_EARLIER)

    def _unseen(self, request: Request, message: Message) -> list[str]:
        """Return frames for what was said, by tasks or by others, since this person's last turn."""
        scope, stored = self._scope, []
        if request.kind is Kind.MESSAGE and (wiring := wirings.find(self._db, message.chat_id, scope.agent.id)):
            stored = threads.unseen(self._db, scope.session.id, self.participant, wiring, message, MAX_EARLIER)
        if scope.session.kind is SessionKind.SHARED and scope.chat.direct:
            # What was said here before the chat joined the shared session may have been private.
            stored = [each for each in stored if self._from_task(each)]
        if request.id == self._context.opener.id and scope.session.has_chat:
            stored = sorted([*stored, *self._missed()], key=lambda each: (each.platform_id != message.thread, -each.id))
        # In order of worth, for when not all of it fits: a thread's first message says what it is about.
        worth: list[Message | Quote] = [*message.quotes[:1], *stored, *message.quotes[:0:-1]]
        sizes = accumulate(min(len(each.text), MAX_EARLIER_EACH) for each in worth)
        fitting = [each for each, size in zip(worth, sizes, strict=True) if size <= MAX_EARLIER_IN_ALL]
        said = [*message.quotes, *sorted(stored, key=lambda each: each.id)]
        parts = [self._earlier(each) for each in said if each in fitting]
        if len(fitting) < len(worth) or len(stored) >= MAX_EARLIER:
            parts.insert(0, frame("host", "More was said than is shown here."))
        return parts

    def _from_task(self, message: Message) -> bool:
        session = sessions.get(self._db, message.written_in) if message.written_in else None
        return bool(session and not session.has_chat)

    def _answered(self, message: Message) -> Message | None:
        """Return the message that a person replied to, unless that is only the start of the thread."""
        found = messages.get(self._db, message.reply_to) if message.reply_to else None
        return found if found and found.platform_id != message.thread and (found.text or found.files) else None

    def _earlier(self, said: Message | Quote, limit: int = MAX_EARLIER_EACH, **more: str) -> str:
        text = said.text[:limit] + ("…" if len(said.text) > limit else "")
        who = speaker(said, users.get(self._db, said.user_id))
        if isinstance(said, Quote):
            return frame("earlier", text, **who, quoted="" if said.sender else "speaker unknown")
        time = local_time(said.created_at, self._context.settings.zone)
        if said.chat_id != self._scope.chat.id:
            more["chat"] = chats.get(self._db, said.chat_id).label
        return "\n".join([frame("earlier", text, **who, time=time, **more), *self._about_files(said)])

    def _about_files(self, message: Message) -> list[str]:
        lines = [*(f"Attached: {path}" for path in self._offer(message)), *message.remarks]
        return [frame("host", "\n".join(lines))] if lines else []

    def _offer(self, message: Message) -> tuple[str, ...]:
        return offer_files(self._home, self._scope.session.id, message)
