"""A plan's log-in: made by the vendor's own program, and kept only in the vault."""

import os
import subprocess
import sys
import tempfile
import uuid
from base64 import urlsafe_b64decode
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from nanoclaw import net
from nanoclaw.core.errors import InvalidError, UserError
from nanoclaw.core.vault import Vault
from nanoclaw.gateway.harnesses.programs import CLAUDE, CODEX, Program

ACCOUNT = "#account"
# The variables that a log-in needs for its terminal and its browser, by how they begin.
PASSED_ON = ("PATH", "HOME", "USER", "LANG", "TERM", "BROWSER", "DISPLAY", "WAYLAND", "XDG_", "DBUS_")


def entry_of(program: Program) -> str:
    return f"plan/{program.name}"


def logged_in(vault: Vault, program: Program) -> bool:
    return bool(vault.get(entry_of(program)))


def log_in(program: Program, *, device: bool = False) -> str:
    """Run the program's own log-in, with an empty folder for its settings. Return what `store` takes."""
    import getpass

    executable = str(program.for_host / program.executable)
    codex = ("-c", 'cli_auth_credentials_store="file"', "login", *(("--device-auth",) if device else ()))
    with tempfile.TemporaryDirectory() as folder:
        env = {name: value for name, value in os.environ.items() if name.upper().startswith(PASSED_ON)}
        env |= net.child_variables()
        env |= {"CODEX_HOME": folder, "CLAUDE_CONFIG_DIR": folder, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        command = (executable, *(codex if program is CODEX else ("setup-token",)))
        if subprocess.run(command, env=env, cwd=folder, stdout=sys.__stderr__).returncode:
            raise UserError(f"The log-in did not finish. Try again with `ncl models login {program.name}`.")
        if program is CODEX:
            return Path(folder, "auth.json").read_text()
    return getpass.getpass("Paste the token that is shown above (hidden): ")


def store(vault: Vault, program: Program, text: str) -> None:
    if program is CLAUDE:
        token = "".join(text.split())  # A terminal wraps it.
        if not (token.startswith("sk-ant-oat") and token.isascii() and token.isprintable()):
            raise InvalidError(
                "That is not a token from `claude setup-token`, which begins with sk-ant-oat. "
                "An API key goes to `ncl models set-key anthropic`."
            )
        return vault.set(entry_of(program), token)

    from nanoclaw.gateway.proxy.consent import check_url
    from nanoclaw.gateway.proxy.oauth import LOGIN, REFRESH_TOKEN, Login

    try:
        tokens = msgspec.json.decode(text.removeprefix("\ufeff"))["tokens"]
        identity, expires = _claims(tokens["id_token"]), _claims(tokens["access_token"])["exp"]
        client = identity["aud"] if isinstance(identity["aud"], str) else identity["aud"][0]
        token_url = f"{identity['iss'].rstrip('/')}/oauth/token"
        login = Login(token_url, client, datetime.fromtimestamp(expires, UTC), uuid.uuid4().hex)
        found = {"": tokens["access_token"], REFRESH_TOKEN: tokens["refresh_token"], ACCOUNT: tokens["account_id"]}
        values = msgspec.convert(found, dict[str, str]) | {LOGIN: msgspec.json.encode(login).decode()}
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise InvalidError(
            "That is not the auth.json of a ChatGPT log-in. An API key goes to `ncl models set-key openai`."
        ) from None
    check_url(login.token_url)
    return vault.update({entry_of(program) + suffix: value for suffix, value in values.items()})


def _claims(token: str) -> Any:
    return msgspec.json.decode(urlsafe_b64decode(token.split(".")[1] + "=="))
