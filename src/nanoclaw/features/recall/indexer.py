"""The host's background work on the archive."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL
from datetime import timedelta

from nanoclaw.core.host import Host
from nanoclaw.core.supervisor import on_thread
from nanoclaw.core.vault import Vault
from nanoclaw.features.recall.store import live, mirror
from nanoclaw.features.recall.store.archive import Archive
from nanoclaw.features.recall.store.meaning import Meaning

PAUSE_SECONDS = 30
SYNC_EVERY = timedelta(hours=1)


class ArchiveIndexer:
    def __init__(self, host: Host) -> None:
        self._home = host.home
        self._db = host.db
        self._clock = host.clock
        self._settings = host.settings

    async def archive(self) -> None:
        if live.is_behind(self._db):
            zone = self._settings.current().zone
            await on_thread(self._home.database, lambda db: live.catch_up(Archive(db, Vault(self._home), zone)))

    async def embed(self) -> None:
        while (model := Meaning.of(self._home)) and model.is_behind(self._db):
            await on_thread(self._home.database, model.embed_more)

    async def sync(self) -> None:
        """Sync the sources, each in a process: one may wait for hours on a rate limit, and must not hold up the host's
        exit.
        """
        while source := mirror.next_to_sync(self._db, self._clock.now() - SYNC_EVERY):
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-I",
                "-m",
                "nanoclaw",
                "sources",
                "sync",
                source.name,
                env=os.environ | {"NANOCLAW_HOME": str(self._home.root)},
                stdin=DEVNULL,
                stdout=DEVNULL,
            )
            try:
                await process.wait()
            finally:
                if process.returncode is None:
                    process.kill()
                    await process.wait()
            await self._db.writable()
            self._db.update("sources", source.id, tried_at=self._clock.now())


def start(host: Host) -> None:
    indexer = ArchiveIndexer(host)
    for name, step in {"archive": indexer.archive, "embeddings": indexer.embed, "sources": indexer.sync}.items():
        host.supervisor.schedule(name, step, every=PAUSE_SECONDS, first_after=PAUSE_SECONDS)
