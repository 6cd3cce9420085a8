"""The whole set-up as one file: `ncl export` and `ncl apply`."""

from nanoclaw.core.feature import Feature

FEATURE = Feature(
    __name__,
    commands={"apply": "commands.apply", "export": "commands.export"},
    config=(
        "settings:Configuration",
        "groups:Group",
        "people:Person",
        "people:Workspace",
        "people:Chat",
        "people:Wiring",
        "people:Destination",
        "keys:Key",
    ),
)
