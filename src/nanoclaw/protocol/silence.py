"""How a model says that it has nothing to say."""

import re
import string

_SILENCES = {"", "silent", "staying silent", "no text", "no reply", "no response", "no output", "nothing to report"}
_DECORATION = string.punctuation + string.whitespace + "…\u200b"
_MARKER = r"(?:SILENT|NO_REPLY)"
# Set off from a note before or after it. "SILENT alarm at the door" is news.
_FIRST = re.compile(rf"[*`_]*(?:\[{_MARKER}\]|{_MARKER}[*`_]*[ \t\r]*(?:\n|[.:;,(\u2014\u2013]|-\s))")
_LAST = re.compile(rf"(?:\n[*`\[ ]*|[.!] [*`\[]*){_MARKER}[*`\].]*\Z")


def is_silence(text: str) -> bool:
    text = text.strip()
    if text.strip(_DECORATION).lower().replace("_", " ") in _SILENCES:
        return True
    return bool(_FIRST.match(text) or _LAST.search(text[-40:]))


def is_marker(text: str) -> bool:
    """Whether a text is only the word for silence. To a person who has asked, "Nothing to report." is an answer."""
    return bool(re.fullmatch(rf"[\s*`_\[(]*{_MARKER}[\s*`_\]).]*", text))
