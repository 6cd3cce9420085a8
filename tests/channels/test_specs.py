"""The referee of the fakes must itself object to what breaks a spec."""

from importlib.util import find_spec

from tests.heavy import need
from tests.specs import Referee, document

COMMENTS = "/repos/a/b/issues/1/comments"


def test_what_github_does_not_describe_is_a_fault():
    referee = Referee(document("github.json"))
    referee.request("POST", COMMENTS, body={"body": "fine"})
    assert "node_id" in referee.reply("POST", COMMENTS, 201, {"id": 1, "user": {"login": "a"}})
    referee.assert_clean()
    for wrong, words in [
        (lambda: referee.request("POST", COMMENTS, body={"text": "x"}), "$.text is not in"),
        (lambda: referee.request("POST", COMMENTS), "None is not of type"),
        (lambda: referee.request("GET", COMMENTS, {"after": "1"}), "?after is not in"),
        (lambda: referee.request("PUT", COMMENTS), "PUT"),
        (lambda: referee.reply("POST", COMMENTS, 200, {}), "never answers 200"),
        (lambda: referee.reply("GET", COMMENTS, 200, [{"id": "1"}]), "not of type 'integer'"),
        (lambda: referee.reply("GET", COMMENTS, 200, [{"user": {"nick": "a"}}]), "$[].user.nick is not in"),
    ]:
        wrong()
        assert words in referee.faults.pop()


def test_what_telegrams_models_do_not_have_is_a_fault():
    need(find_spec("aiogram"), "aiogram is not installed")
    from aiogram.types import Message

    referee, message = Referee(), {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private", "nick": "a"}}
    referee.model(list[Message], [message])
    referee.model(Message, {"message_id": 1})
    assert "$[].chat.nick is not in" in referee.faults[0]
    assert "Field required" in referee.faults[1]
