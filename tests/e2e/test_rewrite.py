"""Deploys golden cases, rewrites them, applies the result and judges it by the IAM calls that it makes.

Many cases share one configuration, because each Terraform command costs seconds.
"""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.account import allow
from tests.support.cli import run_tool
from tests.support.snippets import Code, resource
from tests.support.snippets import role as role_block
from tests.support.workspace import ENGINES

pytestmark = pytest.mark.e2e

GOLDEN = Path(__file__).parents[2] / "golden"
MANAGED = "arn:aws:iam::aws:policy/"
SHELL = f"{MANAGED}AmazonSSMManagedInstanceCore"
STRAY = f"{MANAGED}AWSSupportAccess"
DOCUMENTS = """
    locals {
      trust = jsonencode({
        Version   = "2012-10-17"
        Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
      })
      read  = jsonencode({
        Version   = "2012-10-17"
        Statement = [{ Effect = "Allow", Action = "sqs:Get*", Resource = "*" }]
      })
      write = replace(local.read, "Get", "Set")
    }
"""
ATTACHMENTS = [
    "attachment-many-principals",
    "attachment-collections",
    "attachment-repeated",
    "attachment-references",
]
ROLES = [
    "entries-that-meet",
    "inline-plain",
    "inline-dynamic",
    "inline-optional",
    "inline-nested",
    "inline-alternatives",
    "keys-with-slashes",
    "literal-for-each",
    "managed-literal",
    "managed-collections",
    "optional-resources",
    "standalone-grants",
]
EXCLUSIVE_INLINE = {
    *("app", "sealed", "switched", "mapped", "worker", "indexed", "optional", "tenant-red", "zone-0", "zone-1"),
    *("either", "numbered", "from-object", "by-value", "stage-build", "stage-ship", "pair-0", "pair-1", "api"),
    "extensible",
}
EXCLUSIVE_MANAGED = {
    *("sealed", "stage-build", "stage-ship", "task", "tiered", "listed", "unkeyed", "frugal", "api", "bystander"),
    *("lab", "lab-dev"),
}
FLIPPED = {
    "with_guest": False,
    "queues_enabled": False,
    "staff": ["jun"],
    "debug": False,
    "extra_policies": {},
    "worker_enabled": False,
    "worker": None,
    "optional_policy": allow("s3:ListBucket"),
    "optional_name": "named",
    "writable": False,
    "tracing": False,
    "extra_arn": f"{MANAGED}SecurityAudit",
    "arns": [],
    "maybe_arns": [SHELL],
    "spare": False,
    "any_role": "bystander",
}


def assemble(workspace, cases, folder="."):
    workspace.write({f"{folder}/documents.tf": DOCUMENTS, "provider.tf": 'provider "aws" {}\n'})
    for case in cases:
        shutil.copy(GOLDEN / case / "before/main.tf", workspace.folder / folder / f"{case}.tf")


def rewrite(workspace, *options):
    done = run_tool("rewrite", *options, workspace.folder)
    assert done.returncode == 0, done.stdout + done.stderr


def grants(account):
    """Without the suffixes that `name_prefix` generates anew in each environment."""
    return {grant._replace(principal=re.sub(r"\d{18}\w{8}$", "", grant.principal)) for grant in account.grants()}


def migrate_by_import(workspace):
    before = workspace.account.grants()
    rewrite(workspace)
    actions = workspace.apply()
    assert workspace.account.writes == []
    assert "import" in actions.values()
    assert {address: action for address, action in actions.items() if action not in ("import", "remove")} == {}
    assert workspace.account.grants() == before
    assert workspace.plan().actions == {}


def start_over(workspace):
    assert run_tool("cleanup", workspace.folder).returncode == 0
    workspace.account.reset()
    workspace.forget_state()


def test_a_plain_rename_revokes_the_policy_from_strangers(workspace, account):
    """The control: it shows that these tests notice an outage."""
    assemble(workspace, ["attachment-plain"])
    workspace.apply()
    account.attach("user", "stranger", SHELL)

    renamed = (GOLDEN / "attachment-plain/after/main.tf").read_text().partition("# Forgets")[0]
    workspace.write({"attachment-plain.tf": renamed})
    workspace.apply("-parallelism=1")  # Or the new resource could lose its policy while it is being created, and fail.

    assert ("DetachUserPolicy", "stranger", SHELL) in account.writes
    assert ("DetachRolePolicy", "node", SHELL) in account.writes


