"""What the apply after a rollback needs, and what migrating again makes of it."""

import re
import shlex

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, run

READ_ONLY = '"arn:aws:iam::aws:policy/ReadOnlyAccess"'
MANAGED = (
    f'resource "aws_iam_role" "app" {{\n  name                = "app"\n  managed_policy_arns = [{READ_ONLY}]\n}}\n'
)
STANDALONE = """
resource "aws_iam_role_policy_attachment" "own" {{
  role       = aws_iam_role.app.name
  policy_arn = {}
}}
"""


def requiring(version):
    return f'terraform {{\n  required_version = "{version}"\n}}\n\n'


def rolled_back(repo, files, rewrite=(), rollback=()):
    repo.commit(files if isinstance(files, dict) else {"main.tf": files})
    assert run("rewrite", *rewrite).exit_code == 0
    return run("rollback", repo.commit(), *rollback)


def test_a_standalone_grant_that_stood_in_is_not_forgotten(repo):
    old = MANAGED + STANDALONE.format(READ_ONLY)
    rolled_back(repo, old)
    assert MANAGED in repo.read() and STANDALONE.format(READ_ONLY) in repo.read()
    assert repo.read().count("removed {") == 1


def test_a_role_ignores_an_argument_that_would_revoke_a_standalone_grant(repo):
    result = rolled_back(repo, MANAGED + STANDALONE.format('"arn:aws:iam::aws:policy/SecurityAudit"'))
    assert "ignore_changes = [managed_policy_arns]" in repo.read()
    assert "would revoke aws_iam_role_policy_attachment.own" in result.stdout

    assert run("rewrite").exit_code == 0
    assert repo.git("status", "--porcelain") == ""


def test_a_note_says_that_exclusivity_returns(repo):
    result = rolled_back(repo, ROLE, ["--no-exclusive"])
    assert "again removes policies that others give the role" in result.stdout


def test_a_partial_migration_takes_back_only_its_own(repo):
    standalone = STANDALONE.format('"arn:aws:iam::aws:policy/SecurityAudit"')
    rolled_back(repo, f"{MANAGED}{standalone}\n{ATTACHMENT}")
    run("rewrite", "--only", "policy-attachment")
    text = repo.read()
    assert "ignore_changes = [managed_policy_arns]" in text
    assert "from = aws_iam_role_policy_attachments_exclusive.app" in text
    assert '"aws_iam_user_policy_attachment" "audit"' in text and "from = aws_iam_user_policy" not in text


def test_an_address_is_not_used_again_for_other_instances(repo):
    rolled_back(repo, ATTACHMENT)
    repo.edit('  name       = "audit"', '  count      = var.enabled ? 1 : 0\n  name       = "audit"')
    run("rewrite")
    assert "from = aws_iam_user_policy_attachment.audit\n" in repo.read()
    assert '"aws_iam_user_policy_attachment" "audit_ana"' in repo.read()


def test_floors_stay_and_rise_for_the_removed_blocks(repo):
    providers = 'terraform {\n  required_providers {\n    aws = ">= 5.0"\n  }\n}\n\n'
    rolled_back(repo, requiring(">= 1.3") + providers + ROLE)
    assert '">= 1.7"' in repo.read() and '">= 5.68"' in repo.read()


@pytest.mark.parametrize(
    ("version", "rewrite", "rollback"),
    [
        ("~> 1.5.0", ["--handover", "state-rm"], []),
        (">= 1.0", ["--handover", "state-rm"], []),
        (">= 1.0", ["--handover", "state-rm", "--only", "inline-policy"], ["--handover", "state-rm"]),
    ],
)
def test_an_old_engine_gets_guards(repo, version, rewrite, rollback):
    result = rolled_back(repo, f"{requiring(version)}{ROLE}\n{ATTACHMENT}", rewrite, rollback)
    text = repo.read()
    assert "state rm" in result.stdout
    assert version in text and ROLE in text and ATTACHMENT in text and "removed {" not in text
    assert 'resource "aws_iam_role_policy" "app_read" {\n  count = 0\n' in text

    run("rewrite", *rewrite)
    assert repo.git("status", "--porcelain") == ""


