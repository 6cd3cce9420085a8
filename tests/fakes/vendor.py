"""A scripted model server that speaks Anthropic Messages, OpenAI Chat Completions and OpenAI Responses.

    with Vendor() as vendor:
        vendor.script(Call("bash", {"command": "date"}), lambda request: f"It is {request.results[0]}")

Anthropic clients take `vendor.url`, OpenAI clients `vendor.url + "/v1"`. Like the vendors, it refuses a wrong key, the
model "no-such-model", a tool call without its result, empty content and thinking that was altered.
"""

import asyncio
import hashlib
import json
import re
import threading
import time
import uuid
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import msgspec
from aiohttp import web

NO_SUCH_MODEL = "no-such-model"


@dataclass(frozen=True)
class Usage:
    """`input` counts only the tokens that were neither read from the cache nor written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self):
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Say:
    text: str
    thinking: str | None = None
    _: KW_ONLY
    usage: Usage | None = None
    cut_off: bool = False


@dataclass(frozen=True)
class Call:
    """`arguments` given as a string are sent as they are, to stand for a model that writes broken JSON."""

    tool: str
    arguments: dict | str
    text: str = ""
    thinking: str | None = None
    _: KW_ONLY
    usage: Usage | None = None
    cut_off: bool = False


@dataclass(frozen=True)
class Error:
    """`type` is Anthropic's error type or OpenAI's error code. `more` are further fields of OpenAI's error."""

    status: int
    message: str = ""
    headers: dict | None = None
    type: str | None = None
    more: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Break:
    """Streams `text`, then fails: with an `error` event, with a dropped connection, or by just ending (`quietly`)."""

    text: str
    error: Error | None = None
    quietly: bool = False


@dataclass(frozen=True)
class Trickle:
    """Streams these texts one by one, in Anthropic's format, and pauses at each Hold among them."""

    parts: list


class Hold:
    """Answers with `step` only after `release()`. `reached` is set when its request has arrived."""

    def __init__(self, step):
        self.step = step
        self.reached = threading.Event()
        self._released = Future()
        self._released.set_running_or_notify_cancel()  # A client that hangs up must not cancel it.

    def release(self):
        if not self._released.done():
            self._released.set_result(None)

    async def wait(self):
        self.reached.set()
        await asyncio.wrap_future(self._released)


@dataclass(frozen=True)
class Piece:
    """A bit of a conversation, whatever the API. `kind` is text, image, thinking, call or result."""

    role: str
    kind: str
    text: str = ""
    id: str = ""


@dataclass
class Request:
    """`api` is "anthropic", "openai-chat" or "openai-responses". `headers` ignores case."""

    api: str
    path: str
    headers: dict = field(repr=False)
    raw: bytes = field(repr=False)
    peer: tuple = ()  # The connection's address.

    @cached_property
    def body(self):
        return msgspec.json.decode(self.raw)

    @cached_property
    def pieces(self):
        return list(APIS[self.api].read(self.body))

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        return "\n".join(piece.text for piece in self.pieces if piece.role == "system")

    @cached_property
    def offered(self):
        """The tools by name, which for one in a namespace is NAMESPACE.NAME. Codex puts them among the input."""
        holders = [self.body, *(item for item in self.body.get("input", ()) if isinstance(item, dict))]
        found = {}
        for tool in (tool for holder in holders for tool in holder.get("tools") or ()):
            if tool.get("type") == "namespace":
                found |= {f"{tool['name']}.{inner['name']}": inner for inner in tool["tools"]}
            else:
                found[tool.get("function", tool).get("name") or tool["type"]] = tool
        return found

    @property
    def tools(self):
        return list(self.offered)

    @property
    def text(self):
        """All that was said, called and returned, without the system prompt."""
        return "\n".join(piece.text for piece in self.pieces if piece.role != "system" and piece.kind != "image")

    @property
    def images(self):
        """In base64."""
        return [piece.text for piece in self.pieces if piece.kind == "image"]

    @property
    def last(self):
        return "\n".join(piece.text for piece in self._newest() if piece.kind != "image")

    @property
    def results(self):
        return [piece.text for piece in self._newest() if piece.kind == "result"]

    def _newest(self):
        start = max((index for index, piece in enumerate(self.pieces) if piece.role == "assistant"), default=-1)
        return [piece for piece in self.pieces[start + 1 :] if piece.role == "user"]


