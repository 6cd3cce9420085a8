"""Drives Claude Code over stream-json. Hooks and MCP messages come as control requests on the same pipes."""

import uuid
from collections.abc import Sequence

from nanoclaw.protocol import layout, vendor
from nanoclaw.protocol.model import Fault, Part
from nanoclaw.runner.harnesses.hosted import shells
from nanoclaw.runner.harnesses.hosted.harness import Failure, Lost, Setup
from nanoclaw.runner.harnesses.hosted.process import Ended, Json, Process
from nanoclaw.runner.harnesses.hosted.tools import FOR_EVER, is_ask
from nanoclaw.runner.harnesses.hosted.work import Work
from nanoclaw.runner.text import to_json
from nanoclaw.runner.tools.bash import DEFAULT_SECONDS

HOOKS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch")
OPTIONS = (
    *("--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose"),
    "--include-partial-messages",
    # Its others schedule, ask, message or reach the web behind the host's back.
    "--tools=Bash,Read,Write,Edit,Glob,Grep,NotebookEdit,Agent",
    "--permission-mode=bypassPermissions",
    *("--setting-sources=", "--strict-mcp-config"),
    "--system-prompt-snapshot=off",  # Or a resumed conversation would keep its first AGENTS.md.
    "--allow-account-switch",
)
OFF = ("NONESSENTIAL_TRAFFIC", "AUTO_MEMORY", "CLAUDE_MDS", "BACKGROUND_TASKS", "GIT_INSTRUCTIONS", "FILE_MENTIONS")
VARIABLES = {
    **{f"CLAUDE_CODE_DISABLE_{name}": "1" for name in OFF},
    "ANTHROPIC_BASE_URL": vendor.URL,
    "CLAUDE_CONFIG_DIR": layout.HARNESS_HOME,
    "CLAUDE_ENV_FILE": f"{layout.HARNESS_HOME}/env.sh",
    "CLAUDE_CODE_EAGER_FLUSH": "1",  # The sandbox may be killed as soon as a turn has ended.
    "CLAUDE_CODE_MAX_RETRIES": "2",  # For a stream that broke. The gateway retries all else.
    "CLAUDE_STREAM_IDLE_TIMEOUT_MS": "300000",
    **shells.VARIABLES,
    "ENABLE_TOOL_SEARCH": "false",
    "BASH_DEFAULT_TIMEOUT_MS": f"{DEFAULT_SECONDS}000",
    "MCP_TOOL_TIMEOUT": f"{FOR_EVER}000",
}


