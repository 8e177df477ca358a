"""How a new resource takes over its grant: by an import in its own module, by one in each root, or by adopting it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import hcl
from ...expressions import Code, free_names, references
from ...graphs import reachable
from ...holds import REMEDIES, Risk
from ...migration import Migration, NewResource
from ...notes import Note
from ...splitting import Construct
from ...terraform.analysis import is_sensitive
from ...terraform.analysis.instances import CallInstances
from ...terraform.analysis.late_reads import NOTHING_AWAITED, LateReader, awaited, may_be_awaited
from ...terraform.analysis.routes import Route, instances_along, routes_to
from ...terraform.reading import Codebase, InputError, Module, ModuleCall, SourceFile, is_tofu_file, remembered
from ...terraform.reading.environments import environments_of
from ...terraform.reading.terragrunt.overlays import overlays
from ..options import Options
from ..selection import Selection
from ..versions import IMPORTS_NEED, cap_reason, first_cap
from .added_files import IMPORTS

_OUTSIDE_NAMES = frozenset({"var", "terraform", "tofu", "data", "module"})
_IMPORT_BY_PLAN = "Pass --allow deferred-read, and have each environment plan with `tfmigrate-iam plan`."


class _WhyNoImport(NamedTuple):
    """Why no import block can be written."""

    reason: str
    remedy: str | None = None


_SENSITIVE = _WhyNoImport("it is built from a sensitive value")
_TOO_MANY_ROUTES = _WhyNoImport("there are too many calls to follow")


class ImportRoute(NamedTuple):
    """A route along which a root imports. It is plain data, so that a worker can hand it to its parent."""

    place: Path  # The root or Terragrunt unit, which gets the import blocks
    modules: tuple[Path, ...]  # From the top module down to the migrated one
    calls: tuple[CallInstances, ...]  # One for each module but the last
    is_awaited: bool  # Something waits for the module, so an old attachment must move out before it is forgotten.


class Reach(NamedTuple):
    """Which other folders a module's migration may change."""

    selection: Selection
    failed: Collection[Path] = ()  # Folders that an error leaves untouched


class Takeover(NamedTuple):
    """Which of a migration's new resources are imported, and where their import blocks go."""

    imported: list[NewResource]  # The others adopt.
    routes: list[ImportRoute]  # If there are any, their roots hold the import blocks, and the module does not.
    is_complete: bool  # Nothing adopts, in any configuration.
    late_read: Risk | None = None  # A late read that no import can prevent
    shows_update: bool = False  # An import comes with an update that marks a value as sensitive.


def takes_imports(codebase: Codebase, module: Module, options: Options) -> bool:
    """Whether import blocks may be written in the module itself."""
    is_top = options.imports == "always" or codebase.is_root(module.folder)
    if not is_top or codebase.calls_to(module.folder):
        return False
    return not _refusal_of_imports(codebase, module.folder, options)


def take_over(construct: Construct, migration: Migration, options: Options, reach: Reach | None) -> Takeover:
    """Decide which new resources are imported, and where. `reach` is None if the module holds its own import blocks."""
    reader = _late_reader(construct, migration)
    if reach is None:
        return _in_own_module(construct, migration, options, reader)
    if reader is None:
        return Takeover([], [], is_complete=not migration.resources)
    return _from_the_roots(construct, migration, options, reach, reader)


def _in_own_module(construct: Construct, migration: Migration, options: Options, reader: LateReader | None) -> Takeover:
    """The takeover in a module that holds its own import blocks. `reader` is what would be read late, if anything."""
    resources = migration.resources
    imported = [resource for resource in resources if _can_import(construct, resource)]
    if reader is None:  # Importing a missing grant fails the plan. That is worth risking only to avoid a late read.
        imported = [resource for resource in imported if not resource.may_be_missing]
    is_safe_to_adopt = reader is None and not any(risk.only_if_adopting for risk in migration.risks)
    if is_safe_to_adopt and options.imports == "auto":
        imported = [resource for resource in imported if not _import_stops_work(construct, resource)]
    is_complete = len(imported) == len(resources)
    shows_update = bool(imported) and _shows_update(construct, migration)
    risk = _late_read_risk(construct, reader, _SENSITIVE) if reader and (not is_complete or shows_update) else None
    return Takeover(imported, [], is_complete, risk, shows_update)


