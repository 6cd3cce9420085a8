"""Reads Notion as Markdown. Usage: notion.py read [LINK] | add LINK | gate"""

import json
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path
from typing import Any

from notion_api import NotThereError, call, id_of, markdown, rows, run, words  # type: ignore[import-not-found]

NOTE = Path("/workspace/agent/memory/reference_notion.md")
MAX_ROWS = 300


def facts(page: Any) -> str:
    named = [f"{name}: {text}" for name, value in page["properties"].items() if (text := words(value))]
    return " | ".join([*named, page["url"]])


def database(key: str) -> str:
    found = call(f"databases/{key}")
    listed = [f"- {facts(row)}" for row in islice(rows(found), MAX_ROWS + 1)]
    if len(listed) > MAX_ROWS:
        listed[-1] = f"(There are more rows. These are the {MAX_ROWS} that were edited last.)"
    return "\n".join([f"# {words(found['title'])} | {found['url']}", *listed])


def inlined(tag: re.Match[str]) -> str:
    try:
        return database(id_of(tag[1]))
    except NotThereError:  # A view of a database that lies elsewhere, for one.
        return f"{tag[0]} (Its rows cannot be read. Share the original database with the connection.)"


def read(link: str) -> str:
    key = id_of(link)
    try:
        page = call(f"pages/{key}")
    except NotThereError:
        try:
            return database(key)
        except NotThereError as error:
            sys.exit(f"{link} cannot be read. In Notion, add the connection in that page's menu. {error}")
    if page["in_trash"]:
        sys.exit(f"{link} is in Notion's trash.")
    text = re.sub(r'<database url="([^"]+)".*?</database>', inlined, markdown(link))
    return f"# {facts(page)}\n{text}"


def sources() -> list[str]:
    text = NOTE.read_text(encoding="utf-8-sig") if NOTE.exists() else ""
    links = (link.rstrip(".,;") for link in re.findall(r"""https?://[^\s<>()\[\]"']+""", text))
    return list({id_of(link): link for link in links}.values())


def add(link: str) -> None:
    print(read(link), flush=True)
    links = [*(each for each in sources() if id_of(each) != id_of(link)), link.strip("<> ")]
    if not re.match("https?://", links[-1]):
        links[-1] = f"https://www.notion.so/{id_of(link)}"
    note = "\n".join(["The community's sources in Notion.", *links])
    sys.exit(subprocess.run(["ncl", "memory", "save", NOTE.stem, "--scope", "agent"], input=note, text=True).returncode)


def main() -> None:
    match sys.argv[1:]:
        case ["read"]:
            print("\n\n".join(map(read, sources())) or "There is no source yet. Ask for a link.")
        case ["read", link]:
            print(read(link))
        case ["add", link]:
            add(link)
        case ["gate"]:
            pages = [read(link) for link in sources()]
            print(json.dumps({"wakeAgent": bool(pages), "data": pages}, ensure_ascii=False))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    run(main)
