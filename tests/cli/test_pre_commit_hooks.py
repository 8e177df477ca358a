import re
import shlex
from pathlib import Path

import pytest
import yaml

from tests.support.cli import run_tool
from tests.support.snippets import AUDIT, resource

HOOKS = {
    hook["id"]: hook for hook in yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
}
OLD = resource("aws_iam_policy_attachment.audit", name="audit", roles=["app"], policy_arn=AUDIT)


@pytest.mark.parametrize(("hook", "status", "edits"), [("tfmigrate-iam-check", 1, False), ("tfmigrate-iam", 0, True)])
def test_a_hook_covers_the_module_of_each_file_it_is_given(tmp_path, hook, status, edits):
    (tmp_path / "iam.tf").write_text(OLD)
    (tmp_path / "changed.tf").write_text("")
    _, *arguments = shlex.split(HOOKS[hook]["entry"])
    assert run_tool(*arguments, "changed.tf", cwd=tmp_path).returncode == status
    assert ((tmp_path / "iam.tf").read_text() != OLD) == edits


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
def test_hooks_run_on_configuration_files_only(hook):
    names = ["a.tf", "a.tofu", "a.tf.json", "a.tfvars", "a.tfstate", "a.json"]
    assert [name for name in names if re.search(hook["files"], name)] == names[:3]
