"""Puts a turn's answer together, so that what the model wrote for the person reaches them."""

import re
from collections.abc import Sequence

from nanoclaw.protocol.silence import is_marker, is_silence
from nanoclaw.runner.turn import Turn

NO_ANSWER = "The model thought about this but wrote no answer, though it was asked twice. Try putting it another way."
MAX_ANNOUNCEMENT = 200
_OPENING = r"(?i)(?:(?:ok(?:ay)?|sure|alright|now|first|next|then|great|good|perfect)[,.!]? )*"
_WORDS = r"(?: [\w'\u2019`/.~-]*[\w`/])*"
_BUSY = r"(?:checking|looking|searching|reading|running|fetching|trying)"
# A sentence that only says what the model is about to do. Any other may be the answer.
_ANNOUNCEMENT = (
    rf"{_OPENING}(?:(?:one moment|let's see|{_BUSY})[.:!…]*|{_BUSY}{_WORDS}(?:\.\.\.|…)"
    rf"|(?:let me (?:now |first |quickly )?(?:see|try|start|use|open|get|save)\b{_WORDS}"
    r"|(?:let me|i(?:'ll|\u2019ll| will|'m going to| need to)) (?:now |first |quickly )?"
    rf"(?:check|look|search|read|run|fetch|find|take a look)\b{_WORDS})[.:!…]*)"
)
# "Checking the feed." may be a step, and "Checking the oil prevents damage." an answer.
_LIKELY_STEP = rf"{_OPENING}{_BUSY} (?:the|your|for|at|up|if|whether)\b{_WORDS}[.:!]*"
# With a figure, a time or a reason, even an announcement tells the person something.
_NEWS = (
    r"(?i)\d|\b(?:but|because|since|though|although|so|when|once|after|every|each|later|tonight|tomorrow|daily|hourly"
    r"|weekly|(?:mon|tues|wednes|thurs|fri|satur|sun)day|next (?:week|month))\b"
)


def whole_answer(turn: Turn, earlier: Sequence[str], final: str) -> str:
    """Return the final text, after whatever the model wrote beside its tool calls and has not said again."""
    attended = turn.profile.attended
    if final and is_silence(final) and not attended:
        return final
    steps = (_ANNOUNCEMENT,) if attended or final else (_ANNOUNCEMENT, _LIKELY_STEP)  # No text is a task's silence.
    kept = [final] if final and not is_marker(final) else []
    for text in reversed(earlier):
        silent = not text.strip() or is_marker(text) if attended else is_silence(text)
        repeated = any(_spaced(text) in _spaced(later) for later in (*kept, *turn.sent))
        if not (silent or repeated or _announces(text, steps)):
            kept.insert(0, text)
    return "\n\n".join(kept)


def owes_answer(turn: Turn, earlier: Sequence[str], final: str, *, reasoned: bool) -> bool:
    """Whether a turn that ended with no words has failed to answer, rather than chosen silence.

    `earlier` is what `whole_answer` left out, which may have been meant as the answer. So may a `final` SILENT.
    """
    asked = (turn.profile.direct or is_marker(final)) and any(mark in turn.first.text for mark in "?\uff1f\u061f")
    unfinished = not is_marker(final) and (reasoned or not all(map(is_silence, earlier)))
    return turn.profile.attended and not turn.sent and (asked or unfinished)


def _spaced(text: str) -> str:
    """Return a text in a form in which only whole words match: "No" is not said again by "Noted"."""
    return f" {' '.join(text.split())} "


def _announces(text: str, patterns: Sequence[str]) -> bool:
    plain = len(text) <= MAX_ANNOUNCEMENT and not re.search(_NEWS, text)
    return plain and any(re.fullmatch(pattern, text) for pattern in patterns)
