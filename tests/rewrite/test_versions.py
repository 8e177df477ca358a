import json
import subprocess

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, held_codes, lay_out, outcome_of, run
from tfmigrate_iam.terraform.search.disk import READ_PATTERNS
from tfmigrate_iam.terraform.versions.places import PIN_PATTERNS

ROOTS = {"envs/a/main.tf": PROVIDER + ATTACHMENT, "envs/b/main.tf": PROVIDER + ATTACHMENT}
WORKFLOW = ".github/workflows/plan.yml"
SPACELIFT = ".spacelift/config.yml"
CALL = 'module "m" {\n  source = "../../m"\n}\n'
SOURCE = 'terraform {\n  source = "../../m"\n}\n'


def engine(constraint):
    return f'terraform {{\n  required_version = "{constraint}"\n}}\n'


def provider(constraint):
    return f'terraform {{\n  required_providers {{\n    aws = {{ version = "{constraint}" }}\n  }}\n}}\n'


def lock(version, host="registry.terraform.io"):
    return f'provider "{host}/hashicorp/aws" {{\n  version = "{version}"\n}}\n'


def generate(contents):
    return f'generate "v" {{\n  path = "v.tf"\n  contents = <<EOF\n{contents}EOF\n}}\n'


def setup(version, action="hashicorp/setup-terraform", name="terraform_version"):
    return {"uses": f"{action}@v3", "with": {name: version}}


def workflow(*steps, on="push", env=None, **job):
    return json.dumps({"on": on, "env": env, "jobs": {"plan": {"steps": steps, **job}}})


def plan(folder):
    return {"run": "terraform plan", "working-directory": folder}


