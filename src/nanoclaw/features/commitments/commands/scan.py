"""Import, scan and forget past conversations."""

import time
from typing import Annotated

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.commands.dispatch import ProblemsFoundError
from nanoclaw.core.errors import UsageError, UserError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.model_names import check_name, vendor_of
from nanoclaw.core.store import agents
from nanoclaw.features.commitments.store import backlog
from nanoclaw.features.recall import readers
from nanoclaw.features.recall.store import live
from nanoclaw.gateway.models.choice import check_vendor
from nanoclaw.support.progress import bar
from nanoclaw.support.times import parse_span


@command("history scan status", reads=True)
def scan_status(call: Call) -> dict[str, object]:
    """Show the background scan for commitments and decisions: its budget, its model and what waits."""
    db, settings, scanner = call.db, call.settings, backlog.scanner(call.db)
    unfit = [each.name for each in agents.every(db) if not backlog.model_for(db, each, settings)]
    return {
        "daily_tokens": scanner.daily_tokens,
        "used_today": backlog.tokens_used(db, call.now.astimezone(settings.zone).date()),
        "model": scanner.model or None,
        "model_too_small_for": unfit,
        **{state: backlog.count(db, state) for state in ("read", "waiting", "skipped")},
        **backlog.count_entries(db),
        "problem": scanner.problem or None,
    }


@command("history scan set")
def scan_set(
    call: Call,
    *,
    daily_tokens: Annotated[int | None, "for all agents together; 0 turns the scan off"] = None,
    model: Annotated[str | None, "a cheaper one; empty for each agent's own"] = None,
) -> object:
    """Set the scan's budget or model."""
    if (daily_tokens is None and model is None) or (daily_tokens or 0) < 0:
        raise UsageError("Give --model, or --daily-tokens with 0 or more.")
    if model:
        check_name(model)
        check_vendor(vendor_of(model), call.settings)
        if not backlog.is_fit(model, call.settings):
            raise UsageError(f"{model} is too small to tell a promise from small talk. Name a larger model.")
    given = {"daily_tokens": daily_tokens, "model": model}
    call.db.update("scanner", 1, problem="", **{name: value for name, value in given.items() if value is not None})
    return scan_status.function(call)


@command("history scan run")
def scan_run(
    call: Call,
    *,
    since: Annotated[
        str | None, "also read imported and mirrored chats, from this date or a duration such as 30d"
    ] = None,
    group: Annotated[str | None, "whose imports; may be left out when there is one agent"] = None,
) -> object:
    """Scan what is new and review the decisions now, within the daily budget."""
    db, zone, host = call.db, call.settings.zone, HostLock(call.home)
    if not backlog.scanner(db).daily_tokens:
        raise UserError("The scan is off. Turn it on with `ncl history scan set --daily-tokens 200000`.")
    if not host.held():
        raise UserError("The scan runs in the host. Start it with `ncl serve`.")
    live.catch_up(readers.archive_of(call))
    if since:
        backlog.add_history(db, call.agent(group).id, parse_span("--since", since, zone, call.now).start)
    number, total = backlog.ask_for_run(db, call.now), backlog.count(db, "waiting")
    host.ring()
    with bar("Scanning") as progress:
        while backlog.scanner(db).served < number and host.held():
            progress(max(0, total - backlog.count(db, "waiting")), total)
            time.sleep(0.1)
    status = scan_status.function(call)
    if status["problem"]:
        raise ProblemsFoundError(status["problem"], status)
    return status
