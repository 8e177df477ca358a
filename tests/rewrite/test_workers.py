"""In processes of their own, since forking needs one without threads."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.cli import run_tool
from tests.support.rewriting import ATTACHMENT, PROVIDER, ROLE, lay_out, outcome_of
from tfmigrate_iam.rewrite.diff import unified_diff


def test_many_modules_give_the_same_result_in_parallel(tmp_path):
    files = {f"{number}/main.tf": PROVIDER + ROLE + ATTACHMENT for number in range(20)}
    with ThreadPoolExecutor(1) as thread:  # Beside a thread, nothing forks.
        serial = unified_diff(thread.submit(outcome_of, tmp_path, files).result().files, tmp_path)
    lay_out(tmp_path, {"broken/main.tf": ATTACHMENT + "}"})
    done = run_tool("rewrite", "--dry-run", cwd=tmp_path)
    assert done.stdout == serial.decode()
    assert "broken/main.tf:6:1" in done.stderr


def test_the_work_of_a_child_that_dies_is_not_lost():
    script = """
import os, time
from tfmigrate_iam.rewrite.workers import map_in_processes
parent = os.getpid()
def square(number):
    time.sleep(0.0001)
    return number * number if os.getpid() == parent else os._exit(9)
print(map_in_processes(square, range(600)) == [number * number for number in range(600)])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True\n"