@dataclass(frozen=True)
class Reply:
    text: str
    thinking: str | None
    calls: list[tuple[str, str]]
    usage: Usage
    cut_off: bool

    @classmethod
    def of(cls, step, request):
        steps = step if isinstance(step, list) else [step]
        calls = [
            (call.tool, call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments))
            for call in steps
            if isinstance(call, Call)
        ]
        text = "".join(step.text for step in steps)
        size = len(text) + sum(len(arguments) for _, arguments in calls)
        pictures = request.images if "base64" in str(request.raw) else ()  # Vendors count their pixels, not their text.
        tokens = len(request.raw) // 4 + sum(1600 - len(each) // 4 for each in pictures)
        usage = steps[0].usage or Usage(tokens, size // 4 + 1)
        return cls(text, steps[0].thinking, calls, usage, steps[-1].cut_off)


def signature(thinking):
    return hashlib.sha256(thinking.encode()).hexdigest()


def _id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _words(content):
    return "\n".join(block["text"] for block in _blocks(content) if "text" in block)


def _content(role, content):
    role = "system" if role == "developer" else role
    for block in _blocks(content):
        if "text" in block:
            yield Piece(role, "text", block["text"])
        elif block["type"] == "image":
            yield Piece(role, "image", block["source"].get("data", ""))
        elif image := block.get("image_url"):
            yield Piece(role, "image", (image if isinstance(image, str) else image["url"]).partition(",")[2])


def _unpaired(pieces):
    """The id of a tool call whose result does not follow it at once, or of a result that has no call."""
    waiting = set()
    for piece in pieces:
        if piece.kind == "call":
            waiting.add(piece.id)
        elif piece.kind == "result":
            if piece.id not in waiting:
                return piece.id
            waiting.remove(piece.id)
        elif waiting and piece.role == "user":
            break
    return min(waiting, default=None)


def _named_event(event):
    return b"event: %s\ndata: %s\n\n" % (event["type"].encode(), msgspec.json.encode(event))


class Messages:
    wrong_key = Error(401, "invalid x-api-key")
    no_model = Error(404, f"model: {NO_SUCH_MODEL}")
    frame = staticmethod(_named_event)

    def read(self, body):
        yield from _content("system", body.get("system"))
        for message in body["messages"]:
            role = message["role"]
            for block in _blocks(message["content"]):
                match block["type"]:
                    case "thinking":
                        yield Piece(role, "thinking", block["thinking"], block["signature"])
                    case "tool_use":
                        yield Piece(role, "call", json.dumps(block["input"]), block["id"])
                    case "tool_result":
                        yield Piece(role, "result", _words(block.get("content")), block["tool_use_id"])
                        yield from (piece for piece in _content("tool", block.get("content")) if piece.kind == "image")
                    case _:
                        yield from _content(role, [block])

    def objection(self, request):
        if "max_tokens" not in request.body:
            return "max_tokens: Field required"
        if not request.body["messages"]:
            return "messages: at least one message is required"
        if not all(message["content"] for message in request.body["messages"]):
            return "messages: all messages must have non-empty content"
        if request.raw.count(b'"cache_control":') > 4:
            return "A maximum of 4 blocks with cache_control may be provided."
        for piece in request.pieces:
            if piece.kind == "text" and not piece.text.strip():
                return "messages: text content blocks must be non-empty"
            if piece.kind == "thinking" and piece.id != signature(piece.text):
                return "messages: Invalid `signature` in `thinking` block"
            if piece.kind == "call" and not re.fullmatch(r"[a-zA-Z0-9_-]+", piece.id):
                return "messages: tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
        if call := _unpaired(request.pieces):
            return f"messages: `tool_use` ids were found without `tool_result` blocks immediately after: {call}"
        return None

    def error(self, error):
        types = {
            400: "invalid_request_error",
            401: "authentication_error",
            402: "billing_error",
            403: "permission_error",
            404: "not_found_error",
            413: "request_too_large",
            429: "rate_limit_error",
            529: "overloaded_error",
        }
        kind = error.type or types.get(error.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": error.message or kind}, "request_id": _id("req_")}

    error_event = error

    def whole(self, reply, request):
        content = []
        if reply.thinking is not None:
            content.append({"type": "thinking", "thinking": reply.thinking, "signature": signature(reply.thinking)})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        for tool, arguments in reply.calls:
            content.append({"type": "tool_use", "id": _id("toolu_"), "name": tool, "input": {}})
            with suppress(ValueError):
                content[-1]["input"] = json.loads(arguments)
        return {
            "id": _id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": content,
            "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": reply.usage.input,
                "cache_creation_input_tokens": reply.usage.cache_write,
                "cache_read_input_tokens": reply.usage.cache_read,
                "output_tokens": reply.usage.output,
            },
        }

    def events(self, reply, request):
        message = self.whole(reply, request)
        opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": message | opening}
        yield {"type": "ping"}
        arguments = (arguments for _, arguments in reply.calls)
        for index, block in enumerate(message["content"]):
            match block["type"]:
                case "thinking":
                    empty = {"thinking": "", "signature": ""}
                    deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(block["thinking"])]
                    deltas.append({"type": "signature_delta", "signature": block["signature"]})
                case "text":
                    empty = {"text": ""}
                    deltas = [{"type": "text_delta", "text": half} for half in _halves(block["text"])]
                case _:
                    empty = {"input": {}}
                    halves = ["", *_halves(next(arguments))]
                    deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
        yield {"type": "message_stop"}

    def ends_text(self, event):
        return event["type"] == "content_block_stop"


