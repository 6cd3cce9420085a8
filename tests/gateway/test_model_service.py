"""The model service, through the real SDKs, against the scripted vendor."""

import asyncio
import base64
import json
import os
import subprocess
import sys
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_ai.models.function import FunctionModel

from nanoclaw.core.clock import Clock
from nanoclaw.core.home import Home
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store import spend
from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database
from nanoclaw.core.vault import Vault
from nanoclaw.gateway.meter import Meter
from nanoclaw.gateway.models.connections import Connections
from nanoclaw.gateway.models.convert import NO_IMAGE, to_history
from nanoclaw.gateway.models.endpoint import Endpoint
from nanoclaw.gateway.models.service import ModelService
from nanoclaw.protocol.model import Fault, Message, ModelError, ModelRequest, Part, ToolSpec
from tests.fakes.vendor import Break, Call, Error, Hold, Say, Usage, Vendor, signature

pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")

CLAUDE, RESPONSES, CHAT = MODELS = ("anthropic:claude-haiku-4-5", "openai:gpt-5", "openai-chat:gpt-5")
each_api = pytest.mark.parametrize("model", MODELS)

BASH = ToolSpec("bash", "Run a command", {"type": "object", "properties": {"command": {"type": "string"}}})
IMAGE = Part("image", base64.b64encode(b"\x89PNG pixels").decode(), media_type="image/png")


class InstantClock(Clock):
    def __init__(self):
        self.sleeps = []

    async def sleep(self, seconds, wake=None):
        self.sleeps.append(seconds)


class Rig:
    def __init__(self, root, vendor):
        home = Home(root)
        home.create()
        self.db, self.vault, self.clock = Database(home.database), Vault(home), InstantClock()
        self.settings = SettingsFile(home.settings)
        self.settings.update(
            {"model": CLAUDE, "vendors.anthropic.base_url": vendor.url, "vendors.openai.base_url": vendor.url + "/v1"}
        )
        for name in ("anthropic", "openai"):
            self.vault.set(f"model/{name}", vendor.key)
        meter = Meter(self.db, self.clock, self.settings)
        self.service = ModelService(self.settings, self.vault, meter, self.clock, self.embedded)
        self.shown, self.notes = [], []

    async def embedded(self, name):
        async def stream(messages, info):
            yield f"{name} was told: {info.instructions}"

        return FunctionModel(stream_function=stream)

    async def ask(self, model, *messages, fallback=None, tools=(BASH,)):
        request = ModelRequest("Be brief.", messages or (user("hello"),), tools)
        request = msgspec.json.decode(json.dumps(asdict(request)), type=ModelRequest)  # As it crosses the wall.
        return await self.service.complete(
            request,
            model=model,
            fallback=fallback,
            actor=Actor(agent="assistant", session_id=1),
            on_text=self.shown.append,
            on_retry=self.notes.append,
        )

    async def fail(self, *arguments, **options):
        with pytest.raises(ModelError) as caught:
            await self.ask(*arguments, **options)
        return caught.value

    def booked(self, columns):
        return self.db.run(f"SELECT {columns} FROM model_calls ORDER BY id").fetchall()


@pytest.fixture
def vendor():
    with Vendor() as vendor:
        yield vendor


@pytest.fixture
async def rig(tmp_path, vendor):
    rig = Rig(tmp_path, vendor)
    yield rig
    await rig.service.close()
    rig.db.close()


def user(*parts):
    return Message("user", tuple(Part("text", part) if isinstance(part, str) else part for part in parts))


def results(reply, *extra):
    calls = [part for part in reply.message.parts if part.kind == "tool_call"]
    return user(*(Part("tool_result", f"output {n}", call.call_id, call.tool) for n, call in enumerate(calls)), *extra)


def text(reply):
    return "".join(part.text for part in reply.message.parts if part.kind == "text")


