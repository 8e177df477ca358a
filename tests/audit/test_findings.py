import json
import subprocess
import sys

import pytest

from tests.audit.blocks import (
    ARN_VARIABLE,
    AWS_MANAGED,
    CUSTOMERS,
    OWN,
    POLICY,
    block,
    old,
    resource,
    role,
)
from tests.support.rewriting import lay_out

CAP = block("terraform", 'required_version = "~> 1.5.0"')


def states(constructs):
    return [(each["state"], each["hold"] and each["hold"]["code"], each["risk"], each["line"]) for each in constructs]


def test_a_held_construct_in_full(audit, tmp_path):
    (found,) = audit({"versions.tf": CAP, "main.tf": old(AWS_MANAGED, 'users = ["Ana"]')})
    hold = found.pop("hold")
    assert (hold["code"], hold["option"]) == ("version-cap", "--fit-pins")
    assert (hold["cap"]["path"], hold["cap"]["constraint"]) == ("versions.tf", "~> 1.5.0")
    assert found.pop("reason").startswith("The policy is AWS-managed.")
    assert found == {
        "repository": tmp_path.name,
        "path": "main.tf",
        "line": 1,
        "address": "aws_iam_policy_attachment.old",
        "rule": "policy-attachment",
        "risk": "high",
        "cause": "aws-managed-policy",
        "policy_arn": "arn:aws:iam::aws:policy/SecurityAudit",
        "policies": ["arn:aws:iam::aws:policy/SecurityAudit"],
        "principals": [{"kind": "role", "name": "App"}, {"kind": "user", "name": "Ana"}],
        "others": [],
        "more_others": False,
        "fight": False,
        "state": "held",
        "module": None,
    }


def test_the_options_of_rewrite_apply(audit):
    files = {"main.tf": CAP + old(AWS_MANAGED), "skipped.tf": old(CUSTOMERS, label="b")}
    assert states(audit(files, "--ignore-pins", "--exclude=skipped.tf")) == [("automatic", None, "high", 4)]
    assert audit(files, "--skip=policy-attachment") == []


def test_json_syntax(audit):
    body = {"name": "x", "roles": ["App"], "policy_arn": AWS_MANAGED[1:-1]}
    files = {"main.tf.json": json.dumps({"resource": {"aws_iam_policy_attachment": {"old": body}}})}
    assert states(audit(files)) == [("held", "json", "high", 1)]


def test_a_generate_block(audit):
    unit = f'generate "iam" {{\n  path = "iam.tf"\n  contents = <<EOF\n{old(AWS_MANAGED)}EOF\n}}\n'
    assert states(audit({"terragrunt.hcl": unit})) == [("held", "generated", "high", 4)]


def test_an_opted_out_construct(audit):
    assert states(audit("# tfmigrate-iam: ignore\n" + old(AWS_MANAGED))) == [("ignored", None, "high", 2)]


@pytest.mark.parametrize(
    "files",
    [
        {"main.tf": old(AWS_MANAGED), "broken.tf": 'locals {\n  a = "\n'},
        {"main.tf": old(AWS_MANAGED), "broken.tf.json": "{"},
        {"main.tf": old(AWS_MANAGED) + 'resource "a" "b" {\n'},
        {"main.tf": old(AWS_MANAGED) + old("= =", label="broken")},
        {"main.tf": old(AWS_MANAGED) + ARN_VARIABLE * 2},
    ],
)
def test_a_module_with_an_error(audit, files):
    assert states(audit(files)) == [("error", None, "high", 1)]


def test_a_broken_terragrunt_unit(audit):
    unit = block("terraform", 'source = "../m"') + "inputs = {"
    assert states(audit({"unit/terragrunt.hcl": unit, "m/main.tf": old(AWS_MANAGED)})) == [("error", None, "high", 1)]


def test_a_construct_that_cannot_be_judged_hides_no_other(audit):
    chain = block("locals", *(f"l{n} = local.l{n + 1}" for n in range(2000)))
    found = audit({"main.tf": role("managed_policy_arns = []") + old("local.l0", roles="[]") + chain})
    assert [each["cause"] for each in found] == ["unreadable", "deprecated"]


