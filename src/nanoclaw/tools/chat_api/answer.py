"""One answer, put together from a turn's streamed text and the messages that it stores."""

from nanoclaw.core.store.messages import Message

BREAK = "\n\n"


class Answer:
    """A growing answer.

    Each method returns the text to add. What was sent cannot be taken back, so nothing is said twice.
    """

    def __init__(self) -> None:
        self.text = ""
        self._drafts = [""]  # Streamed text that no stored message has matched yet. Only the last may still grow.

    def streamed(self, piece: str) -> str:
        starts, self._drafts[-1] = not self._drafts[-1], self._drafts[-1] + piece
        return self._add(piece, apart=starts)

    def paused(self) -> None:
        """End the draft, as when a tool starts."""
        if self._drafts[-1]:
            self._drafts.append("")

    def stored(self, message: Message, files_at: str) -> str:
        text, draft = message.text.strip(), self._drafts[-1].lstrip()
        if known := next((each for each in self._drafts if text and text in each), None):
            self._drafts.remove(known)
            self._drafts = self._drafts or [""]
            added = ""
        elif draft and text.startswith(draft):
            self._drafts[-1] = ""
            added = self._add(text[len(draft) :], apart=False)
        else:
            self.paused()
            added = self._add(text, apart=True)
        lines = [f"{number}. {option}" for number, option in enumerate(message.options, 1)]
        lines += [f"({file.name}: {files_at}/{message.id}/files/{index})" for index, file in enumerate(message.files)]
        return added + self._add("\n".join(lines), apart=True)

    def _add(self, text: str, *, apart: bool) -> str:
        text = BREAK + text if text and apart and self.text else text
        self.text += text
        return text
