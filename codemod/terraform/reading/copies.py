"""Finds the code that is only a copy: what Atmos pulls, what CDKTF writes, submodules, and what git or a header marks.

An edit to a copy lasts until the copy is renewed. That takes the new grants out of the code, which revokes them.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..module_sources import without_secrets
from ..search.disk import InputError, read_bytes
from ..search.scan import Scan
from ..search.walk import ask_git

OriginKind = Literal["vendored", "generated"]

_ATTRIBUTES: dict[str, OriginKind] = {
    "linguist-vendored": "vendored",
    "linguist-generated": "generated",
    "gitlab-generated": "generated",
}
_CDKTF_OUTPUT = "cdktf.out"
_TEMPLATE_ACTION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")
_GLOB_SYNTAX = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}


class Origin(NamedTuple):
    """Where a copied file comes from."""

    kind: OriginKind
    manifest: Path | None  # The file that says so. Git does not tell which one set an attribute.
    description: str  # A clause about the copy, such as "Atmos pulls it from URL"


class _Copy(NamedTuple):
    """A file, or a folder with all below it, that comes from elsewhere."""

    path: Path
    origin: Origin
    included: Sequence[str] = ()  # Globs, from `path`. With any, only the files that match one are copied.
    excluded: Sequence[str] = ()

    def covers(self, file: Path) -> bool:
        if file == self.path:
            return True
        inner = file.relative_to(self.path)
        if any(self._matches(part, self.excluded) for part in (inner, *inner.parents[:-1])):
            return False
        return not self.included or self._matches(inner, self.included)

    def _matches(self, path: Path, globs: Sequence[str]) -> bool:
        try:
            return any(re.fullmatch(_as_regex(glob), path.as_posix()) for glob in globs)
        except re.error:
            raise InputError(self.origin.manifest or self.path, f"one of {', '.join(globs)} is no valid glob") from None


class Copies:
    """What the manifests that a scan has found say. Raises InputError if git fails."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self.not_read: list[tuple[Path, str]] = []  # Copies that the scan could not see, and why
        self._marking_folders: list[Path] = []  # Those with a .gitattributes that sets one of _ATTRIBUTES
        self._copies: dict[Path, list[_Copy]] = defaultdict(list)
        for manifest in map(Path, sorted(scan.manifests)):
            for copy in self._copies_named_in(manifest):
                self._copies[copy.path].append(copy)

    def origin_of(self, file: Path) -> Origin | None:
        """Where a file comes from, or None for the repository's own code. The file need not exist."""
        if not self._copies and not self._marking_folders:
            return None
        for path in dict.fromkeys((file, Path(os.path.realpath(file)))):
            places = (path, *path.parents)
            copies = (copy for place in places for copy in self._copies.get(place, ()))
            if copy := next((copy for copy in copies if copy.covers(path)), None):
                return copy.origin
            for attribute, kind in _ATTRIBUTES.items():
                settings = (self._attributes.get((str(place), attribute)) for place in places)
                if next(filter(None, settings), "unset") not in ("unset", "false"):  # The nearest one counts.
                    return Origin(kind, None, f".gitattributes marks it as {attribute}")
        return None

    def _copies_named_in(self, manifest: Path) -> Iterator[_Copy]:
        content = self._content(manifest)
        if manifest.name == ".gitattributes":
            if any(attribute in content for attribute in _ATTRIBUTES):
                self._marking_folders.append(manifest.parent)
        elif manifest.name == ".gitmodules":
            yield from self._submodules(manifest) if content else ()
        elif manifest.name == "cdktf.json":
            yield self._cdktf_output(manifest, content)
        elif "ComponentVendorConfig" in content or "AtmosVendorConfig" in content:
            yield from self._pulled_by_atmos(manifest, _atmos_bases(manifest, self._scan.top), seen=set())

    def _content(self, manifest: Path) -> str:
        return read_bytes(manifest).decode("utf-8-sig", "replace") if self._scan.may_read(manifest) else ""

    def _submodules(self, manifest: Path) -> Iterator[_Copy]:
        listing = ask_git(manifest.parent, "what its submodules are", "config", "-z", "--list", "--file", manifest.name)
        settings = {key: value for key, _, value in (entry.partition("\n") for entry in listing)}
        for name in (key.removesuffix(".path") for key in settings if key.endswith(".path")):
            folder = Path(os.path.normpath(manifest.parent / settings[f"{name}.path"]))
            url = without_secrets(settings.get(f"{name}.url", "another repository"))
            is_checked_out = str(folder) in self._scan.checkouts
            if not is_checked_out and not self._has_code(folder):
                if any(Path(callee).is_relative_to(folder) for callee in self._scan.callers):
                    self.not_read.append((folder, "This submodule is not checked out: run `git submodule update`."))
            elif is_checked_out or str(manifest.parent) not in self._scan.checkouts:  # Else the entry is stale.
                yield _Copy(folder, Origin("vendored", manifest, f"it is in a git submodule, from {url}"))

    def _cdktf_output(self, manifest: Path, content: str) -> _Copy:
        name = _CDKTF_OUTPUT
        with suppress(ValueError, RecursionError):
            name = _text(json.loads(content), "output") or name
        folder = Path(os.path.normpath(manifest.parent / name))
        if not self._has_code(folder):
            reason = "CDKTF's output is git-ignored or missing. To read it, run `cdktf synth` and give this path."
            self.not_read.append((folder, reason))
        return _Copy(folder, Origin("generated", manifest, "CDKTF writes it"))

    def _has_code(self, folder: Path) -> bool:
        return any(f"{scanned}{os.sep}".startswith(f"{folder}{os.sep}") for scanned in self._scan.folders)

    def _pulled_by_atmos(self, manifest: Path, bases: list[Path], seen: set[Path]) -> Iterator[_Copy]:
        """Reads a component's own manifest, or one that lists many sources and may import others."""
        from .yaml_syntax import load  # Slow to import.

        seen.add(manifest)
        spec = _field(load(self._content(manifest)), "spec")
        if spec is None:
            yield _Copy(bases[-1], Origin("vendored", manifest, "Atmos may pull it, by a manifest that is not valid"))
        if _text(source := _field(spec, "source"), "uri"):
            yield _atmos_copy(manifest, manifest.parent, source)
        for mixin in _entries(spec, "mixins"):
            yield _atmos_copy(manifest, manifest.parent / _text(mixin, "filename"), mixin)
        for source in _entries(spec, "sources"):
            for target in _entries(source, "targets"):
                # A target is a path, or a path with a version of its own.
                settings = source | (target if isinstance(target, dict) else {"path": target})
                pattern = _filled_in(_text(settings, "path"), settings).lstrip("/")
                for base in bases:
                    paths = base.glob(pattern) if "*" in pattern else [base / pattern]
                    yield from (_atmos_copy(manifest, path, settings) for path in paths)
        for name in _entries(spec, "imports"):
            for path in (base / f"{name}{suffix}" for base in bases for suffix in ("", ".yaml", ".yml")):
                if (imported := path.resolve()) not in seen and self._scan.may_read(imported):
                    yield from self._pulled_by_atmos(imported, bases, seen)

    @cached_property
    def _attributes(self) -> dict[tuple[str, str], str]:
        """By path and attribute, for the scanned files and the folders above them. Unspecified ones are left out."""
        if not self._marking_folders:
            return {}
        from tempfile import TemporaryDirectory

        top = Path(os.path.commonpath(self._marking_folders))
        files = [Path(file).relative_to(top) for file in self._scan.code_files if Path(file).is_relative_to(top)]
        folders = {f"{folder.as_posix()}/" for file in files for folder in file.parents[:-1]}
        names = [*(file.as_posix() for file in files), *folders]
        question = "which files are vendored or generated"
        with TemporaryDirectory() as empty:  # Git needs a repository, and the code need not be in one.
            ask_git(top, question, "init", "--quiet", "--bare", "--template=", empty)
            command = (f"--git-dir={empty}", "--work-tree=.", "check-attr", "-z", "--stdin", *_ATTRIBUTES)
            fields = ask_git(top, question, *command, names=names)
        answers = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        return {(str(top / name), attribute): value for name, attribute, value in answers if value != "unspecified"}


