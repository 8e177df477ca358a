import os
import subprocess
import sys

import pytest

from tests.support.rewriting import ATTACHMENT, lay_out
from tfmigrate_iam.cli.main import COMMANDS, main

COMMAND = [sys.executable, "-c", "from tfmigrate_iam.cli.main import run; run()"]
RUNS = [["--version"], ["rewrite", "--dry-run"], ["rewrite", "--check", "--format=json"], ["cleanup"]]


def ending(folder, arguments, **streams):
    lay_out(folder, {"main.tf": ATTACHMENT})
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, text=True, **{"stderr": subprocess.PIPE} | streams)
    return done.returncode, done.stderr


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("arguments", [*RUNS, *([name, "--help"] for name in COMMANDS)], ids=" ".join)
def test_a_closed_pipe_ends_quietly(tmp_path, closed_pipe, arguments):
    assert ending(tmp_path, arguments, stdout=closed_pipe) == (2, "")


@pytest.mark.parametrize("arguments", RUNS, ids=" ".join)
def test_a_full_disk_is_named(tmp_path, arguments):
    with open("/dev/full", "w") as full:
        assert ending(tmp_path, arguments, stdout=full) == (
            2,
            "error: cannot write the output: No space left on device\n",
        )


def test_without_a_standard_output_nothing_is_written(tmp_path):
    ended = ending(tmp_path, ["rewrite"], preexec_fn=lambda: os.close(1))
    assert ended == (2, "error: cannot write the output: it is closed\n")
    assert (tmp_path / "main.tf").read_text() == ATTACHMENT


def test_a_usage_error_keeps_its_status_when_nobody_reads_it(tmp_path, closed_pipe):
    assert ending(tmp_path, ["rewrite", "--unknown"], stderr=closed_pipe) == (2, None)


def test_click_is_told_not_to_expand_globs(monkeypatch):
    monkeypatch.setattr("click.Group.main", lambda self, **options: options)
    assert main() == {"windows_expand_args": False}
