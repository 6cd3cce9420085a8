"""/stop and its kin. The host answers them itself, so they work when the model or the sandbox does not."""

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from nanoclaw.core.feature import slash_commands
from nanoclaw.core.inbound.chat_syntax import (
    Answer,
    ChatCommand,
    parse_answer,
    parse_command,
    parse_feature_command,
    parse_order,
)
from nanoclaw.core.inbound.people import WORDS_KEPT
from nanoclaw.core.sessions.batching import by_asker
from nanoclaw.core.sessions.caller import Caller
from nanoclaw.core.store import (
    admissions,
    agents,
    approvals,
    budget_stops,
    chats,
    messages,
    outbox,
    requests,
    sessions,
    spend,
    turns,
    users,
)
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.ids import ApprovalId, RequestId
from nanoclaw.core.store.messages import Message
from nanoclaw.core.store.requests import Kind, Outcome, Request
from nanoclaw.core.store.sessions import Session
from nanoclaw.core.store.users import User
from nanoclaw.core.supervisor import TaskSet

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

HELP = """\
- `/stop` ends what the agent is doing for you, and drops what is waiting; from an admin, for everyone
- `/clear` starts a new conversation; the agent's files stay
- `/compact` shortens your part of the conversation to a summary
- `/status` shows the agent, its model and what it is doing
- `/approve N [reason]` and `/deny N [reason]` answer an approval; `/approve N task` or `always` lets it stand
- `/allow N [agent]` and `/ignore N` answer a stranger's card
- `/wire [agent]` and `/unwire [agent]` connect this chat to an agent, or disconnect it"""
UNWIRED = "No agent is wired to this chat. An admin can connect one with `/wire`."


class SlashCall(NamedTuple):
    """A use of a feature's command. `targets` has the session of each agent that it is for, and is never empty."""

    message: Message
    sender: User
    targets: list[Session]
    argument: str


