"""One MCP server: the handshake, its tools, and calls that always end."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from nanoclaw.protocol.mcp import CLIENT, NO_SUCH_METHOD, VERSION
from nanoclaw.runner.mcp.transports import Forgotten, Json, Stdio, Transport
from nanoclaw.runner.tools.tool import ToolError

MAX_PAGES = 50

Result = TypeVar("Result")


class Refusal(ToolError):
    """The server answered with an error, and is well."""


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Run a function on a thread that never holds up the runner's exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Connection:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._ids = itertools.count(1)
        self._version = ""
        self._has_tools = False
        self.tools_changed = False

    def greet(self) -> None:
        """Shake hands with the server, once."""
        if not self._version:
            answer = self.request("initialize", {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": CLIENT})
            self._version, self._has_tools = answer["protocolVersion"], "tools" in (answer.get("capabilities") or {})
            self._send({"method": "notifications/initialized"})

    def tools(self) -> list[Json]:
        tools: list[Json] = []
        cursor: Json = {}
        for _ in range(MAX_PAGES if self._has_tools else 0):
            page = self.request("tools/list", cursor)
            tools += (
                tool for tool in page["tools"] or () if isinstance(tool, dict) and isinstance(tool.get("name"), str)
            )
            if not page.get("nextCursor"):
                break
            cursor = {"cursor": page["nextCursor"]}
        self.tools_changed = False
        return tools

    def request(self, method: str, parameters: Json) -> Json:
        number = next(self._ids)
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": parameters}
        for message in self.transport.send(request, self._version):
            if "method" in message and "id" in message:
                refusal = {"error": {"code": NO_SUCH_METHOD, "message": "This client has no such method."}}
                self._send({"id": message["id"], **({"result": {}} if message["method"] == "ping" else refusal)})
            elif message.get("method") == "notifications/tools/list_changed":
                self.tools_changed = True
            elif message.get("id") in (number, str(number)):
                if error := message.get("error"):
                    raise Refusal(f"it refused: {error.get('message') if isinstance(error, dict) else error}")
                return dict(message["result"])
        raise ToolError("it gave no answer.")

    def _send(self, message: Json) -> None:
        self.transport.send({"jsonrpc": "2.0", **message}, self._version)


class Client:
    """Connects when it is used, and again after a failure. Whatever goes wrong is a ToolError."""

    def __init__(self, entry: Json, seconds: float) -> None:
        self._entry = entry
        self._seconds = seconds
        self._connection: Connection | None = None

    def tools(self) -> list[Json]:
        return self._do(Connection.tools)

    @property
    def tools_changed(self) -> bool:
        return bool(self._connection and self._connection.tools_changed)

    def call(self, tool: str, arguments: Json) -> Json:
        def work(connection: Connection) -> Json:
            return connection.request("tools/call", {"name": tool, "arguments": arguments})

        try:
            return self._do(work)
        except Forgotten:
            return self._do(work)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.transport.close()

    def _do(self, work: Callable[[Connection], Result]) -> Result:
        try:
            connection = self._connection = self._connection or Connection(self._open())

            def greet_and_work() -> Result:
                connection.greet()
                return work(connection)

            return in_background(greet_and_work).result(self._seconds)
        except Refusal:
            raise
        except Exception as error:  # A server may send anything, so this is also where a wrong shape ends up.
            self.close()
            if isinstance(error, ToolError):
                raise
            if isinstance(error, TimeoutError):
                raise ToolError(f"it did not answer in {self._seconds:g} s.") from None
            said = error if isinstance(error, OSError) else f"its answer is not MCP ({error!r})"
            raise ToolError(f"{said}.") from None

    def _open(self) -> Transport:
        if self._entry["type"] == "stdio":
            return Stdio(self._entry)
        from nanoclaw.runner.mcp.http import Http  # With ssl it costs several MB, which stdio servers do not need.

        return Http(self._entry, self._seconds)
