"""Show the installation at a glance."""

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import agents, budget_stops, channel_health, outbox, requests, sessions, spend, turns
from nanoclaw.features.alerts.store import alerts
from nanoclaw.features.disk_quota.report import DiskReport
from nanoclaw.gateway.store import budgets

TOP_SPENDERS = 10


@command("status", reads=True, console=True)
def status(call: Call) -> dict[str, object]:
    """Show whether the host runs, and what it is doing."""
    host = HostLock(call.home).find()
    conversations = sessions.open_ones(call.db)
    midnight = call.now.astimezone(call.settings.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    today = spend.total(call.db, midnight)
    spenders = spend.shares(call.db, spend.By.PERSON, midnight.date(), midnight.date())
    usage = DiskReport(call.db, hosted=host is not None)
    return {
        "running": host is not None,
        "url": host and host.url,
        "pid": host and host.pid,
        "home": call.home.root,
        "model": call.settings.model,
        "agents": [agent.name for agent in agents.every(call.db)],
        "channels": channel_health.every(call.db) if host else [],
        "live_sandboxes": sum(session.live for session in conversations) if host else 0,
        "running_turns": len(turns.running(call.db)) if host else 0,
        "open_messages": requests.count_open(call.db),
        "waiting_for_budget": budget_stops.count_waiting(call.db),
        "blocked_by": sorted({session.blocked for session in conversations if session.blocked}),
        "undelivered": len(outbox.waiting(call.db)),
        "today": {"model_calls": today.calls, "tokens": today.tokens, "usd": round(today.usd, 4)},
        "usd_today_by_person": {each.name or "(no person)": round(each.usd, 4) for each in spenders[:TOP_SPENDERS]},
        "disk": usage.totals(call.home, call.settings),
        "people": usage.people(),
        "budgets": [str(budget) for budget in budgets.every(call.db)],
        "standing_alerts": [each.source for each in alerts.standing(call.db)],
    }
