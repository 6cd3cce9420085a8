"""What the channels share that are linked to a phone, whose number is the owner's own or the assistant's."""

from nanoclaw.channels.platform import Field, Setup
from nanoclaw.channels.protocol import FatalError, Outgoing

NUMBER = Field("number", "whether the number is personal or dedicated", default="personal")


def is_personal(setup: Setup) -> bool:
    if (number := setup.values[NUMBER.name].lower()) not in ("personal", "dedicated"):
        raise FatalError(f"number: say personal or dedicated, not {number!r}.")
    return number == "personal"


def text_to_send(message: Outgoing, *, personal: bool) -> str:
    """Return a message's text. On a personal number it has a byline, or it would pass for the owner's own words."""
    return f"🤖 {message.author}".strip() + f"\n{message.text}" if personal else message.text
