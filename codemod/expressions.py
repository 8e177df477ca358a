"""Reads and builds single expressions, and knows nothing of the module around them.

The parts are: `Code` and simple questions about a tree, building new expressions, the names that an expression uses,
and what it refers to.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

from . import hcl
from .graphs import reachable

TraversalStep = hcl.GetAttr | hcl.Index | hcl.Splat

IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
LINE_WIDTH = 80  # Of a value; the name before it takes the rest of the line.
_NOT_OBJECTS = frozenset({"count", "each", "path", "self", "terraform"})
_RESERVED_NAMES = _NOT_OBJECTS | {"data", "local", "module", "var"}
# Their elements are addresses, not values, and old code quotes them.
_ADDRESS_LISTS = frozenset({"depends_on", "replace_triggered_by", "expect_failures"})
_parse = lru_cache(maxsize=4096)(hcl.parse_expression)


class Code(str):
    """The text of one expression, with its tree. Code that is taken from a file brings its tree along."""

    @cached_property
    def tree(self) -> hcl.Expression:
        return _parse(str(self))

    def __reduce__(self) -> "tuple[type[Code], tuple[str]]":
        """Code passes from one process to another without its tree."""
        return Code, (str(self),)

    @staticmethod
    def of(node: hcl.Expression) -> "Code":
        """An expression with LF line ends, fit to be an attribute's value."""
        inner = unwrap(node)
        text = inner.code
        if "\n" in text and isinstance(inner, hcl.Conditional | hcl.Operation | hcl.Traversal):
            try:
                hcl.parse(f"value = {text}\n")
            except hcl.ParseError:  # Its line breaks were legal only inside brackets.
                bracketed = node.code if isinstance(node, hcl.Parenthesized) else f"(\n{text}\n)"
                return Code(bracketed.replace("\r\n", "\n"))
        code = Code(text.replace("\r\n", "\n"))
        if code == text:
            code.tree = inner
        return code

    def edited(self, edits: Iterable[hcl.Edit]) -> "Code":
        """The code with the edits made. Their offsets are those of its tree, which may count from a block's start."""
        origin = self.tree.start
        shifted = [hcl.Edit(edit.start - origin, edit.end - origin, edit.text) for edit in edits]
        return Code(hcl.apply_edits(self, shifted)) if shifted else self

    def between(self, start: int, end: int) -> str:
        """The text between two offsets of the tree."""
        return self[start - self.tree.start : end - self.tree.start]

    @property
    def brief(self) -> str:
        """On one line and without comments, for a message."""
        tokens = (token for token in self.tree.tokens() if token.type != "NEWLINE")
        words = (f" {token.text}" if token.trivia else token.text for token in tokens)
        line = " ".join("".join(words).split())
        return f"`{line if len(line) <= 70 else line[:67] + '...'}`"


def descendants(node: hcl.Node) -> list[hcl.Node]:
    """The node and all below it."""
    return reachable([node], hcl.Node.nodes)


def is_call(node: hcl.Node | None, *names: str) -> bool:
    return isinstance(node, hcl.Call) and node.name in names


def unwrap(node: hcl.Expression) -> hcl.Expression:
    """See through parentheses and through `"${x}"`, which Terraform reads as `x`."""
    while True:
        if isinstance(node, hcl.Parenthesized):
            node = node.expression
        elif isinstance(node, hcl.Template) and node.height > 1 and not node.is_heredoc:
            parts = node.parts
            if len(parts) != 1 or not isinstance(parts[0], hcl.Interpolation):
                return node
            node = parts[0].expression
        else:
            return node


def fingerprint(node: hcl.Expression) -> str:
    """Equal for expressions that differ only in spacing and comments."""
    return _tokens_text(unwrap(node))


def _tokens_text(node: hcl.Expression) -> str:
    return "".join(token.text for token in node.tokens())


def text_of(node: hcl.Expression | None) -> str | None:
    """The value of a constant string."""
    node = node and unwrap(node)
    return node.literal if isinstance(node, hcl.Template) else None


def is_null(node: hcl.Expression) -> bool:
    node = unwrap(node)
    return isinstance(node, hcl.Literal) and node.value is None


def is_blank(node: hcl.Expression) -> bool:
    return is_null(node) or text_of(node) == ""


def is_true(node: hcl.Expression | None) -> bool:
    return node is not None and unwrap(node).code in ("true", '"true"')


