"""Runs the engine's `plan` for the `plan` command, and reads what its errors say about our blocks."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from ..processes import Interrupted, kill_with_children, stop_gently
from ..terraform.engines import Engine, EngineFailed
from ..verify.model import Plan
from ..verify.reading import show_plan

_STANDARD_ERROR = 2
_START_OF_ERROR = re.compile("╷|Error: ".encode())
_DECORATION = re.compile(r"\x1b\[[\d;]*m|[╷│╵]")
_HINTS = {
    "No value for required variable": "Pass variables after `--`, as in `-- -var-file=FILE`.",
    "Invalid import id argument": (
        "An import's ID is unknown if its role or policy is about to be created or replaced. Check that the backend, "
        "the workspace and the variables are those of one environment, and that it has applied the old code."
    ),
}


class PlanFailed(Exception):
    """The engine's `plan` has failed. `errors` are not printed yet, since our own blocks may be their cause."""

    def __init__(self, errors: bytes) -> None:
        self.errors = errors
        self._words = " ".join(_DECORATION.sub("", errors.decode(errors="replace")).split())

    @property
    def is_about_missing_import(self) -> bool:
        return "Cannot import non-existent remote object" in self._words

    @property
    def hint(self) -> str:
        """What to check, for the errors whose own words do not say so."""
        return " ".join(hint for words, hint in _HINTS.items() if words in self._words)

    def not_importable(self, addresses: Iterable[str]) -> list[str]:
        """The addresses, among those given, whose import has failed because there is no such object."""
        # The message quotes the address, with backslashes before its own quotes, and may break the line inside it.
        squeezed = re.sub(r"[\s\\]", "", self._words)
        named = set(re.findall(r'toimportanexistingobjectto"(.*?)",theproviderdetected', squeezed))
        return [address for address in addresses if re.sub(r"[\s\\]", "", address) in named]

    def declared_again(self) -> set[str]:
        """The addresses for which a `removed` block is an error, because the code declares them."""
        # Terraform's wording, then OpenTofu's
        found = re.findall(r"declares that (\S+) was removed|declares a removal of the resource (\S+),", self._words)
        return {address for pair in found for address in pair if address}


class SavedPlan(NamedTuple):
    path: Path
    content: Plan


class Planner:
    """Plans with the user's arguments. Each plan is saved in `scratch`, because it holds secrets."""

    def __init__(self, engine: Engine, arguments: Sequence[str], scratch: Path) -> None:
        self._engine, self._arguments, self._scratch = engine, arguments, scratch
        self._paths = (scratch / f"{number}.tfplan" for number in count(1))

    def plan(self, arguments: Sequence[str]) -> SavedPlan:
        """Plan, with the engine's output on standard error. Raises PlanFailed."""
        path = next(self._paths)
        self._run(["-refresh=true", *arguments], path, _STANDARD_ERROR)
        return SavedPlan(path, self._show(path))

    def ask(self, arguments: Sequence[str]) -> tuple[Plan, str] | None:
        """Make a plan only to read it, and return it with the engine's output. None if the engine saves no plan.

        A plan that fails halfway is returned too. One that replaces a role with `prevent_destroy` always fails.
        """
        path, log = next(self._paths), self._scratch / "output"
        with open(log, "wb") as output, suppress(PlanFailed):
            self._run(["-no-color", *arguments], path, output.fileno())
        if not path.exists():
            return None
        plan = self._show(path)
        path.unlink()  # Nobody must ever apply it.
        return plan, log.read_text(encoding="utf-8", errors="replace")

    def _run(self, arguments: Sequence[str], path: Path, stdout: int) -> None:
        # The last option wins, so ours hold against TF_CLI_ARGS and Terragrunt's extra_arguments.
        command = ["plan", *self._arguments, *arguments, "-input=false", "-detailed-exitcode=false", f"-out={path}"]
        held = bytearray()
        # In automation the engine does not tell the user to apply `path`.
        with self._engine.start(command, {"TF_IN_AUTOMATION": "1"}, stdout) as process:
            try:
                for line in process.stderr or ():
                    if held or _START_OF_ERROR.search(line):
                        held += line
                    else:
                        print_errors(line)
                process.wait()
            except Interrupted as interrupted:
                stop_gently(process, interrupted.signal_number)
                raise
            finally:
                kill_with_children(process)
        if process.returncode:
            raise PlanFailed(bytes(held))
        print_errors(bytes(held))

    def _show(self, path: Path) -> Plan:
        try:
            return show_plan(self._engine, path)
        except EngineFailed:
            # OpenTofu needs the variables that its encryption or a module's source reads. Terraform takes none.
            if not (variables := options_among(self._arguments, "var", "var-file")):
                raise
            with suppress(EngineFailed):
                return show_plan(self._engine, path, variables)
            raise


def print_errors(errors: bytes) -> None:
    sys.stderr.buffer.write(errors)
    sys.stderr.buffer.flush()


def options_among(arguments: Sequence[str], *names: str) -> list[str]:
    """The engine's options of those names, each as `-name=value`, however they were spelled."""
    found = []
    for argument, following in pairwise([*arguments, ""]):
        name, equals, value = argument.lstrip("-").partition("=")
        if argument.startswith("-") and name in names:
            found.append(f"-{name}={value if equals else following}")
    return found
