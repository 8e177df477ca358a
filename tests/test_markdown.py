import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tfmigrate_iam import markdown

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
words = st.text('ab1\\`*_[]()<>|~&#$!@:/.-+=;"', min_size=1, max_size=8)
phrases = st.lists(words, min_size=1, max_size=4).map(" ".join)


def shown(source: str) -> list[str]:
    """The text of each paragraph or cell, which must hold no markup but code spans."""
    inlines = [token.children for token in READER.parse(source) if token.type == "inline"]
    assert {child.type for children in inlines for child in children} <= {"text", "code_inline"}
    return ["".join(child.content for child in children) for children in inlines]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(phrases, st.sampled_from([markdown.text, markdown.code]))
def test_text_reads_back_in_a_paragraph_and_in_a_cell(phrase, quote):
    assert shown(quote(phrase)) == [phrase]
    assert shown(markdown.table(["a", "b"], [[quote(phrase), "end"]])) == ["a", "b", phrase, "end"]


@pytest.mark.parametrize("word", ["@octocat", "#12", "org/repo#12", "!7", "GH-3", "https://example.com", ":tada:"])
def test_what_a_forge_would_link_becomes_code(word):
    assert markdown.text(f"see {word} now") == f"see `{word}` now"


def test_a_quick_action_is_not_run():
    assert markdown.text("/merge") == r"\/merge"


def test_line_ends_and_control_characters_do_not_pass():
    assert markdown.code("a\r\n\n# b\x1b\u202e\udcff") == r"`a # b\x1b\u202e\udcff`"
