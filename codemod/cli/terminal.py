"""Writing to a terminal, a pipe or a log."""

import os
import sys

import click

from ..markdown import escape_unprintable


def echo(text: str = "", err: bool = False) -> None:
    """Print a line. Styles from `click.style` show only on a terminal, and never under NO_COLOR."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    encodable = text.encode(encoding, "backslashreplace").decode(encoding)
    click.echo(encodable, err=err, color=wants_colour(err))


def echo_data(text: str) -> None:
    """Print a document for another program: UTF-8 with LF line ends, whatever the locale. Adds no line end."""
    click.echo(text.encode("utf-8", "backslashreplace"), nl=False)


def wants_colour(err: bool = False) -> bool:
    stream = sys.stderr if err else sys.stdout
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """Users' text, on one line and unable to steer the terminal."""
    return escape_unprintable(text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
