"""Which work has read a person's mail or calendar. Anyone can write to those, so it may be obeying a stranger."""

from datetime import datetime, timedelta

from nanoclaw.core.store.audit import Actor
from nanoclaw.core.store.database import Database

AFTERWARDS = timedelta(hours=1)
_SESSIONS = """WITH RECURSIVE line(id) AS (
                   SELECT ?1 UNION SELECT parent_id FROM sessions JOIN line USING (id) WHERE parent_id NOTNULL)"""


def mark(db: Database, now: datetime, actor: Actor) -> None:
    """Mark the actor's session, and those that wait for its answer."""
    query = f"{_SESSIONS} REPLACE INTO exposures (session_id, user_id, until) SELECT id, ?2, ?3 FROM line"
    if actor.session_id:
        db.run(query, actor.session_id, actor.user_id, now + AFTERWARDS)


def covers(db: Database, actor: Actor) -> bool:
    """Whether the actor's work is marked, or was handed over by work that is."""
    query = f"""{_SESSIONS} SELECT 1 FROM exposures WHERE user_id = ?2
                AND (task = ?3 OR session_id IN line AND until > (SELECT created_at FROM messages WHERE id = ?4))"""
    return bool(actor.user_id and db.value(query, actor.session_id, actor.user_id, actor.task, actor.message_id))


def pass_to_task(db: Database, actor: Actor, series_id: str) -> None:
    """Mark a task that marked work has written, since its prompt or script may hold the mail."""
    if covers(db, actor):
        db.run("REPLACE INTO exposures (user_id, task) VALUES (?, ?)", actor.user_id, series_id)