def _from_the_roots(
    construct: Construct, migration: Migration, options: Options, reach: Reach, reader: LateReader
) -> Takeover:
    """For a module that something waits for, have each root import its grants.

    A root that cannot is a risk only if the waiting happens on the way from that root.
    """
    codebase, resources = construct.codebase, list(migration.resources)
    if not all(_can_import(construct, resource) for resource in resources):
        return Takeover([], [], False, _late_read_risk(construct, reader, _SENSITIVE))
    routes = routes_to(codebase, construct.module.folder)
    if routes is None:
        return Takeover([], [], False, _late_read_risk(construct, reader, _TOO_MANY_ROUTES))
    taken, risks = [], []
    for route in routes:
        waiting = _late_reader(construct, migration, route.calls)
        stops_work = options.imports == "auto" and _route_stops_work(codebase, route, resources)
        if not waiting and (stops_work or any(resource.may_be_missing for resource in resources)):
            continue  # Adopting is safe there, and an import might fail.
        found = _import_route(codebase, route, construct.declaration.file, options, reach, is_awaited=bool(waiting))
        if isinstance(found, ImportRoute):
            taken.append(found)
        elif waiting:
            risks.append(_late_read_risk(construct, waiting, found))
    if shows_update := _shows_update(construct, migration):
        risks.insert(0, _late_read_risk(construct, reader, _SENSITIVE))
    is_complete, risk = len(taken) == len(routes), next(iter(risks), None)
    return Takeover(resources if taken else [], taken, is_complete, risk, shows_update and bool(taken))


# Where an import block would get in the way


@remembered
def _first_test_of(codebase: Codebase, folder: Path) -> Path | None:
    """A `terraform test` file of the module. Its tests fail while it has import blocks."""
    tests = (path for path in map(Path, sorted(codebase.scan.tests)) if path.is_relative_to(folder))
    return next((path for path in tests if codebase.home_of_test(path) == folder), None)


def note_on_tests(codebase: Codebase, folder: Path) -> list[Note]:
    text = (
        "`terraform test` fails on import blocks, which a root with tests gets only where adopting is not safe, "
        "or with --imports always. It passes again after `cleanup`."
    )
    return [Note("behaviour", test, text)] if (test := _first_test_of(codebase, folder)) else []


def _import_stops_work(construct: Construct, resource: NewResource) -> bool:
    """Whether an import block would stop other work while it is in the code.

    It fails `terraform test`. It also fails the plan of a new instance, for weeks where environments apply one by one.
    """
    codebase, module = construct.codebase, construct.module
    if _first_test_of(codebase, module.folder):
        return True
    if not resource.meta_argument or not _varies_by_environment(module, resource.identity.repetition.tree):
        return False
    return environments_of(codebase, module.folder).why_several is not None


def _route_stops_work(codebase: Codebase, route: Route, resources: Sequence[NewResource]) -> bool:
    """Whether import blocks in the route's root would stop other work. Its variables may reach any `count` below."""
    if _first_test_of(codebase, route.top):
        return True
    repeats = any(resource.meta_argument for resource in resources)
    if not repeats and not any(call.declaration.meta_argument for call in route.calls):
        return False
    return route.deployment is not None and environments_of(codebase, route.deployment.folder).why_several is not None


def _varies_by_environment(module: Module, repetition: hcl.Node) -> bool:
    """Whether a `count` or `for_each` depends on a variable, the workspace, a data source or a module's output."""

    def parts_behind(node: hcl.Node) -> Iterator[hcl.Node]:
        for reference in references(node):
            if not reference.address.startswith("var.") and (symbol := module.symbol(reference.address)):
                is_whole_block = symbol.declaration.type != "locals" and reference.attribute is None
                yield (symbol.declaration.repetition if is_whole_block else None) or symbol.node

    parts = reachable([repetition], parts_behind)
    return any(name in _OUTSIDE_NAMES for part in parts for name, _ in free_names(part))


def _can_import(construct: Construct, resource: NewResource) -> bool:
    """Whether its import ID is free of sensitive values. The engine refuses one, and `nonsensitive` would print it."""
    codes = list(resource.identifying_arguments.values())
    if resource.meta_argument == "count":  # It becomes a for_each, which is stricter.
        codes += filter(None, [construct.repetition.code, *(test.code for test in resource.instances.conditions)])
    return not _is_sensitive(construct, resource, codes)


def _shows_update(construct: Construct, migration: Migration) -> bool:
    """Whether an import comes with an update that marks a value as sensitive. That delays a read, as a create does."""
    return any(_is_sensitive(construct, new, (given.code for given in new.arguments)) for new in migration.resources)


def _is_sensitive(construct: Construct, resource: NewResource, codes: Iterable[Code]) -> bool:
    values = construct.values_in(resource.instances.loop)
    return any(is_sensitive(construct.codebase, values.scoped(code)) for code in codes)


# Where adopting would delay a read


def _late_reader(
    construct: Construct, migration: Migration, route: tuple[ModuleCall, ...] | None = None
) -> LateReader | None:
    """A data source or module call whose read a create or a forget would delay. Without a `route`, on any route."""
    codebase, module, address = construct.codebase, construct.module, construct.address
    if codebase.is_never_deployed(module.folder) or not (migration.resources or migration.forgets):
        return None
    is_in_doubt = may_be_awaited(codebase, module, [construct.declaration, *migration.waiters])
    found = awaited(codebase, module, route) if is_in_doubt else NOTHING_AWAITED
    candidates = [found.whole_module]
    if migration.resources:
        candidates += [found.transitively.get(waiter.address) for waiter in migration.waiters]
        candidates += [found.directly.get(address), found.transitively.get(address)] if migration.forgets else []
        if migration.redirect:
            # A data source waits for a resource that it refers to, though not for one behind a local.
            users = (user.declaration for user, _ in module.uses(address) if user.declaration in migration.waiters)
            candidates += [LateReader(module.folder, user.address) for user in users if user.type == "data"]
    return next(filter(None, candidates), None)


