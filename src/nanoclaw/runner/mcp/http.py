"""The way to a remote MCP server: streamable HTTP, or the older pair of an event stream and an address to post to."""

import re
import time
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from nanoclaw.protocol.mcp import USER_AGENT
from nanoclaw.runner.mcp.transports import COMPLAINT_BYTES, Forgotten, Json, check_size, lines, parsed
from nanoclaw.runner.text import to_json
from nanoclaw.runner.tools.tool import ToolError

EVENTS = "text/event-stream"
MAX_REDIRECTS = 3


@dataclass
class _Position:
    """Where a stream of events stands, so that it can be taken up again."""

    last_id: str = ""
    retry_seconds: float = 1


class Http:
    """The transport to a remote server. It goes through the sandbox's proxy, which urllib finds in the environment."""

    def __init__(self, entry: Mapping[str, Any], seconds: float) -> None:
        self._url, self._seconds = entry["url"], seconds
        self._headers = {"User-Agent": USER_AGENT, **entry["headers"]}
        self._older_stream: Iterator[tuple[str, bytes]] | None = None
        self._closed = False
        # With these handlers alone, no status raises and no redirect is followed.
        self._opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            self._opener.add_handler(handler())

    def send(self, message: Json, version: str) -> Iterator[Json]:
        if version:
            self._headers["MCP-Protocol-Version"] = version
        response = self._open(to_json(message), {"Content-Type": "application/json"})
        if response.status in (400, 404, 405) and not (version or self._older_stream) and self._fall_back():
            response.close()
            return self.send(message, version)
        if response.status >= 300:
            raise self._failure(response)
        if self._older_stream:
            response.close()
            return (each for _, data in self._older_stream for each in parsed(data))
        if session := response.headers["Mcp-Session-Id"]:
            self._headers["Mcp-Session-Id"] = session
        return self._messages(response)

    def close(self) -> None:
        self._closed = True

    def _open(self, body: bytes | None, more: Mapping[str, str]) -> Any:
        headers = self._headers | {"Accept": f"application/json, {EVENTS}" if body else EVENTS, **more}

        def attempt() -> Any:
            return self._opener.open(urllib.request.Request(self._url, body, headers), timeout=self._seconds)

        response = attempt()
        if response.status == 401 and "Authorization" in headers:  # On seeing that, the gateway renews a login.
            response.close()
            response = attempt()
        for _ in range(MAX_REDIRECTS):  # Many servers move /mcp to /mcp/.
            if response.status not in (307, 308) or not self._move_to(response.headers["Location"] or ""):
                break
            response.close()
            response = attempt()
        return response

    def _move_to(self, location: str) -> bool:
        """Use another address from now on, if it is on the same server."""
        url = urljoin(self._url, location)
        if same := urlsplit(url)[:2] == urlsplit(self._url)[:2]:
            self._url = url
        return bool(same)

    def _fall_back(self) -> bool:
        """Open the event stream of revision 2024-11-05, whose first event says where to post."""
        response = self._open(None, {})
        if response.status != 200 or response.headers.get_content_type() != EVENTS:
            response.close()
            return False
        stream = self._events(response, _Position())
        kind, data = next(stream, ("", b""))
        if kind == "endpoint" and self._move_to(data.decode().strip()):
            self._older_stream = stream
        return self._older_stream is not None

    def _failure(self, response: Any) -> ToolError:
        with response:
            said = response.headers["Location"] or response.read(COMPLAINT_BYTES).decode(errors="replace")
        challenge = response.headers["WWW-Authenticate"] or ""
        if "insufficient_scope" in challenge and (scope := re.search(r'\bscope="([^"\']*)"', challenge)):
            said = f"It wants more rights. The operator grants them with `ncl mcp login SERVER --scope '{scope[1]}'`."
        elif response.status == 401:
            said += " The operator logs in with `ncl mcp login SERVER`, or stores a key with `ncl secrets set`."
        known = "Mcp-Session-Id" in self._headers or self._older_stream
        lost = response.status == 404 or (response.status == 400 and "session" in said.lower())
        kind = Forgotten if known and lost else ToolError
        return kind(f"it answered {response.status} {response.reason}. {said}".strip())

    def _messages(self, response: Any) -> Iterator[Json]:
        if response.headers.get_content_type() != EVENTS:
            body = bytearray()
            with response:
                for line in lines(response):
                    body += line
                    check_size(body)
            yield from parsed(body)
            return
        position = _Position()
        while True:
            for _, data in self._events(response, position):
                yield from parsed(data)
            if self._closed or not position.last_id:
                return
            time.sleep(position.retry_seconds)  # A server may end the stream of a long call, and be asked again.
            response = self._open(None, {"Last-Event-ID": position.last_id})
            if response.status != 200:
                response.close()
                return

    def _events(self, response: Any, position: _Position) -> Iterator[tuple[str, bytes]]:
        kind, data = "", bytearray()
        with response:
            for line in lines(response):
                if self._closed:
                    return
                field, _, value = line.partition(b":")
                if field == b"data":
                    data += value
                    check_size(data)
                elif field == b"event":
                    kind = value.strip().decode()
                elif field == b"id":
                    position.last_id = value.strip().decode()
                elif field == b"retry" and value.strip().isdigit():
                    position.retry_seconds = int(value) / 1000
                elif not line.strip() and data:
                    yield kind, bytes(data)
                    kind, data = "", bytearray()
        if data:
            yield kind, bytes(data)
