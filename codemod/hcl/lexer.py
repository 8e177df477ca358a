"""Text to tokens: one regular expression for each mode, and a stack of the brackets and templates that are open."""

import re
from collections.abc import Callable, Iterator

from .errors import MAX_DEPTH, MAX_TOKENS, TOO_DEEP, TOO_DENSE, Invalid
from .phrases import read_phrases
from .strings import is_utf8
from .tokens import (
    INLINE_TRIVIA,
    LITERAL_SIGIL,
    MARKER_PADDING,
    NAME,
    NAME_PART,
    NAME_START,
    OPEN_HEREDOC,
    QUOTED_TEXT,
    TRIVIA,
    Token,
)

_Matcher = Callable[[str, int], re.Match[str]]


def _total(pattern: str) -> _Matcher:
    """The `match` of a pattern that matches at every position."""
    return re.compile(pattern).match  # type: ignore[return-value]


# Group 1 is the trivia. Which of the others matched says what kind of token follows.
_TOKEN = (
    rf"(?:({NAME})((?>(?:\.{NAME})+))?"
    rf"|(\r?\n{TRIVIA})"
    r"|(=[=>]?|,|::?|[!>]=?|<(?!<)=?|&&|\|\||\.\.\.|[-+*%?]|/(?!\*))"
    rf'|("{QUOTED_TEXT}")'
    r"|([\[{(])"
    r"|([\]})]|~\})"
    r"|([0-9](?>(?:\.*+(?:[0-9]++|[eE][+-]?[0-9]))*))"
    rf'|("|{OPEN_HEREDOC})'
    r"|(\.)"
    r"|((?s:.?)))"
)
_NAME, _REFERENCE, _NEWLINE, _SYMBOL, _STRING, _OPEN, _CLOSE, _NUMBER, _TEMPLATE, _DOT, _OTHER = range(2, 13)
_KINDS = {_NAME: "NAME", _REFERENCE: "REFERENCE", _NEWLINE: "NEWLINE", _STRING: "STRING", _NUMBER: "NUMBER"}

# Line ends separate the items of bodies and objects. Inside anything else they are trivia.
_by_line = _total(f"({INLINE_TRIVIA}){_TOKEN}")
_free_form = _total(f"({TRIVIA}){_TOKEN}")

_leading_trivia = _total(rf"\ufeff?{TRIVIA}")
_next_name = _total(rf"({TRIVIA})({NAME}|)")
_after_bracket = re.compile(rf"({TRIVIA})(?:(for)(?!{NAME_PART})(?={TRIVIA}{NAME_START})|\*)").match
_quoted_text = _total(QUOTED_TEXT)
# Heredoc text stops after each line end that is followed by a lone word, which may be the closing marker.
_WORD_LINE = rf"{MARKER_PADDING}[^\s$%]++{MARKER_PADDING}(?:\r?\n|\Z)"
_heredoc_text = _total(rf"(?>(?:[^$%\r\n]++|\r?\n(?!{_WORD_LINE})|{LITERAL_SIGIL})*)(\r?\n)?")
_marker_line = re.compile(rf"{MARKER_PADDING}([^\s$%]++){MARKER_PADDING}(?=(\r?\n)|\Z)").match

