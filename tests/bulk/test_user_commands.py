"""`bulk open --run`."""

import signal
import subprocess
import sys
import time

import pytest

from tests.bulk.harness import run_on
from tests.bulk.remotes import ATTACHMENT, BRANCH, NEEDS_NOTHING, NEEDS_WORK, Remote, git
from tests.bulk.stand_ins import TOKEN

FILES = {**NEEDS_WORK, "README.md": "Resources:\n", "docs/old.md": "Old\n", ".gitignore": "*.log\n"}
DOCS = "--run=grep ^resource iam.tf >>README.md"


@pytest.fixture
def app(github):
    return github.add("acme/app", FILES)


def changed(app):
    return app.remote.read("diff", "--name-status", "main", BRANCH).replace("\t", " ").splitlines()


def test_it_sees_the_migration_in_a_full_checkout_and_its_changes_join_the_commit(github, app):
    more = "--run=rm docs/old.md; mkdir .terraform; touch .terraform/provider run.log .terraform.lock.hcl"

    assert run_on(github, "open", DOCS, more).only["status"] == "opened"

    assert changed(app) == [
        "A .terraform.lock.hcl",
        "M README.md",
        "D docs/old.md",
        "M iam.tf",
        "A iam_migration_imports.tf",
    ]
    assert "aws_iam_role_policy_attachment" in app.remote.read("show", f"{BRANCH}:README.md")
    assert app.remote.read("rev-list", "--count", f"main..{BRANCH}") == "1"
    assert "\n- `README.md`\n" in app.pulls[0].body


def test_running_again_pushes_only_for_a_new_command_or_a_new_input(github, app):
    stamp = "--run=echo $$ >>README.md"  # differs on every run, as a date would
    run_on(github, "open", stamp)
    app.remote.commit({"notes.md": "Unrelated\n"})
    assert (run_on(github, "open", stamp).only["status"], github.pushes) == ("up-to-date", 1)

    app.remote.commit({"README.md": "Would conflict\n"})
    assert run_on(github, "open", stamp).only["status"] == "updated"
    assert run_on(github, "open", DOCS).only["status"] == "updated"
    assert run_on(github, "open", "--replace").only["status"] == "updated"
    assert (run_on(github, "open", "--run=true").only["status"], github.pushes) == ("up-to-date", 4)


@pytest.mark.parametrize("other", [[], ["--run=touch other.md"]], ids=["no command", "another command"])
def test_a_run_without_it_neither_runs_it_nor_takes_its_changes_out(github, app, home, other):
    command = f"{DOCS}; echo ran >>{home}/runs"
    run_on(github, "open", command)
    app.remote.commit({"audit.tf": ATTACHMENT})
    body = app.pulls[0].body

    run = run_on(github, "open", *other)

    assert (run.exit_code, run.only["status"], github.pushes, app.pulls[0].body) == (0, "kept", 1, body)
    assert (home / "runs").read_text() == "ran\n"
    assert run_on(github, "open", command).only["status"] == "updated"


@pytest.mark.git_over_http
def test_it_gets_no_token(github, app, home, monkeypatch):
    monkeypatch.setenv("GITLAB_TOKEN", "of-another-forge")
    monkeypatch.setenv("COPY", f"Bearer {TOKEN}")
    monkeypatch.setenv("KEPT", "for-the-command")

    run_on(github, "open", f"--run=(env; git config --list) >{home}/seen")

    seen = (home / "seen").read_text()
    assert "for-the-command" in seen
    assert [secret for secret in (TOKEN, "of-another-forge", "Authorization") if secret in seen] == []


def test_what_it_does_to_git_does_not_reach_our_push(github, app, home):
    command = f"git checkout -qb mine; echo New >README.md; git commit -qam Mine; git remote set-url origin {home}/no"

    assert run_on(github, "open", f"--run={command}").only["status"] == "opened"

    assert "M README.md" in changed(app) and app.remote.read("rev-list", "--count", f"main..{BRANCH}") == "1"
    assert run_on(github, "open", f"--run={command}").only["status"] == "up-to-date"


def test_a_failure_fails_that_repository_alone(github, app):
    github.add("acme/clean", NEEDS_NOTHING)
    other = github.add("acme/other", NEEDS_WORK)

    run = run_on(github, "open", "--run=cat README.md")

    assert run.statuses == {"acme/app": "opened", "acme/clean": "nothing-to-do", "acme/other": "failed"}
    assert "status 1, so nothing was pushed. cat: README.md" in run.records["acme/other"]["detail"]
    assert (run.exit_code, list(other.remote.branches())) == (1, ["main"])


def test_one_that_undoes_the_migration_fails(github, app):
    assert "undid the whole change" in run_on(github, "open", "--run=git reset --hard").only["detail"]


def test_a_dry_run_shows_its_changes_too(github, app, home):
    diff = run_on(github, "open", DOCS, "--dry-run").only["diff"]
    assert github.pushes == 0
    run_on(github, "open", DOCS)

    git(home, "clone", app.remote.url, "copy")
    subprocess.run(["git", "apply", "--index"], cwd=home / "copy", input=diff.encode(), check=True)
    assert git(home / "copy", "write-tree") == app.remote.read("rev-parse", f"{BRANCH}^{{tree}}")


def test_a_cancelled_run_does_not_wait_for_it(home):
    Remote.create(home / "app.git", NEEDS_WORK)
    tool = [sys.executable, "-c", "from tfmigrate_iam.cli.main import run; run()"]
    command = f"--run=touch {home}/started; exec sleep 120"

    with subprocess.Popen([*tool, "bulk", "open", "--forge=git", "--repo=app.git", command]) as process:
        while not (home / "started").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) != 0

    assert list((home / "tmp").iterdir()) == []
