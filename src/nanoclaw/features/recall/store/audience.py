"""Who may read what. Whatever is derived from a passage keeps its `room_id`, and with it the audience."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NewType

from nanoclaw.core.store.database import Condition, Database
from nanoclaw.core.store.ids import AgentId
from nanoclaw.core.store.users import User

RoomId = NewType("RoomId", int)

# The rooms that may hold the mail of someone besides the owner, also once that person or their chat has left.
_CONFIDENTIAL = """
    SELECT id FROM rooms WHERE chat IN (SELECT label FROM confidential_chats)
    UNION SELECT rooms.id FROM users CROSS JOIN chats CROSS JOIN rooms
    WHERE confidential AND users.id IS NOT (SELECT min(id) FROM users WHERE role = 'owner')
    AND rooms.chat = channel || ':' || address AND rooms.direct AND (retired OR chats.user_id IS NULL)
    AND EXISTS (SELECT 1 FROM messages WHERE chat_id = chats.id AND role = 'user' AND messages.user_id = users.id)"""


@dataclass(frozen=True)
class Reader:
    """An agent, and the chat whose people will read its answer. With no `chat` it is the operator.

    `inside` says that they all belong to the organisation, and that the turn acts for one of them. `person`
    is the uid of the chat's only reader, if it has only one.

    `joined` has the rooms of that person's groups, each with the time from which they may read it.
    """

    agent: AgentId
    chat: str | None = None
    direct: bool = False
    inside: bool = False
    person: str = ""
    joined: Mapping[RoomId, datetime] = field(default_factory=dict)

    def was_there(self, room_id: RoomId, time: datetime) -> bool:
        """Whether something in a room that they may read is not from before they joined."""
        return time >= self.joined.get(room_id, time)


@dataclass(frozen=True)
class Audience:
    agents: tuple[AgentId, ...]
    chat: str = ""
    direct: bool = False
    public: bool = False

    def admits(self, reader: Reader) -> bool:
        # Those who join a direct chat do not get its past.
        own = self.chat == reader.chat and (reader.direct or not self.direct)
        return reader.agent in self.agents and (reader.chat is None or own or (self.public and reader.inside))


def readable(reader: Reader, time: str = "time") -> Condition:
    """Return what a reader may read, for any table with a `room_id`. `time` is the SQL for when a row was said."""
    if not reader.joined:
        return _admitted(reader)
    since = {key: each.astimezone(UTC).isoformat(timespec="microseconds") for key, each in reader.joined.items()}
    return _admitted(reader) | Condition(f"{time} >= json_extract(?, '$.' || room_id)", (json.dumps(since),))


def readable_rooms(db: Database, reader: Reader) -> dict[RoomId, int]:
    """Return the rooms of which a reader may read anything, each with its number of passages."""
    known = _admitted(reader) | Condition("room_id IN (SELECT value FROM json_each(?))", (list(reader.joined),))
    query = f"SELECT room_id, size FROM (SELECT id AS room_id, size FROM rooms WHERE size) WHERE {known.sql}"
    return dict(db.run(query, *known.values).fetchall())


def rooms_joined(db: Database, reader: Reader, groups: Mapping[str, datetime]) -> dict[RoomId, datetime]:
    """Return the rooms of these groups, by CHANNEL:ID, that the agent has and the reader cannot read otherwise."""
    known = _admitted(reader)
    query = f"""SELECT room_id, chat FROM audiences WHERE chat IN (SELECT value FROM json_each(?)) AND NOT direct
                AND ? IN (SELECT value FROM json_each(agents_json)) AND NOT ({known.sql})"""
    return {room_id: groups[chat] for room_id, chat in db.run(query, list(groups), reader.agent, *known.values)}


def room_names(db: Database, reader: Reader) -> list[str]:
    """Return the names of the chats and sources that a reader may read in full, besides their own chat."""
    known = _admitted(reader)
    query = f"""SELECT DISTINCT name FROM (SELECT id AS room_id, name, chat FROM rooms)
                WHERE chat IS NOT ? AND {known.sql} ORDER BY name"""
    return [row[0] for row in db.run(query, reader.chat, *known.values)]


def _admitted(reader: Reader) -> Condition:
    """Return `Audience.admits`, and the reader's own imports, as a condition for any table with a `room_id`."""
    return Condition(
        f"""+room_id IN (SELECT room_id FROM audiences WHERE ? IN (SELECT value FROM json_each(agents_json))
                         AND (? AND room_id NOT IN ({_CONFIDENTIAL})
                              OR (chat = ? AND (? OR NOT direct)) OR (public AND ?)
                              OR room_id IN (SELECT id FROM rooms WHERE owner_uid = ?)))""",
        (reader.agent, reader.chat is None, reader.chat, reader.direct, reader.inside, reader.person),
    )


def readable_by_all(db: Database, room_id: RoomId) -> Condition:
    """Return what may be repeated in that room: everyone who can read there can read it already."""
    # Not the view: a chat that is private for now may be made public again, and its public past with it.
    audience = db.all(Audience, "SELECT * FROM rooms WHERE id = ?", room_id)[0]
    external = db.value("SELECT external FROM chats WHERE channel || ':' || address = ?", audience.chat)
    where = Condition("TRUE")
    for agent in audience.agents:
        where &= readable(Reader(agent, audience.chat, audience.direct, inside=not external))
        if audience.public:
            where &= readable(Reader(agent, "any other chat", inside=True))
    return where | Condition("+room_id = ?", (room_id,))


def in_chat_of(room_id: RoomId) -> Condition:
    """Return the condition for any room of the same chat."""
    return Condition(
        "+room_id IN (SELECT b.id FROM rooms AS a JOIN rooms AS b USING (chat) WHERE a.id = ?)", (room_id,)
    )


def audience_of(db: Database, room_id: RoomId) -> Audience:
    return db.all(Audience, "SELECT * FROM audiences WHERE room_id = ?", room_id)[0]


def room(db: Database, origin: str, name: str, audience: Audience) -> RoomId:
    """Return the room of that origin, made if need be. Once it has been private, it stays so."""
    return RoomId(
        db.value(
            """INSERT INTO rooms (origin, name, agents_json, chat, direct, public) VALUES (?, ?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET name = excluded.name, public = public AND excluded.public RETURNING id""",
            origin,
            name,
            audience.agents,
            audience.chat,
            audience.direct,
            audience.public,
        )
    )


def give_room(db: Database, room_id: RoomId, owner: User) -> None:
    """Let a person recall a room wherever they are its only reader."""
    db.update("rooms", room_id, owner_id=owner.id, owner_uid=owner.uid)
