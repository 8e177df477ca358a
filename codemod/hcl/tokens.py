"""The leaves of the tree, and the patterns from which the lexer and the skim build their regular expressions.

Every repetition is atomic or has one way to match, so none backtracks. Possessive groups would read better, but
match wrongly on Python 3.11.2.
"""

from typing import ClassVar

# Any non-ASCII character passes here and is checked later: a Unicode class takes milliseconds to compile.
NAME_START = r"[^\x00-@\[-^`{-\x7f]"
NAME_PART = r"[^\x00-,./:-@\[-^`{-\x7f]"
NAME = rf"{NAME_START}{NAME_PART}*+"

COMMENT = r"#[^\n]*+|//[^\n]*+|/\*(?s:.*?)\*/"
INLINE_TRIVIA = rf"[ \t]*+(?>(?:(?:{COMMENT})[ \t]*+)*)"
TRIVIA = rf"[ \t\n]*+(?>(?:(?:\r\n|{COMMENT})[ \t\n]*+)*)"

_HEX = "[0-9a-fA-F]"
_CODE_POINT = rf"(?:u|U0000)(?![dD][89a-fA-F]){_HEX}{{4}}|U00(?:0[1-9a-fA-F]|10){_HEX}{{4}}"
LITERAL_SIGIL = r"\$\$\{|%%\{|[$%](?!\{)"
QUOTED_TEXT = rf'[^"\\$%\r\n]*+(?>(?:(?:\\(?:[nrt"\\]|{_CODE_POINT})|{LITERAL_SIGIL})[^"\\$%\r\n]*+)*)'

# For the shortcuts, which take only what is certainly valid.
ASCII_NAME = r"[A-Za-z_][A-Za-z0-9_-]*+"
ASCII_REFERENCE = rf"{ASCII_NAME}(?>(?:\.{ASCII_NAME})*)"
PLAIN_STRING = r'"[^"\\$%\r\n]*+"'
_INTERPOLATED_REFERENCE = rf"\$\{{{ASCII_NAME}(?>(?:\.{ASCII_NAME}|\[[0-9]\])*)\}}"
SIMPLE_STRING = rf'"(?>(?:[^"\\$%\r\n]++|\\[nrt"\\]|{LITERAL_SIGIL}|{_INTERPOLATED_REFERENCE})*)"'

OPEN_HEREDOC = rf"<<-?{NAME}\r?\n"
MARKER_PADDING = r"[^\S\r\n\x1c-\x1f]*+"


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


OPENERS = frozenset(
    {"LBRACE", "LBRACKET", "LPAREN", "OPEN_INTERPOLATION"}
    | {"OPEN_IF", "OPEN_ELSE", "OPEN_ENDIF", "OPEN_FOR", "OPEN_ENDFOR"}
)
CLOSERS = frozenset({"RBRACE", "RBRACKET", "RPAREN", "CLOSE_SEQUENCE"})
