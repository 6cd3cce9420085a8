"""Send alerts, and say where they go."""

import re
import secrets
from collections.abc import Mapping
from datetime import timedelta
from fnmatch import fnmatchcase
from importlib.util import find_spec
from typing import Annotated

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, Group, Stdin, command
from nanoclaw.core.commands.paths import real_path
from nanoclaw.core.errors import InvalidError, NotFoundError, RefusedError, UsageError, UserError
from nanoclaw.core.host_lock import HostLock
from nanoclaw.core.store import chats
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.features.alerts import intake, paging, repos
from nanoclaw.features.alerts.store import alerts, pages
from nanoclaw.features.alerts.store.alerts import Severity
from nanoclaw.support.times import parse_duration

AGENT_ALERTS_AN_HOUR = 20
COLUMNS = {"TIME": "created_at", "SOURCE": "source", "SEVERITY": "severity", "STATE": "state", "TEXT": "text"}
Source = Annotated[str, "what it is about, such as backup/nightly"]


@command("alerts send", Access.ANYONE)
def send(
    call: Call,
    text: str = "",
    *,
    source: Source,
    severity: Annotated[Severity, "info: the admin chat; warning: each admin; critical: pagers too"] = Severity.INFO,
    cooldown: Annotated[str | None, "least time between the source's posts (1h; critical: 10m)"] = None,
) -> dict[str, object]:
    """Tell the admins that something is wrong."""
    given = {"text": text, "source": source, "severity": severity, "cooldown": cooldown}
    own, wait = _own_source(call, source, text), parse_duration("cooldown", cooldown) if cooldown else None
    _keep_private(call, "alerts send", given)
    if severity is Severity.CRITICAL and not (call.caller.admin or call.approved):
        severity = Severity.WARNING
    scope, agent = call.caller.scope, call.caller.actor.agent
    woken = bool(scope and scope.session.kind is SessionKind.EVENT)  # Or two rules might wake each other for ever.
    with call.db.transaction():
        if alerts.count_from(call.db, agent, call.now - timedelta(hours=1)) >= AGENT_ALERTS_AN_HOUR:
            raise RefusedError(f"An agent may send {AGENT_ALERTS_AN_HOUR} alerts an hour. Try again later.")
        draft = intake.Draft(own, severity, call.vault.redact(text), wait, agent=agent, wakes=not woken)
        fate = intake.send(call.db, call.now, draft)
    return {"source": own, "severity": severity, "state": fate, "host_running": HostLock(call.home).held()}


@command("alerts resolve", Access.ANYONE, console=True)
def resolve(call: Call, text: str = "", *, source: Source) -> dict[str, object]:
    """Announce that a source has recovered. Does nothing if it had no alert."""
    own = _own_source(call, source, text)
    if text:
        _keep_private(call, "alerts resolve", {"text": text, "source": source})
    return {"source": own, "recovered": intake.resolve(call.db, call.now, own, call.vault.redact(text))}


@command("alerts list", reads=True, columns=COLUMNS, console=True)
def list_alerts(
    call: Call,
    *,
    source: Annotated[str, "* stands for anything"] = "*",
    limit: int = 50,
    standing: Annotated[bool, "only the trouble that is not resolved, one alert for each source"] = False,
) -> list[dict[str, object]]:
    """List the latest alerts, oldest first."""
    if standing:
        found = [each for each in alerts.standing(call.db) if fnmatchcase(each.source, source)]
    else:
        found = alerts.latest(call.db, source, limit)
    return [
        {name: getattr(each, name) for name in ("id", "created_at", "source", "severity", "text", "repeats")}
        | {"state": "waiting" if not each.posted else "recovery" if each.recovery else "posted"}
        for each in found
    ]


@command("alerts chat", console=True)
def set_chat(call: Call, chat: Annotated[str, "CHANNEL:ID, or `none`"]) -> str:
    """Choose the admin chat, which gets info and the daily posts."""
    found = None if chat == "none" else chats.named(call.db, chat)
    if found and found.external:
        raise RefusedError(f"People outside the organisation read {found.label}. Choose another chat.")
    alerts.set_admin_chat(call.db, found.id if found else None)
    return f"Info and the daily posts go to {found.label if found else 'the latest direct chat of an admin'}."


@command("alerts setup", reads=True)
def show_setup(call: Call) -> dict[str, object]:
    """Show the admin chat, pagers, heartbeat, webhook, rules and watched repositories."""
    chat, stored = alerts.admin_chat(call.db), call.vault.names()
    return {
        "chat": chat and chat.label,
        "pagers": paging.pagers(call.vault),
        "heartbeat": paging.HEARTBEAT in stored,
        "webhook": paging.WEBHOOK in stored,
        "repos": alerts.repos(call.db),
        "rules": [
            {
                "id": each.id,
                "source": each.source,
                "severity": each.severity,
                "group": each.agent,
                "prompt": each.prompt,
            }
            for each in alerts.rules(call.db)
        ],
    }


