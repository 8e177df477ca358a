"""Finds Terragrunt's units, and the folders in which it runs them, by the names of files alone."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...search.disk import CACHE, STACK_FOLDER, is_config_file

_UNIT_FILES = ("terragrunt.hcl", "terragrunt.hcl.json")
# Terragrunt leaves this file where it copies a unit over its source, which is where it runs the engine.
_WORKING_MARKER = ".terragrunt-module-manifest"


def holds_code(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and folder.is_dir() and any(map(is_config_file, os.listdir(folder)))


def is_unit(folder: Path) -> bool:
    """Whether Terragrunt runs in the folder. A `terragrunt.hcl` that only the units below include does not count."""
    if not any((folder / name).is_file() for name in _UNIT_FILES) or (folder / _WORKING_MARKER).exists():
        return False
    return (folder / CACHE).is_dir() or holds_code(folder) or _folders_with(folder, _UNIT_FILES) == [folder]


def units_under(top: Path) -> list[Path]:
    """The Terragrunt units at or below `top`."""
    return list(filter(is_unit, _folders_with(top, _UNIT_FILES)))


def working_folders(unit: Path, cache: Path | None = None) -> list[Path]:
    """Where Terragrunt has run the unit: one folder for each source that it has had."""
    return _folders_with(cache or unit / CACHE, (_WORKING_MARKER,))


def visible_folders(top: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder at or below `top`, with the names of its files. Hidden ones count only if a stack made them."""
    for folder, subfolders, files in os.walk(top, onerror=on_error):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") or name == STACK_FOLDER]
        yield Path(folder), files


def _folders_with(top: Path, names: Sequence[str]) -> list[Path]:
    return sorted(folder for folder, files in visible_folders(top) if any(name in files for name in names))
