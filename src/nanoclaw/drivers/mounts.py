"""Make a spec's folders ready on the host. Shared by all drivers."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.inside import HOME
from nanoclaw.core.sandbox.safe_dir import SafeDir
from nanoclaw.core.sandbox.spec import Mount, SandboxError, Spec, enclosing
from nanoclaw.drivers.mount_rules import check_folder
from nanoclaw.protocol import layout

_EXTRA = PurePosixPath(layout.EXTRA).parts


def prepare_mounts(spec: Spec, home: Home) -> list[Mount]:
    """Make every folder that lies within a mount, so that no driver follows a link there. Outer mounts come first."""
    mounts = sorted(spec.mounts, key=lambda mount: len(PurePosixPath(mount.target).parts))
    writable = [(each.source, each.source.parts) for each in mounts if each.writable]
    for index, mount in enumerate(mounts):
        if PurePosixPath(mount.target).parts[: len(_EXTRA)] == _EXTRA:
            check_folder(mount.source, home.root, writable=mount.writable, thorough=False)
        names = mount.source.parts
        for outer, above in writable:
            if names != above and names[: len(above)] == above:
                SafeDir(outer).make_folder("/".join(names[len(above) :]))
        if not mount.source.is_dir():
            raise SandboxError(f"The folder {mount.source} for {mount.target} is missing. Make it, or put it back.")
        _make(mount.target, mounts[:index])
    for path in (HOME, spec.workdir):
        if (outer_mount := enclosing(path, mounts)) and outer_mount.writable:
            _make(path, mounts)
    return mounts


def _make(path: str, mounts: Sequence[Mount]) -> None:
    if outer := enclosing(path, mounts):
        SafeDir(outer.source).make_folder(str(PurePosixPath(path).relative_to(outer.target)))
