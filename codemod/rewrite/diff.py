"""A unified diff that `git apply` accepts."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from io import BytesIO
from pathlib import Path

from ..document import relative
from .outcome import FileChange

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def unified_diff(files: Sequence[FileChange], base: Path) -> bytes:
    """The diff of the files, with paths that start at `base`.

    It has no `diff --git` lines: with them, git would read the paths from the repository's top.
    """
    return b"".join(line for file in files for line in _file_diff(file, base))


def _file_diff(file: FileChange, base: Path) -> Iterator[bytes]:
    name = os.fsencode(relative(file.path, base))
    yield b"--- %s\n" % (b"/dev/null" if file.before is None else _quoted(b"a/" + name))
    yield b"+++ %s\n" % (b"/dev/null" if file.after is None else _quoted(b"b/" + name))
    old, new = BytesIO(file.before or b"").readlines(), BytesIO(file.after or b"").readlines()
    for group in _AnchoredMatcher(old, new).get_grouped_opcodes():
        yield b"@@ -%s +%s @@\n" % (_span(group[0][1], group[-1][2]), _span(group[0][3], group[-1][4]))
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield _marked(b" ", old[old_start:old_end])
            else:
                yield _marked(b"-", old[old_start:old_end]) + _marked(b"+", new[new_start:new_end])


def _marked(mark: bytes, lines: list[bytes]) -> bytes:
    text = mark.join([b"", *lines])
    return text + _NO_NEWLINE if lines and not text.endswith(b"\n") else text


def _span(start: int, end: int) -> bytes:
    first_line = start + 1 if end > start else start  # An empty range is given by the line before it.
    return b"%d,%d" % (first_line, end - start)


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda match: b"\\%03o" % match[0][0], name)
    if escaped != name:
        return b'"%s"' % escaped
    return name + b"\t" if b" " in name else name


class _AnchoredMatcher(SequenceMatcher[bytes]):
    """A matcher that first pairs the lines which occur once on each side, and runs difflib only between those.

    On a whole file, difflib is quadratic for code as repetitive as HCL.
    """

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, [], [])
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self.old, self.new
        blocks: list[Match] = []

        def add(a: int, b: int, size: int) -> None:
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (a, b):
                blocks[-1] = Match(blocks[-1].a, blocks[-1].b, blocks[-1].size + size)
            elif size:
                blocks.append(Match(a, b, size))

        a = b = 0  # Just after the last anchor
        equal_a = equal_b = 0  # Where the current stretch of equal lines starts
        for next_a, next_b in [*_anchors(old, new), (len(old), len(new))]:
            gap = old[a:next_a], new[b:next_b]
            if gap[0] != gap[1]:
                add(equal_a, equal_b, a - equal_a)
                for match in SequenceMatcher(None, *gap).get_matching_blocks() if all(gap) else ():
                    add(a + match.a, b + match.b, match.size)
                equal_a, equal_b = next_a, next_b
            a, b = next_a + 1, next_b + 1
        add(equal_a, equal_b, len(old) - equal_a)
        return [*blocks, Match(len(old), len(new), 0)]


def _anchors(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """The longest run of unique lines that both sides have in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    ends: list[int] = []
    tails: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((index, places[line]) for index, line in enumerate(old) if line in places):
        length = bisect_left(ends, pair[1])
        previous[pair] = tails[length - 1] if length else None
        ends[length : length + 1], tails[length : length + 1] = [pair[1]], [pair]
    run = []
    last = tails[-1] if tails else None
    while last:
        run.append(last)
        last = previous[last]
    return run[::-1]
