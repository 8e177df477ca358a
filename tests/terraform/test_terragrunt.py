import pickle
import subprocess

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, lay_out
from tfmigrate_iam.terraform.reading.codebase import Codebase
from tfmigrate_iam.terraform.search.disk import InputError
from tfmigrate_iam.terraform.search.scan import Scan, Search

BACKEND = 'terraform {\n  backend "s3" {}\n}\n'
INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'
UNIT = "live/prod/role/terragrunt.hcl"
MODULES = {"modules/role/main.tf": BACKEND + ATTACHMENT, "other/modules/role/main.tf": ATTACHMENT}


def source(expression):
    return f"terraform {{\n  source = {expression}\n}}\n"


def local(name, expression):
    return f"locals {{\n  {name} = {expression}\n}}\n"


def codebase_of(folder, files, confined=False):
    subprocess.run(["git", "init", "-q", lay_out(folder, files)], check=True)
    return Codebase(Scan(folder, Search([]), confined))


def folders(deployments, top):
    return [each.folder.relative_to(top).as_posix() for each in deployments]


@pytest.mark.parametrize(
    "files",
    [
        {UNIT: source('"../../../modules/role"')},
        {UNIT: source('"../../..//modules/role"')},
        {UNIT: source('"${get_repo_root()}/modules//role"')},
        {UNIT: source('"${get_path_to_repo_root()}//modules/${basename(get_terragrunt_dir())}"')},
        {UNIT: source('format("%s/modules/%s", get_repo_root(), local.name)') + local("name", '"role"')},
        {UNIT: source('"${dirname(find_in_parent_folders("root.hcl"))}/../modules/role"'), "live/root.hcl": ""},
        {UNIT: INCLUDE + source('"${get_parent_terragrunt_dir("root")}/../modules/role"'), "live/root.hcl": ""},
        {UNIT: INCLUDE + source('"../../../modules/role"'), "live/root.hcl": source('"../../../other/modules/role"')},
        {UNIT: INCLUDE, "live/root.hcl": source('"../../../modules/role"')},
        {UNIT: INCLUDE, "live/root.hcl": source('"${get_parent_terragrunt_dir()}/../modules/role"')},
        {
            UNIT: "include {\n  path = find_in_parent_folders()\n}\n",
            "live/prod/terragrunt.hcl": source(
                '"${path_relative_from_include()}/../../modules//${path_relative_to_include()}"'
            ),
        },
        {
            UNIT: INCLUDE + source('"${include.root.locals.base}/role"'),
            "live/root.hcl": local("base", '"${get_repo_root()}/modules"'),
        },
        {
            UNIT: source('"../../../modules/${local.env.locals.names["iam"]}"')
            + local("env", 'read_terragrunt_config(find_in_parent_folders("env.hcl"))'),
            "live/prod/env.hcl": local("names", '{ iam = "role" }'),
        },
        {UNIT: source('"git::https://host.test/all.git//modules/role?ref=v1"')},
        {UNIT: source('"git@host.test:org/all.git//modules/role?ref=${run_cmd("x")}"')},
        {UNIT: source('local.pinned ? "git::https://host.test/x.git" : "../../../modules/role"')},
        {UNIT: source('"../../../modules/${run_cmd("x")}"')},
    ],
)
def test_a_unit_applies_its_source_and_no_folder_of_a_similar_path(tmp_path, files):
    codebase = codebase_of(tmp_path, MODULES | files)
    assert folders(codebase.deployments_of(tmp_path / "modules/role"), tmp_path) == ["live/prod/role"]
    assert codebase.deployments_of(tmp_path / "other/modules/role") == []
    assert folders(codebase.deployments_under(tmp_path), tmp_path) == ["live/prod/role"]


@pytest.mark.parametrize(
    "text",
    [
        '# source = "../../../modules/role"\n',
        'inputs = {\n  source = "../../../modules/role"\n}\n',
        source("local.a") + local("a", "local.b") + local("b", "local.a"),
        'include {\n  path = "${get_parent_terragrunt_dir()}/x.hcl"\n}\n',
    ],
)
def test_what_is_no_source(tmp_path, text):
    assert codebase_of(tmp_path, MODULES | {UNIT: text}).is_root(tmp_path / "modules/role")


