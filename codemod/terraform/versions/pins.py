"""Gathers all that decides which version of an engine or a provider runs a module."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..reading import Codebase, Module, SourceFile, is_tofu_file, remembered
from ..reading.terragrunt.overlays import files_of
from .constraints import EITHER_ENGINE, OPENTOFU, TERRAFORM, Need, Pin, floor_of, is_constraint
from .places import selected_versions
from .stated import constraints, locked_versions, stacks_by_component

_IGNORES_REQUIRED_VERSION = (1, 12)  # From this version on, OpenTofu ignores `required_version` in .tf files.


class Setup(NamedTuple):
    """One way in which a module is run: from a top module or a Terragrunt unit, with all the pins that hold there."""

    engines: frozenset[str]
    pins: list[Pin]
    is_example: bool = False  # It is never deployed, so its caps are reported but hold no construct.


def program_of(ways: Sequence[Setup]) -> str:
    """The command to name in advice to the user: `tofu` if only OpenTofu runs these setups, or else `terraform`."""
    return "tofu" if {engine for setup in ways for engine in setup.engines} == {OPENTOFU} else "terraform"


@remembered
def capping_pin(codebase: Codebase, folder: Path, need: Need) -> Pin | None:
    """The pin that keeps a module from running with the needed version, or None. One in its own folder is preferred."""
    pins = (pin for setup in setups(codebase, folder) if not setup.is_example for pin in setup.pins)
    caps = [pin for pin in pins if pin.caps(need)]
    return min(caps, key=lambda pin: pin.path.parent != folder, default=None)


@remembered
def usual_engine(codebase: Codebase, root: Path) -> str:
    """The program for a root module: OpenTofu if its files and pins name only that, or nothing else is installed."""
    from ..engines import installed_engine  # `rewrite` runs no program.

    return installed_engine(prefers_opentofu=program_of(setups(codebase, root)) == "tofu")


def setups(codebase: Codebase, folder: Path) -> list[Setup]:
    """Each way in which the folder's module is run: by itself, or through a caller, a Terragrunt unit or a Stack."""
    # An example's pins do not hold back the modules that it calls, but they do bind the example's own code.
    spares_examples = not codebase.is_never_deployed(folder)
    found = []
    for above in codebase.folders_above(folder):
        is_example = spares_examples and codebase.is_never_deployed(above)
        callers = [call.caller.folder for call in codebase.calls_to(above)]
        units = codebase.units_running(above)
        for unit in units:
            is_spared = spares_examples and not codebase.is_deployed(unit)
            found.append(_unit_setup(codebase, above, unit.folder)._replace(is_example=is_spared))
        for stack, stated in stacks_by_component(codebase).get(above, {}).items():
            pins = [*stated, *locked_versions(codebase, stack), *selected_versions(codebase, stack)]
            is_spared = spares_examples and codebase.is_example(stack)
            found.append(_setup(pins, frozenset({TERRAFORM}))._replace(is_example=is_spared))
        if any(map(codebase.is_deployed, units)) or not all(map(codebase.is_never_deployed, callers)):
            # It is never the top, but people and pipelines still validate it in its own folder.
            selected = [_for_engine(pin, TERRAFORM) for pin in selected_versions(codebase, above)]
            found.append(Setup(frozenset(), selected, is_example))
        else:
            found.append(_top_setup(codebase, above)._replace(is_example=is_example))
    return found


@remembered
def _top_setup(codebase: Codebase, folder: Path) -> Setup:
    # Terraform reads the lock file of the top module alone.
    locked = [] if codebase.calls_to(folder) else list(locked_versions(codebase, folder))
    files = codebase.files(folder)
    pins = [*_stated_below(codebase, folder), *selected_versions(codebase, folder, _has_tofu(files)), *locked]
    return _setup(pins, _engines(pins, files))


@remembered
def _unit_setup(codebase: Codebase, source: Path, folder: Path) -> Setup:
    unit = codebase.unit_at(folder)
    assert unit
    if source == folder and unit.module and codebase.may_enter(unit.module):
        source = unit.module
    files = list(files_of(codebase, unit, source).values())
    stated = [pin for file in files for pin in _stated_in_file(codebase, folder, file)]
    called = [pin for top in (source, folder) for pin in _stated_below(codebase, top) if pin.path.parent != top]
    selected = selected_versions(codebase, folder, _has_tofu(files))
    setting = unit.version_constraint
    required = [Pin(EITHER_ENGINE, setting.value, setting.path, setting.value, "selection")] if setting else []
    pins = [*stated, *called, *required, *selected, *locked_versions(codebase, folder)]
    return _setup(pins, engines_named_by(unit.binary.value if unit.binary else None) or _engines(pins, files))


def engines_named_by(program: str | None) -> frozenset[str]:
    """Which of TERRAFORM and OPENTOFU the program's name mentions. That of a wrapper script may mention neither."""
    name = Path(program or "").name
    return frozenset(engine for word, engine in (("tofu", OPENTOFU), ("terraform", TERRAFORM)) if word in name)


def _has_tofu(files: Sequence[SourceFile]) -> bool:
    return any(is_tofu_file(file.name) for file in files)


def _stated_below(codebase: Codebase, top: Path) -> list[Pin]:
    """The constraints in a module and in all that it calls. Each holds for the whole configuration."""
    return [pin for module in codebase.modules_below(top) for pin in _stated_in(codebase, module.folder)]


@remembered
def _stated_in(codebase: Codebase, folder: Path) -> list[Pin]:
    return [stated.pin for stated in constraints(codebase, Module(folder, codebase.files(folder)))]


def _stated_in_file(codebase: Codebase, unit: Path, file: SourceFile) -> list[Pin]:
    if file.name == file.path.name:
        return [pin for pin in _stated_in(codebase, file.path.parent) if pin.path == file.path]
    # Where Terragrunt generates the file, a constraint may have parts that only a run can tell.
    return [stated.pin for stated in constraints(codebase, Module(unit, [file])) if is_constraint(stated.text)]


def _engines(pins: list[Pin], files: list[SourceFile]) -> frozenset[str]:
    """The engines that run the code: Terraform, unless something shows that OpenTofu does instead, or as well."""
    if any(pin.subject == OPENTOFU and pin.kind == "lock" for pin in pins):
        return frozenset({OPENTOFU})
    selected = {pin.subject for pin in pins if pin.kind == "selection"} & {TERRAFORM, OPENTOFU}
    if TERRAFORM in selected and any(pin.kind == "lock" for pin in pins):
        return frozenset({TERRAFORM})
    if not selected and _has_tofu(files):
        return frozenset({TERRAFORM, OPENTOFU})
    return frozenset(selected or {TERRAFORM})


def _setup(pins: list[Pin], engines: frozenset[str]) -> Setup:
    """A setup in which each pin for either engine is bound to each of the engines that run."""
    selected = [floor_of(pin.admits) for pin in pins if pin.subject == OPENTOFU and pin.kind == "selection"]
    ignores_plain = bool(selected) and min(selected) >= _IGNORES_REQUIRED_VERSION
    bound = (
        _for_engine(pin, engine)
        for engine in sorted(engines)
        for pin in pins
        if not (engine == OPENTOFU and ignores_plain and pin.subject == EITHER_ENGINE and pin.kind == "constraint")
    )
    return Setup(engines, list(dict.fromkeys(bound)))


def _for_engine(pin: Pin, engine: str) -> Pin:
    return pin._replace(subject=engine) if pin.subject == EITHER_ENGINE else pin