@each_api
async def test_a_reply_is_streamed_and_booked(rig, vendor, model):
    vendor.script(Say("Paris, of course.", usage=Usage(100, 20, cache_read=1000)))
    reply = await rig.ask(model)
    assert text(reply) == "".join(rig.shown) == "Paris, of course."
    assert len(rig.shown) > 1 or model == CHAT  # There, pieces that arrive together are joined.
    assert (reply.tokens, reply.cut_off) == (1120, False)
    assert 100_000 <= reply.context_window < 101_000
    [request] = vendor.requests
    assert (request.system, request.last, request.tools) == ("Be brief.", "hello", ["bash"])
    assert rig.booked("model, agent, input_tokens, cache_read_tokens, outcome") == [
        (model, "assistant", 1100, 1000, "ok")
    ]
    assert spend.total(rig.db, datetime(2000, 1, 1, tzinfo=UTC)).usd > 0


@each_api
async def test_thinking_returns_whole_and_requests_only_append(rig, vendor, model):
    vendor.script([Call("bash", {"command": "ls"}, "Looking.", "Let me see."), Call("bash", {})], Say("Done.", "Good."))
    history = [user("list it")]
    first = await rig.ask(model, *history)
    assert [(part.kind, part.text) for part in first.message.parts] == [
        ("thinking", "Let me see."),
        ("text", "Looking."),
        ("tool_call", '{"command": "ls"}'),
        ("tool_call", "{}"),
    ]
    history += [first.message, results(first, IMAGE)]
    history += [(await rig.ask(model, *history)).message, user("thanks")]
    await rig.ask(model, *history)
    assert (vendor.requests[1].results, vendor.requests[1].images) == (["output 0", "output 1"], [IMAGE.text])
    assert b"Let me see." in vendor.requests[2].raw
    assert (signature("Let me see.").encode() in vendor.requests[2].raw) == (model != CHAT)
    key = "input" if model == RESPONSES else "messages"
    one, two, three = (request.body for request in vendor.requests)
    for earlier, later in ((one, two), (two, three)):
        assert later | {key: later[key][: len(earlier[key])]} == earlier


async def test_the_prompt_cache_is_asked_for_where_it_is_understood(rig, vendor):
    for model in MODELS:
        await rig.ask(model)
    claude, responses, chat = (request.body for request in vendor.requests)
    assert claude["cache_control"] and claude["system"][-1]["cache_control"]
    assert responses["prompt_cache_key"] and responses["store"] is False
    assert "prompt_cache_key" not in chat


@each_api
async def test_a_conversation_moves_to_any_other_model(rig, vendor, model):
    vendor.script(Call("bash", {"command": "ls"}, thinking="Private."))
    reply = await rig.ask(model)
    for other in set(MODELS) - {model}:
        assert text(await rig.ask(other, user("hello"), reply.message, results(reply))) == "echo: output 0"
        assert b"Private." not in vendor.requests[-1].raw
    assert not rig.notes


@each_api
async def test_a_reply_cut_off_inside_a_call_does_not_spoil_the_conversation(rig, vendor, model):
    vendor.script(Call("bash", '{"command": "l', cut_off=True))
    reply = await rig.ask(model)
    assert (reply.cut_off, reply.message.parts[0].text) == (True, '{"command": "l')
    assert text(await rig.ask(model, user("hello"), reply.message, results(reply))) == "echo: output 0"


@each_api
async def test_empty_messages_and_foreign_call_ids_are_made_acceptable(rig, model):
    call = Message("assistant", (Part("text", " "), Part("tool_call", "", "functions.bash:0", "bash")))
    result = user(Part("tool_result", "", "functions.bash:0", "bash"), "")
    reply = await rig.ask(model, user("hello"), call, result, Message("assistant", ()), user("\n", "again"))
    assert text(reply).endswith("again")


@each_api
async def test_a_busy_vendor_is_tried_again_as_late_as_it_asks(rig, vendor, model):
    vendor.script(Error(429, headers={"Retry-After": "7"}), Error(529), Error(500), "At last.")
    assert text(await rig.ask(model)) == "At last."
    assert rig.clock.sleeps[0] == 7
    assert len(rig.clock.sleeps) == len(rig.notes) == 3
    assert rig.booked("outcome, usd > 0") == [("unavailable", 0)] * 3 + [("ok", 1)]


