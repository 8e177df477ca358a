"""Times the tool against others, side by side: python -m benchmarks.speed FOLDER...

Every figure is a whole process by the clock, the median of runs that take turns: seven against native tools, and else
three. The first folder gets all measurements, and the others only the dry run.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import click

import tfmigrate_iam
from tests.support.cli import TOOL
from tests.support.programs import program

RUNS = 3
RUNS_AGAINST_NATIVE_TOOLS = 7  # A dry run is so short that one hiccup of the machine doubles it.
EXAMPLE = Path(__file__).parent.parent / "demo"
PARSED_BYTES = 2_000_000  # python-hcl2 needs seconds for each megabyte.
READ_ALL = """
import sys, {module}
for path in sys.argv[1:]:
    try:
        {call}(open(path, encoding="utf-8", errors="surrogateescape", newline="").read())
    except Exception:  # Each rejects some files that the other accepts.
        pass
"""

Command = Sequence[str | Path]


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # The peak of its largest process
    processor_seconds: float  # With those of its children


def once(command: Command, folder: Path) -> Timing:
    environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
    with TemporaryFile() as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=messages)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        messages.seek(0)
        # A command that fails at once would look fast. The exit status cannot tell, as findings set it too.
        if (text := messages.read().decode(errors="replace")).startswith("Usage:") or "Traceback (most" in text:
            raise click.ClickException(text)
    return Timing(seconds, usage.ru_maxrss / 1000, usage.ru_utime + usage.ru_stime)


def side_by_side(*jobs: tuple[Command, Path], runs: int = RUNS) -> list[Timing]:
    rounds = [[once(*job) for job in jobs] for _ in range(runs)]  # The median leaves out a first, cold run.
    return [Timing(*map(statistics.median, zip(*timings, strict=True))) for timings in zip(*rounds, strict=True)]


def compare(title: str, folder: Path, ours: Command, others: dict[str, Command], runs: int = RUNS) -> None:
    own, *theirs = side_by_side((ours, folder), *((command, folder) for command in others.values()), runs=runs)
    click.echo(f"{title}: {own.seconds:.2f} s, {own.processor_seconds:.2f} s of processor time, {own.megabytes:.0f} MB")
    for name, timing in zip(others, theirs, strict=True):
        times = f"{timing.seconds:.2f} s, {timing.processor_seconds:.2f} s of processor time"
        click.echo(f"  {timing.seconds / own.seconds:5.1f}x as fast as {name} ({times})")


def terraform_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.tf") if path.is_file())


def size_of(files: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def against_native_tools(folder: Path) -> None:
    ast_grep = shutil.which("ast-grep", path=TOOL.parent) or "ast-grep"
    natives: dict[str, Command] = {
        "terraform fmt": [program("terraform"), "fmt", "-check", "-recursive"],
        "ast-grep": [ast_grep, "run", "-l", "hcl", "-p", "managed_policy_arns = $V"],
    }
    files = terraform_files(folder)
    click.echo(f"{folder.name}: {len(files):,} .tf files, {size_of(files) / 1e6:.1f} MB")
    compare("rewrite --dry-run", folder, [TOOL, "rewrite", "--dry-run"], natives, RUNS_AGAINST_NATIVE_TOOLS)


def other_commands(folder: Path) -> None:
    for arguments in ("rewrite --check", "audit", "cleanup --dry-run"):
        compare(arguments, folder, [TOOL, *arguments.split()], {})


def against_python_hcl2(folder: Path) -> None:
    files = terraform_files(folder)
    files = files[:: max(1, round(size_of(files) / PARSED_BYTES))]
    ours = [sys.executable, "-c", READ_ALL.format(module="tfmigrate_iam.hcl", call="tfmigrate_iam.hcl.parse")]
    theirs = [sys.executable, "-c", READ_ALL.format(module="hcl2", call="hcl2.loads")]
    jobs = [([*reader, *paths], folder) for paths in (files, [os.devnull]) for reader in (ours, theirs)]
    own, other, own_start, other_start = (timing.seconds for timing in side_by_side(*jobs))
    click.echo(f"parse, {len(files)} files: {own:.2f} s, of which {own_start:.2f} s is start-up")
    click.echo(
        f"  {other / own:5.1f}x as fast as python-hcl2 ({other:.2f} s, of which {other_start:.2f} s is start-up)"
    )
    click.echo(f"  {(other - other_start) / (own - own_start):5.1f}x without either start-up")


def on_small_module() -> None:
    start_up: dict[str, Command] = {"python-hcl2": [sys.executable, "-c", "import hcl2; hcl2.loads('a = 1\\n')"]}
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(EXAMPLE, Path(scratch, "service"))
        compare("rewrite --dry-run, one small module", folder, [TOOL, "rewrite", "--dry-run"], start_up)


def compile_the_tool() -> None:
    """As installing a wheel does."""
    compileall.compile_dir(Path(tfmigrate_iam.__file__).parent, quiet=1)


@click.command(help=__doc__)
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)
def main(folders: tuple[Path, ...]) -> None:
    compile_the_tool()
    on_small_module()
    against_native_tools(folders[0])
    other_commands(folders[0])
    against_python_hcl2(folders[0])
    for folder in folders[1:]:
        against_native_tools(folder)


if __name__ == "__main__":
    main()
