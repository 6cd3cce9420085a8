"""Choose the default model, and store the vendors' keys and log-ins."""

from typing import Annotated, Literal

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Stdin, command
from nanoclaw.core.errors import UsageError
from nanoclaw.gateway.harnesses import login
from nanoclaw.gateway.harnesses.programs import PROGRAMS, keep_models_suitable
from nanoclaw.gateway.models.choice import check_vendor, make_ready, model_settings, store_key
from nanoclaw.gateway.proxy.manage import erase
from nanoclaw.support.terminal import at_terminal


@command("models use", console=True, fresh_login=True)
def use(
    call: Call,
    model: Annotated[str, "VENDOR:NAME, or `local`"],
    *,
    base_url: Annotated[str | None, "the vendor's address, if it is not the usual one"] = None,
) -> str:
    """Set the model of every agent that has none of its own."""
    call.settings_file.read()
    model = make_ready(call.home, model)
    call.settings_file.update(model_settings(model, base_url))
    keep_models_suitable(call.db, model)
    return f"The default model is now {model}."


@command("models set-key", console=True)
def set_key(
    call: Call,
    vendor: Annotated[str, "anthropic, openai, ..."],
    *,
    key: Annotated[str, Stdin("the API key", secret=True)],
) -> str:
    """Put a vendor's API key in the vault."""
    check_vendor(vendor.lower(), call.settings_file.read())
    store_key(call.vault, vendor.lower(), key)
    return f"The {vendor} key is stored."


@command("models login")
def log_in(
    call: Call,
    provider: Literal["claude", "codex"],
    *,
    device: Annotated[bool, "for Codex on a machine with no browser: show a code to enter elsewhere"] = False,
    credential: Annotated[str, Stdin("Claude's token if you have one, or nothing to log in now", secret=True)] = "",
) -> str:
    """Use your Claude or ChatGPT plan. Takes a token of `claude setup-token`, or Codex's auth.json, or logs you in."""
    program = PROGRAMS[provider]
    if not credential.strip():
        if not at_terminal(call):
            raise UsageError("Run this at a terminal, or pipe in Claude's token or Codex's auth.json.")
        program.install(call.home)
        credential = login.log_in(program, device=device)
    login.store(call.vault, program, credential)
    return f"Agents with --provider {provider} now use your {program.plan}. {program.billing_note}"


@command("models logout")
def log_out(call: Call, provider: Literal["claude", "codex"]) -> str:
    """Remove a plan's log-in from the vault."""
    erase(call.vault, login.entry_of(program := PROGRAMS[provider]))
    return f"Agents with --provider {provider} now use the {program.vendor} API key."