class ChatCommands:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._db = host.db
        self._clock = host.clock
        self._settings = host.settings
        self._changed = host.changed
        self._run_command = host.commands.in_words
        self._running = TaskSet[RequestId](host.supervisor, "chat command")
        self._rewiring: dict[RequestId, asyncio.Event] = {}

    def take(self, message: Message, sender: User | None, targets: list[Session]) -> None:
        """Deal with a message that `command_in` found to be a command."""
        if sender is None:
            self._answer(message, "Commands are not taken over this channel.")
        elif answer := parse_answer(message.text):
            self._decide(answer, message, sender)
        elif command := parse_command(message.text):
            self._run(command, message, sender, targets)
        elif parsed := parse_feature_command(message.text):
            self._answer(message, self._run_feature(parsed[0], SlashCall(message, sender, targets, parsed[1])))
        elif sender.admin and (order := self._relayed(message)):
            self._start(order, requests.add(self._db, message.id, Kind.HOST), sender)
        else:
            self._answer(message, "Only an admin can do that.")

    def _run(self, command: ChatCommand, message: Message, sender: User, targets: list[Session]) -> None:
        if not targets and command is not ChatCommand.HELP:
            self._answer(message, UNWIRED)
        elif command in (ChatCommand.CLEAR, ChatCommand.COMPACT) and not sender.admin:
            self._answer(message, f"Only an admin can use /{command}.")
        elif command in (ChatCommand.CLEAR, ChatCommand.COMPACT) and (name := self._unknown_name(message, targets)):
            self._answer(message, f"No agent here is called {name}.")
        elif command is ChatCommand.COMPACT:
            for session in targets:
                requests.add(self._db, message.id, Kind.COMPACT, session.id)
        else:
            self._answer(message, self._perform(command, message, sender, targets))

    def _run_feature(self, name: str, call: SlashCall) -> str:
        if not call.targets:
            return UNWIRED
        if unknown := self._unknown_name(call.message, call.targets):
            return f"No agent here is called {unknown}."
        feature, command = slash_commands()[name]
        return str(feature.load(command.run)(self._host, call))

    def _unknown_name(self, message: Message, targets: list[Session]) -> str:
        """Return the name after a command's @, if no agent here has it.

        A misspelt /clear@NAME must not clear every agent. A channel has taken off the bot's own name.
        """
        name = message.text.split()[0].partition("@")[2].lower().rstrip(".!")
        known = any(agents.get(self._db, each.agent_id).name == name for each in targets)
        return "" if known else name

    def _decide(self, answer: Answer, message: Message, sender: User) -> None:
        if not approvals.may_decide(self._db, answer.arguments.get("id"), sender):
            who = "the person who was asked can answer that" if sender.admin else "an admin can answer an"
            self._answer(message, f"Only {who} approval.")
        elif not answer.arguments:
            self._answer(message, "Say which approval, by its number: `/approve 3`.")
        else:
            self._start(answer, requests.add(self._db, message.id, Kind.HOST), sender)

    def resume(self) -> None:
        """Forget strangers' old words, and finish the commands that the last host took. Each is safe to repeat."""
        admissions.forget_words(self._db, self._clock.now() - WORDS_KEPT)
        for request in requests.open_for_host(self._db):
            answer = self._relayed(messages.get(self._db, request.message_id))
            sender = users.get(self._db, request.user_id)
            if answer and sender and approvals.may_decide(self._db, answer.arguments.get("id"), sender):
                self._start(answer, request, sender)
            elif answer:
                requests.end(self._db, self._clock.now(), [request], Outcome.IGNORED, "the sender is no admin any more")

    async def rewired(self) -> None:
        """Return once each /wire and /unwire that was taken has been tried. Every message waits for this."""
        for tried in list(self._rewiring.values()):
            await tried.wait()

    def _relayed(self, message: Message) -> Answer | None:
        return parse_answer(message.text) or parse_order(message.text, chats.get(self._db, message.chat_id).label)

    def _start(self, answer: Answer, request: Request, sender: User) -> None:
        if answer.rewires and request.id not in self._running.tasks:
            self._rewiring[request.id] = asyncio.Event()
        self._running.start(request.id, lambda: self._relay(answer, request, sender))

    async def _relay(self, answer: Answer, request: Request, sender: User) -> None:
        caller = Caller(Actor(person=sender.name, message_id=request.message_id))
        try:
            before = self._card_here(answer, request)
            await self._db.writable()
            words = await self._run_command(answer.command, answer.arguments, caller)
        finally:
            if tried := self._rewiring.pop(request.id, None):
                tried.set()
        # The answer to an approval can hold whatever its command printed.
        tell = outbox.notify_public if answer.rewires else outbox.notify_private
        await self._db.writable()
        after = self._card_here(answer, request)
        card_says_it = before and after and before.state != after.state and (after.succeeded or not after.result)
        with self._db.transaction():
            if not card_says_it:
                tell(self._db, self._clock.now(), request.answer_place, words)
            requests.end(self._db, self._clock.now(), [request], Outcome.ANSWERED, "by the host")
        self._changed()

    def _card_here(self, answer: Answer, request: Request) -> approvals.Approval | None:
        """Return the approval that is being answered, if this chat has a card for it that can be edited."""
        channel = self._host.channels.get(chats.get(self._db, request.chat_id).channel)
        number = ApprovalId(int(str(answer.arguments.get("id", 0))))
        here = approvals.has_card_in(self._db, number, request.chat_id)
        return approvals.get(self._db, number) if here and getattr(channel, "edits", False) else None

    def _perform(self, command: ChatCommand, message: Message, sender: User, targets: list[Session]) -> str:
        now, reason = self._clock.now(), f"/{command} from {sender.name}"
        match command:
            case ChatCommand.STOP:
                return self._stop(message, sender, targets, reason)
            case ChatCommand.CLEAR:
                self._stop(message, sender, targets, reason)
                for session in targets:
                    sessions.close(self._db, session.id, now, reason)
                return "Cleared. The next message starts a new conversation."
            case ChatCommand.STATUS:
                external = chats.get(self._db, message.chat_id).external
                return "\n\n".join(self._status(session, message, external) for session in targets)
            case _:
                added = (
                    f"- `/{name}{f' [{each.argument}]' if each.argument else ''}` {each.help}"
                    for name, (_, each) in slash_commands().items()
                )
                return "\n".join([HELP, *added, "- `/help` shows this list"])

    def _stop(self, message: Message, sender: User, targets: list[Session], reason: str) -> str:
        """End the sender's own work, or everyone's if they are an admin."""
        now, only_for = self._clock.now(), None if sender.admin else sender.id
        withdrawn = sum(approvals.withdraw(self._db, session.id, now, reason, only_for) for session in targets)
        stopped = [each for session in targets for each in sessions.stop(self._db, session.id, now, reason, only_for)]
        for *_, last in by_asker(stopped):
            if (last.chat_id, last.thread) != (message.chat_id, message.thread):
                outbox.notify_public(self._db, now, last.answer_place, f"This will not be answered: {reason}.")
        words = "Stopped." if stopped else "Nothing is running."
        if not stopped and any(requests.count_open(self._db, session.id) for session in targets):
            words = "Nothing of yours is running. Only an admin can stop what others asked for."
        return f"{words} {withdrawn} approval(s) withdrawn." if withdrawn else words

    def _status(self, session: Session, message: Message, external: bool) -> str:
        agent = agents.get(self._db, session.agent_id)
        used = spend.total(self._db, session.created_at, session_id=session.id)
        waits = [line for lines in self._host.status_lines for line in lines(session, message)]
        state = "Ready for a message." if waits else "Idle."
        if waiting := requests.count_open(self._db, session.id):
            why = "Some wait for room in the budget." if budget_stops.count_waiting(self._db, session.id) else ""
            state = f"{waiting} message(s) waiting. {'' if external else session.blocked or why}".strip()
        for turn in turns.running(self._db):
            if turn.session_id == session.id:
                now = self._clock.now()
                age, quiet = (round((now - time).total_seconds()) for time in (turn.started_at, turn.progress_at))
                state = f"Working for {age} s on {waiting} message(s); the last step was {quiet} s ago."
        if external:
            return f"**{agent.name}**: {state}"
        summary = (
            f"**{agent.name}** on `{session.model or agent.model or self._settings.current().model}`. {state} "
            f"This conversation: {used.calls} model call(s), {used.tokens:,} tokens, ${used.usd:.4f}."
        )
        return "\n".join([summary, *(f"- {line}" for line in waits)])

    def _answer(self, message: Message, text: str) -> None:
        now = self._clock.now()
        outbox.notify_public(self._db, now, message.answer_place, text)
        requests.settle(self._db, now, message.id, Outcome.ANSWERED, "by the host")