def is_empty_collection(node: hcl.Expression) -> bool:
    node = unwrap(node)
    if isinstance(node, hcl.Call) and node.name in ("toset", "tolist", "tomap") and len(node.arguments) == 1:
        return is_empty_collection(node.arguments[0])
    return isinstance(node, hcl.Tuple | hcl.Object) and not node.nodes()


def is_filled_literal(node: hcl.Node) -> bool:
    return isinstance(node, hcl.Tuple | hcl.Object) and bool(node.nodes())


def step_name(step: hcl.GetAttr | hcl.Index | hcl.Splat) -> str | None:
    """The name in `.name` or `["name"]`."""
    if isinstance(step, hcl.GetAttr):
        return step.name
    return text_of(step.key) if isinstance(step, hcl.Index) else None


def terms_of(operation: hcl.Operation, joiner: str) -> list[hcl.Expression]:
    """Splits an operation at one operator: `a == 1 && b` at `&&` gives `a == 1` and `b`. The tree is one flat chain."""
    terms = [operation.operands[0].code]
    for operator, right in zip(operation.operators, operation.operands[1:], strict=True):
        terms.append(right.code if operator == joiner else f"{terms.pop()} {operator} {right.code}")
    return [Code(f"({term}\n)").tree for term in terms]


# Building new expressions from others


def embedded(code: Code) -> Code:
    """Make `code` safe to have more code after it on the line: a heredoc's marker must end its line."""
    return Code(f"({code}\n)") if isinstance(code.tree, hcl.Template) and code.tree.is_heredoc else code


def operand(code: Code) -> Code:
    """Make `code` safe to index or to put beside any operator."""
    return Code(f"({code})") if isinstance(code.tree, hcl.Conditional | hcl.Operation | hcl.Unary) else embedded(code)


def branch(code: Code) -> Code:
    """Make `code` safe, and easy to read, as a part of a conditional."""
    return Code(f"({code})") if isinstance(code.tree, hcl.Conditional) else embedded(code)


def negate(code: Code) -> Code:
    node = code.tree
    if isinstance(node, hcl.Unary) and node.operator == "!":
        return Code.of(node.operand)
    if isinstance(node, hcl.Operation) and node.operators in (["=="], ["!="]):
        left, right = node.operands
        return Code(f"{left.code} {'!=' if node.operators == ['=='] else '=='} {right.code}")
    return Code(f"!{operand(code)}")


def optional_value(node: hcl.Expression, is_absent: Callable[[hcl.Expression], bool]) -> tuple[Code, Code] | None:
    """For a conditional with one absent branch: when it takes the other, and that other."""
    node = unwrap(node)
    if isinstance(node, hcl.Conditional) and is_absent(node.if_false):
        return Code.of(node.condition), Code.of(node.if_true)
    if isinstance(node, hcl.Conditional) and is_absent(node.if_true):
        return negate(Code.of(node.condition)), Code.of(node.if_false)
    return None


def both(first: Code, second: Code) -> Code:
    def term(code: Code) -> str:
        return f"({code})" if isinstance(code.tree, hcl.Operation) and "||" in code.tree.operators else branch(code)

    return Code(f"{term(first)} && {term(second)}")


def implies(tests: Sequence[Code], conclusion: Code) -> bool:
    """Whether `conclusion` plainly holds once all the tests do: `a && length(b) > 0` implies `a` and `b != null`."""
    known = {clause for test in tests for clause in _clauses(test.tree)}
    for clause in list(known):
        if measured := re.fullmatch(r"length\(([^()]+)\)(?:>0|!=0|>=1)", clause):
            known |= {f"{measured[1]}!=null", f'{measured[1]}!=""'}
    return known.issuperset(_clauses(conclusion.tree))


def _clauses(node: hcl.Expression) -> list[str]:
    """The fingerprints of the parts that `&&` joins."""
    node = unwrap(node)
    if not isinstance(node, hcl.Operation) or "||" in node.operators or "&&" not in node.operators:
        return [fingerprint(node)]
    parts: list[list[hcl.Expression | str]] = [[node.operands[0]]]
    for operator, right in zip(node.operators, node.operands[1:], strict=True):
        if operator == "&&":
            parts.append([right])
        else:
            parts[-1] += [operator, right]
    clauses = []
    for part in parts:
        if len(part) == 1 and not isinstance(part[0], str):
            clauses += _clauses(part[0])
        else:
            clauses.append("".join(word if isinstance(word, str) else _tokens_text(word) for word in part))
    return clauses


