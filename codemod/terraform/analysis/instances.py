"""How many instances a block has, when it has any, and which keys they get."""

from collections.abc import Iterator
from typing import NamedTuple

from ... import hcl
from ...expressions import (
    Code,
    fingerprint,
    is_call,
    is_empty_collection,
    negate,
    operand,
    optional_value,
    terms_of,
    text_of,
    unwrap,
)
from ..reading import Codebase, Declaration, MetaArgument, Module, ModuleCall
from ..reading.constants import Evaluation, ModuleContext, NotShown, Term
from .tracing import Input, Scope, ScopedValue, origins

InstanceKey = int | str
MOST_INSTANCES = 500  # On one route. Each may cost a line or a block of code.
_MOST_LOCALS = 8  # How many locals deep a condition is followed


class Repetition(NamedTuple):
    """How a block repeats, whatever values its inputs take."""

    argument: MetaArgument | None = None
    code: Code = Code("")
    condition: Code | None = None  # If there is at most one instance: the condition under which it exists
    noun: str = "item"  # What to call an instance in a loop

    @property
    def is_many(self) -> bool:
        return self.argument is not None and self.condition is None

    @property
    def is_switched_off(self) -> bool:
        return self.argument == "count" and self.code == "0"

    @property
    def selector(self) -> str:
        """Selects the matching instance of a resource that repeats the same way."""
        if self.argument == "count":
            return "[count.index]" if self.is_many else "[0]"
        return "[each.key]" if self.argument == "for_each" else ""


def repetition_of(block: Declaration) -> Repetition:
    """How the block repeats. A count from a local or a variable can be edited to any number, so it means many."""
    argument, node = block.meta_argument, block.repetition
    if not node:
        return Repetition()
    code, condition = Code.of(node), None
    match argument, unwrap(code.tree):
        case "enabled", _:
            condition = code
        case "count", hcl.Conditional(if_true=hcl.Literal(code="1"), if_false=hcl.Literal(code="0")) as choice:
            condition = Code.of(choice.condition)
        case "count", hcl.Conditional(if_true=hcl.Literal(code="0"), if_false=hcl.Literal(code="1")) as choice:
            condition = negate(Code.of(choice.condition))
        case "count", hcl.Literal(code="0" | "1"):
            condition = Code("true" if code == "1" else "false")
        case "count", _ if _is_zero_or_one(code.tree):
            condition = Code(f"{operand(code)} > 0")
    return Repetition(argument, code, condition)


def _is_zero_or_one(node: hcl.Expression) -> bool:
    """As in `var.global ? (var.reuse ? 0 : 1) : 0`."""
    node = unwrap(node)
    if isinstance(node, hcl.Conditional):
        return _is_zero_or_one(node.if_true) and _is_zero_or_one(node.if_false)
    return node.code in ("0", "1")


def _runs_over(block: Declaration, other: Declaration) -> bool:
    """Whether `block` has `for_each = OTHER` or `count = length(OTHER)`, and so the same keys."""
    own = repetition_of(block)
    is_alike = own.argument is not None and own.argument == other.meta_argument
    return is_alike and fingerprint(own.code.tree) in (other.address, f"length({other.address})")


def accompanies(block: Declaration, other: Declaration) -> bool:
    """Whether `block` has an instance for each of `other`'s, whatever the inputs become."""
    own, theirs = repetition_of(block), repetition_of(other)
    if own.argument is None:
        return not theirs.is_many
    is_alike = own.argument == theirs.argument and fingerprint(own.code.tree) == fingerprint(theirs.code.tree)
    return is_alike or _runs_over(block, other)


class CallInstances(NamedTuple):
    """The instances that a block may have, as the code stands."""

    address: str
    meta_argument: MetaArgument | None
    keys: tuple[InstanceKey, ...]  # With `count` or `for_each`: every key that an instance can have
    is_certain: bool  # Otherwise a condition decides which of the instances exist.

    @property
    def addresses(self) -> list[str]:
        if self.meta_argument in (None, "enabled"):
            return [self.address]
        return [f"{self.address}[{hcl.quote(key) if isinstance(key, str) else key}]" for key in self.keys]


