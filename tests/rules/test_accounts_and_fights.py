"""Whose grant is this, in which account, and who else wants its policy."""

import json

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, held_codes, new_code, outcome_of, run
from tests.support.snippets import AUDIT

ROLE = 'resource "aws_iam_role" "app" {\n  name = "app"\n  managed_policy_arns = []\n}\n'
ELSEWHERE = 'provider "aws" {\n  alias = "b"\n  assume_role { role_arn = "arn:other" }\n}\n'
OTHER_REGION = 'provider "aws" {\n  alias = "b"\n  region = "eu-west-1"\n}\n'


def grant(role, provider="aws"):
    arguments = f'provider = {provider}\nrole = {role}\npolicy_arn = "arn:admin"'
    return f'resource "aws_iam_role_policy_attachment" "admin" {{\n{arguments}\n}}\n'


def twin(name, more=""):
    return f'resource "aws_iam_role" "twin" {{\n  provider = aws.b\n  name = {name}\n  {more}\n}}\n'


@pytest.mark.parametrize("role", ["aws_iam_role.app.name", '"app"'])
def test_a_grant_through_another_provider(tmp_path, role):
    code = PROVIDER + ROLE + grant(role, "aws.b")
    assert "admin.policy_arn" in new_code(tmp_path / "same account", {"main.tf": code + OTHER_REGION})
    assert "policy_arns = []" in new_code(tmp_path / "a twin's", {"main.tf": code + ELSEWHERE + twin(role)})
    assert held_codes(tmp_path / "not shown", {"main.tf": code + ELSEWHERE}) == ["outside-grant"]


def test_a_role_that_borrows_its_name_gets_the_grants_of_its_own_account(tmp_path):
    code = PROVIDER + ELSEWHERE + ROLE + twin("aws_iam_role.app.name", "managed_policy_arns = []")
    result = new_code(tmp_path, {"main.tf": code + grant("aws_iam_role.app.name", "aws.b")})
    assert "aws_iam_role.app.id policy_arns = []" in result
    assert "aws_iam_role.twin.id policy_arns = [aws_iam_role_policy_attachment.admin.policy_arn]" in result


@pytest.mark.parametrize("passed", [OTHER_REGION, ELSEWHERE])
def test_the_next_caller_may_pass_providers_of_two_accounts(tmp_path, passed):
    call = 'module "m" {\n  source = "./m"\n  providers = { aws = aws, aws.second = aws.b }\n}\n'
    files = {"main.tf": PROVIDER + passed + call, "m/main.tf": ROLE + grant("aws_iam_role.app.id", "aws.second")}
    assert held_codes(tmp_path, files) == ["outside-grant"]


def test_a_provider_for_each_key(tmp_path):
    code = """
        provider "aws" {}
        variable "accounts" { type = map(list(string)) }
        resource "aws_iam_role" "ci" {
          for_each            = var.accounts
          provider            = aws.account[each.key]
          name                = "ci"
          managed_policy_arns = each.value
        }
    """
    result = new_code(tmp_path, {"main.tf": code})
    assert "provider = role_key" in result
    assert "provider = aws.account[each.value.provider]" in result
    # The role of the account `prod` must not list the grants of its namesake in `prod/eu`.
    assert '"${urlencode(role_key)}/${arn}" =>' in result
    assert 'if startswith(key, "${urlencode(each.key)}/")' in result


def test_an_optional_grant_with_a_provider_for_each_key(tmp_path):
    code = """
        provider "aws" {}
        variable "audited" { type = map(bool) }
        resource "aws_iam_role" "ci" {
          for_each            = var.audited
          provider            = aws.account[each.key]
          name                = "ci"
          managed_policy_arns = each.value ? ["arn:audit"] : []
        }
    """
    assert "if key == each.key && " in new_code(tmp_path, {"main.tf": code})


@pytest.mark.parametrize(
    ("name", "other", "expected"),
    [
        ('"${var.stage}-app"', '"${var.stage}-app"', ["outside-grant"]),
        ('"${var.stage}-app"', '"prod-app"', ["outside-grant"]),
        ('format("%s-app", var.stage)', '"${var.stage}-app"', ["outside-grant"]),
        ('"${var.stage}-app"', '"${var.stage}-job"', []),
        ('"${var.stage}-app"', "var.stage", []),
    ],
)
def test_a_templated_name_in_another_module(tmp_path, name, other, expected):
    stage = 'variable "stage" {}\n'
    call = 'module "m" {\n  source = "./m"\n  stage = var.stage\n}\n'
    files = {
        "main.tf": PROVIDER + stage + call + ROLE.replace('= "app"', f"= {name}"),
        "m/main.tf": stage + grant(other),
    }
    assert held_codes(tmp_path, files) == expected


def fights(tmp_path, files):
    """How many constructs are in a fight, on which `audit` and `rewrite` must agree."""
    outcome = outcome_of(tmp_path, files)
    noted = sorted(note.about.split()[0] for note in outcome.notes if note.kind == "fight")
    found = json.loads(run("audit", "--format", "json", tmp_path).stdout)["constructs"]
    assert sorted(construct["address"] for construct in found if construct["fight"]) == noted
    assert any(not migration.imported for migration in outcome.migrations) or not noted
    return len(noted)


