"""The archive of all that was said and written down, its sources, and the search over it."""

from nanoclaw.core.feature import Feature, Table, Timer

FEATURE = Feature(
    __name__,
    needs=(
        "conversion",
        "membership",
    ),
    commands={"history": "commands.history", "recall": "commands.recall", "sources": "commands.sources"},
    tables=(
        Table("sources", exported_as="sources", in_trial="store.mirror:postpone_all", timers=(Timer("tried_at"),)),
        Table("items"),
        Table("rooms"),
        Table("passages", forget="store.forgetting:forget"),
        Table("passage_index", forget="store.forgetting:forget"),
        Table("vectors", forget="store.forgetting:forget"),
        Table("multilingual_vectors", forget="store.forgetting:forget"),
        Table("cells", forget="store.forgetting:forget"),
        Table("sketches", forget="store.forgetting:forget"),
        Table("unarchived"),
        Table("recalled", kept_because="it holds only names, by which a second run finds its work"),
        Table("forgotten", kept_because="it holds the names that an import must leave out"),
    ),
    config=("config:Source",),
    start="indexer:start",
    sandbox="sandbox:additions",
    checks="checks:CHECKS",
    retire="store.forgetting:retire",
)
