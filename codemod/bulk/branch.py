"""Our branch in one repository: what it proposes, what an update would take out of it, and how it is pushed.

An open pull request may have been applied already. The next apply then destroys each resource that was dropped,
renamed or given other instances, which revokes its grant. So the old and the new commit are compared block by block.
"""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .. import hcl, markdown
from ..document import Alert, Listing, Name, Section
from ..rewrite.outcome import FileChange
from ..terraform.reading import Declaration, InputError, SourceFile, is_config_file
from .clone import BranchTip, Clone
from .marks import Trailers, change_id
from .model import BulkError, CutShort, path_in_git

# A change to one of these destroys or replaces instances of a resource that we write.
_IDENTIFYING = ("count", "for_each", "provider", "role", "role_name", "user", "group", "name", "policy_arn")


class ProposedBlock(NamedTuple):
    """A resource or a `removed` block that a commit adds, with the arguments that identify its instances."""

    folder: str
    name: str  # A resource's address, or `removed ADDRESS`
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return self.name if self.folder == "." else f"{self.folder}: {self.name}"


def check_not_a_base(clone: Clone, branch: str) -> None:
    if branch == clone.default_branch:
        raise BulkError(f"{branch} is its default branch. Choose another --branch.")


def possible_change_ids(files: Sequence[FileChange], clone: Clone) -> set[str]:
    """The IDs that a commit of these files alone can have: one for a default branch, and one for the clone's base."""
    return {change_id(files, clone.root, base) for base in (None, clone.base)}


class RemoteBranch:
    """The branch of a pull request, as seen from a clone of its base. It is fetched when first asked about."""

    def __init__(self, clone: Clone, name: str) -> None:
        self._clone = clone
        self._name = name

    @cached_property
    def tip(self) -> BranchTip | None:
        """The branch's last commit. None if the branch does not exist."""
        return self._clone.tip(self._name)

    @property
    def trailers(self) -> Trailers | None:
        """What our commit records. None unless the branch ends in our own untouched commit."""
        return self.tip.trailers if self.tip else None

    @property
    def is_someone_elses(self) -> bool:
        return self.tip is not None and self.trailers is None

    @cached_property
    def files(self) -> list[FileChange]:
        """What our commit changes. Empty if the branch does not end in one."""
        return self._clone.changed_by(self.tip.commit) if self.tip and self.trailers else []

    @cached_property
    def blocks(self) -> list[ProposedBlock]:
        return blocks_added_by(self.files, self._clone.root)

    def blocks_dropped_by(self, files: Sequence[FileChange]) -> list[ProposedBlock]:
        """The blocks of our commit that the clone would lack with these changes written."""
        root = self._clone.root
        contents = {
            path: path.read_bytes()
            for folder in {block.folder for block in self.blocks}
            for path in (root / folder).glob("*")
            if is_config_file(path.name) and path.is_file() and path.resolve().is_relative_to(root)
        }
        contents_after = contents | {file.path: file.after for file in files}
        present = {block for path, content in contents_after.items() for block in _blocks_in(path, content, root)}
        return [block for block in self.blocks if block not in present]

    @property
    def seems_merged(self) -> bool:
        """Whether the base has all blocks of our commit. Without a forge to ask, that is the only sign of a merge."""
        return bool(self.blocks) and not self.blocks_dropped_by([])

    @property
    def has_command_changes(self) -> bool:
        """Whether a --run command changed files. The change's ID then differs from that of the files alone."""
        return self.trailers is not None and self.trailers.change not in possible_change_ids(self.files, self._clone)

    @property
    def base_has_moved(self) -> bool:
        """Whether someone has since changed, on the base branch, a file that our commit changes."""
        return any(self._on_base[file.path] != file.before for file in self.files)

    @property
    def conflicts(self) -> bool | None:
        """Whether our commit conflicts with the base. None if the branch does not end in our commit."""
        return not all(map(self._merges, self.files)) if self.trailers else None

    def push_if_new(self, commit: Callable[[], None]) -> bool:
        """Pushes without looking first, which saves a round trip. Returns False if the branch exists after all."""
        return self._push(commit, None)

    def push(self, commit: Callable[[], None]) -> None:
        """Calls `commit` to make our commit, and replaces `tip` with it."""
        if not self._push(commit, self.tip):
            raise BulkError(f"Someone pushed to {self._name} during this run, so it was left alone. Run again.")

    def check_name_is_free(self) -> None:
        """Git stores branches like files in folders, so `a` and `a/b` cannot both exist."""
        for other in self._clone.remote_branches():
            if self._name.startswith(f"{other}/") or other.startswith(f"{self._name}/"):
                raise CutShort(
                    "blocked",
                    f"It has a branch named {other}, and git cannot keep one named {self._name} beside that. "
                    f"Rename or delete {other}, or choose another --branch.",
                )

    @cached_property
    def _on_base(self) -> dict[Path, bytes | None]:
        """Today's content of the files that our commit changes."""
        before = {file.path: file.before for file in self.files}
        edited = self._clone.changed_since(f"{self.tip.commit}^", before) if self.tip and before else []
        return before | {file.path: file.after for file in edited}

    def _push(self, commit: Callable[[], None], replacing: BranchTip | None) -> bool:
        commit()
        try:
            return self._clone.push(self._name, replacing)
        except BulkError:
            self.check_name_is_free()
            raise

    def _merges(self, file: FileChange) -> bool:
        on_base = self._on_base[file.path]
        if on_base in (file.before, file.after):
            return True
        if on_base is None or file.before is None or file.after is None:
            return False
        return self._clone.can_merge(on_base, file.before, file.after)


