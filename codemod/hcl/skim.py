"""The top-level items of a file, found by balancing brackets without building a tree.

The skim never explains a problem: at anything it does not expect, the parser takes over.
"""

import re
from typing import NamedTuple

from .errors import CONFLICT_MARKERS, MAX_DEPTH, MAX_SIZE
from .lexer import scan_heredoc
from .parser import parse
from .patterns import COMMENT, INLINE_TRIVIA, LITERAL_SIGIL, NAME, OPEN_HEREDOC, QUOTED_TEXT, TRIVIA
from .structure import Attribute, Block, label_value


class Outline(NamedTuple):
    """A top-level block, or an attribute whose name is in `type`. `text[start:end]` parses alone."""

    type: str
    labels: tuple[str, ...]
    start: int
    end: int
    is_block: bool = True


_PLAIN = r'[^"#/<(){}\[\]]*+'
_SIMPLE_SEQUENCE = r'\$\{[^"#/<(){}\[\]]*+\}'
_STRING_TEXT = rf'[^"\\$%\n]*+(?>(?:(?:{_SIMPLE_SEQUENCE}|\\.|{LITERAL_SIGIL})[^"\\$%\n]*+)*)'
_FLAT = rf'"{_STRING_TEXT}"|{COMMENT}|/(?!\*)|<(?!<)'
_LEVELS = 3


def _balanced(levels: int) -> str:
    """Code with up to `levels` of braces. It stops at a bracket, string or heredoc that it cannot take whole."""
    flat = rf"{_PLAIN}(?>(?:(?:{_FLAT}){_PLAIN})*)"
    nested = rf"|\{{{_balanced(levels - 1)}\}}" if levels else ""
    return rf"{_PLAIN}(?>(?:(?:{_FLAT}{nested}|\[{flat}\]|\({_PLAIN}\)){_PLAIN})*)"


_code = re.compile(rf"{_balanced(_LEVELS)}({OPEN_HEREDOC}|(?s:.?))").match
_string_text = re.compile(rf"{_STRING_TEXT}([$%]\{{|(?s:.?))").match
_LABEL = rf'"{QUOTED_TEXT}"|{NAME}'
_header = re.compile(rf"{TRIVIA}(?:({NAME})((?>(?:[ \t]*+(?:{_LABEL}))*))[ \t]*+\{{|\Z)").match
_labels = re.compile(_LABEL).findall
_line_end = re.compile(rf"{INLINE_TRIVIA}(?:\r?\n|\Z)").match
_CLOSERS = {"{": "}", "${": "}", "%{": "}", "[": "]", "(": ")", '"': '"'}


def skim(text: str, path: str | None = None) -> list[Outline]:
    """Agrees with `parse` on a valid file, but misses errors inside a block that leave its brackets balanced."""
    outlines = _outline_blocks(text) if len(text) <= MAX_SIZE and not _may_hold_conflict(text) else None
    if outlines is None:
        return [_outline(text, item) for item in parse(text, path).items]
    return outlines


def _may_hold_conflict(text: str) -> bool:
    return any(f"\n{marker}" in text for marker in CONFLICT_MARKERS[1:])


def _outline_blocks(text: str) -> list[Outline] | None:
    outlines: list[Outline] = []
    position = int(text.startswith("\ufeff"))
    while header := _header(text, position):
        if header[1] is None:
            return outlines
        end = _block_end(text, header.end())
        if end is None or not header[1].isascii() or not (line_end := _line_end(text, end)):
            break
        outlines.append(Outline(header[1], tuple(map(label_value, _labels(header[2]))), header.start(1), end))
        position = line_end.end()
    return None


def _block_end(text: str, position: int) -> int | None:
    stack = ["{"]
    found = "{"
    while stack:
        opener = stack[-1]
        if opener in _CLOSERS:
            match = (_string_text if opener == '"' else _code)(text, position)
            assert match  # Both patterns can match nothing.
            found, position = match[1], match.end()
            if found == _CLOSERS[opener]:
                stack.pop()
                continue
        else:
            position, marker_end = scan_heredoc(text, position, opener, at_line_start=found == opener)
            if marker_end is not None:
                stack.pop()
                position = marker_end
                continue
            found = text[position : position + 2]
            if found not in ("${", "%{"):
                return None
            position += 2
        if (found not in _CLOSERS and not found.startswith("<<")) or len(stack) > MAX_DEPTH // 2:
            return None
        stack.append(found)
    return position


def _outline(text: str, item: Attribute | Block) -> Outline:
    if isinstance(item, Block):
        return Outline(item.type, item.labels, item.start, item.end)
    *_, last = item.tokens()
    # A heredoc does not parse without the line end after its marker.
    end = text.index("\n", item.end) + 1 if last.type == "CLOSE_HEREDOC" else item.end
    return Outline(item.name, (), item.start, end, is_block=False)
