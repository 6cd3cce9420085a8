"""Whether each mounted folder is still there, and safe."""

from collections.abc import Iterator
from pathlib import Path

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import UserError
from nanoclaw.core.health import Check, Finding
from nanoclaw.drivers.mount_rules import check_folder
from nanoclaw.features.mounts import store as mounts


def _mounts(call: Call) -> Iterator[Finding]:
    for mount in mounts.every(call.db):
        try:
            check_folder(Path(mount.path), call.home.root, writable=mount.writable, thorough=False)
            yield Finding(f"mount {mount.name}", True, mount.path)
        except UserError as error:
            yield Finding(f"mount {mount.name}", False, str(error))


CHECKS: tuple[Check, ...] = (_mounts,)
