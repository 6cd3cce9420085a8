"""A chat's past adds nothing to the work of finding its next request."""

from contextlib import closing

from nanoclaw.core.clock import Clock
from nanoclaw.core.store import agents, chats, messages, requests, sessions
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.messages import Place, Role


def test_the_waiting_requests_are_found_in_as_many_steps_after_a_thousand_messages(install):
    def steps_after(count):
        with db.transaction():
            said = [messages.add(db, now, place, Role.USER, "hello") for _ in range(count)]
            waiting = requests.add(db, said[-1].id, requests.Kind.MESSAGE, session.id)
        steps = []
        connection.set_progress_handler(lambda: steps.append(1), 1)
        assert requests.open_in(db, session.id) == [waiting]
        connection.set_progress_handler(None, 1)
        requests.end(db, now, [waiting], requests.Outcome.ANSWERED)
        return len(steps)

    with closing(Database(install.home.database)) as db:
        now, connection = Clock().now(), db.run("SELECT 1").connection
        place = Place(chats.ensure(db, "http", "main", direct=True).id)
        session = sessions.ensure(db, agents.first(db).id, "http:main", now)
        assert steps_after(1) >= steps_after(1000)
