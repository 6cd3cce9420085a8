"""Notion's API. A template is one self-contained folder, so each that needs this file has the same copy of it."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

VERSION = "2026-03-11"
READ_SECONDS = 20
MAX_WAIT_SECONDS = 10
TRIES = 3


class NotThereError(Exception):
    """Notion gives one answer for what does not exist and for what is not shared."""


def call(path: str, body: object = None, *, timeout: float | None = READ_SECONDS) -> Any:
    if not (token := os.environ.get("NOTION_TOKEN")):
        sys.exit("Notion is not connected. The operator connects it with `ncl templates setup`.")
    headers = {"Authorization": f"Bearer {token}", "Notion-Version": VERSION, "Content-Type": "application/json"}
    content = json.dumps(body, ensure_ascii=False).encode() if body else None  # An admin may read it on a card.
    request = Request(f"{os.environ['NOTION_URL']}/v1/{path}", content, headers)
    for _ in range(TRIES):
        try:
            with urlopen(request, timeout=timeout) as response:
                return json.load(response)
        except HTTPError as error:
            problem = f"Notion answered {error.code}: {error.read(500).decode(errors='replace')}"
            if error.code in (400, 404):  # 400 is for a database's id in the place of a page's.
                raise NotThereError(problem) from None
            if error.code == 401:
                problem += " The operator gives a new token with `ncl secrets set NOTION_TOKEN --group AGENT`."
            if error.code != 429 or (wait := int(error.headers.get("Retry-After", 1))) > MAX_WAIT_SECONDS:
                break
            time.sleep(wait)
    sys.exit(problem)


def id_of(link: str) -> str:
    """Return the id in a link, where `p` is a page that is open over another, and `v` only a view."""
    url = urlsplit(link.strip("<>{} "))
    place = parse_qs(url.query).get("p", [url.path])[0]
    if not (found := re.search(r"([0-9a-f]{32})/?$", place.lower().replace("-", ""))):
        sys.exit(f"{link} has no Notion id in it. Use Share, then Copy link.")
    return found[1]


def words(value: Any) -> str:
    """Return a property as text, whatever its type."""
    match value:
        case list():
            return ("" if value and "plain_text" in value[0] else ", ").join(filter(None, map(words, value)))
        case {"start": str(start)}:
            return " ".join(filter(None, [start, value.get("end") and f"to {value['end']}", value.get("time_zone")]))
        case {"plain_text": str(text)} | {"name": str(text)}:
            return text
        case {"type": str(kind)}:
            return words(value.get(kind))
    return "" if value is None or isinstance(value, dict) else str(value)


def rows(database: Any) -> Iterator[Any]:
    """Yield a database's rows, the last edited first."""
    for source in database["data_sources"]:
        query = {"page_size": 100, "sorts": [{"timestamp": "last_edited_time", "direction": "descending"}]}
        more = True
        while more:
            found = call(f"data_sources/{source['id']}/query", query)
            yield from (row for row in found["results"] if row["object"] == "page")
            query["start_cursor"], more = found["next_cursor"], found["has_more"]


def markdown(link: str) -> str:
    content = call(f"pages/{id_of(link)}/markdown")
    return str(content["markdown"] + ("\n(Notion left out parts of this page.)" if content["truncated"] else ""))


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except (OSError, NotThereError) as error:
        sys.exit(f"Notion could not be read: {error}")
