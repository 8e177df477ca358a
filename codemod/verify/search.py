"""Finds the plans at the paths that a user names, each with its environment and its root module."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..terraform.reading import is_config_file
from ..terraform.reading.terragrunt.folders import (
    holds_code,
    is_unit,
    units_under,
    visible_folders,
    working_folders,
)
from ..terraform.search.disk import CACHE
from .model import PlanError

STANDARD_INPUT = "-"
_PLAN_SUFFIXES = (".json", ".tfplan", ".plan")
_PLAN_NAME = re.compile(r"(.*tfplan|.*\.plan)(\.json|\.out|\.bin|\.binary)?|plan\.(json|out|bin)")
_NAME_OF_ANY_PLAN = re.compile(r"(tf)?plan(\.\w+)?")


class PlanFile(NamedTuple):
    path: Path
    root: Path  # its root module or Terragrunt unit
    environment: str

    @property
    def is_standard_input(self) -> bool:
        return str(self.path) == STANDARD_INPUT


class FoundPlans(NamedTuple):
    plans: list[PlanFile]
    units_without_plan: list[Path]


def find_plans(argument: str, chdir: Path | None) -> FoundPlans:
    path, base = Path(argument), chdir or Path()
    if argument != STANDARD_INPUT and path.is_dir():
        return _in_folder(path, base)
    if argument == STANDARD_INPUT or path.exists():
        return FoundPlans([PlanFile(path, chdir or _root_around(path) or base, _environment(path))], [])
    return _in_caches(path, chdir or path.parent)


def with_distinct_environments(plans: Sequence[PlanFile]) -> list[PlanFile]:
    """The plans without duplicates. Where two would give their environments one name, their paths serve as names."""
    unique = list({plan.path.absolute(): plan for plan in plans}.values())
    uses = Counter(plan.environment for plan in unique)
    return [plan._replace(environment=plan.path.as_posix()) if uses[plan.environment] > 1 else plan for plan in unique]


def _in_caches(path: Path, top: Path) -> FoundPlans:
    """Find a plan in the caches of the units under `top`, where `terragrunt plan -out=NAME` leaves it."""
    units = units_under(top)
    plans = [
        PlanFile(folder / path.name, unit, _environment(unit / path.name))
        for unit in units
        for folder in working_folders(unit)
        if (folder / path.name).is_file()
    ]
    if not plans:
        raise PlanError("no such file or folder.")
    return FoundPlans(plans, _without_plan(units, plans))


def _in_folder(top: Path, base: Path) -> FoundPlans:
    """Find the plans in a tree of code, or in a folder that `--json-out-dir` has filled with the layout of `base`."""
    units, files = units_under(top), list(_files_under(top))
    is_only_plans = not units and not any(is_config_file(file.name) for file in files)
    paths = [file for file in files if (is_only_plans and file.suffix in _PLAN_SUFFIXES) or looks_like_plan(file)]
    for unit in units:
        cached = (file for folder in working_folders(unit) for file in sorted(folder.iterdir()))
        # Terragrunt copies the unit's own files over those in the cache.
        paths += [file for file in cached if not (unit / file.name).exists() and looks_like_plan(file)]
    if not paths:
        raise PlanError("a folder with no plan in it.")

    plans = []
    for path in paths:
        relative = path.relative_to(top)
        counterpart = base / relative.parent
        root = _root_around(path) or (counterpart if _is_root(counterpart) else base)
        plans.append(PlanFile(path, root, _environment(relative)))
    if is_only_plans and any(plan.root != base and is_unit(plan.root) for plan in plans):
        units = units_under(base)
    return FoundPlans(sorted(plans), _without_plan(units, plans))


def _files_under(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, names in visible_folders(top, refuse):
        yield from (folder / name for name in names if not name.startswith("."))


def looks_like_plan(file: Path) -> bool:
    """Whether a file is named or starts like a plan. The name is enough, so that a damaged plan is not skipped."""
    if not file.is_file() or is_config_file(file.name):
        return False
    if _PLAN_NAME.fullmatch(file.name):
        return True
    with open(file, "rb") as opened:
        start = opened.read(4096)
    if start.startswith(b"PK\x03\x04"):
        return start[30:36] == b"tfplan"  # the name of the archive's first member
    text = start.decode(json.detect_encoding(start), errors="replace").lstrip()
    # Only in a file that is named as JSON may a version manager's line come first: a document could quote a plan.
    is_json_of_terraform = (text.startswith("{") or file.suffix == ".json") and '"format_version"' in text
    return is_json_of_terraform and ('"planned_values"' in text or '"variables"' in text)


def _without_plan(units: list[Path], plans: list[PlanFile]) -> list[Path]:
    planned = {plan.root for plan in plans}
    return [unit for unit in units if unit not in planned]


def _root_around(path: Path) -> Path | None:
    folder = _outside_cache(path).parent
    return folder if _is_root(folder) else None


def _is_root(folder: Path) -> bool:
    return holds_code(folder) or is_unit(folder)


def _outside_cache(path: Path) -> Path:
    """`dev/.terragrunt-cache/a/b/tfplan` gives `dev/tfplan`."""
    return Path(*path.parts[: path.parts.index(CACHE)], path.name) if CACHE in path.parts else path


def _environment(path: Path) -> str:
    """`prod/tfplan.json` and `prod.tfplan` both give `prod`."""
    path = _outside_cache(path)
    if _NAME_OF_ANY_PLAN.fullmatch(path.name) and path.parent.name:
        return path.parent.as_posix()
    return (path.with_suffix("") if path.suffix in _PLAN_SUFFIXES else path).as_posix()
