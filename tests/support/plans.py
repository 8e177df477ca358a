"""Builds plan JSON by hand, for shapes that would take real Terraform too long to reach."""

import json
import re
from pathlib import Path

from tfmigrate_iam.verify.reading import load_plan

HOME, AWAY = "111111111111", "222222222222"
UNKNOWN = object()


def document(*actions):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]})


def change(address, actions, before=None, after=None, *, provider="aws", sensitive=None, **extra):
    """`provider=None` stands for a resource that has left the configuration."""
    module, resource_type = re.match(r"(?:(module\..*)\.)?(\w+)\.\w+(?:\[.*\])?$", address).groups()
    return {
        "address": address,
        "module_address": module,
        "mode": "managed",
        "type": resource_type,
        "provider_name": "registry.terraform.io/hashicorp/aws",
        "provider": provider,
        "change": {
            "actions": actions.split(),
            "before": before,
            "after": _known(after),
            "after_unknown": _unknown(after),
            "before_sensitive": sensitive or {},
            "after_sensitive": sensitive or {},
        },
        **extra,
    }


def create(address, provider="aws", sensitive=None, **values):
    return change(address, "create", None, values, provider=provider, sensitive=sensitive)


def unchanged(address, provider="aws", sensitive=None, **values):
    return change(address, "no-op", values, values, provider=provider, sensitive=sensitive)


def forget(address, **values):
    return change(address, "forget", values, provider=None)


def refreshed(forgotten):
    """As OpenTofu plans it."""
    return forgotten | {"provider_name": "registry.opentofu.org/hashicorp/aws"}


def guard(address):
    """For `plan_json(blocks=...)`."""
    settings = {"count_expression": {"constant_value": 0}, "expressions": {"name": {"constant_value": "unused"}}}
    return {"address": address, "provider": "aws", "block": settings}


def role_values(name, arns=(), inline=None, account=HOME):
    return {
        "name": name,
        "arn": f"arn:aws:iam::{account}:role/{name}",
        "assume_role_policy": document("sts:AssumeRole"),
        "managed_policy_arns": list(arns),
        "inline_policy": [{"name": key, "policy": policy} for key, policy in (inline or {}).items()],
    }


def role(name, arns=(), inline=None, account=HOME, address=None, **options):
    return unchanged(address or f"aws_iam_role.{name}", **options, **role_values(name, arns, inline, account))


def plan_json(*changes, providers=None, secrets=None, data=(), blocks=(), **top):
    """`providers` maps each key to its expressions, and `secrets` each sensitive variable to its value.

    An entry's `block` adds to its configuration. `blocks` are entries that have no instance.
    """
    root = {"variables": {name: {"sensitive": True} for name in secrets or {}}}
    for entry in (*changes, *data, *blocks):
        if entry["provider"]:
            path, address = re.fullmatch(r"((?:module\.\w+\.)*)(.*)", re.sub(r"\[.*?\]", "", entry["address"])).groups()
            module = root
            for name in path.split(".")[1::2]:
                module = module.setdefault("module_calls", {}).setdefault(name, {"module": {}})["module"]
            resource = {"address": address, "provider_config_key": entry["provider"], **entry.get("block", {})}
            module.setdefault("resources", []).append(resource)
    configured = {
        key: {"full_name": "registry.terraform.io/hashicorp/aws", "expressions": expressions}
        for key, expressions in (providers or {"aws": {}}).items()
    }
    return {
        "format_version": "1.2",
        "variables": {name: {"value": value} for name, value in (secrets or {}).items()},
        "resource_changes": list(changes),
        "prior_state": {"values": {"root_module": {"resources": [{"mode": "data", **source} for source in data]}}},
        "configuration": {"provider_config": configured, "root_module": root},
        **top,
    }


def plan(*changes, **options):
    return load_plan(json.dumps(plan_json(*changes, **options)).encode(), Path())


def _known(value):
    if isinstance(value, dict):
        return {key: _known(inner) for key, inner in value.items() if inner is not UNKNOWN}
    if isinstance(value, list):
        return list(map(_known, value))
    return None if value is UNKNOWN else value


def _unknown(value):
    if isinstance(value, dict):
        return {key: _unknown(inner) for key, inner in value.items()}
    return list(map(_unknown, value)) if isinstance(value, list) else value is UNKNOWN
