"""What a log-in to the console may do only after a fresh proof, and what it may not do at all."""

from collections.abc import Mapping

from aiohttp import web

from nanoclaw.channels.storage import secrets_of
from nanoclaw.core.channels.local import LOCAL_CHANNELS
from nanoclaw.core.commands import registry
from nanoclaw.core.errors import InvalidError, RefusedError, UserError
from nanoclaw.core.host import Host
from nanoclaw.core.model_names import key_name, vendor_of, vendor_settings
from nanoclaw.core.store import approvals, channels, users
from nanoclaw.core.store.database import Database
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.templates.template import shipped_names
from nanoclaw.http.guard import bearer
from nanoclaw.http.server import Api
from nanoclaw.tools.console.forms import needs_fresh_login

Arguments = Mapping[str, object]


class StaleLoginError(UserError):
    code = "stale_login"


def is_fresh(host: Host, request: web.Request) -> bool:
    tickets = host.part(Api).tickets
    return (device := tickets.device_of(bearer(request))) is not None and tickets.is_fresh(device)


def require(host: Host, request: web.Request, name: str, arguments: Arguments) -> None:
    """Refuse a command that needs a proof of log-in, unless the browser has a fresh one."""
    if _needs_proof(host.db, name, arguments) and not is_fresh(host, request):
        code = device.id if (device := host.part(Api).tickets.device_of(bearer(request))) else "CODE"
        how = f"send `/confirm {code}` in your own chat, such as on Telegram, or run `ncl devices confirm {code}`"
        raise StaleLoginError(f"Nothing was changed. First confirm that it is you: {how}.")


def _needs_proof(db: Database, name: str, arguments: Arguments) -> bool:
    if (command := registry.find(name)) and needs_fresh_login(command):
        return True
    match name:
        case "approvals approve":  # Or a log-in would only have to ask the agent to run the command.
            held = _held_command(db, str(arguments.get("id")))
            return held is not None and _needs_proof(db, *held)
        case "groups create":  # A template from elsewhere is read from the host's files, or cloned with its keys.
            return arguments.get("template") not in (None, *shipped_names())
        case "members add":  # Whoever is let in stays after the browser is logged out.
            return True
        case "wirings create" | "wirings update":  # So does a chat. A shared session opens other chats to it.
            own = str(arguments.get("chat")).partition(":")[0] in LOCAL_CHANNELS
            return arguments.get("session") == "shared" or (name == "wirings create" and not own)
        case "tasks update" if arguments.keys() & {"prompt", "script"}:  # Another's task runs with their mail.
            called, owner = str(arguments.get("id")).strip(), users.owner(db)
            theirs = (task.user_id not in (None, owner and owner.id) for task in tasks.called(db, None, None, called))
            return called.startswith(tasks.ALIAS_PREFIX) or any(theirs)
    return False


def _held_command(db: Database, number: str) -> tuple[str, Arguments] | None:
    """Return the command that an approval would run."""
    if not (number.isascii() and number.isdecimal() and len(number) < 16):
        raise InvalidError("id: give the approval's number.")
    approval = approvals.get(db, int(number))
    if approval and approval.kind is approvals.Kind.COMMAND:
        return approval.payload["command"], approval.payload["arguments"]
    return None


def refuse_redirection(host: Host, name: str, arguments: Arguments) -> None:
    """Refuse to send a stored key to another address, where whoever chose that address would read it."""
    if name == "models use" and (address := arguments.get("base_url")):
        model = str(arguments.get("model"))
        stored = {key_name(vendor_of(model)), f"plan/{vendor_of(model)}"} & set(host.vault.names())
        if stored and address != vendor_settings(model, host.settings.current()).base_url:
            raise RefusedError("The console does not send a stored key to another address. Do that in a terminal.")
    if name == "channels add" and _redirects_channel(host, arguments):
        raise RefusedError(
            "The console does not send a stored key to another address. To change a channel's settings, enter all its "
            "secrets again. To change its server, remove it and add it anew, or use a terminal."
        )


def _redirects_channel(host: Host, arguments: Arguments) -> bool:
    """Whether a channel would get new settings, any of which may be an address, and keep a secret."""
    earlier = channels.find(host.db, str(arguments.get("name") or arguments.get("kind")))
    if not (earlier and (stored := secrets_of(host.vault, earlier.name))):
        return False
    given = arguments.get("set") or []
    settings = [*map(str, given)] if isinstance(given, list) else [str(given)]
    settings += [f"api_url={url}"] if (url := arguments.get("api_url")) else []
    pairs = ([part.strip() for part in each.partition("=")] for each in settings)
    changed = {key for key, _, value in pairs if earlier.settings.get(key) != value}
    lines = len([line for line in str(arguments.get("secrets") or "").splitlines() if line.strip("\ufeff \t")])
    # What a channel's check has added to the vault, such as a device's token, cannot be entered again.
    return "api_url" in changed or bool(changed and lines < len(stored))
