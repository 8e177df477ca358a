"""Which environments a root or a Terragrunt unit serves, and whether its code shows them all.

An environment is one state. Variable files, backend settings and workspaces are chosen on the command line, so the
code gives only signs of them. `rewrite`, `imports` and `status` all read those signs here.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ... import hcl
from ...expressions import text_of
from ...memory import remembered
from ..search.disk import ATMOS_FILES, UNIT_FILE, InputError, is_config_file, read_bytes
from ..search.walk import DATA_FOLDER
from .codebase import Codebase, Deployment
from .module import Module

# The settings that say which state a backend means. A block that lacks one is completed by `init -backend-config`.
_LOCATING_SETTINGS = {
    "azurerm": ("storage_account_name", "container_name", "key"),
    "cloud": ("organization", "workspaces"),
    "consul": ("path",),
    "cos": ("bucket",),
    "gcs": ("bucket",),
    "http": ("address",),
    "kubernetes": ("secret_suffix",),
    "oci": ("bucket", "namespace"),
    "oss": ("bucket",),
    "pg": ("conn_str",),
    "remote": ("organization", "workspaces"),
    "s3": ("bucket", "key"),
}
# Those that are no secret, so that a report can show them.
_PLACE_SETTINGS = (
    *("organization", "storage_account_name", "container_name", "bucket"),
    *("prefix", "key", "path", "schema_name", "secret_suffix"),
)
LOCAL_PATHS = {"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"}  # The local backend's defaults
_VARIABLE_SUFFIXES = (".tfvars", ".tfvars.json")
_BACKEND_SUFFIX = ".tfbackend"
_LOADED_BY_ITSELF = re.compile(r"(terraform|.*\.auto)\.tfvars(\.json)?")
_NO_ENVIRONMENT = re.compile(r"(example|sample|template|fixture)s?(\..*)?")  # The name of a file or a folder
# Roots that lie side by side often share their variable files in a folder of such a name.
_SHARED_FOLDERS = ("config", "env", "environments", "envs", "tfvars", "variables", "vars")
_DEEPEST_SETTINGS = 3  # As in env/prod/eu/terraform.tfvars


class Backend(NamedTuple):
    """A `backend` or `cloud` block."""

    block: hcl.Block

    @property
    def type(self) -> str:
        return self.block.labels[0] if self.block.labels else self.block.type

    @property
    def is_partial(self) -> bool:
        """Whether the command line, or one of OpenTofu's variables, decides which state it means."""
        return not all(map(self._is_constant, _LOCATING_SETTINGS.get(self.type, ())))

    @property
    def expects_workspaces(self) -> bool:
        choices = self.block.blocks("workspaces")
        return bool(self.block.attribute("workspace_key_prefix")) or any(not c.attribute("name") for c in choices)

    def _is_constant(self, name: str) -> bool:
        attribute = self.block.attribute(name)
        if attribute is None:
            return bool(self.block.blocks(name))
        return isinstance(attribute.value, hcl.Object) or bool(text_of(attribute.value))


class Environments(NamedTuple):
    """The signs of the environments that one folder serves."""

    backend: Backend | None = None  # None for a Terragrunt unit, whose configuration chooses the backend
    backend_files: tuple[Path, ...] = ()  # Each stands for one `init -backend-config`
    variable_files: tuple[Path, ...] = ()  # Only those that need `-var-file`
    uses_workspaces: bool = False
    is_atmos_component: bool = False
    is_stack_template: bool = False
    why_init_differs: str | None = None  # Set if `init` has recorded another location than the backend block names

    @property
    def why_several(self) -> str | None:
        """Why the folder may serve more than one environment, such as "it has 2 variable files". None if it has one."""
        if self.is_stack_template:
            return "Terragrunt stacks copy it"
        if len(self.backend_files) > 1:
            return f"it has {len(self.backend_files)} backend files"
        if len(self.variable_files) > 1:
            return f"it has {len(self.variable_files)} variable files"
        if self.uses_workspaces:
            return "it uses workspaces"
        return self.why_backend_varies or ("it has a backend file" if self.backend_files else self.why_init_differs)

    @property
    def are_shown_to_be_several(self) -> bool:
        """Whether files or workspaces show several environments. A partial backend only suggests them."""
        return len(self.backend_files) > 1 or len(self.variable_files) > 1 or self.uses_workspaces

    @property
    def why_backend_varies(self) -> str | None:
        """Why the code does not say where the states are. Only backend files can then list them."""
        if self.is_atmos_component:
            return "it is an Atmos component"
        return "its backend is partial" if self.backend and self.backend.is_partial else None


