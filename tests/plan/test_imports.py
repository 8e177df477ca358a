import pytest

from tests.support.plans import (
    AWAY,
    UNKNOWN,
    change,
    create,
    document,
    forget,
    guard,
    plan,
    refreshed,
    role,
    role_values,
    unchanged,
)
from tfmigrate_iam import hcl
from tfmigrate_iam.plan.blocks import Import, find_imports
from tfmigrate_iam.verify.model import PlanError

ARN = "arn:aws:iam::aws:policy/SecurityAudit"
READ = document("s3:GetObject")
ATTACH = create("aws_iam_role_policy_attachment.a", role="app", policy_arn=ARN)
INLINE = create("aws_iam_role_policy.a", role="app", name="own", policy=READ)
EXCLUSIVE = create("aws_iam_role_policies_exclusive.a", role_name="app", policy_names=["own"])
TWO_PROVIDERS = {"aws": {}, "aws.away": {"profile": {"constant_value": "away"}}}
APP = role("app", [ARN], {"own": READ})


def found(*changes, **options):
    result = find_imports(plan(*changes, **options))
    return [block.id for block in result.imports], [step.address for step in result.withheld]


def test_each_kind_of_id():
    assert found(APP, ATTACH, INLINE, EXCLUSIVE) == ([f"app/{ARN}", "app:own", "app"], [])


def test_a_different_document_is_imported_so_that_the_next_plan_shows_it():
    assert found(role("app", inline={"own": document("s3:*")}), INLINE) == (["app:own"], [])


def test_what_is_new_is_not_imported():
    assert found(role("app"), ATTACH, INLINE) == ([], [])
    assert found(create("aws_iam_role.app", name="app"), ATTACH, INLINE, EXCLUSIVE) == ([], [])
    assert found(APP, create("aws_iam_role_policy.a", role="app", name=UNKNOWN, policy=READ)) == ([], [])


def test_nor_what_a_namesake_in_another_account_holds():
    away = role("app", [ARN], account=AWAY, provider="aws.away")
    assert found(away, role("other"), ATTACH, providers=TWO_PROVIDERS) == ([], [])


def test_a_grant_whose_account_is_in_doubt_is_left_for_the_import_to_prove():
    old = forget("aws_iam_policy_attachment.old", policy_arn=ARN, roles=["app"])
    assert found(old, ATTACH, providers=TWO_PROVIDERS) == ([f"app/{ARN}"], [])


def test_so_is_one_that_may_be_a_boundary_or_that_follows_a_guard():
    assert found(refreshed(forget("aws_iam_policy_attachment.a", policy_arn=ARN, roles=["app"])), ATTACH)[0]
    assert found(ATTACH, blocks=[guard("aws_iam_policy_attachment.a")]) == ([f"app/{ARN}"], [])
    assert found(ATTACH) == ([], [])


@pytest.mark.parametrize("label", ["auditor", "b"])
def test_a_guard_stands_only_for_labels_that_start_with_its_own(label):
    new = create(f"aws_iam_role_policy_attachment.{label}", role="app", policy_arn=ARN)
    assert found(new, blocks=[guard("aws_iam_policy_attachment.audit")]) == ([], [])


def test_and_only_until_one_of_them_is_in_the_state():
    applied = unchanged('module.m["a"].aws_iam_user_policy_attachment.audit', user="bo", policy_arn=ARN)
    new = create('module.m["b"].aws_iam_user_policy_attachment.audit', user="ana", policy_arn=ARN)
    assert found(applied, new, blocks=[guard("module.m.aws_iam_policy_attachment.audit")]) == ([], [])


def test_an_engine_without_import_blocks_gets_the_command():
    result = find_imports(plan(APP, INLINE, terraform_version="1.4.7"))
    assert not result.imports
    assert result.withheld[0].command == ("import", "aws_iam_role_policy.a", "app:own")


def test_the_exclusive_set_of_a_role_from_outside_the_configuration():
    assert found(EXCLUSIVE) == (["app"], [])


def test_nothing_is_imported_for_a_role_that_is_replaced():
    values = role_values("app", [ARN])
    replaced = change("aws_iam_role.app", "delete create", values, values)
    assert found(replaced, ATTACH, EXCLUSIVE) == ([], [ATTACH["address"], EXCLUSIVE["address"]])


def test_nor_a_grant_that_the_same_plan_revokes():
    old = change("aws_iam_policy_attachment.old", "delete", {"policy_arn": ARN, "roles": ["app"]})
    assert found(APP, old, ATTACH) == ([], [ATTACH["address"]])


def test_a_sensitive_id_is_withheld():
    assert found(role("app", [ARN], sensitive={"name": True}), ATTACH) == ([], [ATTACH["address"]])


def test_a_sensitive_document_does_not_make_its_name_sensitive():
    assert found(role("app", inline={"own": READ}, sensitive={"inline_policy": True}), INLINE) == (["app:own"], [])


def test_nor_does_publishing_a_name_in_a_parameter():
    parameter = unchanged("aws_ssm_parameter.a", value="app", sensitive={"value": True})
    assert found(APP, parameter, INLINE) == (["app:own"], [])


def test_a_plan_that_failed_is_refused():
    with pytest.raises(PlanError, match="failed"):
        found(APP, ATTACH, errored=True)


def test_an_id_stays_text():
    block = hcl.format_code(Import("aws_iam_role_policy.a", 'a"\n${b}').block + "\n")
    assert block == 'import {\n  to = aws_iam_role_policy.a\n  id = "a\\"\\n$${b}"\n}\n'
    assert hcl.parse(block).code == block


@pytest.mark.parametrize("address", ['a.b["${file("x")}"]', 'a.b\n}\nresource "c" "d" {', "a.b[c]", 'a.b["\x1b"]', "a"])
def test_an_address_that_terraform_would_not_write_is_refused(address):
    with pytest.raises(PlanError, match=r"resource_changes\[1\] has no valid address"):
        found(APP, ATTACH | {"address": address, "provider": None})


class TestHandOver:
    LATE_READ = change("aws_region.current", "read") | {"mode": "data"}

    def moves(self, *modules, late_read=True, **options):
        changes = [self.LATE_READ] if late_read else []
        for module in modules:
            changes += [forget(f"{module}aws_iam_policy_attachment.old[{index}]", policy_arn=ARN) for index in (0, 1)]
            changes.append(unchanged(f"{module}aws_iam_user.a", name="a"))
        return find_imports(plan(*changes, **options))

    def test_each_instance_of_a_module_gets_a_move_to_an_address_of_its_own(self):
        modules = ['module.m["a b"].', 'module.m["a_b"].', 'module.m["é"].module.n[0].', "module.m_a_b."]
        moves = self.moves("", *modules).moves
        assert [move.source for move in moves] == [f"{module}aws_iam_policy_attachment.old" for module in modules]
        assert len({move.target for move in moves}) == len(modules)
        for move in moves:
            hcl.validate(f"{move.moved_block}\n{move.removed_block}\n")

    def test_none_where_nothing_is_read_late(self):
        assert self.moves("module.m.", late_read=False).moves == []

    def test_none_out_of_a_module_that_is_no_longer_called(self):
        gone = forget("module.m.aws_iam_policy_attachment.old", policy_arn=ARN)
        assert find_imports(plan(self.LATE_READ, gone)).moves == []

    def test_a_sensitive_key_is_withheld(self):
        result = self.moves('module.m["orion"].', secrets={"name": "orion"})
        assert (result.moves, len(result.withheld), "orion" in repr(result)) == ([], 1, False)
