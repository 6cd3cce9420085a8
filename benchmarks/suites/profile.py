"""Where the host's processor time goes in a later message, by sampling its stack."""

import asyncio
import gc
import signal
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import aiohttp

from benchmarks.measure import converse
from benchmarks.model import model_server
from benchmarks.ours import Client
from benchmarks.report import Row
from nanoclaw.app import running_host
from nanoclaw.core.clock import Clock
from tests.install import Install

TURNS = 100
SAMPLE_SECONDS = 0.0005
# A sample belongs to the innermost frame that one of these names.
PARTS = {
    "pydantic-ai, the vendor's library and its HTTP client": ("/pydantic_ai/", "/openai/", "/httpx2/"),
    "the rest of the model service, and the meter": ("/gateway/models/", "/gateway/meter", "/gateway/budget"),
    "the store": ("/core/store/",),
    "instructions, memory, skills and mounts": ("/core/agents/", "/nanoclaw/features/", "/workspace.py"),
    "mailbox, doorbell and link": ("/core/sandbox/", "/nanoclaw/drivers/", "/sessions/link.py"),
    "the HTTP API": ("/nanoclaw/http/", "/aiohttp/web"),
    "router, worker and delivery": ("/nanoclaw/core/",),
}
REST = "the event loop"


async def run(scratch):
    with model_server() as model, ProcessPoolExecutor(1, get_context("spawn")) as client:
        install = Install(scratch / "nanoclaw", model)
        install.init("openai-chat").check_returncode()
        async with running_host(install.home, Clock(), [0]) as host:
            api = install.connect(host.port)
            await asyncio.wrap_future(client.submit(_talk, api.url, api.token, 5))
            gc.freeze()  # As `ncl serve` does.
            with _sampled() as seconds:
                await asyncio.wrap_future(client.submit(_talk, api.url, api.token, TURNS))
    for part, spent in seconds.most_common():
        yield Row(part, "{:.0f}%", 100 * spent / seconds.total())


def _talk(url, token, turns):
    async def talk():
        async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {token}"}) as http:
            await converse("Messages", turns, [Client(http)])

    asyncio.run(talk())


@contextmanager
def _sampled():
    seconds, last = Counter(), time.thread_time()

    def sample(_signal, frame):
        nonlocal last
        spent = time.thread_time() - last
        if spent > SAMPLE_SECONDS / 4:  # Less is what waking an idle host for the sample has cost.
            seconds[_part(frame)] += spent
        last = time.thread_time()

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, SAMPLE_SECONDS, SAMPLE_SECONDS)
    try:
        yield seconds
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _part(frame):
    while frame:
        for part, paths in PARTS.items():
            if any(path in frame.f_code.co_filename for path in paths):
                return part
        frame = frame.f_back
    return REST
