"""Terraform is the judge of what is valid, how it is formatted and what a string means."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote_plus

import pytest

from tests.hcl import samples
from tests.hcl.documents import HEREDOC_TEXT, NOISE, QUOTED_TEXT, Generator
from tests.hcl.invariants import check
from tests.support.programs import program
from tfmigrate_iam import hcl

pytestmark = pytest.mark.e2e


def terraform(folder: Path, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "CHECKPOINT_DISABLE": "1"}
    command = [program("terraform"), *arguments, "-no-color"]
    return subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, encoding="utf-8", errors="replace"
    )


def formatted(folder: Path, texts: list[str]) -> list[str | None]:
    """What `terraform fmt` makes of each text, or None if it rejects it."""
    for number, text in enumerate(texts):
        (folder / f"{number}.tf").write_bytes(hcl.encode(text))
    rejected = set(map(int, re.findall(r"on (\d+)\.tf line", terraform(folder, "fmt").stderr)))
    return [None if n in rejected else hcl.decode((folder / f"{n}.tf").read_bytes()) for n in range(len(texts))]


def values(folder: Path, sources: list[str]) -> list[str]:
    attributes = "".join(f"v{number} = {source}\n" for number, source in enumerate(sources))
    names = ", ".join(f"local.v{number}" for number in range(len(sources)))
    (folder / "main.tf").write_bytes(hcl.encode(f"locals {{\n{attributes}all = [{names}]\n}}\n"))
    result = terraform(folder, "console", stdin="urlencode(jsonencode(local.all))\n")
    assert result.returncode == 0, result.stderr
    return json.loads(unquote_plus(json.loads(result.stdout)))


def test_terraform_agrees_with_the_samples(tmp_path):
    texts = samples.VALID + [text for text, *_ in samples.INVALID]
    results = formatted(tmp_path, texts)
    assert [text for text, result in zip(texts, results, strict=True) if result is not None] == samples.VALID


def test_mutated_documents_are_valid_exactly_when_terraform_says_so(tmp_path):
    texts = [Generator(seed).mutated() for seed in range(1500)]
    results = formatted(tmp_path, texts)
    assert 300 < results.count(None) < 1200
    for text, result in zip(texts, results, strict=True):
        assert check(text) == (result is not None), text


def test_generated_documents_are_formatted_as_terraform_formats_them(tmp_path):
    texts = [Generator(seed).document() for seed in range(600)]
    compared = 0
    for text, expected in zip(texts, formatted(tmp_path, texts), strict=True):
        assert expected is not None, text
        ours = hcl.format_code(text).removeprefix("\ufeff")
        # Terraform also quotes labels and unwraps "${a}", which is more than whitespace.
        if "".join(ours.split()) == "".join(expected.split()):
            assert ours == expected
            compared += 1
    assert compared > 300


def test_what_reads_as_one_character_takes_one_column(tmp_path):
    characters = ["e\u0301", "名", "कि", "👍🏽", "🇳🇴", "👩\u200d💻", "❤\ufe0f"]
    texts = [f'a = "{character}" # one\nb = "xyz" # two\n' for character in characters]
    assert [hcl.format_code(text) for text in texts] == formatted(tmp_path, texts)


def test_templates_have_the_value_that_terraform_gives_them(tmp_path):
    sources = []
    for seed in range(400):
        generator = Generator(seed)
        indents = [" ", "\t", "\n ", "\n    ", "\n  \n"]
        sequences = ['${""}', '${~""}', '${""~}', '${~""~}', "%{~ if true ~} x %{ endif }"]
        body = "".join(generator.text(HEREDOC_TEXT + indents * 3 + sequences) for _ in range(3))
        sources.append(f"<<{generator.pick(['', '-', '-'])}EOT\n  {body}\n  EOT")
        sources.append(f'"{generator.text(QUOTED_TEXT + sequences + [" "] * 5)}"')
    for source, value in zip(sources, values(tmp_path, sources), strict=True):
        assert joined_text(hcl.parse_expression(source)) == value, source


def joined_text(node: hcl.Node) -> str:
    return node.value if isinstance(node, hcl.Text) else "".join(map(joined_text, node.nodes()))


def test_quoted_text_stays_text(tmp_path):
    alphabet = [piece for piece in NOISE if piece not in ("\udcff", "\u0301")] + [
        "$",
        "%",
        "{",
        "\x1b",
        "\U000e0001",
    ] * 5
    texts = [Generator(seed).text(alphabet) for seed in range(1000)]
    assert values(tmp_path, [hcl.quote(text) for text in texts]) == texts
