"""Terragrunt copies a unit's own files over its source, and then generates more. Terraform reads them as one module."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ....memory import remembered
from ..codebase import Codebase
from ..files import SourceFile
from ..module import Module

if TYPE_CHECKING:
    from .unit import Generated, Unit


class Overlay(NamedTuple):
    """The files that one unit adds to a folder, which is either its source or its own."""

    added: Module  # The files from elsewhere that Terraform reads with the folder's
    replacing: dict[str, SourceFile]  # Those that take the place of one of the folder's, by name

    def merged(self, module: Module) -> Module:
        kept = [file for file in module.files if file.name not in self.replacing]
        return Module(module.folder, [*kept, *self.added.files])


@remembered
def overlays(codebase: Codebase, folder: Path) -> list[Overlay]:
    """Each distinct set of files that a unit which runs the folder adds to it."""
    units = codebase.units_running(folder)
    own = {file.name: file for file in codebase.files(folder)} if units else {}
    found = {}
    for unit in units:
        files = files_of(codebase, unit, unit.module if unit.folder == folder else folder)
        added = tuple(file for name, file in files.items() if file is not own.get(name))
        if added and added not in found:  # Most units add the same generated files.
            found[added] = Overlay(Module(folder, added), {file.name: file for file in added if file.name in own})
    return list(found.values())


def files_of(codebase: Codebase, unit: "Unit", source: Path | None) -> dict[str, SourceFile]:
    """By name, the files that Terraform finds when the unit runs with this source."""
    folders = [source, unit.folder] if source and codebase.may_enter(source) else [unit.folder]
    files = {file.name: file for folder in folders for file in codebase.files(folder)}
    for generated in unit.generated:
        file = _generated_file(codebase, generated)
        if file and (generated.overwrites or generated.name not in files):
            files[generated.name] = file
    return files


@remembered
def _generated_file(codebase: Codebase, generated: "Generated") -> SourceFile | None:
    """The generated file, or None if it does not parse, as when Terragrunt interpolates whole blocks into it."""
    file = generated.file()
    return file if file.is_valid else None
