"""Finds whom `ncl history forget` means, and takes their passages out of the archive for good."""

from datetime import datetime

from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.forgetting import AMONG, LABEL, Forgetting, Target
from nanoclaw.core.store.retirement import Retirement
from nanoclaw.features.recall.store import archive, meaning
from nanoclaw.features.recall.words import fold


def chat_called(db: Database, name: str) -> Target:
    known = db.run(f"SELECT chat, name FROM rooms WHERE chat != '' UNION SELECT {LABEL}, name FROM chats").fetchall()
    found = {label for label, _ in known if label == name} or {
        label
        for label, called in known
        if fold(name).lstrip("#") in (fold(called).lstrip("#"), label.partition(":")[2])
    }
    if len(found) > 1:
        raise InvalidError(f"Several chats are called {name!r}: {', '.join(sorted(found))}. Name one of these.")
    if not found:
        raise NotFoundError(f"There is no chat {name!r}. Name it as `ncl recall` shows it, or as CHANNEL:ID.")
    return Target(chats=tuple(found))


def person_called(db: Database, name: str) -> Target:
    """Find a person by their whole name, or as CHANNEL:ID."""
    linked = "SELECT name, channel || ':' || handle, user_id FROM identities JOIN users ON users.id = user_id"
    identities = db.run(linked).fetchall()
    user_of = {handle: user_id for _, handle, user_id in identities}
    archived = "SELECT sender, handle FROM passages UNION SELECT sender, handle FROM recalled"
    known = {*db.run(archived), *((called, handle) for called, handle, _ in identities)}
    found = {(called, handle) for called, handle in known if name == handle or fold(called) == fold(name)}
    people = {user_of.get(handle, handle) for _, handle in found if handle}
    if len(people) > 1:
        handles = ", ".join(sorted({handle for _, handle in found if handle}))
        raise InvalidError(f"Several people are called {name!r}: {handles}. Name one of these.")
    if not found and not db.value("SELECT 1 FROM forgotten WHERE name IN (?, ?)", name, fold(name)):
        raise NotFoundError(f"Nobody is called {name!r}. Give the whole name, as `ncl recall` shows it.")
    theirs = {(called, handle) for called, handle in known if user_of.get(handle, handle) in people}
    names = {fold(called) for called, _ in found | theirs}
    query = f"""SELECT {LABEL} FROM chats WHERE direct AND user_id {AMONG}
                UNION SELECT chat FROM rooms WHERE owner_id {AMONG}"""
    direct = db.run(query, list(people), list(people))
    return Target(
        chats=tuple(row[0] for row in direct),
        handles=tuple({handle for _, handle in theirs}),
        names=tuple({called for called, _ in known if fold(called) in names}),
    )


def count(db: Database, target: Target) -> int:
    return int(db.value(f"SELECT count(*) FROM passages WHERE {passages_of(target).sql}", *passages_of(target).values))


def bar_return(db: Database, target: Target, now: datetime) -> None:
    """Keep a forgotten person's old words from being imported again. What they say from now on is archived as usual."""
    latest = db.value(f"SELECT max(time) FROM passages WHERE {passages_of(target).sql}", *passages_of(target).values)
    until = max(now, datetime.fromisoformat(latest)) if latest else now
    with db.transaction():
        for kind, names in {"chat": target.chats, "handle": target.handles, "sender": map(fold, target.names)}.items():
            for name in names:
                query = "INSERT INTO forgotten VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET until = max(until, ?3)"
                db.run(query, kind, name, until)


def passages_of(target: Target) -> Condition:
    """Return the condition for a target's passages. It also fits the table `recalled`."""
    sql = f"""room_id IN (SELECT id FROM rooms WHERE chat {AMONG})
              OR handle {AMONG} OR (handle = '' AND sender {AMONG})"""
    live = f"message_id IN (SELECT id FROM messages WHERE {target.messages.sql})"
    return Condition(f"{sql} OR {live}", (target.chats, target.handles, target.names, *target.messages.values))


def forget(run: Forgetting) -> None:
    db, theirs, their_messages = run.db, passages_of(run.target), run.target.messages
    bar_return(db, run.target, run.now)
    archive.remove(db, theirs)
    run.sessions |= {row[0] for row in db.run(f"SELECT session_id FROM recalled WHERE {theirs.sql}", *theirs.values)}

    def finish() -> None:
        query = f"DELETE FROM unarchived WHERE message_id IN (SELECT id FROM messages WHERE {their_messages.sql})"
        db.run(query, *their_messages.values)
        db.run("INSERT INTO passage_index (passage_index) VALUES ('optimize')")  # Its old segments hold deleted text.
        meaning.forget_traces(db)

    run.afterwards.append(finish)


def retire(db: Database, leaving: Retirement) -> None:
    """Take a chat's past out of recall."""
    query = """UPDATE rooms SET retired = 1, origin = 'retired ' || id
               WHERE origin GLOB 'live ' || coalesce(?, '*') || ' ' || ? || ' ??'"""
    db.run(query, leaving.agent_id, leaving.chat.id)
