"""What every installation stands on."""

import shlex
import shutil
from collections.abc import Iterator
from datetime import timedelta

from nanoclaw.admin.check_scripts import scripts
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import UserError
from nanoclaw.core.failures import Failures
from nanoclaw.core.health import Check, Finding
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import agents, channel_health, chats, outbox, requests, sessions
from nanoclaw.gateway.proxy.trust_bundle import authority_file

LOW_DISK_BYTES = 200 * 1024 * 1024
TIGHT_DISK_BYTES = 1024 * 1024 * 1024


def _settings(call: Call) -> Iterator[Finding]:
    call.settings_file.read()
    yield Finding("settings", True, str(call.home.settings))


def _database(call: Call) -> Iterator[Finding]:
    call.db.file.verify()
    yield Finding("database", True, str(call.home.database))


def _vault(call: Call) -> Iterator[Finding]:
    yield Finding("vault", True, f"{len(call.vault.names())} secret(s)")


def _permissions(call: Call) -> Iterator[Finding]:
    own = (call.home.root, call.vault.key_path, call.vault.path, authority_file(call.home))
    for path in own:
        if path.exists() and path.stat().st_mode & 0o077:
            yield Finding("permissions", False, f"Other users can open {path}. Run `chmod go= {path}`.")
    # A secrets manager may have reasons to share a file with its group.
    for path in filter(None, map(call.vault.file_of, call.vault.names())):
        if path.exists() and path.stat().st_mode & 0o007:
            yield Finding("permissions", True, f"Anyone may open {path}. Run `chmod o= {path}`.", degraded=True)
    yield Finding("permissions", True, "no other user can open the home or a file of secrets")


def _disk(call: Call) -> Iterator[Finding]:
    if call.home.root.exists():
        free = shutil.disk_usage(call.home.root).free
        remedy = "" if free >= TIGHT_DISK_BYTES else f". Free some space on the disk that holds {call.home.root}."
        yield Finding("disk", free >= LOW_DISK_BYTES, f"{free // 2**20:,} MB free{remedy}", degraded=bool(remedy))


def _agents(call: Call) -> Iterator[Finding]:
    for agent in agents.every(call.db):
        folder, problems = call.folder(agent), []
        if folder.missing:
            detail = (
                f"Its folder {folder.root} is missing, so it does not answer. Bring it back from git, or from a backup "
                f"with `tar -xzf FILE -C {shlex.quote(str(call.home.groups))} --strip-components=2 "
                f"home/groups/{agent.name}`. Or remove the agent with `ncl groups delete {agent.name}`."
            )
            yield Finding(f"agent {agent.name}", False, detail)
            continue
        effects = {folder.required_persona: "the agent does not run", folder.personality: "it is left out"}
        for read, effect in effects.items():
            try:
                read()
            except UserError as error:
                problems.append(Finding(f"agent {agent.name}", False, f"{error} Until then {effect}."))
        yield from problems or [Finding(f"agent {agent.name}", True, str(folder.root))]


def _host(call: Call) -> Iterator[Finding]:
    host = HostLock(call.home).find()
    yield Finding("host", True, host.url if host else "not running; `ncl serve` or `ncl chat` starts it")
    for health in channel_health.every(call.db) if host else ():
        detail = f"{health.problem}. The host keeps trying; check the network and the channel's credentials."
        yield Finding(f"channel {health.channel}", not health.problem, detail if health.problem else "connected")


def _backlog(call: Call) -> Iterator[Finding]:
    running, items = HostLock(call.home).find(), outbox.waiting(call.db)
    for session in sessions.open_ones(call.db):
        if session.blocked and running:
            yield Finding(f"chat {session.scope}", False, session.blocked)
    for item in items:
        if item.attempts > 2:
            label = chats.get(call.db, item.chat_id).label
            yield Finding(
                f"chat {label}",
                False,
                f"Replies cannot be delivered: {item.error}. Check that channel, or see `ncl outbox list`.",
            )
    waiting = f"{requests.count_open(call.db)} to answer, {len(items)} to deliver"
    late = (oldest := outbox.oldest_unfinished(call.db)) and oldest < call.now - timedelta(hours=1)
    remedy = ", some for over an hour. See `ncl status`." if late else ""
    yield Finding("backlog", True, waiting + remedy, degraded=bool(late))


def _background_work(call: Call) -> Iterator[Finding]:
    failing = Failures(call.home).persistent(call.now) if HostLock(call.home).held() else {}
    for name, failure in failing.items():
        detail = f"It has failed {failure.count} times in a row ({failure.error}), and is started again each time."
        yield Finding(f"job {name}", False, f"{detail} See {call.home.logs / 'host.log'}.")


CHECKS: tuple[Check, ...] = (
    _settings,
    _database,
    _vault,
    _permissions,
    _disk,
    _agents,
    _host,
    _backlog,
    _background_work,
    scripts,
)
