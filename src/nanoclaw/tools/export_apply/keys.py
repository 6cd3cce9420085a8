"""Where the vault's values come from. The file names them, and holds none."""

import re
from importlib.util import find_spec
from typing import Annotated, Self

import msgspec

from nanoclaw.channels import kinds
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Stage, Work
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import InvalidError
from nanoclaw.core.store import agents, channels
from nanoclaw.features.alerts import commands as alert_commands
from nanoclaw.features.alerts import paging
from nanoclaw.gateway.harnesses import login
from nanoclaw.gateway.harnesses.programs import CLAUDE
from nanoclaw.gateway.models.choice import store_key
from nanoclaw.gateway.proxy import manage
from nanoclaw.gateway.proxy.commands import secrets as secret_commands
from nanoclaw.gateway.proxy.oauth import LOGIN

_KEY_NAME = re.compile(
    r"model/[\w/-]+|(plan|source|host/pager)/[\w-]+|(secret|channel)/[\w-]+/\w+|host/(heartbeat|alerts-webhook)"
)


class Key(Entry, frozen=True):
    """Where a value of the vault comes from. A `login` has tokens that the host renews, so no file can hold it."""

    table = "vault"
    stage = Stage.KEYS

    name: Annotated[str, msgspec.Meta(max_length=200)]
    file: str = ""
    login: bool = False

    def __post_init__(self) -> None:
        if not _KEY_NAME.fullmatch(self.name):
            raise ValueError(
                "name: write model/VENDOR, plan/claude, channel/CHANNEL/FIELD, secret/GROUP/NAME, source/NAME, "
                "host/pager/NAME, host/heartbeat or host/alerts-webhook"
            )

    @property
    def label(self) -> str:
        return self.name

    @property
    def whole_file(self) -> bool:
        """A service account's key has many lines."""
        return self.name.startswith("source/")

    def entry(self, call: Call) -> str | None:
        """Return its name in the vault, which for an agent's secret has the agent's number."""
        match self.name.split("/"):
            case ["secret", group, name]:
                return manage.entry_of(agent.id, name) if (agent := agents.find(call.db, group)) else None
            case ["source", name]:
                return f"source:{name}"
        return self.name

    def belongs_in_file(self, call: Call) -> bool:
        """Whether it is exported.

        What a channel's check made for this machine, such as a Matrix device's token, is not.
        """
        match self.name.split("/"):
            case ["channel", name, field] if added := channels.find(call.db, name):
                return any(each.name == field for each in kinds.load(added.kind).fields)
        return True

    @classmethod
    def read(cls, call: Call) -> list[Self]:
        groups = {str(agent.id): agent.name for agent in agents.every(call.db)}
        found, stored = [], call.vault.names()
        for entry in stored:
            parts = entry.replace(":", "/").split("/")
            if parts[0] == "secret":
                parts[1] = groups.get(parts[1], "")
            if _KEY_NAME.fullmatch(name := "/".join(parts)):
                found.append(cls(name, str(call.vault.file_of(entry) or ""), entry + LOGIN in stored))
        return sorted(found, key=lambda key: key.name)

    def put(self, work: Work, old: Self | None) -> None:
        call = work.call
        if self.name.startswith("secret/"):
            call.agent(self.name.split("/")[1])
        entry, value = self.entry(call) or "", work.values[self.name]
        if entry.startswith("channel/"):  # Its channel has checked the value, and stored it.
            if entry not in call.vault.names():
                raise InvalidError("name: no channel that has been added takes that.")
            if call.vault.file_of(entry) and not self.file:
                call.vault.set(entry, value)
        else:
            self._store(work, entry, value)
        if self.file:
            call.vault.set_file(entry, typed_path(self.file, work.beside))

    def _store(self, work: Work, entry: str, value: str) -> None:
        call = work.call
        if entry.startswith("model/"):
            secret_commands.check_key_name(call, entry)
            store_key(call.vault, entry.removeprefix("model/"), value)
        elif entry.startswith("plan/"):
            if entry != login.entry_of(CLAUDE):
                raise InvalidError("name: only Claude's plan has a token. For Codex, write login = true.")
            login.store(call.vault, CLAUDE, value)
        elif entry.startswith(paging.PAGERS) and (not work.dry_run or find_spec("apprise")):
            alert_commands.add_pager.function(call, entry.removeprefix(paging.PAGERS), url=value)
        elif entry == paging.HEARTBEAT:
            alert_commands.set_heartbeat.function(call, url=value)
        elif self.whole_file:
            call.vault.set(entry, value)
        else:
            manage.store_value(call.vault, entry, value)

    def drop(self, call: Call) -> None:
        entry = self.entry(call) or ""
        if entry.startswith(paging.PAGERS):
            alert_commands.remove_pager.function(call, entry.removeprefix(paging.PAGERS))
        else:
            manage.erase(call.vault, entry)
