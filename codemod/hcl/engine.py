"""Lark's LALR parser, set up with our grammar, tokens and builder. Importing this module takes a while."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lark
from lark.lexer import Lexer

from .. import grammar  # type: ignore[attr-defined]
from . import builder
from .cache import with_cache
from .errors import Invalid
from .tokens import Token


class _ReadyTokens(Lexer):
    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, tokens: Iterator[Token]) -> Iterator[Token]:  # type: ignore[override]
        return tokens


# Not through importlib.resources, whose imports take longer than loading the tables.
GRAMMAR = Path(grammar.__path__[0], "hcl.lark").read_text(encoding="utf-8")
STARTS = ["file", "lone_expression"]


def _build(cache: str | bool) -> lark.Lark:
    return lark.Lark(
        GRAMMAR,
        parser="lalr",
        lexer=_ReadyTokens,
        start=STARTS,
        transformer=builder,
        maybe_placeholders=False,
        cache=cache,
    )


_PARSER = with_cache(f"{GRAMMAR} {lark.__version__} {sys.version_info[:2]}", _build)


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
    ({"OPEN_ENDIF", "OPEN_ENDFOR"}, "%{endif} or %{endfor}"),
    ({"OPEN_ELSE"}, "%{else} or %{endif}"),
    ({"OPEN_ENDIF"}, "%{endif}"),
    ({"OPEN_ENDFOR"}, "%{endfor}"),
    ({"QUESTION"}, "an operator, a separator or a closing bracket"),
    ({"NAME", "NEWLINE", "RBRACE"}, "a line end, one argument or }"),
    ({"NAME", "END"}, "an argument or a block"),
    ({"NEWLINE"}, "a line end"),
]


def _describe(token: Token, expected: set[str]) -> str:
    message = f"unexpected {_FOUND.get(token.type, token.text[:40])}"
    hint = next((hint for terminals, hint in _HINTS if terminals <= expected), None)
    return f"{message}; expected {hint}" if hint else message
