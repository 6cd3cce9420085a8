"""Participants: the people who have had a turn in a conversation, and the folders that are theirs alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.store import sessions
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import SessionId, UserId

NOBODY = UserId(0)  # Stands for whoever has no rights, such as a webhook.


@dataclass(frozen=True)
class Participant:
    """One person in one conversation. With no `user_id`, its folders hold what several people wrote."""

    conversation_id: SessionId
    number: int
    user_id: UserId | None

    def work_folder(self, home: Home) -> Path:
        """Return their working directory, which outlives /clear."""
        return conversation_folder(home, self.conversation_id) / str(self.number)

    def session_folder(self, home: Home, session_id: SessionId) -> Path:
        """Return the folder of their transcript, HOME and scratch files in one session."""
        return home.sessions / str(session_id) / ("session" if self.number == 1 else f"session-{self.number}")


def conversation_folder(home: Home, conversation_id: SessionId) -> Path:
    """Return the folder that holds the working directories of a conversation's people."""
    return home.work / str(conversation_id)


def ensure(db: Database, conversation_id: SessionId, user_id: UserId | None) -> Participant:
    """Return a person's row in a conversation, adding it at their first turn."""
    query, key = "SELECT * FROM participants WHERE conversation_id = ? AND user_id = ?", (conversation_id, user_id or 0)
    if found := db.one(Participant, query, *key):
        return found
    db.run(
        """INSERT OR IGNORE INTO participants (conversation_id, number, user_id)
           SELECT ?1, coalesce(max(number), 0) + 1, ?2 FROM participants WHERE conversation_id = ?1""",
        *key,
    )
    return db.all(Participant, query, *key)[0]


def of_conversation(db: Database, conversation_id: SessionId) -> list[Participant]:
    return db.all(Participant, "SELECT * FROM participants WHERE conversation_id = ? ORDER BY number", conversation_id)


def of_user(db: Database, user_id: UserId | None) -> list[Participant]:
    return db.all(Participant, "SELECT * FROM participants WHERE user_id = ?", user_id or NOBODY)


def matching(db: Database, chats: Sequence[str], handles: Sequence[str]) -> list[Participant]:
    """Return the rows of the people with these accounts, and of everyone in these chats. Both are CHANNEL:ID."""
    return db.all(
        Participant,
        """SELECT * FROM participants
           WHERE coalesce(user_id, former_user_id) IN (
               SELECT user_id FROM identities, json_each(?2) WHERE channel || ':' || handle = value)
           OR conversation_id IN (
               SELECT conversation_id FROM sessions JOIN requests ON session_id = sessions.id
               JOIN messages ON messages.id = message_id JOIN chats ON chats.id = messages.chat_id
               WHERE sessions.kind != 'shared' AND channel || ':' || address IN (SELECT value FROM json_each(?1)))""",
        chats,
        handles,
    )


def every(db: Database) -> list[Participant]:
    return db.all(Participant, "SELECT * FROM participants")


def folders(db: Database, home: Home, participant: Participant) -> list[Path]:
    """Return all the folders that are this participant's alone. Some may not exist."""
    session_ids = sessions.in_conversation(db, participant.conversation_id)
    return [participant.work_folder(home), *(participant.session_folder(home, each) for each in session_ids)]
