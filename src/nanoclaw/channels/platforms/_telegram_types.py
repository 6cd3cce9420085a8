"""The fields of the Bot API's objects that say who did what where. Any other field is passed over."""

from msgspec import Struct, field


class User(Struct):
    id: int
    is_bot: bool
    first_name: str
    last_name: str = ""


class Chat(Struct):
    id: int
    type: str
    title: str = ""


class Entity(Struct):
    type: str
    offset: int  # In UTF-16 units, as is the length.
    length: int
    user: User | None = None

    def part_of(self, text: str) -> str:
        units = text.encode("utf-16-le", "surrogatepass")
        return units[2 * self.offset : 2 * (self.offset + self.length)].decode("utf-16-le", "replace")


class Message(Struct):
    message_id: int
    date: int
    chat: Chat
    from_user: User | None = field(default=None, name="from")
    sender_chat: Chat | None = None
    message_thread_id: int | None = None
    is_topic_message: bool = False
    text: str = ""
    caption: str = ""
    entities: tuple[Entity, ...] = ()
    caption_entities: tuple[Entity, ...] = ()
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None


class Click(Struct):
    id: str
    from_user: User = field(name="from")
    message: Message | None = None
    data: str = ""


class Reaction(Struct):
    emoji: str = ""  # A custom or a paid reaction has none.


class ReactionChange(Struct):
    chat: Chat
    message_id: int
    old_reaction: list[Reaction]
    new_reaction: list[Reaction]
    user: User | None = None


class Choice(Struct):
    """An update that is not a message."""

    update_id: int
    callback_query: Click | None = None
    message_reaction: ReactionChange | None = None
