"""What a chat platform adds to the host's memory."""

import asyncio
import subprocess
import sys
from contextlib import ExitStack

from benchmarks import ours
from benchmarks.measure import PATIENCE_SECONDS, converse, pss_mb
from benchmarks.model import answer_to, model_server, question
from benchmarks.report import Row, counted
from nanoclaw import extras
from nanoclaw.core.clock import Clock
from tests.fakes.telegram import TOKEN, Telegram

MESSAGES = 10
PERSON = 42
MAX_RATIO = 1.2
# The other kinds that have a library in the host. WhatsApp's runs in a process of its own.
WITH_LIBRARY = ("discord", "email", "matrix", "resend", "slack")
# Prints the bytes that loading a kind adds to a process which has loaded the host, and no more than that.
LOADING = """
import sys, psutil
import nanoclaw.app, nanoclaw.channels.manager, nanoclaw.http.server, nanoclaw.net.aio
before = psutil.Process().memory_info().rss
nanoclaw.channels.kinds.load(sys.argv[1])
print(psutil.Process().memory_info().rss - before)
"""


async def run(scratch):
    with model_server() as model, ExitStack() as fakes:
        telegram = await asyncio.to_thread(fakes.enter_context, Telegram(Clock()))  # It starts a loop of its own.
        async with ours.running(scratch, model) as connected, ours.running(scratch, model) as plain:
            install = connected.install
            install.api.command("channels add", kind="telegram", secrets=TOKEN, api_url=telegram.url)
            install.api.command("users link", user="owner", identity=f"telegram:{PERSON}")
            install.api.command("wirings create", chat=f"telegram:{PERSON}")
            for _ in counted("Messages through Telegram", MESSAGES):
                await _ask(telegram)
            await converse("Messages through the HTTP API", MESSAGES, [connected, plain])
            with_telegram, without = pss_mb([connected.process]), pss_mb([plain.process])
    yield Row("host's memory with Telegram, against none", "{:.1f} MB", with_telegram, without, max_ratio=MAX_RATIO)
    for kind in filter(extras.installed, WITH_LIBRARY):
        added = int(subprocess.check_output([sys.executable, "-c", LOADING, kind])) / 1e6
        yield Row(f"... with none, plus what loading {kind} adds", "{:.1f} MB", without + added, without)


async def _ask(telegram):
    telegram.write(PERSON, PERSON, text := question())
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not any(sent.text == answer_to(text) for sent in telegram.sent):
            await asyncio.sleep(0.05)
