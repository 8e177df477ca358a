import pytest

from tests.support.plans import (
    AWAY,
    HOME,
    UNKNOWN,
    change,
    create,
    document,
    forget,
    plan,
    role,
    role_values,
    unchanged,
)
from tfmigrate_iam.plan.verify import verify_plan

ARN = "arn:aws:iam::aws:policy/SecurityAudit"
READ, WRITE = document("s3:GetObject"), document("s3:PutObject")
TWO_PROVIDERS = {"aws": {}, "aws.away": {}}
REPEATED = {"aws": {"profile": {"references": ["each.key"]}}}


def effects(*changes, **options):
    return [(finding.effect, finding.policy) for finding in verify_plan(plan(*changes, **options)).findings]


def attach(name="app", arn=ARN, address="aws_iam_role_policy_attachment.new", **options):
    return create(address, role=name, policy_arn=arn, **options)


def old_attachment(**principals):
    return forget("aws_iam_policy_attachment.old", **{"policy_arn": ARN} | principals)


class TestAdoption:
    def test_names_match_in_any_case(self):
        assert effects(role("App", [ARN]), attach("app")) == []

    def test_a_user_is_not_the_role_of_that_name(self):
        assert effects(role("app", [ARN]), create("aws_iam_user_policy_attachment.a", user="app", policy_arn=ARN)) == [
            ("grant", ARN)
        ]

    def test_with_no_evidence_it_is_a_grant(self):
        assert effects(attach()) == [("grant", ARN)]

    def test_a_refreshed_role_outweighs_a_forgotten_attachment(self):
        assert effects(role("app"), old_attachment(roles=["app"]), attach()) == [("grant", ARN)]

    def test_a_refreshed_attachment_outweighs_a_forgotten_one(self):
        other = unchanged("aws_iam_policy_attachment.other", policy_arn=ARN, roles=["else"])
        assert effects(other, old_attachment(roles=["app"]), attach()) == [("grant", ARN)]

    def test_evidence_that_was_not_refreshed_is_named(self):
        verdict = verify_plan(plan(old_attachment(roles=["app"]), attach()))
        assert (verdict.safe, verdict.unrefreshed) == (True, ["aws_iam_role_policy_attachment.new"])

    def test_opentofu_refreshes_what_it_forgets(self):
        forgotten = old_attachment(roles=["app"]) | {"provider_name": "registry.opentofu.org/hashicorp/aws"}
        assert verify_plan(plan(forgotten, attach())) == ([], [], [])

    @pytest.mark.parametrize(("policy", "expected"), [(READ, []), (WRITE, ["change"]), (UNKNOWN, ["unknown"])])
    def test_an_inline_policy_must_mean_the_same(self, policy, expected):
        new = create("aws_iam_role_policy.new", role="app", name="p", policy=policy)
        assert [effect for effect, _ in effects(role("app", inline={"p": READ}), new)] == expected

    def test_a_name_without_its_document_proves_too_little(self):
        names = unchanged("aws_iam_user_policies_exclusive.a", user_name="ana", policy_names=["p"])
        assert effects(names, create("aws_iam_user_policy.a", user="ana", name="p", policy=READ)) == [("unknown", "p")]

    def test_going_back_with_removed_blocks_is_safe(self):
        forgotten = forget("aws_iam_role_policy_attachment.new", role="app", policy_arn=ARN)
        old = create("aws_iam_policy_attachment.old", policy_arn=ARN, roles=["app", ""], users=None)
        assert effects(role("app", [ARN]), forgotten, old) == []


class TestExclusive:
    def exclusive(self, arns, name="app"):
        return create("aws_iam_role_policy_attachments_exclusive.a", role_name=name, policy_arns=arns)

    def test_a_role_that_the_plan_does_not_show(self):
        assert effects(old_attachment(roles=["app"]), self.exclusive([ARN])) == [("unknown", None)]

    def test_a_forgotten_role_may_have_gained_policies(self):
        assert effects(forget("aws_iam_role.app", **role_values("app")), self.exclusive([])) == [("unknown", None)]

    def test_what_a_sibling_shows_is_revoked_even_if_the_role_is_not_shown(self):
        sibling = unchanged("aws_iam_role_policy_attachment.a", role="app", policy_arn=ARN)
        assert effects(sibling, self.exclusive([])) == [("revoke", ARN), ("unknown", None)]

    @pytest.mark.parametrize("arns", [UNKNOWN, [UNKNOWN], [ARN, UNKNOWN]])
    def test_an_unknown_list(self, arns):
        assert effects(role("app", [ARN]), self.exclusive(arns)) == [("unknown", None)]

    def test_an_unknown_role_with_an_empty_list(self):
        assert effects(self.exclusive([], UNKNOWN)) == [("unknown", None)]

    def test_destroying_one_revokes_nothing_but_is_a_destroy(self):
        before = {"role_name": "app", "policy_arns": [ARN]}
        assert effects(change("aws_iam_role_policy_attachments_exclusive.a", "delete", before)) == [("destroy", None)]


