"""Pull requests on GitHub and Forgejo. Usage: forge.py list ADDRESS | clone ADDRESS | propose FOLDER TITLE REASON"""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from client import StepError, call, run, setting

MAX_PAGES = 10
COPIES = Path("/workspace/session")


@dataclass(frozen=True)
class Repository:
    """`secret` names the variable that holds its token."""

    address: str
    api: str
    secret: str

    @classmethod
    def at(cls, address: str) -> "Repository":
        for forge in ("GITHUB", "FORGEJO"):
            site = os.environ.get(f"{forge}_URL")
            if site and (found := re.match(rf"{re.escape(site)}/([\w.-]+/[\w.-]+)", address, re.IGNORECASE)):
                name = found[1].removesuffix(".git")
                api = setting("GITHUB_API_URL") if forge == "GITHUB" else f"{site}/api/v1"
                return cls(f"{site}/{name}.git", f"{api}/repos/{name}", f"{forge}_TOKEN")
        raise StepError(f"{address} is not a repository under $GITHUB_URL or $FORGEJO_URL.")


def git(folder: str, *words: str) -> str:
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True, errors="replace", env=env)
    if done.returncode:
        raise StepError(f"git {words[0]}: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout.strip()


def clone(repository: Repository) -> str:
    settings = {
        "credential.helper": f"!printf 'username=x-access-token\\npassword=%s\\n' {setting(repository.secret)} #",
        "user.name": "NanoClaw",
        "user.email": "agent@nanoclaw.invalid",
    }
    folder = tempfile.mkdtemp(prefix="repository-", dir=COPIES)
    git(folder, "clone", *(f"--config={key}={value}" for key, value in settings.items()), repository.address, ".")
    return folder


def propose(folder: str, title: str, reason: str) -> str:
    """Commit, push and open a pull request. It can be run again after a failure: what was done stays."""
    repository = Repository.at(git(folder, "remote", "get-url", "origin"))
    token = setting(repository.secret)
    base = call(repository.api, token)["default_branch"]
    if git(folder, "status", "--porcelain"):
        git(folder, "add", "--all")
        git(folder, "commit", "--message", title, "--message", reason)
    if not (commits := git(folder, "rev-list", f"origin/{base}..HEAD").split()):
        raise StepError(f"Nothing has changed in {folder}.")
    branch = f"agent/{commits[-1][:10]}"
    git(folder, "push", "origin", f"HEAD:refs/heads/{branch}")
    opened = call(f"{repository.api}/pulls", token, {"title": title, "body": reason, "head": branch, "base": base})
    if opened["head"]["sha"] != commits[0]:
        raise StepError(f"{opened['html_url']} was opened, but not with the commit that was pushed.")
    return f"{git(folder, 'diff', '--stat', f'origin/{base}...HEAD')}\n{opened['html_url']}"


def open_pulls(repository: Repository) -> str:
    """List the open pull requests. GitHub sizes a page by `per_page`, and Forgejo by `limit`, which may be capped."""
    token = os.environ.get(repository.secret)
    lines: list[str] = []
    for page in range(1, MAX_PAGES + 1):
        if not (pulls := call(f"{repository.api}/pulls?state=open&per_page=50&limit=50&page={page}", token)):
            return "\n".join(lines) or f"{repository.address} has no open pull request."
        for pull in pulls:
            author, draft = (pull.get("user") or {}).get("login", "unknown"), ", a draft" if pull.get("draft") else ""
            lines.append(f"#{pull['number']} {pull['title']} (by {author}{draft}) {pull['html_url']}")
    return "\n".join([*lines, "There may be more."])


def main(arguments: list[str]) -> None:
    match arguments:
        case ["list", address]:
            print(open_pulls(Repository.at(address)))
        case ["clone", address]:
            print(clone(Repository.at(address)))
        case ["propose", folder, title, reason]:
            print(propose(folder, title, reason))
        case _:
            raise StepError(__doc__)


if __name__ == "__main__":
    run(main)
