"""Which repositories a run covers."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

from .forges.api import NoAnswer, Refused
from .forges.forge import Forge
from .git import SCP_STYLE_URL
from .model import BulkError, RemoteRepository, RepositorySelection
from .pacing import TransientError

_LARGEST_LIST = 8 << 20  # bytes
_URL = re.compile(r"(?P<scheme>[a-z+]+)://(?:(?P<user>[^/]*)@)?(?P<rest>.*)", re.IGNORECASE)

T = TypeVar("T")


def select(selection: RepositorySelection, forge: Forge | None) -> list[RemoteRepository]:
    """The chosen repositories, sorted by name so that --limit picks the same ones in a dry run and a real one."""
    chosen: dict[str, RemoteRepository] = {}
    try:
        for found in _from_forge(selection, forge) if forge else _parse_references(selection, _remote):
            if _wanted(found, selection):
                chosen.setdefault(found.name, found)
    except (KeyError, TypeError):
        raise BulkError("The answer does not describe repositories. Are --url and --forge right?") from None
    return [chosen[name] for name in sorted(chosen, key=str.casefold)]


def _read_references(file: BinaryIO) -> list[tuple[str, str]]:
    """Reads a --repos-file: one repository a line, with `#` comments. Returns each with its place."""
    source = getattr(file, "name", "-")
    content = file.read(_LARGEST_LIST + 1)
    if len(content) > _LARGEST_LIST:
        raise BulkError(f"{source} is larger than {_LARGEST_LIST >> 20} MB.")
    try:
        text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        raise BulkError(f"{source} is not UTF-8 text.") from None
    lines = (re.sub(r"(^|\s)#.*", "", line).strip().strip('"') for line in text.splitlines())
    return [(f"{source}:{number}", line) for number, line in enumerate(lines, 1) if line]


def _from_forge(selection: RepositorySelection, forge: Forge) -> Iterator[RemoteRepository]:
    for name in _parse_references(selection, forge.name_of):
        yield _look_up(forge, name)  # before the listings, so that a fork that was named is not skipped
    listings = [
        *map(forge.repositories_of_organisation, selection.organisations),
        *map(forge.repositories_of_user, selection.users),
    ]
    for found in chain(*listings):
        yield found._replace(skip_reason=found.skip_reason or "fork") if found.fork else found


def _parse_references(selection: RepositorySelection, parse: Callable[[str], T]) -> list[T]:
    """Parses each --repo and each line of --repos-file. An error names the place only: the text may hold a token."""
    references = [(f"--repo number {number}", repo) for number, repo in enumerate(selection.repos, 1)]
    references += _read_references(selection.repos_file) if selection.repos_file else []
    parsed = []
    for place, reference in references:
        try:
            if not reference.isprintable():
                raise BulkError("This holds a character that cannot be printed.")
            parsed.append(parse(reference))
        except BulkError as error:
            raise BulkError(f"{place}: {error}") from None
    return list(dict.fromkeys(parsed))


def _look_up(forge: Forge, name: str) -> RemoteRepository:
    try:
        return forge.repository(name)
    except Refused as error:
        reason = f"Not found, or hidden from this token ({error})." if error.status == 404 else str(error)
        return RemoteRepository(name, "", lookup_error=reason)
    except NoAnswer:
        raise
    except TransientError as error:
        return RemoteRepository(name, "", lookup_error=str(error))


def _remote(reference: str) -> RemoteRepository:
    """The repository for a reference of --forge git, which is any URL or path that git can clone."""
    if url := _URL.fullmatch(reference):
        if url["user"] and (":" in url["user"] or url["scheme"].lower().startswith("http")):
            raise BulkError("A URL must hold no user name, password or token: give those to git's credential helper.")
        name = url["rest"]
    elif (remote := SCP_STYLE_URL.fullmatch(reference)) and not os.path.exists(reference):
        name = f"{remote['host']}/{remote['path'].lstrip('/')}"
    else:
        path = os.path.realpath(os.path.expanduser(reference))
        below = Path(path).is_relative_to(Path.cwd()) and Path(path) != Path.cwd()
        return RemoteRepository(os.path.relpath(path) if below else path, path)
    return RemoteRepository(name.rstrip("/").removesuffix(".git"), reference)


def _wanted(found: RemoteRepository, selection: RepositorySelection) -> bool:
    name = found.name.casefold()

    def matches(patterns: tuple[str, ...]) -> bool:
        spellings = (name, name.rpartition("/")[2])
        return any(fnmatchcase(spelling, pattern.casefold()) for pattern in patterns for spelling in spellings)

    if matches(selection.exclude) or (selection.include and not matches(selection.include)):
        return False
    if not selection.topics or found.lookup_error:
        return True
    return not set(map(str.casefold, selection.topics)).isdisjoint(map(str.casefold, found.topics))
