"""Each fault gets a message with the file and the cause, and stops its own module only."""

import os

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, lay_out, run, snapshot
from tfmigrate_iam import hcl


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("main.tf", ATTACHMENT + "locals {\n  a = = 1\n}\n", "main.tf:7:7: unexpected ="),
        ("other.tf", "locals {\n  a = = 1\n}\n", "other.tf:2:7: unexpected ="),
        ("other.tf", 'resource "a" "b" {\n', "other.tf:"),
        ("other.tf", "<<<<<<< HEAD\nlocals {}\n=======\n>>>>>>> theirs\n", "other.tf:1:1: unresolved merge conflict"),
        ("main.tf", ATTACHMENT.encode("utf-16"), "main.tf:1:1: the file is saved as UTF-16"),
        ("other.tf", "locals {}\n".encode("utf-16-be"), "other.tf:1:1: the file is saved as UTF-16"),
        ("other.tf", ATTACHMENT, "other.tf:1: aws_iam_policy_attachment.audit is declared twice"),
        ("other.tf", f"locals {{\n  a = {'[' * 5000}{']' * 5000}\n}}\n", "nested deeper than the limit"),
        ("other.tf", b"#" * (hcl.MAX_SIZE + 1), "other.tf: the file has 10,000,001 bytes"),
        ("other.tf.json", "[" * 100_000, "other.tf.json: the JSON has a number too long or a nesting too deep"),
        ("other.tf.json", "{", "other.tf.json:1:2: invalid JSON"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_an_unreadable_file(tmp_path, name, content, said):
    lay_out(tmp_path, {"bad/main.tf": ATTACHMENT, f"bad/{name}": content, "good/main.tf": ATTACHMENT})
    before = snapshot(tmp_path / "bad")

    result = run("rewrite", tmp_path)

    assert result.exit_code == 2
    assert said in result.stderr
    assert snapshot(tmp_path / "bad") == before
    assert "removed {" in (tmp_path / "good/main.tf").read_text()


def test_an_unreadable_caller_stops_the_module_that_it_calls(tmp_path):
    lay_out(tmp_path, {"main.tf": 'module "m" {\n  source = "./m"\n', "m/main.tf": ATTACHMENT})
    assert run("rewrite", tmp_path).exit_code == 2
    assert (tmp_path / "m/main.tf").read_text() == ATTACHMENT


def test_module_call_cycles_end(tmp_path):
    def calling(other):
        call = f'module "m" {{\n  source = "../{other}"\n  arns = var.arns\n}}\nvariable "arns" {{}}\n'
        return call + 'resource "aws_iam_role" "r" {\n  managed_policy_arns = var.arns\n}\n'

    lay_out(tmp_path, {"a/main.tf": calling("b"), "b/main.tf": calling("a"), "c/main.tf": calling("c")})
    assert "3 constructs migrated" in run("rewrite", tmp_path).stdout


def test_symlink_loops_end(tmp_path):
    lay_out(tmp_path, {"a/main.tf": ATTACHMENT, "b/main.tf": ATTACHMENT})
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "b/self.tf").symlink_to("self.tf")

    result = run("rewrite", tmp_path)

    assert "self.tf: is a link that leads to no file" in result.stderr
    assert "1 construct migrated" in result.stdout
    assert (tmp_path / "b/main.tf").read_text() == ATTACHMENT


def test_a_pipe_with_a_terraform_name_is_not_opened(tmp_path):
    lay_out(tmp_path, {"main.tf": ATTACHMENT})
    os.mkfifo(tmp_path / "pipe.tf")
    assert run("rewrite", tmp_path).exit_code == 0


def test_an_endless_chain_of_locals(tmp_path):
    chain = "".join(f"  a{number} = local.a{number + 1}\n" for number in range(3000))
    lay_out(tmp_path, {"main.tf": f"locals {{\n{chain}}}\n" + ATTACHMENT.replace('["ana"]', "local.a0")})
    result = run("rewrite", tmp_path)
    assert (result.exit_code, "too deeply" in result.stderr) == (2, True)


SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_migration(tmp_path, way):
    code = f"{PROVIDER}\n{ROLE}\n{ATTACHMENT}"
    lay_out(tmp_path, {"clean/main.tf": code, "équipe données/main.tf": SAVED[way](code).encode()})
    assert run("rewrite", tmp_path).exit_code == 0
    expected = SAVED[way]((tmp_path / "clean/main.tf").read_text()).encode()
    assert (tmp_path / "équipe données/main.tf").read_bytes() == expected


def test_bytes_that_are_not_utf8_survive_in_a_comment(tmp_path):
    lay_out(tmp_path, {"main.tf": ATTACHMENT.encode().replace(b'["ana"]', b'["ana"] # r\xf4le')})
    assert run("rewrite", tmp_path).exit_code == 0
    assert b'= "ana" # r\xf4le\n' in (tmp_path / "main.tf").read_bytes()
