"""What the scripts share: their settings, HTTP, and how they fail."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

FILES = Path("/workspace/agent")
READ_SECONDS = 15
MAX_WAIT_SECONDS = 5


class StepError(Exception):
    """A failure whose message is for the person."""


def setting(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise StepError(f"{name} is not set up. The operator does that with `ncl templates setup`.")
    return value


def send(request: Request, *, again: bool = True) -> bytes:
    """Send a request, and return the answer. A write has no time limit, since it may be waiting for an admin."""
    try:
        with urlopen(request, timeout=None if request.data else READ_SECONDS) as response:
            return bytes(response.read())
    except HTTPError as error:
        wait = error.headers.get("Retry-After", "")
        if again and error.code in (403, 429) and wait.isdigit() and int(wait) <= MAX_WAIT_SECONDS:
            time.sleep(int(wait))
            return send(request, again=False)
        said = error.read(400).decode(errors="replace").strip()
        raise StepError(f"{request.full_url} answered {error.code}: {said}") from None
    except OSError as error:
        raise StepError(f"{request.full_url} did not answer: {error}") from None


def call(url: str, token: str | None, body: object = None) -> Any:
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        return json.loads(send(Request(url, None if body is None else json.dumps(body).encode(), headers)))
    except json.JSONDecodeError:
        raise StepError(f"{url} did not answer in JSON. Is that the right address?") from None


def read_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError:
        raise StepError(f"{path.name} is not UTF-8 text. Save it as that.") from None


def run(main: Callable[[list[str]], None]) -> None:
    try:
        main(sys.argv[1:])
    except (StepError, OSError) as error:
        sys.exit(f"FAILED: {error}")
