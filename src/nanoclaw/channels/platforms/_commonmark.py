"""What the platforms that read CommonMark share."""

import re

from nanoclaw.channels.document import Table
from nanoclaw.channels.markup import GAP, GitHub
from nanoclaw.core.text import fenced

_MENTION_TAG = re.compile(r"<(?=@|users/|chat-|spark-)", re.IGNORECASE)  # Those of Webex and Google Chat.
NOT_SPOKEN = re.compile(r"^ *>.*?$|```.*?```|`[^`\n]*`", re.MULTILINE | re.DOTALL)  # Quotations and code.


class CommonMark(GitHub):
    """The renderer for platforms that read no HTML, and take a mention as a tag."""

    def address(self, url: str) -> str:
        return f"<{url}>"  # Bare, its underscores could be read as emphasis.

    def code_block(self, text: str, language: str) -> str:
        return fenced(_MENTION_TAG.sub(f"<{GAP}", text), language)

    def folded(self, text: str) -> str:
        return self.code_block(text, "")

    def markers(self, style: str, *, joined: bool) -> tuple[str, str]:
        opening, closing = self.styles[style]
        # Between punctuation and a word, as in Chinese, a bare marker would be shown and not obeyed.
        return (opening + GAP, GAP + closing) if joined else (opening, closing)

    def paragraph(self, text: str, *, quoted: bool) -> str:
        return super().paragraph(text.replace("\n", "  \n"), quoted=quoted)  # A bare line end would become a space.

    def table(self, rows: Table) -> str:
        """Return nothing, so that the table is shown as a fixed-width grid."""
        return ""

    def _quiet(self, text: str, *mention: re.Pattern[str]) -> str:
        return _MENTION_TAG.sub(f"<{GAP}", super()._quiet(text, *mention))
