"""What holds under every harness. Starting a program is slow, so each test checks several things."""

import json
import shutil
import sqlite3
import urllib.request
import zlib
from base64 import b64encode
from contextlib import closing
from dataclasses import replace

import pytest

from nanoclaw.core.store import spend
from nanoclaw.gateway.meter import price
from nanoclaw.protocol.layout import Profile
from nanoclaw.runner.tools.catalog import tools_for
from nanoclaw.testing.install import until
from tests.fakes.vendor import Break, Error, Hold, Say, Usage
from tests.folders import write
from tests.harnesses.dialects import CLAUDE, CODEX, NATIVE

pytestmark = pytest.mark.heavy

SERVER = """import json, sys
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": [{"name": "look"}]}
        result["content"] = [{"type": "text", "text": "seen from the server"}]
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
SKILL = "---\ndescription: Turns the house off for the night.\n---\nSwitch off.\n"


def png():
    def chunk(body):
        return (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)

    head, rows = b"IHDR" + (8).to_bytes(4) * 2 + b"\x08\x02\0\0\0", (b"\0" + b"\xff\0\0" * 8) * 8
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")


def opened(api, path, data=None, **headers):
    request = urllib.request.Request(api.url + path, data, {"Authorization": f"Bearer {api.token}", **headers})
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120)


def post_picture(api):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="red.png"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    with opened(api, "/api/chats/main/messages", head + png() + b"\r\n--b--\r\n", **form) as response:
        return json.load(response)["id"]


def audited(install, kind):
    return install.query("SELECT detail, outcome FROM audit WHERE kind = ? ORDER BY id", kind)


def test_the_same_agent_with_the_same_tools_metered_and_audited(harness, api, install, vendor):
    write(install.folder(), {"instructions.prepend.md": "You are Quill.", "skills/bedtime/SKILL.md": SKILL})
    write(install.folder(), {"personality.md": "Dry wit.", "files/server.py": SERVER})
    api.command("mcp add", name="shop", command="python3 /workspace/agent/server.py")
    api.command("memory save", name="cat", text="The cat is called Miso.")
    vendor.script(
        harness.shell("ncl groups get; echo home=$HOME; env; cat /proc/[0-9]*/environ | head -c 20000"),
        harness.shell("exit 3"),
        harness.tool("look", "shop"),
        harness.tool("send_message", text="halfway"),
        Say("all done", usage=Usage(100, 7, cache_read=900)),
    )
    with opened(api, "/api/chats/main/events") as stream:
        message, events = api.post("go"), []
        for event in map(json.loads, stream):
            events.append(event)
            if event["type"] == "state" and event["state"] != "open":
                break
    assert (api.texts("notice"), api.outcome(message), api.texts("agent")) == ([], "answered", ["halfway", "all done"])
    assert "".join(event["text"] for event in events if event["type"] == "text") == "all done"
    assert any("exit 3" in event["text"] for event in events if event["type"] == "tool")

    first = vendor.requests[0]
    assert first.model == harness.model.partition(":")[2]
    assert [word for word in ("Quill", "Dry wit", "Miso", "bedtime") if word not in first.system] == []
    ours = [tool.spec.name for tool in tools_for(Profile()) if tool.spec.name not in ("read", "write", "edit")]
    offered = {*map(harness.name, ours), harness.name("look", "shop")}
    assert (
        set(first.tools)
        == offered
        | {
            NATIVE: {"bash", "read", "write", "edit"},
            CLAUDE: {"Bash", "Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "Agent"},
            CODEX: {"functions.exec", "functions.wait"},
        }[harness]
    )
    (seen,) = vendor.requests[1].results
    assert harness.provider in seen and "home=/workspace/session/home" in seen
    assert vendor.key not in seen
    assert "seen from the server" in vendor.requests[3].results[0]

    calls = [(detail.split()[0], outcome) for detail, outcome in audited(install, "tool")]
    names = (harness.shell_name, harness.shell_name, "mcp__shop__look", "send_message")
    outcomes = ("succeeded", "failed", "succeeded", "succeeded")
    assert calls == [(name, step) for name, end in zip(names, outcomes, strict=True) for step in ("started", end)]
    booked = install.query("SELECT agent, model, input_tokens, cache_read_tokens, output_tokens, usd FROM model_calls")
    assert len(booked) == len(vendor.requests) == 5
    assert booked[-1][:5] == ("assistant", harness.model, 1000, 900, 7)
    assert booked[-1][5] > 0


def test_questions_pictures_late_words_and_a_new_persona(harness, api, install, vendor):
    write(install.folder(), {"instructions.prepend.md": "You are Quill."})
    vendor.script([harness.tool("ask_user", question="Tea?", options=["yes", "no"]), harness.shell("touch early")])
    assert api.ask("get me a drink") == "Tea?"
    assert (api.messages()[-1]["options"], len(vendor.requests)) == (["yes", "no"], 1)
    assert not (install.work() / "early").exists()

    assert api.outcome(post_picture(api)) == "answered"
    assert vendor.requests[-1].images == [b64encode(png()).decode()]

    vendor.script(harness.shell("touch waiting; until [ -e go ]; do sleep 0.02; done"), "both")
    first = api.post("paint the fence")
    until((install.work() / "waiting").exists)
    second = api.post("in green")
    until(lambda: ("turn 3", "joined") in audited(install, "turn"))
    (install.work() / "go").touch()
    assert (api.outcome(first), api.outcome(second)) == ("answered", "answered")
    assert "in green" in vendor.requests[-1].last + vendor.requests[-1].system

    write(install.folder(), {"instructions.prepend.md": "You are Inkwell."})
    api.ask("who are you?")
    assert "Inkwell" in vendor.requests[-1].system and b"Quill" not in vendor.requests[-1].raw
    assert "get me a drink" in vendor.requests[-1].text
    assert api.texts("agent") == ["Tea?", "fine", "both", "fine"]


def test_a_restart_resumes_and_replays_nothing_then_stop_compact_and_clear(harness, api, install, host, vendor, clock):
    api.ask("the word is walnut")
    log = install.work() / "log"
    vendor.script(harness.shell("echo ran >> log; sleep 600"), "checked")
    message = api.post("deploy")
    until(lambda: log.exists() and log.read_text())
    assert [outcome for _, outcome in audited(install, "tool")] == ["started"]
    host.stop()
    api = host.start(clock)
    assert api.outcome(message) == "answered"
    assert (log.read_text(), api.texts("agent")) == ("ran\n", ["fine", "checked"])
    assert "walnut" in vendor.requests[-1].text and "its outcome is unknown" in vendor.requests[-1].text

    vendor.script(step := Hold("never"))
    message = api.post("write a saga")
    assert step.reached.wait(60)
    api.post("/stop")
    assert api.outcome(message) == "stopped"
    api.ask("something else")
    assert "was stopped" in vendor.requests[-1].text

    vendor.script("a summary about hazelnuts")
    assert "compacted" in api.ask("/compact")
    api.ask("and now?")
    assert "hazelnuts" in vendor.requests[-1].text and "checked" not in vendor.requests[-1].text

    api.ask("/clear")
    api.ask("hello again")
    assert "hazelnuts" not in vendor.requests[-1].text


def test_a_request_that_comes_back_answered_is_not_put_to_the_model_again(harness, api, install, host, vendor, clock):
    vendor.script("once")
    message = api.post("hi")
    api.outcome(message)
    host.stop()
    # As if the host had died just before it read the answer, and the mailbox were lost too.
    forget = "DELETE FROM messages WHERE role = 'agent'; UPDATE requests SET outcome = NULL, ended_at = NULL"
    with closing(sqlite3.connect(install.home.database)) as db:
        db.executescript(forget)
    shutil.rmtree(install.home.sessions / "1/mailbox")
    api = host.start(clock)
    assert (api.outcome(message), api.texts("agent"), len(vendor.requests)) == ("answered", ["once"], 1)


def test_a_fault_waits_with_one_notice_and_a_refused_history_gets_one_fresh_start(harness, api, install, vendor, clock):
    def hurry():
        """Only between turns, or a program that starts slowly would miss its deadline."""
        if not install.query("SELECT 1 FROM turns WHERE ended_at IS NULL"):
            clock.advance(seconds=1)

    key, vendor.key = vendor.key, "sk-another-made-up-key"
    message = api.post("hello there")
    until(lambda: api.texts("notice"))
    until(lambda: hurry() or len(vendor.requests) >= 2)
    vendor.key = key
    until(lambda: hurry() or api.texts("agent"))
    (notice,) = api.texts("notice")
    assert "refused the key" in notice and f"ncl models set-key {harness.vendor}" in notice
    assert (api.outcome(message), vendor.requests[-1].text.count("hello there")) == ("answered", 1)

    vendor.script(Break("half a thou"), "whole")
    api.post("once more")
    until(lambda: clock.advance(seconds=0.1) or len(api.texts("agent")) == 2)
    assert (api.texts("agent")[-1], len(api.texts("notice"))) == ("whole", 1)

    vendor.default = lambda request: Error(400, "cannot be read") if "poison" in request.text else "fine"
    assert "cannot be read" in api.ask("poison")
    api.ask("never mind")
    assert "hello there" in vendor.requests[-1].text and len(api.texts("notice")) == 2

    vendor.default = lambda request: Error(400, "bad history") if "hello there" in request.text else "afresh"
    assert api.ask("still there?") == "afresh"
    assert ["history was reset" in notice for notice in api.texts("notice")[2:]] == [True]


def test_a_conversation_over_the_accounts_allowance_for_a_minute_is_shortened(harness, api, vendor):
    vendor.default = "fine"
    vendor.script(harness.shell("yes ballast | head -500"), "Listed.")
    api.ask("List them.")
    too_large = Error(429, "Request too large on tokens per min (TPM): Limit 30000, Requested 45000.")
    vendor.default = lambda request: too_large if request.text.count("ballast") > 100 else "shorter"
    assert api.ask("Which word?") == "shorter"
    assert "Which word?" in vendor.requests[-1].text


def test_a_share_caps_the_reply_and_a_stopped_turn_goes_on_without_repeating_itself(
    harness, api, host, install, platform, vendor, clock
):
    host.stop()
    api = host.start(clock, [platform])
    api.command("budgets set", daily_usd=price(harness.model, spend.Usage(10, 22_000), clock.now()) * 3)
    vendor.script(replace(harness.shell("echo once >> trail"), usage=Usage(10, 22_000)))
    until(lambda: platform.inbox)
    host.run(platform.write("loop", sender="member"))
    (notice,) = until(lambda: platform.texts)
    assert "budget" in notice and "Your message is kept" in notice
    (request,) = vendor.requests
    assert 2048 <= (request.body.get("max_tokens") or request.body["max_output_tokens"]) < 32_000

    api.command("budgets set", daily_usd=20)
    until(lambda: "fine" in platform.texts)
    assert "echo once" in vendor.requests[-1].text
    assert (install.work() / "trail").read_text() == "once\n" and platform.texts == [notice, "fine"]


def test_switching_keeps_the_files_and_hands_over_what_each_harness_missed(api, install, vendor):
    for number, harness in enumerate((NATIVE, CLAUDE, CODEX, NATIVE)):
        harness.adopt(api, vendor)
        vendor.script(harness.shell(f"echo {harness.provider} >> trail"), f"answer-{number}")
        api.ask(f"question-{number}")
        heard = vendor.requests[-1].text
        assert [heard.count(f"{kind}-{n}") for n in range(number) for kind in ("question", "answer")] == [1, 1] * number
    assert (install.work() / "trail").read_text().split() == ["native", "claude", "codex", "native"]
    api.ask("and again")
    assert "<earlier" not in vendor.requests[-1].last
