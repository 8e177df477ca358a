"""One folder of configuration, as one engine reads it. Everything is found on demand."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ... import hcl
from ...expressions import Reference, as_reference, attributes_within, is_address_list, text_of, unwrap
from ..search.disk import InputError
from .files import Declaration, MetaArgument, Overridden, SourceFile

_UNIQUE_TYPES = ("resource", "data", "module", "variable", "output")
# These name addresses without depending on them.
BOOKKEEPING_TYPES = ("moved", "removed")
_ASSIGNED = re.compile(r"[\n{/][ \t]*+([\w-]++)[ \t]*+[=/]")


class Symbol(NamedTuple):
    """A node of the dependency graph: a whole block, or one local value."""

    address: str
    declaration: Declaration
    node: hcl.Block | hcl.Attribute

    @property
    def references(self) -> list[Reference]:
        return self.declaration.references(self.node)

    def holder_of(self, reference: Reference) -> hcl.Attribute:
        """The attribute in whose value one of the symbol's references stands."""
        return next(
            attribute
            for attribute in attributes_within(self.node)
            if attribute.start <= reference.node.start < attribute.end
        )

    def lists_addresses(self, attribute: hcl.Attribute) -> bool:
        """Whether the attribute is a list of addresses, such as depends_on, and not a local of the same name."""
        return self.declaration.type != "locals" and is_address_list(attribute)