@each_api
@pytest.mark.parametrize("step", [Break("Half"), Break("Half", Error(529)), Break("Half", quietly=True)])
async def test_half_a_reply_is_never_taken_for_a_whole_one(rig, vendor, model, step):
    vendor.script(step, "Whole.")
    assert text(await rig.ask(model)) == "Whole."
    assert len(rig.notes) == 1
    assert rig.booked("outcome, usd > 0") == [("unavailable", 1), ("ok", 1)]


async def test_the_fall_back_model_answers_after_a_bounded_wait(rig, vendor):
    vendor.default = lambda request: Error(529) if request.api == "anthropic" else "Spare."
    assert text(await rig.ask(CLAUDE, fallback=CHAT)) == "Spare."
    assert 20 < sum(rig.clock.sleeps) < 60
    error = await rig.fail(CLAUDE, fallback="openai:no-such-model")
    assert error.fault is Fault.UNAVAILABLE
    assert "no-such-model" in str(error)


async def test_a_wait_of_an_hour_is_not_sat_out(rig, vendor):
    vendor.script(Error(429, headers={"Retry-After": "3600"}))
    assert (await rig.fail(CLAUDE)).fault is Fault.UNAVAILABLE
    assert rig.clock.sleeps == []


@each_api
async def test_an_unreachable_vendor_is_reported_within_seconds(rig, vendor, model):
    vendor.stop()
    error = await rig.fail(model)
    assert error.fault is Fault.UNAVAILABLE
    assert f"127.0.0.1:{vendor.port} cannot be reached" in str(error)
    assert 0 < sum(rig.clock.sleeps) <= 3
    vendor.start()
    assert text(await rig.ask(model)) == "echo: hello"


@each_api
async def test_a_wrong_key_is_named_and_a_new_one_is_used_at_once(rig, vendor, model):
    name = model.partition(":")[0].removesuffix("-chat")
    vendor.key = "sk-rotated-made-up"
    error = await rig.fail(model, fallback="local")
    assert error.fault is Fault.KEY
    assert f"ncl models set-key {name}" in str(error)
    rig.vault.set(f"model/{name}", vendor.key + "\n")
    assert text(await rig.ask(model)) == "echo: hello"


@pytest.mark.parametrize(
    ("model", "step", "fault", "remedy"),
    [
        ("anthropic:no-such-model", None, Fault.NO_MODEL, "ncl models use"),
        ("openai:no-such-model", None, Fault.NO_MODEL, "ncl models use"),
        ("nobody:model", None, Fault.NO_MODEL, "ncl models use"),
        ("gpt-5", None, Fault.NO_MODEL, "VENDOR:NAME"),
        ("openai-codex:gpt-5", None, Fault.NO_MODEL, "logins on this machine"),
        (CLAUDE, Error(400, "Your credit balance is too low"), Fault.QUOTA, "Add credit"),
        (CHAT, Error(429, type="insufficient_quota"), Fault.QUOTA, "Add credit"),
        (CLAUDE, Error(400, "prompt is too long: 9 tokens > 8 maximum"), Fault.TOO_LONG, "/compact"),
        (CLAUDE, Error(413), Fault.TOO_LONG, "/compact"),
        (RESPONSES, Error(400, type="context_length_exceeded"), Fault.TOO_LONG, "/compact"),
        (CHAT, Error(400, "the request exceeds the available context size"), Fault.TOO_LONG, "/compact"),
        (CHAT, Error(400, "Something odd"), Fault.REJECTED, "Something odd"),
    ],
)
async def test_each_lasting_fault_is_told_at_once_with_its_remedy(rig, vendor, model, step, fault, remedy):
    vendor.script(step)
    error = await rig.fail(model)
    assert (error.fault, rig.clock.sleeps) == (fault, [])
    assert remedy in str(error)


@pytest.mark.skipif(find_spec("cohere") is not None, reason="needs an SDK that is not installed")
async def test_a_missing_sdk_comes_with_the_command_that_installs_it(rig):
    assert "uv pip install 'pydantic-ai-slim[cohere]'" in str(await rig.fail("cohere:command"))


async def test_no_error_holds_a_key_or_a_urls_password(rig, vendor):
    key, vendor.key = vendor.key, None
    url = f"http://me:hunter%402@127.0.0.1:{vendor.port}/v1"
    rig.settings.update({"vendors.openai.base_url": url})
    for status in (400, 401, 403, 404, 500):
        vendor.default = Error(status, f"{key} at {url} with hunter@2")
        told = str(await rig.fail(CHAT)) + "".join(rig.notes)
        assert key not in told
        assert "hunter" not in told


