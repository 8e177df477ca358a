"""What happened in and after the migration's commit."""

import json
import subprocess

import pytest

from tests.support.rewriting import ATTACHMENT, IMPORTS, PROVIDER, ROLE, run, snapshot

OLD = f"{PROVIDER}\n{ROLE}\n{ATTACHMENT}"
BUCKET = 'resource "aws_s3_bucket" "logs" {}'
READER = 'output "id" {\n  value = aws_iam_role_policy.app_read.id\n}\n'
LET_GO = OLD.replace(ATTACHMENT, "removed {\n  from = aws_iam_policy_attachment.audit\n}\n")
NEW_ADDRESSES = [
    "aws_iam_role_policies_exclusive.app",
    "aws_iam_role_policy.app_read",
    "aws_iam_user_policy_attachment.audit",
]


def migrate(repo, files=None, *options):
    """Commits the old code and rewrites it. The migration is not committed yet."""
    repo.commit(files or {"main.tf": OLD})
    assert run("rewrite", *options).exit_code == 0


@pytest.fixture
def migration(repo):
    migrate(repo)
    return repo.commit()


def roll_back(*arguments):
    result = run("rollback", *arguments)
    assert result.exit_code == 0, result.output
    return result


def refused(repo, *arguments, status=1):
    before = snapshot(repo.folder)
    result = run("rollback", *arguments)
    assert result.exit_code == status, result.output
    assert snapshot(repo.folder) == before
    return result.stderr


def forgotten(text):
    return sorted(line.split()[-1] for line in text.splitlines() if line.startswith("  from = "))


def assert_rolled_back(repo, name="main.tf"):
    text = repo.read(name)
    assert ROLE in text and ATTACHMENT in text
    assert forgotten(text) == NEW_ADDRESSES
    assert text.count("destroy = false") == 3
    assert not list(repo.folder.rglob(IMPORTS))


def test_it_warns_that_an_attachment_owns_its_policy_again(repo, migration):
    assert "owns its policy again" in roll_back(migration).stdout
    assert_rolled_back(repo)


def test_a_dry_run_prints_a_diff_that_git_applies(repo, migration):
    diff = roll_back(migration, "--dry-run").stdout
    assert repo.git("status", "--porcelain") == ""
    subprocess.run(["git", "apply"], input=diff, text=True, check=True)
    assert_rolled_back(repo)


def test_after_cleanup_and_commits_right_beside_the_new_code(repo, migration):
    run("cleanup")
    repo.commit()
    repo.append(BUCKET)
    repo.commit()
    roll_back(migration)
    assert_rolled_back(repo)
    assert BUCKET in repo.read()


def test_a_second_run_has_nothing_to_do(repo, migration):
    roll_back(migration)
    repo.commit()
    assert roll_back(migration).stdout == "Nothing to roll back.\n"


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_a_merge(repo, how):
    repo.commit({"main.tf": OLD})
    repo.git("switch", "-c", "migration")
    run("rewrite")
    repo.commit()
    repo.git("switch", "main")
    repo.commit({"other.tf": BUCKET})
    repo.git("merge", "--no-commit", how, "migration")
    roll_back(repo.commit())
    assert_rolled_back(repo)
    assert repo.read("other.tf") == BUCKET


def test_a_range_of_commits(repo):
    migrate(repo, None, "--only", "policy-attachment")
    repo.commit()
    run("rewrite")
    repo.commit()
    roll_back("HEAD~2..HEAD")
    assert_rolled_back(repo)


def test_one_of_two_migrations_keeps_the_imports_of_the_other(repo):
    migrate(repo, None, "--only", "policy-attachment")
    first = repo.commit()
    run("rewrite")
    repo.commit()
    roll_back(first)
    assert "aws_iam_role_policy.app_read" in repo.read(IMPORTS)
    assert "audit" not in repo.read(IMPORTS)
    assert "inline_policy" not in repo.read()


def test_the_other_edits_of_the_commit_stay(repo):
    grant = (
        'resource "aws_iam_user_policy_attachment" "audit_too" {\n  user = "bo"\n  policy_arn = "arn:aws:iam::1:x"\n}'
    )
    migrate(repo)
    repo.append(f"{BUCKET}\n\n{grant}")
    repo.edit('name = "app"', 'name = "app"\n  path = "/apps/"')
    roll_back(repo.commit({"README.md": "Hello"}))
    text = repo.read()
    assert BUCKET in text and grant in text and 'path = "/apps/"' in text and "inline_policy {" in text
    assert forgotten(text) == NEW_ADDRESSES
    assert repo.read("README.md") == "Hello"