class ClaudeCode:
    def __init__(self, setup: Setup, conversation: str) -> None:
        self._instructions = setup.instructions
        self._resumed = bool(conversation)
        self._conversation = conversation or str(uuid.uuid4())
        self._unanswered: set[str] = set()
        self._compaction_error = ""
        self._unshown = ""
        (setup.paths.session / "claude/projects").mkdir(exist_ok=True)
        servers = {name: {"type": "sdk", "name": name} for name in setup.by_server}
        command = (
            *(f"{layout.HARNESS}/claude", *OPTIONS, f"--model={setup.profile.model}"),
            f"--{'resume' if conversation else 'session-id'}={self._conversation}",
            *("--mcp-config", to_json({"mcpServers": servers}).decode()),
        )
        # It words its requests for the kind of credential that it believes it has.
        credential = "CLAUDE_CODE_OAUTH_TOKEN" if setup.profile.subscription else "ANTHROPIC_API_KEY"
        variables = VARIABLES | _tuning(setup.profile) | {credential: vendor.PLACEHOLDER}
        self._process = Process(command, variables, setup.paths.work)

    @property
    def alive(self) -> bool:
        return self._process.alive

    def open(self, work: Work) -> None:
        hooks = {name: [{"hookCallbackIds": [name], "timeout": FOR_EVER, "onFailure": "block"}] for name in HOOKS}
        try:
            self._control(work, subtype="initialize", hooks=hooks, systemPrompt=[self._instructions])
        except Failure as failure:
            raise (Lost if self._resumed else Ended)(str(failure)) from None

    def converse(self, work: Work, parts: Sequence[Part]) -> str:
        self._say(_blocks(parts), attempt := str(uuid.uuid4()))
        work.began(self._conversation, attempt)
        text = self._result(work)
        while self._unanswered and not work.question:  # A message that joined too late is answered by itself.
            work.turn.send(text)
            text = self._result(work)
        return text

    def undo(self, work: Work, attempt: str) -> None:
        self._control(work, subtype="rewind_conversation", target_message_uuid=attempt)

    def compact(self, work: Work) -> None:
        self._compaction_error = ""
        self._say("/compact", str(uuid.uuid4()))
        self._result(work)
        if self._compaction_error and "Not enough messages" not in self._compaction_error:
            raise Failure(Fault.REJECTED, self._compaction_error)

    def close(self) -> None:
        self._process.close()

    def _say(self, content: str | list[Json], name: str) -> None:
        self._unanswered.add(name)
        self._process.send({"type": "user", "uuid": name, "message": {"role": "user", "content": content}})

    def _control(self, work: Work, **request: object) -> None:
        self._process.send({"type": "control_request", "request_id": (name := str(uuid.uuid4())), "request": request})
        while (message := self._next(work)).get("response", {}).get("request_id") != name:
            _check(message)

    def _result(self, work: Work) -> str:
        while (message := self._next(work))["type"] != "result":
            pass
        self._unanswered -= set(message.get("user_message_uuids") or self._unanswered)
        _check(message)
        return str(message.get("result") or "")

    def _next(self, work: Work) -> Json:
        if self._process.inbox.empty():
            self._show(work)
        match message := self._process.receive():
            case {"type": "control_request", "request_id": name, "request": request}:
                self._show(work)
                server, call = request.get("server_name", ""), request.get("message", {})
                if is_ask(server, call):
                    work.serve_aside(server, call, lambda reply: self._respond(name, {"mcp_response": reply}))
                else:
                    self._respond(name, self._answer(work, request))
            case {"event": {"delta": {"type": "text_delta", "text": text}}, "parent_tool_use_id": None}:
                self._unshown += text
            case {"type": "assistant", "message": {"content": blocks}, "parent_tool_use_id": None}:
                if message["message"].get("model") != "<synthetic>":  # Its own words, such as an error's.
                    work.said += [block["text"].strip() for block in blocks if block["type"] == "text"]
                    work.reasoned |= any(block["type"].endswith("thinking") for block in blocks)
                    usage = message["message"].get("usage") or {}
                    work.note_size(sum(count or 0 for name, count in usage.items() if name.endswith("input_tokens")))
            case {"compact_error": error}:
                self._compaction_error = error
            case {"type": "result"}:
                self._show(work)
        return message

    def _show(self, work: Work) -> None:
        """Show the text so far. What has come together takes one call to the host."""
        if self._unshown:
            work.show(self._unshown)
            self._unshown = ""

    def _respond(self, name: str, answer: Json) -> None:
        response = {"subtype": "success", "request_id": name, "response": answer}
        self._process.send({"type": "control_response", "response": response})

    def _answer(self, work: Work, request: Json) -> Json:
        hook = request.get("input", {})
        match request.get("callback_id") or request["subtype"]:
            case "mcp_message":
                return {"mcp_response": work.serve(request["server_name"], request["message"])}
            case "PreToolUse":
                refusal = work.admit(hook["tool_use_id"], hook["tool_name"], hook["tool_input"])
                decision = {"permissionDecision": "deny" if refusal else "allow", "permissionDecisionReason": refusal}
                return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
            case "PostToolUse" | "PostToolUseFailure" as event:
                work.ended(hook["tool_use_id"], ok=event == "PostToolUse")
            case "PostToolBatch" if work.ends_here():
                return {"continue": False}
            case "PostToolBatch" if "agent_id" not in hook and (parts := work.news()):
                self._say(_blocks(parts), str(uuid.uuid4()))
        return {}


def _tuning(profile: layout.Profile) -> dict[str, str]:
    window = {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(profile.window)} if profile.window else {}
    if profile.effort == "off":
        return window | {"MAX_THINKING_TOKENS": "0", "CLAUDE_CODE_EFFORT_LEVEL": "low"}
    return window | ({"CLAUDE_CODE_EFFORT_LEVEL": profile.effort} if profile.effort else {})


def _check(message: Json) -> None:
    if message["type"] == "result" and message["is_error"]:
        said = message.get("result") or " ".join(message.get("errors", ()))
        if message.get("terminal_reason") in ("prompt_too_long", "blocking_limit"):
            raise Failure(Fault.TOO_LONG, said)
        # With no status, the call never got its whole answer.
        broke = message.get("terminal_reason") == "api_error" and message.get("stop_reason") != "refusal"
        raise Failure(
            Fault.UNAVAILABLE if broke and (message["api_error_status"] or 500) >= 500 else Fault.REJECTED, said
        )


def _blocks(parts: Sequence[Part]) -> list[Json]:
    return [
        {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.text}}
        if part.kind == "image"
        else {"type": "text", "text": part.text}
        for part in parts
    ]