OTHER = ATTACHMENT.replace('"audit"', '"other"').replace("ana", "bo")
FOR_ANY_USER = 'variable "user" {}\n' + ATTACHMENT.replace('"ana"', "var.user")
ON = 'variable "on" { type = bool }\n'
IN_ANY_PARTITION = 'data "aws_partition" "p" {}\n' + OTHER.replace("arn:aws", "arn:${data.aws_partition.p.id}")
CALL = 'module "{0}" {{\n  source = "./m"\n  user = "{0}"\n  arn = "{1}"\n}}\n'
CALLED = 'variable "user" {}\nvariable "arn" {}\n' + ATTACHMENT.replace('"ana"', "var.user").replace(
    f'"{AUDIT}"', "var.arn"
)


def when(condition, block):
    return block.replace("{", f"{{\n  count = {condition} ? 1 : 0", 1)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/main.tf": PROVIDER + ATTACHMENT}, 0),
        ({"a/main.tf": PROVIDER + ATTACHMENT + OTHER}, 2),
        ({"a/main.tf": PROVIDER + ATTACHMENT + OTHER.replace("SecurityAudit", "ReadOnlyAccess")}, 0),
        ({"a/main.tf": PROVIDER + ELSEWHERE + ATTACHMENT + OTHER.replace("{", "{\n  provider = aws.b")}, 0),
        ({"dev/main.tf": PROVIDER + ATTACHMENT, "prod/main.tf": PROVIDER + IN_ANY_PARTITION}, 2),
        ({"a/main.tf": PROVIDER + ATTACHMENT, "a/dev.tfvars": "", "a/prod.tfvars": ""}, 0),
        ({"a/main.tf": PROVIDER + FOR_ANY_USER, "a/dev.tfvars": "", "a/prod.tfvars": ""}, 1),
        ({"dev/main.tf": PROVIDER + ATTACHMENT, "prod/main.tf": PROVIDER + ATTACHMENT}, 0),
        ({"a/main.tf": PROVIDER + ATTACHMENT, "examples/b/main.tf": PROVIDER + OTHER}, 0),
        ({"a/main.tf": PROVIDER + ON + when("var.on", ATTACHMENT) + when("!var.on", OTHER)}, 0),
        ({"a/main.tf": PROVIDER + ON + when("var.on", ATTACHMENT) + when("var.on", OTHER)}, 2),
        ({"a/main.tf": PROVIDER + ATTACHMENT + OTHER.replace("{", "{\n  count = 0", 1)}, 0),
        ({"a/main.tf": PROVIDER + ATTACHMENT.replace('"ana"', "terraform.workspace")}, 1),
        ({"a/main.tf": PROVIDER + ATTACHMENT.replace('["ana"]', '["u${count.index}"]\n  count = 2')}, 1),
        ({"a/main.tf": PROVIDER + ATTACHMENT + ROLE.replace("[]", f'["{AUDIT}"]')}, 2),
        ({"main.tf": PROVIDER + CALL.format("a", AUDIT) + CALL.format("b", AUDIT), "m/main.tf": CALLED}, 1),
        ({"main.tf": PROVIDER + CALL.format("a", AUDIT) + CALL.format("b", "arn:x/y"), "m/main.tf": CALLED}, 0),
    ],
)
def test_grants_that_a_fight_may_have_taken_adopt(tmp_path, files, expected):
    assert fights(tmp_path, files) == expected


def test_a_grant_that_the_roles_own_argument_revokes_now_and_then_is_imported(tmp_path):
    attachment = ATTACHMENT.replace('users      = ["ana"]', "roles = [aws_iam_role.app.name]")
    outcome = outcome_of(tmp_path, {"main.tf": PROVIDER + ROLE + attachment})
    assert outcome.may_change_permissions
    assert [migration.imported for migration in outcome.migrations] == [True, True]


def test_a_fight_between_the_last_of_many_calls(tmp_path):
    calls = "".join(CALL.format(f"m{number}", f"arn:p/{min(number, 300)}") for number in range(302))
    assert fights(tmp_path, {"main.tf": PROVIDER + calls, "m/main.tf": CALLED}) == 1


@pytest.mark.parametrize(("last_stage", "expected"), [(19, 1), (20, 0)])
def test_a_fight_after_many_calls_that_exclude_each_other(tmp_path, last_stage, expected):
    stages = enumerate([*range(20), last_stage])
    calls = "".join(when(f'var.stage == "s{stage}"', CALL.format(f"m{number}", AUDIT)) for number, stage in stages)
    root = PROVIDER + 'variable "stage" {}\n' + calls.replace('user = "m', 'user = "${var.stage}-m')
    assert fights(tmp_path, {"main.tf": root, "m/main.tf": CALLED}) == expected


