"""Where the next release comes from, putting it in place, and putting the last one back."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Protocol

from packaging.utils import canonicalize_name

from nanoclaw import extras
from nanoclaw.core.errors import NotFoundError, RefusedError, UsageError, UserError
from nanoclaw.core.home import CHECKOUT
from nanoclaw.core.sandbox.safe_dir import remove_tree

STAMPS = ".venv/.installed*"


class StuckError(UserError):
    pass


class Release(Protocol):
    @property
    def name(self) -> str: ...

    def in_place(self) -> AbstractContextManager[None]:
        """Install it. If that or the block fails, the earlier release is put back, with no need of the network."""


def next_release(source: str | None) -> Release | None:
    """Find the next release, or None. It is never looked for on an index, where our name may be a stranger's."""
    if sys.prefix == sys.base_prefix:
        raise RefusedError("Only an installation in a virtual environment of its own can be updated and rolled back.")
    return _next_commit(source) if (CHECKOUT / "pyproject.toml").exists() else _next_package(source)


@dataclass(frozen=True)
class _Commit:
    name: str
    earlier: str

    @contextmanager
    def in_place(self) -> Iterator[None]:
        # The installer's record of what it did must go back with the packages, or it would skip a second try.
        stamps = {path: path.read_bytes() for path in CHECKOUT.glob(STAMPS)}
        with _environment_kept():
            try:
                _git("merge", "--ff-only", self.name)
                _run(CHECKOUT / "scripts/install.sh")
                yield
            except BaseException:
                for path in {*stamps, *CHECKOUT.glob(STAMPS)}:
                    path.write_bytes(stamps.get(path, b""))
                try:
                    _git("reset", "--keep", self.earlier)
                except UserError as error:
                    raise StuckError(f"The update failed, and {CHECKOUT} could not be put back. {error}") from None
                raise


def _next_commit(ref: str | None) -> Release | None:
    if not (CHECKOUT / ".git").exists() or Path(sys.prefix).resolve() != (CHECKOUT / ".venv").resolve():
        raise RefusedError(f"{CHECKOUT} can be updated only if it is a git clone, and ncl runs from its .venv.")
    if _git("status", "--porcelain", "--untracked-files=no"):
        raise RefusedError(f"{CHECKOUT} has changes that are not committed. Commit or stash them first.")
    _git("fetch", "--tags")
    here, wanted = _git("rev-parse", "HEAD"), _commit_of(ref)
    if (shared := _git("merge-base", here, wanted)) == wanted:
        return None
    if shared != here:
        raise RefusedError(f"{CHECKOUT} has commits of its own. Merge on another branch, and run `ncl update BRANCH`.")
    return _Commit(wanted[:12], here)


def _commit_of(ref: str | None) -> str:
    """Resolve a git reference. A branch that was never checked out here is known only under its remote's name."""
    for name in (ref, f"origin/{ref}") if ref else ("@{upstream}",):
        with suppress(UserError):
            return _git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    if ref:
        raise NotFoundError(f"The clone {CHECKOUT} has no tag or branch {ref!r}. `git tag` there lists the releases.")
    raise UsageError(f"The clone {CHECKOUT} follows no upstream branch. Name the release: `ncl update TAG`.")


@dataclass(frozen=True)
class _Package:
    name: str
    url: str

    @contextmanager
    def in_place(self) -> Iterator[None]:
        url = self.url.replace("git+file:///", "git+file://localhost/")  # Debian 12's pip wants a host in it.
        install, ours = extras.installer(), f"{extras.DISTRIBUTION} @ {url}"
        with _environment_kept():
            _run(*install, "--no-deps", "--force-reinstall", ours)  # This brings its pins.
            pinned = set(re.findall(r"(?m)^([\w.-]+)==", extras.PINS.read_text(encoding="utf-8")))
            present = {canonicalize_name(each.name) for each in metadata.distributions()}
            _run(*install, "--constraint", extras.PINS.name, ours, *sorted(pinned & present), cwd=extras.PINS.parent)
            yield


def _next_package(source: str | None) -> Release | None:
    if source and source.startswith("git+"):
        return _Package(source, source)
    if source and source.endswith(".whl") and (wheel := Path(source).expanduser().absolute()).is_file():
        return _Package(wheel.name, wheel.as_uri())
    origin = json.loads(metadata.distribution(extras.DISTRIBUTION).read_text("direct_url.json") or "{}")
    if source or "vcs_info" not in origin:
        raise UsageError("Name the release: a wheel's file, or a git URL such as git+https://HOST/PATH@TAG.")
    ref, here = origin["vcs_info"].get("requested_revision", "HEAD"), origin["vcs_info"]["commit_id"]
    found = _git("ls-remote", "--", origin["url"], ref, f"{ref}^{{}}").split()[::2]
    if not found or here in found:  # A commit names itself, and is not listed.
        return None
    return _Package(found[0][:12], f"git+{origin['url']}" + ("" if ref == "HEAD" else f"@{ref}"))


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Keep a copy of the environment, to roll back to.

    Installers replace files and never change one, so hard links keep every package as it was.
    """
    folders = [Path(sysconfig.get_path(name)) for name in ("purelib", "scripts")]
    spares = {folder: folder.with_name(f"{folder.name}.before-update") for folder in folders}
    try:
        for folder, spare in spares.items():
            remove_tree(spare)
            shutil.copytree(folder, spare, symlinks=True, copy_function=_link_or_copy)
        try:
            yield
        except BaseException:
            for folder, spare in spares.items():
                remove_tree(failed := folder.with_name(f"{folder.name}.failed"))
                folder.rename(failed)
                spare.rename(folder)
                remove_tree(failed)
            raise
    finally:
        for folder, spare in spares.items():
            if folder.exists():
                remove_tree(spare)


def _link_or_copy(source: str, spare: str) -> None:
    try:
        os.link(source, spare)
    except OSError:  # It is another user's, as after a run with sudo, or the file system has no hard links.
        shutil.copy2(source, spare)


def _git(*words: str) -> str:
    done = subprocess.run(["git", *words], cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`git {' '.join(words)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()


def _run(*command: str | Path, cwd: Path | None = None) -> None:
    env = {"UV_SYSTEM_CERTS": "true", **os.environ}
    if subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=sys.__stderr__).returncode:
        raise UserError("Its packages could not be installed; the cause is above.")
