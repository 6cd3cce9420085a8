"""The runner as a process, on real mailbox files, with a scripted host at the other end of the link."""

import json
import os
import select
import socketserver
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import pytest

import nanoclaw
from nanoclaw.protocol.link import CALLS_SOCKET, MAX_CALL_BYTES
from nanoclaw.protocol.mailbox import INBOUND_SCHEMA, MAX_TEXT_BYTES, OUTBOUND_SCHEMA, Extra, Outbound, OutKind
from nanoclaw.protocol.model import Message, ModelReply, ModelRequest, Part

FOLDERS = ("work", "session", "context", "inbound", "outbound", "link")
START = f"""
import sys
from pathlib import Path
from nanoclaw.runner.serve import Paths, main
main(Paths(*(Path(sys.argv[1], name) for name in {FOLDERS})))
"""
ENVIRONMENT = {"PYTHONPATH": str(Path(nanoclaw.__file__).parents[1]), "PATH": os.defpath}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)


class Refusal(Exception):
    pass


def reply(*parts, tokens=100, window=100_000, cut_off=False):
    parts = tuple(Part("text", part) if isinstance(part, str) else part for part in parts)
    return ModelReply(Message("assistant", parts), tokens, window, cut_off)


def call(tool, **arguments):
    return Part("tool_call", json.dumps(arguments), os.urandom(4).hex(), tool)


def words(request):
    return "\n".join(part.text for message in request.messages for part in message.parts)


def results(request):
    return [part.text for message in request.messages for part in message.parts if part.kind == "tool_result"]


def check_as_a_vendor(request):
    calls = []
    for index, message in enumerate(request.messages):
        assert message.role == ("user", "assistant")[index % 2]
        assert message.parts and all(part.text.strip() for part in message.parts)
        assert [part.call_id for part in message.parts[: len(calls)]] == [part.call_id for part in calls]
        assert sum(part.kind == "tool_result" for part in message.parts) == len(calls)
        calls = [part for part in message.parts if part.kind == "tool_call"]
        assert all(isinstance(json.loads(part.text), dict) for part in calls)
    assert request.messages[-1].role == "user"


class Host:
    """`script` holds the next replies, Refusals or functions of the request; `model` answers once it is empty."""

    def __init__(self, root):
        self.root, self.script, self.requests, self.calls = root, [], [], []
        self.model = lambda request: reply("ok")
        self.on_tool = lambda args: None
        self.turn = self.seq = 0
        self.process = None
        for name in FOLDERS:
            (root / name).mkdir()
        (root / "context/AGENTS.md").write_text("Ground rules.")
        (root / "context/profile.json").write_text("{}")
        for name, schema in (("inbound", INBOUND_SCHEMA), ("outbound", OUTBOUND_SCHEMA)):
            with closing(sqlite3.connect(root / name / f"{name}.db")) as db:
                db.executescript(f"PRAGMA synchronous = OFF; {schema}")
        self.sql("inbound", "INSERT INTO acknowledged VALUES (0)")
        self.transcript = root / "session/transcript.jsonl"

    def sql(self, name, statement, *values):
        with closing(sqlite3.connect(self.root / name / f"{name}.db")) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(statement, values).fetchall()

    def answer(self, line):
        assert len(line) <= MAX_CALL_BYTES
        data = msgspec.json.decode(line)
        self.calls.append(data["call"])
        if data["call"] == "tool_started":
            return self.on_tool(data["args"])
        if data["call"] != "model":
            return None
        self.requests.append(request := msgspec.convert(data["args"], ModelRequest))
        step = self.script.pop(0) if self.script else self.model
        if isinstance(step, Refusal):
            raise step
        return step(request) if callable(step) else step

    def start(self):
        self.kill()
        command = [sys.executable, "-S", "-P", "-c", START, self.root]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=ENVIRONMENT, bufsize=0, **pipes)

    def kill(self):
        if self.process:
            with self.process:
                self.process.kill()
        self.process = None

    def add(self, id_, text, kind="message", files=(), resume=""):
        row = (id_, self.turn, kind, text, text, json.dumps([str(file) for file in files]), resume)
        self.sql("inbound", "INSERT INTO inbound VALUES (?, ?, ?, ?, CAST(? AS TEXT), ?, ?)", *row)

    def open(self, id_, text, also=(), **row):
        self.turn += 1
        self.sql("inbound", "DELETE FROM inbound")
        self.add(id_, text, **row)
        for other in also:
            self.add(*other)
        if self.process:
            self.process.stdin.write(b"\n")
        else:
            self.start()

    def ask(self, id_, text, **row):
        """The rows of the whole turn."""
        self.open(id_, text, **row)
        while True:
            assert select.select([self.process.stdout], [], [], 30)[0], "the runner never rang"
            assert self.process.stdout.read(4096), self.process.stderr.read().decode()
            rows = self.sql("outbound", "SELECT * FROM outbound WHERE seq > ?", self.seq)
            if rows and rows[-1][2] in ("end", "fail"):
                self.seq = rows[-1][0]
                self.sql("inbound", "UPDATE acknowledged SET seq = ?", self.seq)
                return [Outbound(*r[:2], OutKind(r[2]), *r[3:5], msgspec.json.decode(r[5], type=Extra)) for r in rows]

    def wait_for(self, name):
        deadline = time.monotonic() + 30
        while not (self.root / "work" / name).exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def kill_during_tool(self):
        # The command ends by itself once the runner is gone.
        first = call("bash", command="echo x >> ran; while kill -0 $PPID; do sleep 0.05; done")
        self.script = [reply(first, call("bash", command="touch second"))]
        self.open(1, "pay the bill")
        self.wait_for("ran")
        self.kill()


