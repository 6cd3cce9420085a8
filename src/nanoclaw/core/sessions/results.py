"""Turns what a runner wrote, or what went wrong with it, into replies, notices and outcomes."""

import asyncio
import uuid
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from nanoclaw.core.channels.protocol import ActivityKind
from nanoclaw.core.disk import Owner
from nanoclaw.core.errors import DiskFullError, UserError
from nanoclaw.core.inbound.chat_syntax import command_in
from nanoclaw.core.outbound import external
from nanoclaw.core.outbound.directory import Target
from nanoclaw.core.sandbox.mailbox import BrokenMailbox, Mailbox
from nanoclaw.core.sessions.batching import by_asker, may_join
from nanoclaw.core.sessions.caller import caller_behind
from nanoclaw.core.store import (
    agents,
    asides,
    audit,
    budget_stops,
    chats,
    destinations,
    messages,
    outbox,
    requests,
    sessions,
    spend,
    turns,
)
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import Message, Place, Role, StoredFile
from nanoclaw.core.store.requests import Kind, Outcome, Request
from nanoclaw.core.store.sessions import ReplyTo, Session, SessionKind
from nanoclaw.core.store.turns import TurnRow
from nanoclaw.core.text import quoted
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES, Outbound, OutKind
from nanoclaw.protocol.model import Fault
from nanoclaw.protocol.silence import is_marker, is_silence

if TYPE_CHECKING:
    from nanoclaw.core.host import Host

MAX_CRASHES = 3
MAX_BUDGETS_SPENT = 3  # Or a turn that loops would use up every day's budget from now on.
OVER_BUDGET = "budget"  # The fault with which a runner gives up a turn whose model call a budget refused.
MAX_REPLIES = 100
MAX_ROWS = 1000
MAX_REASON = 1000
REMIND_AFTER = timedelta(minutes=10)
REPAIRABLE = {fault.value for fault in Fault if fault.repairable}


