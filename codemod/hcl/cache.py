"""A per-user cache for Lark's tables, which take longer to compute than a small run takes in all."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def with_cache(key: str, build: Callable[[str | bool], T]) -> T:
    """Calls `build` with the file that it may load from or save to, or with False if there can be none.

    Lark trusts any pickle that loads, even a damaged one, so a checksum is kept beside it.
    """
    try:
        tables = _private_folder() / f"parser-{_checksum(key.encode())}.pickle"
        checksum = tables.with_suffix(".crc")
        intact = (
            tables.exists() and checksum.exists() and checksum.read_bytes() == _checksum(tables.read_bytes()).encode()
        )
        if not intact:
            tables.unlink(missing_ok=True)
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder.
        return build(False)
    result = build(str(tables))
    if not intact:
        with suppress(OSError):
            checksum.write_text(_checksum(tables.read_bytes()))
    return result


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def _private_folder() -> Path:
    """Loading a pickle runs code, so only a folder that nobody else can write to will do."""
    root = Path(os.environ.get("XDG_CACHE_HOME", ""))
    folder = (root if root.is_absolute() else Path.home() / ".cache") / "tfmigrate-iam"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"others can write to {folder}")
    return folder
