"""Schedule tasks."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from textwrap import indent
from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, command
from nanoclaw.core.commands.render import layout
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, UsageError
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.sessions.viewer import Viewer, viewer_of
from nanoclaw.core.settings import parse_zone
from nanoclaw.core.store import agents, chats, requests, sessions
from nanoclaw.core.store.ids import AgentId
from nanoclaw.core.store.messages import Message
from nanoclaw.features.tasks import changes, rights, schedule, views
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.create import TaskDraft, new_task, revised
from nanoclaw.features.tasks.files import TAIL_LINES, Diary, erase_state
from nanoclaw.features.tasks.store import ALIAS_PREFIX, Status, Task
from nanoclaw.features.tasks.views import View
from nanoclaw.gateway.store import exposures
from nanoclaw.support.times import parse_time

Id = Annotated[str, "its series id, or its name if no other task has that"]
OwnId = Annotated[str | None, "its series id or name; in a run, that task if left out"]
Prompt = Annotated[str | None, "what the agent is to do; a run knows nothing else"]
Text = Annotated[str | None, "post this as it is, with no model, in place of a prompt"]
Recurrence = Annotated[str | None, "five cron fields, or a name such as @daily"]
Once = Annotated[str | None, "run once: 2027-01-15 17:00, 17:00, or 20m from now"]
Zone = Annotated[str | None, "such as Europe/Berlin; by default the one in nanoclaw.toml"]
Script = Annotated[str | None, "a gate: a bash script that runs first, and decides whether to wake the agent"]
Model = Annotated[str | None, "in place of the agent's"]
Effort = Annotated[str | None, "how hard the model thinks: off, low, medium, high, xhigh or max"]
To = Annotated[str | None, "a destination to post to, in place of the chat that the task came from"]
Until = Annotated[str | None, "the last day or time on which it may run"]
Grace = Annotated[str | None, "how late a run may start before it is skipped; by default 4h, or 24h for a one-off"]
Override = Annotated[bool, "go over the daily limit; an agent needs an admin's approval"]
Shared = Annotated[bool | None, "let everyone who talks to this agent read it and its diary, not only this chat"]

COLUMNS = {
    "SERIES": "series_id",
    "SCHEDULE": "schedule",
    "RUNS": "runs",
    "FAILED": "failed_runs",
    "LAST RUN": "last_run",
    "NEXT RUN": "next_run",
    "STATUS": "status",
}
MAX_PREVIEW = 1000
MAX_DIARY_LINES = 1000


@command("tasks create", Access.ANYONE, console=True)
def create(
    call: Call,
    *,
    name: str,
    prompt: Prompt = None,
    text: Text = None,
    recurrence: Recurrence = None,
    process_after: Once = None,
    timezone: Zone = None,
    script: Script = None,
    model: Model = None,
    effort: Effort = None,
    to: To = None,
    until: Until = None,
    grace: Grace = None,
    shared: Shared = None,
    dangerously_override_recurrence_limit: Override = False,
    group: Group = None,
) -> View:
    """Schedule a task, and show its next three runs.

    What counts towards the limit is the runs on a task's busiest day. A --prompt with no --script may run 4 times,
    since each run calls a model. Fixed --text calls none, and an agent may have it posted 24 times. Runs behind a
    --script do not count. For more, first tell the person the cost and these alternatives, and let them choose.

    To watch something more often, give it a --script (30 s, 1 MB of output)
    whose last line is {"wakeAgent": true|false, "data": ...}: false costs nothing, and data goes to the agent. If the
    script cannot check, it must exit non-zero (curl -f ... || exit 1), never say false. It can keep what it has seen
    in /workspace/task.
    """
    override = dangerously_override_recurrence_limit
    draft = TaskDraft(
        name, prompt, recurrence, process_after, timezone, script, text, model, to, until, grace, override, effort
    )
    task = new_task(call.db, call.home, call.now, call.agent(group), draft, None, None)
    parent = tasks.get(call.db, call.caller.actor.task)
    task = replace(task, family=(parent or task).family, by_agent=call.caller.scope is not None)
    task = rights.taken_by(call.db, call.caller, replace(task, shared=bool(shared)))
    changes.check_room(call, None, task)  # Nobody is asked about what would be refused anyway.
    changes.vet(call, "create", _flags(draft, shared), None, task)
    with call.db.transaction():
        changes.check_room(call, None, task)
        tasks.add(call.db, task)
        exposures.pass_to_task(call.db, call.caller.actor, task.series_id)
    return views.confirmation(call, task)


@command("tasks update", Access.ANYONE, console=True)
def update(
    call: Call,
    id: Id,
    *,
    name: str | None = None,
    prompt: Prompt = None,
    text: Text = None,
    recurrence: Recurrence = None,
    process_after: Once = None,
    timezone: Zone = None,
    script: Script = None,
    model: Model = None,
    effort: Effort = None,
    to: To = None,
    until: Until = None,
    grace: Grace = None,
    shared: Shared = None,
    dangerously_override_recurrence_limit: Override = False,
    group: Group = None,
) -> View:
    """Change a task, and show its next three runs. An empty value clears a field."""
    override = dangerously_override_recurrence_limit
    draft = TaskDraft(
        name, prompt, recurrence, process_after, timezone, script, text, model, to, until, grace, override, effort
    )
    if not (flags := _flags(draft, shared)):
        raise UsageError("Say what to change. `ncl tasks update --help` lists the fields.")

    def updated(task: Task) -> Task:
        return rights.with_sharing(call.db, revised(call.db, task, draft, call.now), shared)

    return views.confirmation(call, changes.apply(call, "update", _find(call, id, group), updated, flags))


@command("tasks list", Access.ANYONE, reads=True, columns=COLUMNS, console=True)
def list_tasks(
    call: Call, *, all: Annotated[bool, "also cancelled ones, and those long done"] = False, group: Group = None
) -> list[View]:
    """List the tasks that are pending or paused, or were completed in the last day.

    A chat sees its own tasks and the shared ones. An admin also gets the others as private-..., without their text.
    """
    since = None if all else call.now - timedelta(days=1)
    own = [views.summary(task) for task in tasks.headings(call.db, *_sight(call, group), since)]
    return own + [views.outline(call, task) for task in _overseen(call) if all or task.live]


@command("tasks get", Access.ANYONE, reads=True, console=True)
def get(
    call: Call, id: OwnId = None, *, lines: Annotated[int, "how much of the diary"] = TAIL_LINES, group: Group = None
) -> View:
    """Show a task, and the last lines of its diary."""
    if not 0 < lines <= MAX_DIARY_LINES:
        raise InvalidError(f"lines: give a number from 1 to {MAX_DIARY_LINES}.")
    if other := _by_alias(call, id):
        return views.outline(call, other)
    task, viewer = _find(call, id, group), viewer_of(call.db, call.caller)
    # A template's task is for anyone to read, but its trial runs took place in the owner's chat.
    on_trial = viewer and task.unclaimed and not (task.chat_id or viewer.owner or viewer.run == task.series_id)
    fields = {"to": task.destination or None, "shared": task.shared}
    diary = [] if on_trial else Diary(call.home, task).tail(lines)
    diary = diary if viewer else [chats.for_operator(call.db, task.chat_id, line) for line in diary]
    return views.details(call, task) | fields | {"diary": diary}


def _show_runs(found: list[dict[str, Any]]) -> str:
    def lines(run: dict[str, Any]) -> str:
        posts = (indent(f"To {post['chat']}: {post['text']}", "    ") for post in run["posts"])
        return "\n".join([f"{layout(run['time'])}  {run['outcome']}  {run['reason']}".rstrip(), *posts])

    return "\n".join(map(lines, found)) or "None."


@command("tasks runs", reads=True, show=_show_runs, console=True)
def list_runs(call: Call, id: Id, *, limit: Annotated[int, "20 if left out"] = 20, group: Group = None) -> list[View]:
    """List a task's latest runs, newest first, with what each posted."""
    if not 0 < limit <= MAX_DIARY_LINES:
        raise InvalidError(f"limit: give a number from 1 to {MAX_DIARY_LINES}.")

    def post(message: Message) -> View:
        chat = chats.get(call.db, message.chat_id).label
        texts = (message.text, *(file.name for file in message.files))
        text, *files = (chats.for_operator(call.db, message.chat_id, each) for each in texts)
        return {"chat": chat, "text": text, "files": files}

    task = _find(call, id, group)
    return [
        {
            "time": run.time,
            "outcome": run.outcome,
            "reason": chats.for_operator(call.db, task.chat_id, run.reason),
            "posts": [post(message) for message in tasks.posts_of(call.db, run)],
        }
        for run in tasks.latest_runs(call.db, task, limit)
    ]


