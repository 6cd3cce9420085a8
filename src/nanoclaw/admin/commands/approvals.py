"""List and answer what waits for an admin's yes."""

import json
import time
from contextlib import closing
from datetime import timedelta
from typing import Annotated, Any

from nanoclaw.core.commands import registry
from nanoclaw.core.commands.call import Call, HeldError
from nanoclaw.core.commands.declare import Access, command
from nanoclaw.core.commands.dispatch import Reply, dispatch
from nanoclaw.core.commands.render import layout
from nanoclaw.core.errors import NotFoundError, RefusedError, UsageError, UserError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.outbound import external
from nanoclaw.core.sessions.approvals import LIFETIME, Scope, asker_of, decide, lapse, open_approval, request_approval
from nanoclaw.core.store import approvals, messages
from nanoclaw.core.store.approvals import Approval, Ask, Kind, State
from nanoclaw.features.accounts.consent import for_operator
from nanoclaw.features.cards.wording import headline
from nanoclaw.support.terminal import in_host
from nanoclaw.support.times import parse_duration

POLL_SECONDS = 0.25
Reason = Annotated[str, "the agent is told it"]


def _view(call: Call, approval: Approval) -> dict[str, object]:
    asker = asker_of(call.db, approval)
    actor = asker.actor
    fields = ("id", "kind", "state", "title", "card", "decided_by", "reason", "result", "created_at", "expires_at")
    who = {"group": actor.agent, "person": actor.person, "task": actor.task}
    return {"summary": headline(asker, approval)} | {name: getattr(approval, name) for name in fields} | who


def _cards(rows: list[dict[str, Any]]) -> str:
    return "\n\n".join(layout({key: value for key, value in row.items() if value}) for row in rows) or "None."


@command("approvals list", reads=True, show=_cards, console=True)
def list_approvals(call: Call, *, all: Annotated[bool, "the last 100, decided ones too"] = False) -> list[object]:
    """List what waits, each with all that would take effect."""
    found = approvals.recent(call.db, 100) if all else approvals.pending(call.db, call.now)
    return [_view(call, approval) for approval in found if for_operator(call.db, approval)]


@command("approvals approve", console=True)
def approve(
    call: Call,
    id: int,
    *,
    reason: Reason = "",
    scope: Annotated[Scope, "task: that task's runs, or that conversation's next hour"] = Scope.ONCE,
) -> str:
    """Say yes. A held command runs now, and a held message is sent."""
    with call.db.transaction():
        approval = _decide(call, id, State.APPROVED, reason, scope)
        if approval.kind is Kind.SEND:
            external.release(call.db, call.now, approval)
        if not (approval.kind is Kind.COMMAND and approvals.use(call.db, approval.id)):
            return _confirmation(call, approval)
    reply = _run_held(call, approval)
    result = f"It failed: {reply.error}" if reply.error else f"It ran: {layout(reply.data)}"
    call.db.update("approvals", approval.id, result=call.vault.redact(result), succeeded=not reply.error)
    if reply.error and _answered_elsewhere(call, approval):
        result = "It failed, and the chat that asked is told why."
    if call.caller.actor.message_id and not reply.error:
        return f"{_confirmation(call, approval)} It is done."
    if reply.error:
        raise UserError(f"{_confirmation(call, approval)}\n{result}")
    return f"{_confirmation(call, approval)}\n{result}"


@command("approvals deny", console=True)
def deny(call: Call, id: int, *, reason: Reason = "") -> str:
    """Say no."""
    return _confirmation(call, _decide(call, id, State.DENIED, reason, Scope.ONCE))


@command("approvals withdraw", Access.ANYONE)
def withdraw(call: Call, id: int) -> str:
    """Take back what was asked for in this conversation, while it waits. Someone else's needs an admin."""
    approval, actor = approvals.get(call.db, id), call.caller.actor
    if not approval or (call.caller.scope and approval.session_id != actor.session_id):
        raise NotFoundError(f"There is no approval {id} in this conversation.")
    if not (call.caller.admin or asker_of(call.db, approval).actor.user_id == actor.user_id):
        raise RefusedError("That was asked for someone else. Only they or an admin can withdraw it.")
    with call.db.transaction():
        lapse(call.db, call.now, approval, State.WITHDRAWN)
        if (now := approvals.get(call.db, id) or approval).state is not State.WITHDRAWN:
            raise RefusedError(f"Approval {id} is already {now.state}.")
        if call.caller.scope:  # Its agent knows.
            call.db.update("approvals", id, told=True)
    return f"Approval {id} is withdrawn."


