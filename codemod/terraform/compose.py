"""Composing new expressions as text."""

from collections.abc import Sequence

from .. import hcl
from .code import embedded, parsed

LINE_WIDTH = 80  # Of a value; the name before it takes the rest of the line.


def branch(code: str) -> str:
    """Make `code` safe, and easy to read, as a part of a conditional."""
    return f"({code})" if isinstance(parsed(code), hcl.Conditional) else embedded(code)


def both(first: str, second: str) -> str:
    def term(code: str) -> str:
        node = parsed(code)
        return f"({code})" if isinstance(node, hcl.Operation) and "||" in node.operators else branch(code)

    return f"{term(first)} && {term(second)}"


def _bracketed(opener: str, items: Sequence[str], closer: str) -> str:
    """Items between brackets: on one line if they fit, else one to a line."""
    line = f"{opener}{', '.join(items)}{closer}"
    if len(items) < 2 or (len(line) <= LINE_WIDTH and "\n" not in line):
        return line
    return "\n".join([opener, *(f"{item}," for item in items), closer])


def list_of(items: Sequence[str]) -> str:
    return _bracketed("[", items, "]")


def concatenation(lists: Sequence[str]) -> str:
    return _bracketed("concat(", lists, ")") if len(lists) > 1 else lists[0] if lists else "[]"


def template(*parts: str, separator: str) -> str:
    """A string made of the values of `parts`, with `separator` between them."""

    def inside_quotes(code: str) -> str:
        node = parsed(code)
        if isinstance(node, hcl.Template) and not node.is_heredoc and not code.endswith(('$"', '%"')):
            return code[1:-1]
        return f"${{{embedded(code)}}}"

    return parts[0] if len(parts) == 1 else f'"{separator.join(map(inside_quotes, parts))}"'
