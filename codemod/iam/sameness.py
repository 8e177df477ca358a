"""Whether two expressions name the same principal or policy: never, perhaps, today or always."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, product
from math import prod
from typing import Generic, NamedTuple, TypeVar

from ..expressions import Code, as_reference, fingerprint, step_name, substitute, unwrap, uses
from ..terraform.analysis import ANY, KEYS, ScopedValue
from ..terraform.reading import Codebase, remembered
from .catalog import MANAGED_POLICY, PRINCIPAL_TYPES
from .names import (
    ANYTHING,
    IamName,
    IamNames,
    NameTemplate,
    RemoteOutput,
    ResourceName,
    Unknown,
    filled_in,
    names_of,
    policy_named,
)

T = TypeVar("T")

AWS_ACCOUNT, CUSTOMER_ACCOUNT = "aws", "customer"
_ACCOUNT = re.compile(r":iam::(?:(aws|\d{12})|[^:]*):policy\b")
_MOST_SPELLINGS = 100  # A template with more ways to fill its holes is left unfilled.


class Sameness(IntEnum):
    """How sure it is that two things are the same. Each level includes those below it."""

    NEVER = 0  # No value of any variable or local makes them the same.
    IF_EDITED = 1  # They differ today, but an edit to an input can make them the same, or one what the other was.
    PERHAPS = 2  # It depends on a value that the code does not show.
    TODAY = 3  # The code as it stands shows them to be the same, at least for some instance or in some branch.
    ALWAYS = 4  # They are the same whatever the inputs become.


def compare_values(codebase: Codebase, first: ScopedValue, second: ScopedValue) -> Sameness:
    """How sure it is that two values name the same principal or policy.

    Values that read `each` or `count` are ALWAYS the same if they are so in instances with the same key.
    """
    if (written := _as_written(first)) and written == _as_written(second):
        return Sameness.ALWAYS
    today = compare_names(names_of(codebase, first), names_of(codebase, second))
    if today == Sameness.TODAY:
        return today if _identities(codebase, first).isdisjoint(_identities(codebase, second)) else Sameness.ALWAYS
    if today:
        return today
    own, theirs = (names_of(codebase, value, after_edits=True) for value in (first, second))
    return Sameness.IF_EDITED if _may_meet(own | _with_one_input_edited(own), theirs) else Sameness.NEVER


def compare_names(first: IamNames, second: IamNames) -> Sameness:
    """How sure it is that two sets of names have one in common: NEVER, PERHAPS or TODAY.

    The other two levels need the expressions that the names came from, which `compare_values` has.
    """
    if shared_spellings(first, second):
        return Sameness.TODAY
    return Sameness.PERHAPS if _may_meet(first, second) else Sameness.NEVER


# Whatever the inputs become


def _as_written(value: ScopedValue) -> Hashable:
    """A key that is equal for two values which are the same expression in one module. None if there is no such key.

    Under `for_each = aws_iam_role.app`, `each.value.id` and `aws_iam_role.app[each.key].name` get the same key.
    """
    code, scope = Code.of(value.node), value.scope
    if value.path or uses(code, *(binding.name for binding in scope.bindings)):
        return None
    collection = scope.owner.value("for_each") if scope.owner and "each" in code else None
    if collection and scope.module.meta_argument(fingerprint(collection)) == "for_each":
        code = substitute(code, {"each.value": Code(f"{fingerprint(collection)}[each.key]")})
    text, reference = fingerprint(code.tree), as_reference(unwrap(code.tree))
    is_principal = reference and reference.address.partition(".")[0] in PRINCIPAL_TYPES
    if reference and is_principal and reference.steps and step_name(reference.steps[-1]) == "id":
        text = f"{text.removesuffix('.id')}.name"
    return scope.module.folder, scope.calls, text


@remembered
def _identities(codebase: Codebase, value: ScopedValue) -> frozenset[Hashable]:
    """Keys for what a value is sure to be, unless it is blank: an expression, a text, a resource or its name.

    Two values that share a key are the same whatever the inputs become.
    """
    if value.path:
        return frozenset()
    found = {None if uses(Code.of(value.node), "each", "count") else _as_written(value)}
    match list(names_of(codebase, value, after_edits=True)):
        case [str(text)]:
            found.add(text)
        case [ResourceName() as resource] if resource.is_one_object:
            found.add((resource.instance, resource.attribute))
            is_here = resource.type in PRINCIPAL_TYPES and resource.folder == value.scope.module.folder
            name = value.scope.within(value.scope.module.declared(resource.address)).argument("name")
            if is_here and name and resource.address not in name.node.code:
                found |= _identities(codebase, name)
    return frozenset(found - {None})


# As the code stands today


class Spelling(NamedTuple):
    """One name that the code shows, with its account.

    An account has only one policy of each name, so an ARN is reduced to these two and its path is dropped.
    """

    name: IamName
    account: str = ""  # An account's number, AWS_ACCOUNT, CUSTOMER_ACCOUNT for any other, or empty if not shown
    is_created: bool = False  # A resource has this name. Two resources with one name are in different accounts.

    @property
    def key(self) -> Hashable:
        """For an index: two spellings that meet have the same key."""
        return (self.name.folder, self.name.address) if isinstance(self.name, ResourceName) else self.name

    @property
    def is_reference(self) -> bool:
        """Whether the code refers to the object itself, which is surer than a name that may be another account's."""
        return isinstance(self.name, ResourceName | RemoteOutput)

    def meets(self, other: "Spelling") -> bool:
        """Whether the two spellings can stand for the same principal or policy."""
        if self.key != other.key or (self.is_created and other.is_created):
            return False
        if isinstance(self.name, ResourceName) and isinstance(other.name, ResourceName):
            return _may_be_one_instance(self.name, other.name)
        accounts = {self.account, other.account} - {""}
        return len(accounts) < 2 or (CUSTOMER_ACCOUNT in accounts and AWS_ACCOUNT not in accounts)


