"""The text of a file, and the top-level blocks in it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from ... import hcl
from ...expressions import Reference, references, text_of
from ..search.disk import TEST_SUFFIXES, InputError

_SEEMING_ADDRESS = re.compile(r"(?<![\w.-])(?:resource\.)?(data\.|)([a-z][\w-]*+)\s*+\.\s*+([\w-]++)")
_GAP = r"(?>(?:\s|/\*.*?\*/)*)"
_NEXT_NAME = re.compile(rf"{_GAP}\.{_GAP}([\w-]+)")
_SOURCE = re.compile(r'source(?<!\wsource)\s*=\s*(?:"([^"\\$%]+)")?')

# How the name of the temporary file of `plan` starts, and its first line
ONE_PLAN_NAME = "iam_migration_one_plan"
ONE_PLAN_MARKER = "# Written by tfmigrate-iam for one plan."

MetaArgument = Literal["count", "for_each", "enabled"]
# Why a file is read but never edited.
WhyReadOnly = Literal["json", "ignored", "excluded", "shared", "generated", "vendored"]


class SourceFile:
    """One version of one file. An edit makes a new SourceFile."""

    def __init__(self, path: Path, text: str, read_only: WhyReadOnly | None = None, name: str = "") -> None:
        """`name` is for text that Terragrunt generates: Terraform sees that name, and `path` holds the generator."""
        self._parsed: dict[str, _Parsed] = {}  # By a block's text. Shared with later versions, where most blocks recur.
        self.formatted: set[str] = set()  # Blocks as the formatter gave them. Shared in the same way.
        self._has_word: dict[str, bool] = {}
        self._mentions: dict[str, dict[str, dict[Declaration, None]]] = {}
        self.path = path
        self.name = name or path.name
        self.text = text
        self.read_only = read_only
        self.is_json = str(path).endswith(".json")
        self.is_test = str(path).endswith(TEST_SUFFIXES)
        self.is_override = f"_{self.name.removesuffix('.json').rpartition('.')[0]}".endswith("_override")

    def as_read_only(self, read_only: WhyReadOnly) -> "SourceFile":
        return type(self)(self.path, self.text, read_only)

    def has(self, word: str) -> bool:
        """Whether the text holds `word`. The answer is cached, because large files are asked often."""
        if word not in self._has_word:
            self._has_word[word] = word in self.text
        return self._has_word[word]

    def edited(self, text: str) -> "SourceFile":
        file = SourceFile(self.path, text)
        file._parsed, file.formatted = self._parsed, self.formatted
        return file

    @property
    def is_valid(self) -> bool:
        try:
            self.validate()
        except InputError:
            return False
        return True

    @cached_property
    def declarations(self) -> "list[Declaration]":
        try:
            outlines = hcl.skim(self.text)
        except hcl.ParseError as error:
            raise InputError.from_syntax(self.path, error) from None
        text = self.text
        return [Declaration(self, o.type, o.labels, o.start, text[o.start : o.end]) for o in outlines if o.is_block]

    def blocks(self, type: str, containing: str) -> "list[Declaration]":
        """The blocks of this type whose text holds `containing`. The file is skimmed only if it may have one."""
        if "declarations" not in vars(self) and not (self.has(containing or type) and self.has(type)):
            return []
        return [block for block in self.declarations if block.type == type and containing in block.text]

    def mentions(self, kind: str) -> "Mapping[str, Collection[Declaration]]":
        """For each name, the blocks whose text seems to hold `kind.name`."""
        if kind not in self._mentions:
            index: dict[str, dict[Declaration, None]] = {}
            for block in self.declarations if kind in self.text else ():
                for name in _names_after(kind, block.text) if kind in block.text else ():
                    index.setdefault(name, {})[block] = None
            self._mentions[kind] = index
        return self._mentions[kind]

    @cached_property
    def starts(self) -> list[int]:
        return [declaration.start for declaration in self.declarations]

    @cached_property
    def style(self) -> hcl.Style:
        return hcl.detect_style(self.text)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self.text)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset - 1) + 1

    def validate(self) -> None:
        """Raises InputError for a syntax error anywhere, also inside a block that nobody has asked about."""
        try:
            hcl.validate(self.text)
        except hcl.ParseError as error:
            raise InputError.from_syntax(self.path, error) from None


def _names_after(kind: str, text: str) -> Iterator[str]:
    """The name of each `kind.name` in the text."""
    # `find` is quicker than compiling a pattern for each kind.
    offset = -1
    while (offset := text.find(kind, offset + 1)) >= 0:
        if match := _NEXT_NAME.match(text, offset + len(kind)):
            yield match[1]


@lru_cache(maxsize=4096)
def _seeming_addresses(text: str) -> frozenset[str]:
    return frozenset(f"{data}{kind}.{name}" for data, kind, name in _SEEMING_ADDRESS.findall(text))


class _Parsed:
    """The tree of one block, and the references that have been found in its parts."""

    def __init__(self, text: str) -> None:
        self.block = hcl.parse(text).blocks()[0]
        self.references: dict[hcl.Block | hcl.Attribute, list[Reference]] = {}


_parsed_settings = lru_cache(maxsize=256)(_Parsed)  # Many modules have the same `terraform` block.


class Declaration:
    """A top-level block, parsed on first use. Offsets in its tree count from `start`."""

    __slots__ = ("address", "file", "labels", "start", "text", "type")

    def __init__(self, file: SourceFile, type: str, labels: tuple[str, ...], start: int, text: str) -> None:
        self.file, self.type, self.labels, self.start, self.text = file, type, labels, start, text
        self.address = ".".join(labels if type == "resource" else ("var" if type == "variable" else type, *labels))

    @property
    def block(self) -> hcl.Block:
        return self._parsed.block

    def attribute(self, name: str) -> hcl.Attribute | None:
        """The attribute of this name. The block is parsed only if its text has the name."""
        return self._parsed.block.attribute(name) if name in self.text else None

    def references(self, part: hcl.Block | hcl.Attribute | None = None) -> list[Reference]:
        """What the block refers to, or only that part of it."""
        if "." not in self.text:  # Every address has one.
            return []
        part, found = part or self.block, self._parsed.references
        if part not in found:
            is_local = self.type == "locals" and isinstance(part, hcl.Attribute)  # Even if it is named depends_on
            found[part] = list(references(part.nodes()[0] if is_local else part))
        return found[part]

    @property
    def seeming_addresses(self) -> frozenset[str]:
        """Every address that the block refers to, found without parsing. Text that looks like one is included."""
        return _seeming_addresses(self.text)

    @property
    def _parsed(self) -> _Parsed:
        known, text = self.file._parsed, self.text
        if text not in known:
            try:
                known[text] = _parsed_settings(text) if self.type == "terraform" else _Parsed(text)
            except hcl.ParseError as error:
                if not self.file.is_json:
                    self.file.validate()  # Raises the error with its place in the file.
                raise InputError(self.file.path, error.message, self.line()) from None
        return known[text]

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def resource_type(self) -> str | None:
        return self.labels[0] if self.type == "resource" and self.labels else None

    def value(self, name: str) -> hcl.Expression | None:
        attribute = self.attribute(name)
        return attribute.value if attribute else None

    @property
    def source(self) -> str | None:
        """The source of a module call. Calls can be long, so one is parsed only if a search leaves a doubt."""
        found = _SOURCE.findall(self.text)
        return found[0] if len(found) == 1 and found[0] else text_of(self.value("source"))

    def lifecycle_value(self, name: str) -> hcl.Expression | None:
        for block in self.block.blocks("lifecycle") if name in self.text else ():
            if attribute := block.attribute(name):
                return attribute.value
        return None

    @property
    def meta_argument(self) -> MetaArgument | None:
        """What makes the block repeat, or optional."""
        if self.value("for_each"):
            return "for_each"
        if self.value("count"):
            return "count"
        return "enabled" if self.lifecycle_value("enabled") else None

    @property
    def repetition(self) -> hcl.Expression | None:
        """The value of the block's `count`, `for_each` or `enabled`."""
        name = self.meta_argument
        return self.lifecycle_value(name) if name == "enabled" else self.value(name) if name else None

    @property
    def is_repeated(self) -> bool:
        return self.meta_argument in ("count", "for_each")

    @property
    def parts(self) -> "tuple[Declaration, ...]":
        """The blocks that Terraform merges into this one, as they are written."""
        return (self,)

    @property
    def lead_comments(self) -> list[hcl.Comment]:
        """The comments directly above the block, with their offsets in the file."""
        # Only the text from the previous block on is lexed, because the file may be long.
        position = bisect_left(self.file.starts, self.start)
        origin = self.file.starts[position - 1] if position else 0
        found = hcl.lead_comments(self.file.text[origin : self.start], self.start - origin)
        return [hcl.Comment(origin + start, origin + end, text) for start, end, text in found]

    def line(self, node: hcl.Node | None = None) -> int:
        return self.file.line_at(self.start + (node.start if node and not self.file.is_json else 0))


