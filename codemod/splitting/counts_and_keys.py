"""The conditions and the keys that give a new resource its `count` or `for_each`. Every plan must know them.

Keys must also stay put when a list changes, and no two grants may share one.
"""

from collections.abc import Sequence

from .. import hcl
from ..expressions import (
    Code,
    as_reference,
    branch,
    free_names,
    implies,
    is_blank,
    is_managed,
    operand,
    optional_value,
    template,
    text_of,
    unwrap,
    uses,
)
from ..holds import Held, Risk
from ..iam.catalog import PRINCIPAL_TYPES
from ..migration import Condition, Iteration, Loop, PlanNeed
from ..terraform.analysis import (
    EMPTY,
    KEYS,
    NULL,
    Field,
    Scope,
    ScopedValue,
    Uncertainty,
    ValuePath,
    Values,
    format_as_template,
)
from ..terraform.analysis.idioms import as_choice, optional_resource
from ..terraform.analysis.tracing import excluded_blank
from ..terraform.reading import Declaration
from .construct import Construct

_IDENTIFIERS = (("id",), ("arn",), ("name",))


def needed_by_plan(values: Values, code: Code, path: ValuePath = ()) -> tuple[PlanNeed, ...]:
    """Why a plan may not know a value that is to decide a `count` or `for_each`. Empty if every plan knows it."""
    uncertainty = values.uncertainty(code, path)
    if not uncertainty:
        return ()
    # A caller passes a whole collection, so that is what the note to callers names.
    part = "" if uncertainty == Uncertainty.ASSUMED else "a part of "
    # In a text that joins several values, one may be to blame for it all.
    blamed = next((text for text in _joined_texts(code.tree) if values.uncertainty(text) == uncertainty), code)
    return (PlanNeed(_described(values.scope, blamed, part), uncertainty),)


def _described(scope: Scope, code: Code, part: str = "a part of ") -> str:
    """Names a value for a message. A loop variable means nothing outside its loop, so its collection is named."""
    for name, _ in free_names(code.tree):
        binding = next((binding for binding in scope.bindings if binding.name == name), None)
        for_each = scope.argument("for_each") if name == "each" else None
        if whole := (ScopedValue(binding.collection, binding.scope) if binding else for_each):
            return part + _described(whole.scope, Code.of(whole.node), part="")
    return code.brief


def unknown_key_risks(plan_needs: Sequence[PlanNeed]) -> list[Risk]:
    """An `unknown-keys` risk for each value that a first plan may not know.

    Raises Held for a sensitive value, which no plan accepts as a key.
    """
    for need in plan_needs:
        if need.uncertainty & Uncertainty.SENSITIVE:
            raise Held("unknown-keys", f"{need.described} is sensitive, so it cannot key or count resources")
    reason = "may be unknown in a new environment's first plan, so it cannot key or count resources"
    unknown = dict.fromkeys(need.described for need in plan_needs if need.uncertainty & Uncertainty.UNKNOWN)
    return [Risk("unknown-keys", f"{value} {reason}") for value in unknown]


def late_value_risk(construct: Construct, code: Code, loop: Loop | None = None) -> Risk | None:
    """A `deferred-read` risk if a later plan may not know the value, or else None.

    An unknown name or ARN replaces the new resource, which revokes the grant for a moment. The old argument did nothing
    if the value turned out to be the same.
    """
    values = construct.values_in(loop)
    if not values.uncertainty(code) & Uncertainty.LATE:
        return None
    reason = "only during the apply, and would then take the grant away and put it back"
    return Risk("deferred-read", f"a later plan may learn {_described(values.scope, code)} {reason}")


# Conditions


def condition(values: Values, code: Code) -> Condition:
    """`code` as a condition, with whether it can fail and what a plan must know for it."""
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


# Keys


def instances_of(construct: Construct, collection: Code) -> Declaration | None:
    """The managed resource or the module call whose instances are the collection."""
    reference = as_reference(collection.tree)
    declaration = construct.module.declared(reference.address) if reference and not reference.steps else None
    return declaration if declaration and declaration.type in ("resource", "module") else None


