"""A unified diff that `git apply` accepts."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from pathlib import Path

from .outcome import FileChange

_LINES = re.compile(rb"[^\n]*\n|[^\n]+")
_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def unified_diff(files: Sequence[FileChange], base: Path) -> bytes:
    """It has no `diff --git` lines: with them, git would read the paths from the repository's top, not from `base`."""
    return b"".join(line for file in files for line in _file_diff(file, base))


def _file_diff(file: FileChange, base: Path) -> Iterator[bytes]:
    name = os.fsencode(Path(os.path.relpath(file.path, base)).as_posix())
    yield b"--- %s\n" % (b"/dev/null" if file.before is None else _quoted(b"a/" + name))
    yield b"+++ %s\n" % (b"/dev/null" if file.after is None else _quoted(b"b/" + name))
    old, new = _LINES.findall(file.before or b""), _LINES.findall(file.after or b"")
    for group in _AnchoredMatcher(old, new).get_grouped_opcodes():
        yield b"@@ -%s +%s @@\n" % (_span(group[0][1], group[-1][2]), _span(group[0][3], group[-1][4]))
        for tag, old_start, old_end, new_start, new_end in group:
            lines = [(b" " if tag == "equal" else b"-") + line for line in old[old_start:old_end]]
            lines += [b"+" + line for line in new[new_start:new_end] if tag != "equal"]
            yield from (line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda match: b"\\%03o" % match[0][0], name)
    return b'"%s"' % escaped if escaped != name else name + b"\t" * (b" " in name)


class _AnchoredMatcher(SequenceMatcher[bytes]):
    """Matches between lines that occur once on each side. Alone, difflib is quadratic on code as repetitive as HCL."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, [], [])
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self.old, self.new
        blocks: list[Match] = []
        a = b = 0
        for next_a, next_b in [*_anchors(old, new), (len(old), len(new))]:
            gap = old[a:next_a], new[b:next_b]
            inner = [Match(0, 0, next_a - a)] if gap[0] == gap[1] else SequenceMatcher(None, *gap).get_matching_blocks()
            for match in (
                *(Match(a + m.a, b + m.b, m.size) for m in inner),
                Match(next_a, next_b, int(next_a < len(old))),
            ):
                if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == match[:2]:
                    blocks[-1] = Match(blocks[-1].a, blocks[-1].b, blocks[-1].size + match.size)
                elif match.size:
                    blocks.append(match)
            a, b = next_a + 1, next_b + 1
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
