"""Modules that other repositories of the selection call."""

import json
from pathlib import Path

import pytest

from tests.bulk.harness import run_bulk, run_on
from tests.bulk.remotes import (
    ATTACHMENT,
    HELD_ROLE,
    NEEDS_NOTHING,
    NEEDS_WORK,
    OLD_ENGINE,
    OLD_PROVIDER,
    Remote,
    call,
    git,
    registry_call,
)
from tests.bulk.stand_ins import GitHubStandIn, answer
from tfmigrate_iam.bulk import opening

NEW_CODE = 'variable "name" {}\n'


@pytest.fixture
def module(github):
    module = github.add("acme/iam", {"role/main.tf": ATTACHMENT, "plain/main.tf": NEW_CODE})
    module.remote.tag("v1", annotated=True)
    return module


def source(project, rest):
    return f"git::{project.clone_url}{rest}"


def add_caller(github, name, source, more=None, **traits):
    return github.add(f"acme/{name}", {**NEEDS_NOTHING, "main.tf": call(source), **(more or {})}, **traits)


def reasons(record):
    return {one["path"].partition("/")[0]: one["reason"] for one in record["waiting"]}


@pytest.mark.parametrize("name", ["app", "zoo"])
def test_a_caller_waits_and_is_listed_whichever_comes_first(forge, name):
    module = forge.add("acme/iam", {"role/main.tf": ATTACHMENT})
    module.remote.tag("v1")
    add_caller(forge, name, "git@ssh.example:acme/iam.git//role?ref=v1")

    run = run_on(forge, "open", "--jobs=1")

    record = run.records[f"acme/{name}"]
    assert (run.exit_code, record["status"], record["detail"]) == (1, "waiting", "For acme/iam//role at v1.")
    assert record["waiting"] == [
        {
            "path": "main.tf",
            "line": 1,
            "repository": "acme/iam",
            "folder": "role",
            "ref": "v1",
            "reason": "still has old constructs",
            "release": None,
        }
    ]
    body = module.pulls[0].body
    assert f"| `acme/{name}` | `main.tf:1` at `v1` | Needs the release. |" in body
    assert "A release is needed" in body and "Warning" not in body
    assert run_on(forge, "open").statuses["acme/iam"] == "up-to-date"


def test_each_kind_of_ref_is_judged_by_what_it_holds(github, module):
    old = module.remote.branches()["main"]
    git(module.remote.url, "branch", "release/1")
    new = module.remote.commit({"role/main.tf": NEW_CODE})
    module.remote.tag("v2")
    git(module.remote.url, "branch", "v1")  # git prefers the tag of that name
    module.remote.commit({"README.md": "Hello\n"})
    waiting = ["v1", "tags/v1", "refs/tags/v1", "release/1", "origin/release/1", "release%2F1", old, old[:7]]
    done = ["", "HEAD", "main", "v2", "refs/heads/v1", new, new[:10]]
    unknown = ["v9", "--upload-pack=x", "a" * 40, "abcdef1"]
    refs = [*waiting, *done, *unknown]
    github.add("acme/app", {f"{n}/main.tf": call(source(module, f"//role?ref={ref}")) for n, ref in enumerate(refs)})

    found = reasons(run_on(github, "status").records["acme/app"])

    assert {refs[int(number)]: reason.partition(":")[0] for number, reason in found.items()} == {
        **dict.fromkeys(waiting, "still has old constructs"),
        **dict.fromkeys(unknown, "cannot be judged"),
    }


def test_only_what_the_call_reaches_counts(github, module):
    more = {
        "main.tf": call("./role"),
        "held/main.tf": HELD_ROLE,
        "broken/main.tf": ATTACHMENT + "{",
        "linked": Path("role"),
        "loop/main.tf": call(source(module, "//loop?ref=v2")),
        "plain/examples/main.tf": ATTACHMENT,
    }
    module.remote.commit(more)
    module.remote.tag("v2")
    folders = {"top": "", "outside": "../..", **{name: name for name in ("plain", "held", "broken", "linked", "loop")}}
    files = {f"{name}/main.tf": call(source(module, f"//{folder}?ref=v2")) for name, folder in folders.items()}
    old = call(source(module, "//role?ref=v1"))
    ignored = {"examples/a/main.tf": old, "vendor/main.tf": old, "comment/main.tf": f"/*\n{old}*/\n"}
    github.add("acme/app", files | ignored)

    assert reasons(run_on(github, "status", "--exclude-path=vendor").records["acme/app"]) == {
        "top": "still has old constructs",
        "held": "still has old constructs",
        "linked": "still has old constructs",
        "broken": "cannot be judged: it cannot be parsed",
        "outside": "cannot be judged: it has no Terraform code in that folder",
    }


