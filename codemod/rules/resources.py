"""A new resource as data. Its block and its import block are both rendered from that."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .. import hcl
from ..terraform.compose import concatenation, list_of, template
from ..terraform.names import fresh_name, substitute
from .repetition import Instances, MetaArgument, expand

# The arguments that make up an import ID, and what joins them.
_IMPORT_IDS = {
    "aws_iam_role_policy": (("role", "name"), ":"),
    "aws_iam_role_policy_attachment": (("role", "policy_arn"), "/"),
    "aws_iam_user_policy_attachment": (("user", "policy_arn"), "/"),
    "aws_iam_group_policy_attachment": (("group", "policy_arn"), "/"),
    "aws_iam_role_policies_exclusive": (("role_name",), ""),
    "aws_iam_role_policy_attachments_exclusive": (("role_name",), ""),
}


class Remarks(NamedTuple):
    """The comments above an item and beside it."""

    above: tuple[str, ...] = ()
    beside: str = ""

    @classmethod
    def of(cls, text: str, node: hcl.Node) -> "Remarks":
        beside = hcl.line_comment(text, node.end)
        return cls(tuple(c.text for c in hcl.lead_comments(text, node.start)), beside.text if beside else "")

    def around(self, line: str) -> list[str]:
        if line.rpartition("= ")[2].startswith("<<") or ("<<" in line and "\n" in line):
            return [*self.above, *filter(None, [self.beside]), line]  # Nothing may follow a heredoc's marker.
        return [*self.above, f"{line} {self.beside}".rstrip()]


class Setting(NamedTuple):
    name: str
    code: str
    remarks: Remarks = Remarks()

    @property
    def lines(self) -> list[str]:
        return self.remarks.around(f"{self.name} = {self.code}")


class NewResource(NamedTuple):
    type: str
    label: str
    instances: Instances
    arguments: tuple[Setting, ...]
    origin: int  # Where in the old block its subject stood. Stray comments go to the nearest resource.
    provider: Setting | None = None
    depends_on: Setting | None = None
    lifecycle: tuple[str, ...] = ()  # The items of the lifecycle block
    blocks: tuple[str, ...] = ()
    repetition_remarks: Remarks = Remarks()
    above: tuple[str, ...] = ()
    first: tuple[str, ...] = ()  # Comments that open the body
    last: tuple[str, ...] = ()  # Comments after the arguments

    @property
    def address(self) -> str:
        return f"{self.type}.{self.label}"

    @property
    def meta_argument(self) -> MetaArgument | None:
        return expand(self.instances, {}).argument

    @property
    def identifying_arguments(self) -> dict[str, str]:
        codes = {setting.name: setting.code for setting in self.arguments}
        return {name: codes[name] for name in _IMPORT_IDS[self.type][0]}


def render(resource: NewResource) -> str:
    argument, code, values = expand(resource.instances, {s.name: s.code for s in resource.arguments})
    repetition = Setting(argument, code, resource.repetition_remarks).lines if argument else []
    lifecycle = [*(repetition if argument == "enabled" else []), *resource.lifecycle]
    paragraphs = [
        [*(repetition if argument != "enabled" else []), *(resource.provider.lines if resource.provider else [])],
        [*(line for s in resource.arguments for line in s._replace(code=values[s.name]).lines), *resource.last],
        *([block] for block in resource.blocks),
        resource.depends_on.lines if resource.depends_on else [],
        ["lifecycle {", *lifecycle, "}"] if lifecycle else [],
    ]
    body = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
    header = f"resource {hcl.quote(resource.type)} {hcl.quote(resource.label)} {{"
    return "\n".join([*resource.above, header, *resource.first, body, "}"])


def render_import(resource: NewResource) -> str:
    """Import blocks take `for_each` alone, and OpenTofu wants a map or a set of strings there."""
    argument, code, values = expand(resource.instances, resource.identifying_arguments)
    identifier = template(*values.values(), separator=_IMPORT_IDS[resource.type][1])
    index = ""
    if argument == "count":
        name = fresh_name("i", [code])
        code, index = f"{{ for {name} in range({code}) : {name} => {name} }}", "[each.value]"
        identifier = substitute(identifier, {"count.index": "each.value"})
    elif argument == "for_each":
        index = "[each.key]"
    elif argument == "enabled":
        code = f'toset([for key in ["enabled"] : key if {code}])'
    repetition = [f"for_each = {code}", ""] if argument else []
    return "\n".join(["import {", *repetition, f"to = {resource.address}{index}", f"id = {identifier}", "}"])


def with_comments(resources: Sequence[NewResource], comments: Sequence[hcl.Comment]) -> list[NewResource]:
    """Give each of the old comments that no resource carries yet to the resource nearest to where it stood."""
    placed = list(resources)
    carried = Counter(_words(c.text) for r in resources for c in hcl.comments(render(r))) if comments else Counter()
    for comment in comments:
        carried[_words(comment.text)] -= 1
        if carried[_words(comment.text)] < 0:
            before = [index for index, resource in enumerate(placed) if resource.origin <= comment.start]
            index = max(before, key=lambda index: placed[index].origin, default=0)
            nearest, text = placed[index], (comment.text,)
            placed[index] = (
                nearest._replace(last=nearest.last + text) if before else nearest._replace(first=nearest.first + text)
            )
    return placed


def _words(comment: str) -> str:
    return " ".join(comment.split())


class Listed(NamedTuple):
    """A resource whose instances each give one value to a list."""

    address: str
    attribute: str
    meta_argument: MetaArgument | None
    selector: str | None = None  # Set if exactly the instance that it selects belongs in the list.
    test: str | None = None  # Otherwise which instances do, in terms of GRANT. None is all of them.


GRANT = "grant"


def collect(listed: Sequence[Listed], others: Sequence[str] = ()) -> str:
    """One list of the values of `listed` and of the lists in `others`."""
    singles, lists = [], list(others)
    for address, attribute, argument, selector, test in listed:
        if test is None and (selector is not None or argument is None):
            singles.append(f"{address}{selector or ''}.{attribute}")
        elif test is None and argument != "for_each":
            lists.append(f"{address}[*].{attribute}")
        else:
            instances = address if argument in ("count", "for_each") else f"{address}[*]"
            lists.append(f"[for {GRANT} in {instances} : {GRANT}.{attribute}{f' if {test}' if test else ''}]")
    return concatenation([list_of(singles)] * bool(singles) + lists)
