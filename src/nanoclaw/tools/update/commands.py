"""Move to a newer release."""

import signal
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.support.terminal import in_host, say

Source = Annotated[
    str | None, "in a clone, a branch or tag; otherwise a wheel or a git+ URL. Default: where it came from"
]


@command("update", reads=True)
def update(call: Call, source: Source = None) -> str:
    """Upgrade, check that a message makes the round trip, and roll back if it does not."""
    from nanoclaw.tools.update.releases import next_release
    from nanoclaw.tools.update.update import await_host, switch_to

    if in_host():
        raise RefusedError("The host cannot update itself. Run `ncl update` in a shell.")
    call.db.require_tables()  # Opened now, this connection never reads the new release's migrations.
    if not (release := next_release(source)):
        return "There is nothing newer."
    for number in (signal.SIGTERM, signal.SIGHUP):  # A dropped SSH connection must roll back too.
        signal.signal(number, signal.default_int_handler)
    was_running = HostLock(call.home).held()
    try:
        switch_to(release, call.home, call.now, say)
    except UserError:
        if was_running and not await_host(call.home):  # After a rollback it starts again, as after an update.
            say("The host has not come back. Run `ncl serve` to see why.")
        raise
    if was_running and not await_host(call.home):
        raise UserError(f"{release.name} passed its check, but the host has not come back. Run `ncl serve` to see why.")
    return f"Updated to {release.name}." + (" The host is running again." if was_running else "")
