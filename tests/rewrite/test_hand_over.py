"""The hand-over from the root, and its cleanup."""

import subprocess

import pytest

from tests.support.rewriting import (
    ATTACHMENT,
    IMPORTS,
    PROVIDER,
    ROLE,
    held_codes,
    lay_out,
    new_code,
    outcome_of,
    run,
    snapshot,
)

OUTPUTS = "iam/iam_migration_outputs.tf"
WAITER = 'data "x" "y" {\n  depends_on = [module.iam]\n}\n'
TEST = {"tests/plan.tftest.hcl": 'run "plans" {}\n'}
FLOOR = 'terraform {\n  required_version = ">= 1.3"\n}\n'


def call(extra="", source="../iam"):
    return f'module "iam" {{\n  source = "{source}"\n  {extra}\n}}\n'


def root(extra="", waits=True):
    return PROVIDER + call(extra) + (WAITER if waits else "")


def repository(**roots):
    return {"iam/main.tf": ATTACHMENT, **{f"{name}/main.tf": code for name, code in roots.items()}}


def written(folder, files, *options):
    result = run("rewrite", *options, lay_out(folder, files))
    assert result.exit_code == 0, result.output
    return {name: text.decode() for name, text in snapshot(folder).items()}


@pytest.mark.parametrize(
    ("repetition", "instances"),
    [
        ("count = 2", ["[0]", "[1]"]),
        ("count = var.on ? 1 : 0", ["[0]"]),
        ("count = length(local.teams)", ["[0]", "[1]"]),
        ("count = 0", []),
        ('for_each = toset(["b", "a"])', ['["a"]', '["b"]']),
        ("for_each = local.teams", ['["blue"]', '["red"]']),
        ("for_each = { for name, team in local.teams : name => team if var.on }", ['["blue"]', '["red"]']),
        ('for_each = { for team in values(local.teams) : "t-${team.id}" => team }', ['["t-b"]', '["t-r"]']),
        ("for_each = var.on ? merge(local.teams, { x = {} }) : {}", ['["blue"]', '["red"]', '["x"]']),
        ("for_each = local.teams[terraform.workspace]", ['["id"]']),
        ("for_each = other.thing", ['["blue"]', '["red"]']),
        ('for_each = toset(["$${a}\\""])', ['["$${a}\\""]']),
    ],
)
def test_each_instance_that_the_code_shows_is_moved_out(tmp_path, repetition, instances):
    rest = 'locals {\n  teams = { blue = { id = "b" }, red = { id = "r" } }\n}\n'
    rest += 'resource "other" "thing" {\n  for_each = local.teams\n}\n'
    files = written(tmp_path, repository(prod=root(repetition) + rest))
    moved = [line.strip() for line in files[f"prod/{IMPORTS}"].splitlines() if line.startswith("  from")]
    assert moved == [f"from = module.iam{key}.aws_iam_policy_attachment.audit" for key in instances]
    assert files["prod/main.tf"].count("removed {") == len(instances)
    assert "removed {" in files["iam/main.tf"]


@pytest.mark.parametrize(
    "repetition",
    [
        "count = var.n",
        "count = 100000",
        "for_each = var.teams",
        'for_each = merge({ a = 1 }, { for i, x in ["p"] : i => x })',
        'for_each = toset([upper("a")])',
        "for_each = data.x.z.names",
    ],
)
def test_instances_that_the_code_does_not_show_keep_the_hold(tmp_path, repetition):
    defaults = 'variable "teams" {\n  default = { a = 1 }\n}\nvariable "n" {\n  default = 1\n}\n'
    outcome = outcome_of(tmp_path, repository(prod=root(repetition) + defaults))
    (hold,) = outcome.holds
    assert (hold.code, hold.option, outcome.files) == ("deferred-read", "--allow deferred-read", [])
    assert "instances of module.iam (prod/main.tf:2)" in hold.reason


def test_a_root_that_cannot_import_holds_nothing_if_it_does_not_wait(tmp_path):
    files = repository(prod=root(), dev=root("for_each = var.teams", waits=False), qa=root(waits=False))
    outcome = outcome_of(tmp_path, files | {f"qa/{name}": text for name, text in TEST.items()})
    assert outcome.holds == []
    assert {file.path.parent.name for file in outcome.files} == {"iam", "prod"}
    assert not outcome.migrations[0].imported


