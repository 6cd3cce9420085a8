"""The commands, flags, links and files that the docs name exist."""

import re
from pathlib import Path

from nanoclaw.cli import front
from nanoclaw.core.commands import registry

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text() for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"))}
EXAMPLES = {"help", "plants"}  # One is no declared command, and the other is made on its page.


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"`[^`\n]*`", "", text)):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_every_source_file_is_where_a_page_says():
    tops = "src|tests|deploy|core|features|drivers|gateway|runner|protocol|channels"
    named = {
        (page.name, path) for page, text in PAGES.items() for path in re.findall(rf"`((?:{tops})/[a-z\d_./-]+)`", text)
    }
    assert [each for each in named if not any((top / each[1]).exists() for top in (ROOT, ROOT / "src/nanoclaw"))] == []


def test_every_command_takes_the_flags_that_it_is_shown_with():
    commands = {each.name: each for each in (*registry.every_command(), front.init, front.serve, front.chat)}
    wrong = []
    for page, text in PAGES.items():
        quoted = re.findall(r"`ncl ([a-z][^`]*)`", text)
        for line in [*quoted, *re.findall(r"^ {4,}ncl (.*)", text.replace("\\\n", ""), re.MULTILINE)]:
            words = re.split(r" \| | && |  # ", line)[0].split()
            name = next((name for length in (3, 2, 1) if (name := " ".join(words[:length])) in commands), None)
            if name:
                known = {each.name.rstrip("_").replace("_", "-") for each in commands[name].arguments} | {
                    "json",
                    "help",
                }
                flags = re.findall(r"(?<![\w-])--([a-z-]+)", " ".join(words))
                wrong += [(page.name, name, flag) for flag in flags if not {flag, flag.removeprefix("no-")} & known]
            elif words[0] not in EXAMPLES:
                subject = " ".join(word for word in words[:2] if re.fullmatch(r"[a-z-]+", word))
                if not any(each.startswith(f"{subject} ") for each in commands):
                    wrong.append((page.name, line))
    assert wrong == []
