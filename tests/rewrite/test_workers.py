"""In processes of their own, since forking needs one without threads."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import run_tool
from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, lay_out, outcome_of
from tfmigrate_iam import hcl
from tfmigrate_iam.rewrite.diff import unified_diff


def test_many_modules_give_the_same_result_in_parallel(tmp_path):
    files = {f"{number}/main.tf": PROVIDER + ROLE + ATTACHMENT for number in range(20)}
    with ThreadPoolExecutor(1) as thread:  # Beside a thread, nothing forks.
        serial = unified_diff(thread.submit(outcome_of, tmp_path, files).result().files, tmp_path)
    lay_out(tmp_path, {"broken/main.tf": ATTACHMENT + "}"})
    done = run_tool("rewrite", "--dry-run", cwd=tmp_path)
    assert done.stdout == serial.decode()
    assert "broken/main.tf:6:1" in done.stderr


@pytest.mark.parametrize(("failure", "said"), [("os._exit(9)", "ChildProcessError"), ("1 / 0", "ZeroDivisionError")])
def test_the_failure_of_a_worker_is_not_swallowed(failure, said):
    script = f"""
import os
from tfmigrate_iam.rewrite.workers import map_in_processes
os.sched_getaffinity = lambda _: {{0, 1}}
parent = os.getpid()
def job(number):
    return number if os.getpid() == parent else {failure}
def wait_for_the_worker(_):
    os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
map_in_processes(job, range(600), 2, on_own_result=wait_for_the_worker)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert said in done.stderr


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent(signal_name):
    script = f"""
import os, signal, time
from tfmigrate_iam.rewrite.workers import map_in_processes
os.sched_getaffinity = lambda _: {{0, 1, 2}}
parent = os.getpid()
def job(number):
    if os.getpid() != parent:
        os.kill(parent, signal.{signal_name})
    time.sleep(120)
map_in_processes(job, range(60), 3)
"""
    # This returns only once no process holds the output open.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == -signal.Signals[signal_name]


def test_a_large_tree_is_searched_by_workers_with_the_same_result(tmp_path):
    files = {f"other/{number}.tf": "" for number in range(2000)}
    files |= {"root/main.tf": PROVIDER + 'module "m" {\n  source = "../m"\n}\n', "m/main.tf": ROLE}
    with ThreadPoolExecutor(1) as thread:
        serial = unified_diff(thread.submit(outcome_of, tmp_path, files).result().files, tmp_path)
    with open(tmp_path / "other/huge.tf", "wb") as huge:
        huge.truncate(hcl.MAX_SIZE + 1)
    done = run_tool("rewrite", "--dry-run", cwd=tmp_path)
    assert serial
    assert done.stdout == serial.decode()
    assert "other/huge.tf: the file has" in done.stderr


def test_a_run_that_finds_nothing_does_not_load_the_parser(tmp_path):
    script = """
import sys
from pathlib import Path
from tfmigrate_iam.rewrite.codebase_run import migrate
from tfmigrate_iam.rewrite.options import Options
migrate([Path()], Options())
print("lark" in sys.modules)
"""
    lay_out(tmp_path, {"main.tf": PROVIDER})
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "False\n"
