"""Where a value comes from: through locals, variables, callers, outputs, loops and collection functions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ... import hcl
from ...expressions import TraversalStep, as_reference, fingerprint, is_null, is_true, step_name, text_of, unwrap
from ...graphs import reachable
from ..reading import Codebase, Declaration, Module, ModuleCall, in_a_cycle

# A path selects a part of a value: attribute names, or these.
ANY = "\0any"  # any element
KEYS = "\0keys"  # the keys, and so the length
ValuePath = tuple[str, ...]


class Binding(NamedTuple):
    """A loop variable: the keys or the elements of a collection."""

    name: str
    collection: hcl.Expression
    scope: "Scope"
    step: str


class Entered(NamedTuple):
    """The instance of a module call through whose output a trace came into a module."""

    scope: "Scope"  # That of the call
    key: str  # The instance key, or ANY


class Scope(NamedTuple):
    """Where an expression stands."""

    module: Module
    owner: Declaration | None = None  # Gives `each` its meaning.
    bindings: tuple[Binding, ...] = ()
    entered: Entered | None = None  # Without it, a variable may come from any caller.

    def looping(self, key_name: str | None, value_name: str, collection: hcl.Expression) -> "Scope":
        new = [Binding(name, collection, self, step) for name, step in ((key_name, KEYS), (value_name, ANY)) if name]
        return self._replace(bindings=(*new, *self.bindings))

    def within(self, owner: Declaration | None) -> "Scope":
        """The scope of another block in the same instance of the module."""
        return Scope(self.module, owner, (), self.entered)

    def argument(self, name: str, path: ValuePath = ()) -> "ScopedValue | None":
        """An argument of the owner."""
        value = self.owner.value(name) if self.owner else None
        return ScopedValue(value, self, path) if value else None

    @property
    def route(self) -> tuple[ModuleCall, ...]:
        """The calls that led here, outermost first."""
        above = self.entered.scope if self.entered else None
        return (*above.route, ModuleCall(above.module, above.owner)) if above and above.owner else ()

    @property
    def calls(self) -> tuple[tuple[str, str], ...]:
        """The address and instance key of each call that led here, outermost first."""
        if not self.entered or not self.entered.scope.owner:
            return ()
        return (*self.entered.scope.calls, (self.entered.scope.owner.address, self.entered.key))


class ScopedValue(NamedTuple):
    """The part at `path` of an expression's value. A trace ends at one that makes a value, such as a literal."""

    node: hcl.Expression
    scope: Scope
    path: ValuePath = ()


class Field(NamedTuple):
    """An attribute of a resource or data source, or an output of a remote module. With no path, the object itself."""

    scope: Scope  # Its owner is the object's block.
    address: str
    key: str  # The instance key, or ANY
    path: ValuePath

    def configured(self, name: str, path: ValuePath = ()) -> ScopedValue | None:
        """The object's argument of that name."""
        return None if self.is_remote else self.scope.argument(name, path)

    @property
    def type(self) -> str:
        """Such as aws_iam_role, data.aws_iam_role or module."""
        return self.address.rpartition(".")[0]

    @property
    def is_remote(self) -> bool:
        return self.type == "module"


class Input(NamedTuple):
    """A variable that a trace has passed through, and who besides the callers in view can set it."""

    module: Module
    address: str
    path: ValuePath
    # nobody: the trace came in through one call. next caller: all callers are in view, but anyone can add another.
    set_by: Literal["nobody", "next caller", "person", "unseen caller"]

    @property
    def is_in_view(self) -> bool:
        """Whether the trace shows every value that it has today."""
        return self.set_by in ("nobody", "next caller")


class Decider(NamedTuple):
    """A condition, an index or the like, which decides what the value is but does not supply it."""

    scoped: ScopedValue
    hides: bool = False  # It is an output's `sensitive = true`.


class Filtered(NamedTuple):
    """A source behind a filter, such as `compact` or `coalesce`, that drops these blanks."""

    source: "Source"
    blanks: frozenset[str]


class Opaque(NamedTuple):
    """Something that cannot be followed, such as an undeclared name."""


Source = ScopedValue | Field | Input | Decider | Filtered | Opaque

NULL, EMPTY = "null", '""'  # The two blanks


def unfiltered(source: Source) -> Source:
    return source.source if isinstance(source, Filtered) else source


