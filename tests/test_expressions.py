import pytest

from tfmigrate_iam.expressions import Code, implies, negate, substitute, template


@pytest.mark.parametrize(
    ("code", "replacements", "expected"),
    [
        ("it.value.name", {"it.value": "each.value"}, "each.value.name"),
        ('it["key"]', {"it.key": "k"}, "k"),
        ("other.it.value", {"it.value": "x"}, "other.it.value"),
        ("[for it in it.value : it.value]", {"it.value": "x"}, "[for it in x : it.value]"),
        ("[for each in a : [each, it]]", {"it": "each.value"}, "[for each_2 in a : [each_2, each.value]]"),
        ('"%{for v in a}${v}${it}%{endfor}"', {"it": "v"}, '"%{for v_2 in a}${v_2}${v}%{endfor}"'),
        ("it * 2", {"it": "a + b"}, "(a + b) * 2"),
        ("it.a", {"it": "{ a = 1, b = 2 }"}, "1"),
        ('"x-${it}"', {"it": '"y"'}, '"x-y"'),
        ('"x${it}{"', {"it": '"$"'}, '"x${"$"}{"'),
    ],
)
def test_substitution_respects_scopes_and_precedence(code, replacements, expected):
    assert substitute(Code(code), {name: Code(new) for name, new in replacements.items()}) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [("a", "!a"), ("!a", "a"), ("a == 1", "a != 1"), ("a && b", "!(a && b)"), ("!a || b", "!(!a || b)")],
)
def test_negation(code, expected):
    assert negate(Code(code)) == expected


def test_joining_strings_keeps_text_as_text():
    assert template(Code("a.id"), Code('"$${b}"'), separator=":") == '"${a.id}:$${b}"'


@pytest.mark.parametrize(
    ("test", "conclusion", "expected"),
    [
        ("a && length(b) > 0", "b != null", True),
        ("(a || b) == c && d", "(a || b) == c", True),
        ("(a || b) == c && d", "a || b == c", False),
        ("!a == b && d", "!a == b", True),
    ],
)
def test_a_condition_implies_its_parts(test, conclusion, expected):
    assert implies([Code(test)], Code(conclusion)) == expected
