"""The entry point of `ncl`."""

import gc


def main() -> None:
    # Most commands are over in a moment, and the collector would take a fifth of it: walking each module while they
    # are imported, and all of them once more at the exit.
    gc.set_threshold(200_000)
    from nanoclaw.cli.front import run

    try:
        run()
    finally:
        gc.freeze()
