"""The code that one root or Terragrunt unit applies: its own modules and downloaded ones, by their calls.

Modules are looked up as they are asked for. There can be exponentially many ways through the calls.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ..expressions import text_of, unwrap
from ..rewrite.exemptions import is_opted_out, is_source_opted_out
from ..rewrite.handover.moves import Move, follow
from ..terraform.addresses import Address, address_in, only_forgets
from ..terraform.engines import files_read_by
from ..terraform.module_sources import Download
from ..terraform.reading import Codebase, Declaration, Deployment, InputError, Module, SourceFile, is_tofu_file
from ..terraform.reading.downloads import downloads_of, version_asked_by
from ..terraform.reading.terragrunt.overlays import files_of
from ..terraform.versions.constraints import floor_of, is_capped_below, is_constraint

Calls = tuple[str, ...]  # The names of the module calls from the root downwards


class Configuration:
    """Looks up modules, declarations and `moved` blocks by their addresses in a state. Methods raise InputError."""

    def __init__(self, codebase: Codebase, deployment: Deployment, engine: str) -> None:
        """`engine` is TERRAFORM or OPENTOFU, and decides which files count."""
        self._codebase, self._engine = codebase, engine
        self.downloaded: dict[Calls, Path] = {}
        for download in downloads_of(codebase, deployment.folder):
            if not _is_outdated(codebase, download):
                self.downloaded[download.key] = download.folder
        source, unit = deployment.module or self.downloaded.get(()), deployment.unit
        if unit and unit.error:
            raise unit.error
        source = source if source and source.is_dir() else None
        files = list(files_of(codebase, unit, source).values()) if unit else codebase.files(deployment.folder)
        self.has_tofu_files = False  # In the modules that have been looked up so far
        self._by_folder: dict[Path, Module] = {}
        self.top = self._as_read(source or deployment.folder, files)
        self._has_source = source is not None
        self._is_source_ignored = unit is not None and is_source_opted_out(codebase, unit)
        self._modules: dict[Calls, Module | None] = {(): self.top}
        self._moves: dict[Calls, list[Move]] = {}
        self._forgotten: dict[Calls, list[Address]] = {}

    def module(self, calls: Calls) -> Module | None:
        """The module that the calls lead to. None if there is no such call, or its code is not on this machine."""
        if calls not in self._modules:
            self._modules[calls] = self._load(calls)
        return self._modules[calls]

    def _load(self, calls: Calls) -> Module | None:
        caller, call = self.module(calls[:-1]), self.declared(Address(calls, ""))
        if not caller or not call:
            return None
        folder = self.downloaded.get(calls) or self._codebase.callee_folder(caller.folder, call.source)
        if folder in self._folders_above(calls):
            raise InputError(caller.folder, "is a module that calls itself")
        if folder and folder not in self._by_folder:
            self._by_folder[folder] = self._as_read(folder, self._codebase.files(folder))
        return self._by_folder[folder] if folder else None

    def _as_read(self, folder: Path, files: list[SourceFile]) -> Module:
        self.has_tofu_files |= any(is_tofu_file(file.name) for file in files)
        return Module(folder, files_read_by(self._engine, files))

    def _folders_above(self, calls: Calls) -> list[Path]:
        return [module.folder for above in _prefixes(calls[:-1]) if (module := self.module(above))]

    def declared(self, address: Address) -> Declaration | None:
        calls, resource = address
        if not resource and calls:
            calls, resource = calls[:-1], f"module.{calls[-1]}"
        module = self.module(calls)
        return module.declared(resource) if module else None

    @cached_property
    def called(self) -> dict[Calls, Module | None]:
        """The root and the modules that calls without `count = 0` lead to, each as often as `RepeatLimit` admits."""
        found, pending, limit = dict[Calls, Module | None](), list[Calls]([()]), RepeatLimit(self)
        for calls in pending:
            module = found[calls] = self.module(calls)
            for call in module.blocks("module") if module else ():
                inner = (*calls, *call.labels)
                if module and not has_count_0(module, call.address) and limit.admits(inner):
                    pending.append(inner)
        return found

    @cached_property
    def modules(self) -> set[Module]:
        """The modules in `called` whose code is on this machine."""
        return set(filter(None, self.called.values()))

    def unseen_module(self, calls: Calls) -> Calls | None:
        """The module at or above this one whose code is not on this machine, if there is one."""
        if not self._has_source:
            return ()
        missing = next((above for above in _prefixes(calls) if not self.module(above)), None)
        return missing if missing and self.declared(Address(missing, "")) else None

    def is_ignored(self, calls: Calls) -> bool:
        """Whether an ignore comment covers the module: on a call that leads to it, or on the unit's source."""
        on_the_way = (self.declared(Address(above, "")) for above in _prefixes(calls) if above)
        return self._is_source_ignored or any(call and is_opted_out(call, ()) for call in on_the_way)

    def destination(self, address: Address) -> Address:
        """Where `moved` blocks lead an address of a state."""
        return Address.parse(follow(str(address), self._moves_near)[0])

    def _moves_near(self, address: str) -> Iterator[Move]:
        """The `moved` blocks of the address's module and of each module above it."""
        for calls in _prefixes(Address.parse(address).calls):
            if calls not in self._moves:
                self._moves[calls] = list(self._lasting_moves(calls))
            yield from self._moves[calls]

    def _lasting_moves(self, calls: Calls) -> Iterator[Move]:
        """A module's `moved` blocks whose source is no longer declared. The others only change instance keys."""
        for block in self._blocks(calls, "moved"):
            source, target = _from_root(calls, block, "from"), _from_root(calls, block, "to")
            if source and target and not self.declared(source):
                yield Move(str(source), str(target), block)

    def is_forgotten(self, address: Address) -> bool:
        """Whether a `removed` block takes the address, or a module around it, out of the state with no destroy."""
        covering = {address, *(Address(calls, "") for calls in _prefixes(address.calls))}
        return any(not covering.isdisjoint(self._forgotten_by(calls)) for calls in _prefixes(address.calls))

    def _forgotten_by(self, calls: Calls) -> list[Address]:
        if calls not in self._forgotten:
            self._forgotten[calls] = [
                address
                for block in self._blocks(calls, "removed")
                if only_forgets(block)
                if (address := _from_root(calls, block, "from"))
            ]
        return self._forgotten[calls]

    def _blocks(self, calls: Calls, type: str) -> list[Declaration]:
        module = self.module(calls)
        return list(module.blocks(type)) if module else []


