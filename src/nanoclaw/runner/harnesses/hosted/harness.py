"""Keeps the host's promises around a program that knows nothing of them."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Protocol

from nanoclaw.protocol.layout import Profile
from nanoclaw.protocol.mailbox import Extra, InKind, OutKind
from nanoclaw.protocol.model import Fault, Part
from nanoclaw.protocol.silence import is_silence
from nanoclaw.protocol.vendor import find_fault
from nanoclaw.runner.answer import NO_ANSWER, owes_answer, whole_answer
from nanoclaw.runner.handover import recent_exchanges
from nanoclaw.runner.harnesses.hosted.ledger import Ledger
from nanoclaw.runner.harnesses.hosted.process import Ended
from nanoclaw.runner.harnesses.hosted.shells import Shells
from nanoclaw.runner.harnesses.hosted.tools import BACKGROUND_BASH, PROGRAMS_OWN, ToolsByServer
from nanoclaw.runner.harnesses.hosted.work import Work
from nanoclaw.runner.images import parts_of
from nanoclaw.runner.link import Link
from nanoclaw.runner.paths import Paths
from nanoclaw.runner.prompts import prompt
from nanoclaw.runner.text import clip
from nanoclaw.runner.tools.catalog import Supply
from nanoclaw.runner.turn import Ending, Turn

LONG_CONVERSATION = 20_000  # In tokens. A shorter one is not refused for its length, so a summary would not help.
REFUSED = (Fault.REJECTED, Fault.TOO_LONG)  # The faults that the conversation itself may have caused.
WORDS = {
    Fault.TOO_LONG: "The conversation is too long for the model. Send /compact or /clear.",
    Fault.REJECTED: 'The model refused the request: "{said}". If it keeps doing so, send /clear.',
    Fault.UNAVAILABLE: 'The model gave no whole answer: "{said}". Wait a little.',
    Fault.QUOTA: 'The account is over its limit: "{said}". Add credit, or wait until the limit resets.',
}


class Failure(Exception):
    """The program gave up on a turn. Where the gateway has left its verdict in `said`, that counts."""

    def __init__(self, fault: Fault, said: str) -> None:
        self.code, words = find_fault(said) or (fault.value, WORDS[fault].format(said=clip(said, 300)))
        super().__init__(words)

    def ending(self, turn: Turn) -> Ending:
        return Ending(OutKind.FAIL, str(self), turn.through, Extra(fault=self.code))


class Lost(Exception):
    """The program cannot take up the saved conversation."""


@dataclass(frozen=True)
class Setup:
    """What a program is started with. When any of it changes, the program is started anew."""

    paths: Paths
    profile: Profile
    instructions: str
    by_server: ToolsByServer


class Program(Protocol):
    @property
    def alive(self) -> bool: ...

    def open(self, work: Work) -> None:
        """Start the program, or raise Lost."""

    def converse(self, work: Work, parts: Sequence[Part]) -> str:
        """Run a turn and return its final text, or raise Failure. `work` is told when it `began`."""

    def undo(self, work: Work, attempt: str) -> None:
        """Take an attempt out of the conversation, if it got there."""

    def compact(self, work: Work) -> None: ...

    def close(self) -> None: ...


class HostedHarness:
    """A harness that runs a vendor's program.

    `start` takes the conversation to resume, which is empty for a new one.
    """

    def __init__(self, name: str, start: Callable[[Setup, str], Program], paths: Paths, link: Link) -> None:
        self._start = start
        self._paths = paths
        self._link = link
        self._file = paths.session / name / "ledger.json"
        self._supply = Supply(paths.context, link)
        self._ledger = Ledger()
        self._shells = Shells()
        self._running: tuple[Setup, Program] | None = None

    def run(self, turn: Turn) -> Ending:
        try:
            self._ledger = ledger = self._ledger if self._running else Ledger.load(self._file)
        except ValueError:
            self._ledger = ledger = Ledger(note=recent_exchanges(self._link))
            turn.reset(f"{self._file} is damaged.")
        if ledger.ending and turn.first.id in ledger.settled:
            return ledger.ending
        tools, missing = self._supply.offer(turn.profile)
        offered = [*(tool for tool in tools if tool not in PROGRAMS_OWN), BACKGROUND_BASH]
        work = Work(turn, self._link, offered, self._paths.work, ledger, self._save)
        self._shells.begin(work)
        setup = Setup(self._paths, turn.profile, "\n".join(filter(None, [turn.instructions, missing])), work.by_server)
        try:
            return self._compact(setup, work) if turn.first.kind is InKind.COMPACT else self._converse(setup, work)
        except Failure as failure:
            if work.calls and turn.profile.attended and (text := whole_answer(turn, work.said, "")):
                turn.send(text)  # What it wrote beside its calls. No later attempt would know of it.
            return failure.ending(turn)
        except Ended as error:
            sys.exit(str(error))  # The host starts another sandbox, and gives up after a few.

    def _converse(self, setup: Setup, work: Work) -> Ending:
        ledger, turn = self._ledger, work.turn
        parts = work.news()
        program = self._program(setup, work)
        if ledger.open and not any(row.id in ledger.open for row in work.rows):
            ledger.undo, ledger.note = "", prompt("stopped")
        self._tidy(program, work)
        ledger.open = [row.id for row in work.rows]
        try:
            final = self._ask(setup, work, [*_notes(ledger.note), *parts, *_notes(turn.first.resume)])
        except Failure as failure:
            if failure.code in REFUSED:  # Left in, it would make every later turn fail.
                ledger.undo, ledger.note = work.attempt, prompt("request_removed", calls=_calls(work))
                self._settle(work, failure.ending(turn))
            raise
        text = self._whole_answer(setup, work, final)
        question = work.question
        ledger.undo, ledger.answered = "", True
        ledger.note = prompt("question_sent", question=question.text) if question else ""
        if work.passed:
            ledger.note = prompt("turn_passed", result=work.passed)
        if text is None:
            return self._settle(work, Ending(OutKind.FAIL, NO_ANSWER, turn.through))
        options = question.options if question else ()
        return self._settle(work, Ending(OutKind.END, text, turn.through, Extra(options=options)))

    def _whole_answer(self, setup: Setup, work: Work, final: str) -> str | None:
        """Return all that the model wrote for the person. None if it owes an answer, even when asked once more."""

        def written(final: str) -> str:
            return whole_answer(work.turn, work.said, work.question.text if work.question else final.strip())

        text = written(final)
        if text or work.passed or not owes_answer(work.turn, work.said, final, reasoned=work.reasoned):
            return text
        final = self._program(setup, work).converse(work, _notes(prompt("no_answer")))
        if final.strip() and is_silence(final):
            return ""
        return written(final) or ("" if work.turn.sent else None)

    def _ask(self, setup: Setup, work: Work, parts: Sequence[Part]) -> str:
        try:
            return self._program(setup, work).converse(work, parts)
        except Failure as failure:
            if failure.code not in REFUSED or not self._ledger.answered:
                raise
        if self._ledger.tokens > LONG_CONVERSATION and (final := self._after_summary(setup, work)) is not None:
            return final
        # Only if the request passes by itself was the history at fault.
        before, attempt = copy(self._ledger), work.attempt
        self._forget()
        try:
            return self._start_anew(setup, work, _once_more(work))
        except Failure as failure:
            if failure.code in REFUSED:
                self._forget()
                self._ledger.conversation, self._ledger.answered, work.attempt = before.conversation, True, attempt
            raise
        finally:
            if not self._ledger.answered:
                work.turn.reset("The model refused the saved conversation.")

    def _after_summary(self, setup: Setup, work: Work) -> str | None:
        """Have the program compact the conversation, and ask again. None if either is refused."""
        program, said = self._program(setup, work), list(work.said)
        try:
            self._tidy(program, work)
            try:
                program.compact(work)
            finally:
                work.said = said  # A summary is not for the person.
            self._ledger.tokens = 0
            return program.converse(work, _once_more(work))
        except Failure as failure:
            if failure.code not in REFUSED:
                raise
            return None

    def _start_anew(self, setup: Setup, work: Work, parts: Sequence[Part]) -> str:
        """Ask in a new conversation that opens with the last exchanges, unless the model refuses those too."""
        if recent := recent_exchanges(self._link):
            try:
                return self._program(setup, work).converse(work, [*_notes(recent), *parts])
            except Failure as failure:
                if failure.code not in REFUSED or not self._ledger.undo:  # Nothing that it did is done again.
                    raise
            self._forget()
        return self._program(setup, work).converse(work, parts)

    def _compact(self, setup: Setup, work: Work) -> Ending:
        if self._ledger.answered:
            self._tidy(program := self._program(setup, work), work)
            program.compact(work)
        return Ending(OutKind.END, "", work.turn.through)

    def _tidy(self, program: Program, work: Work) -> None:
        """Drop an attempt that did nothing.

        A long outage brings a request back many times, and the conversation should hold it once.
        """
        if self._ledger.undo:
            program.undo(work, self._ledger.undo)
            self._ledger.undo = ""

    def _program(self, setup: Setup, work: Work) -> Program:
        if self._running and self._running[0] == setup and self._running[1].alive:
            return self._running[1]
        self._stop()
        if self._ledger.conversation:
            with suppress(Lost):
                return self._open(setup, work)
            if self._ledger.answered:
                work.turn.reset("The saved conversation could not be read.")
                self._ledger.note = recent_exchanges(self._link)
            self._forget()
        return self._open(setup, work)

    def _open(self, setup: Setup, work: Work) -> Program:
        self._file.parent.mkdir(exist_ok=True)
        program = self._start(setup, self._ledger.conversation)
        self._running = setup, program
        program.open(work)
        return program

    def _forget(self) -> None:
        self._stop()
        self._ledger.conversation, self._ledger.undo, self._ledger.answered = "", "", False

    def _stop(self) -> None:
        if self._running:
            self._running[1].close()
        self._running = None

    def _settle(self, work: Work, ending: Ending) -> Ending:
        """Save the turn's ending before the host hears of it, so that a request that comes back gets the same one."""
        self._ledger.open, self._ledger.settled, self._ledger.ending = [], [row.id for row in work.rows], ending
        self._save()
        return ending

    def _save(self) -> None:
        self._ledger.save(self._file)


def _notes(*texts: str) -> list[Part]:
    return [Part("text", text) for text in texts if text]


def _once_more(work: Work) -> list[Part]:
    """Return the turn's requests, with the calls that were already made for them."""
    done = prompt("calls_made", calls=_calls(work)) if work.calls else ""
    return [*(part for row in work.rows for part in parts_of(row)), *_notes(work.turn.first.resume, done)]


def _calls(work: Work) -> str:
    return clip("\n".join(work.calls), 3000) or "none"
