"""Turns a plan's JSON into a `Plan`, and says where it has the wrong shape."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..terraform.versions.constraints import OPENTOFU, TERRAFORM
from .model import (
    Attributes,
    Change,
    Declared,
    Json,
    Plan,
    PlanError,
    Provider,
    field,
    is_address,
    listed_objects,
    named_objects,
    object_or_empty,
    strings_in,
    typed,
    without_keys,
)

# From this version on, Terraform forgets an object without reading it first. OpenTofu always reads it.
_FORGETS_UNREAD = (1, 9)
_NOT_STORED = ("data", "ephemeral")


def read_plan(document: Json) -> Plan:
    configuration, variables = (
        field(document, "configuration", dict, "plan"),
        field(document, "variables", dict, "plan"),
    )
    root = field(configuration, "root_module", dict, "configuration")
    declared = dict(_declared_resources(root))
    version = _engine_version(document)
    drift = {
        change.address: change
        for place, entry in listed_objects(document, "resource_drift")
        if entry.get("mode") not in _NOT_STORED and (change := _change(entry, place, declared, None, version))
    }
    entries = list(listed_objects(document, "resource_changes"))
    state = field(field(document, "prior_state", dict, "plan"), "values", dict, "prior_state")
    return Plan(
        changes=[
            _change(entry, place, declared, drift.get(field(entry, "address", str, place)), version)
            for place, entry in entries
            if entry.get("mode") not in _NOT_STORED
        ],
        drift=list(drift.values()),
        data_sources=list(_data_sources(field(state, "root_module", dict, "prior_state"), declared)),
        declared=declared,
        providers=dict(_aws_providers(configuration, variables)),
        sensitive_variables=[
            field(variables, name, dict, "variables").get("value")
            for name, variable in named_objects(root, "variables")
            if variable.get("sensitive")
        ],
        engine_version=version,
        engine=OPENTOFU if any(_is_from_opentofu(entry, place) for place, entry in entries) else TERRAFORM,
        reads_data_late=any(
            entry.get("mode") == "data" and field(entry, "change", dict, place).get("actions") == ["read"]
            for place, entry in entries
        ),
        invoked_actions=[
            field(entry, "address", str, place) for place, entry in listed_objects(document, "action_invocations")
        ],
        deferred=len(field(document, "deferred_changes", list, "plan")),
        errored=field(document, "errored", bool, "plan"),
        complete=document.get("complete") is not False,
    )


def _engine_version(document: Json) -> tuple[int, ...]:
    found = re.match(r"(\d{1,4})\.(\d{1,4})", field(document, "terraform_version", str, "plan"))
    return tuple(map(int, found.groups())) if found else ()


def _change(
    entry: Json, place: str, declared: dict[str, Declared], drift: Change | None, version: tuple[int, ...]
) -> Change:
    address, resource_type = field(entry, "address", str, place), field(entry, "type", str, place)
    if not resource_type or not is_address(address):
        raise PlanError(f"{place} has no valid address and type")
    change = field(entry, "change", dict, place)
    actions = tuple(typed(action, str, f"{place}.actions") for action in field(change, "actions", list, place))
    if not actions:
        raise PlanError(f"{place} has no actions")
    before, after = _values(change, "before", place), _values(change, "after", place)
    if (not before and {"update", "delete"} & set(actions)) or (not after and {"create", "update"} & set(actions)):
        raise PlanError(f"{place} lacks the values before or after its change")
    reads_what_it_forgets = _is_from_opentofu(entry, place) or (bool(version) and version < _FORGETS_UNREAD)
    before_refresh = drift.before if drift else None
    return Change(
        address,
        field(entry, "module_address", str, place),
        resource_type,
        actions,
        before,
        after,
        declared.get(without_keys(address)),
        identity_account=field(field(change, "before_identity", dict, place), "account_id", str, place),
        deposed=bool(entry.get("deposed")),
        refreshed="forget" not in actions or reads_what_it_forgets or _differs(before_refresh, before),
        before_refresh=before_refresh,
        address_in_state=field(entry, "previous_address", str, place) or address,
    )


def _is_from_opentofu(entry: Json, place: str) -> bool:
    return field(entry, "provider_name", str, place).startswith("registry.opentofu.org/")


def _differs(one: Attributes | None, other: Attributes | None) -> bool:
    return one is not None and other is not None and one.known != other.known


def _values(change: Json, side: str, place: str) -> Attributes | None:
    if change.get(side) is None:
        return None
    unknown = object_or_empty(change.get(f"{side}_unknown"))
    return Attributes(field(change, side, dict, place), unknown, change.get(f"{side}_sensitive"), f"{place}.{side}")


def _data_sources(module: Json, declared: dict[str, Declared]) -> Iterator[Change]:
    module_address = field(module, "address", str, "prior_state")
    for place, entry in listed_objects(module, "resources"):
        if entry.get("mode") == "data":
            address, resource_type = field(entry, "address", str, place), field(entry, "type", str, place)
            values = Attributes(field(entry, "values", dict, place), {}, entry.get("sensitive_values"), "prior_state")
            block = declared.get(without_keys(address))
            yield Change(address, module_address, resource_type, (), values, None, block)
    for _, child in listed_objects(module, "child_modules"):
        yield from _data_sources(child, declared)


# Every other setting of a provider counts as one that may choose the account.
_NOT_CREDENTIALS = frozenset(
    {
        "allowed_account_ids",
        "default_tags",
        "forbidden_account_ids",
        "ignore_tags",
        "max_retries",
        "region",
        "retry_mode",
        "s3_use_path_style",
        "skip_credentials_validation",
        "skip_get_ec2_platforms",
        "skip_metadata_api_check",
        "skip_region_validation",
        "skip_requesting_account_id",
        "sts_region",
        "use_dualstack_endpoint",
        "use_fips_endpoint",
    }
)


def _declared_resources(module: Json, prefix: str = "", source: str = "") -> Iterator[tuple[str, Declared]]:
    for place, resource in listed_objects(module, "resources"):
        address, expressions = field(resource, "address", str, place), field(resource, "expressions", dict, place)
        resource_type, _, label = address.rpartition(".")
        count = field(resource, "count_expression", dict, place).get("constant_value")
        declared = Declared(
            resource_type,
            label,
            source,
            provider=field(resource, "provider_config_key", str, place),
            arguments=frozenset(expressions),
            has_provisioner=bool(resource.get("provisioners")),
            is_placeholder=count == 0 and _is_literal(expressions),
        )
        yield prefix + address, declared
    for name, call in named_objects(module, "module_calls"):
        called, called_source = field(call, "module", dict, "module_calls"), field(call, "source", str, "module_calls")
        yield from _declared_resources(called, f"{prefix}module.{name}.", called_source)


def _aws_providers(configuration: Json, variables: Json) -> Iterator[tuple[str, Provider]]:
    for key, provider in named_objects(configuration, "provider_config"):
        if str(provider.get("full_name") or provider.get("name")).rpartition("/")[2] != "aws":
            continue
        module, settings = field(provider, "module_address", str, key), field(provider, "expressions", dict, key)
        if module and not settings:
            continue  # Older plans list the provider that a child module is given as if it were the child's own.
        credentials = {name: setting for name, setting in settings.items() if name not in _NOT_CREDENTIALS}
        roles = [field(role, "role_arn", dict, place) for place, role in listed_objects(settings, "assume_role")]
        yield (
            key,
            Provider(
                module,
                repeated=any(text.startswith("each.") for text in strings_in(credentials)),
                role_arn=_role_arn(roles[-1], {} if module else variables) if roles else "",
                credentials=json.dumps(credentials, sort_keys=True),
                is_literal=_is_literal(credentials),
            ),
        )


def _role_arn(expression: Json, variables: Json) -> str:
    """The ARN of the role that a provider assumes, if it is a literal or the whole value of one variable."""
    match expression:
        case {"constant_value": str(arn)}:
            return arn
        case {"references": [str(reference)]} if reference.startswith("var."):
            return str(object_or_empty(variables.get(reference.removeprefix("var."))).get("value"))
    return ""


def _is_literal(expressions: Json) -> bool:
    return all(map(_is_literal_setting, expressions.values()))


def _is_literal_setting(setting: Any) -> bool:
    if isinstance(setting, list):  # nested blocks
        return all(_is_literal(object_or_empty(block)) for block in setting)
    return "constant_value" in object_or_empty(setting)
