"""What can be said about a value before any plan: whether a first plan knows it, and what shapes it may take."""

from .. import hcl
from .code import parsed, text_of, unwrap
from .doubt import (
    Doubt,
    doubt_about,
)
from .references import as_reference
from .repository import Repository
from .shapes import (
    Kind,
    can_be_blank,
    collection_kind,
    declared_type,
    is_blank_at_times,
)
from .tracing import (
    KEYS,
    NULL,
    Control,
    Field,
    Input,
    Path,
    Scope,
    Source,
    Term,
    trace,
    unfiltered,
)


class Knowledge:
    """Answers questions about code in one scope."""

    def __init__(self, repository: Repository, scope: Scope) -> None:
        self.repository, self.scope = repository, scope

    def looping(self, key_name: str | None, value_name: str, collection: str) -> "Knowledge":
        return Knowledge(self.repository, self.scope.looping(key_name, value_name, parsed(collection)))

    def sources(self, code: str, path: Path = ()) -> tuple[Source, ...]:
        return trace(self.repository, parsed(code), self.scope, path)

    def doubt(self, code: str, path: Path = ()) -> Doubt:
        return doubt_about(self.repository, Term(parsed(code), self.scope, path))

    def is_keyable(self, code: str, path: Path = ()) -> bool:
        return not self.doubt(code, path) & (Doubt.UNKNOWN | Doubt.SENSITIVE)

    def is_blank_at_times(self, code: str, blank: str, path: Path = ()) -> bool:
        """Whether the code shows a way for the value to be NULL or EMPTY: a default, a caller, a branch."""
        return is_blank_at_times(self.sources(code, path), blank)

    def can_be(self, code: str, blank: str, path: Path = ()) -> bool:
        """Whether anything at all lets the value be NULL or EMPTY, including what people and callers pass."""
        return can_be_blank(self.sources(code, path), blank)

    def is_setting(self, code: str) -> bool:
        """Whether the value is just what a person passes in, with no default that shows it is meant to be set."""
        inputs = [s for s in self.sources(code) if isinstance(s, Input) and s.set_by == "person" and KEYS not in s.path]
        is_passed = any(s.path or not text_of(s.module.argument(s.address, "default")) for s in inputs)
        return is_passed and not isinstance(parsed(code), hcl.Conditional) and not self.doubt(code)

    def kind(self, code: str) -> Kind | None:
        """The kind of collection, if it is certain."""
        return collection_kind(self.sources(code))

    def is_uniform(self, code: str) -> bool:
        """Whether all elements have one type, so that a conditional can pair the collection with an empty one."""
        first = next(iter(self.sources(code)), None)
        declared = declared_type(first) if isinstance(first, Input) else None
        return (isinstance(declared, hcl.Call) and declared.name in ("map", "list", "set")) or isinstance(first, Field)

    def is_string(self, code: str, path: Path = ()) -> bool:
        sources = [source for source in map(unfiltered, self.sources(code, path)) if not isinstance(source, Control)]
        if sources and isinstance(sources[0], Input) and (declared := declared_type(sources[0])):
            return declared.code == "string"
        return all(
            (isinstance(source, Field) and source.path in (("name",), ("id",), ("arn",)))
            or (isinstance(source, Term) and isinstance(source.node, hcl.Template))
            or (isinstance(source, Input) and source.set_by == "nobody")
            for source in sources
        )

    def is_zero_or_one(self, code: str) -> bool:
        sources = [source for source in map(unfiltered, self.sources(code)) if not isinstance(source, Control)]
        return bool(sources) and all(isinstance(s, Term) and s.node.code in ("0", "1") for s in sources)

    def cannot_fail(self, condition: str) -> bool:
        """Whether a condition can be evaluated whatever else holds. `&&` does not short-circuit on older engines."""
        node = unwrap(parsed(condition))
        if isinstance(node, hcl.Operation):
            operands, operators = node.operands, ["&&", *node.operators, "&&"]
            return all(
                _is_plain(operand) if {"==", "!="} & {before, after} else self.cannot_fail(operand.code)
                for operand, before, after in zip(operands, operators, operators[1:], strict=False)
            ) and not {"/", "%"} & set(operators)
        if isinstance(node, hcl.Unary):
            return self.cannot_fail(node.operand.code)
        if isinstance(node, hcl.Call) and node.name == "length" and len(node.arguments) == 1:
            return _is_plain(node.arguments[0]) and not self.can_be(node.arguments[0].code, NULL)
        return _is_plain(node) and not self.is_blank_at_times(node.code, NULL)


def _is_plain(node: hcl.Expression) -> bool:
    """A constant, or a name that always has a value."""
    node = unwrap(node)
    if isinstance(node, hcl.Literal | hcl.Variable) or text_of(node) is not None:
        return True
    reference = as_reference(node)
    if reference:
        return not reference.steps and reference.address.startswith(("var.", "local."))
    return node.code in ("each.key", "each.value", "count.index", "terraform.workspace")
