"""/new, /name and /resume: which of an agent's conversations the terminal is in."""

import re
from contextlib import suppress

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import NotFoundError
from nanoclaw.core.home import replace_file
from nanoclaw.core.store.agents import Agent
from nanoclaw.features.conversations import commands, store
from nanoclaw.features.conversations.bookmark import Bookmark, count_unread

COMMANDS = ("/new", "/name", "/resume")
_COMMAND = re.compile(rf"({'|'.join(COMMANDS)})(?:[ \t]+(.+))?", re.IGNORECASE)


def is_command(text: str) -> bool:
    return bool(_COMMAND.fullmatch(text.strip()))


class Conversations:
    """One agent's conversations at the terminal.

    The terminal stays in a conversation from one `ncl chat` to the next, unless that one is given `wanted`.
    """

    def __init__(self, call: Call, agent: Agent, wanted: str | None) -> None:
        self._call = call
        self._agent = agent
        self._file = call.home.data / f"terminal-{agent.name}.current"
        self.current = commands.find(call, agent, wanted or agent.name)
        if not wanted:
            with suppress(OSError, ValueError, NotFoundError):
                self.current = commands.find(call, agent, self._file.read_text())

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self._call.home, self.current.id)

    def unread_elsewhere(self) -> int:
        others = (each for each in store.every(self._call.db, self._agent) if each.id != self.current.id)
        return sum(count_unread(self._call.home, self._call.db, each.id) for each in others)

    def run(self, text: str) -> str:
        """Carry out one of COMMANDS, and say what came of it."""
        found = _COMMAND.fullmatch(text.strip())
        assert found
        call, group = self._call, self._agent.name
        argument = found[2] or ""
        match found[1].lower():
            case "/new":
                self._enter(commands.new.function(call, argument, group=group))
                return "This is a new conversation. /name NAME names it, and /resume lists the others."
            case "/name" if not argument:
                return f"This conversation is called {self.current.title}. /name NAME changes that."
            case "/name":
                self.current = commands.rename.function(call, self.current.id, argument, group=group)
                return f"This conversation is now called {self.current.title}."
            case _ if not argument:
                return "\n".join(
                    [*map(self._line, store.every(call.db, self._agent)), "/resume NUMBER returns to one."]
                )
            case _:
                self._enter(commands.find(call, self._agent, argument))
                return f"You are back in {self.current.title}."

    def _enter(self, conversation: store.Conversation) -> None:
        self.current = conversation
        replace_file(self._file, conversation.id.encode())

    def _line(self, conversation: store.Conversation) -> str:
        mark = "*" if conversation.id == self.current.id else " "
        unread = f" ({count} new)" if (count := count_unread(self._call.home, self._call.db, conversation.id)) else ""
        return f"{mark} {commands.number_of(conversation):>3}  {conversation.title}{unread}"
