"""Makes an embedded model ready: installs the engine, downloads the weights, quantises them and keeps the result."""

import fcntl
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from nanoclaw import extras
from nanoclaw.core.errors import DiskFullError, InvalidError, TooLargeError, UserError
from nanoclaw.core.home import Home
from nanoclaw.gateway.embedded import wire
from nanoclaw.gateway.embedded.library import kept_folder, sources
from nanoclaw.support.terminal import say

GOOD_FOR = (
    "A small model is private and free, and is good for trying NanoClaw, short questions and rewording text. "
    "It makes up facts and often gets tools and tasks of several steps wrong, so use a larger model for real work."
)

GB = 1e9
PEAK_MEMORY_PER_WEIGHT_BYTE = 2.1
# Below this size four bits cost a model too much of its sense, and save little.
EIGHT_BITS_BELOW = 1.5 * GB


def prepare(home: Home, name: str) -> str:
    """Prepare a model, and return its name for the settings. For plain `local`, that names the model it took."""
    *preferred, last = sources(name)
    extras.require("local")
    home.create()
    for source in preferred:
        try:
            return _keep(home, source)
        except UserError as error:
            say(f"{error}\nTaking the next best model instead.")
    return _keep(home, last)


def _keep(home: Home, source: str) -> str:
    kept = kept_folder(home, source)
    kept.parent.mkdir(exist_ok=True)
    with (kept.parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            _quantise(source, _fetch(source, kept.parent), kept, home.logs / wire.LOG)
    return f"local:{source}"


def _fetch(source: str, destination: Path) -> Path:
    if Path(source).is_absolute():
        _check_room(source, _weight_bytes(Path(source)), destination)
        return Path(source)

    from nanoclaw.gateway.embedded import hub

    download = hub.Download.plan(source)
    _check_room(source, download.weight_bytes, destination)
    if download.missing_bytes:
        hub.CACHE.mkdir(parents=True, exist_ok=True)
        same_disk = hub.CACHE.stat().st_dev == destination.stat().st_dev
        _check_disk(source, hub.CACHE, download.missing_bytes + same_disk * _kept_bytes(download.weight_bytes))
        say(f"Downloading {source} ({download.missing_bytes / GB:.1f} GB) into {hub.CACHE}")
    return download.run()


def _quantise(source: str, original: Path, kept: Path, log: Path) -> None:
    say(f"Quantising {source}. This happens once and can take a few minutes.")
    draft = kept.with_name(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    kind = "Q8_0" if _weight_bytes(original) < EIGHT_BITS_BELOW else "Q4K"
    command = wire.command("quantise", str(original), str(draft), kind)
    try:
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=output, env=wire.environment()) as worker,
        ):
            _wait(worker)
        if worker.returncode:
            raise UserError(f"{source} could not be quantised: {wire.last_words(worker.returncode, log)}")
        draft.rename(kept)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _wait(worker: "subprocess.Popen[bytes]") -> None:
    seconds = 0
    try:
        while worker.poll() is None:
            try:
                worker.wait(15)
            except subprocess.TimeoutExpired:
                seconds += 15
                say(f"Still quantising ({seconds} s)")
    finally:
        worker.kill()


def _weight_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


def _kept_bytes(weight_bytes: int) -> float:
    return weight_bytes * (0.6 if weight_bytes < EIGHT_BITS_BELOW else 0.35)


def _check_room(source: str, weight_bytes: int, destination: Path) -> None:
    if not weight_bytes:
        raise InvalidError(f"{source} has no .safetensors weights. Name a chat model in Hugging Face's format.")
    needed, free = weight_bytes * PEAK_MEMORY_PER_WEIGHT_BYTE, _free_memory()
    if needed > free:
        raise TooLargeError(
            f"Preparing {source} needs {needed / GB:.1f} GB of memory, and {free / GB:.1f} GB is free. "
            "Close other programs, or choose a smaller model or a vendor's."
        )
    _check_disk(source, destination, _kept_bytes(weight_bytes))


def _check_disk(source: str, folder: Path, needed: float) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise DiskFullError(
            f"{source} needs {needed / GB:.1f} GB on the disk of {folder}, and {free / GB:.1f} GB is free. "
            "Make room and retry."
        )


def _free_memory() -> int:
    with suppress(FileNotFoundError):
        amounts = re.findall(r"(?:MemAvailable|SwapFree): +(\d+) kB", Path("/proc/meminfo").read_text())
        return 1024 * sum(map(int, amounts))
    # macOS makes room by compressing and swapping, so there the machine's size is the limit.
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
