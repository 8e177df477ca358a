"""Turns "once for each of these, while that holds" into one `count` or `for_each`, and lists the instances."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ..expressions import (
    LINE_WIDTH,
    Code,
    both,
    bracketed,
    branch,
    embedded,
    fresh_name,
    implies,
    is_call,
    key_and_value,
    map_of,
    negate,
    object_of,
    operand,
    substitute,
    template,
    uses,
)
from ..terraform.analysis import Repetition, Uncertainty
from ..terraform.reading import MetaArgument

_EACH_KEY, _EACH_VALUE = Code("each.key"), Code("each.value")


class PlanNeed(NamedTuple):
    """A value that every plan must know because it decides a `count` or `for_each`, and why a plan may not know it."""

    described: str  # For a message
    uncertainty: Uncertainty


class Condition(NamedTuple):
    """Something that must hold for an instance to exist."""

    code: Code
    cannot_fail: bool = False  # Otherwise it is evaluated only once the conditions before it hold.
    plan_needs: tuple[PlanNeed, ...] = ()


class Iteration(NamedTuple):
    """`for key_name, value_name in collection`"""

    collection: Code
    key_name: Code
    value_name: Code


class Loop(NamedTuple):
    """A repetition inside each instance of the old resource."""

    collection: Code
    key_name: Code
    value_name: Code
    identity: Code  # Tells the instances apart, in terms of the two names. A first plan knows it.
    # names: the elements are strings, and each is its own identity.
    # map: the identity is the element's key. counted: it is the element's index.
    # unique: no two elements have the same identity. grouped: several may, and the first of them counts.
    form: Literal["names", "map", "counted", "unique", "grouped"]
    is_uniform: bool = False  # All elements have one type.
    filters: tuple[Condition, ...] = ()
    plan_needs: tuple[PlanNeed, ...] = ()
    # Whether the key `OLD_KEY/IDENTITY` needs its first part escaped. `without_slash` says why.
    escapes_old_key: bool = False


class Instances(NamedTuple):
    """Which instances a new resource has: for each of the old one's, under conditions, and for each turn of a loop."""

    old_repetition: Repetition
    conditions: tuple[Condition, ...] = ()
    loop: Loop | None = None

    @property
    def repeats_like_old(self) -> bool:
        return not self.conditions and not self.loop


def plan_needs_of(conditions: Sequence[Condition], loop: Loop | None = None) -> tuple[PlanNeed, ...]:
    """All that a plan must know for these conditions and this loop."""
    parts: list[Loop | Condition] = [loop, *loop.filters, *conditions] if loop else [*conditions]
    return tuple(need for part in parts for need in part.plan_needs)


# The `count`, `for_each` or `enabled` of a new resource, and its arguments in terms of the new `each` or `count`
_Expansion = tuple[Repetition, dict[str, Code]]


def expand(instances: Instances, arguments: Mapping[str, Code]) -> _Expansion:
    """Turns a new resource's instances into one meta-argument, and rewrites its arguments to match."""
    old_repetition, conditions, loop = instances
    if instances.repeats_like_old:
        return old_repetition, dict(arguments)
    if old_repetition.is_many and loop:
        return _nested(old_repetition, conditions, loop, arguments)
    if old_repetition.is_many:
        return _filtered(old_repetition, conditions, arguments)
    if old_repetition.condition is not None:
        conditions, loop, arguments = _substituted(conditions, loop, arguments, {"count.index": Code("0")})
        if old_repetition.condition != "true":
            conditions = (Condition(old_repetition.condition), *conditions)
    if loop is None:
        return Repetition("count", gated(conditions, Code("1"), "0")), dict(arguments)
    return _looped(conditions, loop, arguments)


def over_instances(old_repetition: Repetition, code: Code) -> Code:
    """A list or map of what `code` is in each instance of the old resource."""
    header, key, replacements = _old_instance_variables(old_repetition, [code])
    value = embedded(substitute(code, replacements))
    if old_repetition.argument == "for_each":
        return _for(header, f"{key} => {value}", (), "{}")
    return _for(header, value, (), "[]")


def _stages(conditions: Sequence[Condition]) -> list[Code]:
    """The conditions as tests to make one after another.

    A condition that earlier ones imply is dropped. One that cannot fail is joined to the test before it with `&&`.
    """
    stages: list[Code] = []
    for index, (code, cannot_fail, _) in enumerate(conditions):
        if not implies([earlier.code for earlier in conditions[:index]], code):
            stages.append(both(stages.pop(), code) if stages and cannot_fail else code)
    return stages


def gated(conditions: Sequence[Condition], value: Code, otherwise: str) -> Code:
    """`value` if all conditions hold, or else `otherwise`: `first ? (second ? value : otherwise) : otherwise`."""
    for stage in reversed(_stages(conditions)):
        value = Code(f"{branch(stage)} ? {branch(value)} : {otherwise}")
    return value