def test_each_way_to_write_a_call(github, module):
    url = source(module, "//role")
    files = {
        "json/main.tf.json": json.dumps({"module": {"iam": {"source": f"{url}?ref=v1"}}}),
        "tofu/main.tofu": f'locals {{\n  url = "{url}"\n}}\nvariable "v" {{\n  default = "v1"\n}}\n'
        + call("${local.url}?ref=${var.v}"),
        "override/main.tf": call("./elsewhere"),
        "override/override.tf": call(f"{url}?ref=v1"),
        "windows/main.tf": "\ufeff" + call(f"{url}?ref=v1").replace("\n", "\r\n"),
        "unit/terragrunt.hcl": f'\ufeffterraform {{\r\n  source = "{url}?ref=v1"\r\n}}\r\n',
        "run-time/terragrunt.hcl": f'terraform {{\n  source = "{url}?ref=${{get_env("V")}}"\n}}\n',
        "broken/terragrunt.hcl": "terraform {",
    }
    github.add("acme/app", files)

    assert reasons(run_on(github, "status").records["acme/app"]) == {
        **dict.fromkeys(["json", "tofu", "override", "windows", "unit"], "still has old constructs"),
        "run-time": "cannot be judged: its ref is known only when the code runs",
    }


def test_terragrunt_includes_stacks_and_generated_calls(github, module):
    module.remote.commit({"units/role/terragrunt.hcl": 'terraform {\n  source = "${get_repo_root()}//role"\n}\n'})
    url = source(module, "")
    include = 'include "common" {\n  path = "${get_repo_root()}/common/iam.hcl"\n}\n'
    other_source = 'terraform {\n  source = "${include.common.locals.url}//FOLDER?ref=v1"\n}\n'
    files = {
        "common/iam.hcl": f'\nlocals {{\n  url = "{url}"\n}}\nterraform {{\n  source = "${{local.url}}//role"\n}}\n',
        "inherits/terragrunt.hcl": include,
        "old/terragrunt.hcl": include + other_source.replace("FOLDER", "role"),
        "new/terragrunt.hcl": include + other_source.replace("FOLDER", "plain"),
        "stack/terragrunt.stack.hcl": f'unit "role" {{\n  source = "{url}//units/role"\n  path = "role"\n}}\n',
        "generated/terragrunt.hcl": 'generate "main" {\n  path = "main.tf"\n'
        f"  contents = <<END\n{call(f'{url}//role?ref=v1')}END\n}}\n",
    }
    github.add("acme/live", files)

    waiting = run_on(github, "status").records["acme/live"]["waiting"]

    assert [(one["path"], one["line"], one["folder"], one["ref"]) for one in waiting] == [
        ("common/iam.hcl", 6, "role", "main"),
        ("generated/terragrunt.hcl", 4, "role", "v1"),
        ("old/terragrunt.hcl", 5, "role", "v1"),
        ("stack/terragrunt.stack.hcl", 2, "units/role", "main"),
    ]
    assert {one["reason"] for one in waiting} == {"still has old constructs"}


def test_a_module_on_the_way_waits_too(github, module):
    wrapper = github.add("acme/wrapper", {"main.tf": call(source(module, "//role"))})
    wrapper.remote.tag("v5")
    add_caller(github, "app", source(wrapper, "?ref=v5"), {"versions.tf": OLD_ENGINE})

    run = run_on(github, "open")

    assert run.statuses == {"acme/app": "waiting", "acme/iam": "opened", "acme/wrapper": "waiting"}
    assert reasons(run.records["acme/app"]) == {"main.tf": "still has old constructs, through acme/iam at main"}
    (row,) = (line for line in module.pulls[0].body.splitlines() if line.startswith("| `acme/app`"))
    assert "**Breaks:**" in row and "through `acme/wrapper`" in row


