"""Syntax errors, and the limits that count as one."""

import re

MAX_SIZE = 10_000_000
MAX_TOKENS = 1_000_000
MAX_DEPTH = 200
TOO_LARGE = f"the file is larger than the limit of {MAX_SIZE:,} characters"
TOO_DENSE = f"the file has more than the limit of {MAX_TOKENS:,} tokens"
TOO_DEEP = f"the code is nested deeper than the limit of {MAX_DEPTH} levels"

CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")
_SHOWN_COLUMNS = 160


class ParseError(Exception):
    """Text that is not HCL. Lines and columns count characters from 1."""

    def __init__(self, message: str, line: int, column: int, source_line: str, path: str | None = None) -> None:
        super().__init__(message, line, column, source_line, path)
        self.message = message
        self.line = line
        self.column = column
        self.source_line = source_line
        self.path = path

    def __str__(self) -> str:
        first = max(0, self.column - _SHOWN_COLUMNS // 2) if len(self.source_line) > _SHOWN_COLUMNS else 0
        shown = self.source_line[first : first + _SHOWN_COLUMNS].replace("\t", " ")
        lines = [f"{self.path or '<text>'}:{self.line}:{self.column}: {self.message}"]
        if shown.strip():
            lines += [f"  {shown}", f"  {' ' * (self.column - 1 - first)}^"]
        return "\n".join(map(_printable, lines))


class Invalid(Exception):
    """A syntax error known only by its offset, for code that does not hold the text."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message, offset)
        self.message = message
        self.offset = offset

    def locate(self, text: str, path: str | None = None) -> ParseError:
        if text.startswith(_UTF16_MARKS) or re.match(r"(?s)(?:[^\0]\0){2}|(?:\0[^\0]){2}", text):
            return ParseError("the file is saved as UTF-16; save it as UTF-8", 1, 1, "", path)
        line_start = text.rfind("\n", 0, self.offset) + 1
        if line_start == 0 and self.offset > 0 and text.startswith("\ufeff"):
            line_start = 1
        line_end = text.find("\n", self.offset)
        source_line = text[line_start : line_end if line_end >= 0 else len(text)].removesuffix("\r")
        line = text.count("\n", 0, line_start) + 1
        if source_line.startswith(CONFLICT_MARKERS):
            return ParseError("unresolved merge conflict marker", line, 1, source_line, path)
        return ParseError(self.message, line, self.offset - line_start + 1, source_line, path)


def _printable(line: str) -> str:
    """Keeps a file's control characters and undecodable bytes away from the terminal."""
    return "".join(character if character.isprintable() else "?" for character in line)