def scoped_expressions(node: hcl.Node, scope: Scope) -> list[ScopedValue]:
    """The expressions at or below the node, each with the loop variables that it sees."""

    def children(parent: tuple[hcl.Node, Scope]) -> list[tuple[hcl.Node, Scope]]:
        node, outer = parent
        if not isinstance(node, hcl.For | hcl.TemplateFor):
            return [(child, outer) for child in node.nodes()]
        inner = outer.looping(node.key_name, node.value_name, node.collection)
        return [(child, outer if child is node.collection else inner) for child in node.nodes()]

    found = reachable([(node, scope)], children)
    return [ScopedValue(node, scope) for node, scope in found if isinstance(node, hcl.Expression)]


_LONGEST_PATH = 16  # Only a reference cycle makes a longer one.
_DEEPEST_CALL = 16  # Only a module that calls itself goes deeper.

_SAME_ELEMENTS = frozenset({"concat", "merge", "tolist", "tomap", "reverse", "values"})
_FEWER_ELEMENTS = frozenset({"compact", "distinct", "setunion", "sort", "toset"})
_ONE_ARGUMENT = frozenset({"try", "coalesce", "coalescelist"})


_OUT_OF_SIGHT: tuple[Source, ...] = (Opaque(),)


@in_a_cycle(_OUT_OF_SIGHT)
def trace(codebase: Codebase, scoped: ScopedValue) -> tuple[Source, ...]:
    """All that the value may come from, and all that chooses among those."""
    if len(scoped.path) > _LONGEST_PATH:
        return _OUT_OF_SIGHT
    return tuple(dict.fromkeys(_Tracer(codebase, scoped.scope, scoped.path).expression(unwrap(scoped.node))))


def origins(codebase: Codebase, scoped: ScopedValue) -> list[Source]:
    """What the value may come from: its `trace` without the Deciders, and with each Filtered source unwrapped."""
    return [source for source in map(unfiltered, trace(codebase, scoped)) if not isinstance(source, Decider)]


def excluded_blank(condition: hcl.Expression, holds: bool, subject: hcl.Expression) -> frozenset[str]:
    """The blanks that `subject` cannot be while `condition` is `holds`."""
    condition = unwrap(condition)
    if not isinstance(condition, hcl.Operation) or ("||" if holds else "&&") in condition.operators:
        return frozenset()
    found, wanted, operands = set[str](), fingerprint(subject), condition.operands
    for left, operator, right in zip(operands, condition.operators, operands[1:], strict=False):
        if operator == ("!=" if holds else "=="):
            pair = {fingerprint(left), fingerprint(right)}
            if wanted in pair:
                found |= (pair - {wanted}) & {NULL, EMPTY}
    return frozenset(found)


def _name_or_number(step: TraversalStep) -> str:
    if isinstance(step, hcl.Index) and isinstance(step.key, hcl.Literal) and type(step.key.value) is int:
        return str(step.key.value)
    return step_name(step) or ANY


def _without(blanks: frozenset[str], sources: tuple[Source, ...]) -> Iterator[Source]:
    for source in sources:
        earlier = source.blanks if isinstance(source, Filtered) else frozenset()
        yield Filtered(unfiltered(source), blanks | earlier) if blanks else source


