"""A Terragrunt unit: which module it applies, and what it adds to that module."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .... import hcl
from ....document import relative
from ....memory import Memory, remembered
from ...module_sources import is_remote, subfolder_of
from ...search.disk import CONFIG_SUFFIXES, STACK_FILE, UNIT_FILE, InputError, read_bytes
from ...search.scan import Scan
from ..constants import UNKNOWN, Evaluation, Term, Value
from ..files import SourceFile

_SOURCE_LINE = re.compile(r'(?m)^\s*source\s*=\s*"(.*)"')
_MOST_PARSED_FILES = 64


class Generated(NamedTuple):
    """The file that a `generate` block writes."""

    label: str
    name: str
    contents: str
    overwrites: bool  # Whether it takes the place of a file of the same name
    origin: Path  # The file with the block
    first_line: int  # Of the contents, in that file
    block_text: str

    def file(self) -> SourceFile:
        """The contents as a file with the path and lines of the `generate` block. Unknown values become a name."""
        text = "\n" * (self.first_line - 1) + self.contents.replace(UNKNOWN, "unknown")
        return SourceFile(self.origin, text, "generated", name=self.name)


class UnitSetting(NamedTuple):
    value: str
    path: Path


class StatedSource(NamedTuple):
    """A module's source, and where it is written."""

    value: str
    path: Path
    line: int


class Unit(NamedTuple):
    """A folder with a terragrunt.hcl, after its included files are merged in."""

    folder: Path
    module: Path | None  # What it applies: its own folder if it names no source. None: remote, or not plain to see.
    source_patterns: tuple[str, ...] = ()  # Without `module`: regular expressions for the folders that it may be
    includes: tuple[Path, ...] = ()
    generated: tuple[Generated, ...] = ()
    version_constraint: UnitSetting | None = None
    binary: UnitSetting | None = None
    has_remote_state: bool = False
    sources: tuple[StatedSource, ...] = ()  # Several if a condition chooses
    error: InputError | None = None  # One of its files cannot be read, so the rest is incomplete.


