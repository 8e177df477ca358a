"""The leaves of the tree."""

from typing import ClassVar


class Token:
    """A terminal of the grammar, with the spaces, comments and insignificant line ends before it as `trivia`.

    The text of a NEWLINE runs on to the next token, over blank lines, comments and indentation.
    """

    __slots__ = ("end", "start", "text", "trivia", "type")
    height: ClassVar[int] = 0

    def __init__(self, type: str, trivia: str, text: str, start: int, end: int) -> None:
        self.type = type
        self.trivia = trivia
        self.text = text
        self.start = start
        self.end = end

    def __repr__(self) -> str:
        return f"Token({self.type}, {self.text!r})"

    def part(self, type: str, first: int, last: int) -> "Token":
        """The token for `text[first:last]`. The first part inherits the trivia."""
        return Token(type, "" if first else self.trivia, self.text[first:last], self.start + first, self.start + last)


class End(Token):
    """The last token. Lark copies its position from these attributes."""

    __slots__ = ()
    start_pos = end_pos = line = end_line = column = end_column = None


OPENERS = frozenset(
    {"LBRACE", "LBRACKET", "LPAREN", "OPEN_INTERPOLATION"}
    | {"OPEN_IF", "OPEN_ELSE", "OPEN_ENDIF", "OPEN_FOR", "OPEN_ENDFOR"}
)
CLOSERS = frozenset({"RBRACE", "RBRACKET", "RPAREN", "CLOSE_SEQUENCE"})
