"""The host's log: JSON lines in a file, and plain lines on the terminal. Secrets are cut out of both."""

import json
import logging
import logging.handlers
from datetime import UTC, datetime

from aiohttp.http import HttpProcessingError
from aiohttp.web import RequestPayloadError

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import DatabaseFaultError
from nanoclaw.core.vault import Vault

LOG_BYTES = 5 * 1024 * 1024
LOGS_KEPT = 3


class _Redacting(logging.Formatter):
    def __init__(self, vault: Vault) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._vault = vault

    def format(self, record: logging.LogRecord) -> str:
        return self._vault.redact(super().format(record))


class _JsonLines(_Redacting):
    """Formats a record as JSON. What a log call passes as `extra` becomes fields."""

    _USUAL = frozenset([*vars(logging.makeLogRecord({})), "message", "asctime"])

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in self._USUAL},
            **({"exception": self.formatException(record.exc_info)} if record.exc_info else {}),
        }
        return json.dumps({name: self._vault.redact(str(value)) for name, value in fields.items()})


def start_log(call: Call) -> None:
    file = logging.handlers.RotatingFileHandler(call.home.logs / "host.log", "a", LOG_BYTES, LOGS_KEPT, "utf-8")
    file.setFormatter(_JsonLines(call.vault))
    terminal = logging.StreamHandler()
    terminal.setFormatter(_Redacting(call.vault))
    for handler in (file, terminal):
        handler.addFilter(_is_news)
    logging.basicConfig(level=logging.WARNING, handlers=[file, terminal])
    logging.getLogger("nanoclaw").setLevel(logging.INFO)
    logging.raiseExceptions = False  # A full disk must not turn each line into a traceback.


def _is_news(record: logging.LogRecord) -> bool:
    """Drop two kinds of traceback: of a database fault, which is logged once, and of a request that got its 400."""
    error = record.exc_info[1] if record.exc_info else None
    bad_request = record.name == "aiohttp.server" and isinstance(error, HttpProcessingError | RequestPayloadError)
    return not (bad_request or isinstance(error, DatabaseFaultError))
