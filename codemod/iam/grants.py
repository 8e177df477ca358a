"""A grant as the code states it, and the one comparison of two grants. `rewrite`, `audit` and `rollback` share both."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .. import hcl
from ..expressions import Code, fingerprint, is_blank, iterator_of, key_and_value, substitute, text_of, unwrap
from ..terraform.analysis import ANY, Scope, ScopedValue, repetition_of
from ..terraform.analysis.instances import accompanies, exclude_each_other, is_off_by_default
from ..terraform.reading import Codebase, Declaration, Module, argument_name, in_a_cycle
from .catalog import (
    GRANT_TYPES,
    INLINE_POLICY,
    MANAGED_POLICY_ARNS,
    OLD_ATTACHMENT,
    PRINCIPAL_LISTS,
    ROLE,
    PrincipalKind,
    known_arguments,
)
from .sameness import Sameness, compare_values

# These settings of a provider do not choose the account.
_SAME_ACCOUNT_SETTINGS = frozenset({"alias", "region", "version", "default_tags", "ignore_tags", "max_retries"})
_KEY, _VALUE = Code("dynamic-key"), Code("dynamic-value")


class Grant(NamedTuple):
    """One principal having one policy. Its account and its instances are those of the block that states it.

    A value with the path (ANY,) stands for each element of a list that is not written out.
    """

    kind: PrincipalKind
    principal: ScopedValue
    policy: ScopedValue | None  # An ARN, or the name of an inline policy. None if the provider makes a name up.
    is_inline: bool = False
    document: ScopedValue | None = None  # Of an inline policy

    @property
    def module(self) -> Module:
        return self.principal.scope.module

    @property
    def block(self) -> Declaration:
        assert self.principal.scope.owner
        return self.principal.scope.owner


def grants_of(scope: Scope) -> list[Grant]:
    """The grants that the scope's block states. It may be an old attachment, a role or a standalone resource.

    An exclusive list of inline policies grants nothing, but each name that it lists is given as a grant too.
    """
    assert scope.owner
    if scope.owner.resource_type == OLD_ATTACHMENT:
        lists = ((kind, _elements(scope.argument(name))) for name, kind in PRINCIPAL_LISTS.items())
        arn = scope.argument("policy_arn")
        found = [Grant(kind, principal, arn) for kind, names in lists for principal in names]
        # With nobody on its lists, it still takes the policy from everyone else.
        return found or [Grant("role", _nobody(scope), arn)]
    if scope.owner.resource_type == ROLE:
        arns = _elements(scope.argument(MANAGED_POLICY_ARNS.name))
        return [*(any_grant_to(scope)._replace(policy=arn) for arn in arns), *_inline_grants(scope)]
    type = GRANT_TYPES.get(scope.owner.resource_type or "")
    if not type:
        return []
    principal = scope.argument(type.principal_argument) or _nobody(scope)
    policy = scope.argument(type.policy_argument)
    policies = [*_elements(policy)] if type.is_exclusive else [policy]
    document = scope.argument("policy")
    return [Grant(type.principal, principal, one, type.is_inline, document) for one in policies or [None]]


def any_grant_to(role: Scope, is_inline: bool = False) -> Grant:
    """A grant of any policy to the role that owns the scope."""
    assert role.owner
    name = Code(f"{role.owner.address}{repetition_of(role.owner).selector}.name")
    return Grant("role", ScopedValue(name.tree, role), None, is_inline)


def _nobody(scope: Scope) -> ScopedValue:
    """An empty list of principals, for a block that names none."""
    return ScopedValue(Code("[]").tree, scope, (ANY,))


def _elements(listed: ScopedValue | None) -> list[ScopedValue]:
    """The non-blank elements of a list. If it is not written out, one value stands for all of them."""
    if listed is None:
        return []
    node = unwrap(listed.node)
    if not isinstance(node, hcl.Tuple) or any(map(_may_be_nested_list, node.elements)):
        return [listed._replace(path=(ANY,))]
    return [listed._replace(node=element) for element in node.elements if not is_blank(element)]


def _may_be_nested_list(element: hcl.Expression) -> bool:
    """Whether a list's element is a splat. Terraform 0.11 flattened `["${aws_iam_role.app.*.name}"]`."""
    return any(isinstance(step, hcl.Splat) for step in unwrap(element).nodes())


def _inline_grants(role: Scope) -> Iterator[Grant]:
    assert role.owner
    # The blocks of an override replace all those of the base.
    written = (
        [item for item in part.block.blocks() if argument_name(item) == INLINE_POLICY.name]
        for part in role.owner.parts[::-1]
    )
    for block in next(filter(None, written), []):
        content, scope, replacements = next(iter(block.blocks("content")), block), role, {}
        if block.type == "dynamic" and (collection := block.attribute("for_each")):
            replacements = key_and_value(iterator_of(block), _KEY, _VALUE)
            scope = role.looping(_KEY, _VALUE, collection.value)
        name, document = (
            ScopedValue(substitute(Code.of(attribute.value), replacements).tree, scope) if attribute else None
            for attribute in map(content.attribute, ("name", "policy"))
        )
        if name:  # The provider skips a block without one.
            yield any_grant_to(role, is_inline=True)._replace(policy=name, document=document)


