"""In processes of their own, since forking needs one without threads."""

import os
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
@pytest.mark.parametrize("start", ["map_in_processes(job, [1, 2], 2)", "in_background(job, deque([int]))"])
def test_the_failure_of_a_worker_is_not_swallowed(failure, said, start):
    script = f"""
import os
from collections import deque
from tfmigrate_iam.workers import in_background, map_in_processes
os.sched_getaffinity = lambda _: {{0, 1}}
parent, (has_begun, begin) = os.getpid(), os.pipe()
def job(item=None):
    if os.getpid() == parent:
        return os.read(has_begun, 1)  # Leaves the other item to the worker.
    os.write(begin, b"x")
    {failure}
{start}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert said in done.stderr


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("start", ["work()", "in_background(work, deque([int]))"])
def test_workers_and_their_workers_end_with_the_parent(signal_name, start):
    script = f"""
import os, signal, time
from collections import deque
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


def test_of_several_failures_of_git_the_same_one_is_always_reported(tmp_path):
    lay_out(tmp_path, {f"{number}/main.tf": "" for number in range(1500)})
    lay_out(tmp_path, {f"{number}/inner/.git/broken": "" for number in range(0, 1500, 100)})
    (report,) = {(done.returncode, done.stderr) for done in (run_tool("rewrite", cwd=tmp_path) for _ in range(3))}
    assert report[0] == 2
    assert "git cannot say which files are ignored" in report[1]


def test_nothing_is_read_in_a_folder_that_git_ignores(tmp_path):
    lay_out(tmp_path, {".gitignore": "build/\n", "main.tf": PROVIDER + ROLE, "build/modules/modules.json": ""})
    os.truncate(tmp_path / "build/modules/modules.json", MAX_FILE_SIZE + 1)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    done = run_tool("rewrite", "--dry-run", cwd=tmp_path)
    assert done.returncode == 0
    assert "_exclusive" in done.stdout


def test_without_locks_one_process_does_all_the_work():
    script = """
import os
from multiprocessing.context import BaseContext
from tfmigrate_iam.workers import map_in_processes
os.sched_getaffinity = lambda _: {0, 1}
BaseContext.Lock = lambda _: os.stat("/no/shared/memory")
print(map_in_processes(abs, [-1, -2, -3], 2))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, 2, 3]\n"


def test_the_search_starts_without_the_parser_and_one_that_finds_nothing_does_not_generate_it(tmp_path):
    script = """
import sys
from pathlib import Path
from tfmigrate_iam.cli.commands.rewrite import Options, migrate
assert "tfmigrate_iam.hcl" not in sys.modules
from tfmigrate_iam.rewrite.run import _STILL_TO_LOAD
migrate([Path()], Options())
for step in _STILL_TO_LOAD:  # As if the search had taken longer
    step()
print("lark" in sys.modules)
"""
    lay_out(tmp_path, {"main.tf": PROVIDER})
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) == b"False\n"
