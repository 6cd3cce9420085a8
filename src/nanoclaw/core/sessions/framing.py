"""How a message is put to the model: who, where and when go in a frame that no text can forge."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from html import escape
from zoneinfo import ZoneInfo

from nanoclaw.core.channels.protocol import SenderTrust
from nanoclaw.core.store import users
from nanoclaw.core.store.chats import Chat
from nanoclaw.core.store.messages import Message, Quote, Role
from nanoclaw.core.store.turns import ToolCall
from nanoclaw.core.store.users import User
from nanoclaw.core.text import unframed

MAX_CALLS_LISTED = 20
LATE = timedelta(minutes=10)


def frame(tag: str, text: str, **attributes: str) -> str:
    head = "".join(f' {name}="{escape(" ".join(value.split()))}"' for name, value in attributes.items() if value)
    return f"<{tag}{head}>\n{unframed(text)}\n</{tag}>"


def local_time(time: datetime, zone: ZoneInfo) -> str:
    return f"{time.astimezone(zone):%a %Y-%m-%d %H:%M} {zone.key}"


def speaker(said: Message | Quote, user: User | None) -> dict[str, str]:
    """Describe a message's sender for the prompt.

    People choose their names. The number, the platform's id and the role are what the host has verified.
    """
    if user is None:
        role = "bot" if said.standing == SenderTrust.BOT else "no rights" if said.sender else ""
        return {"from": said.author, "id": said.sender, "role": role}
    admitted_as = "member" if said.standing == SenderTrust.COLLEAGUE else "guest"
    role = admitted_as if user.role is users.Role.STRANGER else user.role
    return {"from": user.name, "user": str(user.id), "role": role}


def frame_message(message: Message, sender: User | None, chat: Chat, zone: ZoneInfo) -> str:
    time = local_time(message.created_at, zone)
    if message.role is Role.EVENT:
        return frame("host", message.text, time=time)
    readers = "include outsiders" if chat.external else ""
    where = {"chat": chat.label, "title": "" if chat.direct else chat.name, "readers": readers}
    return frame("message", message.text, **speaker(message, sender), **where, time=time)


def frame_plainly(message: Message, zone: ZoneInfo) -> str:
    """Frame a message without tags, which small models repeat.

    Anyone could forge it, so it is only for direct chats.
    """
    return f"{message.author or 'The host'} wrote on {local_time(message.created_at, zone)}:\n{message.text}"


def delay_notes(delay: timedelta) -> list[str]:
    """Return a note if the message is old.

    A frame has the time of arrival. Last night's "lights off" must not look new in the morning.
    """
    return [f"It was sent {_in_words(delay)} before that time, and could not reach you sooner."] if delay > LATE else []


def _in_words(span: timedelta) -> str:
    minutes = max(0, round(span / timedelta(minutes=1)))  # The clock may have been set back.
    return "1 minute" if minutes == 1 else f"{minutes} minutes" if minutes < 120 else f"{round(minutes / 60)} hours"


def resume_note(age: timedelta, calls: Sequence[ToolCall]) -> str:
    lines = [f"This request was held up or interrupted. It is now {_in_words(age)} old."]
    if calls:
        lines.append("These tool calls had started. Check before you repeat one.")
    endings = {True: "succeeded", False: "failed", None: "its outcome is unknown"}
    lines += [f"- {call.tool} {call.summary}: {endings[call.ok]}" for call in calls[-MAX_CALLS_LISTED:]]
    return frame("host", "\n".join(lines))
