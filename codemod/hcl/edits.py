"""Replacements of spans of text."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """Puts `text` in the place of `start:end`."""

    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one offset keep their order, and come before a replacement that starts there."""
    pieces = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not 0 <= edit.start <= edit.end <= len(text):
            raise ValueError(f"the edit at {edit.start}:{edit.end} is outside the text")
        if edit.start < position:
            raise ValueError(f"the edit at {edit.start}:{edit.end} overlaps one that ends at {position}")
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


def merge_spans(text: str, spans: Iterable[tuple[int, int]], across: str) -> list[tuple[int, int]]:
    """Joins the spans that only characters of `across` keep apart."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip(across):
            start = merged.pop()[0]
        merged.append((start, end))
    return merged
