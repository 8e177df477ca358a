"""Reading expressions and composing new ones as text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count

from .. import hcl

LINE_WIDTH = 80  # Of a value; the name before it takes the rest of the line.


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


def branch(code: str) -> str:
    """Make `code` safe, and easy to read, as a part of a conditional."""
    return f"({code})" if isinstance(parsed(code), hcl.Conditional) else embedded(code)


def negate(code: str) -> str:
    node = parsed(code)
    if isinstance(node, hcl.Unary) and node.operator == "!":
        return code_of(node.operand)
    if isinstance(node, hcl.Operation) and node.operators in (["=="], ["!="]):
        left, right = node.operands
        return f"{left.code} {'!=' if node.operators == ['=='] else '=='} {right.code}"
    return f"!{operand(code)}"


def both(first: str, second: str) -> str:
    def term(code: str) -> str:
        node = parsed(code)
        return f"({code})" if isinstance(node, hcl.Operation) and "||" in node.operators else branch(code)

    return f"{term(first)} && {term(second)}"


def bracketed(opener: str, items: Sequence[str], closer: str) -> str:
    """Items between brackets: on one line if they fit, else one to a line."""
    line = f"{opener}{', '.join(items)}{closer}"
    if len(items) < 2 or (len(line) <= LINE_WIDTH and "\n" not in line):
        return line
    return "\n".join([opener, *(f"{item}," for item in items), closer])


def list_of(items: Sequence[str]) -> str:
    return bracketed("[", items, "]")


def concatenation(lists: Sequence[str]) -> str:
    return bracketed("concat(", lists, ")") if len(lists) > 1 else lists[0] if lists else "[]"


def spliced(text: str, edit: hcl.Edit) -> hcl.Edit:
    """Where a quoted string would be all there is in an interpolation, put its text in the interpolation's place."""
    node = parsed(edit.text)
    is_alone = text.endswith("${", 0, edit.start) and text.startswith("}", edit.end)
    # Without escapes and sigils at its ends, the text means the same in a heredoc and beside any other text.
    if is_alone and isinstance(node, hcl.Template) and re.fullmatch(r'"(?!\{)[^\\\n]*(?<![$%])"', edit.text):
        return hcl.Edit(edit.start - 2, edit.end + 1, edit.text[1:-1])
    return edit


def template(*parts: str, separator: str) -> str:
    """A string made of the values of `parts`, with `separator` between them."""

    def inside_quotes(code: str) -> str:
        node = parsed(code)
        if isinstance(node, hcl.Template) and not node.is_heredoc and not code.endswith(('$"', '%"')):
            return code[1:-1]
        return f"${{{embedded(code)}}}"

    return parts[0] if len(parts) == 1 else f'"{separator.join(map(inside_quotes, parts))}"'


def free_names(node: hcl.Node, bound: frozenset[str] = frozenset()) -> Iterator[tuple[str, hcl.Expression]]:
    """Each use of a name that `node` does not bind itself: the name, and the variable or the traversal from it."""
    pending = [(node, bound)]
    while pending:
        node, bound = pending.pop()
        if isinstance(node, hcl.Variable):
            if node.name not in bound:
                yield node.name, node
        elif isinstance(node, hcl.Traversal) and isinstance(source := node.source, hcl.Variable):
            if source.name not in bound:
                yield source.name, node
            pending += [(step.key, bound) for step in reversed(node.steps) if isinstance(step, hcl.Index)]
        elif isinstance(node, hcl.For | hcl.TemplateFor):
            inner = bound | {node.value_name, node.key_name or node.value_name}
            pending += [(child, bound if child is node.collection else inner) for child in reversed(node.nodes())]
        elif node.height > 1 or not isinstance(node, hcl.Template):
            pending += [(child, bound) for child in reversed(node.nodes())]


def uses(code: str, *names: str) -> bool:
    return any(name in code for name in names) and any(name in names for name, _ in free_names(parsed(code)))


def substitute(code: str, replacements: Mapping[str, str]) -> str:
    """Replace free names, such as `item`, or their first attribute, such as `each.key`, with other code."""
    if not any(name.partition(".")[0] in code for name in replacements):
        return code
    if "for" in code:
        code = _without_binding(code, {name for new in replacements.values() for name, _ in free_names(parsed(new))})
    root = parsed(code)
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
            edits.append(spliced(code, hcl.Edit(node.start, end, operand(new))))
    return hcl.apply_edits(code, edits)


def _projected(code: str, use: hcl.Expression, end: int) -> tuple[str, int]:
    """Reads `{ a = 1 }.a` as `1`. `code` stands for `use` up to `end`; gives the same pair for a longer part of it."""
    for step in use.steps if isinstance(use, hcl.Traversal) else ():
        if step.start >= end:
            node, name = parsed(code), step_name(step)
            if not isinstance(node, hcl.Object) or name is None or not (value := node.get(name)):
                break
            code, end = code_of(value), step.end
    return code, end


def _without_binding(code: str, names: set[str]) -> str:
    """Rename the loop variables in `code` that would capture one of `names`."""
    pending: list[hcl.Node] = [parsed(code)]
    while pending:
        node = pending.pop()
        pending += node.nodes()
        if isinstance(node, hcl.For | hcl.TemplateFor) and (clash := names & {node.key_name, node.value_name}):
            old = min(clash)
            new = next(name for number in count(2) if (name := f"{old}_{number}") not in code and name not in names)
            body = [child for child in node.nodes() if child is not node.collection]
            starts = [use.start for child in body for name, use in free_names(child) if name == old]
            starts += [t.start for t in node.children[2:5] if isinstance(t, hcl.Token) and t.text == old][:1]
            renamed = hcl.apply_edits(code, [hcl.Edit(start, start + len(old), new) for start in starts])
            return _without_binding(renamed, names)
    return code


def step_name(step: hcl.GetAttr | hcl.Index | hcl.Splat) -> str | None:
    """The name in `.name` or `["name"]`."""
    if isinstance(step, hcl.GetAttr):
        return step.name
    return text_of(step.key) if isinstance(step, hcl.Index) else None


def fresh_name(wanted: str, codes: Iterable[str]) -> str:
    """A name for a loop variable that hides nothing in `codes`."""
    codes = list(codes)
    name, number = wanted, 1
    while name in RESERVED_NAMES or any(uses(code, name) for code in codes):
        number += 1
        name = f"{wanted}_{number}"
    return name


RESERVED_NAMES = frozenset({"count", "data", "each", "local", "module", "path", "self", "terraform", "var"})
IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
