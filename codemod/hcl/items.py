"""Removing and adding the attributes and nested blocks of a block."""

from collections.abc import Iterable

from .comments import lead_comments, line_comment
from .edits import Edit, merge_spans
from .format import reindent
from .lines import (
    begins_line,
    detect_style,
    indentation,
    line_start,
    next_line,
    skip_spaces,
    skip_spaces_back,
    with_newline,
)
from .structure import Attribute, Block
from .tokens import Token


def remove_items(text: str, block: Block, items: Iterable[Attribute | Block]) -> list[Edit]:
    """Removes items with their lead and line comments, and the blank lines that would be left over."""
    spans = merge_spans(text, {_span_with_comments(text, item) for item in items}, across=" \t\r\n")
    body_start = _body_start(text, block)
    if body_start is None:
        return [Edit(skip_spaces_back(text, start), skip_spaces(text, end), "") for start, end in spans]
    return [_remove_lines(text, start, end, body_start, block.close) for start, end in spans]


def append_item(text: str, block: Block, code: str, before: str | None = None) -> list[Edit]:
    """Adds `code` after a blank line as the last item, or before the last if that is a block of the type `before`."""
    newline, unit = detect_style(text)
    outer = indentation(text, block.start)
    items = block.items
    body_start = _body_start(text, block)
    inner = indentation(text, items[0].start) if items and body_start is not None else outer + unit
    lines = with_newline(inner + reindent(code.strip("\r\n"), indent=unit, margin=inner) + "\n", newline)

    if body_start is None:
        closing = Edit(skip_spaces_back(text, block.close), block.close, newline + lines + outer)
        if not text[block.open + 1 : block.close].strip():
            return [closing]
        opening = Edit(block.open + 1, skip_spaces(text, block.open + 1), newline + inner)
        return [opening, closing._replace(text=newline + closing.text)]

    anchor = block.close
    if items and isinstance(items[-1], Block) and items[-1].type == before:
        anchor = _span_with_comments(text, items[-1])[0]
        lines += newline
    if not begins_line(text, anchor):
        return [Edit(skip_spaces_back(text, anchor), anchor, newline * 2 + lines + outer)]
    position = line_start(text, anchor)
    if position != body_start and _blank_lines_start(text, position) == position:
        lines = newline + lines
    return [Edit(position, position, lines)]


def _span_with_comments(text: str, item: Attribute | Block) -> tuple[int, int]:
    lead, trailing = lead_comments(text, item.start), line_comment(text, item.end)
    return lead[0].start if lead else item.start, trailing.end if trailing else item.end


def _body_start(text: str, block: Block) -> int | None:
    """Where the line after the opening brace starts. A one-line block has none."""
    for child in block.children:
        if isinstance(child, Token) and child.type == "NEWLINE":
            return text.index("\n", child.start) + 1
    return None


def _remove_lines(text: str, start: int, end: int, body_start: int, close: int) -> Edit:
    after = next_line(text, end)
    if after is None or not begins_line(text, start):  # A comment that is not the item's shares its line.
        return Edit(start, skip_spaces(text, end), "")
    first = line_start(text, start)
    above, below = _blank_lines_start(text, first), after
    while (following := next_line(text, below)) is not None:
        below = following
    if above == body_start or skip_spaces(text, below) == close or (above, below) == (first, after):
        return Edit(above, below, "")
    if below > after:
        return Edit(above, line_start(text, below - 1), "")
    return Edit(text.index("\n", above) + 1, below, "")


def _blank_lines_start(text: str, position: int) -> int:
    """Where the run of blank lines above the line at `position` starts."""
    while position and next_line(text, previous := line_start(text, position - 1)) == position:
        position = previous
    return position