def test_a_guard_is_no_construct(audit):
    assert audit(old(AWS_MANAGED, "count = 0", "lifecycle {\n prevent_destroy = true\n}")) == []


def test_worst_first(audit):
    found = audit(POLICY + old(OWN, label="a") + old("var.x", label="b") + old(AWS_MANAGED, label="c"))
    assert [each["risk"] for each in found] == ["high", "medium", "low"]


@pytest.mark.parametrize(
    ("roles", "shown"),
    [
        ("[aws_iam_role.app.name]", ["App"]),
        ('["${var.env}-Deploy"]', ["${var.env}-Deploy"]),
        ('["${var.team}-Deploy"]', ["Data-Deploy"]),
        ('[lower("AB"), upper("cd")]', ["CD", "ab"]),
        ('[for name in ["A", "B"] : "CI-${name}"]', ["CI-A", "CI-B"]),
        ("var.env", ["${var.env[*]}"]),
        ('split(",", var.env)', ['${split(",", var.env)}']),
    ],
)
def test_names_are_shown_in_their_real_case(audit, roles, shown):
    variables = block('variable "env"') + block('variable "team"', 'default = "Data"')
    (found,) = audit(variables + role() + POLICY + old(OWN, roles=roles))
    assert [each["name"] for each in found["principals"]] == shown
    assert (found["policies"], found["policy_arn"]) == (["Deploy"], None)


@pytest.mark.parametrize(
    "roles", ["[var.secret]", '["ci-${var.secret}"]', '[sensitive("hunter2")]', "[aws_iam_role.x.id]"]
)
@pytest.mark.parametrize("arn", ['"arn:aws:iam::aws:policy/${var.secret}"', "aws_iam_policy.x.arn"])
def test_a_name_that_is_marked_sensitive_is_not_shown(audit, roles, arn):
    code = block('variable "secret"', "sensitive = true", 'default = "hunter2"')
    code += resource("aws_iam_role", "x", "name = var.secret") + resource("aws_iam_policy", "x", "name = var.secret")
    (found,) = audit(code + old(arn, roles=roles))
    assert (found["policies"], found["policy_arn"]) == (["(sensitive)"], None)
    assert found["principals"] == [{"kind": "role", "name": "(sensitive)"}]


WITH_A_NEW_RULE = """
import tfmigrate_iam.rules as rules
from tfmigrate_iam.holds import Held

def migrate(construct):
    raise Held("invalid", "not yet")

rules.RULES += (rules.RULES[1]._replace(
    name="acl", title="acl is deprecated", resource_type="aws_s3_bucket", argument="acl", migrate=migrate
),)
from tfmigrate_iam.cli.main import main
main(["audit", "--format=json"])
"""


def test_a_new_rule_needs_no_registration(tmp_path):
    (tmp_path / "main.tf").write_text(resource("aws_s3_bucket", "logs", 'acl = "private"'))
    done = subprocess.run([sys.executable, "-c", WITH_A_NEW_RULE], cwd=tmp_path, capture_output=True, check=True)
    (found,) = json.loads(done.stdout)["constructs"]
    assert (found["rule"], found["reason"]) == ("acl", "acl is deprecated.")
    assert states([found]) == [("held", "invalid", "low", 2)]


WITH_WORKERS = """
import sys
from tfmigrate_iam import workers
workers._cores = lambda: int(sys.argv[1])
workers.CAN_FORK &= sys.argv[2] == "fork"
from tfmigrate_iam.cli.main import main
main(["audit", "--format=json"])
"""


def test_workers_find_the_same_however_they_start(tmp_path):
    attachment = resource("aws_iam_policy_attachment", "a", 'policy_arn = "arn:aws:iam::111111111111:policy/Deploy"')
    lay_out(tmp_path, {f"{number}/main.tf": attachment for number in range(13)} | {"0/broken.tf": "}"})
    serial, forked, spawned = (
        subprocess.run([sys.executable, "-c", WITH_WORKERS, *how], cwd=tmp_path, capture_output=True).stdout
        for how in (["1", "fork"], ["2", "fork"], ["2", "spawn"])
    )
    assert [each["cause"] for each in json.loads(serial)["constructs"]] == ["shared-policy"] * 13
    assert serial == forked == spawned
