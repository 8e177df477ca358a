"""What a migration leaves unused or out of date, so that the repository's own checks still pass."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .. import hcl
from ..expressions import Reference
from ..migration import Comments, Migration
from ..notes import Note
from ..terraform.editor import Editor
from ..terraform.reading import Codebase, Declaration, Module, Symbol

_MAY_BE_UNUSED = ("local", "var", "data")
_DOCS_MARKERS = ("BEGIN_TF_DOCS", "BEGINNING OF PRE-COMMIT-TERRAFORM DOCS HOOK", "BEGIN_TOFU_DOCS")


def tidy_up(codebase: Codebase, module: Module, migrations: Sequence[Migration]) -> tuple[Module, list[Note]]:
    """Deletes the locals that only the old code read.

    Variables and data sources that are now unused get only a note, since deleting them could affect callers or plans.
    """
    notes: list[Note] = []
    pending = [address for migration in migrations for address in sorted(_maybe_dropped(module, migration))]
    while pending:
        unused = [symbol for address in dict.fromkeys(pending) if (symbol := _unused(module, address))]
        doomed = [symbol for symbol in unused if _can_delete(codebase, module, symbol)]
        kept = (symbol for symbol in unused if symbol not in doomed)
        notes += (Note("tidy", symbol.declaration.file.path, "No longer used.", symbol.address) for symbol in kept)
        pending = [reference.address for symbol in doomed for reference in symbol.references]
        module = without_locals(module, doomed)
    return module, [*dict.fromkeys(notes), *_stale_docs(codebase, module)]


def _maybe_dropped(module: Module, migration: Migration) -> frozenset[str]:
    """The addresses that the old block referred to, and that neither it nor its new resources refer to now."""
    if not any(kind in migration.old.text for kind in _MAY_BE_UNUSED):
        return frozenset()
    blocks = map(module.declared, (migration.old.address, *(resource.address for resource in migration.resources)))
    dropped = migration.old.seeming_addresses.difference(*(block.seeming_addresses for block in blocks if block))
    return dropped & {reference.address for reference in migration.old.references()} if dropped else dropped


def _unused(module: Module, address: str) -> Symbol | None:
    if address.partition(".")[0] not in _MAY_BE_UNUSED:
        return None
    # Looking at one user is enough, and spares parsing the rest.
    users = (mention for mention in module.mentions(address) if mention.address != address)
    is_used = any(reference.address == address for user in users for reference in _references(user))
    return None if is_used else module.symbol(address)


def _references(block: Declaration) -> list[Reference]:
    return [reference for item in block.block.items for reference in block.references(item)]


def _can_delete(codebase: Codebase, module: Module, local: Symbol) -> bool:
    """Whether something unused may go: only a local with no comment, which no test, override or unit may need."""
    if local.declaration.type != "locals":
        return False
    text, node = local.declaration.text, local.node
    if local.declaration.file.read_only or hcl.comments(node.code) or _has_comments(text, node):
        return False
    tests = (path for path in map(Path, codebase.scan.tests) if path.is_relative_to(module.folder))
    is_overridden = any(file.is_override and "locals" in file.text for file in module.files)
    is_read_by_test = any(local.address in codebase.read(path) for path in tests)
    return not (is_overridden or is_read_by_test or codebase.terragrunt_units(module.folder))


def without_locals(module: Module, doomed: Sequence[Symbol]) -> Module:
    """Deletes the locals, and each `locals` block of which neither a value nor a comment would be left."""
    editor, by_block = Editor(module), defaultdict(list)
    for local in doomed:
        by_block[local.declaration].append(local.node)
    for block, items in by_block.items():
        edits = hcl.remove_items(block.text, block.block, items)
        keeps_comments = hcl.comments(hcl.apply_edits(block.text, edits)) or _has_comments(block.file.text, block)
        if len(items) == len(block.block.items) and not keeps_comments:
            editor.take_out(block)
        else:
            editor.edit(block, edits)
    return editor.apply()


def _has_comments(text: str, node: hcl.Node | Declaration) -> bool:
    """Whether a comment stands above or beside it."""
    return Comments.of(text, node) != Comments()


def _stale_docs(codebase: Codebase, module: Module) -> list[Note]:
    readme = module.folder / "README.md"
    text = codebase.read(readme) if readme.is_file() and not readme.is_symlink() else ""
    is_stale = "aws_iam_" in text and any(marker in text for marker in _DOCS_MARKERS)
    return [Note("tidy", readme, "Run `terraform-docs`: its tables are now out of date.")] if is_stale else []