@command("tasks pause", Access.ANYONE, console=True)
def pause(call: Call, id: Id, *, group: Group = None) -> View:
    """Start no more runs until it is resumed."""
    if not (task := (other := _by_alias(call, id)) or _find(call, id, group)).live:
        raise RefusedError(f"{id} is {task.status}, so there is nothing to pause.")
    task = changes.apply(call, "pause", task, lambda task: replace(task, status=Status.PAUSED, wanted_at=None))
    return views.outline(call, task) if other else views.summary(task)


@command("tasks resume", Access.ANYONE, console=True)
def resume(call: Call, id: Id, *, group: Group = None) -> View:
    """Take up a paused or cancelled task. Only a one-off makes up for a run that it missed."""

    def resumed(task: Task) -> Task:
        if task.status is Status.PENDING:
            return task
        waiting = task.next_run and max(task.next_run, call.now)
        if not (next_run := next(schedule.runs_after(task, call.now), None) if task.recurrence else waiting):
            raise RefusedError(f"{task.series_id} has no run left. Give it a new time or end with `ncl tasks update`.")
        return replace(task, status=Status.PENDING, next_run=next_run, planned_at=call.now, failures=0, problem="")

    return views.confirmation(call, changes.apply(call, "resume", _runnable(call, id, group), resumed))


