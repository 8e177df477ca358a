"""What reads an old construct, and what an earlier run left for a later one."""

import pytest

from tests.support.rewriting import ATTACHMENT, IMPORTS, PROVIDER, held_codes, lay_out, new_code, outcome_of, run
from tfmigrate_iam.rewrite.options import Options
from tfmigrate_iam.rewrite.run import migrate

ROLE = 'resource "aws_iam_role" "app" {\n  name = "app"\n  managed_policy_arns = ["arn:p/Read"]\n}\n'


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('locals { r = aws_iam_role.app }\noutput "o" { value = local.r.managed_policy_arns }', ["referenced"]),
        (
            'locals { r = { a = aws_iam_role.app } }\noutput "o" { value = local.r["a"]["managed_policy_arns"] }',
            ["referenced"],
        ),
        ('output "o" { value = [for r in [aws_iam_role.app] : r.managed_policy_arns] }', ["referenced"]),
        ('output "o" { value = lookup(aws_iam_role.app, "managed_policy_arns") }', ["referenced"]),
        ('output "o" { value = zipmap(["a"], [aws_iam_role.app]).a.managed_policy_arns }', ["referenced"]),
        ('locals { r = aws_iam_role.app }\noutput "o" { value = local.r.arn } # not managed_policy_arns', []),
        ('variable "v" {}\noutput "o" { value = [aws_iam_role.app, var.v.managed_policy_arns] }', []),
        ('output "o" { value = aws_iam_role.app.managed_policy_arns }', []),
        ('output "o" { value = jsonencode(aws_iam_role.app) }', ["referenced"]),
        ('output "o" { value = templatefile("t.tpl", { role = aws_iam_role.app }) }', ["referenced"]),
        ('locals { r = aws_iam_role.app }\noutput "o" { value = jsonencode({ arn = local.r.arn }) }', []),
    ],
)
def test_a_roles_argument_read_in_its_own_module(tmp_path, code, expected):
    assert held_codes(tmp_path, {"main.tf": f"{PROVIDER}{ROLE}{code}\n"}) == expected


def test_a_roles_argument_read_through_an_output_or_a_variable(tmp_path):
    up = {
        "main.tf": 'module "m" { source = "./m" }\noutput "o" { value = module.m.role.managed_policy_arns }\n',
        "m/main.tf": ROLE + 'output "role" { value = aws_iam_role.app }\n',
    }
    down = {
        "main.tf": ROLE + 'module "m" {\n  source = "./m"\n  role = aws_iam_role.app\n}\n',
        "m/main.tf": 'variable "role" {}\noutput "o" { value = var.role.managed_policy_arns }\n',
    }
    assert held_codes(tmp_path / "up", up) == held_codes(tmp_path / "down", down) == ["referenced"]


def test_a_whole_role_that_leaves_the_repository_is_reported(tmp_path):
    outcome = outcome_of(tmp_path, {"main.tf": ROLE + 'output "role" { value = aws_iam_role.app }\n'})
    assert any("exports the whole role" in note.text and "output.role" in note.about for note in outcome.notes)


def test_only_the_tree_says_what_a_name_means(tmp_path):
    code = ROLE.replace("{", "{\n  # once self.managed_policy_arns") + ATTACHMENT
    code += 'locals { depends_on = [aws_iam_policy_attachment.audit.id] }\noutput "o" { value = local.depends_on }\n'
    assert 'depends_on = ["audit"]' in new_code(tmp_path, {"main.tf": code})


def test_a_label_that_a_caller_has_moved_away_is_not_taken(tmp_path):
    moved = "moved {{\n  from = module.{}.aws_iam_user_policy_attachment.audit\n  to = a.b\n}}\n"
    for call, label in (("m", "audit_ana"), ("another", "audit")):
        files = {"main.tf": 'module "m" { source = "./m" }\n' + moved.format(call), "m/main.tf": ATTACHMENT}
        assert f'"aws_iam_user_policy_attachment" "{label}"' in new_code(tmp_path / call, files)


