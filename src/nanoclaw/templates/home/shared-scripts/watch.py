"""Watches GitHub issues and releases. Usage: watch.py add LINK... | gate"""

import json
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from client import FILES, StepError, call, read_file, run, setting

LIST = FILES / "watched.txt"
SEEN = Path("/workspace/task/seen.json")
COMMENTS_A_PAGE = 100
RELEASES_A_PAGE = 20  # Each comes with its notes and all its files' descriptions.
MAX_SHOWN = 10
MAX_TEXT = 600
AT_ONCE = 4

Look = tuple[dict[str, Any], dict[str, Any]]  # What to remember, and the news.


def parse(line: str) -> str:
    """Return a link as `owner/repository` or `owner/repository#12`."""
    site = rf"(?:(?:https?://)?(?:www\.)?github\.com/|{re.escape(setting('GITHUB_URL'))}/)?"
    ending = r"(?:(?:#|/issues/|/pull/)(\d+)(?:[/?#]\S*)?|/releases\S*|/tags|\.git|/)?"
    if not (found := re.fullmatch(rf"{site}([\w-]+/[\w.-]+?){ending}(?:\s+#\D.*)?", line.strip(), re.IGNORECASE)):
        raise StepError(f"{line!r} is not a link to a GitHub issue, pull request or repository.")
    return found[1].lower() + (f"#{found[2]}" if found[2] else "")


def watched() -> list[str]:
    lines = (line.strip() for line in read_file(LIST).splitlines())
    return list(dict.fromkeys(parse(line) for line in lines if line and not line.startswith("#")))


def github(path: str) -> Any:
    return call(f"{setting('GITHUB_API_URL')}/repos/{path}", os.environ.get("GITHUB_TOKEN"))


def look_at_issue(path: str, seen: dict[str, Any] | None) -> Look:
    issue = github(path)
    state = "merged" if issue.get("pull_request", {}).get("merged_at") else issue["state"]
    # Ids only grow, so an edit or a deletion is no news. The newest comments are on the last page.
    last, comments = seen["comment"] if seen else 0, list[Any]()
    for number in range(math.ceil(issue["comments"] / COMMENTS_A_PAGE), 0, -1):
        page = github(f"{path}/comments?per_page={COMMENTS_A_PAGE}&page={number}")
        comments[:0] = [each for each in page if each["id"] > last]
        if page and (not seen or page[0]["id"] <= last):
            break
    news: dict[str, Any] = {}
    if seen and state != seen["state"]:
        news |= {"state": state, "was": seen["state"], "reason": issue.get("state_reason")}
    if seen and comments:
        latest = [{"by": (each["user"] or {}).get("login"), "text": clip(each)} for each in comments[-MAX_SHOWN:]]
        news |= {"new_comments": len(comments), "latest": latest}
    remembered = {"state": state, "comment": comments[-1]["id"] if comments else last}
    return remembered, news and {"title": issue["title"], "link": issue["html_url"], **news}


def look_at_releases(repository: str, seen: dict[str, Any] | None) -> Look:
    # By time, since a deletion moves an old release up the list; by tag, since a nightly is published again and again.
    since, tags, fresh = seen["since"] if seen else "", seen["tags"] if seen else [], list[Any]()
    for number in count(1):
        page = github(f"{repository}/releases?per_page={RELEASES_A_PAGE}&page={number}")
        newer = [each for each in page if not each["draft"] and each["published_at"] >= since]
        fresh += [each for each in newer if each["tag_name"] not in tags]
        if not (seen and newer) or len(page) < RELEASES_A_PAGE:
            break
    remembered = {
        "since": max((each["published_at"] for each in fresh), default=since),
        "tags": tags + [each["tag_name"] for each in fresh],
    }
    latest = [
        {"tag": each["tag_name"], "prerelease": each["prerelease"], "link": each["html_url"], "notes": clip(each)}
        for each in fresh[:MAX_SHOWN]
    ]
    return remembered, {"new_releases": len(fresh), "latest": latest} if seen and fresh else {}


def clip(written: Any) -> str:
    text: str = written.get("body") or ""
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"


def look(item: str, seen: dict[str, Any] | None) -> Look:
    """Return what to remember of an item, and its news. The first look only notes how things stand."""
    return look_at_issue(item.replace("#", "/issues/"), seen) if "#" in item else look_at_releases(item, seen)


def gate() -> None:
    """Print the gate's verdict. What could not be checked fails the run, unless there is news of the rest."""
    before = json.loads(read_file(SEEN) or "{}")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        looks = {item: pool.submit(look, item, before.get(item)) for item in watched()}
    seen, problems, changes = {}, {}, dict[str, Any]()
    for item, future in looks.items():
        try:
            seen[item], news = future.result()
            changes |= {item: news} if news else {}
        except StepError as error:
            seen[item], problems[item] = before.get(item), str(error)
    SEEN.with_suffix(".new").write_text(json.dumps(seen))
    SEEN.with_suffix(".new").replace(SEEN)
    if problems and not changes:
        raise StepError(f"{len(problems)} of {len(looks)} could not be checked. {next(iter(problems.values()))}")
    data = {"changes": changes, "could_not_check": problems}
    print(json.dumps({"wakeAgent": bool(changes), "data": data}, ensure_ascii=False))


def add(item: str) -> None:
    look(item, None)
    if item not in watched():
        LIST.write_text("\n".join([*read_file(LIST).splitlines(), item, ""]), encoding="utf-8")
    print(f"Watching {item}.")


def main(arguments: list[str]) -> None:
    match arguments:
        case ["gate"]:
            gate()
        case ["add", *links] if links:
            for link in links:
                add(parse(link))
        case _:
            raise StepError(__doc__)


if __name__ == "__main__":
    run(main)
