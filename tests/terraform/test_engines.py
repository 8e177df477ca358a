"""How each release of Terragrunt is called. A script stands in for it."""

import os

import pytest

from tfmigrate_iam.terraform.engines import Engine

TERRAGRUNT = """#!/bin/sh
case "$1" in
  --version) printf 'Using the pinned release\\nterragrunt version {version}\\n' ;;
  --help) echo '{option}' ;;
  *) echo "$TG_TF_PATH,$TERRAGRUNT_TFPATH,$*" ;;
esac
"""
OLD, NEW = "tofu,tofu,workspace list", "tofu,,run -- workspace list"


@pytest.mark.parametrize(
    ("version", "option", "expected"),
    [
        ("v0.45.0", "", OLD),
        ("v0.77.21", "", OLD),
        ("v0.77.22", "", NEW),
        ("1.0.6", "", NEW),
        ("latest", "--terragrunt-tfpath", OLD),
        ("latest", "--tf-path", NEW),
    ],
)
def test_terragrunt_is_called_as_its_release_expects(version, option, expected, tmp_path, monkeypatch):
    (tmp_path / "terragrunt").write_text(TERRAGRUNT.format(version=version, option=option))
    (tmp_path / "terragrunt").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert Engine(tmp_path, "tofu", is_unit=True).run(["workspace", "list"])[0].decode().strip() == expected
