"""Which pending changes would make Terraform put off reading a data source until the apply."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...expressions import Reference, is_managed, references
from ...graphs import reachable
from ..reading import Codebase, Declaration, Module, ModuleCall, in_a_cycle, remembered
from ..reading.terragrunt.overlays import overlays
from .dependencies import dependencies, upstream


class LateReader(NamedTuple):
    """A data source, or the call of a module that may have one, that is read late when what it waits for changes."""

    folder: Path
    address: str


class Awaited(NamedTuple):
    """The addresses that late readers wait for. If a plan creates one, what uses its reader may be replaced."""

    whole_module: LateReader | None
    directly: dict[str, LateReader]  # Only a change of the object itself matters.
    transitively: dict[str, LateReader]  # So does a change of anything that the object comes to wait for.
    outputs: dict[tuple[str, str | None], LateReader]  # Of module calls. None stands for everything in the module.


NOTHING_AWAITED = Awaited(None, {}, {}, {})


@in_a_cycle(NOTHING_AWAITED)
def awaited(codebase: Codebase, module: Module, route: tuple[ModuleCall, ...] | None = None) -> Awaited:
    """What late readers wait for in the module, through any deployed caller or through the calls of one `route`.

    As in Terraform, a data source waits only for the resource that it names. A module call also waits for all that
    this resource depends on.
    """
    if added := [file for overlay in overlays(codebase, module.folder) for file in overlay.added.files]:
        module = Module(module.folder, [*module.files, *added])  # What a Terragrunt unit adds may wait too.
    found = Awaited(None, {}, {}, {})
    starts: list[tuple[str, LateReader]] = []

    def wait_for(reference: Reference, reader: LateReader) -> str:
        if reference.address.startswith("module."):
            found.outputs.setdefault((reference.address, reference.attribute), reader)
        return reference.address

    def wait_for_all(block: Declaration, awaited: Iterable[Reference]) -> None:
        reader = LateReader(module.folder, block.address)
        starts.extend((wait_for(reference, reader), reader) for reference in awaited)

    for data in module.blocks("data", "depends_on"):
        for reference in _depends_on(data):
            if is_managed(reference.address):
                found.directly[reference.address] = LateReader(module.folder, data.address)
            elif not reference.address.startswith("data."):
                wait_for_all(data, [reference])
    for data in _checked_data(module):
        wait_for_all(data, data.references())
    for call in module.blocks("module", "depends_on"):
        callee = codebase.callee(module, call)
        if callee is None or _has_data(codebase, callee.folder):
            wait_for_all(call, _depends_on(call))
    for folder, calls in codebase.callees(module.folder).items():
        if _waits_for_inputs(codebase, folder):
            for _, call in calls:
                wait_for_all(call, call.references())
    for caller, call in codebase.calls_to(module.folder) if route is None else route[-1:]:
        if codebase.is_never_deployed(caller.folder) or not may_be_awaited(codebase, caller, [call]):
            continue
        above = awaited(codebase, caller, route and route[:-1])
        if reader := above.whole_module or above.outputs.get((call.address, None)):
            return found._replace(whole_module=reader)
        starts += [(f"output.{name}", r) for (address, name), r in above.outputs.items() if address == call.address]
    for start, reader in reversed(starts):
        pending = [start]
        for address in pending:
            if address not in found.transitively:
                found.transitively[address] = reader
                pending += (wait_for(reference, reader) for reference in dependencies(module, address))
    return found


def may_be_awaited(codebase: Codebase, module: Module, blocks: Iterable[Declaration]) -> bool:
    """Whether a late reader may depend on the blocks, judged by the text alone. False spares parsing the readers."""
    search = _text_search(codebase, module)
    if search.found_reader:
        return True

    def users(block: Declaration) -> list[Declaration]:
        found = (user for address in module.addresses_in(block) for user in module.mentions(address))
        return [user for user in found if user not in search.cleared]

    downstream = reachable((user for block in blocks for user in users(block)), users) if search.readers else []
    search.found_reader = not search.readers.isdisjoint(downstream)
    search.cleared.update(downstream)
    return search.found_reader


@dataclass
class _TextSearch:
    """What `may_be_awaited` has learnt about one module, so that it goes over no block twice."""

    readers: set[Declaration]  # The blocks that may be readers
    found_reader: bool  # A search has reached one. `awaited` is then needed anyway, so no more are made.
    cleared: set[Declaration]  # No reader is among these or downstream of them.


@in_a_cycle(_TextSearch(set(), True, set()))
def _text_search(codebase: Codebase, module: Module) -> _TextSearch:
    blocks = (*module.blocks("data"), *module.blocks("module"))
    readers = {block for block in blocks if _may_be_reader(codebase, module, block)}
    calls = (call for call in codebase.calls_to(module.folder) if not codebase.is_never_deployed(call.caller.folder))
    is_awaited_above = any(may_be_awaited(codebase, caller, [call]) for caller, call in calls)
    return _TextSearch(readers, is_awaited_above or bool(overlays(codebase, module.folder)), set())


def _may_be_reader(codebase: Codebase, module: Module, declaration: Declaration) -> bool:
    callee = codebase.callee(module, declaration) if declaration.type == "module" else None
    waits = "depends_on" in declaration.text or "lifecycle" in declaration.text
    return waits or bool(callee and _waits_for_inputs(codebase, callee.folder))


def _depends_on(declaration: Declaration) -> list[Reference]:
    attribute = declaration.attribute("depends_on")
    return list(references(attribute)) if attribute else []


def _checked_data(module: Module) -> list[Declaration]:
    """The data sources with a precondition or postcondition. They wait for everything upstream of them."""
    found = module.blocks("data", "lifecycle")
    return [data for data in found if any(block.blocks() for block in data.block.blocks("lifecycle"))]


@remembered
def _has_data(codebase: Codebase, folder: Path) -> bool:
    """Whether the module or one below it has a data source, or may have one."""
    return any(
        any(module.blocks("data")) or any(not codebase.callee(module, call) for call in module.blocks("module"))
        for module in codebase.modules_below(folder)
    )


@remembered
def _waits_for_inputs(codebase: Codebase, folder: Path) -> bool:
    """Whether a data source in or below the module may wait for what its variables come from."""
    for module in codebase.modules_below(folder):
        waiters = [*module.blocks("data", "depends_on"), *module.blocks("module", "depends_on")]
        named = [reference.address for waiter in waiters for reference in _depends_on(waiter)]
        named = [address for address in named if not is_managed(address)]
        named += [reference.address for data in _checked_data(module) for reference in data.references()]
        if any(address.startswith("var.") for address in upstream(module, named)):
            return True
    return False
