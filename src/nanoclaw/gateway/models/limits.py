"""A request comes from a sandbox, and converting it holds up the whole host. These checks keep that short."""

from typing import Any

import msgspec

from nanoclaw.protocol.model import Fault, ModelError, ToolSpec

MAX_PIECES = 40_000
MAX_SCHEMA_NODES = 100_000


def check_pieces(count: int) -> None:
    """Check the number of messages and of their parts together."""
    if count > MAX_PIECES:
        raise ModelError(Fault.TOO_LONG, "The conversation has too many messages. Send /compact or /clear.")


def check_tools(tools: tuple[ToolSpec, ...]) -> None:
    written = msgspec.json.encode(tools)
    if len(written) <= MAX_SCHEMA_NODES and b'"$ref"' not in written:  # Each node takes at least a byte.
        return
    budget = MAX_SCHEMA_NODES
    for tool in tools:
        budget -= _expanded_size(tool.parameters, budget)
        if budget < 0:
            raise ModelError(
                Fault.REJECTED, "The descriptions of the agent's tools are too large. Give it fewer tools."
            )


def _expanded_size(schema: dict[str, Any], limit: int) -> int:
    """Count a schema's size until past `limit`.

    Some models get each $ref written out, which can double it at every level.
    """
    definitions = schema.get("$defs")
    pending: list[tuple[object, frozenset[str]]] = [(schema, frozenset())]
    size = 1
    while pending and size <= limit:
        node, entered = pending.pop()
        if not isinstance(node, dict | list):
            continue
        size += len(node)
        pending += [(child, entered) for child in (node.values() if isinstance(node, dict) else node)]
        if isinstance(node, dict) and isinstance(node.get("$ref"), str) and isinstance(definitions, dict):
            name = node["$ref"].removeprefix("#/$defs/")
            if name not in entered:
                size += len(entered)
                pending.append((definitions.get(name), entered | {name}))
    return size
