"""What the conformance suite runs: `ncl mcp add`, a browser that agrees, and then the runner's client."""

import json
import os
import re
import sys
import tempfile
import threading
import urllib.request
from pathlib import Path

from nanoclaw.core.clock import Clock
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.shell import run_words
from nanoclaw.core.home import Home
from nanoclaw.core.store import agents
from nanoclaw.core.store.database import Database
from nanoclaw.runner.mcp.client import Client
from nanoclaw.runner.tools.tool import ToolError
from nanoclaw.support import terminal

METADATA_URL = "https://conformance-test.local/client-metadata.json"  # It is a name, and nobody fetches it.


def browse(text):
    if page := re.search(r"^http://localhost:\S+", text, re.MULTILINE):
        threading.Thread(target=urllib.request.urlopen, args=(page[0],), daemon=True).start()


def main(url, folder):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    client_id = METADATA_URL if "cimd" in os.environ["MCP_CONFORMANCE_SCENARIO"] else given.get("client_id")
    os.environ["MCP_CLIENT_SECRET"] = given.get("client_secret", "")
    terminal.say = browse
    (home := Home(folder / "home")).create()
    home.settings.write_text('model = "local"')
    Database(home.database).close()
    call = Call(home, Clock())
    agent = agents.add(call.db, "assistant", call.now)

    def ncl(*words):
        result = run_words(["mcp", *words], call, lambda _: "")
        print(result.stdout, result.stderr)
        return result.stdout

    def use():
        token = call.vault.get(f"secret/{agent.id}/MCP_S_TOKEN")  # The gateway would add it.
        client = Client(
            {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"} if token else {}}, 60
        )
        for tool in client.tools():
            client.call(tool["name"], {"a": 1, "b": 2})

    flags = ["--client-id", client_id, "--port", "0"] if client_id else []
    if "or else a log-in" in ncl("add", "s", url, *flags):
        ncl("login", "s")
    try:
        use()
    except ToolError as error:
        if not (advice := re.search("--scope '(.*)'", str(error))):
            raise
        ncl("login", "s", "--scope", advice[1])
        use()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[-1], Path(scratch))
