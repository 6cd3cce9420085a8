"""No agent runs without its persona."""

from nanoclaw.testing.install import until
from tests.cast import bash


def test_a_message_waits_while_the_persona_is_empty_or_away(install, api, vendor):
    """Editors and git leave it so for a moment, and a save on a full disk for good."""
    file = install.folder() / "instructions.prepend.md"
    api.ask("first")
    for chat, spoil in {"main": lambda: file.write_text(" \n"), "new": file.unlink}.items():
        spoil()
        vendor.requests.clear()
        message = api.post("hello", chat)
        until(lambda: "has no persona" in str(api.texts("notice", chat)))  # noqa: B023
        assert not vendor.requests
        api.command("persona set", text="You are back.", group="assistant")
        assert api.outcome(message, chat) == "answered"
        assert "You are back." in vendor.requests[-1].system
    file.unlink()
    assert "has no persona" in str(api.request("/api/commands/doctor", {}))


def test_a_summary_that_is_asked_for_a_second_time_has_the_persona_too(api, vendor):
    api.ask("first")
    vendor.script(bash("true"), "a summary")
    api.ask("/compact")
    assert "You are Assistant" in vendor.requests[-1].system and not vendor.requests[-1].tools