class TestActions:
    @pytest.mark.parametrize("actions", ["delete create", "create delete"])
    def test_a_replaced_grant_is_revoked(self, actions):
        values = {"role": "app", "policy_arn": ARN}
        assert effects(change("aws_iam_role_policy_attachment.a", actions, values, values)) == [("revoke", ARN)]

    def test_a_deposed_object_revokes_what_its_successor_holds(self):
        values = {"role": "app", "policy_arn": ARN}
        deposed = change("aws_iam_role_policy_attachment.a", "delete", values, deposed="00000001")
        (finding,) = verify_plan(plan(unchanged("aws_iam_role_policy_attachment.a", **values), deposed)).findings
        assert (finding.effect, "deposed" in finding.reason) == ("revoke", True)

    def test_a_destroyed_role_loses_everything(self):
        gone = change("aws_iam_role.app", "delete", role_values("app", [ARN], {"p": READ}))
        assert effects(gone) == [("revoke", ARN), ("revoke", "p"), ("destroy", None)]

    def test_a_new_role(self):
        new = create("aws_iam_role.app", name="app", managed_policy_arns=[ARN], inline_policy=UNKNOWN)
        assert effects(new) == [("grant", None), ("grant", ARN)]

    @pytest.mark.parametrize(
        ("after", "expected"),
        [
            ({"tags": {"a": "b"}}, []),
            ({"inline_policy": [{"name": "", "policy": ""}]}, [("revoke", "p")]),
            ({"inline_policy": [{"name": "p", "policy": WRITE}]}, [("change", "p")]),
            ({"inline_policy": [{"name": "p", "policy": UNKNOWN}]}, [("unknown", "p")]),
            ({"inline_policy": [{"name": "p", "policy": f" {READ}"}]}, []),
            ({"managed_policy_arns": []}, [("revoke", ARN)]),
            ({"managed_policy_arns": [ARN, "arn:b"]}, [("grant", "arn:b")]),
            ({"assume_role_policy": UNKNOWN}, [("unknown", None)]),
            ({"permissions_boundary": UNKNOWN}, [("unknown", None)]),
            ({"permissions_boundary": None}, []),
        ],
    )
    def test_updating_a_role(self, after, expected):
        before = role_values("app", [ARN], {"p": READ})
        assert effects(change("aws_iam_role.app", "update", before, before | after)) == expected

    def test_group_membership(self):
        before, after = {"user": "ana", "groups": ["ops"]}, {"user": "ana", "groups": ["dev"]}
        assert effects(change("aws_iam_user_group_membership.a", "update", before, after)) == [
            ("revoke", "ops"),
            ("grant", "dev"),
        ]

    @pytest.mark.parametrize(
        ("entry", "expected"),
        [
            (change("aws_s3_bucket_policy.a", "update", {"policy": READ}, {"policy": WRITE}), ["change"]),
            (change("aws_kms_key.a", "update", {"policy": READ}, {"policy": UNKNOWN}), ["unknown"]),
            (change("aws_iam_policy.a", "update", {"policy": READ}, {"policy": READ, "tags": {}}), []),
            (create("aws_s3_bucket_policy.a", policy=UNKNOWN), ["unknown"]),
            (create("aws_s3_bucket.a", policy=UNKNOWN), []),
            (create("aws_iam_policy.a", policy=READ), []),
            (create("aws_ecr_lifecycle_policy.a", policy='{"rules": []}'), []),
            (create("aws_lambda_permission.a", action="lambda:InvokeFunction"), ["change"]),
            (change("aws_iam_instance_profile.a", "update", {"role": "a"}, {"role": "a", "tags": {}}), []),
            (change("google_project.a", "create forget", {}, {}), ["destroy"]),
            (change("aws_instance.a", "teleport", {}, {}), ["unknown"]),
        ],
    )
    def test_other_resources(self, entry, expected):
        assert [effect for effect, _ in effects(entry)] == expected

    @pytest.mark.parametrize("top", [{"errored": True}, {"complete": False}, {"deferred_changes": [{}]}])
    def test_a_partial_plan_proves_nothing(self, top):
        assert effects(**top) == [("unknown", None)]