class _Tracer:
    """Follows one expression to its direct sources, and leaves the rest to further calls of `trace`."""

    def __init__(self, codebase: Codebase, scope: Scope, path: ValuePath) -> None:
        self.codebase, self.scope, self.path = codebase, scope, path

    def follow(self, node: hcl.Expression, path: ValuePath, scope: Scope | None = None) -> tuple[Source, ...]:
        return trace(self.codebase, ScopedValue(node, scope or self.scope, path))

    def decider(self, node: hcl.Expression, path: ValuePath = (), scope: Scope | None = None) -> Decider:
        return Decider(ScopedValue(node, scope or self.scope, path))

    def expression(self, node: hcl.Expression) -> Iterator[Source]:
        if isinstance(node, hcl.Conditional):
            yield self.decider(node.condition)
            for holds, arm in ((True, node.if_true), (False, node.if_false)):
                blanks = frozenset() if self.path else excluded_blank(node.condition, holds, arm)
                yield from _without(blanks, self.follow(arm, self.path))
        elif isinstance(node, hcl.Variable):
            yield from self.name(node.name, self.path)
        elif isinstance(node, hcl.Traversal):
            yield from self.traversal(node)
        elif isinstance(node, hcl.Call):
            yield from self.call(node)
        elif self.path and isinstance(node, hcl.Tuple | hcl.Object | hcl.For):
            yield from self.collection(node, self.path[0], self.path[1:])
        elif not (self.path and is_null(node)):
            yield ScopedValue(node, self.scope, self.path)

    def name(self, name: str, path: ValuePath) -> Iterator[Source]:
        binding = next((binding for binding in self.scope.bindings if binding.name == name), None)
        owner = self.scope.owner
        if binding:
            yield from self.follow(binding.collection, (binding.step, *path), binding.scope)
        elif name == "each" and owner and (collection := owner.value("for_each")):
            step = KEYS if path[:1] == ("key",) else ANY
            yield from self.follow(collection, (step, *path[1:]), self.scope.within(None))

    def collection(self, node: hcl.Tuple | hcl.Object | hcl.For, step: str, rest: ValuePath) -> Iterator[Source]:
        if isinstance(node, hcl.Tuple):
            if step == KEYS:
                return
            for element in node.elements[int(step) : int(step) + 1] if step.isdecimal() else node.elements:
                yield from self.follow(element, rest)
        elif isinstance(node, hcl.Object):
            for entry in node.entries:
                if step == KEYS:
                    yield from self.follow(entry.key, ())
                elif step == ANY or entry.name in (step, None):
                    yield from self.follow(entry.value, rest)
        else:
            inner = self.scope.looping(node.key_name, node.value_name, node.collection)
            yield self.decider(node.collection, (KEYS,))
            if node.condition:
                yield self.decider(node.condition, (), inner)
            if step == KEYS:
                yield from self.follow(node.key, (), inner) if node.key else ()
            elif node.groups and rest[:1] == (KEYS,):
                yield self.decider(node, (KEYS,))
            else:
                blanks = excluded_blank(node.condition, True, node.value) if node.condition else frozenset()
                yield from _without(blanks, self.follow(node.value, rest[1:] if node.groups else rest, inner))

    def call(self, node: hcl.Call) -> Iterator[Source]:
        name, arguments, path = node.name, node.arguments, self.path
        if name in _ONE_ARGUMENT and not node.expands:
            for argument in arguments:
                blanks = {NULL, EMPTY} if name == "coalesce" and not path else set()
                yield from _without(frozenset(blanks), self.follow(argument, path))
                if name == "try" and argument is not arguments[-1]:
                    yield self.decider(argument)  # `try` is unknown if any part of its argument is.
        elif name in ("lookup", "element", "one") and arguments:
            key = text_of(arguments[1]) if name == "lookup" and len(arguments) > 1 else None
            yield from self.follow(arguments[0], (key or ANY, *path))
            if name == "one" and not path:
                yield ScopedValue(node, self.scope)  # It may be null.
            yield from map(self.decider, arguments[1:2])
            yield from (source for default in arguments[2:] for source in self.follow(default, path))
        elif not path or not arguments:
            yield ScopedValue(node, self.scope, path)
        elif name in _SAME_ELEMENTS:
            if name not in ("merge", "tomap") and path[0] != KEYS:
                path = (ANY, *path[1:])  # The elements may have moved.
            for argument in arguments:
                if node.expands and argument is arguments[-1]:
                    yield self.decider(argument, (KEYS,))
                    yield from self.follow(argument, (ANY, *path))
                else:
                    yield from self.follow(argument, path)
        elif name in _FEWER_ELEMENTS:
            for argument in arguments:
                yield self.decider(argument)
                blanks = {NULL, EMPTY} if name == "compact" or path[0] == KEYS else set()
                yield from _without(frozenset(blanks), self.follow(argument, (ANY, *path[1:])))
        elif name == "keys":
            yield from self.follow(arguments[0], (KEYS,))
        elif name == "flatten":
            yield from self.flattened(arguments[0])
        else:
            yield ScopedValue(node, self.scope, path)

    def flattened(self, lists: hcl.Expression) -> Iterator[Source]:
        yield self.decider(lists, (KEYS,))
        yield self.decider(lists, (ANY, KEYS))
        if self.path[0] != KEYS:
            # An element may be a list or not, so look at both depths.
            yield from self.follow(lists, (ANY, *self.path[1:]))
            yield from self.follow(lists, (ANY, ANY, *self.path[1:]))

    def traversal(self, node: hcl.Traversal) -> Iterator[Source]:
        source = node.source
        root = source.name if isinstance(source, hcl.Variable) else None
        is_bound = any(binding.name == root for binding in self.scope.bindings)
        reference = None if is_bound else as_reference(node)
        steps = reference.steps if reference else tuple(node.steps)
        path = self.path_of(steps)
        if path is None:
            yield ScopedValue(node, self.scope)
            return
        yield from (self.decider(s.key) for s in steps if isinstance(s, hcl.Index) and step_name(s) is None)
        if reference:
            yield from self.referent(reference.address, path)
        elif root:
            yield from self.name(root, path)
        else:
            yield from self.follow(source, path)

    def path_of(self, steps: tuple[TraversalStep, ...]) -> ValuePath | None:
        """The path from the traversal's start to the part in question. None if that is a whole splat."""
        names = [_name_or_number(step) for step in steps]
        position, splat = next(((i, s) for i, s in enumerate(steps) if isinstance(s, hcl.Splat)), (0, None))
        if splat is None:
            return (*names, *self.path)
        # After `.*`, an index picks from the result; after `[*]`, from each element.
        index = next((i for i in range(position, len(steps)) if isinstance(steps[i], hcl.Index)), None)
        if splat.is_legacy and index is not None:
            return (*names[:index], *names[index + 1 :], *self.path)
        if not self.path:
            return None
        return (*names[:position], KEYS) if self.path[0] == KEYS else (*names, *self.path[1:])

    def referent(self, address: str, path: ValuePath) -> Iterator[Source]:
        module, top = self.scope.module, self.scope.within(None)
        if address.startswith("var."):
            yield from self.variable(address, path)
        elif address.startswith("local."):
            value = module.local_value(address)
            yield from self.follow(value, path, top) if value else [Opaque()]
        elif not (declaration := module.declared(address)):
            yield Opaque()
        elif declaration.is_repeated and path[:1] == (KEYS,):
            collection = declaration.value("for_each")
            yield from self.follow(collection, path, top) if collection else ()
        else:
            key, inner = (path[0], path[1:]) if declaration.is_repeated and path else (ANY, path)
            field = Field(self.scope.within(declaration), address, key, inner)
            is_output = declaration.type == "module" and inner and inner[0] not in (ANY, KEYS)
            yield from self.output(declaration, field) if is_output else [field]

    def output(self, call: Declaration, field: Field) -> Iterator[Source]:
        callee, address = self.codebase.callee(self.scope.module, call), f"output.{field.path[0]}"
        value = callee.argument(address, "value") if callee else None
        if not callee or not value or len(field.scope.calls) > _DEEPEST_CALL:
            yield field
            return
        inside = Scope(callee, entered=Entered(field.scope, field.key))
        if (sensitive := callee.argument(address, "sensitive")) and is_true(sensitive):
            yield Decider(ScopedValue(sensitive, inside), hides=True)
        yield from self.follow(value, field.path[1:], inside)

    def variable(self, address: str, path: ValuePath) -> Iterator[Source]:
        module, codebase, entered = self.scope.module, self.codebase, self.scope.entered
        is_entry = not entered and codebase.is_entry(module.folder)
        is_open = not entered and codebase.has_unseen_callers(module.folder)
        in_view: Literal["nobody", "next caller"] = "nobody" if entered else "next caller"
        yield Input(module, address, path, "unseen caller" if is_open else "person" if is_entry else in_view)
        nullable = module.argument(address, "nullable")
        blanks = frozenset({NULL} if nullable and not is_true(nullable) and not path else ())
        uses_default = is_entry or is_open or bool(blanks)
        for call in [entered.scope] if entered else [Scope(*made) for made in codebase.calls_to(module.folder)]:
            if call.owner and (value := call.module.argument(call.owner.address, address.removeprefix("var."))):
                yield from _without(blanks, self.follow(value, path, call))
            else:
                uses_default = True
        if uses_default and (default := module.argument(address, "default")):
            yield from self.follow(default, path, self.scope.within(None))
