"""Splits a list of principals or of policy ARNs into resources, so that each grant always has exactly one owner.

First the list is taken apart into pieces: single values and collections, each with the conditions that lead to it.
Then each piece becomes an element, which is one new resource, unless pieces can overlap. Those share one `for_each`.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from .. import hcl
from ..expressions import (
    Code,
    bracketed,
    embedded,
    fingerprint,
    fresh_name,
    implies,
    is_blank,
    is_null,
    negate,
    operand,
    step_name,
    substitute,
    unwrap,
    uses,
)
from ..holds import Risk
from ..iam.catalog import PRINCIPAL_TYPES, PRINCIPALS
from ..iam.names import ResourceName, names_of
from ..migration import Comments, Condition, Iteration, Loop, any_of, gated, hint_for, plan_needs_of
from ..terraform.analysis import ANY, EMPTY, NULL, Field, Scope, ScopedValue, Uncertainty, Values, scoped_expressions
from .construct import Construct, Element
from .counts_and_keys import condition, distinguishing_part, instances_of, keyed_loop, needed_by_plan, unless_blank
from .owners import overlapping_groups, shared_grant_risk

_SAME_ELEMENTS = frozenset({"compact", "concat", "distinct", "flatten", "setunion", "sort", "tolist", "toset"})


class Piece(NamedTuple):
    """One part of an old list: a single value or a collection, with the `tests` under which the list has it."""

    code: Code
    origin: int  # Its offset in the old block
    tests: tuple[Code, ...]
    is_single: bool
    is_compacted: bool = False  # It stands inside `compact()`, so its author expected blanks.
    comments: Comments = Comments()
    element: Element | None = None  # What it becomes by itself, if it is a single value or a loop of distinct values


def split_list(construct: Construct, node: hcl.Expression, noun: str) -> tuple[list[Element], list[Risk], bool]:
    """Splits a list into one element for each new resource. Pieces that can become equal share one `for_each`.

    `noun` says what the list holds: "role", "user", "group" or "arn". Gives the elements, the risks of splitting it
    that way, and whether it is only partly keyed: whether a collection has a `for_each` over its values, beside other
    elements that it is merely assumed not to contain.
    """
    pieces = [piece._replace(element=_own_element(construct, piece, noun)) for piece in _pieces_of(construct, node)]
    pieces = _without_copies(construct.values, pieces)
    elements, risks = [], []
    for group in _groups(construct, pieces, noun):
        if len(group) > 1 and _uncertainty_of_set(construct, group, noun) in (Uncertainty.NONE, Uncertainty.ASSUMED):
            whole = Piece(Code.of(node), node.start, (), is_single=False)
            elements.append(_set_of(construct, [whole] if group == pieces else group, noun))
            continue
        if len(group) > 1:
            risks.append(shared_grant_risk(group[0].code, group[1].code))
        elements += [piece.element or _set_of(construct, [piece], noun) for piece in group]
    is_partly_keyed = len(elements) > 1 and any(not piece.element for piece in pieces)
    return elements, risks, is_partly_keyed


def _groups(construct: Construct, pieces: list[Piece], noun: str) -> list[list[Piece]]:
    """The pieces, grouped with those that they may become equal to.

    If any two may become equal and every plan knows all the pieces, they all form one group.
    """

    def value_of(piece: Piece) -> ScopedValue:
        return construct.values.scoped(piece.code, () if piece.is_single else (ANY,))

    groups = overlapping_groups(construct.codebase, pieces, value_of)
    names = (name for piece in pieces for name in names_of(construct.codebase, value_of(piece)))
    has_collection = any(not piece.is_single for piece in pieces)
    is_in_doubt = len(groups) < len(pieces) or (has_collection and not all(isinstance(n, ResourceName) for n in names))
    return [pieces] if len(groups) > 1 and is_in_doubt and not _uncertainty_of_set(construct, pieces, noun) else groups


def _uncertainty_of_set(construct: Construct, pieces: Sequence[Piece], noun: str) -> Uncertainty:
    """Why a plan may not know the `for_each` that these pieces would share."""
    shared = _set_of(construct, pieces, noun)
    return reduce(or_, (need.uncertainty for need in plan_needs_of(shared.conditions, shared.loop)), Uncertainty.NONE)


# Taking a list apart


def _pieces_of(
    construct: Construct, node: hcl.Expression, tests: tuple[Code, ...] = (), within: frozenset[str] = frozenset()
) -> Iterator[Piece]:
    """Takes a list apart into pieces, looking through conditionals and functions such as `concat`.

    `tests` are the conditions that lead to `node`, and `within` names the functions around it.
    """
    inner = unwrap(node)
    if isinstance(inner, hcl.Tuple):
        for element in inner.elements:
            yield from _commented(construct, element, _of_element(construct, element, tests, within))
    elif isinstance(inner, hcl.Conditional):
        test = Code.of(inner.condition)
        yield from _pieces_of(construct, inner.if_true, (*tests, test), within)
        yield from _pieces_of(construct, inner.if_false, (*tests, negate(test)), within)
    elif isinstance(inner, hcl.Call) and not inner.expands and inner.name in _SAME_ELEMENTS:
        for argument in inner.arguments:
            yield from _commented(construct, argument, _pieces_of(construct, argument, tests, within | {inner.name}))
    elif not is_null(inner):
        code = Code.of(inner)
        is_flat = "flatten" not in within or construct.values.is_string(code, (ANY,))
        yield Piece(code if is_flat else Code(f"flatten({code})"), node.start, tests, False)


def _of_element(
    construct: Construct, element: hcl.Expression, tests: tuple[Code, ...], within: frozenset[str]
) -> Iterator[Piece]:
    """The pieces of one entry of a list that is written out."""
    code = Code.of(element)
    if construct.values.is_list_today(code):  # Terraform 0.11 flattened a list within a list.
        yield from _pieces_of(construct, element, tests, within)
    elif "flatten" in within and not construct.values.is_string(code):
        yield Piece(Code(f"flatten([{code}])"), element.start, tests, False)
    elif not is_blank(element):
        yield Piece(code, element.start, tests, True, "compact" in within)


def _commented(construct: Construct, node: hcl.Node, pieces: Iterator[Piece]) -> list[Piece]:
    """The pieces of `node`. The comments above it go with the first, and the one beside it with the last."""
    found, (above, beside) = list(pieces), construct.comments(node)
    if found:
        found[0] = found[0]._replace(comments=found[0].comments._replace(above=above + found[0].comments.above))
        found[-1] = found[-1]._replace(comments=found[-1].comments._replace(beside=found[-1].comments.beside or beside))
    return found


# A resource for one piece


def _conditions(construct: Construct, piece: Piece) -> tuple[Condition, ...]:
    return tuple(condition(construct.values, test) for test in piece.tests)


def _skipped(noun: str) -> tuple[str, ...]:
    """The blanks that the old code skipped in a list of this kind. A null principal was an error, and stays one."""
    return (EMPTY,) if noun in PRINCIPALS else (NULL, EMPTY)


def _own_element(construct: Construct, piece: Piece, noun: str) -> Element | None:
    """The element for a piece alone, or None if the piece needs a `for_each` over the set of its values."""
    values, conditions = construct.values, _conditions(construct, piece)
    if piece.is_single:
        skipped = (NULL, EMPTY) if piece.is_compacted else _skipped(noun)
        code, conditions = unless_blank(construct, values, piece.code, conditions, skipped, piece.is_compacted)
        return Element(code, piece.origin, hint_for(code.tree), conditions, None, piece.comments)
    if (found := _as_for_expression(piece.code, noun)) is None:
        return None
    iteration, value, test = found
    source = instances_of(construct, iteration.collection)
    if source and source.type == "resource" and not construct.module.meta_argument(source.address) and not test:
        # A splat makes a list of one out of a resource that does not repeat.
        only = substitute(value, {iteration.value_name: iteration.collection})
        return _own_element(construct, piece._replace(code=only, is_single=True), noun)
    part = distinguishing_part(construct, iteration, value.tree)
    is_mirror = source and part == iteration.key_name
    if not part or (not is_mirror and not values.uncertainty(_by_name(values, piece.code))):
        return None
    inner = construct.values_in(iteration)
    value, filters = unless_blank(construct, inner, value, [condition(inner, test)] if test else [], _skipped(noun))
    loop = keyed_loop(construct, iteration, value, filters, is_arn=noun == "arn")
    if loop.form == "grouped" and loop.identity == value:
        return None
    return Element(value, piece.origin, hint_for(iteration.collection.tree), conditions, loop, piece.comments)


def _without_copies(values: Values, pieces: Sequence[Piece]) -> list[Piece]:
    """One piece for each distinct single value, present whenever any of its copies was."""
    kept: dict[object, Piece] = {}
    for piece in pieces:
        key = fingerprint(_by_name(values, piece.code).tree) if piece.is_single else piece
        if piece.element and (first := kept.get(key)) and first.element:
            element = first.element._replace(conditions=any_of([first.element.conditions, piece.element.conditions]))
            tests = any_of([[Condition(test) for test in copy.tests] for copy in (first, piece)])
            piece = first._replace(tests=tuple(test.code for test in tests), element=element)
        kept[key] = piece
    return list(kept.values())


def _as_for_expression(code: Code, noun: str) -> tuple[Iteration, Code, Code | None] | None:
    """The iteration, the value and the `if` of a list's for-expression, or of the one that a splat abbreviates."""
    node = code.tree
    if isinstance(node, hcl.For) and node.key is None:
        value, test = Code.of(node.value), Code.of(node.condition) if node.condition else None
        collection, value_name = Code.of(node.collection), Code(node.value_name)
        key_name = Code(node.key_name or fresh_name("key", [value_name, value, test or value]))
    elif isinstance(node, hcl.Traversal) and (splats := [step for step in node.steps if isinstance(step, hcl.Splat)]):
        splat = splats[0]
        is_indexed = any(isinstance(step, hcl.Index) and step.start > splat.start for step in node.steps)
        if len(splats) > 1 or (splat.is_legacy and is_indexed):
            return None
        collection, key_name, value_name = Code(code.between(node.start, splat.start).rstrip()), Code("key"), Code(noun)
        value, test = Code(noun + code.between(splat.end, node.end)), None
    else:
        return None
    match collection.tree:
        case hcl.Call(name="values", arguments=[source]) if not any(uses(c, key_name) for c in (value, test or value)):
            collection = Code.of(source)
    return Iteration(collection, key_name, value_name), value, test


