"""Fixtures for tests that run the real host and real sandboxes against the scripted vendor."""

import re
import shutil
from contextlib import closing, nullcontext

import pytest

from nanoclaw.cli.setup import Setup
from nanoclaw.core.clock import Clock
from nanoclaw.core.commands.call import Call
from nanoclaw.core.store import agents, chats, users
from nanoclaw.core.store.database import Database
from nanoclaw.gateway.models.choice import store_key
from nanoclaw.testing.host import ThreadedHost
from tests.containers import BASE, behind_caching_mount, need_podman
from tests.fakes.platform import Platform
from tests.fakes.vendor import Vendor
from tests.heavy import need
from tests.install import MODELS, Install

pytest_plugins = ["tests.made_once"]

PERSONA = re.compile(rb"# Persona\\n\\n(?!# (Personality|Rules)\\n)")  # In JSON.


@pytest.fixture
def vendor():
    with Vendor() as vendor:
        yield vendor


@pytest.fixture
def bare(tmp_path, vendor):
    """A home that is not set up."""
    need(shutil.which("bwrap"), "bubblewrap is not installed")
    install = Install(tmp_path / "home", vendor)
    yield install
    install.stop()


@pytest.fixture
def install(bare, vendor, monkeypatch, empty_database):
    """A home that is set up, with no host running. Its agent has only the skills that a test assigns.

    Every request that an agent makes during the test must have a persona.
    """
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    bare.home.create()
    shutil.copy(empty_database, bare.home.database)
    with closing(Call(bare.home, Clock())) as call:
        Setup(call, interactive=False).run(MODELS["anthropic"], vendor.url, "UTC", check=False)
        store_key(call.vault, "anthropic", vendor.key)
        call.db.run("DELETE FROM skill_assignments")
    bare.configure(port=0)
    yield bare
    for request in list(vendor.requests):
        if b'"name":"bash"' in request.raw and b'"name":"send_message"' in request.raw:
            assert PERSONA.search(request.raw), f"A request had no persona: {request.system[:300]}"


@pytest.fixture
def host(install):
    """A host that the test starts itself, with a clock or channels of its own."""
    host = ThreadedHost(install)
    yield host
    host.stop()


@pytest.fixture
def api(host):
    return host.start()


@pytest.fixture
def platform(install):
    """Its senders "admin" and "member" have those roles; its group "room" and direct chat "direct" are wired."""
    with closing(Database(install.home.database)) as db:
        for role in (users.Role.ADMIN, users.Role.MEMBER):
            users.link(db, users.add(db, role.title(), role, Clock().now()).id, Platform.name, role)
        for address in ("room", "direct"):
            chats.wire(db, chats.ensure(db, Platform.name, address, direct=address == "direct").id, agents.first(db).id)
    return Platform()


@pytest.fixture(params=["bubblewrap", pytest.param("podman", marks=pytest.mark.heavy)])
def driver(request, install, tmp_path):
    install.configure(sandbox__driver=request.param, sandbox__base_image=BASE)
    if request.param == "podman":
        need_podman()
    with behind_caching_mount(tmp_path) if request.param == "podman" else nullcontext():
        yield request.param
