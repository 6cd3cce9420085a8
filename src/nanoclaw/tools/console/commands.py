"""The way into the web console."""

import os
import sys
import webbrowser
from datetime import timedelta
from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.errors import UserError
from nanoclaw.core.home import replace_file
from nanoclaw.core.host_lock import HostLock
from nanoclaw.http.origins import public_origin
from nanoclaw.http.tickets import LIFETIMES, Ticket, Tickets
from nanoclaw.support import qr
from nanoclaw.support.terminal import at_terminal


def _show(link: dict[str, Any]) -> str:
    picture = qr.drawn(link["url"]) if link["public"] else ""
    return f"{link['url']}\n{picture}The link works once, within {link['minutes']} minutes."


@command("web", reads=True, show=_show)
def web(
    call: Call,
    *,
    open: Annotated[bool, "open it in a browser (the default)"] = True,
    local: Annotated[bool, "link to 127.0.0.1, although public_url is set"] = False,
) -> dict[str, object]:
    """Print a one-time link to the web console, and open it. With public_url, print that link and its QR code."""
    if not (host := HostLock(call.home).find()):
        raise UserError("No host is running, and the host serves the console. Start one with `ncl serve`.")
    tickets = Tickets(call.home, call.clock, call.vault)
    public = None if local else call.settings_file.read().public_url
    url = f"{public_origin(public) if public else host.url}/#login={tickets.issue(Ticket.LINK)}"
    desktop = sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if open and desktop and at_terminal(call):
        # By way of a file, since every user of the machine can read a browser's arguments.
        own = f"{host.url}/#login={tickets.issue(Ticket.LINK)}" if public else url  # The printed one is for a phone.
        page = call.home.data / "console.html"
        replace_file(page, f'<meta http-equiv="refresh" content="0; url={own}">'.encode())
        webbrowser.open(page.as_uri())
    return {"url": url, "public": bool(public), "minutes": LIFETIMES[Ticket.LINK] // timedelta(minutes=1)}
