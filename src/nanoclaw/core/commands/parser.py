"""From the words after `ncl` to a command and its arguments."""

import argparse
import difflib
import inspect
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, Literal, NoReturn, get_args, get_origin

from nanoclaw.core.commands import registry
from nanoclaw.core.commands.declare import Access, Argument, Command
from nanoclaw.core.errors import UsageError

FIRST_STEPS = {
    "service install": "Keep the host running, also after a restart.",
    "channels add": "Connect a chat platform, such as Telegram or Slack.",
    "pair": "Make a code that links your account there.",
    "groups create": "Make another agent, from a template if you like.",
    "tasks list": "List the scheduled tasks.",
    "secrets set": "Store a key that an agent can use without seeing it.",
    "web": "Open the web console.",
    "status": "Show whether the host runs, and what it is doing.",
    "doctor": "Find what is wrong, and name the remedy.",
}
_LITERAL = "\0"  # Marks a word after `--`, which `parse_intermixed_args` would take for a flag all the same.


class HelpWanted(Exception):
    """A request for help, whose message is the help."""


class _Parser(argparse.ArgumentParser):
    """An argument parser that never prints or exits, since it also runs inside the host, for sandboxes."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.replace(_LITERAL, '')}\n{self.format_usage().strip()}")

    def print_help(self, file: object = None) -> NoReturn:
        raise HelpWanted(self.format_help())


def choose(words: Sequence[str], *, sandboxed: bool, more: Sequence[Command] = ()) -> tuple[Command, list[str]]:
    """Return the command that the words begin with, and the words after it. `more` are commands of the front's own."""
    if list(words) == ["help", "--all"] or (sandboxed and list(words) in ([], ["help"], ["-h"], ["--help"])):
        raise HelpWanted(_overview([*more, *registry.every_command()], sandboxed))
    if words and words[0] == "help":
        words = [*words[1:], "--help"]
    if not words or words[0] in ("-h", "--help"):
        raise HelpWanted(_contents(more))
    if (resource := words[0]) == "--version":
        from importlib import metadata

        raise HelpWanted(f"ncl {metadata.version('nanoclaw-py')}\n")
    candidates = [command for command in more if command.name == resource] or registry.commands_of(resource)
    if not candidates:
        close = difflib.get_close_matches(resource, [*registry.resource_names(), *(each.name for each in more)], 1)
        hint = f"Did you mean {close[0]!r}?" if close else "`ncl help --all` lists them."
        raise UsageError(f"There is no command {resource!r}. {hint}")
    for command in sorted(candidates, key=lambda command: -len(command.name)):
        name = command.name.split()
        if list(words[: len(name)]) == name:
            return command, list(words[len(name) :])
    if words[-1] in ("-h", "--help", "help"):
        raise HelpWanted(_overview(candidates, sandboxed))
    raise UsageError(f"Say what to do with {resource}.\n{_overview(candidates, sandboxed)}")


def parse(command: Command, words: Sequence[str]) -> dict[str, object]:
    """Parse a command's arguments. Values stay text: `dispatch` converts them, as it does those that come over HTTP."""
    stdin = "".join(f"Standard input: {each.stdin.prompt}." for each in command.arguments if each.stdin)
    parser = _Parser(f"ncl {command.name}", description=command.help, epilog=stdin, allow_abbrev=False)
    for argument in command.arguments:
        if not argument.stdin:
            _add(parser, argument)
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    end = words.index("--") if "--" in words else len(words)
    literal = (_LITERAL + word if word.startswith("-") else word for word in words[end + 1 :])
    parsed = vars(parser.parse_intermixed_args([*words[:end], *literal]))
    return {name: _unmarked(value) for name, value in parsed.items() if name != "json" and value not in (None, [])}


def _unmarked(value: object) -> object:
    if isinstance(value, list):
        return [_unmarked(each) for each in value]
    return value.removeprefix(_LITERAL) if isinstance(value, str) else value


def _add(parser: argparse.ArgumentParser, argument: Argument) -> None:
    kinds = [argument.type, *get_args(argument.type)]
    many = any(get_origin(kind) is list for kind in kinds)
    choices = [choice for kind in kinds for choice in choices_of(kind)]
    options: dict[str, Any] = {"help": argument.help.replace("%", "%%"), **({"choices": choices} if choices else {})}
    if argument.positional:
        options["nargs"] = "*" if many else None if argument.required else "?"
        if argument.name == "group" and not argument.required:  # Errors and most commands call it --group.
            options["default"] = argparse.SUPPRESS
            parser.add_argument("--group", help=argparse.SUPPRESS)
        parser.add_argument(argument.name, metavar=argument.name.upper(), **options)
        return
    if bool in kinds:
        options["action"] = "store_true" if argument.default is False else argparse.BooleanOptionalAction
    elif many:
        options["action"] = "append"
    flag = "--" + argument.name.rstrip("_").replace("_", "-")
    parser.add_argument(flag, dest=argument.name, required=argument.required, default=None, **options)


def choices_of(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [member.value for member in kind] if inspect.isclass(kind) and issubclass(kind, Enum) else []


def _contents(more: Sequence[Command]) -> str:
    """Return the commands that a new user needs, and then the resources that hold the rest."""
    rest = {name: registry.summary(name) for name in registry.resource_names() if name not in FIRST_STEPS}
    first = {each.name: each.help for each in more} | FIRST_STEPS
    advice = "Add --help to any of these for more. `ncl help --all` lists every command."
    return f"To begin with:\n{_listing(first, 'The rest, by subject:')}{_listing(rest, advice)}"


def _overview(commands: Sequence[Command], sandboxed: bool) -> str:
    rows = {each.name: each.help for each in commands if not (sandboxed and each.access is Access.OPERATOR)}
    return _listing(rows, "Add --help to a command for its arguments, or --json for JSON.")


def _listing(rows: Mapping[str, str], advice: str) -> str:
    width = max(map(len, rows), default=0)
    lines = [f"  ncl {name:{width}}  {text.partition(chr(10))[0]}" for name, text in rows.items()]
    return "\n".join([*lines, "", advice]) + "\n"
