"""How tools other than Terraform name a version, and reading their files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..reading import Codebase, InputError
from .constraints import OPENTOFU, TERRAFORM, Pin

WORKFLOW_GLOBS = (".github/workflows/*.y*ml", ".github/actions/**/action.y*ml")
_IMAGES = {"hashicorp/terraform:": TERRAFORM, "opentofu/opentofu:": OPENTOFU}
_TAG = r"\d+(?:\.\d+)*"
# The tag is a version, a variable such as `$TF` or `${{ env.TF }}`, or both as in `${TF:-1.5.7}`.
_IMAGE = re.compile(
    rf"(?<![\w-])(?P<name>{'|'.join(_IMAGES)})(?:\$[({{ ]*(?:\w+\.)?(?P<variable>\w+)(?::?-)?)?(?P<tag>{_TAG})?"
)
_SERIES = re.compile(r"(?:latest:\^?|prefix:|=\s*)?v?(\d+)(?:\\?\.(\d+))?(?:\\?\.[xX*]?)*\$?")
_NPM_RANGE = re.compile(r"(\^|~>?)\s*v?(\d+)(?:\.(\d+))?[\w.*+-]*")


def selected_pin(subject: str, text: str, path: Path, npm_syntax: bool = False) -> Pin:
    return Pin(subject, text, path, as_constraint(text.strip(), npm_syntax), "selection")


def as_constraint(text: str, npm_syntax: bool) -> str:
    """A tool's way to name a version, as a Terraform constraint. Empty for a word such as `latest`.

    `1.5`, `1.5.x` and `latest:^1.5` all select the last 1.5 release, and give `~> 1.5.0`.
    """
    if npm_syntax:
        text = re.split(r"\|\|| - ", text)[-1].strip()  # The end of a range, or its last alternative
        if match := _NPM_RANGE.fullmatch(text):
            operator, major, minor = match.groups()
            text = major if minor is None or (operator == "^" and major != "0") else f"{major}.{minor}"
    if series := _SERIES.fullmatch(text):
        return f"~> {series[1]}.{series[2]}.0" if series[2] else f"~> {series[1]}.0"
    return text if re.match(r"[<>=~!\s]*v?\d", text) else ""


def unreadable(error: InputError) -> Pin:
    return Pin("", error.message, error.path, "", "unreadable")


def image_pins(path: Path, text: str) -> Iterator[Pin]:
    """The engines' container images that the text names. A variable in a tag has each value that the text gives it."""
    if not any(image in text for image in _IMAGES):
        return
    text = re.sub(r"(?m)(?:^|\s)#.*", "", text)
    for image in _IMAGE.finditer(text):
        tags = [image["tag"]]
        if image["variable"]:
            tags += re.findall(rf"""(?<![\w-]){image["variable"]}["']?[ \t]*[:=][ \t]*["']?({_TAG})""", text)
        for tag in list(filter(None, tags)) or ["latest"]:
            yield selected_pin(_IMAGES[image["name"]], tag, path)


def first_line(text: str) -> str:
    """The first line that is neither empty nor a comment, without any comment at its end."""
    return next(filter(None, (line.partition("#")[0].strip() for line in text.splitlines())), "")


def read_text(codebase: Codebase, path: Path) -> str:
    """The text of a file, or an empty string if there is no such file. Raises InputError."""
    text = codebase.read(path) if codebase.scan.may_read(path) else ""
    if "\0" in text:
        raise InputError(path, "it is not UTF-8 text")
    return text.removeprefix("\ufeff")


def yaml_table(path: Path, text: str) -> dict[str, Any]:
    from ..reading.yaml_syntax import load  # Slow to import.

    document = load(text)
    if document is None and first_line(text):
        raise InputError(path, "it is not valid YAML")
    return table(document)


def table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping that the keys lead to in a YAML or TOML document. Empty if the document has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""
