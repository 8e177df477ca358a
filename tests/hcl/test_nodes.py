import pytest

from tests.hcl.invariants import walk
from tfmigrate_iam import hcl
from tfmigrate_iam.hcl import parse_expression as expression


def codes(nodes) -> list[str | None]:
    return [node and node.code for node in nodes]


def test_blocks_and_attributes():
    text = '# lead\nresource "a\\"b" c {\n  x = 1 # line\n  y {}\n  z { x = 2 }\n  y {}\n}\ntop = true\n'
    file = hcl.parse(text)
    (block,) = file.blocks()
    assert (block.type, block.labels) == ("resource", ('a"b', "c"))
    assert (block.open, block.close) == (text.index("{"), text.rindex("}"))
    assert codes(block.items) == ["x = 1", "y {}", "z { x = 2 }", "y {}"]
    assert codes(block.blocks("y")) == ["y {}", "y {}"]
    assert block.blocks("z")[0].attribute("x").value.value == 2
    assert block.attribute("y") is None
    assert [attribute.name for attribute in file.attributes] == ["top"]


@pytest.mark.parametrize(
    ("code", "value"),
    [("null", None), ("true", True), ("false", False), ("007", 7), ("1.5", 1.5), ("1e3", 1000.0)],
)
def test_literals(code, value):
    assert repr(expression(code).value) == repr(value)


def test_a_number_too_long_for_int_has_a_value():
    assert expression("9" * 5000).value == float("inf")


def test_steps_are_flat():
    traversal = expression("a.b[c].d.e.0[*].*")
    assert traversal.source.name == "a"
    b, c, d, e, zero, splat, legacy = traversal.steps
    assert (b.name, c.key.name, d.name, e.name, zero.key.value) == ("b", "c", "d", "e", 0)
    assert (splat.is_legacy, legacy.is_legacy) == (False, True)


def test_only_references_are_variables():
    tree = expression('{ key = a.b, (c) = f(d), null : [for x in e : "${g}h"], "i" = true }')
    assert sorted(node.name for node in walk(tree) if isinstance(node, hcl.Variable)) == ["a", "c", "d", "e", "g"]


def test_object_keys():
    tree = expression('{ a = 1, "b" = 2, (c) = 3, "${d}" = 4, 5 = 5, ("e") = 6, null = 7, f() = 8, a = 9 }')
    assert [entry.name for entry in tree.entries] == ["a", "b", None, None, "5", "e", "null", None, "a"]
    assert tree.get("a").value == 9
    assert tree.get("c") is None


def test_calls():
    call = expression("provider :: aws::f(a, b...)")
    assert (call.name, codes(call.arguments), call.expands) == ("provider::aws::f", ["a", "b"], True)
    assert not expression("f(a,)").expands


@pytest.mark.parametrize(("code", "elements"), [("[]", []), ("[a]", ["a"]), ("[a, b,]", ["a", "b"])])
def test_tuples(code, elements):
    assert codes(expression(code).elements) == elements


@pytest.mark.parametrize(
    ("code", "names", "parts", "groups"),
    [
        ("[for v in c : x]", (None, "v"), ["c", None, "x", None], False),
        ("[for k, v in c : x if y]", ("k", "v"), ["c", None, "x", "y"], False),
        ("{ for k, v in c : k => x... if y }", ("k", "v"), ["c", "k", "x", "y"], True),
        ("{ for v in c : k => x... }", (None, "v"), ["c", "k", "x", None], True),
    ],
)
def test_for_expressions(code, names, parts, groups):
    loop = expression(code)
    assert (loop.key_name, loop.value_name) == names
    assert codes([loop.collection, loop.key, loop.value, loop.condition]) == parts
    assert loop.groups == groups


def test_operators():
    tree = expression("-a.b * 2 > (c) ? d : e ? f : g")
    assert codes([tree.if_true, tree.if_false]) == ["d", "e ? f : g"]
    assert tree.condition.operators == ["*", ">"]
    negation, _, parenthesized = tree.condition.operands
    assert (negation.operator, negation.operand.code, parenthesized.expression.code) == ("-", "a.b", "c")


@pytest.mark.parametrize(
    ("code", "literal"),
    [
        ('""', ""),
        (r'"a\n\\n\"\u00e9$${b}%%{c}"', 'a\n\\n"é${b}%{c}'),
        ('"${a}"', None),
        ('"%{if a}%{endif}"', None),
        ("<<EOT\nEOT", ""),
        ("<<EOT\n  a\\n$${b}\n  EOT", "  a\\n${b}\n"),
        ("<<-EOT\r\n    a\r\n\r\n  b\r\n  EOT", "  a\r\n\r\nb\r\n"),
    ],
)
def test_the_literal_of_a_template(code, literal):
    assert expression(code).literal == literal


def test_the_parts_of_a_template():
    text, interpolation, branch, loop = expression(
        '"a ${~b}%{if c}d%{else}${e}%{endif}%{for k, v in f}g%{endfor}"'
    ).parts
    assert (text.code, text.value, interpolation.expression.name) == ("a ", "a", "b")
    assert (branch.condition.name, codes(branch.nodes())) == ("c", ["c", "d", "${e}"])
    assert (loop.key_name, loop.value_name, loop.collection.name, codes(loop.nodes())) == ("k", "v", "f", ["f", "g"])


def test_a_heredoc_ends_before_the_line_end():
    value = hcl.parse("a = <<EOT\r\nb\r\n  EOT\r\n").attribute("a").value
    assert value.is_heredoc
    assert value.code == "<<EOT\r\nb\r\n  EOT"


@pytest.mark.parametrize("text", ["${a}", "$${a}", "%{a}", "$", '"\\', "\n\r\t\0\x1b\u202e", "é😀"])
def test_quoted_text_reads_back(text):
    assert hcl.quote(text).isprintable()
    assert expression(hcl.quote(text)).literal == text