def bracketed(opener: str, items: Sequence[str], closer: str) -> Code:
    """Items between brackets: on one line if they fit, else one to a line."""
    line = f"{opener}{', '.join(items)}{closer}"
    if len(items) < 2 or (len(line) <= LINE_WIDTH and "\n" not in line):
        return Code(line)
    return Code("\n".join([opener, *(f"{item}," for item in items), closer]))


def map_of(key: Code, value: Code) -> Code:
    """A map with one entry."""
    is_quoted = isinstance(key.tree, hcl.Template) and not key.tree.is_heredoc
    entry = f"{key} = {value}" if is_quoted else f"({embedded(key)}) = {value}"
    return Code(f"{{\n{entry}\n}}" if "\n" in entry or len(entry) > LINE_WIDTH else f"{{ {entry} }}")


def object_of(fields: Mapping[str, Code]) -> Code:
    """An object with one field to a line."""
    return Code("\n".join(["{", *(f"{name} = {code}" for name, code in fields.items()), "}"]))


def template(*parts: Code, separator: str) -> Code:
    """A string made of the values of `parts`, with `separator` between them."""

    def inside_quotes(code: Code) -> str:
        # A last $ or % would form a sequence with a { that follows it.
        if isinstance(code.tree, hcl.Template) and not code.tree.is_heredoc and not code.endswith(('$"', '%"')):
            return code[1:-1]
        return f"${{{embedded(code)}}}"

    return parts[0] if len(parts) == 1 else Code(f'"{separator.join(map(inside_quotes, parts))}"')


# The names that an expression uses, and replacing them without capture


def replacement(text_before: str, span: tuple[int, int], code: Code, text_after: str) -> hcl.Edit:
    """Puts `code` at `span`. A quoted string that would fill an interpolation takes the interpolation's place."""
    start, end = span
    fills_interpolation = text_before.endswith("${") and text_after.startswith("}")
    # Without escapes and sigils at its ends, the text means the same in a heredoc and beside any other text.
    if fills_interpolation and re.fullmatch(r'"(?!\{)[^\\\n]*(?<![$%])"', code) and isinstance(code.tree, hcl.Template):
        return hcl.Edit(start - 2, end + 1, code[1:-1])
    return hcl.Edit(start, end, code)


def free_names(node: hcl.Node) -> Iterator[tuple[str, hcl.Expression]]:
    """Each use of a name that `node` does not bind itself: the name, and the variable or the traversal from it."""
    pending: list[tuple[hcl.Node, frozenset[str]]] = [(node, frozenset())]
    while pending:
        node, bound = pending.pop()
        if isinstance(node, hcl.Variable):
            if node.name not in bound:
                yield node.name, node
        elif isinstance(node, hcl.Traversal) and (names := node.leading_names):
            if names[0] not in bound:
                yield names[0], node
            pending += [(key, bound) for key in reversed(node.keys)]
        elif isinstance(node, (hcl.For, hcl.TemplateFor)):
            inner = bound | {node.value_name, node.key_name or node.value_name}
            pending += [(child, bound if child is node.collection else inner) for child in reversed(node.nodes())]
        elif node.height > 1:
            pending += [(child, bound) for child in reversed(node.nodes())]


def uses(code: Code, *names: str) -> bool:
    return any(name in code for name in names) and any(name in names for name, _ in free_names(code.tree))


def substitute(code: Code, replacements: Mapping[str, Code]) -> Code:
    """Replace free names, such as `item`, or their first attribute, such as `each.key`, with other code."""
    if not any(name.partition(".")[0] in code for name in replacements):
        return code
    if "for" in code:
        code = _without_binding(code, {name for new in replacements.values() for name, _ in free_names(new.tree)})
    root = code.tree
    edits = []
    for name, node in free_names(root):
        first = node.steps[0] if isinstance(node, hcl.Traversal) else None
        end = node.start + len(name)
        if isinstance(first, hcl.Index | hcl.GetAttr) and (longer := f"{name}.{step_name(first)}") in replacements:
            name, end = longer, first.end
        if name in replacements:
            new, end = _projected(replacements[name], node, end)
            if (node.start, end) == (root.start, root.end):
                return new
            before, after = code.between(root.start, node.start), code.between(end, root.end)
            edits.append(replacement(before, (node.start, end), operand(new), after))
    return code.edited(edits)


