"""Whether every plan knows a value: the first of a new environment, and those that follow."""

from enum import Flag, auto
from functools import reduce
from operator import or_
from pathlib import Path

from ... import hcl
from ...expressions import (
    Code,
    as_reference,
    fingerprint,
    free_names,
    is_call,
    is_managed,
    is_null,
    is_true,
    references,
    unwrap,
    uses,
)
from ...graphs import reachable
from ..reading import Codebase, Module, in_a_cycle, remembered
from .dependencies import readers, upstream
from .tracing import (
    ANY,
    KEYS,
    NULL,
    Decider,
    Field,
    Input,
    Opaque,
    Scope,
    ScopedValue,
    Source,
    ValuePath,
    trace,
    unfiltered,
)
from .value_types import is_blank_at_times

_IMPURE_FUNCTIONS = frozenset({"timestamp", "uuid", "bcrypt"})
_NEVER_NULL = frozenset({"compact", "distinct", "format", "jsonencode", "setunion", "sort", "toset"})
# What these types give is sensitive: all of it, or the attributes listed.
_SECRET_PROVIDERS = ("sops_", "vault_", "onepassword_", "doppler_", "infisical_", "hcp_vault_secrets_")
_SECRET_ATTRIBUTES = frozenset({"secret_string", "secret_binary", "plaintext", "secret_data", "password"})
_SECRET_VALUE_TYPES = (
    *("aws_ssm_parameter", "aws_ssm_parameters_by_path", "azurerm_key_vault_secret", "kubernetes_secret"),
    *("kubernetes_secret_v1", "random_password", "tfe_outputs"),
)
# A computed attribute of one of these names turns unknown only when its resource is replaced.
_IDENTIFIERS = frozenset({"id", "arn", "name", "unique_id", "bucket", "key_id"})


class Uncertainty(Flag):
    """Why a value may not serve as a key of `for_each` or in a `count`."""

    NONE = 0
    ASSUMED = auto()  # Callers decide: those that we cannot see, and whoever calls the module next.
    UNKNOWN = auto()  # Not known in the first plan of a new environment.
    LATE = auto()  # A later plan may not know it either, although it has not changed.
    SENSITIVE = auto()


_READ_LATE = Uncertainty.UNKNOWN | Uncertainty.LATE


def uncertainty_of(codebase: Codebase, scoped: ScopedValue) -> Uncertainty:
    return _uncertainty(codebase, scoped, False)


def is_sensitive(codebase: Codebase, scoped: ScopedValue) -> bool:
    """The SENSITIVE flag alone, which takes far less reading than the others."""
    return bool(_uncertainty(codebase, scoped, True) & Uncertainty.SENSITIVE)


@in_a_cycle(Uncertainty.UNKNOWN)
def _uncertainty(codebase: Codebase, scoped: ScopedValue, only_sensitive: bool) -> Uncertainty:
    assessor = _Assessor(codebase, only_sensitive)
    found = reduce(or_, map(assessor.of_source, map(unfiltered, trace(codebase, scoped))), Uncertainty.NONE)
    if not only_sensitive and found & (Uncertainty.UNKNOWN | Uncertainty.ASSUMED) and _is_known_by_use(scoped):
        found &= Uncertainty.SENSITIVE
    return found


