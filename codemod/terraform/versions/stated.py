"""The version constraints in a module's code, and the versions in its lock file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ... import hcl
from ...expressions import text_of
from ...memory import remembered_for_good
from ..reading import Codebase, Declaration, InputError, Module, SourceFile, is_tofu_file
from .constraints import EITHER_ENGINE, OPENTOFU, TERRAFORM, Pin
from .selections import unreadable


class Constraint(NamedTuple):
    subject: str
    text: str
    declaration: Declaration
    node: hcl.Expression

    @property
    def pin(self) -> Pin:
        return Pin(self.subject, self.text, self.declaration.file.path, self.text, "constraint")


def _constraint(subject: str, declaration: Declaration, node: hcl.Expression | None) -> Iterator[Constraint]:
    if node and (text := text_of(node)) is not None:
        yield Constraint(subject, text, declaration, node)


def constraints(codebase: Codebase, module: Module) -> Iterator[Constraint]:
    """The version constraints in a module's `required_version`, `required_providers` and provider blocks."""
    for declaration in module.blocks("terraform", "required_"):
        if required_version := declaration.value("required_version"):
            yield from _constraint(_engine_of(codebase, module.folder, declaration.file), declaration, required_version)
        for block in declaration.block.blocks("required_providers"):
            yield from _required_providers(declaration, block)
    for declaration in module.blocks("provider", "version"):
        yield from _constraint("".join(declaration.labels), declaration, declaration.value("version"))


def _required_providers(declaration: Declaration, block: hcl.Block) -> Iterator[Constraint]:
    for provider in block.attributes:
        value: hcl.Expression | None = provider.value
        source = None
        if isinstance(value, hcl.Object):
            source, value = text_of(value.get("source")), value.get("version")
        yield from _constraint((source or provider.name).rpartition("/")[2].lower(), declaration, value)


@remembered_for_good
def stacks_by_component(codebase: Codebase) -> dict[Path, dict[Path, list[Pin]]]:
    """For each module that is a component of Terraform Stacks: the folder of each such Stack, with its pins."""
    pins: dict[Path, list[Pin]] = defaultdict(list)
    found: dict[Path, dict[Path, list[Pin]]] = defaultdict(dict)
    for path in map(Path, sorted(codebase.scan.component_files)):
        stack = path.parent
        try:
            for declaration in SourceFile(path, codebase.read(path)).declarations:
                if declaration.type == "required_providers":
                    pins[stack] += [stated.pin for stated in _required_providers(declaration, declaration.block)]
                source = text_of(declaration.value("source")) if declaration.type == "component" else None
                if module := codebase.callee_folder(stack, source):
                    found[module][stack] = pins[stack]
        except InputError as error:
            pins[stack].append(unreadable(error))
            # Its components are not known, so the file is named for any module in the Stack's folder.
            for module in map(Path, codebase.scan.folders):
                if module.is_relative_to(stack):
                    found[module].setdefault(stack, [pins[stack][-1]])
    return found


def _engine_of(codebase: Codebase, folder: Path, file: SourceFile) -> str:
    """The engine that reads a file: OpenTofu for `.tofu`, Terraform if a `.tofu` twin hides it, or else either."""
    if is_tofu_file(file.name):
        return OPENTOFU
    twin = ".tofu".join(file.name.rsplit(".tf", 1))
    has_twins = len(codebase.views(folder)) > 1
    return TERRAFORM if has_twins and any(other.name == twin for other in codebase.files(folder)) else EITHER_ENGINE


def locked_versions(codebase: Codebase, folder: Path) -> Iterator[Pin]:
    """Each provider's version, and a pin that shows OpenTofu to be the engine if its registry is named."""
    path = folder / ".terraform.lock.hcl"
    if not path.is_file():
        return
    for declaration in SourceFile(path, codebase.read(path)).declarations:
        source = "".join(declaration.labels)
        # Most of a block is hashes, which are not worth parsing.
        if version := re.search(r'\bversion\s*=\s*"([^"]+)"', declaration.text):
            yield Pin(source.rpartition("/")[2], version[1], path, version[1], "lock")
        if source.startswith("registry.opentofu.org/"):
            yield Pin(OPENTOFU, source, path, "", "lock")