class OpenAI:
    wrong_key = Error(401, "Incorrect API key provided.", type="invalid_api_key")
    no_model = Error(
        404, f"The model `{NO_SUCH_MODEL}` does not exist or you do not have access to it.", type="model_not_found"
    )

    def error(self, error):
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
        code = error.type or ("rate_limit_exceeded" if error.status == 429 else None)
        fields = {"message": error.message or code or kind, "type": kind, "param": None, "code": code}
        return {"error": fields | error.more}


class ChatCompletions(OpenAI):
    error_event = OpenAI.error

    def frame(self, event):
        return b"data: %s\n\n" % (event if isinstance(event, bytes) else msgspec.json.encode(event))

    def read(self, body):
        for message in body["messages"]:
            if message["role"] == "tool":
                yield Piece("user", "result", _words(message["content"]), message["tool_call_id"])
                continue
            yield from _content(message["role"], message.get("content"))
            for call in message.get("tool_calls") or ():
                yield Piece("assistant", "call", call["function"]["arguments"], call["id"])

    def objection(self, request):
        if not request.body["messages"]:
            return "Invalid 'messages': empty array."
        if any(
            message.get("content") in (None, []) and not message.get("tool_calls")
            for message in request.body["messages"]
        ):
            return "Invalid value for 'content': expected a string, got null."
        if call := _unpaired(request.pieces):
            return f"An assistant message with 'tool_calls' must be followed by tool messages responding to: {call}"
        return None

    def whole(self, reply, request):
        message = {"role": "assistant", "content": reply.text or (None if reply.calls else ""), "refusal": None}
        if reply.thinking:
            message["reasoning"] = reply.thinking  # As Ollama and vLLM send it. OpenAI itself sends none.
        if reply.calls:
            message["tool_calls"] = [
                {"id": _id("call_"), "type": "function", "function": {"name": tool, "arguments": arguments}}
                for tool, arguments in reply.calls
            ]
        finish = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
        return {
            "id": _id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.model,
            "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": reply.usage.prompt,
                "completion_tokens": reply.usage.output,
                "total_tokens": reply.usage.prompt + reply.usage.output,
                "prompt_tokens_details": {"cached_tokens": reply.usage.cache_read},
            },
        }

    def events(self, reply, request):
        whole = self.whole(reply, request)
        choice = whole["choices"][0]
        chunk = whole | {"object": "chat.completion.chunk", "usage": None}
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning": half} for half in _halves(reply.thinking or "")]
        deltas += [{"content": half} for half in _halves(reply.text)]
        for index, call in enumerate(choice["message"].get("tool_calls", ())):
            deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
            for half in _halves(call["function"]["arguments"]):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        yield from (chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield chunk | {"choices": [], "usage": whole["usage"]}
        yield b"[DONE]"

    def ends_text(self, event):
        return event["choices"][0]["finish_reason"]


class Responses(OpenAI):
    frame = staticmethod(_named_event)

    def read(self, body):
        yield from _content("system", body.get("instructions"))
        items = body["input"]
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
            match item.get("type", "message"):
                case "message":
                    yield from _content(item["role"], item["content"])
                case "reasoning":
                    yield Piece("assistant", "thinking", _words(item["summary"]), item.get("encrypted_content") or "")
                case "function_call" | "custom_tool_call":
                    yield Piece("assistant", "call", item.get("arguments") or item.get("input", ""), item["call_id"])
                case "function_call_output" | "custom_tool_call_output":
                    yield Piece("user", "result", _words(item["output"]), item["call_id"])
                    yield from (piece for piece in _content("tool", item["output"]) if piece.kind == "image")

    def objection(self, request):
        if not request.body["input"]:
            return "One of 'input' or 'previous_response_id' must be provided."
        if any(piece.kind == "thinking" and piece.id != signature(piece.text) for piece in request.pieces):
            return "The encrypted content for a reasoning item could not be verified."
        if call := _unpaired(request.pieces):
            return f"No tool output found for function call {call}."
        return None

    def error_event(self, error):
        return self.error(error)["error"] | {"type": "error", "sequence_number": 0}

    def whole(self, reply, request):
        output = []
        if reply.thinking is not None:
            summary = [{"type": "summary_text", "text": reply.thinking}] if reply.thinking else []
            output.append(
                {
                    "type": "reasoning",
                    "id": _id("rs_"),
                    "summary": summary,
                    "encrypted_content": signature(reply.thinking),
                }
            )
        if reply.text:
            text = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
            output.append(
                {"type": "message", "id": _id("msg_"), "role": "assistant", "status": "completed", "content": [text]}
            )
        for tool, arguments in reply.calls:
            namespace, _, name = tool.rpartition(".")
            call = {"id": _id("fc_"), "call_id": _id("call_"), "status": "completed", "name": name}
            if namespace:
                call["namespace"] = namespace
            if request.offered.get(tool, {}).get("type") == "custom":
                output.append(call | {"type": "custom_tool_call", "input": arguments})
            else:
                output.append(call | {"type": "function_call", "arguments": arguments})
        return {
            "id": _id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "incomplete" if reply.cut_off else "completed",
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
            "model": request.model,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": reply.usage.prompt,
                "input_tokens_details": {"cached_tokens": reply.usage.cache_read},
                "output_tokens": reply.usage.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": reply.usage.prompt + reply.usage.output,
            },
        }

    def events(self, reply, request):
        for number, (kind, fields) in enumerate(self._events(self.whole(reply, request))):
            yield {"type": f"response.{kind}", "sequence_number": number, **fields}

    def _events(self, response):
        opening = response | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        yield "created", {"response": opening}
        yield "in_progress", {"response": opening}
        for index, item in enumerate(response["output"]):
            at = {"item_id": item["id"], "output_index": index}
            empty = {
                "reasoning": {"summary": [], "encrypted_content": None},
                "message": {"content": [], "status": "in_progress"},
                "function_call": {"arguments": "", "status": "in_progress"},
                "custom_tool_call": {"input": "", "status": "in_progress"},
            }
            yield "output_item.added", {"output_index": index, "item": item | empty[item["type"]]}
            for part in item.get("summary", ()):
                yield from self._part(
                    "reasoning_summary_part", "reasoning_summary_text", part, at | {"summary_index": 0}
                )
            for part in item.get("content", ()):
                yield from self._part("content_part", "output_text", part, at | {"content_index": 0, "logprobs": []})
            if item["type"] == "function_call":
                for half in _halves(item["arguments"]):
                    yield "function_call_arguments.delta", at | {"delta": half}
                yield "function_call_arguments.done", at | {"name": item["name"], "arguments": item["arguments"]}
            yield "output_item.done", {"output_index": index, "item": item}
        yield response["status"], {"response": response}

    def _part(self, part_event, text_event, part, at):
        yield f"{part_event}.added", at | {"part": part | {"text": ""}}
        yield from ((f"{text_event}.delta", at | {"delta": half}) for half in _halves(part["text"]))
        yield f"{text_event}.done", at | {"text": part["text"]}
        yield f"{part_event}.done", at | {"part": part}

    def ends_text(self, event):
        return event["type"] == "response.output_text.done"


