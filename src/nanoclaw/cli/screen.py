"""The interactive chat. The prompt stays usable during a turn; the reply being written is drawn above it."""

import shutil
import sys
from pathlib import Path

from prompt_toolkit import ANSI, PromptSession, print_formatted_text
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from rich.console import Console, RenderableType
from rich.text import Text

from nanoclaw.cli.client import Client, Event
from nanoclaw.cli.conversations import COMMANDS, Conversations, is_command
from nanoclaw.cli.markdown import Reply
from nanoclaw.core.channels.connections import first_of
from nanoclaw.core.errors import UserError
from nanoclaw.core.feature import slash_commands
from nanoclaw.core.inbound.chat_syntax import ChatCommand
from nanoclaw.core.text import inert

QUIT = ("/quit", "/exit")
DRAFT_CHARACTERS = 6000


class Screen:
    def __init__(self, client: Client, conversations: Conversations, history: Path) -> None:
        self._client = client
        self._conversations = conversations
        self._draft = ""
        self._doing = ""
        self._open: set[int] = set()
        self._typed: list[str] = []
        keys = KeyBindings()
        keys.add("escape", "enter")(_new_line)
        self._prompt: PromptSession[str] = PromptSession(
            self._above_cursor,
            history=FileHistory(history),
            completer=WordCompleter(
                sorted({*(f"/{command}" for command in (*ChatCommand, *slash_commands())), *COMMANDS, *QUIT}),
                sentence=True,
            ),
            complete_while_typing=False,
            key_bindings=keys,
            erase_when_done=True,
        )
        self._prompt.app.min_redraw_interval = 0.05

    async def run(self) -> None:
        current = self._conversations.current
        where = "" if current.id == current.group else f", in {inert(current.title)}"
        hint = "/help lists commands, Alt-Enter adds a line, Ctrl-C stops a turn, Ctrl-D leaves."
        _print(Text(f"Talking to {current.group}{where}. {hint}", "dim"))
        if count := self._conversations.unread_elsewhere():
            _print(Text(f"Other conversations have {count} new message(s). /resume lists them.", "yellow"))
        while await self._converse():
            self._open.clear()
            self._draft = self._doing = ""

    async def _converse(self) -> bool:
        """Show the current conversation. Return whether the person has left it for another."""
        self._client.chat = self._conversations.current.id
        await first_of(self._read(), self._follow())
        return self._client.chat != self._conversations.current.id

    async def _read(self) -> None:
        """Send what is typed, until the person leaves this conversation."""
        while True:
            try:
                text = (await self._prompt.prompt_async()).strip()
            except EOFError:
                return
            except KeyboardInterrupt:
                text = "/stop" if self._open else ""
            if text in QUIT:
                return
            if is_command(text):
                self._run_command(text)
                if self._client.chat != self._conversations.current.id:
                    return
            elif text:
                await self._send(text)

    def _run_command(self, text: str) -> None:
        try:
            _print(_said(text), Text(inert(self._conversations.run(text)), "yellow"))
        except UserError as error:
            _print(_said(text), Text(inert(str(error)), "yellow"))

    async def _send(self, text: str) -> None:
        self._typed.append(text)
        _print(_said(text))
        try:
            await self._client.post(text)
        except UserError as error:
            self._typed.remove(text)
            _print(Text(str(error), "yellow"))

    async def _follow(self) -> None:
        bookmark = self._conversations.bookmark
        async for event in self._client.events(bookmark.get()):
            match event.type:
                case "text":
                    self._draft, self._doing = self._draft + event.text, ""
                case "tool":
                    self._draft, self._doing = "", event.text
                case "message":
                    self._show(event)
                    bookmark.set(event.seq)
                case "state" if event.state == "open":
                    self._open.add(event.seq)
                case "state":
                    self._open.discard(event.seq)
                    if not self._open:
                        self._draft = self._doing = ""
            self._prompt.app.invalidate()

    def _show(self, message: Event) -> None:
        if message.role == "agent":
            self._draft = self._doing = ""
            _print(Text(message.author, "bold green"), Reply(message.full_text), "")
        elif message.role == "notice":
            _print(Reply(message.full_text, "yellow"), "")
        elif message.text in self._typed:
            self._typed.remove(message.text)
        else:
            _print(_said(message.text))

    def _above_cursor(self) -> ANSI:
        lines = []
        if self._open and self._draft:
            lines = _ansi(Reply(self._draft[-DRAFT_CHARACTERS:])).splitlines()
        elif self._open:
            lines = _ansi(Text(f"· {inert(self._doing) or 'thinking'}", "dim", no_wrap=True)).splitlines()[:1]
        return ANSI("\n".join([*lines[-max(1, shutil.get_terminal_size().lines - 4) :], "> "]))


def _new_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def _said(text: str) -> Text:
    return Text(f"> {inert(text)}", "cyan")


def _ansi(*pieces: RenderableType) -> str:
    console = Console(file=sys.stdout, width=shutil.get_terminal_size().columns - 1)
    with console.capture() as capture:
        for piece in pieces:
            console.print(piece)
    return capture.get()


def _print(*pieces: RenderableType) -> None:
    print_formatted_text(ANSI(_ansi(*pieces)), end="")