class _Assessor:
    """Gives the uncertainty of each kind of source. With `only_sensitive`, the other flags may be wrong."""

    def __init__(self, codebase: Codebase, only_sensitive: bool) -> None:
        self.codebase, self.only_sensitive = codebase, only_sensitive

    def of_value(self, scoped: ScopedValue) -> Uncertainty:
        return _uncertainty(self.codebase, scoped, self.only_sensitive)

    def of_all(self, scoped_values: list[ScopedValue]) -> Uncertainty:
        return reduce(or_, map(self.of_value, scoped_values), Uncertainty.NONE)

    def of_source(self, source: Source) -> Uncertainty:
        if isinstance(source, Decider):
            return Uncertainty.SENSITIVE if source.hides else self.of_value(source.scoped)
        if isinstance(source, ScopedValue):
            return self.of_expression(source)
        if isinstance(source, Field):
            return self.of_field(source)
        if isinstance(source, Input):
            is_passed = source.set_by != "nobody" and _has_callers(self.codebase, source.module.folder)
            found = Uncertainty.ASSUMED if is_passed else Uncertainty.NONE
            is_marked = is_true(source.module.argument(source.address, "sensitive"))
            return found | Uncertainty.SENSITIVE if is_marked else found
        assert isinstance(source, Opaque)
        return Uncertainty.UNKNOWN

    def of_expression(self, scoped: ScopedValue) -> Uncertainty:
        node, scope, _ = scoped
        if isinstance(node, hcl.For | hcl.Traversal):
            return self.of_all([ScopedValue(node, scope, (KEYS,)), ScopedValue(node, scope, (ANY,))])
        parts = [ScopedValue(part, scope) for part in _subexpressions(node)]
        if isinstance(node, hcl.Operation):
            neighbours = zip([None, *node.operands], [*node.operands[1:], None], strict=False)
            tested = [any(other and is_null(other) for other in pair) for pair in neighbours]
            judges = (self.of_nullness if is_tested else self.of_value for is_tested in tested)
            return reduce(or_, (judge(part) for judge, part in zip(judges, parts, strict=True)))
        if isinstance(node, hcl.Call):
            if node.name in ("length", "keys", "one"):
                parts = [part._replace(path=(KEYS,)) for part in parts]
            elif node.name in _IMPURE_FUNCTIONS:
                return _READ_LATE
            elif node.name == "nonsensitive":
                return self.of_all(parts) & ~Uncertainty.SENSITIVE
            elif node.name == "sensitive":
                return self.of_all(parts) | Uncertainty.SENSITIVE
        return self.of_all(parts)

    def of_nullness(self, scoped: ScopedValue) -> Uncertainty:
        """The uncertainty of `value == null`. An unknown collection or template is still known not to be null."""
        found = Uncertainty.NONE
        for source in map(unfiltered, trace(self.codebase, scoped)):
            if not isinstance(source, ScopedValue) or source.path:
                found |= self.of_source(source)
            elif isinstance(source.node, hcl.Template) or is_call(source.node, *_NEVER_NULL):
                found |= self.of_value(source) & ~_READ_LATE
            else:
                found |= self.of_value(source._replace(path=(KEYS,)))
        return found

    def of_field(self, field: Field) -> Uncertainty:
        name = field.path[0] if field.path else None
        if name == KEYS:
            return Uncertainty.NONE
        if field.is_remote:  # With depends_on, whatever data sources it has are read late.
            waits = field.scope.module.argument(field.address, "depends_on")
            return Uncertainty.UNKNOWN | Uncertainty.ASSUMED if waits else Uncertainty.UNKNOWN
        found = Uncertainty.SENSITIVE if _is_secret(field.type.removeprefix("data."), name) else Uncertainty.NONE
        configured = field.configured(name, field.path[1:]) if name else None
        if configured is None and not is_managed(field.address):
            return found | self.of_data(field.scope)
        if configured is None:
            is_steady = name in _IDENTIFIERS or not name or field.type.startswith("random_")
            return found | (Uncertainty.UNKNOWN if is_steady else _READ_LATE)
        may_be_null = is_blank_at_times(trace(self.codebase, configured._replace(path=())), NULL)
        if may_be_null:  # The provider then makes a value up.
            found |= Uncertainty.UNKNOWN if is_managed(field.address) else self.of_data(field.scope)
        found |= self.of_value(configured)
        # A name that is read late replaces the resource itself, with or without the migration. So it adds no risk.
        return found & ~Uncertainty.LATE if name == "name" and is_managed(field.address) else found

    def of_data(self, scope: Scope) -> Uncertainty:
        """The uncertainty of a data source. It is read during the plan unless it or its module waits for something."""
        if self.only_sensitive:
            return Uncertainty.NONE
        module, data = scope.module, scope.owner
        assert data
        awaited = [reference.address for reference in data.references()]
        if data.block.blocks("lifecycle"):  # With a precondition or postcondition it waits for everything upstream.
            awaited = [a for a in upstream(module, awaited) if is_managed(a) or a.startswith("module.")]
        else:
            awaited = list(filter(is_managed, awaited))
        if data.value("depends_on") or any(map(module.declared, awaited)):
            return _READ_LATE
        names = (use for part in data.parts for _, use in free_names(part.block))
        uses = [ScopedValue(use, scope) for use in names if _is_real_reference(use, module)]
        found = self.of_all(uses) & ~Uncertainty.SENSITIVE | _of_calls(self.codebase, module.folder)
        if _has_callers(self.codebase, scope.route[0].caller.folder if scope.route else module.folder):
            found |= Uncertainty.ASSUMED  # The next caller may add a depends_on.
        return found | _READ_LATE if found & Uncertainty.UNKNOWN else found


