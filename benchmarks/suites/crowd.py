"""Ten thousand conversations at once, and what an admin and a health probe notice of them."""

import asyncio
import statistics
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack
from multiprocessing import get_context

import aiohttp

from benchmarks import ours
from benchmarks.measure import PATIENCE_SECONDS, ask, ask_anew, family, pss_mb
from benchmarks.model import answer_to, model_server, question
from benchmarks.report import Row, progress

SIZE = 10_000
MEMBERS = 100
POSTING = 2000  # Connections, beside the streams. A process may have as few as 20,000 open files.
HEALTH_SECONDS, ADMIN_SECONDS, MEMORY_SECONDS = 0.1, 1, 5
MS = "{:,.0f} ms"


async def run(scratch, size=SIZE):
    # The crowd has a process of its own, or its work would be counted as the host's delay.
    with model_server() as model, ProcessPoolExecutor(1, get_context("spawn")) as clients:
        async with ours.running(scratch, model) as host, host.conversation() as admins_chat:
            api = host.install.api
            tokens = [await asyncio.to_thread(_member, api, f"Member {number}") for number in range(MEMBERS)]
            await ask(admins_chat)
            crowd = asyncio.wrap_future(clients.submit(_crowd, api.url, tokens, size))
            health, later, new, memory = await asyncio.gather(
                _during(crowd, HEALTH_SECONDS, lambda: _health(api.url)),
                _during(crowd, ADMIN_SECONDS, lambda: _reply_ms(ask(admins_chat))),
                _during(crowd, 3 * ADMIN_SECONDS, lambda: _reply_ms(ask_anew(host))),
                _during(crowd, MEMORY_SECONDS, lambda: asyncio.to_thread(lambda: pss_mb(family(host.process)))),
            )
            answered, accepted_seconds, seconds = await crowd
    yield Row(f"{size:,} conversations at once", "{:,} answered", answered, at_least=size)
    yield Row("... peak memory, all processes", "{:,.0f} MB", max(memory), at_most=1000)
    yield Row("... time until the last is accepted", "{:.0f} s", accepted_seconds)
    yield Row("... time until the last answer", "{:.0f} s", seconds)
    for what, times, limit in (
        ("/healthz meanwhile", health, 250),
        ("an admin's message meanwhile", later, 1000),
        ("an admin's new conversation meanwhile", new, 1000),
    ):
        yield Row(f"{what}, worst of {len(times):,}", MS, max(times), at_most=limit)
        yield Row("... median", MS, statistics.median(times))


def _member(api, name):
    """Make a member, and return their chat token."""
    api.command("users create", name=name)
    return api.command("tokens create", name=name, user=name)


async def _during(crowd, pause, measure):
    found = []
    while not crowd.done():
        found.append(await asyncio.wait_for(measure(), PATIENCE_SECONDS))
        await asyncio.wait([crowd], timeout=pause)
    return found


async def _reply_ms(turn):
    return (await turn).reply_ms


async def _health(url):
    """Ask on a new connection, as a probe does."""
    start = time.perf_counter()
    async with aiohttp.request("GET", f"{url}/healthz", raise_for_status=True) as response:
        await response.read()
    return (time.perf_counter() - start) * 1000


def _crowd(url, tokens, size):
    return asyncio.run(_converse(url, tokens, size))


async def _converse(url, tokens, size):
    """Open every stream, then post every message. Return the number answered, and how long both steps took."""
    accepted, answered = [], []
    async with AsyncExitStack() as stack:
        streams, posts = [await stack.enter_async_context(_session(url, limit)) for limit in (0, POSTING)]
        opening = asyncio.Semaphore(POSTING)

        async def follow(token):
            path, headers = f"/v1/chats/{uuid.uuid4()}", {"Authorization": f"Bearer {token}"}
            async with opening:
                events = await stack.enter_async_context(streams.get(f"{path}/events", headers=headers))
            return ours.Conversation(posts, path, events.content, headers)

        async def talk(conversation):
            await conversation.send(text := question())
            accepted.append(time.perf_counter())
            if await conversation.reply() == answer_to(text):
                answered.append(time.perf_counter())

        conversations = await asyncio.gather(*(follow(tokens[number % len(tokens)]) for number in range(size)))
        start, talks = time.perf_counter(), [asyncio.create_task(talk(each)) for each in conversations]
        everyone = asyncio.gather(*talks, return_exceptions=True)
        while not everyone.done() and time.perf_counter() - max([start, *accepted, *answered]) < PATIENCE_SECONDS:
            await asyncio.wait([everyone], timeout=10)
            progress(f"{size:,} conversations at once: {len(accepted):,} accepted, {len(answered):,} answered")
        everyone.cancel()
    return len(answered), max(accepted, default=start) - start, max(answered, default=start) - start


def _session(url, connections):
    connector = aiohttp.TCPConnector(limit=connections)
    return aiohttp.ClientSession(url, connector=connector, timeout=aiohttp.ClientTimeout(), raise_for_status=True)
