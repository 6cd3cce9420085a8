"""`ncl` from words to output. The one on the host and the one in the sandbox are both this."""

import json
from collections.abc import Callable, Sequence

import msgspec

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Command, Stdin
from nanoclaw.core.commands.dispatch import Reply, dispatch
from nanoclaw.core.commands.parser import HelpWanted, choose, parse
from nanoclaw.core.commands.render import render
from nanoclaw.core.errors import UsageError, UserError
from nanoclaw.core.text import inert
from nanoclaw.protocol.link import NclResult

MAX_WORDS = 200


def run_words(
    words: Sequence[str], call: Call, read_stdin: Callable[[Stdin], str | None], more: Sequence[Command] = ()
) -> NclResult:
    """Run a command line. If `read_stdin` gives None, nothing runs, and the result asks for standard input."""
    flags_end = words.index("--") if "--" in words else len(words)
    as_json = "--json" in words[:flags_end]
    words = [word for word in words[:flags_end] if word != "--json"] + list(words[flags_end:])
    sandboxed = call.caller.scope is not None
    try:
        if len(words) > MAX_WORDS:
            raise UsageError(f"A command may have {MAX_WORDS} words at most. Put text in quotes.")
        command, rest = choose(words, sandboxed=sandboxed, more=more)
        given: dict[str, object] = {}
        if not (sandboxed and command.access is Access.OPERATOR):  # `dispatch` refuses it, whatever its arguments.
            given = parse(command, rest)
            for argument in command.arguments:
                if argument.stdin:
                    given[argument.name] = read_stdin(argument.stdin)
        if None in given.values():
            return NclResult(wants_stdin=True)
    except HelpWanted as wanted:
        return NclResult(stdout=str(wanted))
    except UserError as error:
        return _result(None, Reply(error=error), as_json)
    return _result(command, dispatch(command, call, given), as_json)


def _result(command: Command | None, reply: Reply, as_json: bool) -> NclResult:
    status = 0 if reply.error is None else 2 if isinstance(reply.error, UsageError) else 1
    if as_json:
        return NclResult(stdout=_json(reply) + "\n", status=status)
    stdout = render(command, reply.data) if command and reply.data is not None else ""
    stdout = inert(f"{reply.note}\n") if reply.note else stdout
    return NclResult(stdout, inert(f"ncl: {reply.error}\n") if reply.error else "", status)


def _json(reply: Reply) -> str:
    try:  # The same text as below, in a third of the time.
        return msgspec.json.format(msgspec.json.encode(reply.as_json()), indent=0).decode()
    except UnicodeEncodeError:  # It quotes an argument or a file name that is not UTF-8.
        return json.dumps(reply.as_json(), ensure_ascii=False)
