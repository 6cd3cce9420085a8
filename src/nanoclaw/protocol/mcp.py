"""What the host and the runner share about MCP servers."""

from dataclasses import dataclass

VERSION = "2025-11-25"
USER_AGENT = "NanoClaw/1 (MCP client)"  # Cloudflare's default rules refuse Python-urllib.
CLIENT = {"name": "nanoclaw", "version": "1"}
REPORT_CALL = "mcp_report"
NO_SUCH_METHOD = -32601


@dataclass(frozen=True)
class Report:
    """How a server fared in a turn. The link's call takes one for each server, by name."""

    tools: int
    problem: str = ""