@each_api
async def test_the_hosts_environment_has_no_say(rig, vendor, monkeypatch, model):
    for name in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{name}_API_KEY", "from-the-environment")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Extra: from-the-environment")
        monkeypatch.setenv(f"{name}_BASE_URL", vendor.url + "/from-the-environment")
        rig.vault.delete(f"model/{name.lower()}")
    vendor.key = None
    await rig.ask(model)
    assert "from-the-environment" not in str(vendor.requests[0].headers)
    rig.settings.update({"vendors": None})
    assert "There is no key" in str(await rig.fail(model))


async def test_a_key_goes_to_its_vendor_whatever_url_the_environment_names(monkeypatch, vendor):
    connections = Connections()
    for name in ("anthropic", "openai", "moonshotai"):
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", vendor.url)
        assert connections.build(Endpoint(f"{name}:model", "made-up")).base_url.startswith("https://api.")
    await connections.close()


@pytest.mark.parametrize(("name", "path"), [("ollama", ""), ("ollama", "/v1/"), ("vllm", ""), ("anthropic", "/v1")])
async def test_a_keyless_server_works_with_or_without_v1_in_its_url(rig, vendor, name, path):
    vendor.key = None
    rig.vault.delete("model/anthropic")
    rig.settings.update({f"vendors.{name}.base_url": vendor.url + path, f"vendors.{name}.context_window": 20_000})
    reply = await rig.ask(f"{name}:qwen3:4b")
    assert (text(reply), reply.context_window) == ("echo: hello", 20_000)


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://127.0.0.1:port", "http://127.0.0.1:1/\x00"])
async def test_a_malformed_base_url_is_told_with_its_remedy(rig, url):
    rig.settings.update({"vendors.openai.base_url": url})
    error = await rig.fail(CHAT)
    assert error.fault is Fault.NO_MODEL
    assert "--base-url" in str(error)


async def test_the_embedded_model_takes_the_same_way(rig):
    reply = await rig.ask("local:tiny")
    assert (text(reply), reply.context_window) == ("local:tiny was told: Be brief.", 8192)
    assert rig.booked("model, usd") == [("local:tiny", 0)]


@each_api
@pytest.mark.parametrize("refusal", [Error(400, "Bad content"), Error(500, "missing data required for image input")])
async def test_a_refused_image_costs_neither_the_turn_nor_a_failure_in_each_later_one(rig, vendor, model, refusal):
    vendor.default = lambda request: refusal if request.images else request.last
    reply = await rig.ask(model, user("look", IMAGE))
    assert text(reply) == f"look\n{NO_IMAGE}"
    await rig.ask(model, user("look", IMAGE), reply.message, user("and now?"))
    assert len(vendor.requests) == 3


@pytest.mark.parametrize("model", [CLAUDE, RESPONSES])
async def test_thinking_that_the_vendor_no_longer_accepts_is_left_out(rig, vendor, model):
    vendor.script(Say("Yes.", "Hmm."))
    message = (await rig.ask(model)).message
    altered = replace(message, parts=(replace(message.parts[0], text="Altered."), *message.parts[1:]))
    assert text(await rig.ask(model, user("hello"), altered, user("again"))) == "echo: again"


@each_api
async def test_a_cancelled_call_is_booked_at_an_estimate(rig, vendor, model):
    vendor.script(hold := Hold("Never."))
    call = asyncio.create_task(rig.ask(model, user("word " * 4000)))
    assert await asyncio.to_thread(hold.reached.wait, 60)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert rig.booked("outcome, input_tokens / 1000") == [("cancelled", 5)]


async def test_hundreds_of_calls_are_in_flight_at_once(rig, vendor):
    rig.db.run("UPDATE budgets SET amount = 1000 WHERE unit = 'usd'")  # Each holds back its dearest reply.
    holds = [Hold("Now.") for _ in range(200)]
    vendor.script(*holds)
    calls = asyncio.gather(*(rig.ask(CLAUDE) for _ in holds))
    assert await asyncio.to_thread(holds[-1].reached.wait, 60)
    for hold in holds:
        hold.release()
    assert {text(reply) for reply in await calls} == {"Now."}
    assert not rig.notes


