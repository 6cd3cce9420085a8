"""The host as a service of systemd or launchd. The files hold no secret: the vault has those."""

import hashlib
import os
import platform
import plistlib
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nanoclaw.core.errors import InvalidError, UserError
from nanoclaw.core.home import Home
from nanoclaw.support.waiting import wait_until
from nanoclaw.tools.maintenance import proxy_variables
from nanoclaw.tools.maintenance.pruning import SERVICE_LOG
from nanoclaw.tools.update.smoke_test import NCL

STOP_SECONDS = 60  # More than a host takes to drain and close.
UNIT = """\
# Written by `ncl service install`, which replaces it. Make changes with `systemctl edit`.
[Unit]
Description=NanoClaw
After=network-online.target
{wants}StartLimitIntervalSec=0

[Service]
ExecStart=:{command}
Environment={environment}
Restart=always
RestartSec=5
# Only the host gets SIGTERM, so that its sandboxes can finish their turns.
KillMode=mixed
TimeoutStopSec={stop_seconds}
# The host gives each sandbox a cgroup with its limits, and one that passes them must not stop the others.
Delegate=yes
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy={target}
"""


@dataclass(frozen=True)
class Systemd:
    home: Home
    system: bool

    @property
    def file(self) -> Path:
        own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")
        return (Path("/etc/systemd/system") if self.system else own) / f"{_name(self.home)}.service"

    @property
    def log(self) -> str:
        return shlex.join(["journalctl", *self._scope, "-u", self.file.name])

    def definition(self) -> bytes:
        return UNIT.format(
            wants="Wants=network-online.target\n" if self.system else "",
            command=_quoted([*NCL, "serve"]),
            environment=_quoted([f"{name}={value}" for name, value in _environment(self.home).items()]),
            stop_seconds=STOP_SECONDS,
            target="multi-user.target" if self.system else "default.target",
        ).encode()

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", self.file.name], ["restart", self.file.name]):
            _must("systemctl", *self._scope, *words)

    def remove(self) -> None:
        _must("systemctl", *self._scope, "disable", "--now", self.file.name)
        self.file.unlink()
        _must("systemctl", *self._scope, "daemon-reload")

    def caveat(self) -> str | None:
        if self.system or _run("loginctl", "show-user", str(os.geteuid()), "-p", "Linger").stdout == "Linger=yes\n":
            return None
        return "systemd stops it when you log out. To run from boot on, run `loginctl enable-linger`."

    @property
    def _scope(self) -> list[str]:
        return [] if self.system else ["--user"]


@dataclass(frozen=True)
class Launchd:
    home: Home

    @property
    def file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{_name(self.home)}.plist"

    @property
    def log(self) -> str:
        return shlex.join(["tail", str(self.home.logs / SERVICE_LOG)])

    def definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.file.stem,
                "ProgramArguments": [*NCL, "serve"],
                "EnvironmentVariables": _environment(self.home),
                "RunAtLoad": True,
                "KeepAlive": True,
                "ExitTimeOut": STOP_SECONDS,
                "StandardErrorPath": str(self.home.logs / SERVICE_LOG),
            }
        )

    def start(self) -> None:
        self._unload()
        _must("launchctl", "bootstrap", f"gui/{os.geteuid()}", str(self.file))

    def remove(self) -> None:
        self._unload()
        self.file.unlink()

    def caveat(self) -> str | None:
        return "It runs while you are logged in and the Mac is awake."

    def _unload(self) -> None:
        """Unload the launchd job, and wait until it is gone.

        `bootout` may return while the job still drains, and until it is gone its label cannot be loaded.
        """
        job = f"gui/{os.geteuid()}/{self.file.stem}"
        _run("launchctl", "bootout", job)
        if not wait_until(lambda: _run("launchctl", "print", job).returncode, 2 * STOP_SECONDS, pause=0.5):
            raise UserError(f"launchd does not stop {job}. See `launchctl print {job}`.")


def service_for(home: Home) -> Systemd | Launchd:
    return Launchd(home) if platform.system() == "Darwin" else Systemd(home, system=os.geteuid() == 0)


def _name(home: Home) -> str:
    usual = home.root == (Path.home() / ".nanoclaw").resolve()
    # Not plain "nanoclaw", so that the TypeScript NanoClaw's service is never replaced.
    return "nanoclaw-py" if usual else f"nanoclaw-py-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}"


def _environment(home: Home) -> dict[str, str]:
    variables = {"NANOCLAW_HOME": str(home.root), "HOME": str(Path.home()), "PATH": os.environ.get("PATH", os.defpath)}
    variables |= proxy_variables.public()
    if odd := next((value for value in (*variables.values(), *NCL) if not value.isprintable()), None):
        raise InvalidError(f"{odd!r} cannot stand in a service's file. Use a path without control characters.")
    return variables


def _quoted(words: Sequence[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%"})
    return " ".join(f'"{word.translate(escapes)}"' for word in words)


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    if not shutil.which(command[0]):
        return subprocess.CompletedProcess(command, 127, "", "it is not installed")
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def _must(*command: str) -> None:
    if (done := _run(*command)).returncode:
        raise UserError(
            f"`{shlex.join(command)}` failed: {done.stderr.strip()}\n"
            "It needs a real log-in, not su or sudo -u. With another supervisor, have that run `ncl serve`."
        )