@lru_cache(maxsize=4096)
def spellings_of(names: IamNames) -> frozenset[Spelling]:
    """The spellings that the code shows for the names. A variable's default counts as one of its values."""
    return frozenset(spelling for name in names for spelling in _spellings(name))


def shared_spellings(first: IamNames, second: IamNames) -> list[Spelling]:
    """The spellings of `first` that meet one of `second`. If there are any, the two share a name today."""
    theirs = defaultdict(list)
    for spelling in spellings_of(second):
        theirs[spelling.key].append(spelling)
    return [own for own in spellings_of(first) if any(map(own.meets, theirs.get(own.key, ())))]


def _spellings(name: IamName) -> Iterator[Spelling]:
    if isinstance(name, ResourceName):
        account = CUSTOMER_ACCOUNT if name.type == MANAGED_POLICY else ""
        yield Spelling(name._replace(spelled=frozenset()), account)
        yield from (Spelling(own.name, account, is_created=True) for own in spellings_of(name.spelled))
        return
    for text in _expansions(name):
        parts = _parts(text)
        slash = max((index for index, part in enumerate(parts) if isinstance(part, str) and "/" in part), default=-1)
        tail = parts if slash < 0 else [str(parts[slash]).rpartition("/")[2], *parts[slash + 1 :]]
        match [part for part in tail if part]:
            case [str(only)]:
                yield Spelling(only, _account_in(parts))
            case [frozenset() as hole]:
                account = _account_in(parts)
                for filling in hole - ANYTHING:
                    own = _spellings(filling) if isinstance(filling, ResourceName) else [Spelling(filling)]
                    yield from (spelling._replace(account=account or spelling.account) for spelling in own)
            case several if several and not any(isinstance(part, frozenset) and Unknown() in part for part in several):
                yield Spelling(NameTemplate(tuple(several)), _account_in(parts))


def _expansions(name: IamName) -> list[IamName]:
    """A template with each choice of fillings for its holes."""
    if not isinstance(name, NameTemplate):
        return [name]
    holes = [part for part in name.parts if isinstance(part, frozenset)]
    choices = [[text for filling in hole for text in _expansions(filling)] or [""] for hole in holes]
    if prod(map(len, choices)) > _MOST_SPELLINGS:
        return [name]
    return [filled_in(name, fillings) for fillings in product(*choices)]


def _parts(name: IamName) -> Sequence[str | IamNames]:
    return name.parts if isinstance(name, NameTemplate) else [name if isinstance(name, str) else frozenset({name})]


def _account_in(parts: Sequence[str | IamNames]) -> str:
    found = _ACCOUNT.search("".join(part if isinstance(part, str) else "*" for part in parts))
    return (found[1] or CUSTOMER_ACCOUNT) if found else ""


def _may_be_one_instance(first: ResourceName, second: ResourceName) -> bool:
    # Compared from the resource outwards, since one of the two may not know which call it is in.
    levels = zip(reversed(first.instance), reversed(second.instance), strict=False)
    steps = [*(pair for level in levels for pair in zip(*level, strict=True))]
    steps += zip(first.attribute, second.attribute, strict=False)
    return all(own == other or ANY in (own, other) for own, other in steps)


# Whether some values of the unknown parts would make two names equal


def _with_one_input_edited(names: IamNames) -> IamNames:
    """What the templates among the names may become by an edit to one input, while the others keep their values.

    `"${var.app}-logs"` never equals `"${var.app}-s3-logs"`, but gets its old name when `a` is edited to `a-s3`.
    """
    return frozenset(
        NameTemplate(tuple(ANYTHING if part == edited else part for part in name.parts))
        for name in names
        if isinstance(name, NameTemplate)
        for edited in name.parts
        if isinstance(edited, frozenset) and any(isinstance(filling, Unknown) for filling in edited)
    )


def _may_meet(first: IamNames, second: IamNames) -> bool:
    return any(_may_equal(own, other) for own in first for other in second)


