"""Tells which repository of the selection a module's `source` names, and which of its tags a `version` names.

A source is only compared with the selection. Nothing is ever fetched from the address that it gives.
"""

import operator
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from ...terraform.module_sources import without_secrets
from ...terraform.reading.constants import UNKNOWN
from ..git import SCP_STYLE_URL
from ..model import RemoteRepository

_URL = re.compile(r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>[^/]*?)(?::(?P<port>\d+))?[:/](?P<path>.*)", re.I)
# Terraform and Terragrunt take these hosts without a scheme, and what follows OWNER/NAME as the subfolder.
_SHORTHAND = re.compile(r"((?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+)(?:/(.*))?", re.I)
# `[HOST/]NAMESPACE/NAME/PROVIDER`. Terragrunt puts `tfr://` before it, and leaves the public registry's host empty.
_REGISTRY = re.compile(
    r"(?:tfr://[^/]*/|(?!github\.com/|bitbucket\.org/)[\w-]+(?:\.[\w-]+)+(?::\d+)?/)?"
    r"(?P<namespace>\w[\w-]*)/(?P<name>\w[\w-]*)/(?P<provider>[0-9a-z]+)(?://(?P<folder>.*))?",
    re.I,
)
_ARCHIVE = re.compile(r"^(?:s3|gcs|hg)::|^oci://|^https?://(?!.*\.git$)|\.amazonaws\.com/|^www\.googleapis\.com/")
_SECOND_NAMES = {
    "www.github.com": "github.com",
    "ssh.github.com": "github.com",
    "www.gitlab.com": "gitlab.com",
    "altssh.gitlab.com": "gitlab.com",
}
_WEB_PORTS = {"http": "80", "https": "443"}


class RegistryVersion(NamedTuple):
    """The `version` of a call through a registry. It stands for the highest tag that it admits."""

    constraint: str


Ref = str | RegistryVersion | None  # A string is a tag, a branch or a commit. None is the default branch.


class ModuleAtRef(NamedTuple):
    repository: str
    ref: Ref
    folder: str  # "." is the top of the repository


class UnreadSource(NamedTuple):
    source: str
    remedy: str


class _Address(NamedTuple):
    host: str  # empty for a local path
    path: str
    web_port: str | None  # empty: the usual one. None: the address is not for HTTP, so its port says nothing.


def is_registry_address(source: str) -> bool:
    return bool(_REGISTRY.fullmatch(source))


def submodule_url(url: str, repository: RemoteRepository) -> str:
    """A submodule's URL in full. A relative one starts from the URL of the repository around it."""
    if not url.startswith(("./", "../")):
        return url
    host, path = re.split(r"(?=/)(?<![:/])(?!//)|(?<=:)(?!//|\d+/)", repository.clone_url, maxsplit=1)
    return host + posixpath.normpath(f"{path}/{url}")


class SourceIndex:
    """The selected repositories, by the addresses that a module's source may use for them."""

    def __init__(self, selection: Iterable[RemoteRepository], forge_url: str | None = None) -> None:
        """`forge_url` is the address of the forge's web pages, or None for --forge git."""
        self._forge = _address(f"{forge_url}/") if forge_url else None
        self._by_path_end: dict[str, list[str]] = defaultdict(list)
        self._known: dict[tuple[str, str], list[tuple[str | None, str]]] = defaultdict(list)
        for repository in selection:
            path_end = "/".join(repository.name.casefold().removesuffix(".git").split("/")[-2:])
            self._by_path_end[path_end].append(repository.name)
            for url in filter(None, (repository.clone_url, repository.ssh_url)):
                if address := _address(url):
                    self._known[address.host, address.path].append((address.web_port, repository.name))

    def module_named_by(self, source: str) -> ModuleAtRef | None:
        """`git::https://HOST/acme/iam.git//role?ref=v1` gives acme/iam, v1 and role, if acme/iam is selected."""
        location, _, query = re.sub("^git::", "", source.strip(), flags=re.I).partition("?")
        ref, _, folder_after_ref = _argument(query, "ref").partition("//")
        url, *subfolders = re.split("(?<![:/])//", location)
        candidates = [(url, "")]
        if shorthand := _SHORTHAND.fullmatch(url):
            # The whole path is tried first, because GitLab's groups nest.
            candidates = [(f"https://{url}", ""), (f"https://{shorthand[1]}", shorthand[2] or "")]
        for candidate, subfolder in candidates:
            if name := self._repository_at(candidate):
                folder = posixpath.normpath("/".join([".", subfolder, *subfolders, folder_after_ref]))
                return ModuleAtRef(name, ref or None, folder)
        if registry := _REGISTRY.fullmatch(location):
            names = self._by_path_end.get(_repository_behind(registry).casefold(), [])
            if len(names) == 1:
                folder = posixpath.normpath(f"./{registry['folder'] or ''}")
                return ModuleAtRef(names[0], RegistryVersion(_argument(query, "version")), folder)
        return None

    def unread(self, source: str) -> UnreadSource:
        """A source that names no selected repository, without its folder and secrets, and how to have it read."""
        package = re.split("(?<![:/])//", without_secrets(source.strip()))[0]
        return UnreadSource(with_placeholders(package), self._how_to_select(package))

    def _how_to_select(self, package: str) -> str:
        if UNKNOWN in package:
            return "Its source is known only when the code runs."
        if registry := _REGISTRY.fullmatch(package):
            name = _repository_behind(registry)
            if self._by_path_end.get(name.casefold()):
                return f"Several repositories end in {name}. Leave all but one out with --exclude."
            return f"Add --repo {name}." if self._forge else f"Add --repo with the URL of {name}."
        url = re.sub("^git::", "", package, flags=re.I)
        url = f"https://{url}" if _SHORTHAND.fullmatch(url) else url
        address = _address(url)
        if address is None or _ARCHIVE.search(package):
            return "It is in no git repository. Run `tfmigrate-iam audit` in a caller, after `terraform init`."
        if self._forge is None:
            return f"Add --repo {url}."
        if address.host == self._forge.host:
            return f"Add --repo {address.path.removeprefix(f'{self._forge.path}/')}."
        return f"It is on another host. Run `bulk audit --forge git --repo {url}`."

    def _repository_at(self, url: str) -> str | None:
        if address := _address(url):
            for port, name in self._known.get((address.host, address.path), ()):
                if port is None or address.web_port is None or port == address.web_port:
                    return name
        return None