class UnitReader(Memory):
    """Reads one unit at a time, and the files that it includes."""

    def __init__(self, scan: Scan) -> None:
        super().__init__()
        self.scan = scan
        self._files: dict[Path, tuple[str, hcl.Body | None]] = {}  # The last few that were parsed

    def stack_sources(self, folder: Path, block_type: str) -> list[StatedSource]:
        """The sources of the `unit` or `stack` blocks in the folder's stack file."""
        tree = self.tree(folder / STACK_FILE)
        return self._sources_in(UnitFile(self, folder / STACK_FILE, tree, folder), block_type) if tree else []

    def generated_in(self, path: Path) -> list[Generated]:
        """What one file generates, whether or not a unit includes it."""
        try:
            tree = self.tree(path)
            return list(self._generated(UnitFile(self, path, tree, path.parent))) if tree else []
        except InputError:
            return []  # Many tools use the .hcl suffix.

    @remembered
    def _unit(self, folder: Path) -> Unit:
        try:
            return self._read_unit(folder)
        except InputError as error:
            return self._broken_unit(folder, error)

    def _broken_unit(self, folder: Path, error: InputError) -> Unit:
        """A unit that does not parse. A search of its text for sources shows which modules the error concerns."""
        texts = (self.text(path) or "" for path in {folder / UNIT_FILE, error.path})
        sources = [re.sub(r"\$\{[^}]*\}", UNKNOWN, source) for text in texts for source in _SOURCE_LINE.findall(text)]
        return Unit(folder, None if sources else folder, self._patterns(folder, sources), error=error)

    def _read_unit(self, folder: Path) -> Unit:
        if not (tree := self.tree(folder / UNIT_FILE)):
            return Unit(folder, None)
        own = UnitFile(self, folder / UNIT_FILE, tree, folder)
        includes = own.includes()
        blocks = tree.blocks("include")
        unmerged = {"".join(block.labels) for block in blocks if own.argument(block, "merge_strategy") == "no_merge"}
        # The unit's own settings win, and then those of the last include.
        configs = [own, *(config for label, config in reversed(includes.items()) if label not in unmerged)]
        stated = next(filter(None, (self._sources_in(config, "terraform") for config in configs)), [])
        sources = [source.value for source in stated] or ["."]
        module = self._plain_folder(folder, sources)
        generated = {file.label: file for config in reversed(configs) for file in self._generated(config)}
        return Unit(
            folder,
            module=module,
            source_patterns=() if module else self._patterns(folder, sources),
            includes=tuple(config.path for config in includes.values()),
            generated=tuple(file for file in generated.values() if file.name.endswith(CONFIG_SUFFIXES)),
            version_constraint=_setting(configs, "terraform_version_constraint"),
            binary=_setting(configs, "terraform_binary"),
            has_remote_state=any(c.tree.blocks("remote_state") or c.tree.attribute("remote_state") for c in configs),
            sources=tuple(stated),
        )

    def _plain_folder(self, folder: Path, sources: list[str]) -> Path | None:
        """Where a source leads, if it is local and the code leaves no doubt."""
        is_plain = len(sources) == 1 and UNKNOWN not in sources[0] and not is_remote(sources[0])
        return Path(self.scan.local_source(folder, sources[0].partition("?")[0])) if is_plain else None

    def _patterns(self, folder: Path, sources: list[str]) -> tuple[str, ...]:
        """A remote source may be this very repository, and an unknown part of a path may be any name."""
        patterns = []
        for source in sources:
            if source.startswith(UNKNOWN):
                start, path = ".*/", subfolder_of(source.lstrip(UNKNOWN))
            elif is_remote(source):
                tops = "|".join(re.escape(Path(top).as_posix()) for top in self.scan.checkouts)
                start, path = f"(?:{tops or '.*'})/", subfolder_of(source)
            else:
                start, path = "", Path(os.path.normpath(folder / source.partition("?")[0])).as_posix()
            if path.strip(f"{UNKNOWN}/"):
                patterns.append(start + "[^/]*".join(map(re.escape, path.split(UNKNOWN))))
        return tuple(patterns)

    def _generated(self, config: "UnitFile") -> Iterator[Generated]:
        text = self._parsed(config.path)[0]
        for label, whole, arguments in _generate_blocks(config.tree):
            values = {name: config.string(node) for name, node in arguments.items()}
            if not (contents := arguments.get("contents")):
                continue
            is_heredoc = isinstance(contents, hcl.Template) and contents.is_heredoc
            first_line = text.count("\n", 0, contents.start) + (2 if is_heredoc else 1)
            # A disabled block still takes the place of an included one, but writes no file.
            name = "" if values.get("disable") == "true" else values.get("path", "")
            overwrites = values.get("if_exists") != "skip"
            block_text = text[whole.start : whole.end]
            yield Generated(label, name, values["contents"], overwrites, config.path, first_line, block_text)

    def tree(self, path: Path) -> hcl.Body | None:
        return self._parsed(path)[1]

    def _parsed(self, path: Path) -> tuple[str, hcl.Body | None]:
        if path not in self._files:
            if len(self._files) > _MOST_PARSED_FILES:
                self._files.clear()
            text = self.text(path)
            try:
                self._files[path] = ("", None) if text is None else (text, hcl.parse(text))
            except hcl.ParseError as error:
                raise InputError.from_syntax(path, error) from None
        return self._files[path]

    def _sources_in(self, config: "UnitFile", block_type: str) -> list[StatedSource]:
        text = self._parsed(config.path)[0]
        attributes = filter(None, (block.attribute("source") for block in config.tree.blocks(block_type)))
        return [
            StatedSource(value, config.path, text.count("\n", 0, attribute.start) + 1)
            for attribute in attributes
            for value in config.alternatives(attribute.value)
        ]

    def text(self, path: Path) -> str | None:
        """The file's text. None for a kind of file that `bulk` does not check out, so that `rewrite` sees the same."""
        if not path.name.endswith((".hcl", *CONFIG_SUFFIXES)) or not self.scan.may_read(path):
            return None
        try:
            return hcl.decode(read_bytes(path))
        except InputError:
            return None

    def find_above(self, folder: Path, name: str) -> Path | None:
        inside = (above / name for above in folder.parents if self.scan.contains(above))
        return None if UNKNOWN in name else next(filter(os.path.exists, inside), None)


def _setting(configs: list["UnitFile"], name: str) -> UnitSetting | None:
    stated = (
        UnitSetting(config.argument(config.tree, name), config.path)
        for config in configs
        if config.tree.attribute(name)
    )
    return next(stated, None)


def _generate_blocks(tree: hcl.Body) -> Iterator[tuple[str, hcl.Node, dict[str, hcl.Expression]]]:
    """The label, node and arguments of each `generate` block, and of each entry of a `generate` attribute."""
    for block in tree.blocks("generate"):
        yield "".join(block.labels), block, {attribute.name: attribute.value for attribute in block.attributes}
    if (attribute := tree.attribute("generate")) and isinstance(attribute.value, hcl.Object):
        for entry in attribute.value.entries:
            if isinstance(entry.value, hcl.Object):
                yield entry.name or "", entry, {setting.name or "": setting.value for setting in entry.value.entries}


