import pytest

from tests.hcl.documents import Generator
from tests.hcl.styles import in_every_style
from tfmigrate_iam import hcl

# Shows the indentation of the file where the block under test cannot.
PREAMBLE = "other {\n  a = 1\n}\n"


def name(item) -> str:
    return item.name if isinstance(item, hcl.Attribute) else item.type


@in_every_style
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("b {\n  a = 1\n  x = 1\n  c = 1\n}\n", "b {\n  a = 1\n  c = 1\n}\n"),
        ("b {\n  a = 1\n\n  # lead\n  x = 1 # line\n\n  c = 1\n}\n", "b {\n  a = 1\n\n  c = 1\n}\n"),
        ("b {\n  a = 1\n\n  x = 1\n  c = 1\n}\n", "b {\n  a = 1\n\n  c = 1\n}\n"),
        ("b {\n  a = 1\n  x = 1\n\n  c = 1\n}\n", "b {\n  a = 1\n\n  c = 1\n}\n"),
        ("b { # stays\n  x = 1\n\n  c = 1\n}\n", "b { # stays\n  c = 1\n}\n"),
        ("b {\n  a = 1\n\n  x {\n    y = 1\n  }\n\n  x {}\n\n}\n", "b {\n  a = 1\n}\n"),
        ("b {\n  # stays\n\n  x = <<EOT\nEOT\n  # stays\n}\n", "b {\n  # stays\n\n  # stays\n}\n"),
        ("b {\n  x = 1 /* line */ # stays\n}\n", "b {\n  # stays\n}\n"),
        ("b {\n  x = 1\n}\n", "b {\n}\n"),
        ("b { x = 1 }\n", "b {}\n"),
        ("b { /* stays */ x = 1 }\n", "b { /* stays */}\n"),
    ],
)
def test_remove_items(before, after, style):
    text = style(before)
    (block,) = hcl.parse(text).items
    edits = hcl.remove_items(text, block, [item for item in block.items if name(item) == "x"])
    assert hcl.apply_edits(text, edits) == style(after)


@in_every_style
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("b {\n  a = 1\n}\n", "b {\n  a = 1\n\n  x = 1\n}\n"),
        ("b {\n  a = 1\n  # end\n\n}", "b {\n  a = 1\n  # end\n\n  x = 1\n}"),
        ("b {\n}\n", "b {\n  x = 1\n}\n"),
        ("b {}\n", "b {\n  x = 1\n}\n"),
        ("b { }\n", "b {\n  x = 1\n}\n"),
        ("b { a = 1 } # c\n", "b {\n  a = 1\n\n  x = 1\n} # c\n"),
        ("b {\n  a = 1\n  /* c */ }\n", "b {\n  a = 1\n  /* c */\n\n  x = 1\n}\n"),
        ("b {\n  lifecycle {}\n}\n", "b {\n  x = 1\n\n  lifecycle {}\n}\n"),
        ("b {\n  a = 1\n\n  # c\n  lifecycle {}\n}\n", "b {\n  a = 1\n\n  x = 1\n\n  # c\n  lifecycle {}\n}\n"),
        ("b {\n  lifecycle {}\n  a = 1\n}\n", "b {\n  lifecycle {}\n  a = 1\n\n  x = 1\n}\n"),
    ],
)
def test_append_item(before, after, style):
    text = style(PREAMBLE + before)
    edits = hcl.append_item(text, hcl.parse(text).items[-1], "x = 1", before="lifecycle")
    assert hcl.apply_edits(text, edits) == style(PREAMBLE + after)


@in_every_style
def test_appended_code_is_indented_except_for_heredocs(style):
    text = style("a {\n  b {}\n}\n")
    edits = hcl.append_item(text, hcl.parse(text).items[0].items[0], "x = [\n  <<EOT\ntext\nEOT\n]\n")
    assert hcl.apply_edits(text, edits) == style("a {\n  b {\n    x = [\n      <<EOT\ntext\nEOT\n    ]\n  }\n}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("b {\n  a = 1\n\n  x = 1\n}\n", "b {\n  a = 1\n\n  y = 1\n}\n"),
        ("b {\n  a = 1\n\n  x = 1\n\n  lifecycle {}\n}\n", "b {\n  a = 1\n\n  y = 1\n\n  lifecycle {}\n}\n"),
    ],
)
def test_a_removal_and_an_addition_combine(before, after):
    (block,) = hcl.parse(before).items
    edits = hcl.remove_items(before, block, [block.attribute("x")])
    edits += hcl.append_item(before, block, "y = 1", before="lifecycle")
    assert hcl.apply_edits(before, edits) == after


def test_edits_to_generated_blocks_change_only_what_they_mean_to():
    for seed in range(400):
        generator = Generator(seed)
        text = generator.block("b", 1) + "\n"
        (block,) = hcl.parse(text).items
        doomed = [item for item in block.items if generator.chance(0.5)]
        gone = [c for item in doomed for c in (*hcl.lead_comments(text, item.start), hcl.line_comment(text, item.end))]
        kept = [
            c.text for c in hcl.comments(text) if c not in gone and not any(i.start < c.start < i.end for i in doomed)
        ]

        text = hcl.apply_edits(text, hcl.remove_items(text, block, doomed))
        text = hcl.apply_edits(text, hcl.append_item(text, hcl.parse(text).items[0], "new = 1"))

        expected = [item.code for item in block.items if item not in doomed] + ["new = 1"]
        assert [item.code for item in hcl.parse(text).items[0].items] == expected, seed
        assert [comment.text for comment in hcl.comments(text)] == kept, seed
