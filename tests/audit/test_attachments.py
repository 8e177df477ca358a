import pytest

from tests.audit.blocks import (
    ARN_VARIABLE,
    AWS_MANAGED,
    CUSTOMERS,
    OWN,
    POLICY,
    ROOT,
    block,
    call,
    old,
    resource,
    role,
    standalone,
)
from tests.support.downloads import REGISTRY, initialised, manifest

ACCOUNT = block('data "aws_caller_identity" "me"')
OWN_ACCOUNTS = '"arn:aws:iam::${data.aws_caller_identity.me.account_id}:policy/Deploy"'
TAKES_ARN = ARN_VARIABLE + old("var.arn")


def lookup(name):
    return block('data "aws_iam_policy" "x"', f'name = "{name}"')


def verdict(constructs):
    (found,) = [each for each in constructs if each["address"].endswith(".old")]
    return found["risk"], found["cause"], [f"{other['path']} {other['address']}" for other in found["others"]]


@pytest.mark.parametrize(
    "code",
    [
        old(AWS_MANAGED),
        block('data "aws_partition" "p"') + old('"arn:${data.aws_partition.p.partition}:iam::aws:policy/Billing"'),
        block('variable "start"', 'default = "arn:aws:iam::aws:policy"') + old('"${var.start}/Billing"'),
        old('"arn:aws:iam::aws:policy/${each.key}"', 'for_each = toset(["A", "B"])'),
        block('data "aws_iam_policy" "x"', f"arn = {AWS_MANAGED}") + old("data.aws_iam_policy.x.arn"),
        lookup("AmazonSSMManagedInstanceCore") + old("data.aws_iam_policy.x.arn"),
    ],
)
def test_an_aws_managed_policy_is_high(audit, code):
    assert verdict(audit(code)) == ("high", "aws-managed-policy", [])


@pytest.mark.parametrize(
    ("code", "risk", "cause"),
    [
        (TAKES_ARN, "medium", "outside-policy"),
        (old(CUSTOMERS), "medium", "outside-policy"),
        (lookup("Deploy") + old("data.aws_iam_policy.x.arn"), "medium", "outside-policy"),
        (lookup("AWSLoadBalancerControllerIAMPolicy") + old("data.aws_iam_policy.x.arn"), "medium", "outside-policy"),
        (POLICY + old(OWN), "low", "own-policy"),
        (POLICY + old(OWN) + block('output "o"', f"value = {OWN}"), "medium", "exported-policy"),
        (POLICY + old(OWN) + call("m", REGISTRY, f"arns = [{OWN}]"), "medium", "exported-policy"),
        (POLICY + old(OWN) + call("m", REGISTRY, "depends_on = [aws_iam_policy.deploy]"), "low", "own-policy"),
        (old(AWS_MANAGED, "count = 0"), "low", "never-deployed"),
        (POLICY + old(OWN, "count = 2", roles='["app-${count.index}"]'), "high", "shared-policy"),
        (POLICY + old(OWN, "count = var.on ? 1 : 0", roles="[var.roles[count.index]]"), "low", "own-policy"),
        (POLICY + old(OWN, "count = var.on ? 1 : 0") + standalone(OWN, "count = var.on ? 0 : 1"), "low", "own-policy"),
    ],
)
def test_an_attachment_on_its_own(audit, code, risk, cause):
    assert verdict(audit(code)) == (risk, cause, [])


ATTACHERS = [
    *(resource(f"aws_iam_{kind}_policy_attachment", "x", "policy_arn = ARN") for kind in ("role", "user", "group")),
    *(resource(f"aws_iam_{k}_policy_attachments_exclusive", "x", "policy_arns = [ARN]") for k in ("role", "user")),
    role("managed_policy_arns = [ARN]", label="x"),
    old("ARN", label="x"),
]


@pytest.mark.parametrize("attacher", ATTACHERS)
@pytest.mark.parametrize(("folder", "arn"), [("a", OWN), ("b", CUSTOMERS)])
def test_anything_else_that_attaches_the_policy(audit, attacher, folder, arn):
    found = audit({"a/main.tf": POLICY + old(OWN), f"{folder}/other.tf": attacher.replace("ARN", arn)})
    type = attacher.split('"')[1]
    assert verdict(found) == ("high", "shared-policy", [f"{folder}/other.tf {type}.x"])