def test_a_guard_that_has_since_become_a_removed_block(repo):
    repo.commit({"main.tf": ATTACHMENT})
    run("rewrite", "--handover", "state-rm")
    migration = repo.commit()
    run("rewrite")
    assert "removed {" in repo.read()
    repo.commit()
    assert run("rollback", migration).exit_code == 0
    assert repo.read().startswith(ATTACHMENT)
    assert repo.read().count("removed {") == 1 and "from = aws_iam_user_policy_attachment.audit" in repo.read()


def test_a_create_that_would_delay_a_data_source(repo):
    data = 'data "aws_caller_identity" "me" {\n  depends_on = [aws_iam_policy_attachment.audit]\n}\n'
    result = rolled_back(repo, f"{PROVIDER}\n{ATTACHMENT}\n{data}")
    assert result.exit_code == 1
    assert "deferred-read\n  main.tf: data.aws_caller_identity.me waits for" in result.stderr
    assert repo.git("status", "--porcelain") == ""

    allowed = run("rollback", "HEAD", "--allow", "deferred-read")
    assert "first with `-target=aws_iam_policy_attachment.audit`" in allowed.stdout
    assert data in repo.read()


@pytest.mark.parametrize(("awaited", "is_ignored"), [("aws_iam_role.app", True), ("aws_iam_policy.own", False)])
def test_an_update_of_a_role_that_would_delay_a_data_source(repo, awaited, is_ignored):
    policies = 'variable "arn" {}\nresource "aws_iam_policy" "own" {}\n'
    role = 'resource "aws_iam_role" "app" {\n  managed_policy_arns = [local.a, local.b]\n}\n'
    arns = "locals {\n  a = aws_iam_policy.own.arn\n  b = var.arn\n}\n"
    data = f'data "aws_caller_identity" "me" {{\n  depends_on = [{awaited}]\n}}\n'

    assert rolled_back(repo, PROVIDER + policies + role + arns + data).exit_code == 0
    assert "force_detach_policies = true" not in repo.read()
    assert ("ignore_changes = [force_detach_policies]" in repo.read()) == is_ignored


OPTIONAL = "var.on ? [var.extra] : null"


@pytest.mark.parametrize(
    ("arns", "awaited", "restored"),
    [
        ('["arn:a", var.extra]', "aws_iam_role.app", 'compact(["arn:a", var.extra])'),
        ('["arn:a", var.on ? "arn:b" : ""]', "aws_iam_role.app", 'compact(["arn:a", var.on ? "arn:b" : ""])'),
        ('["arn:a", var.on]', "aws_iam_role.app", 'compact(["arn:a", var.on])'),  # A variable file may empty it.
        ("var.arns", "aws_iam_role.app", "var.arns == null ? null : compact(var.arns)"),
        (OPTIONAL, "aws_iam_role.app", f"({OPTIONAL}) == null ? null : compact({OPTIONAL})"),
        ('["arn:a", var.extra]', "aws_iam_policy.own", '["arn:a", var.extra]'),
        ("compact([var.extra])", "aws_iam_role.app", "compact([var.extra])"),
    ],
)
def test_an_empty_arn_that_would_delay_a_data_source(repo, arns, awaited, restored):
    inputs = 'variable "on" {}\nvariable "extra" { default = "" }\nvariable "arns" { default = [""] }\n'
    inputs += 'resource "aws_iam_policy" "own" {}\n'
    role = f'resource "aws_iam_role" "app" {{\n  managed_policy_arns = {arns}\n}}\n'
    data = f'data "aws_caller_identity" "me" {{\n  depends_on = [{awaited}]\n}}\n'

    assert rolled_back(repo, PROVIDER + inputs + role + data).exit_code == 0
    assert f"managed_policy_arns = {restored}\n" in repo.read()


def call(name, source, more=""):
    return f'module "{name}" {{\n  source = "{source}"\n  {more}\n}}\n'


