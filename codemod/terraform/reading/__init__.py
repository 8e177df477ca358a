"""Files, modules and the calls between them, as Terraform reads them."""

from .codebase import Codebase, Deployment, ModuleCall, RootReason, views_of
from .files import (
    READ_PATTERNS,
    STACK_FILE,
    TEST_SUFFIXES,
    UNIT_FILE,
    BlockItem,
    Declaration,
    InputError,
    MetaArgument,
    SourceFile,
    WhyReadOnly,
    argument_name,
    ignored_changes,
    ignores_changes_to,
    is_config_file,
    is_tofu_file,
    read_bytes,
)
from .memory import in_a_cycle, remembered, remembered_for_good
from .module import BOOKKEEPING_TYPES, Module, Symbol
from .scan import Scan, Search