@pytest.mark.parametrize(
    ("mine", "theirs", "is_shared"),
    [
        (old(CUSTOMERS), POLICY + standalone(OWN), True),
        (old(CUSTOMERS), lookup("deploy") + standalone("data.aws_iam_policy.x.arn"), True),
        (old(CUSTOMERS), ACCOUNT + standalone(OWN_ACCOUNTS), True),
        (old(CUSTOMERS), standalone(CUSTOMERS.replace("111", "222")), False),
        (old(CUSTOMERS), standalone('"arn:aws:iam::aws:policy/Deploy"'), False),
        (old(CUSTOMERS), standalone(CUSTOMERS, "count = 0"), False),
        (POLICY + old(OWN), POLICY + standalone(OWN), False),
        (TAKES_ARN, ARN_VARIABLE + standalone("var.arn"), False),
    ],
)
@pytest.mark.parametrize("paths", [[], ["a", "b"]])
def test_two_roots(audit, mine, theirs, is_shared, paths):
    risk, _, others = verdict(audit({"a/main.tf": ROOT + mine, "b/main.tf": ROOT + theirs}, *paths))
    assert (risk == "high", len(others)) == (is_shared, int(is_shared))


def test_a_name_that_another_root_passes_down(audit):
    files = {
        "a/main.tf": ROOT + POLICY + old(OWN),
        "b/main.tf": ROOT + call("m", "../m", f"arn = {CUSTOMERS}"),
        "m/main.tf": ARN_VARIABLE + standalone("var.arn"),
    }
    assert verdict(audit(files))[2] == ["m/main.tf aws_iam_role_policy_attachment.other"]


@pytest.mark.parametrize(
    ("before", "arn"),
    [
        ("", '"arn:aws:iam::111111111111:policy/${var.arn}"'),
        ("", 'format("arn:aws:iam::111111111111:policy/%s", var.arn)'),
        ("", 'join("/", ["arn:aws:iam::111111111111:policy", var.arn])'),
        (block('variable "start"'), '"${var.start}/${var.arn}"'),
        (block('data "aws_iam_policy" "x"', "name = var.arn"), "data.aws_iam_policy.x.arn"),
    ],
)
def test_a_bare_name_that_a_module_turns_into_an_arn(audit, before, arn):
    files = {
        "a/main.tf": ROOT + POLICY + old(OWN),
        "b/main.tf": ROOT + call("m", "../m", 'arn = "Deploy"'),
        "m/main.tf": ARN_VARIABLE + before + standalone(arn),
    }
    assert verdict(audit(files))[2] == ["m/main.tf aws_iam_role_policy_attachment.other"]


@pytest.mark.parametrize("read", ["outputs.deploy_arn", "deploy_arn"])
def test_through_remote_state_also_as_terraform_0_11_wrote_it(audit, read):
    files = {
        "a/main.tf": ROOT + POLICY + old(OWN) + block('output "deploy_arn"', f"value = {OWN}"),
        "b/main.tf": block('data "terraform_remote_state" "a"') + standalone(f"data.terraform_remote_state.a.{read}"),
    }
    assert verdict(audit(files))[:2] == ("high", "shared-policy")


def test_another_account_in_the_same_module(audit):
    other = block('provider "aws"', 'alias = "b"', 'profile = "b"') + standalone(OWN_ACCOUNTS, "provider = aws.b")
    assert verdict(audit(ROOT + ACCOUNT + old(OWN_ACCOUNTS) + other)) == ("medium", "outside-policy", [])


@pytest.mark.parametrize(
    ("calls", "others"),
    [
        (call("a", "./m", f"arn = {OWN}") + call("b", "./m", f"arn = {OWN}"), ["module.a", "module.b"]),
        (call("a", "./via", f"arn = {OWN}") + call("b", "./via", f"arn = {OWN}"), ["module.a", "module.b"]),
        (call("a", "./m", f"arn = {OWN}", 'for_each = toset(["x", "y"])'), ["module.a"]),
        (call("a", "./m", f"arn = {CUSTOMERS}", "count = 2"), ["module.a"]),
        (call("a", "./m", f"arn = {OWN}", "count = var.on ? 1 : 0"), []),
        (call("a", "./m", f"arn = {OWN}") + call("b", "./m", f"arn = {CUSTOMERS.replace('Deploy', 'Read')}"), []),
    ],
)
def test_a_module_that_is_called_twice(audit, calls, others):
    files = {"main.tf": ROOT + POLICY + calls, "m/main.tf": TAKES_ARN}
    if "./via" in calls:
        files["via/main.tf"] = ARN_VARIABLE + call("inner", "../m", "arn = var.arn")
    risk, _, found = verdict(audit(files))
    assert (risk == "high", found) == (bool(others), [f"main.tf {address}" for address in others])


