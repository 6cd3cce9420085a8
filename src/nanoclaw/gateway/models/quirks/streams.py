"""Rewrites a Chat Completions stream as OpenAI would have sent it.

Text passes at once. Tool calls, the finish reason and the usage are gathered, and sent once at the end.
"""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import httpx2
import msgspec

from nanoclaw.gateway.models.silence import note_hidden_progress

Json = dict[str, Any]
DONE = b"[DONE]"
DRAIN_SECONDS = 0.1


def mended_response(response: httpx2.Response) -> httpx2.Response:
    headers = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    headers["content-type"] = "text/event-stream"
    return httpx2.Response(response.status_code, headers=headers, stream=_Mended(response), request=response.request)


class _Mended(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reply, received = _Reply(), self._response.aiter_bytes()
        async for events in _events(received):
            chunks: list[Json | bytes] = []
            for data in takewhile(lambda data: data != DONE, events):
                chunk = _decoded(data)
                if isinstance(chunk, dict) and not chunk.get("error"):
                    _append(chunks, reply.take(chunk))
                elif chunk is None or isinstance(chunk, dict):  # The SDK reports it.
                    chunks.append(data.replace(b"\n", b" "))
            if DONE in events:
                reply.done = True
                _append(chunks, reply.last_chunk())
                yield b"".join(map(_frame, chunks))
                await _drain(received)
                return
            yield b"".join(map(_frame, chunks))
        if last := reply.last_chunk():
            yield _frame(last)

    async def aclose(self) -> None:
        await self._response.aclose()


async def _events(received: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """Yield the data of the events that arrive together. Some servers leave out the blank line, or send one object."""
    unread, data = b"", b""
    async for piece in received:
        unread += piece
        if b"\n" not in piece or unread.lstrip().startswith(b"{"):
            continue
        *lines, unread = unread.split(b"\n")
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                data += line.removeprefix(b"data:").strip()
            if data and (data == DONE or not line.strip() or _decoded(data) is not None):
                events.append(data)
                data = b""
        yield events
    rest = unread.strip().removeprefix(b"data:").strip()
    if rest == DONE or _decoded(rest) is not None:
        yield [rest]


async def _drain(received: AsyncIterator[bytes]) -> None:
    """Read to the end of the response, or its connection could not serve the next call."""
    with suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for _ in received:
                pass


def _append(chunks: list[Json | bytes], chunk: Json | None) -> None:
    """Add a chunk, joined to the last if both hold only text. Each one costs the libraries as much as a long one."""
    if not chunk:
        return
    if chunks and isinstance(last := chunks[-1], dict) and _is_text(last) and _is_text(chunk):
        before, choice = last["choices"][0]["delta"], chunk["choices"][0]
        text = (before.get("content") or "") + (choice["delta"].get("content") or "")
        choice["delta"] = before | choice["delta"] | {"content": text}
        chunks.pop()
    chunks.append(chunk)


def _is_text(chunk: Json) -> bool:
    choice = chunk["choices"][0]
    content = choice["delta"].get("content") or ""
    return (
        isinstance(content, str)
        and "<" not in content  # pydantic-ai knows a tag for thinking only as a chunk of its own.
        and {name for name, value in choice["delta"].items() if value} <= {"role", "content"}
        and {name for name, value in choice.items() if value} <= {"delta", "finish_reason"}
    )


def _decoded(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        return None


def _frame(chunk: Json | bytes) -> bytes:
    return b"data: %b\n\n" % (chunk if isinstance(chunk, bytes) else msgspec.json.encode(chunk))


@dataclass
class _Call:
    id: str = ""
    index: int | None = None
    name: str = ""
    arguments: str = ""
    more: Json = field(default_factory=dict)  # Such as Gemini's signature.


class _Reply:
    def __init__(self) -> None:
        self.done = False
        self._envelope: Json = {}
        self._calls: list[_Call] = []
        self._reason: str | None = None
        self._usage: Json | None = None

    def take(self, chunk: Json) -> Json | None:
        """Note what is kept for the end, and return the rest of the chunk."""
        self._usage = chunk.pop("usage", None) or self._usage
        self._envelope = {"id": "", "model": "", "created": 0} | self._envelope | chunk
        self._envelope["object"] = "chat.completion.chunk"
        if not chunk.get("choices"):
            return None
        choice = chunk["choices"][0]
        if whole := None if choice.get("delta") or "delta" in choice else choice.pop("message", None):
            self.done = True
        delta = whole or choice.get("delta") or {}
        self._reason = choice.get("finish_reason") or self._reason
        old_style = delta.pop("function_call", None)
        for piece in delta.pop("tool_calls", None) or ([{"function": old_style}] if old_style else []):
            self._add(piece)
            note_hidden_progress()
        return self._envelope | {"choices": [choice | {"index": 0, "delta": delta, "finish_reason": None}]}

    def last_chunk(self) -> Json | None:
        """Return the chunk that ends the reply. A stream that just stopped has none."""
        if not self._envelope or not (self._reason or self.done or (self._usage or {}).get("completion_tokens")):
            return None
        calls, ids = [], {""}
        for call in self._calls:
            if name := re.sub(r"^functions[./]|<\|.*", "", call.name.strip()):
                ids.add(call_id := f"call_{uuid.uuid4().hex[:24]}" if call.id in ids else call.id)
                function = {"name": name, "arguments": call.arguments or "{}"}
                calls.append(
                    call.more | {"index": len(ids) - 2, "id": call_id, "type": "function", "function": function}
                )
        reason = self._reason or ("tool_calls" if calls else "stop")
        choice = {"index": 0, "delta": {"tool_calls": calls} if calls else {}, "finish_reason": reason}
        return self._envelope | {"choices": [choice], "usage": self._usage}

    def _add(self, piece: Json) -> None:
        function = piece.pop("function", None) or {}
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = msgspec.json.encode(arguments).decode()
        new = _Call(str(piece.pop("id", None) or ""), piece.pop("index", None), function.get("name") or "", arguments)
        call = self._continued_by(new)
        if call is None:
            self._calls.append(call := _Call(index=new.index))
        call.id, call.more = call.id or new.id, call.more | {key: value for key, value in piece.items() if value}
        if new.name != call.name:
            call.name += new.name
        if arguments.startswith(call.arguments) or (arguments and call.arguments == "{}"):
            call.arguments = arguments  # All of them so far, once more.
        else:
            call.arguments += arguments

    def _continued_by(self, new: _Call) -> _Call | None:
        """Return the call that a piece belongs to. Servers repeat, change and omit both ids and indexes."""
        same_id = [call for call in self._calls if new.id and call.id == new.id]
        same_index = [call for call in same_id or self._calls if new.index in (None, call.index)]
        if not new.name:
            opens = new.index is not None and new.arguments.lstrip().startswith("{") and not (same_index or same_id)
            unfinished = [call for call in self._calls[-1:] if not (opens and call.arguments)]
            return next(reversed(same_index or same_id or unfinished), None)
        call = next(reversed(same_index or same_id), None)
        if call is None or not call.name:
            return call
        if new.id and call.id and not same_id:
            goes_on = call.arguments and new.arguments and not new.arguments.lstrip().startswith("{")
            return call if goes_on else None
        if call.arguments.rstrip().endswith("}") and _decoded(call.arguments) is not None:
            repeats = new.name == call.name and new.arguments in (call.arguments, "")
            # With no arguments yet, only an id at its old index shows that it is the same call.
            return call if repeats and (new.arguments or (same_id and same_index)) else None
        return call