class Results:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._vault = host.vault
        self._channels = host.channels
        self._changed = host.changed

    async def collect(self, session_id: SessionId, mailbox: Mailbox) -> list[Outbound] | None:
        """Store the new rows, each together with its acknowledgement, and return them. None if the mailbox is busy."""
        taken: list[Outbound] = []
        while len(taken) <= MAX_ROWS and (session := sessions.get(self._db, session_id)):
            rows = mailbox.read(after=session.acknowledged)
            if not rows:
                return taken or rows
            for row in rows:
                await self._take(session, mailbox, row)
                await asyncio.sleep(0)
            taken += rows
            if rows[-1].kind.ends_turn:  # A runner has no more to say until it is offered another.
                break
        if len(taken) > MAX_ROWS:
            raise BrokenMailbox(f"The runner wrote more than {MAX_ROWS} rows at once.")
        return taken

    def block(self, opener: Request, reason: str, fault: str) -> None:
        """Make the session's requests wait for a repair. Tell each asker once per fault, and again much later."""
        assert opener.session_id
        child = self._child(opener)
        if opener.kind.scheduled or (child and not child.deadline):  # Whoever waits for it is told why.
            self.fail(opener, reason, fault)
            return
        now = self._clock.now()
        with self._db.transaction():
            turns.end_all(self._db, opener.session_id, now)
            session = sessions.get(self._db, opener.session_id)
            waiting = requests.open_in(self._db, opener.session_id)
            if not session or not waiting:
                return
            for own in by_asker(waiting):
                newest = messages.get(self._db, own[-1].message_id)
                much_later = session.blocked_told and newest.created_at > session.blocked_told + REMIND_AFTER
                if much_later or own[0].fault != fault:
                    self._db.update("sessions", session.id, blocked_told=now)
                    self._db.update("requests", own[0].id, fault=fault)
                    kept = "Your message is kept, and will be answered" if not child else f"Job {child.id} goes on"
                    outbox.notify_private(
                        self._db, now, own[-1].answer_place, f"{self._safe(reason)}\n\n{kept} after that."
                    )
            if session.blocked != self._safe(reason):
                self._audit(opener, "waiting", reason)
            self._db.update("sessions", session.id, blocked=self._safe(reason), blocked_at=now)
        self._announce(opener)

    def crash(self, opener: Request, cause: str) -> None:
        """Record that the runner was lost in mid-turn. Its requests are offered again, but not for ever."""
        assert opener.session_id
        with self._db.transaction():
            turns.end_all(self._db, opener.session_id, self._clock.now())
            self._db.update("requests", opener.id, crashes=opener.crashes + 1)
            self._audit(opener, "crash", cause)
            if opener.crashes + 1 >= MAX_CRASHES:
                self.fail(opener, f"The agent's sandbox ended {MAX_CRASHES} times on this message: {cause}", "crash")

    def fail(self, opener: Request, reason: str, fault: str) -> None:
        """Give up on this request and on those that joined it."""
        assert opener.session_id
        with self._db.transaction():
            waiting = requests.open_in(self._db, opener.session_id)
            failed = [each for each in waiting if each.id == opener.id or (each.turn_id and may_join(opener, each))]
            if failed:
                if not (opener.kind.scheduled or self._child(opener)):
                    self._notify(opener, self._safe(reason))
                self._db.update("requests", opener.id, fault=fault[:50])
                self._end(opener, failed, Outcome.FAILED, reason)
        self._announce(opener)

    async def _take(self, session: Session, mailbox: Mailbox, row: Outbound) -> None:
        turn = turns.get(self._db, session.id, row.turn)
        if turn and session.sealed:
            row, files = await self._take_sealed(session, row)
            lost: list[str] = []
        else:
            files, lost = await self._take_files(mailbox, row, turn) if turn else ((), [])
        if turn and row.extra.to and not destinations.find(self._db, session.agent_id, row.extra.to):
            caller = caller_behind(self._db, session.id, requests.get(self._db, turn.request_id).message_id)
            await self._host.directory.prepare(caller, ["destinations"])
        await self._db.writable()
        with self._db.transaction():
            self._db.update("sessions", session.id, acknowledged=row.seq)
            opener = requests.get(self._db, turn.request_id) if turn else None
            if turn and opener and opener.outcome is None:  # After /stop, nothing more is said.
                self._apply(session, turn, opener, row, files)
                for problem in lost:
                    requests.note_lost_file(self._db, opener.message_id)
                    self._notify(opener, problem, stand_in="The agent's file could not be sent.")
        for file in row.extra.files:
            mailbox.drop_file(file)
        if opener:
            self._announce(opener)

    async def _take_sealed(self, session: Session, row: Outbound) -> tuple[Outbound, tuple[StoredFile, ...]]:
        """Return a sealed session's row, with the files that the host makes of its work.

        It can send none of its own.
        """
        try:
            return row, await self._host.sealed_work.results(session) if row.kind is OutKind.END else ()
        except UserError as error:
            return replace(row, kind=OutKind.FAIL, text=str(error)), ()

    async def _take_files(
        self, mailbox: Mailbox, row: Outbound, turn: TurnRow
    ) -> tuple[tuple[StoredFile, ...], list[str]]:
        files, lost = [], []
        for file in row.extra.files:
            stored = StoredFile(uuid.uuid4().hex, _plain_name(file.name))
            opener = requests.get(self._db, turn.request_id)
            owner = Owner.of(self._db, opener.user_id, opener.chat_id)
            try:
                if (size := mailbox.file_size(file)) <= MAX_FILE_BYTES:  # A larger one is refused for that.
                    await self._host.quota.room_for_file(owner, size)
                await asyncio.to_thread(mailbox.take_file, file, self._home.files / stored.key)
                self._host.quota.record_file(owner, self._home.files / stored.key)
                files.append(stored)
            except DiskFullError:
                raise
            except UserError as error:
                lost.append(f"The agent's file {stored.name} could not be sent: {error}")
        return tuple(files), lost

    def _apply(
        self, session: Session, turn: TurnRow, opener: Request, row: Outbound, files: tuple[StoredFile, ...]
    ) -> None:
        if row.kind is OutKind.RESET:
            self._notify(opener, "The saved conversation could not be used, so its history was reset.", stand_in="")
        elif row.kind is OutKind.SEND:
            if len(self._say(session, opener, row, files)) >= MAX_REPLIES:
                self.fail(opener, f"The agent was stopped after sending {MAX_REPLIES} messages in one turn.", "limit")
        elif turn.ended_at is None:
            self._finish(session, turn, opener, row, files)

    def _finish(
        self, session: Session, turn: TurnRow, opener: Request, row: Outbound, files: tuple[StoredFile, ...]
    ) -> None:
        asides.post(self._db, self._clock.now(), opener.message_id)
        if row.kind is OutKind.FAIL and row.extra.fault in REPAIRABLE:
            self.block(opener, row.text, row.extra.fault)
            return
        if row.kind is OutKind.FAIL and row.extra.fault == OVER_BUDGET:
            self._wait_for_budget(session, turn, opener, row.text)
            return
        offered = requests.offered_in(self._db, session.id, turn.id)
        taken = [each for each in offered if each.id <= max(row.through, opener.id)]
        requests.assign(self._db, offered[len(taken) :], None)
        if row.kind is OutKind.FAIL:
            self.fail(opener, row.text or "The agent failed, and gave no reason.", row.extra.fault or "agent")
        elif opener.kind is Kind.GATE:
            self._db.update("requests", opener.id, result=self._vault.redact(row.text))
            self._end(opener, taken, Outcome.ANSWERED)
        elif opener.kind is Kind.COMPACT:
            self._notify(opener, "The conversation has been compacted.", stand_in="")
            self._end(opener, taken, Outcome.ANSWERED)
        else:
            said = self._say(session, opener, row, files)
            if session.kind is SessionKind.CHILD:
                self._db.update("requests", opener.id, result=self._vault.redact(row.text.strip()))
            self._end(opener, taken, Outcome.ANSWERED if said else Outcome.NOTHING_TO_SAY)

    def _wait_for_budget(self, session: Session, turn: TurnRow, opener: Request, said: str) -> None:
        """Set the sender's requests aside. `BudgetWaits` tells them, and brings the requests back."""
        stop = budget_stops.get(self._db, opener.id)
        worked = spend.total(self._db, turn.started_at, session_id=session.id).tokens > 0
        if not stop:
            self.fail(opener, said, OVER_BUDGET)
        elif opener.budgets_spent + worked >= MAX_BUDGETS_SPENT:
            reason = (
                f"This was given up: it ran into the budget {MAX_BUDGETS_SPENT} times. Try asking for less at once."
            )
            self.fail(opener, reason, OVER_BUDGET)
        else:
            self._db.update("requests", opener.id, budgets_spent=opener.budgets_spent + worked)
            budget_stops.hold(self._db, opener, stop.words)
            turns.end_all(self._db, session.id, self._clock.now())
            sessions.unblock(self._db, session.id)
            self._audit(opener, "waiting", stop.words)

    def _say(self, session: Session, opener: Request, row: Outbound, files: tuple[StoredFile, ...]) -> list[Message]:
        """Queue the row, unless it is empty or a final text that was just sent. Returns all said to the opener."""
        author = agents.get(self._db, session.agent_id).name
        said = [each for each in messages.agent_replies(self._db, opener.message_id) if each.author == author]
        text, to = self._vault.redact(row.text.strip()), row.extra.to
        is_silent = is_silence if session.kind is SessionKind.SCHEDULED else is_marker
        if row.kind is OutKind.END and is_silent(text):
            text = ""
        if opener.kind is not Kind.REFUSAL:
            text = f"{text}\n\n{session.footer}".strip() if text or files else ""
            to = to or session.destination
        if session.sealed and (row.kind is OutKind.SEND or to):
            self._audit(opener, "delivery", "refused: a review sends nothing")
            return said
        if session.reply_to is not ReplyTo.CHAT and not to:
            return self._keep(opener, text, files)
        caller = caller_behind(self._db, session.id, opener.message_id)
        named = row.extra.to and not destinations.find(self._db, session.agent_id, to)
        target = self._host.directory.find(caller, to) if named else None
        if not (text or files) or not (place := self._place(session, opener, to, target)):
            return said
        # An option is sent back as the words of whoever picks it, so none may be a command to the host.
        offered = (self._vault.redact(option).strip() for option in row.extra.options)
        options = tuple(each.lstrip("/") if command_in(each, addressed=False) else each for each in offered)
        sent = any((each.chat_id, each.text) == (place.chat_id, text) for each in said)
        if files or not (sent and row.kind is OutKind.END and not options):
            now, post = self._clock.now(), external.Post(place, author, text, files, options)
            if (to or session.kind is SessionKind.SCHEDULED) and external.holds(self._db, now, caller, post, target):
                return [*said, messages.get(self._db, opener.message_id)]  # The card stands for what it said.
            message = messages.add(
                self._db,
                now,
                place,
                Role.AGENT,
                text,
                author=author,
                written_in=session.id,
                files=files,
                options=options,
            )
            # What the agent says about a refusal is never reported back to it, or the two might loop.
            outbox.add(self._db, message, None if opener.kind is Kind.REFUSAL else session.id)
            said.append(message)
            if (
                target
                and place.chat_id != opener.chat_id
                and not (caller.actor.task or chats.get(self._db, opener.chat_id).external)
            ):
                readers = "Sent to" if target.chat.direct else "Posted for everyone in"
                asides.add(self._db, opener.answer_place, f"{readers} {quoted(target.name)}.")
        return said

    def _keep(self, opener: Request, text: str, files: tuple[StoredFile, ...] = ()) -> list[Message]:
        """Keep words for a child's parent, who gets them with the answer. Return all that is kept."""
        assert opener.session_id
        if text or files:
            now = self._clock.now()
            messages.add(
                self._db, now, opener.answer_place, Role.EVENT, text, written_in=opener.session_id, files=files
            )
        return messages.kept_words(self._db, opener.session_id, opener.message_id)

    def _child(self, request: Request) -> Session | None:
        """Return the request's session, if that is a child."""
        session = sessions.get(self._db, request.session_id) if request.session_id else None
        return session if session and session.kind is SessionKind.CHILD else None

    def _place(self, session: Session, opener: Request, name: str, target: Target | None) -> Place | None:
        if not name or (target and target.chat.id == opener.chat_id):
            return opener.answer_place
        if target:
            return Place(target.chat.id, reply_to=opener.message_id)
        destination = destinations.find(self._db, session.agent_id, name)
        if destination and destination.chat_id:
            return Place(destination.chat_id, reply_to=opener.message_id)
        self._audit(opener, "delivery", f"refused: {name[:50]!r} is not a destination")
        told = any(each.kind is Kind.REFUSAL for each in requests.open_in(self._db, session.id))
        if not told:
            text = f"Your message to {name[:50]!r} was not sent: `ncl destinations list` shows where you may send. "
            text += "A person is listed once they have a direct chat with you. Correct any claim that it was sent."
            cause = messages.get(self._db, opener.message_id)
            requests.follow_up(self._db, self._clock.now(), session.id, cause, text, Kind.REFUSAL)
        return None

    def _end(self, opener: Request, taken: list[Request], outcome: Outcome, reason: str = "") -> None:
        assert opener.session_id
        now = self._clock.now()
        requests.end(self._db, now, taken, outcome, self._safe(reason))
        turns.end_all(self._db, opener.session_id, now)
        sessions.unblock(self._db, opener.session_id)

    def _notify(self, request: Request, text: str, stand_in: str = outbox.UNANSWERED) -> None:
        """Tell whoever asked. Outsiders get `stand_in`, unless that is empty: then anyone may read the text."""
        if (child := self._child(request)) and child.reply_to is not ReplyTo.CHAT:
            self._keep(request, text)
        elif stand_in:
            outbox.notify_private(self._db, self._clock.now(), request.answer_place, text, stand_in=stand_in)
        else:
            outbox.notify_public(self._db, self._clock.now(), request.answer_place, text)

    def _announce(self, opener: Request) -> None:
        if opener.kind is not Kind.DELEGATION:
            self._channels.show(chats.get(self._db, opener.chat_id), opener.thread, ActivityKind.STATE)
        self._changed()

    def _audit(self, opener: Request, kind: str, detail: str) -> None:
        actor = requests.actor_of(self._db, opener)
        audit.record(self._db, self._clock.now(), actor, kind, self._safe(detail))

    def _safe(self, reason: str) -> str:
        return self._vault.redact(reason)[:MAX_REASON]


def _plain_name(name: str) -> str:
    printable = "".join(character for character in name if character.isprintable())
    return PurePosixPath(printable.replace("\\", "/")).name.lstrip(".")[-150:] or "file"
