"""nanoclaw.toml, as a table of the export file."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import msgspec

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.config import Entry, Stage, Work
from nanoclaw.core.settings import Settings, parse_zone
from nanoclaw.gateway.models.choice import make_ready, model_settings
from nanoclaw.tools.export_apply.groups import check_model


class Configuration(Entry, frozen=True):
    """The settings as an entry. In the file, `values` is the table itself."""

    table = "settings"
    stage = Stage.AGENTS
    single = True

    values: Settings

    @classmethod
    def read(cls, call: Call) -> list[Self]:
        return [cls(call.settings_file.read())] if call.home.settings.exists() else []

    def put(self, work: Work, old: Self | None) -> None:
        parse_zone(self.values.timezone)
        for vendor, each in self.values.vendors.items():
            model_settings(vendor, each.base_url)
        for model in filter(None, (self.values.model, self.values.fallback_model)):
            check_model(model)
            if not work.dry_run:
                make_ready(work.home, model)
        work.call.settings_file.update(dict(_changes(chosen(old.values) if old else {}, chosen(self.values))))


def chosen(values: Any) -> Any:
    """Return the settings as plain tables, without what is left at its default."""
    if isinstance(values, msgspec.Struct):
        pairs = ((field, getattr(values, field.name)) for field in msgspec.structs.fields(values))
        return {field.encode_name: chosen(value) for field, value in pairs if value not in (field.default, {})}
    return {key: chosen(value) for key, value in sorted(values.items())} if isinstance(values, dict) else values


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key in {**new, **old}:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from _changes(old[key], new[key], f"{prefix}{key}.")
        elif old.get(key) != new.get(key):
            yield prefix + key, new.get(key)
