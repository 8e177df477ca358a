"""Turns a saved plan or its JSON into a `Plan`. For anything else, it says what that is or where it is malformed."""

import io
import json
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..terraform import engines
from ..terraform.reading.terragrunt.folders import holds_code, is_unit
from ..terraform.search.disk import CACHE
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
    object_or_empty,
    strings_in,
    typed,
    without_keys,
)

# From this version on, Terraform forgets an object without reading it first. OpenTofu always reads it.
_FORGETS_UNREAD = (1, 9)
_NOT_STORED = ("data", "ephemeral")
_START_OF_JSON = re.compile(r'\{\s*"format_version"')
_HOW_TO_PLAN = (
    "Save a plan with `terraform plan -out=FILE`, and pass FILE or the output of `terraform show -json FILE`."
)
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


def load_plan(data: bytes, folder: Path, engine: str | None = None) -> Plan:
    """Read a plan in either form. A saved one is shown in `folder`, by `engine` or else the program that made it."""
    if data.startswith(b"PK\x03\x04"):
        document = _show(data, folder, engine, maker=engine or _maker_of(data))
    else:
        document = _decode(data)
        if "encrypted_data" in document:
            document = _show(data, folder, engine, maker="tofu")
        elif "remote_plan_format" in document:
            document = _show(data, folder, engine, maker="terraform")
    return _read_plan(document)


def show_plan(engine: engines.Engine, path: Path, arguments: Sequence[str] = ()) -> Plan:
    """Read a plan that `engine` has saved. Raises EngineFailed."""
    return _read_plan(_shown(engine, path, arguments))


def _shown(engine: engines.Engine, path: Path, arguments: Sequence[str] = ()) -> Json:
    output, _ = engine.run(["show", "-json", "-no-color", *arguments, str(path)])
    return _decode(output, from_engine=True)


def _decode(data: bytes, from_engine: bool = False) -> Json:
    """Parse a plan's JSON. A version manager or a hook may have printed lines before it, or after an engine's."""
    encoding = json.detect_encoding(data)  # PowerShell redirects to UTF-16, or to UTF-8 with a byte order mark
    try:
        text = data.decode(encoding)
        decoder, start = json.JSONDecoder(object_hook=_without_state), _START_OF_JSON.search(text)
        if start:
            document, end = decoder.raw_decode(text, start.start())
            if text[end:].strip() and (not from_engine or _START_OF_JSON.search(text, end)):
                raise json.JSONDecodeError("Extra data", text, end)
        else:
            document = decoder.decode(text)
    except UnicodeDecodeError as error:
        raise PlanError(f"neither a saved plan nor {encoding} text (byte {error.start}). {_HOW_TO_PLAN}") from None
    except json.JSONDecodeError as error:
        raise PlanError(_why_not_json(text, error)) from None
    except ValueError:
        raise PlanError("JSON with a number too long for a plan.") from None
    if not isinstance(document, dict):
        raise PlanError(f"JSON, but not a plan. {_HOW_TO_PLAN}")
    return document


def _without_state(value: Json) -> Any:
    """Drop the resources in a plan's two states as they are parsed. They repeat its changes, and take most memory."""
    return None if "sensitive_values" in value and value.get("mode") == "managed" else value


def _why_not_json(text: str, error: json.JSONDecodeError) -> str:
    start = text[:2000].lstrip()
    if not start:
        return f"empty. {_HOW_TO_PLAN}"
    if start.startswith('{"@level"'):
        return f"the log that `plan -json` prints, which holds no values. {_HOW_TO_PLAN}"
    if not start.startswith("{") and not _START_OF_JSON.search(text):
        return f"text, not a saved plan or its JSON. {_HOW_TO_PLAN}"
    if error.msg == "Extra data":
        return f"more follows the JSON, at line {error.lineno}, column {error.colno}. Pass one plan and nothing else."
    return f"JSON that is cut off or damaged at line {error.lineno}, column {error.colno}."


def _require_plan(document: Json) -> None:
    version = document.get("format_version")
    if not version or not document.keys() & {"planned_values", "resource_changes", "errored"}:
        is_state = document.keys() & {"values", "lineage"} or document.keys() == {"format_version"}
        if "errors" in document:
            raise PlanError("an API's error message, not a plan. Check the run's ID and the token's permissions.")
        raise PlanError(f"{'a state' if is_state else 'JSON'}, but not a plan. {_HOW_TO_PLAN}")
    if str(version).partition(".")[0] not in ("0", "1"):
        raise PlanError("a plan whose format_version is past 1.x, which is the last that this version reads.")


