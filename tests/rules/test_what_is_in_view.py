"""Today's values and callers are not all there are, and a block is never judged without its overrides."""

import pytest

from tests.support.rewriting import PROVIDER, held_codes, new_code, outcome_of, run
from tests.support.snippets import AUDIT, XRAY, Code, block, resource

OWN_POLICY = Code("aws_iam_policy.own.arn")


def role(*nested, label="app", **arguments):
    return resource(f"aws_iam_role.{label}", *nested, **{"name": label} | arguments)


def attached(role_name, arn=AUDIT):
    return resource("aws_iam_role_policy_attachment.extra", role=role_name, policy_arn=arn)


def attachment(users, **more):
    return resource("aws_iam_policy_attachment.audit", name="audit", users=Code(users), policy_arn=AUDIT, **more)


def called(module, **arguments):
    variables = "".join(block(f'variable "{name}"') for name in arguments)
    return {"main.tf": PROVIDER + block('module "m"', source="./m", **arguments), "m/main.tf": variables + module}


def notes(tmp_path, files, kind):
    return [note.about for note in outcome_of(tmp_path, files).notes if note.kind == kind]


@pytest.mark.parametrize(
    ("granted_to", "listed"), [("app", "[]"), ("renamed", "[aws_iam_role_policy_attachment.extra")]
)
def test_a_role_has_the_name_that_its_override_gives_it(tmp_path, granted_to, listed):
    files = {
        "main.tf": PROVIDER + role(managed_policy_arns=[]) + attached(granted_to),
        "override.tf": resource("aws_iam_role.app", name="renamed"),
    }
    assert f"policy_arns = {listed}" in new_code(tmp_path, files)


def test_a_grant_has_the_role_that_its_override_gives_it(tmp_path):
    files = {
        "main.tf": PROVIDER + role(managed_policy_arns=[]) + attached(Code("aws_iam_role.app.name")),
        "override.tf": resource("aws_iam_role_policy_attachment.extra", role="other"),
    }
    assert "policy_arns = []" in new_code(tmp_path, files)


def test_arguments_that_are_equal_today_are_compared_in_each_plan(tmp_path):
    module = role(name=Code("var.own"), managed_policy_arns=[]) + attached(Code("var.admin"))
    assert "if grant.role == aws_iam_role.app.id" in new_code(tmp_path, called(module, own="app", admin="app"))


@pytest.mark.parametrize("second", ["local.second", '"bo"'])
def test_a_local_may_come_to_hold_the_other_value(tmp_path, second):
    code = PROVIDER + block("locals", first="ana", second="bo") + attachment(f"[local.first, {second}]")
    assert f"for_each = toset([local.first, {second}])" in new_code(tmp_path, {"main.tf": code})


def test_a_count_from_a_local_may_grow(tmp_path):
    code = PROVIDER + block("locals", copies=1) + role(count=Code("local.copies"), managed_policy_arns=[XRAY])
    assert "aws_iam_role.app[count.index].id" in new_code(tmp_path, {"main.tf": code})


def test_a_count_of_nested_switches_stays_a_switch(tmp_path):
    code = PROVIDER + role(count=Code("var.on ? (var.reuse ? 0 : 1) : 0"), managed_policy_arns=[XRAY])
    assert "aws_iam_role.app[0].id" in new_code(tmp_path, {"main.tf": code})


def test_the_next_caller_may_pass_an_arn_that_no_plan_knows(tmp_path):
    result = new_code(tmp_path, called(role(managed_policy_arns=Code("var.arns")), arns=[XRAY]))
    assert "policy_arns = compact(var.arns)" in result
    assert "for_each" not in result


@pytest.mark.parametrize(
    ("module", "about"),
    [
        (attachment("var.given"), "aws_iam_policy_attachment.audit (for `var.given`)"),
        (role(managed_policy_arns=Code("var.given")), "aws_iam_role.app (for `var.given != null`)"),
    ],
)
def test_what_callers_must_now_know_is_a_breaking_change_whoever_calls_today(tmp_path, module, about):
    assert notes(tmp_path, called(module, given=["known"]), "breaking-change") == [about]


CREATE_FIRST = block("lifecycle", create_before_destroy=True)


@pytest.mark.parametrize(
    "around",
    [
        resource("aws_iam_policy.own", CREATE_FIRST),
        resource("aws_iam_policy.own") + resource("terraform_data.user", CREATE_FIRST, input=OWN_POLICY),
    ],
)
def test_a_policy_that_is_created_first_gets_no_attachment_that_lets_go_first(tmp_path, around):
    files = {"main.tf": PROVIDER + around + role(managed_policy_arns=Code(f"[{OWN_POLICY}]"))}
    assert f"policy_arns = [{OWN_POLICY}]" in new_code(tmp_path, files)
    assert held_codes(tmp_path, files, exclusive=False) == ["side-effects"]


@pytest.mark.parametrize(
    ("trigger", "held"),
    [("aws_iam_role.app", ["referenced"]), ("aws_iam_role.app.id", [])],
)
def test_a_role_whose_policies_trigger_a_replacement(tmp_path, trigger, held):
    triggered = resource("terraform_data.restart", block("lifecycle", replace_triggered_by=Code(f"[{trigger}]")))
    assert held_codes(tmp_path, {"main.tf": PROVIDER + role(managed_policy_arns=[XRAY]) + triggered}) == held


@pytest.mark.parametrize("code", [role(account="1", managed_policy_arns=[XRAY]), attachment('["ana"]', account="1")])
def test_an_argument_that_we_do_not_know_may_choose_the_account(tmp_path, code):
    (hold,) = outcome_of(tmp_path, {"main.tf": PROVIDER + code}).holds
    assert (hold.code, "`account`" in hold.reason) == ("invalid", True)


def test_a_role_that_lists_a_grants_policy_by_default_is_in_no_fight(tmp_path):
    variables = block('variable "listed"', default=AUDIT) + block('variable "attached"', default=AUDIT)
    code = role(managed_policy_arns=Code("[var.listed]")) + attached("app", Code("var.attached"))
    assert notes(tmp_path, {"main.tf": PROVIDER + variables + code}, "fight") == []


def test_a_fight_between_roots_is_not_claimed_for_certain(tmp_path):
    files = {"a/main.tf": PROVIDER + attachment('["ana"]'), "b/main.tf": PROVIDER + attachment('["bo"]')}
    assert notes(tmp_path, files, "fight")[0].endswith("in b/main.tf, if they share an account)")
    assert "! Permissions may come back. If they are in one account," in run("rewrite", "--check", str(tmp_path)).output
