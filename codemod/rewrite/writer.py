"""Writes each change set whole or not at all."""

import os
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from zlib import crc32

from ..processes import signals_put_off
from ..terraform.reading import InputError, read_bytes
from ..terraform.search.disk import INCOMPLETE_NAME
from .outcome import ChangeSet, Failure, FileChange, Outcome

_INCOMPLETE_TEXT = (
    b"tfmigrate-iam was killed while writing. Restore this folder from version control and delete this file.\n"
)


def write(outcome: Outcome) -> None:
    """Writes the outcome's change sets. One that cannot be written is taken out of it, and added to its failures."""
    written = []
    for change_set in outcome.change_sets:
        try:
            _write(change_set)
            written.append(change_set)
        except InputError as error:
            outcome.failures.append(Failure(*error.args))
    outcome.change_sets = written


def write_files(files: Sequence[FileChange]) -> None:
    """Writes all the files or none. Raises InputError."""
    _write(ChangeSet.of_files(files))


def _write(change_set: ChangeSet) -> None:
    with signals_put_off(), ExitStack() as temporary:
        path = change_set.folders[0]
        try:
            # The old contents are staged too, so that going back needs no space on the disk.
            new, old = {}, {}
            for path, before, after in change_set.files:
                status = _writable_status(path) if before is not None else None
                new[path], old[path] = (_stage(path, content, status, temporary) for content in (after, before))
            _require_unchanged(change_set)
            markers = [folder / INCOMPLETE_NAME for folder in change_set.folders] if len(new) > 1 else []
            for path in markers:
                new = {path: _stage(path, _INCOMPLETE_TEXT, None, temporary), **new}
                old[path] = None
            _swap(new, old)
            for path in markers:
                path.unlink()
        except OSError as error:
            raise InputError(path, f"cannot be written: {error.strerror}") from None


def _swap(new: dict[Path, Path | None], old: dict[Path, Path | None]) -> None:
    """Puts each staged file in place, in order. After any interruption it puts the old ones back."""
    started = []
    try:
        for path, staged in new.items():
            started.append(path)
            _put(staged, path)
    except BaseException:
        for path in reversed(started):
            if old[path] is None or not (staged := new[path]) or not staged.exists():
                _put(old[path], path)
        raise


def _put(staged: Path | None, path: Path) -> None:
    if staged:
        os.replace(staged, path)
    else:
        path.unlink(missing_ok=True)


def _writable_status(path: Path) -> os.stat_result:
    status = path.stat()
    # A rename would succeed anyway, but the mode says that someone wants the file left alone.
    if not status.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(path, os.W_OK):
        raise InputError(path, "is read-only")
    return status


def _stage(path: Path, content: bytes | None, like: os.stat_result | None, temporary: ExitStack) -> Path | None:
    """Writes `content` to a temporary file beside `path`, with the mode and owner of `like`. None for a deletion."""
    if content is None:
        return None
    staged = path.with_name(f".tfmigrate-iam-{os.urandom(6).hex()}.tmp")
    temporary.callback(staged.unlink, missing_ok=True)
    with open(staged, "xb") as file:
        if like:
            os.chmod(staged, stat.S_IMODE(like.st_mode))
            with suppress(PermissionError, AttributeError):  # Only root can give a file away, and Windows has no chown.
                os.chown(staged, like.st_uid, like.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return staged


def _require_unchanged(change_set: ChangeSet) -> None:
    expected = {
        **dict(change_set.read),
        **{f.path: None if f.before is None else crc32(f.before) for f in change_set.files},
    }
    for path, content in expected.items():
        if (crc32(read_bytes(path)) if os.path.lexists(path) else None) != content:
            raise InputError(path, "was changed during the run; run again")
