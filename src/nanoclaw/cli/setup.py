"""`ncl init`. Running it again keeps what is there, and changes only what is asked for."""

import asyncio
import os
from contextlib import aclosing

from nanoclaw.admin.init_home import init_home
from nanoclaw.cli.client import Client, Exchange
from nanoclaw.cli.discovery import CLAUDE_TOKEN, Offer, find_models, local_zone, ollama_url, other_models
from nanoclaw.core.agents.lifecycle import create_agent
from nanoclaw.core.channels.local import FIRST_AGENT, TERMINAL
from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import InvalidError, UsageError, UserError
from nanoclaw.core.model_names import LOCAL, check_name, is_small, key_name, key_variable, vendor_of
from nanoclaw.core.settings import parse_zone
from nanoclaw.core.store import agents, chats
from nanoclaw.drivers.choice import choose_driver
from nanoclaw.drivers.probe import probe
from nanoclaw.features.skills import built_in
from nanoclaw.gateway.embedded.prepare import GOOD_FOR
from nanoclaw.gateway.harnesses import login
from nanoclaw.gateway.harnesses.programs import CLAUDE, Program
from nanoclaw.gateway.models.choice import make_ready, model_settings, store_key
from nanoclaw.gateway.store import budgets
from nanoclaw.support.terminal import ask, ask_secret, say

CHECK_CHAT = "set-up check"
ANSWERED = ("answered", "nothing_to_say")
FIRST_MESSAGE = "Say hello in a few words."
SECOND_MESSAGE = "Say OK."  # A sandbox behind a mount that caches can answer its first message and miss the next.


class Setup:
    def __init__(self, call: Call, *, interactive: bool) -> None:
        self._call = call
        self._interactive = interactive

    def run(self, model: str | None, base_url: str | None, timezone: str | None, *, check: bool) -> dict[str, object]:
        call = self._call
        earlier = call.settings_file.read() if call.home.settings.exists() else None
        model = model or (earlier.model if earlier else None)
        if base_url and not model:
            raise UsageError("--base-url needs --model, such as --model openai-chat:NAME.")
        zone = parse_zone(timezone).key if timezone else earlier.timezone if earlier else self._choose_zone()
        offer = Offer(model, "", base_url) if model else self._choose_model()
        check_name(offer.model)
        if vendor_of(offer.model) == "ollama" and not offer.base_url and not (earlier and "ollama" in earlier.vendors):
            offer = Offer(offer.model, "", f"{ollama_url(os.environ)}/v1")
        changes = model_settings(offer.model, offer.base_url)

        call.home.create()
        if earlier or call.home.database.exists():
            init_home(call)  # Before a key is stored: settings and a vault with no database mean that it was lost.
        if check and vendor_of(offer.model) == LOCAL:
            asyncio.run(probe(choose_driver(call.home)))  # Before a download of gigabytes that would be of no use.
        if offer.program:
            self._log_in(offer.program)
        else:
            self._take_key(vendor_of(offer.model))
        changes |= {"model": make_ready(call.home, offer.model), "timezone": zone}
        self._fill_store()
        if offer.program:
            call.db.update("agents", agents.first(call.db).id, provider=offer.program.name)
        call.settings_file.update(changes)  # Last: this file is what says that a home is set up.
        if is_small(call.settings.model, call.settings):
            say(GOOD_FOR)
        if limits := budgets.covering(call.db, ""):
            say(f"Model calls stop at {'; at '.join(map(str, limits))}. `ncl budgets set` changes that.")
        if check:
            self._round_trip()
        return {"home": call.home.root, "model": call.settings.model, "timezone": zone, "checked": check}

    def _choose_zone(self) -> str:
        zone = local_zone()
        while self._interactive:
            try:
                return parse_zone(ask("Your time zone", zone)).key
            except InvalidError as error:
                say(str(error))
        return zone

    def _choose_model(self) -> Offer:
        found = find_models(os.environ)
        offers = [*found, *other_models(found)]
        if not found:
            say("Found no Anthropic or OpenAI key, and no Ollama with a model that calls tools.")
        if not self._interactive:
            say(f"Taking {offers[0].model}, {offers[0].why}.")
            return offers[0]
        numbered = {str(number): offer for number, offer in enumerate(offers, 1)}
        for number, offer in numbered.items():
            say(f"  {number}. {offer.model}: {offer.why}")
        while (answer := ask("Model (a number, or VENDOR:NAME)", "1")) not in numbered:
            if ":" in answer:
                return Offer(answer, "")
        return numbered[answer]

    def _log_in(self, program: Program) -> None:
        program.install(self._call.home)
        token = os.environ.get(CLAUDE_TOKEN) if program is CLAUDE else None
        login.store(self._call.vault, program, token or login.log_in(program))
        say(program.billing_note)

    def _take_key(self, vendor: str) -> None:
        if not (variable := key_variable(vendor)):
            return
        key = os.environ.get(variable)
        if not key and self._interactive and not self._call.vault.get(key_name(vendor)):
            key = ask_secret(f"Your {vendor} API key (hidden; leave empty if the server needs none)")
        if key:
            store_key(self._call.vault, vendor, key)

    def _fill_store(self) -> None:
        call = self._call
        init_home(call)
        with call.db.transaction():
            if not agents.every(call.db):
                built_in.assign_all(call.db, create_agent(call.db, call.home, FIRST_AGENT, call.now).id)

    def _round_trip(self) -> None:
        agent = agents.first(self._call.db).name
        asyncio.run(probe(choose_driver(self._call.home)))  # Here, an image that must be built shows its progress.
        say(f"Sending two messages to {agent}, through its sandbox and {self._call.settings.model} ...")
        exchanges = asyncio.run(self._exchanges(agent))
        if chat := chats.find(self._call.db, TERMINAL, CHECK_CHAT):
            self._call.db.update("chats", chat.id, user_id=None)  # Nobody reads it.
        if exchanges[-1].state not in ANSWERED:
            raise UserError(
                f"The {('first', 'second')[len(exchanges) - 1]} message got no answer. {exchanges[-1].reason}\n"
                "Your settings are saved. Run `ncl init` again once that is mended."
            )
        words = " ".join(" ".join(reply.text for reply in exchanges[0].replies).split())
        say(f"It works. {agent} says: {words[:200]}")

    async def _exchanges(self, agent: str) -> list[Exchange]:
        async with aclosing(Client(self._call, CHECK_CHAT, agent)) as client:
            try:
                first = await client.exchange(FIRST_MESSAGE, after=-1)
                return [first, await client.exchange(SECOND_MESSAGE, after=-1)] if first.state in ANSWERED else [first]
            finally:
                if client.has_posted:
                    await client.post("/clear")  # Or a blocked check would wait, and be answered some other day.
