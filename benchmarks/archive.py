"""A made-up archive of any size: its messages, its vectors and questions about it."""

import itertools
import json
import random
import string
from contextlib import closing
from datetime import UTC, datetime, timedelta

from benchmarks.report import counted, progress
from nanoclaw.core.store.database import Database
from nanoclaw.features.recall.models import DIMENSIONS, ENGLISH, MULTILINGUAL

VOCABULARY, PEOPLE, CHATS = 100_000, 200, 100
SAMPLES = 100
TOPICS, VECTORS_AT_ONCE = 2000, 10_000
# Real messages among the oldest of the archive, each after a question that shares no word with it.
NEEDLES = {
    "Which dog destroyed furniture?": "My puppy chewed the sofa",
    "Is the automobile broken?": "The car would not start, so a mechanic towed it away",
    "Who is getting married?": "Her wedding is on Saturday and the bride is nervous",
    "When is the plane leaving?": "Our flight departs from gate nine at dawn",
    "Was anybody ill?": "I stayed in bed with a fever and a bad cough",
    "¿Subió el alquiler?": "The landlord raised the rent again",
    "Wer hat einen Kuchen gebacken?": "Grandma baked a chocolate cake",
    "Кто потерял ключи?": "I lost my keys on the bus",
    "Who won the football match?": "私たちのチームがサッカーの試合に勝った",
    "Is the roof leaking?": "Il pleut dans le grenier, le toit fuit",
}


def write_messages(path, count):
    """Write made-up words whose frequencies follow Zipf's law, none of them a stop word. Return some of the lines."""
    dice, words = random.Random(2), _vocabulary()
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    start, samples, needles = datetime(2020, 1, 1, tzinfo=UTC), [], iter(NEEDLES.values())
    with path.open("w") as file:
        for number in counted("Making messages", count):
            text = " ".join(dice.choices(words, cum_weights=weights, k=dice.randint(5, 35)))
            line = {
                "id": f"m{number}",
                "chat": f"chat{dice.randrange(CHATS)}",
                "sender": f"Person{dice.randrange(PEOPLE)}",
                "time": (start + timedelta(minutes=number)).isoformat(),
                "text": next(needles, text) if number % SAMPLES == 1 else text,
            }
            print(json.dumps(line), file=file)
            if number % (count // SAMPLES) == 0:
                samples.append(line)
    return samples


def question(line):
    return f"What did {line['sender']} say about {' '.join(line['text'].split()[:5])}?"


def make_up_vectors(home):
    """Give each passage a vector, and index them all. Embedding a million would take hours.

    The needles get their real ones. Each of the others mixes the real vectors of two single words with noise.
    """
    import numpy

    from nanoclaw.features.recall.store import cells

    dice = numpy.random.default_rng(1)
    topics = numpy.array([MULTILINGUAL.encode(home, word) for word in _vocabulary()[:TOPICS]])
    with closing(Database(home.database)) as db:
        db.run("PRAGMA cache_size = -1000000")
        last = db.value("SELECT max(id) FROM passages")
        for start in range(1, last + 1, VECTORS_AT_ONCE):
            mixed = topics[dice.integers(TOPICS, size=(2, VECTORS_AT_ONCE))].sum(axis=0)
            mixed += (dice.random((VECTORS_AT_ONCE, DIMENSIONS), "float32") - 0.5) / 8
            stored = cells.packed(mixed / numpy.linalg.norm(mixed, axis=1, keepdims=True))
            for model in (MULTILINGUAL, ENGLISH):
                query = f"""INSERT INTO {model.table} SELECT id, substr(?1, (id - ?2) * ?3 + 1, ?3) FROM passages
                            WHERE id >= ?2 AND id < ?2 + ?4"""
                db.run(query, stored, start, DIMENSIONS, VECTORS_AT_ONCE)
        query = "SELECT id, text FROM passages WHERE text IN (SELECT value FROM json_each(?))"
        for key, text in db.run(query, list(NEEDLES.values())).fetchall():
            for model in (MULTILINGUAL, ENGLISH):
                db.run(f"REPLACE INTO {model.table} VALUES (?, ?)", key, cells.packed(model.encode(home, text)))
        progress(f"Indexing {last:,} vectors")
        with db.transaction(durable=False):
            while cells.file_more(db, MULTILINGUAL.table):
                pass


def _vocabulary():
    dice = random.Random(1)
    return ["".join(dice.choices(string.ascii_lowercase, k=dice.randint(4, 9))) for _ in range(VOCABULARY)]