def _atmos_bases(manifest: Path, top: Path) -> list[Path]:
    """The folders that a manifest's paths may be relative to: its own and, from one like `vendor.d`, those above."""
    bases = [manifest.parent]
    while bases[-1] != top and bases[-1].is_relative_to(top) and not manifest.name.startswith("component."):
        if "vendor" not in str(bases[-1].relative_to(top)) or any(bases[-1].glob("atmos.y*ml")):
            break
        bases.append(bases[-1].parent)
    return bases


def _atmos_copy(manifest: Path, target: Path, source: object) -> _Copy:
    url = without_secrets(_filled_in(_text(source, "uri") or _text(source, "source"), source))
    origin = Origin("vendored", manifest, f"Atmos pulls it from {url}")
    included, excluded = (list(map(str, _entries(source, key))) for key in ("included_paths", "excluded_paths"))
    return _Copy(Path(os.path.normpath(target)), origin, included, excluded)


def _filled_in(template: str, source: object) -> str:
    """An Atmos template with the source's component and version. Any other action becomes `*`."""
    values = {".Component": _text(source, "component"), ".Version": _text(source, "version")}
    return re.sub(r"\*+", "*", _TEMPLATE_ACTION.sub(lambda action: values.get(action[1], "*"), template))


def _as_regex(glob: str) -> str:
    """For Atmos's globs, which have `**`, `[ab]` and `{a,b}`."""
    tokens = re.findall(r"\*\*/?|\[[^]]+\]|.", glob.removeprefix("./"))
    return "".join(_GLOB_SYNTAX.get(token) or (token if len(token) > 1 else re.escape(token)) for token in tokens)


