import pytest

from tfmigrate_iam.hcl import Edit, apply_edits


def test_edits_apply_in_any_order_and_insertions_keep_theirs():
    edits = [Edit(3, 4, "D"), Edit(1, 2, ""), Edit(1, 1, "z"), Edit(1, 1, "y"), Edit(4, 4, "!")]
    assert apply_edits("abcd", edits) == "azycD!"


@pytest.mark.parametrize(
    "edits",
    [[Edit(0, 2, ""), Edit(1, 3, "")], [Edit(0, 2, ""), Edit(1, 1, "x")], [Edit(2, 1, "")], [Edit(0, 5, "")]],
)
def test_overlapping_or_misplaced_edits_are_refused(edits):
    with pytest.raises(ValueError, match="the edit at"):
        apply_edits("abcd", edits)
