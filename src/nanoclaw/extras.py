"""Optional parts, installed into the running environment when they are first wanted."""

import importlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata, util
from pathlib import Path

from packaging.requirements import Requirement

from nanoclaw.core.errors import NotFoundError, UserError

DISTRIBUTION = "nanoclaw-py"
PINS = Path(__file__).with_name("pins.txt")
# The optional parts that a system cannot have, since a library of theirs is not published for it.
UNAVAILABLE = {("Darwin", "x86_64"): ("documents", "embeddings", "local", "speech", "voice")}


def version() -> str:
    return metadata.version(DISTRIBUTION)


def names() -> list[str]:
    return metadata.metadata(DISTRIBUTION).get_all("Provides-Extra", [])


def installed(extra: str) -> bool:
    return all(_is_met(requirement) for requirement in _requirements(extra))


def versions(extra: str) -> str:
    return ", ".join(f"{each.name} {metadata.version(each.name)}" for each in _requirements(extra))


def require(extra: str) -> None:
    """Install the extra if it is missing, as it also is after a restore on another machine."""
    if not installed(extra):
        install(extra)


def install(extra: str, *, newest: bool = False) -> None:
    """Install the extra's requirements and never this distribution: on an index its name may be a stranger's.

    With `newest` the pins are left out. What those libraries depend on changes only as far as they need it to.
    """
    if not _requirements(extra):
        return
    if extra in UNAVAILABLE.get((platform.system(), platform.machine()), ()):
        raise UserError(
            f"The optional part '{extra}' needs a library that is not published for a Mac with an Intel processor. "
            "To have it, run NanoClaw on Linux, which may be in a virtual machine on this Mac."
        )
    if not os.access(sysconfig.get_path("purelib"), os.W_OK):
        raise UserError(
            f"The optional part '{extra}' cannot be added, since {sys.prefix} is read-only. If this is a container, "
            f"build its image again with {extra} in the argument EXTRAS."
        )
    command = installer()
    if newest and command[0] == sys.executable:
        command += ["--upgrade"]
    elif newest:  # uv's --upgrade would move everything.
        command += [f"--upgrade-package={each.name}" for each in _requirements(extra)]
    wanted = [str(requirement) for requirement in _requirements(extra)]
    print(f"Installing the optional part '{extra}': {', '.join(wanted)}", file=sys.stderr, flush=True)
    _run(extra, [*command, *wanted], pinned=not newest)
    importlib.invalidate_caches()


def install_for_linux(extra: str, folder: Path, python: str, machine: str) -> None:
    """Unpack the extra's wheels for another Python, such as "3.13" on "aarch64". None of their code runs here."""
    command = [word for word in installer() if word != "--compile-bytecode"]
    if "--python" in command:
        command += ["--python-platform", f"{machine}-manylinux_2_31", "--link-mode", "copy"]
    else:
        command += [f"--platform=manylinux{tag}_{machine}" for tag in ("_2_31", "_2_28", "_2_27", "_2_24", "2014")]
    options = ["--target", str(folder), "--python-version", python, "--only-binary", ":all:"]
    _run(extra, [*command, *options, *map(str, _requirements(extra))])


def _run(extra: str, command: list[str], *, pinned: bool = True) -> None:
    result = subprocess.run(
        [*command, "--constraint", PINS.name] if pinned else command,
        cwd=PINS.parent,  # uv splits the path of a constraints file at spaces.
        env={"UV_SYSTEM_CERTS": "true", **os.environ},
        stdin=subprocess.DEVNULL,
        stdout=sys.__stderr__,
    )
    if result.returncode:
        raise UserError(f"The optional part '{extra}' could not be installed; the cause is above. Mend it and retry.")


def _requirements(extra: str) -> list[Requirement]:
    distribution = metadata.distribution(DISTRIBUTION)
    known = distribution.metadata.get_all("Provides-Extra", [])
    if extra not in known:
        raise NotFoundError(f"There is no optional part '{extra}'. There are: {', '.join(known)}.")
    found = []
    for requirement in map(Requirement, distribution.requires or []):
        marker, requirement.marker = requirement.marker, None
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            found.append(requirement)
    return found


def _is_met(requirement: Requirement) -> bool:
    try:
        package = metadata.distribution(requirement.name)
    except metadata.PackageNotFoundError:
        return False
    # What `name[extra]` adds to `name` shows only in that package's own metadata.
    added = (
        inner
        for extra in requirement.extras
        for inner in map(Requirement, package.requires or [])
        if inner.marker and inner.marker.evaluate({"extra": extra})
    )
    return requirement.specifier.contains(package.version, prereleases=True) and all(map(_is_met, added))


def installer() -> list[str]:
    if uv := shutil.which("uv", path=sysconfig.get_path("scripts")) or shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode"]
    if util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    raise UserError(f"Neither uv nor pip is there to install into {sys.prefix}. Install uv and retry.")
