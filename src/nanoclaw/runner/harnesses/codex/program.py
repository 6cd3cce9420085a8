"""Drives Codex's app server. The settings that never change are the host's, mounted at /etc/codex."""

import itertools
import os
import re
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from nanoclaw.protocol import layout, vendor
from nanoclaw.protocol.mcp import NO_SUCH_METHOD
from nanoclaw.protocol.model import Fault, Part
from nanoclaw.runner.harnesses.codex.bridge import Bridge
from nanoclaw.runner.harnesses.hosted import shells
from nanoclaw.runner.harnesses.hosted.harness import Failure, Lost, Setup
from nanoclaw.runner.harnesses.hosted.process import Ended, Json, Process
from nanoclaw.runner.harnesses.hosted.tools import FOR_EVER, OURS, content_of, is_ask
from nanoclaw.runner.harnesses.hosted.work import Work
from nanoclaw.runner.prompts import prompt
from nanoclaw.runner.text import to_json
from nanoclaw.runner.tools.tool import Result

HOOK = "hook"  # A tool that is not listed. The hooks in the settings call it.
UNHEARD = ("send_message_to_user_async",)  # Some models get it, whatever the settings say.
COMPACT_AT = 0.8  # Of the working window.
SERVER = {
    "required": True,
    "omit_tools_from": ["deferred", "code_mode"],  # Or the model would have to search for them.
    "default_tools_approval_mode": "approve",
    "tool_timeout_sec": FOR_EVER,
}
PROVIDER = {
    "name": OURS,
    "base_url": f"{vendor.URL}/v1",
    "experimental_bearer_token": vendor.PLACEHOLDER,
    "request_max_retries": 0,
    "stream_idle_timeout_ms": 300_000,
    "stream_max_retries": 2,  # For a stream that broke. The gateway retries all else.
}


class Refused(Ended):
    """The app server answered a request with an error."""