OLD = setup("1.5.7")
TOFU_BY_FILE = setup("envs/b/.opentofu-version", "opentofu/setup-opentofu", "tofu_version_file")
# Files, and the roots that they cap
PINS = [
    ({".terraform-version": "latest:^1.5\n"}, "ab"),
    ({".terraform-version": "1.5.7", "envs/b/.terraform-version": "latest"}, "a"),
    ({"envs/a/.terraform-version": "\ufeff# for now\r\nv1.6.6\r\n"}, "a"),
    ({"envs/a/.opentofu-version": "~> 1.9.0"}, "a"),
    ({"envs/a/.tfswitchrc": "1.5.7\n"}, "a"),
    ({"envs/a/.tfswitch.toml": 'product = "opentofu"\nversion = "1.9.1"'}, "a"),
    ({".tool-versions": "terraform 1\n"}, ""),
    ({".tool-versions": "terraform 1.5.7\n", "envs/b/mise.toml": '[tools]\nterraform = "1.10"'}, "a"),
    ({"envs/a/.mise.toml": '[tools]\n"aqua:opentofu/opentofu" = { version = "prefix:1.9" }'}, "a"),
    ({"envs/a/.config/mise/config.toml": 'tools.terraform = ["1.6", "1.9"]'}, "a"),
    ({"mise.toml": '[tools]\nterraform-docs = "0.19.0"\n[env]\nterraform = "1.0"'}, ""),
    ({"mise.toml": "[tools\nterraform = 1.5"}, ""),
    ({"mise.toml": 'tools = "terraform"'}, ""),
    ({"atlantis.yaml": "projects:\n- {dir: ./envs/a/, terraform_version: v1.5.7}\n- dir: envs/b"}, "a"),
    ({"atlantis.yaml": "projects:\n- &t {dir: x, terraform_version: v1.5.7}\n- {<<: *t, dir: envs/b}"}, "b"),
    ({"atlantis.yaml": "projects:\n- {dir: envs/*, terraform_version: 1.9.0, terraform_distribution: opentofu}"}, "ab"),
    ({"atlantis.yaml": "projects:\n- {dir: envs/a, terraform_version: 1.10}"}, ""),
    ({"atlantis.yaml": "projects: [terraform_version"}, ""),
    ({"atlantis.yaml": "terraform_version: " + "[" * 20_000}, ""),
    ({"atlantis.yaml": b"projects: {terraform_version: \xff\x00}"}, ""),
    ({WORKFLOW: workflow(OLD, plan("envs/a"))}, "a"),
    ({WORKFLOW: workflow(OLD, plan("${{ github.workspace }}/envs/a"))}, "a"),
    ({WORKFLOW: workflow(OLD, {"run": "terraform plan"}, defaults={"run": {"working-directory": "envs/b"}})}, "b"),
    ({WORKFLOW: workflow(OLD, {"run": 'cd "$DIR"\nterraform init'}, env={"DIR": "envs/a"})}, "a"),
    ({WORKFLOW: workflow(OLD, {"run": "terraform -chdir=envs/b apply"})}, "b"),
    ({WORKFLOW: workflow(OLD, {"run": "terraform fmt -check -recursive"})}, ""),
    ({WORKFLOW: workflow(OLD, {"run": "terraform version"}, {"run": "./deploy.sh"})}, "ab"),
    ({WORKFLOW: workflow(OLD, {"run": "make plan", "working-directory": "envs/b"})}, "b"),
    ({WORKFLOW: workflow(OLD, {"run": "npm ci"}, {"run": "go test", "working-directory": "envs/b"})}, "b"),
    ({WORKFLOW: workflow(OLD, {"run": "terraform fmt -check"}, {"run": "make plan"})}, "ab"),
    ({WORKFLOW: workflow(OLD, plan("envs/${{ needs.find.outputs.name }}"))}, "ab"),
    ({WORKFLOW: workflow(OLD, plan("other/${{ needs.find.outputs.name }}"))}, ""),
    ({WORKFLOW: workflow(setup("${{ env.TF }}"), plan("envs/a"), env={"TF": "1.6.x"})}, "a"),
    ({WORKFLOW: workflow(setup("${{ vars.TF }}"), plan("envs/a"))}, ""),
    ({WORKFLOW: workflow(setup("^1.5.0"), plan("envs/a"))}, ""),
    ({WORKFLOW: workflow(setup("~1.5"), plan("envs/a"))}, "a"),
    ({WORKFLOW: workflow(setup(">=1.3.0 <1.6.0"), plan("envs/a"))}, "a"),
    ({WORKFLOW: workflow(setup("1.9.0", "opentofu/setup-opentofu", "tofu_version"), plan("envs/a"))}, "a"),
    (
        {
            WORKFLOW: workflow(
                setup("${{ matrix.tf }}"),
                plan("envs/${{ matrix.env }}"),
                strategy={"matrix": {"env": ["a", "b"], "include": [{"tf": "1.9.0"}, {"env": "b", "tf": "1.5.7"}]}},
            )
        },
        "b",
    ),
    (
        {
            WORKFLOW: workflow(
                setup("${{ inputs.version }}"),
                plan("${{ inputs.folder }}"),
                on={"workflow_call": {"inputs": {"version": {"default": "1.5.7"}}}},
            ),
            ".github/workflows/a.yaml": workflow(uses=f"./{WORKFLOW}", **{"with": {"folder": "envs/a"}}),
        },
        "a",
    ),
    (
        {
            WORKFLOW: workflow({"uses": "./.github/actions/tools"}, plan("envs/b")),
            ".github/actions/tools/action.yml": json.dumps({"runs": {"steps": [OLD]}}),
        },
        "b",
    ),
    (
        {
            WORKFLOW: workflow(OLD, {"run": "make"}, {"uses": "./.github/actions/plan", "with": {"in": "envs/a"}}),
            ".github/actions/plan/action.yaml": json.dumps({"runs": {"steps": [plan("${{ inputs.in }}")]}}),
        },
        "a",
    ),
    ({WORKFLOW: workflow(plan("envs/a"), container="hashicorp/terraform:1.5")}, "a"),
    ({WORKFLOW: workflow(plan("envs/b"), container={"image": "ghcr.io/opentofu/opentofu:1.9.1-minimal"})}, "b"),
    ({WORKFLOW: workflow({"uses": "docker://hashicorp/terraform:1.5.7", "with": {"args": "plan"}})}, "ab"),
    ({WORKFLOW: workflow({"run": "docker run hashicorp/terraform:$TF plan"}, env={"TF": "1.6.6"})}, "ab"),
    ({WORKFLOW: workflow(TOFU_BY_FILE, plan("envs/a")), "envs/b/.opentofu-version": "1.9.1\n"}, "ab"),
    ({".gitlab-ci.yml": "plan:\n  image:\n    name: hashicorp/terraform:1.5.7\n"}, "ab"),
    ({".gitlab-ci.yml": "# image: hashicorp/terraform:1.5.7\nimage: hashicorp/terraform:1.10 # 1.5\n"}, ""),
    ({".gitlab-ci.yml": "image: hashicorp/terraform:light\nother: my-hashicorp/terraform:1.0\n"}, ""),
    ({".gitlab/ci/plan.yml": 'variables:\n  TF: "1.5.7"\nimage: hashicorp/terraform:${TF}\n'}, "ab"),
    ({".circleci/config.yml": "- image: docker.mirror.example/hashicorp/terraform:${TF:-1.3.9}\n"}, "ab"),
    ({"envs/b/Jenkinsfile": "agent { docker { image 'hashicorp/terraform:1.4.0@sha256:00' } }"}, "b"),
    ({SPACELIFT: "stacks:\n  a: {project_root: envs/a, terraform_version: 1.5.7}"}, "a"),
    ({SPACELIFT: "stacks:\n  a: {project_root: envs/a, opentofu_version: 1.9.0}"}, "a"),
    ({SPACELIFT: "stacks:\n  a: {terraform_version: 1.9.0, terraform_workflow_tool: OPEN_TOFU}"}, "ab"),
    (
        {
            SPACELIFT: "stack_defaults: {terraform_version: 1.5.7}\n"
            "stacks: {a: {project_root: envs/a, terraform_version: 1.9.0}}"
        },
        "b",
    ),
    ({WORKFLOW: workflow(OLD | {"if": "github.ref == 'main'"}, plan("envs/a"))}, "a"),
    ({WORKFLOW: "jobs: [hashicorp/setup-terraform"}, ""),
    ({WORKFLOW: "jobs: {a: {steps: [hashicorp/setup-terraform, {uses: [1], with: 2}], strategy: 3}, b: 4}"}, ""),
    ({"envs/a/v.tf": engine("~> 1.9.0"), "envs/b/v.tf": engine("~> 1.9.0"), "envs/b/x.tofu": ""}, "b"),
    ({"envs/a/v.tf": engine("< 1.10"), "envs/a/.terraform.lock.hcl": lock("5.9.0", "registry.opentofu.org")}, "a"),
    ({"envs/a/v.tf": engine("~> 1.5.0"), "envs/a/.opentofu-version": "1.12.0"}, ""),
    ({"envs/a/terragrunt.hcl": 'terraform_binary = "tofu"\nterraform_version_constraint = "1.9.1"'}, "a"),
    ({"envs/a/terragrunt.hcl": generate(engine("${local.v}")) + 'locals {\n  v = "1.5.7"\n}\n'}, "a"),
    ({"envs/a/terragrunt.hcl": generate(engine('1.${run_cmd("x")}'))}, ""),
    ({"envs/a/terragrunt.hcl": "", "root.hcl": 'terraform_version_constraint = "1.5.7"'}, ""),
]


