import pytest

from tests.hcl.documents import Generator
from tests.hcl.invariants import walk
from tfmigrate_iam import hcl

UNTIDY = """\
b "c"{
a=[ 1,-2 ] # one
    long_name   = f( x-1 , y - 1 ) // two

  o = {
k=1
key= "${ v }"
      }
      /* kept
   as is */
h = <<-EOT
     ${ v }   text
 EOT
}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_formatting(newline):
    expected = """\
b "c" {
  a         = [1, -2]       # one
  long_name = f(x-1, y - 1) // two

  o = {
    k   = 1
    key = "${v}"
  }
  /* kept
   as is */
  h = <<-EOT
     ${v}   text
 EOT
}
"""
    assert hcl.format_code(UNTIDY.replace("\n", newline)) == expected.replace("\n", newline)


def test_keeping_the_spacing():
    expected = """\
b "c"{
\ta         =[ 1,-2 ] # one
\tlong_name = f( x-1 , y - 1 ) // two

\to = {
\t\tk=1
\t\tkey= "${ v }"
\t}
\t/* kept
   as is */
\th = <<-EOT
     ${ v }   text
 EOT
}
"""
    assert hcl.format_code(UNTIDY, indent="\t", keep_spacing=True) == expected


def test_a_byte_order_mark_stays_and_takes_no_column():
    assert hcl.format_code("\ufeffa=1\nbb=2") == "\ufeffa  = 1\nbb = 2"


def test_unbalanced_code_is_refused():
    with pytest.raises(hcl.ParseError, match="never closed"):
        hcl.format_code("a {\n")


@pytest.mark.parametrize("keep_spacing", [False, True])
def test_formatting_is_stable_and_keeps_the_meaning(keep_spacing):
    def meaning(text: str) -> list:
        return [(type(node), isinstance(node, hcl.Text) and node.value) for node in walk(hcl.parse(text))]

    for seed in range(200):
        text = Generator(seed).document()
        once = hcl.format_code(text, keep_spacing=keep_spacing)
        assert hcl.format_code(once, keep_spacing=keep_spacing) == once, seed
        assert meaning(once) == meaning(text), seed


@pytest.mark.parametrize(
    ("text", "style"),
    [
        ("", ("\n", "  ")),
        ("\ufeffa {\r\n\r\n\tb {\r\n\t\tc = 1\r\n\t}\r\n}\n", ("\r\n", "\t")),
        ("a {\n b = 1\n}\na { # c\n    b = 1\r\n}\na {\n    b = 1\n}\n", ("\n", "    ")),
    ],
)
def test_detect_style(text, style):
    assert hcl.detect_style(text) == style
