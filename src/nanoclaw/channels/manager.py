"""Runs the channels that the operator added, and follows changes to them."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from functools import partial

from nanoclaw.channels import kinds
from nanoclaw.channels.drafts import Drafts
from nanoclaw.channels.inbox import HostInbox
from nanoclaw.channels.listener import Listener
from nanoclaw.channels.platform import PlatformChannel
from nanoclaw.channels.status_reactions import StatusReactions
from nanoclaw.channels.storage import LINKING, link_lock, secrets_of, setup_for
from nanoclaw.core.channels.connections import first_of
from nanoclaw.core.channels.protocol import Channel
from nanoclaw.core.errors import DiskFullError, UserError
from nanoclaw.core.host import Host
from nanoclaw.core.store import channel_health, channels
from nanoclaw.core.store.channels import Added
from nanoclaw.core.supervisor import TaskSet

log = logging.getLogger(__name__)

REREAD_SECONDS = 60


class Platforms:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._vault = host.vault
        self._channels = host.channels
        self._listener = host.provide(Listener(host.settings, host.clock))
        self._reactions = StatusReactions(host)
        self._running = TaskSet[tuple[int, str]](host.supervisor, "channel")
        self._rereads: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def reread_secrets(self) -> None:
        for event in self._rereads.values():
            event.set()

    def add(self, channel: Channel) -> None:
        """Run a channel that is not in the store, for as long as the host runs."""
        self._host.supervisor.spawn(f"channel {channel.name}", lambda: self._connect(channel))

    def has_news(self) -> bool:
        """Bring the reactions up to date, and return whether channels were added or removed."""
        if self._running.tasks:
            self._reactions.on_change()
        return channels.ids(self._db) != {added_id for added_id, _ in self._running.tasks}

    async def follow_store(self) -> None:
        """Stop the channels that are gone, and only then start the new ones, so that none runs twice at once."""
        while gone := [key for key in self._running.tasks if key[0] not in channels.ids(self._db)]:
            name = gone[0][1]
            if not channels.find(self._db, name):
                await self._reactions.leave(name)
            await self._running.stop(gone[0])
            with suppress(DiskFullError):  # `ncl channels remove` waits for this.
                await self._db.write(partial(channel_health.forget, self._db, name), durable=False)
        for added in channels.every(self._db):
            self._running.start((added.id, added.name), partial(self._run_added, added))

    async def _connect(self, channel: Channel) -> None:
        receive, connected = self._host.router.receive, self._channels.connected
        inbox = HostInbox(
            self._db,
            self._clock,
            self._vault,
            self._listener,
            channel,
            receive,
            connected,
            self._host.settings,
            self._host.changed,
        )
        await self._channels.supervise(channel, inbox)

    async def _run_added(self, added: Added) -> None:
        while link_lock(self._home, added.name).held():
            self._channels.report(added.name, LINKING)
            await self._clock.sleep(1)
        self._channels.report(added.name, "starting")
        while True:
            await self._run_once(added)

    async def _run_once(self, added: Added) -> None:
        """Run a channel until it must be built anew. A rendered secret may come late, or be replaced."""
        try:
            secrets = secrets_of(self._vault, added.name)
            channel = await self._build(added, secrets)
        except Exception as error:
            problem = self._vault.redact(str(error) if isinstance(error, UserError) else repr(error))
            log.warning("Channel %s cannot start: %s", added.name, problem)
            self._channels.report(added.name, problem)
            self._channels.alarm(added.name, problem)
            await self._clock.sleep(REREAD_SECONDS)
        else:
            await first_of(self._connect(channel), self._until_replaced(added, secrets))

    async def _until_replaced(self, added: Added, secrets: dict[str, str]) -> None:
        """Return once a secret has changed. A channel that was saved anew or removed is left to `follow_store`."""
        while True:
            await self._clock.sleep(REREAD_SECONDS, self._rereads[added.name])
            with suppress(UserError, OSError):  # A file that cannot be read is no reason to stop what works.
                if secrets_of(self._vault, added.name) != secrets and added.id in channels.ids(self._db):
                    return

    async def _build(self, added: Added, secrets: dict[str, str]) -> PlatformChannel:
        kind = await asyncio.to_thread(kinds.load, added.kind)
        values = added.settings | secrets
        if missing := [each.prompt for each in kind.fields if each.name not in values and each.default is None]:
            raise UserError(f"The vault does not have {missing[0]}.")
        defaults = {each.name: each.default for each in kind.fields if each.default is not None}
        channel = kind(setup_for(self._home, self._db, self._clock, added.name, defaults | values))
        if (reaches := channel.traits.reaches_strangers) != added.reaches_strangers:
            self._db.write_soon(lambda: channels.set_reaches_strangers(self._db, added.name, reaches))
        return channel


def start(host: Host) -> None:
    platforms = host.provide(Platforms(host))
    host.supervisor.on_command(platforms.reread_secrets)
    Drafts(host).start()
    host.supervisor.schedule("channels", platforms.follow_store, every=3600, due=platforms.has_news)
