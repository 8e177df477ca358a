"""Short ways to write the Terraform that tests need over and over."""

import json

from .account import allow

OTHER_ACCOUNT = "222222222222"
AUDIT = "arn:aws:iam::aws:policy/SecurityAudit"
BILLING = "arn:aws:iam::aws:policy/job-function/Billing"
SUPPORT = "arn:aws:iam::aws:policy/AWSSupportAccess"
XRAY = "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess"

REQUIRE_AWS = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
"""
PROVIDERS = f"""
provider "aws" {{}}

provider "aws" {{
  alias = "other"
  assume_role {{
    role_arn = "arn:aws:iam::{OTHER_ACCOUNT}:role/admin"
  }}
}}
"""


class Code(str):
    """An expression, where a plain string would be quoted."""


def block(header: str, *nested: str, **arguments: object) -> str:
    lines = [f"{name} = {_expression(value)}" for name, value in arguments.items()]
    return "\n".join([f"{header} {{", *lines, *nested, "}\n"])


def resource(address: str, /, *nested: str, **arguments: object) -> str:
    resource_type, label = address.split(".")
    return block(f'resource "{resource_type}" "{label}"', *nested, **arguments)


def role(label: str, *nested: str, **arguments: object) -> str:
    defaults = {"name": label, "assume_role_policy": trust("ec2.amazonaws.com")}
    return resource(f"aws_iam_role.{label}", *nested, **defaults | arguments)


def inline_policy(name: str, *actions: str) -> str:
    return block("inline_policy", name=name, policy=allow(*actions))


def removed(address: str) -> str:
    return block("removed", block("lifecycle", destroy=False), **{"from": Code(address)})


def trust(service: str) -> str:
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def _expression(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_expression, value))}]"
    return value if isinstance(value, Code) else json.dumps(value)
