"""The sandbox's image, and those that add an agent's packages to it. Each is named after its recipe."""

import asyncio
import hashlib
import re
import tempfile
from asyncio.subprocess import STDOUT
from collections import defaultdict, deque
from collections.abc import Collection
from pathlib import Path

from nanoclaw.core.errors import InvalidError
from nanoclaw.core.sandbox.spec import Announce, to_terminal
from nanoclaw.drivers.children import kill
from nanoclaw.drivers.container.engine import Engine, Traits

RECIPE = Path(__file__).with_name("Containerfile")
REPOSITORY = "localhost/nanoclaw-sandbox"
# Debian's rule for names, less a final "-", which would tell apt to remove the package.
PACKAGE_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]")
# Pattern-Only keeps apt from taking an unknown name with "." or "+" in it for a regular expression.
WITH_PACKAGES = """FROM {image}
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
-o APT::Cmd::Pattern-Only=true {names} && rm -rf /var/lib/apt/lists/*
"""


def check_packages(names: Collection[str]) -> None:
    for name in names:
        if not PACKAGE_NAME.fullmatch(name):
            raise InvalidError(f"{name[:100]!r} is not the name of a Debian package, such as `ffmpeg` or `g++`.")


class Images:
    def __init__(self, engine: Engine, traits: Traits, base: str) -> None:
        self._engine = engine
        self._traits = traits
        self._base = base
        self._building: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._announced: set[str] = set()
        self.known: set[str] = set()

    async def ensure(self, packages: Collection[str], announce: Announce) -> str:
        check_packages(packages)
        image = await self._ensure(RECIPE.read_text(encoding="utf-8"), announce)
        if packages:
            image = await self._ensure(WITH_PACKAGES.format(image=image, names=" ".join(sorted({*packages}))), announce)
        return image

    async def _ensure(self, recipe: str, announce: Announce) -> str:
        image = f"{REPOSITORY}:{hashlib.sha256(f'{self._base} {recipe}'.encode()).hexdigest()[:16]}"
        async with self._building[image]:
            if image not in self.known and not (await self._engine.ask("images", "--quiet", image)).strip():
                if image not in self._announced:  # Once, however often a failed build is tried again.
                    self._announced.add(image)
                    announce("Building the sandbox's image. That takes a few minutes, once.")
                await self._build(image, recipe)
            self.known.add(image)
        return image

    async def _build(self, image: str, recipe: str) -> None:
        last_lines: deque[str] = deque(maxlen=8)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Dockerfile").write_text(recipe, encoding="utf-8")
            options = ["--network=host", "--force-rm", f"--build-arg=BASE={self._base}", *self._traits.ulimits()]
            client = await self._engine.spawn("build", *options, f"--tag={image}", folder, stderr=STDOUT)
            assert client.stdout
            try:
                async for line in client.stdout:
                    last_lines.append(line.decode(errors="replace").rstrip())
                    to_terminal(last_lines[-1])
                await client.wait()
            finally:
                await kill(client)
        if client.returncode:
            raise self._engine.failure("could not build the sandbox's image", "\n".join(last_lines))
