"""Leaves out an MCP tool that the vendor refuses even with its schema adapted, so that the turn goes on without it."""

import re
from collections.abc import Callable, Sequence

from nanoclaw.protocol.model import Fault, ModelError, ModelReply, Part, ToolSpec
from nanoclaw.runner.harnesses.native.entries import Entry, Messages, user
from nanoclaw.runner.harnesses.native.model import Model
from nanoclaw.runner.link import Link

# A refusal in other words is about the conversation, and is not worth the trial calls.
ABOUT_TOOLS = re.compile(r"schema|tools\b|function|parameters|grammar|mcp__|invalid.argument", re.IGNORECASE)
TRIAL = "Answer with the one word OK."


class ModelWithServers(Model):
    """A model whose tools include those of MCP servers. `leave_out` is told each that is refused, and why."""

    def __init__(
        self, link: Link, system: str, tools: tuple[ToolSpec, ...], leave_out: Callable[[str, str], None]
    ) -> None:
        super().__init__(link, system, tools)
        self._offered, self._leave_out = tools, leave_out

    def ask(self, messages: Messages, show: bool = True) -> ModelReply:
        try:
            return super().ask(messages, show)
        except ModelError as error:
            suspects = [tool for tool in self._offered if tool.name.startswith("mcp__")]
            if not (error.fault is Fault.REJECTED and suspects and ABOUT_TOOLS.search(str(error))):
                raise
            if not (refused := self._refused(suspects)) or self._refusal(()):
                raise
        for name, reason in refused.items():
            self._leave_out(name, reason)
        self._offered = tuple(tool for tool in self._offered if tool.name not in refused)
        super().__init__(self._link, self._system, self._offered)
        return super().ask(messages, show)

    def _refused(self, tools: Sequence[ToolSpec]) -> dict[str, str]:
        """Find the tools that are refused, by halving. Vendors name one at most, and many name none."""
        if not (reason := self._refusal(tools)):
            return {}
        if len(tools) == 1:
            return {tools[0].name: reason}
        first, second = tools[: len(tools) // 2], tools[len(tools) // 2 :]
        # If each half passes alone, they are too many together.
        return self._refused(first) | self._refused(second) or {tool.name: reason for tool in second}

    def _refusal(self, tools: Sequence[ToolSpec]) -> str:
        try:
            Model(self._link, "", tuple(tools)).ask(Messages([Entry(user(Part("text", TRIAL)))]), show=False)
        except ModelError as error:
            if error.fault is not Fault.REJECTED:
                raise
            return str(error).partition(" If it keeps")[0]
        return ""
