"""Removes a person's or a chat's text from the core's tables. Each feature's manifest names how its own are done.

Each step can be repeated, and finds its work by ids that stay. So a run that was interrupted is simply run again.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from nanoclaw.core.errors import UserError
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import audit, sessions
from nanoclaw.core.store.chats import Chat
from nanoclaw.core.store.database import EARLIER_FORMATS, Condition, Database
from nanoclaw.core.store.ids import SessionId

REASON = "its history was forgotten"
CHECKPOINT_SECONDS = 30


AMONG = "IN (SELECT value FROM json_each(?))"


LABEL = "channel || ':' || address"


_CHANNEL = "(SELECT channel FROM chats WHERE chats.id = chat_id) || ':'"


_HANDLE = f"iif(sender = '', 'agent:' || author, {_CHANNEL} || sender)"


@dataclass(frozen=True)
class Target:
    """A person is their `handles`, and their `names` where a passage has no handle. Their direct chats go too."""

    chats: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    names: tuple[str, ...] = ()

    @property
    def messages(self) -> Condition:
        """The messages to forget, with the answers, findings and cards that may repeat their words."""
        sql = f"""id IN (
            WITH RECURSIVE theirs(id) AS (
                SELECT id FROM messages WHERE {self.own.sql} OR {_HANDLE} {AMONG}
                UNION SELECT messages.id FROM theirs JOIN messages ON reply_to = theirs.id AND role != 'user')
            SELECT id FROM theirs
            UNION SELECT id FROM messages WHERE written_in IN (
                SELECT session_id FROM requests WHERE kind = 'errand' AND message_id IN theirs)
            UNION SELECT id FROM messages WHERE approval_id IN (
                SELECT id FROM approvals WHERE message_id IN theirs))"""
        return Condition(sql, (*self.own.values, self.handles))

    @property
    def own(self) -> Condition:
        """Fits any table that has a `chat_id` and a `user_id`."""
        sql = f"""chat_id IN (SELECT id FROM chats WHERE {LABEL} {AMONG})
                  OR user_id IN (SELECT user_id FROM identities WHERE channel || ':' || handle {AMONG})"""
        return Condition(sql, (self.chats, self.handles))


@dataclass
class Forgetting:
    """One run of `ncl history forget`, which each feature adds to."""

    db: Database
    home: Home
    target: Target
    now: datetime
    sessions: set[SessionId] = field(default_factory=set)  # Those whose transcripts may hold the text.
    afterwards: list[Callable[[], object]] = field(default_factory=list)  # Called once their sandboxes have stopped.

    def chats(self) -> list[Chat]:
        return self.db.all(Chat, f"SELECT * FROM chats WHERE {LABEL} {AMONG}", self.target.chats)


def erase_messages(run: Forgetting) -> None:
    """Blank the target's messages and all that repeats them, and close the sessions that hold their text."""
    db, target = run.db, run.target
    with db.transaction():
        theirs = target.messages
        db.run(f"CREATE TEMP TABLE doomed AS SELECT * FROM messages WHERE {theirs.sql}", *theirs.values)
        # Any session of a chat may have been shown any of its messages. So may a message that quotes another.
        touched = "SELECT id FROM messages WHERE chat_id IN (SELECT chat_id FROM doomed) OR id IN quoting"
        db.run(
            f"""CREATE TEMP TABLE quoting AS SELECT messages.id FROM messages, json_each(quotes_json)
                WHERE {_CHANNEL} || json_extract(value, '$.sender') {AMONG}""",
            target.handles,
        )
        holding = db.run(
            f"""SELECT session_id FROM requests WHERE session_id AND message_id IN ({touched})
                UNION SELECT written_in FROM doomed WHERE written_in
                UNION SELECT session_id FROM audit  -- A deleted agent's sessions have no row, but still a folder.
                    WHERE session_id NOT IN (SELECT id FROM sessions) AND session_id AND message_id IN ({touched})"""
        )
        run.sessions |= {row[0] for row in holding.fetchall()}
        for session_id in run.sessions:
            if (session := sessions.get(db, session_id)) and not session.closed_at:
                sessions.close(db, session_id, run.now, REASON)
        for (key,) in db.run("SELECT json_extract(value, '$.key') FROM doomed, json_each(files_json)").fetchall():
            (run.home.files / key).unlink(missing_ok=True)
        _blank(db, touched, sorted(run.sessions))
        db.run("DROP TABLE doomed")
        db.run("DROP TABLE quoting")


def _blank(db: Database, touched: str, held: list[SessionId]) -> None:
    """Erase the messages' text. The rows stay, so that a platform's repeat of a message is still known for one."""
    doomed = "IN (SELECT id FROM doomed)"
    db.run(f"UPDATE messages SET text = '', files_json = '[]', remarks_json = '[]' WHERE id {doomed}")
    db.run(f"UPDATE messages SET options_json = '[]' WHERE id {doomed}")
    db.run(f"UPDATE messages SET quotes_json = '[]' WHERE quotes_json != '[]' AND id IN ({touched})")
    db.run(f"DELETE FROM outbox WHERE id {doomed}")
    db.run(f"UPDATE knocks SET text = '' WHERE message_id {doomed}")
    db.run(  # The e-mail channel keeps each thread's subject.
        """DELETE FROM channel_state WHERE EXISTS (SELECT 1 FROM chats WHERE id IN (SELECT chat_id FROM doomed)
           AND chats.channel = channel_state.channel AND instr(key, 'subject ' || address || ' ') = 1)"""
    )
    db.run(f"UPDATE requests SET result = '' WHERE message_id {doomed}")
    db.run(
        f"""UPDATE approvals SET summary = '', card = '', fingerprint = '', payload_json = '{{}}', result = '',
            told = 1,
            state = iif(state IN ('pending', 'approved') AND NOT used, 'withdrawn', state) WHERE message_id {doomed}"""
    )
    db.run(f"UPDATE tool_calls SET summary = '' WHERE turn_id IN (SELECT id FROM turns WHERE session_id {AMONG})", held)
    audit.forget_arguments(db, [row[0] for row in db.run("SELECT id FROM doomed")])


def scrub(db: Database) -> None:
    """Remove erased text from the disk. Deleted text lingers in free space, in the write-ahead log and in older copies.

    `secure_delete` cannot replace the VACUUM: it misses the copies that rows leave behind when pages are rebalanced.
    """
    remove_tree(db.path.parent / EARLIER_FORMATS)
    db.run("VACUUM")
    deadline = time.monotonic() + CHECKPOINT_SECONDS
    while db.value("PRAGMA wal_checkpoint(TRUNCATE)"):  # It does not wait for one that the host has begun.
        if time.monotonic() > deadline:
            raise UserError("The text is gone from search, but a reader kept the database's log busy. Run this again.")
        time.sleep(0.1)
