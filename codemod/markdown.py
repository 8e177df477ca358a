"""Renders a document as Markdown in which users' text stays text: no markup, links, mentions or issue references."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from .document import (
    Alert,
    Block,
    Commands,
    Document,
    Either,
    Item,
    Link,
    List,
    Listing,
    Name,
    Section,
    Steps,
    Strong,
    Table,
    Tasks,
    Text,
    Title,
    cell_lines,
    printable,
    with_content,
)

# GitHub refuses a comment or an issue of over 65,536 characters.
COMMENT_BYTES = 60_000

_BACKTICKS = re.compile("`+")
_QUOTED = re.compile(r"(?<![^\s(])`(?!\s)([^`]+)(?<!\s)`(?=[.,:;)]*(?!\S))")
_LINE_BREAK = re.compile(r" *[\t\r\n][ \t\r\n]*")
# Forges find mentions, references, links and emoji after rendering, so only a code span stops them.
_LINKED = re.compile(r"[@#!~%&$][\w\"]|://|www\.|\bGH-\d|:[\w+-]+:", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>~&#$!{}]")
# A list, a heading's underline, or one of GitLab's quick actions.
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=/]))")


def render(
    document: Document, level: int = 4, most_bytes: int = COMMENT_BYTES, rest: str = "which `--format json` lists"
) -> str:
    """The document as Markdown, with headings of that `level` for its sections.

    To fit into `most_bytes`, the longest listings are cut short with a line such as "And 12 more, `rest`."
    """
    most_rows = max(most_bytes, 0)  # No row is shorter than a byte.
    while True:
        writer = _Writer(most_rows, rest)
        result = writer.blocks(document, level) + "\n"
        size = len(result.encode())
        if size <= most_bytes or writer.longest == 0:
            return result
        most_rows = min(writer.longest * 9 // 10, writer.longest * 2 * most_bytes // size + 10)


class _Writer:
    def __init__(self, most_rows: int, rest: str) -> None:
        self._most_rows, self._rest = most_rows, rest
        self.longest = 0  # The most rows that one block has shown

    def blocks(self, blocks: Iterable[Block], level: int) -> str:
        return "\n\n".join(self._block(block, level) for block in with_content(blocks))

    def _block(self, block: Block, level: int) -> str:
        match block:
            case Title():
                return f"{'#' * (level - 1)} {inline(block.text)}"
            case Alert():
                return re.sub("(?m)^", "> ", self.blocks([block.text, *block.blocks], level))
            case Section(folded=True):
                # The blank lines make a forge read what is between the tags as Markdown.
                content = self.blocks(block.blocks, level + 1)
                return f"<details><summary>{_html(block.heading)}</summary>\n\n{content}\n\n</details>"
            case Section():
                return f"{'#' * level} {inline(block.heading)}\n\n{self.blocks(block.blocks, level + 1)}"
            case List():
                return self._list(block, level)
            case Table():
                shown = block.rows[: self._most_rows]
                rows = (["<br>".join(map(inline, cell_lines(cell))) for cell in row] for row in shown)
                header = [list(map(inline, block.header)), ["---"] * len(block.header)]
                return self._with_rest("\n".join(map(_row, [*header, *rows])), len(block.rows))
            case Commands():
                lines = "\n".join(map(printable, block.lines[: self._most_rows]))
                fence = "`" * max(3, _longest_backticks(lines) + 1)
                return self._with_rest(f"{fence}sh\n{lines}\n{fence}", len(block.lines))
        return inline(block or "")

    def _list(self, block: List, level: int) -> str:
        if isinstance(block, Listing):
            box = "[ ] " if isinstance(block, Tasks) else ""
            items = (self._item("- ", box, item, level) for item in block.items[: self._most_rows])
            return self._with_rest("\n".join(items), len(block.items))
        markers = (f"{number}. " if isinstance(block, Steps) else "- " for number in range(1, len(block.items) + 1))
        return "\n".join(self._item(marker, "", item, level) for marker, item in zip(markers, block.items, strict=True))

    def _item(self, marker: str, box: str, item: Item, level: int) -> str:
        content = inline(item.text)
        for previous, block in zip([None, *item.blocks], item.blocks, strict=False):
            is_tight = previous is None and isinstance(block, List | Commands) and self._most_rows > 0
            content += ("\n" if is_tight else "\n\n") + self._block(block, level)
        return marker + box + re.sub(r"\n(?=.)", "\n" + " " * len(marker), content)

    def _with_rest(self, shown: str, total: int) -> str:
        count = min(total, self._most_rows)
        self.longest = max(self.longest, count)
        if count == total:
            return shown
        rest = inline(f"And {total - count} more, {self._rest}.")
        return f"{shown}\n\n{rest}" if count else rest


def inline(line: Text) -> str:
    """One line of a document as Markdown, with its text escaped."""
    parts = []
    # Neighbours are joined first: two code spans that touch would read as one broken span.
    for kind, spans in groupby(_spans(line), key=lambda span: span[0]):
        value = "".join(value for _, value in spans)
        parts.append(code(value) if kind == "code" else f"**{value}**" if kind == "bold" else value)
    return _BLOCK_MARKER.sub(r"\1\\", "".join(parts).strip())


def _spans(line: Text) -> Iterator[tuple[str, str]]:
    """Each stretch of the line with its kind. Only those of the kind "code" are not escaped yet."""
    for part in _parts(line):
        if isinstance(part, Link) and part.value.startswith(("https://", "http://")):
            yield "plain", f"<{quote(part.value, safe=':/%')}>"
        elif isinstance(part, Name):
            yield "code", part.value
        elif isinstance(part, Strong):
            yield "bold", inline(part.text)
        else:
            for position, stretch in enumerate(_QUOTED.split(_LINE_BREAK.sub(" ", part))):
                if position % 2:
                    yield "code", stretch
                    continue
                for word in filter(None, re.split(r"(\s+)", printable(stretch))):
                    yield ("code", word) if _LINKED.search(word) else ("plain", _MARKUP.sub(r"\\\g<0>", word))


def _parts(line: Text) -> list[str | Name | Strong]:
    """The line without nesting. Strings that touch are joined, since a link may lie across them."""
    if isinstance(line, Either):
        return _parts(line.markdown)
    if not isinstance(line, tuple):
        return [line]
    parts: list[str | Name | Strong] = []
    for part in (part for piece in line for part in _parts(piece)):
        if parts and isinstance(part, str) and isinstance(parts[-1], str):
            parts[-1] += part
        else:
            parts.append(part)
    return parts


def _html(line: Text) -> str:
    """One line as HTML, for a place such as `<summary>` where Markdown is not read."""
    parts = []
    for part in _parts(line):
        if isinstance(part, Strong):
            parts.append(f"<b>{_html(part.text)}</b>")
            continue
        value = part if isinstance(part, str) else part.value
        escaped = printable(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        parts.append(escaped if isinstance(part, str) and not _LINKED.search(value) else f"<code>{escaped}</code>")
    return "".join(parts)


def code(value: str) -> str:
    """A code span on one line."""
    value = _one_line(value)
    fence = "`" * (_longest_backticks(value) + 1)
    padding = " " if len(fence) > 1 or not value else ""
    return f"{fence}{padding}{value}{padding}{fence}"


def _longest_backticks(value: str) -> int:
    return max(map(len, _BACKTICKS.findall(value)), default=0)


def _one_line(value: str) -> str:
    lines = (line.strip() for line in value.replace("\t", " ").replace("\r", "\n").split("\n"))
    return printable(" ".join(filter(None, lines)))


def _row(cells: Sequence[str]) -> str:
    # A table drops one backslash before each pipe, even in a code span, before it reads the cell.
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
