"""What each model call used and cost."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import SessionId

INTERRUPTED = "interrupted"  # The outcome of a call that its host did not live to settle.


@dataclass(frozen=True)
class Usage:
    """`input_tokens` is the whole prompt, including what was read from the cache or written to it."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Total:
    """A sum of model calls. `usd` leaves out the `unpriced` calls, whose model has no known price."""

    calls: int
    tokens: int
    usd: float
    unpriced: int


class By(StrEnum):
    DAY = "day"
    MODEL = "model"
    AGENT = "agent"
    TASK = "task"
    PERSON = "person"


@dataclass(frozen=True)
class Share:
    """What one day, model, agent, task or person used."""

    name: str
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    unpriced_calls: int = 0
    usd: float = 0.0
    estimated_calls: int = 0

    @property
    def cache_hit_rate(self) -> float | None:
        return self.cache_read_tokens / self.input_tokens if self.input_tokens else None


def record(
    db: Database,
    time: datetime,
    actor: Actor,
    model: str,
    usage: Usage,
    usd: float | None,
    seconds: float,
    outcome: str,
) -> None:
    """Book a model call. `time` is in the configured zone: its date is the day that the call counts towards."""
    db.insert("model_calls", **_columns(time, actor, model, usd), **vars(usage), seconds=seconds, outcome=outcome)


def open_call(db: Database, time: datetime, actor: Actor, model: str, estimate: Usage, usd: float | None) -> int:
    """Note a call that is about to be made, with what to book for it if the host ends first."""
    tokens = {"input_tokens": estimate.input_tokens, "output_tokens": estimate.output_tokens}
    return db.insert("open_calls", **_columns(time, actor, model, usd), **tokens)


def close_call(db: Database, call_id: int) -> None:
    db.run("DELETE FROM open_calls WHERE id = ?", call_id)


def book_interrupted(db: Database) -> None:
    """Book the calls that an earlier host left open, at their estimates."""
    same = "time, day, model, agent, person, session_id, task, message_id, user_id, rank, input_tokens, output_tokens"
    with db.transaction(durable=False):
        db.run(
            f"""INSERT INTO model_calls ({same}, usd, cache_read_tokens, cache_write_tokens,
                                         seconds, outcome, estimated)
                SELECT {same}, usd, 0, 0, 0, ?, 1 FROM open_calls ORDER BY id""",
            INTERRUPTED,
        )
        db.run("DELETE FROM open_calls WHERE id")


def _columns(time: datetime, actor: Actor, model: str, usd: float | None) -> dict[str, object]:
    payer = actor.columns | {"user_id": actor.user_id, "rank": actor.rank}
    return payer | {"time": time, "day": str(time.date()), "model": model, "usd": usd}


def total(db: Database, since: datetime, *, session_id: SessionId | None = None, agent: str | None = None) -> Total:
    conditions = {"time >= ?": since, "session_id = ?": session_id, "agent = ?": agent}
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return db.all(
        Total,
        "SELECT count(*) AS calls, coalesce(sum(input_tokens + output_tokens), 0) AS tokens, total(usd) AS usd, "
        f"count(*) - count(usd) AS unpriced FROM model_calls WHERE {' AND '.join(given)}",
        *given.values(),
    )[0]


def shares(
    db: Database, by: By, first: date, last: date, agent: str | None = None, *, but_task: str | None = None
) -> list[Share]:
    """Return what each day, model, agent, task or person used, dearest first. Namesakes get their numbers."""
    name, key = str(by), str(by)
    if by is By.PERSON:
        name = "person || iif(user_id AND count(*) OVER (PARTITION BY person) > 1, ' (' || user_id || ')', '')"
        key = "coalesce(user_id, person)"
    return db.all(
        Share,
        f"""SELECT {name} AS name, count(*) AS calls, sum(input_tokens) AS input_tokens,
                   sum(output_tokens) AS output_tokens, sum(cache_read_tokens) AS cache_read_tokens,
                   count(*) - count(usd) AS unpriced_calls, total(usd) AS usd, sum(estimated) AS estimated_calls
            FROM model_calls WHERE time >= date(?1, '-1 day') AND day BETWEEN ?1 AND ?2 AND agent = coalesce(?3, agent)
            AND task IS NOT ?4 GROUP BY {key} ORDER BY usd DESC, input_tokens DESC""",
        str(first),
        str(last),
        agent,
        but_task,
    )


def usd_by_day(db: Database, agent: str | None = None) -> dict[date, float]:
    query = "SELECT day, total(usd) FROM spend_days WHERE agent = coalesce(?, agent) GROUP BY day"
    return {date.fromisoformat(day): usd for day, usd in db.run(query, agent)}


def latest_outcomes(db: Database, model: str, limit: int) -> list[tuple[str, str]]:
    """Return the time and outcome of each, newest first."""
    query = """SELECT time, outcome FROM model_calls WHERE model = ? AND outcome NOT IN ('cancelled', ?)
               ORDER BY id DESC LIMIT ?"""
    return db.run(query, model, INTERRUPTED, limit).fetchall()
