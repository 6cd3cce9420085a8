"""Files as people write them give what their writer meant, or the reason why not."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.errors import UserError
from nanoclaw.features.skills.catalog import LIST_BYTES, Skill, parse_skill, section
from nanoclaw.features.skills.triggers import words
from nanoclaw.support.frontmatter import parse


def head(text):
    return parse(f"---\n{text}\n---\nBody".encode())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: bedtime", "Use when: bedtime"),
        (">\n  Use when:\n  bedtime", "Use when: bedtime"),
        (">-\n\tone\n\ttwo", "one two"),
        ("|\n  if a; then\n    b # c\n  fi", "if a; then\n  b # c\nfi"),
        ("\n  Use when: bedtime\n  or later", "Use when: bedtime or later"),
        ("wrapped\nby hand, see\nhttps://a.test", "wrapped by hand, see https://a.test"),
        ("Posts to #general  # my note", "Posts to #general"),
        ('"a: \\"b\\" # c" # note', 'a: "b" # c'),
        ('"nb" starts it, as does "bed"', '"nb" starts it, as does "bed"'),
        ("'It's late'", "It's late"),
        ("\u201c0 7 * * *\u201d", "0 7 * * *"),
        ("[beta] does {things}", "[beta] does {things}"),
        ("*/5 * * * *", "*/5 * * * *"),
        ("no", "no"),
    ],
)
def test_a_field_reads_as_it_was_meant(written, meant):
    assert head(f"odd: [a] {{b\nDescription: {written}\nname: x").text("description") == meant


@pytest.mark.parametrize(
    "fields",
    [
        "triggers: [nb, 'bis spater', no]",
        "triggers: nb, bis spater, no",
        'triggers: "nb", "bis spater", "no"',
        "triggers:\n- nb\n- bis spater # German\n- 'no'",
        "triggers:\n  # Bedtime\n  - nb\n  - bis spater\n  - no",
        "metadata:\n  note: a: b\n  triggers: nb, bis spater, no",
        "metadata: {triggers: 'nb, bis spater, no'}",
    ],
)
def test_triggers_may_be_listed_in_any_usual_way(fields):
    skill = parse_skill(f"\ufeff\n--- \ndescription: d\n{fields}\n---\nSteps\n".replace("\n", "\r\n").encode(), "bed")
    assert skill == Skill("bed", "d", ("nb", "bis spater", "no"), "Steps")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"# Only a heading", "no description"),
        (b"---\nname: a\ndescription: b\nBody", "does not end"),
        (b"---\ndescription: a\ndescription: b\n---", "twice"),
        (b"---\njust words\n---", "not a field"),
        (b"---\ndescription: a\ntriggers: [nb, \n---", "not a whole list"),
        (b"---\ndescription: a\ntriggers: " + b"[" * 50_000 + b"\n---", "not a whole list"),
        ("---\ndescription: a\n---".encode("utf-16"), "not UTF-8"),
        (b"x" * 300_000, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hopeless_file_gets_its_reason(content, reason):
    with pytest.raises(UserError, match=reason):
        parse_skill(content, "folder")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab :#'\"-[]{}*&|>,é\n"), st.sampled_from([None, '"', "'", "|", ">"]))
def test_valid_yaml_keeps_its_words(text, style):
    written = yaml.safe_dump({"description": text, "name": "n"}, default_style=style, width=20)
    assert head(written).text("description").split() == text.split()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"\n\n :-[]{}'\"|>#&*!\t\\a", "triggers:", "metadata:", "\n  ", "&a ", "*a"])))
def test_any_front_matter_loads_or_is_refused_cleanly(pieces):
    try:
        skill = parse_skill(f"---\ndescription: d\n{''.join(pieces)}\n---".encode(), "x")
    except UserError:
        return
    assert skill.description.startswith("d")


@pytest.mark.parametrize(
    ("phrase", "message", "matches"),
    [
        ("nb", "NB!", True),
        ("nb", "ok, _nb_ 🌙", True),
        ("nb", "check my inbox", False),
        ("nb", "nb2", False),
        ("bis spater", "Bis\n SPÄTER, Porter", True),
        ("bis spater", "bis spaterhin", False),
        ("🌙", "bye🌙", True),
        ("a.c", "abc", False),
    ],
)
def test_a_trigger_matches_whole_words_in_any_case(phrase, message, matches):
    assert (words(phrase) in words(message)) is matches


def test_a_long_list_is_shortened_before_any_skill_is_left_out():
    def listed(count):
        return section(tuple(Skill(f"skill-{number}", "word " * 200, inside="/path") for number in range(count)))

    assert "skill-39 (/path): word" in listed(40)
    assert "do not fit" not in listed(40)
    assert f"{500 - listed(500).count('(/path)')} more do not fit" in listed(500)
    assert len(listed(500).encode()) < LIST_BYTES + 500