@command("tasks run", Access.ANYONE, console=True)
def run(call: Call, id: Id, *, group: Group = None) -> View:
    """Run a task as soon as the host can, paused or not, besides its schedule."""
    if (task := _runnable(call, id, group)).status is Status.CANCELLED:
        raise RefusedError(f"{task.series_id} is cancelled. Take it up again first, with `ncl tasks resume`.")
    return views.summary(changes.apply(call, "run", task, lambda task: replace(task, wanted_at=call.now)))


@command("tasks cancel", Access.ANYONE, console=True)
def cancel(call: Call, id: Id, *, group: Group = None) -> View:
    """End a task and any run under way, and keep its diary."""
    task = (other := _by_alias(call, id)) or _find(call, id, group)
    task = changes.apply(call, "cancel", task, lambda task: replace(task, status=Status.CANCELLED, wanted_at=None))
    session_id = task.request_id and requests.get(call.db, task.request_id).session_id
    if session_id and session_id != call.caller.actor.session_id:
        sessions.stop(call.db, session_id, call.now, "its task was cancelled")
    return views.outline(call, task) if other else views.summary(task)


@command("tasks delete", Access.ANYONE, console=True)
def delete(call: Call, id: Id, *, group: Group = None) -> str:
    """Remove a task, with its diary and files."""
    if call.caller.actor.task:  # The limits count a task's past runs.
        raise RefusedError("A scheduled run cannot delete a task. Use `ncl tasks cancel`.")
    task = (other := _by_alias(call, id)) or _find(call, id, group)
    changes.vet(call, "delete", {"id": task.series_id}, task, task)
    with call.db.transaction():
        for session in sessions.open_ones(call.db, task.agent_id):
            if session.task == task.series_id:
                sessions.close(call.db, session.id, call.now, "its task was deleted")
        tasks.delete(call.db, task)
    Diary(call.home, task).path.unlink(missing_ok=True)
    for session_id in tasks.spent_sessions(call.db, task, keep=0):
        remove_tree(call.home.sessions / str(session_id))
    erase_state(call.home, task.series_id)
    return f"Deleted {task.alias if other else task.series_id}."


