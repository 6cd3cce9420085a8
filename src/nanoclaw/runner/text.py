"""Text on its way out of the runner: always valid UTF-8, and of bounded size."""

import json
from typing import Any


def to_json(value: object) -> bytes:
    """Encode one line of JSON. Dataclasses become objects without their defaults, and a lone surrogate becomes `?`."""
    return _ENCODER.encode(value).encode(errors="replace")


def _fields(value: object) -> dict[str, Any]:
    return {name: field for name, field in vars(value).items() if field != getattr(type(value), name, ...)}


_ENCODER = json.JSONEncoder(default=_fields, ensure_ascii=False, separators=(",", ":"))


def clip(text: str, limit: int) -> str:
    """Keep about `limit` characters: the beginning and the end."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[len(text) - half :]}"