def test_an_allowed_risk_still_leaves_the_other_roots_their_imports(tmp_path):
    files = repository(prod=root(), dev=root("for_each = var.teams"))
    outcome = outcome_of(tmp_path, files, allow=("deferred-read",))
    assert {file.path.parent.name for file in outcome.files} == {"iam", "prod"}
    assert any("data.x.y in dev waits" in note.about for note in outcome.notes)


@pytest.mark.parametrize("arguments", [["iam"], ["--exclude", "prod"], ["--exclude", "prod/main.tf"]])
def test_a_waiting_root_that_is_out_of_reach_keeps_the_hold(tmp_path, monkeypatch, arguments):
    before = snapshot(lay_out(tmp_path, repository(prod=root())))
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    result = run("rewrite", *arguments)
    assert (result.exit_code, snapshot(tmp_path)) == (1, before)
    assert "excluded or outside the given paths" in result.output


@pytest.mark.parametrize(
    "broken", [{"prod/b.tf": "locals {\n  a = = 1\n}\n"}, {"prod/a.tf": ATTACHMENT, "prod/b.tf": ATTACHMENT}]
)
def test_a_root_with_an_error_gets_nothing_and_its_module_is_held(tmp_path, broken):
    before = snapshot(lay_out(tmp_path, repository(prod=root()) | broken))
    assert "where there is an error" in run("rewrite", tmp_path).output
    assert snapshot(tmp_path) == before


def test_nothing_is_written_if_one_file_cannot_be(tmp_path):
    before = snapshot(lay_out(tmp_path, repository(prod=root(), dev=root(waits=False))))
    (tmp_path / "prod/main.tf").chmod(0o444)
    assert (run("rewrite", tmp_path).exit_code, snapshot(tmp_path)) == (2, before)


def test_a_root_with_constructs_of_its_own_has_one_imports_file_and_a_higher_floor(tmp_path):
    other = {"other/main.tf": ROLE, "prod/versions.tf": FLOOR}
    own = 'module "other" {\n  source = "../other"\n}\ndata "x" "z" {\n  depends_on = [module.other]\n}\n'
    files = written(tmp_path, repository(prod=root() + own + ATTACHMENT.replace("Security", "Other")) | other)
    assert files[f"prod/{IMPORTS}"].count("import {") == 4
    assert files["prod/main.tf"].count("removed {") == 2
    assert '">= 1.7"' in files["prod/versions.tf"]
    assert written(tmp_path, {}) == files


def test_new_names_avoid_those_in_use(tmp_path):
    taken = (
        "moved {\n  from = aws_iam_policy_attachment.iam_audit\n  to = module.iam.aws_iam_policy_attachment.audit\n}\n"
    )
    output = 'output "iam_migration_user_policy_attachment_audit" {\n  value = 1\n}\n'
    files = written(tmp_path, repository(prod=root() + taken) | {"iam/outputs.tf": output})
    assert "to   = aws_iam_policy_attachment.iam_audit_2\n" in files[f"prod/{IMPORTS}"]
    assert "id = module.iam.iam_migration_user_policy_attachment_audit_2\n" in files[f"prod/{IMPORTS}"]


def test_an_attachment_for_nobody_is_moved_out_too(tmp_path):
    files = written(tmp_path, repository(prod=root()) | {"iam/main.tf": ATTACHMENT.replace('"ana"', "")})
    assert "moved {" in files[f"prod/{IMPORTS}"] and OUTPUTS not in files


def test_a_call_in_json_gets_its_removed_block_in_a_file_that_stays(tmp_path):
    json_call = {"prod/call.tf.json": '{"module": {"iam": {"source": "../iam"}}}'}
    written(tmp_path, repository(prod=PROVIDER + WAITER) | json_call)
    run("cleanup", tmp_path)
    assert b"from = aws_iam_policy_attachment.iam_audit\n" in snapshot(tmp_path)["prod/iam_migration_keep.tf"]


def test_line_ends_follow_each_folder(tmp_path):
    files = written(tmp_path, repository(prod=root().replace("\n", "\r\n").encode()))
    assert all("\n" not in files[name].replace("\r\n", "") for name in ("prod/main.tf", f"prod/{IMPORTS}"))
    assert "\r" not in files[OUTPUTS]


