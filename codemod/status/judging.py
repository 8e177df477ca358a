"""Compares one state with the code that is applied to it, and lists what is left to do.

A role's state lists its policies whoever manages them, so it cannot show whether the role has been migrated.
What shows it is whether the state has the resources that the code declares for those policies.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, NamedTuple

from .. import hcl
from ..expressions import descendants, fingerprint, is_call, is_null, references, text_of, unwrap
from ..iam.catalog import GRANT_TYPES, OLD_ATTACHMENT, ROLE
from ..iam.own_blocks import is_guard
from ..migration.rollback_blocks import rollback_blocks
from ..rewrite.exemptions import is_opted_out
from ..rewrite.handover.added_files import IMPORTS
from ..rewrite.handover.guards import guards_in, successors_of_guards
from ..rules import RULES
from ..rules.constructs import find_constructs
from ..terraform.addresses import Address, address_in
from ..terraform.reading import Declaration, Module
from .configuration import Calls, Configuration, RepeatLimit, has_count_0
from .state import Resource, RolePolicy, State, calls_in, enclosing_modules, within

# docs/reference/formats.md explains each kind.
LeftoverKind = Literal["unprotected", "guarded", "to-forget", "to-take-over", "unclear", "old-code"]
# docs/reference/commands.md explains each, under the name "verdict".
Readiness = Literal["done", "empty", "pending", "unclear", "unmigrated", "no-state", "unseen", "unreadable"]

_ONLY_WHILE_SET = re.compile(r"var\.([\w-]+)\s*!=\s*null\s*\?\s*1\s*:\s*0")


class Leftover(NamedTuple):
    """One thing that keeps an environment from being done."""

    kind: LeftoverKind
    address: str
    reason: str
    command: str | None = None  # To run in the environment's folder
    is_rolled_back: bool = False  # It is old code in a module that `rollback` has restored.


@dataclass
class _ModuleInstance:
    """One instance of a module: its code, and the resources that the state has in it."""

    address: str
    calls: Calls  # Once pending `moved` blocks have taken effect
    module: Module | None  # None if its code is gone or not in view
    resources: dict[str, Resource] = field(default_factory=dict)  # By the address that the code gives them

    def has_instances_of(self, address: str) -> bool:
        """Whether a block surely has instances.

        It does if it has no `count` or `for_each`, if that is a constant other than 0 or empty, or if it is that of a
        resource in the state.
        """
        repetition = self.repetition(address)
        if not repetition or fingerprint(repetition) in self._repetitions_with_instances:
            return True
        while isinstance(repetition, hcl.Call) and is_call(repetition, "toset", "length") and repetition.arguments:
            repetition = unwrap(repetition.arguments[0])
        if isinstance(repetition, hcl.Tuple | hcl.Object):
            return bool(repetition.nodes())
        return fingerprint(repetition) in self.resources or (repetition.code.isdecimal() and repetition.code != "0")

    @cached_property
    def _repetitions_with_instances(self) -> set[str]:
        iam = (address for address in self.resources if address.startswith("aws_iam_"))
        return {fingerprint(repetition) for repetition in map(self.repetition, iam) if repetition}

    def repetition(self, address: str) -> hcl.Expression | None:
        block = self.module.declared(address) if self.module else None
        value = block.repetition if block else None
        return value and unwrap(value)

    def roles_named_by(self, grant: Declaration) -> list[Resource]:
        named = (self.resources.get(reference.address) for reference in grant.references())
        return [resource for resource in named if resource and resource.type == ROLE]


class Judgement:
    """Compares a state with its code when it is made, and lists in `left` what is still to do. Raises InputError."""

    def __init__(self, configuration: Configuration, state: State, known_empty: Sequence[str]) -> None:
        """`known_empty` has globs for the grants that the user knows to have no instances."""
        self._configuration, self._state = configuration, state
        self._destinations = [
            (resource, configuration.destination(Address(calls_in(resource.module), resource.local_address)))
            for resource in state.resources
        ]
        self._managed = {policy for found in state.resources if found.type != ROLE for policy in found.policies}
        self._lacking: set[Address] = set()
        self._in_doubt: dict[str, str] = {}  # Grants that may be due or have no instances, and why
        self.assumed_empty: list[str] = []
        self.unseen_modules: list[str] = []
        self.left: list[Leftover] = []
        # With guards, `state rm` can empty a state that has yet to apply.
        self.is_empty = state.is_empty and not (state.exists and any(map(guards_in, configuration.modules)))
        if not self.is_empty:
            self._compare(known_empty)

    def _compare(self, known_empty: Sequence[str]) -> None:
        self.left += self._surplus()
        for instance in self._module_instances():
            if module := instance.module:
                self.left += [*self._old_code(module, instance), *self._lacking_grants(module, instance)]
        self.left += self._lacking_imports()
        if all(leftover.kind == "old-code" for leftover in self.left):  # Otherwise an apply is due, which settles it.
            self.left += [*self._unclear_grants(known_empty), *self._unclear_modules()]
        unseen = set(map(self._configuration.unseen_module, self._configuration.called))
        self.unseen_modules = sorted(_module_name(calls) for calls in unseen if calls is not None)

    def _surplus(self) -> Iterator[Leftover]:
        """The old attachments and grants that the state has and the code no longer declares, or only as a guard."""
        for resource, address in self._destinations:
            is_grant = resource.type == OLD_ATTACHMENT or resource.type in GRANT_TYPES
            if is_grant and (fate := self._fate_of(resource, address)):
                yield Leftover(fate[0], resource.address, fate[1])

    def _fate_of(self, resource: Resource, address: Address) -> tuple[LeftoverKind, str] | None:
        """What the next apply does to a grant in the state, as a leftover's kind and reason. None if nothing is due.

        `address` is where `moved` blocks lead the resource.
        """
        configuration, is_old = self._configuration, resource.type == OLD_ATTACHMENT
        if address.resource.partition(".")[0] != resource.type:
            return "unprotected", "a `moved` block cannot change its type. Replace that block with a `removed` block"
        if (module := configuration.module(address.calls)) and (declared := module.declared(address.resource)):
            return ("guarded", "a guard fails every plan until it is forgotten") if is_guard(module, declared) else None
        if configuration.is_forgotten(address):
            return "to-forget", "the next apply forgets it"
        if configuration.unseen_module(address.calls) is not None:
            is_due = is_old and not configuration.is_ignored(address.calls)
            return ("to-forget", "it is in a remote module. Apply a version that is migrated") if is_due else None
        if is_old:
            return (
                "unprotected",
                "no `removed` block covers it, so the next apply would detach its policy from everyone",
            )
        if not self._has_old_code:
            return None  # Someone is removing a grant, which is no matter of the migration.
        if GRANT_TYPES[resource.type].is_exclusive:
            return "to-forget", "the next apply drops it, which revokes nothing"
        return "unprotected", "the code neither declares nor forgets it, so the next apply would revoke it"

    @cached_property
    def _has_old_code(self) -> bool:
        return any(
            next(find_constructs(module, rule), None) for module in self._configuration.modules for rule in RULES
        )

    @cached_property
    def _rolled_back(self) -> set[Module]:
        return set(filter(rollback_blocks, self._configuration.modules))

    def _module_instances(self) -> list[_ModuleInstance]:
        """The module instances that the state has, and those that the code calls whatever its inputs are."""
        configuration, found = self._configuration, dict[str, _ModuleInstance]()

        def instance(address: str) -> _ModuleInstance:
            if address not in found:
                calls = configuration.destination(Address(calls_in(address), "")).calls
                found[address] = _ModuleInstance(address, calls, configuration.module(calls))
            return found[address]

        instance("")
        for resource, (calls, address) in self._destinations:
            *_, own = map(instance, enclosing_modules(resource.module))
            home = own if calls == own.calls else instance(str(Address(calls, "")))
            home.resources[address] = resource

        in_state = Counter(known.calls for known in found.values())
        callers, limit = list(found.values()), RepeatLimit(configuration)
        for caller in callers:
            for call in caller.module.blocks("module") if caller.module else ():
                calls, address = (*caller.calls, *call.labels), within(caller.address, call.address)
                # The state may have the instances under keys, or under addresses from which they have yet to move.
                expected = 1 if caller.repetition(call.address) else max(1, in_state[caller.calls])
                is_lacking = in_state[calls] < expected and address not in found
                if is_lacking and caller.has_instances_of(call.address) and limit.admits(calls):
                    callers.append(instance(address))
        return list(found.values())

    def _old_code(self, module: Module, instance: _ModuleInstance) -> Iterator[Leftover]:
        """The old constructs that are in use in the module instance, and that no ignore comment accepts."""
        is_rolled_back = module in self._rolled_back
        for rule in RULES:
            for declaration, items in find_constructs(module, rule):
                resource = instance.resources.get(declaration.address)
                if not resource and not instance.has_instances_of(declaration.address):
                    continue
                if is_opted_out(declaration, items) or self._configuration.is_ignored(instance.calls):
                    continue
                subject = f"its {rule.argument}" if rule.argument else "it"
                if instance.calls in self._configuration.downloaded:
                    reason = f"{subject} is in a remote module. Use a version that is migrated"
                else:
                    reason = f"{subject} is still in the code"
                address = resource.address if resource else within(instance.address, declaration.address)
                if is_rolled_back and not resource:
                    yield Leftover("to-take-over", address, "it has been rolled back, and is not in the state yet")
                else:
                    yield Leftover("old-code", address, reason, is_rolled_back=is_rolled_back)

    def _lacking_grants(self, module: Module, instance: _ModuleInstance) -> Iterator[Leftover]:
        """The grants that the code declares and the state lacks.

        A state also leaves out a resource with no instances, so one with `count` or `for_each` needs more evidence.
        """
        for grant in module.blocks("resource", "aws_iam_"):
            is_wanted = grant.resource_type in GRANT_TYPES and module.declared(grant.address) is grant
            if not is_wanted or grant.address in instance.resources or is_guard(module, grant):
                continue
            address = within(instance.address, grant.address)
            if instance.has_instances_of(grant.address):
                reason = "it is not in the state yet"
            elif self._may_take_over(instance, grant):
                reason = "it is not in the state, and its role has policies that nothing there manages"
            else:
                self.assumed_empty.append(address)
                if self._may_own_an_empty_list(module, instance, grant):
                    self._in_doubt[address] = "the state does not show whether its list is empty or switched off"
                continue
            self._lacking.add(Address(instance.calls, grant.address))
            yield Leftover("to-take-over", address, reason)

    def _may_take_over(self, instance: _ModuleInstance, grant: Declaration) -> bool:
        """Whether the grant could stand for a policy of its role that no resource in the state manages."""
        type = GRANT_TYPES[grant.labels[0]]
        if instance.calls in self._configuration.downloaded and not type.is_exclusive:
            return False  # Published modules have many optional grants, and their roles get policies from elsewhere.
        wanted = text_of(grant.value(type.policy_argument))
        return type.principal == "role" and any(
            policy.is_inline == type.is_inline and wanted in (None, policy.policy) and not self._is_managed(policy)
            for role in instance.roles_named_by(grant)
            for policy in role.policies
        )

    def _is_managed(self, policy: RolePolicy) -> bool:
        return policy in self._managed or policy._replace(policy=None) in self._managed

    def _may_own_an_empty_list(self, module: Module, instance: _ModuleInstance, grant: Declaration) -> bool:
        """Whether an exclusive resource may await its apply with an empty list, which leaves no sign on its role."""
        type, repetition = GRANT_TYPES[grant.labels[0]], instance.repetition(grant.address)
        listed = grant.value(type.policy_argument)
        if not type.is_exclusive or not listed or not repetition or not instance.roles_named_by(grant):
            return False
        if (module, grant.address) in self._applied or self._is_never_set(module, instance.calls, repetition):
            return False
        if has_count_0(module, grant.address) or any(map(_has_elements, descendants(listed))):
            return False
        members = (instance.repetition(reference.address) for reference in references(listed))
        # An inline list that has members exists only while one of them does. So does any list that repeats like one.
        return not any(
            member and (type.is_inline or fingerprint(member) == fingerprint(repetition)) for member in members
        )

    def _is_never_set(self, module: Module, calls: Calls, repetition: hcl.Expression) -> bool:
        """Whether the count is `var.x != null ? 1 : 0`, and the module's call leaves that variable null."""
        match = _ONLY_WHILE_SET.fullmatch(repetition.code)
        caller = self._configuration.module(calls[:-1])
        if not match or not calls or not caller:
            return False
        value = caller.argument(f"module.{calls[-1]}", match[1]) or module.argument(f"var.{match[1]}", "default")
        return value is not None and is_null(value)

    @cached_property
    def _applied(self) -> set[tuple[Module | None, str]]:
        """The module and address of each block that has been applied: the state has it under some call."""
        return {(self._configuration.module(address.calls), address.resource) for _, address in self._destinations}

    def _unclear_grants(self, known_empty: Sequence[str]) -> Iterator[Leftover]:
        """The grants that may be due or may have no instances, apart from any that `known_empty` matches."""
        reported, in_doubt = {leftover.address for leftover in self.left}, self._in_doubt | self._after_state_rm()
        for address, reason in in_doubt.items():
            if address not in reported and not any(
                address == glob or fnmatchcase(address, glob) for glob in known_empty
            ):
                self.assumed_empty = [other for other in self.assumed_empty if other != address]
                yield Leftover("unclear", address, reason)

    def _after_state_rm(self) -> dict[str, str]:
        """The successors of guards that may still await their apply, each with the reason to report.

        Between a guard's `state rm` and the apply, a state has neither the old resource nor its successors.
        """
        unproven = {module: list(self._unproven_successors(module)) for module in self._configuration.modules}
        reason = "it takes over from a guard, and the state does not show whether it is due or has no instances"
        return {
            str(Address(calls, address)): reason
            for calls, module in self._configuration.called.items()
            if module
            for address in unproven[module]
        }

    def _unproven_successors(self, module: Module) -> Iterator[str]:
        """The possible successors that the state lacks, for each guard none of whose certain successors is in it."""
        for successors in successors_of_guards(module):
            if not any((module, address) in self._applied for address in successors.certain):
                lacking = (address for address in successors.possible if (module, address) not in self._applied)
                yield from (address for address in lacking if not has_count_0(module, address))

    def _unclear_modules(self) -> Iterator[Leftover]:
        """The modules that have roles or grants in the state, and whose code is not on this machine. It may be old."""
        unseen = dict.fromkeys(
            self._configuration.unseen_module(address.calls)
            for resource, address in self._destinations
            if (resource.type == ROLE or resource.type in GRANT_TYPES)
            and not self._configuration.is_ignored(address.calls)
            if not self._configuration.declared(address)
        )
        reason = "it has roles or grants, but the version that the code asks for is not downloaded. Run `init`"
        return (Leftover("unclear", _module_name(calls), reason) for calls in unseen if calls is not None)

    def _lacking_imports(self) -> Iterator[Leftover]:
        """The targets of our import blocks that the state lacks. `cleanup` would delete those blocks too early."""
        imports = [block for block in self._configuration.top.blocks("import") if IMPORTS.matches(block.file)]
        resources = self._state.resources if imports else []
        instances = {address for resource in resources for address in resource.instance_addresses}
        present = {address for _, address in self._destinations}
        for block in imports:
            target, node = address_in(block, "to"), block.value("to")
            if not target or not node or target in self._lacking:
                continue
            if not block.value("for_each"):
                is_lacking, address = fingerprint(node) not in instances, fingerprint(node)
            else:
                is_unseen = self._configuration.unseen_module(target.calls) is not None
                is_lacking, address = is_unseen and target not in present, str(target)
            if is_lacking:
                yield Leftover("to-take-over", address, "it has not been imported yet")


def readiness_with(left: Sequence[Leftover]) -> Readiness:
    kinds = {leftover.kind for leftover in left}
    if kinds - {"unclear", "old-code"}:
        return "pending"
    if "unclear" in kinds:
        return "unclear"
    return "unmigrated" if kinds else "done"


def left_for_any(by_engine: Mapping[str, Judgement]) -> list[Leftover]:
    """All that is left for any of the engines. What is not left for all of them names its engine."""
    first, *others = (judgement.left for judgement in by_engine.values())
    shared = set(first).intersection(*others)
    left = [leftover for leftover in first if leftover in shared]
    for engine, judgement in by_engine.items():
        condition = f"if {engine} applies this code (see --engine), "
        left += (own._replace(reason=condition + own.reason) for own in judgement.left if own not in shared)
    return left


def _module_name(calls: Calls) -> str:
    """The address of a module call, or `terraform.source` for a unit's source, which has none."""
    return str(Address(calls, "")) or "terraform.source"


def _has_elements(node: hcl.Node) -> bool:
    return isinstance(node, hcl.Tuple) and bool(node.elements)
