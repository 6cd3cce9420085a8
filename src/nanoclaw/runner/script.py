"""Runs a task's gate script, with no model."""

import json
import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from nanoclaw.protocol import layout
from nanoclaw.protocol.mailbox import Extra, OutKind
from nanoclaw.runner.paths import Paths
from nanoclaw.runner.turn import Ending, Turn

SECONDS = 30
MAX_OUTPUT_BYTES = 1024 * 1024
MAX_LINE_BYTES = 32 * 1024
FILES_KEPT = 10


class ScriptError(Exception):
    pass


def run_script(turn: Turn, paths: Paths) -> Ending:
    try:
        line = last_line(turn.first.text, paths, SECONDS)
        if len(line) > MAX_LINE_BYTES:
            line = _set_aside(line, Path(layout.TASK) / f"gate-{turn.first.id}.json")
    except (ScriptError, OSError) as error:
        return Ending(OutKind.FAIL, f"The script failed: {error}", turn.through, Extra(fault="gate"))
    return Ending(OutKind.END, line.decode(errors="replace"), turn.through)


def last_line(script: str, paths: Paths, seconds: float) -> bytes:
    file = paths.session / "gate"
    file.write_text(f"{script}\n", encoding="utf-8")
    file.chmod(0o700)
    with subprocess.Popen(
        [file] if script.startswith("#!") else ["bash", file],
        cwd=paths.work,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, errors = _read(process, seconds)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise ScriptError(f"exit status {process.returncode}. {errors[-500:].decode(errors='replace')}".strip())
    return output.strip().rpartition(b"\n")[2]


def _read(process: subprocess.Popen[bytes], seconds: float) -> list[bytes]:
    """Read the script's output. `communicate` has no limit on size, and waits for whatever the script left running."""
    assert process.stdout and process.stderr
    deadline = time.monotonic() + seconds
    read = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    pipes = set(read)
    while True:
        ended = process.poll() is not None
        ready = select.select(pipes, [], [], 0 if ended else 0.01)[0]
        if ended and not ready:
            return [bytes(each) for each in read.values()]
        for pipe in ready:
            read[pipe] += (chunk := os.read(pipe, 1 << 16))
            if not chunk:
                pipes.remove(pipe)
        if sum(map(len, read.values())) > MAX_OUTPUT_BYTES:
            raise ScriptError("it printed more than 1 MB.")
        if time.monotonic() > deadline:
            raise ScriptError(f"it was still running after {seconds:g} s.")


def _set_aside(line: bytes, file: Path) -> bytes:
    """Move data that is too long for a prompt to a file, which a later run still finds if this one fails."""
    try:
        wake = json.loads(line)["wakeAgent"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return line[:MAX_LINE_BYTES]
    if wake:
        for old in sorted(file.parent.glob("gate-*.json"), key=os.path.getmtime)[:-FILES_KEPT]:
            old.unlink()
        file.write_bytes(line)
    return json.dumps({"wakeAgent": wake, "data": f"The data is long. Read it from {file}."}).encode()
