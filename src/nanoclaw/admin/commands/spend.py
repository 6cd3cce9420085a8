"""Show what the models cost."""

import csv
import io
from dataclasses import astuple
from datetime import date, timedelta
from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, command
from nanoclaw.core.commands.render import table
from nanoclaw.core.errors import UsageError
from nanoclaw.core.sessions.viewer import viewer_of
from nanoclaw.core.store import spend
from nanoclaw.core.store.spend import By, Share
from nanoclaw.features.alerts.spending import outlook
from nanoclaw.features.tasks import store as tasks
from nanoclaw.support.times import parse_span

DAYS = 30
MAX_DAYS = 3660
OTHER_TASKS = "other tasks"
COUNTS = {"CALLS": "calls", "IN": "input_tokens", "OUT": "output_tokens", "UNPRICED CALLS": "unpriced_calls"}


def _show(report: dict[str, Any] | str) -> str:
    if isinstance(report, str):
        return report
    rows = [
        {field: f"{row[field]:,}" for field in COUNTS.values()}
        | {"name": row["name"] or None, "usd": f"{row['usd']:,.4f}"}
        | {"hits": None if row["cache_hit_rate"] is None else f"{row['cache_hit_rate']:.0%}"}
        for row in report["rows"]
        if row["calls"]
    ]
    return (
        f"{table(rows, {report['by'].upper(): 'name', 'USD': 'usd', 'CACHE HITS': 'hits', **COUNTS})}\n\n"
        f"From {report['since']} to {report['until']}: ${report['usd']:,.2f}. Today: ${report['today_usd']:,.2f}. "
        f"Mean of the 7 days before: ${report['mean_usd'] or 0:,.2f}.\n"
        f"This month: ${report['month_usd']:,.2f}, heading for ${report['projected_usd']:,.2f}."
    )


@command("spend", Access.ADMIN, reads=True, show=_show, console=True)
def show_spend(
    call: Call,
    *,
    by: By = By.DAY,
    since: Annotated[str | None, f"a date, or a duration such as 7d; the last {DAYS} days if left out"] = None,
    until: Annotated[str | None, "likewise, and included"] = None,
    group: Annotated[str | None, "only this agent's"] = None,
    csv: Annotated[bool, "the rows as CSV"] = False,
) -> dict[str, object] | str:
    """Show what model calls cost, and where the month is heading."""
    zone, agent = call.settings.zone, only.name if (only := call.only(group)) else None

    def day(flag: str, text: str) -> date:
        return parse_span(flag, text, zone, call.now).start.astimezone(zone).date()

    today = call.now.astimezone(zone).date()
    last = day("until", until) if until else today
    first = day("since", since) if since else last - timedelta(days=DAYS - 1)
    if not 0 <= (last - first).days <= MAX_DAYS:
        raise UsageError("--since must come before --until, and ten years before it at most.")
    shares = spend.shares(call.db, by, first, last, agent)
    if by is By.TASK and (scope := call.caller.scope):
        viewer = viewer_of(call.db, call.caller)
        shares = _naming_only(shares, {each.series_id for each in tasks.visible(call.db, scope.agent.id, viewer)})
    if by is By.DAY:  # In order and without gaps, as a chart needs them.
        found = {each.name: each for each in shares}
        days = (str(first + timedelta(days=number)) for number in range((last - first).days + 1))
        shares = [found.get(each, Share(each)) for each in days]
    if csv:
        return _as_csv(by, shares)
    figures = vars(outlook(spend.usd_by_day(call.db, agent), today)) | {"usd": sum(each.usd for each in shares)}
    rounded = {name: value and round(value, 6) for name, value in figures.items()}
    return {"by": by, "since": first, "until": last, **rounded, "rows": [_row(each) for each in shares]}


def _naming_only(shares: list[Share], known: set[str]) -> list[Share]:
    """Sum the other tasks into one row, since a task's name may say what it is about."""
    named = [each for each in shares if not each.name or each.name in known]
    rest = [astuple(each)[1:] for each in shares if each not in named]
    return [*named, Share(OTHER_TASKS, *map(sum, zip(*rest, strict=True)))] if rest else named


def _row(share: Share) -> dict[str, object]:
    rate = share.cache_hit_rate
    return vars(share) | {"usd": round(share.usd, 6), "cache_hit_rate": rate and round(rate, 4)}


def _as_csv(by: By, shares: list[Share]) -> str:
    output = io.StringIO()
    # Quoted throughout, so that a spreadsheet that splits at semicolons finds no cell inside a name.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow([by, *list(_row(Share("")))[1:]])
    for share in shares:
        formula = share.name.lstrip().startswith(("=", "+", "-", "@"))
        writer.writerow((_row(share) | {"name": f"'{share.name}" if formula else share.name}).values())
    return output.getvalue()
