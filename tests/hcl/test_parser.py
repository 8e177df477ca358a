import pickle
import sys
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hcl import samples
from tests.hcl.documents import Generator
from tests.hcl.invariants import check, walk
from tfmigrate_iam import hcl
from tfmigrate_iam.hcl import errors, lexer


def refusal(text: str, read=hcl.parse) -> hcl.ParseError:
    with pytest.raises(hcl.ParseError) as caught:
        read(text, "main.tf")
    return caught.value


@pytest.mark.parametrize("text", samples.VALID, ids=ascii)
def test_valid_text_round_trips(text):
    assert check(text)


@pytest.mark.parametrize(("text", "line", "column", "cause"), samples.INVALID, ids=ascii)
def test_invalid_text_is_refused_with_its_place_and_cause(text, line, column, cause):
    error = refusal(text)
    assert (error.line, error.column) == (line, column)
    assert cause in error.message
    assert not check(text)


def test_generated_documents_round_trip():
    for seed in range(300):
        assert check(Generator(seed).document()), seed


def test_mutated_blocks_keep_the_skim_and_the_parser_in_agreement():
    verdicts = {check(f"block {{\n{Generator(seed).mutated()}}}\n") for seed in range(600)}
    assert verdicts == {True, False}


def test_code_is_rebuilt_from_the_tokens():
    file = hcl.parse("a = 1 # one\n")
    file.attribute("a").value.first_token.text = "2"
    assert file.code == "a = 2 # one\n"


def test_any_bytes_survive_decoding():
    data = b"\xef\xbb\xbf# \xff\xc3\r\n"
    assert hcl.encode(hcl.parse(hcl.decode(data)).code) == data


def test_an_error_shows_the_offending_line():
    error = refusal("a {\r\n\tb = 1 2\r\n}\r\n")
    assert error.source_line == "\tb = 1 2"
    assert str(error).splitlines() == [
        "main.tf:2:8: unexpected 2; expected an operator, a separator or a closing bracket",
        "   b = 1 2",
        "         ^",
    ]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_an_error_is_safe_and_short_on_a_terminal():
    _, shown, caret = str(refusal(f'a = "{"x" * 5000}\x1b[2J" ; # \udcff\n')).splitlines()
    assert len(shown) < 200
    assert shown.endswith('?[2J" ; # ?')
    assert shown[caret.index("^")] == ";"


@pytest.mark.parametrize("read", [hcl.parse, hcl.skim])
@pytest.mark.parametrize("marker", ["<<<<<<< HEAD", "||||||| base", "=======", ">>>>>>> main"])
@pytest.mark.parametrize("around", ["a {}\n@\n", "a {\n@\n}\n", "a {\n b = [1,\n@\n]\n}\n", "a {\n b = (1\n@\n)\n}\n"])
def test_a_conflict_marker_is_named(read, marker, around):
    error = refusal(around.replace("@", marker), read)
    assert (error.message, error.source_line) == ("unresolved merge conflict marker", marker)


@pytest.mark.parametrize("read", [hcl.parse, hcl.skim])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["\ufeffa {}\n", "a {}\n", "# comment\r\na {}\r\n"])
def test_utf16_is_named(read, encoding, text):
    assert "UTF-16" in refusal(hcl.decode(text.encode(encoding)), read).message


NESTINGS = {
    "tuples": ("[", "]"),
    "parentheses": ("(", ")"),
    "objects": ("{ a = ", " }"),
    "calls": ("f(", ")"),
    "indexes": ("1 + -a[", "].b ? 1 : 2"),
    "strings": ('"a${', '}"'),
    "conditionals": ("a ? b : ", ""),
    "true branches": ("a ? ", " : b"),
    "negations": ("!", ""),
}


def nested(kind: str, depth: int) -> str:
    if kind == "blocks":
        return "b {\n" * depth + "}\n" * depth
    if kind == "directives":
        return 'a = "' + "%{if a}" * depth + "text" + "%{endif}" * depth + '"\n'
    before, after = NESTINGS[kind]
    return f"a = {before * depth}b.c{after * depth}\n"


def depth_by_recursion(node: hcl.Node) -> int:
    def deepest(children: list[hcl.Node]) -> int:
        return max((depth_by_recursion(child) for child in children), default=0)

    return 1 + deepest(node.nodes())


@pytest.mark.parametrize("kind", [*NESTINGS, "blocks", "directives"])
def test_the_deepest_accepted_tree_can_be_walked_recursively(kind):
    def is_refused(depth: int) -> bool:
        try:
            hcl.parse(nested(kind, depth))
        except hcl.ParseError as error:
            assert "nested deeper" in error.message
            return True
        return False

    deepest = bisect_left(range(hcl.MAX_DEPTH + 1), True, key=is_refused) - 1
    assert 30 <= deepest < hcl.MAX_DEPTH
    assert depth_by_recursion(hcl.parse(nested(kind, deepest))) <= hcl.MAX_DEPTH + 1
    assert "nested deeper" in refusal(nested(kind, 5000)).message


def test_the_skim_refuses_deep_brackets():
    assert "nested deeper" in refusal(nested("blocks", 5000), hcl.skim).message


def test_long_flat_chains_are_not_nesting():
    file = hcl.parse(f"a = {'!b && ' * 2000}c{'[0].d' * 2000}\n")
    assert len(file.attribute("a").value.operands) == 2001


@pytest.mark.parametrize("read", [hcl.parse, hcl.skim])
def test_an_oversized_file_is_refused(read):
    assert "larger than the limit" in refusal("#" * (hcl.MAX_SIZE + 1), read).message


def test_too_many_tokens_are_refused(monkeypatch):
    monkeypatch.setattr(lexer, "MAX_TOKENS", 100)
    assert refusal(f"a = [{'1,' * 100}]\n").message == errors.TOO_DENSE


@pytest.mark.parametrize("text", ["\n # c\n a.b \n", "<<EOT\nx\nEOT", "{\n a = 1\n b = 2\n}", "a\n? b\n: c"])
def test_an_expression_parses_alone(text):
    expression = hcl.parse_expression(text)
    assert expression.code == text[expression.start : expression.end] == text.replace("# c", "").strip()


@pytest.mark.parametrize("text", ["", "a b", "a = 1", "(a"])
def test_anything_but_one_expression_is_refused(text):
    with pytest.raises(hcl.ParseError):
        hcl.parse_expression(text)


def test_threads_can_parse_at_once():
    texts = [Generator(seed).document() for seed in range(100)]

    def shape(text: str) -> list[tuple[type, int, int]]:
        return [(type(node), node.start, node.end) for node in walk(hcl.parse(text))]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(shape, texts)) == [shape(text) for text in texts]
    finally:
        sys.setswitchinterval(interval)
