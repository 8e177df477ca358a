"""Which files a run may change, and which folder trees it reads to understand them."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate
from pathlib import Path

from ..terraform.search.scan import Scan, Search
from .options import Options


class Selection:
    """The paths that the user gave, less what --exclude matches."""

    def __init__(self, paths: Sequence[Path], options: Options) -> None:
        self._trees = [path.resolve() for path in paths if path.is_dir()]
        # A file stands for its module.
        self._modules = [path.absolute().parent.resolve() for path in paths if not path.is_dir()]
        self._options = options
        self._globs = [glob.removeprefix("./").rstrip("/") for glob in options.exclude]
        self._excluded = re.compile(
            "|".join(translate(form) for glob in self._globs for form in {glob, glob.replace("**/", "")})
        )

    def includes(self, folder: Path) -> bool:
        """Whether the folder is among the given paths or under one. It does not look at --exclude."""
        return folder in self._modules or any(folder.is_relative_to(tree) for tree in self._trees)

    def covers(self, file: Path) -> bool:
        """Whether a run may change the file: its folder is included, and it is not excluded."""
        return self.includes(file.parent) and not self.excludes(file)

    def excludes(self, path: Path) -> bool:
        """Whether an --exclude glob matches the path or a folder above it.

        A glob is tried on each name alone, and on the path from a given folder or from the working directory.
        """
        if not self._globs:
            return False
        bases = [*self._trees, *self._modules, *([] if self._options.confined else [Path.cwd()])]
        names = [str(folder) for folder in (path, *path.parents)] if any(map(os.path.isabs, self._globs)) else []
        for base in filter(path.is_relative_to, bases):
            parts = path.relative_to(base).parts
            names += [*parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))]
        return any(map(self._excluded.match, names))

    def scans(self, search: Search) -> list[Scan]:
        """A scan of each git repository that holds a given path, or of the path itself if none does.

        The whole repository is read, because callers and version pins can lie outside the given paths.
        """
        found: list[Scan] = []
        confined = self._options.confined
        for start in sorted({*self._trees, *self._modules}):
            if any(_covers(scan, start) for scan in found):
                continue
            above = [] if confined else [start, *start.parents]
            top = next((folder for folder in above if os.path.lexists(folder / ".git")), start)
            scan = Scan(top, search, confined)
            # A folder that git ignores is still migrated when it is asked for by name.
            found.append(scan if _covers(scan, start) else Scan(start, search, confined))
        return found


def _covers(scan: Scan, folder: Path) -> bool:
    return scan.contains(folder) and not any(
        scan.skips(str(above)) for above in (folder, *folder.parents) if scan.contains(above) and above != scan.top
    )