def with_placeholders(text: str) -> str:
    """A part of a source, with `${...}` for each value that only a run can tell."""
    return text.replace(UNKNOWN, "${...}")


def _repository_behind(registry_address: re.Match[str]) -> str:
    """The name of the repository from which a registry publishes this module."""
    return "{namespace}/terraform-{provider}-{name}".format_map(registry_address.groupdict())


def _argument(query: str, wanted: str) -> str:
    arguments = (argument.partition("=") for argument in query.split("&"))
    return next((unquote(value) for name, _, value in arguments if name == wanted), "")


def _address(url: str) -> _Address | None:
    if url.startswith("file://") or os.path.isabs(url):
        return _Address("", os.path.normpath(unquote(url.removeprefix("file://"))).removesuffix("/.git"), None)
    web_port = None
    if found := _URL.fullmatch(url):
        if usual := _WEB_PORTS.get(found["scheme"].lower()):
            web_port = "" if found["port"] in (None, usual) else found["port"]
    elif not (found := SCP_STYLE_URL.fullmatch(url)):
        return None
    host = found["host"].lower()
    path = unquote(found["path"]).strip("/").casefold().removesuffix(".git")
    return _Address(_SECOND_NAMES.get(host, host), path, web_port)


# Tags as versions

_VERSION = r"v?(?P<numbers>\d{1,9}(?:\.\d{1,9}){0,2})(?:-(?P<prerelease>[\w.-]+))?(?:\+[\w.-]+)?"
_TAG = re.compile(rf"(?P<prefix>(?:.*?[/_-])??){_VERSION}")
_CLAUSE = re.compile(rf"\s*(?P<operator>~>|[<>!]?=|[<>])?\s*{_VERSION}\s*")
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "~>": operator.ge,
}


class _Release(NamedTuple):
    """A tag that holds a version, such as `v1.2.0` or `role/v1.2.0`. Releases sort from the oldest."""

    prefix: str
    numbers: tuple[int, ...]  # Always three
    is_final: bool
    prerelease: str
    precision: int  # How many numbers the tag spells out
    tag: str


def highest_admitted(tags: Iterable[str], constraint: str) -> str | None:
    """The tag that a registry serves for a call's `version`. A prerelease counts only if it is asked for exactly."""
    clauses = [_CLAUSE.fullmatch(clause) for clause in constraint.split(",")] if constraint.strip() else []
    wants_prerelease = any(clause and clause["prerelease"] and clause["operator"] in (None, "=") for clause in clauses)
    admitted = [
        release
        for release in filter(None, map(_release, tags))
        if not release.prefix and release.precision == 3 and (release.is_final or wants_prerelease)
        if all(clause and _admits(clause, release) for clause in clauses)
    ]
    return max(admitted).tag if admitted else None


def releases_after(tags: Iterable[str], ref: str) -> list[str]:
    """The later final releases with the same prefix, oldest first. If `ref` is no release, all without a prefix."""
    releases = sorted(filter(None, map(_release, tags)))
    short_ref = ref.removeprefix("refs/").removeprefix("tags/")
    current = next((release for release in releases if release.tag == short_ref), _Release("", (), False, "", 0, ref))
    later = [release for release in releases if release.prefix == current.prefix and release[:4] > current[:4]]
    # Of `v2` and `v2.0.0`, the first may be moved, so the second takes its place.
    return list({release.numbers: release.tag for release in later if release.is_final}.values())


def _release(tag: str) -> _Release | None:
    found = _TAG.fullmatch(tag)
    return _from_match(found, found["prefix"]) if found else None


def _from_match(found: re.Match[str], prefix: str) -> _Release:
    numbers, prerelease = tuple(map(int, found["numbers"].split("."))), found["prerelease"] or ""
    return _Release(prefix, (*numbers, 0, 0)[:3], not prerelease, prerelease, len(numbers), found[0])


def _admits(clause: re.Match[str], release: _Release) -> bool:
    bound = _from_match(clause, "")
    fixed = bound.precision - 1 if clause["operator"] == "~>" else 0
    compare = _COMPARISONS[clause["operator"] or "="]
    return release.numbers[:fixed] == bound.numbers[:fixed] and bool(compare(release[:4], bound[:4]))