class RepeatLimit:
    """Lets a walk down the calls visit each module only so often. Further visits would repeat the same findings."""

    _MOST_WAYS = 20

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._ways: Counter[tuple[Module | None, bool]] = Counter()

    def admits(self, calls: Calls) -> bool:
        module = self._configuration.module(calls)
        key = module, self._configuration.is_ignored(calls)
        self._ways[key] += 1
        return module is None or self._ways[key] <= self._MOST_WAYS


def _is_outdated(codebase: Codebase, download: Download) -> bool:
    """Whether the code has moved to another version since `init`. The next apply then runs code that is not here."""
    have = download.package.version
    if not download.caller:
        unit = codebase.unit_at(download.root)
        return unit is not None and not have and all(version_asked_by(source.value) for source in unit.sources)
    call = codebase.module(download.caller).declared(f"module.{download.key[-1]}")
    if not call or not have:
        return False
    if ref := version_asked_by(call.source or ""):
        return ref != have
    constraint = text_of(call.value("version"))
    if not constraint or not is_constraint(constraint) or not is_constraint(have):
        return False
    return floor_of(have) < floor_of(constraint) or is_capped_below(constraint, floor_of(have))


def has_count_0(module: Module, address: str) -> bool:
    count = module.argument(address, "count")
    return count is not None and unwrap(count).code == "0"


def _prefixes(calls: Calls) -> list[Calls]:
    """The calls to each module from the root down to this one: `("a", "b")` gives `()`, `("a",)` and `("a", "b")`."""
    return [calls[:length] for length in range(len(calls) + 1)]


def _from_root(calls: Calls, block: Declaration, argument: str) -> Address | None:
    address = address_in(block, argument)
    return address and address._replace(calls=(*calls, *address.calls))
