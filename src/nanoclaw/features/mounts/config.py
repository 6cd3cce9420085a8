"""Mounts in the export file."""

from collections.abc import Iterator
from typing import Annotated, Self

import msgspec

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Stage, Work
from nanoclaw.core.commands.paths import real_path
from nanoclaw.drivers.mount_rules import check_folder
from nanoclaw.features.mounts import commands as mount_commands


class Mount(Entry, frozen=True):
    table = "mounts"
    stage = Stage.PERMISSIONS

    group: str
    name: Annotated[str, msgspec.Meta(pattern=r"^\w+(-\w+)*$", max_length=48)]
    path: str
    writable: bool = False

    @property
    def label(self) -> str:
        return f"{self.group}: {self.name}"

    @classmethod
    def read(cls, call: Call) -> Iterator[Self]:
        return (cls(**view) for view in mount_commands.list_mounts.function(call))

    def put(self, work: Work, old: Self | None) -> None:
        call, folder = work.call, real_path(self.path, work.beside)
        check_folder(folder, work.home.root, writable=self.writable, thorough=False)
        if old and old.path != self.path:
            old.drop(call)
        mount_commands.add.function(call, str(folder), name=self.name, writable=self.writable, group=self.group)

    def drop(self, call: Call) -> None:
        mount_commands.remove.function(call, self.name, group=self.group)