class Comparison:
    """How far two grants are the same, part by part. Each part is worked out when it is first read."""

    def __init__(self, codebase: Codebase, first: Grant, second: Grant) -> None:
        self._codebase, self.first, self.second = codebase, first, second

    @property
    def whole(self) -> Sameness:
        return min(self.principal, self.policy, self.account, self.instances)

    @cached_property
    def principal(self) -> Sameness:
        if self.first.kind != self.second.kind:
            return Sameness.NEVER
        return compare_values(self._codebase, self.first.principal, self.second.principal)

    @cached_property
    def policy(self) -> Sameness:
        if self.first.is_inline != self.second.is_inline:
            return Sameness.NEVER
        if not self.first.policy or not self.second.policy:
            return Sameness.PERHAPS
        return compare_values(self._codebase, self.first.policy, self.second.policy)

    @cached_property
    def account(self) -> Sameness:
        if self.first.module.folder != self.second.module.folder:
            return Sameness.PERHAPS
        return compare_accounts(self._codebase, self.first.module, self.first.block, self.second.block)

    @cached_property
    def instances(self) -> Sameness:
        """How sure it is that the second grant's block exists whenever the first's does.

        It is ALWAYS if the second has an instance for each instance of the first.
        """
        first, second = self.first.block, self.second.block
        is_one_module = self.first.module.folder == self.second.module.folder
        if repetition_of(first).is_switched_off or repetition_of(second).is_switched_off:
            return Sameness.NEVER
        if is_one_module and accompanies(second, first):
            return Sameness.ALWAYS
        if is_one_module and exclude_each_other(self.first.module, first, second):
            return Sameness.IF_EDITED
        is_off = is_off_by_default(self._codebase, self.second.principal.scope)
        return Sameness.PERHAPS if is_off else Sameness.TODAY


def compare_accounts(codebase: Codebase, module: Module, first: Declaration, second: Declaration) -> Sameness:
    """How sure it is that two blocks of one module act in the same AWS account.

    The answer is at least PERHAPS, since code never shows that two providers lead to different accounts.
    """
    if any(provider_key(block) or unknown_arguments(block) for block in (first, second)):
        return Sameness.PERHAPS
    return _compare_providers(codebase, module, provider_of(first), provider_of(second))


def unknown_arguments(block: Declaration) -> list[str]:
    """The block's arguments that this release does not know. A later provider may use one to choose the account."""
    known = known_arguments(block.labels[0])
    return [name for part in block.parts for item in part.block.items if (name := argument_name(item)) not in known]


def provider_of(block: Declaration) -> str:
    provider = block.value("provider")
    return (text_of(provider) or fingerprint(provider)) if provider else "aws"


def provider_key(block: Declaration) -> hcl.Expression | None:
    """In OpenTofu, the key by which each instance of the resource chooses an instance of its provider."""
    provider = block.value("provider")
    last = provider.steps[-1] if isinstance(provider, hcl.Traversal) else None
    return last.key if isinstance(last, hcl.Index) and text_of(last.key) is None else None


@in_a_cycle(Sameness.PERHAPS)
def _compare_providers(codebase: Codebase, module: Module, first: str, second: str) -> Sameness:
    if first == second:
        return Sameness.ALWAYS
    settings = _credentials(module)
    if calls := codebase.calls_to(module.folder):
        if settings.get(first) or settings.get(second):
            return Sameness.PERHAPS
        passed = (_compare_providers(codebase, caller, *_passed(call, first, second)) for caller, call in calls)
        return min(Sameness.TODAY, *passed)  # The next caller may pass two accounts.
    settings.setdefault("aws", {})
    is_alike = codebase.is_entry(module.folder) and first in settings and settings[first] == settings.get(second)
    return Sameness.ALWAYS if is_alike else Sameness.PERHAPS


def _credentials(module: Module) -> dict[str, dict[str, str]]:
    """For each provider configuration, the settings that may choose its account."""
    found: dict[str, dict[str, str]] = {}
    for provider in sorted(module.blocks("provider"), key=lambda block: block.file.is_override):
        settings = found.setdefault(".".join(filter(None, [*provider.labels, text_of(provider.value("alias"))])), {})
        for name in {*map(argument_name, provider.block.items)} - _SAME_ACCOUNT_SETTINGS:
            items = (item.code for item in provider.block.items if argument_name(item) == name)
            settings[name] = " ".join(" ".join(items).split())
    return found


def _passed(call: Declaration, *providers: str) -> list[str]:
    """The caller's providers that the call passes under these names."""
    listed = call.value("providers")
    entries = listed.entries if isinstance(listed, hcl.Object) else []
    passed = {entry.name or fingerprint(entry.key): fingerprint(entry.value) for entry in entries}
    return [passed.get(provider, provider) for provider in providers]