def _by_name(values: Values, code: Code) -> Code:
    """The code with `.name` for each `.id` of a principal. They are equal, but a first plan knows only the name."""
    if ".id" not in code:
        return code
    edits = []
    for node, scope, _ in scoped_expressions(code.tree, values.scope):
        if isinstance(node, hcl.Traversal) and step_name(last := node.steps[-1]) == "id":
            edit = hcl.Edit(last.start, last.end, ".name")
            inner, renamed = Values(values.codebase, scope), Code(node.code[: last.start - node.start] + edit.text)
            # `.id` may also be a key of the user's own, as in { id = role.id }. Then `.name` leads elsewhere.
            if (principals := _principals(inner, Code.of(node))) and principals == _principals(inner, renamed):
                edits.append(edit)
    return code.edited(edits)


def _principals(values: Values, code: Code) -> set[tuple[Scope, str]]:
    """The principals that the value, or each element of a splat, comes from. Empty if it may be anything else."""
    is_splat = any(isinstance(node, hcl.Splat) for node in code.tree.nodes())
    sources = values.origins(code, (ANY,) if is_splat else ())
    fields = [source for source in sources if isinstance(source, Field) and source.type in PRINCIPAL_TYPES]
    return {(field.scope, field.key) for field in fields} if len(fields) == len(sources) else set()


