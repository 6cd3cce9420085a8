"""Install optional parts."""

import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import InvalidError, UsageError, UserError
from nanoclaw.core.store import channels
from nanoclaw.features.conversion.attachments import voice_model
from nanoclaw.features.toolkits import kits
from nanoclaw.support.terminal import say

VOICE = "voice"
DEFAULT_VOICE_MODEL = "small"


@command("extras list", reads=True)
def list_extras(call: Call) -> list[dict[str, object]]:
    """List the optional parts, and which are installed."""
    return [{"name": name, "installed": _is_installed(call, name)} for name in extras.names()]


def _is_installed(call: Call, name: str) -> bool:
    if name in kits.TOOLKITS:
        return kits.is_fetched(call.home, name)
    return extras.installed(name) and (name != VOICE or voice_model(call.home).exists())


@command("extras add")
def add(
    call: Call,
    name: str,
    *,
    model: Annotated[str | None, f"for voice: a Whisper size ({DEFAULT_VOICE_MODEL}), hub name or folder"] = None,
    newest: Annotated[bool, "take its libraries' newest versions, which this release was not tested with"] = False,
) -> str:
    """Install an optional part, such as `voice`, `documents` or `browser`."""
    if model and name != VOICE:
        raise UsageError(f"--model is only for {VOICE}.")
    if name in kits.TOOLKITS:
        from nanoclaw.features.toolkits.commands import fetch_for_all  # It loads the drivers.

        if newest:
            raise UsageError(f"{name} comes only in the versions that this release was tested with.")
        fetch_for_all(call, name)
        return f"{name} is installed, for every agent with the skill {kits.TOOLKITS[name].skill}."
    if newest or not extras.installed(name):
        extras.install(name, newest=newest)
    if name == VOICE and (model or not voice_model(call.home).exists()):
        _fetch_voice_model(model or DEFAULT_VOICE_MODEL, voice_model(call.home))
    if not (newest and extras.versions(name)):
        return f"{name} is installed."
    with call.db.transaction():
        for each in (each for each in channels.every(call.db) if each.kind == name):  # Saved anew, it is restarted.
            channels.put(call.db, each.name, each.kind, each.settings, each.answers_to)
    after = "Its channel reconnects with them." if name == "whatsapp" else "Restart the host to use them."
    return f"{name} has the newest versions: {extras.versions(name)}. {after}"


def _fetch_voice_model(model: str, folder: Path) -> None:
    """Download the speech model. The folder is there only once it is complete."""
    import faster_whisper  # type: ignore[import-untyped]

    folder.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "model"
        if model.startswith(("/", ".", "~")):
            shutil.copytree(typed_path(model), draft)
        else:
            say(f"Downloading the Whisper model {model!r}. That may take some minutes.")
            try:
                with warnings.catch_warnings(action="ignore"):  # It passes the hub an option that is obsolete.
                    faster_whisper.download_model(model, output_dir=str(draft))
            except Exception as error:  # The hub's client and its HTTP library share no base class.
                cause = " ".join(str(error).split())
                raise UserError(f"{model!r} could not be downloaded ({cause}). Try another --model.") from None
        if not all((draft / name).exists() for name in ("model.bin", "tokenizer.json")):
            raise InvalidError(f"{model} is not a Whisper model in CTranslate2's format, with its tokenizer.json.")
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
