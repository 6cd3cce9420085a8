"""Logging in to the console: the limit on attempts, a device's name, and proving later that it is still the owner."""

import re
from collections import deque
from datetime import timedelta

from nanoclaw.core.channels.local import API, LOCAL_CHANNELS
from nanoclaw.core.errors import NotFoundError, UserError
from nanoclaw.core.host import Host
from nanoclaw.core.inbound.chat_commands import SlashCall
from nanoclaw.core.store import chats
from nanoclaw.core.store.users import Role
from nanoclaw.http.origins import LOOPBACK, is_loopback
from nanoclaw.http.server import Api
from nanoclaw.tools.console.devices import vouch_for

WINDOW = timedelta(minutes=1)
FAILURES_EACH, FAILURES_IN_ALL = 10, 100
# A browser also names those that it descends from, so the order matters.
_BROWSERS = {"Edg": "Edge", "Firefox|FxiOS": "Firefox", "Chrome|CriOS": "Chrome", "Safari": "Safari"}
_SYSTEMS = ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")


class TooManyError(UserError):
    code = "too_many"


class Attempts:
    """The log-ins that failed lately, by `caller_address`.

    A proxy may pass on an address that the caller made up, so there is a limit for all of them together too. That
    limit does not hold for the machine itself.
    """

    def __init__(self) -> None:
        self._failures: deque[tuple[timedelta, str]] = deque()

    def check(self, now: timedelta, address: str) -> None:
        while self._failures and self._failures[0][0] <= now - WINDOW:
            self._failures.popleft()
        own = sum(each == address for _, each in self._failures)
        if own >= FAILURES_EACH or (address and len(self._failures) >= FAILURES_IN_ALL):
            raise TooManyError("Too many log-ins have failed. Wait a minute, and try again.")

    def fail(self, now: timedelta, address: str) -> None:
        self._failures.append((now, address))


def caller_address(peer: str | None, host: str, forwarded_for: str) -> str:
    """Return the address that a log-in is counted under: the one that a proxy reports, or '' for the machine itself."""
    if address := forwarded_for.rpartition(",")[2].strip()[:50]:
        return address
    return "" if peer == LOOPBACK and is_loopback(host) else peer or "unknown"


def device_name(user_agent: str) -> str:
    browser = next((name for sign, name in _BROWSERS.items() if re.search(sign, user_agent)), "A browser")
    return next((f"{browser} on {system}" for system in _SYSTEMS if system in user_agent), browser)


def vouch(host: Host, call: SlashCall) -> str:
    """Answer /confirm. It proves nothing in a chat that the console itself, or a program, can write to."""
    chat = chats.get(host.db, call.message.chat_id)
    if call.sender.role is not Role.OWNER or not chat.direct or chat.channel in (*LOCAL_CHANNELS, API):
        return "Only the owner can confirm, in a direct chat on a platform such as Telegram."
    try:
        return vouch_for(host.part(Api).tickets, call.argument)
    except NotFoundError as error:
        return str(error)
