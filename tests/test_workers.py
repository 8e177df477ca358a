"""In processes of their own, since forking needs one without threads."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import run_tool
from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, lay_out, outcome_of
from tfmigrate_iam.rewrite.diff import unified_diff
from tfmigrate_iam.terraform.search.disk import MAX_FILE_SIZE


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
from tfmigrate_iam.workers import in_background
os.sched_getaffinity = lambda _: {{0, 1}}
in_background(lambda: {failure}, meanwhile=())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert said in done.stderr


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("start", ["work()", "in_background(work, meanwhile=())"])
def test_workers_and_their_workers_end_with_the_parent(signal_name, start):
    script = f"""
import os, signal, time
from tfmigrate_iam.workers import in_background, map_in_processes
os.sched_getaffinity = lambda _: {{0, 1, 2}}
parent = os.getpid()
def work():
    starter = os.getpid()
    def job(number):
        if os.getpid() != starter:
            os.kill(parent, signal.{signal_name})
        time.sleep(120)
    map_in_processes(job, range(60), 3)
{start}
"""
    # This returns only once no process holds the output open.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == -signal.Signals[signal_name]


@pytest.mark.parametrize("size", [300, 2000])
def test_a_large_tree_is_searched_by_workers_with_the_same_result(tmp_path, size):
    files = {f"other/{number}.tf": "" for number in range(size)}
    files |= {"root/main.tf": PROVIDER + 'module "m" {\n  source = "../m"\n}\n', "m/main.tf": ROLE}
    with ThreadPoolExecutor(1) as thread:
        serial = unified_diff(thread.submit(outcome_of, tmp_path, files).result().files, tmp_path)
    with open(tmp_path / "other/huge.tf", "wb") as huge:
        huge.truncate(MAX_FILE_SIZE + 1)
    done = run_tool("rewrite", "--dry-run", cwd=tmp_path)
    assert serial
    assert done.stdout == serial.decode()
    assert "other/huge.tf: the file has" in done.stderr


def test_a_failure_of_git_in_a_worker_is_reported_as_it_is_without_one(tmp_path):
    lay_out(tmp_path, {".git/broken": "", "main.tf": ROLE})
    alone = run_tool("rewrite", cwd=tmp_path)
    lay_out(tmp_path, {f"other/{number}.tf": "" for number in range(300)})
    with_worker = run_tool("rewrite", cwd=tmp_path)
    assert "git cannot say which files are ignored" in alone.stderr
    assert (with_worker.returncode, with_worker.stderr) == (2, alone.stderr)


def test_the_search_starts_without_the_parser_and_a_small_one_that_finds_nothing_loads_no_rule(tmp_path):
    script = """
import sys
from pathlib import Path
from tfmigrate_iam.cli.commands.rewrite import Options, migrate
assert "tfmigrate_iam.hcl" not in sys.modules
migrate([Path()], Options())
print(sys.modules.keys() & {"tfmigrate_iam.hcl.lalr", "tfmigrate_iam.splitting"})
"""
    lay_out(tmp_path, {"main.tf": PROVIDER})
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