@pytest.mark.parametrize("engine", ENGINES)
def test_a_root_imports_everything_and_then_behaves_as_before(workspace, account):
    assemble(workspace, ATTACHMENTS + ROLES)
    workspace.apply()
    original = grants(account)
    account.attach("user", "stranger", "arn:aws:iam::123456789012:policy/lake")

    migrate_by_import(workspace)

    for role in account.iam().list_roles()["Roles"]:
        account.put_inline("role", role["RoleName"], "stray", allow("s3:*"))
        account.attach("role", role["RoleName"], STRAY)
    workspace.apply()
    assert {write.subject for write in account.writes if write.action == "DeleteRolePolicy"} == EXCLUSIVE_INLINE
    assert {write.subject for write in account.writes if write.action == "DetachRolePolicy"} == EXCLUSIVE_MANAGED
    assert {write.policy for write in account.writes} == {"stray", STRAY}

    start_over(workspace)
    workspace.apply()
    assert grants(account) == original


def test_the_other_branch_of_every_switch_then_replacing_and_destroying(workspace, account):
    assemble(workspace, ATTACHMENTS + ROLES)
    workspace.variables = FLIPPED
    workspace.apply()
    original = grants(account)
    migrate_by_import(workspace)

    start_over(workspace)
    workspace.apply()
    assert grants(account) == original

    workspace.variables = FLIPPED | {"app_path": "/moved/"}
    assert workspace.apply()["aws_iam_role.app"] == "replace"
    assert grants(account) == original

    workspace.apply("-destroy")
    assert account.grants() == set()


def test_a_child_module_adopts_without_revoking(workspace, account):
    assemble(workspace, ATTACHMENTS + ROLES, "child")
    workspace.write({"main.tf": 'module "child" {\n  source = "./child"\n}\n'})
    workspace.apply()
    account.attach("user", "stranger", "arn:aws:iam::123456789012:policy/lake")
    before = account.grants()

    rewrite(workspace)
    actions = workspace.apply()

    assert set(actions.values()) == {"create", "remove"}
    assert [write for write in account.writes if not write.is_grant] == []
    assert account.grants() == before
    assert workspace.plan().actions == {}


def test_pending_moves_ignored_changes_and_other_accounts(workspace, account):
    assemble(workspace, ["attachment-plain", "attachment-references", "ignored-changes", "other-account"])
    pending = workspace.folder / "attachment-references.tf"
    current = pending.read_text()
    earlier = re.sub(r"moved \{.*?\}", "", current, flags=re.S)
    pending.write_text(re.sub(r'(aws_iam_policy_attachment(?:\.|" "))lake', r"\1warehouse", earlier))
    workspace.apply()
    pending.write_text(current)
    account.attach("group", "strangers", SHELL)
    account.put_inline("role", "seeded", "seed", allow("s3:EditedByHand"))
    account.attach("role", "seeded", STRAY)
    elsewhere = account.grants("222222222222")
    assert len(elsewhere) == 2

    before = account.grants()
    rewrite(workspace, "--allow", "ignored-changes")
    workspace.apply()

    assert account.writes == []
    assert (account.grants(), account.grants("222222222222")) == (before, elsewhere)
    assert workspace.plan().actions == {}


def test_the_migration_ends_a_fight_and_gives_back_what_it_took(workspace, account):
    rivals = (
        role_block(name)
        + resource(
            f"aws_iam_policy_attachment.{name}", name=name, roles=[Code(f"aws_iam_role.{name}.name")], policy_arn=SHELL
        )
        for name in ("winner", "loser")
    )
    workspace.write({"main.tf": 'provider "aws" {}\n' + "".join(rivals)})
    workspace.apply()
    intact = account.grants()
    account.iam().detach_role_policy(RoleName="loser", PolicyArn=SHELL)

    rewrite(workspace)
    workspace.apply()

    assert [write for write in account.writes if not write.is_grant] == []
    assert account.grants() == intact
    assert workspace.plan().actions == {}


def test_consumers_wait_for_policies_in_a_new_environment(workspace, account):
    assemble(workspace, ["ordering", "managed-collections", "attachment-references"])
    shutil.copytree(GOLDEN / "ordering/before/wrapped", workspace.folder / "wrapped")
    workspace.write({"wrapped/documents.tf": DOCUMENTS})
    rewrite(workspace)
    start_over(workspace)
    account.grant_seconds = 1

    workspace.apply()

    waits = {
        "runner_direct": "runner",
        "runner_local": "runner",
        "wrapped_output": "wrapped",
        "unkeyed": "unkeyed",
        "lake_grant": "bi",
        "lake_ready": "etl",
    }
    for parameter, role in waits.items():
        created = account.writes.index(("PutParameter", parameter, ""))
        granted = [index for index, write in enumerate(account.writes) if write.is_grant and write.subject == role]
        assert granted and max(granted) < created, parameter


@pytest.mark.parametrize("engine", ["tofu"])
def test_opentofu_reads_its_own_twins_and_honours_enabled(workspace, account):
    shutil.copytree(GOLDEN / "tofu-twins/before", workspace.folder, dirs_exist_ok=True)
    workspace.write({"documents.tf": DOCUMENTS})
    workspace.apply()
    assert len(account.grants()) == 2
    migrate_by_import(workspace)

    workspace.variables = {"enabled": False}
    workspace.apply()
    assert account.grants() == set()
