"""Our own code as a sandbox sees it, at layout.RUNTIME: the runner, the protocol and `ncl`, and none of the host's."""

import hashlib
import importlib.util
import os
import py_compile
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nanoclaw.core.home import PACKAGE
from nanoclaw.core.sandbox.inside import OWN_ETC, SHARED_PACKAGES
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.sandbox.spec import Mount
from nanoclaw.drivers import seccomp
from nanoclaw.drivers.interpreter import PYTHON
from nanoclaw.protocol import layout

RUNNER = f"{layout.RUNTIME}/libexec/runner"
FORKER = f"{layout.RUNTIME}/libexec/forker"
RELAY = f"{layout.RUNTIME}/libexec/relay"
POD_STREAMS = f"{layout.RUNTIME}/libexec/pod-streams"

# -I keeps the working folder, HOME and PYTHON* variables out of our imports, and no variable of ours is needed.
LAUNCHER = f"""#!{PYTHON} -IS
import gc, runpy, sys
gc.set_threshold(20_000)  # Collecting while modules load only slows the start.
sys.path.append("{layout.RUNTIME}/lib")
runpy.run_module("{{module}}", run_name="__main__")
"""
# The host's own pip is hidden with its other packages, but most Pythons come with a wheel of it.
PIP = f"""#!{PYTHON}
import glob, runpy, sys, sysconfig
for folder in (sysconfig.get_path("stdlib") + "/ensurepip/_bundled", "/usr/share/python-wheels"):
    sys.path += glob.glob(folder + "/pip-*.whl")
runpy.run_module("pip", run_name="__main__")
"""
# For a sandbox whose PYTHONUSERBASE is elsewhere. Python runs it from SITE, except in a virtual environment.
USE_SHARED_PACKAGES = f"""import site, sysconfig
site.addsitedir(sysconfig.get_path("purelib", "posix_user", {{"userbase": "{SHARED_PACKAGES}"}}))
"""


def runtime_files(package: Path = PACKAGE) -> dict[str, bytes]:
    sources = [package / "__init__.py"]
    for folder in ("protocol", "runner"):
        sources += (path for path in (package / folder).rglob("*") if path.suffix in (".py", ".md"))
    return {
        "bin/ncl": LAUNCHER.format(module="nanoclaw.runner.ncl").encode(),
        "libexec/runner": LAUNCHER.format(module="nanoclaw.runner").encode(),
        "libexec/forker": LAUNCHER.format(module="nanoclaw.runner.forker").encode(),
        "libexec/relay": LAUNCHER.format(module="nanoclaw.runner.relay").encode(),
        "libexec/pod-streams": LAUNCHER.format(module="nanoclaw.runner.pod_streams").encode(),
        "bin/pip": PIP.encode(),
        "bin/pip3": PIP.encode(),
        "site/usercustomize.py": USE_SHARED_PACKAGES.encode(),
        **{f"etc/{name}": text.encode() for name, text in OWN_ETC.items()},
        **{f"lib/nanoclaw/{path.relative_to(package)}": path.read_bytes() for path in sources},
    }


def relay_files() -> dict[str, bytes]:
    """Return the runtime's files with the system call filters, which the relay loads itself."""
    return runtime_files() | {f"seccomp/{name}": seccomp.program(each) for name, each in seccomp.MACHINES.items()}


class Runtime:
    """A folder named after its content, so that an upgrade never changes the code under a running sandbox."""

    def __init__(self, parent: Path, files: Mapping[str, bytes]) -> None:
        digest = hashlib.sha256(importlib.util.MAGIC_NUMBER)
        for name, content in sorted(files.items()):
            digest.update(f"{name}\0{len(content)}\0".encode() + content)
        self.folder = parent / digest.hexdigest()[:16]
        self._files = files

    def install(self) -> None:
        """Write the files. The folder appears whole or not at all, however many processes try at once."""
        if self.folder.is_dir():
            return
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self.folder.parent, prefix=".draft"))
        try:
            self._fill(draft)
            draft.rename(self.folder)
        except OSError:
            if not self.folder.is_dir():
                raise
        finally:
            remove_tree(draft)

    def mounts(self) -> list[Mount]:
        """Return the mounts by which a container or a pod gets the runner, and our files of /etc."""
        own_etc = (Mount(self.folder / "etc" / name, f"/etc/{name}") for name in OWN_ETC)
        return [Mount(self.folder, layout.RUNTIME), *own_etc]

    def _fill(self, draft: Path) -> None:
        for name, content in self._files.items():
            path = draft / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if path.suffix == ".py":
                py_compile.compile(
                    str(path),
                    # Spelled out, since the host may keep its own compiled files elsewhere.
                    cfile=str(path.parent / "__pycache__" / f"{path.stem}.{sys.implementation.cache_tag}.pyc"),
                    dfile=f"{layout.RUNTIME}/{name}",
                    optimize=0,
                    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
                )
        for path in (draft, *draft.rglob("*")):
            path.chmod(0o755 if path.is_dir() or path.parent.name in ("bin", "libexec") else 0o644)
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)  # A copy torn by a power cut would never be made again.
            finally:
                os.close(descriptor)
