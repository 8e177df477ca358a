"""Finding environments and asking the engine, for which a script stands in."""

import json
import os
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.cli import run_tool
from tests.support.rewriting import ATTACHMENT, IMPORTS, PROVIDER, lay_out, run, snapshot
from tests.support.states import state
from tfmigrate_iam.rewrite.handover.added_files import IMPORTS as IMPORTS_FILE

# A workspace is a file NAME.state, or KEY-NAME.state after `init` with that key. A file named `before` is run first.
ENGINE = """#!/bin/sh
[ "$1" = --version ] && exec echo "terragrunt version v1.0.6"
echo "$(basename "$0") $(basename "$PWD") $TF_WORKSPACE $*${{TG_NO_AUTO_INIT:+ --no-auto-init}}" >> {log}
[ -f before ] && . ./before
data=${{TF_DATA_DIR:-.terraform}}
case "$*" in
  *" init "*)
    for last; do :; done
    key=$(sed 's/.*"\\(.*\\)"/\\1/' "${{last#-backend-config=}}" 2>/dev/null || echo own)
    mkdir "$data" && echo "$key-" > "$data/key"
    config='{{"bucket": "states", "key": "'$key'"}}'
    echo '{{"backend": {{"type": "s3", "config": '$config'}}}}' > "$data/terraform.tfstate"
    exit 1 ;;  # As the real one does, for want of providers
  *"workspace list") echo "* default"; ls | sed -n '/default/d; s/\\(.*\\)\\.state$/  \\1/p' ;;
  *"state pull") cat "$(cat "$data/key")$TF_WORKSPACE.state" 2>/dev/null || true ;;
  *) exit 9 ;;
esac
"""
BEHIND = state(["module.m.aws_iam_policy_attachment.audit"])
DONE = state(["module.m.aws_iam_user_policy_attachment.audit"])
ROOT = PROVIDER + 'module "m" {\n  source = "../module"\n}\n'


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    programs = lay_out(
        tmp_path / "bin", dict.fromkeys(["terraform", "tofu", "terragrunt"], ENGINE.format(log=tmp_path / "log"))
    )
    for program in programs.iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    for name in ("TF_WORKSPACE", "TG_TF_PATH", "TERRAGRUNT_TFPATH"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "log"


def migrated(files, *options):
    lay_out(Path.cwd(), {".git/HEAD": "ref: refs/heads/main\n", ".git/refs/x": "", ".git/objects/x": ""})
    lay_out(Path.cwd(), {"module/main.tf": ATTACHMENT, **files})
    assert run("rewrite", *options).exit_code == 0


def verdicts(*arguments):
    result = run("status", "--format", "json", *arguments)
    found = json.loads(result.stdout)["environments"]
    return result.exit_code, {(row["path"], row["workspace"]): row["verdict"] for row in found}


def test_each_workspace_is_read_and_nothing_is_changed(log):
    migrated({"app/main.tf": ROOT, "app/dev.state": DONE, "app/prod.state": BEHIND})
    before = snapshot(Path.cwd())
    assert verdicts() == (1, {("app", "default"): "empty", ("app", "dev"): "done", ("app", "prod"): "pending"})
    assert snapshot(Path.cwd()) == before
    assert sorted(log.read_text().splitlines()) == [
        "terraform app  workspace list",
        *(f"terraform app {name} state pull" for name in ("default", "dev", "prod")),
    ]
    Path("app/prod.state").write_text(DONE)
    result = run("status")
    assert result.exit_code == 0
    assert "Read state 3/3" in result.stderr


def test_a_root_without_any_state_is_not_done_until_it_is_excluded():
    migrated({"dev/main.tf": ROOT, "dev/default.state": DONE, "new/main.tf": ROOT})
    assert verdicts() == (1, {("dev", "default"): "done", ("new", "default"): "no-state"})
    assert verdicts("--exclude", "new") == (0, {("dev", "default"): "done"})


def test_it_calls_safe_only_the_cleanup_of_what_it_has_read():
    migrated({"dev/main.tf": ROOT, "dev/default.state": DONE, "prod/main.tf": ROOT, "prod/default.state": BEHIND})
    lay_out(Path.cwd(), {f"{root}/{IMPORTS}": IMPORTS_FILE.header for root in ("dev", "prod")})
    assert "`tfmigrate-iam cleanup dev` is safe." in run("status", "dev").stdout
    assert "`tfmigrate-iam cleanup --exclude=prod` is safe." in run("status", "--exclude", "prod").stdout
    assert "if this code has no other state" in run("status", "prod", "--state", "dev/default.state").stdout


def test_a_module_stands_for_the_roots_that_apply_it():
    migrated({"dev/main.tf": ROOT, "prod/main.tf": ROOT, "other/main.tf": PROVIDER})
    assert {path for path, _ in verdicts("module")[1]} == {"dev", "prod"}
    assert {path for path, _ in verdicts("dev")[1]} == {"dev"}


def test_a_folder_with_imports_is_an_environment_whatever_it_looks_like():
    migrated({}, "--imports", "always")
    assert Path("module", IMPORTS).exists()
    assert verdicts() == (1, {("module", "default"): "no-state"})


def test_no_environment_is_an_error():
    migrated({})
    result = run("status")
    assert result.exit_code == 2
    assert "no root module or Terragrunt unit" in result.stderr


def test_terragrunt_runs_for_a_unit_and_may_not_initialise_it(log, monkeypatch):
    unit = 'terraform {\n  source = "../../module"\n}\n'
    files = {"live/dev/terragrunt.hcl": unit, "live/dev/default.state": state(["aws_iam_policy_attachment.audit"])}
    migrated(files, "--handover", "state-rm")
    assert "(cd ./live/dev && terragrunt state rm aws_iam_policy_attachment.audit)" in run("status").stdout
    assert all(line.startswith("terragrunt dev") and "--no-auto-init" in line for line in log.read_text().splitlines())
    monkeypatch.chdir("live/dev")
    assert "  TG_TF_PATH=tofu terragrunt state rm aws_iam" in run("status", "--engine", "tofu").stdout


def test_a_command_names_its_workspace_and_the_pinned_engine():
    files = {"app/main.tf": ROOT, "app/prod.state": BEHIND, "app/.opentofu-version": "1.9.1"}
    migrated(files, "--handover", "state-rm")
    command = "(cd ./app && TF_WORKSPACE=prod tofu state rm module.m.aws_iam_policy_attachment.audit)"
    assert command in run("status").stdout
    assert command in run("status", "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("Error: Backend initialization required, please run hunter2", "needs `init`"),
        ("Error: Failed to load state: GET http://u:hunter2@host giving up after 3", "cannot be reached"),
        ("Error: No valid credential sources found hunter2", "credentials"),
        ("Error: Something odd happened: hunter2", 'says "Something odd happened"'),
        ("hunter2", "It failed"),
    ],
)
def test_a_failure_has_a_cause_and_no_secret(error, cause):
    failing = f'[ "$TF_WORKSPACE" = prod ] && echo "{error}" >&2 && echo hunter2 && exit 1'
    migrated({"app/main.tf": ROOT, "app/dev.state": DONE, "app/prod.state": DONE, "app/before": failing})
    result = run("status")
    assert result.exit_code == 2
    assert "unreadable  app     prod" in result.stdout and "done        app     dev" in result.stdout
    assert cause in result.stdout and "hunter2" not in result.output


