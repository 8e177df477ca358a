"""A view of a codebase for judging risks. Only deployed code counts here, while a migration must suit all callers."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ...memory import remembered, remembered_for_good
from ..module_sources import Download
from ..search.disk import InputError
from .codebase import Codebase, ModuleCall
from .files import Declaration, SourceFile
from .module import Module

if TYPE_CHECKING:
    from .terragrunt.unit import Unit

T = TypeVar("T")

_BLOCK_START = re.compile(r"(?m)^(?=(?:resource|data|module|variable|locals|output|provider|terraform)\b.*\{)")


class DeployedCodebase(Codebase):
    """Differs from the codebase that it is a view of in three ways, and shares its loaded and parsed files.

    Calls from examples are left out. Calls are followed into downloaded modules. After `despite_errors` has met a
    broken file, that file is read without the blocks that do not parse.
    """

    def __init__(self, whole: Codebase, downloads: Sequence[Download]) -> None:
        super().__init__(whole.scan)
        self._whole = whole
        self._generation: object = None
        self._broken: set[Path] = set()
        self.downloads = {download.folder: download for download in downloads}
        self._downloaded_by: dict[Path, list[Download]] = defaultdict(list)
        self._calls_to: dict[Path, list[Download]] = defaultdict(list)
        for download in downloads:
            self._calls_to[download.folder].append(download)
            if download.caller:
                self._downloaded_by[download.caller].append(download)
        if whole.scan.terragrunt_folders:
            self.terragrunt = whole.terragrunt

    def despite_errors(self, question: Callable[[], T]) -> T | None:
        """Calls `question`. After an error, retries without that folder's broken blocks. None if it still fails."""
        while True:
            try:
                return question()
            except RecursionError:
                return None
            except InputError as error:
                if error.path.parent in self._broken:
                    return None
                self._broken.add(error.path.parent)
                self._answers.clear()

    def shed_memory(self) -> None:
        self._whole.shed_memory()
        self.catch_up()

    def catch_up(self) -> None:
        """Drops this view's answers if the whole codebase has dropped its files, which they would keep in memory."""
        if _generation(self._whole) is not self._generation:
            self._generation = _generation(self._whole)
            self._answers.clear()

    def files(self, folder: Path) -> list[SourceFile]:
        return super().files(folder) if folder in self._broken else self._whole.files(folder)

    def views(self, folder: Path) -> list[Module]:
        return super().views(folder) if folder in self._broken else self._whole.views(folder)

    def _load(self, path: Path) -> SourceFile:
        try:
            file = super()._load(path)
        except InputError:
            return SourceFile(path, "")
        return without_broken_blocks(file)

    def terragrunt_units(self, folder: Path) -> "list[Unit]":
        try:
            return super().terragrunt_units(folder)
        except InputError:
            return []

    def is_example(self, folder: Path) -> bool:
        return self._whole.is_example(self._owner_of(folder))

    def is_never_deployed(self, folder: Path) -> bool:
        owner = self._owner_of(folder)
        return self._whole.is_example(owner) and _has_no_deployment(self._whole, owner)

    def _owner_of(self, folder: Path) -> Path:
        """The folder that decides whether this one is deployed: for a download, the one that was initialised."""
        return self.downloads[folder].root if folder in self.downloads else folder

    def callee(self, module: Module, call: Declaration) -> Module | None:
        downloads = (
            download for download in self._downloaded_by.get(module.folder, ()) if _address(download) == call.address
        )
        download = next(downloads, None)
        return self.module(download.folder) if download else super().callee(module, call)

    def callees(self, folder: Path) -> dict[Path, list[ModuleCall]]:
        downloaded = {download.folder: self._call_of(download) for download in self._downloaded_by.get(folder, ())}
        return super().callees(folder) | downloaded

    def calls_to(self, folder: Path) -> list[ModuleCall]:
        if folder in self.downloads:
            return [call for download in self._calls_to[folder] for call in self._call_of(download)]
        return [call for call in super().calls_to(folder) if not self.is_never_deployed(call.caller.folder)]

    def _call_of(self, download: Download) -> list[ModuleCall]:
        caller = self.module(download.caller) if download.caller else None
        call = caller.declared(_address(download)) if caller else None
        return [ModuleCall(caller, call)] if caller and call else []

    def family(self, folder: Path) -> list[Module]:
        relatives = super().family(folder)
        if folder not in self.downloads:
            return relatives
        return [relative for relative in relatives if self.is_in_family(folder, relative.folder)]

    def is_in_family(self, folder: Path, other: Path) -> bool:
        """A download's family leaves out the downloads of other roots, which are never applied with it."""
        roots = {self.downloads[member].root for member in (folder, other) if member in self.downloads}
        return len(roots) < 2 and super().is_in_family(folder, other)

    def is_overlaid(self, path: Path) -> bool:
        """Whether Terragrunt has put the file into a download. It is then the user's own, and is counted there."""
        return path.parent in self.downloads and path.name in self.downloads[path.parent].overlaid

    def is_entry(self, folder: Path) -> bool:
        return not self.downloads[folder].caller if folder in self.downloads else super().is_entry(folder)

    def has_unseen_callers(self, folder: Path) -> bool:
        return folder not in self.downloads and super().has_unseen_callers(folder)


def as_deployed(codebase: Codebase) -> DeployedCodebase:
    """The codebase as it is deployed: itself if it is such a view already, or else a view without downloads."""
    view = codebase if isinstance(codebase, DeployedCodebase) else _view_of(codebase)
    view.catch_up()
    return view


@remembered_for_good
def _view_of(whole: Codebase) -> DeployedCodebase:
    return DeployedCodebase(whole, ())


@remembered
def _generation(codebase: Codebase) -> object:
    """A token that is replaced each time the codebase sheds its memory."""
    return object()


@remembered
def _has_no_deployment(codebase: Codebase, example: Path) -> bool:
    try:
        return codebase.is_never_deployed(example)
    except InputError:
        return True  # It cannot be read, and its path says that it is an example.


def _address(download: Download) -> str:
    return f"module.{download.key[-1]}"


def without_broken_blocks(file: SourceFile) -> SourceFile:
    """The file with blank lines in place of the blocks that do not parse, so the others keep their line numbers."""
    if file.is_valid:
        return file
    pieces = [] if file.is_json else _BLOCK_START.split(file.text)
    kept = (piece if SourceFile(file.path, piece).is_valid else "\n" * piece.count("\n") for piece in pieces)
    salvaged = SourceFile(file.path, "".join(kept), file.read_only, file.name)
    return salvaged if salvaged.is_valid else SourceFile(file.path, "")
