"""A long conversation and a long life."""

import asyncio
import statistics
from pathlib import Path

from benchmarks import nanobot, ours
from benchmarks.measure import PATIENCE_SECONDS, SETTLE_SECONDS, ask, converse, interleaved, median_reply
from benchmarks.model import model_server
from benchmarks.report import Row, counted

LONG, SHORT = 500, 50
WIRES = {
    "openai-chat": f"the host's work for the {LONG}th message, against its {SHORT}th",
    "anthropic": "... on the Anthropic wire",
}
AROUND = 10
LANES, TURNS_EACH = 4, 25
WARM_UP, LIFE = 5000, 10_000
SLACK_MB = 5  # For SQLite's page cache and the allocator. A leak of half a kilobyte a turn uses it up.

prepare = nanobot.install


async def run(scratch):
    with model_server() as model:
        for part in (_long_conversation, _hosts_work, _long_life):
            async for row in part(scratch, model):
                yield row


async def _long_conversation(scratch, model):
    async with ours.running(scratch, model) as host, nanobot.running(scratch, model) as peer:
        model.record()
        talks = await converse("A long conversation", LONG + AROUND, [host, peer])
    recorded = model.recorded()
    times = (median_reply(turns[LONG - AROUND :]) for turns in talks)
    yield Row(f"{LONG}th turn, median of the {2 * AROUND} around it", "{:.1f} ms", *times, max_ratio=0.5)
    kept = (sum(turn.answer.encode() in recorded[turns[LONG - 1].answer] for turn in turns) for turns in talks)
    yield Row("... earlier answers in its request", "{}", *kept)


async def _hosts_work(scratch, model):
    async def work(conversation):
        before = _cpu_ms(host.process)
        await ask(conversation)
        await asyncio.sleep(SETTLE_SECONDS)  # What follows the reply is work too.
        return _cpu_ms(host.process) - before

    for wire, what in WIRES.items():
        async with (
            ours.running(scratch, model, wire) as host,
            host.conversation() as long,
            host.conversation() as short,
        ):
            for conversation, turns in ((long, LONG), (short, SHORT)):
                for _ in counted("Earlier turns", turns - AROUND):
                    await ask(conversation)
            spent = await interleaved("The host's work", 2 * AROUND, work, [long, short])
        yield Row(what, "{:.1f} ms", *map(statistics.median, spent), max_ratio=1.3)


def _cpu_ms(process):
    """The processor time of all its threads. The usual counters move only every 10 ms."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


async def _long_life(scratch, model):
    async with ours.running(scratch, model) as host:
        # Enough to fill the cap on live sandboxes, and for the archive's and the watchers' first rounds.
        before = await _memory_after("Warming up", WARM_UP, host)
        after = await _memory_after(f"{LIFE:,} turns", LIFE, host)
    yield Row(f"growth of the host over {LIFE:,} turns", "{:.1f} MB", after - before, at_most=SLACK_MB)
    yield Row("... its memory at the end", "{:.1f} MB", after)


async def _memory_after(what, turns, host):
    async def talk():
        async with host.conversation() as conversation:
            for _ in range(TURNS_EACH):
                await ask(conversation)

    for _ in counted(f"{what}, in rounds of {LANES * TURNS_EACH}", turns // (LANES * TURNS_EACH)):
        async with asyncio.timeout(PATIENCE_SECONDS):
            await asyncio.gather(*(talk() for _ in range(LANES)))
    # Unlike PSS, this does not move when other processes come and go.
    return host.process.memory_info().rss / 1e6