def first_apply(repo, files):
    repo.commit(files)
    run("rewrite", "--allow", "deferred-read")
    repo.commit()
    report = run("rollback", "HEAD", "--allow", "deferred-read").stdout
    assert "apply with those first" in report
    (options,) = re.findall("first with `(.*)`", report)
    return sorted(option.removeprefix("-target=") for option in shlex.split(options))


def test_the_first_apply_targets_every_call_of_every_module_that_is_waited_for(repo):
    waits = 'data "aws_region" "r" {\n  depends_on = [module.a, module.b, module.c, module.outer]\n}\n'
    calls = call("a", "./m") + call("b", "./m", "count = 2") + call("c", "./n") + call("outer", "./outer", "count = 1")
    files = {"m/main.tf": ATTACHMENT, "n/main.tf": ROLE, "outer/main.tf": call("inner", "../m")}
    targets = first_apply(repo, {"main.tf": PROVIDER + calls + waits, **files})
    assert targets == ["module.a", "module.b", "module.c", "module.outer[KEY].module.inner"]


def test_the_first_apply_leaves_out_a_data_source_inside_the_module(repo):
    waits = 'data "aws_region" "r" {\n  depends_on = [aws_iam_policy_attachment.audit]\n}\n'
    targets = first_apply(repo, {"main.tf": PROVIDER + call("a", "./m"), "m/main.tf": ATTACHMENT + waits})
    assert targets == ["module.a.aws_iam_policy_attachment.audit", "module.a.aws_iam_user_policy_attachment.audit"]


def test_an_attachment_that_read_another_comes_back_from_behind_guards(repo):
    reader = ATTACHMENT.replace('"audit"', '"copy"').replace("SecurityAudit", "ReadOnlyAccess")
    reader = re.sub(r"(users *= ).*", r"\1aws_iam_policy_attachment.audit.users", reader)
    repo.commit({"main.tf": f"{ATTACHMENT}\n{reader}"})
    assert run("rewrite", "--handover", "state-rm").exit_code == 0
    repo.commit()
    result = run("rollback", "HEAD")
    assert result.exit_code == 0, result.output
    assert reader in repo.read()


def test_a_list_that_is_ignored_for_other_environments_is_warned_of_with_the_condition(repo):
    old = (
        PROVIDER
        + 'terraform {\n  backend "s3" {}\n}\n\nvariable "user" {}\n\n'
        + ATTACHMENT.replace('"ana"', "var.user")
    )
    environments = {f"{name}.{suffix}": "" for name in ("dev", "prod") for suffix in ("tfbackend", "tfvars")}
    report = " ".join(rolled_back(repo, {"main.tf": old, **environments}).stdout.split())
    assert "ignore_changes = [roles, users, groups]" in repo.read()
    warnings = report.partition("Next")[0]
    assert "! Later edits are ignored." in warnings
    assert "its copies in other environments, if they share an account" in warnings


def test_a_name_that_a_function_picks_by_the_index_of_a_fixed_count(repo):
    blocks = (
        f'  inline_policy {{\n    name   = {name}\n    policy = "{{}}"\n  }}\n'
        for name in ("var.name", '"${element(var.names, count.index)}-s3"')
    )
    old = f'resource "aws_iam_role" "app" {{\n  count = 2\n{"".join(blocks)}}}\n'
    assert rolled_back(repo, 'variable "name" {}\nvariable "names" {}\n' + old).exit_code == 0
    assert old in repo.read()


def test_a_grant_that_the_rollback_protects_is_in_no_fight_when_migrating_again(repo):
    repo.commit({"main.tf": PROVIDER + MANAGED + STANDALONE.format('"arn:aws:iam::aws:policy/SecurityAudit"')})
    assert "Permissions may come back" in run("rewrite").output
    run("rollback", repo.commit())
    assert "ignore_changes = [managed_policy_arns]" in repo.read()
    again = run("rewrite")
    assert again.exit_code == 0 and "Permissions may come back" not in again.output
