"""Checks a rewritten module before anything is written. Nothing skips this."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from .. import hcl
from ..graphs import reachable
from ..iam.own_blocks import is_guard
from ..terraform.analysis import dependencies
from ..terraform.reading import InputError, Module, SourceFile

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


class Cycle(Exception):
    """Raised when migrations that are sound one by one would together form a dependency cycle."""

    def __init__(self, file: SourceFile, addresses: Sequence[str]) -> None:
        self.addresses = addresses
        self.fault = fault(file, f"there would be a cycle: {' -> '.join(addresses)}")


def check(
    before: Module, after: Module, successors: Mapping[str, Collection[str]], imports: Sequence[str] = ()
) -> None:
    """Checks that `after` parses, keeps untouched text and all comments, and has no broken reference or new cycle.

    `successors` maps each migrated address to its new ones. Raises Cycle, or InputError for any other fault.
    """
    pairs = [pair for pair in zip(before.files, after.files, strict=True) if pair[0].text != pair[1].text]
    for original, result in zip(before.files, after.files, strict=True):  # Untouched files too, in every mode.
        _check_syntax(original, result)
    gone = {address for address in successors if not (kept := after.declared(address)) or is_guard(after, kept)}
    for pair in pairs:
        _check_text(*pair, gone)
    blocks = SourceFile(after.folder, "".join(f"{block}\n" for block in imports))
    _check_syntax(SourceFile(after.folder, ""), blocks)
    generated = Module(after.folder, [blocks])
    for address in (*gone, *_deleted_locals(before, after)):
        if uses := after.uses(address) or generated.uses(address):
            raise fault(uses[0][0].declaration.file, f"a reference to {address} would remain")
    origins = {new: old for old, addresses in successors.items() for new in addresses}
    _check_references(before, after, origins)
    if cycle := _new_cycle(before, after, origins):
        raise Cycle(after.files[0], cycle)


def _deleted_locals(before: Module, after: Module) -> list[str]:
    kept = {block.text for block in after.blocks("locals")}
    edited = (block for block in before.blocks("locals") if block.text not in kept)
    addresses = (f"local.{attribute.name}" for block in edited for attribute in block.block.attributes)
    return [address for address in addresses if not after.symbol(address)]


def fault(file: SourceFile, problem: str) -> InputError:
    """The error for a failed self-check. It tells the user that the bug is ours."""
    message = f"the self-check failed, so nothing was written: {problem}. This is a bug in tfmigrate-iam"
    return InputError(file.path, message)


def _check_syntax(old: SourceFile, edited: SourceFile) -> None:
    try:
        edited.validate()
    except InputError as error:
        old.validate()
        raise fault(old, f"the result does not parse ({error.message}: {error.source})") from None


def _check_text(old: SourceFile, edited: SourceFile, gone: Collection[str]) -> None:
    """Raises InputError if a block or a comment is lost, or text between the edited blocks has changed.

    Only `locals` blocks and the blocks at the addresses in `gone` may disappear.
    """
    kept = {declaration.text for declaration in edited.declarations}
    changed = [declaration for declaration in old.declarations if declaration.text not in kept]
    # They are counted, because blocks such as `moved` share an address.
    before, after = (Counter(declaration.address for declaration in file.declarations) for file in (old, edited))
    for address in before - after:
        # A `locals` block may go with its last value. That nothing reads the value is checked with the references.
        if address != "locals" and address not in gone:
            raise fault(old, f"{address} would be lost")
    position = start = 0
    # A hand-over adds blocks after a module call that it does not change.
    after_calls = [(d.end, d.end) for d in old.declarations if d.type == "module" and d.text in kept]
    for end, following in sorted([*((d.start, d.end) for d in changed), *after_calls, (len(old.text), len(old.text))]):
        # New blocks go in at the end of a block's line, or above the comments of the next. So compare by paragraph.
        line_end, _, rest = old.text[start:end].partition("\n")
        for piece in map(str.strip, (line_end, *_BLANK_LINE.split(rest))):
            if (position := edited.text.find(piece, position)) < 0:
                raise fault(old, f"text near line {old.line_at(start)} would change, though no edit touches it")
            position += len(piece)
        start = following
    unchanged = {declaration.text for declaration in old.declarations}
    if lost := _comments(old, kept) - _comments(edited, unchanged):
        raise fault(old, f"the comment {next(iter(lost))!r} would be lost")


def _comments(file: SourceFile, skipped: Collection[str]) -> Counter[str]:
    """The file's comments, without those inside the blocks whose text is in `skipped`."""
    rest = hcl.apply_edits(file.text, [hcl.Edit(d.start, d.end, "") for d in file.declarations if d.text in skipped])
    return Counter(" ".join(comment.text.split()) for comment in hcl.comments(rest))


def _check_references(before: Module, after: Module, new: Collection[str]) -> None:
    """Raises InputError if a new resource is not declared, or refers to an IAM resource that does not exist."""
    for address in new:
        declaration = after.declared(address)
        if declaration is None:
            raise fault(after.files[0], f"{address} would not be declared")
        for needed in declaration.seeming_addresses:
            is_missing = needed.startswith("aws_iam_") and not after.declared(needed) and not before.mentions(needed)
            if is_missing and needed in _needs(after, address):
                raise fault(declaration.file, f"{address} would refer to {needed}, which does not exist")


def _needs(module: Module, address: str) -> list[str]:
    return [reference.address for reference in dependencies(module, address)]


def _new_cycle(before: Module, after: Module, origins: Mapping[str, str]) -> list[str]:
    """The addresses of a cycle through a new or edited resource, if there is one.

    A new resource closes no cycle by depending on what its old one did. So the search starts only at new dependencies.
    """
    changed = (file for file, original in zip(after.files, before.files, strict=True) if file is not original)
    resources = (declaration for file in changed for declaration in file.declarations if declaration.type == "resource")
    touched = {d.address: d for d in resources if not (was := before.declared(d.address)) or was.text != d.text}
    starts = []
    for address, block in touched.items():
        origin = origins.get(address, address)
        others = [needed for needed in block.seeming_addresses if origins.get(needed, needed) != origin]
        known = set(_needs(before, origin) if others else ())
        starts += [needed for needed in others if origins.get(needed, needed) not in known]
    graph: dict[str, list[str]] = {}

    def follow(address: str) -> list[str]:
        # A module call is no single node: one of its outputs may well feed one of its inputs.
        return [] if address.startswith("module.") else graph.setdefault(address, _needs(after, address))

    reachable(starts, follow)
    try:
        TopologicalSorter({address: sorted(needs) for address, needs in sorted(graph.items())}).prepare()
    except CycleError as error:
        return [] if touched.keys().isdisjoint(error.args[1]) else list(error.args[1])
    return []
