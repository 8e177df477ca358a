"""The top-level items of a file, found by balancing brackets without building a tree.

The skim never explains a problem: at anything it does not expect, the parser takes over.
"""

import re
from typing import NamedTuple

from .errors import CONFLICT_MARKERS, MAX_DEPTH, MAX_SIZE
from .lexer import scan_heredoc
from .nodes import Attribute, Block, label_value
from .parser import parse
from .tokens import (
    COMMENT,
    INLINE_TRIVIA,
    LITERAL_SIGIL,
    NAME,
    NAME_PART,
    OPEN_HEREDOC,
    QUOTED_TEXT,
    TRIVIA,
)


class Outline(NamedTuple):
    """A top-level block, or an attribute whose name is in `type`. `text[start:end]` parses alone."""

    type: str
    labels: tuple[str, ...]
    start: int
    end: int
    is_block: bool = True


# Listing what may pass scans faster than listing what may not. Unicode names outside strings go to the parser.
_PLAIN = r"[\t\n\r !%&*-.0-:=>?A-Z_a-z|~]*+"
_STRING_TEXT = rf'[^"\\$%\n]*+(?>(?:(?:\$\{{{_PLAIN}\}}|\\.|{LITERAL_SIGIL})[^"\\$%\n]*+)*)'
_FLAT = rf'"{_STRING_TEXT}"|{COMMENT}|/(?!\*)|<(?!<)'
_LEVELS = 2  # More would take longer to compile than it saves.


def _balanced(levels: int) -> str:
    """Code with up to `levels` of braces. It stops at a bracket, string or heredoc that it cannot take whole."""
    flat = rf"{_PLAIN}(?>(?:(?:{_FLAT}){_PLAIN})*)"
    nested = rf"|\{{{_balanced(levels - 1)}\}}" if levels else ""
    return rf"{_PLAIN}(?>(?:(?:{_FLAT}{nested}|\[{flat}\]|\({flat}\)){_PLAIN})*)"


_code = re.compile(rf"{_balanced(_LEVELS)}({OPEN_HEREDOC}|(?s:.?))").match
_string_text = re.compile(rf"{_STRING_TEXT}([$%]\{{|(?s:.?))").match
_LABEL = rf'"{QUOTED_TEXT}"|{NAME}'
_PLAIN_LABEL = r'(?: "([^"\\$%\r\n]*+)")'
# From the end of one block to the opening brace of the next. Nearly every header has two plain labels or fewer.
_header = re.compile(
    rf"(?:\A\ufeff?|{INLINE_TRIVIA}(?:\r?\n|\Z)){TRIVIA}"
    rf"(?:([A-Za-z_][\w-]*+)(?!{NAME_PART})(?>{_PLAIN_LABEL}{_PLAIN_LABEL}?|)"
    rf"((?>(?:[ \t]*+(?:{_LABEL}))*))[ \t]*+\{{|\Z)",
    re.ASCII,
).match
_labels = re.compile(_LABEL).findall
_CLOSERS = {"{": "}", "${": "}", "%{": "}", "[": "]", "(": ")", '"': '"'}


def skim(text: str, path: str | None = None) -> list[Outline]:
    """Agrees with `parse` on a valid file, but misses errors inside a block that leave its brackets balanced."""
    outlines = _outline_blocks(text) if len(text) <= MAX_SIZE and not _may_hold_conflict(text) else None
    if outlines is None:
        return [_outline(text, item) for item in parse(text, path).items]
    return outlines


def _may_hold_conflict(text: str) -> bool:
    return any(marker[0] in text and f"\n{marker}" in text for marker in CONFLICT_MARKERS[1:])


def _outline_blocks(text: str) -> list[Outline] | None:
    outlines: list[Outline] = []
    end: int | None = 0
    while end is not None and (header := _header(text, end)):
        block_type, first, second, others = header.groups()
        if block_type is None:
            return outlines
        labels: tuple[str, ...] = () if first is None else (first,) if second is None else (first, second)
        if others:
            labels += tuple(map(label_value, _labels(others)))
        if end := _block_end(text, header.end()):
            outlines.append(Outline(block_type, labels, header.start(1), end))
    return None


def _block_end(text: str, position: int) -> int | None:
    """`position` is just after the opening brace. None if the parser must take over."""
    found = "{"
    stack = [found]
    while stack:
        opener = stack[-1]
        if opener in _CLOSERS:
            match = (_string_text if opener == '"' else _code)(text, position)
            assert match  # Each pattern can match nothing.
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
