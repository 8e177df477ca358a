"""Which principals or policies an expression may name. Text is in lower case, as IAM tells no cases apart."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .. import hcl
from ..expressions import as_reference, descendants, fingerprint, free_names, is_blank, is_call, is_null, unwrap
from ..terraform.analysis import format_as_template, readers, repetition_of, trace
from ..terraform.analysis.tracing import ANY, Decider, Field, Input, Scope, ScopedValue, Source, ValuePath, unfiltered
from ..terraform.reading import Codebase, Declaration, Module, remembered
from .catalog import MANAGED_POLICY, PRINCIPAL_TYPES

_DEEPEST = 8  # How many templates and attributes deep a name is followed
_LOOKUP_ARGUMENTS = {"data.aws_iam_role": "name", "data.aws_iam_user": "user_name", "data.aws_iam_group": "group_name"}
_NAMED_TYPES = frozenset({*PRINCIPAL_TYPES, MANAGED_POLICY})


class BlockInstance(NamedTuple):
    """One instance of a resource, a data source or a module call."""

    folder: Path
    address: str
    key: str  # ANY if it may be any of several, and empty if the block has one instance at most


class ResourceName(NamedTuple):
    """The name or ARN of a principal or policy in the code, or a value that another resource makes up."""

    instance: tuple[BlockInstance, ...]  # The module calls that the value came through, and last the resource
    attribute: ValuePath = ()  # Empty for a principal or policy, whose attributes all name the same thing
    spelled: "frozenset[IamName]" = frozenset()  # Its `name`, and the outputs through which other roots read it

    @property
    def folder(self) -> Path:
        return self.instance[-1].folder

    @property
    def address(self) -> str:
        return self.instance[-1].address

    @property
    def type(self) -> str:
        return self.address.rpartition(".")[0]

    @property
    def is_principal_or_policy(self) -> bool:
        return self.type in _NAMED_TYPES

    @property
    def is_one_object(self) -> bool:
        return all(level.key != ANY for level in self.instance)


class Unknown(NamedTuple):
    """A name that the code does not show, and that may be any text.

    Two with the same place, code and path are the same text. One without a place is not known to equal anything.
    """

    place: tuple[Path | BlockInstance, ...] = ()  # The module's folder, and the calls that lead to it
    code: str = ""  # An address, or an expression that is not followed
    path: ValuePath = ()


class RemoteOutput(NamedTuple):
    """An output of another root, read through terraform_remote_state."""

    top: Path  # Outputs have common names, so they are compared within one codebase only.
    name: str


class NameTemplate(NamedTuple):
    """A name with holes in it, such as `"${var.env}-deploy"`. Each hole is the set of names that may fill it."""

    parts: "tuple[str | frozenset[IamName], ...]"


IamName = str | NameTemplate | Unknown | ResourceName | RemoteOutput
IamNames = frozenset[IamName]
ANYTHING: IamNames = frozenset({Unknown()})
_Case = Callable[[str], str]


def names_of(codebase: Codebase, scoped: ScopedValue, after_edits: bool = False) -> IamNames:
    """The names that a value may have as the code stands, in lower case.

    With `after_edits`, they include what it may be once its variables and locals have other values.
    """
    return _names(codebase, scoped, after_edits, str.lower, _DEEPEST)


def names_as_written(codebase: Codebase, scoped: ScopedValue) -> IamNames:
    """Like `names_of`, but in the case that the code uses. These names are for showing, not for comparing."""
    return _names(codebase, scoped, False, str, _DEEPEST)


def policy_named(name: IamName) -> str | NameTemplate:
    """The ARN of the policy with this name, in whichever account and under whichever path."""
    return _joined(["arn:", ANYTHING, "/", frozenset({name})])


def is_found_by_name(name: IamName) -> bool:
    """Whether the name is an ARN that `policy_named` made, as for a data source that finds a policy by its name."""
    return isinstance(name, NameTemplate) and name.parts[:2] == ("arn:", ANYTHING) and str(name.parts[2])[:1] == "/"


@remembered
def _names(codebase: Codebase, scoped: ScopedValue, after_edits: bool, in_case: _Case, depth: int) -> IamNames:
    if not depth:
        return ANYTHING
    speller = _Speller(codebase, after_edits, in_case, depth - 1)
    sources = [unfiltered(source) for source in trace(codebase, scoped)]
    found = {name for source in sources for name in speller.of_source(source)} - {""}
    if (not sources and not scoped.path) or (after_edits and _is_input(scoped, sources)):
        found.add(_unknown(scoped.scope, fingerprint(scoped.node)))
    return frozenset(found)


def _is_input(scoped: ScopedValue, sources: list[Source]) -> bool:
    """Whether someone can change the value without editing the block that it stands in."""
    written = [source for source in sources if isinstance(source, ScopedValue)]
    is_element = bool(scoped.path or scoped.scope.bindings) and any(text.node is not scoped.node for text in written)
    is_written_elsewhere = any(text.scope.owner != scoped.scope.owner for text in written)
    return is_element or is_written_elsewhere or _passes_on_a_local(scoped.node, scoped.scope)


def _passes_on_a_local(node: hcl.Node, scope: Scope) -> bool:
    """Whether a local is the value, and not just a condition, an index or a hole of a template."""
    match node := unwrap(node) if isinstance(node, hcl.Expression) else node:
        case hcl.Template() | hcl.Call(name="format" | "join"):
            return False
        case hcl.Conditional():
            return _passes_on_a_local(node.if_true, scope) or _passes_on_a_local(node.if_false, scope)
        case hcl.For():
            return _passes_on_a_local(node.value, scope.looping(node.key_name, node.value_name, node.collection))
        case hcl.Variable(name=name):
            loop = next((binding for binding in scope.bindings if binding.name == name), None)
            collection = scope.owner.value("for_each") if name == "each" and scope.owner else None
            if loop:
                return _passes_on_a_local(loop.collection, loop.scope)
            return collection is not None and _passes_on_a_local(collection, scope.within(None))
        case hcl.Traversal():
            reference = as_reference(node)
            return bool(reference and reference.address.startswith("local.")) or _passes_on_a_local(node.source, scope)
    return any(_passes_on_a_local(child, scope) for child in node.nodes())


def _unknown(scope: Scope, code: str) -> Unknown:
    return Unknown((scope.module.folder, *_calls_to(scope)), code)


def _calls_to(scope: Scope) -> tuple[BlockInstance, ...]:
    """The instance of each call that led to the scope, outermost first."""
    above = scope.entered
    if not above or not above.scope.owner:
        return ()
    return (*_calls_to(above.scope), _instance(above.scope.module, above.scope.owner, above.key))


def _instance(module: Module, block: Declaration, key: str) -> BlockInstance:
    return BlockInstance(module.folder, block.address, key if repetition_of(block).is_many else "")


class _Speller(NamedTuple):
    """Turns the sources of one trace into names."""

    codebase: Codebase
    after_edits: bool
    in_case: _Case
    depth: int

    def follow(self, scoped: ScopedValue | None, in_case: _Case | None = None) -> IamNames:
        if not scoped:
            return frozenset()
        return _names(self.codebase, scoped, self.after_edits, in_case or self.in_case, self.depth)

    def of_source(self, source: Source) -> Iterable[IamName]:
        if isinstance(source, Decider):
            return ()
        if isinstance(source, Input):
            is_open = self.after_edits or not source.is_in_view
            return [Unknown((source.module.folder,), source.address, source.path)] if is_open else ()
        if isinstance(source, Field):
            return self.of_field(source)
        return self.of_expression(source) if isinstance(source, ScopedValue) else ANYTHING

    def of_expression(self, scoped: ScopedValue) -> Iterable[IamName]:
        node, scope, path = scoped
        if is_null(node) or is_call(node, "one"):  # The trace gives the element of `one` as another source.
            return ()
        match node:
            case hcl.Name():  # The key of an object, written without quotes
                return [self.in_case(node.name)]
            case hcl.Call(name="join", arguments=[separator, elements]) if is_blank(separator):
                return self.follow(ScopedValue(elements, scope, (ANY,)))
            case hcl.Call(name="join", arguments=[separator, hcl.Tuple(elements=[first, *others])]):
                joined = [first, *(part for other in others for part in (separator, other))]
                return [_joined(hole for part in joined for hole in self.holes_for(part, scope))]
            case hcl.Call(name="lower" | "upper", arguments=[same]) if self.in_case is str:
                return self.follow(ScopedValue(same, scope, path), str.lower if node.name == "lower" else str.upper)
            case hcl.Call(name="lower" | "upper" | "tostring" | "nonsensitive" | "sensitive", arguments=[same]):
                return self.follow(ScopedValue(same, scope, path))
            case hcl.Call(name="format"):
                node = format_as_template(node) or node
        if isinstance(node, hcl.Template):
            return () if path else [self.of_template(node, scope)]  # Only `flatten` looks for elements in a string.
        # Such as split("/", role.arn)[1]: whichever resources went in may come out.
        parts = [ScopedValue(child, scope) for child in node.nodes() if isinstance(child, hcl.Expression)]
        inside = [name for part in parts for name in self.follow(part) if isinstance(name, ResourceName)]
        return [_unknown(scope, fingerprint(node)), *inside]

    def of_field(self, field: Field) -> Iterable[IamName]:
        scope, attribute, rest = field.scope, field.path[0] if field.path else "", field.path[1:]
        assert scope.owner
        instance = (*_calls_to(scope), _instance(scope.module, scope.owner, field.key))
        if field.type in _NAMED_TYPES:
            outputs = _root_outputs(self.codebase, scope.module, field.address)
            return [ResourceName(instance, (), self.follow(field.configured("name")) | outputs)]
        unknown = Unknown(instance, field.address, field.path)
        if field.type == "data.terraform_remote_state" and (output := _remote_output(field.path)):
            return [RemoteOutput(self.codebase.top, output.lower()), unknown]
        if configured := field.configured(_LOOKUP_ARGUMENTS.get(field.type, attribute), rest):
            return self.follow(configured)
        if field.type == f"data.{MANAGED_POLICY}" and (names := self.follow(field.configured("name"))):
            return map(policy_named, names)
        if field.type == "terraform_data" and attribute == "output":
            return self.follow(field.configured("input", rest))
        return [unknown if field.type.startswith("data.") else ResourceName(instance, field.path)]

    def of_template(self, node: hcl.Template, scope: Scope) -> IamName:
        parts: list[str | IamNames] = []
        for part in node.parts:
            if isinstance(part, hcl.Text):
                parts.append(self.in_case(part.value))
            else:
                parts += self.holes_for(part.expression if isinstance(part, hcl.Interpolation) else part, scope)
        return _joined(parts)

    def holes_for(self, node: hcl.Node, scope: Scope) -> list[IamNames]:
        """The holes that stand for one part of a name. That is usually one, with the names that the part may have.

        Equal holes count as equal text. But `var.map[var.a]` and `var.map[var.b]` pick from the same names, and so do
        any two turns of a loop. So with `after_edits` the hole for a pick is its code, and in a loop it is anything.
        """
        as_code = frozenset({_unknown(scope, fingerprint(node) if isinstance(node, hcl.Expression) else node.code)})
        names = self.follow(ScopedValue(node, scope)) if isinstance(node, hcl.Expression) else as_code
        if not self.after_edits:
            return [names]
        is_looped = any(name == binding.name for name, _ in free_names(node) for binding in scope.bindings)
        is_picked = any(isinstance(inner, hcl.Conditional | hcl.Call | hcl.Index) for inner in descendants(node))
        if not is_looped and not is_picked:
            return [names]
        pick = ANYTHING if is_looped else as_code
        # A name that is made from resources is taken to differ from others, so those must stay in view.
        return [pick, names, pick] if all(isinstance(name, ResourceName) for name in names) else [pick]


@remembered
def _root_outputs(codebase: Codebase, module: Module, address: str) -> IamNames:
    """The outputs through which other roots can read the resource."""
    users = {user.type for user in module.mentions(address)}
    if "output" not in users and not ("locals" in users and any(module.blocks("output", "local"))):
        return frozenset()
    outputs = [] if codebase.calls_to(module.folder) else readers(module, address, lambda user: user.type == "output")
    return frozenset(RemoteOutput(codebase.top, label.lower()) for output in outputs for label in output.labels)


def _remote_output(path: ValuePath) -> str | None:
    """The name of the output that a path into `terraform_remote_state` reads, or None.

    Before Terraform 0.12, outputs were attributes of the data source itself.
    """
    match path:
        case ("outputs", name, *_):
            return name
        case (name, *_) if name not in ("outputs", "backend", "config", "defaults", "workspace", ANY):
            return name
    return None


def _joined(parts: Iterable[str | IamNames]) -> str | NameTemplate:
    """Joins texts and holes into one name. A hole that only one text or template can fill is replaced by that."""
    joined: list[str | IamNames] = []
    for part in parts:
        only = next(iter(part)) if isinstance(part, frozenset) and len(part) == 1 else part
        for piece in only.parts if isinstance(only, NameTemplate) else [only if isinstance(only, str) else part]:
            if isinstance(piece, str) and joined and isinstance(joined[-1], str):
                joined[-1] += piece
            else:
                joined.append(piece)
    if any(isinstance(piece, frozenset) for piece in joined):
        return NameTemplate(tuple(joined))
    return "".join(map(str, joined))


def filled_in(template: NameTemplate, fillings: Iterable[IamName]) -> str | NameTemplate:
    """The template with one filling for each of its holes, in order."""
    remaining = iter(fillings)
    return _joined(part if isinstance(part, str) else frozenset({next(remaining)}) for part in template.parts)
