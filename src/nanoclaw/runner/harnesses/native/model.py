"""Calls to the host's model service."""

import os
from dataclasses import replace
from typing import Any

from nanoclaw.protocol.model import FORGOTTEN, Fault, Message, ModelError, ModelReply, Part, ToolSpec
from nanoclaw.runner.harnesses.native.entries import Messages, Sent, calls_of, parse_message, text_of
from nanoclaw.runner.link import TOO_LARGE, Link, LinkError
from nanoclaw.runner.text import to_json
from nanoclaw.runner.tools.tool import ToolError
from nanoclaw.runner.tools.toolbox import parse_arguments


class Model:
    def __init__(self, link: Link, system: str, tools: tuple[ToolSpec, ...] = ()) -> None:
        self._link = link
        self._system, self._tools = system, tools

    def without_tools(self, job: str) -> "Model":
        """Return the model for another job. Its persona and ground rules hold there too."""
        return Model(self._link, f"{self._system}\n{job}")

    def ask(self, messages: Messages, show: bool = True) -> ModelReply:
        try:
            data = self._call(messages, show)
        except LinkError as error:
            if error.code == TOO_LARGE:
                raise ModelError(Fault.TOO_LONG, str(error)) from error
            if error.code in list(Fault):
                raise ModelError(Fault(error.code), str(error)) from error
            raise
        message = parse_message(data["message"])
        parts = (
            replace(part, call_id=f"call_{os.urandom(8).hex()}")
            if part.kind == "tool_call" and not part.call_id
            else part
            for part in message.parts
        )
        message = replace(message, parts=tuple(parts))
        return ModelReply(message, data["tokens"], data["context_window"], data.get("cut_off", False))

    def _call(self, messages: Messages, show: bool) -> Any:
        """Send a ModelRequest, put together from JSON that is already encoded. What the host has is left out."""
        sent, messages.sent = messages.sent, None
        if sent and (sent.system, sent.tools) == (self._system, self._tools):
            head, kept = b'"system":"","continues":%d,"kept":%d' % (sent.mark, sent.count), sent.count
        else:
            head, kept, sent = b'"system":%b,"tools":%b' % (to_json(self._system), to_json(self._tools)), 0, None
        request = b'{%b,"show":%b,"messages":[%b]}' % (head, to_json(show), b",".join(messages.encoded[kept:]))
        try:
            data = self._link.call_encoded("model", request)
        except LinkError as error:
            if error.code == FORGOTTEN and sent:
                return self._call(messages, show)
            raise
        if mark := data.get("mark"):
            messages.sent = Sent(mark, self._system, self._tools, len(messages.encoded))
        return data


def storable(message: Message) -> Message | None:
    """Return a reply without what vendors refuse to get back: blank text, broken arguments, or nothing but thinking."""
    if not text_of(message) and not calls_of(message):
        return None
    parts = (_with_valid_arguments(part) if part.kind == "tool_call" else part for part in message.parts)
    return replace(message, parts=tuple(part for part in parts if part.kind != "text" or part.text.strip()))


def _with_valid_arguments(call: Part) -> Part:
    try:
        return replace(call, text=to_json(parse_arguments(call.text)).decode())
    except ToolError:
        return replace(call, text="{}")
