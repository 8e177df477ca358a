"""The signs that a folder serves several environments."""

import pytest

from tests.support.rewriting import PROVIDER, lay_out
from tfmigrate_iam.terraform.reading import Codebase, Scan, Search
from tfmigrate_iam.terraform.reading.environments import environments_of, where_applied


def codebase_of(top, files):
    return Codebase(Scan(lay_out(top, files), Search([]), confined=False))


def settings(block):
    return {"app/backend.tf": f"terraform {{\n{block}\n}}\n"}


def s3(*lines):
    return settings('backend "s3" {\n' + "\n".join(lines) + "\n}")


def empty(*names):
    return dict.fromkeys(names, "")


WHOLE = 'bucket = "b"', 'key = "k"'
READS_WORKSPACE = 'locals {\n  name = "app-${terraform.workspace}"\n}\n'


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (empty("app/dev.tfvars", "app/prod.tfvars.json"), "it has 2 variable files"),
        (empty("app/env/dev/terraform.tfvars", "app/env/prod/terraform.tfvars"), "it has 2 variable files"),
        (empty("config/dev.tfvars", "config/prod.tfvars"), "it has 2 variable files"),
        (s3() | empty("app/env/dev.s3.tfbackend", "app/env/prod.s3.tfbackend"), "it has 2 backend files"),
        (s3(*WHOLE) | empty("app/prod.tfbackend"), "it has a backend file"),
        (s3('key = "k"'), "its backend is partial"),
        (s3('bucket = "b"', 'key = ""'), "its backend is partial"),
        (s3('bucket = "b"', 'key = "${var.stage}/app"'), "its backend is partial"),
        ({"app/backend.tf.json": '{"terraform": {"backend": {"gcs": {}}}}'}, "its backend is partial"),
        (s3(*WHOLE, 'workspace_key_prefix = "app"'), "it uses workspaces"),
        (settings('cloud {\norganization = "o"\nworkspaces {\ntags = ["app"]\n}\n}'), "it uses workspaces"),
        ({"app/name.tf": READS_WORKSPACE}, "it uses workspaces"),
        ({"app/m.tf": 'module "m" {\n  source = "../m"\n}\n', "m/main.tf": READS_WORKSPACE}, "it uses workspaces"),
        (empty("app/terraform.tfstate.d/dev/terraform.tfstate"), "it uses workspaces"),
        (empty("atmos.yaml"), "it is an Atmos component"),
        ({}, None),
        (s3(*WHOLE), None),
        (s3() | {"app/override.tf": 'terraform {\n  backend "local" {}\n}\n'}, None),
        (settings('cloud {\norganization = "o"\nworkspaces {\nname = "app"\n}\n}'), None),
        (empty("app/terraform.tfvars", "app/a.auto.tfvars", "app/example.tfvars", "app/secrets.tfvars"), None),
        (empty("app/inner/main.tf", "app/inner/dev.tfvars", "app/inner/prod.tfvars"), None),
        (empty("envs/a/main.tf", "envs/a/terraform.tfvars", "envs/b/main.tf", "envs/b/terraform.tfvars"), None),
        ({"app/name.tf": "locals {\n  a = 1 # not terraform.workspace\n}\n"}, None),
        (s3() | {"app/terragrunt.hcl": "remote_state {}\n"}, None),
    ],
)
def test_why_a_root_may_serve_several_environments(tmp_path, files, why):
    codebase = codebase_of(tmp_path, {"app/main.tf": PROVIDER, **files})
    assert environments_of(codebase, tmp_path / "app").why_several == why


def test_a_template_is_applied_in_the_units_that_stacks_make_of_it(tmp_path):
    def block(type, source, path, more=""):
        return f'{type} "x" {{\n  source = "${{get_repo_root()}}/{source}"\n  path = "{path}"\n  {more}\n}}\n'

    nested = block("unit", "catalog/app", "app-${values.region}")
    codebase = codebase_of(
        tmp_path,
        {
            "catalog/app/terragrunt.hcl": "",
            "catalog/app/main.tf": PROVIDER,
            "catalog/region/terragrunt.stack.hcl": nested,
            "live/terragrunt.stack.hcl": block("unit", "catalog/app", "prod")
            + block("unit", "catalog/app", "dev", "no_dot_terragrunt_stack = true")
            + block("unit", "catalog/other", "other")
            + block("stack", "catalog/region", "eu")
            + block("stack", "catalog/region", "not-generated"),
            "live/.terragrunt-stack/eu/terragrunt.stack.hcl": nested,
            "live/.terragrunt-stack/eu/.terragrunt-stack/app-eu/terragrunt.hcl": "",
        },
    )
    (template,) = codebase.deployments_of(tmp_path / "catalog/app")
    assert environments_of(codebase, template.folder).why_several == "Terragrunt stacks copy it"
    assert [folder.relative_to(tmp_path / "live").as_posix() for folder in where_applied(codebase, template)] == [
        ".terragrunt-stack/prod",
        "dev",
        ".terragrunt-stack/eu/.terragrunt-stack/app-eu",
        ".terragrunt-stack/not-generated",
    ]