class Module:
    """The files that one engine reads in a folder. An edit makes a new Module."""

    def __init__(self, folder: Path, files: Sequence[SourceFile]) -> None:
        self.folder = folder
        self.files = tuple(files)
        self._blocks: dict[tuple[str, str], list[Declaration]] = {}
        self._mentions: dict[str, dict[str, list[Declaration]]] = {}
        self._uses: dict[Declaration, dict[str, list[tuple[Symbol, Reference]]]] = {}

    def edited(self, texts: Mapping[SourceFile, str]) -> "Module":
        return Module(self.folder, [file.edited(texts[file]) if file in texts else file for file in self.files])

    def with_files(self, files: Sequence[SourceFile]) -> "Module":
        """A module with these files. If they are the same, it is this module, which keeps its cached answers."""
        return self if tuple(files) == self.files else Module(self.folder, files)

    def blocks(self, type: str, containing: str = "") -> Sequence[Declaration]:
        """Top-level blocks outside test files, with overrides merged. Files without `containing` are not skimmed."""
        if (type, containing) not in self._blocks:
            found = [block for file in self.files if not file.is_test for block in file.blocks(type, containing)]
            if self._has_overrides and type in _UNIQUE_TYPES:
                found = list(dict.fromkeys(self._merged.get(block, block) for block in found))
            self._blocks[type, containing] = found
        return self._blocks[type, containing]

    @cached_property
    def _has_overrides(self) -> bool:
        return any(file.is_override for file in self.files)

    @cached_property
    def _merged(self) -> dict[Declaration, Declaration]:
        """For each overridden block and each of its overrides, the block that Terraform makes of them."""
        merged: dict[Declaration, Declaration] = {}
        for base, *others in self._by_address.values() if self._has_overrides else ():
            if base.type in _UNIQUE_TYPES and (overrides := [other for other in others if other.file.is_override]):
                merged |= dict.fromkeys([base, *overrides], Overridden(base, *overrides))
        return merged

    def resources(self, type: str) -> list[Declaration]:
        return [d for d in self.blocks("resource", type) if d.resource_type == type and len(d.labels) == 2]

    @cached_property
    def _by_address(self) -> dict[str, list[Declaration]]:
        """Each address's base block first, then its overrides in the order that Terraform merges them."""
        index: dict[str, list[Declaration]] = {}
        for file in sorted((file for file in self.files if not file.is_test), key=lambda file: file.is_override):
            for declaration in file.declarations:
                index.setdefault(declaration.address, []).append(declaration)
        return index

    def require_unique_addresses(self) -> None:
        for first, *others in self._by_address.values():
            if others and first.type in _UNIQUE_TYPES and not others[0].file.is_override:
                message = f"{first.address} is declared twice; the first is at {first.file.path.name}:{first.line()}"
                raise InputError(others[0].file.path, message, others[0].line())

    def declared(self, address: str) -> Declaration | None:
        found = self._by_address.get(address)
        return self._merged.get(found[0], found[0]) if found else None

    def overrides(self, address: str) -> list[Declaration]:
        return [d for d in self._by_address.get(address, ()) if d.file.is_override]

    def argument(self, address: str, name: str) -> hcl.Expression | None:
        block = self.declared(address)
        return block.value(name) if block else None

    def local_value(self, address: str) -> hcl.Expression | None:
        symbol = self.symbol(address) if address.startswith("local.") else None
        return symbol.node.value if symbol and isinstance(symbol.node, hcl.Attribute) else None

    def local_behind(self, node: hcl.Expression) -> hcl.Expression | None:
        """The value of the local, if the expression is just `local.NAME`."""
        reference = as_reference(unwrap(node))
        value = self.local_value(reference.address) if reference and not reference.steps else None
        return value and unwrap(value)

    def meta_argument(self, address: str) -> MetaArgument | None:
        block = self.declared(address)
        return block.meta_argument if block else None

    def symbol(self, address: str) -> Symbol | None:
        if address.startswith("local."):
            name = address.removeprefix("local.")
            for declaration in reversed(self._locals_by_word.get(name, ())):
                if attribute := declaration.attribute(name):
                    return Symbol(address, declaration, attribute)
            return None
        found = self.declared(address)
        return Symbol(address, found, found.block) if found else None

    @cached_property
    def _locals_by_word(self) -> dict[str, list[Declaration]]:
        """For each name, the `locals` blocks whose text seems to define it. The others need not be parsed."""
        index = defaultdict(list)
        for declaration in self._by_address.get("locals", ()):
            for word in set(_ASSIGNED.findall(declaration.text)):
                index[word].append(declaration)
        return index

    def addresses_in(self, declaration: Declaration) -> list[str]:
        """What the block may define that others can refer to, without parsing it."""
        if declaration.type == "locals":
            return [f"local.{word}" for word in set(_ASSIGNED.findall(declaration.text))]
        return [declaration.address] if declaration.labels else []

    def mentions(self, address: str) -> list[Declaration]:
        """The blocks whose text seems to name `address`."""
        kind, name = address.split(".")[-2:]
        if kind not in self._mentions:
            index: dict[str, list[Declaration]] = defaultdict(list)
            for file in self.files:
                for word, blocks in file.mentions(kind).items():
                    # An override block is not merged into its base here, because the address is in its own text.
                    index[word] += blocks if file.is_override else map(self._merged.get, blocks, blocks)
            self._mentions[kind] = index
        return self._mentions[kind].get(name, [])

    def uses(self, address: str, within: Callable[[Declaration], object] = bool) -> list[tuple[Symbol, Reference]]:
        """Every reference to `address`, with what holds it. The blocks that `within` rejects are not parsed."""
        found = []
        for declaration in filter(within, self.mentions(address)):
            if declaration not in self._uses:
                self._uses[declaration] = self._find_uses(declaration)
            found += self._uses[declaration].get(address, [])
        return found

    def _find_uses(self, declaration: Declaration) -> dict[str, list[tuple[Symbol, Reference]]]:
        if declaration.type in BOOKKEEPING_TYPES:
            return {}
        block = declaration.block
        symbols = [Symbol(declaration.address, declaration, block)]
        if declaration.type == "locals":
            symbols = [Symbol(f"local.{item.name}", declaration, item) for item in block.attributes]
        elif declaration.type == "import":
            symbols = [Symbol("import", declaration, item) for item in block.attributes if item.name != "to"]
        elif declaration.file.is_test and not self._tests_this(block):
            symbols = []
        index = defaultdict(list)
        for symbol in symbols:
            for reference in symbol.references:
                index[reference.address].append((symbol, reference))
        return index

    @staticmethod
    def _tests_this(run: hcl.Block) -> bool:
        """Whether a test's `run` block runs this module, and not a helper module."""
        sources = (text_of(source.value) for block in run.blocks("module") if (source := block.attribute("source")))
        return all(source in (".", "./", "./.") for source in sources)