def instances_of(module: Module, block: Declaration, calls: tuple[ModuleCall, ...] = ()) -> CallInstances | None:
    """The block's instances where `calls` lead to its module. None if the code does not show the keys."""
    argument, code, _, _ = repetition_of(block)
    if argument in (None, "enabled"):
        return CallInstances(block.address, argument, (), is_certain=argument is None)
    evaluation, term = Evaluation(), Term(code.tree, ModuleContext(module, calls))
    keys: list[InstanceKey] = []
    try:
        if argument == "count":
            keys += range(min(evaluation.greatest(term), MOST_INSTANCES + 1))
        else:
            keys += sorted({text for key, _ in evaluation.entries(term) for text in evaluation.texts(key)})
    except NotShown:
        return None
    return CallInstances(block.address, argument, tuple(keys), evaluation.is_certain)


def may_have_several(scope: Scope) -> bool:
    """Whether the block that owns the scope may have more than one instance, as the code stands."""
    if not scope.owner or not repetition_of(scope.owner).is_many:
        return False
    shown = instances_of(scope.module, scope.owner, scope.route)
    return shown is None or len(shown.keys) > 1


class _Requirement(NamedTuple):
    """`subject == constant`, or `subject != constant`. A block has no instance unless this holds."""

    subject: hcl.Expression
    constant: str
    is_equal: bool

    def contradicts(self, other: "_Requirement") -> bool:
        if fingerprint(self.subject) != fingerprint(other.subject):
            return False
        return self.is_equal != other.is_equal if self.constant == other.constant else self.is_equal and other.is_equal


def exclude_each_other(module: Module, first: Declaration, second: Declaration) -> bool:
    """Whether the two blocks never have instances at the same time, as the code stands."""
    theirs = _requirements(module, second)
    return any(own.contradicts(other) for own in _requirements(module, first) for other in theirs)


def is_off_by_default(codebase: Codebase, scope: Scope) -> bool:
    """Whether the block needs a flag that is false by default, and that no caller in view sets to anything else."""
    assert scope.owner
    for subject, constant, is_equal in _requirements(scope.module, scope.owner):
        sources = origins(codebase, ScopedValue(subject, scope)) if constant == "true" and is_equal else []
        values = [source for source in sources if not isinstance(source, Input)]
        if values and all(isinstance(value, ScopedValue) and value.node.code == "false" for value in values):
            return True
    return False


def _requirements(module: Module, block: Declaration) -> list[_Requirement]:
    argument, code, _, _ = repetition_of(block)
    if argument in (None, "enabled"):
        return list(_implied_by(module, code.tree, True, _MOST_LOCALS)) if argument else []
    node = module.local_behind(code.tree) or code.tree
    if is_call(node, "toset", "tomap") and isinstance(node, hcl.Call) and node.arguments:
        node = node.arguments[0]
    switch = optional_value(node, lambda branch: branch.code == "0" or is_empty_collection(branch))
    return list(_implied_by(module, switch[0].tree, True, _MOST_LOCALS)) if switch else []


def _implied_by(module: Module, condition: hcl.Expression, holds: bool, locals_left: int) -> Iterator[_Requirement]:
    """What follows from the condition being true or, if `holds` is false, from its being false."""
    node = unwrap(condition)
    yield _Requirement(node, "true", holds)
    match node:
        case hcl.Unary(operator="!"):
            yield from _implied_by(module, node.operand, not holds, locals_left)
        case hcl.Operation(operators=[("==" | "!=" | ">") as operator], operands=[subject, right]):
            constant, is_equal = text_of(right) or right.code, holds == (operator == "==")
            is_constant = isinstance(right, hcl.Literal) or text_of(right) is not None
            if constant in ("true", "false"):
                yield from _implied_by(module, subject, is_equal == (constant == "true"), locals_left)
            elif constant == "0" if operator == ">" else is_constant:  # What is compared with `> 0` is a length.
                yield _Requirement(subject, constant, is_equal)
        case hcl.Operation(operators=operators) if "&&" in operators or "||" in operators:
            joiner = "||" if "||" in operators else "&&"
            if holds == (joiner == "&&"):
                for term in terms_of(node, joiner):
                    yield from _implied_by(module, term, holds, locals_left)
        case _ if locals_left and (value := module.local_behind(node)):
            yield from _implied_by(module, value, holds, locals_left - 1)
