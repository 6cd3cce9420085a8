"""Applying a template to an agent. A new agent and an update take the same way: a plan, then all of it or nothing."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path

from nanoclaw.core.agents.folder import AgentFolder, folder_name
from nanoclaw.core.agents.instructions import compose
from nanoclaw.core.agents.lifecycle import create_agent, title_of
from nanoclaw.core.agents.profile import DESCRIPTION, ICON
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.core.home import Home, replace_file
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import destinations
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.database import Database
from nanoclaw.features.skills import store as skills
from nanoclaw.features.skills.tree import File
from nanoclaw.features.tasks import limits
from nanoclaw.features.tasks import store as tasks
from nanoclaw.features.tasks.create import TaskDraft, create_task, revised
from nanoclaw.features.tasks.schedule import parse_cron
from nanoclaw.features.templates import store as applied_templates
from nanoclaw.features.templates.needs import clean_address
from nanoclaw.features.templates.store import AppliedTemplate
from nanoclaw.features.templates.template import EXTENSION, TaskFile, Template, split_role


class Action(StrEnum):
    REMOVE = "remove"
    ADD = "add"
    UPDATE = "update"
    KEEP = "keep"  # Both the template and somebody here have changed it.


@dataclass(frozen=True)
class Step:
    action: Action
    what: str
    run: Callable[[], object] = lambda: None


def decide(supplied: str | None, local: str | None, new: str | None) -> Action | None:
    """Decide a step from what the template supplied last time, what is here, and what it supplies now.

    None is absent.
    """
    if new in (local, supplied):
        return None
    if local != supplied:
        return Action.KEEP
    return Action.ADD if local is None else Action.REMOVE if new is None else Action.UPDATE


@dataclass(frozen=True)
class TemplateApplier:
    """Applies templates to agents. Get one from `applying_templates`; `undo` takes back its changes to files."""

    db: Database
    home: Home
    now: datetime
    undo: ExitStack

    def create(self, name: str, template: Template) -> Agent:
        """Create an agent from a template.

        The members of its cast come with it, named by their roles, and all may ask each other.
        """
        agent = self._create(name, template)
        destinations.connect(self.db, [agent, *(self._create(split_role(each.ref)[1], each) for each in template.cast)])
        return agent

    def _create(self, name: str, template: Template) -> Agent:
        """Create one agent. Files that are there already, from git or a backup, count as local edits."""
        folder = AgentFolder.of(self.home, folder_name(name))
        had_persona = folder.persona_file.exists()
        if not folder.root.exists():
            self.undo.callback(remove_tree, folder.root)
        agent = create_agent(self.db, self.home, name, self.now)
        if not had_persona:
            self.undo.callback(folder.persona_file.unlink, missing_ok=True)
            if template.persona:
                folder.persona_file.unlink()
        self.apply(agent, AppliedTemplate(agent.id, title_of(name), template.manifest.name), template)
        replace_file(folder.instructions_file, compose(folder).encode())
        return agent

    def plan(self, agent: Agent, applied: AppliedTemplate, template: Template) -> list[Step]:
        return self._steps(agent, applied, template)[0]

    def apply(self, agent: Agent, applied: AppliedTemplate, template: Template) -> None:
        steps, after = self._steps(agent, applied, template)
        for step in steps:
            with _naming(step.what):
                step.run()
        applied_templates.put(self.db, after)

    def _steps(self, agent: Agent, applied: AppliedTemplate, template: Template) -> tuple[list[Step], AppliedTemplate]:
        """Plan the steps, and the record as it will be once they have run.

        Removals come first: a folder may take a file's place.
        """
        if applied.ref and (role := split_role(applied.ref)[1]) != split_role(template.ref)[1]:
            wanted = split_role(template.ref)[0] + (role and f"::{role}")
            raise RefusedError(f"That is another part of the cast than {agent.name} plays. Give --template {wanted}.")
        suggested = {each.variable: clean_address(each.address) for each in template.services if each.address}
        addresses = {name: address for name, address in suggested.items() if name} | applied.addresses
        after = AppliedTemplate(
            agent.id, applied.title, applied.template, template.manifest.version, template.ref, {}, {}, addresses
        )
        steps = [*self._files(agent, applied, template, after), *self._tasks(agent, applied, template, after)]
        if applied.version != after.version or not applied.ref:  # Otherwise one that was taken away would come back.
            missing = sorted(set(template.built_in_skills) - set(skills.assigned(self.db, agent.id)))
            steps += (
                Step(Action.ADD, f"skill {each}", partial(skills.assign, self.db, agent.id, each)) for each in missing
            )
        return sorted(steps, key=lambda step: list(Action).index(step.action)), after

    def _files(
        self, agent: Agent, applied: AppliedTemplate, template: Template, after: AppliedTemplate
    ) -> Iterator[Step]:
        folder = AgentFolder.of(self.home, agent.name)
        files = {f"plugins/{applied.template}/{path}": file for path, file in template.tree.items()}
        if persona := template.persona.replace("${AGENT_NAME}", applied.title):
            files[folder.persona_file.name] = File(f"{persona}\n".encode())
        files |= {name: file for name in (DESCRIPTION, ICON) if (file := template.tree.get(f"{EXTENSION}/{name}"))}
        removable = applied.baseline.keys() - {folder.persona_file.name}  # No agent runs without a persona.
        for path in sorted(files.keys() | removable):
            supplied, new = applied.baseline.get(path), _digest(files.get(path))
            action = decide(supplied, _digest(_read(folder.root / path)), new)
            if baseline := supplied if action is Action.KEEP else new:
                after.baseline[path] = baseline
            if action is Action.KEEP:
                yield Step(action, path)
            elif action:
                yield Step(action, path, partial(self._change, folder, path, files.get(path)))

    def _change(self, folder: AgentFolder, path: str, file: File | None) -> None:
        self.undo.callback(_put, folder, path, _read(folder.root / path))
        _put(folder, path, file)

    def _tasks(
        self, agent: Agent, applied: AppliedTemplate, template: Template, after: AppliedTemplate
    ) -> Iterator[Step]:
        for file in template.tasks:
            with _naming(what := f"task {file.name}"):
                new = {"recurrence": parse_cron(file.schedule), "prompt": file.prompt, "script": file.script}
            if not (supplied := applied.tasks.get(file.name)):
                after.tasks[file.name] = new
                yield Step(Action.ADD, f"{what} (paused)", partial(self._add_task, agent, file, new))
                continue
            after.tasks[file.name] = dict(supplied)
            if not (task := tasks.get(self.db, supplied["series"])) or not task.live:
                continue
            actions = {field: decide(supplied[field], getattr(task, field), value) for field, value in new.items()}
            after.tasks[file.name] |= {field: new[field] for field in new if actions[field] is not Action.KEEP}
            if kept := [field for field in new if actions[field] is Action.KEEP]:
                yield Step(Action.KEEP, f"{what}: {', '.join(kept)}")
            if changes := {field: new[field] for field in new if actions[field] is Action.UPDATE}:
                yield Step(Action.UPDATE, f"{what}: {', '.join(changes)}", partial(self._revise, task, changes))
        for name, supplied in applied.tasks.items():
            if name not in after.tasks and (task := tasks.get(self.db, supplied["series"])) and task.live:
                if (task.prompt, task.script) != (supplied["prompt"], supplied["script"]):
                    after.tasks[name] = supplied
                    yield Step(Action.KEEP, f"task {name}")
                else:
                    cancelled = replace(task, status=tasks.Status.CANCELLED, wanted_at=None)
                    yield Step(Action.REMOVE, f"task {name}", partial(tasks.save, self.db, task, cancelled))

    def _add_task(self, agent: Agent, file: TaskFile, record: dict[str, str]) -> None:
        draft = TaskDraft(file.name, file.prompt, file.schedule, script=file.script)
        task = create_task(self.db, self.home, self.now, agent, draft, user_id=None, place=None, paused=True)
        record["series"] = task.series_id

    def _revise(self, task: tasks.Task, changes: dict[str, str]) -> None:
        draft = TaskDraft(None, changes.get("prompt"), changes.get("recurrence"), script=changes.get("script"))
        limits.check_frequency(changed := revised(self.db, task, draft, self.now), task)
        tasks.save(self.db, task, changed)


@contextmanager
def applying_templates(db: Database, home: Home, now: datetime) -> Iterator[TemplateApplier]:
    """Apply templates as one change.

    If the block raises, no row and no file stays changed, however many agents it made.
    """
    with ExitStack() as undo:
        with db.transaction():
            yield TemplateApplier(db, home, now, undo)
        undo.pop_all()


@contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"The template's {what}: {error}") from None


def _digest(file: File | None) -> str | None:
    return hashlib.sha256(file.content).hexdigest() if file else None


def _read(path: Path) -> File | None:
    return File(path.read_bytes(), bool(path.stat().st_mode & 0o100)) if path.is_file() else None


def _put(folder: AgentFolder, path: str, file: File | None) -> None:
    if file:
        file.write(folder.root / path)
    elif (folder.root / path).is_file():
        (folder.root / path).unlink()
        with suppress(OSError):  # At the first folder that is not empty.
            for parent in Path(path).parents[:-2]:
                (folder.root / parent).rmdir()
