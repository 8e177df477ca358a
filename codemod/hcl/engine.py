"""Lark's LALR parser, set up with our grammar, tokens and builder. Importing this module takes a while."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lark
from lark.lexer import Lexer

from .. import grammar  # type: ignore[attr-defined]
from . import builder
from .errors import Invalid
from .tokens import Token


class _ReadyTokens(Lexer):
    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, tokens: Iterator[Token]) -> Iterator[Token]:  # type: ignore[override]
        return tokens


def grammar_text() -> str:
    # Not importlib.resources, whose imports take longer than loading the tables.
    return Path(grammar.__path__[0], "hcl.lark").read_text(encoding="utf-8")


def _cache_file() -> str | bool:
    """Where Lark may keep its tables. They are a pickle, so only a folder that nobody else can write to will do."""
    try:
        root = Path(os.environ.get("XDG_CACHE_HOME", ""))
        folder = (root if root.is_absolute() else Path.home() / ".cache") / "tfmigrate-iam"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return False
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return False
    return str(folder / f"parser-{sys.implementation.cache_tag}-lark-{lark.__version__}.pickle")


_PARSER = lark.Lark(
    grammar_text(),
    parser="lalr",
    lexer=_ReadyTokens,
    start=["file", "lone_expression"],
    transformer=builder,
    maybe_placeholders=False,
    cache=_cache_file(),
)


def run(tokens: Iterable[Token], start: str) -> Any:
    """The node for the grammar's rule `start`. Raises Invalid."""
    try:
        return _PARSER.parse(tokens, start=start)
    except lark.UnexpectedToken as error:
        token: Any = error.token
        raise Invalid(_describe(token, error.expected), token.start) from None


_FOUND = {
    "NEWLINE": "end of line",
    "END": "end of text",
    "STRING": "string",
    "OPEN_QUOTE": "string with a template sequence or without an end",
    "OPEN_HEREDOC": "heredoc",
    "CLOSE_QUOTE": "end of string",
    "CLOSE_HEREDOC": "end of heredoc",
    **{f"OPEN_{keyword.upper()}": f"%{{{keyword}}}" for keyword in ("if", "else", "endif", "for", "endfor")},
}
# The first entry whose terminals are all acceptable says what is missing.
_HINTS = [
    ({"NUMBER", "LPAREN"}, "an expression"),
    ({"NAME", "NUMBER", "STAR"}, "an attribute name"),
    ({"EQUALS", "LBRACE", "STRING"}, "= for an argument or { for a block"),
    ({"LBRACE", "STRING"}, "a label or {"),
    ({"TEXT", "OPEN_ENDIF", "OPEN_ENDFOR"}, "directives to be closed in the order they were opened"),
    ({"QUESTION"}, "an operator, a separator or a closing bracket"),
    ({"NAME", "NEWLINE", "RBRACE"}, "a line end, one argument or }"),
    ({"NAME", "END"}, "an argument or a block"),
    ({"NEWLINE"}, "a line end"),
]


def _describe(token: Token, expected: set[str]) -> str:
    message = f"unexpected {_FOUND.get(token.type, token.text[:40])}"
    hint = next((hint for terminals, hint in _HINTS if terminals <= expected), None)
    return f"{message}; expected {hint}" if hint else message
