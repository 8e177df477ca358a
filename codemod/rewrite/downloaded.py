"""Finds the old constructs in downloaded modules. They are reported, and never edited."""

import os
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from ..rules import Rule
from ..rules.constructs import find_constructs
from ..terraform.module_sources import Download
from ..terraform.reading import Codebase, InputError, is_config_file, read_bytes
from ..terraform.reading.downloads import downloads_of, initialised_folders
from .exemptions import is_download_opted_out, is_opted_out
from .options import Options
from .outcome import Downloaded, Failure
from .selection import Selection


def downloads_in(codebase: Codebase, selection: Selection, failures: list[Failure]) -> list[Download]:
    """What the selected folders have downloaded. Adds to `failures` what cannot be read."""
    found: dict[tuple[Path, tuple[str, ...]], Download] = {}
    for root in initialised_folders(codebase):
        if selection.includes(root) and not selection.excludes(root):
            codebase.shed_memory()
            try:
                for download in downloads_of(codebase, root):
                    found.setdefault((download.folder, download.key), download)
            except InputError as error:
                failures.append(Failure(*error.args))
    return [download for download in found.values() if not selection.excludes(download.package.path)]


def downloaded_constructs(
    codebase: Codebase, selection: Selection, options: Options, failures: list[Failure]
) -> Iterator[Downloaded]:
    """The old constructs in downloaded modules, unless opted out. Adds to `failures` what cannot be read."""
    for download in downloads_in(codebase, selection, failures):
        codebase.shed_memory()
        try:
            views = codebase.views(download.folder) if _is_marked(download.folder, options.rules) else []
            if views and is_download_opted_out(codebase, download):
                continue
            for module, rule in product(views, options.rules):
                for found, items in find_constructs(module, rule):
                    if not is_opted_out(found, items) and found.file.path.name not in download.overlaid:
                        yield Downloaded(download, rule.name, found.file.path, found.line(*items[:1]), found.address)
        except InputError as error:
            failures.append(Failure(*error.args))


def _is_marked(folder: Path, rules: Sequence[Rule]) -> bool:
    """Whether a text search finds a sign of one of the rules' constructs in the folder's code."""
    names = next(os.walk(folder), ("", [], []))[2]
    contents = (read_bytes(folder / name) for name in names if is_config_file(name))
    return any(rule.marker.encode() in content for content in contents for rule in rules)