# A resource for a set of values


def _set_of(construct: Construct, pieces: Sequence[Piece], noun: str) -> Element:
    """One element that loops over the set of all the pieces' values.

    `for_each = toset(concat([var.owner], var.everyone ? var.staff : []))`
    """
    values, first = construct.values, pieces[0]
    pieces = [p if values.is_keyable(p.code) else p._replace(code=_by_name(values, p.code)) for p in pieces]
    plan_needs = [need for piece in pieces for need in needed_by_plan(values, piece.code)]
    if len(pieces) == 1:
        collection = _flat(values, _never_null(construct, pieces[0]))
        conditions, comments = _conditions(construct, first), first.comments
    else:
        collection, conditions, comments = _joined(construct, pieces), (), Comments()
        plan_needs += plan_needs_of([test for piece in pieces for test in _conditions(construct, piece)])
    name = fresh_name(noun, [Code(construct.address)])
    loop = Loop(clean_list(values, collection), Code(f"{name}_key"), name, name, "names", plan_needs=tuple(plan_needs))
    return Element(name, first.origin, hint_for(first.code.tree), conditions, loop, comments)


def clean_list(values: Values, code: Code) -> Code:
    """The list without the nulls and empty strings that the old argument skipped."""
    may_hold_blanks = any(values.can_be(code, blank, (ANY,)) for blank in (NULL, EMPTY))
    return Code(f"compact({code})") if may_hold_blanks else code


