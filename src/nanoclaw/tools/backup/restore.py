"""Makes a home from a backup, whole or not at all."""

import gzip
import io
import os
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

import msgspec
from cryptography.fernet import Fernet, InvalidToken

from nanoclaw.core.errors import DatabaseFaultError, InvalidError, RefusedError, UsageError
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store.database import Database, migration_scripts
from nanoclaw.core.store.file_lock import UpdateLock
from nanoclaw.core.store.integrity import UNFINISHED_RESTORE, DatabaseFile, find_damage
from nanoclaw.core.vault import Vault
from nanoclaw.support.progress import Progress
from nanoclaw.tools.backup.contents import ATTACHMENTS, HOSTS_OWN, SECRET, SET_ASIDE, TO_DO, matches
from nanoclaw.tools.backup.format import FORMAT, HOME, MANIFEST, SEALED, Manifest, cipher
from nanoclaw.tools.backup.set_aside import move, new_folder
from nanoclaw.tools.update.update import no_host

STAGE = ".restoring"
MAX_MANIFEST_BYTES = 2**20
# A repair replaces these and most of data/. The operator's other files, such as .git, stay as they are.
REPLACED = ("nanoclaw.toml", "groups", "memory", "skills", "checks", TO_DO)
STAYING = (
    *(f"data/{name}" for name in ("models", "runtime", "harnesses", "logs", "reserve", "host.bell", "*.lock")),
    *("data/tmp-restore", "data/lost+found", f"data/{UNFINISHED_RESTORE}", SET_ASIDE),
)


def needs_repair(home: Home) -> bool:
    """Whether this is a home whose database is missing, empty or damaged."""
    file = DatabaseFile(home.database)
    try:
        file.verify(thorough=True)
        if file.inode() is None:
            return home.settings.exists()
        Database(home.database).close()
    except DatabaseFaultError:
        return True
    return False


@contextmanager
def staged_over(home: Home, now: datetime, say: Callable[[str], None]) -> Iterator[Home]:
    """Yield a home to fill, which then takes the place of one that needs repair. A running host waits meanwhile."""
    home.create()
    stage = Home(home.data / "tmp-restore/home")
    with UpdateLock(home.data).hold(), no_host(home, say):
        remove_tree(stage.root.parent)
        stage.root.mkdir(parents=True)
        try:
            yield stage
            _exchange(home, stage, aside := new_folder(home, now))
            say(f"What was here before is now in {aside}. Delete that once you have all that you need from it.")
        finally:
            remove_tree(stage.root.parent)


def keep_secrets(home: Home, stage: Home) -> None:
    """Copy the secrets of the home under repair, if the backup brought none."""
    if not Vault(stage).path.exists():
        for path in [path for pattern in SECRET for path in home.root.glob(pattern)]:
            copy = shutil.copytree if path.is_dir() else shutil.copy
            copy(path, stage.root / path.relative_to(home.root))


def _exchange(home: Home, stage: Home, aside: Path) -> None:
    """Swap the files. The database goes first and comes last, so that a restore cut short can be run again."""
    (unfinished := home.data / UNFINISHED_RESTORE).touch()
    (aside / "data").mkdir()
    data = [path for path in home.data.iterdir() if not matches(f"data/{path.name}", STAYING)]
    for path in [*sorted(data, key=lambda path: path != home.database), *(home.root / name for name in REPLACED)]:
        if os.path.lexists(path):
            move(path, aside / path.relative_to(home.root))
    for path in sorted([*stage.root.iterdir(), *stage.data.iterdir()], key=lambda path: path == stage.database):
        place = home.root / path.relative_to(stage.root)
        if not os.path.lexists(place) or (path.is_dir() and place.is_dir() and not any(place.iterdir())):
            move(path, place)
    unfinished.unlink()


@contextmanager
def staged(home: Home) -> Iterator[Home]:
    """Yield a home to fill. It lies inside the empty one, which may be a mount point, and moves up if all goes well."""
    existed, stage = home.root.exists(), Home(home.root / STAGE)
    if existed and {path.name for path in home.root.iterdir()} - {STAGE, "lost+found"}:
        raise RefusedError(f"{home.root} is not empty. Move it away, or set NANOCLAW_HOME to a new folder.")
    remove_tree(stage.root)
    stage.root.mkdir(mode=0o700, parents=True)
    try:
        yield stage
        home.root.chmod(0o700)
        for path in sorted(stage.root.iterdir(), key=lambda path: path == stage.settings):  # It says "set up".
            path.rename(home.root / path.name)
    finally:
        remove_tree(stage.root)
        if not existed and not home.settings.exists():
            remove_tree(home.root)


