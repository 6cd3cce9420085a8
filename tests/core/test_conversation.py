"""Talking to an agent: turns, chat commands, and who gets which answer."""

import re

import psutil

from nanoclaw.gateway.models import latest
from nanoclaw.testing.clock import MovableClock
from nanoclaw.testing.install import until
from tests.fakes.vendor import Call, Error, Hold, Say
from tests.install import gone


def running(marker):
    return [p for p in psutil.Process().children(recursive=True) if not gone([p]) and marker in p.cmdline()]


def test_the_conversation_survives_a_restart_and_chats_stay_apart(host, vendor):
    host.start().ask("the code is 4711")
    host.stop()
    api = host.start()
    api.ask("what is the code?")
    assert "4711" in vendor.requests[-1].text
    api.ask("and here?", chat="other")
    assert "4711" not in vendor.requests[-1].text


def test_the_first_request_is_small_and_later_ones_only_append(api, vendor):
    vendor.script("a", Call("bash", {"command": "true"}), "b", "c")
    for text in ("one", "two", "three"):
        api.ask(text)
    assert len(vendor.requests[0].raw) <= 10_000
    for earlier, later in zip(vendor.requests, vendor.requests[1:], strict=False):
        assert later.pieces[: len(earlier.pieces)] == earlier.pieces
        assert later.body["tools"] == earlier.body["tools"]


def test_a_sandbox_sends_only_what_is_new_and_all_of_it_when_the_host_has_forgotten(api, vendor, monkeypatch):
    sizes, take = [], latest.LatestRequests.take
    monkeypatch.setattr(latest.LatestRequests, "take", lambda *call: sizes.append(len(call[-1])) or take(*call))
    said = [f"message {number}." for number in range(8)]
    vendor.default = "ok"
    for text in said[:6]:
        api.ask(text)
    assert sizes[0] > 4000 > 1000 > max(sizes[1:])
    monkeypatch.setattr(latest, "MAX_KEPT_BYTES", 0)
    for text in said[6:]:
        api.ask(text)
    assert [size > sizes[0] for size in sizes[6:]] == [False, True, True]
    for request, count in zip(vendor.requests, range(1, 9), strict=True):
        assert re.findall(r"message \d\.", request.text) == said[:count]


def test_a_further_message_reaches_the_agent_at_its_next_step(install, api, vendor):
    vendor.script(step := Hold(Call("bash", {"command": "true"})), "both done")
    first = api.post("book a table")
    step.reached.wait(60)
    second = api.post("for six, please")
    until(lambda: "joined" in [event["outcome"] for event in api.command("trace", message_id=second)["events"]])
    step.release()
    assert (api.outcome(first), api.outcome(second)) == ("answered", "answered")
    assert "for six, please" in vendor.requests[1].last
    assert api.texts("agent") == ["both done"]


def test_a_message_that_comes_too_late_for_a_turn_gets_the_next(api, vendor):
    vendor.script(step := Hold("first answer"), "second answer")
    api.post("one")
    step.reached.wait(60)
    second = api.post("two")
    step.release()
    api.outcome(second)
    assert api.texts("agent") == ["first answer", "second answer"]


def test_done_sent_with_a_tool_and_said_again_is_one_message(api, vendor):
    vendor.script(Call("send_message", {"text": "done"}), "done")
    api.ask("go")
    assert api.texts("agent") == ["done"]


def test_nothing_to_say_is_an_outcome(api, vendor):
    vendor.script("")
    assert api.outcome(api.post("thanks")) == "nothing_to_say"
    assert len(api.messages()) == 1


def test_a_question_carries_its_options_and_a_file_can_be_fetched(api, vendor):
    vendor.script(
        Call("write", {"path": "notes.txt", "content": "hello"}),
        Call("send_message", {"files": ["notes.txt"]}),
        Call("ask_user", {"question": "More?", "options": ["yes", "no"]}),
    )
    api.ask("send my notes")
    with_file, question = api.messages(role="agent")
    assert api.request(f"/api/chats/main/messages/{with_file['seq']}/files/0") == (200, b"hello")
    assert (question["text"], question["options"]) == ("More?", ["yes", "no"])


