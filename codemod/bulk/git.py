"""Runs the user's own git. The token goes through its environment, and no hook of a repository is run."""

import os
import re
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from .credentials import Credentials, origin
from .model import BulkError
from .pacing import RateLimited, TransientError

OLDEST_VERSION = (2, 31)  # takes settings from the environment

_SETTINGS = {
    "core.hooksPath": os.devnull,  # a relative path in the user's settings would point into the repository
    "core.fsmonitor": "",
    "core.symlinks": "true",
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "push.followTags": "false",
    "i18n.commitEncoding": "UTF-8",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "300",
}
# Set inside a hook or an alias, these would aim our commands at the user's own repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
SCP_STYLE_URL = re.compile(r"(?:[^/@:]+@)?(?P<host>[^/:]{2,}):(?P<path>.*)")  # As in git@HOST:PATH
_HTTP_STATUS = re.compile(r"(?:returned error:|RPC failed; HTTP) (\d{3})")
_CUT_OFF = re.compile("early EOF|Connection reset|Empty reply|unexpected disconnect")
_LOGIN_REFUSED = re.compile("Authentication failed|could not read (?:Username|Password)")
_NOISE = ("hint:", "Cloning into", "To ", "Done", "warning: filtering", "error: failed to push")


class GitDenied(BulkError):
    """The server did not let git in."""


class Git:
    def __init__(self, credentials: Credentials | None) -> None:
        try:
            import git  # fails if there is no git to run
        except ImportError:
            raise BulkError("git is not installed, or not on PATH.") from None
        self._library = git
        if git.Git().version_info < OLDEST_VERSION:
            raise BulkError("git {}.{} or later is needed.".format(*OLDEST_VERSION))
        for name in _LOCATIONS:
            os.environ.pop(name, None)  # GitPython can add to a command's environment, but not take from it
        self._credentials = credentials
        self._environment = _environment(credentials)

    def run(self, folder: Path, *arguments: str, stdin: bytes | None = None, trust_options: bool = False) -> bytes:
        """Runs a command and returns its output.

        GitPython refuses options that name a file or a program, such as `--template`, unless `trust_options` is set.
        Set it only where no text from a repository or a forge can become an option.
        """
        if stdin is None:
            return self._execute(folder, arguments, None, trust_options)
        with TemporaryFile() as stream:
            stream.write(stdin)
            stream.seek(0)
            return self._execute(folder, arguments, stream, trust_options)

    def text(self, folder: Path, *arguments: str) -> str:
        return os.fsdecode(self.run(folder, *arguments)).strip()

    def why_no_token_for(self, url: str) -> str | None:
        """A sentence to add to a failure, if git was not given the token for this URL."""
        if self._credentials and origin(url) != self._credentials.git_origin:
            return f"The token was not sent, as the forge's clone URL is not under {self._credentials.git_origin}."
        return None

    def _execute(self, folder: Path, arguments: tuple[str, ...], stream: BinaryIO | None, trust_options: bool) -> bytes:
        status, output, errors = self._library.Git(folder).execute(
            ["git", *arguments],
            istream=stream,
            env=self._environment,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            allow_unsafe_options=trust_options,
        )
        if status == 0:
            return output
        lines = [line.strip() for line in errors.splitlines()]
        explanation = " ".join(line for line in lines if line and line != "remote:" and not line.startswith(_NOISE))
        if self._credentials:
            explanation = self._credentials.redact(explanation)
        message = f"git {arguments[0]}: {explanation[:500] or f'exit status {status}'}"
        raise _kind_of_failure(errors)(message)


def _kind_of_failure(errors: str) -> type[BulkError]:
    found = _HTTP_STATUS.search(errors)
    status = int(found[1]) if found else None
    if status in (401, 403) or _LOGIN_REFUSED.search(errors):
        return GitDenied
    if status == 429:
        return RateLimited
    if status:
        return TransientError if status >= 500 else BulkError
    return TransientError if _CUT_OFF.search(errors) else BulkError


def _environment(credentials: Credentials | None) -> dict[str, str]:
    settings = list(_SETTINGS.items())
    if credentials:
        scope = f"http.{credentials.git_origin}/"
        # Git would carry the header along a redirect, to any host.
        settings += [(f"{scope}.extraHeader", credentials.git_header), (f"{scope}.followRedirects", "false")]
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_TERMINAL_PROMPT": "0", "GIT_TRACE_REDACT": "1"}
    for index, (key, value) in enumerate(settings, inherited):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment | {"GIT_CONFIG_COUNT": str(inherited + len(settings))}
