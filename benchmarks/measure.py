"""Measurements that treat every assistant alike.

An assistant has a `process` and opens a `conversation()`, which can `send(text)`, wait for the complete `reply()`, and
then wait for the turn's `end()`.
"""

import asyncio
import statistics
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

import aiohttp
import psutil

from benchmarks.model import answer_to, question
from benchmarks.report import counted, progress

SETTLE_SECONDS = 0.03  # What one assistant does after its turn must not be charged to the next.
PATIENCE_SECONDS = 45


class UnansweredError(Exception):
    pass


@dataclass(frozen=True)
class Turn:
    answer: str
    reply_ms: float
    end_ms: float


async def ask(conversation):
    """Only the answer to this very question counts."""
    text, start = question(), time.perf_counter()
    await conversation.send(text)
    reply = await conversation.reply()
    replied = time.perf_counter()
    if reply != answer_to(text):
        raise UnansweredError(f"the reply was {reply!r}")
    await conversation.end()
    return Turn(reply, (replied - start) * 1000, (time.perf_counter() - start) * 1000)


async def ask_anew(assistant):
    async with assistant.conversation() as conversation:
        return await ask(conversation)


async def interleaved(what, rounds, step, subjects, patience=PATIENCE_SECONDS):
    """The results of `step` for each subject. Subjects take turns, and take turns at going first."""
    results = [[] for _ in subjects]
    for number in counted(what, rounds):
        for place in range(len(subjects)):
            index = (number + place) % len(subjects)
            await asyncio.sleep(SETTLE_SECONDS)
            async with asyncio.timeout(patience):
                results[index].append(await step(subjects[index]))
    return results


async def converse(what, turns, assistants, patience=PATIENCE_SECONDS):
    """The turns of one conversation with each assistant."""
    async with AsyncExitStack() as stack:
        conversations = [await stack.enter_async_context(assistant.conversation()) for assistant in assistants]
        return await interleaved(what, turns, ask, conversations, patience)


def median_reply(turns):
    return statistics.median(turn.reply_ms for turn in turns)


@dataclass(frozen=True)
class Crowd:
    answered: int
    seconds: float


async def crowd(name, assistant, size):
    """Asks one question in each of `size` conversations at once, and waits for as long as answers keep coming."""
    outcomes = Counter()
    start = last_answer = time.perf_counter()

    async def one():
        nonlocal last_answer
        try:
            await ask_anew(assistant)
        except (UnansweredError, aiohttp.ClientError) as error:
            outcomes[str(error)] += 1
        else:
            outcomes["answered"] += 1
            last_answer = time.perf_counter()
        if outcomes.total() % (size // 5) == 0:
            progress(f"{size} conversations at once, {name}: {dict(outcomes)}")

    everyone = asyncio.gather(*(one() for _ in range(size)))
    while not everyone.done() and time.perf_counter() - last_answer < PATIENCE_SECONDS:
        await asyncio.wait([everyone], timeout=0.5)
    everyone.cancel()
    with suppress(asyncio.CancelledError):
        await everyone
    return Crowd(outcomes["answered"], last_answer - start)


def family(process):
    return [process, *process.children(recursive=True)]


def pss_mb(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


async def idle_percent(seconds, assistants):
    """The share of one core that each assistant's processes use while nothing is asked of them."""

    def used(assistant):
        return sum(sum(process.cpu_times()[:4]) for process in family(assistant.process))

    before, start = [used(assistant) for assistant in assistants], time.perf_counter()
    for _ in counted("Idle seconds", seconds):
        await asyncio.sleep(1)
    elapsed = time.perf_counter() - start
    return [100 * (used(assistant) - then) / elapsed for assistant, then in zip(assistants, before, strict=True)]
