"""The native loop: ask the model, run its tools, and again until it has an answer."""

from dataclasses import replace
from pathlib import Path

from nanoclaw.protocol.mailbox import Extra, InKind, OutKind
from nanoclaw.protocol.model import ModelError, ModelReply, Part
from nanoclaw.protocol.silence import is_silence
from nanoclaw.runner.answer import NO_ANSWER, owes_answer, whole_answer
from nanoclaw.runner.handover import recent_exchanges
from nanoclaw.runner.harnesses.native import intake
from nanoclaw.runner.harnesses.native.compaction import after_pause, compact
from nanoclaw.runner.harnesses.native.entries import BYTES_PER_TOKEN, Entry, calls_of, note, result_of, text_of, user
from nanoclaw.runner.harnesses.native.model import Model, storable
from nanoclaw.runner.harnesses.native.recovery import next_reply, without_request
from nanoclaw.runner.harnesses.native.refused_tools import ModelWithServers
from nanoclaw.runner.harnesses.native.transcript import Transcript, Unreadable
from nanoclaw.runner.link import Link, LinkError
from nanoclaw.runner.paths import Paths
from nanoclaw.runner.prompts import prompt
from nanoclaw.runner.tools.catalog import Supply
from nanoclaw.runner.tools.tool import Context, Result
from nanoclaw.runner.tools.toolbox import Toolbox
from nanoclaw.runner.turn import Ending, Turn

MAX_REPEATS = 10
MAX_OUTPUT_BYTES = 30_000
OUTPUT_SHARE = 0.125

CUT_OFF = "(The reply reached the model's length limit. Ask me to continue for the rest.)"
REPEATING = "The model kept repeating the same tool calls with the same results, so it was stopped. Try rephrasing."


class NativeHarness:
    def __init__(self, paths: Paths, link: Link) -> None:
        self._paths = paths
        self._link = link
        self._transcript: Transcript | None = None
        self._supply = Supply(paths.context, link)

    def run(self, turn: Turn) -> Ending:
        self._transcript = self._transcript or self._load(turn)
        if ending := self._transcript.endings.get(turn.first.id):
            return ending
        tools, missing = self._supply.offer(turn.profile)
        toolbox = Toolbox(tools, self._link)
        instructions = "\n".join(filter(None, [turn.instructions, missing]))
        model = ModelWithServers(self._link, instructions, toolbox.specs, self._supply.leave_out)
        return Loop(turn, self._transcript, model, toolbox, self._paths.work).run()

    def _load(self, turn: Turn) -> Transcript:
        try:
            return Transcript(self._paths.session)
        except Unreadable as error:
            turn.reset(str(error))
            turn.preface = turn.preface or recent_exchanges(self._link)
            return Transcript(self._paths.session)


