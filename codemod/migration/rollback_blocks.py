"""What a rollback leaves in the place of each new resource. Later releases must keep recognising its comment."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import hcl
from ..expressions import fingerprint
from ..iam.catalog import GRANT_TYPES, ROLE
from ..iam.own_blocks import is_guard
from ..terraform.reading import Declaration, Module
from .blocks import guard_block, removed_block

_MARK = "Left by tfmigrate-iam rollback"
_MARK_AND_DIGEST = re.compile(rf"{_MARK} \(([0-9a-f]{{8}})\)")
_IGNORING = re.compile(rf"# {_MARK}: otherwise (\w+(?:, \w+)*) would ")


class RollbackBlock(NamedTuple):
    """A `removed` block or a guard that a rollback has left."""

    address: str  # of the resource that it forgets
    digest: str  # The `instances_digest` of that resource
    declaration: Declaration


def instances_digest(resource: Declaration) -> str:
    """A short hash of the code that decides a resource's instance keys, and which grant each instance stands for."""
    from hashlib import sha256  # Slow to import.

    names = ("count", "for_each", *GRANT_TYPES[resource.labels[0]].import_arguments)
    values = [*map(resource.value, names), resource.lifecycle_value("enabled")]
    code = "|".join("".join(fingerprint(value).split()) if value else "" for value in values)
    return sha256(hcl.encode(code)).hexdigest()[:8]


def rollback_block(address: str, resource: Declaration, as_guard: bool) -> str:
    """The `removed` block or guard that a rollback leaves for a resource, under a comment with its digest.

    The comment starts like this: `# Left by tfmigrate-iam rollback (5d41402a): forgets it and revokes nothing.`
    """
    mark = f"{_MARK} ({instances_digest(resource)})"
    if not as_guard:
        return removed_block(address, f"{mark}: forgets it and revokes nothing.")
    comment = f"# {mark}: fails every plan until `terraform state rm`\n# has forgotten the resource. Keep this block."
    return guard_block(address, resource, comment)


def ignoring_comment(resource_type: str | None, arguments: Sequence[str]) -> str:
    """The comment above an `ignore_changes` that keeps a restored construct from revoking grants.

    It names the entries that the rollback added, so that `ignoring_comments` can find them again.
    """
    harm = "revoke the role's standalone grants" if resource_type == ROLE else "take the policy from other grants"
    return f"# {_MARK}: otherwise {', '.join(arguments)} would {harm}."


def ignoring_comments(resource: Declaration) -> dict[str, hcl.Comment]:
    """For each entry that a rollback put into the resource's `ignore_changes`, the comment that says so."""
    comments = hcl.comments(resource.text) if _MARK in resource.text else []
    matches = ((_IGNORING.match(comment.text), comment) for comment in comments)
    return {argument: comment for match, comment in matches if match for argument in match[1].split(", ")}


def rollback_blocks(module: Module) -> list[RollbackBlock]:
    found = []
    for file in (file for file in module.files if _MARK in file.text and not file.is_json):
        for declaration in file.declarations:
            above = " ".join(comment.text for comment in declaration.lead_comments)
            if (mark := _MARK_AND_DIGEST.search(above)) and (address := _forgotten_by(module, declaration)):
                found.append(RollbackBlock(address, mark[1], declaration))
    return found


def forgetting_blocks(module: Module) -> dict[str, Declaration]:
    """All `removed` blocks and guards, whoever wrote them, by the address that each forgets."""
    blocks = (*module.blocks("removed"), *module.blocks("resource", "prevent_destroy"))
    return {address: block for block in blocks if (address := _forgotten_by(module, block))}


def _forgotten_by(module: Module, declaration: Declaration) -> str | None:
    if declaration.type == "removed" and (source := declaration.value("from")):
        return fingerprint(source)
    return declaration.address if is_guard(module, declaration) else None