def all_of(conditions: Sequence[Condition]) -> Code:
    """One expression that is true if all conditions hold. One that may fail is evaluated only after those before it."""
    *earlier, last = _stages(conditions)
    return gated([Condition(stage) for stage in earlier], last, "false")


def any_of(alternatives: Sequence[Sequence[Condition]]) -> tuple[Condition, ...]:
    """Conditions that hold when all those of any one alternative do."""
    distinct = list(dict.fromkeys(map(tuple, alternatives)))
    if len(distinct) == 1:
        return distinct[0]
    codes = [all_of(conditions) for conditions in distinct if conditions]
    if () in distinct or any(negate(code) in codes for code in codes):
        return ()
    parts = [condition for conditions in distinct for condition in conditions]
    either = Code(" || ".join(map(branch, codes)))
    return (Condition(either, all(part.cannot_fail for part in parts), plan_needs_of(parts)),)


def _for(header: str, result: str, filters: Sequence[Condition], brackets: str) -> Code:
    """A for-expression, on one line if it fits. `brackets` is "[]" or "{}"."""
    clauses = [f"for {header} : {result}", *([f"if {all_of(filters)}"] if filters else [])]
    line = " ".join(clauses)
    if len(line) > LINE_WIDTH or "\n" in line:
        return Code("\n".join([brackets[0], *clauses, brackets[1]]))
    return Code(f"{{ {line} }}" if brackets == "{}" else f"[{line}]")


