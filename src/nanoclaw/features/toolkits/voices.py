"""Piper's voices, and the kind of audio that a chat plays."""

import os
import re
from pathlib import Path

import aiohttp

from nanoclaw.channels import kinds
from nanoclaw.core.errors import InvalidError, NotFoundError, UserError
from nanoclaw.core.home import Home
from nanoclaw.core.settings import SpeechSettings
from nanoclaw.core.store import channels
from nanoclaw.core.store.database import Database
from nanoclaw.drivers import libraries
from nanoclaw.net import aio
from nanoclaw.support.progress import bar

VENDORS_VOICE = "alloy"
VOICES = (
    *("en_US-ljspeech-medium", "ar_JO-kareem-medium", "cs_CZ-jirka-medium", "de_DE-thorsten-medium"),
    *("es_ES-davefx-medium", "fr_FR-siwis-medium", "it_IT-paola-medium", "nl_BE-nathalie-medium"),
    *("pl_PL-gosia-medium", "pt_BR-faber-medium", "ru_RU-irina-medium", "sv_SE-nst-medium", "tr_TR-dfki-medium"),
    "zh_CN-huayan-medium",
)
NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(\w+)")


def has_voice_notes(db: Database, channel: str) -> bool:
    added = channels.find(db, channel)
    traits = getattr(kinds.load(added.kind), "traits", None) if added else None
    return bool(traits and traits.voice_notes)


def local_voice(settings: SpeechSettings, language: str) -> str:
    """Return the voice for a language such as de or pt-BR. The operator's replaces ours for its own language."""
    by_language = {name.partition("_")[0]: name for name in filter(None, (*VOICES, settings.voice))}
    if settings.voice:
        _place_in_hub(settings.voice)
    if not (voice := by_language.get(re.split("[-_]", language.lower())[0])):
        raise NotFoundError(
            f"There is no voice for that language, so answer in text. There are: {', '.join(by_language)}."
        )
    return voice


def _place_in_hub(voice: str) -> str:
    if not (parts := NAME.fullmatch(voice)):
        raise InvalidError(f"speech.voice: {voice!r} is not the name of a Piper voice, such as {VOICES[0]}.")
    return f"rhasspy/piper-voices/resolve/main/{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{voice}"


async def fetch_voice(home: Home, voice: str) -> Path:
    address = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co')}/{_place_in_hub(voice)}"

    async def download(draft: Path) -> None:
        try:
            async with aio.session(timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=120)) as session:
                for suffix in (".onnx.json", ".onnx"):
                    async with session.get(address + suffix, raise_for_status=True) as response:
                        await _save(response, draft / f"voice{suffix}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UserError(f"The voice {voice} could not be downloaded ({error}).") from None

    return await libraries.fetch_once(home, f"voice-{voice}", download)


async def _save(response: aiohttp.ClientResponse, path: Path) -> None:
    with path.open("wb") as file, bar(path.name) as progress:
        async for chunk in response.content.iter_any():
            file.write(chunk)
            progress(file.tell(), response.content_length)
