"""Read the audit log."""

from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.store import audit
from nanoclaw.support.times import parse_span

LATEST = 1000
COLUMNS = {"TIME": "time", "KIND": "kind", "GROUP": "agent", "FOR": "person", "DETAIL": "detail", "OUTCOME": "outcome"}
Time = Annotated[str | None, "such as 2027-01-15T14:23Z, '14:23 UTC', 2027-01-15, or 2h for two hours ago"]


@command("audit list", reads=True, columns=COLUMNS, console=True)
def list_entries(
    call: Call,
    *,
    since: Time = None,
    until: Annotated[str | None, "includes the whole minute or day that it names"] = None,
    group: Annotated[str | None, "only what this agent did, or was done to it; even a deleted one"] = None,
    kind: Annotated[str | None, "message, turn, tool, request, model, approval, command, delivery, ..."] = None,
    person: str | None = None,
    without: Annotated[str | None, "leave out this person, such as console"] = None,
    limit: Annotated[int, "only the latest this many; 1,000 if there is no --since"] = 0,
) -> list[audit.Entry]:
    """List what happened, oldest first."""
    zone = call.settings.zone
    start = parse_span("since", since, zone, call.now).start if since else None
    end = parse_span("until", until, zone, call.now).end if until else None
    limit = limit or (-1 if since else LATEST)
    return audit.search(call.db, limit, start=start, end=end, agent=group, kind=kind, person=person, without=without)
