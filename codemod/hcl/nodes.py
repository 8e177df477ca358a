# mypy: disable-error-code="no-any-return"
"""The base of the tree, and its files, blocks and attributes. A node stores only its children and its place."""

from collections.abc import Iterator
from typing import Any

from .errors import MAX_DEPTH, TOO_DEEP, Invalid
from .strings import unescape_quoted
from .tokens import Token

# Nodes and tokens. The grammar fixes which is where, so a union would only add a cast to every accessor.
Children = list[Any]


class Node:
    """A piece of syntax from `start` to `end`, which leave out the trivia around it."""

    __slots__ = ("_children", "end", "height", "start")

    def __init__(self, children: Children) -> None:
        self._children = children
        self.start: int = children[0].start
        self.end: int = children[-1].end
        below = 0
        for child in children:
            if child.height > below:
                below = child.height
        if below >= MAX_DEPTH:
            raise Invalid(TOO_DEEP, self.start)
        self.height: int = below + 1

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.code!r})"

    @property
    def children(self) -> "list[Node | Token]":
        return self._children

    def nodes(self) -> "list[Node]":
        """The children that are not tokens."""
        return [child for child in self.children if isinstance(child, Node)]

    def tokens(self) -> Iterator[Token]:
        """Every token below this node, in source order."""
        pending = self._children[::-1]
        while pending:
            child = pending.pop()
            if isinstance(child, Token):
                yield child
            else:
                pending += child._children[::-1]

    @property
    def first_token(self) -> Token:
        child = self._children[0]
        while not isinstance(child, Token):
            child = child._children[0]
        return child

    @property
    def code(self) -> str:
        first = self._children[0]
        if len(self._children) == 1 and isinstance(first, Token):
            return first.text
        tokens = self.tokens()
        return next(tokens).text + "".join([token.trivia + token.text for token in tokens])


class Expression(Node):
    __slots__ = ()


class LoopNode(Node):
    """What a for-expression and a for-directive share: an opener, `for`, one or two names, `in` and a collection."""

    __slots__ = ()

    @property
    def key_name(self) -> str | None:
        return self._children[2].text if self._children[3].type == "COMMA" else None

    @property
    def value_name(self) -> str:
        return self._children[self._collection_index - 2].text

    @property
    def collection(self) -> Expression:
        return self._children[self._collection_index]

    @property
    def _collection_index(self) -> int:
        return 4 if self.key_name is None else 6


class Attribute(Node):
    __slots__ = ()

    @property
    def name(self) -> str:
        return self._children[0].text

    @property
    def value(self) -> Expression:
        return self._children[2]


class Body(Node):
    """What files and blocks share."""

    __slots__ = ()

    @property
    def items(self) -> "list[Attribute | Block]":
        return [child for child in self._children if not isinstance(child, Token)]

    @property
    def attributes(self) -> list[Attribute]:
        return [child for child in self._children if isinstance(child, Attribute)]

    def attribute(self, name: str) -> Attribute | None:
        for child in self._children:
            if type(child) is Attribute and child._children[0].text == name:
                return child
        return None

    def blocks(self, type: str | None = None) -> "list[Block]":
        return [child for child in self._children if isinstance(child, Block) and type in (None, child.type)]


class File(Body):
    """A whole text, from its first character to its last."""

    __slots__ = ()


class Block(Body):
    __slots__ = ()

    @property
    def type(self) -> str:
        return self._children[0].text

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label_value(token.text) for token in self._children[1 : self._brace_index])

    @property
    def open(self) -> int:
        """The offset of the opening brace."""
        return self._children[self._brace_index].start

    @property
    def close(self) -> int:
        """The offset of the closing brace."""
        return self.end - 1

    @property
    def _brace_index(self) -> int:
        return next(index for index, token in enumerate(self._children) if token.type == "LBRACE")


def label_value(source: str) -> str:
    return unescape_quoted(source[1:-1]) if source.startswith('"') else source