class TestAccounts:
    def test_two_providers_of_one_account(self):
        beside = role("other", provider="aws.away")
        assert effects(role("app", [ARN]), beside, attach(provider="aws.away"), providers=TWO_PROVIDERS) == []

    def test_a_provider_whose_account_is_not_shown(self):
        assert effects(role("app", [ARN]), attach(provider="aws.away"), providers=TWO_PROVIDERS) == [("unknown", ARN)]

    def test_an_assumed_role_shows_the_account(self):
        assume = {"assume_role": [{"role_arn": {"constant_value": f"arn:aws:iam::{AWAY}:role/admin"}}]}
        providers = {"aws": {}, "aws.away": assume}
        assert effects(role("app", [ARN]), attach(provider="aws.away"), providers=providers) == [("grant", ARN)]

    def test_so_does_a_data_source(self):
        values = {"arn": f"arn:aws:sts::{HOME}:assumed-role/admin/ci"}
        source = {"address": "data.aws_caller_identity.a", "type": "aws_caller_identity", "values": values}
        changes = role("app", [ARN]), attach(provider="aws.away")
        assert effects(*changes, providers=TWO_PROVIDERS, data=[source | {"provider": "aws.away"}]) == []

    def test_a_forgotten_attachment_could_be_in_either(self):
        assert effects(old_attachment(roles=["app"]), attach(), providers=TWO_PROVIDERS) == [("unknown", ARN)]

    def test_unless_its_policy_names_the_account(self):
        arn = f"arn:aws:iam::{HOME}:policy/own"
        assert effects(old_attachment(roles=["app"], policy_arn=arn), attach(arn=arn), providers=TWO_PROVIDERS) == []

    def test_a_repeated_provider_is_told_apart_by_module_instance(self):
        changes = [role("app", [ARN], address='module.m["a"].aws_iam_role.app')]
        changes += [role("app", account=AWAY, address='module.m["b"].aws_iam_role.app')]
        changes += [attach(address=f'module.m["{key}"].aws_iam_role_policy_attachment.a') for key in "ab"]
        (finding,) = verify_plan(plan(*changes, providers=REPEATED)).findings
        assert (finding.effect, finding.principal.account) == ("grant", AWAY)

    def test_beside_a_repeated_provider_nothing_is_assumed(self):
        assert effects(role("app", [ARN]), attach(), providers=REPEATED) == [("unknown", ARN)]

    def test_repeating_only_the_region_keeps_the_account(self):
        assert effects(role("app", [ARN]), attach(), providers={"aws": {"region": {"references": ["each.key"]}}}) == []


class TestSecrets:
    def printed(self, *changes, **options):
        verdict = verify_plan(plan(*changes, **options))
        assert not verdict.safe
        return repr(verdict)

    def test_a_marked_name_is_hidden_where_it_is_not_marked(self):
        new = attach("x7", address='aws_iam_role_policy_attachment.a["x7"]')
        assert "x7" not in self.printed(role("x7", address="aws_iam_role.a", sensitive={"name": True}), new)

    def test_a_name_inside_an_arn(self):
        policy = unchanged("aws_iam_policy.a", name="x7", sensitive={"name": True})
        assert "x7" not in self.printed(policy, attach(arn=f"arn:aws:iam::{HOME}:policy/x7"))

    def test_a_variable_at_any_depth(self):
        secrets = {"settings": {"names": ["orion"], "account": int(HOME)}}
        printed = self.printed(role("other"), attach("team-orion-role"), secrets=secrets)
        assert "orion" not in printed
        assert HOME not in printed

    def test_a_marked_set(self):
        before = {"policy_arn": ARN, "roles": ["orion"]}
        printed = self.printed(change("aws_iam_policy_attachment.a", "delete", before, sensitive={"roles": True}))
        assert "orion" not in printed
        assert ARN in printed

    def test_documents_are_never_printed(self):
        new = create("aws_iam_role_policy.new", role="app", name="p", policy=WRITE)
        assert "s3:" not in self.printed(role("app", inline={"p": READ}), new)
