"""Markdown in which users' text stays text: no markup, links, mentions or issue references."""

import re
from collections.abc import Iterable, Sequence

# Control characters, line separators, direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_BACKTICKS = re.compile("`+")
# Forges find mentions, references, links and emoji after rendering, so only a code span stops them.
_WORD = re.compile(r"\S+")
_LINKED = re.compile(r"[@#!~%&$][\w\"]|://|www\.|\bGH-\d|:[\w+-]+:", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>~&#$!{}]")
# A list, a heading's underline, or one of GitLab's quick actions.
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=/]))")


def escape_unprintable(value: str) -> str:
    """Spell out the characters that would move the cursor, reorder the line or fail to encode."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], value)


def code(value: str) -> str:
    """A code span on one line. `table` makes it fit a cell."""
    value = _one_line(value)
    fence = "`" * (max(map(len, _BACKTICKS.findall(value)), default=0) + 1)
    padding = " " if len(fence) > 1 or not value else ""
    return f"{fence}{padding}{value}{padding}{fence}"


def text(value: str) -> str:
    """Prose on one line. Words that a forge would turn into links or notifications become code spans."""
    escaped = _WORD.sub(_plain_word, _one_line(value))
    return _BLOCK_MARKER.sub(r"\1\\", escaped)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, with no final line end. Cells are Markdown: pass users' text through `code` or `text` first."""
    return "\n".join(map(_row, [header, ["---"] * len(header), *rows]))


def _one_line(value: str) -> str:
    lines = (line.strip() for line in value.replace("\t", " ").replace("\r", "\n").split("\n"))
    return escape_unprintable(" ".join(filter(None, lines)))


def _plain_word(word: re.Match[str]) -> str:
    return code(word[0]) if _LINKED.search(word[0]) else _MARKUP.sub(r"\\\g<0>", word[0])


def _row(cells: Sequence[str]) -> str:
    # A table drops one backslash before each pipe, even in a code span, before it reads the cell.
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