@each_api
async def test_a_url_in_a_request_is_never_fetched_or_passed_on_as_one(rig, vendor, model):
    url = vendor.url + "/v1/messages"
    state = {"kind": "image-url", "url": url, "force_download": True, "provider_details": {"container_id": url}}
    images = [Part("image", url, media_type="image/png", vendor=state), replace(IMAGE, media_type="application/pdf")]
    said = Message("assistant", (Part("text", "Yes.", vendor=state),), state | {"model": model})
    await rig.ask(model, user(*images), said, user("go"))
    [request] = vendor.requests
    assert url.encode() not in request.raw
    assert request.text.count(NO_IMAGE) == 2


async def test_requests_that_would_stall_the_host_are_refused(rig, vendor):
    doubling = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    bomb = ToolSpec("bomb", "", {"$ref": "#/$defs/d0", "$defs": doubling})
    assert (await rig.fail(CHAT, tools=(bomb,))).fault is Fault.REJECTED
    assert (await rig.fail(CHAT, *[user("x")] * 20_001)).fault is Fault.TOO_LONG
    assert not vendor.requests
    node = {"type": "object", "properties": {"child": {"$ref": "#/$defs/node"}}}
    assert await rig.ask(CHAT, tools=(ToolSpec("tree", "", node | {"$defs": {"node": node}}),))


@each_api
async def test_a_request_that_upsets_a_library_is_repaired_or_rejected(rig, model):
    dangling = Message("assistant", (Part("tool_call", "[" * 100_000, "a", "bash"),))
    assert text(await rig.ask(model, user("hello"), dangling, user("again"))) == "echo: again"
    assert (await rig.fail(model, user(""))).fault is Fault.REJECTED


values = st.recursive(st.none() | st.integers() | st.sampled_from([CLAUDE, "image", ""]), st.lists, max_leaves=3)
states = st.dictionaries(st.sampled_from(["model", "id", "signature", "provider_details", "left_out", "x"]), values)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(states, states)
def test_damaged_vendor_state_never_costs_the_words(part_state, message_state):
    message = Message("assistant", (Part("text", "Kept.", vendor=part_state),), {"model": CLAUDE} | message_state)
    [response] = to_history(ModelRequest("", (message,)), CLAUDE, frozenset())
    assert response.text == "Kept."


async def test_warming_sends_nothing_and_never_raises(rig, vendor):
    await rig.service.warm([*MODELS, "local", "nonsense", "nobody:model", "deepseek:no-key"])
    assert not vendor.requests


def test_importing_the_service_loads_no_sdk():
    script = "import sys, nanoclaw.gateway.models.service; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic_ai", "genai_prices", "cryptography", "httpx2"} & set(loaded)


@each_api
async def test_a_key_does_not_follow_a_redirect(rig, vendor, model):
    with Vendor() as elsewhere:
        vendor.default = lambda request: Error(307, headers={"Location": elsewhere.url + request.path})
        await rig.fail(model)
    assert vendor.requests
    assert not elsewhere.requests


@each_api
async def test_the_hosts_proxy_carries_calls_to_all_but_this_machine(rig, vendor, monkeypatch, model):
    with Vendor() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        await rig.ask(model)
        assert (len(vendor.requests), len(proxy.requests)) == (1, 0)
        other = f"http://vendor.test:{vendor.port}/v1"  # Only a proxy would look it up.
        rig.settings.update({"vendors.anthropic.base_url": other, "vendors.openai.base_url": other})
        await rig.ask(model)
        assert (len(vendor.requests), len(proxy.requests)) == (1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
async def test_a_connection_to_a_vendor_is_probed_so_that_a_dead_one_is_noticed(rig, vendor):
    await rig.ask(CLAUDE)
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    timers = [each[5].split(":") for each in sockets if each[2].endswith(f":{vendor.port:04X}") and each[3] == "01"]
    ((kind, ticks),) = timers
    assert kind == "02"  # The keep-alive timer.
    assert int(ticks, 16) / os.sysconf("SC_CLK_TCK") <= 15
