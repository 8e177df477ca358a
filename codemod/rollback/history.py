"""What git knows: the code on both sides of a commit, where its files went since, and what is not committed."""

import os
import subprocess
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from .. import hcl
from ..terraform.reading import TEST_SUFFIXES, Codebase, InputError, Module, SourceFile, is_config_file, views_of
from ..terraform.reading.json_syntax import JsonFile
from .revisions import Revisions


class History:
    """Reads a migration's commit and the later history from git. Every method raises InputError if git fails."""

    def __init__(self, folder: Path, commit: str) -> None:
        """`commit` is one commit, which is compared with its first parent, or a range `BEFORE..AFTER`."""
        self.top = folder
        self.top = Path(os.fsdecode(self._git("rev-parse", "--show-toplevel")).removesuffix("\n")).resolve()
        first, is_range, last = commit.rpartition("..")
        self._after = self._resolve(last or "HEAD", f"git knows no commit {last}")
        no_parent = f"{commit} has no parent here. If this clone is shallow, run `git fetch --unshallow`"
        if is_range:
            self._before = self._resolve(first or "HEAD", f"git knows no commit {first}")
        else:
            self._before = self._resolve(f"{self._after}^", no_parent)
        self._listings: dict[str, dict[Path, list[Path]]] = {}

    @cached_property
    def changed_code(self) -> list[Path]:
        """The configuration and test files that the commit changed."""
        names = self._names("diff-tree", "-r", "-z", "--name-only", self._before, self._after)
        return [path for path in map(self.top.joinpath, names) if _is_code(path.name)]

    def revisions(self, codebase: Codebase, folder: Path) -> list[Revisions]:
        """A folder that the commit changed, as OpenTofu reads it and, if that ever differs, as Terraform does."""
        place = self.present_place(folder)
        tests = [path for path in map(Path, codebase.scan.tests) if codebase.home_of_test(path) == place]
        files = [*codebase.files(place), *map(codebase.test_file, tests)] if place.is_dir() else []

        def at(commit: str) -> list[Module]:
            own = [path for path in self._code_in(commit, folder) if is_config_file(path.name)]
            return views_of(place, self._read(commit, [*own, *(folder / test.relative_to(place) for test in tests)]))

        times = at(self._before), at(self._after), views_of(place, files)
        views = (0, -1) if any(len(at_one_time) > 1 for at_one_time in times) else (0,)
        return [Revisions.of(*(at_one_time[view] for at_one_time in times)) for view in views]

    def _code_in(self, commit: str, folder: Path) -> list[Path]:
        if commit not in self._listings:
            listing = self._listings[commit] = {}
            for name in self._names("ls-tree", "-r", "-z", "--name-only", commit):
                if _is_code(name.rpartition("/")[2]):
                    listing.setdefault((self.top / name).parent, []).append(self.top / name)
        return self._listings[commit].get(folder, [])

    def _read(self, commit: str, paths: Sequence[Path]) -> list[SourceFile]:
        """The files as that commit has them, leaving out files that it lacks and links that leave the repository."""
        names = b"".join(os.fsencode(f"{commit}:{path.relative_to(self.top).as_posix()}\n") for path in paths)
        output = self._git("cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks", stdin=names)
        files, position = [], 0
        for path in paths:
            start = output.index(b"\n", position) + 1
            kind, _, size = output[position : start - 1].rpartition(b" ")
            position = start + int(size) + 1 if size.isdigit() else start
            if kind == b"blob":
                text = hcl.decode(output[start : position - 1])
                files.append(JsonFile(path, text) if path.suffix == ".json" else SourceFile(path, text))
        return files

    def present_place(self, folder: Path) -> Path:
        """The folder that holds this folder's code today: itself, unless later commits have moved all of it."""
        if self._code_in("HEAD", folder):
            return folder
        places = Counter(new.parent for old, new in self._renames if old.parent == folder and _is_code(old.name))
        return places.most_common(1)[0][0] if places else folder

    @cached_property
    def _renames(self) -> list[tuple[Path, Path]]:
        fields = self._names("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", self._after, "HEAD")
        return [(self.top / old, self.top / new) for old, new in zip(fields[1::3], fields[2::3], strict=True)]

    def uncommitted(self) -> tuple[set[Path], set[Path]]:
        """The tracked files that differ from HEAD, and the untracked ones."""
        entries = self._names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        untracked = {self.top / entry[3:] for entry in entries if entry.startswith("??")}
        return {self.top / entry[3:] for entry in entries} - untracked, untracked

    def _resolve(self, name: str, complaint: str) -> str:
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").decode().strip()
        except InputError:
            raise InputError(self.top, complaint) from None

    def _names(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._git(*arguments)).split("\0")[:-1]

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        command = ["git", "--no-optional-locks", *arguments]
        try:
            done = subprocess.run(command, cwd=self.top, input=stdin, capture_output=True)
        except OSError as error:
            raise InputError(self.top, f"git cannot be run: {error.strerror}") from None
        if done.returncode:
            raise InputError(self.top, f"git {arguments[0]} failed: {' '.join(os.fsdecode(done.stderr).split())}")
        return done.stdout


def _is_code(name: str) -> bool:
    return is_config_file(name) or name.endswith(TEST_SUFFIXES)