def test_only_a_caller_that_follows_the_branch_on_an_old_version_is_warned_of(github, module):
    unit = f'terraform {{\n  source = "{source(module, "//role")}"\n}}\n'
    add_caller(github, "constraint", source(module, "//role"), {"versions.tf": OLD_ENGINE})
    add_caller(github, "manager", source(module, "//role?ref=main"), {".terraform-version": "1.5.7\n"})
    github.add("acme/unit", {"prod/terragrunt.hcl": f'terraform_version_constraint = "< 1.6"\n{unit}'})
    add_caller(github, "pinned", source(module, "//role?ref=v1"), {"versions.tf": OLD_ENGINE})
    add_caller(github, "provider", source(module, "//role"), {"versions.tf": OLD_PROVIDER})  # attachments need none
    add_caller(github, "unaffected", source(module, "//plain"), {"versions.tf": OLD_ENGINE})

    run_on(github, "open")

    body = module.pulls[0].body
    rows = {line.split("`")[1].removeprefix("acme/"): line for line in body.splitlines() if line.startswith("| `acme/")}
    assert {name: "Breaks" in row for name, row in rows.items()} == {
        **dict.fromkeys(["constraint", "manager", "unit"], True),
        **dict.fromkeys(["pinned", "provider"], False),
    }
    assert "needs Terraform 1.7, and `versions.tf` allows only `~> 1.5.0`" in rows["constraint"]
    assert body.index("Warning: merging this breaks") < body.index("## What changes")
    run_on(github, "open", "--handover=state-rm", "--replace")  # which any engine can run
    assert "Warning" not in module.pulls[0].body


@pytest.mark.git_over_http
def test_the_list_of_callers_survives_a_limit_a_narrower_run_and_a_failure(github, module):
    caller = add_caller(github, "zoo", source(module, "//role"), {"versions.tf": OLD_ENGINE})
    assert list(run_on(github, "open", "--limit=1").records) == ["acme/iam"]
    (pull,) = module.pulls
    assert "Warning" in pull.body
    pull.body = pull.body.replace("\n", "\r\n")

    assert run_on(github, "open", "--repo", "acme/iam").only["status"] == "up-to-date"
    github.fail("GET", "zoo.git/info/refs", lambda: answer({}, 404))
    assert run_on(github, "open").statuses == {"acme/iam": "up-to-date", "acme/zoo": "failed"}

    caller.remote.commit({"main.tf": None})
    assert run_on(github, "open").statuses["acme/iam"] == "updated"
    assert "acme/zoo" not in pull.body and "Warning" not in pull.body and github.pushes == 1


def test_a_public_module_does_not_name_a_private_caller(forge):
    module = forge.add("acme/iam", {"main.tf": ATTACHMENT})
    add_caller(forge, "secret", source(module, ""), {"secret.tf": OLD_ENGINE}, private=True)

    run_on(forge, "open")

    body = module.pulls[0].body
    assert "secret" not in body and "private repository with ID 2" in body and "Warning" in body


def test_no_source_outside_the_selection_is_followed(github, module, tmp_path):
    with GitHubStandIn(tmp_path / "elsewhere") as elsewhere:
        namesake = elsewhere.add("acme/iam", {"role/main.tf": ATTACHMENT})
        add_caller(github, "far", source(namesake, "//role"))
        add_caller(github, "near", source(module, "//role?ref=v1"))

        assert run_on(github, "status").statuses["acme/far"] == "nothing-to-do"
        assert elsewhere.headers_seen == []
    assert run_on(github, "status", "--exclude=iam").statuses["acme/near"] == "nothing-to-do"


@pytest.mark.git_over_http
def test_an_archived_or_unreachable_module_is_still_awaited(github, module):
    module.archived = True
    add_caller(github, "app", source(module, "//role?ref=v1"))

    assert run_on(github, "status").statuses == {"acme/app": "waiting", "acme/iam": "skipped"}
    github.fail("GET", "iam.git/info/refs", lambda: answer({}, 404))
    assert "could not be read" in reasons(run_on(github, "status").records["acme/app"])["main.tf"]


def test_status_tells_clean_from_held_from_waiting(github, module):
    old = source(module, "//role?ref=v1")
    both = add_caller(github, "both", old, NEEDS_WORK)
    run_on(github, "open", "--include=both")
    github.add("acme/capped", {"iam.tf": ATTACHMENT, "versions.tf": OLD_ENGINE})
    github.add("acme/clean", NEEDS_NOTHING)
    add_caller(github, "waiting", old)

    run = run_on(github, "status")

    assert {name.removeprefix("acme/"): (row["status"], row["stage"]) for name, row in run.records.items()} == {
        "both": ("open", "open"),
        "capped": ("held", "held"),
        "clean": ("nothing-to-do", "finished"),
        "iam": ("none", "not-started"),
        "waiting": ("waiting", "waiting"),
    }
    assert run.exit_code == 1
    assert run_on(github, "status", "--ignore-pins").statuses["acme/capped"] == "none"
    both.merge()
    assert [run_on(github, command).statuses["acme/both"] for command in ("status", "open")] == ["waiting"] * 2


