"""One old resource, with all that a rule may ask about it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .. import hcl
from ..terraform.code import code_of, is_blank, negate, operand, optional_value, parsed, text_of, unwrap
from ..terraform.doubt import Doubt
from ..terraform.files import Declaration
from ..terraform.idioms import optional_resource
from ..terraform.knowledge import Knowledge
from ..terraform.module import Module
from ..terraform.pins import Need
from ..terraform.references import Reference
from ..terraform.repository import Repository
from ..terraform.tracing import EMPTY, NULL, Path, Scope, excluded_blank
from .holds import Held
from .labels import Labels
from .repetition import Guard, Outer
from .resources import NewResource, Remarks, Setting

Item = hcl.Attribute | hcl.Block


class Policy(NamedTuple):
    """The choices that hold for a whole module."""

    imports: bool
    ordering: bool
    ignore_pins: bool


class Rewiring(NamedTuple):
    """How references to an old address change."""

    address: str
    # The edit for one reference in a block's text, or None to leave it.
    edit: Callable[[Reference, str], hcl.Edit | None]
    awaited: tuple[str, ...] = ()  # What now stands for the address in depends_on. Empty if the address stays.
    is_gone: bool = False


class Change(NamedTuple):
    """What a rule does to one resource."""

    resources: Sequence[NewResource]
    # Edits of the old block, after which the new resources go. None: they take its place.
    edits: Sequence[hcl.Edit] | None = None
    preamble: str | None = None  # A block to go above the old one
    trailer: Sequence[str] = ()
    dependencies: Mapping[str, Sequence[str]] = {}  # address: what to add to its depends_on
    waiters: Sequence[Declaration] = ()  # Everything that will wait for a new resource.
    rewiring: Rewiring | None = None
    notes: Sequence[str] = ()
    needs_import: Held | None = None  # Raised if the resources would have to adopt.


class Rule(NamedTuple):
    name: str
    needs: tuple[Need, ...]
    find: Callable[[Module], Iterator[tuple[Declaration, Sequence[Item]]]]
    migrate: Callable[["Site"], Change]


class Site:
    def __init__(
        self,
        repository: Repository,
        module: Module,
        policy: Policy,
        labels: Labels,
        declaration: Declaration,
        items: Sequence[Item],
    ) -> None:
        self.repository, self.module, self.policy, self.labels = repository, module, policy, labels
        self.declaration, self.items = declaration, items
        self.address, self.label = declaration.address, declaration.labels[1]
        self.knowledge = Knowledge(repository, Scope(module, declaration))
        self.assumed: list[str] = []  # What callers out of sight must pass as known values.

    @cached_property
    def outer(self) -> Outer:
        noun = "role" if self.declaration.resource_type == "aws_iam_role" else "item"
        if collection := self.declaration.value("for_each"):
            return Outer("for_each", code_of(collection), None, noun)
        if count := self.declaration.value("count"):
            toggle = self._toggle(unwrap(count))
            # A number written twice would not stay the same in both places.
            is_number = noun == "role" and not toggle and isinstance(unwrap(count), hcl.Literal)
            return Outer("count", f"length({self.address})" if is_number else code_of(count), toggle, noun)
        if enabled := self.declaration.lifecycle_value("enabled"):
            return Outer("enabled", code_of(enabled), code_of(enabled), noun)
        return Outer()

    def _toggle(self, count: hcl.Expression) -> str | None:
        if isinstance(count, hcl.Conditional):
            arms = count.if_true.code, count.if_false.code
            if arms in (("1", "0"), ("0", "1")):
                return code_of(count.condition) if arms[0] == "1" else negate(code_of(count.condition))
        if count.code == "1":
            return "true"
        return f"{operand(code_of(count))} > 0" if self.knowledge.is_zero_or_one(code_of(count)) else None

    def setting(self, name: str, body: hcl.Block | None = None) -> Setting | None:
        attribute = (body or self.declaration.block).attribute(name)
        return Setting(name, code_of(attribute.value), self.remarks(attribute)) if attribute else None

    def remarks(self, node: hcl.Node) -> Remarks:
        return Remarks.of(self.declaration.text, node)

    def ignored_changes(self) -> dict[str, hcl.Expression]:
        """The entries of ignore_changes by argument. `all` is one of them."""
        listed = self.declaration.lifecycle_value("ignore_changes")
        entries = listed.elements if isinstance(listed, hcl.Tuple) else [listed] if listed else []
        names = ((text_of(entry) or entry.code).partition("[")[0].partition(".")[0] for entry in entries)
        return {"all" if name == "*" else name: entry for name, entry in zip(names, entries, strict=True)}

    def ignores(self, argument: str) -> bool:
        return not {argument, "all"}.isdisjoint(self.ignored_changes())

    def require_known(self, code: str, path: Path = (), knowledge: Knowledge | None = None) -> None:
        """The value is about to decide how many instances there are."""
        doubt = (knowledge or self.knowledge).doubt(code, path)
        if doubt & Doubt.SENSITIVE:
            raise Held("unknown-keys", f"{brief(code)} is sensitive, so it cannot key or count resources")
        if doubt & Doubt.UNKNOWN:
            reason = (
                f"{brief(code)} may be unknown in a new environment's first plan, so it cannot key or count resources"
            )
            raise Held("unknown-keys", reason)
        if doubt:
            self.assumed.append(brief(code))

    def guard(self, condition: str, knowledge: Knowledge | None = None) -> Guard:
        self.require_known(condition, (), knowledge)
        return Guard(condition, (knowledge or self.knowledge).cannot_fail(condition))

    def unless_blank(
        self,
        code: str,
        earlier: Sequence[Guard],
        knowledge: Knowledge | None = None,
        suspected: Sequence[str] = (),
        is_name: bool = False,
    ) -> tuple[str, tuple[Guard, ...]]:
        """The old code skipped a null or empty value. Gives the value, and `earlier` with the guards that do the same.

        A guard needs the code to show that the value can be blank. For the `suspected` blanks, a possibility will do.
        With `is_name`, nobody is expected to blank the value to switch it off.
        """
        knowledge = knowledge or self.knowledge
        if optional := optional_value(parsed(code), is_blank):
            condition, value = optional
            return self.unless_blank(
                code_of(value), [*earlier, self.guard(condition, knowledge)], knowledge, suspected, is_name
            )
        if resource := optional_resource(self.module, parsed(code)):
            count = self.module.argument(resource, "count")
            is_in_step = count and self.outer.argument == "count" and code_of(count) == self.outer.code
            return code, (*earlier, *[Guard(f"length({resource}) > 0", cannot_fail=True)] * (not is_in_step))
        conditions = [*(guard.code for guard in earlier), *filter(None, [self.outer.condition])]
        excluded = {blank for each in conditions for blank in excluded_blank(parsed(each), True, parsed(code))}
        blanks = {blank for blank in (NULL, EMPTY) if knowledge.is_blank_at_times(code, blank)}
        blanks |= {blank for blank in suspected if knowledge.can_be(code, blank) or not knowledge.is_string(code)}
        if knowledge.is_setting(code) and not is_name:
            # How people switch a setting off. A part of a variable can be null without a default that shows it.
            is_part = knowledge is not self.knowledge or code.count(".") > 1 or "[" in code
            blanks |= {EMPTY, NULL} if is_part else {EMPTY}
        guards = [self.guard(f"{operand(code)} != {b}", knowledge) for b in (NULL, EMPTY) if b in blanks - excluded]
        return code, (*earlier, *guards[:1], *(guard._replace(cannot_fail=True) for guard in guards[1:]))


def brief(code: str) -> str:
    line = " ".join(code.split())
    return f"`{line if len(line) <= 70 else line[:67] + '...'}`"
