"""Reads Notion. Usage: notion.py page LINK | csv LINK | titles LINK"""

import csv
import sys
from collections.abc import Iterator
from typing import Any

from notion_api import call, id_of, markdown, rows, run, words  # type: ignore[import-not-found]


def title_of(page: Any) -> str:
    return " ".join(words([each for each in page["properties"].values() if each["type"] == "title"]).split())


def rows_of(link: str) -> Iterator[Any]:
    yield from rows(call(f"databases/{id_of(link)}"))


def print_table(link: str) -> None:
    table = [
        {name: words(value) for name, value in row["properties"].items()}
        | {"link": row["url"], "edited": row.get("last_edited_time", "")}
        for row in rows_of(link)
    ]
    writer = csv.DictWriter(sys.stdout, list(dict.fromkeys(name for row in table for name in row)))
    writer.writeheader()
    writer.writerows(table)


def main() -> None:
    match sys.argv[1:]:
        case ["page", link]:
            print(markdown(link))
        case ["csv", link]:
            print_table(link)
        case ["titles", link]:
            print("\n".join(f"- {title_of(row)}" for row in rows_of(link)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    run(main)
