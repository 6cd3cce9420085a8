"""Run the fault test at any size. It needs root, to mount the small disk that it fills."""

import argparse
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

from tests.survival.promises import breaches, outcomes
from tests.survival.trial import NoDiskError, Trial

CHECK_EVERY = 10_000
FAILURES = "SELECT substr(reason, 1, 50), count(*) FROM requests WHERE outcome = 'failed' GROUP BY 1"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.survival", description=__doc__)
    parser.add_argument("--messages", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=20, help="a third are of the host, the rest of runners")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="then send no more, and check what was")
    parser.add_argument("--adapters", action="store_true", help="go through Telegram and Slack, with their fakes")
    options = parser.parse_args()
    if options.messages < 10:
        parser.error("--messages must be at least 10")
    folder, began = Path(tempfile.mkdtemp(prefix="survival-")), time.monotonic()
    print(f"Working in {folder}. Interrupt it to send no more, and check what was sent.", flush=True)
    stopped, shown = threading.Event(), set()
    signal.signal(signal.SIGINT, lambda *_: stopped.set())

    def progress(number):
        if number % 500 == 0:
            print(f"{time.monotonic() - began:4.0f} s  {number} messages  {trial.faults.total()} faults", flush=True)
        found = trial.problems
        if number and number % CHECK_EVERY == 0:
            trial.settle()
            found = breaches(trial)
            report(trial)
        for line in [each for each in found if each not in shown]:
            shown.add(line)
            print(f"BREACH: {line}", flush=True)
        return not stopped.is_set() and time.monotonic() - began < options.minutes * 60

    with Trial(folder, options.messages, options.kills, options.seed, options.adapters) as trial:
        try:
            trial.prepare()
            trial.run(progress)
        except NoDiskError as error:
            sys.exit(str(error))
        except Exception as error:
            traceback.print_exc()
            trial.problems.append(repr(error))
        found = breaches(trial)
        report(trial)
        print(f"{len(trial.items)} messages in {time.monotonic() - began:.0f} s")
        if found:
            subprocess.run(["cp", "-a", trial.install.home.root, folder], check=False)
    if found:
        sys.exit("\n".join([*found, f"{len(found)} breaches. The home and the host's output are in {folder}."]))
    shutil.rmtree(folder)
    print("Every promise held.")


def report(trial):
    home, tables = trial.install.home, ("tasks", "errands", "tool_calls", "turns", "sessions")
    sizes = subprocess.check_output(["du", "-sk", home.database, home.sessions, home.work, home.logs, home.groups])
    print(f"outcomes: {dict(outcomes(trial))}")
    print(f"failures: {trial.query(FAILURES)}")
    print(f"faults: {dict(trial.faults)}")
    print(f"approvals: {dict(trial.query('SELECT state, count(*) FROM approvals GROUP BY 1'))}")
    print(f"model requests: {trial.model.calls}; pieces posted twice: {len(trial.platform.repeats)}")
    print({table: trial.query(f"SELECT count(*) FROM {table}")[0][0] for table in tables})
    print("KB:", sizes.decode().replace(f"{home.root}/", "").replace("\t", " ").splitlines(), flush=True)


if __name__ == "__main__":
    main()
