"""Writes a backup while the host runs."""

import gzip
import hashlib
import io
import os
import stat
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from nanoclaw import extras
from nanoclaw.core.agents.folder import AgentFolder
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.settings import SettingsFile
from nanoclaw.core.store import agents
from nanoclaw.core.store.database import Database, copy_database
from nanoclaw.core.vault import Vault
from nanoclaw.support.progress import Problems, Progress
from nanoclaw.tools.backup.contents import ATTACHMENTS, DATABASE, LAST_BACKUP, SECRET, Entry, matches, walk
from nanoclaw.tools.backup.drafts import BackupDrafts
from nanoclaw.tools.backup.format import FORMAT, HOME, MANIFEST, SEALED, Manifest, Seal, cipher

BESIDE_A_DATABASE = (".db-wal", ".db-shm", ".db-journal")


class Backup:
    def __init__(self, home: Home, db: Database, vault: Vault, progress: Progress) -> None:
        self._home = home
        self._db = db
        self._vault = vault
        self._progress = progress
        self._bytes = 0
        self._attachments: dict[tuple[int, int, int], str] = {}
        self.skipped = Problems()

    def write(self, path: Path, passphrase: str, now: datetime) -> None:
        """Write the archive. An earlier file at `path` stays until the new one is whole and checked.

        With no passphrase, secrets are left out.
        """
        if path.parent.resolve().is_relative_to(self._home.root):
            raise RefusedError(f"{path} is inside the home that it is to save. Name a file elsewhere.")
        self._require_restorable(path)
        salt = os.urandom(16)
        key = cipher(passphrase, salt) if passphrase else None
        manifest = self._manifest(now, Seal(salt, key.encrypt(b"")) if key else None)
        with (drafts := BackupDrafts(self._home)).beside(path) as draft:
            with _new_archive(draft) as archive:
                _add_bytes(archive, tarfile.TarInfo(MANIFEST), msgspec.json.encode(manifest))
                # The rows come first, since a file is always there before the row that names it.
                copy_database(self._home.database, snapshot := drafts.scratch / "snapshot")
                with tarfile.open(fileobj=(secret := io.BytesIO()), mode="w") as secrets:
                    self._add_files(archive, secrets if key else None, manifest, drafts.scratch)
                self._use_up_ids(snapshot)
                with snapshot.open("rb") as file:
                    self._add(archive, Entry(DATABASE, snapshot.stat(), file))
                if key:
                    _add_bytes(archive, tarfile.TarInfo(SEALED), key.encrypt(secret.getvalue()))
            if problem := _read_back(draft, snapshot):
                raise UserError(f"The new backup failed its check ({problem}), so {path} was left as it was.")
            draft.replace(path)
        replace_file(self._home.root / LAST_BACKUP, f"{now.isoformat(timespec='seconds')}\n".encode())

    def _require_restorable(self, path: Path) -> None:
        """Raise if a restore could not use this home's settings, or if an earlier backup may hold what it lacks."""
        SettingsFile(self._home.settings).read()
        for agent in agents.every(self._db) if path.exists() else ():
            if AgentFolder.of(self._home, agent.name).missing:
                raise RefusedError(
                    f"The folder of the agent {agent.name} is missing, and {path} may hold its last copy. "
                    "Bring it back first, as `ncl doctor` describes, or name a new file."
                )

    def _manifest(self, now: datetime, seal: Seal | None) -> Manifest:
        rendered = {name: self._vault.file_of(name) for name in self._vault.names()}
        return Manifest(
            format=FORMAT,
            database_format=self._db.value("PRAGMA user_version"),
            made_at=now,
            seal=seal,
            secrets={name: str(file) if file else None for name, file in rendered.items()},
            linked_channels=sorted({path.parent.name for path in self._home.data.glob("channels/*/*")}),
            extras=[name for name in extras.names() if extras.installed(name)],
        )

    def _add_files(
        self, archive: tarfile.TarFile, secrets: tarfile.TarFile | None, manifest: Manifest, scratch: Path
    ) -> None:
        # A secrets manager may have been told to render its files into the home.
        rendered = [Path(file).stat() for file in manifest.secrets.values() if file and Path(file).exists()]
        for entry in walk(self._home.root, lambda name, why: self.skipped.add(f"{name[:200]!r}: {why}")):
            hosts_secret = matches("/".join(entry.name.split("/")[:2]), SECRET)
            if not (hosts_secret or any(os.path.samestat(entry.status, each) for each in rendered)):
                self._add(archive, entry)
            elif secrets and hosts_secret and entry.file and entry.name.endswith(".db"):  # A channel has it open.
                copy_database(self._home.root / entry.name, copy := scratch / "channel")
                _add_bytes(secrets, _header(entry), copy.read_bytes())
            elif secrets and not entry.name.endswith(BESIDE_A_DATABASE):
                self._add(secrets, entry)

    def _add(self, archive: tarfile.TarFile, entry: Entry) -> None:
        header, status = _header(entry), entry.status
        identity = (status.st_dev, status.st_ino, status.st_mtime_ns)
        if entry.file and identity in self._attachments:  # A session's attachment is a hard link to a stored file.
            header.type, header.linkname = tarfile.LNKTYPE, self._attachments[identity]
        elif entry.file:
            header.size = status.st_size
            if status.st_nlink > 1 and matches(entry.name, ATTACHMENTS):
                self._attachments[identity] = header.name
        archive.addfile(header, _Padded(entry.file, self._count) if entry.file and header.isfile() else None)

    def _count(self, size: int) -> None:
        self._bytes += size
        self._progress(self._bytes, None)

    def _use_up_ids(self, snapshot: Path) -> None:
        """Raise the id counters past all that the files may name.

        Files were copied later than the rows, and may speak of later sessions and requests. After a restore those ids
        must not be given out again, or a new conversation would find another's transcript in its folder.
        """
        self._db.copy_sequences(snapshot)


