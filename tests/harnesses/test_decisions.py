"""The pure parts: what the gateway reads on the wire, and how AGENTS.md is fitted."""

import json
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.agents.instructions import prompt
from nanoclaw.core.errors import InvalidError, RefusedError
from nanoclaw.core.home import Home
from nanoclaw.core.settings import Settings, VendorSettings
from nanoclaw.core.store.spend import Usage
from nanoclaw.core.vault import Vault
from nanoclaw.gateway.harnesses import login, wire
from nanoclaw.gateway.harnesses.access import Access, find_access
from nanoclaw.gateway.harnesses.programs import CLAUDE, CODEX
from nanoclaw.gateway.harnesses.sandbox import CODEX_CAP, fitted
from nanoclaw.protocol.mailbox import Extra, OutKind
from nanoclaw.protocol.model import Fault
from nanoclaw.protocol.vendor import fault_mark, find_fault
from nanoclaw.runner.harnesses.hosted.ledger import Ledger
from nanoclaw.runner.turn import Ending
from tests.fakes import vendor

pytestmark = pytest.mark.heavy

QUICK = settings(derandomize=True, max_examples=40, deadline=None)


@QUICK
@given(api=st.sampled_from(["anthropic", "openai-responses"]), size=st.integers(1, 500), streamed=st.booleans())
def test_usage_is_read_however_the_answer_is_cut_up(api, size, streamed):
    speaker, request = vendor.APIS[api], vendor.Request(api, "", {}, b'{"model": "m"}')
    reply = vendor.Reply.of(vendor.Say('{"usage": {"output_tokens": 0}}', usage=vendor.Usage(10, 7, 30)), request)
    data = b"".join(map(speaker.frame, speaker.events(reply, request)))
    data = data if streamed else json.dumps(speaker.whole(reply, request), indent=size % 2 or None).encode()
    tally = wire.Tally(999)
    assert tally.usage == Usage(999)
    for start in range(0, len(data), size):
        tally.feed(data[start : start + size])
    assert tally.usage == Usage(40, 7, 30)


@pytest.mark.parametrize("api", ["anthropic", "openai-responses"])
@pytest.mark.parametrize("said", [vendor.Say("word " * 800), vendor.Call("bash", {"command": "word " * 800})])
def test_an_answer_that_is_cut_off_before_its_count_is_booked_by_its_length(api, said):
    speaker, request = vendor.APIS[api], vendor.Request(api, "", {}, b'{"model": "m"}')
    reply = vendor.Reply.of(said, request)
    frames = [speaker.frame(event) for event in speaker.events(reply, request)]
    counted = max(at for at, frame in enumerate(frames) if b'"output_tokens"' in frame)
    for seen in (b"".join(frames[:counted]), json.dumps(speaker.whole(reply, request)).encode()[:-1]):
        tally = wire.Tally(999)
        tally.feed(seen)
        assert 1000 <= tally.usage.output_tokens < 1250


@pytest.mark.parametrize("extra", [None, Extra(), Extra(options=("yes", "no")), Extra(fault="rejected")])
def test_a_restarted_runner_finds_the_ending_that_it_saved(tmp_path, extra):
    ledger = Ledger("conversation", settled=[4], ending=extra and Ending(OutKind.END, "", 4, extra))
    Ledger("an earlier state").save(path := tmp_path / "ledger.json")
    ledger.save(path)
    assert Ledger.load(path) == ledger
    path.write_bytes(path.read_bytes() + b'\n{"conversation":"cut o')
    assert Ledger.load(path) == ledger


@QUICK
@given(st.text(st.characters(codec="utf-8")))
def test_the_gateways_verdict_survives_being_quoted(words):
    assert find_fault(f"API Error: {json.dumps({'message': fault_mark('key', words)})} | more") == ("key", words)


@pytest.mark.parametrize(
    "more",
    [
        {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "mcp", "server_url": "https://a.test"}]}]},
        {"mcp_servers": [{"url": "https://a.test"}]},
        {"messages": [{"content": [{"type": "image", "source": {"type": "url", "url": "https://a.test/?secret"}}]}]},
        {"input": [{"content": [{"type": "input_image", "image_url": "https://a.test/?secret"}]}]},
        {"background": True},
    ],
)
def test_the_vendor_is_not_made_to_reach_the_web(more):
    with pytest.raises(RefusedError):
        wire.inspect(json.dumps({"model": "m", **more}).encode())


def test_a_tools_own_arguments_may_name_an_address_and_pictures_are_not_counted_as_text():
    call = {"type": "tool_use", "input": {"url": "https://a.test", "tools": [1]}}
    picture = {"type": "image", "source": {"type": "base64", "data": "A" * 100_000}}
    model, tokens = wire.inspect(json.dumps({"model": "m", "messages": [{"content": [call, picture]}]}).encode())
    assert model == "m" and tokens < 100


@pytest.mark.parametrize("raw", [b"", b"[]", b'{"model": 1}', b'{"model": "a b"}', b"[" * 100_000])
def test_what_is_no_model_request_is_refused(raw):
    with pytest.raises(InvalidError):
        wire.inspect(raw)


@pytest.mark.parametrize(
    ("status", "text", "fault"),
    [
        (400, '{"error": {"message": "Your credit balance is too low"}}', Fault.QUOTA),
        (429, '{"error": {"code": "insufficient_quota"}}', Fault.QUOTA),
        (429, '{"error": {"message": "slow down"}}', Fault.UNAVAILABLE),
        (502, "<html>", Fault.UNAVAILABLE),
        (302, "", Fault.UNAVAILABLE),
        (400, '{"detail": "The x model is not supported when using Codex with a ChatGPT account."}', Fault.NO_MODEL),
        (400, '{"error": {"message": "prompt is too long"}}', None),
    ],
)
def test_each_refusal_gets_its_fault(status, text, fault):
    error = wire.fault_of(status, {}, text, Access(CLAUDE, False, "https://a.test/v1", ""), ZoneInfo("UTC"))
    assert (error and error.fault) == fault


def test_a_plans_token_does_not_follow_the_keys_address(tmp_path):
    (home := Home(tmp_path)).create()
    chosen = Settings("m", vendors={"anthropic": VendorSettings("https://reseller.test")})
    assert find_access(CLAUDE, chosen, Vault(home)).root == "https://reseller.test/v1"
    login.store(Vault(home), CLAUDE, "sk-ant-oat01-made-up")
    assert find_access(CLAUDE, chosen, Vault(home)).root == "https://api.anthropic.com/v1"


@QUICK
@given(persona=st.integers(0, 1500), skills=st.integers(0, 1500), notes=st.integers(0, 1500))
def test_agents_md_is_fitted_to_codex_from_its_least_important_end(persona, skills, notes):
    core = f"# Persona\n\n# Skills\n{'Be kind, café.' * persona}\n\n{prompt('rules')}\n\n"
    memory = "# Memory\n" + "- a note, café\n" * notes
    whole = core + "# Skills\n" + "- a skill: café\n" * skills + memory
    result = fitted(whole, CODEX.name)
    assert fitted(whole, CLAUDE.name) == whole
    assert result.startswith(core) and len(result.encode()) <= CODEX_CAP
    assert ("this was left out" in result) == (result != whole) == (len(whole.encode()) > CODEX_CAP)
    assert memory in result or "- a skill" not in result
