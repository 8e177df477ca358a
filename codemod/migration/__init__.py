"""A migration as a value, and the code that it is rendered to."""

from .blocks import import_block, moved_block, output_block, removed_block
from .labels import Labels, hint_for
from .model import Argument, Comments, Identity, Migration, NewResource
from .redirects import GoneResource
from .repetition import (
    Condition,
    Instances,
    Iteration,
    Listed,
    Loop,
    PlanNeed,
    all_of,
    any_of,
    as_map,
    collect,
    gated,
    plan_needs_of,
)
