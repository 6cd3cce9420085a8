"""Holds a command's change to a task against rights and limits, and stores it."""

from collections.abc import Callable, Mapping

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import NotFoundError
from nanoclaw.features.tasks import card, limits, rights
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.store import Task
from nanoclaw.gateway.store import exposures


def apply(
    call: Call, verb: str, task: Task, change: Callable[[Task], Task], flags: Mapping[str, object] | None = None
) -> Task:
    """Store a change, or hold it for an admin. `verb` and `flags` are those of the command that an approval runs."""

    def changed(task: Task) -> Task:
        if verb in ("pause", "cancel"):  # Stopping a template's task does not claim it.
            return change(task)
        return rights.changed_by(call.db, call.caller, task, change(task))

    vet(call, verb, {"id": task.series_id, **(flags or {})}, task, changed(task))
    with call.db.transaction():
        if not (current := tasks.get(call.db, task.series_id)):  # The scheduler may have moved it on meanwhile.
            raise NotFoundError("That task has just been deleted.")
        check_room(call, current, after := changed(current))
        tasks.save(call.db, current, after := rights.hand_over(call.db, call.home, call.now, current, after))
        if (current.prompt, current.script) != (after.prompt, after.script):
            exposures.pass_to_task(call.db, call.caller.actor, task.series_id)
    return after


def vet(call: Call, verb: str, flags: Mapping[str, object], before: Task | None, after: Task) -> None:
    """Return if the change may be made. Not in a transaction, which would take back the approval that this opens."""
    objection, excess = rights.objection(call.caller, before, after), None
    try:
        limits.check_frequency(after, before)
        if call.caller.scope:
            limits.check_posts(after, before)
        if call.caller.actor.task:
            limits.check_family(call.db, after, before, call.settings.zone, call.now)
    except limits.TooFrequentError as error:
        if not limits.may_override(call, error, asked=bool(flags.get("dangerously_override_recurrence_limit"))):
            raise
        excess = error
    if objection or excess:
        if excess and not (call.caller.admin or call.approved):  # The card goes to someone else.
            call.tell_chat(card.cost(call, excess))
        reasons = filter(None, [objection, excess.cost if excess else ""])
        shown = "\n".join([*reasons, "", card.details(call, after, flags)])
        call.need_approval(f"tasks {verb}", flags, shown, card.summary(call, verb, after, excess))


def check_room(call: Call, before: Task | None, after: Task) -> None:
    if call.caller.scope and not before:
        limits.check_not_repeated(call.db, after)
    if call.caller.scope and after.live and not (before and before.live):
        limits.check_room(call.db, call.settings, after, call.now)
