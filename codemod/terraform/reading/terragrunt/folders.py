"""Finds Terragrunt's units, and the folders in which it runs them, by the names of files alone."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..files import is_config_file

CACHE = ".terragrunt-cache"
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


def _folders_with(top: Path, names: Sequence[str]) -> list[Path]:
    found = []
    for folder, subfolders, files in os.walk(top):
        # `terragrunt stack generate` writes its units into a hidden folder.
        subfolders[:] = [name for name in subfolders if not name.startswith(".") or name == ".terragrunt-stack"]
        if any(name in files for name in names):
            found.append(Path(folder))
    return sorted(found)
