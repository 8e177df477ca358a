"""What can be said about a value before any plan: whether a first plan knows it, and what shapes it may take."""

from enum import Flag, auto
from functools import reduce
from operator import or_
from pathlib import Path as Folder
from typing import Literal

from .. import hcl
from .code import free_names, is_blank, is_null, is_true, parsed, text_of, unwrap
from .module import Module
from .references import as_reference, is_managed, references
from .repository import Repository, remembered
from .tracing import (
    ANY,
    EMPTY,
    KEYS,
    NULL,
    Control,
    Field,
    Filtered,
    Input,
    Opaque,
    Path,
    Scope,
    Source,
    Term,
    trace,
    unfiltered,
)

Kind = Literal["list", "set", "map"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("list", "tuple", "tolist", "concat", "compact", "distinct", "flatten", "keys", "values"), "list"),
    **dict.fromkeys(("range", "sort", "split", "formatlist", "slice", "coalescelist"), "list"),
    **dict.fromkeys(("set", "toset", "setunion", "setsubtract", "setintersection", "fileset"), "set"),
    **dict.fromkeys(("map", "object", "tomap", "merge", "zipmap", "transpose"), "map"),
}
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


class Knowledge:
    """Answers questions about code in one scope."""

    def __init__(self, repository: Repository, scope: Scope) -> None:
        self.repository, self.scope = repository, scope

    def looping(self, key_name: str | None, value_name: str, collection: str) -> "Knowledge":
        return Knowledge(self.repository, self.scope.looping(key_name, value_name, parsed(collection)))

    def sources(self, code: str, path: Path = ()) -> tuple[Source, ...]:
        return trace(self.repository, parsed(code), self.scope, path)

    def doubt(self, code: str, path: Path = ()) -> Doubt:
        return _doubt(self.repository, Term(parsed(code), self.scope, path))

    def is_keyable(self, code: str, path: Path = ()) -> bool:
        return not self.doubt(code, path) & (Doubt.UNKNOWN | Doubt.SENSITIVE)

    def is_blank_at_times(self, code: str, blank: str, path: Path = ()) -> bool:
        """Whether the code shows a way for the value to be NULL or EMPTY: a default, a caller, a branch."""
        return any(_shows_blank(source, blank) for source in self._unfiltered(code, blank, path))

    def can_be(self, code: str, blank: str, path: Path = ()) -> bool:
        """Whether anything at all lets the value be NULL or EMPTY, including what people and callers pass."""
        return any(_shows_blank(s, blank) or _allows_blank(s, blank) for s in self._unfiltered(code, blank, path))

    def is_setting(self, code: str) -> bool:
        """Whether the value is just what a person passes in, with no default that shows it is meant to be set."""
        inputs = [s for s in self.sources(code) if isinstance(s, Input) and s.set_by == "person" and KEYS not in s.path]
        is_passed = any(s.path or not text_of(s.module.argument(s.address, "default")) for s in inputs)
        return is_passed and not isinstance(parsed(code), hcl.Conditional) and not self.doubt(code)

    def _unfiltered(self, code: str, blank: str, path: Path) -> list[Source]:
        sources = self.sources(code, path)
        return [unfiltered(s) for s in sources if not (isinstance(s, Filtered) and blank in s.blanks)]

    def kind(self, code: str) -> Kind | None:
        """The kind of collection, if it is certain."""
        sources = [unfiltered(source) for source in self.sources(code)]
        if sources and isinstance(sources[0], Input) and (declared := _kind_of_type(_declared_type(sources[0]))):
            return declared
        kinds = {_kind_of(source) for source in sources if _decides_kind(source)}
        return kinds.pop() if len(kinds) == 1 else None

    def is_uniform(self, code: str) -> bool:
        """Whether all elements have one type, so that a conditional can pair the collection with an empty one."""
        first = next(iter(self.sources(code)), None)
        declared = _declared_type(first) if isinstance(first, Input) else None
        return (isinstance(declared, hcl.Call) and declared.name in ("map", "list", "set")) or isinstance(first, Field)

    def is_string(self, code: str, path: Path = ()) -> bool:
        sources = [source for source in map(unfiltered, self.sources(code, path)) if not isinstance(source, Control)]
        if sources and isinstance(sources[0], Input) and (declared := _declared_type(sources[0])):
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


