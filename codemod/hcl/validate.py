"""The syntax check, for callers that do not need the tree.

Code is made of few shapes. So comments go, every name becomes `a` and every plain string `""`, and the parser judges
each pair of brackets alone, from the inside out. A pair that passes gives way to a stand-in, and verdicts are cached:

    tags = merge(var.tags, { Name = "web" }) # why
    a= a(a.a, { a= "" })
    a= a(a.a, [])
    a= a()

A stand-in is valid only where the code that it replaces is. The reverse need not hold, because at any doubt the
parser reads the real text.
"""

import re
from functools import lru_cache

from .errors import MAX_TOKENS, ParseError
from .nodes import File
from .parser import parse
from .strings import is_utf8
from .templates import Template
from .tokens import ASCII_NAME, ASCII_REFERENCE, MARKER_PADDING, SIMPLE_STRING

# Together these keep the tree of the whole text within MAX_DEPTH.
_MAX_NESTING = 15
_MAX_PIECE_HEIGHT = 11

# The stand-ins. `[]` cannot pass for a label or an index, nor `.a` for a value.
_VALUE = "[]"
_INDEX = ".a "
_ARGUMENTS = "()"
_BODY = "{}"

# These two only guess where a template ends. They require no end, so that no text is scanned twice.
_STRING = r'"(?>(?:[^"\\$%\n]++|\\.|\$\$\{|%%\{|[$%]\{(?>(?:[^"}]++|"[^"]*+")*)|[$%])*)"?'
_HEREDOC = rf"<(?<!<<)<-?(?P<marker>{ASCII_NAME})\n(?>(?:(?![ \t]*+(?P=marker){MARKER_PADDING}\n).*+\n)*).*+\n?"
_TEXT = re.compile(rf'"[^"\\$%\n]*+(?P<plain>")|#.*+|//.*+|/\*(?s:.*?)(?:\*/|\Z)|{_STRING}|{_HEREDOC}')
_SIMPLE_STRING = re.compile(SIMPLE_STRING)

_ARGUMENT_OR_BRACE = re.compile(rf"\n{ASCII_NAME}(?=[ \t]*+=(?!=))|\{{|\}}")
# A name that is no keyword and no part of a number, with the spaces that align an `=` after it.
_FIRST_NAME = re.compile(r"[A-Za-z_](?<![\w.].)[\w-]*+(?<!\bfor)(?<!\bi[nf])(?: ++(?==)|)", re.ASCII)
_FURTHER_NAMES = re.compile(rf"\.(?<=[a)\]]\.){ASCII_REFERENCE}")
_INTEGER = re.compile(r"[0-9](?<![\w.+-].)[0-9]*+")
_SPACES = re.compile("  +")
_PLAIN_VALUE = re.compile(r'(?<![^ \n=\[({])(?:""|a\.a)')
_BRACKET = re.compile(r"([][(){}])")
_ENDS_OF_VALUES = ("a", '"', ")", "]", "}")
# Two stay, because the first may continue an expression of the line above.
_THIRD_EQUAL_ELEMENT = re.compile(r"(\n.*,)(?=\1\1)")


class _Doubt(Exception):
    """The shapes do not show that the text is valid."""


def validate(text: str, path: str | None = None) -> None:
    """Raises the ParseError that `parse` would, and is much faster on valid text."""
    if not is_certainly_valid(text):
        parse(text, path)


@lru_cache(maxsize=256)  # Modules often have files in common, and a module may be checked more than once.
def is_certainly_valid(text: str) -> bool:
    try:
        code = _without_text(text)
        _check_duplicates(code)
        _check_brackets(_FURTHER_NAMES.sub(".a", _FIRST_NAME.sub("a", code)))
    except (_Doubt, ParseError):
        return False
    return True


def _without_text(text: str) -> str:
    """The code with stand-ins for strings and heredocs, and without comments, indentation or blank lines."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "\r" in text or len(text) >= MAX_TOKENS or not is_utf8(text):
        raise _Doubt
    code = _TEXT.sub(_text_stand_in, text.removeprefix("\ufeff"))
    if "<<" in code or not code.isascii():
        raise _Doubt
    return "\n".join(filter(None, [line.strip(" \t") for line in code.split("\n")]))


def _text_stand_in(found: re.Match[str]) -> str:
    return '""' if found.lastgroup == "plain" else _comment_or_template_stand_in(found[0])


@lru_cache(maxsize=4096)
def _comment_or_template_stand_in(source: str) -> str:
    if source.startswith(("#", "//")):
        return ""
    if source.startswith("/*") and source.endswith("*/", 2):
        return " "
    if _SIMPLE_STRING.fullmatch(source):
        return _VALUE
    value = _parse_piece(f"a={source}").attributes[0].value
    if not isinstance(value, Template) or value.code != source.removesuffix("\n"):
        raise _Doubt
    return _VALUE + "\n" if value.is_heredoc else _VALUE


def _check_duplicates(code: str) -> None:
    """Raises _Doubt if a block sets an argument twice, and also for a repeated key of an object, which is valid."""
    outer: list[set[str]] = []
    names: set[str] = set()
    for found in _ARGUMENT_OR_BRACE.findall("\n" + code):
        if found == "{":
            outer.append(names)
            names = set()
        elif found == "}" and outer:
            names = outer.pop()
        elif found in names:
            raise _Doubt
        else:
            names.add(found)


def _check_brackets(shape: str) -> None:
    first, *pieces = _BRACKET.split(shape)
    outer: list[list[str]] = []
    inner = [first]
    for bracket, following in zip(pieces[::2], pieces[1::2], strict=True):
        if bracket in "([{":
            outer.append(inner)
            inner = [bracket + following]
        elif 0 < len(outer) <= _MAX_NESTING:
            group = "".join(inner) + bracket
            inner = outer.pop()
            follows_value = inner[-1].rstrip(" ").endswith(_ENDS_OF_VALUES)
            inner.append(_stand_in(group, follows_value) + following)
        else:
            raise _Doubt
    if outer:
        raise _Doubt
    _check_body("".join(inner))


@lru_cache(maxsize=4096)
def _stand_in(group: str, follows_value: bool) -> str:
    """Checks a pair of brackets with only stand-ins inside. After a value they make a call, an index or a block."""
    has_item_lines = group.startswith("{\n") and group.endswith("\n}")
    if follows_value:
        if group.startswith(("(", "[")):
            _check_item(f"a=a{group}")
            return _ARGUMENTS if group.startswith("(") else _INDEX
        if has_item_lines:
            _check_body(group[1:-1])
        else:
            _check_item(f"a{group}")
        return _BODY
    if has_item_lines and "for" not in group:
        for entries in set(group[1:-1].split("\n")):
            _check_item(f"a={{{entries}\n}}")
    else:
        _check_item(f"a={group}")
    return _VALUE


def _check_body(lines: str) -> None:
    for line in set(lines.split("\n")):
        _check_item(line)


@lru_cache(maxsize=4096)
def _check_item(shape: str) -> None:
    simpler = _SPACES.sub(" ", _INTEGER.sub("0", shape))
    if shape.startswith("a="):  # Elsewhere a string may be a label.
        simpler = _THIRD_EQUAL_ELEMENT.sub("", _PLAIN_VALUE.sub(_VALUE, simpler))
    if simpler == shape:
        _parse_piece(shape)
    else:
        _check_item(simpler)


def _parse_piece(code: str) -> File:
    file = parse(code)
    if file.height > _MAX_PIECE_HEIGHT:
        raise _Doubt
    return file
