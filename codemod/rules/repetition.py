"""Turns "once for each of these, while that holds" into one `count` or `for_each`."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from .. import hcl
from ..terraform.code import embedded, negate, operand, parsed
from ..terraform.compose import LINE_WIDTH, both, branch, template
from ..terraform.names import fresh_name, substitute, uses

MetaArgument = Literal["count", "for_each", "enabled"]


class Outer(NamedTuple):
    """How the old resource repeats."""

    argument: MetaArgument | None = None
    code: str = ""
    condition: str | None = None  # Set if there is at most one instance: when there is one.
    noun: str = "item"

    @property
    def is_many(self) -> bool:
        return self.argument is not None and self.condition is None

    @property
    def selector(self) -> str:
        """Selects the matching instance of a resource that repeats the same way."""
        if self.argument == "count":
            return "[count.index]" if self.is_many else "[0]"
        return "[each.key]" if self.argument == "for_each" else ""


class Guard(NamedTuple):
    code: str
    cannot_fail: bool = False  # Otherwise it is evaluated only once the guards before it hold.


class Loop(NamedTuple):
    """A repetition inside each outer instance."""

    collection: str
    key_name: str
    value_name: str
    identity: str  # Tells the instances apart, in terms of the two names. A first plan knows it.
    # names: strings, each its own identity. map: identity is the key. counted: identity is the index.
    form: Literal["names", "map", "counted", "other"]
    is_uniform: bool = False
    filters: tuple[Guard, ...] = ()


class Instances(NamedTuple):
    outer: Outer
    guards: tuple[Guard, ...] = ()
    loop: Loop | None = None

    @property
    def mirrors_outer(self) -> bool:
        return not self.guards and not self.loop


class Expansion(NamedTuple):
    argument: MetaArgument | None
    code: str
    values: dict[str, str]  # The given arguments, in terms of the new `each` or `count`.


def expand(instances: Instances, arguments: Mapping[str, str]) -> Expansion:
    outer, guards, loop = instances
    if instances.mirrors_outer:
        return Expansion(outer.argument, outer.code, dict(arguments))
    if outer.is_many:
        return _nested(outer, guards, loop, arguments) if loop else _filtered(outer, guards, arguments)
    if outer.condition is not None:
        guards, loop, arguments = _substituted(guards, loop, arguments, {"count.index": "0"})
        guards = guards if outer.condition == "true" else (Guard(outer.condition), *guards)
    if loop is None:
        return Expansion("count", _gate(guards, "1", "0"), dict(arguments))
    return _looped(guards, loop, arguments)


def over_outer(outer: Outer, code: str) -> str:
    """A list or map of what `code` is in each outer instance."""
    header, key, replacements = _outer_variables(outer, [code], needs_key=outer.argument == "for_each")
    value = embedded(substitute(code, replacements))
    return (
        _for(header, f"{key} => {value}", (), "{}") if outer.argument == "for_each" else _for(header, value, (), "[]")
    )


def _stages(guards: Sequence[Guard]) -> list[str]:
    stages: list[str] = []
    for guard in (g for index, g in enumerate(guards) if all(g.code != other.code for other in guards[:index])):
        stages.append(both(stages.pop(), guard.code) if stages and guard.cannot_fail else guard.code)
    return stages


def _gate(guards: Sequence[Guard], value: str, otherwise: str) -> str:
    for stage in reversed(_stages(guards)):
        value = f"{branch(stage)} ? {branch(value)} : {otherwise}"
    return value


def all_of(guards: Sequence[Guard]) -> str:
    *earlier, last = _stages(guards)
    return _gate([Guard(stage) for stage in earlier], last, "false")


def any_of(alternatives: Sequence[Sequence[Guard]]) -> tuple[Guard, ...]:
    """Guards that hold when all those of any one alternative do."""
    distinct = list(dict.fromkeys(map(tuple, alternatives)))
    if len(distinct) == 1:
        return distinct[0]
    conditions = [all_of(guards) for guards in distinct if guards]
    if () in distinct or any(negate(condition) in conditions for condition in conditions):
        return ()
    cannot_fail = all(guard.cannot_fail for guards in distinct for guard in guards)
    return (Guard(" || ".join(map(branch, conditions)), cannot_fail),)


def _for(header: str, result: str, filters: Sequence[Guard], brackets: str) -> str:
    clauses = [f"for {header} : {result}", *([f"if {all_of(filters)}"] if filters else [])]
    line = " ".join(clauses)
    if len(line) > LINE_WIDTH or "\n" in line:
        return "\n".join([brackets[0], *clauses, brackets[1]])
    return f"{{ {line} }}" if brackets == "{}" else f"[{line}]"


def _substituted(
    guards: Sequence[Guard], loop: Loop | None, arguments: Mapping[str, str], replacements: Mapping[str, str]
) -> tuple[tuple[Guard, ...], Loop | None, dict[str, str]]:
    def in_guards(guards: Sequence[Guard]) -> tuple[Guard, ...]:
        return tuple(guard._replace(code=substitute(guard.code, replacements)) for guard in guards)

    loop = loop and loop._replace(
        collection=substitute(loop.collection, replacements),
        identity=substitute(loop.identity, replacements),
        filters=in_guards(loop.filters),
    )
    return in_guards(guards), loop, _values(arguments, replacements)


def _values(arguments: Mapping[str, str], replacements: Mapping[str, str]) -> dict[str, str]:
    return {name: substitute(code, replacements) for name, code in arguments.items()}


def _outer_variables(outer: Outer, codes: Sequence[str], needs_key: bool = True) -> tuple[str, str, dict[str, str]]:
    """A for-clause over the outer instances, the name of its key, and what stands for `each` or `count` in it."""
    if outer.argument == "count":
        index = fresh_name("index", codes)
        return f"{index} in range({outer.code})", index, {"count.index": index}
    key, value = fresh_name(f"{outer.noun}_key", codes), fresh_name(outer.noun, codes)
    whole = f"{{ key = {key}, value = {value} }}"
    header = f"{f'{key}, ' * needs_key}{value} in {branch(outer.code)}"
    return header, key, {"each.key": key, "each.value": value, "each": whole}


def _filtered(outer: Outer, guards: Sequence[Guard], arguments: Mapping[str, str]) -> Expansion:
    """Those outer instances for which the guards hold, under the same keys."""
    header, key, replacements = _outer_variables(outer, [guard.code for guard in guards])
    filters, _, _ = _substituted(guards, None, {}, replacements)
    code = _for(header, f"{key} => {replacements.get('each.value', key)}", filters, "{}")
    return Expansion("for_each", code, _values(arguments, {"count.index": "each.value"}))


def _looped(guards: Sequence[Guard], loop: Loop, arguments: Mapping[str, str]) -> Expansion:
    as_each = {loop.key_name: "each.key", loop.value_name: "each.value"}
    if loop.form == "names" and not loop.filters:
        return Expansion("for_each", _set_of(_gate(guards, loop.collection, "[]")), _values(arguments, as_each))
    if loop.form == "map" and not loop.filters and (loop.is_uniform or not guards):
        return Expansion("for_each", _gate(guards, loop.collection, "{}"), _values(arguments, as_each))
    if loop.form == "counted" and not loop.filters:
        as_count = {loop.key_name: "count.index", loop.value_name: f"{operand(loop.collection)}[count.index]"}
        return Expansion("count", _gate(guards, f"length({loop.collection})", "0"), _values(arguments, as_count))
    if not guards and (loop.form == "map" or not any(uses(c, loop.key_name) for c in arguments.values())):
        return Expansion("for_each", _map_over(loop, loop.identity, loop.value_name), _values(arguments, as_each))
    # Strings are evaluated in the loop: a conditional could not pair differing elements with an empty map.
    keyed = {name: "each.key" for name, code in arguments.items() if code == loop.identity}
    others = {name: code for name, code in arguments.items() if name not in keyed}
    element, values = _evaluated(others, loop.key_name, loop.value_name)
    code = _gate(guards, _map_over(loop, loop.identity, element or loop.identity), "{}")
    return Expansion("for_each", code, {**arguments, **keyed, **values})


def _nested(outer: Outer, guards: Sequence[Guard], loop: Loop, arguments: Mapping[str, str]) -> Expansion:
    codes = [loop.collection, loop.key_name, loop.value_name, *arguments.values()]
    header, key, replacements = _outer_variables(outer, codes + [guard.code for guard in (*guards, *loop.filters)])
    guards, inner, arguments = _substituted(guards, loop, arguments, replacements)
    assert inner
    element, values = _evaluated(arguments, inner.key_name, inner.value_name, key, replacements.get("each.value", key))
    # IAM names cannot hold a slash, so no two pairs share a key.
    per_outer = _map_over(inner, template(key, inner.identity, separator="/"), element or key)
    return Expansion("for_each", f"merge({_for(header, per_outer, guards, '[]')}...)", {**arguments, **values})


def _evaluated(arguments: Mapping[str, str], *loop_names: str) -> tuple[str | None, dict[str, str]]:
    """An element that holds the arguments which need the loop's variables, and how to read them back."""
    fields = {name: code for name, code in arguments.items() if uses(code, *loop_names)}
    if len(fields) < 2:
        return next(map(embedded, fields.values()), None), dict.fromkeys(fields, "each.value")
    lines = (f"{name} = {code}" for name, code in fields.items())
    return "\n".join(["{", *lines, "}"]), {name: f"each.value.{name}" for name in fields}


def identities(loop: Loop) -> str:
    """The list of the loop's identities."""
    return _for(_header(loop, loop.identity), loop.identity, loop.filters, "[]")


def _map_over(loop: Loop, key: str, element: str) -> str:
    return _for(_header(loop, key, element), f"{branch(key)} => {element}", loop.filters, "{}")


def _header(loop: Loop, *body: str) -> str:
    needs_key = any(uses(code, loop.key_name) for code in (*body, *(guard.code for guard in loop.filters)))
    collection = _set_of(loop.collection) if loop.form == "names" else branch(loop.collection)
    return f"{f'{loop.key_name}, ' * needs_key}{loop.value_name} in {collection}"


def _set_of(code: str) -> str:
    node = parsed(code)
    return code if isinstance(node, hcl.Call) and node.name == "toset" else f"toset({code})"
