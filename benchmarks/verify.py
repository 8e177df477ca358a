"""Times `verify` on generated migration plans of growing size: python -m benchmarks.verify"""

import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.cli import TOOL
from tests.support.plans import create, document, plan_json, role

ARN = "arn:aws:iam::aws:policy/SecurityAudit"
RESOURCES_PER_ROLE = 5


def write_plan(path: Path, roles: int) -> None:
    """Each role has its policies adopted. As in a real plan, every resource also appears in two states."""
    actions = [f"s3:Action{number}" for number in range(10)]
    changes = []
    for number in range(roles):
        name, key = f"role-{number}", f'["role-{number}"]'
        changes += [
            role(name, [ARN], {"own": document(*actions)}, address=f"aws_iam_role.a{key}"),
            create(f"aws_iam_role_policy.a{key}", role=name, name="own", policy=document(*reversed(actions))),
            create(f"aws_iam_role_policy_attachment.a{key}", role=name, policy_arn=ARN),
            create(f"aws_iam_role_policies_exclusive.a{key}", role_name=name, policy_names=["own"]),
            create(f"aws_iam_role_policy_attachments_exclusive.a{key}", role_name=name, policy_arns=[ARN]),
        ]

    def state(side: str) -> dict[str, object]:
        resources = [
            {"address": each["address"], "mode": "managed", "values": each["change"][side], "sensitive_values": {}}
            for each in changes
            if each["change"][side]
        ]
        return {"root_module": {"resources": resources}}

    plan = plan_json(
        *changes[:RESOURCES_PER_ROLE], planned_values=state("after"), prior_state={"values": state("before")}
    )
    path.write_text(json.dumps(plan | {"resource_changes": changes}))


def main() -> None:
    print("resources  JSON MB  CPU s  peak MB")
    for resources in (1_000, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "plan.json")
            with ProcessPoolExecutor(1) as elsewhere:  # or the child would inherit this process's peak
                elsewhere.submit(write_plan, path, resources // RESOURCES_PER_ROLE).result()
            quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
            _, status, usage = os.wait4(os.posix_spawn(TOOL, [TOOL, "verify", path], os.environ, file_actions=quiet), 0)
            assert status == 0, "the plan should be safe"
            seconds, size = usage.ru_utime + usage.ru_stime, path.stat().st_size
            print(f"{resources:9}  {size / 1e6:7.1f}  {seconds:5.2f}  {usage.ru_maxrss / 1e3:7.0f}")


if __name__ == "__main__":
    main()
