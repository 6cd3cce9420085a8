"""A call that reuses earlier calls' JSON sends exactly what the libraries make of the whole conversation."""

import random
from dataclasses import replace

import pytest

from nanoclaw.core.store.audit import Actor
from nanoclaw.gateway.models import convert
from nanoclaw.gateway.models.conversation import Conversation
from nanoclaw.protocol.model import Message, ModelRequest, Part
from tests.fakes.vendor import Call, Error, Say, Vendor
from tests.gateway.test_model_service import BASH, CHAT, CLAUDE, IMAGE, RESPONSES, Rig

pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")

MODELS = (CLAUDE, "anthropic:claude-opus-4-7", RESPONSES, CHAT, "openai-chat:deepseek-r1", "vllm:qwen3", "ollama:qwen3")
TEXTS = ("hello", 'a "quoted" \\ line\n', "…", "ünï 😀", '"cache_control":{}', "<think>", " ")


@pytest.fixture
async def rig(tmp_path):
    with Vendor() as vendor:
        rig = Rig(tmp_path, vendor)
        rig.vendor = vendor
        for name in ("vllm", "ollama"):
            rig.settings.update({f"vendors.{name}.base_url": vendor.url, f"vendors.{name}.context_window": 100_000})
            rig.vault.set(f"model/{name}", vendor.key)
        yield rig
        await rig.service.close()
        rig.db.close()


async def send(rig, conversation, model, *steps):
    rig.vendor.script(*steps)
    reply = await rig.service.complete(conversation, model=model, fallback=None, actor=Actor(agent="assistant"))
    return reply.message, rig.vendor.requests[-1].body


def answer(chance):
    thinking = chance.choice([None, None, "hmm"])
    if chance.random() < 0.35:
        return Call("bash", {"command": "ls"}, chance.choice(["", "Looking."]), thinking)
    return Say(chance.choice(TEXTS[:4]), thinking)


def next_message(chance, reply):
    calls = [part for part in reply.parts if part.kind == "tool_call"]
    parts = [Part("tool_result", chance.choice(TEXTS[:5]), call.call_id, call.tool) for call in calls]
    if not calls or chance.random() < 0.2:
        parts.append(Part("text", f"so {chance.choice(TEXTS)}"))
    return Message("user", (*parts, *[IMAGE] * (chance.random() < 0.1)))


def with_call_id(reply, call_id):
    parts = (replace(part, call_id=call_id) if part.kind == "tool_call" else part for part in reply.parts)
    return replace(reply, parts=tuple(parts))


async def converse(rig, model, seed, steps):
    chance, messages = random.Random(seed), (Message("user", (Part("text", "begin"),)),)
    conversation = Conversation(ModelRequest("Be brief.", messages, (BASH,)))
    for number in range(steps):
        step = answer(chance)
        refusal = [Error(400, "No.")] * (chance.random() < 0.03 and any(IMAGE in each.parts for each in messages))
        reply, spliced = await send(rig, conversation, model, *refusal, step)
        _, whole = await send(rig, ModelRequest("Be brief.", messages, (BASH,)), model, *refusal, step)
        assert spliced == whole, f"seed {seed}, step {number}"
        kept = len(messages)
        if chance.random() < 0.05:  # As when the runner rewrites a step.
            kept = chance.randrange(0, len(messages), 2)
            new = (replace(messages[kept], parts=(*messages[kept].parts, Part("text", "and more"))),)
        else:
            if chance.random() < 0.1:  # Some servers number their calls anew in each reply.
                reply = with_call_id(reply, chance.choice(["call_0", "functions.bash:0"]))
            new = (reply, next_message(chance, reply))
        conversation.continue_with(ModelRequest("", new, kept=kept))
        messages = messages[:kept] + new


@pytest.mark.parametrize("model", MODELS)
async def test_the_body_is_the_same_as_without_splicing(rig, model):
    await converse(rig, model, model, 24)


@pytest.mark.parametrize("model", [CLAUDE, RESPONSES, CHAT])
async def test_a_long_conversation_converts_only_its_end_and_keeps_its_connection(rig, model, monkeypatch):
    converted, to_request = [], convert._to_request
    monkeypatch.setattr(convert, "_to_request", lambda *args, **more: converted.append(1) or to_request(*args, **more))
    conversation = Conversation(ModelRequest("Be brief.", (Message("user", (Part("text", "0"),)),), (BASH,)))
    for number in range(1, 13):
        converted.clear()
        reply, _ = await send(rig, conversation, model, Say("Yes.", "hmm"))
        new = (reply, Message("user", (Part("text", str(number)),)))
        conversation.continue_with(ModelRequest("", new, kept=len(conversation.request.messages)))
    said = [piece.text for piece in rig.vendor.requests[-1].pieces if piece.role == "user"]
    assert said == [str(number) for number in range(12)]
    assert len(converted) == 4  # The stand-in, two open turns and the new one.
    assert len({request.peer for request in rig.vendor.requests}) == 1


async def test_a_server_that_turns_strict_in_mid_conversation_gets_its_start_in_the_new_form(rig):
    def strict(request):
        has_system = any(each["role"] == "system" for each in request.body["messages"])
        return Error(400, "System role not supported") if has_system else Say("Yes.")

    conversation = Conversation(ModelRequest("Be brief.", (Message("user", (Part("text", "0"),)),)))
    for number in range(1, 8):
        rig.vendor.default = strict if number > 5 else Say("Yes.")
        reply, body = await send(rig, conversation, "vllm:qwen3")
        new = (reply, Message("user", (Part("text", str(number)),)))
        conversation.continue_with(ModelRequest("", new, kept=len(conversation.request.messages)))
    assert body["messages"][0] == {"role": "user", "content": "Be brief.\n0"}