def or_empty(values: Values, code: Code) -> Code:
    """The list, or an empty one where it is null."""
    return Code(f"coalesce({code}, [])") if values.can_be(code, NULL) else code


def _never_null(construct: Construct, piece: Piece) -> Code:
    """The piece's collection, made safe against null unless the tests that lead to it rule that out."""
    tests = [*filter(None, [construct.repetition.condition]), *piece.tests]
    is_tested = implies(tests, Code(f"{operand(piece.code)} != null"))
    return piece.code if is_tested else or_empty(construct.values, piece.code)


def _joined(construct: Construct, pieces: Sequence[Piece]) -> Code:
    """One list of what the pieces give, each with its comments."""
    singles = [(piece.code, piece.comments) for piece in pieces if piece.is_single and not piece.tests]
    lists = [(_listed("[", singles, "]"), Comments())] if singles else []
    for piece in pieces:
        if piece.tests or not piece.is_single:
            # `compact` gives a list of strings, which `concat` and a conditional can pair with any other.
            whole = _flat(construct.values, _never_null(construct, piece))
            code = Code(f"[{embedded(piece.code)}]" if piece.is_single else f"compact({whole})")
            lists.append((gated(_conditions(construct, piece), code, "[]"), piece.comments))
    return lists[0][0] if len(lists) == 1 else _listed("concat(", lists, ")")


def _listed(opener: str, items: Sequence[tuple[Code, Comments]], closer: str) -> Code:
    """Like `bracketed`, for items that may have comments."""
    if all(comments == Comments() for _, comments in items):
        return bracketed(opener, [embedded(code) for code, _ in items], closer)
    lines = (line for code, (above, beside) in items for line in (*above, f"{embedded(code)}, {beside}".rstrip()))
    return Code("\n".join([opener, *lines, closer]))


def _flat(values: Values, code: Code) -> Code:
    """The list inside `flatten()` if it has a list among its elements. Terraform 0.11 flattened those by itself."""
    is_nested = isinstance(code.tree, hcl.Tuple) and any(map(values.is_list_today, map(Code.of, code.tree.elements)))
    return Code(f"flatten({code})") if is_nested else code
