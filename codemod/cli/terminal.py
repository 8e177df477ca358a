"""Writes to a terminal, a pipe or a log, and renders a document for those."""

import errno
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import click

from ..document import (
    Alert,
    Block,
    Bullets,
    Commands,
    Document,
    Either,
    List,
    Name,
    Section,
    Steps,
    Strong,
    Table,
    Text,
    Title,
    cell_lines,
    printable,
    with_content,
)

_WIDEST_PROSE = 120
# A word, with the space before it. Two spaces set columns apart, and a line does not break there.
_WORD = re.compile(r" ?(?:`[^`]*`|  +|[^ ])+")
# Windows reports a closed pipe as EINVAL.
_OUTPUT_ERRORS = (errno.EPIPE, errno.EINVAL, errno.EBADF, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def echo(text: str = "", err: bool = False) -> None:
    """Print a line. Styles from `click.style` show only on a terminal, and never under NO_COLOR."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    encodable = text.encode(encoding, "backslashreplace").decode(encoding)
    click.echo(encodable, err=err, color=wants_colour(err))


def echo_data(text: str) -> None:
    """Print a document for another program: UTF-8 with LF line ends, whatever the locale. Adds no line end."""
    click.echo(text.encode("utf-8", "backslashreplace"), nl=False)


@contextmanager
def ending_if_output_fails() -> Iterator[None]:
    """Exit with status 2 if the output is closed or full. Status 1 would say that the report lists work to do."""
    try:
        if sys.stderr is None:
            sys.stderr = open(os.devnull, "w")  # noqa: SIM115  It lasts as long as the process.
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        yield
    except OSError as error:
        if error.errno not in _OUTPUT_ERRORS or error.filename:
            raise
        if error.errno != errno.EPIPE:  # A reader such as `head` has simply seen enough.
            with suppress(OSError):
                click.echo(f"error: cannot write the output: {error.strerror}", err=True)
        for descriptor in (1, 2):  # Or Python would try to flush them as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(2)


def wants_colour(err: bool = False) -> bool:
    stream = sys.stderr if err else sys.stdout
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def render(document: Document, err: bool = False) -> str:
    """The text for `echo`, with no final line end. Only on a terminal are long lines wrapped."""
    size = _window_size(err)
    width = min(size.columns, _WIDEST_PROSE) if size else sys.maxsize
    return "\n\n".join("\n".join(_lines(block, width)) for block in with_content(document))


def render_report(summary: Document, details: Document, err: bool = False) -> str:
    """Renders a report with its summary first, or last if the details would scroll it out of a terminal's window."""
    parts = [render(summary, err), render(details, err)]
    if (size := _window_size(err)) and "\n\n".join(parts).count("\n") + 1 >= size.lines:
        parts.reverse()
    return "\n\n".join(filter(None, parts))


def _window_size(err: bool) -> os.terminal_size | None:
    with suppress(OSError, ValueError):
        size = os.get_terminal_size((sys.stderr if err else sys.stdout).fileno())
        return size if size.columns else None
    return None


def _lines(block: Block, width: int) -> Iterator[str]:
    match block:
        case Title():
            yield _inline(Strong(block.text))
        case Alert():
            yield from _wrapped(block.text, width, click.style("!", fg="yellow", bold=True) + " ")
            yield from _indented(block.blocks, 4, width)
        case Section():
            yield _inline(Strong(block.heading))
            yield from _indented(block.blocks, 2, width)
        case List():
            for number, item in enumerate(block.items, 1):
                marker = f"{number}. " if isinstance(block, Steps) else "- " if isinstance(block, Bullets) else ""
                yield from _wrapped(item.text, width, marker)
                yield from _indented(item.blocks, len(marker) or 2, width)
        case Table():
            yield from _table_lines(block)
        case Commands():
            yield from (f"  {printable(line)}" for line in block.lines)
        case _:
            yield from _wrapped(block or "", width)


def _indented(blocks: Iterable[Block], indent: int, width: int) -> Iterator[str]:
    return (" " * indent + line for block in blocks for line in _lines(block, width - indent))


def _wrapped(text: Text, width: int, marker: str = "") -> Iterator[str]:
    """Wraps text at `width`. Unlike `textwrap`, it gives styles no width and keeps a command in backticks whole."""
    line, whole = marker, _inline(text)
    for position, word in enumerate(_WORD.findall(whole) if len(marker + whole) > width else [whole]):
        if position and len(click.unstyle(line + word)) > width:
            yield line
            line, word = " " * len(click.unstyle(marker)), word.lstrip()
        line += word
    yield line


def _table_lines(table: Table) -> Iterator[str]:
    rows = [[[_inline(Strong(title))] for title in table.header]]
    rows += ([list(map(_inline, cell_lines(cell))) for cell in row] for row in table.rows)
    columns = zip(*rows, strict=True)
    widths = [max(len(click.unstyle(line)) for cell in column for line in cell) for column in columns]
    are_numbers = [any(isinstance(cell, int) for cell in column) for column in zip(*table.rows, strict=True)]
    for row in rows:
        for position in range(max(map(len, row))):
            padded = []
            for cell, width, is_number in zip(row, widths, are_numbers, strict=True):
                line = cell[position] if position < len(cell) else ""
                padding = " " * (width - len(click.unstyle(line)))
                padded.append(padding + line if is_number else line + padding)
            yield "  ".join(padded).rstrip()


def _inline(line: Text) -> str:
    match line:
        case str():
            return printable(line)
        case Name():
            return printable(line.value)
        case Strong():
            return click.style(_inline(line.text), fg=line.colour, bold=True)
        case Either():
            return _inline(line.terminal)
    return "".join(map(_inline, line))
