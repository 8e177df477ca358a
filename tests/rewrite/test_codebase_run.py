"""Which files are read, which are edited, and which modules get imports."""

import subprocess

import pytest

from tests.support.rewriting import ATTACHMENT, IMPORTS, PROVIDER, ROLE, lay_out, outcome_of, run, snapshot
from tfmigrate_iam.rewrite.options import Options
from tfmigrate_iam.rewrite.run import migrate

BACKEND = 'terraform {\n  backend "s3" {}\n}\n'
CALLER = {"live/main.tf": 'module "m" {\n  source = "../m"\n}\n'}


def git_init(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)


@pytest.mark.parametrize(
    ("folder", "code", "others", "imports", "expected"),
    [
        ("m", PROVIDER, {}, "auto", True),
        ("m", BACKEND, {}, "auto", True),
        ("m", "terraform {\n  cloud {}\n}\n", {}, "auto", True),
        ("m", "", {"m/terraform.tfstate": "{}"}, "auto", True),
        ("envs/test", PROVIDER, {}, "auto", True),
        ("m", "", {}, "auto", False),
        ("m", 'provider "aws" {\n  alias = "a"\n}\n', {}, "auto", False),
        ("examples/basic", PROVIDER, {}, "auto", False),
        ("m", BACKEND, CALLER, "auto", False),
        (
            "m",
            PROVIDER,
            {"x/main.tf": 'module "m" {\n  source = "git::https://host.test/a.git//m?ref=1"\n}\n'},
            "auto",
            False,
        ),
        ("m", PROVIDER, {"x/terragrunt.hcl": 'terraform {\n  source = "..//m"\n}\n'}, "auto", False),
        ("m", PROVIDER, {}, "never", False),
        ("m", "", {}, "always", True),
        ("m", "", CALLER, "always", False),
    ],
)
def test_who_gets_imports(tmp_path, folder, code, others, imports, expected):
    outcome = outcome_of(tmp_path, {f"{folder}/main.tf": code + ATTACHMENT, **others}, imports=imports)
    assert [migration.imported for migration in outcome.migrations] == [expected]
    assert any(file.path.name == IMPORTS for file in outcome.files) == expected


def test_callers_outside_the_given_path_are_seen_but_not_edited(tmp_path):
    git_init(lay_out(tmp_path, {"m/main.tf": PROVIDER + ATTACHMENT, **CALLER, "live/iam.tf": ROLE}))
    assert [file.path for file in migrate([tmp_path / "m"], Options()).files] == [tmp_path / "m/main.tf"]


def test_a_file_stands_for_its_module_and_not_for_those_below(tmp_path):
    lay_out(tmp_path, {"a.tf": "", "b.tf": ATTACHMENT, "below/main.tf": ATTACHMENT})
    assert [file.path.name for file in migrate([tmp_path / "a.tf"], Options()).files] == ["b.tf"]


def test_caches_and_ignored_files_are_skipped(tmp_path):
    names = [".terraform/modules/a/main.tf", ".terragrunt-cache/a/main.tf", "build/main.tf", "scratch.tf", "main.tf"]
    git_init(tmp_path)
    files = {name: ATTACHMENT.replace('"audit" {', f'"a{number}" {{') for number, name in enumerate(names)}
    outcome = outcome_of(tmp_path, {**files, ".gitignore": "build/\nscratch.tf\n"})
    assert [file.path for file in outcome.files] == [tmp_path / "main.tf"]
    assert len(migrate([tmp_path / "build"], Options()).migrations) == 1


def test_an_ignored_override_file_still_counts(tmp_path):
    git_init(tmp_path)
    outcome = outcome_of(tmp_path, {"main.tf": ROLE, "override.tf": ROLE, ".gitignore": "override.tf\n"})
    assert [(hold.path.name, hold.code) for hold in outcome.holds] == [("main.tf", "override")]


@pytest.mark.parametrize("glob", ["old", "old/", "./envs/old", "envs/old/**", "**/old/*.tf", "legacy.tf", "*/old"])
def test_excluding(tmp_path, glob):
    outcome = outcome_of(tmp_path, {"envs/old/legacy.tf": ATTACHMENT, "envs/new/main.tf": ATTACHMENT}, exclude=(glob,))
    assert [file.path.parent.name for file in outcome.files] == ["new"]


def linked(folder, *modules):
    for module in modules:
        (folder / module / "iam.tf").symlink_to("../common/iam.tf")


def test_a_shared_file_is_edited_once_and_stays_a_link(tmp_path):
    linked(lay_out(tmp_path, {"common/iam.tf": ROLE, "a/main.tf": PROVIDER, "b/main.tf": PROVIDER}), "a", "b")
    assert run("rewrite", tmp_path).exit_code == 0
    assert (tmp_path / "a/iam.tf").is_symlink()
    assert (tmp_path / "common/iam.tf").read_text().count('"aws_iam_role_policies_exclusive"') == 1
    assert [(tmp_path / name / IMPORTS).exists() for name in ("a", "b", "common")] == [True, True, False]


@pytest.mark.parametrize("given", [".", "a"])
def test_a_shared_file_is_held_unless_the_edit_suits_all_and_is_in_reach(tmp_path, given):
    grant = 'resource "aws_iam_role_policy" "extra" {\n  name = "extra"\n  role = aws_iam_role.app.id\n}\n'
    linked(lay_out(tmp_path, {"common/iam.tf": ROLE, "a/main.tf": PROVIDER, "b/main.tf": grant}), "a", "b")
    before = snapshot(tmp_path)
    result = run("rewrite", tmp_path / given)
    assert (result.exit_code, "shared-file" in result.stdout) == (1, True)
    assert snapshot(tmp_path) == before


def test_a_floor_in_a_shared_file_is_left_to_the_user(tmp_path):
    floor = 'terraform {\n  required_version = ">= 1.0"\n}\n'
    linked(lay_out(tmp_path, {"common/iam.tf": floor, "a/main.tf": ATTACHMENT, "b/main.tf": PROVIDER}), "a", "b")
    assert "Raise this floor" in run("rewrite", tmp_path).stdout
    assert (tmp_path / "common/iam.tf").read_text() == floor


def test_a_confined_run_follows_no_link_out(tmp_path):
    linked(lay_out(tmp_path, {"common/iam.tf": "secret", "a/main.tf": ATTACHMENT}), "a")
    outcome = migrate([tmp_path / "a"], Options(confined=True))
    assert outcome.files == []
    assert [failure.message for failure in outcome.failures] == ["is a link that leads out of the repository"]
