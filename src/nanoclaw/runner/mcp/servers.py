"""All of a session's MCP servers. They start side by side with its first turn, and live as long as the sandbox."""

import time
from dataclasses import dataclass

from nanoclaw.protocol.mcp import Report
from nanoclaw.runner.mcp.client import Client, in_background
from nanoclaw.runner.mcp.schema import UnusableError
from nanoclaw.runner.mcp.tools import named, tool_of
from nanoclaw.runner.mcp.transports import Json
from nanoclaw.runner.prompts import prompt
from nanoclaw.runner.text import clip, to_json
from nanoclaw.runner.tools.tool import Tool

MAX_TOOLS = 100  # OpenAI takes 128 in all.
MAX_SPEC_BYTES = 128 * 1024


@dataclass(frozen=True)
class Patience:
    """The seconds that a turn waits for a server. A `restart` after a failure gets fewer than the first `start`."""

    start: float = 30
    restart: float = 3
    between_starts: float = 30
    answer: float = 120
    refused: float = 3600


class _Start:
    def __init__(self, name: str, entry: Json, patience: Patience, wait: float) -> None:
        self.name = name
        self.entry = entry
        self.client = Client(entry, patience.answer)
        self.time = time.monotonic()
        self.list_tools(wait)

    def list_tools(self, wait: float) -> None:
        self.wait_until = time.monotonic() + wait
        self.tools = in_background(self._listed)

    @property
    def failed(self) -> bool:
        return self.tools.done() and self.tools.exception() is not None

    def _listed(self) -> tuple[list[Tool], list[str]]:
        """Return the tools by name, and a sentence for each that cannot be offered."""
        tools, problems = [], []
        for listed in self.client.tools():
            try:
                tools.append(tool_of(self.name, self.client, listed))
            except UnusableError as error:
                problems.append(f"{clip(listed['name'], 100)} is left out: {error}.")
            except Exception as error:  # A server may send anything, and one tool must not cost the others.
                problems.append(f"{clip(listed['name'], 100)} is left out: its schema cannot be read ({error!r}).")
        return sorted(tools, key=lambda tool: tool.spec.name), problems


class Servers:
    """`reports` says how each server fared at the latest `offer`."""

    def __init__(self, patience: Patience) -> None:
        self._patience = patience
        self._starts: dict[str, _Start] = {}
        self._refused: dict[str, tuple[float, str]] = {}
        self.reports: dict[str, Report] = {}

    def offer(self, entries: dict[str, Json]) -> tuple[list[Tool], str]:
        """Return this turn's tools, in the order of their names, and a note for the model on those that are missing."""
        self._follow(entries)
        self._refused = {name: each for name, each in self._refused.items() if time.monotonic() < each[0]}
        return self._collect()

    def leave_out(self, tool: str, reason: str) -> None:
        """Stop offering a tool that the vendor refuses. It gets another chance later, since the model may change."""
        self._refused[tool] = time.monotonic() + self._patience.refused, reason
        self._collect()

    def _collect(self) -> tuple[list[Tool], str]:
        tools: dict[str, Tool] = {}
        self.reports, size = {}, 0
        for name, start in sorted(self._starts.items()):
            try:
                listed, unusable = start.tools.result(max(0, start.wait_until - time.monotonic()))
            except Exception as error:
                reason = " ".join(named(name, error).split()) if start.failed else "it has not finished starting."
                self.reports[name] = Report(0, clip(reason, 800))
                continue
            before, problems, too_large = len(tools), list(unusable), []
            for tool in listed:
                if refused := self._refused.get(tool.spec.name):
                    problems.append(f"{tool.spec.name} is left out: {refused[1]}")
                elif len(tools) == MAX_TOOLS or (more := size + len(to_json(tool.spec))) > MAX_SPEC_BYTES:
                    too_large.append(tool.spec.name.removeprefix(f"mcp__{name}__"))
                else:
                    tools[tool.spec.name], size = tool, more
            if too_large:
                problems.append(f"{len(too_large)} of its tools do not fit in a request: {', '.join(too_large)}.")
            self.reports[name] = Report(len(tools) - before, clip(" ".join(problems), 1500))
        notes = "\n".join(f"- {name}: {report.problem}" for name, report in self.reports.items() if report.problem)
        return list(tools.values()), prompt("mcp_missing", notes=notes) if notes else ""

    def _follow(self, entries: dict[str, Json]) -> None:
        patience = self._patience
        for name in [name for name, start in self._starts.items() if start.entry != entries.get(name)]:
            self._starts.pop(name).client.close()
        for name, entry in entries.items():
            if not (start := self._starts.get(name)):
                self._starts[name] = _Start(name, entry, patience, patience.start)
            elif start.failed and time.monotonic() >= start.time + patience.between_starts:
                start.client.close()
                self._starts[name] = _Start(name, entry, patience, patience.restart)
            elif start.client.tools_changed and start.tools.done():
                start.list_tools(patience.start)