def unpack(path: Path, home: Home, passphrase: Callable[[], str] | None, progress: Progress) -> Manifest:
    """Unpack a backup. `passphrase` is asked only if there are secrets. With None they are left out."""
    size, files = path.stat().st_size, _Files(home.root)
    try:
        with path.open("rb") as file, gzip.open(file) as packed, tarfile.open(fileobj=packed, mode="r|") as archive:
            members = iter(archive)
            manifest = _manifest(archive, next(members, None))
            key = _key(manifest, passphrase)
            for member in members:
                if member.name != SEALED:
                    files.extract(archive, member)
                elif key:
                    with tarfile.open(fileobj=io.BytesIO(key.decrypt(_content(archive, member).read()))) as secrets:
                        for secret in secrets:
                            files.extract(secrets, secret)
                progress(file.tell(), size)
            while packed.read(2**20):  # Its checksum comes last.
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError, InvalidToken, msgspec.DecodeError) as error:
        cause = str(error) or "its secrets were altered"
        raise InvalidError(f"{path} is cut short, damaged or not a backup ({cause}). Nothing was restored.") from None
    if not (home.settings.is_file() and home.database.is_file()):
        raise InvalidError(f"{path} holds no settings or no database. Nothing was restored.")
    if find_damage(home.database):
        raise InvalidError(f"The database in {path} is damaged. Try an earlier backup. Nothing was restored.")
    return manifest


def _manifest(archive: tarfile.TarFile, member: tarfile.TarInfo | None) -> Manifest:
    if not member or member.name != MANIFEST or member.size > MAX_MANIFEST_BYTES:
        raise tarfile.ReadError("it has no manifest")
    fields = msgspec.json.decode(_content(archive, member).read(), type=dict[str, object])
    for name, known in (("format", FORMAT), ("database_format", max(migration_scripts()))):
        if msgspec.convert(fields.get(name), int) > known:  # Before the rest, which a newer one may have changed.
            raise RefusedError("This backup was made by a newer NanoClaw. Upgrade to restore it.")
    return msgspec.convert(fields, Manifest)


def _key(manifest: Manifest, passphrase: Callable[[], str] | None) -> Fernet | None:
    if not (manifest.seal and passphrase):
        return None
    if not (words := passphrase()):
        raise UsageError("This backup holds secrets. Give its passphrase on standard input, or add --without-secrets.")
    key = cipher(words, manifest.seal.salt)
    try:
        key.decrypt(manifest.seal.proof)
    except InvalidToken:
        raise RefusedError("The passphrase is wrong. If it is lost, add --without-secrets.") from None
    return key


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    if not (member.isfile() and (content := archive.extractfile(member))):
        raise tarfile.ReadError(f"{member.name} is not a file")
    return content


class _Files:
    """The writer of a backup's files.

    tarfile's own filters would refuse the links that agents rightly have, such as a virtual environment's.

    Here a link may point anywhere, because nothing is ever made through one: a member's folder must be one that we
    made, and its own name must be free.
    """

    def __init__(self, root: Path) -> None:
        self._folders = {HOME: root}
        self._attachments: dict[str, Path] = {}

    def extract(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        folder, _, leaf = member.name.rpartition("/")
        name = member.name.removeprefix(f"{HOME}/")
        unsafe = RefusedError(f"This backup has an unsafe member, {member.name[:200]!r}. Nothing was restored.")
        if folder not in self._folders or leaf in ("", ".", "..") or "\0" in leaf + member.linkname:
            raise unsafe
        path = self._folders[folder] / leaf
        try:
            if member.isdir():
                path.mkdir(member.mode & 0o777 | 0o700)
                self._folders[member.name] = path
            elif member.issym() and not matches(name.casefold(), HOSTS_OWN):
                path.symlink_to(member.linkname)
            elif member.islnk() and member.linkname in self._attachments:
                path.hardlink_to(self._attachments[member.linkname])
            elif member.isfile():
                with path.open("xb") as file:
                    os.fchmod(file.fileno(), member.mode & 0o777 | 0o400)
                    shutil.copyfileobj(_content(archive, member), file)
                with suppress(OverflowError, ValueError):
                    os.utime(path, (member.mtime, member.mtime))
                if matches(name, ATTACHMENTS):
                    self._attachments[member.name] = path
            else:
                raise unsafe
        except FileExistsError:
            raise unsafe from None
