"""Who reads an address or one of its attributes, and what an address waits for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ... import hcl
from ...expressions import Reference, as_reference, step_name, text_of
from ...graphs import reachable
from ..reading import Codebase, Declaration, Module, Symbol
from .tracing import ANY, Field, Opaque, Scope, ScopedValue, Source, origins, scoped_expressions


def readers(module: Module, address: str, within: Callable[[Declaration], object] = bool) -> list[Declaration]:
    """The blocks that refer to `address`, directly or through locals, and that `within` accepts."""
    users = (user for user, _ in module.uses(address, lambda block: block.type == "locals" or within(block)))
    return list(filter(within, blocks_behind(module, users)))


def blocks_behind(module: Module, users: Iterable[Symbol]) -> list[Declaration]:
    """The blocks of `users`, with each local replaced by the blocks that read it."""

    def users_of_local(symbol: Symbol) -> list[Symbol]:
        return [user for user, _ in module.uses(symbol.address)] if symbol.declaration.type == "locals" else []

    found = []
    for address, declaration, _ in reachable(users, users_of_local):
        if declaration.type != "locals":
            # An override block cannot hold depends_on, so its base block answers for it.
            base = module.declared(address) if declaration.file.is_override else None
            found.append(base or declaration)
    return list(dict.fromkeys(found))


def dependencies(module: Module, address: str) -> list[Reference]:
    """What the block or local at the address refers to directly."""
    if address.startswith("local."):
        return list(local.references) if (local := module.symbol(address)) else []
    block = module.declared(address)
    if not block or block.type == "variable":
        return []
    return block.references()


def upstream(module: Module, addresses: Iterable[str]) -> set[str]:
    """These addresses and all that they wait for within the module."""
    return set(
        reachable(addresses, lambda address: (dependency.address for dependency in dependencies(module, address)))
    )


class Waiting(NamedTuple):
    ordered: list[Declaration]  # These can take a depends_on.
    unordered: list[Declaration]  # These cannot.


def who_can_wait(codebase: Codebase, module: Module, users: Sequence[Declaration]) -> Waiting:
    """Sorts the blocks by whether they can be given a depends_on.

    A data source or a module call cannot: that would put off reads, and so replace what uses them.
    """
    waiting = Waiting([], [])
    for user in users:
        is_root_output = user.type == "output" and codebase.is_root(module.folder)
        if not (user.file.is_test or user.type in ("check", "import") or is_root_output):
            can_wait = user.type in ("resource", "output") and not user.file.read_only
            (waiting.ordered if can_wait else waiting.unordered).append(user)
    return waiting


_TO_TEXT = ("jsonencode", "yamlencode", "templatefile", "templatestring")
_WATCHER = "terraform_data"  # It changes whenever any attribute of what it is given does.


def whole_users(module: Module, address: str) -> list[Symbol]:
    """The symbols that refer to the whole object at `address`, and not to one attribute of it."""

    def may_take_it_whole(block: Declaration) -> bool:
        rests = block.text.split(address)[1:]
        return not rests or not all(rest[:1] == "." and rest[1:2].isalpha() for rest in rests)

    return [
        user
        for user, reference in module.uses(address, may_take_it_whole)
        if reference.attribute is None and not user.lists_addresses(user.holder_of(reference))
    ]


def indirect_readers(codebase: Codebase, module: Module, address: str, attribute: str) -> Iterator[Declaration]:
    """The blocks in any related module that may read the attribute through a local, loop, output or variable."""
    if not whole_users(module, address):
        return
    words = (attribute, *_TO_TEXT, _WATCHER)
    for relative in [module, *codebase.family(module.folder)[1:]]:
        blocks = (block for file in relative.files if any(map(file.has, words)) for block in file.declarations)
        for block in blocks:
            has_word = any(word in block.text for word in words)
            nodes = scoped_expressions(block.block, Scope(relative, block)) if has_word else []
            if any(_may_read(codebase, scoped, module, address, attribute) for scoped in nodes):
                yield block


def _may_read(codebase: Codebase, scoped: ScopedValue, module: Module, address: str, attribute: str) -> bool:
    def is_the_resource(source: Source) -> bool:
        return isinstance(source, Field) and (source.scope.module.folder, source.address) == (module.folder, address)

    def holds_it_whole(value: hcl.Expression) -> bool:
        parts = (ScopedValue(value, scoped.scope, path) for path in ((), (ANY,), (ANY, ANY)))
        fields = (source for part in parts for source in origins(codebase, part) if isinstance(source, Field))
        return any(is_the_resource(field) and not field.path for field in fields)

    owner = scoped.scope.owner
    watched = map(owner.value, ("input", "triggers_replace")) if owner and owner.resource_type == _WATCHER else ()
    if scoped.node in watched and holds_it_whole(scoped.node):
        return True
    match scoped.node:
        case hcl.Call(name=name, arguments=[*_, value]) if name in _TO_TEXT:  # The text may show any attribute.
            return holds_it_whole(value)
        case hcl.Call(name="lookup", arguments=[_, key, *_]) if text_of(key) == attribute:
            pass
        case hcl.Traversal(steps=steps) if attribute in map(step_name, steps):
            reference = as_reference(scoped.node)
            if reference and reference.address == address and reference.attribute and scoped.scope.module is module:
                return False  # That is a direct reference.
        case _:
            return False
    # Asking for any element lets the trace see through a splat. A source with a longer path than that is a
    # function that the trace could not follow.
    return any(
        is_the_resource(source)
        or isinstance(source, Opaque)
        or (isinstance(source, ScopedValue) and len(source.path) > 1)
        for source in origins(codebase, scoped._replace(path=(ANY,)))
    )