def _field(mapping: object, key: str) -> Any:
    return mapping.get(key) if isinstance(mapping, dict) else None


def _text(mapping: object, key: str) -> str:
    return value if isinstance(value := _field(mapping, key), str) else ""


def _entries(mapping: object, key: str) -> list[Any]:
    return value if isinstance(value := _field(mapping, key), list) else []


_HEADER = re.compile(r"\ufeff?(?>\s*+(?:(?:#|//)[^\n]*+|/\*.*?\*/))*+", re.DOTALL)
_DECORATION = re.compile(r"(?m)^[\W_]*?(?=[\w@]|$)")
_GENERATED = r"(?:(?:auto|automatically|machine)[- ]?)?generated"
_DO_NOT_EDIT = r"(?:do not|don't|never|must not be|should not be) (?:\w+ )?(?:edit|modif|chang)"
# Each of these is enough. A line that starts in lower case may only continue a sentence about something else.
_CLAIMS = (
    r"@generated\b",
    rf"\bthis (?:terraform )?(?:file|code|config(?:uration)?|module) (?:is|was|has been) {_GENERATED}\b",
    rf"(?:\A\s*|^(?-i:(?=[A-Z])))(?:code |file )?{_GENERATED}(?: (?:automatically|file|code))?(?: by\b|\W*$)",
)
# With one of these, a plea not to edit means the same.
_HINTS = (
    rf"(?:^|[^\w\s] ?|\b(?:code|file) ){_GENERATED}"
    r"(?: (?:automatically|by|from|with|using|via|file|code)\b|\s*[^\w\s])",
    r"\b(?:will be|is|are|gets?) (?:overwritten|regenerated)\b",
    r"\bthis file is (?:managed|maintained|rendered|written) (?:by|from)\b",
)
_MEANT_FOR_EDITING = r"\btfmigrate-iam\b|\b(?:safe|free) to (?:edit|modify|change)|\bedit (?:it )?(?:freely|as needed)"


def says_generated(text: str) -> bool:
    """Whether the comments at the top of a file say that a program writes it."""
    header = _HEADER.match(text)
    if not header or not any(word in header[0].lower() for word in ("generated", "overwritten", "this file")):
        return False
    words = _DECORATION.sub("", header[0].replace("\r", ""))

    def says(*patterns: str) -> bool:
        return any(re.search(pattern, words, re.IGNORECASE | re.MULTILINE) for pattern in patterns)

    return (says(_DO_NOT_EDIT) and says(*_HINTS)) or (says(*_CLAIMS) and not says(_MEANT_FOR_EDITING))
