"""Secrets go into a request in place of their placeholders, and come out of the response the same way."""

import html
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, quote_plus

from nanoclaw.core.vault import MIN_REDACTED_LENGTH

Headers = list[tuple[str, str]]
Values = Mapping[str, str]  # By placeholder.


def carries(headers: Headers, query: str, placeholder: str) -> bool:
    return placeholder in query or any(placeholder in (_basic(value) or value) for _, value in headers)


def fill_query(query: str, values: Values) -> str:
    return _fill(query, {placeholder: quote(value, safe="") for placeholder, value in values.items()})


def fill_header(header: str, values: Values) -> str:
    if (login := _basic(header)) and (filled := _fill(login, values)) != login:
        return f"Basic {b64encode(filled.encode()).decode()}"
    return _fill(header, values)


def readable(header: str) -> str:
    return f"Basic {login}" if (login := _basic(header)) else header


class Scrubber:
    """The remover of secrets from one response.

    It knows each value's usual spellings, and the Basic logins from `headers`.
    """

    def __init__(self, values: Values, headers: Iterable[tuple[str, str]] = ()) -> None:
        pairs = [(spelling, placeholder) for placeholder, value in values.items() for spelling in _spellings(value)]
        logins = [
            (fill_header(header, values).split()[-1], header.split()[-1]) for _, header in headers if _basic(header)
        ]
        self._swaps = {found.encode(): safe.encode() for found, safe in (*pairs, *logins) if found != safe}
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        return self._scrub(data, len(data))[0]

    def text(self, text: str) -> str:
        return self.whole(text.encode(errors="surrogateescape")).decode(errors="replace")

    def feed(self, chunk: bytes) -> bytes:
        """Scrub a piece. Only what could begin a secret is held back, so that a stream of events is not delayed."""
        data = self._held + chunk
        clean, self._held = self._scrub(data, min((_open_end(data, each) for each in self._swaps), default=len(data)))
        return clean

    def flush(self) -> bytes:
        return self.whole(self._held)

    def _scrub(self, data: bytes, limit: int) -> tuple[bytes, bytes]:
        """Replace what starts before `limit`, and return that part and the rest."""
        pieces, done = [], 0
        if present := sorted((each for each in self._swaps if each in data), key=len, reverse=True):
            for match in re.finditer(b"|".join(map(re.escape, present)), data):
                if match.start() < limit:
                    pieces += [data[done : match.start()], self._swaps[match[0]]]
                    done = match.end()
        return b"".join([*pieces, data[done:limit]]), data[max(done, limit) :]


def _open_end(data: bytes, secret: bytes) -> int:
    """Return where the data ends in a beginning of the secret; its length if it does not."""
    start = max(0, len(data) - len(secret) + 1)
    while (start := data.find(secret[:1], start)) >= 0:
        if secret.startswith(data[start:]):
            return start
        start += 1
    return len(data)


def _spellings(value: str) -> Iterator[str]:
    in_json, in_url = json.dumps(value)[1:-1], quote(value, safe="")
    yield from (value, in_json, in_json.replace("/", r"\/"), html.escape(value))
    yield from (in_url, quote(value), quote_plus(value), re.sub("%..", lambda code: code[0].lower(), in_url))
    if len(data := value.encode()) >= MIN_REDACTED_LENGTH:
        # Inside a longer text in base64: at each of three offsets, the characters that depend on the value alone.
        for offset, first in enumerate((0, 2, 3)):
            yield b64encode(bytes(offset) + data)[first : (offset + len(data)) * 4 // 3].decode()


def _fill(text: str, values: Values) -> str:
    for placeholder, value in values.items():
        text = text.replace(placeholder, value)
    return text


def _basic(header: str) -> str | None:
    scheme, _, login = header.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(login.strip(), validate=True).decode()
    return None