class Loop:
    """The work of one turn."""

    def __init__(self, turn: Turn, transcript: Transcript, model: Model, toolbox: Toolbox, folder: Path) -> None:
        self._turn = turn
        self._transcript = transcript
        self._model = model
        self._toolbox = toolbox
        self._folder = folder
        self._said: list[str] = []  # What the model wrote beside its tool calls.
        self._reminded = False  # It has been told that it wrote no answer.
        self._seen: set[int] = set()
        self._repeats = 0  # Calls in a row that this turn had already made, with the same result.

    def run(self) -> Ending:
        intake.close_calls(self._transcript)
        compacting = self._turn.first.kind is InKind.COMPACT
        try:
            return self._compact() if compacting else self._converse()
        except LinkError as error:
            return self._ending(OutKind.FAIL, str(error), Extra(fault=error.code))
        except ModelError as error:
            if error.fault.repairable or compacting:
                return self._ending(OutKind.FAIL, str(error), Extra(fault=error.fault.value))
            ending = self._fail(str(error), error.fault.value)
            self._transcript.replace([*without_request(self._transcript), self._settling(Entry(), ending)])
            return ending

    def _converse(self) -> Ending:
        intake.begin(self._transcript, self._turn.take() or [self._turn.first])
        request = self._transcript.entries[self._transcript.request_start :]
        self._said = [text_of(entry.message) for entry in request if entry.message and entry.from_model]
        after_pause(self._transcript, self._model, self._turn.profile.pause)
        while self._repeats < MAX_REPEATS:
            reply = next_reply(self._transcript, self._model, self._turn)
            entry = Entry(storable(reply.message), tokens=reply.tokens, window=reply.context_window)
            if not calls_of(reply.message):
                if ending := self._answer(reply):
                    return self._close(entry, ending)
                self._transcript.append(Entry(note(prompt("no_answer"))))
                continue
            self._said.append(text_of(reply.message))
            self._transcript.append(entry)
            if question := self._run_calls(reply):
                return question
            if rows := self._turn.take():
                intake.add(self._transcript, rows)
                self._repeats = 0
        return self._close(Entry(note(prompt("stopped"))), self._fail(REPEATING))

    def _answer(self, reply: ModelReply) -> Ending | None:
        """Return the ending for a reply without calls, or None if the model is to be asked once more."""
        text = text_of(reply.message)
        if self._reminded and text and is_silence(text):
            return self._ending(OutKind.END, "")
        if answer := whole_answer(self._turn, self._said, text):
            return self._ending(OutKind.END, f"{answer}\n\n{CUT_OFF}" if reply.cut_off else answer)
        if self._reminded and not self._turn.sent:
            return self._ending(OutKind.FAIL, NO_ANSWER)
        reasoned = any(part.kind == "thinking" for part in reply.message.parts)
        if not owes_answer(self._turn, self._said, text, reasoned=reasoned):
            return self._ending(OutKind.END, CUT_OFF if reply.cut_off else "")
        self._reminded = True
        return None

    def _fail(self, reason: str, fault: str = "") -> Ending:
        """End a turn that will not be taken up again. What the model has written for the person still goes to them."""
        if self._turn.profile.attended and (text := whole_answer(self._turn, self._said, "")):
            self._turn.send(text)
        return self._ending(OutKind.FAIL, reason, Extra(fault=fault))

    def _run_calls(self, reply: ModelReply) -> Ending | None:
        """Returns an ending if one of the calls asks the person a question, or makes way for someone else."""
        calls = calls_of(reply.message)
        for number, call in enumerate(calls, 1):
            rest = calls[number:]
            cut_off = reply.cut_off and not rest
            result = Result(prompt("call_cut_off"), ok=False) if cut_off else self._run_call(call)
            parts = [result_of(call, result.text), *result.images]
            if result.question or result.overtaken:
                parts += [result_of(skipped, prompt("call_not_started")) for skipped in rest]
            if question := result.question:
                text = whole_answer(self._turn, self._said, question.text)
                ending = self._ending(OutKind.END, text, Extra(options=question.options))
                return self._close(Entry(user(*parts)), ending)
            self._transcript.append(Entry(user(*parts)))
            if result.overtaken:
                break
            if rest:
                self._transcript.sync()  # Or "never started" could be untrue after a power cut.
            self._count_repeat(hash((call.tool, "" if cut_off else call.text, result)))
        return None

    def _run_call(self, call: Part) -> Result:
        limit = min(MAX_OUTPUT_BYTES, int(self._transcript.window * OUTPUT_SHARE * BYTES_PER_TOKEN))
        return self._toolbox.run(call, Context(self._turn, self._folder, limit))

    def _count_repeat(self, step: int) -> None:
        self._repeats = self._repeats + 1 if step in self._seen else 0
        self._seen.add(step)

    def _compact(self) -> Ending:
        compact(self._transcript, self._model, self._transcript.window, keep_recent=False)
        ending = self._ending(OutKind.END, "")
        self._transcript.append(Entry(ending=ending, settles=(self._turn.first.id,)))
        return ending

    def _ending(self, kind: OutKind, text: str, extra: Extra | None = None) -> Ending:
        return Ending(kind, text, self._turn.through, extra or Extra())

    def _settling(self, entry: Entry, ending: Ending) -> Entry:
        return replace(entry, ending=ending, settles=tuple(sorted(self._transcript.open_ids)))

    def _close(self, entry: Entry, ending: Ending) -> Ending:
        """Save the turn's ending before the host hears of it, so that a request that comes back gets the same one."""
        self._transcript.append(self._settling(entry, ending))
        return ending
