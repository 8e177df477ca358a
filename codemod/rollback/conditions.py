"""Compares the conditions under which two blocks give a grant, by reading each as a formula over simple tests.

These two give "ana" the policy under the same condition, `var.on`:

    users = concat(["bo"], var.on ? ["ana"] : [])          count = var.on ? 1 : 0
                                                           user  = "ana"

A migration adds tests of its own, such as `var.user != ""`. Each is true whenever the grant in question has a value at
all, so it drops out of the formula. A test that someone has added by hand stays in it.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .. import hcl
from ..expressions import Code, as_reference, is_blank, is_call, terms_of, unwrap
from ..graphs import reachable
from ..iam.grants import Grant, grants_of
from ..terraform.analysis import ANY, KEYS, NULL, Field, Input, Scope, ScopedValue, ValuePath, origins
from ..terraform.analysis.idioms import optional_resource
from ..terraform.reading import BlockItem, Codebase, in_a_cycle, remembered
from .possible_values import possible_values, spelling
from .recognition import JOINING_LISTS, Holding, reads_only_grants

# These functions give something, or a number above 0, when one of their arguments does.
_PASSING_ON = (*JOINING_LISTS, "coalesce", "flatten", "length", "merge", "range", "tomap", "values")
_ADDRESS = re.compile(r"(data\.)?[\w-]+\.[\w-]+")
MOST_STEPS = 1_000_000  # For one comparison. Each `_Choice` in each case that it tries is a step.


class TooIntricate(Exception):
    """Comparing two conditions would take more than MOST_STEPS. The number can double with each test."""


class _Choice(NamedTuple):
    """`test ? if_true : if_false`, from which "and", "or" and "not" are built."""

    test: "Formula"
    if_true: "Formula"
    if_false: "Formula"
    size: int  # How many choices it has, itself included


Formula = bool | str | _Choice  # A text is one simple test, which may be true or false.
_IN_A_CYCLE: Formula = "a local that reads itself"


def is_given_alike(
    codebase: Codebase, holding: Holding, today: Sequence[Grant], restored: Sequence[Grant], construct: Scope
) -> bool:
    """Whether a restored construct gives the holding exactly when today's resources do, and with the same document.

    `today` and `restored` are the grants that can give it. Where two `inline_policy` blocks have one name, either
    document may win, so today's resource need have only one of them. Raises TooIntricate.
    """
    taken = _fixed_names(codebase, construct)
    documents = {grant: possible_values(codebase, grant.document) for grant in (*today, *restored)}
    for document in {text for grant in restored for text in documents[grant]} or [None]:
        conditions = _Conditions(codebase, holding.principal, holding.policy, document, taken)
        now, back = (
            _any_holds(conditions.of_grant(grant) for grant in grants if not document or document in documents[grant])
            for grants in (today, restored)
        )
        now_at_all = _any_holds(conditions.of_grant(grant, any_document=True) for grant in today)
        premise = conditions.sources_exist(construct)
        if not _follows_from(back, now, premise) or not _follows_from(now_at_all, back, premise):
            return False
    return True


@remembered
def _fixed_names(codebase: Codebase, role: Scope) -> frozenset[str]:
    """The names of the role's `inline_policy` blocks that are not dynamic."""
    names = (grant.policy for grant in grants_of(role) if grant.is_inline and grant.policy)
    return frozenset(spelling(codebase, name) for name in names if not name.scope.bindings)


def exists_whenever_set(codebase: Codebase, exclusive: Scope, role: Scope, items: Sequence[BlockItem]) -> bool:
    """Whether an exclusive resource exists whenever the role sets its argument, `items`. Raises TooIntricate."""
    conditions = _Conditions(codebase)

    def is_set(item: BlockItem) -> Formula:
        if isinstance(item, hcl.Attribute):
            return conditions.is_not(ScopedValue(item.value, role), NULL)
        loop = item.attribute("for_each")
        return conditions.is_filled(ScopedValue(loop.value, role)) if loop else True

    is_any_set = _any_holds(map(is_set, items))
    return _follows_from(conditions.has_instances(exclusive), conditions.has_instances(role), is_any_set)


def _choice(test: Formula, if_true: Formula, if_false: Formula) -> Formula:
    if isinstance(test, bool):
        return if_true if test else if_false
    if (if_true, if_false) == (True, False):
        return test
    if if_true == if_false:
        return if_true
    size = 1 + _size(test) + _size(if_true) + _size(if_false)
    if size > MOST_STEPS:  # Locals that each read the last one twice double it at every step.
        raise TooIntricate
    return _Choice(test, if_true, if_false, size)


