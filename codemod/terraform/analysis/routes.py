"""The ways by which a module is applied: from which root or Terragrunt unit, and through which calls."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import NamedTuple

from ..reading import Codebase, Deployment, ModuleCall, remembered
from .instances import MOST_INSTANCES, CallInstances, instances_of

MOST_ROUTES = 2000  # Their number can grow exponentially with the depth of the calls.


class Route(NamedTuple):
    top: Path  # The module at which it starts
    calls: tuple[ModuleCall, ...]  # From the top downwards
    deployment: Deployment | None  # None: whoever applies or calls the top module is out of sight.


@remembered
def routes_to(codebase: Codebase, folder: Path) -> list[Route] | None:
    """Every route to the module, except from examples that are never deployed. None if there are too many."""
    routes = list(islice(_routes(codebase, folder, ()), MOST_ROUTES + 1))
    return routes if len(routes) <= MOST_ROUTES else None


def _routes(codebase: Codebase, top: Path, calls: tuple[ModuleCall, ...]) -> Iterator[Route]:
    if codebase.is_never_deployed(top) or codebase.only_lends_files(top):
        return
    places = {top, *(unit.folder for unit in codebase.terragrunt_units(top))}
    own = [deployment for deployment in codebase.deployments_of(top) if deployment.folder in places]
    yield from (Route(top, calls, deployment) for deployment in own)
    if codebase.has_unseen_callers(top) or not codebase.deployments_of(top):
        yield Route(top, calls, None)
    for call in codebase.calls_to(top):
        if call not in calls:
            yield from _routes(codebase, call.caller.folder, (call, *calls))


@remembered
def instances_along(codebase: Codebase, calls: tuple[ModuleCall, ...]) -> list[CallInstances] | ModuleCall:
    """The instances of each call, or else the first call whose keys the code does not show."""
    found: list[CallInstances] = []
    for depth, call in enumerate(calls):
        if (shown := instances_of(*call, calls[:depth])) is None:
            return call
        found.append(shown)
        if prod(len(level.addresses) for level in found) > MOST_INSTANCES:
            return call
    return found


def instance_addresses(levels: Sequence[CallInstances], address: str) -> list[str]:
    """The address from the root, such as `module.team["blue"].ADDRESS`, in each instance of the module."""
    return [".".join([*path, address]) for path in product(*(level.addresses for level in levels))]
