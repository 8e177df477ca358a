"""The parts of a plan that bear on permissions, the addresses in it, and typed access to its JSON."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

_TYPE_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class PlanError(Exception):
    """The input is not a plan that can be read. The message quotes none of its values."""


def field(parent: Json, name: str, kind: type[T], place: str) -> T:
    value = parent.get(name)
    return value if isinstance(value, kind) else typed(value, kind, f"{place}.{name}")


def typed(value: Any, kind: type[T], place: str) -> T:
    """Check a value's type. A missing value reads as an empty `kind`, because Terraform leaves out what is empty."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise PlanError(f"{place} should be {_TYPE_NAMES[kind]}")
    return value


def object_or_empty(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def strings_in(value: Any) -> Iterator[str]:
    """Every string and whole number in a JSON value, at any depth."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings_in(member)
    elif type(value) in (str, int):
        yield str(value)


# A string key as Terraform spells it in an address, which is also how HCL spells it.
STRING_KEY = r'"(?>\$\$\{|%%\{|\\.|(?![$%]\{)[^"\\\x00-\x1f])*"'
_INSTANCE_KEY = re.compile(rf"\[(?:\d+|{STRING_KEY})\]")
_DOTTED_NAMES = re.compile(r"[-\w\xa1-\U0010ffff]+(\.[-\w\xa1-\U0010ffff]+)+")


def is_address(address: str) -> bool:
    return bool(_DOTTED_NAMES.fullmatch(without_keys(address)))


def without_keys(address: str) -> str:
    """`module.m["a"].aws_iam_role.r[0]` gives `module.m.aws_iam_role.r`: the block in the configuration."""
    return _INSTANCE_KEY.sub("", address)


def instance_keys(address: str) -> list[str]:
    """`module.m["a"].aws_iam_role.r[0]` gives `"a"` and `0`, spelled as in HCL."""
    return [key[1:-1] for key in _INSTANCE_KEY.findall(address)]


def with_keys(address: str, keys: Iterable[str]) -> str:
    """The address with other expressions in the place of its instance keys."""
    remaining = iter(keys)
    return _INSTANCE_KEY.sub(lambda _: f"[{next(remaining)}]", address)


def without_last_key(address: str) -> str:
    """`module.m["a"].aws_iam_role.r[0]` gives `module.m["a"].aws_iam_role.r`: the resource with all its instances."""
    return _INSTANCE_KEY.sub(lambda key: "" if key.end() == len(address) else key[0], address)


class Attributes(NamedTuple):
    """An object's attributes. Throughout this package, None stands for a value that is known only after apply."""

    known: Json
    unknown: Json
    sensitive: Any
    place: str

    def text(self, name: str) -> str | None:
        """A string attribute. Null reads as "", as it does to the provider."""
        return None if self.unknown.get(name) is True else field(self.known, name, str, self.place)

    def texts(self, name: str) -> list[str | None]:
        """A set's members, without the empty ones that the provider skips."""
        members = self._members(name, str)
        return [None if unknown is True else member for member, unknown in members if member or unknown is True]

    def blocks(self, name: str) -> list["Attributes | None"]:
        return [
            None if unknown is True else Attributes(block, object_or_empty(unknown), False, self.place)
            for block, unknown in self._members(name, dict)
        ]

    def is_partly_unknown(self, name: str) -> bool:
        return _has_mark(self.unknown.get(name))

    def _members(self, name: str, kind: type[T]) -> list[tuple[T, Any]]:
        if self.unknown.get(name) is True:
            return [(kind(), True)]
        members = field(self.known, name, list, self.place)
        marks = self.unknown.get(name) or [False] * len(members)
        if not isinstance(marks, list) or len(marks) != len(members):
            raise PlanError(f"{self.place}: after_unknown does not match {name}")
        return [
            (typed(member, kind, f"{self.place}.{name}"), mark) for member, mark in zip(members, marks, strict=True)
        ]


def _has_mark(marks: Any) -> bool:
    if isinstance(marks, dict | list):
        return any(map(_has_mark, marks.values() if isinstance(marks, dict) else marks))
    return marks is True


class Declared(NamedTuple):
    """A resource's block in the configuration."""

    type: str
    label: str
    module_source: str  # empty in the root; it keeps like blocks of different modules from comparing equal
    provider: str
    arguments: frozenset[str]  # a plan leaves out dynamic blocks
    has_provisioner: bool
    is_placeholder: bool  # `count = 0`, and arguments that refer to nothing


class Change(NamedTuple):
    """One resource instance. A data source appears as one with no actions and only `before`."""

    address: str
    module: str
    type: str
    actions: tuple[str, ...]
    before: Attributes | None
    after: Attributes | None
    declared: Declared | None  # None: the resource has left the configuration
    identity_account: str = ""
    deposed: bool = False
    refreshed: bool = True  # whether `before` was read from the account for this plan
    before_refresh: Attributes | None = None  # the state's values, where the refresh found others
    address_in_state: str = ""  # before any `moved` block, so it is the same in every plan from one state
    configured: Attributes | None = None  # a role's values as its code sets them, where `plan` has asked the engine


class Provider(NamedTuple):
    module: str
    repeated: bool  # OpenTofu's for_each gives it several sets of credentials under one name
    role_arn: str
    credentials: str  # the settings that choose the account, as text that can be compared
    is_literal: bool  # otherwise the plan shows only what those settings refer to


class Plan(NamedTuple):
    changes: list[Change]
    drift: list[Change]  # what the refresh found changed or, if there is no `after`, gone
    data_sources: list[Change]
    declared: dict[str, Declared]  # by address, without instance keys
    providers: dict[str, Provider]
    sensitive_variables: list[Any]
    engine_version: tuple[int, ...]  # major and minor; empty if the plan does not say
    engine: str  # TERRAFORM or OPENTOFU, going by the registry of its providers
    reads_data_late: bool  # a data source is read only during the apply
    invoked_actions: list[str]  # the addresses of `action` blocks that the apply runs
    deferred: int
    errored: bool
    complete: bool
