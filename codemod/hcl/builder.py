"""What each reduction of the grammar makes, and the rules of the syntax that a grammar cannot state."""

import re
from operator import itemgetter

from .errors import Invalid
from .expressions import (
    Call,
    Conditional,
    Entry,
    For,
    GetAttr,
    Index,
    Literal,
    Name,
    Object,
    Operation,
    Parenthesized,
    Splat,
    Traversal,
    Tuple,
    Unary,
)
from .expressions import word as word
from .nodes import Attribute, Block, Children, File, Node
from .templates import Interpolation, Template, TemplateFor, TemplateIf
from .tokens import Token

_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?(?=[0-9])0*+[0-9]{0,9})?")

begin = list
first = itemgetter(0)
string = Template
reference = Traversal
get_attr = GetAttr
index = Index
splat = Splat
unary = Unary
conditional = Conditional
parenthesized = Parenthesized
interpolation = Interpolation


def extend(children: Children) -> Children:
    """Appends to the sequence that is the first child."""
    sequence: Children = children.pop(0)
    sequence += children
    return sequence


def flatten(children: Children) -> Children:
    flat = []
    for child in children:
        flat += child if isinstance(child, list) else [child]
    return flat


def file(children: Children) -> File:
    _reject_duplicates(children[0])
    return File(extend(children))


def attribute_line(children: Children) -> Children:
    body: Children = children[0]
    body += Attribute(children[1:4]), children[4]
    return body


def keyed_attribute_line(children: Children) -> Children:
    body: Children = children[0]
    body += Attribute([*children[1].children, children[2]]), children[3]
    return body


def attribute_lines(children: Children) -> Children:
    body: Children = children[0]
    for name, equals, value, line_end in children[1].children:
        body += Attribute([name, equals, value]), line_end
    return body


def block(children: Children) -> Block:
    header, opening, body, closing = children
    _reject_duplicates(body)
    return Block([*header, opening, *body, closing])


def opened_block(children: Children) -> Block:
    opening, body, closing = children
    _reject_duplicates(body)
    return Block([*opening.children, *body, closing])


def one_line_block(children: Children) -> Block:
    return Block([*children[0], children[1], Attribute(children[2:5]), children[5]])


def empty_block(children: Children) -> Block:
    return Block(extend(children))


def number(children: Children) -> Literal:
    token = children[0]
    if not token.text.isdigit() and not _NUMBER.fullmatch(token.text):
        raise Invalid("invalid number", token.start)
    return Literal(children)


def legacy_index(children: Children) -> Index:
    dot, key = children
    if "." in key.text:
        raise Invalid("indexes after a dot cannot be chained; write [0][1] for .0.1", key.start)
    return Index([dot, number([key])])


def traversal(children: Children) -> Traversal:
    source, *steps = children[0]
    in_legacy_splat = False
    for step in steps:
        if step.first_token.type != "DOT":
            in_legacy_splat = False
        elif isinstance(step, Splat):
            if in_legacy_splat:
                raise Invalid("a .* cannot follow another .*; write [*]", step.start)
            in_legacy_splat = True
    return Traversal(source.children + steps if isinstance(source, Traversal) else children[0])


def operation(children: Children) -> Operation:
    return Operation(children[0])


def call(children: Children) -> Call:
    return Call(extend(children))


def tuple_(children: Children) -> Tuple:
    children = extend(children)
    _reject_leading_for(children[1])
    return Tuple(children)


def object_(children: Children) -> Object:
    children = extend(children)
    _reject_leading_for(children[1] if isinstance(children[1], Entry) or len(children) == 2 else children[2])
    return Object(children)


def entry(children: Children) -> Entry:
    key = children[0]
    if key.height == 1 and key.first_token.type == "NAME" and not isinstance(key, Call):
        children[0] = Name(key.children)
    return Entry(children)


def keyed_entry(children: Children) -> Entry:
    name, equals = children[0].children
    return Entry([Name([name]), equals, children[1]])


def entry_lines(children: Children) -> Children:
    entries: Children = children[0]
    for name, equals, value, line_end in children[1].children:
        entries += Entry([Name([name]), equals, value]), line_end
    return entries


def variables(children: Children) -> Children:
    _expect_keyword(children[-2], "in")
    return children


def for_(children: Children) -> For:
    if len(children) > 2:
        _expect_keyword(children[1], "if")
    return For(extend(children))


def template(children: Children) -> Template:
    return Template(extend(children))


def template_if(children: Children) -> TemplateIf:
    return TemplateIf(flatten(children))


def template_for(children: Children) -> TemplateFor:
    return TemplateFor(flatten(children))


def _expect_keyword(token: Token, keyword: str) -> None:
    if token.text != keyword:
        raise Invalid(f"expected the keyword {keyword}", token.start)


def _reject_leading_for(child: Node | Token) -> None:
    """After an opening bracket `for` is always the keyword, and the lexer found no variable after this one."""
    if isinstance(child, Node):
        token = child.first_token
        if token.text == "for" or token.text.startswith("for."):
            raise Invalid("expected a variable name after for; to use for as a name, put it in quotes", token.start)


def _reject_duplicates(body: Children) -> None:
    names = set()
    for item in body[1::2]:
        if isinstance(item, Attribute):
            name = item.name
            if name in names:
                raise Invalid(f"the argument {name} is already set in this block", item.start)
            names.add(name)