class UnitFile(NamedTuple):
    """A Terragrunt file as one unit reads it. In an included file, functions answer for the including unit."""

    reader: UnitReader
    path: Path
    tree: hcl.Body
    unit: Path
    trail: tuple[tuple[Path, str], ...] = ()  # The locals and includes that are being worked out, to stop at a cycle
    reading_unit: Path | None = None  # Inside `read_terragrunt_config`, `unit` is the folder of the file that is read.

    def includes(self) -> "dict[str, UnitFile]":
        """The included files, by label. Terragrunt allows `include` only in the unit's own file."""
        found = {}
        if self.path.parent == self.unit and (inner := self._entering("include")):
            for block in self.tree.blocks("include"):
                path = inner._path(inner.argument(block, "path"))
                if path and (tree := self.reader.tree(path)):
                    found["".join(block.labels)] = self._replace(path=path, tree=tree)
        return found

    def argument(self, body: hcl.Body, name: str) -> str:
        attribute = body.attribute(name)
        return self.string(attribute.value) if attribute else UNKNOWN

    def alternatives(self, node: hcl.Expression) -> list[str]:
        """A string for each branch of a conditional."""
        evaluation = Evaluation()
        return [evaluation.text(value) for value in evaluation.possible(Term(node, self))] or [UNKNOWN]

    def string(self, node: hcl.Expression) -> str:
        return Evaluation().text(Term(node, self))

    def variable(self, name: str) -> Sequence[Value]:
        if name == "local":
            return self._exposed("locals")
        return [self._included] if name == "include" else [UNKNOWN]

    def call(self, node: hcl.Call) -> Sequence[Value]:
        if node.name == "try" and node.arguments:
            return [Term(node.arguments[0], self)]
        arguments = [self.string(argument) for argument in node.arguments]
        if node.name == "read_terragrunt_config" and arguments:
            path = self._path(arguments[0])
            if path and (tree := self.reader.tree(path)):
                original = self.reading_unit or self.unit
                return [self._replace(path=path, tree=tree, unit=path.parent, reading_unit=original)._exposed]
        return [self._function(node.name, arguments)]

    def _included(self, name: str) -> Sequence[Value]:
        """`include.LABEL`, or where the include has no label, a block of the included file."""
        includes = self.includes()
        if name in includes:
            return [includes[name]._exposed]
        return includes[""]._exposed(name) if "" in includes else [UNKNOWN]

    def _exposed(self, block_type: str) -> Sequence[Value]:
        """What another file reads from this one, such as `locals` or `terraform`."""
        return [partial(self._attribute, block_type)]

    def _attribute(self, block_type: str, name: str) -> Sequence[Value]:
        if inner := self._entering(f"{block_type}.{name}"):
            for block in self.tree.blocks(block_type):
                if attribute := block.attribute(name):
                    return [Term(attribute.value, inner)]
        return [UNKNOWN]

    def _entering(self, name: str) -> "UnitFile | None":
        step = (self.path, name)
        return None if step in self.trail else self._replace(trail=(*self.trail, step))

    def _function(self, name: str, arguments: list[str]) -> str:
        match name, arguments:
            case "get_original_terragrunt_dir", []:
                return (self.reading_unit or self.unit).as_posix()
            case "get_terragrunt_dir", []:
                return self.unit.as_posix()
            case "get_repo_root", []:
                return self.reader.scan.checkout_of(self.unit).as_posix()
            case "get_path_to_repo_root", []:
                return relative(self.reader.scan.checkout_of(self.unit), self.unit)
            case "get_path_from_repo_root", []:
                return relative(self.unit, self.reader.scan.checkout_of(self.unit))
            case "get_parent_terragrunt_dir", _:
                return self._from_parent(arguments, Path.as_posix)
            case "path_relative_to_include", _:
                return self._from_parent(arguments, lambda parent: relative(self.unit, parent))
            case "path_relative_from_include", _:
                return self._from_parent(arguments, lambda parent: relative(parent, self.unit))
            case "find_in_parent_folders", _:
                found = self.reader.find_above(self.unit, arguments[0] if arguments else UNIT_FILE)
                return found.as_posix() if found else arguments[1] if len(arguments) > 1 else UNKNOWN
            case "get_env", [_, default] if default:
                return default
            case "format", [pattern, *values] if pattern.count("%") == pattern.count("%s") == len(values):
                return pattern % tuple(values)
            case "file", [file] if path := self._path(file):
                return self.reader.text(path) or UNKNOWN
            case "abspath", [given] if path := self._path(given):
                return path.as_posix()
        if any(UNKNOWN in argument for argument in arguments):
            return UNKNOWN
        match name, arguments:
            case "dirname", [text]:
                return Path(text).parent.as_posix()
            case "basename", [text]:
                return Path(text).name
            case "trimspace", [text]:
                return text.strip()
            case "trimprefix", [text, prefix]:
                return text.removeprefix(prefix)
            case "trimsuffix", [text, suffix]:
                return text.removesuffix(suffix)
            case "replace", [text, old, new] if len(old) < 2 or not old[0] == old[-1] == "/":  # /x/ is a regex
                return text.replace(old, new)
        return UNKNOWN

    def _from_parent(self, labels: list[str], answer: Callable[[Path], str]) -> str:
        """Applies `answer` to the folder of the parent: this file if it is included, or else the one it includes."""
        if self.path.parent != self.unit or not self.tree.blocks("include"):
            return answer(self.path.parent)
        parents = [parent.path.parent for label, parent in self.includes().items() if labels in ([], [label])]
        return answer(parents[0]) if parents else UNKNOWN

    def _path(self, text: str) -> Path | None:
        return None if UNKNOWN in text else Path(os.path.normpath(self.unit / text))
