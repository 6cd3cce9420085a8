"""What an ordinary conversation costs."""

import asyncio
import json
import statistics
from itertools import pairwise

from benchmarks import nanobot, ours
from benchmarks.measure import ask_anew, converse, crowd, family, idle_percent, interleaved, median_reply, pss_mb
from benchmarks.model import model_server
from benchmarks.report import Row

WARM_UP = 5
LATER = 100
NEW = 25
CROWD = 100
IDLE_SECONDS = 65  # Both look around once a minute.
MS, MB, KB = "{:.1f} ms", "{:.1f} MB", "{:.1f} KB"

prepare = nanobot.install


async def run(scratch):
    with model_server() as model:
        async with ours.running(scratch, model) as host, nanobot.running(scratch, model) as peer:
            async with ours.running(scratch, model, "anthropic") as second_host:
                model.record()
                talks = await converse("Later messages", WARM_UP + LATER, [host, peer, second_host])
            # With the second host gone, no other sandbox shares the session's pages.
            for row in (*_later(*talks), *_requests(model.recorded(), *talks), *_memory(host, peer)):
                yield row

            firsts = await interleaved("New conversations", NEW, ask_anew, [host, peer])
            yield Row(f"new conversation, median of {NEW}", MS, *map(median_reply, firsts), max_ratio=1.5)
            async with ours.running(scratch, model, sandbox__idle_minutes=0.001) as cold_host:
                await ask_anew(cold_host)
                firsts = await interleaved("New conversations, cold", NEW, _ask_after_a_pause, [cold_host, peer])
            yield Row("... with no sandbox started ahead", MS, *map(median_reply, firsts), max_ratio=1.5)

            mine, theirs = await crowd("NanoClaw", host, CROWD), await crowd("nanobot", peer, CROWD)
            yield Row(f"{CROWD} conversations at once", "{} answered", mine.answered, theirs.answered, at_least=CROWD)
            yield Row("... time until the last answer", "{:.1f} s", mine.seconds)

            yield Row("idle, share of a core", "{:.2f}%", *await idle_percent(IDLE_SECONDS, [host, peer]), at_most=0.2)


async def _ask_after_a_pause(assistant):
    await asyncio.sleep(0.3)  # The last sandbox has ended.
    return await ask_anew(assistant)


def _later(*talks):
    mine, theirs, anthropic = (turns[WARM_UP:] for turns in talks)

    def slow(turns):
        return statistics.quantiles([turn.reply_ms for turn in turns], n=20)[-1]

    def ended(turns):
        return statistics.median(turn.end_ms for turn in turns)

    yield Row(f"later message, median of {LATER}", MS, median_reply(mine), median_reply(theirs), max_ratio=0.2)
    yield Row("... 95th percentile", MS, slow(mine), slow(theirs))
    yield Row("... median until the turn has ended", MS, ended(mine), ended(theirs))
    yield Row("... median, ours on the Anthropic wire", MS, median_reply(anthropic), median_reply(theirs))
    yield Row("... 95th percentile, ours on the Anthropic wire", MS, slow(anthropic), slow(theirs))


def _requests(recorded, *talks):
    mine, theirs, anthropic = ([recorded[turn.answer] for turn in turns] for turns in talks)
    count = len(mine) - 1
    form = f"{{}} of {count}"
    yield Row("first request to the model", KB, len(mine[0]) / 1000, len(theirs[0]) / 1000, at_most=10)
    yield Row("... ours on the Anthropic wire", KB, len(anthropic[0]) / 1000, at_most=10)
    yield Row("later requests that only append", form, _appending(mine), _appending(theirs), at_least=count)
    yield Row("... ours on the Anthropic wire", form, _appending(anthropic), at_least=count)


def _appending(requests):
    """How many requests are the one before with more messages. A cache marker may move: it is no part of the prompt."""

    def unmarked(fields):
        return {name: value for name, value in fields.items() if name != "cache_control"}

    bodies = (json.loads(request, object_hook=unmarked) for request in requests)
    return sum(
        later | {"messages": later["messages"][: len(earlier["messages"])]} == earlier
        for earlier, later in pairwise(bodies)
    )


def _memory(host, peer):
    if not (session := host.process.children(recursive=True)):
        raise RuntimeError("The session has no live sandbox to measure.")
    yield Row("memory of one live session", MB, pss_mb(session), at_most=25)
    yield Row("... with the host", MB, pss_mb(family(host.process)), pss_mb(family(peer.process)))
