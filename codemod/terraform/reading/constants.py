"""Works out what the code itself spells: a module's source, a Terragrunt path, the keys of a `for_each`.

No condition is evaluated, so an expression has a list of possible values. What a name or a function means differs
between a module and a Terragrunt file, and is left to a `Context`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from types import MappingProxyType
from typing import NamedTuple, Protocol

from ... import hcl
from ...expressions import Code, TraversalStep, descendants, is_call, is_null, step_name, unwrap
from .codebase import ModuleCall
from .files import Declaration
from .module import Module

UNKNOWN = "\0"  # Stands for a value, or a part of a string, that only a run can tell.
_MOST_STEPS = 20_000
_DEEPEST = 50  # Only a cycle of locals goes deeper.
_MAPS = frozenset({"merge", "tomap"})
_LISTS = frozenset({"compact", "concat", "distinct", "reverse", "sort", "tolist", "values"})
_SETS = frozenset({"setunion", "toset"})
_COLLECTION_FUNCTIONS = _MAPS | _LISTS | _SETS | {"keys", "length"}


class Context(Protocol):
    def variable(self, name: str) -> "Sequence[Value]": ...

    def call(self, node: hcl.Call) -> "Sequence[Value]": ...


class Term(NamedTuple):
    """An expression, with what gives its names their meaning."""

    node: hcl.Expression
    context: Context
    loop_variables: "Mapping[str, Value]" = MappingProxyType({})

    def part(self, node: hcl.Expression) -> "Term":
        return self._replace(node=node)


# A function stands for a name such as `local`, and gives the values of its attributes.
Value = Term | str | Callable[[str], "Sequence[Value]"]
KeyAndElement = tuple[Value, Value]  # The key of an element of a list is UNKNOWN.


class NotShown(Exception):
    """The code does not show the value. A person or a provider sets it, or a function that we do not follow."""


class Evaluation:
    """Answers one question about constants, within a limit on its steps."""

    def __init__(self) -> None:
        self.is_certain = True  # Otherwise a condition decides which of the answers hold.
        self._steps = 0

    def text(self, value: Value) -> str:
        """The one string that the value is, with UNKNOWN for each part that is not shown or has several values."""
        return self._text(value, 0)

    def texts(self, value: Value) -> Iterator[str]:
        """Every string that the value may be. Raises NotShown."""
        for found in self.possible(value):
            if isinstance(found, Term) and isinstance(found.node, hcl.Template):
                for parts in product(*(self._texts_of_part(found, part) for part in found.node.parts)):
                    self._count_step()
                    yield "".join(parts)
            elif UNKNOWN in (text := self.text(found)):
                raise NotShown
            else:
                yield text

    def greatest(self, value: Value) -> int:
        """The greatest number that the value may be. Raises NotShown."""
        numbers = [0]
        for found in self.possible(value):
            match found:
                case Term(node=hcl.Call(name="length", arguments=[collection])):
                    self.is_certain = False  # Equal elements may count as one.
                    numbers.append(len(list(self.entries(found.part(collection)))))
                case _ if (digits := self.text(found)).isdecimal():
                    numbers.append(int(digits[:9]))
                case _:
                    raise NotShown
        return max(numbers)

    def entries(self, value: Value, depth: int = 0) -> Iterator[KeyAndElement]:
        """Every entry that the collection may have. Raises NotShown."""
        for found in self.possible(value, depth + 1):
            if not isinstance(found, Term):
                raise NotShown
            node = found.node
            if isinstance(node, hcl.Tuple):
                yield from ((UNKNOWN, found.part(element)) for element in node.elements)
            elif isinstance(node, hcl.Object):
                for entry in node.entries:
                    yield found.part(entry.key) if entry.name is None else entry.name, found.part(entry.value)
            elif isinstance(node, hcl.For) and not node.groups:
                yield from self._entries_of_loop(found, node, depth + 1)
            elif isinstance(node, hcl.Call) and node.name != "length" and not node.expands:
                yield from self._entries_of_call(found, node, depth + 1)
            elif not is_null(node):
                raise NotShown

    def possible(self, value: Value, depth: int = 0) -> list[Value]:
        """What the value may come down to, behind names, attributes and conditionals."""
        self._steps += 1
        if depth > _DEEPEST or self._steps > _MOST_STEPS:
            return [UNKNOWN]
        if not isinstance(value, Term):
            return [value]
        found: Sequence[Value]
        match node := unwrap(value.node):
            case hcl.Conditional():
                found = [value.part(node.if_true), value.part(node.if_false)]
            case hcl.Variable(name=name):
                found = [value.loop_variables[name]] if name in value.loop_variables else value.context.variable(name)
            case hcl.Call() if node.name not in _COLLECTION_FUNCTIONS:
                found = value.context.call(node)
            case hcl.Traversal():
                found = [value.part(node.source)]
                for step in node.steps:
                    wholes = [whole for candidate in found for whole in self.possible(candidate, depth + 1)]
                    found = [part for whole in wholes for part in self._selected(whole, step, depth + 1)]
            case _:
                return [value.part(node)]
        self.is_certain &= len(found) == 1
        return [result for candidate in found for result in self.possible(candidate, depth + 1)]

    def _selected(self, whole: Value, step: TraversalStep, depth: int) -> Sequence[Value]:
        name = step_name(step)
        if callable(whole):
            return [UNKNOWN] if name is None else whole(name)
        if isinstance(step, hcl.Splat):
            return [UNKNOWN]
        try:
            entries = [(self._text(key, depth), element) for key, element in self.entries(whole, depth)]
        except NotShown:
            return [UNKNOWN]
        return [element for key, element in entries if name in (None, key) or UNKNOWN in key]

    def _text(self, value: Value, depth: int) -> str:
        match self.possible(value, depth + 1):
            case [str(text)]:
                return text
            case [Term(node=hcl.Literal(code=code))] if code.isdecimal() or code in ("true", "false"):
                return code
            case [Term(node=hcl.Template() as node) as template]:
                return "".join(self._text_of_part(template, part, node.is_heredoc, depth + 1) for part in node.parts)
        return UNKNOWN

    def _text_of_part(self, template: Term, part: hcl.Node, is_heredoc: bool, depth: int) -> str:
        if isinstance(part, hcl.Text):
            return part.value
        if isinstance(part, hcl.Interpolation):
            return self._text(template.part(part.expression), depth)
        if not is_heredoc:
            return UNKNOWN
        # A heredoc may be generated code. Both branches of a directive are kept, so that no block in it is missed.
        inner = (node for node in part.nodes() if not isinstance(node, hcl.Expression))
        return "".join(self._text_of_part(template, node, is_heredoc, depth) for node in inner)

    def _texts_of_part(self, template: Term, part: hcl.Node) -> list[str]:
        if isinstance(part, hcl.Text):
            return [part.value]
        if not isinstance(part, hcl.Interpolation):
            raise NotShown
        self._count_step()
        try:
            return list(self.texts(template.part(part.expression)))
        except RecursionError:  # A local whose template reads itself
            raise NotShown from None

    def _entries_of_loop(self, loop: Term, node: hcl.For, depth: int) -> Iterator[KeyAndElement]:
        self.is_certain &= node.condition is None
        for key, element in self.entries(loop.part(node.collection), depth):
            variables = {**loop.loop_variables, node.key_name or "": key, node.value_name: element}
            turn = loop._replace(loop_variables=variables)
            yield turn.part(node.key) if node.key else UNKNOWN, turn.part(node.value)

    def _entries_of_call(self, call: Term, node: hcl.Call, depth: int) -> Iterator[KeyAndElement]:
        self.is_certain &= node.name != "compact"
        for argument in node.arguments:
            for key, element in self.entries(call.part(argument), depth):
                if node.name in _MAPS:
                    yield key, element
                elif node.name in _SETS:
                    yield element, element
                else:
                    yield UNKNOWN, key if node.name == "keys" else element

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise NotShown


class ModuleContext(NamedTuple):
    """What names mean in a module that is reached through these calls."""

    module: Module
    calls: tuple[ModuleCall, ...] = ()  # Outermost first
    owner: Declaration | None = None  # The block whose `each` an expression may use
    trusts_defaults: bool = False  # Otherwise people set the variables of the top module, whatever their defaults.

    def variable(self, name: str) -> Sequence[Value]:
        if name == "each":
            return [self._part_of_each]
        return [lambda label: self._referent(f"{name}.{label}")]

    def call(self, node: hcl.Call) -> Sequence[Value]:
        return [UNKNOWN]

    def _part_of_each(self, name: str) -> Sequence[Value]:
        collection = self.owner and self.owner.value("for_each")
        any_one = f"[for key, value in collection : {'key' if name == 'key' else 'value'}][0]"
        return [self._term(Code(any_one).tree, collection=self._term(collection))] if collection else [UNKNOWN]

    def _referent(self, address: str) -> Sequence[Value]:
        if address.startswith("var."):
            return self._passed(address)
        if local := self.module.local_value(address):
            return [self._term(local)]
        if collection := self.module.argument(address, "for_each"):
            # A repeated block has the keys of its for_each, with elements that the code does not show.
            keyed = Code("{ for key, _ in collection : key => element }").tree
            return [self._term(keyed, collection=self._term(collection), element=UNKNOWN)]
        return [UNKNOWN]

    def _passed(self, address: str) -> Sequence[Value]:
        declared_type, default = (self.module.argument(address, name) for name in ("type", "default"))
        has_inner_defaults = declared_type and any(is_call(node, "optional") for node in descendants(declared_type))
        if has_inner_defaults or not (self.calls or self.trusts_defaults):
            return [UNKNOWN]
        found: list[Value] = []
        for caller, call in self.calls[-1:]:
            if passed := call.value(address.removeprefix("var.")):
                found.append(Term(passed, self._replace(module=caller, calls=self.calls[:-1], owner=call)))
        if default and (not found or self.module.argument(address, "nullable")):
            found.append(self._term(default))
        if is_call(declared_type, "set"):
            found = [self._term(Code("toset(passed)").tree, passed=value) for value in found]
        return found or [UNKNOWN]

    def _term(self, node: hcl.Expression, **loop_variables: Value) -> Term:
        return Term(node, self._replace(owner=None), loop_variables)
