"""Which template each agent came from, in the export file."""

import re
from collections.abc import Iterator
from typing import Annotated, Self

import msgspec

from nanoclaw.core.agents.profile import DESCRIPTION, ICON
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Name, Stage, Work
from nanoclaw.core.store import agents
from nanoclaw.features.templates import store as applied_templates
from nanoclaw.features.templates.needs import clean_address

_SUPPLIED = rf"plugins/.+|instructions\.prepend\.md|{DESCRIPTION}|{ICON}"
Inside = Annotated[str, msgspec.Meta(pattern=rf"^(?!.*(^|/)\.\.(/|$))({_SUPPLIED})$")]


class SuppliedTask(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    series: str
    recurrence: str
    prompt: str
    script: str


class Template(Entry, frozen=True):
    """`files` and `tasks` are what it supplied, by which `ncl templates update` tells local edits."""

    table = "templates"
    stage = Stage.LAST

    group: str
    name: Name
    title: str
    version: str = ""
    ref: str = ""
    variables: dict[str, str] = msgspec.field(default_factory=dict)
    files: dict[Inside, str] = msgspec.field(default_factory=dict)
    tasks: dict[str, SuppliedTask] = msgspec.field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.group

    @classmethod
    def read(cls, call: Call) -> Iterator[Self]:
        for agent in agents.every(call.db):
            if applied := applied_templates.get(call.db, agent.id):
                ref = re.sub(r"(?<=://)[^/@]*:[^/@]*@|(?<=https://)[^/@]*@", "", applied.ref)  # A token to clone with.
                supplied = msgspec.convert(applied.tasks, dict[str, SuppliedTask])
                about = (agent.name, applied.template, applied.title, applied.version)
                yield cls(*about, ref=ref, variables=applied.addresses, files=applied.baseline, tasks=supplied)

    def put(self, work: Work, old: Self | None) -> None:
        addresses = {variable: clean_address(address) for variable, address in self.variables.items()}
        about = (work.call.agent(self.group).id, self.title, self.name, self.version, self.ref)
        applied_templates.put(
            work.call.db,
            applied_templates.AppliedTemplate(*about, self.files, msgspec.to_builtins(self.tasks), addresses),
        )

    def drop(self, call: Call) -> None:
        applied_templates.remove(call.db, call.agent(self.group).id)
