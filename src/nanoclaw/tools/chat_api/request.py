"""A Chat Completions request, read as one new message and the conversation before it."""

import base64
import hashlib
import mimetypes
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from nanoclaw.core.channels.protocol import MAX_MESSAGE_BYTES, Attachment
from nanoclaw.core.errors import InvalidError, TooLargeError
from nanoclaw.core.sessions.prompt_builder import MAX_EARLIER_EACH
from nanoclaw.protocol.mailbox import MAX_FILES

INSTRUCTING = ("system", "developer")


class Image(msgspec.Struct):
    url: str


class Upload(msgspec.Struct):
    filename: str = "file"
    file_data: str = ""


class Audio(msgspec.Struct):
    data: str
    format: str = "wav"


class Part(msgspec.Struct):
    type: str
    text: str = ""
    image_url: Image | str | None = None
    file: Upload | None = None
    input_audio: Audio | None = None


class Said(msgspec.Struct):
    role: str
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        return [Part("text", self.content)] if isinstance(self.content, str) else self.content or []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text)


class Completion(msgspec.Struct):
    """The fields that mean something here. An agent has its own tools and sampling, so the client's are ignored."""

    model: str
    messages: list[Said]
    stream: bool | None = False
    n: int | None = 1

    def split(self) -> tuple[list[Said], list[Said]]:
        """Return the conversation so far, and the person's new messages at its end."""
        if self.n not in (None, 1):
            raise InvalidError("An agent gives one answer, so n must be 1.")
        spoken = [each for each in self.messages if each.role in ("user", "assistant")]
        end = max((index + 1 for index, each in enumerate(spoken) if each.role == "assistant"), default=0)
        if end == len(spoken):
            raise InvalidError("The last message must be the user's.")
        return spoken[:end], spoken[end:]

    def background(self) -> str:
        """Return what an agent that joins this conversation is told of it: its instructions, and its latest words."""
        instructions = "\n".join(each.text for each in self.messages if each.role in INSTRUCTING)
        head = f"The program's instructions: {instructions[: MAX_EARLIER_EACH // 2]}\n\n" if instructions else ""
        earlier = "\n\n".join(f"{each.role}: {each.text}" for each in self.split()[0])
        return (head + earlier[len(head) - MAX_EARLIER_EACH :]).strip()


def fingerprint(scope: str, conversation: Sequence[Said]) -> str:
    """Return a digest of a conversation. Clients trim and respace the replies that they send back."""
    words = ["".join(each.text.split()) if each.role == "assistant" else each.parts for each in conversation]
    return hashlib.sha256(msgspec.json.encode([scope, words])).hexdigest()


def read_message(new: Sequence[Said]) -> tuple[str, tuple[Attachment, ...]]:
    """Return the text and the files of the new messages. A picture's web address is passed on, and not fetched."""
    lines, files = [], []
    for part in (part for each in new for part in each.parts):
        url = part.image_url.url if isinstance(part.image_url, Image) else part.image_url
        if url and url.startswith("data:"):
            suffix = mimetypes.guess_extension(url[5:].partition(";")[0]) or ""
            files.append(_attachment(f"image{suffix}", url))
        elif part.file and part.file.file_data:
            files.append(_attachment(part.file.filename, part.file.file_data))
        elif part.input_audio:
            files.append(_attachment(f"voice.{part.input_audio.format}", part.input_audio.data, voice=True))
        elif url or part.type == "text":
            lines.append(url or part.text)
        else:
            raise InvalidError(f"A part of type {part.type[:40]!r} with no content of its own cannot be read.")
    text = "\n\n".join(lines)
    if not (text.strip() or files):
        raise InvalidError("The message is empty.")
    if len(text.encode(errors="replace")) > MAX_MESSAGE_BYTES or len(files) > MAX_FILES:
        raise TooLargeError(f"A message takes up to {MAX_MESSAGE_BYTES // 1024} KB of text and {MAX_FILES} files.")
    return text, tuple(files)


def _attachment(name: str, data: str, *, voice: bool = False) -> Attachment:
    try:
        content = base64.b64decode("".join(data.rpartition(",")[2].split()), validate=True)
    except ValueError:
        raise InvalidError(f"The file {name[:80]!r} is not in base64.") from None
    return replace(Attachment.of(name, content), voice=voice)
