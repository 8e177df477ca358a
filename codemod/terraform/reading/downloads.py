"""The modules that `terraform init` and Terragrunt have downloaded, and the calls that asked for them."""

import json
import os
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from ..module_sources import LOCAL_SOURCE_STARTS, Download, Package, is_remote, without_secrets
from ..search.disk import InputError, read_bytes
from ..search.scan import CACHE_VARIABLES
from ..search.walk import DATA_FOLDER, MANIFEST, SOURCE_VERSION_FILE
from .codebase import Codebase
from .constants import UNKNOWN
from .terragrunt.folders import working_folders
from .terragrunt.unit import Unit


class _Record(NamedTuple):
    key: tuple[str, ...]
    source: str
    version: str | None
    folder: Path


def initialised_folders(codebase: Codebase) -> list[Path]:
    """The folders that may have downloads. The working directory is first: an absolute TF_DATA_DIR is for that."""
    found = {os.path.dirname(path) for path in codebase.scan.data_folders}
    if os.environ.get("TF_DATA_DIR"):
        found.update(folder for folder in codebase.scan.folders if folder not in codebase.scan.callers)
    if os.environ.get("TF_DATA_DIR") or _shared_cache():
        found.update(codebase.scan.terragrunt_folders)
    return sorted(map(Path, found), key=lambda folder: (folder != Path.cwd(), folder))


def downloads_of(codebase: Codebase, root: Path) -> Iterator[Download]:
    """The modules downloaded for a root or unit, without those that it no longer calls. Raises InputError."""
    unit = codebase.unit_at(root)
    working = _working_folder(unit) if unit else None
    if not unit or not working:
        yield from _below_own_code(codebase, root, _records(codebase, root), root, ())
    elif unit.sources and all(is_remote(source.value) for source in unit.sources):
        overlaid = frozenset([*os.listdir(root), *(file.name for file in unit.generated)])
        download = Download(_package_of_unit(unit, working), working, root, (), None, overlaid)
        yield from _with_callees(download, _records(codebase, working))
    else:
        records = _records(codebase, working)
        for folder in dict.fromkeys([unit.module or working, root]):
            yield from _below_own_code(codebase, root, records, folder, ())


_Records = dict[tuple[str, ...], list[_Record]]  # By the key of their caller


def _below_own_code(
    codebase: Codebase, root: Path, records: _Records, folder: Path, key: tuple[str, ...]
) -> Iterator[Download]:
    for record in records.get(key, ()):
        call = codebase.module(folder).declared(f"module.{record.key[-1]}")
        if not call:
            continue
        if callee := codebase.callee_folder(folder, call.source):
            yield from _below_own_code(codebase, root, records, callee, record.key)
        elif not record.source.startswith(LOCAL_SOURCE_STARTS):
            package = Package(*_identity(record.source, record.version), call.file.path, call.line(), call.address)
            yield from _with_callees(Download(package, record.folder, root, record.key, folder), records)


def _with_callees(download: Download, records: _Records) -> Iterator[Download]:
    if not os.path.isdir(download.folder):
        return
    yield download
    for record in records.get(download.key, ()):
        package = download.package
        if not record.source.startswith(LOCAL_SOURCE_STARTS):
            source, version = _identity(record.source, record.version)
            package = package._replace(source=source, version=version)
        yield from _with_callees(Download(package, record.folder, download.root, record.key, download.folder), records)


def _records(codebase: Codebase, folder: Path) -> _Records:
    """Reads the list of modules that `init` wrote when it ran in this folder."""
    names = [os.environ.get("TF_DATA_DIR") or DATA_FOLDER]
    names += sorted(path for path in codebase.scan.data_folders if os.path.dirname(path) == str(folder))
    path = next((path for name in names if os.path.isfile(path := folder / name / MANIFEST)), None)
    records: _Records = defaultdict(list)
    try:
        entries = json.loads(read_bytes(path))["Modules"] if path else None
        for entry in entries or ():
            if entry["Key"]:
                key, version = tuple(entry["Key"].split(".")), entry.get("Version")
                target = Path(os.path.realpath(folder / entry["Dir"]))
                records[key[:-1]].append(_Record(key, str(entry["Source"]), version and str(version), target))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(path or folder, "is not a list of modules as `terraform init` writes it") from None
    return records


def _identity(source: str, version: str | None) -> tuple[str, str | None]:
    location, _, query = source.replace(UNKNOWN, "*").partition("?")
    arguments = dict(parse_qsl(query))
    return without_secrets(location), version or arguments.get("ref") or arguments.get("version")


def version_asked_by(source: str) -> str | None:
    """The ref or version in a source's query, if it has one that the code shows."""
    return None if UNKNOWN in source else _identity(source, None)[1]


def _shared_cache() -> str | None:
    return next(filter(None, map(os.environ.get, CACHE_VARIABLES)), None)


def _working_folder(unit: Unit) -> Path | None:
    """Where Terragrunt last ran the unit."""
    shared = _shared_cache()
    found = working_folders(unit.folder, Path(shared).resolve() / _digest(unit.folder.as_posix()) if shared else None)
    return max(found or working_folders(unit.folder), key=os.path.getmtime, default=None)


def _package_of_unit(unit: Unit, working: Path) -> Package:
    """The package that Terragrunt downloaded for the unit.

    Terragrunt records only a digest of the source's query. If no source in the code matches it, the download is stale
    and its version is not known.
    """
    files = (folder / SOURCE_VERSION_FILE for folder in (working, *working.parents))
    recorded = next((read_bytes(file).decode(errors="replace").strip() for file in files if file.is_file()), None)
    for stated in unit.sources:
        query = urlencode(sorted(parse_qsl(stated.value.partition("?")[2])))
        if recorded in (None, _digest(query)):
            return Package(*_identity(stated.value, None), stated.path, stated.line, "terraform.source")
    stated = unit.sources[0]
    return Package(_identity(stated.value, None)[0], None, stated.path, stated.line, "terraform.source")


def _digest(text: str) -> str:
    """The digest that Terragrunt uses for the names of cache folders and for a source's version."""
    return urlsafe_b64encode(sha1(os.fsencode(text), usedforsecurity=False).digest()).decode().rstrip("=")
