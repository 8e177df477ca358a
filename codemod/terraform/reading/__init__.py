"""Files, modules and the calls between them, as Terraform reads them."""

from ...memory import in_a_cycle, remembered, remembered_for_good
from ..search.disk import (
    READ_PATTERNS,
    STACK_FILE,
    TEST_SUFFIXES,
    UNIT_FILE,
    InputError,
    is_config_file,
    is_tofu_file,
    read_bytes,
)
from ..search.scan import Scan, Search
from .codebase import Codebase, Deployment, ModuleCall, RootReason, views_of
from .files import (
    BlockItem,
    Declaration,
    MetaArgument,
    SourceFile,
    WhyReadOnly,
    argument_name,
    ignored_changes,
    ignores_changes_to,
)
from .module import BOOKKEEPING_TYPES, Module, Symbol
