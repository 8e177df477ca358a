import pytest

from tests.support.rewriting import lay_out
from tfmigrate_iam.expressions import Code
from tfmigrate_iam.terraform.analysis.tracing import KEYS, Scope
from tfmigrate_iam.terraform.analysis.uncertainty import Uncertainty
from tfmigrate_iam.terraform.analysis.values import Values
from tfmigrate_iam.terraform.reading.codebase import Codebase
from tfmigrate_iam.terraform.search.scan import Scan, Search

READ_LATE = Uncertainty.UNKNOWN | Uncertainty.LATE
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
        (".", '"${var.plain}-${data.aws_partition.now.partition}"', (), Uncertainty.NONE),
        (".", "upper(var.secret)", (), Uncertainty.SENSITIVE),
        (".", "aws_iam_role.named.name", (), Uncertainty.NONE),
        (".", "aws_iam_role.named.id", (), Uncertainty.UNKNOWN),
        (".", "aws_iam_role.prefixed.name", (), Uncertainty.UNKNOWN),
        (".", "[for user in aws_iam_user.all : user.name]", (), Uncertainty.NONE),
        (".", "values(aws_iam_user.all)[*].id", (), Uncertainty.UNKNOWN),
        (".", "values(aws_iam_user.all)[*].id", (KEYS,), Uncertainty.NONE),
        (".", "data.aws_iam_role.late.name", (), Uncertainty.NONE),
        (".", "data.aws_iam_role.late.arn", (), READ_LATE),
        (".", "local.mixed.known", (), Uncertainty.NONE),
        (".", "keys(local.mixed)", (), Uncertainty.NONE),
        (".", "compact(values(local.mixed))", (KEYS,), Uncertainty.UNKNOWN),
        (".", "local.ping", (), Uncertainty.UNKNOWN),
        (".", "module.child.omitted", (), Uncertainty.NONE),
        (".", "module.remote.name", (), Uncertainty.UNKNOWN),
        ("child", "var.given", (), Uncertainty.UNKNOWN | Uncertainty.ASSUMED),
        ("child", "var.given != null", (), Uncertainty.ASSUMED),
        ("child", "compact(var.given) != null", (), Uncertainty.ASSUMED),
        (".", "aws_iam_role.named.arn != null", (), Uncertainty.UNKNOWN),
        ("child", "data.aws_partition.now.partition", (), READ_LATE | Uncertainty.ASSUMED),
        ("published", "var.names", (), Uncertainty.ASSUMED),
    ],
)
def test_what_a_first_plan_knows(tmp_path, folder, code, path, expected):
    codebase = Codebase(Scan(lay_out(tmp_path, FILES), Search([]), confined=False))
    assert Values(codebase, Scope(codebase.module(tmp_path / folder))).uncertainty(Code(code), path) == expected
