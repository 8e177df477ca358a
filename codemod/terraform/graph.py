"""Who waits for whom."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .files import Declaration
from .module import Module, Symbol
from .references import Reference, is_managed, references
from .repository import Repository, remembered


def consumers(module: Module, users: Iterable[Symbol]) -> list[Declaration]:
    """The blocks behind `users`: themselves, or for a local the blocks that use it."""
    pending = list(users)
    seen = {symbol.address for symbol in pending}
    found: dict[Declaration, None] = {}
    for symbol in pending:
        if symbol.declaration.type != "locals":
            # An override block cannot hold depends_on, so its base block answers for it.
            base = module.declared(symbol.address) if symbol.declaration.file.is_override else None
            found[base or symbol.declaration] = None
            continue
        for user, _ in module.uses(symbol.address):
            if user.declaration.type != "locals" or user.address not in seen:
                seen.add(user.address)
                pending.append(user)
    return list(found)


def dependencies(module: Module, address: str) -> Iterator[Reference]:
    symbol = module.symbol(address)
    if symbol and symbol.declaration.type != "variable":
        yield from references(symbol.node)
        for override in module.overrides(address):
            yield from references(override.block)


def upstream(module: Module, addresses: Iterable[str]) -> set[str]:
    """These addresses and all that they wait for within the module."""
    found = set(addresses)
    pending = list(found)
    while pending:
        new = {reference.address for reference in dependencies(module, pending.pop())} - found
        found |= new
        pending += new
    return found


class Reader(NamedTuple):
    """A data source, or the call of a module that may have one, that is read late when what it waits for changes."""

    folder: Path
    address: str


class Awaited(NamedTuple):
    """What must show no create in a plan. Otherwise a reader's value is unknown and what uses it may be replaced."""

    whole_module: Reader | None
    directly: dict[str, Reader]  # Only a change of the object itself matters.
    transitively: dict[str, Reader]  # So does a change of anything that the object comes to wait for.
    outputs: dict[tuple[str, str | None], Reader]  # Of module calls. None stands for everything in the module.


def awaited(repository: Repository, module: Module) -> Awaited:
    """Follows Terraform: a data source looks no further than a resource it names, but a module call does."""
    found = Awaited(None, {}, {}, {})
    pending: list[tuple[str, Reader]] = []

    def wait_for(reference: Reference, reader: Reader) -> None:
        if reference.address.startswith("module."):
            found.outputs.setdefault((reference.address, reference.attribute), reader)
        pending.append((reference.address, reader))

    for data in module.blocks("data", "depends_on"):
        for reference in _depends_on(data):
            if is_managed(reference.address):
                found.directly[reference.address] = Reader(module.folder, data.address)
            elif not reference.address.startswith("data."):
                wait_for(reference, Reader(module.folder, data.address))
    for data in _checked_data(module):
        for reference in references(data.block):
            wait_for(reference, Reader(module.folder, data.address))
    for call in module.blocks("module", "depends_on"):
        callee = repository.callee(module, call)
        for reference in _depends_on(call) if callee is None or _has_data(repository, callee.folder) else ():
            wait_for(reference, Reader(module.folder, call.address))
    for folder, calls in repository.callees(module.folder).items():
        for _, call in calls if _waits_for_inputs(repository, folder) else ():
            for reference in references(call.block):
                wait_for(reference, Reader(module.folder, call.address))
    for caller, call in repository.calls_to(module.folder):
        if not _may_reach_reader(repository, caller, call):
            continue
        above = _awaited_in(repository, caller.folder)
        if reader := above.whole_module or above.outputs.get((call.address, None)):
            return found._replace(whole_module=reader)
        pending += [(f"output.{name}", r) for (address, name), r in above.outputs.items() if address == call.address]
    while pending:
        address, reader = pending.pop()
        if address not in found.transitively:
            found.transitively[address] = reader
            for reference in dependencies(module, address):
                wait_for(reference, reader)
    return found


def _may_reach_reader(repository: Repository, module: Module, call: Declaration) -> bool:
    """A look downstream that goes by text alone. It mostly spares parsing all that the module's readers wait for."""
    pending, seen = [call], {call}
    has_callers = bool(repository.calls_to(module.folder))
    while pending and not has_callers:
        declaration = pending.pop()
        for address in module.addresses_in(declaration):
            users = [user for user in module.mentions(address) if user not in seen]
            if any(_may_be_reader(repository, module, user) for user in users):
                return True
            seen.update(users)
            pending += users
    return has_callers


def _may_be_reader(repository: Repository, module: Module, declaration: Declaration) -> bool:
    if declaration.type not in ("data", "module"):
        return False
    callee = repository.callee(module, declaration) if declaration.type == "module" else None
    waits = "depends_on" in declaration.text or "lifecycle" in declaration.text
    return waits or bool(callee and _waits_for_inputs(repository, callee.folder))


def _awaited_in(repository: Repository, folder: Path) -> Awaited:
    key = (_awaited_in, folder)
    if key not in repository.memory:
        repository.memory[key] = Awaited(None, {}, {}, {})  # What a cycle of module calls finds.
        repository.memory[key] = awaited(repository, repository.module(folder))
    return repository.memory[key]  # type: ignore[return-value]


def _depends_on(declaration: Declaration) -> list[Reference]:
    attribute = declaration.block.attribute("depends_on")
    return list(references(attribute)) if attribute else []


def _checked_data(module: Module) -> list[Declaration]:
    """A data source with a precondition or postcondition waits for everything upstream of it."""
    found = module.blocks("data", "lifecycle")
    return [data for data in found if any(block.blocks() for block in data.block.blocks("lifecycle"))]


@remembered
def _has_data(repository: Repository, folder: Path) -> bool:
    """Whether the module or one below it has a data source, or may have one."""
    return any(
        any(module.blocks("data")) or any(not repository.callee(module, call) for call in module.blocks("module"))
        for module in repository.modules_below(folder)
    )


@remembered
def _waits_for_inputs(repository: Repository, folder: Path) -> bool:
    """Whether a data source in or below the module may wait for what its variables come from."""
    for module in repository.modules_below(folder):
        waiters = [*module.blocks("data", "depends_on"), *module.blocks("module", "depends_on")]
        named = [reference.address for waiter in waiters for reference in _depends_on(waiter)]
        named = [address for address in named if not is_managed(address)]
        named += [reference.address for data in _checked_data(module) for reference in references(data.block)]
        if any(address.startswith("var.") for address in upstream(module, named)):
            return True
    return False
