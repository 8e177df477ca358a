"""The conditions under which a new resource exists. A plan must know them, since they decide its `count`."""

from collections.abc import Sequence

from ..expressions import Code, branch, free_names, implies, is_blank, operand, optional_value
from ..holds import Held, Risk
from ..migration import Condition, PlanNeed
from ..terraform.analysis.idioms import as_choice, optional_resource
from ..terraform.analysis.tracing import EMPTY, NULL, Scope, ScopedValue, ValuePath, excluded_blank
from ..terraform.analysis.uncertainty import Uncertainty
from ..terraform.analysis.values import Values
from .construct import Construct


def needed_by_plan(values: Values, code: Code, path: ValuePath = ()) -> tuple[PlanNeed, ...]:
    """Why a plan may not know a value that is to decide a `count` or `for_each`. Empty if every plan knows it."""
    uncertainty = values.uncertainty(code, path)
    if not uncertainty:
        return ()
    # A caller passes a whole collection, so that is what the note to callers names.
    part = "" if uncertainty == Uncertainty.ASSUMED else "a part of "
    return (PlanNeed(described(values.scope, code, part), uncertainty),)


def described(scope: Scope, code: Code, part: str = "a part of ") -> str:
    """Names a value for a message. A loop variable means nothing outside its loop, so its collection is named."""
    for name, _ in free_names(code.tree):
        binding = next((binding for binding in scope.bindings if binding.name == name), None)
        for_each = scope.argument("for_each") if name == "each" else None
        if whole := (ScopedValue(binding.collection, binding.scope) if binding else for_each):
            return part + described(whole.scope, Code.of(whole.node), part="")
    return code.brief


def unknown_key_risks(plan_needs: Sequence[PlanNeed]) -> list[Risk]:
    """An `unknown-keys` risk for each value that a first plan may not know.

    Raises Held for a sensitive value, which no plan accepts as a key.
    """
    for value, uncertainty in plan_needs:
        if uncertainty & Uncertainty.SENSITIVE:
            raise Held("unknown-keys", f"{value} is sensitive, so it cannot key or count resources")
    reason = "may be unknown in a new environment's first plan, so it cannot key or count resources"
    unknown = dict.fromkeys(value for value, uncertainty in plan_needs if uncertainty & Uncertainty.UNKNOWN)
    return [Risk("unknown-keys", f"{value} {reason}") for value in unknown]


def condition(values: Values, code: Code) -> Condition:
    return Condition(code, values.cannot_fail(code), needed_by_plan(values, code))


def unless_blank(
    construct: Construct,
    values: Values,
    code: Code,
    earlier: Sequence[Condition],
    skipped: Sequence[str],
    is_expected: bool = False,
) -> tuple[Code, tuple[Condition, ...]]:
    """Gives the value, and `earlier` plus conditions that skip it while it is null or empty, as the old code did.

    A blank is tested for where the code shows that it can occur. The blanks in `skipped` are also tested for where a
    person sets the value or, with `is_expected`, wherever they are possible.
    """
    old_repetition = construct.repetition
    tests = [*filter(None, [old_repetition.condition]), *(made.code for made in earlier)]
    if optional := optional_value(code.tree, is_blank):
        test, value = optional
        return unless_blank(construct, values, value, [*earlier, condition(values, test)], skipped, is_expected)
    if resource := optional_resource(construct.module, code.tree):
        count = construct.module.argument(resource, "count")
        has_same_count = count and old_repetition.argument == "count" and Code.of(count) == old_repetition.code
        toggle = count and optional_value(count, lambda arm: arm.code == "0")
        if has_same_count or (toggle and toggle[1] == "1" and implies(tests, toggle[0])):
            return code, tuple(earlier)
        return code, (*earlier, Condition(Code(f"length({resource}) > 0"), cannot_fail=True))
    excluded = {blank for test in tests for blank in excluded_blank(test.tree, True, code.tree)}
    blanks = {blank for blank in (NULL, EMPTY) if values.is_blank_at_times(code, blank)}
    if is_expected or values.is_setting(code):
        is_any_type = is_expected and not values.is_string(code)
        blanks |= {blank for blank in skipped if is_any_type or values.can_be(code, blank)}
    wanted = (_is_not(values, code, blank) for blank in (NULL, EMPTY) if blank in blanks - excluded)
    found = [condition(values, test) for test in wanted if not implies(tests, test)]
    return code, (*earlier, *found[:1], *(later._replace(cannot_fail=True) for later in found[1:]))


def _is_not(values: Values, code: Code, blank: str) -> Code:
    """The test `code != blank`. If a plan may not know its result, only the branch that can be blank is tested:

    var.create ? true : var.existing_role != ""
    """
    test = Code(f"{operand(code)} != {blank}")
    choice = None if values.is_keyable(test) else as_choice(values.scope.module, code.tree)
    if choice is None:
        return test
    when, first, second = choice
    tests = [_is_not(values, arm, blank) if values.can_be(arm, blank) else Code("true") for arm in (first, second)]
    by_branch = Code(f"{branch(when)} ? {branch(tests[0])} : {branch(tests[1])}")
    return by_branch if values.is_keyable(by_branch) else test
