"""python-hcl2, which shares no code with our parser, must find the same structure."""

import hcl2
from lark import LarkError

from tests.hcl.documents import Generator
from tfmigrate_iam import hcl


class PlainGenerator(Generator):
    """Leaves out what python-hcl2 cannot read or misreads: trivia in expressions, and escaped sequences."""

    def text(self, alphabet: list[str]) -> str:
        return super().text([piece for piece in alphabet if piece not in ("$${", "%%{")])

    def gap(self, multiline: bool = False) -> str:
        return " "


def our_shape(body: hcl.Body) -> dict:
    shape: dict = {attribute.name: None for attribute in body.attributes}
    for block in body.blocks():
        shape[block.type] = (len(block.labels), our_shape(block))
    return shape


def their_shape(body: dict) -> dict:
    shape = {}
    for name, value in body.items():
        if not name.startswith("__"):
            shape[name] = their_block(value[0]) if isinstance(value, list) and len(value) == 1 else None
    return shape


def their_block(value, labels: int = 0):
    if not isinstance(value, dict):
        return None
    if value.get("__is_block__"):
        return labels, their_shape(value)
    return their_block(*value.values(), labels + 1) if len(value) == 1 else None


def test_both_readers_find_the_same_blocks_and_attributes():
    compared = 0
    for seed in range(1200):
        text = PlainGenerator(seed).body(2)
        try:
            theirs = hcl2.loads(text)
        except LarkError:  # It rejects many valid files.
            continue
        assert our_shape(hcl.parse(text)) == their_shape(theirs), text
        compared += 1
    assert compared > 100
