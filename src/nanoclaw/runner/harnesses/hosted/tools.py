"""Our tools, and those of the agent's own servers, as MCP servers for the program."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from nanoclaw.protocol.dispatch import ASK_TOOL
from nanoclaw.protocol.mcp import NO_SUCH_METHOD
from nanoclaw.protocol.model import ToolSpec
from nanoclaw.runner.harnesses.hosted.process import Json
from nanoclaw.runner.tools.bash import BASH
from nanoclaw.runner.tools.files import EDIT, READ, WRITE
from nanoclaw.runner.tools.tool import Result

OURS = "nanoclaw"
PROGRAMS_OWN = (BASH, READ, WRITE, EDIT)
_FOR_BACKGROUND = "With background: true, start a command and return at once; its result comes later as a message."
BACKGROUND_BASH = replace(BASH, spec=replace(BASH.spec, description=f"{_FOR_BACKGROUND} Otherwise use your own shell."))
FOR_EVER = 7 * 24 * 3600  # A program's patience with a tool, in seconds. Deadlines are the host's.
SIDE_BY_SIDE = {"annotations": {"readOnlyHint": True}}  # The programs call any other tool one at a time.

ToolsByServer = dict[str, dict[str, ToolSpec]]  # By server, then by the name that the tool has there.


def group_by_server(specs: Sequence[ToolSpec]) -> ToolsByServer:
    """Group tools by server. The program calls a tool mcp__SERVER__TOOL, which is the name that it has here already."""
    by_server: ToolsByServer = {OURS: {}}
    for spec in specs:
        named = re.fullmatch(r"mcp__(.+?)__(.+)", spec.name)
        server, name = named.groups() if named else (OURS, spec.name)
        by_server.setdefault(server, {})[name] = spec
    return by_server


def reply(request: Json, offered: dict[str, ToolSpec], run: Callable[[str, object], Result]) -> Json:
    """Return the answer to one MCP message."""
    parameters, result = request.get("params") or {}, Json()
    match request.get("method"):
        case "initialize":
            about = {"serverInfo": {"name": OURS, "version": "1"}, "capabilities": {"tools": {}}}
            result = {"protocolVersion": parameters["protocolVersion"], **about}
        case "tools/list":
            result["tools"] = [
                {"name": name, "description": spec.description, "inputSchema": spec.parameters}
                | (SIDE_BY_SIDE if spec.name == ASK_TOOL else {})
                for name, spec in offered.items()
            ]
        case "tools/call" if parameters["name"] in offered:
            result = content_of(run(offered[parameters["name"]].name, parameters.get("arguments") or {}))
        case method if method != "ping" and "id" in request:
            return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": NO_SUCH_METHOD, "message": "Not offered."}}
    return {"jsonrpc": "2.0", "id": request.get("id"), "result": result}


def is_ask(server: str, request: Json) -> bool:
    return server == OURS and request.get("method") == "tools/call" and request["params"]["name"] == ASK_TOOL


def content_of(result: Result) -> Json:
    images = [{"type": "image", "data": image.text, "mimeType": image.media_type} for image in result.images]
    return {"content": [{"type": "text", "text": result.text}, *images], "isError": not result.ok}