@pytest.mark.parametrize("code", [OLD + BUCKET, PROVIDER, OLD.replace("inline_policy", "tags"), LET_GO])
def test_a_commit_that_is_no_migration(repo, code):
    repo.commit({"main.tf": OLD})
    assert "holds no migration" in refused(repo, repo.commit({"main.tf": code}), status=2)


@pytest.mark.parametrize(("name", "complaint"), [("nonsense", "knows no commit"), ("HEAD~", "has no parent")])
def test_a_commit_that_cannot_be_compared(repo, migration, name, complaint):
    assert complaint in refused(repo, name, status=2)


def test_outside_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("rollback", "HEAD")
    assert result.exit_code == 2
    assert "not a git repository" in result.stderr


def test_a_conflict_touches_nothing(repo, migration):
    repo.edit(PROVIDER, READER)
    repo.commit()
    assert "main.tf:1: output.id refers to" in refused(repo, migration)
    assert "main.tf:1: output.id refers to" in refused(repo, migration, "--dry-run")


def test_the_old_code_needs_what_is_gone(repo):
    variable = 'variable "title" {}\n'
    migrate(repo, {"main.tf": variable + ATTACHMENT.replace('= "audit"', "= var.title")})
    migration = repo.commit()
    repo.edit(variable, "")
    repo.commit()
    assert "refers to var.title, which is no longer declared" in refused(repo, migration)


def test_a_local_that_went_with_the_old_code_returns(repo):
    migrate(repo, {"main.tf": 'locals {\n  title = "a"\n}\n\n' + ATTACHMENT.replace('= "audit"', "= local.title")})
    assert "title" not in repo.read()
    roll_back(repo.commit())
    assert repo.read().startswith('locals {\n  title = "a"\n}\n')


def test_a_module_with_a_conflict_can_be_left_out(repo):
    migrate(repo, {"a/main.tf": OLD, "b/main.tf": OLD})
    migration = repo.commit()
    repo.append(READER, "b/main.tf")
    repo.commit()
    refused(repo, migration)
    roll_back(migration, "--exclude", "b")
    assert repo.git("diff", "--name-only").split() == [f"a/{IMPORTS}", "a/main.tf"]


@pytest.mark.parametrize("staged", [False, True])
def test_uncommitted_changes_in_the_module(repo, migration, staged):
    repo.append(BUCKET)
    if staged:
        repo.git("add", "-A")
    assert "uncommitted\n  main.tf:" in refused(repo, migration)


def test_uncommitted_changes_elsewhere_do_no_harm(repo, migration):
    repo.commit({"notes.md": "a"})
    repo.append("b", "notes.md")
    (repo.folder / "tfplan").touch()
    roll_back(migration)
    assert_rolled_back(repo)


def test_a_renamed_resource_is_forgotten_under_both_names(repo, migration):
    run("cleanup")
    repo.edit("app_read", "reading")
    repo.append("moved {\n  from = aws_iam_role_policy.app_read\n  to   = aws_iam_role_policy.reading\n}")
    repo.commit()
    roll_back(migration)
    assert forgotten(repo.read()) == sorted([*NEW_ADDRESSES, "aws_iam_role_policy.reading"])
    assert "\nmoved" not in repo.read()

    run("rewrite")
    assert '"aws_iam_role_policy" "app_read"' in repo.read()
    assert forgotten(repo.read()) == ["aws_iam_policy_attachment.audit", "aws_iam_role_policy.reading"]


def test_a_renamed_role(repo, migration):
    run("cleanup")
    repo.edit("aws_iam_role.app.", "aws_iam_role.web.")
    repo.edit('"aws_iam_role" "app"', '"aws_iam_role" "web"')
    repo.append("moved {\n  from = aws_iam_role.app\n  to   = aws_iam_role.web\n}")
    repo.commit()
    roll_back(migration)
    assert ROLE.replace('"app" {', '"web" {') in repo.read()
    assert "to   = aws_iam_role.web" in repo.read()


def test_a_renamed_file_in_a_moved_folder(repo):
    migrate(repo, {"old/main.tf": OLD})
    migration = repo.commit()
    repo.git("mv", "old", "new")
    repo.git("mv", "new/main.tf", "new/iam.tf")
    repo.commit()
    roll_back(migration)
    assert_rolled_back(repo, "new/iam.tf")


def test_what_came_to_wait_for_a_new_resource_waits_for_the_old(repo, migration):
    waiting = 'resource "terraform_data" "job" {{\n  depends_on = [{}]\n}}'
    repo.append(waiting.format("aws_iam_role_policy.app_read, aws_iam_user_policy_attachment.audit"))
    repo.commit()
    roll_back(migration)
    assert waiting.format("aws_iam_role.app, aws_iam_policy_attachment.audit") in repo.read()


