"""Who writes where, and who may read it."""

from dataclasses import dataclass

from nanoclaw.core.store.users import Role

ROLES = {"admin": Role.ADMIN, "member": Role.MEMBER, "neighbour": Role.MEMBER}  # The others are the owner and guests.
ADMINS = frozenset({"owner", "admin"})
CHAT_LIFE = 1000  # After this many messages, the people of a chat that does not last move to a new one.


@dataclass(frozen=True)
class Circle:
    people: tuple[str, ...]
    lasting: bool


CIRCLES = (
    Circle(("owner",), lasting=False),  # Over HTTP.
    Circle(("admin",), lasting=True),
    Circle(("member",), lasting=True),
    Circle(("neighbour",), lasting=False),
    Circle(("owner", "member", "guest"), lasting=True),
    Circle(("admin", "neighbour", "visitor"), lasting=False),
)
DIRECT = 4  # So many of them are direct chats.
ADMINS_CHAT, MEMBERS_CHAT = "c1", "c2"


def chat_of(circle, number):
    """Return the chat that a circle uses at the time of the message with that number."""
    return f"c{circle + (0 if CIRCLES[circle].lasting else number // CHAT_LIFE * len(CIRCLES))}"


def people_in(chat):
    return CIRCLES[int(chat[1:]) % len(CIRCLES)].people


def is_over_http(chat):
    return people_in(chat) == ("owner",)


def may_read(chat, source):
    """Whether what was said in `source` may show in `chat`. Whatever a turn sees, it can say to all who are there."""
    return chat == source or (len(people_in(chat)) == 1 and people_in(chat)[0] in people_in(source))
