"""Every place that decides which version of an engine or a provider runs a module."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .. import hcl
from .code import text_of
from .constraints import Version, is_capped_below, show, version_of
from .files import VERSION_FILES, Declaration, SourceFile, is_tofu_file
from .module import Module
from .repository import Repository, remembered

TERRAFORM, OPENTOFU = "Terraform", "OpenTofu"
_TOOL_NAMES = {"terraform": TERRAFORM, "opentofu": OPENTOFU}


class Need(NamedTuple):
    """The oldest version of an engine, or of the provider of that name, that will do."""

    subject: str
    version: Version

    def __str__(self) -> str:
        is_engine = self.subject in (TERRAFORM, OPENTOFU)
        return f"{self.subject if is_engine else f'the {self.subject} provider'} {show(self.version)}"


class Constraint(NamedTuple):
    subject: str
    text: str
    declaration: Declaration
    node: hcl.Expression


class Pin(NamedTuple):
    """A constraint, or an exact version that a version manager or a lock file selects."""

    subject: str
    text: str
    path: Path
    is_lock: bool = False


def constraints(module: Module) -> Iterator[Constraint]:
    for declaration in module.blocks("terraform", "required_"):
        engine = OPENTOFU if is_tofu_file(declaration.file.path.name) else TERRAFORM
        yield from _constraint(engine, declaration, declaration.value("required_version"))
        for block in declaration.block.blocks("required_providers"):
            for provider in block.attributes:
                value: hcl.Expression | None = provider.value
                source = None
                if isinstance(value, hcl.Object):
                    source, value = text_of(value.get("source")), value.get("version")
                yield from _constraint((source or provider.name).rpartition("/")[2].lower(), declaration, value)
    for declaration in module.blocks("provider", "version"):
        yield from _constraint("".join(declaration.labels), declaration, declaration.value("version"))


def _constraint(subject: str, declaration: Declaration, node: hcl.Expression | None) -> Iterator[Constraint]:
    if node and (text := text_of(node)) is not None:
        yield Constraint(subject, text, declaration, node)


def cap(repository: Repository, module: Module, need: Need) -> Pin | None:
    """What keeps the module from running with the needed version. Constraints hold for a whole configuration."""
    own = (Pin(c.subject, c.text, c.declaration.file.path) for c in constraints(module))
    for pin in (*own, *_family_pins(repository, module.folder)):
        needed = need.version[:1] if pin.is_lock else need.version
        if pin.subject == need.subject and is_capped_below(pin.text, needed):
            return pin
    return None


def stale_locks(repository: Repository, module: Module, need: Need) -> list[Pin]:
    pins = _family_pins(repository, module.folder)
    return [
        pin for pin in pins if pin.is_lock and pin.subject == need.subject and is_capped_below(pin.text, need.version)
    ]


@remembered
def _family_pins(repository: Repository, folder: Path) -> list[Pin]:
    pins = [pin for relative in repository.family(folder)[1:] for pin in _stated_pins(repository, relative)]
    for above in dict.fromkeys([folder, *(call.caller.folder for call in repository.calls_above(folder))]):
        for place in (above, *repository.terragrunt_units(above)):
            pins += _managed_versions(repository, place).values()
            if not repository.calls_to(place):  # Terraform reads the lock file of the root alone.
                pins += _locked_versions(repository, place / ".terraform.lock.hcl")
    return pins


@remembered
def _stated_pins(repository: Repository, module: Module) -> list[Pin]:
    return [Pin(c.subject, c.text, c.declaration.file.path) for c in constraints(module)]


@remembered
def _managed_versions(repository: Repository, folder: Path) -> dict[tuple[str, str], Pin]:
    """Version managers take the nearest file of their kind, looking upwards."""
    has_parent = folder != repository.top and repository.scan.contains(folder)
    found = dict(_managed_versions(repository, folder.parent)) if has_parent else {}
    if stated := repository.scan.terragrunt_pins.get(str(folder)):
        found["terragrunt", "terraform"] = Pin(TERRAFORM, stated[1], Path(stated[0]))
    for name in VERSION_FILES:
        if os.path.isfile(path := folder / name):
            text = repository.read(path).removeprefix("\ufeff")
            if name != ".tool-versions":
                text = f"{name.removeprefix('.').removesuffix('-version')} {text.strip()}"
            for tool, selected in re.findall(r"(?m)^[ \t]*(terraform|opentofu)[ \t]+(\S+)", text):
                # `latest:^1.5` selects the last 1.5 release.
                series = re.fullmatch(r"latest:\^?(\d+)\\?\.(\d+)\D*", selected)
                version = f"~> {series[1]}.{series[2]}.0" if series else selected if version_of(selected) else ""
                found[name, tool] = Pin(_TOOL_NAMES[tool], version, path)
    return found


def _locked_versions(repository: Repository, path: Path) -> Iterator[Pin]:
    for declaration in SourceFile(path, repository.read(path)).declarations if os.path.isfile(path) else ():
        # Most of a block is hashes, which are not worth parsing.
        if version := re.search(r'\bversion\s*=\s*"([^"]+)"', declaration.text):
            yield Pin("".join(declaration.labels).rpartition("/")[2], version[1], path, is_lock=True)