def _doubt(repository: Repository, term: Term) -> Doubt:
    key = (_doubt, term)
    if key not in repository.memory:
        repository.memory[key] = Doubt.UNKNOWN  # What a cycle finds.
        found = Doubt.NONE
        for source in trace(repository, *term):
            found |= _doubt_of_source(repository, unfiltered(source))
        repository.memory[key] = found
    return repository.memory[key]  # type: ignore[return-value]


def _doubt_of_all(repository: Repository, terms: list[Term]) -> Doubt:
    return reduce(or_, (_doubt(repository, term) for term in terms), Doubt.NONE)


def _doubt_of_source(repository: Repository, source: Source) -> Doubt:
    if isinstance(source, Control):
        return _doubt(repository, source.term)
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
        doubts = (_doubt_of_nullness if is_tested else _doubt for is_tested in tested)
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
            found |= _doubt(repository, source) & ~Doubt.UNKNOWN
        else:
            found |= _doubt(repository, source._replace(path=(KEYS,)))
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
    knowledge = Knowledge(repository, Scope(module, module.declared(address)))
    if knowledge.is_blank_at_times(configured.code, NULL):  # The provider then makes a value up.
        found |= Doubt.UNKNOWN
    return found | _doubt(repository, Term(configured, knowledge.scope, path[1:]))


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


def _shows_blank(source: Source, blank: str) -> bool:
    if isinstance(source, Term) and isinstance(call := source.node, hcl.Call):
        # How modules read a resource that may not exist.
        return call.name == "one" if blank == NULL else call.name == "join" and any(map(is_blank, call.arguments[:1]))
    if isinstance(source, Term):
        return not source.path and (is_null(source.node) if blank == NULL else text_of(source.node) == "")
    if not isinstance(source, Input) or KEYS in source.path:
        return False
    declared = _declared_type(source, keep_optional=True)
    if isinstance(declared, hcl.Call) and declared.name == "optional":
        default = declared.arguments[1] if len(declared.arguments) > 1 else None
        return (default is None or is_null(default)) if blank == NULL else text_of(default) == ""
    return False


def _allows_blank(source: Source, blank: str) -> bool:
    if isinstance(source, Term):
        return bool(source.path) and source.path[-1] != KEYS
    if isinstance(source, Input) and source.set_by != "nobody" and KEYS not in source.path:
        nullable = source.module.argument(source.address, "nullable")
        return blank == EMPTY or bool(source.path) or nullable is None or is_true(nullable)
    return isinstance(source, Opaque)


def _declared_type(source: Input, keep_optional: bool = False) -> hcl.Expression | None:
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


def _kind_of_type(declared: hcl.Expression | None) -> Kind | None:
    name = declared.name if isinstance(declared, hcl.Call | hcl.Variable) else text_of(declared)
    return _KINDS.get(name or "")


def _decides_kind(source: Source) -> bool:
    if isinstance(source, Input):
        return source.set_by != "nobody" or bool(_kind_of_type(_declared_type(source)))
    return not isinstance(source, Control) and not (isinstance(source, Term) and is_null(source.node))


def _kind_of(source: Source) -> Kind | None:
    if isinstance(source, Input):
        return _kind_of_type(_declared_type(source))
    if not isinstance(source, Term) or source.path:
        return None
    node = source.node
    if isinstance(node, hcl.Object) or (isinstance(node, hcl.For) and node.key):
        return "map"
    if isinstance(node, hcl.Tuple | hcl.For | hcl.Traversal):
        return "list"
    return _KINDS.get(node.name) if isinstance(node, hcl.Call) else None
