"""The short run."""

import json
import shutil
from contextlib import closing
from importlib.util import find_spec

import pytest

from nanoclaw.core.store.database import Database
from tests.fakes.vendor import Request
from tests.heavy import need
from tests.survival.people import MEMBERS_CHAT
from tests.survival.promises import breaches
from tests.survival.trial import TOKEN, TROUBLES, NoDiskError, Trial

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("adapters", [False, True], ids=["test channel", "Telegram and Slack"])
def test_every_promise_holds_while_things_break_at_random(tmp_path, adapters):
    need(not adapters or (find_spec("aiogram") and find_spec("slack_sdk")), "a channel's extra is not installed")
    need(shutil.which("bwrap") and shutil.which("curl"), "bubblewrap or curl is not installed")
    with Trial(tmp_path, messages=40 if adapters else 60, kills=5, seed=1, adapters=adapters) as trial:
        try:
            trial.prepare()
        except NoDiskError as error:
            need(False, str(error))
        trial.run()
        assert breaches(trial) == []
        assert set(trial.faults) == {"host kill", "runner kill", *TROUBLES}
        if not adapters:
            _assert_that_the_checks_can_fail(trial)


def _assert_that_the_checks_can_fail(trial):
    private, home = trial.calm[0], trial.install.home  # It was said in the admin's direct chat.
    members = next(item for item, chat in trial.sources.items() if chat == MEMBERS_CHAT)
    said = {"role": "user", "content": f'<message from="member" chat="test:c2">\n{members}.\n</message>'}

    def objections(system):
        raw = json.dumps({"system": system, "messages": [said]}).encode()
        return " ".join(trial.model.objections(Request("anthropic", "", {}, raw)))

    assert not objections(persona := "# Persona\n\nYou are assistant.")
    assert "no persona" in objections("# Persona\n\n# Rules")
    assert private in objections(f"{persona} A note: {private}.")
    assert "a secret" in objections(f"{persona} {TOKEN}")

    [(conversation, chat)] = trial.query(
        "SELECT conversation_id, chat_id FROM sessions WHERE kind = 'chat' AND scope = ?", f"test:{MEMBERS_CHAT}"
    )
    (trial.install.work(conversation) / "stray").write_text(f"{private}.")
    (trial.install.work(conversation) / "ledger").write_text("call0\ncall0\n")
    with closing(Database(home.database)) as db:
        db.run("UPDATE messages SET text = text || ? WHERE chat_id = ? AND role = 'agent'", f" {private}.", chat)
    trial.service.writes.append(("call00", ""))
    trial.answers.update(dict.fromkeys(trial.answers, "deny"))
    found = "\n".join(breaches(trial))
    for words in ("reached the chat", "stray, of the chat", "ran 2 times", "without a yes", "no admin said yes"):
        assert words in found
