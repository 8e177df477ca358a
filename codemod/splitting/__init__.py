"""What the rules share: taking an old construct apart into new resources, so that each grant has one owner."""

from .construct import Construct, Element, hoist_for_each
from .counts_and_keys import condition, keyed_loop, late_value_risk, needed_by_plan, unknown_key_risks, unless_blank
from .lists import clean_list, split_list
from .old_references import redirect_attachment
from .ordering import cycle_hold, no_longer_waiting
from .owners import (
    attachments_alike,
    is_reusable,
    may_overlap,
    overlapping_groups,
    shared_grant_risk,
    without_standalone_grants,
)
from .role import Exclusivity, split_role
