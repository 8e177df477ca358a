"""The files in which other tools pin an engine's version: a table of them, and a reader for each format."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import Any

from ..reading import Codebase, InputError, is_config_file, remembered
from .constraints import EITHER_ENGINE, ENGINES, OPENTOFU, TERRAFORM, Pin
from .selections import (
    WORKFLOW_GLOBS,
    first_line,
    image_pins,
    read_text,
    selected_pin,
    string,
    table,
    tables,
    unreadable,
    yaml_table,
)

_Reader = Callable[[Path, str], Iterator[Pin]]  # Raises InputError
_ProjectReader = Callable[[Path, str], Iterator[tuple[str, Pin]]]  # Gives each pin with its folder
_ELSEWHERE = "(elsewhere)"  # In place of a folder: each one for which the same file has no other pin


def _one_version(engine: str) -> _Reader:
    def read(path: Path, text: str) -> Iterator[Pin]:
        if version := first_line(text):
            yield selected_pin(engine, version, path)

    return read


def _tool_versions(path: Path, text: str) -> Iterator[Pin]:
    for tool, version in re.findall(r"(?m)^[ \t]*(terraform|opentofu)[ \t]+([^\s#]+)", text):
        yield selected_pin(ENGINES[tool], version, path)


def _tfswitch(path: Path, text: str) -> Iterator[Pin]:
    settings = _toml(path, text) if "version" in text else {}
    if version := string(settings.get("version")):
        yield selected_pin(ENGINES.get(string(settings.get("product")), TERRAFORM), version, path)


def _mise(path: Path, text: str) -> Iterator[Pin]:
    """The pins in a mise file. Of several versions of a tool, the first is used.

    A tool may be named with its backend, as in `aqua:hashicorp/terraform`.
    """
    tools = table(_toml(path, text), "tools") if any(tool in text for tool in ENGINES) else {}
    for name, value in tools.items():
        if engine := ENGINES.get(re.split("[:/]", name)[-1]):
            first = value[0] if isinstance(value, list) and value else value
            yield selected_pin(engine, string(table(first).get("version", first)), path)


def _atlantis(path: Path, text: str) -> Iterator[tuple[str, Pin]]:
    if "terraform_version" not in text and "terraform_distribution" not in text:
        return
    for project in tables(yaml_table(path, text).get("projects")):
        # The server's own setting decides the distribution of a project that names none.
        engine = ENGINES.get(string(project.get("terraform_distribution")), EITHER_ENGINE)
        if folder := string(project.get("dir")):
            yield folder, selected_pin(engine, string(project.get("terraform_version")), path)


def _spacelift(path: Path, text: str) -> Iterator[tuple[str, Pin]]:
    """The pins in Spacelift's configuration, each with its stack's folder.

    Stacks can also be set up outside the file, so its defaults count for all other folders.
    """
    if "terraform_version" not in text and "opentofu_version" not in text:
        return
    document = yaml_table(path, text)
    defaults = table(document, "stack_defaults")
    for stack in (defaults, *(defaults | table(stack) for stack in table(document, "stacks").values())):
        is_tofu = string(stack.get("terraform_workflow_tool")) == "OPEN_TOFU"
        for key, engine in (
            ("terraform_version", OPENTOFU if is_tofu else EITHER_ENGINE),
            ("opentofu_version", OPENTOFU),
        ):
            if version := string(stack.get(key)):
                yield (
                    string(stack.get("project_root", _ELSEWHERE)),
                    selected_pin(engine, version, path, npm_syntax=True),
                )


def _toml(path: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        raise InputError(path, "it is not valid TOML") from None


_MISE_FILES = (
    *(".config/mise/config.toml", ".config/mise.toml", ".mise/config.toml", "mise/config.toml"),
    *("mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"),
)
_CI_FILES = (
    *("*.gitlab-ci.y*ml", ".gitlab/**/*.y*ml", ".circleci/*.y*ml", "bitbucket-pipelines.yml", "*azure-pipelines*.y*ml"),
    *(".buildkite/*.y*ml", ".drone.y*ml", ".woodpecker.y*ml", ".woodpecker/*.y*ml", ".travis.yml", "Jenkinsfile*"),
    *("buildspec*.y*ml", "cloudbuild*.y*ml", ".gitea/workflows/*.y*ml", ".forgejo/workflows/*.y*ml"),
    *(".ci/**/*.y*ml", "ci/**/*.y*ml"),
)
# A pin in one of these holds in the file's folder and below it. A version manager obeys only the nearest of its
# files, and within one folder the last in this table. The files that belong to no manager all count.
_FOLDER_FILES: dict[str, tuple[str | None, _Reader]] = {
    ".terraform-version": ("tfenv", _one_version(TERRAFORM)),
    ".opentofu-version": ("tenv", _one_version(OPENTOFU)),
    ".tfswitch.toml": ("tfswitch", _tfswitch),
    ".tfswitchrc": ("tfswitch", _one_version(EITHER_ENGINE)),
    ".tool-versions": ("mise", _tool_versions),
    **dict.fromkeys(_MISE_FILES, ("mise", _mise)),
    **dict.fromkeys(_CI_FILES, (None, image_pins)),
}
# These lie at the top of a repository, and name the folders that their pins are for. So do GitHub's workflows.
_PROJECT_FILES: dict[str, _ProjectReader] = {
    "atlantis.yaml": _atlantis,
    ".spacelift/config.yml": _spacelift,
}

# All these files, in the syntax of .gitignore
PIN_PATTERNS = (*(f"**/{glob}" for glob in _FOLDER_FILES), *(f"/{name}" for name in _PROJECT_FILES), *WORKFLOW_GLOBS)
_STARTS_A_GLOB = re.compile("|".join(translate(glob.partition("/")[0]) for glob in _FOLDER_FILES))


def selected_versions(codebase: Codebase, folder: Path, has_tofu_files: bool = False) -> list[Pin]:
    """The engine versions that version managers, CI files and other tools select for the folder.

    Unless something hints at OpenTofu, a workflow that only confirms a new enough Terraform may be left out.
    """
    nearest = _folder_pins(codebase, folder).values()
    may_be_tofu = has_tofu_files or any(pin.subject == OPENTOFU for pin in nearest)
    return [*nearest, *_project_pins(codebase, folder, may_be_tofu)]


@remembered
def _folder_pins(codebase: Codebase, folder: Path) -> dict[object, Pin]:
    """The pins from `_FOLDER_FILES` in the folder and above it. Of one version manager, the nearest pin wins."""
    has_parent = folder != codebase.top and codebase.scan.contains(folder)
    found = dict(_folder_pins(codebase, folder.parent)) if has_parent else {}
    present = list(filter(_STARTS_A_GLOB.match, os.listdir(folder)))
    for glob, (manager, read) in _FOLDER_FILES.items():
        if not any(fnmatchcase(name, glob.partition("/")[0]) for name in present):
            continue
        for path in sorted(folder.glob(glob)):
            try:
                for pin in read(path, read_text(codebase, path)):
                    found[(manager, pin.subject) if manager else pin] = pin
            except InputError as error:
                found[path] = unreadable(error)
    return found


def _project_pins(codebase: Codebase, folder: Path, may_be_tofu: bool) -> list[Pin]:
    """The pins that Atlantis, Spacelift and GitHub's workflows set for the folder."""
    checkout = codebase.scan.checkout_of(folder)
    pins = _pins_by_folder(codebase, checkout, may_be_tofu)
    if not pins or not folder.is_relative_to(checkout):
        return []
    # A job that starts in a folder with no configuration must be meant for the folders below it.
    parents = (parent for parent in folder.parents if parent.is_relative_to(checkout))
    starts = (folder, *(parent for parent in parents if not _is_configuration(codebase, parent)))
    names = [start.relative_to(checkout).as_posix() for start in starts]
    globs = [glob for glob in pins if "*" in glob and any(fnmatchcase(name, glob) for name in names)]
    found = [pin for key in (*names, *globs) for pin in pins.get(key, ())]
    return found + [default for default in pins.get(_ELSEWHERE, ()) if all(pin.path != default.path for pin in found)]


@remembered
def _is_configuration(codebase: Codebase, folder: Path) -> bool:
    return any(map(is_config_file, os.listdir(folder))) or bool(codebase.unit_at(folder))


@remembered
def _pins_by_folder(codebase: Codebase, checkout: Path, may_be_tofu: bool) -> dict[str, list[Pin]]:
    """The pins of Atlantis, Spacelift and GitHub's workflows, by the folder that each is for.

    A key is a path from the top of the repository, in which `*` stands for anything.
    """
    found: list[tuple[str, Pin]] = []
    for name, read in _PROJECT_FILES.items():
        try:
            found += read(checkout / name, read_text(codebase, checkout / name))
        except InputError as error:
            found.append(("*", unreadable(error)))
    if os.path.isdir(checkout / ".github"):
        from .workflows import workflow_versions

        may_be_tofu = may_be_tofu or any(pin.subject == OPENTOFU for _, pin in found)
        found += workflow_versions(codebase, checkout, may_be_tofu)
    pins: dict[str, list[Pin]] = {}
    for folder, pin in dict.fromkeys(found):
        pins.setdefault(Path(os.path.normpath(folder.lstrip("/"))).as_posix(), []).append(pin)
    return pins
