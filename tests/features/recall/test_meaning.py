"""Search by meaning covers the whole archive, in any language, and only what the reader may read."""

import itertools
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from nanoclaw import extras
from nanoclaw.core.store.database import Database
from nanoclaw.features.recall.models import DIMENSIONS, ENGLISH
from nanoclaw.features.recall.store import archive as passages
from nanoclaw.features.recall.store import meaning
from nanoclaw.features.recall.store.audience import Audience, Reader, room
from nanoclaw.features.recall.store.scope import Filters, scope_of
from tests.archive import Archive
from tests.heavy import need

ANSWERS = {
    "dog": "My puppy chewed the sofa",
    "¿Se ha roto el automóvil?": "Mi coche no arranca y lo llevé al taller",
    "Fahrrad": "Mein Mountainbike hat einen Platten",
    "Wer heiratet bald?": "Die Hochzeit meiner Schwester ist am Samstag",
    "飛行機はいつ出ますか": "フライトは朝七時に出発",
    "Кто заболел?": "Лежу дома: грипп и высокая температура",
    "Did the rent go up?": "Le propriétaire a encore augmenté le loyer",
}


@pytest.fixture(autouse=True)
def optional_part():
    need(extras.installed("embeddings"), "the embeddings extra is not installed")


@pytest.mark.heavy
def test_other_words_find_a_message_in_any_language_also_after_an_upgrade_or_a_restore(install):
    archive, texts = Archive(install), [*ANSWERS.values(), "Taxes are due"]
    archive.load(*({"text": text, "chat": f"chat{number}"} for number, text in enumerate(texts)))
    assert archive.texts("dog") == []

    ENGLISH.download(install.home)  # Release 0.1 had this model and its vectors, and no index of them.
    archive.texts("dog")
    for table in ("sketches", "cells"):
        install.query(f"DELETE FROM {table}")
    assert archive.texts("dog") == [ANSWERS["dog"]]

    archive.ncl("history", "embed")
    for question, answer in ANSWERS.items():
        assert archive.texts(question)[:1] == [answer], question
    assert archive.texts("dog", "--chat", "chat7") == []

    (models := install.home.data / "models").rename(aside := archive.scratch / "models")  # A backup leaves them out.
    assert archive.texts("dog") == []
    aside.rename(models)
    assert "Embedded 0" in archive.ncl("history", "embed")
    assert archive.texts("dog")[0] == ANSWERS["dog"]

    tables = ("vectors", "multilingual_vectors", "sketches")
    archive.ncl("history", "forget", "--chat", "chat0", "--yes")
    assert [install.query(f"SELECT count(*) FROM {table}") for table in tables] == [[(7,)]] * 3
    assert install.query("SELECT size FROM cells") == [(7,)]
    archive.ncl("history", "embed", "--off")
    assert [install.query(f"SELECT count(*) FROM {table}") for table in (*tables, "cells")] == [[(0,)]] * 4


def test_the_index_finds_the_nearest_of_any_age_within_what_may_be_read(tmp_path, monkeypatch):
    import numpy

    from nanoclaw.features.recall.store import cells

    for name, value in {"MAX_CELL": 32, "BATCH": 100, "MAX_SKETCHES": 200, "MAX_HINTED": 300, "SHORTLIST": 40}.items():
        monkeypatch.setattr(cells, name, value)
    dice, start, count = numpy.random.default_rng(1), datetime(2020, 1, 1, tzinfo=UTC), 2000
    vectors = dice.normal(size=(40, DIMENSIONS))[dice.integers(40, size=count)] + dice.normal(size=(count, DIMENSIONS))
    vectors[-100:] = vectors[-1]  # As many people's "ok".
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
    with closing(Database(tmp_path / "db")) as db:
        rooms = {name: room(db, name, name, Audience((1,), name)) for name in ("small", "large", "largest")}
        chats = list(itertools.islice(itertools.cycle(["small", *["large"] * 5, *["largest"] * 14]), count))
        passages.Archive(db, SimpleNamespace(redact=str), UTC).add(
            passages.Draft(rooms[chat], str(at), at, start + timedelta(at), "text") for at, chat in enumerate(chats)
        )
        with db.transaction():
            for key, vector in enumerate(vectors, 1):
                db.run("INSERT INTO vectors VALUES (?, ?)", key, cells.packed(vector))
        while cells.file_more(db, "vectors"):
            pass
        assert db.value("SELECT max(size) FROM cells") <= 32

        def nearest(at, chat=None, **filters):
            scope = scope_of(db, Reader(1, chat), Filters(**filters))
            return [key - 1 for key in cells.nearest(db, "vectors", vectors[at], scope, 10)]

        for at in range(0, 1900, 37):
            assert nearest(at)[0] == nearest(at, chats[at])[0] == nearest(at, end=start + timedelta(at + 1))[0] == at
            assert [chats[each] for each in nearest(at, "small")] == ["small"] * 10
            assert min(nearest(at, "large", start=start + timedelta(1500))) >= 1500

        db.run("DELETE FROM passages WHERE room_id != ?", rooms["small"])
        meaning.forget_traces(db)
        for cell_id, centre in db.run("SELECT id, centre FROM cells").fetchall():
            left = [key - 1 for (key,) in db.run("SELECT passage_id FROM sketches WHERE cell_id = ?", cell_id)]
            assert numpy.allclose(cells.unpacked([centre]), vectors[left].mean(axis=0), atol=0.01)
        assert nearest(20)[0] == 20
