"""Secrets, encrypted at rest."""

import base64
import hmac
import html
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from nanoclaw.core.errors import InvalidError, UserError
from nanoclaw.core.home import Home, read_text, replace_file
from nanoclaw.core.store.file_lock import FileLock
from nanoclaw.core.text import REDACTED

MIN_REDACTED_LENGTH = 8
MAX_VALUE_BYTES = 16 * 1024

Entries = dict[str, str | dict[str, str]]  # A value, or {"file": PATH}.


class Vault:
    """One encrypted file, replaced whole, so that readers need no lock. Writers in any process take turns."""

    def __init__(self, home: Home) -> None:
        self.path = home.data / "vault"
        self.key_path = home.data / "vault.key"
        self._agent_folders = (home.groups, home.sessions, home.work)
        self._opened: tuple[bytes, Entries] = (b"", {})
        self._seen: frozenset[str] = frozenset()
        self._spellings: list[str] = []

    def get(self, name: str) -> str | None:
        entry = self._read().get(name)
        return self._rendered(Path(entry["file"])) if isinstance(entry, dict) else entry

    def file_of(self, name: str) -> Path | None:
        entry = self._read().get(name)
        return Path(entry["file"]) if isinstance(entry, dict) else None

    def names(self) -> list[str]:
        return sorted(self._read())

    def set(self, name: str, value: str) -> None:
        self.update({name: value})

    def set_file(self, name: str, path: Path) -> None:
        """Tie a secret to a file.

        The value is whatever the file holds when it is needed. Links stay links: renderers swap them.
        """
        path = path.absolute()
        real = Path(os.path.realpath(path))  # `resolve` raises on a loop of links.
        if any(each.is_relative_to(folder) for folder in self._agent_folders for each in (path, real)):
            raise InvalidError(f"{path} is where an agent can reach it. Have it rendered somewhere else.")
        self._rendered(path)
        with self._editing() as secrets:
            secrets[name] = {"file": str(path)}

    def delete(self, name: str) -> None:
        self.update({name: None})

    def update(self, changes: Mapping[str, str | None]) -> None:
        """Change several secrets, all or none. None deletes one."""
        with self._editing() as secrets:
            for name, value in changes.items():
                if value is None:
                    secrets.pop(name, None)
                else:
                    secrets[name] = value

    def redact(self, text: str) -> str:
        """Hide every value that this process has seen in the vault. Never raises, since errors pass through here."""
        for spelling in self.spellings():
            text = text.replace(spelling, REDACTED)
        return text

    def spellings(self) -> list[str]:
        """Return the ways in which a text may hold a value that this process has seen in the vault, longest first."""
        with suppress(UserError, OSError):
            for entry in self._read().values():
                if isinstance(entry, dict):
                    with suppress(UserError):
                        self._rendered(Path(entry["file"]))
        return self._spellings

    def fingerprint(self, value: str) -> str:
        """Return a digest that shows when a value changes, and from which it cannot be guessed without the key."""
        return hmac.digest(self.key_path.read_bytes(), value.encode(errors="replace"), "sha256").hex()

    def _rendered(self, path: Path) -> str:
        try:
            value = read_text(path).strip() if path.is_file() and path.stat().st_size <= MAX_VALUE_BYTES else ""
        except OSError as error:
            raise InvalidError(f"{path} cannot be read: {error.strerror}.") from None
        if not (value and value.isprintable()):
            raise InvalidError(f"{path} must be a file that holds only the secret, on one line. See what renders it.")
        self._remember([value])
        return value

    def _read(self) -> Entries:
        # The bytes are compared, because two quick writes can leave the same size, time and inode.
        try:
            with io.FileIO(self.path) as file:  # Unbuffered, as this is done for every text that passes.
                sealed = file.readall()
        except FileNotFoundError:
            return {}
        known, secrets = self._opened
        if not sealed or sealed != known:
            secrets = self._decrypt(sealed)
            self._remember(_worth_hiding(secrets))
            self._opened = (sealed, secrets)
        return secrets

    def _remember(self, entries: Iterable[object]) -> None:
        values = {entry for entry in entries if isinstance(entry, str) and len(entry) >= MIN_REDACTED_LENGTH}
        if values <= self._seen:
            return
        self._seen |= values
        spellings = {spelling for value in self._seen for spelling in _spellings_of(value)}
        # Longest first, or a value that holds another would be left half visible.
        self._spellings = sorted(spellings, key=len, reverse=True)

    def _decrypt(self, sealed: bytes) -> Entries:
        from cryptography.fernet import Fernet, InvalidToken

        remedy = f"Restore both from a backup, or delete {self.path} and {self.key_path} and enter your keys again."
        try:
            return dict(json.loads(Fernet(self.key_path.read_bytes()).decrypt(sealed)))
        except FileNotFoundError:
            raise UserError(f"The vault cannot be opened: its key file is missing. {remedy}") from None
        except (InvalidToken, ValueError):
            raise UserError(f"The vault cannot be opened: it is damaged, or its key file is wrong. {remedy}") from None

    @contextmanager
    def _editing(self) -> Iterator[Entries]:
        from cryptography.fernet import Fernet

        with FileLock(self.path.with_suffix(".lock")).hold(wait=True):
            if self.path.exists():
                secrets = self._decrypt(self.path.read_bytes())
            else:
                secrets = {}
                replace_file(self.key_path, Fernet.generate_key())
            yield secrets
            replace_file(self.path, Fernet(self.key_path.read_bytes()).encrypt(json.dumps(secrets).encode()))
            self._remember(_worth_hiding(secrets))


def _spellings_of(value: str) -> tuple[str, ...]:
    raw = value.encode(errors="replace")
    encoded = base64.b64encode(raw[: len(raw) // 3 * 3]).decode()  # The last group depends on what follows it.
    return value, quote(raw, safe=""), json.dumps(value)[1:-1], html.escape(value, quote=False), encoded


def _worth_hiding(entries: Entries) -> Iterator[object]:
    """Yield the values that must be redacted.

    People give a server that needs no key one such as "anything". Hiding that would cut the word from every chat.
    """
    for name, entry in entries.items():
        if not (name.startswith("model/") and isinstance(entry, str) and re.fullmatch(r"[a-z_-]{0,12}", entry)):
            yield entry
