"""Runs the user's own Terraform, OpenTofu or Terragrunt, and says which files each engine reads."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..processes import kill_with_children
from .reading import SourceFile, is_tofu_file, views_of
from .versions.constraints import OPENTOFU

TERRAGRUNT = "terragrunt"
_FIRST_TERRAGRUNT_WITH_RUN = (0, 77, 22)
_TERRAGRUNT_VERSION = re.compile(rb"terragrunt version v?(\d+)\.(\d+)\.(\d+)")
_SECONDS_FOR_VERSION = 120  # A version manager may have to download the program first.


class EngineMissing(Exception):
    """The program is not installed. The message is its name."""


class EngineFailed(Exception):
    """The message is what the program wrote to standard error, on one line."""


class EngineTimedOut(Exception):
    """The program took too long, and was ended."""


class Engine:
    """Runs Terraform's commands in one folder: directly in a root module, and through Terragrunt in a unit."""

    def __init__(self, folder: Path, program: str | None, is_unit: bool, auto_init: bool = True) -> None:
        """Without a `program`, Terragrunt picks its own. `auto_init` lets it run `init` where a unit needs that."""
        self.folder, self._auto_init = folder, auto_init
        self.program = program or TERRAGRUNT
        if os.sep in self.program:
            self.program = os.path.abspath(self.program)
        self._wrapped = None  # What Terragrunt is told to run
        if is_unit and not Path(self.program).name.startswith(TERRAGRUNT):
            self.program, self._wrapped = TERRAGRUNT, self.program
        self.is_terragrunt = Path(self.program).name.startswith(TERRAGRUNT)

    def run(
        self, arguments: Sequence[str], variables: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> tuple[bytes, bytes]:
        """Run a command, such as `["state", "pull"]`, and return its standard output and standard error.

        A version manager or a Terragrunt hook may have added lines of its own.
        """
        return _streams_of(self.start(arguments, variables), timeout)

    def start(
        self, arguments: Sequence[str], variables: Mapping[str, str] | None = None, stdout: int = subprocess.PIPE
    ) -> subprocess.Popen[bytes]:
        """Start a command that can ask no question. `variables` are added to its environment."""
        settings = self._engine_choice()
        if self.is_terragrunt:
            settings |= self._terragrunt_setting("TG_NON_INTERACTIVE", "TERRAGRUNT_NON_INTERACTIVE", "true")
            settings |= self._terragrunt_setting("TG_NO_COLOR", "TERRAGRUNT_NO_COLOR", "true")
            settings |= self._terragrunt_setting("TG_TF_FORWARD_STDOUT", "TERRAGRUNT_FORWARD_TF_STDOUT", "true")
            if not self._auto_init:
                settings |= self._terragrunt_setting("TG_NO_AUTO_INIT", "TERRAGRUNT_NO_AUTO_INIT", "true")
                settings |= {} if self._has_run_command else {"TERRAGRUNT_AUTO_INIT": "false"}  # before 0.48.7
            if self._has_run_command:
                arguments = ["run", "--", *arguments]
        return _start(self.program, arguments, self.folder, {**settings, **(variables or {})}, stdout)

    def command_line(self, arguments: Sequence[str], variables: Mapping[str, str] | None = None) -> str:
        """A command as the user would type it in the folder."""
        needs_run = self.is_terragrunt and arguments[0] not in ("apply", "plan", "state") and self._has_run_command
        settings = {**self._engine_choice(), **(variables or {})}
        words = [self.program, *(["run", "--"] if needs_run else []), *arguments]
        return "".join(f"{name}={shlex.quote(value)} " for name, value in settings.items()) + shlex.join(words)

    def _engine_choice(self) -> dict[str, str]:
        return self._terragrunt_setting("TG_TF_PATH", "TERRAGRUNT_TFPATH", self._wrapped) if self._wrapped else {}

    def _terragrunt_setting(self, name: str, old_name: str, value: str) -> dict[str, str]:
        """The variables for one setting. Terragrunt before 0.73 knows only the old name, which later ones warn of."""
        return {name: value} if self._has_run_command else {name: value, old_name: value}

    @cached_property
    def _has_run_command(self) -> bool:
        """Whether this Terragrunt has `run`. It is asked in each folder, as a version manager picks it by folder."""
        with suppress(EngineMissing, EngineFailed, EngineTimedOut, OSError):  # The real command reports these.
            if version := _TERRAGRUNT_VERSION.search(self._ask("--version")):
                return tuple(map(int, version.groups())) >= _FIRST_TERRAGRUNT_WITH_RUN
            return b"--terragrunt-tfpath" not in self._ask("--help")  # A build from source may say "version latest".
        return True

    def _ask(self, option: str) -> bytes:
        return _streams_of(_start(self.program, [option], self.folder, {}), _SECONDS_FOR_VERSION)[0]


def installed_engine(prefers_opentofu: bool) -> str:
    """Terraform, unless the folder is OpenTofu's or only that is installed."""
    return "tofu" if prefers_opentofu or (shutil.which("tofu") and not shutil.which("terraform")) else "terraform"


def files_read_by(engine: str, files: list[SourceFile]) -> list[SourceFile]:
    """Terraform reads no `.tofu` file, and OpenTofu no `.tf` file that has a `.tofu` twin."""
    if engine == OPENTOFU:
        return list(views_of(Path(), files)[0].files)
    return [file for file in files if not is_tofu_file(file.name)]


def _start(
    program: str, arguments: Sequence[str], folder: Path, variables: Mapping[str, str], stdout: int = subprocess.PIPE
) -> subprocess.Popen[bytes]:
    executable = shutil.which(program)
    if not executable:
        raise EngineMissing(program)
    return subprocess.Popen(
        [os.path.abspath(executable), *arguments],
        cwd=folder,
        env={**os.environ, "CHECKPOINT_DISABLE": "1", "TF_INPUT": "0", **variables},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
    )


def _streams_of(process: subprocess.Popen[bytes], timeout: float | None) -> tuple[bytes, bytes]:
    with process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise EngineTimedOut from None
        finally:
            kill_with_children(process)
    if process.returncode:
        raise EngineFailed(" ".join(errors.decode(errors="replace").split()))
    return output, errors
