"""What can be said about a value before any plan: whether a first plan knows it, and what shapes it may take."""

from ... import hcl
from ...expressions import Code, as_reference, is_blank, is_call, text_of, unwrap
from ..reading import Codebase
from .tracing import KEYS, NULL, Field, Input, Scope, ScopedValue, Source, ValuePath, origins, trace
from .uncertainty import Uncertainty, uncertainty_of
from .value_types import CollectionKind, can_be_blank, collection_kind, declared_type, is_blank_at_times


class Values:
    """Answers questions about the values of expressions in one scope."""

    def __init__(self, codebase: Codebase, scope: Scope) -> None:
        self.codebase, self.scope = codebase, scope

    def scoped(self, code: Code, path: ValuePath = ()) -> ScopedValue:
        return ScopedValue(code.tree, self.scope, path)

    def sources(self, code: Code, path: ValuePath = ()) -> tuple[Source, ...]:
        return trace(self.codebase, self.scoped(code, path))

    def origins(self, code: Code, path: ValuePath = ()) -> list[Source]:
        return origins(self.codebase, self.scoped(code, path))

    def uncertainty(self, code: Code, path: ValuePath = ()) -> Uncertainty:
        return uncertainty_of(self.codebase, self.scoped(code, path))

    def is_keyable(self, code: Code) -> bool:
        """Whether the value can be a key of `for_each`: every plan knows it, and it is not sensitive."""
        return not self.uncertainty(code) & (Uncertainty.UNKNOWN | Uncertainty.SENSITIVE)

    def is_blank_at_times(self, code: Code, blank: str) -> bool:
        """Whether the code shows a way for the value to be NULL or EMPTY: a default, a caller, a branch."""
        return is_blank_at_times(self.sources(code), blank)

    def can_be(self, code: Code, blank: str, path: ValuePath = ()) -> bool:
        """Whether anything at all lets the value be NULL or EMPTY, including what people and callers pass."""
        return can_be_blank(self.sources(code, path), blank)

    def is_setting(self, code: Code) -> bool:
        """Whether the value is a variable that people may leave null or empty to switch something off."""

        def may_be_blanked(variable: Input) -> bool:
            default = variable.module.argument(variable.address, "default")
            is_optional = variable.set_by == "next caller" and not variable.path and default and is_blank(default)
            return bool(is_optional) or (variable.set_by == "person" and KEYS not in variable.path)

        variables = (source for source in self.sources(code) if isinstance(source, Input))
        return any(map(may_be_blanked, variables)) and self.is_keyable(code)

    def kind(self, code: Code) -> CollectionKind | None:
        """The kind of collection, if it is certain."""
        return collection_kind(self.sources(code))

    def is_list_today(self, code: Code) -> bool:
        """Whether it is a list or a set, going by what is passed where a variable has no type."""
        sources = [source for source in self.sources(code) if not isinstance(source, Input) or declared_type(source)]
        return collection_kind(sources) in ("list", "set")

    def is_uniform(self, code: Code) -> bool:
        """Whether all elements have one type, as `x ? collection : {}` demands. Module instances need not."""
        first = next(iter(self.sources(code)), None)
        if isinstance(first, Input):
            return is_call(declared_type(first), "map", "list", "set")
        return isinstance(first, Field) and not first.is_remote

    def is_string(self, code: Code, path: ValuePath = ()) -> bool:
        sources = self.origins(code, path)
        if sources and isinstance(sources[0], Input) and (declared := declared_type(sources[0])):
            return declared.code == "string"
        return all(
            (isinstance(source, Field) and not source.is_remote and source.path in (("name",), ("id",), ("arn",)))
            or (isinstance(source, ScopedValue) and isinstance(source.node, hcl.Template))
            or (isinstance(source, Input) and source.set_by == "nobody")
            for source in sources
        )

    def cannot_fail(self, condition: Code) -> bool:
        """Whether a condition can be evaluated whatever else holds. `&&` does not short-circuit on older engines."""
        node = unwrap(condition.tree)
        if isinstance(node, hcl.Operation):
            operands, operators = node.operands, ["&&", *node.operators, "&&"]
            return all(
                _is_plain(operand) if {"==", "!="} & {before, after} else self.cannot_fail(Code.of(operand))
                for operand, before, after in zip(operands, operators, operators[1:], strict=False)
            ) and not {"/", "%"} & set(operators)
        if isinstance(node, hcl.Unary):
            return self.cannot_fail(Code.of(node.operand))
        if isinstance(node, hcl.Call) and node.name == "length" and len(node.arguments) == 1:
            return _is_plain(node.arguments[0]) and not self.can_be(Code.of(node.arguments[0]), NULL)
        return _is_plain(node) and not self.is_blank_at_times(Code.of(node), NULL)


def _is_plain(node: hcl.Expression) -> bool:
    """A constant, or a name that always has a value."""
    node = unwrap(node)
    if isinstance(node, hcl.Literal | hcl.Variable) or text_of(node) is not None:
        return True
    reference = as_reference(node)
    if reference:
        return not reference.steps and reference.address.startswith(("var.", "local."))
    return node.code in ("each.key", "each.value", "count.index", "terraform.workspace")
