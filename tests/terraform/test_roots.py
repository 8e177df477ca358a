"""Which folders count as roots, and why. Import blocks in any other folder would break its callers."""

import pytest

from tests.support.rewriting import ATTACHMENT, IMPORTS, lay_out, outcome_of
from tfmigrate_iam.terraform.reading import Codebase, Scan, Search

ALIASED = 'provider "aws" {\n  alias  = "replica"\n  region = "eu-west-1"\n}\n'


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"app/main.tf": 'terraform {\n  backend "s3" {}\n}\n'}, "backend"),
        ({"app/main.tf": "terraform {\n  cloud {}\n}\n"}, "cloud"),
        ({"app/main.tf": ALIASED, "app/terraform.tfstate": "{}"}, "state-file"),
        ({"app/main.tf": "", "app/terragrunt.hcl": ""}, "terragrunt-unit"),
        ({"app/main.tf": ALIASED + 'provider "aws" {\n  region = "us-east-1"\n}\n'}, "provider"),
        ({"app/main.tf.json": '{"provider": {"aws": [{"alias": "replica"}, {}]}}'}, "provider"),
        ({"app/main.tf.json": '{"provider": {"aws": {"alias": "replica", "region": "eu-west-1"}}}'}, None),
        ({"app/main.tf": ALIASED}, None),
        ({"app/main.tf": 'provider "random" {}\nprovider "awscc" {\n  region = "us-east-1"\n}\n'}, None),
        ({"app/main.tf": 'provider "aws" {}\n', "main.tf": 'module "app" {\n  source = "./app"\n}\n'}, None),
    ],
)
def test_what_makes_a_root(tmp_path, files, reason):
    codebase = Codebase(Scan(lay_out(tmp_path, files), Search([]), confined=False))
    assert codebase.root_reason(tmp_path / "app") == reason


@pytest.mark.parametrize(
    ("folder", "others"),
    [
        ("modules/app", {}),
        ("app", {"app/README.md": 'Use it so:\n\n    module "app" {\n      source = "acme/app/aws"\n    }\n'}),
        ("app", {"template/main.tf": 'module "app" {\n  source = "../../another-clone/app"\n}\n'}),
    ],
)
def test_a_provider_makes_no_root_of_a_module_that_is_meant_to_be_called(tmp_path, folder, others):
    files = {f"{folder}/main.tf": 'provider "aws" {}\n', **others}
    codebase = Codebase(Scan(lay_out(tmp_path, files), Search([]), confined=False))
    assert codebase.root_reason(tmp_path / folder) is None


def test_a_library_that_configures_providers_gets_no_import_blocks(tmp_path):
    outcome = outcome_of(tmp_path, {"main.tf": ALIASED + 'provider "random" {}\n' + ATTACHMENT})
    assert [migration.imported for migration in outcome.migrations] == [False]
    assert IMPORTS not in [file.path.name for file in outcome.files]
