"""Files on their way between a sandbox and the home's stored files."""

import uuid
from collections.abc import Sequence
from pathlib import PurePosixPath

from nanoclaw.core.errors import InvalidError
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.sandbox.safe_dir import SafeDir
from nanoclaw.core.sandbox.spec import Mount, enclosing
from nanoclaw.core.store.messages import StoredFile
from nanoclaw.protocol import layout


def locate(path: str, mounts: Sequence[Mount]) -> tuple[SafeDir, str]:
    """Return where the host finds what a sandbox sees at `path`."""
    mount = enclosing(path, sorted(mounts, key=lambda each: len(each.target)))
    if not (mount and mount.target.startswith("/workspace/")):
        raise InvalidError(
            f"{path[:200]!r}: give a whole path that begins with /workspace/, such as {layout.SESSION}/."
        )
    return SafeDir(mount.source), str(PurePosixPath(path).relative_to(mount.target))


def store_file(home: Home, name: str, content: bytes) -> StoredFile:
    file = StoredFile(uuid.uuid4().hex, name)
    replace_file(home.files / file.key, content)
    return file