def _maker_of(saved_plan: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(saved_plan)) as archive, archive.open("tfplan") as member:
            names_opentofu = b"registry.opentofu.org/" in member.read(1 << 24)
    except (KeyError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise PlanError(f"a zip archive, but not a whole saved plan. {_HOW_TO_PLAN}") from None
    # OpenTofu can also take its providers from Terraform's registry.
    return engines.installed_engine(prefers_opentofu=names_opentofu)


def _show(saved_plan: bytes, folder: Path, program: str | None, maker: str) -> Json:
    # Only Terragrunt knows where a unit is initialised. But a unit with code of its own may be run without it.
    needs_terragrunt = is_unit(folder) and ((folder / CACHE).is_dir() or not holds_code(folder))
    engine = engines.Engine(folder, program or (None if needs_terragrunt else maker), needs_terragrunt)
    with tempfile.TemporaryDirectory() as scratch:  # the plan may have come through a pipe
        path = Path(scratch, "tfplan")
        path.write_bytes(saved_plan)
        try:
            return _shown(engine, path)
        except engines.EngineMissing as missing:
            raise PlanError(
                f"a saved plan, but `{missing}` is not there to read it. Use --engine, or pass the plan's JSON."
            ) from None
        except engines.EngineFailed as complaint:
            raise PlanError(
                f"`{engine.program} show` failed in {folder}. It needs the version that made the plan (--engine) "
                f"and the initialised root module (--chdir). It said: {complaint}"
            ) from None


def _read_plan(document: Json) -> Plan:
    _require_plan(document)
    configuration = field(document, "configuration", dict, "plan")
    variables = field(document, "variables", dict, "plan")
    root = field(configuration, "root_module", dict, "configuration")
    declared = dict(_declared_resources(root))
    version = _engine_version(document)
    drift = {
        change.address: change
        for place, entry in _listed_objects(document, "resource_drift")
        if entry.get("mode") not in _NOT_STORED and (change := _change(entry, place, declared, None, version))
    }
    entries = list(_listed_objects(document, "resource_changes"))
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
            for name, variable in _named_objects(root, "variables")
            if variable.get("sensitive")
        ],
        engine_version=version,
        engine=OPENTOFU if any(_is_from_opentofu(entry, place) for place, entry in entries) else TERRAFORM,
        reads_data_late=any(
            entry.get("mode") == "data" and field(entry, "change", dict, place).get("actions") == ["read"]
            for place, entry in entries
        ),
        invoked_actions=[
            field(entry, "address", str, place) for place, entry in _listed_objects(document, "action_invocations")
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
    for place, entry in _listed_objects(module, "resources"):
        if entry.get("mode") == "data":
            address, resource_type = field(entry, "address", str, place), field(entry, "type", str, place)
            values = Attributes(field(entry, "values", dict, place), {}, entry.get("sensitive_values"), "prior_state")
            block = declared.get(without_keys(address))
            yield Change(address, module_address, resource_type, (), values, None, block)
    for _, child in _listed_objects(module, "child_modules"):
        yield from _data_sources(child, declared)


def _declared_resources(module: Json, prefix: str = "", source: str = "") -> Iterator[tuple[str, Declared]]:
    for place, resource in _listed_objects(module, "resources"):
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
    for name, call in _named_objects(module, "module_calls"):
        called, called_source = field(call, "module", dict, "module_calls"), field(call, "source", str, "module_calls")
        yield from _declared_resources(called, f"{prefix}module.{name}.", called_source)


def _aws_providers(configuration: Json, variables: Json) -> Iterator[tuple[str, Provider]]:
    for key, provider in _named_objects(configuration, "provider_config"):
        if str(provider.get("full_name") or provider.get("name")).rpartition("/")[2] != "aws":
            continue
        module, settings = field(provider, "module_address", str, key), field(provider, "expressions", dict, key)
        if module and not settings:
            continue  # Older plans list the provider that a child module is given as if it were the child's own.
        credentials = {name: setting for name, setting in settings.items() if name not in _NOT_CREDENTIALS}
        roles = [field(role, "role_arn", dict, place) for place, role in _listed_objects(settings, "assume_role")]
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


def _listed_objects(parent: Json, name: str) -> Iterator[tuple[str, Json]]:
    """The objects in a list, each with its place."""
    for index, entry in enumerate(field(parent, name, list, "plan")):
        place = f"{name}[{index}]"
        yield place, typed(entry, dict, place)


def _named_objects(parent: Json, name: str) -> Iterator[tuple[str, Json]]:
    """The objects in a map, each with its key."""
    for key, entry in field(parent, name, dict, "configuration").items():
        yield key, typed(entry, dict, f"{name}.{key}")