def _late_read_risk(construct: Construct, reader: LateReader, obstacle: _WhyNoImport) -> Risk:
    folder = construct.module.folder
    where = "" if reader.folder == folder else f" in {construct.codebase.path_to(reader.folder)}"
    reason = (
        f"{reader.address}{where} waits for it, so data sources there would be read late, and resources that use "
        f"them could be replaced. No import can prevent that, because {obstacle.reason}"
    )
    return Risk("deferred-read", reason, remedy=obstacle.remedy)


# What keeps a root from importing


def _refusal_of_imports(codebase: Codebase, top: Path, options: Options) -> _WhyNoImport | None:
    """The option or pin that forbids any import block in this top module, if there is one."""
    if options.imports == "never":
        return _WhyNoImport("--imports never forbids it", "Run again without --imports never.")
    if options.handover == "state-rm":
        return _WhyNoImport(
            "--handover state-rm writes none", "Run again without --handover, on Terraform 1.7 or later."
        )
    if (options.fit_pins or not options.ignore_pins) and (cap := first_cap(codebase, top, IMPORTS_NEED)):
        return _WhyNoImport(cap_reason(codebase, cap), REMEDIES["version-cap"])
    return None


def _import_route(
    codebase: Codebase, route: Route, file: SourceFile, options: Options, reach: Reach, is_awaited: bool
) -> ImportRoute | _WhyNoImport:
    """How the top of `route` can import the grants of an old construct in `file`, or why it cannot."""
    folder, shown = file.path.parent, codebase.path_to
    if refusal := _refusal_of_imports(codebase, route.top, options):
        return refusal
    deployment, is_uncalled = route.deployment, not codebase.calls_to(route.top)
    if deployment is None and not (options.imports == "always" and is_uncalled):
        remedy = " If the top module is applied directly, pass --imports always instead." if is_uncalled else ""
        return _WhyNoImport("the root that applies this is out of sight", _IMPORT_BY_PLAN + remedy)
    if deployment and deployment.module != route.top:
        reason = f"the source of the unit {shown(deployment.folder)} may be another version of this code"
        return _WhyNoImport(reason, _IMPORT_BY_PLAN)
    place = deployment.folder if deployment else route.top
    modules = (*(call.caller.folder for call in route.calls), folder)
    calling_files = [call.declaration.file for call in route.calls]
    added = [home / f"{IMPORTS.name}.tf" for home in (place, *modules)]
    for path in (*added, *(calling.path for calling in calling_files)):
        if not reach.selection.covers(path):
            reason = f"it would change {shown(path.parent)}, which is excluded or outside the given paths"
            return _WhyNoImport(reason, "Run on paths that include the module and all that call it.")
        if origin := codebase.copies.origin_of(path):
            return _WhyNoImport(f"it would change {shown(path.parent)}, and {origin.description}", _IMPORT_BY_PLAN)
        if path.parent in reach.failed or not _is_readable(codebase, path.parent):
            return _WhyNoImport(
                f"it would change {shown(path.parent)}, where there is an error", "Fix it and run again."
            )
    if partial := next((used for used in (file, *calling_files) if _is_for_one_engine(codebase, used)), None):
        return _WhyNoImport(f"only one of the two engines reads {shown(partial.path)}", _IMPORT_BY_PLAN)
    if route.calls and _is_changed_by_units(codebase, route.calls[0]):
        reason = f"a Terragrunt unit replaces or overrides {route.calls[0].declaration.address}"
        return _WhyNoImport(reason, _IMPORT_BY_PLAN)
    calls = instances_along(codebase, route.calls)
    if isinstance(calls, ModuleCall):
        call = f"{calls.declaration.address} ({codebase.place_of(calls.declaration)})"
        return _WhyNoImport(f"the code does not list the instances of {call}", _IMPORT_BY_PLAN)
    return ImportRoute(place, modules, tuple(calls), is_awaited)


@remembered
def _is_readable(codebase: Codebase, folder: Path) -> bool:
    try:
        return all(file.is_valid for file in codebase.files(folder))
    except InputError:
        return False


def _is_changed_by_units(codebase: Codebase, call: ModuleCall) -> bool:
    """Whether a Terragrunt unit overrides the call, or replaces its file and so the `removed` blocks beside it."""
    name, address = call.declaration.file.name, call.declaration.address
    changes = overlays(codebase, call.caller.folder)
    return any(name in overlay.replacing or overlay.added.declared(address) for overlay in changes)


def _is_for_one_engine(codebase: Codebase, file: SourceFile) -> bool:
    """Whether both engines can run its module, but only one of them reads this file."""
    folder = file.path.parent
    if is_tofu_file(file.path.name):
        return not all(is_tofu_file(other.path.name) for other in codebase.files(folder))
    return all(other.path != file.path for other in codebase.module(folder).files)