@remembered
def environments_of(codebase: Codebase, folder: Path) -> Environments:
    """The signs of the environments that a root or a Terragrunt unit serves. Raises InputError."""
    unit = codebase.unit_at(folder)
    tops = [folder, unit.module] if unit and unit.module and codebase.may_enter(unit.module) else [folder]
    uses_workspaces = _has_used_workspaces(folder) or any(map(_reads_workspace, codebase.modules_below(*tops)))
    if unit:
        return Environments(uses_workspaces=uses_workspaces, is_stack_template=codebase.terragrunt.is_template(folder))
    backend, own = _backend_of(codebase.module(folder)), _settings_files(folder, _DEEPEST_SETTINGS)
    variable_files = [
        path
        for path in (*own, *_shared_settings_files(codebase, folder.parent))
        if path.name.endswith(_VARIABLE_SUFFIXES)
        if path.parent != folder or not is_loaded_by_itself(path.name)
    ]
    return Environments(
        backend,
        backend_files=tuple(path for path in own if path.name.endswith(_BACKEND_SUFFIX)),
        variable_files=tuple(variable_files),
        uses_workspaces=uses_workspaces or bool(backend and backend.expects_workspaces),
        is_atmos_component=_is_atmos_component(codebase, folder),
        why_init_differs=_why_init_differs(backend, folder) if backend else None,
    )


def recorded_location(root: Path, data_folder: Path | None = None) -> str | None:
    """Where `init` has recorded that a root's states are, such as `s3: states/prod.tfstate`."""
    data_folder = data_folder or root / (os.environ.get("TF_DATA_DIR") or DATA_FOLDER)
    with suppress(InputError, ValueError, LookupError, TypeError, AttributeError):
        backend = json.loads(read_bytes(data_folder / "terraform.tfstate"))["backend"]
        return _location(root, backend["type"], backend["config"])
    return None


def _location(root: Path, backend_type: str, settings: Mapping[str, str | None]) -> str:
    place = "/".join(filter(None, map(settings.get, _PLACE_SETTINGS)))
    if backend_type == "local":
        place = os.path.relpath(root / (place or LOCAL_PATHS["path"]), root)
    return f"{backend_type}: {place}" if place else backend_type


def _why_init_differs(backend: Backend, root: Path) -> str | None:
    settings = {attribute.name: text_of(attribute.value) for attribute in backend.block.attributes}
    is_as_written = recorded_location(root) in (None, _location(root, backend.type, settings))
    return None if is_as_written else "`init` has overridden its backend's settings"


def where_applied(codebase: Codebase, deployment: Deployment) -> list[Path]:
    """The folders in which people apply a deployment: its own or, for a stack's template, the units made from it."""
    if not deployment.unit or not codebase.terragrunt.is_template(deployment.folder):
        return [deployment.folder]
    return [unit.folder for unit in codebase.terragrunt.stack_units if unit.may_copy(deployment.folder)]


def is_loaded_by_itself(name: str) -> bool:
    """Whether a root's variable file of this name needs no `-var-file`."""
    return _LOADED_BY_ITSELF.fullmatch(name) is not None


def _backend_of(module: Module) -> Backend | None:
    """The module's `backend` or `cloud` block. One in an override file wins."""
    settings = sorted(module.blocks("terraform"), key=lambda declaration: declaration.file.is_override)
    blocks = [block for found in settings for type in ("backend", "cloud") for block in found.block.blocks(type)]
    return Backend(blocks[-1]) if blocks else None


def _reads_workspace(module: Module) -> bool:
    if not any(file.has(".workspace") for file in module.files):
        return False
    for block in (*module.mentions("terraform.workspace"), *module.mentions("tofu.workspace")):
        if block.text.count("workspace") > sum(comment.text.count("workspace") for comment in hcl.comments(block.text)):
            return True
    return False


def _has_used_workspaces(folder: Path) -> bool:
    """Whether `workspace new` or `workspace select` has left its files in the folder."""
    return os.path.isdir(folder / "terraform.tfstate.d") or os.path.isfile(folder / DATA_FOLDER / "environment")


def _is_atmos_component(codebase: Codebase, folder: Path) -> bool:
    above = [parent for parent in folder.parents if codebase.scan.contains(parent)]
    return any(
        parent.parts[-2:] == ("components", "terraform") or _has_atmos_file(codebase, parent) for parent in above
    )


@remembered
def _has_atmos_file(codebase: Codebase, folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ATMOS_FILES)


@remembered
def _shared_settings_files(codebase: Codebase, parent: Path) -> list[Path]:
    if not codebase.scan.contains(parent):
        return []
    return [path for name in _SHARED_FOLDERS for path in _settings_files(parent / name, 1, may_hold_code=False)]


def _settings_files(folder: Path, depth: int, may_hold_code: bool = True) -> list[Path]:
    """The variable and backend files in a folder, and in those of its subfolders that are no module or unit."""
    _, subfolders, names = next(os.walk(folder), ("", list[str](), list[str]()))
    if not may_hold_code and (UNIT_FILE in names or any(map(is_config_file, names))):
        return []
    found = [
        folder / name
        for name in sorted(names)
        if name.endswith((*_VARIABLE_SUFFIXES, _BACKEND_SUFFIX)) and not _NO_ENVIRONMENT.fullmatch(name)
    ]
    for name in sorted(subfolders) if depth else ():
        if not name.startswith(".") and not _NO_ENVIRONMENT.fullmatch(name) and not os.path.islink(folder / name):
            found += _settings_files(folder / name, depth - 1, may_hold_code=False)
    return found
