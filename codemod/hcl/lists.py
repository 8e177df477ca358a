"""Editing the elements of a tuple, with their commas, lines and comments."""

from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from .comments import comments
from .edits import Edit, merge_spans
from .expressions import Tuple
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
from .nodes import Expression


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
