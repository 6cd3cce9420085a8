"""An account's password or token, which only the host ever holds."""

import fcntl

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import RefusedError
from nanoclaw.core.store import agents
from nanoclaw.features.accounts import store
from nanoclaw.features.accounts.access import connect_command
from nanoclaw.features.accounts.store import Account, Provider
from nanoclaw.gateway.proxy.manage import erase


async def secret_of(call: Call, account: Account, *, renew: bool = False) -> str:
    """Return the password, or a token that is good now."""
    if account.provider in (Provider.GOOGLE, Provider.MICROSOFT):
        await _freshen(call, account, renew)
    if not (secret := call.vault.get(account.entry)):
        raise turned_away(call, account, "its password is not in the vault")
    return secret


async def _freshen(call: Call, account: Account, renew: bool) -> None:
    import asyncio  # These two are slow to import, and commands that only remove a person come here too.

    from nanoclaw.gateway.proxy.oauth import Refresher

    refresher = Refresher(call.vault, call.clock)
    if renew:
        refresher.doubt(account.entry)
    # Commands run in several threads and processes, and a refresh token may be good only once.
    with (call.home.data / f"account-{account.id}.lock").open("w") as lock:
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
        try:
            await refresher.freshen(account.entry)
        except RefusedError:
            raise turned_away(call, account, "the log-in has expired or was revoked") from None


def turned_away(call: Call, account: Account, cause: str) -> RefusedError:
    """Return the error for a credential that does not work, with the command that mends it."""
    if not (account.id and (person := store.owner_of(call.db, account))):
        return RefusedError(f"{account.address} cannot be opened: {cause}.")
    command = connect_command(call, account.service, person, agents.get(call.db, account.agent_id))
    return RefusedError(f"{account.address} cannot be opened: {cause}. To connect it again, run on the host: {command}")


def disconnect(call: Call, *, user_uid: str = "", account_id: int = 0) -> None:
    """Remove a person's accounts, or one account, with their credentials."""
    for account in store.every(call.db):
        if account.user_uid == user_uid or account.id == account_id:
            erase(call.vault, account.entry)
            store.delete(call.db, account)