def test_stop_ends_the_turn_and_its_children_and_nothing_is_retried(api, vendor):
    vendor.script(Call("bash", {"command": "setsid sleep 6001 & sleep 6002"}), "hello again")
    busy = api.post("work")
    children = until(lambda: running("6001") and running("6002") and running("6001") + running("6002"))
    assert api.ask("/stop") == "Stopped."
    assert api.outcome(busy) == "stopped"
    until(lambda: gone(children))
    assert api.ask("hi") == "hello again"
    assert len(vendor.requests) == 2
    assert not running("6002")


def test_clear_forgets_the_conversation_and_keeps_the_files(install, api, vendor):
    vendor.script(Call("write", {"path": "kept.txt", "content": "x"}))
    api.ask("the code is 4711")
    assert "Cleared" in api.ask("/clear")
    api.ask("hi")
    assert "4711" not in vendor.requests[-1].text
    assert (install.work() / "kept.txt").exists()


def test_compact_keeps_a_summary_and_the_ground_rules(api, vendor):
    for number in range(6):
        api.ask(f"filler {number} " + "words " * 3000)
    vendor.script("SUMMARY of the filler")
    assert "compacted" in api.ask("/compact")
    api.ask("next")
    assert "SUMMARY of the filler" in vendor.requests[-1].text
    assert "filler 0" not in vendor.requests[-1].text
    assert vendor.requests[-1].system == vendor.requests[0].system


def test_help_and_status_cost_no_model_call(api, vendor):
    assert "/stop" in api.ask("/help")
    assert "claude-sonnet" in api.ask(" /Status ")
    assert not vendor.requests
    assert "/clear the table" in api.ask("/clear the table")


def test_clear_with_a_misspelt_agent_clears_nobody(api, vendor):
    vendor.default = "fine"
    api.ask("the word is walnut")
    for name in ("asistant", "helpbot"):
        assert api.ask(f"/clear@{name}") == f"No agent here is called {name}."
    api.ask("which word?")
    assert "walnut" in vendor.requests[-1].text
    assert "Cleared" in api.ask("/clear@assistant")


def test_a_non_admin_cannot_clear_with_or_without_the_bots_name(host, platform, vendor):
    host.start(channels=[platform])
    for text in ("/clear", "/clear@somebot"):
        host.run(platform.write(text, "member"))
    until(lambda: len(platform.sent) == 2)
    assert platform.texts == ["Only an admin can use /clear."] * 2


def test_questions_from_two_threads_are_each_answered_in_their_own(host, platform, vendor):
    vendor.script(step := Hold(Call("bash", {"command": "true"})))
    vendor.default = lambda request: re.findall(r"question \w", request.text)[-1]
    host.start(channels=[platform])
    host.run(platform.write("question A", thread="a", id="A"))
    step.reached.wait(60)
    host.run(platform.write("question B", thread="b", id="B"))
    host.run(platform.write("question C", "member", thread="a", id="C"))
    step.release()
    until(lambda: len(platform.sent) == 3)
    assert [(sent.text, sent.thread, sent.reply_to) for sent in platform.sent] == [
        ("question A", "a", "A"),
        ("question B", "b", "B"),
        ("question C", "a", "C"),
    ]


def test_a_stranger_costs_no_model_call(install, host, platform, vendor):
    api = host.start(channels=[platform])
    host.run(platform.write("hello", "nobody", "direct", id="x", sender_name="Admin"))
    assert api.command("trace", message_id="x")["outcome"] == "ignored"
    assert not vendor.requests


def test_a_model_that_is_silent_for_minutes_is_not_killed_but_one_that_never_answers_is(host, vendor):
    api = host.start(clock := MovableClock())
    vendor.script(slow := Hold("worth the wait"), never := Hold("too late"))
    first = api.post("think hard")
    slow.reached.wait(60)
    clock.advance(minutes=2)
    api.ask("/status")
    slow.release()
    assert api.outcome(first) == "answered"

    second = api.post("think harder")
    never.reached.wait(60)
    clock.advance(minutes=31)
    assert api.outcome(second) == "failed"
    assert "within 30 minutes" in api.texts("notice")[-1]
    assert api.texts("agent") == ["worth the wait"]