@pytest.mark.parametrize(
    ("child", "expected"),
    [
        (ATTACHMENT.replace('"arn:aws:iam::aws:policy/SecurityAudit"', "var.secret"), ["deferred-read"]),
        (ROLE.replace("local.read", "var.secret"), ["deferred-read"]),
        (ROLE, []),
    ],
)
def test_what_is_built_from_a_sensitive_value_keeps_the_hold(tmp_path, child, expected):
    secret = 'variable "secret" {\n  sensitive = true\n}\n'
    files = {"prod/main.tf": root("secret = var.secret") + secret, "iam/main.tf": child + 'variable "secret" {}\n'}
    assert held_codes(tmp_path, files) == expected


def test_an_import_from_the_root_that_marks_a_value_as_sensitive_is_known_to_show_an_update(tmp_path):
    secret = 'variable "secret" {\n  sensitive = true\n}\n'
    child = ROLE.replace("local.read", "var.secret") + 'variable "secret" {}\n'
    files = {"prod/main.tf": root("secret = var.secret") + secret, "iam/main.tf": child}
    (change_set,) = outcome_of(tmp_path, files, allow=frozenset({"deferred-read"})).change_sets
    assert any(migration.shows_update for migration in change_set.migrations)


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ('terraform {\n  required_version = "~> 1.5.0"\n}\n', {}, "needs Terraform 1.7"),
        ("", {"imports": "never"}, "--imports never"),
        ("", {"handover": "state-rm"}, "--handover state-rm"),
    ],
)
def test_the_hold_says_why_nothing_can_import(tmp_path, settings, options, cause):
    (hold,) = outcome_of(tmp_path, {"prod/main.tf": root() + settings, "iam/main.tf": ROLE}, **options).holds
    assert cause in hold.reason


def test_a_top_module_that_is_no_root_imports_only_on_request(tmp_path):
    files = repository(top=call() + WAITER)
    assert held_codes(tmp_path, files) == ["deferred-read"]
    assert "moved {" in new_code(tmp_path, files, imports="always")


def test_terragrunt_units_import_and_their_source_keeps_the_removed_block(tmp_path):
    unit = 'terraform {\n  source = "../..//stack"\n}\n'
    units = {"live/dev/terragrunt.hcl": unit, "live/prod/terragrunt.hcl": unit}
    files = written(tmp_path, repository(stack=root()) | units)
    assert files[f"live/dev/{IMPORTS}"] == files[f"live/prod/{IMPORTS}"] and f"stack/{IMPORTS}" not in files
    assert files["stack/main.tf"].count("removed {") == 1
    assert run("cleanup", tmp_path).exit_code == 0
    assert not [name for name in snapshot(tmp_path) if "iam_migration" in name]


@pytest.mark.parametrize(
    "unit",
    [
        {"live/terragrunt.hcl": 'terraform {\n  source = "git::https://example.com/r.git//stack?ref=v1"\n}\n'},
        {"live/terragrunt.hcl": 'terraform {\n  source = "..//stack"\n}\n', "live/main.tf": root()},
    ],
)
def test_a_unit_that_may_run_other_code_keeps_the_hold(tmp_path, unit):
    assert held_codes(tmp_path, repository(stack=root()) | unit) == ["deferred-read"]


@pytest.mark.parametrize("folder", ["examples/complete", "test/fixtures"])
def test_an_example_holds_nothing_unless_it_has_a_backend(tmp_path, folder):
    example = PROVIDER + call("for_each = var.teams", "../..") + WAITER
    own = ATTACHMENT + 'data "x" "z" {\n  depends_on = [aws_iam_policy_attachment.audit]\n}\n'
    files = {"main.tf": ATTACHMENT, f"{folder}/main.tf": example, f"{folder}/own.tf": own}
    assert "import" not in new_code(tmp_path, files)
    backend = {f"{folder}/backend.tf": 'terraform {\n  backend "s3" {}\n}\n'}
    assert held_codes(tmp_path, files | backend) == ["deferred-read"]


def test_a_root_with_tests_imports_only_what_cannot_safely_adopt(tmp_path):
    assert "import" not in new_code(tmp_path, {"main.tf": PROVIDER + ATTACHMENT + ROLE} | TEST)
    assert "import {" in new_code(tmp_path, {}, imports="always")
    waiter = 'data "x" "y" {\n  depends_on = [aws_iam_policy_attachment.audit]\n}\n'
    outcome = outcome_of(tmp_path, {"waiter.tf": waiter})
    assert [migration.imported for migration in outcome.migrations] == [True, False]
    assert any("`terraform test` fails" in note.text for note in outcome.notes)