@command("tasks append-log", Access.ANYONE, reads=True)
def append_log(call: Call, id: OwnId = None, *, msg: Annotated[str, "the line to add"], group: Group = None) -> str:
    """Add a line to a task's diary."""
    task = _find(call, id, group)
    if not msg.strip():
        raise InvalidError("msg: the line is empty.")
    changes.vet(call, "append-log", {"id": task.series_id, "msg": msg}, task, task)
    Diary(call.home, task).add(call.now, f"note: {call.vault.redact(msg)}")
    return f"Noted. The diary can be read by {rights.readers(call.db, task)}."


@command("tasks preview", Access.ANYONE, reads=True)
def preview(
    call: Call,
    *,
    recurrence: Annotated[str, "five cron fields, or a name such as @daily"],
    timezone: Zone = None,
    after: Annotated[str, "a time"] = "now",
    count: int = 3,
) -> list[datetime]:
    """List when a cron line would run."""
    zone = parse_zone(timezone.strip()) if timezone else call.settings.zone
    if not 0 < count <= MAX_PREVIEW:
        raise InvalidError(f"count: give a number from 1 to {MAX_PREVIEW}.")
    start = parse_time("after", after, zone, call.now).start
    times = schedule.occurrences(schedule.parse_cron(recurrence), zone, start)
    return [time.astimezone(zone) for time in islice(times, count)]


def _sight(call: Call, group: str | None) -> tuple[AgentId | None, Viewer | None]:
    only = call.only(group)
    return only.id if only else None, viewer_of(call.db, call.caller)


def _overseen(call: Call) -> list[Task]:
    """Return the tasks that the caller may see and stop, as an admin, but not read."""
    scope = call.caller.scope
    return tasks.hidden(call.db, scope.agent.id, viewer_of(call.db, call.caller)) if scope and scope.admin else []


def _by_alias(call: Call, name: str | None) -> Task | None:
    if not (name and name.startswith(ALIAS_PREFIX)):
        return None
    return next((task for task in _overseen(call) if task.alias == name), None)


def _find(call: Call, name: str | None, group: str | None) -> Task:
    if not (name := (name or call.caller.actor.task).strip()):
        raise UsageError("Say which task. `ncl tasks list` shows them.")
    found = tasks.called(call.db, *_sight(call, group), name)
    if not found and name.startswith(ALIAS_PREFIX):  # As an alert or an admin's listing names it.
        found = [task for task in tasks.visible(call.db, *_sight(call, group)) if task.alias == name]
        if _by_alias(call, name):
            raise RefusedError(f"{name} belongs to another chat. From here it can be paused, cancelled or deleted.")
    found = [task for task in found if task.series_id == name] or [task for task in found if task.live] or found
    if not found:
        raise NotFoundError(f"There is no task {name!r}. `ncl tasks list` shows them.")
    if len(found) > 1:
        some = ", ".join(task.series_id for task in found[:10])
        raise InvalidError(f"{len(found)} tasks are called {name!r}. Give a series id, such as: {some}.")
    call.subjects.add(agents.get(call.db, found[0].agent_id).name)
    return found[0]


def _runnable(call: Call, name: str, group: str | None) -> Task:
    if rights.creator_is_gone(call.db, task := _find(call, name, group)) and not task.unclaimed:
        raise RefusedError(f"The creator of {task.series_id} has been removed. Create the task anew if it is wanted.")
    return task


def _flags(draft: TaskDraft, shared: bool | None) -> View:
    flags: View = {name: value for name, value in vars(draft).items() if value not in (None, False)}
    return flags if shared is None else flags | {"shared": shared}
