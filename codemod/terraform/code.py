"""Reading expressions, and taking their code out of its context."""

import re
from collections.abc import Callable
from functools import lru_cache

from .. import hcl


@lru_cache(maxsize=4096)
def parsed(code: str) -> hcl.Expression:
    return hcl.parse_expression(code)


def unwrap(node: hcl.Expression) -> hcl.Expression:
    """See through parentheses and through `"${x}"`, which Terraform reads as `x`."""
    while True:
        if isinstance(node, hcl.Parenthesized):
            node = node.expression
        elif isinstance(node, hcl.Template) and not node.is_heredoc and len(parts := node.parts) == 1:
            if not isinstance(parts[0], hcl.Interpolation):
                return node
            node = parts[0].expression
        else:
            return node


def code_of(node: hcl.Expression) -> str:
    """An expression's code with LF line ends, fit to be an attribute's value."""
    inner = unwrap(node)
    code = inner.code.replace("\r\n", "\n")
    if "\n" in code and isinstance(inner, hcl.Conditional | hcl.Operation | hcl.Traversal):
        try:
            hcl.parse(f"value = {code}\n")
        except hcl.ParseError:  # Its line breaks were legal only inside brackets.
            return node.code.replace("\r\n", "\n") if isinstance(node, hcl.Parenthesized) else f"(\n{code}\n)"
    return code


def fingerprint(node: hcl.Expression) -> str:
    """Equal for expressions that differ only in spacing and comments."""
    return "".join(token.text for token in unwrap(node).tokens())


def text_of(node: hcl.Expression | None) -> str | None:
    """The value of a constant string."""
    node = node and unwrap(node)
    return node.literal if isinstance(node, hcl.Template) else None


def is_null(node: hcl.Expression) -> bool:
    node = unwrap(node)
    return isinstance(node, hcl.Literal) and node.value is None


def is_blank(node: hcl.Expression) -> bool:
    return is_null(node) or text_of(node) == ""


def optional_value(
    node: hcl.Expression, is_absent: Callable[[hcl.Expression], bool]
) -> tuple[str, hcl.Expression] | None:
    """For a conditional with one absent branch: when it takes the other, and that other."""
    node = unwrap(node)
    if isinstance(node, hcl.Conditional) and is_absent(node.if_false):
        return code_of(node.condition), node.if_true
    if isinstance(node, hcl.Conditional) and is_absent(node.if_true):
        return negate(code_of(node.condition)), node.if_false
    return None


def is_true(node: hcl.Expression | None) -> bool:
    return node is not None and unwrap(node).code in ("true", '"true"')


def is_empty_collection(node: hcl.Expression) -> bool:
    node = unwrap(node)
    if isinstance(node, hcl.Call) and node.name in ("toset", "tolist", "tomap") and len(node.arguments) == 1:
        return is_empty_collection(node.arguments[0])
    return isinstance(node, hcl.Tuple | hcl.Object) and not node.nodes()


def embedded(code: str) -> str:
    """Make `code` safe to have more code after it on the line: a heredoc's marker must end its line."""
    return f"({code}\n)" if code.startswith("<<") else code


def operand(code: str) -> str:
    """Make `code` safe to index or to put beside any operator."""
    return f"({code})" if isinstance(parsed(code), hcl.Conditional | hcl.Operation | hcl.Unary) else embedded(code)


def negate(code: str) -> str:
    node = parsed(code)
    if isinstance(node, hcl.Unary) and node.operator == "!":
        return code_of(node.operand)
    if isinstance(node, hcl.Operation) and node.operators in (["=="], ["!="]):
        left, right = node.operands
        return f"{left.code} {'!=' if node.operators == ['=='] else '=='} {right.code}"
    return f"!{operand(code)}"


def step_name(step: hcl.GetAttr | hcl.Index | hcl.Splat) -> str | None:
    """The name in `.name` or `["name"]`."""
    if isinstance(step, hcl.GetAttr):
        return step.name
    return text_of(step.key) if isinstance(step, hcl.Index) else None


IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
