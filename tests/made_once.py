"""What is the same for every test's home is made once in each test process. Hosts in other processes make their own."""

import gc
import os
import shutil
from contextlib import suppress
from functools import cache

import pytest

from nanoclaw import net
from nanoclaw.core.store.database import Database
from nanoclaw.drivers.runtime import Runtime
from nanoclaw.net import httpx


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    Database(path := tmp_path_factory.mktemp("empty") / "empty.db").close()
    return path


@pytest.fixture(scope="session", autouse=True)
def reused(tmp_path_factory):
    """Compile each runtime once, and load the CAs once for each value of their variables."""
    fill, trust, filled = Runtime._fill, httpx._trust, tmp_path_factory.mktemp("runtimes")

    def copy(runtime, draft):
        if (kept := filled / runtime.folder.name).exists():
            shutil.copytree(kept, draft, copy_function=shutil.copy, dirs_exist_ok=True)
        else:
            fill(runtime, draft)
            shutil.copytree(draft, spare := filled / draft.name)
            with suppress(OSError):  # Another thread was quicker.
                spare.rename(kept)

    trust_for = cache(lambda *values: trust())
    gc.freeze()  # The collected tests and their imports, which every full collection would walk.
    gc.set_threshold(20_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runtime, "_fill", copy)
        patch.setattr(httpx, "_trust", lambda: trust_for(*map(os.environ.get, net.CA_VARIABLES)))
        yield