def test_a_consumer_that_changed_later_loses_only_its_ordering(repo):
    consumer = 'resource "aws_lambda_function" "job" {\n  role = aws_iam_role.app.arn\n}\n'
    migrate(repo, {"main.tf": f"{ROLE}\n{consumer}"})
    migration = repo.commit()
    repo.edit("app.arn\n", 'app.arn\n  name = "x"\n')
    repo.commit()
    roll_back(migration)
    assert consumer.replace("app.arn\n", 'app.arn\n  name = "x"\n') in repo.read()


def test_a_grant_that_was_deleted_later_does_not_return(repo, migration):
    run("cleanup")
    text = repo.read()
    repo.edit(text[text.index('resource "aws_iam_user_policy') : text.index("# Forgets")], "")
    repo.commit()
    assert "It stays as it is" in roll_back(migration).stdout
    assert "ana" not in repo.read() and "from = aws_iam_policy_attachment.audit" in repo.read()


def test_it_makes_a_plain_revert_safe(repo, migration):
    repo.git("revert", "--no-edit", migration)
    roll_back(migration)
    assert_rolled_back(repo)


def test_a_removed_block_that_destroys_makes_no_revert_safe(repo, migration):
    repo.git("revert", "--no-edit", migration)
    repo.commit({"removed.tf": "removed {\n  from = aws_iam_role_policy.app_read\n}\n"})
    result = run("rollback", migration)
    assert (result.exit_code, "lacks `destroy = false`" in result.output) == (1, True)


@pytest.mark.parametrize("opening", ["", "\n", "\ufeff"])
def test_a_block_that_opened_its_file_leaves_no_blank_line(repo, opening):
    old = opening + ROLE.lstrip().replace("{\n", '{\n  for_each = toset(["a", "b"])\n\n', 1)
    migrate(repo, {"main.tf": old})
    assert repo.read().startswith(f"{opening}locals")
    roll_back(repo.commit())
    assert repo.read().startswith(old)


def test_line_ends_that_git_converts(repo, migration):
    repo.commit({".gitattributes": "*.tf text eol=crlf\n"})
    (repo.folder / "main.tf").unlink()
    repo.git("checkout", "main.tf")
    roll_back(migration)
    assert ROLE.replace("\n", "\r\n") in repo.read()
    assert "\n" not in repo.read().replace("\r\n", "")


def test_a_file_that_two_modules_link_to(repo):
    for name in ("a", "b"):
        repo.commit({f"{name}/provider.tf": PROVIDER})
        (repo.folder / name / "iam.tf").symlink_to("../shared/iam.tf")
    migrate(repo, {"shared/iam.tf": f"{ROLE}\n{ATTACHMENT}"})
    roll_back(repo.commit())
    assert_rolled_back(repo, "shared/iam.tf")
    assert (repo.folder / "a/iam.tf").is_symlink()


def test_from_a_terragrunt_unit(repo, monkeypatch):
    unit = 'terraform {\n  source = "../../module"\n}\n'
    migrate(repo, {"module/main.tf": OLD, "live/dev/terragrunt.hcl": unit})
    migration = repo.commit()
    header = "# Generated by tfmigrate-iam (imports format 1).\n"
    repo.commit(
        {f"live/dev/{IMPORTS}": header + 'import {\n  to = aws_iam_role_policy.app_read\n  id = "app:read"\n}\n'}
    )
    monkeypatch.chdir("live/dev")
    report = json.loads(roll_back(migration, "--format", "json").stdout)
    assert report["to_apply"] == [{"path": ".", "kind": "terragrunt-unit"}]
    assert_rolled_back(repo, "module/main.tf")


def test_a_role_that_changed_later_gets_both_arguments_and_their_ignore_changes_back(repo):
    more = "\n  # Audited.\n  managed_policy_arns = var.arns\n"
    more += "\n  lifecycle {\n    ignore_changes = [inline_policy]\n  }\n}\n"
    old = 'variable "arns" {}\n\n' + ROLE.removesuffix("}\n") + more
    migrate(repo, {"main.tf": old}, "--allow", "ignored-changes")
    migration = repo.commit()
    repo.edit('name = "app"', 'name = "app"\n  path = "/apps/"')
    repo.commit()
    roll_back(migration)
    role = " ".join(repo.read().partition("# Left by")[0].split())
    assert 'path = "/apps/"' in role and "# Audited. managed_policy_arns = var.arns" in role
    assert "inline_policy {" in role and role.endswith("lifecycle { ignore_changes = [inline_policy] } }")
    assert "force_detach" not in role and "depends_on" not in role
