"""Code that is not ours to edit: what `# tfmigrate-iam: ignore` marks, and what is generated or vendored.

Generating or pulling such code again would revert a migration, and so revoke its grants.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .. import hcl
from ..holds import GENERATED_FILE_REMEDY, Held
from ..rules import RULES, Rule
from ..rules.constructs import find_constructs
from ..terraform.module_sources import Download
from ..terraform.reading import (
    BlockItem,
    Codebase,
    Declaration,
    InputError,
    Module,
    SourceFile,
    argument_name,
    in_a_cycle,
)
from .options import Options
from .outcome import Hold
from .selection import Selection

if TYPE_CHECKING:
    from ..terraform.reading.terragrunt.unit import Unit

MARK = re.compile(r"tfmigrate-iam:\s*ignore\b")


def is_opted_out(declaration: Declaration, items: Sequence[BlockItem]) -> bool:
    """Whether a `# tfmigrate-iam: ignore` comment covers the block, or the role argument that `items` make up.

    A comment on a resource or a module call covers all of it. One at a role's argument covers only that argument.
    """
    if not declaration.file.has("tfmigrate-iam:") or declaration.file.is_json:
        return False
    if MARK.search(_comments_around(declaration)):
        return True
    text = declaration.text
    arguments = [item for item in declaration.block.items if any(argument_name(item) == r.argument for r in RULES)]
    marks = (comment for comment in hcl.comments(text) if MARK.search(comment.text))
    owners = (next((item for item in arguments if _owns(text, item, mark)), None) for mark in marks)
    return any(owner is None or owner in items for owner in owners)


def is_source_opted_out(codebase: Codebase, unit: "Unit") -> bool:
    """Whether the `terraform` block that names the unit's source has an ignore comment, which covers all of it."""
    texts = ((path, codebase.terragrunt.text(path) or "") for path in {source.path for source in unit.sources})
    files = (SourceFile(path, text) for path, text in texts if MARK.search(text))
    return any(is_opted_out(block, ()) for file in files for block in file.blocks("terraform", "source"))


@in_a_cycle(False)
def is_module_opted_out(codebase: Codebase, folder: Path) -> bool:
    """Whether every way to a local module leads through a call or a unit's source that has an ignore comment."""
    calls, units = codebase.calls_to(folder), codebase.terragrunt_units(folder)
    return (
        bool(calls or units)
        and all(is_source_opted_out(codebase, unit) for unit in units)
        and all(is_opted_out(call, ()) or is_module_opted_out(codebase, caller.folder) for caller, call in calls)
    )


def is_download_opted_out(codebase: Codebase, download: Download) -> bool:
    """Whether an ignore comment covers the call in the user's own code that asked for the download."""
    unit, package = codebase.unit_at(download.root), download.package
    if unit and is_source_opted_out(codebase, unit):
        return True
    call = codebase.module(package.path.parent).declared(package.address)
    return call is not None and (is_opted_out(call, ()) or is_module_opted_out(codebase, package.path.parent))


def _comments_around(declaration: Declaration) -> str:
    """The text between the previous block's last line and this block, plus the comment after this block's end."""
    file = declaration.file
    position = bisect_left(file.starts, declaration.start)
    previous_end = file.declarations[position - 1].end if position else None
    between = file.text[previous_end : declaration.start]
    above = between.partition("\n")[2] if position else between
    beside = hcl.line_comment(file.text, declaration.end)
    return above + (beside.text if beside else "")


def _owns(text: str, item: BlockItem, comment: hcl.Comment) -> bool:
    """Whether the comment stands inside, above or beside the item."""
    is_inside = item.start < comment.start < item.end
    return is_inside or comment in hcl.lead_comments(text, item.start) or comment == hcl.line_comment(text, item.end)


def refuse_copy(codebase: Codebase, file: SourceFile) -> None:
    """Raises Held if the file is generated or vendored."""
    if file.read_only not in ("generated", "vendored"):
        return
    origin = codebase.copies.origin_of(file.path)
    reason = origin.description if origin else "its file's header says that it is generated"
    if origin and origin.manifest:
        reason += f" (see {codebase.path_to(origin.manifest)})"
    raise Held(file.read_only, reason, GENERATED_FILE_REMEDY if file.read_only == "generated" else None)


def generated_holds(codebase: Codebase, selection: Selection, options: Options) -> Iterator[Hold]:
    """A hold for each construct in a Terragrunt `generate` block that has no ignore comment."""
    for path in filter(selection.covers, map(Path, codebase.scan.marked_terragrunt)):
        for generated in codebase.terragrunt.generated_in(path):
            if MARK.search(generated.block_text):
                continue
            address = f"generate.{generated.label}"
            for rule in options.rules:
                for line in _lines(generated.file(), rule):
                    yield Hold.of(Held("generated", "Terragrunt generates it"), rule.name, path, line, address)


def _lines(file: SourceFile, rule: Rule) -> list[int]:
    """The line of each of the rule's constructs in a generated file."""
    try:
        return [found.line(*items[:1]) for found, items in find_constructs(Module(file.path.parent, [file]), rule)]
    except InputError:  # The template does not parse until Terragrunt fills it in, so search its text.
        return [file.line_at(file.text.find(rule.marker))] if rule.marker in file.text else []
