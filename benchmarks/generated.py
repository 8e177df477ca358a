"""Input of any size, to see how time grows with it."""

import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.plans import create, document, plan_json, role

ARN = "arn:aws:iam::aws:policy/SecurityAudit"
RESOURCES_PER_ROLE = 5
PROVIDER = 'provider "aws" {}\n'
THREE_CONSTRUCTS = """
resource "aws_iam_role" "app_N" {
  name                = "app-N"
  managed_policy_arns = ["arn:aws:iam::aws:policy/ReadOnlyAccess"] # why

  inline_policy {
    name   = "read"
    policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
  }
}

resource "aws_iam_policy_attachment" "audit_N" {
  name       = "audit-N"
  roles      = [aws_iam_role.app_N.name]
  policy_arn = "arn:aws:iam::aws:policy/SecurityAudit"
}

resource "aws_lambda_function" "app_N" {
  role = aws_iam_role.app_N.arn

  depends_on = [aws_iam_policy_attachment.audit_N]
}
"""
CALLED = """
variable "arns" {}

resource "aws_iam_role" "this" {
  managed_policy_arns = var.arns
}
"""
CALL = """
module "role" {
  source = "../called"
  arns   = ["arn:aws:iam::aws:policy/ReadOnlyAccess"]
}
"""


def _numbered(number: int) -> str:
    return THREE_CONSTRUCTS.replace("_N", f"_{number}").replace("-N", f"-{number}")


def _module(folder: Path, text: str) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "main.tf").write_text(text)


def modules(folder: Path, count: int) -> None:
    for number in range(count):
        _module(folder / str(number), PROVIDER + _numbered(number))


def constructs(folder: Path, count: int) -> None:
    _module(folder, PROVIDER + "".join(map(_numbered, range(count // 3))))


def files(folder: Path, count: int) -> None:
    """In one module, with grants that name their role by its name."""
    _module(folder, PROVIDER)
    for number in range(count):
        text = _numbered(number).replace(f"aws_iam_role.app_{number}.name", f'"app-{number}"')
        (folder / f"app_{number}.tf").write_text(text)


def callers(folder: Path, count: int) -> None:
    """The callers have constructs too, so each of them looks at the module that they share."""
    _module(folder / "called", CALLED)
    for number in range(count):
        _module(folder / str(number), PROVIDER + CALL + _numbered(number))


def plan(folder: Path, resources: int) -> None:
    with ProcessPoolExecutor(1) as elsewhere:  # Or the timed processes would inherit this one's peak memory.
        elsewhere.submit(_write_plan, folder / "plan.json", resources // RESOURCES_PER_ROLE).result()


def _write_plan(path: Path, roles: int) -> None:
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
