"""What it costs one agent to ask another.

A hop is the time that one question adds to a later message: a new session, and one more model call of the asker's. Its
yardstick is a new conversation plus a later message. The host starts the next session's sandbox ahead, guessing that it
will be like the last, so each side is measured twice: with the guess always right, and with it always wrong.
"""

import asyncio
import itertools
from contextlib import asynccontextmanager
from functools import partial

import aiohttp

from benchmarks.measure import ask, crowd, interleaved, median_reply
from benchmarks.model import answer_to
from benchmarks.ours import Conversation, Host
from benchmarks.report import Row
from tests.fakes.vendor import Call, Vendor
from tests.install import Install

ROUNDS, IN_A_ROW = 4, 5
SETTLE_SECONDS = 0.8  # For the sandbox that is started ahead.
POOL, CROWD = 2, 20
MS = "{:.1f} ms"


async def run(scratch):
    with Vendor() as model:
        async with _running(scratch, model) as (install, http):
            host, asked = Host(install, http), []

            def step(request):
                model.requests.clear()
                if request.results:
                    return request.results[0]
                if asked and "You are Assistant" in request.system:
                    return Call("ask_agent", {"agent": asked[0], "question": request.last})
                return answer_to(request.last)

            model.default = step

            async def later(chat, agent, asks):
                asked[:] = [agent] if asks else []
                return await ask(chat)

            async def anew(agent):
                path = f"/api/chats/new-{next(numbers)}"
                async with http.get(f"{path}/events") as events:
                    await events.content.readline()
                    return await ask(_With(agent, http, path, events.content))

            numbers = itertools.count()
            for guess, names in (("right", ["critic"]), ("wrong", ["critic", "clerk"])):
                async with host.conversation() as chat:
                    steps = [partial(later, chat, asks=False), partial(later, chat, asks=True), anew]
                    timed = await interleaved(f"Guess {guess}", ROUNDS, partial(_in_a_row, names), steps)
                for row in _rows(guess, *(list(itertools.chain(*rows)) for rows in timed)):
                    yield row

            install.configure(sandbox__max_live=POOL)
            asked[:] = ["critic"]
            answered = (await crowd("NanoClaw", host, CROWD)).answered
            yield Row(f"{CROWD} askers at once, pool of {POOL}", "{} answered", answered, at_least=CROWD)


async def _in_a_row(names, step):
    """The first only sets the guess. It is right for the others if they are all with one agent."""
    turns = []
    for name in itertools.islice(itertools.cycle(names), 1 + IN_A_ROW):
        await asyncio.sleep(SETTLE_SECONDS)
        turns.append(await step(name))
    return turns[1:]


def _rows(guess, plain, asking, new):
    later = median_reply(plain)
    hop, yardstick = median_reply(asking) - later, median_reply(new) + later
    yield Row(f"hop, sandbox guessed {guess}, median of {ROUNDS * IN_A_ROW}", MS, hop)
    yield Row("... new conversation plus later message", MS, yardstick)
    yield Row("... the hop's share of that", "{:.2f} x", hop / yardstick, at_most=1)


class _With(Conversation):
    def __init__(self, agent, *rest):
        super().__init__(*rest)
        self._agent = agent

    async def send(self, text):
        async with self._http.post(f"{self._path}/messages", json={"text": text, "group": self._agent}) as response:
            await response.read()


@asynccontextmanager
async def _running(scratch, model):
    install = Install(scratch / "nanoclaw", model)
    install.init("openai-chat").check_returncode()
    for name in ("critic", "clerk"):
        install.ncl("groups", "create", "--name", name)
    install.ncl("destinations", "connect", "assistant", "critic", "clerk")
    try:
        api = install.serve()
        async with aiohttp.ClientSession(api.url, headers={"Authorization": f"Bearer {api.token}"}) as http:
            yield install, http
    finally:
        install.stop()