def _subexpressions(node: hcl.Node) -> list[hcl.Expression]:
    children = node.nodes()
    return [e for child in children for e in ([child] if isinstance(child, hcl.Expression) else _subexpressions(child))]


def _is_secret(type: str, attribute: str | None) -> bool:
    if type in _SECRET_VALUE_TYPES:
        return attribute in ("value", "values", "result", "data", None)
    return type.startswith(_SECRET_PROVIDERS) or attribute in _SECRET_ATTRIBUTES


def _is_real_reference(use: hcl.Expression, module: Module) -> bool:
    """Whether a name stands for a value. A provider, or a dynamic block's iterator, only looks like a resource."""
    reference = as_reference(use)
    return reference is None or not is_managed(reference.address) or bool(module.declared(reference.address))


@remembered
def _of_calls(codebase: Codebase, folder: Path) -> Uncertainty:
    """Whether a depends_on on a call above the module makes Terraform read its data sources late."""
    is_example = codebase.is_never_deployed
    for caller, call in codebase.calls_above(folder):
        if call.value("depends_on") and (is_example(folder) or not is_example(caller.folder)):
            return _READ_LATE
    return Uncertainty.NONE


def _has_callers(codebase: Codebase, folder: Path) -> bool:
    return bool(codebase.calls_to(folder)) or codebase.has_unseen_callers(folder)


def _is_known_by_use(scoped: ScopedValue) -> bool:
    """Whether a `count` or `for_each` of the module already uses the value. Every plan must then know it."""
    module = scoped.scope.module
    first = next(references(scoped.node), None)
    if first is None or is_managed(first.address):
        return False
    if scoped.scope.bindings or uses(Code.of(scoped.node), "each", "count"):
        return False
    wanted = fingerprint(scoped.node)
    starts: list[tuple[hcl.Expression, ValuePath]] = [
        (unwrap(value), path)
        for block in readers(module, first.address, lambda block: "count" in block.text or "for_each" in block.text)
        for name, path in (("count", ()), ("for_each", (KEYS,)))
        if block.type in ("resource", "data", "module") and (value := block.value(name))
    ]
    known = reachable(starts, lambda part: _known_parts(module, *part))
    return any(fingerprint(node) == wanted and path in ((), scoped.path) for node, path in known)


def _known_parts(module: Module, node: hcl.Expression, path: ValuePath) -> list[tuple[hcl.Expression, ValuePath]]:
    """What is known if the part of `node` at `path` is."""
    parts: list[tuple[hcl.Expression, ValuePath]] = []
    match node:
        case hcl.Conditional():
            parts = [(node.condition, ())]
        case hcl.Unary():
            parts = [(node.operand, ())]
        case hcl.Operation() if not any(map(is_null, node.operands)):  # An unknown value can be known not to be null.
            parts = [(operand, ()) for operand in node.operands]
        case hcl.For():
            parts = [(node.collection, (KEYS,))]
        case hcl.Call(name="length" | "keys", arguments=[collection]):
            parts = [(collection, (KEYS,))]
        case hcl.Call(name="toset" | "compact" | "distinct", arguments=[collection]):
            parts = [(collection, ())]
        case hcl.Call(name="concat" | "merge") if not node.expands:
            parts = [(argument, path) for argument in node.arguments]
        case hcl.Traversal() if value := module.local_behind(node):
            parts = [(value, path)]
    return [(unwrap(part), inner) for part, inner in parts]
