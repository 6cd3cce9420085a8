"""Starts the meter and the model service in the host, and answers sandboxes' model calls."""

from dataclasses import replace

import msgspec

from nanoclaw.core.channels.protocol import ActivityKind
from nanoclaw.core.host import Host
from nanoclaw.core.sessions.turn import Turn
from nanoclaw.core.store import agents, sessions, spend
from nanoclaw.gateway.budget_waits import BudgetWaits
from nanoclaw.gateway.embedded.service import Embedded
from nanoclaw.gateway.meter import Meter
from nanoclaw.gateway.models.latest import LatestRequests
from nanoclaw.gateway.models.service import ModelService
from nanoclaw.protocol.model import ModelError, ModelReply


async def start(host: Host) -> None:
    spend.book_interrupted(host.db)
    meter, waits = host.provide(Meter(host.db, host.clock, host.settings)), BudgetWaits(host)
    meter.on_stop.append(waits.note_stop)
    host.supervisor.on_command(host.supervisor.schedule("budget waits", waits.step, every=3600, due=waits.has_news).set)

    embedded = Embedded(host.home, host.clock)
    host.on_exit.push_async_callback(embedded.close)
    models = host.provide(ModelService(host.settings, host.vault, meter, host.clock, embedded.model))
    host.on_exit.push_async_callback(models.close)
    await models.warm({agent.model or host.settings.current().model for agent in agents.every(host.db)})

    requests = LatestRequests()
    host.companions.append(requests.while_live)

    async def call_model(turn: Turn, arguments: msgspec.Raw) -> ModelReply:
        agent, settings = agents.get(host.db, turn.scope.agent.id), host.settings.current()
        session = sessions.get(host.db, turn.session_id) or turn.scope.session  # /model counts from the next step.
        latest = requests.take(turn, arguments)
        try:
            turn.reply = await models.complete(
                latest.conversation,
                model=session.model or agent.model or settings.model,
                fallback=agent.fallback_model or settings.fallback_model,
                actor=turn.actor,
                effort=session.effort or agent.effort or "",
                on_text=lambda text: host.calls.show(turn, ActivityKind.TEXT, text),
                on_retry=lambda why: host.calls.show(turn, ActivityKind.TOOL, why),
            )
        except ModelError as error:
            if session.model and session.has_chat and error.fault.repairable:
                raise ModelError(error.fault, f"{error} Here an admin can go back with `/model default`.") from None
            raise
        return replace(turn.reply, mark=requests.keep(turn, latest))

    host.link_calls["model"] = call_model