_SYMBOLS = {
    "=": "EQUALS",
    ",": "COMMA",
    ":": "COLON",
    "::": "SCOPE",
    "?": "QUESTION",
    "=>": "ARROW",
    "...": "ELLIPSIS",
    "*": "STAR",
    "-": "MINUS",
    "!": "BANG",
    **dict.fromkeys(["+", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||"], "OPERATOR"),
}
_BRACKETS = {"{": "LBRACE", "[": "LBRACKET", "(": "LPAREN"}
_CLOSES = {("{", "}"): "RBRACE", ("[", "]"): "RBRACKET", ("(", ")"): "RPAREN"} | {
    (opener, closer): "CLOSE_SEQUENCE" for opener in ("${", "${~", "%{", "%{~") for closer in ("}", "~}")
}
_DIRECTIVES = {keyword: f"OPEN_{keyword.upper()}" for keyword in ("if", "else", "endif", "for", "endfor")}


def tokenize(text: str, *, fragment: bool = False, phrases: bool = False) -> Iterator[Token]:
    """Yields tokens that, with their trivia, add up to `text`. Raises Invalid.

    A fragment is lexed as if in parentheses, and a heredoc may end it without a line end.
    With `phrases`, common lines come as one `Phrase`, which only the builder can read.
    """
    # The tokens in a phrase are neither counted nor checked for stray bytes.
    tokens = _tokens(text, fragment, phrases and len(text) < MAX_TOKENS and is_utf8(text))
    return tokens if text.isascii() else map(_check_characters, tokens)


def _tokens(text: str, fragment: bool, phrases: bool) -> Iterator[Token]:
    # One function with inlined branches, because this loop is a third of the time of a parse.
    stack: list[tuple[Token, _Matcher]] = []  # Each opener, and the mode around it.
    match = _free_form if fragment else _by_line
    position = _leading_trivia(text, 0).end()
    token = Token("NEWLINE", "", text[:position], 0, position)
    if fragment:
        position = int(text.startswith("\ufeff"))
    else:
        yield token

    for _ in range(MAX_TOKENS):
        if phrases and token.type == "NEWLINE" and match is _by_line:
            for phrase in read_phrases(text, position):
                yield phrase  # type: ignore[misc]
                position = phrase.end
                if phrase.type != "SETTINGS":
                    token = phrase.children[-1]
                if phrase.type == "OPENING":
                    _push(stack, token, match)

        found = match(text, position)
        kind: int = found.lastindex  # type: ignore[assignment]
        trivia = found[1]
        start = position + len(trivia)
        position = found.end()
        source = text[start:position]

        if kind == _SYMBOL:
            token = Token(_SYMBOLS[source], trivia, source, start, position)
        elif kind in _KINDS:
            token = Token(_KINDS[kind], trivia, source, start, position)
        elif kind == _OPEN:
            opens_block = match is _by_line and source == "{" and token.type in ("NAME", "STRING")
            token = Token(_BRACKETS[source], trivia, source, start, position)
            _push(stack, token, match)
            outer, match = match, _by_line if source == "{" else _free_form
            if not opens_block and source != "(" and (ahead := _after_bracket(text, position)):
                if ahead[2]:
                    yield token
                    match, position = _free_form, ahead.end()
                    token = Token("FOR", ahead[1], "for", position - 3, position)
                elif source == "[":
                    match = outer  # Unlike an index, [*] does not make line ends insignificant.
        elif kind == _DOT:
            token = Token("DOT", trivia, source, start, position)
            # Takes one name only, or the rest of `a[0].b.c` would come as a REFERENCE.
            ahead = match(text, position)
            if ahead[_NAME]:
                yield token
                start, position = ahead.span(_NAME)
                token = Token("NAME", ahead[1], ahead[_NAME], start, position)
        elif kind == _OTHER:
            if source:
                raise Invalid(_describe_stray(text, start), start)
            if stack:
                raise _unclosed(stack[-1][0])
            if not fragment and token.type != "NEWLINE":
                yield Token("NEWLINE", trivia, "", start, start)
                trivia = ""
            yield Token("END", trivia, "", start, start)
            return
        else:
            if kind == _TEMPLATE:
                token = Token("OPEN_QUOTE" if source == '"' else "OPEN_HEREDOC", trivia, source, start, position)
                _push(stack, token, match)
            else:
                if not stack:
                    raise Invalid(f"this {source} closes nothing", start)
                opener, match = stack.pop()
                closer = _CLOSES.get((opener.text, source))
                if closer is None:
                    line = text.count("\n", 0, opener.start) + 1
                    raise Invalid(f"this {source} does not match the {opener.text} on line {line}", start)
                token = Token(closer, trivia, source, start, position)
                if closer != "CLOSE_SEQUENCE":
                    yield token
                    continue
            yield token
            literal, token = _template_text(text, position, stack[-1][0], fragment)
            if literal:
                yield Token("TEXT", "", literal, position, token.start)
            position = token.end
            if token.type in ("CLOSE_QUOTE", "CLOSE_HEREDOC"):
                match = stack.pop()[1]
            else:
                _push(stack, token, match)
                match = _free_form
        yield token
    raise Invalid(TOO_DENSE, position)


def _push(stack: list[tuple[Token, _Matcher]], opener: Token, mode: _Matcher) -> None:
    if len(stack) >= MAX_DEPTH:
        raise Invalid(TOO_DEEP, opener.start)
    stack.append((opener, mode))


def _template_text(text: str, start: int, opener: Token, fragment: bool) -> tuple[str, Token]:
    """The literal text at `start`, and the token after it, which closes the template or opens a sequence."""
    if opener.text == '"':
        end = _quoted_text(text, start).end()
        if text.startswith('"', end):
            return text[start:end], Token("CLOSE_QUOTE", "", '"', end, end + 1)
    else:
        end, closer = scan_heredoc(text, start, opener.text, at_line_start=start == opener.end)
        if closer is not None:
            if closer == len(text) and not fragment:
                raise Invalid("the heredoc's closing marker needs a line end after it", end)
            return text[start:end], Token("CLOSE_HEREDOC", "", text[end:closer], end, closer)

    if not text.startswith(("${", "%{"), end):
        if text.startswith("\\", end):
            raise Invalid("invalid escape sequence; write \\\\ for a backslash", end)
        if opener.text != '"' and end < len(text):
            raise Invalid(_describe_stray(text, end), end)
        raise _unclosed(opener)
    after = end + (3 if text.startswith("~", end + 2) else 2)
    kind = "OPEN_INTERPOLATION" if text[end] == "$" else _DIRECTIVES.get(_next_name(text, after)[2])
    if kind is None:
        raise Invalid("expected if, else, endif, for or endfor after %{; write %%{ for the characters themselves", end)
    return text[start:end], Token(kind, "", text[end:after], end, after)


def scan_heredoc(text: str, position: int, opener: str, *, at_line_start: bool) -> tuple[int, int | None]:
    """Where the literal text at `position` stops and, if the closing marker is there, where that ends."""
    marker = opener.strip("<\r\n").removeprefix("-")
    while True:
        if at_line_start and (line := _marker_line(text, position)) and line[1] == marker:
            return position, line.end()
        found = _heredoc_text(text, position)
        position, at_line_start = found.end(), bool(found[1])
        if not at_line_start:
            return position, None


def _unclosed(opener: Token) -> Invalid:
    if opener.type == "OPEN_QUOTE":
        return Invalid("this string is not closed on its line", opener.start)
    if opener.type == "OPEN_HEREDOC":
        return Invalid("this heredoc is never closed", opener.start)
    return Invalid(f"this {opener.text} is never closed", opener.start)


def _describe_stray(text: str, position: int) -> str:
    character = text[position]
    if text.startswith("/*", position):
        return "this comment is never closed"
    if text.startswith("<<", position):
        return "a heredoc opens with <<MARKER and nothing else on the line"
    if character == "\r":
        return "a carriage return without a line feed; save the file with LF or CRLF line ends"
    if "\ud800" <= character <= "\udfff":
        return "this is not valid UTF-8; save the file as UTF-8"
    if character in "'`\u201c\u201d\u2018\u2019":
        return f'invalid character {character}; strings take straight double quotes (")'
    shown = f"{character} " if character.isprintable() else ""
    return f"invalid character {shown}(U+{ord(character):04X})"


def _check_characters(token: Token) -> Token:
    """Rejects the non-ASCII characters that the patterns let through."""
    if token.text.isascii() or token.type == "NEWLINE":
        return token
    if token.type in ("STRING", "TEXT", "CLOSE_HEREDOC"):
        # Terraform checks only that lead and continuation bytes come in the right numbers.
        trail = "[\udc80-\udcbf]"
        sequence = f"[\udcc0-\udcdf]{trail}|[\udce0-\udcef]{trail}{{2}}|[\udcf0-\udcf7]{trail}{{3}}"
        strays = (found for found in re.finditer(f"{sequence}|([\ud800-\udfff])", token.text) if found[1])
        bad = next((found.start() for found in strays), None)
    else:
        bad = next(_misplaced_in_names(token.text), None)
    if bad is not None:
        raise Invalid(_describe_stray(token.text, bad), token.start + bad)
    return token


def _misplaced_in_names(source: str) -> Iterator[int]:
    for name in re.finditer(NAME, source):
        for index, character in enumerate(name[0]):
            if not character.isascii() and not (f"_{character}" if index else character).isidentifier():
                yield name.start() + index