def _answered_elsewhere(call: Call, approval: Approval) -> bool:
    """Whether the answer comes from another chat than the request, so that its readers may not see the details."""
    answer_id, request_id = call.caller.actor.message_id, approval.message_id
    if not (answer_id and request_id):
        return False
    return messages.get(call.db, answer_id).chat_id != messages.get(call.db, request_id).chat_id


def _confirmation(call: Call, approval: Approval) -> str:
    """Return what whoever decided is told. In a chat that is one short line, since the card says the rest."""
    return f"Approval {approval.id} was {approval.state}." if call.caller.actor.message_id else approval.words


def _decide(call: Call, approval_id: int, state: State, reason: str, scope: Scope) -> Approval:
    approval = approvals.get(call.db, approval_id)
    if approval and not (call.caller.actor.message_id or for_operator(call.db, approval)):  # A chat checks its sender.
        raise RefusedError(f"Approval {approval_id} is about someone's own mail or calendar. Only they can answer it.")
    return decide(call.db, call.now, approval_id, state, call.caller.actor.person, call.vault.redact(reason), scope)


def _run_held(call: Call, approval: Approval) -> Reply:
    if not (held := registry.find(approval.payload["command"])):
        return Reply(error=NotFoundError("that command no longer exists."))
    with closing(Call(call.home, call.clock, asker_of(call.db, approval), approved=True)) as again:
        again.approval = approval
        return dispatch(held, again, approval.payload["arguments"])


@command("approvals ask", Access.ANYONE)
def ask(
    call: Call,
    question: str,
    *,
    timeout: Annotated[str | None, "on the host: after this it is a no; 24h if left out"] = None,
) -> str:
    """Put a question to an admin, and wait for the answer. Exits 0 on a yes."""
    if not (question := call.vault.redact(question)).strip():
        raise UsageError("The question is empty.")
    asked = Ask(Kind.QUESTION, "a question", question, json.dumps(question), summary="ask an admin a question")
    if not call.caller.scope:
        return _gate(call, asked, parse_duration("timeout", timeout) if timeout else LIFETIME)
    if timeout:
        raise UsageError("timeout: it is for pipelines on the host. Leave it out.")
    approval = request_approval(call.db, call.now, call.caller, asked)
    assert approval
    raise HeldError(approval, wait=True)


def _gate(call: Call, asked: Ask, timeout: timedelta) -> str:
    """Wait for an admin's answer to a pipeline's request. It watches the store, so the host may restart meanwhile."""
    if in_host():  # A host could not stop while it waited.
        raise UsageError("A pipeline asks with `ncl` on the host, and not over HTTP.")
    approval = open_approval(call.db, call.now, call.caller, asked, timeout)
    try:
        HostLock(call.home).ring()
        while approval.state is State.PENDING:
            time.sleep(POLL_SECONDS)
            if call.now >= approval.expires_at:
                lapse(call.db, call.now, approval, State.EXPIRED)
            approval = approvals.get(call.db, approval.id) or approval
    finally:
        lapse(call.db, call.now, approval, State.WITHDRAWN)  # After Ctrl-C, a yes would release nothing.
    if approval.state is not State.APPROVED:
        raise RefusedError(approval.words)
    return approval.words


@command("approvals grants", reads=True, console=True)
def grants(call: Call) -> list[approvals.Grant]:
    """List the approvals that stand."""
    return approvals.grants(call.db, call.now)


@command("approvals revoke", console=True)
def revoke(call: Call, id: Annotated[int, "of a grant"]) -> str:
    """End a standing grant."""
    call.subjects.update(grant.group for grant in approvals.grants(call.db, call.now) if grant.id == id)
    if not approvals.revoke(call.db, id):
        raise NotFoundError(f"There is no grant {id}. `ncl approvals grants` lists them.")
    return f"Grant {id} is revoked."
