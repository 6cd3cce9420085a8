"""When the home was last backed up."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError
from nanoclaw.core.health import Check, Finding
from nanoclaw.core.home import read_text
from nanoclaw.core.store import agents
from nanoclaw.tools.backup.contents import LAST_BACKUP

STALE_BACKUP = timedelta(days=7)


def _last_backup(call: Call) -> Iterator[Finding]:
    path = call.home.root / LAST_BACKUP
    try:
        last = datetime.fromisoformat(read_text(path).strip()) if path.exists() else None
    except ValueError:
        raise InvalidError(f"{path} does not hold a time. Run `ncl backup FILE`.") from None
    last = last and last.replace(tzinfo=last.tzinfo or UTC)
    stale = call.now - (last or agents.first(call.db).created_at) > STALE_BACKUP
    remedy = ". Run `ncl backup FILE`." if stale else ""
    when = f"{last.astimezone(call.settings.zone):%F %R}" if last else "none yet"
    yield Finding("last backup", True, when + remedy, degraded=stale)


CHECKS: tuple[Check, ...] = (_last_backup,)