class Codex:
    def __init__(self, setup: Setup, conversation: str) -> None:
        self._setup = setup
        self._thread = conversation
        self._turn = self._text = ""
        self._completed: Json | None = None
        self._asking: Future[Json] | None = None
        self._numbers = itertools.count(1)
        state = setup.paths.session / "codex"
        for folder in (state / "sessions", state / "thread-writer-locks", Path("/tmp/codex")):
            folder.mkdir(exist_ok=True)
        env = {"CODEX_HOME": layout.HARNESS_HOME, "CODEX_SQLITE_HOME": str(state)}
        self._process = Process((f"{layout.HARNESS}/bin/codex", "app-server"), env, setup.paths.work)
        self._bridge = Bridge(self._process.inbox.put)

    @property
    def alive(self) -> bool:
        return self._process.alive

    def open(self, work: Work) -> None:
        self._call(work, "initialize", clientInfo={"name": OURS, "version": "1"})
        self._process.send({"method": "initialized"})
        setup = self._setup
        config: Json = {
            "model_providers": {OURS: PROVIDER},
            "mcp_servers": {name: SERVER | {"url": f"{self._bridge.url}/{name}"} for name in setup.by_server},
            "shell_environment_policy": {"set": {"HOME": os.environ["HOME"], **shells.VARIABLES}},
        }
        if setup.profile.window:
            config["model_auto_compact_token_limit"] = int(setup.profile.window * COMPACT_AT)
        if setup.profile.effort:
            config["model_reasoning_effort"] = "none" if setup.profile.effort == "off" else setup.profile.effort
        settings = {
            "model": setup.profile.model,
            "modelProvider": OURS,
            "baseInstructions": setup.instructions,
            "config": config,
        }
        if not self._thread:
            self._thread = self._call(work, "thread/start", **settings)["thread"]["id"]
            return
        try:
            self._call(work, "thread/resume", threadId=self._thread, excludeTurns=True, **settings)
        except Refused as error:
            raise Lost(str(error)) from None

    def converse(self, work: Work, parts: Sequence[Part]) -> str:
        self._text, self._completed = "", None
        self._turn = self._call(work, "turn/start", threadId=self._thread, input=_items(parts))["turn"]["id"]
        work.began(self._thread, self._turn)
        self._complete(work)
        return self._text

    def undo(self, work: Work, attempt: str) -> None:
        with suppress(Refused):
            self._call(work, "thread/revert", threadId=self._thread, beforeTurnId=attempt)

    def compact(self, work: Work) -> None:
        self._completed = None
        self._call(work, "thread/compact/start", threadId=self._thread)
        self._complete(work)

    def close(self) -> None:
        self._process.close()
        self._bridge.shutdown()
        self._bridge.server_close()

    def _send(self, method: str, **parameters: object) -> int:
        self._process.send({"id": (number := next(self._numbers)), "method": method, "params": parameters})
        return number

    def _call(self, work: Work, method: str, **parameters: object) -> Json:
        number = self._send(method, **parameters)
        while (message := self._next(work)).get("id") != number or "method" in message:
            pass
        if "error" in message:
            raise Refused(f"Codex refused {method}: {message['error']['message']}")
        return dict(message["result"])

    def _complete(self, work: Work) -> None:
        while self._completed is None:
            self._next(work)
        if self._asking:
            self._asking.set_result({})
            self._asking = None
        if error := self._completed["error"]:
            raise _failure(error)

    def _next(self, work: Work) -> Json:
        match message := self._process.receive():
            case {"mcp": request, "server": server, "answer": answer}:
                self._serve(work, server, request, answer)
            case {"method": "item/agentMessage/delta", "params": {"delta": text}}:
                work.show(text)
            case {"method": "item/completed", "params": {"item": {"type": "agentMessage", "text": text}}}:
                self._text = text
                work.said.append(text.strip())
            case {"method": "item/completed", "params": {"item": {"type": "reasoning"}}}:
                work.reasoned = True
            case {"method": "item/completed", "params": {"item": item}}:
                work.ended(item["id"], ok=item.get("status", "completed") == "completed" and not item.get("exitCode"))
            case {"method": "thread/tokenUsage/updated", "params": {"tokenUsage": {"last": {"inputTokens": tokens}}}}:
                work.note_size(tokens)
            case {"method": "turn/completed", "params": {"turn": turn}}:
                self._completed = turn
            case {"method": _, "id": number}:
                refusal = {"code": NO_SUCH_METHOD, "message": "Nobody is here to ask."}
                self._process.send({"id": number, "error": refusal})
        return message

    def _serve(self, work: Work, server: str, request: Json, answer: Future[Json]) -> None:
        match request:
            case {"params": {"name": name, "arguments": arguments}} if (server, name) == (OURS, HOOK):
                verdict = content_of(Result(to_json(self._hook(work, **arguments)).decode()))
                self._reply(work, answer, {"jsonrpc": "2.0", "id": request["id"], "result": verdict})
            case _ if is_ask(server, request):
                work.serve_aside(server, request, answer.set_result)
            case _:
                self._reply(work, answer, work.serve(server, request))

    def _reply(self, work: Work, answer: Future[Json], reply: Json) -> None:
        if work.ends_here() and not self._asking:  # Given the result, Codex would call the model once more.
            self._asking = answer
            self._send("turn/interrupt", threadId=self._thread, turnId=self._turn)
        else:
            answer.set_result(reply)

    def _hook(self, work: Work, id: str = "", tool: str = "", input: object = None) -> Json:
        """Answer the program's hook: before a tool, with its call, and after it, with nothing."""
        if tool in UNHEARD:
            return {"decision": "block", "reason": prompt("not_this_tool")}
        if tool:
            self._text = ""
            refusal = work.admit(id, tool, input if isinstance(input, dict) else {"command": input})
            return {"decision": "block", "reason": refusal} if refusal else {}
        if not work.ends_here() and (parts := work.news()):
            self._call(work, "turn/steer", threadId=self._thread, expectedTurnId=self._turn, input=_items(parts))
        return {}


def _failure(error: Json) -> Failure:
    said, kind = error["message"], str(error["codexErrorInfo"])
    if kind == "contextWindowExceeded" or "context_length_exceeded" in said:
        return Failure(Fault.TOO_LONG, said)
    if re.fullmatch(r"usageLimitExceeded|\w+SpendLimitExceeded", kind):
        return Failure(Fault.QUOTA, said)
    passing = re.search(r"(?i)stream|connection|server|attempts|rateLimit", kind) or said.startswith("stream ")
    return Failure(Fault.UNAVAILABLE if passing else Fault.REJECTED, said)


def _items(parts: Sequence[Part]) -> list[Json]:
    return [
        {"type": "image", "url": f"data:{part.media_type};base64,{part.text}"}
        if part.kind == "image"
        else {"type": "text", "text": part.text}
        for part in parts
    ]
