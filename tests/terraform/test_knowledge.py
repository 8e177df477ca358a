import pytest

from tests.support.rewriting import lay_out
from tfmigrate_iam.terraform.doubt import Doubt
from tfmigrate_iam.terraform.knowledge import Knowledge
from tfmigrate_iam.terraform.repository import Repository
from tfmigrate_iam.terraform.scan import Scan, Search
from tfmigrate_iam.terraform.tracing import KEYS, Scope

FILES = {
    "main.tf": """
        provider "aws" {}
        variable "plain" {}
        variable "secret" { sensitive = true }
        resource "aws_iam_role" "named" { name = var.plain }
        resource "aws_iam_role" "prefixed" { name_prefix = "a" }
        resource "aws_iam_user" "all" {
          for_each = toset(["a"])
          name     = each.key
        }
        data "aws_partition" "now" {}
        data "aws_iam_role" "late" { name = aws_iam_role.named.name }
        locals {
          mixed = { known = "a", unknown = aws_iam_role.named.arn }
          ping  = local.pong
          pong  = local.ping
        }
        module "child" {
          source     = "./child"
          given      = [aws_iam_role.named.id]
          depends_on = [aws_iam_role.named]
        }
        module "remote" { source = "example/remote/aws" }
    """,
    "child/main.tf": """
        variable "given" {}
        variable "omitted" { default = "a" }
        data "aws_partition" "now" {}
        output "omitted" { value = var.omitted }
    """,
    "published/main.tf": 'variable "names" {}\n',
}


@pytest.mark.parametrize(
    ("folder", "code", "path", "expected"),
    [
        (".", '"${var.plain}-${data.aws_partition.now.partition}"', (), Doubt.NONE),
        (".", "upper(var.secret)", (), Doubt.SENSITIVE),
        (".", "aws_iam_role.named.name", (), Doubt.NONE),
        (".", "aws_iam_role.named.id", (), Doubt.UNKNOWN),
        (".", "aws_iam_role.prefixed.name", (), Doubt.UNKNOWN),
        (".", "[for user in aws_iam_user.all : user.name]", (), Doubt.NONE),
        (".", "values(aws_iam_user.all)[*].id", (), Doubt.UNKNOWN),
        (".", "values(aws_iam_user.all)[*].id", (KEYS,), Doubt.NONE),
        (".", "data.aws_iam_role.late.name", (), Doubt.UNKNOWN),
        (".", "local.mixed.known", (), Doubt.NONE),
        (".", "keys(local.mixed)", (), Doubt.NONE),
        (".", "compact(values(local.mixed))", (KEYS,), Doubt.UNKNOWN),
        (".", "local.ping", (), Doubt.UNKNOWN),
        (".", "module.child.omitted", (), Doubt.NONE),
        (".", "module.remote.name", (), Doubt.UNKNOWN),
        ("child", "var.given", (), Doubt.UNKNOWN),
        ("child", "var.given != null", (), Doubt.NONE),
        ("child", "compact(var.given) != null", (), Doubt.NONE),
        (".", "aws_iam_role.named.arn != null", (), Doubt.UNKNOWN),
        ("child", "data.aws_partition.now.partition", (), Doubt.UNKNOWN),
        ("published", "var.names", (), Doubt.ASSUMED),
    ],
)
def test_what_a_first_plan_knows(tmp_path, folder, code, path, expected):
    repository = Repository(Scan(lay_out(tmp_path, FILES), Search([]), confined=False), confined=False)
    assert Knowledge(repository, Scope(repository.module(tmp_path / folder))).doubt(code, path) == expected
