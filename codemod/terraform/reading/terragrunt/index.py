"""Finds the Terragrunt units that concern a folder, and parses no others."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ....memory import remembered
from ...search.disk import STACK_FILE, STACK_FOLDER, UNIT_FILE, InputError
from ...search.scan import Scan
from ..constants import UNKNOWN
from .unit import Unit, UnitFile, UnitReader

_ANY_FOLDER = (".*",)
_PLAIN_SOURCE = re.compile(
    r'(?m)^terraform\s*\{\s*(?:#.*+\s*+)*+source\s*=\s*"(?P<source>[^"?\n]*/(?P<name>\w[\w.-]*))/?(?:\?[^"\n]*)?"\s*$'
)
_NEAREST_PARENT = re.compile(r"find_in_parent_folders\(\s*\)")


class StackUnit(NamedTuple):
    """A unit that `terragrunt stack generate` makes by copying a template. It may not be there yet."""

    folder: Path
    stack: Path  # Where to run that command
    template_patterns: tuple[str, ...]  # Regular expressions for the folders that may be its template
    template: Path | None = None  # The folder itself, if the code names a local one

    def may_copy(self, template: Path) -> bool:
        return _matches_any(self.template_patterns, template)


class _Texts(NamedTuple):
    """The units, sorted by a search of their text. Of thousands, only the few that concern a module get parsed."""

    by_source_name: dict[str | None, list[Path]]  # By the name of the folder that they apply. None: not known
    includers: list[tuple[Path, bool]]  # Units that may include a terragrunt.hcl. False: only one above them


class _Group(NamedTuple):
    """Units by what they apply."""

    by_module: dict[Path | None, list[Unit]]
    by_pattern: dict[re.Pattern[str], list[Unit]]


class UnitIndex(UnitReader):
    def __init__(self, scan: Scan) -> None:
        super().__init__(scan)
        self._folders = set(map(Path, scan.terragrunt_folders))

    def units_under(self, path: Path) -> list[Unit]:
        folders = (folder for folder in sorted(self._folders) if folder.is_relative_to(path))
        return list(filter(None, map(self.unit_at, folders)))

    @remembered
    def unit_at(self, folder: Path) -> Unit | None:
        """The folder's unit. None also if others include its terragrunt.hcl, as in older layouts."""
        if folder not in self._folders:
            is_generated = folder in self._stack_unit_folders and os.path.isfile(folder / UNIT_FILE)
            return self._unit(folder) if is_generated else None
        below = f"{folder}{os.sep}"
        suspects = (
            includer for includer, by_name in self._texts.includers if by_name or str(includer).startswith(below)
        )
        is_parent = any(folder / UNIT_FILE in self._unit(suspect).includes for suspect in suspects)
        return None if is_parent else self._unit(folder)

    def units_applying(self, folder: Path) -> list[Unit]:
        """The units whose source is, or may be, this folder. Raises InputError if one of them cannot be read."""
        found: list[Unit] = []
        for group in map(self._group, (None, folder.name)):
            found += group.by_module.get(folder, ())
            for pattern, units in group.by_pattern.items():
                if pattern.fullmatch(folder.as_posix()) and not self.unit_at(folder):
                    found += units
        if error := next((unit.error for unit in found if unit.error), None):
            raise error
        return sorted({unit.folder: unit for unit in found}.values())

    def is_template(self, folder: Path) -> bool:
        """Whether stacks make their units by copying this one. It is never run where it lies."""
        return _matches_any(self._template_patterns["unit"], folder)

    @cached_property
    def _template_patterns(self) -> dict[str, set[str]]:
        """For `unit` and for `stack` blocks, the folders that they may copy."""
        patterns: dict[str, set[str]] = {"unit": set(), "stack": set()}
        for folder, block_type in product(map(Path, self.scan.stack_folders), patterns):
            with suppress(InputError):  # A broken stack makes no units.
                sources = [source.value for source in self.stack_sources(folder, block_type)]
                patterns[block_type].update(self._patterns(folder, sources))
        return patterns

    @cached_property
    def stack_units(self) -> list[StackUnit]:
        """The units of every stack that is not itself a template of other stacks."""
        stacks = sorted(map(Path, self.scan.stack_folders))
        applied = (stack for stack in stacks if not _matches_any(self._template_patterns["stack"], stack))
        return [unit for stack in applied for unit in self._units_of_stack(stack, stack)]

    @cached_property
    def _stack_unit_folders(self) -> set[Path]:
        return {unit.folder for unit in self.stack_units}

    def _units_of_stack(self, folder: Path, stack: Path) -> Iterator[StackUnit]:
        """The units of `folder`, which is `stack` or a stack nested in it. An unreadable one counts as one unit."""
        try:
            tree = self.tree(folder / STACK_FILE)
        except InputError:
            tree = None
        if tree is None:
            yield StackUnit(folder, stack, _ANY_FOLDER)
            return
        file = UnitFile(self, folder / STACK_FILE, tree, folder)
        for block in (*tree.blocks("unit"), *tree.blocks("stack")):
            is_in_sight = file.argument(block, "no_dot_terragrunt_stack") == "true"
            base, path = folder if is_in_sight else folder / STACK_FOLDER, file.argument(block, "path")
            # Where the code shows only a part of the path, the generated folders show the rest.
            pattern = re.sub(f"{UNKNOWN}+", "*", glob.escape(path))
            matches = sorted(glob.glob(pattern, root_dir=base)) if UNKNOWN in path else [path]
            sources = file.alternatives(source.value) if (source := block.attribute("source")) else []
            patterns, template = self._patterns(folder, sources) or _ANY_FOLDER, self._plain_folder(folder, sources)
            for match in matches or [pattern]:
                target = Path(os.path.normpath(base / match))
                if block.type == "unit":
                    yield StackUnit(target, stack, patterns, template)
                elif folder in target.parents:
                    yield from self._units_of_stack(target, stack)

    @cached_property
    def _texts(self) -> _Texts:
        found = _Texts(defaultdict(list), [])
        for folder in sorted(self._folders):
            text = self.text(folder / UNIT_FILE) or ""
            found.by_source_name[self._source_name(folder, text)].append(folder)
            if UNIT_FILE in text or _NEAREST_PARENT.search(text):
                found.includers.append((folder, UNIT_FILE in text))
        return found

    def _source_name(self, folder: Path, text: str) -> str | None:
        """The name of the folder that a unit applies, if its text leaves no doubt."""
        if "source" not in text and "include" not in text:
            return folder.name
        plain = _PLAIN_SOURCE.search(text)
        if not plain or "/*" in text[: plain.start()] or "<<" in text[: plain.start()]:
            return None
        if plain["source"].startswith("."):  # It may lead through a link.
            return None if "$" in plain["source"] else Path(self.scan.local_source(folder, plain["source"])).name
        return plain["name"]

    @remembered
    def _group(self, source_name: str | None) -> _Group:
        group = _Group(defaultdict(list), defaultdict(list))
        for unit in filter(None, map(self.unit_at, self._texts.by_source_name.get(source_name, ()))):
            group.by_module[unit.module].append(unit)
            for pattern in unit.source_patterns:
                group.by_pattern[re.compile(pattern)].append(unit)
        return group


def _matches_any(patterns: Iterable[str], folder: Path) -> bool:
    return any(re.fullmatch(pattern, folder.as_posix()) for pattern in patterns)
