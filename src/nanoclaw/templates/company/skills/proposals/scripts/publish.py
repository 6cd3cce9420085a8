"""Files a text beside what is there. Usage: publish.py policy|report NAME FILE FOLDER_OR_NOTION_LINK"""

import re
import sys
from itertools import count
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "notion/scripts"))
from notion_api import NotThereError, call, id_of, markdown  # type: ignore[import-not-found]

PREFIX = "PROPOSED — "


def title_for(kind: str, name: str, taken: list[str]) -> str:
    name = re.sub(r"(?i)^proposed ?[-\u2013—:] ?", "", " ".join(name.split()))
    if kind == "report":
        versions = (re.fullmatch(rf"{re.escape(name)} v(\d+)", each, re.IGNORECASE) for each in taken)
        return f"{name} v{max((int(each[1]) for each in versions if each), default=int(name in taken)) + 1}"
    titles = (PREFIX + name + f" ({number})" * (number > 1) for number in count(1))
    return next(title for title in titles if title not in taken)


def to_folder(kind: str, name: str, text: str, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{title_for(kind, name.replace('/', '-'), [each.stem for each in folder.iterdir()])}.md"
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return path


def to_notion(kind: str, name: str, text: str, link: str) -> str:
    below = re.findall(r"<page [^>]*>(.*?)</page>", markdown(link))
    title = {"title": [{"text": {"content": title_for(kind, name, below)}}]}
    page = {"parent": {"page_id": id_of(link)}, "properties": {"title": title}, "markdown": text}
    return str(call("pages", page, timeout=None)["url"])  # The gateway may hold it until an admin has answered.


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[1] not in ("policy", "report") or not sys.argv[2].strip():
        sys.exit(__doc__)
    kind, name, source, place = sys.argv[1:]
    try:
        text = Path(source).read_text(encoding="utf-8-sig")
        print(to_notion(kind, name, text, place) if "://" in place else to_folder(kind, name, text, Path(place)))
    except (OSError, UnicodeDecodeError, NotThereError) as error:
        sys.exit(f"Nothing was filed: {error}")
