"""The metrics, in Prometheus's text format. Everything is read from the store, so a restart resets no counter."""

from collections.abc import Iterator
from dataclasses import dataclass

from nanoclaw.core.store.database import Database

_SPEND = "FROM spend_days GROUP BY agent, model"


@dataclass(frozen=True)
class _Metric:
    """One metric. The query's last column is the value, and the others are labels."""

    name: str
    help: str
    query: str


METRICS = (
    _Metric("model_calls_total", "Calls to models.", f"SELECT agent, model, sum(calls) {_SPEND}"),
    _Metric("model_usd_total", "What they cost.", f"SELECT agent, model, sum(usd) {_SPEND}"),
    _Metric("input_tokens_total", "Tokens of their prompts.", f"SELECT agent, model, sum(input_tokens) {_SPEND}"),
    _Metric("cached_tokens_total", "Of those, cache hits.", f"SELECT agent, model, sum(cache_read_tokens) {_SPEND}"),
    _Metric("output_tokens_total", "Tokens of their replies.", f"SELECT agent, model, sum(output_tokens) {_SPEND}"),
    _Metric(
        "requests_total", "Requests that ended.", "SELECT outcome, count(*) FROM requests WHERE outcome > '' GROUP BY 1"
    ),
    _Metric("alerts_total", "Alerts raised.", "SELECT severity, count(*) FROM alerts WHERE NOT recovery GROUP BY 1"),
    _Metric("open_requests", "Requests with no outcome yet.", "SELECT count(*) FROM requests WHERE outcome IS NULL"),
    _Metric("running_turns", "Turns under way.", "SELECT count(*) FROM turns WHERE ended_at IS NULL"),
    _Metric("live_sandboxes", "Sandboxes that run.", "SELECT count(*) FROM sessions WHERE live"),
    _Metric("undelivered", "Messages in the outbox.", "SELECT count(*) FROM outbox WHERE NOT refused"),
    _Metric("pending_approvals", "Approvals that wait.", "SELECT count(*) FROM approvals WHERE state = 'pending'"),
    _Metric("tasks", "Scheduled tasks.", "SELECT status, count(*) FROM tasks GROUP BY 1"),
    _Metric("channel_up", "1 if it is connected.", "SELECT channel, problem IS NULL FROM channel_health"),
)
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def read(db: Database) -> str:
    db.require_writable()
    return "".join(f"{line}\n" for metric in METRICS for line in _lines(db, metric))


def _lines(db: Database, metric: _Metric) -> Iterator[str]:
    name, rows = f"nanoclaw_{metric.name}", db.run(metric.query)
    yield f"# HELP {name} {metric.help}"
    yield f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"
    for *labels, value in rows:
        pairs = (f'{rows.description[n][0]}="{label.translate(_ESCAPES)}"' for n, label in enumerate(labels))
        yield f"{name}{{{','.join(pairs)}}} {value}" if labels else f"{name} {value}"