@pytest.fixture
def host():
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):  # The runner was killed.
                for line in self.rfile:
                    self.reply(line)

        def reply(self, line):
            try:
                answer = {"ok": True, "data": host.answer(line)}
            except Refusal as refusal:
                answer = {"ok": False, "error": {"code": refusal.args[0], "message": f"because {refusal.args[0]}"}}
            self.wfile.write(json.dumps(msgspec.to_builtins(answer)).encode() + b"\n")

    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder))
        with socketserver.ThreadingUnixStreamServer(f"{folder}/link/{CALLS_SOCKET}", Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            yield host
            host.kill()
            server.shutdown()
    for request in host.requests:
        check_as_a_vendor(request)


def outline(rows):
    return [(row.kind.value, row.text, row.through) for row in rows]


def test_the_conversation_survives_a_restart_and_requests_only_append(host):
    thinking = Part("thinking", "hm", vendor={"signature": "abc"})
    host.script = [reply(thinking, call("bash", command="echo hi")), reply("first")]
    assert outline(host.ask(1, "one")) == [("end", "first", 1)]
    assert host.calls == ["model", "tool_started", "tool_ended", "model"]
    host.kill()
    assert outline(host.ask(2, "two")) == [("end", "ok", 2)]
    _, before, after = host.requests
    assert after.messages[:3] == before.messages
    assert after.messages[1].parts[0] == thinking
    assert results(after) == ["hi\n"]
    assert host.sql("outbound", "SELECT seq FROM outbound") == [(2,)]


def test_instructions_and_profile_are_fresh_for_every_turn(host):
    host.ask(1, "one")
    (host.root / "context/AGENTS.md").write_text("New rules.")
    (host.root / "context/profile.json").write_text('{"small_model": true}')
    host.ask(2, "two")
    assert [request.system for request in host.requests] == ["Ground rules.", "New rules."]
    assert len(msgspec.json.encode(host.requests[0].tools)) < 2500
    assert [tool.name for tool in host.requests[1].tools] == ["bash", "send_message"]


def test_a_message_during_a_tool_reaches_the_next_step_after_the_results(host):
    host.script = [reply(call("bash", command="echo hi"))]
    host.on_tool = lambda args: host.add(2, "and this")
    assert outline(host.ask(1, "one")) == [("end", "ok", 2)]
    assert [part.text for part in host.requests[-1].messages[-1].parts] == ["hi\n", "and this"]


def test_a_message_during_the_final_reply_is_left_for_the_next_turn(host):
    host.script = [lambda request: host.add(2, "late") or reply("done")]
    assert outline(host.ask(1, "one")) == [("end", "done", 1)]


def test_an_answered_request_that_comes_back_costs_no_model_call(host):
    host.script = [reply(call("ask_user", question="Tea?", options=["yes", "no"]), call("bash", command="touch x"))]
    (first,) = host.ask(1, "one")
    host.kill()
    (again,) = host.ask(1, "one", also=[(2, "newer")])
    assert outline([first, again]) == [("end", "Tea?", 1)] * 2
    assert first.extra.options == again.extra.options == ("yes", "no")
    assert len(host.requests) == 1
    host.ask(2, "yes")
    assert not (host.root / "work/x").exists()


def test_an_interrupted_tool_is_never_run_again(host):
    host.kill_during_tool()
    assert outline(host.ask(1, "pay the bill", resume="Five minutes old.")) == [("end", "ok", 1)]
    unknown, never = results(host.requests[-1])
    assert "unknown" in unknown and "never started" in never
    assert words(host.requests[-1]).count("pay the bill") == 1
    assert words(host.requests[-1]).endswith("Five minutes old.")
    assert {path.name: path.read_text() for path in (host.root / "work").iterdir()} == {"ran": "x\n"}


@pytest.mark.parametrize("compact_first", [False, True])
def test_the_model_is_told_not_to_carry_on_a_stopped_request(host, compact_first):
    host.kill_during_tool()
    if compact_first:
        host.ask(2, "", kind="compact")
    host.ask(3, "hello")
    *_, stopped, hello = host.requests[-1].messages[-1].parts
    assert "Do not carry it on" in stopped.text and hello.text == "hello"


def test_a_tool_does_not_run_unless_the_host_has_recorded_it(host):
    def refuse(args):
        raise Refusal("full")

    host.on_tool, host.script = refuse, [reply(call("bash", command="touch x"))]
    host.ask(1, "one")
    assert results(host.requests[-1]) == ["Error, not run: because full"]
    assert not (host.root / "work/x").exists()


def test_the_runner_exits_in_the_middle_of_a_tool_when_the_host_goes(host):
    host.script = [reply(call("bash", command="cat; echo x > /proc/$PPID/fd/1; touch ran; tail --pid $PPID -f ran"))]
    host.open(1, "one")
    host.wait_for("ran")
    host.process.stdin.close()
    assert host.process.wait(30) == 0
    assert len(host.process.stdout.read()) == 1


def test_a_request_waits_out_a_repairable_fault_without_piling_up_notes(host):
    host.script = [Refusal("key")] * 3
    for resume in ("", "Old.", "Older."):
        (row,) = host.ask(1, "question", resume=resume)
        assert (row.kind, row.text, row.through, row.extra.fault) == ("fail", "because key", 1, "key")
    assert outline(host.ask(1, "question", resume="Oldest.")) == [("end", "ok", 1)]
    assert words(host.requests[-1]) == "question\nOldest."


def refusing(poison):
    def model(request):
        if poison in words(request):
            raise Refusal("rejected")
        return reply("ok")

    return model


def test_a_refused_history_is_set_aside_once_and_the_request_answered(host):
    host.ask(1, "poison")
    host.model = refusing("poison")
    assert [row.kind for row in host.ask(2, "two") + host.ask(3, "three")] == ["reset", "end", "end"]
    assert "poison" in (host.root / "session/transcript.1.jsonl").read_text()


def test_a_refused_turn_costs_neither_the_history_nor_the_record_of_its_tools(host):
    host.ask(1, "remember me")
    host.model, host.script = refusing("POISON"), [reply(call("bash", command="echo poison | tr a-z A-Z"))]
    assert outline(host.ask(2, "two")) == [("fail", "because rejected", 2)]
    host.kill()
    assert outline(host.ask(3, "three")) == [("end", "ok", 3)]
    assert "remember me" in words(host.requests[-1]) and "tr a-z" in words(host.requests[-1])


@pytest.mark.parametrize("damage", [b"garbage", b"[]\n", b'{"message": 1}\n', b"\xff\n{}\n"])
def test_an_unreadable_transcript_is_set_aside(host, damage):
    host.transcript.write_bytes(damage)
    assert [row.kind for row in host.ask(1, "one")] == ["reset", "end"]
    assert (host.root / "session/transcript.1.jsonl").read_bytes() == damage


def test_a_torn_last_line_loses_nothing_before_it(host):
    host.ask(1, "one")
    host.kill()
    host.transcript.write_bytes(host.transcript.read_bytes() + b'{"message":{"ro')
    host.ask(2, "two")
    host.kill()
    assert [row.kind for row in host.ask(3, "three")] == ["end"]
    assert words(host.requests[-1]) == "one\nok\ntwo\nok\nthree"


def test_an_agent_that_deletes_its_transcript_loses_nothing(host):
    host.script = [reply(call("bash", command=f"rm {host.transcript}"))]
    host.ask(1, "one")
    host.kill()
    host.ask(2, "two")
    assert words(host.requests[-1]).startswith("one\n")


def test_a_full_disk_ends_the_runner_with_the_cause(host):
    host.ask(1, "one")
    host.transcript.unlink()
    host.transcript.symlink_to("/dev/full")
    host.open(2, "two")
    assert host.process.wait(30) == 1
    assert b"disk is full" in host.process.stderr.read()


def test_a_write_that_was_killed_halfway_is_rolled_back(host):
    script = """import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.execute("INSERT INTO outbound (turn, kind, text) VALUES (9, 'end', ?)", ("x" * 2_000_000,))
os._exit(0)"""
    subprocess.run([sys.executable, "-S", "-c", script, host.root / "outbound/outbound.db"], check=True)
    assert (host.root / "outbound/outbound.db-journal").exists()
    assert outline(host.ask(1, "one")) == [("end", "ok", 1)]


def test_compaction_in_the_middle_of_a_turn_keeps_the_request_the_last_step_and_the_cache(host):
    host.ask(1, "ancient")
    steps = [reply(call("bash", command="echo early")), reply(call("bash", command="echo late"), tokens=90_000)]
    host.script = [*steps, reply("THE SUMMARY")]
    assert outline(host.ask(2, "the request")) == [("end", "ok", 2)]
    before, summary, after = host.requests[-3:]
    assert not summary.show and (summary.system, summary.tools) == (before.system, before.tools)
    assert summary.messages[:-1] == before.messages[: len(summary.messages) - 1]
    assert after.system == "Ground rules." and results(after)[-1] == "late\n"
    assert "THE SUMMARY" in words(after) and "the request" in words(after) and "ancient" not in words(after)
    assert "ancient" in (host.root / "session/transcript.1.jsonl").read_text()


def test_an_answer_never_waits_for_compaction(host):
    host.script = [reply("big", tokens=99_000)]
    host.ask(1, "one")
    assert len(host.requests) == 1
    host.ask(2, "two")
    assert [request.show for request in host.requests] == [True, False, True]


def test_compact_on_request_ends_with_nothing_to_say(host):
    assert outline(host.ask(1, "", kind="compact")) == [("end", "", 1)]
    host.ask(2, "ancient")
    host.script = [reply("THE SUMMARY")]
    assert outline(host.ask(3, "", kind="compact", also=[(4, "next")])) == [("end", "", 3)]
    host.ask(4, "next")
    assert "THE SUMMARY" in words(host.requests[-1]) and "ancient" not in words(host.requests[-1])


def small_model(request):
    tokens = len(msgspec.json.encode(request)) // 4
    if tokens > 8192:
        raise Refusal("too_long")
    text = "ok" if request.show else "CODEWORD " * ("CODEWORD" in words(request)) + "summary " * 200
    return reply(text, tokens=tokens, window=8192)


def test_a_history_many_times_the_window_is_still_summarised(host):
    host.ask(1, "CODEWORD")
    for id_ in range(2, 12):
        host.ask(id_, "filler " * 3000)
    host.model = small_model
    assert outline(host.ask(12, "question")) == [("end", "ok", 12)]
    assert "CODEWORD" in words(host.requests[-1]) and words(host.requests[-1]).endswith("question")


def test_a_long_job_fits_an_8k_window(host):
    steps = iter(range(25))

    def model(request):
        answer = small_model(request)
        if request.show and (step := next(steps, None)) is not None:
            return reply(call("bash", command=f"seq {step} 99999"), tokens=answer.tokens, window=8192)
        return answer

    host.model = model
    assert outline(host.ask(1, "the job")) == [("end", "ok", 1)]
    assert all("the job" in words(request) for request in host.requests)
    assert 1 <= sum(not request.show for request in host.requests) <= 8


def test_a_message_too_long_for_the_model_fails_alone(host):
    host.model = small_model
    host.ask(1, "CODEWORD")
    assert outline(host.ask(2, "word " * 20_000)) == [("fail", "because too_long", 2)]
    assert outline(host.ask(3, "three")) == [("end", "ok", 3)]
    assert "CODEWORD" in words(host.requests[-1])


def test_images_reach_the_model_and_never_overflow_the_link(host):
    (photo := host.root / "photo").write_bytes(PNG + bytes(3_500_000))
    (notes := host.root / "notes.png").write_text("not an image")
    assert outline(host.ask(1, "look", files=[notes, host.root / "gone", *[photo] * 8])) == [("end", "ok", 1)]
    assert [part.media_type for part in host.requests[0].messages[0].parts if part.kind == "image"] == ["image/png"] * 2


def test_an_image_that_a_tool_read_comes_after_all_results(host):
    (host.root / "work/a.png").write_bytes(PNG)
    host.script = [reply(call("read", path="a.png"), call("bash", command="true"))]
    host.ask(1, "one")
    assert [part.kind for part in host.requests[-1].messages[-1].parts] == ["tool_result", "tool_result", "image"]


def test_an_empty_reply_is_an_empty_end_and_is_not_stored(host):
    host.script = [reply(Part("thinking", "hm"), " ")]
    assert outline(host.ask(1, "one")) == [("end", "", 1)]
    host.ask(2, "two")
    assert words(host.requests[-1]) == "one\ntwo"


def test_what_was_cut_off_is_said_and_never_run(host):
    host.script = [reply(call("bash", command="touch x"), cut_off=True), reply("half a", cut_off=True)]
    (row,) = host.ask(1, "one")
    assert row.text.startswith("half a") and "length limit" in row.text
    assert "tool_started" not in host.calls and "smaller pieces" in results(host.requests[-1])[0]


def test_bad_calls_get_error_results(host):
    broken = [Part("tool_call", text, "", "bash") for text in ('{"command": "ls', "[]", "", "[" * 5000)]
    wrong = [call("nope"), call("bash", command={}), call("bash", command="a\0"), call("read", path="a", offset=0)]
    host.script = [reply(*broken, *wrong, call("send_message", files=[[]]), call("bash", command="ls", colour="red"))]
    assert outline(host.ask(1, "one")) == [("end", "ok", 1)]
    assert [text[:5] for text in results(host.requests[-1])] == ["Error"] * 10


def test_a_model_that_goes_round_in_circles_is_stopped(host):
    host.model = lambda request: reply(call("bash", command=f"echo {len(request.messages) % 4}"))
    (row,) = host.ask(1, "one")
    assert row.kind == "fail" and "repeating" in row.text and len(host.requests) == 12


def test_broken_unicode_crashes_nothing(host):
    host.script = [reply(call("bash", command="printf '\\377 \ud800'")), reply("a \udc00 b")]
    assert outline(host.ask(1, b"caf\xe9")) == [("end", "a ? b", 1)]
    assert results(host.requests[-1]) == ["\ufffd ?"]


def test_very_long_text_goes_as_a_file(host):
    host.script = [reply(text := "é" * MAX_TEXT_BYTES)]
    (row,) = host.ask(1, "one")
    assert len(row.text) < 2000 and (host.root / "outbound/files" / row.extra.files[0].path).read_text() == text


def test_files_are_sent_whole_or_not_at_all_and_removed_once_acknowledged(host):
    (host.root / "work/a.txt").write_text("content")
    os.mkfifo(host.root / "work/fifo")
    with (host.root / "work/huge").open("wb") as huge:
        huge.truncate(51 << 20)
    refused = [["a.txt", "huge"], ["a.txt", "fifo"], ["a.txt"] * 11, []]
    host.script = [reply(*(call("send_message", files=files) for files in [*refused, ["a.txt"]]))]
    sent, _ = host.ask(1, "one")
    (copy,) = (host.root / "outbound/files").iterdir()
    assert [(file.path, file.name) for file in sent.extra.files] == [(copy.name, "a.txt")]
    assert copy.read_text() == "content"
    host.ask(2, "two")
    assert not copy.exists()


def test_the_runner_starts_without_heavy_modules():
    script = "import sys, nanoclaw.runner.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], env=ENVIRONMENT, text=True).split()
    assert not {"asyncio", "ssl", "http", "logging", "importlib.resources", "subprocess", "shutil"} & set(loaded)


def profile(host, **fields):
    (host.root / "context/profile.json").write_text(json.dumps(fields))


def test_a_refusal_in_unknown_words_costs_only_a_summary(host):
    def model(request):
        if len(words(request)) > 9000:
            raise Refusal("rejected")
        return reply("ok" if request.show else "CODEWORD " * ("CODEWORD" in words(request)) + "summary")

    host.ask(1, "CODEWORD")
    for id_ in range(2, 6):
        host.ask(id_, "filler " * 500)
    host.model = model
    assert outline(host.ask(6, "question")) == [("end", "ok", 6)]
    assert "CODEWORD" in words(host.requests[-1])


def test_a_reset_keeps_the_last_exchanges_that_the_model_takes(host):
    for id_, text in enumerate(["poison", "two", "three", "four"], 1):
        host.ask(id_, text)
    host.model = refusing("poison")
    assert [row.kind for row in host.ask(5, "five")] == ["reset", "end"]
    assert "user: two" in words(host.requests[-1]) and "user: four" in words(host.requests[-1])


def test_old_tool_output_goes_before_anything_is_summarised_and_can_be_read_again(host):
    host.script = [reply(call("bash", command="seq 100000 104000")), reply("done", tokens=9900, window=12_000)]
    host.ask(1, "one")
    host.ask(2, "two")
    assert all(request.show for request in host.requests) and "104000" not in results(host.requests[-1])[0]
    [kept] = (host.root / "session/output").iterdir()
    assert str(kept) in results(host.requests[-1])[0] and "104000" in kept.read_text()


def test_a_pause_drops_old_output_and_a_long_one_summarises(host):
    host.script = [reply(call("bash", command="seq 100000 101000"))]
    host.ask(1, "ancient " * 3000)
    profile(host, pause="short")
    host.ask(2, "two")
    assert "101000" in results(host.requests[-1])[0]
    host.ask(3, "three")
    assert "101000" not in results(host.requests[-1])[0] and "ancient" in words(host.requests[-1])
    profile(host, pause="long")
    host.ask(4, "four")
    assert "ancient" not in words(host.requests[-1]) and words(host.requests[-1]).endswith("three\nok\nfour")


def test_words_beside_a_call_reach_the_person_once(host):
    for id_, (beside, final, told) in enumerate(
        [
            ("Paris.", " ", "Paris."),
            ("Paris.", "Saved.", "Paris.\n\nSaved."),
            ("Paris.", "It is Paris.", "It is Paris."),
            ("Let me check the map.", "Paris.", "Paris."),
            ("Let me check: it is Paris.", "Saved.", "Let me check: it is Paris.\n\nSaved."),
            ("Nothing new so far.", "SILENT", "SILENT"),
        ],
        1,
    ):
        host.script = [reply(beside, call("bash", command="true")), reply(final)]
        assert outline(host.ask(id_, "capital")) == [("end", told, id_)]


def test_an_answer_is_not_taken_for_an_announcement_or_a_repeat(host):
    answers = (
        *("Running costs are low.", "Checking the oil prevents damage.", "Looking good!", "Let's meet at the station."),
        *("I'll use the blue one.", "I'll check it tomorrow.", "Let me check—yes, Paris.", "Nothing to report."),
        *("Let me be clear that it is not safe.", "Let me check - it is Paris.", "No", "4"),
    )
    steps = ("Sure, let me look that up.", "I'll read `notes.md`:", "Checking the map...", "One moment.", "SILENT")
    profile(host, attended=True)
    host.script = [reply(text, call("bash", command=f": {n}")) for n, text in enumerate((*steps, *answers))]
    host.script.append(reply("Noted as 14."))
    assert outline(host.ask(1, "well")) == [("end", "\n\n".join((*answers, "Noted as 14.")), 1)]
    host.script = [reply("I'll look into it.", call("bash", command="true")), reply(" "), reply("It was the fuse.")]
    assert outline(host.ask(2, "the light is out")) == [("end", "It was the fuse.", 2)]
    profile(host, attended=False)
    host.script = [reply("Checking the feed.", call("bash", command="true")), reply(" ")]
    assert outline(host.ask(3, "any news")) == [("end", "", 3)]


def test_the_word_for_silence_is_not_said_to_a_person_and_costs_them_no_answer(host):
    profile(host, attended=True)
    for id_, (text, replies, told) in enumerate(
        [
            ("thanks", [reply(Part("thinking", "hm"), "**SILENT**")], ""),
            (
                "lights off",
                [reply("Done.", call("bash", command="true")), reply("[NO_REPLY]")],
                "Done.",
            ),
            ("an anagram of LISTEN?", [reply("SILENT"), reply("One is SILENT.")], "One is SILENT."),
            ("and in small letters?", [reply("silent")], "silent"),
        ],
        1,
    ):
        host.script = replies
        assert outline(host.ask(id_, text)) == [("end", told, id_)]


def test_a_model_that_only_reasons_is_asked_once_more_and_then_reported(host):
    profile(host, attended=True, direct=True)
    thought = reply(Part("thinking", "hm"))
    host.script = [thought, reply("Paris."), reply(" "), reply("Rome."), thought, reply("SILENT"), thought, thought]
    rows = [row for id_, text in enumerate(["name it", "and?", "thanks", "go on"], 1) for row in host.ask(id_, text)]
    assert outline(rows)[:3] == [("end", "Paris.", 1), ("end", "Rome.", 2), ("end", "", 3)]
    assert rows[3].kind == "fail" and "no answer" in rows[3].text
