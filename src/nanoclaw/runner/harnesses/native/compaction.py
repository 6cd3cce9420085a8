"""Making a conversation smaller. The ground rules are the system prompt, which none of this touches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from nanoclaw.protocol.layout import LONG_PAUSE
from nanoclaw.protocol.link import MAX_CALL_BYTES
from nanoclaw.protocol.model import ModelError, Part
from nanoclaw.runner.harnesses.native.entries import BYTES_PER_TOKEN, Entry, Messages, calls_of, note, text_of
from nanoclaw.runner.harnesses.native.model import Model
from nanoclaw.runner.harnesses.native.transcript import Transcript
from nanoclaw.runner.prompts import prompt
from nanoclaw.runner.text import clip

# Shares of the context window.
COMPACT_AT = 0.8
ENOUGH_ROOM = 0.5  # If removing old tool output gets below this, nothing is summarised.
RECENT_SHARE = 0.2
SUMMARY_SHARE = 0.125
MAX_SUMMARY_TOKENS = 4000

# In tokens. After a long pause, a conversation over the first size is summarised, but for as much as the second.
RESTING_SIZE, RESTING_RECENT = 3000, 800
RESTING_WINDOW = 8000  # Sets the length of that summary.
SMALL_OUTPUT_CHARACTERS, OUTPUT_PREVIEW_CHARACTERS = 1000, 200

MAX_EXCERPTS = 12
MIN_EXCERPT_CHARACTERS = 1000
TOOL_EXCERPT_CHARACTERS = 1000

# Past this many images in a request, Anthropic takes only small ones.
MAX_IMAGES = 20
MAX_IMAGES_BYTES = MAX_CALL_BYTES * 3 // 4


def make_room(transcript: Transcript, model: Model) -> None:
    """Shrink the conversation before a model call, if it is close to a limit."""
    if len(transcript.image_sizes) > MAX_IMAGES or sum(transcript.image_sizes) > MAX_IMAGES_BYTES:
        transcript.replace(without_old_images(transcript.entries))
    # A request that fills the window by itself cannot be shortened, and must not have every step summarised.
    own = sum(entry.weight for entry in transcript.entries[transcript.request_start :] if entry.took)
    if transcript.tokens > max(transcript.window * COMPACT_AT, own + transcript.window * 2 * RECENT_SHARE):
        tokens, recent = transcript.tokens, find_cut(transcript.entries, int(transcript.window * RECENT_SHARE))
        last_reply = max((index for index, entry in enumerate(transcript.entries) if entry.from_model), default=0)
        if tokens - output_weight(transcript.entries[: min(recent, last_reply)]) < transcript.window * ENOUGH_ROOM:
            remove_output(transcript, min(recent, last_reply))
        else:
            compact(transcript, model, transcript.window)


def after_pause(transcript: Transcript, model: Model, pause: str) -> None:
    """Shrink a conversation that the vendor's cache no longer holds, and that every message would pay for in full.

    The request has been taken. The exchange before it is never summarised, since a follow-up is often about that.
    """
    starts = [index for index, entry in enumerate(transcript.entries) if entry.opens] if pause else []
    if len(starts) < 2:
        return
    remove_output(transcript, starts[-1 if pause == LONG_PAUSE else -2])
    if pause == LONG_PAUSE and sum(entry.weight for entry in transcript.entries[: starts[-2]]) > RESTING_SIZE:
        cut = min(find_cut(transcript.entries, RESTING_RECENT), starts[-2])
        with suppress(ModelError):  # It only saves money. The turn's own call reports what is wrong.
            _summarise_before(cut, transcript, model, min(transcript.window, RESTING_WINDOW))


def output_weight(entries: Sequence[Entry]) -> int:
    return sum(len(part.text) // BYTES_PER_TOKEN for entry in entries for part in entry.parts if _is_bulky(part))


def remove_output(transcript: Transcript, before: int) -> bool:
    """Move the large tool results of the entries before an index into files. Return whether there were any."""
    old = transcript.entries[:before]
    if not output_weight(old):
        return False

    def shortened(part: Part) -> Part:
        if not _is_bulky(part):
            return part
        note = prompt("output_removed", path=transcript.keep_output(part.text))
        return replace(part, text=f"{part.text[:OUTPUT_PREVIEW_CHARACTERS]}…\n{note}")

    old = [
        replace(entry, message=entry.message and replace(entry.message, parts=tuple(map(shortened, entry.parts))))
        for entry in old
    ]
    transcript.replace([replace(entry, tokens=0) for entry in (*old, *transcript.entries[before:])])
    return True


def _is_bulky(part: Part) -> bool:
    return part.kind == "tool_result" and len(part.text) > SMALL_OUTPUT_CHARACTERS


def compact(transcript: Transcript, model: Model, window: int, keep_recent: bool = True) -> None:
    """Replace the history by a summary. The open request stays word for word."""
    cut = find_cut(transcript.entries, int(window * RECENT_SHARE)) if keep_recent else len(transcript.entries)
    _summarise_before(cut, transcript, model, window)


def _summarise_before(cut: int, transcript: Transcript, model: Model, window: int) -> None:
    old, recent = transcript.entries[:cut], transcript.entries[cut:]
    request = [entry for entry in old[transcript.request_start :] if entry.took] if transcript.open_ids else []
    if sum(1 for entry in old if entry.message) == len(request):
        return
    archive = transcript.archive_path()
    summary = prompt("summary", summary=_summarise(old, model, window), archive=archive)
    # The host may not have seen the latest ending yet.
    endings = [Entry(ending=entry.ending, settles=entry.settles) for entry in old if entry.ending][-1:]
    kept = [replace(entry, tokens=0) for entry in (*request, *recent)]
    transcript.replace([*endings, Entry(note(summary), window=transcript.window), *kept], archive)


def find_cut(entries: Sequence[Entry], budget: int) -> int:
    """Return where the recent steps begin: within `budget` tokens, in the later half, and never between call and
    result.
    """
    first_reply = next((index for index, entry in enumerate(entries) if entry.from_model), 0)
    cut = len(entries)
    for index in reversed(range(max(first_reply + 1, len(entries) // 2), len(entries))):
        budget -= entries[index].weight
        if budget < 0:
            break
        if entries[index].from_model or entries[index].opens:
            cut = index
    return cut


def without_old_images(entries: Sequence[Entry]) -> list[Entry]:
    """Drop old images. Half of what is allowed is kept, so that the following requests can append again."""
    number, size = MAX_IMAGES // 2, MAX_IMAGES_BYTES // 2
    kept = []
    for entry in reversed(entries):
        parts = []
        for part in reversed(entry.parts):
            if part.kind == "image":
                number, size = number - 1, size - len(part.text)
            gone = part.kind == "image" and min(number, size) < 0
            parts.append(Part("text", prompt("image_removed")) if gone else part)
        kept.append(replace(entry, message=entry.message and replace(entry.message, parts=tuple(parts[::-1]))))
    return kept[::-1]


def _summarise(entries: Sequence[Entry], model: Model, window: int) -> str:
    tokens = max(100, min(MAX_SUMMARY_TOKENS, int(window * SUMMARY_SHARE)))
    request = Entry(note(prompt("summarise", words=tokens // 3)))
    # Room for more than was asked for: only a model that rambles is cut.
    limit = tokens * 4
    try:
        # With the same system prompt, tools and messages, the vendor's cache serves nearly all of this.
        reply = model.ask(Messages([*entries, request]), show=False).message
        if text_of(reply) and not calls_of(reply):
            return clip(text_of(reply), limit)
    except ModelError as error:
        if error.fault.repairable:
            raise
    summariser, text = model.without_tools(prompt("summariser")), as_text(entries)
    size = max(MIN_EXCERPT_CHARACTERS, window * BYTES_PER_TOKEN // 2)
    while True:
        try:
            return _summarise_excerpts(text, size, request, summariser, min(limit, size // 2))
        except ModelError as error:
            size = min(size, len(text)) // 2
            if error.fault.repairable or size < MIN_EXCERPT_CHARACTERS // 2:
                raise


def _summarise_excerpts(text: str, size: int, request: Entry, model: Model, limit: int) -> str:
    """Summarise a history that no longer fits.

    One that is many windows long loses its middle, to end in bounded time.
    """
    text, summary = clip(text, size * MAX_EXCERPTS), ""
    for start in range(0, len(text), size):
        excerpt = text[start : start + size]
        material = Entry(note(prompt("excerpt", summary=summary or "(nothing)", excerpt=excerpt)))
        reply = model.ask(Messages([material, request]), show=False)
        summary = clip(text_of(reply.message) or f"{summary}\n{excerpt}", limit)
    return summary


def as_text(entries: Sequence[Entry]) -> str:
    lines = []
    for entry in entries:
        for part in entry.parts:
            if part.kind == "text":
                lines.append(f"{'assistant' if entry.from_model else 'user'}: {part.text}")
            elif part.kind in ("tool_call", "tool_result"):
                lines.append(f"{part.kind} {part.tool}: {clip(part.text, TOOL_EXCERPT_CHARACTERS)!r}")
    return "\n".join(lines)
