import pytest

from tests.support.plans import AWAY, UNKNOWN, change, create, document, forget, plan, role, unchanged
from tfmigrate_iam.plan.blocks import find_forgets, roles_in_doubt
from tfmigrate_iam.verify.judge import verify_plan

ARN = "arn:aws:iam::aws:policy/SecurityAudit"
READ = document("s3:GetObject")
RECENT = {"terraform_version": "1.15.5"}


def destroy(address, provider=None, **values):
    return change(address, "delete", values, provider=provider)


def attachment(address, user="ana", action=create, **options):
    return action(address, user=user, policy_arn=ARN, **options)


OLD = destroy("module.m.aws_iam_policy_attachment.old[0]", policy_arn=ARN, users=["ana", "bo"])
NEW = attachment("module.m.aws_iam_user_policy_attachment.new")
INLINE = destroy("aws_iam_role_policy.read", role="app", name="read", policy=READ)
EXCLUSIVE = destroy("aws_iam_role_policies_exclusive.app", role_name="app", policy_names=["read"])
APP = role("app", [ARN], {"read": READ})


def mended(*changes, **options):
    found, _ = find_forgets(plan(*changes, **RECENT | options))
    return found.removed, [move.source for move in found.moves]


def test_a_resource_whose_grant_is_taken_over_is_forgotten_and_what_it_leaves_is_named():
    found, expected = find_forgets(plan(OLD, NEW, **RECENT))
    assert found.removed == ["module.m.aws_iam_policy_attachment.old"]
    left = [finding for finding in verify_plan(expected).findings if finding.address == OLD["address"]]
    assert [finding.principal.name for finding in left] == ["bo"]


@pytest.mark.parametrize(
    "others",
    [
        [],
        [attachment("aws_iam_user_policy_attachment.new", "cy")],
        [attachment("aws_iam_user_policy_attachment.new", UNKNOWN)],
        [unchanged("aws_iam_user_policy_attachments_exclusive.a", user_name="ana", policy_arns=[])],
    ],
)
def test_a_grant_that_really_goes_is_left_to_be_destroyed(others):
    assert mended(OLD, *others) == ([], [])


def test_a_list_of_names_takes_over_no_inline_policy():
    names = unchanged("aws_iam_role_policies_exclusive.a", role_name="app", policy_names=["read"])
    assert mended(INLINE, names) == ([], [])


def test_nor_does_a_namesake_that_may_be_in_another_account():
    providers = {"aws": {}, "aws.away": {"profile": {"constant_value": "away"}}}
    away = attachment("aws_iam_user_policy_attachment.away", action=unchanged, provider="aws.away")
    assert mended(OLD, away, role("other", account=AWAY, provider="aws.away"), providers=providers) == ([], [])


def test_instances_are_moved_where_a_removed_block_would_take_too_much_or_be_an_error():
    first, second = (
        attachment(f"aws_iam_user_policy_attachment.old[{n}]", u, destroy) for n, u in enumerate(["ana", "bo"])
    )
    assert mended(first, second, NEW) == ([], [first["address"]])
    assert mended(first, attachment('aws_iam_user_policy_attachment.old["ana"]')) == ([], [first["address"]])


@pytest.mark.parametrize(
    ("configured", "expected"),
    [
        ([{"name": "read", "policy": READ}], [INLINE["address"], EXCLUSIVE["address"]]),
        ([{"name": "other", "policy": READ}], [EXCLUSIVE["address"]]),
        (UNKNOWN, []),
    ],
)
def test_a_role_takes_over_only_what_the_engine_says_that_it_lists(configured, expected):
    first = plan(APP, INLINE, EXCLUSIVE, **RECENT)
    assert (roles_in_doubt(first), find_forgets(first)[0].removed) == (["aws_iam_role.app"], [])
    (replaced,) = plan(create("aws_iam_role.app", name=UNKNOWN, inline_policy=configured)).changes
    first.changes[0] = first.changes[0]._replace(configured=replaced.after)
    assert find_forgets(first)[0].removed == expected


def test_a_migration_leaves_no_role_in_doubt():
    old = forget("aws_iam_policy_attachment.old", policy_arn=ARN, roles=["app"])
    listing = APP | {"block": {"expressions": {"managed_policy_arns": {}}}}
    assert (
        roles_in_doubt(plan(listing, old, create("aws_iam_role_policy_attachment.a", role="app", policy_arn=ARN))) == []
    )


@pytest.mark.parametrize(("version", "registry"), [("1.5.7", "terraform.io"), ("1.9.1", "opentofu.org")])
def test_an_engine_that_cannot_forget_gets_the_command(version, registry):
    old = OLD | {"provider_name": f"registry.{registry}/hashicorp/aws"}
    found, _ = find_forgets(plan(old, NEW, terraform_version=version))
    assert (found.removed, [step.command for step in found.withheld]) == ([], [("state", "rm", OLD["address"])])


def test_a_sensitive_key_gets_no_block():
    old = attachment('aws_iam_user_policy_attachment.old["orion"]', action=destroy, provider="aws")
    found, _ = find_forgets(plan(old, NEW, secrets={"name": "orion"}, **RECENT))
    assert (found.moves, len(found.withheld), "orion" in repr(found.withheld)) == ([], 1, False)