def test_roots_that_each_make_their_own_policy_do_not_fight(tmp_path):
    code = (
        PROVIDER
        + 'resource "aws_iam_policy" "p" { name = "p" }\n'
        + ATTACHMENT.replace(f'"{AUDIT}"', "aws_iam_policy.p.arn")
    )
    assert fights(tmp_path, {"dev/main.tf": code, "prod/main.tf": code}) == 0


@pytest.mark.parametrize(
    ("collection", "user", "arn", "expected"),
    [
        ('{ ana = "arn:p/A", bo = "arn:p/A" }', "each.key", "each.value", 1),
        ('{ ana = "arn:p/A", bo = "arn:p/B" }', "each.key", "each.value", 0),
        ("local.pairs", "each.value[0]", "each.value[1]", 1),
        ("local.pairs", "each.value[0]", "aws_iam_policy.own[each.key].arn", 0),
        ("aws_iam_policy.own", "each.key", "each.value.arn", 0),
    ],
)
def test_instances_that_repeat_a_policy_fight(tmp_path, collection, user, arn, expected):
    code = f"""
        provider "aws" {{}}
        variable "users" {{}}
        locals {{ pairs = {{ for pair in setproduct(var.users, ["arn:p/A"]) : join("-", pair) => pair }} }}
        resource "aws_iam_policy" "own" {{ for_each = toset(["ana", "bo"]) }}
        resource "aws_iam_policy_attachment" "each" {{
          for_each   = {collection}
          users      = [{user}]
          policy_arn = {arn}
        }}
    """
    assert fights(tmp_path, {"main.tf": code}) == expected


@pytest.mark.parametrize(
    ("arn", "settings", "expected"),
    [
        ("var.arn", "stage = 1", 1),
        ("var.arn", 'arn = "arn:p/B"', 0),
        ("var.arn", 'topic_arn = "arn:t" # arn', 1),
        ("each.key\n  for_each = toset(local.two)", "", 1),
    ],
)
def test_environments_fight_over_what_no_variable_file_changes(tmp_path, arn, settings, expected):
    context = 'variable "arn" { default = "arn:p/A" }\nlocals { two = ["arn:p/A", "arn:p/B"] }\n'
    code = PROVIDER + context + FOR_ANY_USER.replace(f'"{AUDIT}"', arn)
    assert fights(tmp_path, {"main.tf": code, "dev.tfvars": "", "prod.tfvars": settings}) == expected


def test_an_arn_made_by_join_is_recognised(tmp_path):
    joined = OTHER.replace(f'"{AUDIT}"', 'join("/", ["arn:aws:iam::aws:policy", "SecurityAudit"])')
    assert fights(tmp_path, {"main.tf": PROVIDER + ATTACHMENT + joined}) == 2


def test_a_role_named_by_a_bare_key_is_held_for_a_grant_elsewhere_only_if_it_is_to_be_exclusive(tmp_path):
    role = ROLE.replace('"app"\n', "each.key\n  for_each = { app = 1 }\n").replace("[]", f'["{AUDIT}"]')
    files = {"main.tf": PROVIDER + role + 'module "m" { source = "./m" }\n', "m/main.tf": grant('"app"')}
    assert held_codes(tmp_path / "exclusive", files) == ["outside-grant"]
    assert held_codes(tmp_path / "not", files, exclusive=False) == []


@pytest.mark.parametrize(
    "roles", ['[var.on ? aws_iam_role.app.name : ""]', "[aws_iam_role.app.name]\nlifecycle { ignore_changes = all }"]
)
def test_an_old_attachment_is_listed_only_while_it_has_the_role(tmp_path, roles):
    old = ATTACHMENT.replace('users      = ["ana"]', f"roles = {roles}")
    files = {"main.tf": PROVIDER + 'variable "on" {}\n' + ROLE + old}
    assert "if contains(coalesce(grant.roles, [])" in new_code(tmp_path, files, rule_names=("managed-policy-arns",))


CREATED = 'resource "aws_iam_policy" "own" {\n  name   = "Deploy"\n  policy = "{}"\n}\n'
BY_ARN, BY_REFERENCE = '"arn:aws:iam::111111111111:policy/team/deploy"', "aws_iam_policy.own.arn"


@pytest.mark.parametrize(("own", "other"), [(BY_ARN, BY_REFERENCE), (BY_REFERENCE, BY_ARN)])
def test_a_policy_is_the_same_by_its_arn_and_by_its_resource(tmp_path, own, other):
    attachment = ATTACHMENT.replace(f'"{AUDIT}"', own)
    standalone = f'resource "aws_iam_user_policy_attachment" "bo" {{\n  user = "bo"\n  policy_arn = {other}\n}}\n'
    beside = outcome_of(tmp_path / "beside", {"main.tf": PROVIDER + CREATED + attachment + standalone})
    assert [note.kind for note in beside.notes] == ["fight"]
    rival = OTHER.replace(f'"{AUDIT}"', other)
    assert fights(tmp_path / "rivals", {"main.tf": PROVIDER + CREATED + attachment + rival}) == 2
    twin_grant = standalone.replace('user = "bo"', 'user = "ana"')
    assert held_codes(tmp_path / "twins", {"main.tf": PROVIDER + CREATED + attachment + twin_grant}) == ["shared-grant"]
