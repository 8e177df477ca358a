"""Small repositories for tests of `rewrite`."""

from textwrap import dedent

from click.testing import CliRunner

from tfmigrate_iam.cli.main import main
from tfmigrate_iam.rewrite.options import Options
from tfmigrate_iam.rewrite.run import migrate

PROVIDER = 'provider "aws" {}\n'
ATTACHMENT = """\
resource "aws_iam_policy_attachment" "audit" {
  name       = "audit"
  users      = ["ana"]
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}
"""
ROLE = """\
resource "aws_iam_role" "app" {
  name = "app"

  inline_policy {
    name   = "read"
    policy = local.read
  }
}
"""
IMPORTS = "iam_migration_imports.tf"


def lay_out(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return folder


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def outcome_of(folder, files, **options):
    outcome = migrate([lay_out(folder, files)], Options(**options))
    assert outcome.failures == []
    return outcome


def held_codes(folder, files, **options):
    return [hold.code for hold in outcome_of(folder, files, **options).holds]


def new_code(folder, files, **options):
    """All rewritten files as one line of text, for tests that look for a phrase."""
    outcome = outcome_of(folder, files, **options)
    assert outcome.holds == []
    return " ".join(b" ".join(file.after for file in outcome.files).decode().split())