def _size(formula: Formula) -> int:
    return formula.size if isinstance(formula, _Choice) else 0


def _negated(formula: Formula) -> Formula:
    if isinstance(formula, _Choice) and (formula.if_true, formula.if_false) == (False, True):
        return formula.test
    return _choice(formula, False, True)


def _all_hold(formulas: Iterable[Formula]) -> Formula:
    distinct = list(dict.fromkeys(formulas))
    if len(distinct) < 2:
        return distinct[0] if distinct else True
    half = len(distinct) // 2  # Joined one by one, hundreds of tests would nest too deeply for recursion.
    return _choice(_all_hold(distinct[:half]), _all_hold(distinct[half:]), False)


def _any_holds(formulas: Iterable[Formula]) -> Formula:
    return _negated(_all_hold(map(_negated, formulas)))


def _follows_from(conclusion: Formula, *premises: Formula) -> bool:
    """Whether no outcome of the simple tests makes the premises true and the conclusion false."""
    # Trying the outcomes can take exponential time, so what the premises state word for word is not tried.
    stated = set(_requirements(_all_hold(premises)))
    in_doubt = _all_hold(part for part in _requirements(conclusion) if part not in stated)
    steps = 0

    def counted_cases(formula: Formula) -> list[Formula]:
        nonlocal steps
        steps += _size(formula)
        if steps > MOST_STEPS:
            raise TooIntricate
        return _cases(formula)

    return True not in reachable([_all_hold([*premises, _negated(in_doubt)])], counted_cases)


def _requirements(formula: Formula) -> list[Formula]:
    """The parts of the formula that "and" joins."""
    if isinstance(formula, _Choice) and formula.if_false is False:
        return [*_requirements(formula.test), *_requirements(formula.if_true)]
    return [formula]


def _cases(formula: Formula) -> list[Formula]:
    """What is left of the formula if its first test is true, and if that is false."""
    first = formula
    while isinstance(first, _Choice):
        first = first.test
    return [_assuming(formula, first, holds) for holds in (True, False)] if isinstance(first, str) else []


def _assuming(formula: Formula, test: str, holds: bool) -> Formula:
    if isinstance(formula, _Choice):
        parts = formula.test, formula.if_true, formula.if_false
        return _choice(*(_assuming(part, test, holds) for part in parts))
    return holds if formula == test else formula