APIS = {"anthropic": Messages(), "openai-chat": ChatCompletions(), "openai-responses": Responses()}
ROUTES = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai-chat", "/v1/responses": "openai-responses"}


class Vendor:
    """Set `key` to None for a server that needs none. Callable steps run on the server's thread and must not block.

    A step that raises is answered with a 400, and its exception is raised again when the `with` block ends.
    """

    def __init__(self, port=0, address="127.0.0.1"):
        self.address, self.port = address, port
        self.key = "sk-made-up-0123456789abcdef"
        self.refresh_token = None  # Good once, at /oauth/token, which replaces it and `key`.
        self.requests = []
        self.default = lambda request: Say("echo: " + request.last)
        self._steps = deque()
        self._mistakes = []
        self._thread = None

    @property
    def url(self):
        return f"http://{self.address}:{self.port}"

    def script(self, *steps):
        self._steps.extend(steps)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        if self._mistakes:
            raise self._mistakes[0]

    def start(self):
        listening, self._stopping = Future(), Future()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(listening),), daemon=True)
        self._thread.start()
        self.port = listening.result()

    def stop(self):
        """Close the port and drop every connection."""
        if self._thread:
            self._stopping.set_result(None)
            self._thread.join()
            self._thread = None

    async def _serve(self, listening):
        app = web.Application(client_max_size=64 * 1024 * 1024)
        app.add_routes([web.post(path, self._handle) for path in ROUTES])
        app.add_routes(
            [web.post("/v1/messages/count_tokens", self._count_tokens), web.post("/oauth/token", self._renew)]
        )
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        try:
            await web.TCPSite(runner, self.address, self.port, backlog=1024).start()
            listening.set_result(runner.addresses[0][1])
            await asyncio.wrap_future(self._stopping)
        except OSError as error:
            listening.set_exception(error)
        finally:
            await runner.cleanup()

    async def _count_tokens(self, http):
        return web.json_response({"input_tokens": len(await http.read()) // 4})

    async def _renew(self, http):
        form = await http.post()
        if (form["grant_type"], form["refresh_token"]) != ("refresh_token", self.refresh_token):
            return web.json_response({"error": {"code": "refresh_token_reused"}}, status=401)
        self.key, self.refresh_token = _id("access-"), _id("refresh-")
        return web.json_response({"access_token": self.key, "refresh_token": self.refresh_token, "expires_in": 3600})

    async def _handle(self, http):
        request = Request(ROUTES[http.path], http.path, http.headers, await http.read(), http.protocol.peername)
        api = APIS[request.api]
        self.requests.append(request)
        step = self._refusal(api, request) or await self._next_step(request)
        if isinstance(step, Error):
            return web.json_response(api.error(step), status=step.status, headers=step.headers)
        if isinstance(step, Break):
            return await self._break(api, step, request, http)
        if isinstance(step, Trickle):
            return await self._trickle(api, step, request, http)
        reply = Reply.of(step, request)
        if not request.body.get("stream"):
            return web.json_response(api.whole(reply, request))
        frames = b"".join(map(api.frame, api.events(reply, request)))
        return web.Response(body=frames, content_type="text/event-stream", charset="utf-8")

    def _refusal(self, api, request):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and self.key not in (bearer, request.api == "anthropic" and request.headers.get("x-api-key")):
            return api.wrong_key
        try:
            if request.model == NO_SUCH_MODEL:
                return api.no_model
            objection = api.objection(request)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            objection = f"The request is malformed: {error!r}"
        return objection and Error(400, objection)

    async def _next_step(self, request):
        step = self._steps.popleft() if self._steps else self.default
        while callable(step) or isinstance(step, Hold):
            if isinstance(step, Hold):
                await step.wait()
                step = step.step
                continue
            try:
                step = step(request)
            except Exception as mistake:
                self._mistakes.append(mistake)
                step = Error(400, f"The test's script failed: {mistake!r}")
        return Say(step) if isinstance(step, str) else step

    async def _trickle(self, api, step, request, http):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        parts = iter(step.parts)
        for event in api.events(Reply.of(Say("".join(p for p in step.parts if isinstance(p, str))), request), request):
            if event["type"] != "content_block_delta":
                await response.write(api.frame(event))
                continue
            for part in parts:
                if isinstance(part, Hold):
                    await part.wait()
                else:
                    await response.write(api.frame(event | {"delta": {"type": "text_delta", "text": part}}))
        return response

    async def _break(self, api, step, request, http):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        for event in api.events(Reply.of(Say(step.text), request), request):
            if api.ends_text(event):
                break
            await response.write(api.frame(event))
        if step.error:
            await response.write(api.frame(api.error_event(step.error)))
        elif not step.quietly:
            http.transport.close()
        return response
