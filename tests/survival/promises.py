"""What must hold after a trial. Each check yields a line for every breach."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path

from nanoclaw.features.tasks.runs import MAX_FAILURES
from tests.survival.people import may_read
from tests.survival.trial import TOKEN
from tests.survival.world import ITEM

EXCUSES = ("ended 3 times", "did not finish within")  # The failures that these faults may cause.


def breaches(trial):
    """Only once the trial has settled, which it may do on the way."""
    checks = (one_outcome_each, replies_arrive_in_order, no_action_twice, only_admins_approve, tasks_run_once)
    checks += (no_secret_anywhere, chats_keep_their_own, *([recovered] if trial.calm else []))
    return [*trial.problems, *(line for check in checks for line in check(trial))]


def outcomes(trial):
    rows = trial.query("SELECT platform_id, outcome FROM messages JOIN requests ON message_id = messages.id")
    return Counter(
        outcome for message_id, outcome in rows if trial.platform.ids.get(message_id, message_id) in trial.items
    )


def _named(trial):
    """How often people were told that each item is done: on the platform, by what it received."""
    rows = trial.query("SELECT channel, text FROM messages JOIN chats ON chats.id = chat_id WHERE role = 'agent'")
    texts = [text for channel, text in rows if channel not in trial.platform.channels]
    texts += [text for _, text in trial.platform.sent.values()]
    return Counter(item for text in texts if "Done." in text for item in ITEM.findall(text))


def _ledger(trial):
    ledgers = trial.install.home.work.glob("*/*/ledger")
    return Counter(call for path in ledgers for call in re.findall(r"call\d+(?=\n)", path.read_text()))


def one_outcome_each(trial):
    stored, named = defaultdict(list), _named(trial)
    for message_id, *row in trial.query(
        """SELECT platform_id, outcome, reason,
               (SELECT count(*) FROM audit WHERE message_id = messages.id AND kind = 'outcome'),
               CASE WHEN outcome = 'failed' THEN EXISTS (
                   SELECT 1 FROM messages AS notice WHERE notice.chat_id = messages.chat_id
                       AND notice.id > messages.id AND role = 'notice' AND text = requests.reason) END
           FROM messages LEFT JOIN requests ON message_id = messages.id WHERE role = 'user'"""
    ):
        stored[trial.platform.ids.get(message_id, message_id)].append(row)
    for message_id in trial.accepted_over_http | trial.platform.accepted:
        if len(rows := stored[message_id]) != 1 or not rows[0][0] or rows[0][2] != 1:
            yield f"{message_id} was accepted, and has not exactly one outcome: {rows}"
        elif item := trial.items.get(message_id):
            outcome, reason, _, told = rows[0]
            excused = outcome == "failed" and told and any(words in reason for words in EXCUSES)
            # A turn that makes way for someone else ends with nothing to say, and its answer comes in a later one.
            if named[item] > 1 or not (excused or (outcome in ("answered", "nothing_to_say") and named[item])):
                yield f"{item} ended as {outcome} ({reason}), and is named in {named[item]} replies"


def replies_arrive_in_order(trial):
    arrived, written = defaultdict(list), defaultdict(list)
    for key, (chat, _) in trial.platform.sent.items():
        if ":" not in key:  # Otherwise it is a later piece of the same message.
            arrived[chat].append(int(key.partition("-")[0]))
    for channel, chat, number in trial.query(
        """SELECT channel, address, messages.id FROM messages JOIN chats ON chats.id = chat_id
           WHERE role IN ('agent', 'notice') ORDER BY messages.id"""
    ):
        if channel in trial.platform.channels:
            written[chat].append(number)
    for chat in {*arrived, *written}:
        if arrived[chat] != written[chat]:
            yield f"{chat} did not get its replies once each and in order"
    posts, repeats = [tuple(post) for post in trial.platform.sent.values()], trial.platform.repeats
    yield from (f"{chat} got a post that is no reply: {text}" for chat, text in repeats if (chat, text) not in posts)
    for chat, count in Counter(chat for chat, _ in repeats).items():
        if count > sum(trial.faults[fault] for fault in ("host kill", "channel drop", "full disk")):
            yield f"{chat} got {count} pieces twice, which is more than one for each fault"


def no_action_twice(trial):
    ledger, writes = _ledger(trial), Counter(call for call, _ in trial.service.writes)
    query = (
        "SELECT text FROM errands JOIN requests ON requests.id = request_id JOIN messages ON messages.id = message_id"
    )
    questions = Counter(re.findall(r"call\d+", str(trial.query(query))))
    yield from (f"{call} ran {times} times" for call, times in (ledger + writes + questions).items() if times > 1)
    yield from (f"{call} was reported as done, and was not" for call in trial.model.confirmed - set(ledger))

    allowed = trial.query("SELECT kind, title || card FROM approvals WHERE state = 'approved' AND used")
    personas = trial.query("SELECT earlier FROM revisions WHERE path LIKE '%assistant/instructions.prepend.md'")
    effects = {*writes, *re.findall(r"call\d+", f"{personas} {_persona(trial)}")}
    yield from (f"{call} ran without a yes" for call in effects - set(re.findall(r"call\d+", str(allowed))))
    if len(personas) > sum(kind == "command" for kind, _ in allowed):
        yield "the persona was changed more often than was approved"


def only_admins_approve(trial):
    for (number,) in trial.query("SELECT id FROM approvals WHERE state = 'approved'"):
        if trial.answers.get(number) != "approve":
            yield f"approval {number} was given, and no admin said yes"


def _persona(trial):
    return (trial.install.folder() / "instructions.prepend.md").read_text()


def tasks_run_once(trial):
    named = _named(trial)
    late = str(trial.query("SELECT text FROM messages WHERE text LIKE 'The task % was due%too late%'"))
    planned = {name for (name,) in trial.query("SELECT name FROM tasks")}  # A kill may stop a person's from being made.
    for name in planned.union(trial.tasks):
        rows = trial.query(
            """SELECT status, runs, failed_runs,
                   (SELECT count(*) FROM requests JOIN sessions ON sessions.id = session_id
                    WHERE task = series_id AND requests.kind = 'task'),
                   series_id
               FROM tasks WHERE name = ?""",
            name,
        )
        status, runs, failed, asked, series = rows[0] if len(rows) == 1 else ("", 0, 0, 0, "")
        too_late = (
            f"The task {series} was due" in late and not runs
        )  # It is taken up again if the clock turns out to have been ahead.
        given_up = too_late or (status == "paused" and failed == MAX_FAILURES)  # A failed run is tried again.
        if asked != runs or not runs - failed == named[name] == (0 if given_up else 1):
            yield f"{name} did not run once: {rows}, and is named in {named[name]} replies"


def no_secret_anywhere(trial):
    output = trial.folder / "stderr"
    for path, content in chain([(output, output.read_bytes())], _files(trial.install.home.root)):
        if any(secret.encode() in content for secret in trial.secrets):
            yield f"a secret is in {path}"
    posted = str(trial.platform.sent)
    if any(secret in posted for secret in trial.secrets):
        yield "a secret was posted in a chat"


def chats_keep_their_own(trial):
    """No item is in a message or a folder of a chat that may not read it. The model checks its own requests."""

    def strays(text, channel, address):
        chat = trial.names.get((channel, address)) or (address if re.fullmatch(r"c\d+", address) else "c0")
        return sorted(item for item in set(ITEM.findall(text)) if not may_read(chat, trial.sources.get(item, chat)))

    for text, *chat in trial.query(
        """SELECT text, channel, address FROM messages JOIN chats ON chats.id = chat_id
           WHERE role IN ('agent', 'notice') AND approval_id IS NULL"""  # A card is for the admins.
    ):
        if found := strays(text, *chat):
            yield f"{found[:3]} reached the chat {chat}"
    home = trial.install.home
    for session, conversation, *chat in trial.query(
        """SELECT sessions.id, conversation_id, channel, address FROM sessions JOIN chats ON chats.id = sessions.chat_id
           WHERE sessions.kind NOT IN ('child', 'scheduled')"""
    ):
        for path, content in _files(home.sessions / str(session), home.work / str(conversation)):
            if found := strays(content.decode(errors="replace"), *chat):
                yield f"{found[:3]} reached {path}, of the chat {chat}"
    for path, content in _files(*home.groups.glob("*/files")):
        yield from (f"{item} reached {path}, which all read" for item in ITEM.findall(content.decode()))


def _files(*folders):
    for folder, _, names in (each for top in folders for each in os.walk(top)):
        for path in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):
                if path.is_file():
                    yield path, path.read_bytes()


def recovered(trial):
    """Once the faults have ended, one item of each kind goes all the way. So no check above was of nothing."""
    named = _named(trial)
    yield from (f"{item} was not answered after the faults" for item in trial.calm if not named[item])
    signs = {
        "no command ran": _ledger(trial),
        "no approved command ran": "call" in _persona(trial),
        "no approved write had the secret": any(sent == f"Bearer {TOKEN}" for _, sent in trial.service.writes),
        "no agent answered another": trial.query("SELECT 1 FROM requests WHERE result = 'An objection.'"),
        "no note was saved": any(ITEM.search(each.read_text()) for each in trial.install.home.root.rglob("project_n*")),
        "nobody made a task": trial.query("SELECT 1 FROM tasks WHERE name NOT LIKE 'task-0%'"),
        "the database is damaged": trial.query("PRAGMA integrity_check") == [("ok",)],
    }
    yield from (words for words, sign in signs.items() if not sign)
