"""Agents in the export file."""

from collections.abc import Iterator
from typing import Literal, Self

import msgspec

from nanoclaw.admin.commands import groups as group_commands
from nanoclaw.core.agents.folder import AgentFolder, folder_name
from nanoclaw.core.agents.lifecycle import create_agent
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Name, Stage, Work
from nanoclaw.core.errors import InvalidError, NotFoundError
from nanoclaw.core.home import Home
from nanoclaw.core.model_names import LOCAL, check_effort, check_name
from nanoclaw.core.store import admissions, agents
from nanoclaw.core.store.agents import Agent
from nanoclaw.drivers.container.images import check_packages
from nanoclaw.features.packages import commands as package_commands
from nanoclaw.features.packages import store as packages
from nanoclaw.features.skills import built_in
from nanoclaw.features.skills import store as skills
from nanoclaw.features.skills.catalog import shared_folder
from nanoclaw.gateway.harnesses.programs import keep_models_suitable


def check_model(model: str) -> None:
    check_name(model)
    if model == LOCAL:
        raise InvalidError("model: say which embedded model, as local:NAME.")


class Group(Entry, frozen=True):
    table = "groups"
    stage = Stage.AGENTS
    lists = ("skills", "packages")

    name: str
    provider: Literal["native", "claude", "codex"] = "native"
    model: str | None = None
    fallback_model: str | None = None
    effort: str | None = None
    household: bool = False
    skills: tuple[Name, ...] = ()
    packages: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name

    @classmethod
    def read(cls, call: Call) -> Iterator[Self]:
        for agent in agents.every(call.db):
            more = {
                "household": admissions.is_household(call.db, agent.id),
                "skills": skills.assigned(call.db, agent.id),
                "packages": sorted(packages.of_agent(call.db, agent.id)),
            }
            kept = {name: value for name, value in vars(agent).items() if name in cls.__struct_fields__}
            yield msgspec.convert(kept | more, cls)

    def put(self, work: Work, old: Self | None) -> None:
        call, db, before = work.call, work.call.db, old or Group(self.name)
        if work.dry_run:
            self._check(work)
        agent = agents.find(db, self.name) or create_agent(db, call.home, self.name, call.now)
        db.update("agents", agent.id, household=self.household, effort=self.effort)
        for name in set(before.skills) - set(self.skills):
            skills.unassign(db, agent.id, name)
        for name in self.skills:
            skills.assign(db, agent.id, name)
        self._choose_model(work, agent)
        for name in set(before.packages) - set(self.packages):
            packages.remove(db, agent.id, name)
        new = [name for name in self.packages if name not in before.packages]
        if work.dry_run:
            for name in new:
                packages.add(db, agent.id, name)
        elif new:
            package_commands.add.function(call, new, group=self.name)

    def _check(self, work: Work) -> None:
        if folder_name(self.name) != self.name:
            raise InvalidError(f"name: write it as its folder is called, {folder_name(self.name)}.")
        AgentFolder.of(Home(work.beside), self.name).persona()
        for model in filter(None, (self.model, self.fallback_model)):
            check_model(model)
        if self.model:
            group_commands.check_suits(self.provider, self.model)
        if self.effort is not None:
            check_effort(self.effort)
        if self.packages:
            check_packages(self.packages)
        for name in sorted(set(self.skills) - set(built_in.folders())):
            if not any((shared_folder(home) / name).is_dir() for home in (work.home, Home(work.beside))):
                raise NotFoundError(f"skills: there is no shared skill {name!r} in {shared_folder(Home(work.beside))}.")

    def _choose_model(self, work: Work, agent: Agent) -> None:
        models = {"model": self.model, "fallback_model": self.fallback_model}
        if work.dry_run:
            work.call.db.update("agents", agent.id, provider=self.provider, **models)
            keep_models_suitable(work.call.db, work.call.settings.model)
        else:
            named = {key: model or group_commands.DEFAULT for key, model in models.items()}
            group_commands.update.function(work.call, self.name, provider=self.provider, **named)

    def drop(self, call: Call) -> None:
        group_commands.delete.function(call, self.name)
