import os
import pty
import subprocess
import sys
from contextlib import suppress

from tests.bulk.harness import run_on
from tests.bulk.remotes import HELD_ROLE, NEEDS_NOTHING, NEEDS_WORK, Remote
from tests.bulk.stand_ins import answer

COMMAND = [sys.executable, "-c", "from tfmigrate_iam.cli.main import run; run()"]


def test_the_table_lists_what_matters_and_counts_the_rest(github):
    github.add("acme/app", NEEDS_WORK)
    github.add("acme/clean", NEEDS_NOTHING)
    github.add("acme/old", NEEDS_WORK, archived=True)
    github.add("acme/worse", NEEDS_WORK)
    github.fail("GET", "worse/pulls", lambda: answer({"message": "No\x1b[2J\nway"}, 400))

    run = run_on(github, "open", output="table")

    assert run.stdout.splitlines() == [
        f"acme/app    opened          {github.url}/acme/app/pull/1  1 migrated",
        r"acme/worse  failed          GET /api/v3/repos/acme/worse/pulls: 400 No\x1b[2J\nway",
    ]
    assert run.stderr == "4 repositories: 1 opened, 1 nothing-to-do, 1 skipped (archived), 1 failed.\n"


def test_what_is_held_or_unreadable_needs_a_person_and_stops_nothing_else(github):
    github.add("acme/broken", {"iam.tf": HELD_ROLE + "{"})
    github.add("acme/held", {"iam.tf": HELD_ROLE})
    mixed = github.add("acme/mixed", {**NEEDS_WORK, "held/iam.tf": HELD_ROLE, "broken/iam.tf": HELD_ROLE + "{"})

    run = run_on(github, "open")

    assert (run.exit_code, list(run.statuses.values())) == (1, ["failed", "held", "opened"])
    record = run.records["acme/mixed"]
    assert record["needs_a_person"]
    assert [line.partition(":")[0] for line in record["held"] + record["unreadable"]] == [
        "held/iam.tf",
        "broken/iam.tf",
    ]
    assert "aws_iam_role.nameless" in mixed.pulls[0].body and "broken/iam.tf" in mixed.pulls[0].body
    assert "tfmigrate-iam-" not in run.stdout + mixed.pulls[0].body  # the clone's own path
    assert run_on(github, "open", "--include=mixed").only["status"] == "up-to-date"


def test_a_terminal_gets_a_progress_bar(home):
    Remote.create(home / "app.git", NEEDS_NOTHING)
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "bulk", "status", "--forge=git", "--repo=app.git"], stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk

    assert b"#]  1/1" in shown


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "bulk", "open", "--help"], capture_output=True, text=True
    )

    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--signoff" in done.stdout and "click" in loaded
    assert loaded.isdisjoint({"git", "hcl2", "requests", "tenacity"})
