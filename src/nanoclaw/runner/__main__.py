from nanoclaw.runner import forwarder
from nanoclaw.runner.paths import Paths
from nanoclaw.runner.serve import main


def run() -> None:
    forwarder.start(Paths().link)
    main(Paths())


if __name__ == "__main__":
    run()
