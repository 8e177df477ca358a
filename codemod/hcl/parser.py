"""Text to a tree."""

from contextlib import suppress
from typing import Any

from . import lalr
from .errors import MAX_SIZE, TOO_LARGE, Invalid, ParseError
from .lexer import tokenize
from .nodes import Expression, File
from .phrases import read_reference


def parse(text: str, path: str | None = None) -> File:
    """The tree of a whole file, whose `code` is `text`. `path` only names the file in a ParseError."""
    tree: File = _run(text, path, "file")
    return tree


def parse_expression(text: str) -> Expression:
    """The tree of one expression, read as if in parentheses."""
    tree: Expression = read_reference(text) or _run(text, None, "lone_expression")
    return tree


def _run(text: str, path: str | None, start: str) -> Any:
    if len(text) > MAX_SIZE:
        raise ParseError(TOO_LARGE, 1, 1, "", path)
    fragment = start != "file"
    with suppress(Invalid):
        return lalr.run(tokenize(text, fragment=fragment, phrases=True), start)
    try:  # Single tokens tell exactly where the error is.
        return lalr.run(tokenize(text, fragment=fragment), start)
    except Invalid as invalid:
        raise invalid.locate(text, path) from None
