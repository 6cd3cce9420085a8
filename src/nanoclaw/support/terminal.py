"""Questions for the operator, where there is one to ask."""

import getpass
import sys
import threading

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.dispatch import ProblemsFoundError
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.text import all_visible, inert


class UnconfirmedError(ProblemsFoundError):
    code = "unconfirmed"


def in_host() -> bool:
    """Whether the command runs in the host, which runs them on threads, and not in the caller's own `ncl`."""
    return threading.current_thread() is not threading.main_thread()


def at_terminal(call: Call) -> bool:
    """Whether a person at a terminal can be asked. The host's own terminal is never the caller's."""
    return not (in_host() or call.caller.scope) and sys.stdin.isatty()


def say(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def ask(question: str, default: str = "") -> str:
    print(inert(f"{question} [{default}]: " if default else f"{question}: "), end="", file=sys.stderr, flush=True)
    return input().strip() or default


def ask_secret(question: str) -> str:
    return getpass.getpass(inert(f"{question}: ")).strip()


def agrees(question: str) -> bool:
    return ask(f"{question} (y/N)").lower() in ("y", "yes")


def confirm(call: Call, plan: str, *, yes: bool) -> None:
    """Return only if the operator wants the plan carried out."""
    if yes:
        return
    plan = all_visible(plan)
    if not at_terminal(call):
        raise UnconfirmedError("Nothing was changed. Run it again with --yes to go ahead.", plan)
    say(plan)
    if not agrees("Go ahead?"):
        raise RefusedError("Nothing was changed.")
