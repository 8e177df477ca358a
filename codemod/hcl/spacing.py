"""Whether `terraform fmt` puts a space between two neighbours on a line."""

from .tokens import CLOSERS, OPENERS

BRACKETS = dict.fromkeys(OPENERS, 1) | dict.fromkeys(CLOSERS, -1)
_SEQUENCE_OPENERS = OPENERS - {"LBRACE", "LBRACKET", "LPAREN"}
# A minus after one of these, or first on its line, negates.
_BEFORE_NEGATION = frozenset(
    {"", "LPAREN", "LBRACE", "LBRACKET", "EQUALS", "COLON", "COMMA", "QUESTION", "OPERATOR", "STAR", "MINUS", "BANG"}
)


class Word:
    """A token, a comment or a line end, with the spaces before it."""

    __slots__ = ("gap", "text", "type")

    def __init__(self, gap: str, type: str, text: str) -> None:
        self.gap = gap
        self.type = type
        self.text = text


def space_between(before: str, left_word: Word, right_word: Word) -> bool:
    """`before` is the type of the word before the left one, or empty. The first rule that applies decides."""
    left, right = left_word.type, right_word.type
    if (left, right) in (("NAME", "LPAREN"), ("NAME", "SCOPE"), ("SCOPE", "NAME")):
        return False
    if left == "DOT" or right in ("DOT", "COMMA", "ELLIPSIS"):
        return False
    if left == "COMMA":
        return True
    if left in ("TEXT", "OPEN_QUOTE", "OPEN_HEREDOC") or right in ("TEXT", "CLOSE_QUOTE", "CLOSE_HEREDOC"):
        return False
    if before == "NAME" and left_word.text == "in":
        return True
    if left == "BANG" or (right == "LBRACKET" and (left in ("NAME", "NUMBER") or left in CLOSERS)):
        return False
    if left == "MINUS":
        return before not in _BEFORE_NEGATION
    if left == "LBRACE" or right == "RBRACE":
        return (left, right) != ("LBRACE", "RBRACE")
    if (left in _SEQUENCE_OPENERS and right == "LBRACE") or (left, right) == ("RBRACE", "CLOSE_SEQUENCE"):
        return True
    if left == "CLOSE_SEQUENCE" and right in _SEQUENCE_OPENERS:
        return False
    return left not in OPENERS and right not in CLOSERS
