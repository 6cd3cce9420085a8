"""Secrets that the vault never held, known by their shape or by the name that stands before them."""

import re

from nanoclaw.text import CREDENTIAL

SECRET_NAME = r"(?:token|secret|password|passwd|(?:api|access|secret|private)[-_]?key|authorization)"  # How one ends.

_QUOTE = r"""\\?["']"""  # The text may be JSON, or a repr.
_QUOTED = r"(?P<value>(?:(?!(?P=quote))(?:\\.|.))+)"
_PLACES = (
    # 'NAME=a b' and 'NAME: a b'. A JSON value that begins so is a whole command line, whose rest must stay on record.
    rf"""(?<!\\)(?P<quote>{_QUOTE})(?<!":")(?<!": ") *[\w-]{{0,64}}{SECRET_NAME} *[=:] *+{_QUOTED}""",
    # NAME='a b' and "NAME": "a b"
    rf"{SECRET_NAME}(?:{_QUOTE})? *[=:] *(?P<quote>{_QUOTE}){_QUOTED}",
    # NAME: a b, at the start of a line. Within a line it is prose.
    rf"(?:^|\\n)[\w-]{{0,64}}{SECRET_NAME}: ++(?P<value>(?:(?!\\n).)+)",
    # NAME=a and NAME:a
    rf"{SECRET_NAME}[=:](?P<value>(?:(?!{_QUOTE}|\\n|&\w+=)\S)+)",
    # scheme://user:a@host and https://a@host
    r"""://(?:[^\s/:@]*:|(?<=http://)|(?<=https://))(?P<value>[^\s/?#"]+)@""",
)
# A switch, a path, a variable or a placeholder.
_HARMLESS = r"""(?i:true|false|[01]|\.?/.*|(?:\w+ )?(?:\$\{.*|(?-i:\$[A-Z_]+)|(?:ncl-\w+-)?placeholder(?::\w+)?))"""


def without_secrets(text: str) -> str:
    text = CREDENTIAL.sub("[redacted]", text)
    if "@" in text or re.search(SECRET_NAME, text.lower()):  # Every turn pays for this, and most texts have neither.
        for place in _PLACES:
            text = re.sub(place, _hidden, text, flags=re.IGNORECASE | re.MULTILINE)
    return text


def _hidden(match: re.Match[str]) -> str:
    if re.fullmatch(_HARMLESS, match["value"]):
        return match[0]
    start, end = (at - match.start() for at in match.span("value"))
    return f"{match[0][:start]}[redacted]{match[0][end:]}"