class Overridden(Declaration):
    """A block that override files change. Its values are the merged ones; its text and tree are the base block's."""

    __slots__ = ("_parts",)

    def __init__(self, base: Declaration, *overrides: Declaration) -> None:
        super().__init__(base.file, base.type, base.labels, base.start, base.text)
        self._parts = (base, *overrides)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Declaration) and other.parts[0] is self._parts[0]

    def __hash__(self) -> int:
        return hash(self._parts[0])

    @property
    def parts(self) -> tuple[Declaration, ...]:
        return self._parts

    def attribute(self, name: str) -> hcl.Attribute | None:
        return next(filter(None, (part.attribute(name) for part in reversed(self._parts))), None)

    def lifecycle_value(self, name: str) -> hcl.Expression | None:
        return next(filter(None, (part.lifecycle_value(name) for part in reversed(self._parts))), None)

    def references(self, part: hcl.Block | hcl.Attribute | None = None) -> list[Reference]:
        if part:
            return list(references(part))
        return [reference for block in self._parts for reference in block.references()]

    @property
    def source(self) -> str | None:
        return text_of(self.value("source"))


BlockItem = hcl.Attribute | hcl.Block


def argument_name(item: BlockItem) -> str:
    """Gives `x` for each of `x = ...`, `x { ... }` and `dynamic "x" { ... }`."""
    if isinstance(item, hcl.Attribute):
        return item.name
    return item.labels[0] if item.type == "dynamic" and item.labels else item.type


def ignores_changes_to(resource: Declaration, argument: str) -> bool:
    """Whether the resource's `ignore_changes` names the argument, or is `all`."""
    return not {argument, "all"}.isdisjoint(ignored_changes(resource))


def is_for_one_plan(name: str, text: str) -> bool:
    """Whether a file is the temporary one of `plan`. One that somebody has renamed is theirs."""
    return name.startswith(ONE_PLAN_NAME) and ONE_PLAN_MARKER in text


def ignored_changes(resource: Declaration) -> dict[str, hcl.Expression]:
    """The entries of ignore_changes by argument. `all` is one of them."""
    listed = resource.lifecycle_value("ignore_changes")
    entries = listed.elements if isinstance(listed, hcl.Tuple) else [listed] if listed else []
    # Old code quotes the entries, so they are read as text.
    names = ((text_of(entry) or entry.code).partition("[")[0].partition(".")[0] for entry in entries)
    return {"all" if name == "*" else name: entry for name, entry in zip(names, entries, strict=True)}