def _substituted(
    conditions: Sequence[Condition], loop: Loop | None, arguments: Mapping[str, Code], replacements: Mapping[str, Code]
) -> tuple[tuple[Condition, ...], Loop | None, dict[str, Code]]:
    def in_conditions(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
        return tuple(condition._replace(code=substitute(condition.code, replacements)) for condition in conditions)

    loop = loop and loop._replace(
        collection=substitute(loop.collection, replacements),
        identity=substitute(loop.identity, replacements),
        filters=in_conditions(loop.filters),
    )
    return in_conditions(conditions), loop, _values(arguments, replacements)


def _values(arguments: Mapping[str, Code], replacements: Mapping[str, Code]) -> dict[str, Code]:
    return {name: substitute(code, replacements) for name, code in arguments.items()}


def _old_instance_variables(old_repetition: Repetition, codes: Sequence[Code]) -> tuple[str, Code, dict[str, Code]]:
    """A for-clause over the old instances, the name of its key, and what stands for `each` or `count` in it."""
    if old_repetition.argument == "count":
        index = fresh_name("index", codes)
        return f"{index} in range({old_repetition.code})", index, {"count.index": index}
    key, value = fresh_name(f"{old_repetition.noun}_key", codes), fresh_name(old_repetition.noun, codes)
    header = f"{key}, {value} in {branch(old_repetition.code)}"
    return header, key, key_and_value("each", key, value)


def _filtered(old_repetition: Repetition, conditions: Sequence[Condition], arguments: Mapping[str, Code]) -> _Expansion:
    """Repeats a new resource for those instances of the old one that meet the conditions.

    `for_each = { for role_key, role in var.roles : role_key => role if role.audited }`
    """
    header, key, replacements = _old_instance_variables(old_repetition, [condition.code for condition in conditions])
    filters, _, _ = _substituted(conditions, None, {}, replacements)
    code = _for(header, f"{key} => {replacements.get('each.value', key)}", filters, "{}")
    return Repetition("for_each", code), _values(arguments, {"count.index": _EACH_VALUE})


def _looped(conditions: Sequence[Condition], loop: Loop, arguments: Mapping[str, Code]) -> _Expansion:
    """Repeats a new resource for each element of a loop, where the old one has one instance at most.

    The result is `for_each = toset(var.names)`, or the nearest to it that the loop allows.
    """
    as_each = _values(arguments, {loop.key_name: _EACH_KEY, loop.value_name: _each_value(loop)})
    if loop.form == "names" and not loop.filters:
        return Repetition("for_each", _set_of(gated(conditions, loop.collection, "[]"))), as_each
    if loop.form == "map" and not loop.filters and (loop.is_uniform or not conditions):
        return Repetition("for_each", gated(conditions, loop.collection, "{}")), as_each
    if loop.form == "counted" and not loop.filters:
        element = Code(f"{operand(loop.collection)}[count.index]")
        as_count = _values(arguments, {loop.key_name: Code("count.index"), loop.value_name: element})
        return Repetition("count", gated(conditions, Code(f"length({loop.collection})"), "0")), as_count
    keyed = {name: _EACH_KEY for name, code in arguments.items() if code == loop.identity}
    if not conditions and (loop.form == "map" or not any(uses(code, loop.key_name) for code in arguments.values())):
        return Repetition("for_each", _map_over(loop, loop.identity, loop.value_name)), {**as_each, **keyed}
    # Strings are evaluated in the loop: a conditional could not pair differing elements with an empty map.
    others = {name: code for name, code in arguments.items() if name not in keyed}
    fields, values = _evaluated(others, _each_value(loop), loop.key_name, loop.value_name)
    code = gated(conditions, _map_over(loop, loop.identity, fields or loop.identity), "{}")
    return Repetition("for_each", code), {**arguments, **keyed, **values}


def _nested(
    old_repetition: Repetition, conditions: Sequence[Condition], loop: Loop, arguments: Mapping[str, Code]
) -> _Expansion:
    """Repeats a new resource for each pair of an old instance and an element of its loop.

    `for_each = merge([for key, role in var.roles : { for arn in role.arns : "${key}/${arn}" => ... }]...)`
    """
    codes = [loop.collection, loop.key_name, loop.value_name, *arguments.values()]
    header, key, replacements = _old_instance_variables(
        old_repetition, codes + [condition.code for condition in (*conditions, *loop.filters)]
    )
    conditions, inner, arguments = _substituted(conditions, loop, arguments, replacements)
    assert inner
    loop_names = inner.key_name, inner.value_name, key, replacements.get("each.value", key)
    fields, values = _evaluated(arguments, _each_value(inner), *loop_names)
    prefix = without_slash(key) if loop.escapes_old_key and old_repetition.argument == "for_each" else key
    per_old_instance = _map_over(inner, template(prefix, inner.identity, separator="/"), fields or key)
    code = Code(f"merge({_for(header, per_old_instance, conditions, '[]')}...)")
    return Repetition("for_each", code), {**arguments, **values}


def without_slash(part: Code) -> Code:
    """A part of a key, escaped so that it holds no slash.

    Otherwise `a/b` and `c` would give the same key as `a` and `b/c`, and one of the two grants would silently be lost.
    """
    return Code(f"urlencode({embedded(part)})")


def _evaluated(arguments: Mapping[str, Code], element: Code, *loop_names: str) -> tuple[Code | None, dict[str, Code]]:
    """Moves the arguments that use a loop's variables into each entry's value in the `for_each` map.

    Gives that value, which is an object if there are several such arguments and None if there are none. Also gives the
    code that reads each argument back from `element`.
    """
    fields = {name: code for name, code in arguments.items() if uses(code, *loop_names)}
    if len(fields) < 2:
        return next(map(embedded, fields.values()), None), dict.fromkeys(fields, element)
    return object_of(fields), {name: Code(f"{element}.{name}") for name in fields}


def as_map(loop: Loop, key: Code, value: Code) -> Code:
    """The loop as `{ for ... : key => value }`, or as `merge([for ... : { (key) = value }]...)` if keys can repeat."""
    if loop.form != "grouped":
        return _map_over(loop, key, embedded(value))
    return Code(f"merge({_for(_header(loop, key, value), map_of(key, value), loop.filters, '[]')}...)")


def _each_value(loop: Loop) -> Code:
    return Code("each.value[0]") if loop.form == "grouped" else _EACH_VALUE


def _map_over(loop: Loop, key: Code, element: Code) -> Code:
    grouping = "..." if loop.form == "grouped" else ""
    return _for(_header(loop, key, element), f"{branch(key)} => {element}{grouping}", loop.filters, "{}")


def _header(loop: Loop, *body: Code) -> str:
    needs_key = any(uses(code, loop.key_name) for code in (*body, *(condition.code for condition in loop.filters)))
    collection = _set_of(loop.collection) if loop.form == "names" else branch(loop.collection)
    return f"{f'{loop.key_name}, {loop.value_name}' if needs_key else loop.value_name} in {collection}"


def _set_of(code: Code) -> Code:
    return code if is_call(code.tree, "toset") else Code(f"toset({code})")


GRANT_KEY, GRANT = "key", "grant"  # The variables of the for-expressions that `collect` writes


class Listed(NamedTuple):
    """A resource whose instances each give one value to a list."""

    address: str
    attribute: str
    meta_argument: MetaArgument | None
    selector: str | None = None  # Such as `[each.key]`, if only that instance belongs in the list.
    test: str | None = None  # A condition on GRANT that picks the instances to list. None picks all.
    reads_key: bool = False  # The test uses GRANT_KEY too.


def collect(listed: Sequence[Listed], others: Sequence[Code] = ()) -> Code:
    """One list of the values of `listed` and of the lists in `others`.

    concat([aws_iam_role_policy.read.name], [for grant in aws_iam_role_policy.extra : grant.name])
    """
    singles, lists = [], list(others)
    for address, attribute, argument, selector, test, reads_key in listed:
        if test is None and (selector is not None or argument is None):
            singles.append(f"{address}{selector or ''}.{attribute}")
        elif test is None and argument != "for_each":
            lists.append(Code(f"{address}[*].{attribute}"))
        else:
            instances = address if argument in ("count", "for_each") else f"{address}[*]"
            names = f"{GRANT_KEY}, {GRANT}" if reads_key else GRANT
            lists.append(Code(f"[for {names} in {instances} : {GRANT}.{attribute}{f' if {test}' if test else ''}]"))
    if singles or not lists:
        lists.insert(0, bracketed("[", singles, "]"))
    return bracketed("concat(", lists, ")") if len(lists) > 1 else lists[0]