def test_roots_and_units_are_found_through_calls(tmp_path):
    files = {
        "modules/role/main.tf": ATTACHMENT,
        "modules/app/main.tf": PROVIDER + 'module "role" {\n  source = "../role"\n}\n',
        "live/app/terragrunt.hcl": source('"../../modules/app"'),
        "live/plain/terragrunt.hcl": "",
        "live/plain/main.tf": 'module "app" {\n  source = "../../modules/role"\n}\n',
        "live/remote/terragrunt.hcl": source('"tfr:///org/vpc/aws?version=1.0.0"'),
        "root/main.tf": BACKEND + 'module "role" {\n  source = "../modules/role"\n}\n',
        "examples/basic/main.tf": PROVIDER + 'module "role" {\n  source = "../../modules/role"\n}\n',
        "examples/unit/terragrunt.hcl": source('"../../modules/role"'),
        "test/kept/terragrunt.hcl": source('"../../modules/role"') + 'remote_state {\n  backend = "s3"\n}\n',
    }
    codebase = codebase_of(tmp_path, files)
    found = codebase.deployments_of(tmp_path / "modules/role")
    assert folders(found, tmp_path) == ["live/app", "live/plain", "root", "test/kept"]
    assert [each.module.name for each in found] == ["app", "plain", "root", "role"]
    assert [bool(each.unit) for each in found] == [True, True, False, True]
    assert folders(codebase.deployments_under(tmp_path / "live"), tmp_path) == ["live/app", "live/plain", "live/remote"]
    assert codebase.is_root(tmp_path / "live/plain")


def test_a_unit_that_stacks_copy_is_no_root(tmp_path):
    files = {
        "catalog/role/terragrunt.hcl": "",
        "catalog/role/main.tf": BACKEND + ATTACHMENT,
        "live/terragrunt.stack.hcl": 'unit "a" {\n  source = "${get_repo_root()}/catalog/role"\n  path = "a"\n}\n',
    }
    codebase = codebase_of(tmp_path, files)
    assert not codebase.is_root(tmp_path / "catalog/role")
    assert [each.module for each in codebase.deployments_of(tmp_path / "catalog/role")] == [None]
    assert codebase.deployments_under(tmp_path) == []


def test_a_source_may_be_a_link(tmp_path):
    (tmp_path / "current").symlink_to("modules/role")
    codebase = codebase_of(tmp_path, MODULES | {UNIT: source('"../../../current"')})
    assert folders(codebase.deployments_of(tmp_path / "modules/role"), tmp_path) == ["live/prod/role"]


def test_a_file_that_a_sibling_includes_is_no_unit(tmp_path):
    files = {
        "live/prod/common/terragrunt.hcl": source('"../../../modules/role"'),
        UNIT: 'include {\n  path = "../common/terragrunt.hcl"\n}\n',
    }
    codebase = codebase_of(tmp_path, MODULES | files)
    assert folders(codebase.deployments_of(tmp_path / "modules/role"), tmp_path) == ["live/prod/role"]


def test_what_is_read_can_be_sent_to_a_worker(tmp_path):
    terragrunt = codebase_of(tmp_path, MODULES | {UNIT: source('"../../../modules/role"')}).terragrunt
    units = terragrunt.units_applying(tmp_path / "modules/role")
    assert pickle.loads(pickle.dumps(terragrunt)).units_applying(tmp_path / "modules/role") == units


def test_a_broken_unit_is_an_error_for_its_own_source_alone(tmp_path):
    codebase = codebase_of(tmp_path, MODULES | {UNIT: source('"../../../modules/role"') + "inputs = {\n"})
    assert codebase.deployments_of(tmp_path / "other/modules/role") == []
    with pytest.raises(InputError) as raised:
        codebase.deployments_of(tmp_path / "modules/role")
    assert raised.value.path == tmp_path / UNIT


def test_a_confined_run_reads_no_included_file_outside(tmp_path):
    lay_out(tmp_path, {"outside.hcl": 'terraform_version_constraint = "1.5.7"\n'})
    files = {"terragrunt.hcl": 'include {\n  path = "../outside.hcl"\n}\n'}
    assert codebase_of(tmp_path / "a", files).unit_at(tmp_path / "a").version_constraint.value == "1.5.7"
    assert codebase_of(tmp_path / "b", files, confined=True).unit_at(tmp_path / "b").version_constraint is None
