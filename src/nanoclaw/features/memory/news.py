"""Keeps each participant's transcript up to date with memory, without costing it the vendor's prompt cache.

Its section of AGENTS.md is a snapshot. What changes later comes as news with the next message.
"""

from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

from nanoclaw.core.home import Home, refresh_file
from nanoclaw.core.model_names import is_small
from nanoclaw.core.sessions.additions import MessageAdditions, Prompt, TurnContext
from nanoclaw.core.store import messages
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import Message
from nanoclaw.core.store.requests import Kind, Outcome, Request
from nanoclaw.features.memory import folders
from nanoclaw.features.memory import store as stored
from nanoclaw.features.memory.folders import Contents
from nanoclaw.features.memory.hand_edits import with_true_descriptions
from nanoclaw.features.memory.readable_folders import message_folders, session_folders
from nanoclaw.features.memory.section import budget_for, entry, listing, prompt
from nanoclaw.features.memory.store import View

CACHE_LIFETIME = timedelta(hours=1)
MAX_NEWS_BYTES = 8 * 1024
PERSONAL_BUDGET = 3 * 1024
REPEAT_EVERY = 5  # Turns. A harness may summarise news away, and does not tell the host when it does.


def snapshot_file(home: Home, session_id: SessionId) -> Path:
    """Return the file of the shared notes as they stood when the session's latest turn began. No sandbox sees it."""
    return home.sessions / str(session_id) / "memory-before.md"


def with_memory(context: TurnContext, whole: Prompt) -> Prompt:
    """Append the notes to AGENTS.md."""
    scope, model = context.scope, context.scope.model(context.settings.model)
    memory = tuple(
        with_true_descriptions(context.home, context.db, folders.read_and_index(context.home, each))
        for each in session_folders(context.home, scope)
    )
    budget, small = budget_for(model, context.settings), is_small(model, context.settings)
    shared = tuple(contents for contents in memory if contents.folder.scope.shared)
    # A small model repeats a frame rather than heed it, and a gate has no model.
    if context.opener.kind is not Kind.GATE and not small:
        basis = f"{model} {budget} {[str(contents.folder.path) for contents in memory]} {whole.for_session}"
        section = _section_for(context, memory, budget, sha256(basis.encode()).hexdigest())
    else:
        section = listing(memory, budget).text

    def document(instructions: str, notes: str) -> str:
        return "\n".join([instructions, *(f"{part}\n" for part in ("" if small else prompt("memory"), notes) if part)])

    standing = listing(shared, budget).text
    if context.opener.turn_id is None:  # In case the turn asks for a review.
        refresh_file(snapshot_file(context.home, scope.session.id), standing.encode(), durable=False)
    return Prompt(document(whole.for_session, section), document(whole.for_anyone, standing))


def with_notes(context: TurnContext, request: Request, message: Message) -> MessageAdditions:
    """Put the session's news before a message and, among other people, what its sender taught there."""
    personal = tuple(
        with_true_descriptions(context.home, context.db, folders.read(each))
        for each in message_folders(context.home, context.scope)
    )
    notes = [stored.news(context.db, context.scope.session.id, request.id)]
    if any(contents.usable for contents in personal):
        notes.append(f"{prompt('personal')}\n{listing(personal, PERSONAL_BUDGET).text}")
    return MessageAdditions(before=list(filter(None, notes)))


def _section_for(context: TurnContext, memory: tuple[Contents, ...], budget: int, basis: str) -> str:
    """Return the participant's snapshot, and store the news for the request that opens the turn."""
    db, opener, participant = context.db, context.opener, context.participant.number
    assert opener.session_id
    view, version = stored.view(db, opener.session_id, participant), " ".join(contents.version for contents in memory)
    if view and (view.basis, view.version) == (basis, version) and not (view.told or view.renewed):
        return view.section
    checksums = {key: value for contents in memory for key, value in contents.checksums.items()}
    snapshot = View(basis, version, listing(memory, budget).text)
    if view is None:
        stored.save(db, opener.session_id, participant, snapshot, checksums)
        return snapshot.section
    known, last = stored.known(db, opener.session_id, participant), stored.last_turn(db, opener.session_id, participant)
    heard = last and last.outcome in (Outcome.ANSWERED, Outcome.NOTHING_TO_SAY) and last.kind is not Kind.COMPACT
    view = replace(view, renewed=False) if heard else replace(view, repeat_in=0)
    now = messages.get(db, opener.message_id).created_at
    cold = last is None or last.kind is Kind.COMPACT or now - last.progress_at > CACHE_LIFETIME
    forgotten = (known | view.told).keys() - checksums.keys()
    after = _told(view, known, memory, version)
    if cold or forgotten or view.basis != basis or after.told_bytes > MAX_NEWS_BYTES:
        after, known = replace(snapshot, renewed=bool(view.told or view.renewed or forgotten)), checksums
    elif opener.kind is Kind.COMPACT:  # It has no message to carry news, and the next turn takes a snapshot.
        return view.section
    news = "\n".join(filter(None, [prompt("renewed") if after.renewed else "", after.news]))
    if opener.turn_id:  # A harness that took this request before does not read it again.
        after = replace(after, repeat_in=0)
    stored.save(db, opener.session_id, participant, replace(after, news=news, request_id=opener.id), known)
    return after.section


def _told(view: View, known: dict[str, int], memory: tuple[Contents, ...], version: str) -> View:
    """Return the view after one more turn, with that turn's news."""
    repeat = view.repeat_in <= 1
    heard, told, lines = known | view.told, dict(view.told), []
    for contents in memory:
        entries = []
        for note, key in zip(contents.usable, contents.checksums, strict=True):
            if heard.get(key) != note.checksum or (repeat and key in told):
                told[key] = note.checksum
                entries.append(entry(note))
        lines += [f"In scope {contents.folder.scope}:", *entries] if entries else []
    news = "\n".join([prompt("news"), *lines]) if lines else ""
    size, repeat_in = view.told_bytes + len(news.encode()), REPEAT_EVERY if repeat else view.repeat_in - 1
    return replace(view, version=version, told=told, told_bytes=size, repeat_in=repeat_in, news=news)