def test_with_another_base_a_call_without_a_ref_still_means_the_default_branch(github, module):
    module.remote.commit({"role/main.tf": NEW_CODE}, "develop")
    add_caller(github, "app", source(module, "//role")).remote.commit({"notes.md": "Hello\n"}, "develop")

    assert run_on(github, "status", "--base=develop").statuses == {"acme/app": "waiting", "acme/iam": "nothing-to-do"}


def test_without_an_api_and_with_no_checkout_kept(home, monkeypatch):
    monkeypatch.setattr(opening, "MOST_CHECKOUTS_KEPT", 0)
    Remote.create(home / "iam.git", {"main.tf": ATTACHMENT}).tag("v1")
    Remote.create(home / "app.git", {"main.tf": call(f"git::file://{home}/iam.git?ref=v1")})

    run = run_bulk("open", "--forge=git", "--repo=iam.git", "--repo=app.git", "--format=json")

    assert run.statuses == {"app.git": "waiting", "iam.git": "pushed"}
    assert "`app.git`" in Path(run.records["iam.git"]["detail"]).read_text()


def test_a_registry_call_is_read_at_its_highest_tag_and_told_the_first_migrated_release(github):
    module = github.add("acme/terraform-aws-iam", {"main.tf": ATTACHMENT})
    module.remote.tag("v1.0.0")
    module.remote.tag("v1.1.0")
    module.remote.commit({"main.tf": NEW_CODE})
    versions = {"old": "~> 1.0", "any": ">= 1.0"}
    calls = {f"{name}/main.tf": registry_call("app.terraform.io/acme/iam/aws", versions[name]) for name in versions}
    github.add("acme/app", calls)

    assert "migrated: release that" in run_on(github, "status").records["acme/app"]["next_step"]

    for tag in ("v2.0.0", "v2.1.0", "v3.0.0"):
        module.remote.tag(tag)
    record = run_on(github, "status").records["acme/app"]
    assert [(one["path"], one["ref"], one["release"]) for one in record["waiting"]] == [
        ("old/main.tf", "v1.1.0", "v2.0.0")
    ]
    assert record["next_step"].startswith("Move from acme/terraform-aws-iam at v1.1.0 to v2.0.0")
    assert (record["stage"], record["risk"]) == ("waiting", "high")


def test_a_submodule_is_read_at_its_commit(github, module, home):
    old = module.remote.branches()["main"]
    new = module.remote.commit({"role/main.tf": NEW_CODE})
    files = {f"{name}/main.tf": call(f"../vendor/{name}/role") for name in ("old", "new")}
    files[".gitmodules"] = "".join(
        f'[submodule "{name}"]\npath = vendor/{name}\nurl = ../iam.git\n' for name in ("old", "new")
    )
    git(home, "clone", github.add("acme/app", files).remote.url, "app")
    for name, commit in {"old": old, "new": new}.items():
        git(home / "app", "update-index", "--add", "--cacheinfo", f"160000,{commit},vendor/{name}")
    git(home / "app", "commit", "--message=Add submodules")
    git(home / "app", "push")

    assert reasons(run_on(github, "status").records["acme/app"]) == {"old": "still has old constructs"}


def test_modules_that_were_not_read_are_counted_and_leave_the_exit_status_alone(github):
    for name in "ab":
        add_caller(github, name, "acme/events/aws")
    line = "acme/events/aws, 2 callers. Add --repo acme/terraform-aws-events."

    for command, output in (("status", "table"), ("audit", "text")):
        run = run_on(github, command, output=output)
        assert run.exit_code == 0 and line in run.stdout

    runs = json.loads(run_on(github, "audit", output="sarif").stdout)["runs"]
    warning = {"text": "acme/events/aws was not read. Add --repo acme/terraform-aws-events."}
    notifications = [run["invocations"][0]["toolExecutionNotifications"] for run in runs]
    assert notifications == 2 * [[{"level": "warning", "message": warning}]]
