"""The whitespace of `terraform fmt`: indentation by brackets, spacing, and the alignment of `=` and line comments."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, takewhile

from .errors import Invalid
from .lexer import tokenize
from .lines import Style, detect_style
from .patterns import COMMENT
from .spacing import BRACKETS, Word, space_between

__all__ = ["Style", "detect_style", "format_code", "reindent"]

_TRIVIA_PIECE = re.compile(rf"([ \t]*+)(?:(\r?\n)|({COMMENT})|\Z)")


class _Line:
    """The words up to a line end. The text of a heredoc and of a block comment ends no line."""

    __slots__ = ("comment", "end", "equals", "in_heredoc", "words")

    def __init__(self, in_heredoc: bool) -> None:
        self.words: list[Word] = []
        self.end = Word("", "NEWLINE", "")
        self.in_heredoc = in_heredoc
        # The indexes of the words to align with the neighbouring lines, or 0.
        self.equals = self.comment = 0


def format_code(text: str, *, indent: str = "  ", keep_spacing: bool = False) -> str:
    """Formats a file or a block, keeping its line ends.

    With `keep_spacing`, only indents lines and aligns the `=` of attributes.
    """
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = _read_lines(text.removeprefix(mark))
    if keep_spacing:
        _indent(lines, indent, "", skip_heredocs=True)
        _align_attributes_only(lines)
    else:
        _indent(lines, indent, "", skip_heredocs=False)
        for line in lines:
            _space(line)
    _align(lines, lambda line: line.equals)
    _align(lines, lambda line: line.comment)
    return mark + _write(lines)


def reindent(code: str, *, indent: str, margin: str) -> str:
    """Indents the lines after the first, for code that will start on a line indented by `margin`."""
    lines = _read_lines(code)
    _indent(lines, indent, margin, skip_heredocs=True)
    return _write(lines).removeprefix(margin)


def _read_lines(text: str) -> list[_Line]:
    lines = [_Line(in_heredoc=False)]
    heredocs = 0
    try:
        for word in _words(text):
            if word.type == "NEWLINE":
                lines[-1].end = word
                lines.append(_Line(in_heredoc=heredocs > 0))
            elif word.type == "END":
                lines[-1].end = word
            else:
                heredocs += (word.type == "OPEN_HEREDOC") - (word.type == "CLOSE_HEREDOC")
                lines[-1].words.append(word)
    except Invalid as invalid:
        raise invalid.locate(text) from None
    for line in lines:
        line.equals = _aligned_equals(line.words)
    return lines


def _words(text: str) -> Iterator[Word]:
    """The tokens, with comments and every line end as words of their own."""
    trivia = ""
    for token in tokenize(text, fragment=True):
        trivia += token.trivia
        if token.type == "NEWLINE":
            trivia += token.text
            continue
        if trivia not in ("", " "):
            for gap, newline, comment in _TRIVIA_PIECE.findall(trivia):
                if not newline and not comment:
                    trivia = gap
                    break
                kind = "NEWLINE" if newline else "BLOCK_COMMENT" if comment.startswith("/*") else "LINE_COMMENT"
                yield Word(gap, kind, newline or comment)
        yield Word(trivia, "NAME" if token.type in ("FOR", "REFERENCE") else token.type, token.text)
        trivia = ""


def _write(lines: list[_Line]) -> str:
    return "".join([word.gap + word.text for line in lines for word in (*line.words, line.end)])


def _net_brackets(words: Iterable[Word]) -> int:
    return sum([BRACKETS.get(word.type, 0) for word in words])


def _aligned_equals(words: list[Word]) -> int:
    """The index of the first `=`, if what follows it is complete on this line, or 0."""
    for index, word in enumerate(words):
        if index and word.type == "EQUALS":
            return 0 if _net_brackets(words[index:]) else index
    return 0


def _indent(lines: list[_Line], unit: str, margin: str, *, skip_heredocs: bool) -> None:
    """A line that opens brackets indents the next by one level, however many it opens."""
    levels: list[int] = []
    for line in lines:
        if not line.words:
            continue
        # Terraform does not count the brackets that follow a heredoc, unless they belong to an aligned `=`.
        counted = takewhile(lambda word: word.type != "OPEN_HEREDOC", line.words[: line.equals or None])
        net = _net_brackets(counted)
        while net < 0 and levels:
            net += levels.pop()
            if net > 0:
                levels.append(net)
                net = 0
        if not (skip_heredocs and line.in_heredoc):
            line.words[0].gap = margin + unit * len(levels)
        if net > 0:
            levels.append(net)


def _space(line: _Line) -> None:
    words = line.words
    ends_text = not line.end.text
    line.end.gap = " " * len(line.end.gap) if ends_text else ""
    if len(words) > 1 and (words[-1].type == "LINE_COMMENT" or (ends_text and words[-1].type == "BLOCK_COMMENT")):
        line.comment = len(words) - 1
    before = ""
    for index in range(1, len(words)):
        words[index].gap = " " if space_between(before, words[index - 1], words[index]) else ""
        before = words[index - 1].type


def _align_attributes_only(lines: list[_Line]) -> None:
    """Takes the `=` of object entries out of the alignment."""
    in_expression = 0  # How many brackets are open, leaving out the braces of blocks.
    for line in lines:
        words = line.words
        if not in_expression and [word.type for word in words[:2]] == ["NAME", "EQUALS"]:
            words[1].gap = " "
        else:
            line.equals = 0
        previous = ""
        for word in words:
            opens_block = not in_expression and word.type == "LBRACE" and previous in ("NAME", "STRING")
            if not opens_block:
                in_expression = max(0, in_expression + BRACKETS.get(word.type, 0))
            if word.type != "BLOCK_COMMENT":
                previous = word.type


def _align(lines: list[_Line], column: Callable[[_Line], int]) -> None:
    """Lines up the word that `column` picks, over each run of lines that have one."""
    for has_word, group in groupby(lines, key=lambda line: column(line) > 0):
        if has_word:
            run = list(group)
            widths = [_width("".join([word.gap + word.text for word in line.words[: column(line)]])) for line in run]
            widest = max(widths)
            for line, width in zip(run, widths, strict=True):
                line.words[column(line)].gap = " " * (widest - width + 1)


def _width(text: str) -> int:
    """Terraform counts what a reader sees as one character, so accents, emoji modifiers and flags join up."""
    width = len(text) - text.count("\r\n")
    if text.isascii():
        return width
    joining = sum(unicodedata.category(character) in ("Mn", "Me", "Mc") for character in text)
    pairs = re.findall("\u200d[\u2190-\u2bff\U0001f000-\U0001faff]", text)
    singles = re.findall("[\u200c\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|[\U0001f1e6-\U0001f1ff]{2}", text)
    return width - joining - len(pairs) - len(singles)
