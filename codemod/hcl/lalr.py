"""Lark's LALR parser, set up with our grammar, tokens and builder.

Computing its tables takes longer than a small run takes in all, and even importing Lark is slow. So Lark generates its
stand-alone parser for our grammar once, and that is cached for each user.
"""

import marshal
import os
import sys
import warnings
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import __version__, grammar  # type: ignore[attr-defined]
from . import builder
from .errors import Invalid
from .tokens import Token

# Not through importlib.resources, whose imports take longer than loading the parser.
GRAMMAR = Path(grammar.__path__[0], "hcl.lark").read_text(encoding="utf-8")
STARTS = ["file", "lone_expression"]
_OPTIONS: dict[str, Any] = {"parser": "lalr", "lexer": "basic", "start": STARTS, "maybe_placeholders": False}
_CHECKSUM_LENGTH = 8
_END_OF_INPUT = Token("$END", "", "", 0, 0)


def run(tokens: Iterable[Token], start: str) -> Any:
    """The node for the grammar's rule `start`. Raises Invalid."""
    lark, unexpected_token = _loaded()
    parser = lark.parse_interactive(start=start)
    feed = parser.parser_state.feed_token
    try:
        for token in tokens:
            feed(token)
    except unexpected_token as error:
        raise Invalid(_describe(error.token, error.expected), error.token.start) from None
    return parser.feed_token(_END_OF_INPUT)


def load_if_cached() -> None:
    """Loads the parser ahead of its use, unless it must be generated first, which is too slow to do in vain."""
    if (file := _cache_file()) and os.path.isfile(file):
        _loaded()


@cache
def _loaded() -> tuple[Any, Any]:
    """The parser, and the class of error that it raises at an unexpected token."""
    standalone: Any = ModuleType(__name__)
    exec(marshal.loads(_bytecode()), vars(standalone))
    return standalone.Lark_StandAlone(transformer=builder), standalone.UnexpectedToken


def _generate() -> bytes:
    """The bytecode of Lark's stand-alone parser for our grammar."""
    from lark import Lark

    with warnings.catch_warnings(action="ignore"):  # Lark's command line uses what Python 3.14 has deprecated.
        from lark.tools.standalone import gen_standalone

    output = StringIO()
    gen_standalone(Lark(GRAMMAR, **_OPTIONS), out=output)  # type: ignore[no-untyped-call]
    # The code tries to import this optional package and goes on without it. It is slow, and only Lark's lexer uses it.
    source = output.getvalue().replace("import regex", "raise ImportError")
    return marshal.dumps(compile(source, "<Lark's stand-alone parser>", "exec", optimize=1))


def _bytecode() -> bytes:
    """The parser from the cache, or else a new one. The file starts with a checksum, so a damaged one is never run."""
    if not (file := _cache_file()):
        return _generate()
    with suppress(OSError):
        content = file.read_bytes()
        checksum, bytecode = content[:_CHECKSUM_LENGTH], content[_CHECKSUM_LENGTH:]
        if checksum == _checksum(bytecode):
            return bytecode
    bytecode = _generate()
    with suppress(OSError):
        file.unlink(missing_ok=True)
        file.touch(mode=0o600)
        file.write_bytes(_checksum(bytecode) + bytecode)
    return bytecode


def _checksum(data: bytes) -> bytes:
    return b"%0*x" % (_CHECKSUM_LENGTH, zlib.crc32(data))


def _cache_file() -> Path | None:
    """Where the parser is cached. It is code that we run, so only a folder that nobody else can write to will do."""
    root = Path(os.environ.get("XDG_CACHE_HOME", ""))
    try:
        folder = (root if root.is_absolute() else Path.home() / ".cache") / "tfmigrate-iam"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder.
        return None
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return None
    key = _checksum(f"{GRAMMAR} {_OPTIONS} {__version__} {sys.version}".encode()).decode()
    return folder / f"parser-{key}.bin"


_FOUND = {
    "NEWLINE": "end of line",
    "END": "end of text",
    "STRING": "string",
    "OPEN_QUOTE": "string with a template sequence or without an end",
    "OPEN_HEREDOC": "heredoc",
    "CLOSE_QUOTE": "end of string",
    "CLOSE_HEREDOC": "end of heredoc",
    **{f"OPEN_{keyword.upper()}": f"%{{{keyword}}}" for keyword in ("if", "else", "endif", "for", "endfor")},
}
# The first entry whose terminals are all acceptable says what is missing.
_HINTS = [
    ({"NUMBER", "LPAREN"}, "an expression"),
    ({"NAME", "NUMBER", "STAR"}, "an attribute name"),
    ({"EQUALS", "LBRACE", "STRING"}, "= for an argument or { for a block"),
    ({"LBRACE", "STRING"}, "a label or {"),
    ({"OPEN_ENDIF", "OPEN_ENDFOR"}, "%{endif} or %{endfor}"),
    ({"OPEN_ELSE"}, "%{else} or %{endif}"),
    ({"OPEN_ENDIF"}, "%{endif}"),
    ({"OPEN_ENDFOR"}, "%{endfor}"),
    ({"QUESTION"}, "an operator, a separator or a closing bracket"),
    ({"NAME", "NEWLINE", "RBRACE"}, "a line end, one argument or }"),
    ({"NAME", "END"}, "an argument or a block"),
    ({"NEWLINE"}, "a line end"),
]


def _describe(token: Token, expected: set[str]) -> str:
    message = f"unexpected {_FOUND.get(token.type, token.text[:40])}"
    hint = next((hint for terminals, hint in _HINTS if terminals <= expected), None)
    return f"{message}; expected {hint}" if hint else message
