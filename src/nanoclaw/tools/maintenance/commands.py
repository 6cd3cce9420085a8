"""Keep the host running as a service."""

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import command
from nanoclaw.core.errors import NotFoundError, RefusedError, UserError
from nanoclaw.core.home import replace_file
from nanoclaw.core.host_lock import HostLock
from nanoclaw.support.terminal import in_host, say
from nanoclaw.tools.maintenance import proxy_variables
from nanoclaw.tools.maintenance.service import Launchd, Systemd, service_for
from nanoclaw.tools.update.smoke_test import round_trip
from nanoclaw.tools.update.update import await_host


@command("service install", reads=True)
def install(call: Call) -> str:
    """Have systemd or launchd run the host, and check that it answers. Run it again to restart it."""
    service, earlier = _service(call), HostLock(call.home).find()
    call.settings_file.read()
    if (new := not service.file.exists()) and earlier:
        raise RefusedError(f"A host is already running (process {earlier.pid}). Stop it, and run this again.")
    service.file.parent.mkdir(parents=True, exist_ok=True)
    replace_file(service.file, service.definition())
    service.file.chmod(0o644)
    proxy_variables.store(call.vault)
    try:
        service.start()
    except UserError:
        if new:
            service.file.unlink()
        raise
    say(f"Wrote {service.file}. Waiting for the host, to send it a message ...")
    if not (host := await_host(call.home, other_than=earlier)):
        raise UserError(f"The service is installed, but its host has not started. See `{service.log}`.")
    try:
        round_trip(call.home)
    except UserError as error:
        raise UserError(f"The service is running, but does not work yet. {error}") from None
    return f"The service is running at {host.url}, and answers. {service.caveat() or ''}"


@command("service uninstall", reads=True)
def uninstall(call: Call) -> str:
    """Stop the service and remove it. The home stays."""
    if not (service := _service(call)).file.exists():
        raise NotFoundError(f"No service is installed for {call.home.root}: there is no {service.file}.")
    service.remove()
    return f"Stopped the service, and removed {service.file}."


def _service(call: Call) -> Systemd | Launchd:
    if in_host():
        raise RefusedError("The host cannot change its own service. Run `ncl service` in a shell.")
    return service_for(call.home)