SECOND = """
resource "aws_iam_policy_attachment" "second" {
  name       = "second"
  users      = aws_iam_policy_attachment.audit.users
  policy_arn = "arn:p/Second"
}
"""


def test_an_import_does_not_name_an_address_that_is_gone(tmp_path):
    lay_out(tmp_path, {"main.tf": PROVIDER + ATTACHMENT + SECOND})
    assert run("rewrite", tmp_path).exit_code == 0
    assert "aws_iam_policy_attachment" not in (tmp_path / IMPORTS).read_text()


def test_the_imports_of_an_earlier_run_are_rewired(tmp_path):
    ignored = "# tfmigrate-iam: ignore\n"
    lay_out(tmp_path, {"main.tf": PROVIDER + SECOND, "audit.tf": ignored + ATTACHMENT})
    run("rewrite", tmp_path)
    assert "aws_iam_policy_attachment.audit" in (tmp_path / IMPORTS).read_text()
    lay_out(tmp_path, {"audit.tf": ATTACHMENT})
    assert run("rewrite", tmp_path).exit_code == 0
    imports = (tmp_path / IMPORTS).read_text()
    assert ("aws_iam_policy_attachment" in imports, imports.count("import {")) == (False, 2)


@pytest.mark.parametrize("roles", ["[aws_iam_role.app.name]", "var.roles", '[aws_iam_role.app.name, "b"]\n  count = 1'])
def test_an_attachment_that_an_earlier_run_listed_can_follow(tmp_path, roles):
    attachment = ATTACHMENT.replace('users      = ["ana"]', f"roles = {roles}")
    lay_out(tmp_path, {"main.tf": PROVIDER + 'variable "roles" {}\n' + ROLE + attachment})
    run("rewrite", "--only", "managed-policy-arns", tmp_path)
    assert "aws_iam_policy_attachment.audit" in (tmp_path / "main.tf").read_text()
    assert run("rewrite", tmp_path).exit_code == 0
    assert (tmp_path / "main.tf").read_text().count("aws_iam_policy_attachment.audit") == 1  # In `removed`


def test_a_cycle_through_two_roles_holds_one_of_them(tmp_path):
    template = """
        resource "aws_iam_role" "OWN" {
          name                = "OWN"
          managed_policy_arns = module.remote.arns
        }
        resource "aws_lambda_function" "OWN" { role = aws_iam_role.OWN.arn }
        resource "aws_iam_policy" "OWN" { policy = aws_lambda_function.OTHER.arn }
        resource "aws_iam_role_policy_attachment" "OWN" {
          role       = aws_iam_role.OWN.id
          policy_arn = aws_iam_policy.OWN.arn
        }
    """
    files = {f"{a}.tf": template.replace("OWN", a).replace("OTHER", b) for a, b in ("ab", "ba")}
    files["main.tf"] = PROVIDER + 'module "remote" { source = "a/b/c" }\n'
    outcome = outcome_of(tmp_path, files)
    assert ([(hold.code, hold.option) for hold in outcome.holds], len(outcome.migrations)) == (
        [("ordering-cycle", "--no-ordering")],
        1,
    )
    assert held_codes(tmp_path, files, ordering=False) == []


def test_a_syntax_error_in_a_caller_stops_every_module_that_it_may_wait_for(tmp_path):
    calls = "".join(f'module "{name}" {{ source = "./{name}" }}\n' for name in "ab")
    broken = 'data "x" "y" {\n  depends_on = [module.a, module.b]\n  oops = = 1\n}\n'
    files = {"main.tf": calls + broken, "a/main.tf": ATTACHMENT, "b/main.tf": ATTACHMENT}
    outcome = migrate([lay_out(tmp_path, files)], Options())
    assert (outcome.migrations, len(outcome.failures)) == ([], 1)


def test_every_mode_finds_a_syntax_error_in_a_large_module(tmp_path):
    lay_out(tmp_path, {"main.tf": ATTACHMENT, "big.tf": 'resource "a" "b" {\n  x = = 1\n}\n' + "# filler\n" * 9000})
    assert [run("rewrite", *mode, tmp_path).exit_code for mode in (["--dry-run"], ["--check"], [])] == [2, 2, 2]
