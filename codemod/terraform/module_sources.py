"""The `source` of a module call: whether it is local, what it leads to, and the package that was downloaded for it."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

LOCAL_SOURCE_STARTS = ("./", "../", ".\\", "..\\")
_REMOTE = re.compile(r"[\w+-]{2,}:|[\w.-]+@|[\w-]+(?:\.[\w-]+)+/")
_USER_AND_PASSWORD = re.compile(r"(?<=://)(?!git@)[^/]*@")


def without_secrets(source: str) -> str:
    """The source without its user and query. They may carry a token or a key, which must not reach a report."""
    return _USER_AND_PASSWORD.sub("", source.partition("?")[0])


class Package(NamedTuple):
    """What was downloaded, and the place in the user's own code where another version is chosen."""

    source: str  # Without its query and credentials
    version: str | None  # A registry's version or a ref. None if the source names neither, or the download is stale.
    path: Path
    line: int
    address: str


class Download(NamedTuple):
    """One module of a package, as one call uses it."""

    package: Package
    folder: Path
    root: Path  # The folder that was initialised
    key: tuple[str, ...]  # The names of the calls from the root. Empty for a unit's source.
    caller: Path | None  # The folder with the last of those calls
    overlaid: frozenset[str] = frozenset()  # The files that Terragrunt has added from the user's own code

    def address_of(self, resource: str) -> str:
        """As seen from the root, without instance keys."""
        return ".".join([*(f"module.{name}" for name in self.key), resource])


@lru_cache(maxsize=1024)
def subfolder_of(source: str) -> str:
    """The end of a source's path: what is left without its URL, leading dots and query."""
    path = source.partition("?")[0]
    if ":" in path or "//" in path or re.match(r"[\w-]+\.\w+/", path):
        path = path.rpartition("://")[2].partition("//")[2]
    return "/".join(part for part in path.split("/") if part not in ("", ".", ".."))


def is_remote(source: str) -> bool:
    return bool(_REMOTE.match(source))
