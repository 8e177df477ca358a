"""Edits to text: replacing spans, removing and adding the items of a block, and changing the elements of a list."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from .comments import comments, lead_comments, line_comment
from .expressions import Tuple
from .format import reindent
from .lexer import tokenize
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
from .nodes import Attribute, Block, Expression
from .tokens import Token


class Edit(NamedTuple):
    """Puts `text` in the place of `start:end`."""

    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one offset keep their order, and come before a replacement that starts there."""
    pieces = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not 0 <= edit.start <= edit.end <= len(text):
            raise ValueError(f"the edit at {edit.start}:{edit.end} is outside the text")
        if edit.start < position:
            raise ValueError(f"the edit at {edit.start}:{edit.end} overlaps one that ends at {position}")
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


def merge_spans(text: str, spans: Iterable[tuple[int, int]], across: str) -> list[tuple[int, int]]:
    """Joins the spans that only characters of `across` keep apart."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip(across):
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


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


def edit_list(
    text: str,
    tuple_node: Tuple,
    replace: Mapping[int, Sequence[str]] = MappingProxyType({}),
    append: Sequence[str] = (),
) -> list[Edit]:
    """Turns element `i` into the elements `replace[i]`, and adds `append`. The layout and every comment stay."""
    elements, commas = tuple_node.elements, tuple_node.children[2:-1:2]
    if unknown := [index for index in replace if not 0 <= index < len(elements)]:
        raise IndexError(f"the list has no element {unknown[0]}")
    newline = detect_style(text).newline
    close = tuple_node.end - 1
    last = len(elements) - 1
    trailing_comma = len(commas) == len(elements)
    append_lines = bool(append) and begins_line(text, close)
    replace = dict(replace)
    edits = []

    def separator(index: int) -> str:
        start = elements[index].start
        return f",\n{indentation(text, start)}" if begins_line(text, start) else ", "

    def write(start: int, end: int, code: str) -> None:
        edits.append(Edit(start, end, with_newline(code, newline)))

    # What follows the last element: a comma that appended lines need, or the appended elements themselves.
    tail = "," if append_lines and not trailing_comma else ""
    if append and not append_lines:
        if not elements:
            write(close, close, ", ".join(map(_separable, append)))
        elif last in replace:
            replace[last] = [*replace[last], *append]
        else:
            tail = "".join(separator(last) + _separable(code) for code in append)

    removed = {index for index, codes in replace.items() if not codes}
    doomed = [commas[index] for index in removed if index < len(commas)]
    for index, codes in replace.items():
        element = elements[index]
        code = _rescued_comments(text, element, codes)
        if codes:
            code += separator(index).join(map(_separable, codes)) + (tail if index == last else "")
        elif code.endswith("*/ "):  # No code follows the comments, so they need no space or line end of their own.
            code = code.removesuffix(" ")
        elif text.startswith(("\n", "\r\n", ",\n", ",\r\n"), element.end):
            code = code.removesuffix(f"\n{indentation(text, element.start)}")
        if code:
            write(element.start, element.end, code)
        else:
            doomed.append(element)
    if tail and last not in replace:
        end = elements[last].end
        write(end, end, ("\n" if _ends_in_heredoc(elements[last].code) else "") + tail)
    if append_lines:
        indent = _element_indentation(text, tuple_node)
        lines = ",\n".join(indent + _separable(code) for code in append) + ("," if trailing_comma else "")
        write(line_start(text, close), line_start(text, close), lines.removesuffix("\n") + "\n")

    if last in removed and not trailing_comma and not append_lines:  # The new last element loses its comma.
        doomed += [commas[index] for index in range(last) if index not in removed][-1:]
    spans = merge_spans(text, [(piece.start, piece.end) for piece in doomed], across=" \t")
    return edits + [_delete(text, start, end) for start, end in spans]


def _rescued_comments(text: str, element: Expression, replacements: Sequence[str]) -> str:
    """The comments inside an element that its replacements do not carry, ready to be followed by code."""
    inside = text[element.start : element.end]
    if "#" not in inside and "/" not in inside:
        return ""
    carried = Counter(comment.text for code in replacements for comment in comments(code))
    rescued = ""
    for comment in comments(inside):
        carried[comment.text] -= 1
        if carried[comment.text] < 0:
            rescued += comment.text + (
                " " if comment.text.startswith("/*") else f"\n{indentation(text, element.start)}"
            )
    return rescued


def _element_indentation(text: str, tuple_node: Tuple) -> str:
    for element in reversed(tuple_node.elements):
        if begins_line(text, element.start):
            return indentation(text, element.start)
    return indentation(text, tuple_node.end - 1) + detect_style(text).indent


def _separable(code: str) -> str:
    """A heredoc's closing marker must have its line to itself, so a comma after it goes on the next."""
    return code + "\n" if _ends_in_heredoc(code) else code


def _ends_in_heredoc(code: str) -> bool:
    return "<<" in code and any(
        token.type == "CLOSE_HEREDOC" and token.end == len(code) for token in tokenize(code, fragment=True)
    )


def _delete(text: str, start: int, end: int) -> Edit:
    """Deletes a span with the spaces on one side of it, or with its line if nothing else is there."""
    left, right, following = skip_spaces_back(text, start), skip_spaces(text, end), next_line(text, end)
    if begins_line(text, start):
        return Edit(start, right, "") if following is None else Edit(left, following, "")
    if following is not None:
        return Edit(left, right, "")
    if text[start - 1] == "[" and text[right] not in "#/":
        return Edit(start, right, "")
    return Edit(left, end, "")