@pytest.mark.parametrize(("files", "capped"), PINS)
def test_a_pin_holds_the_folders_that_it_applies_to(tmp_path, files, capped):
    holds = outcome_of(tmp_path, ROOTS | files).holds
    assert "".join(hold.path.parent.name for hold in holds) == capped
    assert all(hold.cap.path.relative_to(tmp_path).as_posix() in files for hold in holds)


def test_bulk_checks_out_every_file_with_a_pin(tmp_path):
    names = sorted({name for files, _ in PINS for name in files})
    lay_out(tmp_path, {".gitignore": "\n".join(READ_PATTERNS + PIN_PATTERNS)})  # A sparse checkout has the same syntax.
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    matched = subprocess.run(["git", "check-ignore", *names], cwd=tmp_path, capture_output=True, text=True)
    assert matched.stdout.split() == names


@pytest.mark.parametrize(
    "files",
    [
        {"live/a/terragrunt.hcl": SOURCE + generate(provider("~> 4.0"))},
        {"live/a/terragrunt.hcl": SOURCE, "live/a/versions.tf": provider("~> 4.0")},
        {"live/a/terragrunt.hcl": SOURCE, "live/a/.terraform.lock.hcl": lock("4.67.0")},
        {
            "live/a/terragrunt.hcl": SOURCE + 'include {\n  path = find_in_parent_folders("root.hcl")\n}\n',
            "root.hcl": generate(provider("~> 4.0")),
        },
    ],
)
def test_a_unit_caps_its_source(tmp_path, files):
    assert held_codes(tmp_path, {"m/main.tf": ROLE, **files}) == ["version-cap"]