def key_and_value(name: str, key: Code, value: Code) -> dict[str, Code]:
    """What `substitute` needs to replace `each`, or a dynamic block's iterator, by a key and a value."""
    return {f"{name}.key": key, f"{name}.value": value, name: Code(f"{{ key = {key}, value = {value} }}")}


def iterator_of(dynamic: hcl.Block) -> str:
    """The name by which a dynamic block's content reads the present element."""
    custom = dynamic.attribute("iterator")
    return custom.value.code.strip('"') if custom else dynamic.labels[0]


def _projected(code: Code, use: hcl.Expression, end: int) -> tuple[Code, int]:
    """Shortens `{ a = 1 }.a` to `1`. `code` replaces `use` up to the offset `end`. Gives both after shortening."""
    if not isinstance(use, hcl.Traversal):
        return code, end
    for step in use.steps:
        if step.start >= end:
            name = step_name(step)
            if not isinstance(code.tree, hcl.Object) or name is None or not (value := code.tree.get(name)):
                break
            code, end = Code.of(value), step.end
    return code, end


def _without_binding(code: Code, names: set[str]) -> Code:
    """Rename the loop variables in `code` that would capture one of `names`."""
    for node in descendants(code.tree):
        if isinstance(node, hcl.For | hcl.TemplateFor) and (clash := names & {node.key_name, node.value_name}):
            old = min(clash)
            new = next(name for number in count(2) if (name := f"{old}_{number}") not in code and name not in names)
            body = [child for child in node.nodes() if child is not node.collection]
            starts = [use.start for child in body for name, use in free_names(child) if name == old]
            starts += [t.start for t in node.children[2:5] if isinstance(t, hcl.Token) and t.text == old][:1]
            return _without_binding(code.edited(hcl.Edit(start, start + len(old), new) for start in starts), names)
    return code


def fresh_name(wanted: str, codes: Iterable[Code]) -> Code:
    """A name for a loop variable that hides nothing in `codes`."""
    codes = list(codes)
    name, number = wanted, 1
    while name in _RESERVED_NAMES or any(uses(code, name) for code in codes):
        number += 1
        name = f"{wanted}_{number}"
    return Code(name)


# What an expression or a block refers to


class Reference(NamedTuple):
    address: str  # Such as var.x, local.x, module.x, data.type.x or type.x
    node: hcl.Expression
    traversal: hcl.Traversal  # The node, or what is inside its quotes
    address_steps: int  # How many of its steps belong to the address

    @property
    def steps(self) -> tuple[TraversalStep, ...]:
        """The steps after the address."""
        return tuple(self.traversal.steps[self.address_steps :])

    @property
    def attribute(self) -> str | None:
        """The first name after the address and its instance key."""
        return next((step.name for step in self.steps if isinstance(step, hcl.GetAttr)), None)


def as_reference(node: hcl.Expression) -> Reference | None:
    if not isinstance(node, hcl.Traversal) or not (names := node.leading_names) or names[0] in _NOT_OBJECTS:
        return None
    steps = 2 if names[0] in ("data", "ephemeral", "resource") else 1
    if len(names) <= steps:
        return None
    return Reference(".".join(names[: steps + 1]).removeprefix("resource."), node, node, steps)


def is_address_list(attribute: hcl.Attribute) -> bool:
    return attribute.name in _ADDRESS_LISTS


def listed_address(element: hcl.Expression) -> Reference | None:
    """An element of an address list. Its node is the element, whether that is quoted or not."""
    if plain := as_reference(element):
        return plain
    quoted = text_of(element)
    try:
        node = Code(quoted).tree if quoted else element
    except hcl.ParseError:
        return None
    reference = next(references(node), None)
    return reference and reference._replace(node=element)


def references(node: hcl.Node) -> Iterator[Reference]:
    if isinstance(node, hcl.Block):
        for item in node.items:
            yield from references(item)
    elif isinstance(node, hcl.Attribute) and is_address_list(node) and isinstance(node.value, hcl.Tuple):
        yield from filter(None, map(listed_address, node.value.elements))
    else:
        for _, use in free_names(node.value if isinstance(node, hcl.Attribute) else node):
            if reference := as_reference(use):
                yield reference


def attributes_within(node: hcl.Block | hcl.Attribute) -> Iterator[hcl.Attribute]:
    if isinstance(node, hcl.Attribute):
        yield node
    else:
        for item in node.items:
            yield from attributes_within(item)


def is_managed(address: str) -> bool:
    return address.partition(".")[0] not in ("var", "local", "module", "data", "ephemeral", "output")