def keyed_loop(
    construct: Construct,
    iteration: Iteration,
    subject: Code,
    filters: Sequence[Condition],
    *others: Code,
    is_arn: bool = False,
) -> Loop:
    """A loop with one instance for each value of `subject`, which is a name or an ARN.

    `others` are the new resource's other arguments. Like `subject`, they may use the iteration's variables.
    `is_arn` says that `subject` is an ARN, whose parts may hold slashes.
    """
    values, inner = construct.values, construct.values_in(iteration)
    collection, key_name, value_name = iteration
    plan_needs = needed_by_plan(values, collection, (KEYS,))
    loop = Loop(*iteration, key_name, "map", values.is_uniform(collection), tuple(filters), plan_needs)
    source = instances_of(construct, collection)
    repetition = construct.module.meta_argument(source.address) if source else None
    kind = values.kind(collection)
    part = distinguishing_part(construct, iteration, subject.tree)

    def may_hold_slash(identity: Code) -> bool:
        """Whether a slash in the identity could make two keys equal, once the old instance's key stands before it.

        An index holds no slash, and neither does a part of an IAM name. A whole ARN does, but `arn:` marks its start.
        """
        is_index = identity == key_name and (kind == "list" or repetition == "count")
        return not (is_index or identity == subject or (not is_arn and _is_spelled_in(subject.tree, identity)))

    if part == key_name and (repetition == "for_each" or kind == "map"):
        return loop._replace(escapes_old_key=may_hold_slash(key_name))
    if part == key_name and repetition == "count":
        return loop._replace(form="counted")
    uses_key = any(uses(code, key_name) for code in (subject, *others, *(condition.code for condition in filters)))
    if part == value_name and kind in ("list", "set") and not uses_key and inner.is_string(value_name):
        plan_needs += needed_by_plan(inner, value_name)
        return loop._replace(
            identity=value_name, form="names", plan_needs=plan_needs, escapes_old_key=may_hold_slash(value_name)
        )
    # The name itself is the surest key. A part of it serves where a plan may know only that.
    identity = part if part and inner.uncertainty(subject) else subject
    plan_needs += needed_by_plan(inner, identity) if identity != key_name else ()
    loop = loop._replace(identity=identity, plan_needs=plan_needs, escapes_old_key=may_hold_slash(identity))
    return loop._replace(form="unique" if part == key_name else "grouped")


def distinguishing_part(construct: Construct, iteration: Iteration, node: hcl.Expression) -> Code | None:
    """The part of `node` that varies in a loop and can serve as its key. None if it has none that a plan knows.

    Equal parts give an equal value, and different parts a different one. For `"app-${team.name}"` that is `team.name`.
    For `"app-${team}-${job}"` it is `"${team}-${job}"`, since `a-b` and `c` give the same name as `a` and `b-c`.
    """
    node, inner = unwrap(node), construct.values_in(iteration)

    def varies(code: Code) -> bool:
        return uses(code, iteration.key_name, iteration.value_name)

    part = Code.of(node)
    if not varies(part):
        return None
    if isinstance(node, hcl.Traversal) and node.source.code == iteration.value_name:
        if _identifies(inner, node, instances_of(construct, iteration.collection)):
            return iteration.key_name
    elif (reference := as_reference(node)) and reference.steps and isinstance(index := reference.steps[0], hcl.Index):
        if _identifies(inner, node, construct.module.declared(reference.address)):
            return distinguishing_part(construct, iteration, index.key)
    elif texts := _joined_texts(node):
        varying = [position for position, text in enumerate(texts) if varies(text)]
        part = template(*texts[varying[0] : varying[-1] + 1], separator="")
        if len({texts[position] for position in varying}) == 1:
            return distinguishing_part(construct, iteration, texts[varying[0]].tree)
    return part if inner.is_keyable(part) else None


def _joined_texts(node: hcl.Expression) -> list[Code]:
    """What a template or a `format` call joins: its fixed texts and what stands between them. Otherwise empty."""
    if isinstance(node, hcl.Call) and node.name == "format":
        node = format_as_template(node) or node
    texts = []
    for part in node.parts if isinstance(node, hcl.Template) else ():
        if not isinstance(part, hcl.Text | hcl.Interpolation):
            return []
        texts.append(Code(hcl.quote(part.value)) if isinstance(part, hcl.Text) else Code.of(part.expression))
    return texts


def _is_spelled_in(node: hcl.Expression, part: Code) -> bool:
    """Whether the value of `node` contains that of `part`, as `"app-${key}"` does that of `key`."""
    node = unwrap(node)
    holes = (text for text in _joined_texts(node) if text_of(text.tree) is None)
    return Code.of(node) == part or any(_is_spelled_in(hole.tree, part) for hole in holes)


def _identifies(values: Values, node: hcl.Expression, repeated: Declaration | None) -> bool:
    """Whether `node`, read from one instance of `repeated`, differs for every other.

    The name of a role does. An output does if it is that of a resource inside the module, and not one passed in.
    """
    sources = values.origins(Code.of(node))
    if not repeated or repeated.type == "data" or not sources:
        return False
    return all(
        isinstance(source, Field)
        and is_managed(source.address)
        and source.path in _IDENTIFIERS
        and (source.path != ("name",) or source.type in PRINCIPAL_TYPES)
        and repeated.address in (address for address, _ in source.scope.calls or [(source.address, "")])
        for source in sources
    )
