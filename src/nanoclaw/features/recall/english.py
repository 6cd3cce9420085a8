"""What search knows of English beyond its stemmer."""

import re

from nanoclaw.features.recall.words import words

# The forms that no stemmer brings together. Those that are also another common word, such as "left", are not here.
_IRREGULAR = """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
    get got gotten, give gave given, go went gone goes, grow grew grown, hear heard, hold held, keep kept,
    know knew known, lead led, lend lent, lose lost, make made, mean meant, meet met, pay paid, ride rode ridden,
    run ran, say said, see saw seen, sell sold, send sent, sing sang sung, sit sat, sleep slept, speak spoke spoken,
    spend spent, stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, wear wore worn, win won, write wrote written, child children, person people, man men,
    woman women, foot feet, tooth teeth, mouse mice"""
_FORMS = {form: tuple(group) for group in map(words, _IRREGULAR.split(",")) for form in group}
_ONLY_ENGLISH = re.compile(
    r"(?i)\b(?:the|and|you|your|it|my|that|this|with|they|have|are|our|thanks|i'm|i've"
    r"|what|when|where|which|who|why|how|did|does|would)\b"
)
_ASKS_WHEN = re.compile(r"(?i)^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date|time)\b")
_TELLS_WHEN = re.compile(
    r"(?i)\b(?:(?:yester|to|mon|tues|wednes|thurs|fri|satur|sun)day|tonight|tomorrow|ago|last|next|recently|since"
    r"|weekend|weeks?|months?|years?|\d{4}|\d\d?(?::\d\d| ?[ap]m))\b"
)


def forms(word: str) -> tuple[str, ...]:
    """Return the stems that count as this one. The first stands for them all."""
    return _FORMS.get(word, (word,))


def is_english(text: str) -> bool:
    """Whether it has one of the commonest words that English shares with no other language."""
    return bool(_ONLY_ENGLISH.search(text))


def may_be_english(query: str) -> bool:
    """Whether it is English, or is a few keywords in English letters."""
    return is_english(query) or (len(query.split()) <= 3 and all(each.isascii() for each in query if each.isalpha()))


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.search(query))


def tells_when(text: str) -> bool:
    return bool(_TELLS_WHEN.search(text))
