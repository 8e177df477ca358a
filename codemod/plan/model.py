"""The parts of a plan's JSON that bear on permissions, checked as they are read."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

# A string key as Terraform spells it in an address, which is also how HCL spells it.
STRING_KEY = r'"(?>\$\$\{|%%\{|\\.|(?![$%]\{)[^"\\\x00-\x1f])*"'
_INSTANCE_KEY = re.compile(rf"\[(?:\d+|{STRING_KEY})\]")
_DOTTED_NAMES = re.compile(r"[-\w\xa1-\U0010ffff]+(\.[-\w\xa1-\U0010ffff]+)+")
_TYPE_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class PlanError(Exception):
    """The input is not a plan that can be read. The message quotes none of its values."""


class Values(NamedTuple):
    """An object's attributes. Throughout this package, None stands for a value that is known only after apply."""

    known: Json
    unknown: Json
    sensitive: Any
    place: str

    def text(self, name: str) -> str | None:
        """Null reads as "", as it does to the provider."""
        return None if self.unknown.get(name) is True else _field(self.known, name, str, self.place)

    def texts(self, name: str) -> list[str | None]:
        """A set's members, without the empty ones that the provider skips."""
        members = self._members(name, str)
        return [None if unknown is True else member for member, unknown in members if member or unknown is True]

    def blocks(self, name: str) -> list["Values | None"]:
        return [
            None if unknown is True else Values(block, _marks(unknown), False, self.place)
            for block, unknown in self._members(name, dict)
        ]

    def _members(self, name: str, kind: type[T]) -> list[tuple[T, Any]]:
        if self.unknown.get(name) is True:
            return [(kind(), True)]
        members = _field(self.known, name, list, self.place)
        marks = self.unknown.get(name) or [False] * len(members)
        if not isinstance(marks, list) or len(marks) != len(members):
            raise PlanError(f"{self.place}: after_unknown does not match {name}")
        return [
            (_typed(member, kind, f"{self.place}.{name}"), mark) for member, mark in zip(members, marks, strict=True)
        ]


class Change(NamedTuple):
    """One resource instance. A data source appears as one with no actions and only `before`."""

    address: str
    module: str
    type: str
    actions: tuple[str, ...]
    before: Values | None
    after: Values | None
    provider: str | None  # None: the resource has left the configuration
    identity_account: str = ""
    deposed: bool = False
    imported: bool = False
    refreshed: bool = True


class Provider(NamedTuple):
    module: str
    repeated: bool  # OpenTofu's for_each gives it several sets of credentials under one name
    role_arn: str


class Plan(NamedTuple):
    changes: list[Change]
    data_sources: list[Change]
    providers: dict[str, Provider]
    sensitive_variables: list[Any]
    deferred: int
    errored: bool
    complete: bool


def read_plan(document: Json) -> Plan:
    configuration = _field(document, "configuration", dict, "plan")
    root = _field(configuration, "root_module", dict, "configuration")
    provider_of = dict(_configured_providers(root, ""))
    drifted = {_field(entry, "address", str, place) for place, entry in _entries(document, "resource_drift")}
    state = _field(_field(document, "prior_state", dict, "plan"), "values", dict, "prior_state")
    changes = (_change(entry, place, provider_of, drifted) for place, entry in _entries(document, "resource_changes"))
    return Plan(
        changes=[change for change in changes if change],
        data_sources=list(_data_sources(_field(state, "root_module", dict, "prior_state"), provider_of)),
        providers=dict(_aws_providers(configuration)),
        sensitive_variables=[
            _field(_field(document, "variables", dict, "plan"), name, dict, "variables").get("value")
            for name, variable in _named(root, "variables")
            if variable.get("sensitive")
        ],
        deferred=len(_field(document, "deferred_changes", list, "plan")),
        errored=_field(document, "errored", bool, "plan"),
        complete=document.get("complete") is not False,
    )


