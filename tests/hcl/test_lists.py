import pytest

from tests.hcl.documents import Generator
from tests.hcl.styles import in_every_style
from tfmigrate_iam import hcl


def edited(text: str, replace, append) -> str:
    return hcl.apply_edits(text, hcl.edit_list(text, the_list(text), replace, append))


def the_list(text: str) -> hcl.Tuple:
    return hcl.parse(text).items[0].attribute("l").value


def in_block(code: str) -> str:
    return "b {\n  l = " + code.replace("\n", "\n  ") + "\n}\n"


@in_every_style
@pytest.mark.parametrize(
    ("before", "replace", "append", "after"),
    [
        ("[]", {}, ["x", "y"], "[x, y]"),
        ("[a]", {}, ["x"], "[a, x]"),
        ("[a, ]", {}, ["x"], "[a, x, ]"),
        ("[a, b]", {0: ["x", "y"]}, [], "[x, y, b]"),
        ("[a, b, c]", {0: []}, [], "[b, c]"),
        ("[a, b, c]", {1: []}, [], "[a, c]"),
        ("[a, b, c]", {1: [], 2: []}, [], "[a]"),
        ("[a, b]", {0: [], 1: []}, [], "[]"),
        ("[ a, b ]", {1: []}, [], "[ a ]"),
        ("[a, b]", {1: []}, ["x"], "[a, x]"),
        ("[a /* c */, b]", {1: []}, [], "[a /* c */]"),
        ("[\n]", {}, ["x"], "[\n  x,\n]"),
        ("[\n  a, # c\n]", {}, ["x", "y"], "[\n  a, # c\n  x,\n  y,\n]"),
        ("[\n  a # c\n]", {}, ["x"], "[\n  a, # c\n  x\n]"),
        ("[\n  a,\n  b]", {}, ["x"], "[\n  a,\n  b,\n  x]"),
        ("[\n  a,\n  b,\n]", {0: ["x", "y"], 1: []}, [], "[\n  x,\n  y,\n]"),
        ("[\n  a, # c\n  b\n]", {1: []}, [], "[\n  a # c\n]"),
        ("[\n  a,\n  b\n]", {1: []}, ["x"], "[\n  a,\n  x\n]"),
        ("[\n  # lead\n  a, # line\n  b,\n]", {0: []}, [], "[\n  # lead\n  # line\n  b,\n]"),
        ("[\n  f( # c\n  ),\n  b,\n]", {0: []}, [], "[\n  # c\n  b,\n]"),
        ("[f(/* c */), b]", {0: ["x"]}, [], "[/* c */ x, b]"),
        ("[f(/* c */), b]", {0: ["g(f(/* c */))"]}, [], "[g(f(/* c */)), b]"),
    ],
)
def test_edit_list(before, replace, append, after, style):
    assert edited(style(in_block(before)), replace, append) == style(in_block(after))


def test_an_element_that_is_not_there_is_refused():
    with pytest.raises(IndexError):
        edited(in_block("[a]"), {-1: []}, [])


def test_edits_to_generated_lists_give_the_right_elements_and_keep_every_comment():
    for seed in range(1500):
        generator = Generator(seed)
        text = f"b {{\n  l = {generator.tuple(generator.pick([0, 1]))}\n}}\n"
        elements = [element.code for element in the_list(text).elements]

        def new_elements(generator=generator) -> list[str]:
            return generator.some(lambda: generator.pick(["x", '"y"', "x", "<<EOT\nz\nEOT"]), 2)

        replace = {index: new_elements() for index in range(len(elements)) if generator.chance(0.5)}
        append = new_elements()

        result = edited(text, replace, append)

        expected = [code for index, old in enumerate(elements) for code in replace.get(index, [old])] + append
        assert [element.code for element in the_list(result).elements] == expected, seed
        assert [comment.text for comment in hcl.comments(result)] == [c.text for c in hcl.comments(text)], seed
