"""Markdown as a flat list of blocks, which can be cut anywhere and written in any platform's markup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from markdown_it.token import Token
from rich.cells import cell_len

from nanoclaw.channels.dialect import WEB_OR_MAIL, ChatMarkdown
from nanoclaw.core.text import FOLDED

MAX_HREF = 500  # A longer address is written out after its label, since a link cannot be cut in two.
MAX_GRID_WIDTH = 60
MAX_COLUMN_NAME = 40


class Look(NamedTuple):
    bold: bool = False
    italic: bool = False
    strike: bool = False
    href: str = ""
    code: bool = False


PLAIN = Look()
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}


@dataclass(frozen=True)
class Text:
    """Styled text, with one look for each character."""

    string: str = ""
    looks: tuple[Look, ...] = ()

    @classmethod
    def of(cls, string: str, look: Look = PLAIN) -> "Text":
        return cls(string, (look,) * len(string))

    @classmethod
    def join(cls, parts: Iterable["Text"]) -> "Text":
        parts = list(parts)
        return cls("".join(part.string for part in parts), tuple(look for part in parts for look in part.looks))

    def __getitem__(self, cut: slice) -> "Text":
        return Text(self.string[cut], self.looks[cut])


Table = Sequence[Sequence[Text]]


@dataclass(frozen=True)
class Block:
    text: Text
    language: str | None = None  # Set, if only to "", for a block of code.
    quoted: bool = False
    marker: str = ""  # Of an item in a list: "-", or its number as it was written.
    depth: int = 0  # How many lists it is in.
    table: Table = ()  # What `text` stands in for, on platforms that have no tables.
    folded: bool = False  # A block of code that is shown closed, on platforms that can do that.


def parse(markdown: str) -> list[Block]:
    """Parse Markdown into blocks. Text that is nothing but markup comes back as it is."""
    blocks = _blocks(_parser().parse(markdown))
    return [block for block in blocks if block.text.string.strip()] or [Block(Text.of(markdown.strip()))]


@cache
def _parser() -> ChatMarkdown:
    return ChatMarkdown()


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    quotes, depth, marker = 0, 0, ""
    stream = iter(tokens)
    for token in stream:
        if marker and token.type not in ("paragraph_open", "heading_open", "blockquote_open"):
            yield Block(Text.of(marker), depth=depth)  # An item with no words of its own: "42." is an answer.
            marker = ""
        match token.type:
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "bullet_list_open" | "ordered_list_open" | "bullet_list_close" | "ordered_list_close":
                depth += token.nesting
            case "list_item_open":
                marker = token.info + token.markup if token.info else "-"
            case "paragraph_open" | "heading_open":
                text = _inline(next(stream), Look(bold=token.type == "heading_open"))
                yield Block(text, quoted=quotes > 0, marker=marker, depth=depth)
                marker = ""
            case "fence" | "code_block":
                language, text = token.info.strip(), Text.of(token.content.removesuffix("\n"))
                yield Block(text, "" if language == FOLDED else language, folded=language == FOLDED)
            case "table_open":
                yield _table(_rows(stream))
            case "hr":
                yield Block(Text.of("———"))


def _inline(inline: Token, look: Look) -> Text:
    parts: list[Text] = []
    outer: list[Look] = []
    stream = iter(inline.children or ())
    for token in stream:
        if token.type == "link_open":
            label = iter(lambda: None if (each := next(stream)).type == "link_close" else each, None)
            parts.append(_link("".join(map(_words, label)), str(token.attrs["href"]), look))
        elif token.type == "image":
            parts.append(_link(token.content, str(token.attrs["src"]), look))
        elif token.type == "code_inline":
            parts.append(Text.of(token.content, Look(code=True)))
        elif token.tag in _STYLES:
            if token.nesting > 0:
                outer.append(look)
                look = look._replace(**{_STYLES[token.tag]: True})  # type: ignore[arg-type]
            else:
                look = outer.pop()
        else:
            parts.append(Text.of(_words(token), PLAIN if token.tag == "br" else look))
        if title := token.attrs.get("title"):
            parts.append(Text.of(f' "{title}"', look))
    return Text.join(parts)


def _words(token: Token) -> str:
    return "\n" if token.tag == "br" else token.content


def _link(label: str, href: str, look: Look) -> Text:
    label = " ".join(label.split())
    if label in ("", href, href.removeprefix("mailto:")):
        return Text.of(label or href, look)
    if len(href) <= MAX_HREF and WEB_OR_MAIL.match(href):  # tg://user, for one, would ping.
        return Text.of(label, look._replace(href=href))
    return Text.of(f"{label} ({href})" if href else label, look)


def _rows(stream: Iterator[Token]) -> Table:
    rows: list[list[Text]] = []
    while (token := next(stream)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_inline(token, PLAIN))
    return rows


def _table(rows: Table) -> Block:
    """Return a fixed-width grid where that fits a phone and hides nothing, and otherwise a record for each row."""
    widths = [max(cell_len(cell.string) for cell in column) for column in zip(*rows, strict=True)]
    cells = [cell for row in rows for cell in row]
    rich = any("\n" in cell.string or any(look.href or look.strike for look in cell.looks) for cell in cells)
    if sum(widths) + 2 * len(widths) <= MAX_GRID_WIDTH and not rich:
        grid = [[cell.string for cell in row] for row in rows]
        grid.insert(1, ["-" * width for width in widths])
        padded = (
            (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)) for row in grid
        )
        return Block(Text.of("\n".join("  ".join(row).rstrip() for row in padded)), "", table=rows)
    names, *records = rows
    unused = not all(any(cell.string for cell in column[1:]) for column in zip(*rows, strict=True))
    if unused or any(len(name.string) > MAX_COLUMN_NAME for name in names):
        names, records = [Text()] * len(names), list(rows)
    parts = []
    for record in records:
        for name, cell in zip(names, record, strict=True):
            if cell.string:
                label = replace(name, looks=tuple(look._replace(bold=not look.code) for look in name.looks))
                parts += [label, Text.of(": " if name.string else ""), cell, Text.of("\n")]
        parts.append(Text.of("\n"))
    return Block(Text.join(parts)[:-2], table=rows)
