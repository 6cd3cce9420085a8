"""A server's tool as one of the harness's own."""

import base64
import json
import re
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nanoclaw.protocol.model import Part, ToolSpec
from nanoclaw.runner.images import load_image
from nanoclaw.runner.mcp.client import Client, Refusal
from nanoclaw.runner.mcp.schema import Schema
from nanoclaw.runner.mcp.transports import Json
from nanoclaw.runner.prompts import prompt
from nanoclaw.runner.text import clip, to_json
from nanoclaw.runner.tools.tool import Context, Result, Tool, ToolError

MAX_NAME = 64
MAX_DESCRIPTION = 2000
MAX_IMAGES = 5


class ServerTool(Tool):
    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments as they are: the server checks them."""
        return arguments

    def summary(self, arguments: dict[str, Any]) -> str:
        return to_json(arguments).decode()[:200]


def tool_of(server: str, client: Client, listed: Json) -> Tool:
    """Return a server's tool as one of ours. Raise UnusableError if it cannot be offered."""
    schema = Schema(listed.get("inputSchema"))

    def run(context: Context, /, **arguments: Any) -> Result:
        try:
            return _result(client.call(listed["name"], schema.restore(arguments)), context.output_limit)
        except Refusal as error:
            raise ToolError(f"MCP server {server}: {error}") from None
        except (ToolError, AttributeError, LookupError, TypeError) as error:
            raise ToolError(prompt("mcp_call_failed", server=server, reason=named(server, error))) from None

    description = clip(str(listed.get("description") or listed["name"]), MAX_DESCRIPTION)
    return ServerTool(
        ToolSpec(_name(server, listed["name"]), f"{description} {schema.hint}".strip(), schema.parameters),
        run,
        shown="",
    )


def named(server: str, error: Exception) -> str:
    """Return an error's words, with the server's name in the command that they suggest."""
    return str(error).replace("ncl mcp login SERVER", f"ncl mcp login {server}")


def _name(server: str, tool: str) -> str:
    """Return a tool name that every vendor takes, and that stays distinct when it had to be changed."""
    name = f"mcp__{server}__{tool}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME]
    return name if safe == name else f"{safe[: MAX_NAME - 9]}_{zlib.crc32(to_json(name)):08x}"


def _result(answer: Json, limit: int) -> Result:
    parts = [part for block in answer.get("content") or () for part in _parts(block)]
    text = "\n".join(part.text for part in parts if part.kind == "text")
    if (data := answer.get("structuredContent")) is not None and not (text and _repeats(data, parts)):
        text = f"{text}\n{to_json(data).decode()}".lstrip()
    images = [part for part in parts if part.kind == "image"]
    ok = not answer.get("isError")
    return Result(clip(text if ok else f"Error: {text}", limit), ok, tuple(images[:MAX_IMAGES]))


def _repeats(data: object, parts: list[Part]) -> bool:
    """Whether the text already holds the structured data, which the SDKs wrap as "result" if it is no object."""
    texts = [part.text for part in parts if part.kind == "text"]
    values = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    inner = next(iter(data.values())) if isinstance(data, dict) and data.keys() in ({"result"}, {"content"}) else data
    return not data or data in values or inner in (*values, *texts, values, texts)


def _parts(block: Json) -> Iterator[Part]:
    block = {"text": block} if isinstance(block, str) else block.get("resource") or block
    if "text" in block:
        yield Part("text", str(block["text"]))
    elif data := block.get("data") or block.get("blob"):
        with tempfile.NamedTemporaryFile(prefix="mcp-", delete=False) as file:
            file.write(base64.b64decode(data))
        yield Part("text", f"[{block.get('mimeType', 'A file')}, saved as {file.name}]")
        if image := load_image(Path(file.name)):
            yield image
    else:
        yield Part("text", to_json(block).decode())