def test_a_backend_without_workspaces():
    failing = '[ "$1" = workspace ] && echo "workspaces not supported" >&2 && exit 1'
    migrated({"app/main.tf": ROOT, "app/default.state": DONE, "app/before": failing})
    assert verdicts() == (0, {("app", "default"): "done"})


def test_an_engine_that_hangs_or_is_missing():
    migrated({"app/main.tf": ROOT, "app/before": "exec sleep 60"})
    assert "No answer came in 0.2 seconds" in run("status", "--timeout", "0.2").stdout
    assert "`nothing` is not installed" in run("status", "--engine", "nothing").stdout
    assert verdicts("--engine", "nothing") == (2, {("app", None): "unreadable"})


def test_a_time_out_also_ends_what_the_engine_started():
    migrated({"app/main.tf": ROOT, "app/before": "sh -c 'sleep 60 & echo $! > ../pid; wait'"})
    assert "No answer came" in run("status", "--timeout", "1").stdout
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(Path("pid").read_text()))
        psutil.wait_procs([child], timeout=2)
        assert child.status() == psutil.STATUS_ZOMBIE  # A container may have nobody to collect it.


def test_states_are_read_at_the_same_time():
    meeting = "touch ../{}; until [ -f ../{} ]; do sleep 0.05; done"
    files = {f"{name}/{file}": text for name in "ab" for file, text in [("main.tf", ROOT), ("default.state", DONE)]}
    migrated(files | {"a/before": meeting.format("x", "y"), "b/before": meeting.format("y", "x")})
    assert verdicts("--timeout", "20")[0] == 0


def backend(*settings):
    return {"app/main.tf": ROOT + 'terraform {\n  backend "s3" {\n' + "\n".join(settings) + "\n  }\n}\n"}


