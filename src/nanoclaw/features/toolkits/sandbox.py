"""The skills' programs in a sandbox, and the line of the prompt that says what is installed."""

from functools import lru_cache
from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.spec import Mount
from nanoclaw.core.sessions.additions import SandboxAdditions, TurnContext
from nanoclaw.drivers import libraries
from nanoclaw.drivers.interpreter import PYTHON
from nanoclaw.drivers.runtime import Runtime
from nanoclaw.features.skills import store as skills
from nanoclaw.features.toolkits.kits import TOOLKITS
from nanoclaw.features.toolkits.programs import fetched
from nanoclaw.protocol import layout

WORTH_NAMING = "python3 uv node git curl jq ffmpeg pandoc soffice"
LAUNCHER = f"""#!{PYTHON} -IS
import sys
sys.path.append("{layout.TOOLKITS}/lib")
from toolkits.fetched import run
run("{{name}}", "{{program}}")
"""


def additions(context: TurnContext) -> SandboxAdditions:
    assigned = skills.assigned(context.db, context.scope.agent.id)
    programs = [each.program for each in TOOLKITS.values() if each.skill in assigned]
    env = {layout.PROGRAMS_TO_NAME: " ".join([WORTH_NAMING, *programs])}
    if not programs:
        return SandboxAdditions(env=env)
    own, shared = _runtime(context.home), libraries.root(context.home)
    own.install()
    shared.mkdir(exist_ok=True)
    mounts = Mount(own.folder, layout.TOOLKITS), Mount(shared, str(fetched.ROOT))
    return SandboxAdditions(mounts, env | {fetched.RELEASE: libraries.release()})


@lru_cache(maxsize=1)
def _runtime(home: Home) -> Runtime:
    return Runtime(home.data / "runtime", _files())


def _files() -> dict[str, bytes]:
    sources = {f"lib/toolkits/{path.name}": path.read_bytes() for path in Path(fetched.__file__).parent.glob("*.py")}
    return sources | {
        f"bin/{each.program}": LAUNCHER.format(name=name, program=each.program).encode()
        for name, each in TOOLKITS.items()
    }