class _Conditions(NamedTuple):
    """Turns code into formulas that say when it gives one grant.

    `principal`, `policy` and `document` are that grant's values as `possible_values` spells them. None is any value.
    """

    codebase: Codebase
    principal: str | None = None
    policy: str | None = None
    document: str | None = None
    taken_names: Collection[str] = ()  # The names of the role's inline policies that are always there
    # The maps whose keys the grant uses, but not their elements. `possible_values` spells a key and its element alike,
    # so without this a test on the element would pass for one on the grant's own value.
    keyed: frozenset[tuple[str, ValuePath]] = frozenset()

    @property
    def values(self) -> list[str]:
        return [value for value in (self.principal, self.policy, self.document) if value]

    def of_grant(self, grant: Grant, any_document: bool = False) -> Formula:
        """When the block of `grant` gives `principal` the `policy`, with the `document` unless any will do."""
        stated = [(grant.principal, self.principal), (grant.policy, self.policy), (grant.document, self.document)]
        own, wanted = self._replace(keyed=_keyed(self.codebase, grant)), stated[:2] if any_document else stated
        values = [value for _, value in wanted]
        loops = grant.policy.scope.bindings if grant.policy else ()  # That of a dynamic block
        return _all_hold(
            [
                own.has_instances(Scope(grant.module, grant.block), values),
                *(own.is_filled(ScopedValue(loop.collection, loop.scope), values) for loop in loops),
                *(_gives(self.codebase, own, code._replace(path=()), value) for code, value in wanted if code),
            ]
        )

    def sources_exist(self, scope: Scope) -> Formula:
        """When the resources exist from which the grant's values are read.

        A grant can repeat by a copy of such a resource's `count` or `for_each`, where the old list had a splat.
        """
        blocks = (scope.module.declared(found[0]) for value in self.values if (found := _ADDRESS.match(value)))
        return _all_hold(self.has_instances(scope.within(block)) for block in blocks if block)

    def has_instances(self, scope: Scope, values: Sequence[str | None] = ()) -> Formula:
        """When the scope's block has instances. For `values`, see `is_filled`."""
        if not scope.owner or not scope.owner.repetition:
            return True
        repetition = ScopedValue(scope.owner.repetition, scope)
        return self.holds(repetition) if scope.owner.meta_argument == "enabled" else self.is_filled(repetition, values)

    def is_filled(self, code: ScopedValue, values: Sequence[str | None] = ()) -> Formula:
        """When a collection is not empty, or a number is not 0.

        If the collection can hold one of `values`, it must also hold that one. They default to the grant's own.
        """
        return _all_hold(_gives(self.codebase, self, code, value) for value in values or self.values or [None])

    def holds(self, condition: ScopedValue) -> Formula:
        """When a condition is true."""
        node, scope = unwrap(condition.node), condition.scope
        if isinstance(node, hcl.Unary) and node.operator == "!":
            return _negated(self.holds(ScopedValue(node.operand, scope)))
        if isinstance(node, hcl.Conditional):
            parts = node.condition, node.if_true, node.if_false
            return _choice(*(self.holds(ScopedValue(part, scope)) for part in parts))
        if isinstance(node, hcl.Operation):
            for joiner, join in (("||", _any_holds), ("&&", _all_hold)):
                if joiner in node.operators:
                    return join(self.holds(ScopedValue(term, scope)) for term in terms_of(node, joiner))
            return self._comparison([ScopedValue(operand, scope) for operand in node.operands], list(node.operators))
        if isinstance(node, hcl.Literal):
            return bool(node.value)
        match node:
            case hcl.Call(name="contains", arguments=[hcl.Tuple() as names, name]):
                pairs = ([ScopedValue(name, scope), ScopedValue(other, scope)] for other in names.elements)
                return _any_holds(self._comparison(pair, ["=="]) for pair in pairs)
        return spelling(self.codebase, condition)

    def _comparison(self, operands: list[ScopedValue], operators: list[str]) -> Formula:
        """When an operation without `&&` or `||` is true."""
        if operators == ["!="]:
            return _negated(self._comparison(operands, ["=="]))
        first, last = operands[0], operands[-1]
        is_other_value = self.keyed and self.keyed & _collections(self.codebase, _parts(first) or [first], ANY)
        if operators == ["=="] and is_blank(last.node) and not is_other_value:
            return _negated(self.is_not(first, unwrap(last.node).code))
        if operators == [">"] and last.node.code == "0" and not is_other_value:
            return self.is_filled(first)
        texts = [spelling(self.codebase, operand) for operand in operands]
        is_taken = operators == ["=="] and texts[1] in self.taken_names and texts[1] != self.policy
        if is_taken and self.policy and _can_give(self.codebase, first, self.policy):
            return False  # A loop skips a name that has a resource of its own.
        return " ".join([*operators, *texts])

    def is_not(self, code: ScopedValue, blank: str) -> Formula:
        """When a value is not `blank`, which is `null` or `""`."""
        node, scope = unwrap(code.node), code.scope
        if given := [value for value in self.values if _can_give(self.codebase, code, value)]:
            return self.is_filled(code, given)
        if isinstance(node, hcl.Conditional):
            arms = (self.is_not(ScopedValue(arm, scope), blank) for arm in (node.if_true, node.if_false))
            return _choice(self.holds(ScopedValue(node.condition, scope)), *arms)
        return node.code != blank and _negated(f"== {spelling(self.codebase, code)} {blank}")

    def is_read_from(self, code: ScopedValue) -> bool:
        """Whether one of the grant's values is the code's or a part of it, as `var.team.name` is of `var.team`."""
        wholes = possible_values(self.codebase, code)
        return any(
            value == whole or value.startswith((f"{whole}.", f"{whole}*")) for value in self.values for whole in wholes
        )


