"""Recall: how often it finds the evidence, and how it fares at a million messages.

HISTORY names a folder with pairs of files: NAME.messages.jsonl to import, and NAME.questions.jsonl with lines of
{"question": ..., "evidence": [ids]}. Without it, only speed and memory are measured.
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks import archive
from benchmarks.model import model_server
from benchmarks.report import Row, counted, progress
from nanoclaw import extras
from nanoclaw.core.home import Home
from nanoclaw.core.store import agents
from nanoclaw.core.store.database import Database
from nanoclaw.core.vault import Vault
from nanoclaw.features.recall.models import MODELS
from nanoclaw.features.recall.store import live
from nanoclaw.features.recall.store.archive import Archive
from nanoclaw.features.recall.store.audience import Reader
from nanoclaw.features.recall.store.meaning import Meaning
from nanoclaw.features.recall.store.scope import Filters
from nanoclaw.features.recall.store.search import search
from nanoclaw.testing.install import NCL
from tests.install import Install

KEPT = Home(Path(__file__).parents[2] / ".tools/recall")
HISTORY = KEPT.root / "history"
QUERIES = 50
MESSAGES, FEW = 1_000_000, 100_000


def prepare():
    KEPT.root.mkdir(parents=True, exist_ok=True)
    HISTORY.unlink(missing_ok=True)
    if folder := os.environ.get("HISTORY"):
        HISTORY.symlink_to(Path(folder).resolve(strict=True))
    if extras.installed("embeddings"):
        for model in MODELS:
            model.download(KEPT)


async def run(scratch):
    with model_server() as model:
        if not HISTORY.exists():
            progress("HISTORY is not set, so the quality of search is not measured.")
        for part in (_quality, _size) if HISTORY.exists() else (_size,):
            for row in part(scratch, model):
                yield row


def _install(root, model):
    install = Install(root, model)
    install.init("openai-chat", "--no-check").check_returncode()
    return install


def _lend_models(install):
    """Return whether there are any."""
    if not (extras.installed("embeddings") and all(model.folder(KEPT).exists() for model in MODELS)):
        return False
    for model in MODELS:
        shutil.copytree(model.folder(KEPT), model.folder(install.home))
    return True


def _quality(scratch, model):
    """Each conversation has an agent of its own, all in one home."""
    install, sets = _install(scratch / "quality", model), {}
    for path in sorted(HISTORY.glob("*.messages.jsonl")):
        name = path.name.partition(".")[0]
        install.ncl("groups", "create", "--name", f"c{name}")
        install.ncl("history", "import", str(path), "--group", f"c{name}")
        sets[name] = [json.loads(line) for line in (HISTORY / f"{name}.questions.jsonl").read_text().splitlines()]
    try:
        api = install.serve()
        yield from _evidence(api, sets, "words alone", 0.80)
        if _lend_models(install):
            install.ncl("history", "embed")
            yield from _evidence(api, sets, "with embeddings", 0.83)
    finally:
        install.stop()


def _evidence(api, sets, how, target):
    def share(name, each):
        found = {hit["id"] for hit in api.command("recall", query=each["question"], group=f"c{name}", limit=10)}
        return len(found & set(each["evidence"])) / len(set(each["evidence"]))

    shares = {name: [share(name, each) for each in questions] for name, questions in sets.items()}
    overall = statistics.mean(itertools.chain(*shares.values()))
    yield Row(f"evidence recall@10, {how}", "{:.3f}", overall, at_least=target)
    for name, each in shares.items():
        yield Row(f"... conversation {name}, {len(each)} questions", "{:.3f}", statistics.mean(each))


def _size(scratch, model):
    many, few = _install(scratch / "many", model), _install(scratch / "few", model)
    sizes = {many: MESSAGES, few: FEW}
    samples = {each: archive.write_messages(scratch / f"{size}.jsonl", size) for each, size in sizes.items()}
    _, few_mb = _import(few, scratch / f"{FEW}.jsonl")
    try:
        api, waits = many.serve(), []
        seconds, many_mb = _import(many, scratch / f"{MESSAGES}.jsonl", lambda: waits.append(_timed(api.ask, "Hello.")))
    finally:
        many.stop()
    yield Row(f"import of {MESSAGES:,} messages", "{:.0f} s", seconds)
    yield Row(f"... peak memory, against that for {FEW:,}", "{:.0f} MB", many_mb, few_mb, max_ratio=1.2)
    yield Row("... a chat turn meanwhile, median", "{:.0f} ms", statistics.median(waits))
    yield Row("... the database", "{:,.0f} MB", many.home.database.stat().st_size / 1e6)
    homes = [(each.home, samples[each]) for each in sizes]
    yield from compare(homes, by_meaning=False)
    if all(map(_lend_models, sizes)):
        for each in sizes:
            with closing(Database(each.home.database)) as db:
                live.catch_up(Archive(db, Vault(each.home), UTC))
            archive.make_up_vectors(each.home)
        yield from compare(homes, by_meaning=True)
    seconds = _timed(many.ncl, "history", "forget", "--person", samples[many][0]["sender"], "--yes") / 1000
    yield Row("forgetting one person", "{:.0f} s", seconds)


def compare(homes, *, by_meaning):
    """Time the search itself in the large archive and in the small one, by turns, on a new connection each time."""

    def ask(home, question, reader_in=None, **filters):
        began = time.perf_counter()
        with closing(Database(home.database)) as db:
            reader, meaning = Reader(agents.first(db).id, reader_in), Meaning.of(home) if by_meaning else None
            hits = search(db, reader, question, Filters(**filters), 10, meaning, datetime.now(UTC))
        return 1000 * (time.perf_counter() - began), hits

    how = "meaning" if by_meaning else "words"
    kinds = {
        f"a query by {how} over {MESSAGES:,}, median, against {FEW:,}": lambda line: {},
        "... within one chat": lambda line: {"chat": line["chat"]},
        "... for a reader who may see one chat": lambda line: {"reader_in": line["chat"]},
        "... of one person": lambda line: {"person": line["sender"]},
    }
    for home, _ in homes:  # So that both are in the system's cache, and neither run measures the disk.
        with home.database.open("rb") as file:
            while file.read(2**20):
                pass
    times, found = {kind: ([], []) for kind in kinds}, []
    for number in counted("Questions", QUERIES):
        for (kind, options), (side, (home, samples)) in itertools.product(kinds.items(), enumerate(homes)):
            line = samples[number * len(samples) // QUERIES]
            milliseconds, hits = ask(home, archive.question(line), **options(line))
            times[kind][side].append(milliseconds)
            found += [] if side else [line["id"] in (hit.ref for hit in hits)]
    for kind, sides in times.items():
        yield Row(kind, "{:.0f} ms", *map(statistics.median, sides), max_ratio=2)
    yield Row("... its message is among the first 10", "{:.0%}", statistics.mean(found))
    if by_meaning:
        (home, _), _ = homes
        found = [text in (hit.text for hit in ask(home, asked)[1]) for asked, text in archive.NEEDLES.items()]
        yield Row("... so is one of the oldest, asked for in other words", "{:.0%}", statistics.mean(found))


def _import(install, path, meanwhile=lambda: None):
    """Seconds, and the peak of its memory in MB."""
    began, peak = time.monotonic(), 0
    with psutil.Popen([NCL, "history", "import", path], env=install.env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            meanwhile()
            time.sleep(0.5)
    if process.returncode:
        raise RuntimeError("ncl history import failed")
    return time.monotonic() - began, peak / 1e6


def _timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - began)
