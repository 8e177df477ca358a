"""The names that an expression uses, and replacing them without capture."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from .. import hcl
from .code import code_of, operand, parsed, step_name


def spliced(text: str, edit: hcl.Edit) -> hcl.Edit:
    """Where a quoted string would be all there is in an interpolation, put its text in the interpolation's place."""
    node = parsed(edit.text)
    is_alone = text.endswith("${", 0, edit.start) and text.startswith("}", edit.end)
    # Without escapes and sigils at its ends, the text means the same in a heredoc and beside any other text.
    if is_alone and isinstance(node, hcl.Template) and re.fullmatch(r'"(?!\{)[^\\\n]*(?<![$%])"', edit.text):
        return hcl.Edit(edit.start - 2, edit.end + 1, edit.text[1:-1])
    return edit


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


def fresh_name(wanted: str, codes: Iterable[str]) -> str:
    """A name for a loop variable that hides nothing in `codes`."""
    codes = list(codes)
    name, number = wanted, 1
    while name in _RESERVED_NAMES or any(uses(code, name) for code in codes):
        number += 1
        name = f"{wanted}_{number}"
    return name


_RESERVED_NAMES = frozenset({"count", "data", "each", "local", "module", "path", "self", "terraform", "var"})
