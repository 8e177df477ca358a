import errno
import os
import signal
import stat
import subprocess
import sys

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, lay_out, outcome_of, run, snapshot
from tfmigrate_iam import hcl
from tfmigrate_iam.rewrite.writer import write
from tfmigrate_iam.terraform.search.disk import INCOMPLETE_NAME

FILES = {"a.tf": PROVIDER + ATTACHMENT, "b.tf": ROLE, "c.tf": "locals {}\n"}
RENAMES = 4  # The guard, two edited files and the imports file


def failing_on_call(number, function, error):
    calls = iter(range(100))

    def failing(*arguments):
        if next(calls) == number:
            raise error
        return function(*arguments)

    return failing


@pytest.mark.parametrize(
    ("function", "number"), [*(("fsync", n) for n in range(6)), *(("replace", n) for n in range(RENAMES))]
)
def test_a_full_disk_leaves_the_module_as_it_was(tmp_path, monkeypatch, function, number):
    outcome = outcome_of(tmp_path, FILES)
    before = snapshot(tmp_path)
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    monkeypatch.setattr(os, function, failing_on_call(number, getattr(os, function), full))

    write(outcome)

    assert [failure.message for failure in outcome.failures] == ["cannot be written: No space left on device"]
    assert outcome.migrations == []
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("function", ["fsync", "replace", "unlink"])  # Staging, renaming, and deleting the marker
def test_a_signal_ends_the_run_once_the_module_is_whole(tmp_path, signal_name, function):
    script = f"""
import os, signal
from tfmigrate_iam.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may have started the tests with it ignored.
original = os.{function}
os.{function} = lambda *arguments: (os.kill(os.getpid(), signal.{signal_name}), original(*arguments))
main(["rewrite"])
"""
    expected, stopped = tmp_path / "expected", tmp_path / "stopped"
    for folder in (expected, stopped):
        lay_out(folder / "first", FILES)
        lay_out(folder / "second", {"main.tf": ROLE})
    assert run("rewrite", expected / "first").exit_code == 0

    assert subprocess.run([sys.executable, "-c", script], cwd=stopped, capture_output=True).returncode != 0
    assert snapshot(stopped) == snapshot(expected)


@pytest.mark.parametrize("number", range(1, RENAMES))
def test_after_a_hard_kill_the_module_cannot_plan_and_the_next_run_says_why(tmp_path, number):
    script = f"""
import os, signal
from tfmigrate_iam.cli.main import main
calls, replace = iter(range(100)), os.replace
os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == {number} else replace(*paths)
main(["rewrite"])
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=lay_out(tmp_path, FILES)).returncode == -signal.SIGKILL

    with pytest.raises(hcl.ParseError):
        hcl.parse((tmp_path / INCOMPLETE_NAME).read_text())
    result = run("rewrite", tmp_path)
    assert (result.exit_code, "an earlier run was killed" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["b.tf", "c.tf", "iam_migration_imports.tf"])
def test_an_edit_during_the_run_is_not_overwritten(tmp_path, name):
    outcome = outcome_of(tmp_path, FILES)
    (tmp_path / name).write_text("# A colleague's edit\n")
    before = snapshot(tmp_path)

    write(outcome)

    assert [(each.path.name, each.message) for each in outcome.failures] == [
        (name, "was changed during the run; run again")
    ]
    assert snapshot(tmp_path) == before


def test_a_read_only_file_stops_its_module(tmp_path):
    before = snapshot(lay_out(tmp_path, FILES))
    (tmp_path / "b.tf").chmod(0o444)
    result = run("rewrite", tmp_path)
    assert (result.exit_code, "b.tf: is read-only" in result.stderr) == (2, True)
    assert snapshot(tmp_path) == before


def test_modes_are_kept(tmp_path):
    (lay_out(tmp_path, FILES) / "a.tf").chmod(0o640)
    assert run("rewrite", tmp_path).exit_code == 0
    assert stat.S_IMODE((tmp_path / "a.tf").stat().st_mode) == 0o640
