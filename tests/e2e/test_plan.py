"""`plan` on real engines: the caller of a git module, a Terragrunt unit, and what a plain plan cannot show."""

import shutil
import signal

import pytest

from tests.support.account import allow
from tests.support.cli import run_tool
from tests.support.repository import Repository
from tests.support.snippets import AUDIT, REQUIRE_AWS, XRAY, Code, block, removed, resource, role
from tests.support.workspace import CommandFailed

pytestmark = pytest.mark.e2e

NAME, ROLE = Code("var.name"), Code("aws_iam_role.app.id")
USER = Code("aws_iam_user.this.name")
COMMON = REQUIRE_AWS + block('variable "name"') + resource("aws_iam_user.this", name=NAME)
OLD_ATTACHMENT = resource("aws_iam_policy_attachment.audit", name="audit", users=[USER], policy_arn=AUDIT)
NEW_ATTACHMENT = resource("aws_iam_user_policy_attachment.audit", user=USER, policy_arn=AUDIT)
ROLE_POLICY = resource("aws_iam_role_policy.read", role=ROLE, name="read", policy=allow("s3:GetObject"))
# A plan's JSON leaves dynamic blocks out.
DYNAMIC = block('dynamic "inline_policy"', block("content", name="read", policy=allow("s3:GetObject")), for_each=[1])
RELEASES = {
    "v1": COMMON + OLD_ATTACHMENT + role("app", DYNAMIC, name=NAME),
    # Migrated by hand, so with no `removed` block
    "v2": COMMON + NEW_ATTACHMENT + role("app", name=NAME) + ROLE_POLICY,
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    library = Repository(tmp_path_factory.mktemp("published"))
    for tag, code in RELEASES.items():
        library.commit({"main.tf": code})
        library.git("tag", tag)
    return f"git::{library.folder.as_uri()}"


def plan(workspace, *arguments, status=0):
    done = run_tool("plan", *arguments, cwd=workspace.folder, env=workspace.environment)
    assert done.returncode == status, done.stdout + done.stderr[-3000:]
    return done


def apply_as_reported(workspace, report):
    """Returns the calls that the apply made."""
    (command,) = [line for line in report.stdout.splitlines() if " apply " in line and line.endswith("tfplan")]
    workspace.account.writes.clear()
    workspace.shell(command)
    return [write.action for write in workspace.account.writes]


def code_in(workspace):
    return {path.name: path.read_text() for path in workspace.folder.glob("*.tf")}


def assert_plans_are_refused(workspace, target):
    for options in ("", f"-target={target}", "-var=tfmigrate_iam_plan=false"):
        with pytest.raises(CommandFailed, match=r"Delete iam_migration_one_plan\.tf"):
            workspace.shell(f"terraform plan -no-color {options}")


def go_up_back_and_up(workspace, use_release, *options):
    workspace.account.attach("user", "stranger", AUDIT)
    grants = workspace.account.grants()
    for tag, calls in (("v2", []), ("v1", ["AttachUserPolicy"]), ("v2", [])):
        use_release(tag)
        report = plan(workspace, *options)
        assert "Commit iam_migration_keep" in report.stdout
        assert "Error" not in report.stderr
        assert apply_as_reported(workspace, report) == calls
        assert workspace.account.grants() == grants
    assert list(workspace.folder.rglob("iam_migration_one_plan*")) == []


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_the_caller_of_a_git_module_goes_up_back_and_up_again(workspace, published, engine):
    def use_release(tag):
        call = block(
            'module "team"', source=f"{published}?ref={tag}", for_each={'a "b"': "ana"}, name=Code("each.value")
        )
        workspace.write({"main.tf": REQUIRE_AWS + call})
        workspace.run("get")

    use_release("v1")
    workspace.apply()
    go_up_back_and_up(workspace, use_release, "--engine", engine)
    code = code_in(workspace)
    assert code.keys() == {"main.tf", "iam_migration_keep.tf"}
    assert code["iam_migration_keep.tf"].count("from = ") == 1
    workspace.run("fmt", "-check", "iam_migration_keep.tf")


def test_so_does_a_terragrunt_unit(workspace, published):
    def use_release(tag):
        state = block(
            "remote_state",
            backend="local",
            config={"path": str(workspace.folder / "terraform.tfstate")},
            generate={"path": "backend.tf", "if_exists": "overwrite"},
        )
        source = block("terraform", source=f"{published}?ref={tag}")
        workspace.write({"terragrunt.hcl": f'{source}{state}inputs = {{ name = "ana" }}\n'})

    workspace.install_terragrunt()
    use_release("v1")
    workspace.shell("terragrunt apply -auto-approve")
    go_up_back_and_up(workspace, use_release)
    assert code_in(workspace).keys() == {"iam_migration_keep_unit.tf"}


def test_grants_that_really_go_or_were_removed_by_hand_are_named(workspace, account):
    app = role("app", managed_policy_arns=Code("null"))
    xray = resource("aws_iam_role_policy_attachment.xray", role=ROLE, policy_arn=XRAY)
    workspace.write({"main.tf": COMMON + OLD_ATTACHMENT + app + xray + ROLE_POLICY, "terraform.tfvars": 'name = "ana"'})
    workspace.apply()
    account.iam().detach_user_policy(UserName="ana", PolicyArn=AUDIT)
    workspace.write({"main.tf": COMMON + removed("aws_iam_policy_attachment.audit") + NEW_ATTACHMENT + app})
    code = code_in(workspace)

    report = plan(workspace, status=1)

    assert report.stdout.startswith("Not safe: 2 to revoke, 1 to grant.")
    assert "removed by hand" in report.stdout
    assert "Cannot import" not in report.stderr
    assert (code_in(workspace), (workspace.folder / "tfplan").exists()) == (code, False)


@pytest.mark.parametrize("engine", ["terraform-1.7", "terraform-1.5"])
def test_after_state_rm_an_import_is_the_proof_and_its_file_reaches_no_other_plan(workspace, engine, tmp_path):
    workspace.write({"main.tf": COMMON + OLD_ATTACHMENT, "terraform.tfvars": 'name = "ana"'})
    workspace.apply()
    workspace.shell("terraform state rm aws_iam_policy_attachment.audit")
    workspace.write({"main.tf": COMMON + NEW_ATTACHMENT})
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\ncp iam_migration_one_plan.tf {tmp_path} 2>/dev/null\nexec terraform "$@"\n')
    spy.chmod(0o755)

    assert apply_as_reported(workspace, plan(workspace, "--engine", spy)) == []

    shutil.copy(tmp_path / "iam_migration_one_plan.tf", workspace.folder)  # As `kill -9` would leave it
    workspace.forget_state()
    if engine == "terraform-1.7":
        assert set(workspace.plan().actions.values()) == {"create"}
    else:
        assert_plans_are_refused(workspace, "aws_iam_user_policy_attachment.audit")


def test_a_removed_block_that_a_kill_leaves_forgets_nothing_in_another_plan(workspace, tmp_path):
    workspace.write({"main.tf": COMMON + OLD_ATTACHMENT, "terraform.tfvars": 'name = "ana"'})
    workspace.apply()
    workspace.write({"main.tf": COMMON + NEW_ATTACHMENT})
    killer = tmp_path / "killer"
    killer.write_text('#!/bin/sh\n[ -f iam_migration_one_plan.tf ] && exec kill -9 $PPID\nexec terraform "$@"\n')
    killer.chmod(0o755)
    workspace.environment["TMPDIR"] = str(tmp_path)

    plan(workspace, "--engine", killer, status=-signal.SIGKILL)

    assert_plans_are_refused(workspace, "aws_iam_policy_attachment.audit")
