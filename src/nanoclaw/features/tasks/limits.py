"""What keeps tasks from running up a bill, or from multiplying."""

from datetime import date, datetime, time, timedelta
from operator import attrgetter
from zoneinfo import ZoneInfo

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.settings import Settings
from nanoclaw.core.store import messages
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.users import Rank
from nanoclaw.features.tasks import schedule
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.store import Status, Task
from nanoclaw.support import shares

MAX_DAILY_RUNS = 4
MAX_DAILY_POSTS = 24  # Of fixed text, when an agent schedules it.
WARNING_LASTS = timedelta(days=7)


class TooFrequentError(RefusedError):
    """`cost` and `instead` are for the person, on a card. The message is for whoever typed the command."""

    def __init__(self, field: str, runs: int, *, fixed: bool = False) -> None:
        self.runs, self.fixed = runs, fixed
        if fixed:
            self.cost = f"It would post {runs} times in a day, over the limit of {MAX_DAILY_POSTS}."
            self.instead = "It could post less often, or end after an hour or two."
            problem = (
                f"that makes {runs} posts in a day, and the limit is {MAX_DAILY_POSTS}. Fixed text costs no money, but "
                "each post notifies everyone in the chat. Run it less often, or end it soon with --until."
            )
        else:
            self.cost = f"It would call a model {runs} times in a day, over the limit of {MAX_DAILY_RUNS}."
            self.instead = "It could run less often, only when something has changed, or post fixed text for free."
            problem = (
                f"that makes {runs} model runs in a day, and the limit is {MAX_DAILY_RUNS}, since each one costs money "
                "even with nothing to do. Run it less often; add a --script that wakes the agent only when needed; or "
                "post fixed --text, with no model."
            )
        super().__init__(
            f"{field}: {problem} An agent must tell the person this cost and these alternatives, and end its turn. "
            "If they then say that they want it, add --dangerously-override-recurrence-limit, which needs an admin's "
            "approval when an agent asks."
        )


def may_override(call: Call, excess: TooFrequentError, *, asked: bool) -> bool:
    """Whether the override was `asked` for in good time. In a conversation, the person must first hear the cost."""
    scope, actor = call.caller.scope, call.caller.actor
    if call.approved or actor.task or not (scope and scope.session.has_chat and actor.user_id and actor.message_id):
        return asked
    message = messages.get(call.db, actor.message_id)
    if asked and tasks.answered_warning(call.db, message, excess.runs, call.now - WARNING_LASTS, fixed=excess.fixed):
        return True
    tasks.note_warning(call.db, message.id, excess.runs, fixed=excess.fixed)
    return False


def check_frequency(task: Task, before: Task | None = None) -> None:
    """Refuse a task that wakes the model too often. An override stands until the task's schedule or gate changes."""
    terms = attrgetter("recurrence", "timezone", "until", "ungated")
    if before and terms(before) == terms(task):
        return
    if task.ungated and len(schedule.upcoming(task, MAX_DAILY_RUNS + 1)) > MAX_DAILY_RUNS:
        runs = schedule.runs_on_busiest_day(task.recurrence)
        if runs > MAX_DAILY_RUNS:
            raise TooFrequentError("recurrence", runs)


def check_posts(task: Task, before: Task | None) -> None:
    """Refuse fixed text that would flood its chat."""
    terms = attrgetter("recurrence", "timezone", "until", "script", "prompt")
    if not task.text or task.script or (before and terms(before) == terms(task)):
        return
    if len(schedule.upcoming(task, MAX_DAILY_POSTS + 1)) > MAX_DAILY_POSTS:
        posts = schedule.runs_on_busiest_day(task.recurrence)
        if posts > MAX_DAILY_POSTS:
            raise TooFrequentError("recurrence", posts, fixed=True)


def check_family(db: Database, task: Task, before: Task | None, zone: ZoneInfo, now: datetime) -> None:
    """Refuse what a run schedules past the limit: a task and all that its runs made share one day's."""
    if not (task.ungated and task.next_run and task.status is Status.PENDING):
        return
    terms = attrgetter("next_run", "recurrence", "ungated", "status")
    if before and terms(before) == terms(task):
        return
    day = max(task.next_run, now).astimezone(zone).date()
    family = [task, *(each for each in tasks.pending_in(db, task.family) if each.series_id != task.series_id)]
    planned = [when for each in family if each.ungated for when in schedule.upcoming(each, 2 * MAX_DAILY_RUNS)]
    runs = sum(max(when, now).astimezone(zone).date() == day for when in planned)
    runs += tasks.count_model_runs(db, task.family, datetime.combine(day, time(), zone))
    if runs > MAX_DAILY_RUNS:
        raise TooFrequentError(f"With the other runs of {task.family} and of the tasks that it made", runs)


def check_not_repeated(db: Database, task: Task) -> None:
    """Refuse a task that a run has scheduled before."""
    for other in tasks.pending_in(db, task.family):
        if other.next_run and other.name == task.name and (other.recurrence or other.next_run == task.next_run):
            raise RefusedError(f"{other.series_id} is already scheduled, and need not be created again.")


def check_room(db: Database, settings: Settings, task: Task, now: datetime) -> None:
    """Refuse a task that an agent makes, or takes up again, beyond its person's share."""
    held, most = shares.tally(db, tasks.made_by_agent(db, task, now - timedelta(days=1))), settings.tasks.max_tasks
    who = shares.holder_of(db, task.user_id, task.chat_id)
    if task.by_agent and not shares.has_room(settings.shares, most, held, who):
        raise RefusedError(
            f"There is no room for another task. An agent may have {most} of its own making, counting all that it made "
            f"in the last day, and each person has a share of those. This person has {held[who]}. Delete some, or ask "
            "the operator to create this one."
        )


def may_wake_model(db: Database, settings: Settings, task: Task, who: shares.Holder, day: date) -> bool:
    """Whether the task's person has a run left in their share of the day's."""
    if who.rank is Rank.ADMINS or task.text:
        return True
    counted = tasks.daily_runs(db, task.agent_id, day)
    held = {shares.Holder(each.user_id or None, each.rank): each.runs for each in counted}
    return shares.has_room(settings.shares, settings.tasks.daily_runs, held, who)
