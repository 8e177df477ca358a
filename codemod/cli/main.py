"""The command line's entry point."""

import atexit
import os
from importlib import import_module
from typing import Any

import click

from .. import __version__
from .terminal import ending_if_output_fails

COMMANDS = ("audit", "rewrite", "plan", "verify", "imports", "status", "cleanup", "rollback", "bulk")


class LazyGroup(click.Group):
    """Imports only the command that runs: start-up is most of the time on a small module."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows click would expand the glob of --exclude into the names of files.
        with ending_if_output_fails():
            return super().main(*args, windows_expand_args=False, **kwargs)

    # `make_context` and `invoke` are wrapped too, or click would turn a closed pipe into status 1.
    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with ending_if_output_fails():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with ending_if_output_fails():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f".commands.{cmd_name}", __package__), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tfmigrate-iam")
def main() -> None:
    """Migrate aws_iam_policy_attachment, inline_policy and managed_policy_arns without changing permissions.

    Exit status: 0 done or nothing to do, 1 something needs a person, 2 bad usage or unreadable input.
    """


def run() -> None:
    """The installed command. It skips Python's last step, which frees every module and tree one by one."""
    status = 1
    # Registered first, so it runs after all other clean-up. Output needs no flush, because click flushes each write.
    atexit.register(lambda: os._exit(status))
    try:
        main()
    except SystemExit as end:
        status = int(end.code or 0)
        raise
