"""What a rule returns: what goes, what comes, and how each new resource is identified."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .. import hcl
from ..expressions import Code, template
from ..holds import Risk
from ..iam.catalog import GrantType
from ..notes import Note
from ..terraform.reading import BlockItem, Declaration, MetaArgument
from .redirects import Redirect, redirected
from .repetition import Instances, expand

# A comment that silences one of the scanners which read it above or beside what it covers
ADJACENT_SUPPRESSION = r"(?:tfsec|trivy):ignore:([\w-]+)|tflint-ignore:\s*([\w-]+)"


class Comments(NamedTuple):
    """The comments above an item and beside it."""

    above: tuple[str, ...] = ()
    beside: str = ""

    @classmethod
    def of(cls, text: str, node: hcl.Node | Declaration) -> "Comments":
        beside = hcl.line_comment(text, node.end)
        return cls(tuple(c.text for c in hcl.lead_comments(text, node.start)), beside.text if beside else "")

    @property
    def for_scanners(self) -> "Comments":
        """Only the comments that silence a scanner. A second copy of an argument needs these, and no others."""

        def is_kept(comment: str) -> bool:
            return bool(comment and re.search(ADJACENT_SUPPRESSION, comment))

        return Comments(tuple(filter(is_kept, self.above)), self.beside if is_kept(self.beside) else "")


class Argument(NamedTuple):
    name: str
    code: Code
    comments: Comments = Comments()


class Identity(NamedTuple):
    """Which existing object each instance of a new resource stands for."""

    address: str
    meta_argument: MetaArgument | None
    repetition: Code  # The value of the meta-argument
    import_id: Code  # In terms of `each` or `count`

    def redirected(self, redirects: Mapping[str, Redirect]) -> "Identity":
        repetition, import_id = (redirected(code, redirects) for code in (self.repetition, self.import_id))
        return self._replace(repetition=repetition, import_id=import_id)


class NewResource(NamedTuple):
    """A resource that a migration adds. `blocks.resource_block` turns it into text."""

    type: GrantType
    label: str
    instances: Instances
    arguments: tuple[Argument, ...]
    origin: int  # The offset in the old block of the code that it replaces. Stray comments go to the nearest resource.
    provider: Argument | None = None
    provider_key: Code | None = None  # Goes in brackets after the provider, where it varies by instance.
    may_be_missing: bool = False  # Something else detaches its grant, so an import could fail.
    depends_on: Argument | None = None
    lifecycle: tuple[str, ...] = ()  # The items of the lifecycle block
    blocks: tuple[str, ...] = ()
    repetition_comments: Comments = Comments()
    above: tuple[str, ...] = ()  # Comments above the block
    first: tuple[str, ...] = ()  # Comments that open the body
    last: tuple[str, ...] = ()  # Comments after the arguments

    @property
    def address(self) -> str:
        return f"{self.type.name}.{self.label}"

    @property
    def meta_argument(self) -> MetaArgument | None:
        repetition, _ = expand(self.instances, {})
        return repetition.argument

    @property
    def identifying_arguments(self) -> dict[str, Code]:
        codes = {argument.name: argument.code for argument in self.arguments}
        return {name: codes[name] for name in self.type.import_arguments}

    @property
    def identity(self) -> Identity:
        repetition, values = expand(self.instances, self.identifying_arguments)
        import_id = template(*values.values(), separator=self.type.import_separator)
        return Identity(self.address, repetition.argument, repetition.code, import_id)


class Migration(NamedTuple):
    """One rule's result for one old resource."""

    old: Declaration
    # The arguments and blocks that leave the old resource. With none, the whole resource goes and the state forgets it.
    dropped: Sequence[BlockItem]
    resources: Sequence[NewResource]
    shared_local: Argument | None = None  # Takes over the old `for_each`, which several blocks now need.
    # Arguments to set in blocks that stay, by address. The old resource's are set at creation only.
    settings: Mapping[str, Argument] = {}
    dependencies: Mapping[str, Sequence[str]] = {}  # address: what to add to its depends_on
    waiters: Sequence[Declaration] = ()  # Everything that will wait for a new resource
    redirect: Redirect | None = None
    notes: Sequence[Note] = ()
    risks: Sequence[Risk] = ()

    @property
    def forgets(self) -> bool:
        """Whether the whole old resource goes, so that the state must forget it."""
        return not self.dropped