@pytest.mark.parametrize(("constraint", "held"), [("~> 5.7.0", ["m"]), ("~> 5.7", [])])
def test_a_stack_caps_its_components(tmp_path, constraint, held):
    files = {
        "stack/components.tfcomponent.hcl": 'component "m" {\n  source = "../m"\n}\n',
        "stack/providers.tfcomponent.hcl": f'required_providers {{\n  aws = {{ version = "{constraint}" }}\n}}\n',
    }
    holds = outcome_of(tmp_path, files | {"m/main.tf": ROLE, "other/main.tf": ROLE}).holds
    assert [hold.path.parent.name for hold in holds] == held


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mise.toml", "[tools\nterraform = 1.5"),
        (".terraform-version", "1.5.7\r\n".encode("utf-16")),
        ("atlantis.yaml", "projects: [terraform_version"),
        (SPACELIFT, "stacks: [terraform_version"),
        (WORKFLOW, "- uses: hashicorp/setup-terraform\nterraform_version: 1.5.7"),
        ("all.tfcomponent.hcl", "required_providers {"),
    ],
)
def test_a_pin_file_that_cannot_be_read_is_named_once(tmp_path, name, content):
    notes = outcome_of(tmp_path, ROOTS | {name: content}).notes
    assert [note.path for note in notes if note.kind == "before-plan"] == [tmp_path / name]


def test_a_workflow_that_is_commented_out_is_not_named(tmp_path):
    files = {"main.tf": ROLE, WORKFLOW: "# uses: opentofu/setup-opentofu@v1\n"}
    assert notes_of(tmp_path, files) == []


def test_a_cap_is_a_field_of_the_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(lay_out(tmp_path, {"m/main.tf": ROLE, "envs/a/main.tf": CALL + provider("~> 4.0")}))
    [hold] = json.loads(run("rewrite", "--check", "--format=json").stdout)["holds"]
    assert hold["cap"] == {"path": "envs/a/main.tf", "constraint": "~> 4.0", "subject": "aws", "needs": "5.68"}


@pytest.mark.parametrize(
    ("code", "option", "lifting"),
    [
        *((ROLE + provider(cap), "--fit-pins", {"fit_pins": True}) for cap in ("~> 3.29", ">= 3.0, < 5.0")),
        *(
            (ATTACHMENT + PROVIDER + engine(cap), "--fit-pins", {"fit_pins": True})
            for cap in ("0.13.7", "~> 0.14", ">= 1.0, < 1.7")
        ),
        (ROLE + provider("~> 4.0"), "--fit-pins", {"exclusive": False}),
        (ATTACHMENT + PROVIDER + engine("1.5.7"), "--fit-pins", {"handover": "state-rm"}),
        (ROLE + engine("0.12.31"), "--ignore-pins", {"ignore_pins": True}),
    ],
)
def test_the_option_that_a_hold_names_lifts_it_and_raises_no_floor(tmp_path, code, option, lifting):
    files = {"main.tf": code, "versions.tf": engine(">= 0.12") + provider(">= 3.0")}
    assert [hold.option for hold in outcome_of(tmp_path, files).holds] == [option]
    outcome = outcome_of(tmp_path, files, **lifting)
    assert (outcome.holds, len(outcome.migrations)) == ([], 1)
    assert option == "--ignore-pins" or [file.path.name for file in outcome.files] == ["main.tf"]


