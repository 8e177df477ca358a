"""Each folder in golden/ holds code before and after `rewrite`, and the report. `make golden` refreshes them."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from tfmigrate_iam.cli.main import main

GOLDEN = Path(__file__).parent.parent / "golden"
CASES = sorted(folder.parent.name for folder in GOLDEN.glob("*/before"))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name, tmp_path, monkeypatch):
    case = GOLDEN / name
    options = (case / "options").read_text().split() if (case / "options").exists() else []
    folder = shutil.copytree(case / "before", tmp_path / "code")
    monkeypatch.chdir(folder)

    result = CliRunner().invoke(main, ["rewrite", *options], catch_exceptions=False)
    report = f"{result.output}\nExit status {result.exit_code}\n"
    if os.environ.get("REFRESH_GOLDEN"):
        shutil.rmtree(case / "after", ignore_errors=True)
        shutil.copytree(folder, case / "after")
        (case / "report.txt").write_text(report, encoding="utf-8")

    assert contents(folder) == contents(case / "after")
    assert report == (case / "report.txt").read_text(encoding="utf-8")
    again = CliRunner().invoke(main, ["rewrite", *options], catch_exceptions=False)
    assert again.exit_code == result.exit_code
    assert contents(folder) == contents(case / "after")
