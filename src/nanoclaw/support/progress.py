"""How long work reports on itself."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

MAX_PROBLEMS = 20

Progress = Callable[[int, int | None], None]  # What is done, and of how much.


@dataclass
class Problems:
    """The problems of a long job. All are counted, and the first few are kept."""

    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, problem: str) -> None:
        self.count += 1
        if self.count <= MAX_PROBLEMS:
            self.first.append(problem)


@contextmanager
def bar(what: str) -> Iterator[Progress]:
    """Show progress on standard error. Where that is a log, only work that lasts writes to it, and seldom."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    pause = 0.2 if sys.stderr.isatty() else 10
    with tqdm(desc=what, unit="", unit_scale=True, leave=False, delay=pause, mininterval=pause) as drawn:

        def show(done: int, total: int | None) -> None:
            drawn.total = total
            drawn.update(done - drawn.n)

        yield show
