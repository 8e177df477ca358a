import json
import os
import pty
import subprocess

import pytest

from tests.support.cli import TOOL, run_tool
from tests.support.plans import create, plan_json

PLAIN = {"PATH": os.environ["PATH"], "TERM": "xterm"}


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text(json.dumps(plan_json(create("aws_iam_user_policy_attachment.a", user="zoë", policy_arn="arn:a"))))
    return path


@pytest.mark.parametrize(
    ("settings", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_on_a_terminal(plan, settings, coloured):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb") as writer:
        subprocess.run([TOOL, "verify", plan], stdout=writer, env=PLAIN | settings)
        shown = reader.read(4096)
    assert b"grant" in shown
    assert (b"\x1b[" in shown) == coloured


def test_no_colour_in_a_pipe(plan):
    assert "user zoë\n  grant" in run_tool("verify", plan, env=PLAIN).stdout


def test_a_locale_that_lacks_a_letter(plan):
    narrow = PLAIN | {"PYTHONIOENCODING": "ascii"}
    assert "user zo\\xeb\n" in run_tool("verify", plan, env=narrow).stdout
    assert "`user zoë`" in run_tool("verify", plan, "--format=markdown", env=narrow).stdout


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("ver", "verify"),
        ("verify --format m", "markdown"),
        ("rewrite --only inl", "inline-policy"),
        ("bulk st", "status"),
    ],
)
def test_completion_in_bash(words, offered):
    script = f"""
        eval "$(_TFMIGRATE_IAM_COMPLETE=bash_source "$1")"
        COMP_WORDS=(tfmigrate-iam {words}); COMP_CWORD={len(words.split())}
        _tfmigrate_iam_completion "$1"
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script, "bash", TOOL], text=True) == f"{offered}\n"


def test_an_error_names_its_folder_unless_that_is_the_working_directory(tmp_path):
    (tmp_path / "empty").mkdir()
    assert run_tool("status", "empty", cwd=tmp_path).stderr.startswith("error: empty: no root module")
    assert run_tool("status", cwd=tmp_path / "empty").stderr.startswith("error: no root module")