def test_a_later_rule_does_not_make_our_outputs_wait_for_grants(tmp_path):
    role = 'resource "aws_iam_role" "app" {\n  name = "app"\n  managed_policy_arns = ["arn"]\n}\n'
    child = role + ATTACHMENT.replace('users      = ["ana"]', "roles = [aws_iam_role.app.name]")
    written(tmp_path, {"prod/main.tf": root(), "iam/main.tf": child}, "--only", "policy-attachment")
    outputs = written(tmp_path, {})[OUTPUTS]
    assert outputs.count("output ") == 3 and "depends_on" not in outputs


def test_cleanup_keeps_outputs_while_any_root_reads_them_and_removed_blocks_for_good(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    files = written(tmp_path, repository(prod=root(), dev=root()))

    assert "Kept" in run("cleanup", tmp_path / "iam", tmp_path / "dev").output
    assert set(files) - set(snapshot(tmp_path)) == {f"dev/{IMPORTS}"}

    run("cleanup", tmp_path)
    kept = {name: text.encode() for name, text in files.items() if name.endswith("main.tf")}
    assert snapshot(tmp_path) == kept


def test_modules_whose_names_run_together_get_different_addresses(tmp_path):
    files = {"prod/main.tf": PROVIDER}
    for name, label in (("a", "b_c"), ("a_b", "c")):
        files[f"{name}/main.tf"] = ATTACHMENT.replace("audit", label).replace("Security", name)
        files[f"prod/{name}.tf"] = call(source=f"../{name}").replace('"iam"', f'"{name}"')
    files["prod/waiter.tf"] = WAITER.replace("module.iam", "module.a, module.a_b")
    imports = written(tmp_path, files)[f"prod/{IMPORTS}"]
    assert "= aws_iam_policy_attachment.a_b_c\n" in imports and "= aws_iam_policy_attachment.a_b_c_2\n" in imports


ENVIRONMENTS = {"dev.tfvars": "", "prod.tfvars": ""}
TEAMS = 'locals {\n  fixed = toset(["a"])\n  chosen = toset(var.teams)\n}\nvariable "teams" {}\nvariable "on" {}\n'


@pytest.mark.parametrize(
    ("repetition", "is_imported"),
    [
        ("", True),
        ("for_each = local.fixed", True),
        ("for_each = aws_iam_user.fixed", True),
        ("for_each = local.chosen", False),
        ("for_each = aws_iam_user.chosen", False),
        ("count = var.on ? 1 : 0", False),
        ('count = terraform.workspace == "prod" ? 1 : 0', False),
    ],
)
def test_what_varies_between_the_environments_of_a_root_adopts(tmp_path, repetition, is_imported):
    users = "".join(
        f'resource "aws_iam_user" "{name}" {{\n  for_each = local.{name}\n  name = "${{var.on}}-${{each.key}}"\n}}\n'
        for name in ("fixed", "chosen")
    )
    files = {"main.tf": PROVIDER + TEAMS + users + ROLE.replace("{", f"{{\n  {repetition}", 1), **ENVIRONMENTS}
    assert ("import {" in new_code(tmp_path, files)) is is_imported
    assert "import {" in new_code(tmp_path, files, imports="always")


def test_what_varies_is_still_imported_with_one_environment_or_where_adopting_is_a_risk(tmp_path):
    code = PROVIDER + TEAMS + ATTACHMENT.replace("{", "{\n  count = var.on ? 1 : 0", 1)
    assert "import {" in new_code(tmp_path / "one", {"main.tf": code})
    waiter = 'data "x" "y" {\n  depends_on = [aws_iam_policy_attachment.audit]\n}\n'
    assert "import {" in new_code(tmp_path / "waits", {"main.tf": code + waiter, **ENVIRONMENTS})


def test_a_root_with_several_environments_imports_a_repeated_call_only_if_it_waits(tmp_path):
    switched = "count = var.on ? 1 : 0"
    files = repository(waits=root(switched), free=root(switched, waits=False))
    files |= {f"{folder}/{name}": "" for folder in ("waits", "free") for name in ENVIRONMENTS}
    assert {name for name in written(tmp_path, files) if name.endswith(IMPORTS)} == {f"waits/{IMPORTS}"}