def test_a_turn_goes_on_after_the_machine_has_slept_past_its_deadline(host, vendor):
    api = host.start(clock := MovableClock())
    vendor.script(slow := Hold("good morning"))
    message = api.post("think hard")
    slow.reached.wait(60)
    clock.suspend(hours=8)
    api.ask("/status")
    slow.release()
    assert api.outcome(message) == "answered"
    assert api.texts("agent") == ["good morning"]


def test_a_reader_who_is_pages_behind_gets_every_message_and_each_reply_before_its_outcome(api, monkeypatch):
    monkeypatch.setattr("nanoclaw.http.feed.PAGE", 1)
    api.ask("one")
    api.ask("two")
    stored, seen = [message["seq"] for message in api.messages()], []
    for event in api.events():
        if event["type"] == "message":
            seen.append(event["seq"])
        elif event["type"] == "state":
            break
    assert seen == stored


def test_a_saved_conversation_that_is_refused_gets_one_fresh_start(api, vendor):
    api.ask("poison")
    vendor.default = lambda request: Error(400, "bad block") if "poison" in request.text else Say("fresh answer")
    assert api.ask("hello") == "fresh answer"
    assert api.ask("again") == "fresh answer"
    assert ["history was reset" in notice for notice in api.texts("notice")] == [True]


def test_more_conversations_than_sandboxes_are_all_answered(install, host):
    install.configure(sandbox__max_live=2)
    api = host.start()
    posted = {f"c{number}": api.post(f"hello {number}", f"c{number}") for number in range(8)}
    for chat, message_id in posted.items():
        assert api.command("status")["live_sandboxes"] <= 2
        assert api.outcome(message_id, chat) == "answered"


def test_an_idle_sandbox_is_retired(host):
    api = host.start(clock := MovableClock())
    api.ask("hi")
    assert api.command("status")["live_sandboxes"] == 1
    until(lambda: clock.advance(minutes=11) or api.command("status")["live_sandboxes"] == 0)


def test_trace_shows_each_step_in_order(install, api, vendor):
    vendor.script(Call("bash", {"command": "echo hi"}), "done")
    api.ask("go", id="m1")
    until(lambda: not api.command("status")["undelivered"])
    trace = install.ncl("trace", "m1")
    kinds = [event["kind"] for event in trace["events"]]
    assert kinds == ["message", "turn", "model", "tool", "tool", "model", "outcome", "delivery"]
    assert trace["outcome"] == "answered"
    assert all(event["time"].endswith("+00:00") for event in trace["events"])
    assert "echo hi" in install.run("trace").stdout
    assert api.command("status")["today"]["usd"] > 0


def test_a_members_stop_leaves_what_waits_for_others(host, platform, vendor):
    host.start(channels=[platform])
    vendor.script(step := Hold("never"), "for the admin")
    host.run(platform.write("long job", "member", thread="a"))
    step.reached.wait(60)
    host.run(platform.write("my question", thread="b"))
    host.run(platform.write("/stop", "member", thread="a"))
    until(lambda: len(platform.sent) == 2)
    assert [(sent.text, sent.thread) for sent in platform.sent] == [("Stopped.", "a"), ("for the admin", "b")]


def test_a_sandbox_started_ahead_serves_only_a_conversation_that_it_fits(api, vendor):
    api.command("groups create", name="other")
    look = Call(
        "bash",
        {"command": "ls /workspace/agent/mark; cat /workspace/session/note; touch ../agent/mark ../session/note"},
    )
    for number, group in enumerate(["assistant"] * 3 + ["other"]):
        vendor.script(look, "seen")
        assert api.ask("look", f"c{number}", group=group) == "seen"
        assert vendor.requests[-1].results[0].count("No such file") == (1 if number in (1, 2) else 2)
