"""Policies and principals as text, as far as the code shows them."""

import re
from itertools import islice, product

from ..expressions import Code
from ..iam.names import IamName, IamNames, NameTemplate, ResourceName, Unknown, is_found_by_name, names_as_written
from ..terraform.analysis import Scope, ScopedValue, is_sensitive
from ..terraform.reading import Codebase

_HIDDEN = "(sensitive)"
_MOST_SPELLINGS = 100  # Of one template
_REFERENCE = re.compile(r"[\w.-]+")


def display_names(codebase: Codebase, scoped: ScopedValue) -> list[str]:
    """The texts that a report shows for a name or an ARN, such as `Deploy`, `${var.env}-Deploy` or `${var.role}`.

    What cannot be followed is shown as it is written, and a sensitive value is hidden.
    """
    names = names_as_written(codebase, scoped)
    if any(map(_is_known, names)) and _is_sensitive(codebase, scoped, names):
        return [_HIDDEN]
    if not scoped.path:
        names = _known_if_any(names)
    as_written = f"${{{Code.of(scoped.node).brief.strip('`')}}}"
    texts = {as_written if text == "${...}" else text for name in names for text in _texts(name)}
    return sorted(texts)


def _is_sensitive(codebase: Codebase, scoped: ScopedValue, names: IamNames) -> bool:
    """Whether showing the value would reveal something sensitive. A report may be posted in an issue.

    A resource is shown by its `name` even where the expression reads its ARN, so that name is checked too.
    """
    scoped_values = [scoped]
    for name in names:
        if isinstance(name, ResourceName):
            module = codebase.module(name.folder)
            if value := module.argument(name.address, "name"):
                scoped_values.append(ScopedValue(value, Scope(module, module.declared(name.address)), ()))
    return any(is_sensitive(codebase, scoped) for scoped in scoped_values)


def _texts(name: IamName) -> list[str]:
    """Each text that a name may be. A variable's default counts as its value, and `${...}` stands for the unknown."""
    if isinstance(name, str):
        return [name]
    if isinstance(name, NameTemplate):
        choices = ([part] if isinstance(part, str) else _fillings(part) for part in name.parts)
        texts = ["".join(parts) for parts in islice(product(*choices), _MOST_SPELLINGS)]
        return [text.partition("/")[2] for text in texts] if is_found_by_name(name) else texts
    if isinstance(name, ResourceName):
        spelled = [text for own in _known_if_any(name.spelled) if _is_known(own) for text in _texts(own)]
        return spelled or [_hole(name.address, ("name",) if name.is_principal_or_policy else name.attribute)]
    return [_hole(name.code, name.path) if isinstance(name, Unknown) else "${...}"]


def _fillings(hole: IamNames) -> list[str]:
    return sorted({text for name in _known_if_any(hole) for text in _texts(name)}) or [""]


def _known_if_any(names: IamNames) -> IamNames:
    """The names that the code shows, or the unknown ones if it shows none."""
    return (
        frozenset(filter(_is_known, names)) or frozenset(name for name in names if isinstance(name, Unknown)) or names
    )


def _is_known(name: IamName) -> bool:
    return isinstance(name, str | NameTemplate | ResourceName)


def _hole(address: str, path: tuple[str, ...]) -> str:
    if not _REFERENCE.fullmatch(address):
        return "${...}"
    if address.isdecimal():
        return address
    return "${" + address + "".join(f".{step}" if _REFERENCE.fullmatch(step) else "[*]" for step in path) + "}"