def notes_of(folder, files, **options):
    outcome = outcome_of(folder, files, **options)
    assert outcome.holds == []
    return [f"{note.path.relative_to(folder).as_posix()}: {note.full_text}" for note in outcome.notes]


def test_the_cap_of_an_example_is_reported_once_and_holds_nothing(tmp_path):
    example = CALL + 'module "n" {\n  source = "../../n"\n}\n' + PROVIDER + provider("~> 4.0")
    assert notes_of(tmp_path, {"m/main.tf": ROLE, "n/main.tf": ROLE, "examples/a/main.tf": example}) == [
        'examples/a/main.tf: "~> 4.0": Lift the cap for the example to run: the new code needs the aws provider 5.68.'
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"m/main.tf": ROLE, "test/a/main.tf": CALL + provider("~> 4.0") + 'terraform {\n  backend "s3" {}\n}\n'},
        {"m/main.tf": ROLE + provider("~> 4.0"), "examples/a/main.tf": CALL},
        {"examples/a/main.tf": ROLE + provider("~> 4.0")},
    ],
)
def test_caps_that_hold_despite_an_example(tmp_path, files):
    assert held_codes(tmp_path, files) == ["version-cap"]


def test_each_raised_floor_is_reported(tmp_path):
    other = ATTACHMENT.replace("SecurityAudit", "ReadOnlyAccess")
    files = {"m/main.tf": ATTACHMENT + engine(">= 1.0"), "root/main.tf": PROVIDER + other + engine("~> 1.3")}
    assert notes_of(tmp_path, files) == [
        'm/main.tf: Terraform from ">= 1.0" to ">= 1.7": A version floor rises, which callers must meet.',
        'root/main.tf: Terraform from "~> 1.3" to "~> 1.7": A version floor rises.',
    ]


def test_the_opentofu_caveat_is_given_where_both_engines_run(tmp_path):
    files = {"main.tf": PROVIDER + ATTACHMENT + engine(">= 1.0"), "other.tofu": ""}
    caveat = "main.tf: `required_version` admits OpenTofu before 1.10, which cannot load `removed` blocks."
    assert caveat in notes_of(tmp_path, files)


def test_where_only_opentofu_runs_the_floor_is_its_own(tmp_path):
    files = {"main.tf": PROVIDER + ATTACHMENT + engine(">= 1.6"), ".opentofu-version": "1.11.0"}
    assert notes_of(tmp_path, files) == ['main.tf: OpenTofu from ">= 1.6" to ">= 1.10": A version floor rises.']


def test_a_workflow_that_caps_nothing_still_shows_that_terraform_runs_too(tmp_path):
    steps = "jobs:\n  a:\n    steps:\n    - uses: hashicorp/setup-terraform@v3\n    - run: terraform plan\n"
    files = {"main.tf": PROVIDER + ATTACHMENT + engine(">= 1.6"), ".opentofu-version": "1.11.0", WORKFLOW: steps}
    assert 'main.tf: Terraform from ">= 1.6" to ">= 1.7": A version floor rises.' in notes_of(tmp_path, files)


@pytest.mark.parametrize(
    ("constraint", "host", "advice"),
    [
        ("< 6.0", "registry.terraform.io", "Run `terraform init -upgrade`."),
        (
            "< 7.0",
            "registry.opentofu.org",
            'Require "~> 5.68" to stay within version 5, then run `tofu init -upgrade`.',
        ),
    ],
)
def test_a_lock_file_is_upgraded_within_its_major_version(tmp_path, constraint, host, advice):
    files = {"main.tf": ROLE + provider(constraint), ".terraform.lock.hcl": lock("5.40.0", host)}
    assert notes_of(tmp_path, files) == [
        f'.terraform.lock.hcl: "5.40.0": The lock file is behind: the new code needs the aws provider 5.68. {advice}'
    ]
