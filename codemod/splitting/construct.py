"""One old resource, with all that a rule may ask about it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .. import hcl
from ..expressions import Code, descendants, is_filled_literal, is_true
from ..holds import Held, Risk
from ..iam.catalog import ROLE
from ..iam.fights import COPIES, Fight
from ..iam.grants import provider_key, unknown_arguments
from ..migration import Argument, Comments, Condition, Iteration, Labels, Loop, Migration, NewResource
from ..notes import Note, NoteKind
from ..terraform.analysis import Repetition, Scope, Values, repetition_of
from ..terraform.reading import BlockItem, Codebase, Declaration, Module, ignores_changes_to


class Element(NamedTuple):
    """One principal or policy of an old construct, or a loop of them, that becomes one new resource."""

    code: Code  # Its name or ARN, in terms of the loop if there is one
    origin: int  # Its offset in the old block
    hint: str  # Words for the label
    conditions: tuple[Condition, ...] = ()
    loop: Loop | None = None
    comments: Comments = Comments()  # Those that go with `code`
    document: Argument | None = None  # Of an inline policy
    above: tuple[str, ...] = ()  # Comments that go above the new resource


def repetition_to_follow(old: Declaration) -> Repetition:
    """How a resource repeats, in the words that its new resources use.

    A role's `count = 3` becomes `length(ROLE)`, so that they follow an edit to the number.
    """
    found = repetition_of(old)
    if old.resource_type != ROLE:
        return found
    is_number = found.is_many and isinstance(found.code.tree, hcl.Literal)
    return found._replace(code=Code(f"length({old.address})") if is_number else found.code, noun="role")


class Construct:
    """An old resource as a rule gets it. `items` are the argument or blocks to migrate, or none if all of it goes."""

    def __init__(
        self,
        codebase: Codebase,
        module: Module,
        labels: Labels,
        declaration: Declaration,
        items: Sequence[BlockItem],
        ordering: bool,
        exclusive: bool,
    ) -> None:
        """`ordering` and `exclusive` are False under --no-ordering and --no-exclusive."""
        self.codebase, self.module, self.labels = codebase, module, labels
        self.wants_ordering, self.wants_exclusive = ordering, exclusive
        self.declaration, self.items = declaration, items
        self.address, self.label = declaration.address, declaration.labels[1]
        self.values = Values(codebase, Scope(module, declaration))

    def note(self, kind: NoteKind, text: str, detail: str = "") -> Note:
        """A note about this resource. `text` is the same for every resource, and `detail` is what differs."""
        return Note(kind, self.declaration.file.path, text, f"{self.address} ({detail})" if detail else self.address)

    def fight_notes(self, fights: Sequence[Fight]) -> list[Note]:
        """A note that the migration ends a fight, and so may change permissions after all. Empty without a fight."""
        if not fights:
            return []
        kind, blocks = fights[0].kind, fights[0].blocks
        other = f"{blocks[0].address} in {self.codebase.path_to(blocks[0].file.path)}" if blocks else COPIES[kind]
        is_apart = blocks and not self.codebase.is_in_family(self.module.folder, blocks[0].file.path.parent)
        if is_apart:
            other += ", if they share an account"
        when = "If they are in one account," if is_apart or kind == "environments" else "Today"
        text = (
            f"{when} two parts of the code fight over a policy: each apply of one takes away what the other grants. "
            "Where that has happened, this apply gives back what the fight took."
        )
        return [self.note("fight", text, f"against {'its copy from ' if kind == 'calls' else ''}{other}")]

    @cached_property
    def repetition(self) -> Repetition:
        """How the old resource repeats."""
        return repetition_to_follow(self.declaration)

    def values_in(self, loop: Loop | Iteration | None) -> Values:
        """Answers questions about values inside a loop of this resource, or outside any if `loop` is None."""
        if loop is None:
            return self.values
        return Values(self.codebase, self.values.scope.looping(loop.key_name, loop.value_name, loop.collection.tree))

    def argument(self, name: str, body: hcl.Block | None = None) -> Argument | None:
        attribute = (body or self.declaration.block).attribute(name)
        return Argument(name, Code.of(attribute.value), self.comments(attribute)) if attribute else None

    def with_provider(self, resource: NewResource, keeps_comments: bool = False) -> NewResource:
        """The new resource with the old one's `provider`."""
        provider, key = self.argument("provider"), provider_key(self.declaration)
        if provider is None:
            return resource
        if key and isinstance(tree := provider.code.tree, hcl.Traversal):
            provider = provider._replace(code=Code(provider.code.between(tree.start, tree.steps[-1].start)))
        provider = provider if keeps_comments else provider._replace(comments=Comments())
        return resource._replace(provider=provider, provider_key=Code.of(key) if key else None)

    def comments(self, node: hcl.Node) -> Comments:
        return Comments.of(self.declaration.text, node)

    @property
    def is_kept(self) -> bool:
        """Whether the resource may have `destroy = false`. OpenTofu then never destroys it, so its grants stay."""
        destroy = self.declaration.lifecycle_value("destroy")
        return destroy is not None and not is_true(destroy)

    def require_known_arguments(self) -> None:
        """Raises Held for an argument that a later provider may have added, since it could choose the account."""
        if unknown := unknown_arguments(self.declaration):
            reason = f"this release does not know the argument `{unknown[0]}`, which the new resources may need too"
            raise Held(
                "invalid", reason, "Remove it if it is a mistake. Otherwise migrate by hand, or with a newer release."
            )

    def ignores(self, argument: str) -> bool:
        return ignores_changes_to(self.declaration, argument)

    def ignored_changes_risks(self, *arguments: str) -> list[Risk]:
        """A risk for each of these arguments that is in `ignore_changes`."""
        reason = "are ignored, but a resource would put back a grant that someone has removed"
        return [Risk("ignored-changes", f"changes to {name} {reason}") for name in arguments if self.ignores(name)]


def hoist_for_each(construct: Construct, migration: Migration) -> Migration:
    """Moves a `for_each` literal that several blocks now need into a local. Copies of it would drift apart."""
    old_repetition, resources = construct.repetition, migration.resources
    if (
        old_repetition.argument != "for_each"
        or not resources
        or not any(map(is_filled_literal, descendants(old_repetition.code.tree)))
    ):
        return migration
    stays_readable = len(resources) == 1 and (
        resources[0].instances.repeats_like_old or "\n" not in old_repetition.code
    )
    if migration.forgets and stays_readable:
        return migration
    name = construct.labels.claim("local", construct.label, f"{old_repetition.noun}s")
    shared = old_repetition._replace(code=Code(f"local.{name}"))
    return migration._replace(
        resources=[
            resource._replace(instances=resource.instances._replace(old_repetition=shared)) for resource in resources
        ],
        shared_local=Argument(name, old_repetition.code),
    )
