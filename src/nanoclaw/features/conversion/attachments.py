"""Turns voice notes and documents into text once their message is committed. Only their own chat waits for it."""

import asyncio
from functools import partial
from pathlib import Path, PurePosixPath

from nanoclaw.core.channels.protocol import MAX_MESSAGE_BYTES
from nanoclaw.core.errors import UserError
from nanoclaw.core.file_secrets import redact_extracted
from nanoclaw.core.home import Home
from nanoclaw.core.host import Host
from nanoclaw.core.inbound.attachments import discard_files, safe_name
from nanoclaw.core.store import agents, messages, wirings
from nanoclaw.core.store.ids import ChatId
from nanoclaw.core.store.messages import Message, StoredFile
from nanoclaw.core.supervisor import TaskSet
from nanoclaw.drivers.abilities import Driver
from nanoclaw.drivers.choice import Drivers
from nanoclaw.features.conversion import converter
from nanoclaw.features.conversion.running import Job, clear_scratch, convert
from nanoclaw.support.files import store_file

AT_ONCE = 2

DOCUMENT = Job("document", "documents", ".md", 60, "markitdown.converters")
PHOTO = Job("photo", "documents", ".small.jpg", 60, "markitdown.converters, PIL.Image")
SPEECH = Job("speech", "voice", ".txt", 600, "av, faster_whisper")


def voice_model(home: Home) -> Path:
    return home.data / "models" / "voice"


def job_for(file: StoredFile, home: Home) -> Job | None:
    suffix = PurePosixPath(file.name).suffix.lower()
    if file.voice or suffix in (".aac", ".amr", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav"):
        return SPEECH
    if suffix in (".jpeg", ".jpg", ".png", ".webp"):
        return PHOTO if (home.files / file.key).stat().st_size > converter.MAX_PHOTO_BYTES else None
    return DOCUMENT if suffix in converter.DOCUMENTS else None


class AttachmentConverter:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._db = host.db
        self._vault = host.vault
        self._changed = host.changed
        self._settings = host.settings
        self._drivers = host.part(Drivers)
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._readers = TaskSet[ChatId](host.supervisor, "conversion in chat")

    def on_change(self) -> None:
        for chat_id in messages.chats_with_unread(self._db):
            self._readers.start(chat_id, partial(self._read_chat, chat_id))

    async def _read_chat(self, chat_id: ChatId) -> None:
        while message := messages.next_unread(self._db, chat_id):
            await self._read(message)

    async def _read(self, message: Message) -> None:
        text, files, remarks = message.text, list(message.files), list(message.remarks)
        withheld: list[StoredFile] = []
        for file in message.files:
            try:
                if not (job := job_for(file, self._home)):
                    continue
                result = await self._convert(job, file, self._driver_for(message.chat_id))
                if job is not PHOTO:
                    found = result.decode(errors="replace")
                    if (clean := await asyncio.to_thread(redact_extracted, found, self._vault.spellings())) != found:
                        result = clean.encode()
                        withheld.append(file)
                if file.voice:  # The speaker's own words. Any other recording is only a file that they sent.
                    words = result.decode(errors="replace")[:MAX_MESSAGE_BYTES]
                    text = f"{text}\n(Voice note, transcribed:) {words}".strip()
                else:
                    name = safe_name(file.name + job.suffix, [each.name for each in files])
                    copy = await asyncio.to_thread(store_file, self._home, name, result)
                    files.append(copy)
                    remarks.append(f"{copy.name} is a readable copy of {file.name}.")
            except (UserError, OSError) as error:
                remarks.append(f"{file.name} could not be read for you: {getattr(error, 'strerror', error)}")
        files = [each for each in files if each not in withheld]
        notes = [
            f"`{each.name}` holds a stored password or key. Only its text was kept, without that." for each in withheld
        ]
        await self._db.writable()
        self._db.update("messages", message.id, text=text, files_json=files, remarks_json=remarks + notes, unread=False)
        discard_files(self._home, withheld)
        self._changed()

    def _driver_for(self, chat_id: ChatId) -> Driver:
        """Return the driver of an agent in that chat that has its own, since that is whom the operator distrusts."""
        own = self._settings.current().sandbox.agents
        names = (agents.get(self._db, each.agent_id).name for each in wirings.of_chat(self._db, chat_id))
        return self._drivers.named(next((own[name] for name in names if name in own), ""))

    async def _convert(self, job: Job, file: StoredFile, driver: Driver) -> bytes:
        argument = voice_model(self._home) if job is SPEECH else PurePosixPath(file.name).suffix.lower()
        async with self._slots:
            with (self._home.files / file.key).open("rb") as source:
                return await convert(self._home, job, source, argument, driver)


def start(host: Host) -> None:
    clear_scratch(host.home)
    host.needs_reading = lambda file: job_for(file, host.home)
    host.supervisor.on_change(AttachmentConverter(host).on_change)
