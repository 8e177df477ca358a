"""A throwaway clone: one commit deep, with only the files that the migration reads, byte for byte as committed."""

import os
import re
import shutil
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self

from ..rewrite.outcome import FileChange
from ..terraform.reading import READ_PATTERNS
from ..terraform.versions.places import PIN_PATTERNS
from .git import Git
from .marks import Trailers, sealed_message, sealed_trailers
from .model import BulkError, CutShort, RemoteRepository, path_in_git
from .pacing import Pacer

# Outranks the repository's .gitattributes, so that no filter program runs and no line end is converted.
_RAW_BYTES = "* -filter -text -ident -working-tree-encoding\n"
# What `terraform init` and Terragrunt download. Not every repository ignores it.
_NEVER_COMMITTED = ".terraform/\n.terragrunt-cache/\n"
_SMALL_KILOBYTES = 1024
_SYMLINK_MODE, _SUBMODULE_MODE = "120000", "160000"


class BranchTip(NamedTuple):
    commit: str
    trailers: Trailers | None  # None: not our commit, or no longer as we made it


class Submodule(NamedTuple):
    url: str  # As .gitmodules has it, which may be relative. Empty if that does not list it.
    commit: str


class Clone:
    """A clone of one repository. The end of a `with` statement deletes it."""

    def __init__(self, git: Git, pacer: Pacer, repository: RemoteRepository, folder: Path) -> None:
        self.repository = repository
        self.root = folder / "files"
        self.base = ""  # the branch that `fetch` checked out
        self._submodule_commits: dict[str, str] = {}  # By path
        self._git = git
        self._pacer = pacer
        self._folder = folder
        self._git_folder = folder / "git"  # beside the files, so that no link among them leads into it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.discard()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def remote_refs(self, *kinds: str) -> dict[str, str]:
        """The full name of each ref, with the object that it names. `kinds` are `--heads` and `--tags`."""
        lines = self._ask_remote(*kinds, "--", self.repository.clone_url)
        return {name: target for target, name in (line.split("\t") for line in lines)}

    def remote_branches(self) -> list[str]:
        return [name.removeprefix("refs/heads/") for name in self.remote_refs("--heads")]

    @cached_property
    def default_branch(self) -> str | None:
        if self.repository.default_branch:
            return self.repository.default_branch
        listing = "\n".join(self._ask_remote("--symref", "--", self.repository.clone_url, "HEAD"))
        found = re.search(r"^ref: refs/heads/(.*)\tHEAD$", listing, re.MULTILINE)
        return found[1] if found else None

    def fetch(self, branch: str | None = None, patterns: Sequence[str] = (*READ_PATTERNS, *PIN_PATTERNS)) -> None:
        """Check out the matching files of a branch, by default the default branch."""
        try:
            self._with_retries(lambda: self._clone(branch or self.repository.default_branch, patterns))
            head = self._git.text(self.root, "rev-parse", "--symbolic-full-name", "HEAD", "--")
        except BulkError as error:
            if not re.search("not found in upstream|bad revision", str(error)):
                raise
            if not self.remote_branches():
                raise CutShort("skipped", "empty") from None
            raise BulkError(f"It has no branch {branch}." if branch else "Its default branch does not exist.") from None
        if not head.startswith("refs/heads/"):
            raise BulkError(
                f"{branch} is not a branch." if branch else "It has no default branch: its HEAD is detached."
            )
        self.base = head.split()[0].removeprefix("refs/heads/")
        if branch is None:
            self.default_branch = self.base
        self._check_out_links()

    def switch_to(self, target: str) -> None:
        """Check out a ref, given by its full name, or a commit, whose ID may be abbreviated."""
        if re.fullmatch("[0-9a-f]{4,39}", target):
            self._fetch_all_commits()  # a server looks up whole IDs only
        else:
            self._run_over_network("fetch", "--quiet", "--depth=1", "--no-tags", "origin", target)
            target = "FETCH_HEAD"
        self._run_over_network("checkout", "--quiet", "--force", "--detach", f"{target}^{{commit}}", "--")
        self._check_out_links()

    def submodules(self) -> dict[str, Submodule]:
        """The submodules of the checked-out commit, by path. None of them is fetched."""
        listing = ""
        if self._submodule_commits:
            with suppress(BulkError):  # .gitmodules may be missing or broken.
                listing = os.fsdecode(self._git.run(self.root, "config", "-z", "--blob=HEAD:.gitmodules", "--list"))
        settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
        urls = {
            path: settings.get(f"{key.removesuffix('.path')}.url", "")
            for key, path in settings.items()
            if key.endswith(".path")
        }
        return {path: Submodule(urls.get(path, ""), commit) for path, commit in self._submodule_commits.items()}

    def committed_at(self) -> int:
        """The time of the checked-out commit, in seconds."""
        return int(self._git.text(self.root, "log", "-1", "--no-show-signature", "--format=%ct"))

    def tip(self, branch: str) -> BranchTip | None:
        """Fetches the last commit of a remote branch, and its parent."""
        try:
            self._run_over_network("fetch", "--quiet", "--depth=2", "--no-tags", "origin", f"refs/heads/{branch}")
        except BulkError as error:
            if "couldn't find remote ref" in str(error):
                return None
            raise
        header, _, commit = self._git.run(self.root, "cat-file", "--batch", stdin=b"FETCH_HEAD").partition(b"\n")
        return BranchTip(header.split()[0].decode(), sealed_trailers(commit))

    def changed_by(self, commit: str) -> list[FileChange]:
        return self._changes("diff-tree", "-r", f"{commit}^", commit)

    def changed_since(self, commit: str, paths: Container[Path]) -> list[FileChange]:
        """Those of the files that differ between a commit and the checked-out one, whatever has been written since."""
        return self._changes("diff-tree", "-r", commit, "HEAD", among=paths)

    def can_merge(self, ours: bytes, ancestor: bytes, theirs: bytes) -> bool:
        """Whether two edits of one file merge without a conflict."""
        versions = {"ours": ours, "ancestor": ancestor, "theirs": theirs}
        for name, content in versions.items():
            (self._folder / name).write_bytes(content)
        try:
            self._git.run(self._folder, "merge-file", "--quiet", *versions)
        except BulkError:
            return False
        return True

    def stage(self, paths: Iterable[Path]) -> None:
        names = b"".join(os.fsencode(path_in_git(path, self.root)) + b"\0" for path in paths)
        self._git.run(self.root, "update-index", "--add", "--remove", "-z", "--stdin", stdin=names)

    def staged_tree(self) -> str:
        return self._git.text(self.root, "write-tree")

    def staged_since(self, tree: str) -> list[FileChange]:
        """The files in which the index differs from a tree or a commit."""
        return self._changes("diff-index", "--cached", tree)

    @contextmanager
    def lent_out(self) -> Iterator[None]:
        """Checks out every file for another program, and afterwards stages the files as that program left them.

        Whatever it does to HEAD or to git's settings is undone, because our push reads those and carries the token.
        """
        head, tree = self._git.text(self.root, "rev-parse", "HEAD"), self.staged_tree()
        self._check_out_matching(["*"], tree)
        settings = [self.root / ".git", self._git_folder / "config", self._git_folder / "info/attributes"]
        saved = {path: path.read_bytes() for path in settings}
        yield
        for path, content in saved.items():
            path.unlink(missing_ok=True)
            path.write_bytes(content)
        self._git.run(self.root, "update-ref", "--no-deref", "HEAD", head)
        self._git.run(self.root, "read-tree", tree)
        self._git.run(self.root, "add", "--all")

    def commit(self, text: str, trailers: Trailers, signoff: bool) -> None:
        parent = self._git.text(self.root, "rev-parse", "HEAD")
        signer = self._git.text(self.root, "var", "GIT_COMMITTER_IDENT").rsplit(" ", 2)[0] if signoff else None
        message = sealed_message(text, trailers, signer, self.staged_tree(), parent)
        self._git.run(
            self.root, "commit", "--quiet", "--cleanup=verbatim", "--file=-", stdin=message, trust_options=True
        )

    def push(self, branch: str, replacing: BranchTip | None) -> bool:
        """Returns False, and writes nothing, if the remote branch is not at `replacing`. None means no branch."""
        return self._push(branch, "HEAD", replacing)

    def delete_branch(self, branch: str, tip: BranchTip) -> bool:
        return self._push(branch, "", tip)

    def _push(self, branch: str, source: str, expected: BranchTip | None) -> bool:
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected.commit if expected else ''}"
        try:
            self._run_over_network("push", lease, "origin", f"{source}:{ref}")
        except BulkError as error:
            if "(stale info)" in str(error):
                return False
            raise
        return True

    def _clone(self, branch: str | None, patterns: Sequence[str]) -> bytes:
        for leftover in (self.root, self._git_folder):  # of an earlier attempt
            shutil.rmtree(leftover, ignore_errors=True)
        template = self._folder / "template"
        (template / "info").mkdir(parents=True, exist_ok=True)
        (template / "info/attributes").write_text(_RAW_BYTES)
        (template / "info/exclude").write_text(_NEVER_COMMITTED)
        (template / "info/sparse-checkout").write_text("".join(f"{pattern}\n" for pattern in patterns))
        repository = self.repository
        # Asking for files afterwards is a second round trip, which costs more than all of a small repository.
        small = repository.kilobytes is not None and repository.kilobytes <= _SMALL_KILOBYTES
        return self._git.run(
            self._folder,
            *("clone", "--quiet", "--depth=1", "--no-tags", "--no-local", "--origin=origin"),
            f"--filter={'blob:limit=64k' if small else 'blob:none'}",
            f"--template={template}",
            f"--separate-git-dir={self._git_folder}",
            *("--config=core.sparseCheckout=true", "--config=core.sparseCheckoutCone=false"),
            *([f"--branch={branch}"] if branch else []),
            *("--", repository.clone_url, str(self.root)),
            trust_options=True,
        )

    def _fetch_all_commits(self) -> None:
        if (self._git_folder / "shallow").exists():
            everything = ("+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
            self._run_over_network("fetch", "--quiet", "--unshallow", "--filter=blob:none", "origin", *everything)

    def _check_out_links(self) -> None:
        """Checks out every symbolic link, and the targets of those that the patterns matched. Notes the submodules."""
        records = os.fsdecode(self._git.run(self.root, "ls-files", "--stage", "-z")).split("\0")[:-1]
        entries = [(record.partition("\t")[2], *record.split()[:2]) for record in records]
        self._submodule_commits = {name: target for name, mode, target in entries if mode == _SUBMODULE_MODE}
        links = [name for name, mode, _ in entries if mode == _SYMLINK_MODE]
        wanted = [self.root / name for name in links if (self.root / name).is_symlink()]
        self._also_check_out(links)
        targets = (Path(os.path.realpath(link)) for link in wanted)
        self._also_check_out(path_in_git(target, self.root) for target in targets if target.is_relative_to(self.root))

    def _also_check_out(self, names: Iterable[str]) -> None:
        if missing := [name for name in names if not os.path.lexists(self.root / name)]:
            escaped = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).replace("\n", "?") for name in missing)
            self._check_out_matching([f"/{name}" for name in escaped], "HEAD")

    def _check_out_matching(self, patterns: Iterable[str], tree: str) -> None:
        with (self._git_folder / "info/sparse-checkout").open("ab") as file:
            file.writelines(os.fsencode(f"{pattern}\n") for pattern in patterns)
        self._run_over_network("read-tree", "-m", "-u", tree)

    def _changes(self, command: str, *arguments: str, among: Container[Path] | None = None) -> list[FileChange]:
        """The files that one of git's diff commands lists, with their contents."""
        listing = self._git.run(self.root, command, "--ignore-submodules", "-z", *arguments, "--")
        fields = os.fsdecode(listing).split("\0")[:-1]
        blobs = {
            self.root / name: record.split()[2:4]
            for record, name in zip(fields[::2], fields[1::2], strict=True)
            if among is None or self.root / name in among
        }
        if not blobs:
            return []
        # An ID of zeros stands for a file that does not exist.
        contents = self._contents(blob for pair in blobs.values() for blob in pair if blob.strip("0"))
        return [FileChange(path, contents.get(old), contents.get(new)) for path, (old, new) in blobs.items()]

    def _contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """The content of each blob, by its ID."""
        output = BytesIO(self._git.run(self.root, "cat-file", "--batch", stdin="\n".join(blobs).encode()))
        contents = {}
        while header := output.readline().decode():
            if header.endswith(" missing\n"):
                raise BulkError(f"git could not fetch the file with the ID {header.split()[0]}.")
            blob, _, size = header.split()
            contents[blob] = output.read(int(size))
            output.readline()
        return contents

    def _ask_remote(self, *arguments: str) -> list[str]:
        listing = self._with_retries(lambda: self._git.run(self._folder, "ls-remote", *arguments))
        return os.fsdecode(listing).split("\n")[:-1]

    def _run_over_network(self, *arguments: str) -> None:
        self._with_retries(lambda: self._git.run(self.root, *arguments))

    def _with_retries(self, command: Callable[[], bytes]) -> bytes:
        try:
            return self._pacer.retry(command)
        except BulkError as error:
            if reason := self._git.why_no_token_for(self.repository.clone_url):
                raise BulkError(f"{error} {reason}") from None
            raise
