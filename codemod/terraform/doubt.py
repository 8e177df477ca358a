"""Whether the first plan of a new environment knows a value."""

from enum import Flag, auto
from functools import reduce
from operator import or_
from pathlib import Path as Folder

from .. import hcl
from .code import is_null, is_true
from .module import Module
from .names import free_names
from .references import as_reference, is_managed, references
from .repository import Repository, remembered
from .shapes import (
    is_blank_at_times,
)
from .tracing import (
    ANY,
    KEYS,
    NULL,
    Control,
    Field,
    Input,
    Opaque,
    Scope,
    Source,
    Term,
    trace,
    unfiltered,
)

_IMPURE_FUNCTIONS = frozenset({"timestamp", "uuid", "bcrypt"})
_NEVER_NULL = frozenset({"compact", "distinct", "format", "jsonencode", "setunion", "sort", "toset"})
_SECRET_ATTRIBUTES = frozenset({"secret_string", "secret_binary", "plaintext"})
_SECRET_VALUE_TYPES = ("aws_ssm_parameter", "aws_ssm_parameters_by_path", "random_password", "tfe_outputs")


class Doubt(Flag):
    """Why a value may not serve as a key of `for_each` or in a `count`."""

    NONE = 0
    ASSUMED = auto()  # Callers that we cannot see decide.
    UNKNOWN = auto()  # Not known in the first plan of a new environment.
    SENSITIVE = auto()


def doubt_about(repository: Repository, term: Term) -> Doubt:
    key = (doubt_about, term)
    if key not in repository.memory:
        repository.memory[key] = Doubt.UNKNOWN  # What a cycle finds.
        found = Doubt.NONE
        for source in trace(repository, *term):
            found |= _doubt_of_source(repository, unfiltered(source))
        repository.memory[key] = found
    return repository.memory[key]  # type: ignore[return-value]


def _doubt_of_all(repository: Repository, terms: list[Term]) -> Doubt:
    return reduce(or_, (doubt_about(repository, term) for term in terms), Doubt.NONE)


def _doubt_of_source(repository: Repository, source: Source) -> Doubt:
    if isinstance(source, Control):
        return doubt_about(repository, source.term)
    if isinstance(source, Term):
        return _doubt_of_term(repository, source)
    if isinstance(source, Field):
        return _doubt_of_field(repository, source)
    if isinstance(source, Input):
        secret = Doubt.SENSITIVE if is_true(source.module.argument(source.address, "sensitive")) else Doubt.NONE
        return secret | (Doubt.ASSUMED if source.set_by == "unseen caller" else Doubt.NONE)
    assert isinstance(source, Opaque)
    return Doubt.UNKNOWN


def _doubt_of_term(repository: Repository, term: Term) -> Doubt:
    node, scope, _ = term
    if isinstance(node, hcl.For | hcl.Traversal):
        return _doubt_of_all(repository, [Term(node, scope, (KEYS,)), Term(node, scope, (ANY,))])
    parts = [Term(part, scope, ()) for part in _subexpressions(node)]
    if isinstance(node, hcl.Operation):
        neighbours = zip([None, *node.operands], [*node.operands[1:], None], strict=False)
        tested = [any(other and is_null(other) for other in pair) for pair in neighbours]
        doubts = (_doubt_of_nullness if is_tested else doubt_about for is_tested in tested)
        return reduce(or_, (doubt(repository, part) for doubt, part in zip(doubts, parts, strict=True)))
    if isinstance(node, hcl.Call):
        if node.name in ("length", "keys", "one"):
            parts = [part._replace(path=(KEYS,)) for part in parts]
        elif node.name in _IMPURE_FUNCTIONS:
            return Doubt.UNKNOWN
        elif node.name == "nonsensitive":
            return _doubt_of_all(repository, parts) & ~Doubt.SENSITIVE
        elif node.name == "sensitive":
            return _doubt_of_all(repository, parts) | Doubt.SENSITIVE
    return _doubt_of_all(repository, parts)


def _doubt_of_nullness(repository: Repository, term: Term) -> Doubt:
    """Collections, templates and the results of some functions are known not to be null while they are unknown."""
    found = Doubt.NONE
    for source in map(unfiltered, trace(repository, *term)):
        if not isinstance(source, Term) or source.path:
            found |= _doubt_of_source(repository, source)
        elif isinstance(source.node, hcl.Template) or (
            isinstance(source.node, hcl.Call) and source.node.name in _NEVER_NULL
        ):
            found |= doubt_about(repository, source) & ~Doubt.UNKNOWN
        else:
            found |= doubt_about(repository, source._replace(path=(KEYS,)))
    return found


def _subexpressions(node: hcl.Node) -> list[hcl.Expression]:
    children = node.nodes()
    return [e for child in children for e in ([child] if isinstance(child, hcl.Expression) else _subexpressions(child))]


def _doubt_of_field(repository: Repository, field: Field) -> Doubt:
    module, address, path = field
    name = path[0] if path else None
    if name == KEYS:
        return Doubt.NONE
    is_secret = name in _SECRET_ATTRIBUTES or (
        address.split(".")[-2] in _SECRET_VALUE_TYPES and name in ("value", "values", "result")
    )
    found = Doubt.SENSITIVE if is_secret else Doubt.NONE
    if address.startswith("data."):
        return found | _doubt_of_data(repository, module, address)
    configured = module.argument(address, name) if name and is_managed(address) else None
    if configured is None:
        return found | Doubt.UNKNOWN
    scope = Scope(module, module.declared(address))
    if is_blank_at_times(trace(repository, configured, scope), NULL):  # The provider then makes a value up.
        found |= Doubt.UNKNOWN
    return found | doubt_about(repository, Term(configured, scope, path[1:]))


def _doubt_of_data(repository: Repository, module: Module, address: str) -> Doubt:
    """A data source is read in the plan unless it waits for something, or its module does."""
    declaration = module.declared(address)
    assert declaration
    block = declaration.block
    waits = any(is_managed(r.address) and module.declared(r.address) for r in references(block))
    if waits or block.attribute("depends_on"):
        return Doubt.UNKNOWN
    scope = Scope(module, declaration)
    arguments = _doubt_of_all(
        repository, [Term(use, scope, ()) for _, use in free_names(block) if _is_used(use, module)]
    )
    return arguments & ~Doubt.SENSITIVE | _doubt_of_calls(repository, module.folder)


def _is_used(use: hcl.Expression, module: Module) -> bool:
    """False for what only looks like a reference: a provider, or the iterator of a dynamic block."""
    reference = as_reference(use)
    return reference is None or not is_managed(reference.address) or bool(module.declared(reference.address))


@remembered
def _doubt_of_calls(repository: Repository, folder: Folder) -> Doubt:
    found = Doubt.NONE
    for caller, call in repository.calls_above(folder):
        if call.value("depends_on"):
            return Doubt.UNKNOWN
        if repository.has_unseen_callers(caller.folder):
            found = Doubt.ASSUMED
    return Doubt.ASSUMED if repository.has_unseen_callers(folder) else found
