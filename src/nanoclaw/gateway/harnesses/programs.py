"""Which programs there are, which models suit them, and where their files lie."""

import platform
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata, util
from pathlib import Path

from nanoclaw import extras
from nanoclaw.core.errors import NotFoundError, UserError
from nanoclaw.core.home import Home
from nanoclaw.core.store import agents
from nanoclaw.core.store.database import Database


@dataclass(frozen=True)
class Program:
    """A vendor's agent program.

    `name` is also that of its provider and its extra. `distribution` is the wheel that holds the program.
    """

    name: str
    title: str
    plan: str
    default_model: str
    distribution: str
    folder: str  # In site-packages.
    executable: str  # In `folder`.

    @property
    def vendor(self) -> str:
        return self.default_model.partition(":")[0]

    @property
    def billing_note(self) -> str:
        return (
            f"Any extra usage or credits that you have turned on for your {self.plan} are billed by the vendor, "
            "outside NanoClaw's dollar budgets. Limit them in your account there."
        )

    def suits(self, model: str) -> bool:
        return model.partition(":")[0].removesuffix("-responses") == self.vendor

    def model_for(self, *wanted: str | None) -> str:
        return next((model for model in wanted if model and self.suits(model)), self.default_model)

    @cached_property
    def for_host(self) -> Path:
        package, _, rest = self.folder.partition("/")
        if not (found := util.find_spec(package)) or not found.origin:
            raise self._missing()
        return Path(found.origin).parent / rest

    def for_sandbox(self, home: Home) -> Path:
        if platform.system() == "Linux":
            return self.for_host
        if not (self.for_host and (folder := self._linux_copy(home) / self.folder).is_dir()):
            raise self._missing()
        return folder

    def install(self, home: Home) -> None:
        """Install the program. A sandbox runs Linux, so any other host needs that system's wheel beside its own."""
        extras.require(self.name)
        if platform.system() == "Linux" or (self._linux_copy(home) / self.folder).is_dir():
            return
        uv = shutil.which("uv", path=sysconfig.get_path("scripts")) or shutil.which("uv")
        if not uv:
            raise UserError(f"Fetching {self.title} for the sandbox needs uv. Install it and retry.")
        machine = "aarch64" if platform.machine() in ("arm64", "aarch64") else "x86_64"
        options = ("--python", sys.executable, "--python-platform", f"{machine}-manylinux_2_28", "--only-binary=:all:")
        wheel = f"{self.distribution}=={metadata.version(self.distribution)}"
        command = [uv, "pip", "install", *options, "--no-deps", "--target", str(self._linux_copy(home)), wheel]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__).returncode:
            raise UserError(
                f"{self.title} for the sandbox could not be fetched; the cause is above. Mend it and retry."
            )

    def _linux_copy(self, home: Home) -> Path:
        return home.data / "harnesses" / f"{self.name}-{metadata.version(self.distribution)}"

    def _missing(self) -> NotFoundError:
        return NotFoundError(
            f"{self.title} is not installed. Run `ncl groups config update AGENT --provider {self.name}`."
        )


CLAUDE = Program(
    "claude",
    "Claude Code",
    "Claude plan",
    "anthropic:claude-sonnet-5-6",
    "claude-agent-sdk",
    "claude_agent_sdk/_bundled",
    "claude",
)
CODEX = Program(
    "codex", "Codex", "ChatGPT plan", "openai:gpt-6.1-terra", "openai-codex-cli-bin", "codex_cli_bin", "bin/codex"
)
PROGRAMS = {program.name: program for program in (CLAUDE, CODEX)}


def keep_models_suitable(db: Database, default: str) -> None:
    """Give an agent a model that its program can run, so that the whole host sees the same."""
    for agent in agents.every(db):
        if (program := PROGRAMS.get(agent.provider)) and not program.suits(agent.model or default):
            db.update("agents", agent.id, model=None if program.suits(default) else program.default_model)