def blocks_added_by(files: Sequence[FileChange], root: Path) -> list[ProposedBlock]:
    before = {str(block) for file in files for block in _blocks_in(file.path, file.before, root)}
    return [block for file in files for block in _blocks_in(file.path, file.after, root) if str(block) not in before]


def replacement_comment(
    commit: str,
    dropped: Sequence[ProposedBlock],
    added: Sequence[ProposedBlock],
    old_options: Sequence[str] | None,
    new_options: Sequence[str],
    drops_command_changes: bool,
) -> str:
    """Markdown that tells reviewers how the pull request changes when `commit` is replaced."""
    altered = set(map(str, dropped)) & set(map(str, added))
    earlier = "not recorded" if old_options is None else _shown_flags(old_options)
    warning = Alert(
        "If this pull request has been applied anywhere, the next apply there can destroy what is listed below, "
        "which revokes permissions. Do not apply a plan that destroys or replaces an IAM resource: first remove that "
        "resource from the state with `terraform state rm`, which leaves its grant in place."
    )

    def listed(heading: str, names: Iterable[str]) -> Section:
        return Section(heading, Listing(Name(name) for name in sorted(names)))

    return markdown.render(
        [
            ("Someone ran `tfmigrate-iam bulk open --replace`, which replaces commit ", Name(commit[:12]), "."),
            ("Options before: ", earlier, ". Options now: ", _shown_flags(new_options), "."),
            "The changes of an earlier `--run` command are taken out." if drops_command_changes else None,
            warning if dropped else "No resource is dropped or renamed.",
            listed("Dropped or renamed", set(map(str, dropped)) - altered),
            listed("Given other instances, principals or policies", altered),
            listed("New", set(map(str, added)) - altered),
        ]
    )


def _shown_flags(flags: Sequence[str]) -> Name | str:
    return Name(shlex.join(flags)) if flags else "none"


def _blocks_in(path: Path, content: bytes | None, root: Path) -> list[ProposedBlock]:
    """The file's resources and `removed` blocks. Empty if it does not parse, so that they count as dropped."""
    if content is not None and is_config_file(path.name) and path.suffix != ".json":
        with suppress(InputError):
            folder, declarations = path_in_git(path.parent, root), SourceFile(path, hcl.decode(content)).declarations
            return [_proposed(folder, block) for block in declarations if block.type in ("resource", "removed")]
    return []


def _proposed(folder: str, block: Declaration) -> ProposedBlock:
    def code_of(argument: str) -> str:
        value = block.value(argument)
        return "".join(block.text[value.start : value.end].split()) if value else ""

    if block.type == "removed":
        return ProposedBlock(folder, f"removed {code_of('from')}", ())
    return ProposedBlock(folder, block.address, tuple(map(code_of, _IDENTIFYING)))