def initialised(key):
    recorded = {"backend": {"type": "s3", "config": {"bucket": "states", "key": key, "secret_key": "hunter2"}}}
    return {"app/.terraform/terraform.tfstate": json.dumps(recorded), "app/.terraform/key": f"{key}-"}


def backend_files(suffix):
    files = {f"app/env/{key}{suffix}": f'key = "{key}"\n' for key in ("dev", "prod")}
    return files | {"app/dev-default.state": DONE, "app/prod-default.state": BEHIND}


def by_state(*arguments):
    result = run("status", "--format", "json", *arguments)
    assert "hunter2" not in result.output
    rows = json.loads(result.stdout)["environments"]
    return result.exit_code, [(row["backend_file"] or row["location"], row["verdict"]) for row in rows]


WHOLE = 'bucket = "states"', 'key = "own"'
BOTH = [("app/env/dev.tfbackend", "done"), ("app/env/prod.tfbackend", "pending")]


def test_each_backend_file_is_read_and_the_folder_stays_as_it_is():
    migrated(backend() | backend_files(".tfbackend") | initialised("dev"), "--handover", "state-rm")
    before = snapshot(Path.cwd())
    assert by_state() == (1, BOTH)
    assert snapshot(Path.cwd()) == before
    command = "(cd ./app && terraform init -reconfigure -backend-config=env/prod.tfbackend && terraform state rm module"
    assert command in run("status").stdout
    Path("app/prod-default.state").write_text(DONE)
    assert by_state()[0] == 0


def test_a_backend_that_no_file_names_is_read_too():
    migrated(backend() | backend_files(".tfbackend") | initialised("qa") | {"app/qa-default.state": BEHIND})
    assert by_state()[1] == [*BOTH, ("s3: states/qa", "pending")]
    lay_out(Path.cwd(), backend(*WHOLE) | initialised("dev"))
    assert by_state()[1] == BOTH
    lay_out(Path.cwd(), {"app/own-default.state": BEHIND})
    assert by_state()[1] == [*BOTH, ("s3: states/own", "pending")]


def test_a_partial_backend_is_never_all_done_until_its_files_are_named():
    migrated(backend() | backend_files(".hcl") | initialised("dev") | {"app/prod-default.state": DONE})
    assert by_state() == (1, [("s3: states/dev", "done"), (None, "unseen")])
    lay_out(Path.cwd(), {f"app/{IMPORTS}": IMPORTS_FILE.header})
    assert "is safe" not in run("status").stdout
    for glob in ("env/*.hcl", "app/env/*.hcl"):
        assert by_state("--backend-config", glob) == (0, [("app/env/dev.hcl", "done"), ("app/env/prod.hcl", "done")])


def test_a_whole_backend_that_init_has_overridden_is_not_all():
    files = {"app/own-default.state": DONE, "app/dev-default.state": DONE}
    migrated(backend(*WHOLE) | files | initialised("dev"))
    assert by_state() == (1, [("s3: states/dev", "done"), (None, "unseen")])
    lay_out(Path.cwd(), initialised("own"))
    assert by_state() == (0, [("s3: states/own", "done")])


def test_a_glob_that_matches_nothing_or_that_the_shell_expanded_is_refused():
    migrated(backend() | backend_files(".hcl"))
    assert "matches no file" in run("status", "--backend-config", "*.conf").stderr
    assert "Quote the GLOB" in run("status", ".", "--backend-config", "app/env/dev.hcl", "app/env/prod.hcl").stderr


def test_one_backend_file_for_several_variable_files_is_not_all_unless_it_is_named():
    files = {"app/dev.tfbackend": 'key = "dev"\n', "app/dev-default.state": DONE}
    migrated(backend() | files | {"app/dev.tfvars": "", "app/prod.tfvars": ""})
    assert by_state() == (1, [("app/dev.tfbackend", "done"), (None, "unseen")])
    assert by_state("--backend-config", "dev.tfbackend")[0] == 0


def test_sigterm_leaves_no_copy_of_a_backends_settings(tmp_path, monkeypatch):
    migrated(backend() | backend_files(".tfbackend") | {"app/before": '[ "$2" = init ] && kill $PPID'})
    monkeypatch.setenv("TMPDIR", str(temporary := lay_out(tmp_path / "temporary", {"mine": ""})))
    assert (run_tool("status", "--jobs", "1").returncode, os.listdir(temporary)) == (143, ["mine"])