@command("alerts rules add")
def add_rule(
    call: Call,
    *,
    source: Annotated[str, "* stands for anything"],
    prompt: Annotated[str, "what the agent is to do about it"],
    severity: Annotated[Severity, "the least"] = Severity.INFO,
    group: Group = None,
) -> dict[str, object]:
    """Have alerts wake an agent, in their thread and with nobody's rights."""
    if not (source.strip() and prompt.strip()):
        raise UsageError("A rule needs a source and a prompt.")
    facts = {"source": source.strip(), "severity": severity, "prompt": prompt}
    return {"id": call.db.insert("alert_rules", agent_id=call.agent(group).id, **facts)}


@command("alerts rules remove")
def remove_rule(call: Call, id: int) -> str:
    """Remove a rule."""
    return _removed(alerts.remove_rule(call.db, id), f"rule {id}")


@command("alerts pagers add")
def add_pager(call: Call, name: str, *, url: Annotated[str, Stdin("its Apprise URL", secret=True)]) -> str:
    """Send critical alerts out of band: to Better Stack, PagerDuty, ntfy or another service that Apprise knows."""
    call.settings_file.read()
    if not re.fullmatch(r"[\w-]{1,50}", name):
        raise InvalidError("name: use letters, digits and dashes. The URL goes on standard input.")
    if not find_spec("apprise"):
        extras.install("paging")
    if not (service := paging.service_of(url.strip())):
        raise InvalidError("Apprise does not understand that URL. One looks like ntfys://HOST/TOPIC.")
    call.vault.set(paging.PAGERS + name, url.strip())
    return f"Critical alerts go to {name} ({service}). `ncl alerts pagers test {name}` tries it."


@command("alerts pagers test", reads=True)
def test_pager(call: Call, name: str) -> str:
    """Send one page now."""
    if not (url := call.vault.get(paging.PAGERS + name)):
        raise NotFoundError(f"There is no pager {name!r}. `ncl alerts setup` lists them.")
    if not paging.page(url, "NanoClaw: test", "This is a test of the pager. Nothing is wrong."):
        raise UserError(f"{name} did not take the page. Check the network, or add it again with the right URL.")
    return f"{name} took the page."


@command("alerts pagers remove")
def remove_pager(call: Call, name: str) -> str:
    """Remove a pager, and the pages that wait for it."""
    pages.remove_all(call.db, name)
    return _forget(call, paging.PAGERS + name, f"pager {name}")


@command("alerts heartbeat set")
def set_heartbeat(call: Call, *, url: Annotated[str, Stdin("the heartbeat's URL", secret=True)]) -> str:
    """Request a URL once a minute, for as long as the host really works."""
    call.settings_file.read()
    if not re.fullmatch(r"https?://[^\s/]\S*", url.strip()):
        raise InvalidError("The heartbeat's URL must begin with https:// or http://, and hold no spaces.")
    call.vault.set(paging.HEARTBEAT, url.strip())
    return "It is requested once a minute. Have its service raise the alarm after five minutes of silence."


@command("alerts heartbeat remove")
def remove_heartbeat(call: Call) -> str:
    """Stop the heartbeat."""
    return _forget(call, paging.HEARTBEAT, "heartbeat")


@command("alerts webhook set")
def set_webhook(call: Call) -> dict[str, str]:
    """Take alerts on the webhook listener. Makes a new secret, and shows it once."""
    from nanoclaw.channels.listener import hook_url
    from nanoclaw.features.alerts.hook import NAME

    where, secret = call.settings.webhooks, secrets.token_urlsafe(32)
    call.vault.set(paging.WEBHOOK, secret)
    return {"url": hook_url(where.bind, where.port, NAME), "secret": secret}


@command("alerts webhook remove")
def remove_webhook(call: Call) -> str:
    """Take no more alerts on the webhook listener."""
    return _forget(call, paging.WEBHOOK, "webhook")


@command("alerts repos add")
def add_repo(call: Call, path: str) -> str:
    """Watch a git repository for commits that stay unpushed for six hours."""
    folder = real_path(path)
    count = repos.unpushed(folder, call.now)
    alerts.add_repo(call.db, str(folder))
    return f"{folder} is watched. It has {count} unpushed commit(s) now."


@command("alerts repos remove")
def remove_repo(call: Call, path: str) -> str:
    """Stop watching a repository."""
    folder = str(real_path(path))
    return _removed(alerts.remove_repo(call.db, folder), f"watch on {folder}")


def _own_source(call: Call, source: str, text: str) -> str:
    """Return the source that the caller may speak as.

    A sandbox has sources of its own. Only for an admin may it speak as one of the host's.
    """
    intake.check(source, text)
    if not (scope := call.caller.scope) or (scope.admin and source.startswith("host/")):
        return source
    prefix = f"agent/{scope.agent.name}/"
    return prefix + source.removeprefix(prefix)


def _keep_private(call: Call, name: str, given: Mapping[str, object]) -> None:
    """Hold an alert from a private chat.

    Words from a person's private chat reach the admin chat, and agents there, only if an admin agrees.
    """
    if (scope := call.caller.scope) and scope.private and scope.user:
        call.need_approval(name, {key: value for key, value in given.items() if value is not None})


def _forget(call: Call, entry: str, what: str) -> str:
    if found := entry in call.vault.names():
        call.vault.delete(entry)
    return _removed(found, what)


def _removed(found: int, what: str) -> str:
    if not found:
        raise NotFoundError(f"There is no {what}. `ncl alerts setup` shows what there is.")
    return f"The {what} is removed."
