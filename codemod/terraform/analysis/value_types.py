"""What a value's sources say about its type, and about its being null or empty."""

from collections.abc import Sequence
from typing import Literal

from ... import hcl
from ...expressions import is_blank, is_call, is_null, is_true, text_of
from .tracing import EMPTY, KEYS, NULL, Decider, Field, Filtered, Input, Opaque, ScopedValue, Source, unfiltered

CollectionKind = Literal["list", "set", "map"]
_KINDS: dict[str, CollectionKind] = {
    **dict.fromkeys(("list", "tuple", "tolist", "concat", "compact", "distinct", "flatten", "keys", "values"), "list"),
    **dict.fromkeys(("range", "sort", "split", "formatlist", "slice", "coalescelist"), "list"),
    **dict.fromkeys(("set", "toset", "setunion", "setsubtract", "setintersection", "fileset"), "set"),
    **dict.fromkeys(("map", "object", "tomap", "merge", "zipmap", "transpose"), "map"),
}
_TEXT_FUNCTIONS = ("chomp", "file", "lower", "replace", "substr", "tostring", "trim", "trimspace", "upper")


def is_blank_at_times(sources: Sequence[Source], blank: str) -> bool:
    """Whether the code shows a way for the value to be `blank`, which is NULL or EMPTY."""
    return any(_shows_blank(source, blank) for source in _passing(sources, blank))


def can_be_blank(sources: Sequence[Source], blank: str) -> bool:
    """Whether the code shows such a way, or leaves one open to people and callers."""
    return any(_shows_blank(source, blank) or _allows_blank(source, blank) for source in _passing(sources, blank))


def collection_kind(sources: Sequence[Source]) -> CollectionKind | None:
    sources = [unfiltered(source) for source in sources]
    if sources and isinstance(sources[0], Input) and (declared := _kind_of_type(declared_type(sources[0]))):
        return declared
    kinds = {_kind_of(source) for source in sources if _decides_kind(source)}
    return kinds.pop() if len(kinds) == 1 else None


def _passing(sources: Sequence[Source], blank: str) -> list[Source]:
    """The sources from which no filter takes this blank."""
    return [unfiltered(s) for s in sources if not (isinstance(s, Filtered) and blank in s.blanks)]


def _shows_blank(source: Source, blank: str) -> bool:
    if isinstance(source, ScopedValue) and isinstance(call := source.node, hcl.Call):
        # How modules read a resource that may not exist.
        return call.name == "one" if blank == NULL else call.name == "join" and any(map(is_blank, call.arguments[:1]))
    if isinstance(source, ScopedValue):
        return not source.path and (is_null(source.node) if blank == NULL else text_of(source.node) == "")
    if not isinstance(source, Input) or KEYS in source.path:
        return False
    declared = declared_type(source, keep_optional=True)
    if isinstance(declared, hcl.Call) and declared.name == "optional":
        default = declared.arguments[1] if len(declared.arguments) > 1 else None
        return (default is None or is_null(default)) if blank == NULL else text_of(default) == ""
    return False


def _allows_blank(source: Source, blank: str) -> bool:
    if isinstance(source, ScopedValue):
        is_any_text = blank == EMPTY and is_call(source.node, *_TEXT_FUNCTIONS)
        return is_any_text or (bool(source.path) and source.path[-1] != KEYS)
    if isinstance(source, Input) and source.set_by != "nobody" and KEYS not in source.path:
        nullable = source.module.argument(source.address, "nullable")
        return blank == EMPTY or bool(source.path) or nullable is None or is_true(nullable)
    return isinstance(source, Opaque) or (isinstance(source, Field) and source.is_remote)


def declared_type(source: Input, keep_optional: bool = False) -> hcl.Expression | None:
    """The type that the variable declares for the part in question."""
    declared = source.module.argument(source.address, "type")
    for step in source.path:
        declared = _required(declared)
        if not isinstance(declared, hcl.Call) or len(declared.arguments) != 1 or step == KEYS:
            return None
        inner = declared.arguments[0]
        declared = inner.get(step) if isinstance(inner, hcl.Object) else None if declared.name == "tuple" else inner
    return declared if keep_optional else _required(declared)


def _required(declared: hcl.Expression | None) -> hcl.Expression | None:
    if isinstance(declared, hcl.Call) and declared.name == "optional" and declared.arguments:
        return declared.arguments[0]
    return declared


def _kind_of_type(declared: hcl.Expression | None) -> CollectionKind | None:
    name = declared.name if isinstance(declared, hcl.Call | hcl.Variable) else text_of(declared)
    return _KINDS.get(name or "")


def _decides_kind(source: Source) -> bool:
    if isinstance(source, Input):
        return source.set_by != "nobody" or bool(_kind_of_type(declared_type(source)))
    return not isinstance(source, Decider) and not (isinstance(source, ScopedValue) and is_null(source.node))


def _kind_of(source: Source) -> CollectionKind | None:
    if isinstance(source, Input):
        return _kind_of_type(declared_type(source))
    if not isinstance(source, ScopedValue) or source.path:
        return None
    node = source.node
    if isinstance(node, hcl.Object) or (isinstance(node, hcl.For) and node.key):
        return "map"
    if isinstance(node, hcl.Tuple | hcl.For | hcl.Traversal):
        return "list"
    return _KINDS.get(node.name) if isinstance(node, hcl.Call) else None
