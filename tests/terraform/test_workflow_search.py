import pytest

from tfmigrate_iam.rewrite.versions import IMPORTS_NEED
from tfmigrate_iam.rules import RULES
from tfmigrate_iam.terraform.versions.constraints import NEWEST_TERRAFORM_NEEDED, TERRAFORM
from tfmigrate_iam.terraform.versions.workflows import may_cap_terraform

STEP = "with:\n  terraform_version: {}\n  other: 1.2\n"
PASSED_ON = STEP.format('"${{ inputs.tf }}"')


@pytest.mark.parametrize(
    "text",
    [
        "with:\n  other: 1.2\n",
        STEP.format("1.9.8 # not 1.5"),
        STEP.format('"~1"').replace("\n", "\r\n"),
        STEP.format("latest"),
        PASSED_ON + "tf:\n  description: Not 1.5\n\n  default: '1.10'\nnext: 1.5\n",
    ],
)
def test_a_version_that_plainly_is_new_enough_is_ruled_out(text):
    assert not may_cap_terraform(text, "terraform_version")


@pytest.mark.parametrize(
    "text",
    [
        STEP.format("1.5.7"),
        STEP.format("'<1.7'"),
        STEP.format("*anchor"),
        STEP.format("\n    1.5.x"),
        STEP.format("1.${{ matrix.minor }}"),
        "with: { terraform_version:\n 1.5.7 }",
        'with:\n  "terraform_version": 1.5.7\n',
        PASSED_ON + "tf:\n  type: string\n  # why\n  default: 1.5.7\n",
        PASSED_ON + "tf:\n  <<: *shared\n",
        PASSED_ON + "tf: [1.9, 1.5]\n",
        PASSED_ON + "tf:\n- 1.9\n- 1.5\n",
        PASSED_ON + "include:\n  - tf: ${{ env.OLD }}\nOLD: 1.5\n",
    ],
)
def test_any_other_is_left_to_the_parser(text):
    assert may_cap_terraform(text, "terraform_version")


def test_nothing_needs_a_newer_terraform_than_the_search_assumes():
    needs = [*IMPORTS_NEED, *(need for rule in RULES for need in rule.needs)]
    assert max(need.version for need in needs if need.subject == TERRAFORM) == NEWEST_TERRAFORM_NEEDED
