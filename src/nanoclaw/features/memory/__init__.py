"""Notes: what an agent was taught, as plain files."""

from nanoclaw.core.feature import Feature, Table

FEATURE = Feature(
    __name__,
    commands={"memory": "commands"},
    tables=(Table("memory_views", forget="forgetting:forget"),),
    sandbox="sandbox:additions",
    prompt="news:with_memory",
    message="news:with_notes",
    checks="checks:CHECKS",
)
