"""The options that say which files a command reads and whether it writes them, and a way to group options."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

paths_argument = click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
dry_run_option = click.option("--dry-run", is_flag=True, help="Write nothing; print a diff that `git apply` accepts.")


def exclude_option(flag: str) -> Decorator:
    """The option that leaves paths out, under the name `flag`: `bulk` uses --exclude for repositories.

    A command with `rewrite_options` must have it too.
    """
    return click.option(
        flag, "exclude_paths", multiple=True, metavar="GLOB", help="Leave matching files and folders alone. Repeatable."
    )


def option_group(argument: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """A decorator that adds several options to a command, which receives them as the one parameter `argument`.

    `build` makes that parameter's value. It is called with the options that its own parameters name.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_group(**given: Any) -> Any:
            value = build(**{name: given.pop(name) for name in signature(build).parameters})
            return command(**given, **{argument: value})

        decorated: Callable[..., Any] = with_group
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