@pytest.mark.parametrize(
    ("module", "risk"),
    [(POLICY + old(OWN), "low"), (old(CUSTOMERS), "high"), (old('replace(var.x, "a", "b")'), "medium")],
)
def test_a_module_that_two_environments_call(audit, module, risk):
    root = ROOT + call("app", "../m")
    assert verdict(audit({"dev/main.tf": root, "prod/main.tf": root, "m/main.tf": module}))[0] == risk


def test_a_root_with_several_variable_files(audit):
    assert verdict(audit({"main.tf": ROOT + old(CUSTOMERS), "dev.tfvars": "", "prod.tfvars": ""}))[0] == "high"


@pytest.mark.parametrize(
    ("module", "example", "risk"),
    [
        ("", old(AWS_MANAGED), "low"),
        (TAKES_ARN, call("m", "../..", f"arn = {AWS_MANAGED}"), "medium"),
        (old(CUSTOMERS), call("a", "../..") + call("b", "../..") + standalone(CUSTOMERS), "medium"),
    ],
)
def test_an_example_makes_nothing_high_unless_it_is_deployed(audit, module, example, risk):
    assert verdict(audit({"main.tf": module, "examples/a/main.tf": ROOT + example}))[0] == risk
    assert verdict(audit({"examples/a/state.tf": block("terraform", 'backend "s3" {}')}))[0] == "high"


def test_a_download_is_judged_with_what_its_caller_passes(audit):
    (found,) = audit(initialised(TAKES_ARN, arguments=f"arn = {AWS_MANAGED}"))
    assert (found["risk"], found["state"]) == ("high", "downloaded")
    assert (found["address"], found["policy_arn"]) == ("module.iam.aws_iam_policy_attachment.old", AWS_MANAGED[1:-1])
    place = {"path": "main.tf", "line": 2, "address": "module.iam"}
    assert found["module"] == {"source": REGISTRY, "version": "1.2.0", "call": place}


def test_a_download_that_attaches_our_policy(audit):
    files = initialised(ARN_VARIABLE + standalone("var.arn"), arguments=f"arn = {OWN}") | {"a.tf": POLICY + old(OWN)}
    assert verdict(audit(files))[2] == [".terraform/modules/iam/main.tf aws_iam_role_policy_attachment.other"]


def test_the_downloads_of_two_environments_do_not_meet(audit):
    records = manifest(("app", "../m", None, "../m"), ("app.iam", REGISTRY, "1.0.0", ".terraform/modules/app.iam"))
    files = {"m/main.tf": POLICY + call("iam", REGISTRY, f"arn = {OWN}")}
    for root in ("dev", "prod"):
        files[f"{root}/main.tf"] = ROOT + call("app", "../m")
        files[f"{root}/.terraform/modules/modules.json"] = records
        files[f"{root}/.terraform/modules/app.iam/main.tf"] = TAKES_ARN
    assert [each["cause"] for each in audit(files)] == ["own-policy", "own-policy"]


def test_terragrunts_copy_of_a_units_file_is_no_rival(audit):
    files = {
        "terragrunt.hcl": block("terraform", 'source = "git::https://git.example.com/app.git"'),
        "own.tf": old(CUSTOMERS),
        ".terragrunt-cache/a/b/own.tf": old(CUSTOMERS),
        ".terragrunt-cache/a/b/.terragrunt-module-manifest": "",
    }
    assert verdict(audit(files)) == ("medium", "outside-policy", [])


def test_only_a_few_other_places_are_kept(audit):
    (found,) = audit({"main.tf": old(AWS_MANAGED)} | {f"r{n}/main.tf": standalone(AWS_MANAGED) for n in range(12)})
    assert (len(found["others"]), found["more_others"]) == (10, True)


@pytest.mark.parametrize(
    ("ignored", "waits"), [("[roles, users, groups]", True), ("all", True), ("[roles]", False), ("[]", False)]
)
@pytest.mark.parametrize(
    ("arn", "elsewhere", "cause"),
    [
        (AWS_MANAGED, "", "aws-managed-policy"),
        (CUSTOMERS, "", "outside-policy"),
        (CUSTOMERS, standalone(CUSTOMERS), "shared-policy"),
    ],
)
def test_ignored_lists_delay_the_detaching_and_keep_the_risk(audit, ignored, waits, arn, elsewhere, cause):
    attachment = old(arn, f"lifecycle {{ ignore_changes = {ignored} }}")
    (found,) = audit({"a/main.tf": ROOT + attachment, "b/main.tf": ROOT + elsewhere})
    assert found["cause"] == cause
    assert found["reason"].endswith("waits until it is deleted or replaced.") == waits
