"""The names of the files that matter to us, and reading one."""

import os
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ... import hcl

NATIVE_SUFFIXES = (".tf", ".tofu")
CONFIG_SUFFIXES = (*NATIVE_SUFFIXES, ".tf.json", ".tofu.json")
TEST_SUFFIXES = (".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json")
UNIT_FILE = "terragrunt.hcl"
STACK_FILE = "terragrunt.stack.hcl"
CACHE = ".terragrunt-cache"
STACK_FOLDER = ".terragrunt-stack"
ATMOS_FILES = ("atmos.yaml", "atmos.yml", ".atmos.yaml")
# These can say that code is a copy. So can a YAML file with "vendor" in its path.
MANIFEST_NAMES = (".gitattributes", ".gitmodules", "cdktf.json", "component.yaml", "component.yml")
# No file system renames several files at once. While we rename them one by one, this file makes a plan fail.
INCOMPLETE_NAME = "tfmigrate-iam-incomplete.tf"
READ_PATTERNS = (
    *(f"*{suffix}" for suffix in CONFIG_SUFFIXES),
    "*.hcl",
    "*test.json",
    "*.tfstate",
    ".gitignore",
    *MANIFEST_NAMES,
    "*vendor*.y*ml",
    "**/*vendor*/**/*.y*ml",
    "README.md",
    "*.tfvars",
    "*.tfvars.json",
    "*.tfbackend",
    *ATMOS_FILES,
)

MAX_FILE_SIZE = 10_000_000  # In bytes
_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)  # Only Windows has that flag.


class InputError(Exception):
    """A file that cannot be used, with the place of the problem where there is one."""

    def __init__(
        self, path: Path, message: str, line: int | None = None, column: int | None = None, source: str | None = None
    ) -> None:
        super().__init__(path, message, line, column, source)
        self.path, self.message, self.line, self.column, self.source = path, message, line, column, source

    @classmethod
    def from_syntax(cls, path: Path, error: "hcl.ParseError") -> "InputError":
        return cls(path, error.message, error.line, error.column, error.source_line)


def is_config_file(name: str) -> bool:
    return name.endswith(CONFIG_SUFFIXES) and not name.startswith(".")


def is_tofu_file(name: str) -> bool:
    return name.endswith((".tofu", ".tofu.json"))


def read_bytes(path: str | Path) -> bytes:
    try:
        descriptor = os.open(path, _READ_BINARY)  # A file object would add a quarter to the time.
        try:
            if (size := os.fstat(descriptor).st_size) > MAX_FILE_SIZE:
                raise InputError(Path(path), f"the file has {size:,} bytes; the limit is {MAX_FILE_SIZE:,}")
            content = os.read(descriptor, size + 1)
            return content if len(content) == size else content + FileIO(descriptor, closefd=False).readall()
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InputError(Path(path), f"cannot be read: {error.strerror}") from None