def _may_equal(first: IamName, second: IamName) -> bool:
    if isinstance(first, str) and isinstance(second, str):
        return first == second
    is_object = [isinstance(name, ResourceName) and name.is_principal_or_policy for name in (first, second)]
    if isinstance(first, ResourceName) and isinstance(second, ResourceName) and all(is_object):
        return _may_be_one_instance(first, second)
    if any(is_object):
        resource, other = (first, second) if is_object[0] else (second, first)
        is_of_aws = _account_in(_parts(other)) == AWS_ACCOUNT
        return not is_of_aws and any(_may_equal(text, other) for text in _texts(resource))
    own, theirs = _letters(first), _letters(second)
    for end in (0, -1):
        while own and theirs and own[end] == theirs[end] and _is_one_text(own[end]):
            del own[end], theirs[end]
        if own and theirs and isinstance(own[end], str) and isinstance(theirs[end], str):
            return False
    match own, theirs:
        case [frozenset() as hole], [frozenset() as other_hole] if NameTemplate is type(first) is type(second):
            return _may_meet(hole, other_hole)
    return _may_spell(own, theirs) and _may_spell(theirs, own)


def _is_one_text(letter: str | IamNames) -> bool:
    """Whether a character or a hole is the same text wherever it stands. An element of a collection is not."""
    if isinstance(letter, str):
        return True
    paths = (name.path for name in letter if isinstance(name, Unknown))
    return letter != ANYTHING and not any(ANY in path or KEYS in path for path in paths)


def _texts(name: IamName) -> list[IamName]:
    """The names or ARNs that a principal or policy resource gets from its `name`. Any other name stands for itself.

    A resource with only a `name_prefix` has none, since no other code can spell its name.
    """
    if not isinstance(name, ResourceName) or not name.is_principal_or_policy:
        return [name]
    own = [text for filling in name.spelled if not isinstance(filling, RemoteOutput) for text in _texts(filling)]
    return list(map(policy_named, own)) if name.type == MANAGED_POLICY else own


def _letters(name: IamName) -> list[str | IamNames]:
    """The name as a list of single characters and holes."""
    return [letter for part in _parts(name) for letter in (part if isinstance(part, str) else [part])]


def _may_spell(template: Sequence[str | IamNames], other: Sequence[str | IamNames]) -> bool:
    """Whether filling the template's holes may give `other`.

    It is False only if `other` is plain text that does not have the template's characters in their order.
    """
    letters = iter(other)
    is_text = all(isinstance(part, str) for part in other)
    return not is_text or all(part in letters for part in template if isinstance(part, str))


def resemble(first: IamNames, second: IamNames) -> bool:
    """Whether two names may be equal, and both start or both end with fixed text of more than one character.

    That is stronger evidence than PERHAPS, and weaker than TODAY.
    """
    pairs = product(*([text for name in names for text in _texts(name)] for names in (first, second)))
    return any(_may_equal(own, other) and _share_an_end(own, other) for own, other in pairs)


def _share_an_end(first: IamName, second: IamName) -> bool:
    ends = ([_parts(first)[end], _parts(second)[end]] for end in (0, -1))
    return any(all(isinstance(part, str) and len(part) > 1 for part in parts) for parts in ends)


class NameIndex(Generic[T]):
    """Finds the items whose names may meet some others, without comparing them all."""

    def __init__(self, items: Iterable[tuple[IamNames, T]] = ()) -> None:
        self._items: list[T] = []
        self._positions: dict[IamNames, list[int]] = defaultdict(list)  # Items with equal names are compared once.
        for position, (names, item) in enumerate(items):
            self._items.append(item)
            self._positions[names].append(position)
        self._by_key: dict[Hashable, list[IamNames]] = defaultdict(list)
        self._spelled_out: list[IamNames] = []
        self._open: list[IamNames] = []  # With a part that the code does not show
        for names in self._positions:
            for key in {spelling.key for spelling in spellings_of(names)}:
                self._by_key[key].append(names)
            others = [name for name in names if not (isinstance(name, ResourceName) and name.is_principal_or_policy)]
            if others:
                (self._spelled_out if all(isinstance(name, str) for name in others) else self._open).append(names)

    @property
    def names(self) -> Iterable[IamNames]:
        return self._positions.keys()

    def meeting(self, names: IamNames, at_least: Sameness = Sameness.TODAY) -> list[T]:
        """The items whose names match `names` at least that surely, in the order in which they were given."""
        candidates = {theirs for spelling in spellings_of(names) for theirs in self._by_key.get(spelling.key, ())}
        if at_least < Sameness.TODAY:
            candidates.update(self._open)
            if not all(isinstance(text, str) for name in names for text in _texts(name)):
                candidates.update(self._spelled_out)
        matching = (self._positions[theirs] for theirs in candidates if compare_names(names, theirs) >= at_least)
        return list(map(self._items.__getitem__, sorted(chain.from_iterable(matching))))
