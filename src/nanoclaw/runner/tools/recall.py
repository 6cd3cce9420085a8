"""The tool that searches the archive. The host decides what it may find."""

from collections.abc import Sequence

from nanoclaw.protocol.layout import LINK
from nanoclaw.protocol.link import NclCall, NclResult
from nanoclaw.protocol.model import ToolSpec
from nanoclaw.runner.link import Link, LinkError
from nanoclaw.runner.text import clip
from nanoclaw.runner.tools.tool import STRING, STRINGS, Context, Result, Tool, ToolError, parameters


def recall(context: Context, query: str, also: Sequence[str] = (), **filters: str) -> Result:
    flags = [*filters.items(), *(("also", each) for each in also)]
    argv = ("recall", *(f"--{name}={value}" for name, value in flags if value), f" {query}")
    try:  # The space above keeps a query such as "--help" a query.
        result = NclResult(**Link(LINK).call("ncl", NclCall(argv)))
    except LinkError as error:
        raise ToolError(str(error)) from None
    return Result(clip(result.stdout + result.stderr, context.output_limit), ok=not result.status)


RECALL = Tool(
    ToolSpec(
        "recall",
        "Search past chats and documents. also: rewordings. Empty query: the latest.",
        parameters("query", query=STRING, also=STRINGS, person=STRING, chat=STRING, since=STRING, until=STRING),
    ),
    recall,
    shown="query",
)