def test_an_unused_workspace_is_not_the_state_of_a_variable_file():
    migrated({"app/main.tf": ROOT, "app/dev.state": DONE, "app/dev.tfvars": "", "app/prod.tfvars": ""})
    assert by_state() == (1, [(None, "empty"), (None, "done"), (None, "unseen")])


def test_one_state_for_several_variable_files_is_not_all():
    migrated({"app/main.tf": ROOT, "app/default.state": DONE, "app/dev.tfvars": "", "app/prod.tfvars": ""})
    assert by_state() == (1, [(None, "done"), (None, "unseen")])
    lay_out(Path.cwd(), {"app/prod.state": DONE})
    assert by_state()[0] == 0


@pytest.mark.parametrize(
    ("debug_log", "uses_workspaces", "is_whole"),
    [
        ("api error AccessDenied: no: rpc.method=ListObjectsV2", False, False),
        ("", True, False),
        ("", False, True),
        ("rpc.method=ListObjectsV2 http.status_code=200", True, True),
    ],
)
def test_a_listing_of_workspaces_that_may_be_cut_short(debug_log, uses_workspaces, is_whole):
    files = {"app/default.state": DONE, "app/before": f'[ "$TF_LOG" = debug ] && echo "{debug_log}" >&2'}
    files |= {"app/name.tf": "locals {\n  name = terraform.workspace\n}\n"} if uses_workspaces else {}
    migrated(backend(*WHOLE) | files)
    assert by_state() == ((0, [(None, "done")]) if is_whole else (1, [(None, "done"), (None, "unseen")]))


def test_the_units_of_a_stack_are_environments_and_their_template_is_none():
    template = 'terraform {\n  source = "${get_repo_root()}//module"\n}\n'
    units = (f'unit "{name}" {{\n  source = "../catalog/app"\n  path = "{name}"\n}}\n' for name in ("dev", "prod"))
    dev, prod = "live/.terragrunt-stack/dev", "live/.terragrunt-stack/prod"
    files = {"catalog/app/terragrunt.hcl": template, "live/terragrunt.stack.hcl": "".join(units)}
    done = state(["aws_iam_user_policy_attachment.audit"])
    migrated(files | {f"{dev}/terragrunt.hcl": template, f"{dev}/default.state": done})
    for paths in ([], ["module"], ["live"]):
        assert verdicts(*paths) == (1, {(dev, "default"): "done", (prod, None): "unseen"})
    assert verdicts(dev) == (0, {(dev, "default"): "done"})
    lay_out(Path.cwd(), {"catalog/app/more.tf": ATTACHMENT})
    assert "template has changed" in run("status", dev).stdout


def unit_with_twins(settings=""):
    """The state is done for OpenTofu's file. Terraform's declares one more grant."""
    grant = 'resource "aws_iam_user_policy_attachment" "{}" {{}}\n'
    files = {"module/main.tofu": grant.format("audit"), "module/main.tf": grant.format("audit") + grant.format("more")}
    files["live/terragrunt.hcl"] = settings + 'terraform {\n  source = "../module"\n}\n'
    lay_out(Path.cwd(), files | {"live/default.state": state(["aws_iam_user_policy_attachment.audit"])})


@pytest.mark.parametrize(("program", "verdict"), [("terraform", "pending"), ("tofu", "done")])
@pytest.mark.parametrize("told_by", ["option", "variable", "unit"])
def test_a_unit_is_judged_by_the_files_of_its_engine(program, verdict, told_by, monkeypatch):
    unit_with_twins(f'terraform_binary = "{program}"\n' if told_by == "unit" else "")
    if told_by == "variable":
        monkeypatch.setenv("TG_TF_PATH", program)
    assert verdicts(*(["--engine", program] if told_by == "option" else []))[1] == {("live", "default"): verdict}


def test_where_nothing_shows_the_engine_the_files_of_both_count():
    unit_with_twins()
    assert verdicts() == (1, {("live", "default"): "pending"})
    assert "if Terraform applies this code (see --engine), it is not in the state" in run("status").stdout
    Path("module/main.tf").write_text(Path("module/main.tofu").read_text())
    assert verdicts() == (0, {("live", "default"): "done"})


def test_terraform_reads_no_tofu_file_even_without_a_twin():
    removed = "removed {\n  from = aws_iam_policy_attachment.audit\n  lifecycle {\n    destroy = false\n  }\n}\n"
    files = {"app/main.tf": ROOT, "module/main.tf": "", "module/removed.tofu": removed, "app/default.state": BEHIND}
    lay_out(Path.cwd(), files)
    assert "would revoke grants" in run("status").stdout
    assert "would revoke grants" not in run("status", "--engine", "tofu").stdout