class _Padded:
    """A file that shrinks while it is read still fills the length that its header gave."""

    def __init__(self, file: BinaryIO, count: Callable[[int], None]) -> None:
        self._file = file
        self._count = count

    def read(self, size: int = 0, /) -> bytes:
        self._count(size)
        return self._file.read(size).ljust(size, b"\0")


@contextmanager
def _new_archive(draft: Path) -> Iterator[tarfile.TarFile]:
    with draft.open("wb") as file:
        with gzip.GzipFile("", "wb", 3, file) as packed, tarfile.open(fileobj=packed, mode="w") as archive:
            yield archive
        file.flush()
        os.fsync(file.fileno())


def _read_back(draft: Path, snapshot: Path) -> str:
    """Read an archive to its end, and return what is wrong with it, or nothing."""
    with snapshot.open("rb") as file:
        checked = hashlib.file_digest(file, "sha256").digest()
    has_settings, stored = False, hashlib.sha256()
    try:
        with gzip.open(draft) as packed, tarfile.open(fileobj=packed, mode="r|") as archive:
            for member in archive:
                has_settings |= member.name == f"{HOME}/nanoclaw.toml"
                if member.name == f"{HOME}/{DATABASE}" and (content := archive.extractfile(member)):
                    while block := content.read(2**20):
                        stored.update(block)
            while packed.read(2**20):  # Its checksum comes last.
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        return str(error)
    return "" if has_settings and stored.digest() == checked else "its settings or its database did not arrive whole"


def _header(entry: Entry) -> tarfile.TarInfo:
    header = tarfile.TarInfo(f"{HOME}/{entry.name}")
    header.type = tarfile.REGTYPE if entry.file else tarfile.SYMTYPE if entry.target else tarfile.DIRTYPE
    header.mode, header.mtime = stat.S_IMODE(entry.status.st_mode), int(entry.status.st_mtime)
    header.linkname = entry.target
    return header


def _add_bytes(archive: tarfile.TarFile, header: tarfile.TarInfo, content: bytes) -> None:
    header.size = len(content)
    archive.addfile(header, io.BytesIO(content))
