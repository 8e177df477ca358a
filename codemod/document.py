"""A report for people, as a value. `markdown.render` and `cli.terminal.render` turn it into text.

    [
        Title("2 held"),
        Section("Held", Listing(Item((Name(hold.address), f": {hold.reason}"), hold.remedy) for hold in holds)),
        Section("Next", Steps(["Run `tfmigrate-iam plan`.", Item("Apply it:", Commands([command]))])),
    ]

Nothing here is markup, so callers never escape. An empty block is left out, and so is a section of empty blocks.
"""

import os
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

Colour = Literal["red", "yellow", "green", "cyan", "magenta"]

# Control characters, line separators, direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Name:
    """A path, an address or other text of the user's: a code span in Markdown, and bare in a terminal."""

    def __init__(self, value: str) -> None:
        self.value = value


class Link(Name):
    """A web address that a forge gave us. Markdown makes it a link."""


class Strong:
    """Bold words. Only a terminal shows the colour."""

    def __init__(self, text: "Text", colour: Colour | None = None) -> None:
        self.text, self.colour = text, colour


class Either:
    """Words that differ between the two formats, such as the cells of a bar chart."""

    def __init__(self, terminal: "Text", markdown: "Text") -> None:
        self.terminal, self.markdown = terminal, markdown


# One line. A string is prose, in which `backticks` mark code. The parts of a tuple are joined with nothing between.
Text: TypeAlias = "str | Name | Strong | Either | tuple[Text, ...]"
# A list has a line for each element. A column of numbers is aligned to the right in a terminal.
Cell: TypeAlias = "Text | int | list[Text]"


class Title:
    """The report's result, in one line."""

    def __init__(self, text: Text) -> None:
        self.text = text


class Alert:
    """A paragraph that nobody may miss, with any blocks that belong to it."""

    def __init__(self, text: Text, *blocks: "Block") -> None:
        self.text, self.blocks = text, with_content(blocks)


class Section:
    """A heading with blocks below it. Markdown shows only the heading of a `folded` one, until the reader opens it."""

    def __init__(self, heading: Text, *blocks: "Block", folded: bool = False) -> None:
        self.heading, self.blocks, self.folded = heading, with_content(blocks), folded


class Item:
    """An entry of a list, with blocks indented below it."""

    def __init__(self, text: Text, *blocks: "Block") -> None:
        self.text, self.blocks = text, with_content(blocks)


class List:
    def __init__(self, items: Iterable["Text | Item"]) -> None:
        self.items = [item if isinstance(item, Item) else Item(item) for item in items if item]


class Bullets(List):
    """A few points, which are always shown in full."""


class Steps(List):
    """Numbered steps, which are always shown in full."""


class Listing(List):
    """Any number of findings. They have no bullets in a terminal, and Markdown may leave the last ones out to fit."""


class Tasks(Listing):
    """A listing with boxes to tick in Markdown."""


class Table:
    """Short cells in columns; sentences read better in a `Listing`. A column with nothing in it is left out.

    Markdown may leave the last rows out to fit.
    """

    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        rows = list(rows)
        used = [column for column in range(len(header)) if any(row[column] not in ("", (), []) for row in rows)]
        self.header = [header[column] for column in used]
        self.rows = [[row[column] for column in used] for row in rows] if used else []


class Commands:
    """Lines to paste into a shell, already quoted for it. Markdown may leave the last ones out to fit."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = list(lines)


# A `Text` is a paragraph.
Block: TypeAlias = "Text | Title | Alert | Section | List | Table | Commands | None"
Document: TypeAlias = Sequence[Block]


def with_content(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if _has_content(block)]


def _has_content(block: Block) -> bool:
    content: object
    match block:
        case Section(blocks=content) | List(items=content) | Table(rows=content) | Commands(lines=content):
            return bool(content)
    return bool(block)


def printable(text: str) -> str:
    """The text with an escape for each character that would move the cursor, reorder the line or fail to encode."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def relative(path: str | Path, base: Path) -> str:
    """The way from `base` to the path, with forward slashes on every system. It may begin with `..`."""
    return Path(os.path.relpath(path, base)).as_posix()


def grouped_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def cell_lines(cell: Cell) -> list[Text]:
    return cell if isinstance(cell, list) else [str(cell) if isinstance(cell, int) else cell]


def joined(parts: Iterable[Text], separator: str = ", ") -> Text:
    """The parts that are not empty, with the separator between them."""
    return tuple(piece for part in parts if part for piece in (separator, part))[1:]


def listed(parts: Iterable[Text]) -> Text:
    """The parts that are not empty, joined as in "a, b and c"."""
    *others, last = [part for part in parts if part] or [""]
    return joined([joined(others), last], " and ")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