@in_a_cycle(_IN_A_CYCLE)
def _gives(codebase: Codebase, conditions: _Conditions, code: ScopedValue, value: str | None) -> Formula:
    """When the code evaluates to `value`, or to a collection that holds it.

    For code that can never do so, such as a `count`: when it is anything but a blank, 0 or an empty collection.
    """
    node, scope = unwrap(code.node), code.scope
    parts, by_value = _indexed_parts(codebase, code)
    with_value = by_value.get(value, [])
    if value == conditions.document and conditions.policy:  # Policies of other names may have the same document.
        with_value = [part for part in with_value if _can_give(codebase, part, conditions.policy)] or with_value

    def gives(part: ScopedValue) -> Formula:
        return _gives(codebase, conditions, part, value)

    if isinstance(node, hcl.Conditional):
        arms = (part in (with_value or parts) and gives(part) for part in parts)
        return _choice(conditions.holds(ScopedValue(node.condition, scope)), *arms)
    if isinstance(node, hcl.For) and parts:
        kept = conditions.holds(ScopedValue(node.condition, parts[-1].scope)) if node.condition else True
        return _all_hold([kept, *map(gives, [parts[0], *with_value])])
    if is_call(node, "compact", "flatten") and _values_within(codebase, code).isdisjoint(conditions.values):
        return f"has {spelling(codebase, code)}"  # As in `compact([var.name])`, a list may come out empty.
    if with_value or (parts and isinstance(node, hcl.Call)):
        return _any_holds(map(gives, with_value or parts))
    if isinstance(node, hcl.Tuple | hcl.Object):
        return bool(parts)
    reference = as_reference(node)
    if parts and not (reference and reference.steps):
        return gives(parts[0])
    if reference and not reference.steps and (block := scope.module.declared(reference.address)) and block.is_repeated:
        return conditions.has_instances(scope.within(block))
    if isinstance(node, hcl.Literal | hcl.Template):
        return node.code == value or not (is_blank(node) or node.code.strip('"') in ("0", "false"))
    if resource := optional_resource(scope.module, node):
        return gives(ScopedValue(Code(resource).tree, scope))
    text = spelling(codebase, code)
    if isinstance(node, hcl.Call):  # One such as `lookup` may pass a value on or not, so it is a test itself.
        return text in conditions.values or f"has {text}"
    return conditions.is_read_from(code) or reads_only_grants(node) or f"has {text}"


def _collections(
    codebase: Codebase, codes: Iterable[ScopedValue | None], step: str
) -> frozenset[tuple[str, ValuePath]]:
    """The variables and attributes whose keys (if `step` is KEYS) or elements (if it is ANY) the codes give."""
    sources = (source for code in codes if code for source in origins(codebase, code))
    named = (source for source in sources if isinstance(source, Input | Field))
    return frozenset((source.address, source.path[:-1]) for source in named if source.path[-1:] == (step,))


@remembered
def _keyed(codebase: Codebase, grant: Grant) -> frozenset[tuple[str, ValuePath]]:
    codes = grant.principal, grant.policy, grant.document
    return _collections(codebase, codes, KEYS) - _collections(codebase, codes, ANY)


@in_a_cycle(frozenset[str]())
def _values_within(codebase: Codebase, code: ScopedValue) -> frozenset[str]:
    """The values that the code or any part of it can have."""
    parts = _parts(code)
    own = possible_values(codebase, code) if not parts or isinstance(unwrap(code.node), hcl.Traversal) else frozenset()
    return own.union(*(_values_within(codebase, part) for part in parts))


@remembered
def _indexed_parts(
    codebase: Codebase, code: ScopedValue
) -> tuple[list[ScopedValue], dict[str | None, list[ScopedValue]]]:
    """The code's parts, and for each value those that can give it. A list may have thousands."""
    parts, by_value = _parts(code), dict[str | None, list[ScopedValue]]()
    for part in parts:
        for value in _values_within(codebase, part):
            by_value.setdefault(value, []).append(part)
    return parts, by_value


def _can_give(codebase: Codebase, code: ScopedValue, value: str) -> bool:
    return value in _values_within(codebase, code)


def _parts(code: ScopedValue) -> list[ScopedValue]:
    """The expressions whose values the code passes on. For a loop, its collection comes first."""
    node, scope = unwrap(code.node), code.scope
    if isinstance(node, hcl.For) and not reads_only_grants(node.collection):
        inner = scope.looping(node.key_name, node.value_name, node.collection)
        return [
            ScopedValue(node.collection, scope),
            *(ScopedValue(part, inner) for part in (node.key, node.value) if part),
        ]
    if (reference := as_reference(node)) and (local := scope.module.local_value(reference.address)):
        return [ScopedValue(local, scope.within(None))]
    parts: Sequence[hcl.Expression] = ()
    if isinstance(node, hcl.Conditional):
        parts = node.if_true, node.if_false
    elif isinstance(node, hcl.Tuple):
        parts = node.elements
    elif isinstance(node, hcl.Object):
        parts = [part for entry in node.entries for part in (entry.key, entry.value)]
    elif isinstance(node, hcl.Call) and is_call(node, *_PASSING_ON):
        parts = node.arguments
    elif isinstance(node, hcl.Traversal) and not isinstance(node.source, hcl.Variable):
        parts = [node.source]
    return [ScopedValue(part, scope) for part in parts]