def _change(entry: Json, place: str, provider_of: dict[str, str], drifted: set[str]) -> Change | None:
    if entry.get("mode") == "data":
        return None
    address, resource_type = _field(entry, "address", str, place), _field(entry, "type", str, place)
    configured_address = _INSTANCE_KEY.sub("", address)
    if not resource_type or not _DOTTED_NAMES.fullmatch(configured_address):
        raise PlanError(f"{place} has no valid address and type")
    change = _field(entry, "change", dict, place)
    actions = tuple(_typed(action, str, f"{place}.actions") for action in _field(change, "actions", list, place))
    if not actions:
        raise PlanError(f"{place} has no actions")
    before, after = _values(change, "before", place), _values(change, "after", place)
    if (not before and {"update", "delete"} & set(actions)) or (not after and {"create", "update"} & set(actions)):
        raise PlanError(f"{place} lacks the values before or after its change")
    # Recent Terraform forgets an object without reading it first. OpenTofu reads it.
    from_opentofu = _field(entry, "provider_name", str, place).startswith("registry.opentofu.org/")
    return Change(
        address,
        _field(entry, "module_address", str, place),
        resource_type,
        actions,
        before,
        after,
        provider_of.get(configured_address),
        identity_account=_field(_field(change, "before_identity", dict, place), "account_id", str, place),
        deposed=bool(entry.get("deposed")),
        imported="importing" in change,
        refreshed="forget" not in actions or from_opentofu or address in drifted,
    )


def _values(change: Json, side: str, place: str) -> Values | None:
    if change.get(side) is None:
        return None
    known = _field(change, side, dict, place)
    return Values(known, _marks(change.get(f"{side}_unknown")), change.get(f"{side}_sensitive"), f"{place}.{side}")


def _data_sources(module: Json, provider_of: dict[str, str]) -> Iterator[Change]:
    for place, entry in _entries(module, "resources"):
        if entry.get("mode") == "data":
            address = _field(entry, "address", str, place)
            values = Values(_field(entry, "values", dict, place), {}, entry.get("sensitive_values"), "prior_state")
            provider = provider_of.get(_INSTANCE_KEY.sub("", address))
            resource_type, module_address = _field(entry, "type", str, place), _field(module, "address", str, place)
            yield Change(address, module_address, resource_type, (), values, None, provider)
    for _, child in _entries(module, "child_modules"):
        yield from _data_sources(child, provider_of)


def _configured_providers(module: Json, prefix: str) -> Iterator[tuple[str, str]]:
    for place, resource in _entries(module, "resources"):
        yield prefix + _field(resource, "address", str, place), _field(resource, "provider_config_key", str, place)
    for name, call in _named(module, "module_calls"):
        yield from _configured_providers(_field(call, "module", dict, "module_calls"), f"{prefix}module.{name}.")


def _aws_providers(configuration: Json) -> Iterator[tuple[str, Provider]]:
    for key, provider in _named(configuration, "provider_config"):
        if str(provider.get("full_name") or provider.get("name")).rpartition("/")[2] != "aws":
            continue
        settings = _field(provider, "expressions", dict, key)
        credentials = [setting for name, setting in settings.items() if name not in ("region", "default_tags")]
        roles = [_field(role, "role_arn", dict, place) for place, role in _entries(settings, "assume_role")]
        yield (
            key,
            Provider(
                _field(provider, "module_address", str, key),
                repeated=any(text.startswith("each.") for text in strings_in(credentials)),
                role_arn=str(roles[-1].get("constant_value", "")) if roles else "",
            ),
        )


def strings_in(value: Any) -> Iterator[str]:
    """Every string and whole number in a JSON value, at any depth."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings_in(member)
    elif type(value) in (str, int):
        yield str(value)


def _entries(parent: Json, name: str) -> Iterator[tuple[str, Json]]:
    for index, entry in enumerate(_field(parent, name, list, "plan")):
        place = f"{name}[{index}]"
        yield place, _typed(entry, dict, place)


def _named(parent: Json, name: str) -> Iterator[tuple[str, Json]]:
    for key, entry in _field(parent, name, dict, "configuration").items():
        yield key, _typed(entry, dict, f"{name}.{key}")


def _marks(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _field(parent: Json, name: str, kind: type[T], place: str) -> T:
    value = parent.get(name)
    return value if isinstance(value, kind) else _typed(value, kind, f"{place}.{name}")


def _typed(value: Any, kind: type[T], place: str) -> T:
    """Terraform leaves out what is empty, so nothing reads as an empty `kind`."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise PlanError(f"{place} should be {_TYPE_NAMES[kind]}")
    return value
