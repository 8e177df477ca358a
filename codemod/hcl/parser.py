"""Text to a tree."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from .errors import MAX_SIZE, TOO_LARGE, Invalid, ParseError
from .lexer import tokenize
from .nodes import Expression, File
from .phrases import read_reference
from .tokens import Token


def parse(text: str, path: str | None = None) -> File:
    """The tree of a whole file, whose `code` is `text`. `path` only names the file in a ParseError."""
    tree: File = _run(text, path, "file")
    return tree


def parse_expression(text: str) -> Expression:
    """The tree of one expression, read as if in parentheses."""
    tree: Expression = read_reference(text) or _run(text, None, "lone_expression")
    return tree


@cache
def _lalr_parser() -> Callable[[Iterable[Token], str], Any]:
    from .lalr import run  # A run that only skims never pays for Lark.

    return run


def _run(text: str, path: str | None, start: str) -> Any:
    if len(text) > MAX_SIZE:
        raise ParseError(TOO_LARGE, 1, 1, "", path)
    run, fragment = _lalr_parser(), start != "file"
    with suppress(Invalid):
        return run(tokenize(text, fragment=fragment, phrases=True), start)
    try:  # Single tokens tell exactly where the error is.
        return run(tokenize(text, fragment=fragment), start)
    except Invalid as invalid:
        raise invalid.locate(text, path) from None
